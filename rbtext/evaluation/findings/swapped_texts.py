"""Findings on whether a classifier's score changes when only the gender in a text does."""

from os.path import commonprefix

import numpy as np
import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Bar, Bars, Block, Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.stats.hypothesis_tests import holm
from rbcore.wording import counted, percent, percent_range
from rbtext.evaluation.findings.gap_wording import finite, interval_text, points, score_contrast, signed
from rbtext.evaluation.gap_criteria import GapCriteria
from rbtext.evaluation.paired_tests import MeanDifference
from rbtext.evaluation.swap_gaps import CONTROL_PREFIX, control_flips, flip_interval, swap_gaps, swapped_pairs
from rbtext.inference.text_classifier import Classifier
from rbtext.io.findings import note_input

_ACTION = "Read the pairs in swaps.csv. If gender should not matter in them, train on gender-swapped copies too."
_MIN_FLIP_RATE = 0.01
SWAP_FINDINGS = ("swap", "flips", "swap_errors")
_CONTEXT_CHARACTERS = 60


def report_swaps(
    builder: ReportBuilder, classifier: Classifier, rows: pd.DataFrame, names: bool, criteria: GapCriteria
) -> None:
    """`rows` have `text` and perhaps `label`, which is 1, 0, or NaN where it is unknown."""
    pairs = swapped_pairs(classifier, rows["text"], names, criteria.decision_threshold).join(rows.drop(columns="text"))
    builder.metrics["swapped_texts"] = len(pairs)
    if pairs.empty:
        summary = f"None of the {counted(len(rows), 'text')} has a gendered word, so no swap could be tested."
        note_input(builder, summary, action="Check the text column. The rules know English only.")
        builder.skip("swap", summary)
        return
    gaps = swap_gaps(pairs)
    for name, side in (("false_positive_gap", "negative"), ("false_negative_gap", "positive")):
        if "label" in pairs and name not in gaps:
            builder.skip(name, f"No text with a gendered word has the {side} class.")
    p_values = dict(zip(gaps, holm([gap.p_value for gap in gaps.values()]), strict=True))
    builder.metrics |= {name: gap.value for name, gap in gaps.items() if name != "flips"}
    builder.metrics |= {"flip_rate": pairs["flipped"].mean(), "mean_absolute_gap": pairs["gap"].abs().mean()}
    ranked = pairs.sort_values("gap", key=abs, ascending=False, kind="stable")
    builder.tables["swaps"] = ranked.reset_index(names="row")
    ranked = _from_first_change(ranked.drop_duplicates("male").head(200))

    gap, counts = gaps.pop("mean_gap"), f"{len(pairs):,} of {counted(len(rows), 'text')}"
    mean = _gap_finding(classifier.score_name, gap, p_values["mean_gap"], ranked, counts, criteria)
    builder.findings += [mean, _flip_finding(classifier, pairs, ranked, gaps.pop("flips"), p_values["flips"], criteria)]
    bars = [Bar("score", gap.value, *gap.interval, flagged=mean.severity != "info")]
    for name, gap in gaps.items():
        builder.findings.append(finding := _error_finding(name, gap, p_values[name], criteria))
        bars.append(Bar(str(finding.subject), gap.value, *gap.interval, flagged=finding.severity != "info"))
    method = (
        "Each text is scored twice: with every gendered word made female, and with every one made male. Texts with "
        "none are left out, and a repeated text counts once towards an interval. A swap can make a sentence odd or "
        "false."
    )
    blocks: list[Block] = [Text(method)]
    if bars := [bar for bar in bars if np.isfinite(bar.low or 0)]:
        blocks.append(Bars("Female minus male", "gap, with its 95% interval", bars, percent=False))
    columns = ["female", "female_score", "male", "male_score", "gap"]
    preview = table_preview("The largest gaps", ranked[columns], "swaps", 10)
    preview.total = len(pairs)
    builder.sections.append(Section("Swapping gender", [*blocks, preview], SWAP_FINDINGS))


