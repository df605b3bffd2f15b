"""Findings, tables and charts about what changed between two reports."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from msgspec.structs import replace

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import OVERVIEW, Bar, Bars, Block, Finding, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.report.report import Report
from rbcore.wording import counted, decimal, listed, percent
from rbtable.io.outcomes import LOSS
from rbtable.reports import group_changes
from rbtable.reports.finding_changes import compare_findings
from rbtable.reports.group_changes import BETTER, MODEL, SAME, SHARE_TABLES, SIDES, WORSE, has_groups

_MAX_GROUPS, _MAX_CHARTS = 7, 8
FIND_THE_CAUSE = "Find what changed in how the data was collected, filtered or labelled."
_CHECK_OF_TABLE = {"slice_rates": "slices", "skin_shares": "skin_colour"}


def check_groups(builder: ReportBuilder, old: Report, new: Report) -> list[str]:
    """Add the changes of shares, label associations and error rates. Return the checks and subjects covered."""
    if not (names := group_changes.comparable_tables(old, new)):
        return []
    builder.tables["groups"] = table = group_changes.compare_groups(old, new, names)
    changed = table[table["verdict"] != SAME]
    broad_verdicts = changed["verdict"][~changed["detail"] & (changed["measure"] == "share")]
    changed = changed[~(changed["detail"] & changed["verdict"].isin(broad_verdicts))]
    for _, changes in changed.groupby(["attribute", "measure", "verdict"], sort=False):
        builder.findings.append(_group_finding(changes))
    text = (
        "A figure has changed if chance is ruled out, allowing for the number of groups, and it has moved by "
        f"{percent(group_changes.MIN_RELATIVE_CHANGE)} of what is expected. Worse is further from that, or a small "
        "group that shrinks. Shares that one model predicted are compared as it counted them, without correction. "
        "Unless most faces are in both, the test takes the two data sets as separate samples, which is cautious."
    )
    by_attribute = list(table[table["measure"] == "share"].groupby("attribute", sort=False))[:_MAX_CHARTS]
    blocks: list[Block] = [Text(text), *(_share_chart(str(name), rows) for name, rows in by_attribute)]
    builder.sections.append(Section("Groups", blocks, (WORSE, BETTER)))
    moved = changed[changed["measure"] == "share"].sort_values(
        "verdict", key=lambda verdicts: verdicts != WORSE, kind="stable"
    )
    for name in moved["attribute"].head(1):
        shares = table[(table["measure"] == "share") & (table["attribute"] == name)]
        builder.sections.append(Section("A changed attribute", [_share_chart(name, shares, 3)], (OVERVIEW,)))
    grids = table["attribute"][table["attribute"].isin(new.tables.get("gender_by_age", {}).get("attribute", ()))]
    return [*(_CHECK_OF_TABLE.get(name, name) for name in names), *grids]


def check_warnings(builder: ReportBuilder, old: Report, new: Report, excluded: Collection[str]) -> None:
    """Add the warnings that are new, gone, worse or better, except for the `excluded` checks and subjects."""
    rows = []
    for verdict, check, subject, before, after in compare_findings(old, new, excluded):
        summaries = (f"[{finding.severity}] {finding.summary}" if finding else None for finding in (before, after))
        rows.append([verdict, check, subject, *summaries])
        if verdict == WORSE and after:
            summary = f"Worse: {after.summary} Before: {before.summary}" if before else f"New: {after.summary}"
            expected = before.observed if before else None
            if check.endswith("coverage"):  # a gap that the old data did not have is no impossible combination
                after = replace(after, action=FIND_THE_CAUSE, command=None)
            builder.findings.append(replace(after, check=WORSE, summary=summary, expected=expected))
        elif verdict == BETTER and before:
            summary = f"Better: {after.summary} Before: {before.summary}" if after else f"Gone: {before.summary}"
            builder.findings.append(Finding(BETTER, "info", summary, subject))
    builder.tables["findings"] = pd.DataFrame(rows, columns=["verdict", "check", "subject", "old", "new"], dtype="str")
    if rows:
        preview = table_preview("Old and new", builder.tables["findings"][["verdict", "old", "new"]], "findings")
        builder.sections.append(Section("Other warnings", [preview], (WORSE, BETTER)))


def check_gaps(builder: ReportBuilder, old: Report, new: Report) -> None:
    """Compare the rows needed to fill the gaps. The number of gaps would mislead: one broad gap hides many narrow."""
    threshold = new.settings.get("threshold")
    min_change = 2 * threshold if isinstance(threshold, int | float) else 0
    for metric in ("collect_rows", "image_collect_rows"):
        before, after = (one.metrics.get(f"{metric}_to_threshold", one.metrics.get(metric)) for one in (old, new))
        # A missing age group turns the plan from bins of years to broad groups, whose counts do not compare.
        if "age_groups" in new.tables and len({f"{metric}_to_threshold" in one.metrics for one in (old, new)}) > 1:
            continue
        if before is not None and after is not None and abs(after - before) > max(min_change, min(before, after) / 2):
            verdict = WORSE if after > before else BETTER
            summary = (
                f"{verdict.capitalize()}: the number of items that it takes to fill the gaps goes from {before:,} to "
                f"{after:,}."
            )
            action = "The new report's collect.csv lists them." if after > before else None
            severity: Severity = "warn" if after > before else "info"
            builder.findings.append(Finding(verdict, severity, summary, "gaps", after, before, action=action))


def check_totals(builder: ReportBuilder, old: Report, new: Report) -> None:
    """Count the changes that were added so far, and list the two reports' metrics side by side."""
    checks = [finding.check for finding in builder.findings]
    builder.metrics |= {WORSE: checks.count(WORSE), BETTER: checks.count(BETTER)}
    before, after = (sum(finding.severity != "info" for finding in report.findings) for report in (old, new))
    summary = (
        f"{counted(checks.count(WORSE), 'result')} got clearly worse, and {checks.count(BETTER):,} clearly better. "
        f"Warnings that are new or gone count as such. The new report has {counted(after, 'warning')}, and the old "
        f"had {before}."
    )
    builder.findings.append(Finding("overall", "info", summary))
    metrics = pd.DataFrame({"old": old.metrics, "new": new.metrics}, dtype=float).rename_axis("metric")
    builder.tables["metrics"] = table = metrics.assign(change=metrics["new"] - metrics["old"]).reset_index()
    builder.sections.append(Section("Metrics", [table_preview("As measured, without a test", table, "metrics", 60)]))


