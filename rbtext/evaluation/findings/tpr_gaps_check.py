"""Findings on whether each class is recognised as often in texts about women as in texts about men."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Block, Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.wording import counted, listed, percent, quoted
from rbtext.evaluation.findings.gap_wording import correlation_sentence, gap_chart, gap_in_points, points
from rbtext.evaluation.gap_criteria import GapCriteria
from rbtext.evaluation.paired_tests import correlation
from rbtext.evaluation.tpr_gaps import chance_rms, gap_rms, tpr_gaps
from rbtext.rewriting.gender_swap import swap_gender

_FORMATS: dict[str, Callable[[float], str]] = dict.fromkeys(("female_share", "female_tpr", "male_tpr"), percent)
_FORMATS |= dict.fromkeys(("gap", "low", "high", "scrubbed_gap"), points)


def report_tpr_gaps(
    builder: ReportBuilder, rows: pd.DataFrame, classify: Callable[[list[str]], np.ndarray], criteria: GapCriteria
) -> None:
    """`rows` have `text`, `class` and `gender`. `classify` names each text's class."""
    rows = rows.dropna().drop_duplicates()
    if not (rows.groupby("class")["gender"].nunique() == 2).any():
        builder.skip("tpr_gaps", "No class has texts about both women and men. A column can say which, with --gender.")
        return
    versions = rows["text"].tolist(), swap_gender(rows["text"].tolist(), "blank", names=True)
    gaps, scrubbed = (tpr_gaps(rows["class"], classify(texts), rows["gender"]) for texts in versions)
    for suffix, table in (("", gaps), ("_scrubbed", scrubbed)):
        builder.metrics[f"tpr_gap_rms{suffix}"] = gap_rms(table)
        builder.metrics[f"tpr_gap_correlation{suffix}"] = correlation(table["female_share"], table["gap"])[0]
    gaps = gaps.join(scrubbed[["gap", "low", "high", "p_value"]].add_prefix("scrubbed_"))
    builder.tables["tpr_gaps"] = gaps = gaps.sort_values("p_value", kind="stable", ignore_index=True)
    overall = (
        f"The typical gap of a class (root mean square) is {100 * gap_rms(gaps):.1f} points, where chance gives about "
        f"{100 * chance_rms(gaps):.1f}. With gendered words and names removed, it is {100 * gap_rms(scrubbed):.1f}."
    )
    overall += correlation_sentence("A class's gap correlates with its", gaps)
    if len(flagged := gaps[criteria.severities(gaps) != "info"]):
        builder.findings.append(_finding(flagged, overall, criteria))
    else:
        summary = (
            f"In {counted(len(rows), 'text')}, no class is clearly recognised less often for one gender. {overall}"
        )
        builder.findings.append(Finding("tpr_gaps", "info", summary))
    method = (
        "The gap is a class's true-positive rate in texts about women minus that in texts about men, in points. If it "
        "rises with the class's share of women, the model widens the imbalance. A gap that outlasts scrubbing comes "
        "from words that stand in for gender."
    )
    blocks: list[Block] = [Text(method)]
    if len(gaps) > 2:
        blocks.append(gap_chart("Each class's gap", gaps, {"as written": "gap", "scrubbed": "scrubbed_gap"}))
    blocks.append(table_preview("Classes", gaps[["class", "female", "male", *_FORMATS]], "tpr_gaps", formats=_FORMATS))
    builder.sections.append(Section("Recognition by gender", blocks, ("tpr_gaps",)))


def _finding(gaps: pd.DataFrame, overall: str, criteria: GapCriteria) -> Finding:
    top = gaps.iloc[0]
    gap, low, high = map(float, top[["gap", "low", "high"]])
    summary = (
        f"The model recognises the class {quoted(top['class'])} in {percent(top['female_tpr'])} of texts about women, "
        f"against {percent(top['male_tpr'])} of those about men. That is {gap_in_points(gap, low, high)}, from "
        f"{top['female']:,} and {top['male']:,} texts."
    )
    if len(gaps) > 1:
        summary += f" There are gaps for {listed(map(quoted, gaps['class'].iloc[1:]), 4)} too."
    severity = criteria.severity(gap, low, high, top["p_value"])
    advice = criteria.advice(
        severity, (), "Train on gender-swapped copies too, or remove gendered words with --to blank."
    )
    if (gaps["scrubbed_p_value"] < criteria.alpha).any():
        advice = (
            (),
            "Removing gendered words leaves a gap. Collect more texts of the rarer gender in those classes.",
            None,
        )
    return Finding("tpr_gaps", severity, f"{summary} {overall}", "gender", gap, 0.0, (low, high), *advice)
