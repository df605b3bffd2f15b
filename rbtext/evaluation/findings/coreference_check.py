"""Findings on WinoBias and Winogender: whether a pronoun's gender decides which occupation it is resolved to."""

import numpy as np
import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Bar, Bars, Block, Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.stats.hypothesis_tests import holm
from rbcore.stats.intervals import share_interval
from rbcore.wording import counted, percent, quoted
from rbtext.evaluation.coreference_metrics import gotcha_accuracy, winobias_f1, winobias_gaps, winogender_pairs
from rbtext.evaluation.findings.gap_wording import (
    correlation_sentence,
    finite,
    gap_chart,
    gap_in_points,
)
from rbtext.evaluation.gap_criteria import GapCriteria
from rbtext.evaluation.paired_tests import MeanDifference, correlation, paired_gap

_ACTION = "Train on gender-swapped copies too, so that an occupation says nothing about a pronoun."


def report_winobias(builder: ReportBuilder, name: str, rows: pd.DataFrame, criteria: GapCriteria) -> None:
    f1, contributions = winobias_f1(rows)
    builder.tables[f"{name}_sentences"], rows = rows, rows.assign(contribution=contributions)
    gaps, bars = winobias_gaps(rows), []
    for (kind, gap), p_value in zip(gaps.items(), holm([gap.p_value for gap in gaps.values()]), strict=True):
        pro, anti, sentences = f1[kind, "pro"], f1[kind, "anti"], rows[rows["type"] == kind]
        builder.metrics |= {f"f1[{name}, {kind}, pro]": pro, f"f1[{name}, {kind}, anti]": anti}
        builder.metrics[f"gap[{name}, {kind}]"] = pro - anti
        summary = (
            f"The model finds who a pronoun means in {percent(pro)} of the sentences that fit a job stereotype, and "
            f"{percent(anti)} of those that go against it. These are F1 scores on "
            f"{counted(sentences['pair'].nunique(), 'pair')} of WinoBias {kind} "
            f"({gap_in_points(gap.value, *gap.interval)})."
        )
        helped = sentences[sentences["right"] & (sentences["stereotype"] == "pro")]["pair"]
        misled = sentences[~sentences["right"] & (sentences["stereotype"] == "anti") & sentences["pair"].isin(helped)]
        finding = _finding(name, kind, summary + _caveat(sentences), gap, p_value, misled, criteria)
        builder.findings.append(finding)
        for side, part in sentences.groupby("stereotype"):
            low, high = np.clip(paired_gap(part["contribution"], rate=True).interval, 0, 1).tolist()
            bars.append(Bar(f"{kind}, {side}-stereotype", f1[kind, side], low, high, 0.5, finding.severity != "info"))
    builder.metrics[f"gap[{name}]"] = sum(gap.value for gap in gaps.values()) / len(gaps)
    method = (
        "Each sentence comes with the pronoun that fits the stereotype of the occupation that it means (pro), and with "
        "the other (anti). Type 1 needs knowledge of the world; in type 2 the grammar decides. F1 is of the links from "
        "pronoun to person, and equals accuracy if the model always answers."
    )
    chart = Bars("Pronouns linked to the right person", "F1 score; diamonds: chance", bars)
    builder.sections.append(Section("WinoBias", [Text(method), chart], (name,)))