def check_comparability(builder: ReportBuilder, old: Report, new: Report) -> None:
    """Warn of checks that only the old report ran, so that a CI gate cannot pass because a check was dropped."""
    ran = {finding.check for finding in old.findings} - {skip.check for skip in old.skipped}
    dropped = sorted(({skip.check for skip in new.skipped} & ran) - {finding.check for finding in new.findings})
    for name in SHARE_TABLES:
        if has_groups(old, name):
            kept = set(new.tables[name]["attribute"]) if has_groups(new, name) else set()
            dropped += [f"the shares of {one}" for one in old.tables[name]["attribute"].unique() if one not in kept]
    if dropped:
        summary = f"Checked in the old report but not in the new: {listed(dropped)}."
        builder.findings.append(Finding("comparability", "warn", summary, action="Run both with the same options."))
    ignored = "seed", "embedding", "found_columns", "data", "metadata"
    names = [name for name in old.settings | new.settings if name not in ignored]
    if changed := [name for name in names if old.settings.get(name) != new.settings.get(name)]:
        summary = f"The reports differ in their settings ({listed(changed)}), which may explain a change."
        builder.findings.append(Finding("comparability", "info", summary))


def _group_finding(changes: pd.DataFrame) -> Finding:
    """Describe the most notable of the changes that share an attribute, a measure and a verdict."""
    is_model = changes["measure"].iloc[0] == MODEL
    ranks = changes["p_adjusted"] if is_model else changes["new"] / changes["expected"].fillna(changes["old"])
    row = changes.loc[ranks.fillna(np.inf).idxmin()]
    verdict, group = row["verdict"], f"{row['attribute']} = {row['group']}"
    if is_model:
        where = "overall" if row["group"] == "all" else f"where {row['group']}"
        old, new = map(decimal if row["attribute"] == LOSS else percent, (row["old"], row["new"]))
        change = f"the {row['attribute']} {where} goes from {old} to {new}."
    elif row["measure"] == "share":
        expected = f", where {percent(row['expected'])} is expected" if pd.notna(row["expected"]) else ""
        change = f"{group} goes from {percent(row['old'])} to {percent(row['new'])}{expected}."
    else:
        change = (
            f"{group} now has the label {row['label']} {row['new']:.2f} times as often as the whole data, against "
            f"{row['old']:.2f} times before."
        )
    if others := [other for other in changes["group"].unique() if other != row["group"]]:
        change += f" Also {verdict}: {listed(others, 4)}."
    has_halved = row["new_high"] < np.fmin(row["old_low"], row["expected"]) / 2
    is_severe = row["new_low"] > 2 * row["old_high"] if is_model else has_halved
    return Finding(
        verdict,
        "info" if verdict == BETTER else "fail" if is_severe else "warn",
        f"{verdict.capitalize()}: {change}",
        subject=row["attribute"],
        observed=float(row["new"]),
        expected=float(row["old"]),
        interval=(float(row["new_low"]), float(row["new_high"])),
        action=FIND_THE_CAUSE if verdict == WORSE else None,
    )


def _share_chart(name: str, table: pd.DataFrame, limit: int = _MAX_GROUPS) -> Bars:
    bars = []
    for row in table.loc[(table["new"] - table["old"]).abs().nlargest(limit).index].sort_index().to_dict("records"):
        for side in SIDES:
            value, low, high, expected = (row[column] for column in (side, f"{side}_low", f"{side}_high", "expected"))
            bars.append(Bar(f"{side}: {row['group']}", value, low, high, expected if pd.notna(expected) else None))
        bars[-1].flagged = row["verdict"] == WORSE
    return Bars(name, "share", bars)
