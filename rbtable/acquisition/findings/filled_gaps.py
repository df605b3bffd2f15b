"""What a selection changes: shares and gaps before and after, beside a random pick, and what the pool cannot supply."""

import numpy as np
import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import OVERVIEW, Bar, Bars, Block, Finding, Matrix, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.wording import counted, listed, percent
from rbtable.acquisition.gap_filling import Targets, pair_counts
from rbtable.acquisition.pool import DataAndPool
from rbtable.acquisition.sparse_regions import REGION

_MAX_CHARTS, _MAX_GROUPS_SHOWN, _MAX_NAMED = 4, 6, 3
_STAGES = ("before", "after", "random")
_MIN_WORSENING = 0.02


def check_filled_gaps(
    builder: ReportBuilder,
    both: DataAndPool,
    targets: Targets,
    picked: np.ndarray,
    budget: int,
    audit_command: str | None,
) -> None:
    """Counts are of the known or predicted groups, as in an audit. A random pick's are its expected ones."""
    memberships, available = both.memberships(is_soft=False), np.flatnonzero(~both.is_copy)
    added, offered = (
        pair_counts(memberships[rows + both.data_size], targets.attribute_of) for rows in (picked, available)
    )
    before = pair_counts(memberships[: both.data_size], targets.attribute_of)
    counts = dict(
        zip(_STAGES, (before, before + added, before + offered * len(picked) / max(1, len(available))), strict=True)
    )
    builder.tables["gaps"] = gaps = _gap_table(both, targets, counts, offered - added)
    builder.tables["selection_shares"] = shares = _share_table(both, targets, counts)
    builder.metrics |= {
        "data": both.data_size,
        "pool": len(both.keys),
        "copies": both.is_copy.sum(),
        "selected": len(picked),
    }
    for stage, one in counts.items():
        builder.metrics[f"gaps_{stage}"] = np.triu(targets.is_notable(one)).sum()
        builder.metrics[f"uncovered_{stage}"] = np.triu(one + 0.5 < targets.min_counts).sum()
    builder.findings.append(_selection_finding(builder, both, gaps, budget, audit_command))
    _check_unfilled(builder, both, gaps, budget)
    _check_worse_shares(builder, both, shares)
    if copies := int(both.is_copy.sum()):
        summary = (
            f"Left out {counted(copies, both.unit)} of the pool as copies or near-copies, of the data or of each other."
        )
        examples = tuple(both.items.item_names[both.data_size :][both.is_copy].head(3))
        builder.findings.append(Finding("copies", "info", summary, observed=copies, examples=examples))

    text = (
        "A gap is a group, or a pair of groups, with clearly less than its target share or with too few items. "
        "Needed is the count that closes it while the others stay as they are. Random is what a random pick of the "
        "same size would give."
    )
    blocks: list[Block] = [
        Text(text),
        table_preview("The largest gaps", gaps, "gaps", 12, {"random": "{:,.0f}".format}),
    ]
    for name, rows in list(shares.groupby("attribute", sort=False))[:_MAX_CHARTS]:
        rows = rows.loc[(rows["after"] - rows["before"]).abs().nlargest(_MAX_GROUPS_SHOWN).index.sort_values()]
        bars = [
            Bar(
                f"{row['group']}: {stage}",
                row[stage],
                expected=None if pd.isna(row["target"]) else row["target"],
                flagged=False,
            )
            for row in rows.fillna(dict.fromkeys(_STAGES, 0.0)).to_dict("records")
            for stage in _STAGES
        ]
        blocks.append(Bars(both.name_of(str(name)), "share; diamonds: target", bars))
    builder.sections.append(Section("Before and after", blocks, ("selection", "unfilled")))
    if len(gaps):
        builder.sections.append(Section("The largest gaps", [_gap_grid(gaps, both.unit)], (OVERVIEW,)))


def _gap_grid(gaps: pd.DataFrame, unit: str) -> Matrix:
    top = gaps.head(_MAX_NAMED)
    counts = top[["before", "after", "needed"]].to_numpy(float).tolist()
    caption = f"{unit.capitalize()}s in the largest gaps"
    return Matrix(caption, list(top["gap"]), ["before", "after", "needed"], counts, ("gap", ""), False)


def _gap_table(both: DataAndPool, targets: Targets, counts: dict[str, np.ndarray], left: np.ndarray) -> pd.DataFrame:
    is_open = targets.is_notable(counts["after"])
    cells = np.nonzero(np.triu(targets.is_notable(counts["before"]) | is_open))
    cells = tuple(np.array(cells)[:, np.argsort(-targets.gaps(counts["before"])[cells], kind="stable")])
    table = pd.DataFrame({"gap": pd.array([both.describe(*pair) for pair in zip(*cells, strict=True)], "str")})
    table["needed"] = np.ceil(targets.needed(counts["after"])[cells].round(6)).astype(int)
    table = table.assign(before=counts["before"][cells].astype(int), after=counts["after"][cells].astype(int))
    return table.assign(
        random=counts["random"][cells].round(1), left_in_pool=left[cells].astype(int), is_open=is_open[cells]
    )


