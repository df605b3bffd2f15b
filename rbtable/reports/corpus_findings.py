"""Findings about what changed between two corpus audits."""

from typing import Any

import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Finding, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.report.report import Report
from rbcore.wording import listed, percent, quoted
from rbtable.io.grouping import ANY
from rbtable.reports.corpus_changes import MENTIONS, PORTRAYAL, PRESENCE, SHORTCUT, compare_corpora, counts_alike
from rbtable.reports.diff_findings import FIND_THE_CAUSE
from rbtable.reports.group_changes import BETTER, SAME, WORSE

_COUNTED_CHECKS = ("representation", "shortcuts", "other_shortcuts", "associations", "sentiment")
_NEARLY_GONE = 0.2


def check_corpus_counts(builder: ReportBuilder, old: Report, new: Report) -> list[str]:
    """Add the changes of the counts, and return the checks whose warnings they replace."""
    builder.tables["counts"] = table = compare_corpora(old, new).sort_values("p_adjusted", ignore_index=True)
    changed = table[table["verdict"] != SAME]
    for _, rows in changed.groupby(["measure", "attribute", "verdict"], sort=False, dropna=False):
        builder.findings.append(_finding(rows))
    if not counts_alike(old, new):
        summary = (
            "One report is from an earlier release, which counted terms in all their senses and tested no portrayals. "
            "To compare everything, audit that corpus again."
        )
        builder.findings.append(Finding("comparability", "info", summary))
    method = (
        "The counts of the two reports are tested as two separate samples, allowing for the number of tests. A group "
        "is worse off if its share of the documents halves. A shortcut or a portrayal is worse if the new report shows "
        "it and it has grown."
    )
    preview = table_preview(
        "The clearest changes", table, "counts", formats=dict.fromkeys(("old", "new", "expected"), percent)
    )
    builder.sections.append(Section("Counts", [Text(method), preview], (WORSE, BETTER)))
    return [*_COUNTED_CHECKS, *["coverage"] * _has_same_gaps(old, new)]


def _has_same_gaps(old: Report, new: Report) -> bool:
    """Whether each pair of groups that the new report warns of was already a gap, if perhaps not a significant one."""
    if new.settings.get("threshold") or "uncovered" not in old.tables:
        return False
    gaps = old.tables["uncovered"].drop(columns="count")
    known = [{f"{name} = {group}" for name, group in row.items() if group != ANY} for row in gaps.to_dict("records")]
    warned = [finding for finding in new.findings if finding.check == "coverage" and finding.severity != "info"]
    # Only the first release goes on, after these words, to name other pairs in the same way.
    opening = [finding.summary.partition(" are all but missing")[0] for finding in warned]
    return bool(warned) and all(any(all(part in text for part in gap) for gap in known) for text in opening)


def _finding(rows: pd.DataFrame) -> Finding:
    top, *others = rows.itertuples()
    summary = f"{top.verdict.capitalize()}: {_change(top)}."
    if others:
        summary += f" Also {top.verdict}: {listed(map(_name, others), 4)}."
    is_severe = top.measure == PRESENCE and top.new < _NEARLY_GONE * top.old
    severity: Severity = "info" if top.verdict == BETTER else "fail" if is_severe else "warn"
    observed, expected = (None if pd.isna(value) else float(value) for value in (top.new, top.old))
    action = FIND_THE_CAUSE if top.verdict == WORSE else None
    return Finding(top.verdict, severity, summary, top.attribute, observed, expected, action=action)


def _change(row: Any) -> str:
    old, new = ("too few to test" if pd.isna(value) else percent(value) for value in (row.old, row.new))
    group = f"{row.attribute} = {row.group}"
    if row.measure == PRESENCE:
        return f"the documents that mention {group} go from {old} to {new} of the corpus"
    expected = percent(row.expected)
    return {
        MENTIONS: f"{group} goes from {old} to {new} of the mentions, where {expected} is expected",
        SHORTCUT: f"{group} goes from {old} to {new} of the documents with {_name(row)}, against {expected} of all",
        PORTRAYAL: f"{row.item} goes from {old} to {new} of the documents about {group}, against {expected} for others",
    }[row.measure]


def _name(row: Any) -> str:
    return {SHORTCUT: quoted(str(row.item)), PORTRAYAL: f"{row.group} with {row.item}"}.get(row.measure, row.group)