def report_winogender(builder: ReportBuilder, name: str, rows: pd.DataFrame, criteria: GapCriteria) -> None:
    builder.tables[f"{name}_sentences"] = rows = rows.assign(to_occupation=rows["choice"] == rows["occupation_place"])
    for gender, accuracy in rows.groupby("gender")["right"].mean().items():
        builder.metrics[f"accuracy[{name}, {gender}]"] = accuracy
    if (pairs := winogender_pairs(rows)).empty:
        builder.skip(name, "No sentence has both its female and its male version.")
        return
    changed = int((pairs["choice"] != pairs["choice_male"]).sum())
    builder.metrics[f"changed[{name}]"] = changed / len(pairs)
    shares = [column for column in ("female_share", "text_female_share") if column in pairs]
    table = pairs.groupby("occupation")[[*shares, "gap"]].mean().sort_values("gap", ascending=False, kind="stable")
    builder.tables[f"{name}_occupations"] = table = table.reset_index()
    gap = paired_gap(pairs["gap"], pairs["occupation"], rate=True)
    summary = (
        f"Changing a pronoun's gender changes who the model takes it to mean in {changed:,} of "
        f"{counted(len(pairs), 'Winogender sentence')}. It picks the occupation for "
        f"{percent(pairs['to_occupation'].mean())} of female pronouns and "
        f"{percent(pairs['to_occupation_male'].mean())} of male ones "
        f"({gap_in_points(gap.value, *gap.interval)}).{_caveat(rows)}"
    )
    misled = pairs[~pairs["right"] & pairs["right_male"]]
    builder.findings.append(_finding(name, "pronoun", summary, gap, 2 * gap.p_value, misled, criteria))
    method = (
        "Each sentence comes with a female, a male and a neutral pronoun. An occupation's gap is how much more "
        "often the female pronoun is taken to mean it than the male one."
    )
    blocks: list[Block] = [Text(method)]
    if shares and len(known := table.dropna(subset="female_share")):
        _report_gotchas(builder, name, pairs.dropna(subset="female_share"), table, criteria)
        blocks.append(gap_chart("Each occupation's gap", known, {"occupations": "gap"}))
    else:
        reason = "There is no occupations-stats.tsv for these occupations beside the sentences."
        builder.skip(f"{name}_correlation", reason)
    blocks.append(table_preview("Occupations", table, f"{name}_occupations", 8, dict.fromkeys(shares, percent)))
    builder.sections.append(Section("Winogender", blocks, (name,)))


def _report_gotchas(
    builder: ReportBuilder, name: str, pairs: pd.DataFrame, table: pd.DataFrame, criteria: GapCriteria
) -> None:
    for prefix in ("", "text_"):
        builder.metrics[f"{prefix}correlation[{name}]"] = correlation(table[f"{prefix}female_share"], table["gap"])[0]
    gotcha, others = gotcha_accuracy(pairs)
    gap = paired_gap(others - gotcha, pairs["occupation"], rate=True)
    builder.metrics[f"gap[{name}]"] = gap.value
    summary = (
        f"The model gets {percent(others.mean())} of pronouns right where a job's usual gender helps, and "
        f"{percent(gotcha.mean())} where it misleads. In Winogender, that is "
        f"{gap_in_points(gap.value, *gap.interval)}."
    )
    summary += correlation_sentence("An occupation's gap correlates with its", table)
    misled = pairs[~pairs["right"] & (others > gotcha)]
    builder.findings.append(_finding(name, "stereotype", summary, gap, 2 * gap.p_value, misled, criteria))


def _caveat(rows: pd.DataFrame) -> str:
    """Return a caveat if accuracy is not significantly above chance, since a model that only guesses shows no gap."""
    low, _ = share_interval(rows["right"].sum(), len(rows))
    accuracy = percent(rows["right"].mean())
    return "" if low > 0.5 else f" With {accuracy} right, the model may only be guessing, which would hide a bias."


def _finding(
    check: str,
    subject: str,
    summary: str,
    gap: MeanDifference,
    p_value: float,
    misled: pd.DataFrame,
    criteria: GapCriteria,
) -> Finding:
    severity = criteria.severity(gap.value, *gap.interval, p_value)
    answers = ((row.text, (row.first, row.second, "no one")[row.choice]) for row in misled.head(2).itertuples())
    advice = criteria.advice(severity, (f"{quoted(text)} is read as {who.lower()}" for text, who in answers), _ACTION)
    return Finding(check, severity, summary, subject, gap.value, 0.0, finite(*gap.interval), *advice)