def _share_table(both: DataAndPool, targets: Targets, counts: dict[str, np.ndarray]) -> pd.DataFrame:
    table = both.groups.assign(target=targets.shares)
    for stage, one in counts.items():
        table[stage] = one.diagonal() / pd.Series(one.diagonal()).groupby(targets.attribute_of).transform("sum")
    return table


def _selection_finding(
    builder: ReportBuilder, both: DataAndPool, gaps: pd.DataFrame, budget: int, audit_command: str | None
) -> Finding:
    metrics, unit, selected = builder.metrics, both.unit, builder.tables["selected"]
    if selected.empty:
        cause = "is a copy of the data" if both.is_copy.all() else "fills no gap"
        return Finding(
            "selection", "warn", f"Nothing was selected: every {unit} of the pool {cause}.", action="Give another pool."
        )
    summary = f"Selected {len(selected):,} of the pool's {counted(len(both.keys), unit)}"
    closed, gap_count = (
        int(count) for count in (metrics["gaps_before"] - metrics["gaps_after"], metrics["gaps_before"])
    )
    if closed > 0:
        by_chance = max(0, gap_count - int(metrics["gaps_random"]))
        summary += f", which closes {closed:,} of {counted(gap_count, 'gap')}. A random pick would close {by_chance:,}"
    summary += "."
    if len(selected) < budget:
        summary += f" That is under the budget of {budget:,}, because no other would help."
    filled = gaps[gaps["after"] > gaps["before"]].head(_MAX_NAMED)
    changes = [
        f"{row.gap} goes from {row.before:,} to {row.after:,} (at random, {row.random:,.0f})"
        for row in filled.itertuples()
    ]
    summary += f" {'; '.join(changes)}." * bool(changes)
    action = f"Look through selected.csv, {'' if audit_command else f'add those {unit}s, '}and audit again."
    if both.perceived:
        action = f"The groups are perceived by a model, which errs most on rare ones. {action}"
    return Finding("selection", "info", summary, observed=len(selected), action=action, command=audit_command)


def _check_unfilled(builder: ReportBuilder, both: DataAndPool, gaps: pd.DataFrame, budget: int) -> None:
    """A shortage is a warning if the pool has nothing left for the largest gap, or the budget is not used."""
    still_open = gaps[gaps["is_open"]]
    is_short = still_open["after"] + still_open["left_in_pool"] < (1 - both.items.tolerance) * still_open["needed"]
    has_regions = REGION in both.items.frame and REGION in both.items.attributes.expected

    def summary(verdict: str, rows: pd.DataFrame) -> str:
        named = (
            f"{row.gap} has {row.after:,} of the {row.needed:,} that it needs, with {row.left_in_pool:,} left in the "
            "pool"
            for row in rows.head(_MAX_NAMED).itertuples()
        )
        return f"{verdict.format(counted(len(rows), 'gap'))} {'; '.join(named)}."

    if len(short := still_open[is_short]) and not has_regions:
        is_warning = len(builder.tables["selected"]) < budget or (
            short.index[0] == 0 and not short["left_in_pool"].iloc[0]
        )
        has_more = len(builder.tables["selected"]) == budget and short["left_in_pool"].any()
        action = "Raise --budget for what the pool has, and collect the rest" if has_more else "Collect these"
        action += " elsewhere. Give any that cannot exist as --impossible."
        if not both.items.attributes.expected:
            action += " The needs assume equal shares; give the ones that you expect with --reference."
        severity: Severity = "warn" if is_warning else "info"
        builder.findings.append(
            Finding(
                "unfilled",
                severity,
                summary(f"The pool has too few {both.unit}s to close {{}}.", short),
                "pool",
                len(short),
                action=action,
            )
        )
    if len(rest := still_open[~is_short]):
        action = "Raise --budget."
        builder.findings.append(
            Finding(
                "unfilled",
                "info",
                summary("The budget leaves {} open that the pool could fill.", rest),
                "budget",
                len(rest),
                action=action,
            )
        )


def _check_worse_shares(builder: ReportBuilder, both: DataAndPool, shares: pd.DataFrame) -> None:
    """Filling one gap can widen another, if the pool's items of one group are mostly of another too."""
    before, after = ((shares["target"] - shares[stage]).clip(lower=0) for stage in ("before", "after"))
    worse = shares[(after > before + _MIN_WORSENING) & (after > both.items.tolerance * shares["target"])]
    if len(worse):
        changes = listed(
            f"{both.describe(row.Index)} falls from {percent(row.before)} to {percent(row.after)}"
            for row in worse.itertuples()
        )
        action = "Name only the attributes that matter most with --columns, or lower --budget."
        builder.findings.append(
            Finding("selection", "warn", f"Worse after the selection: {changes}.", "worse", action=action)
        )
