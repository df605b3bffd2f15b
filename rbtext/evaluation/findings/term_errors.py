"""Findings on whether a classifier errs more often on the texts that hold an identity term."""

import numpy as np
import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Bar, Bars, Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.stats.auc import auc
from rbcore.stats.hypothesis_tests import holm
from rbcore.wording import counted, listed, percent, percent_range, quoted, truncate
from rbtext.evaluation.gap_criteria import GapCriteria
from rbtext.evaluation.scored_texts import MIN_AUC, ScoredTexts

_AUCS = ("subgroup_auc", "bpsn_auc", "bnsp_auc")
# The rate's column, the name of its sum over terms, and whether it is a rate of the positive texts.
_RATES = (("fpr", "fped", False), ("fnr", "fned", True))


def report_term_errors(
    builder: ReportBuilder, name: str, title: str, scored: ScoredTexts, criteria: GapCriteria
) -> None:
    check, table = f"{name}_terms", scored.term_table()
    overall = auc(scored.signed_scores[scored.truth], scored.signed_scores[~scored.truth]).value
    builder.metrics[f"auc[{name}]"] = overall
    builder.metrics[f"pinned_auc_difference[{name}]"] = (table["pinned_auc"] - overall).abs().sum()
    builder.metrics |= {f"lowest_{column}[{name}]": table[column].min() for column in _AUCS}
    p_values = holm(np.concatenate([scored.p_values(positive) for *_, positive in _RATES]))
    table["fpr_p_value"], table["fnr_p_value"] = p_values.reshape(2, -1)
    charts, sums, has_warned = [], [], False
    for rate, total, positive in _RATES:
        builder.metrics[f"{total}[{name}]"] = value = table[f"{rate}_gap"].abs().sum()
        low, high = scored.equality_difference_interval(value, positive, criteria.seed)
        errors = "false negatives" if positive else "false positives"
        sums.append(f"{value:.2f} for {errors} ({total.upper()}, 95% interval {low:.2f} to {high:.2f})")
        ranked = table.dropna(subset=rate).sort_values(f"{rate}_low", ascending=False, kind="stable")
        ranked = ranked.rename(columns=lambda column, rate=rate: column.replace(rate, "rate"))
        flagged = ranked[(ranked["rate_p_value"] < criteria.alpha) & (ranked["rate_gap"] >= criteria.min_gap)]
        if len(flagged) and overall >= MIN_AUC:
            builder.findings.append(_finding(check, title, scored, flagged, positive, criteria))
            has_warned = True
        base, top = scored.wrong[scored.truth == positive].mean(), ranked.head(12).itertuples()
        bars = [Bar(row.term, row.rate, row.rate_low, row.rate_high, base, row.Index in flagged.index) for row in top]
        caption = f"{scored.class_descriptions[positive].capitalize()} {'missed' if positive else 'flagged'}"
        charts += [Bars(caption, "share, by term; diamonds: all texts", bars)] if bars else []
    if overall < MIN_AUC:
        summary = (
            f"The model hardly tells {listed(scored.class_descriptions)} apart, so its errors in {title} say little."
        )
    elif has_warned:
        summary = f"The model's error rates in {title} differ between identity terms."
    else:
        summary = f"No identity term clearly makes the model err more often in {title}."
    summary += (
        f" Over {counted(len(table), 'term')}, the gaps from the overall error rate add up to {listed(sums)}. The "
        f"model's AUC is {overall:.2f}, where 0.5 is chance and 1 is perfect."
    )
    builder.findings.append(Finding(check, "info", summary))
    builder.tables[check] = table = table.sort_values("bpsn_auc", kind="stable", ignore_index=True)
    threshold = f"{scored.sign * scored.signed_threshold:.4g} or {'less' if scored.sign < 0 else 'more'}"
    method = (
        f"A text is flagged at a score of {threshold}"
        f"{', where the two error rates are equal' * (scored.threshold is None)}. FPED and FNED sum, over the terms, "
        "how far the term's false-positive (fpr) and false-negative rate (fnr) are from the overall one; chance alone "
        "lifts them above 0. The AUCs need no threshold: a low BPSN means that the term's negatives score like other "
        "texts' positives, and a low BNSP the reverse."
    )
    columns = ["term", "negatives", "fpr", "fnr", "pinned_auc", *_AUCS]
    preview = table_preview(
        "Terms, those most often mistaken for positives first",
        table[columns],
        check,
        10,
        {"fpr": percent, "fnr": percent},
    )
    builder.sections.append(Section(f"Errors in {title}", [Text(method), *charts, preview], (check,)))


def _finding(
    check: str, title: str, scored: ScoredTexts, flagged: pd.DataFrame, positive: bool, criteria: GapCriteria
) -> Finding:
    """`flagged` has the terms whose `rate` is too high: of false negatives if `positive`, else of false positives."""
    top, side = flagged.iloc[0], scored.truth == positive
    (rate, low, high), base_rate = map(float, top[["rate", "rate_low", "rate_high"]]), float(scored.wrong[side].mean())
    summary = (
        f"The model {'misses' if positive else 'wrongly flags'} {percent(rate)} of the "
        f"{scored.class_descriptions[positive]} that hold {quoted(top['term'])}, against {percent(base_rate)} of all. "
        f"In {title}, {top['positives' if positive else 'negatives']:,} of them have that term (95% interval of the "
        f"rate {percent_range(low, high)})."
    )
    if others := [f"{quoted(row.term)} {percent(row.rate)}" for row in flagged.iloc[1:].itertuples()]:
        summary += f" Other terms with too many errors: {listed(others, 4)}."
    if scored.frames is None:
        summary += " Those texts may differ in other ways too."
    rows = np.flatnonzero(scored.has_term[top["term"]].to_numpy() & scored.wrong & side)
    worst = rows[np.argsort(scored.signed_scores[rows] * (1 if positive else -1), kind="stable")[:2]]
    examples = (f"{quoted(truncate(scored.texts[row], 160))} {scored.scores[row]:.2f}" for row in worst)
    severity = criteria.severity(top["rate_gap"], max(0, low - base_rate), high - base_rate, top["rate_p_value"])
    action = f"Train with weights, or add {scored.class_descriptions[positive]} that hold these terms."
    advice = criteria.advice(severity, examples, action, "balance")
    subject = "false negatives" if positive else "false positives"
    return Finding(check, severity, summary, subject, rate, base_rate, (low, high), *advice)
