"""Findings, tables and charts about the balance that the weights and the subset reach, and its cost."""

import numpy as np
import pandas as pd
from msgspec.structs import replace

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import OVERVIEW, Bar, Bars, Block, Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.wording import agreeing, counted, decimal, percent
from rbtable.io.combination_preview import combinations_preview
from rbtable.io.distinct_rows import WILDCARD
from rbtable.io.grouped_dataset import GroupedDataset
from rbtable.io.grouping import describe_groups
from rbtable.weighting.balance_metrics import STAGES, thin_cells, weighted_shares
from rbtable.weighting.reweighting import Weighting, effective_size

_MAX_WEIGHTED_GAP, _MAX_SUBSET_GAP = 0.005, 0.05
_MIN_EFFECTIVE_SHARE, _MAX_ROW_SHARE = 0.25, 0.01
_MAX_BARS, _MAX_CHARTS = 14, 6
_GAPS = ("share_gap", "label_gap")
_METHOD_TEXTS = {
    "reweight": "Every combination of groups is balanced (reweighting).",
    "max-entropy": "Each attribute is balanced by itself, with the most even weights that do (maximum entropy).",
}


def check_weights(builder: ReportBuilder, dataset: GroupedDataset, weighting: Weighting, selected: np.ndarray) -> None:
    """Add the findings, metrics and tables about the weights, and about the subset whose mask is `selected`."""
    builder.tables["weighted_shares"] = table = weighted_shares(weighting, selected, dataset.label)
    builder.metrics |= {f"share_gap_{stage}": (table[stage] - table["wanted"]).abs().max() for stage in STAGES}
    if dataset.label:
        builder.metrics |= {f"label_gap_{stage}": table[f"label_gap_{stage}"].max() for stage in STAGES}
    builder.metrics |= {
        "effective_sample_size": effective_size(weighting.weights),
        "largest_weight": weighting.weights.max(),
        "subset_size": int(selected.sum()),
    }
    builder.findings.append(_balance_finding(builder.metrics, "image_weights" if dataset.unit == "face" else "weights"))
    builder.findings.append(_cost_finding(dataset, weighting, builder.metrics["effective_sample_size"]))
    builder.findings.append(_subset_finding(dataset, int(selected.sum()), builder.metrics["share_gap_subset"]))
    builder.sections += [_shares_section(table, weighting.method), _overview(table)]
    _check_unreachable(builder, dataset, weighting)
    _check_thin_cells(builder, dataset, weighting)


def _balance_finding(metrics: dict[str, float], table: str) -> Finding:
    gap = metrics["share_gap_weighted"]
    is_balanced = max(gap, metrics.get("label_gap_weighted", 0)) < _MAX_WEIGHTED_GAP
    summary = (
        f"The weights {'' if is_balanced else 'do not fully '}balance the groups. The group that is furthest from its "
        f"wanted share is {_points(metrics['share_gap_before'])} off without them, and {_points(gap)} off with them."
    )
    if "label_gap_weighted" in metrics:
        summary += (
            " The largest difference in the label between a group and the whole data goes from "
            f"{_points(metrics['label_gap_before'])} to {_points(metrics['label_gap_weighted'])}."
        )
    if is_balanced:
        action = f"Train with the column weight of {table}.csv, as sample weights or through a WeightedRandomSampler."
        return Finding("balance", "info", summary, observed=gap, expected=0.0, action=action)
    if any(metrics.get(f"{name}_weighted", 0) > metrics.get(f"{name}_before", 0) + _MAX_WEIGHTED_GAP for name in _GAPS):
        summary = f"Worse: the weights widen a gap that they should close. {summary}"
    action = "The rows that exist cannot give all of the wanted shares."
    action += " Collect more, merge small groups or use fewer columns."
    return Finding("balance", "warn", summary, observed=gap, expected=0.0, action=action)


def _cost_finding(dataset: GroupedDataset, weighting: Weighting, effective: float) -> Finding:
    weights, rows, heaviest = weighting.weights, weighting.rows, int(weighting.weights.argmax())
    codes, count = rows.codes[:, rows.inverse[heaviest]], int(rows.counts[rows.inverse[heaviest]])
    groups = describe_groups(rows.group_names(np.where(codes < rows.cardinalities, codes, WILDCARD)))
    summary = (
        f"With the weights, the data carries as much information as {dataset.format_count(round(effective))} of equal "
        f"weight, or {percent(effective / len(weights))} of its size. That is the effective sample size. The largest "
        f"weight is {decimal(weights.max())}, for {dataset.format_count(count)} with {groups or 'no groups'}."
    )
    if effective >= _MIN_EFFECTIVE_SHARE * len(weights) and weights.max() <= max(10, _MAX_ROW_SHARE * len(weights)):
        return Finding("cost", "info", summary, observed=effective, expected=len(weights))
    action = (
        f"A few {dataset.unit}s get much of the weight, so a model may overfit them. Collect more like them, or "
        "balance fewer --columns."
    )
    examples = (dataset.item_names.iloc[heaviest],)
    return Finding("cost", "warn", summary, observed=effective, expected=len(weights), examples=examples, action=action)