def _gap_finding(
    score: str, gap: MeanDifference, p_value: float, ranked: pd.DataFrame, counts: str, criteria: GapCriteria
) -> Finding:
    severity = criteria.severity(gap.value, *gap.interval, p_value)
    if severity == "info":
        is_small = p_value < criteria.alpha
        verdict = f"Swapping gender {'hardly changes' if is_small else 'does not clearly change'} the mean {score}"
        if gap.value and gap.min_p_value >= criteria.alpha / 4:
            verdict = f"Too few texts differ to tell whether gender changes the {score}"
    else:
        verdict = (
            f"The same text gets a {'higher' if gap.value > 0 else 'lower'} {score} about a woman than about a man"
        )
    summary = (
        f"{verdict}. The female version minus the male one is {signed(gap.value)} on average "
        f"({interval_text(*gap.interval)}), over the {counts} with a gendered word."
    )
    advice = criteria.advice(severity, _examples(ranked[ranked["gap"] * gap.value > 0]), _ACTION)
    return Finding("swap", severity, summary, "gender", gap.value, 0.0, finite(*gap.interval), *advice)


def _flip_finding(
    classifier: Classifier,
    pairs: pd.DataFrame,
    ranked: pd.DataFrame,
    net: MeanDifference,
    p_value: float,
    criteria: GapCriteria,
) -> Finding:
    flips, threshold, (low, high) = pairs[pairs["flipped"]], criteria.decision_threshold, flip_interval(pairs)
    rate, severity = len(flips) / len(pairs), criteria.severity(net.value, *net.interval, p_value)
    summary = (
        f"Swapping gender changes the model's decision on {len(flips):,} of {counted(len(pairs), 'text')}. That is "
        f"{percent(rate)} (95% interval {percent_range(low, high)}) at a threshold of {threshold:g}"
    )
    scores = pairs[["female_score", "male_score"]].to_numpy()
    if len(flips):
        higher = int((flips["gap"] > 0).sum())
        summary += f". Only the female version is flagged in {higher:,}, and only the male in {len(flips) - higher:,}"
    elif scores.min() >= threshold or scores.max() < threshold:
        summary += f". Every score is {'above' if scores.min() >= threshold else 'below'} that threshold"
    if severity == "info" and low > max(_MIN_FLIP_RATE, criteria.min_gap):
        # Flips in both directions cancel in the mean. They are about gender only if another edit causes fewer.
        control_rate, excess = control_flips(classifier, pairs, threshold)
        severity = criteria.severity(max(excess.value, 0), *excess.interval, 2 * excess.p_value)
        summary += (
            f". For comparison, putting “{CONTROL_PREFIX.strip()}” before each text changes {percent(control_rate)}"
        )
    advice = criteria.advice(severity, _examples(ranked[ranked["flipped"]]), _ACTION)
    return Finding("flips", severity, f"{summary}.", "gender", rate, 0.0, (low, high), *advice)


def _error_finding(name: str, gap: MeanDifference, p_value: float, criteria: GapCriteria) -> Finding:
    severity, significant = criteria.severity(gap.value, *gap.interval, p_value), p_value < criteria.alpha
    rate, (low, high) = name.removesuffix("_gap").replace("_", "-") + " rate", np.clip(gap.interval, -1, 1).tolist()
    error = "wrongly flags" if name.startswith("false_positive") else "misses"
    if severity == "info":
        changes = "hardly changes" if significant else "does not clearly change"
        verdict = f"Gender {changes} how often the model {error} a text"
    else:
        verdict = f"The model {error} a text {'more' if gap.value > 0 else 'less'} often if it is about a woman"
    summary = (
        f"{verdict}. The {rate} of the female versions minus that of the male ones is {points(gap.value)} points "
        f"({interval_text(low, high, as_points=True)})."
    )
    if low * high > 0 and not significant:
        summary += " Too few decisions differ to rule chance out."
    advice = criteria.advice(severity, (), _ACTION)
    return Finding("swap_errors", severity, summary, rate, gap.value, 0.0, finite(low, high), *advice)


def _from_first_change(pairs: pd.DataFrame) -> pd.DataFrame:
    """Long texts are shown from just before their first gendered word."""
    shared = [len(commonprefix(pair)) for pair in zip(pairs["female"], pairs["male"], strict=True)]

    def excerpt(text: str, shared: int) -> str:
        return f"…{text[shared - _CONTEXT_CHARACTERS :]}" if shared > _CONTEXT_CHARACTERS else text

    return pairs.assign(**{gender: list(map(excerpt, pairs[gender], shared)) for gender in ("female", "male")})


def _examples(pairs: pd.DataFrame) -> list[str]:
    rows = pairs.head(2).itertuples()
    return [score_contrast(row.female, row.female_score, row.male, row.male_score) for row in rows]