def _subset_finding(dataset: GroupedDataset, size: int, gap: float) -> Finding:
    summary = (
        f"The unweighted subset of {dataset.format_count(size)} is {'not ' * bool(gap > _MAX_SUBSET_GAP)}balanced. "
        f"The column selected of weights.csv marks it. Its shares are within {_points(gap)} of the wanted ones."
    )
    if gap > _MAX_SUBSET_GAP:
        action = "Use the weights instead, or balance fewer --columns."
        return Finding("subset", "warn", summary, observed=size, action=action)
    return Finding(
        "subset", "info", summary, observed=size, action="For a larger subset that is less even, give --size."
    )


def _shares_section(table: pd.DataFrame, method: str) -> Section:
    legend = "Diamonds are the wanted shares. Weights describe the rows that exist, so they have no interval."
    blocks: list[Block] = [Text(f"{_METHOD_TEXTS[method]} {legend}")]
    for name, groups in list(table.groupby("attribute", sort=False))[:_MAX_CHARTS]:
        rows = groups.head(_MAX_BARS).to_dict("records")
        for stage in ("before", "weighted"):
            bars = [Bar(row["group"], row[stage], expected=row["wanted"]) for row in rows]
            blocks.append(Bars(f"{name}, {stage}", "share", bars))
    blocks.append(
        table_preview("Shares", table.round(4), "weighted_shares", formats=dict.fromkeys(table.columns[2:], percent))
    )
    return Section("Before and after", blocks, ("balance", "cost", "subset"))


def _overview(table: pd.DataFrame) -> Section:
    """The two groups that were furthest below their wanted shares, without and with the weights."""
    excess = (table["before"] - table["wanted"]).nsmallest(2)
    rows = table.loc[excess.index[excess < -_MAX_WEIGHTED_GAP]].to_dict("records")
    bars = [
        Bar(f"{row['attribute']} = {row['group']}, {stage}", row[stage], expected=row["wanted"])
        for row in rows
        for stage in ("before", "weighted")
    ]
    chart = Bars("Shares without and with the weights", "share; diamonds: wanted", bars)
    return Section("Overview", [chart] if bars else [], (OVERVIEW,))


def _check_unreachable(builder: ReportBuilder, dataset: GroupedDataset, weighting: Weighting) -> None:
    rows, patterns = weighting.rows, weighting.unreachable
    builder.tables["unreachable"] = table = rows.count_table(patterns, np.zeros(len(patterns)))
    builder.metrics["unreachable_cells"] = len(patterns)
    if not len(patterns):
        return
    first, *others = (describe_groups(rows.group_names(pattern)) for pattern in patterns[:3])
    summary = (
        f"{counted(len(patterns), 'combination')} of groups {agreeing(len(patterns), 'has', 'have')} no "
        f"{dataset.unit}s, which weights cannot fix. {agreeing(len(patterns), 'It', 'One')} is {first}."
    )
    finding = Finding("unreachable", "warn", summary, observed=len(patterns), expected=0, examples=tuple(others))
    action = "Collect those in unreachable.csv, or merge small groups."
    builder.findings.append(replace(finding, action=action, command=dataset.rerun_command()))
    preview = combinations_preview("Combinations without rows", table, "unreachable")
    builder.sections.append(Section("What weights cannot fix", [preview], ("unreachable",)))


def _check_thin_cells(builder: ReportBuilder, dataset: GroupedDataset, weighting: Weighting) -> None:
    cells = thin_cells(weighting)
    if cells.empty:
        return
    builder.tables["thin_cells"] = cells = cells.assign(cell=cells["cell"].map(describe_groups))
    cell, count, wanted = cells.iloc[0]
    summary = (
        f"Weights cannot fix {cell}: it has {dataset.format_count(count)}, and a balanced set would have "
        f"{wanted:,.0f}. Weights only repeat the {dataset.unit}s that exist, and add no variety."
    )
    if len(cells) > 1:
        summary += f" thin_cells.csv lists {counted(len(cells) - 1, 'other such combination')}."
    action = f"Collect more {dataset.unit}s with {cell}, and then compute the weights again."
    builder.findings.append(Finding("thin_cells", "warn", summary, cell, int(count), float(wanted), action=action))


def _points(gap: float) -> str:
    return f"{100 * gap:.1f} percentage points"
