"""Whom a filter drops, by which condition, and at which other thresholds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rbcore.report.content import OVERVIEW, Bar, Bars, Block, Finding, Points, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.wording import agreeing, listed, percent, percent_range, quoted
from rbtable.filtering.conditions import thresholds_of
from rbtable.filtering.filter_context import FilterContext
from rbtable.filtering.keep_rates import NO_MENTION, threshold_curve

_MAX_BARS, _MAX_CURVE_GROUPS, _MAX_CURVE_ATTRIBUTES, _MAX_PAIR_FINDINGS = 14, 6, 2, 3
_INTERNAL = ["is_severe", "has_second_reference"]
_PERCENTS = dict.fromkeys(("rate", "low", "high", "others_rate"), percent)


def check_keep_rates(context: FilterContext) -> pd.DataFrame:
    """Add who is kept, and return the rows of `keep_rates` that the warnings are about, the worst first."""
    builder, parts = context.builder, context.where.parts
    masks = {str(part): part.evaluate(context.columns) for part in parts}
    is_kept = np.logical_and.reduce(list(masks.values()))
    rates = context.rates(is_kept)
    by_condition = {text: context.rates(mask) if parts[1:] else rates for text, mask in masks.items()}
    builder.tables["kept"] = rates.drop(columns=_INTERNAL)
    conditions = pd.concat(by_condition, names=["condition", None]).reset_index(0).reset_index(drop=True)
    builder.tables["conditions"] = conditions.drop(columns=_INTERNAL)
    builder.metrics |= {"rows": len(is_kept), "kept": is_kept.sum(), "keep_rate": is_kept.mean()}
    is_single = rates["attribute"].isin(context.dataset.frame.columns)
    builder.metrics |= {f"keep_rate[{row.attribute}={row.group}]": row.rate for row in rates[is_single].itertuples()}

    # The rows that a group loses, per root of its size: a large group ranks above a tiny one with a wider gap.
    weight = (rates["others_rate"] - rates["rate"]) * np.sqrt(rates["rows"])
    under = rates.assign(weight=weight)[rates["verdict"].notna()].sort_values("weight", ascending=False)
    leading = under.drop_duplicates("attribute")
    leading = pd.concat(
        [leading[is_single[leading.index]], leading[~is_single[leading.index]].head(_MAX_PAIR_FINDINGS)]
    )
    for row in leading.itertuples():
        others = under["group"][under["attribute"] == row.attribute][1:]
        builder.findings.append(_dropped_finding(context, row, rates, conditions, list(others), is_kept))
    if leading.empty:
        builder.findings.append(_even_finding(context, rates[is_single], is_kept))
    _note_missing_scores(context)

    blocks: list[Block] = [
        Text(
            "Each bar is the share of a group that is kept, with its 95% interval. The diamond is the rate of the "
            "others."
        )
    ]
    pictured = next(name for name in [*leading["attribute"], *context.dataset.frame] if name in context.dataset.frame)
    axis_max = float(rates["rate"][is_single].max())
    for name, rows in rates[is_single].groupby("attribute", sort=False):
        shown = rows.sort_values(["verdict", "rows"], ascending=False).head(_MAX_BARS).sort_index()
        bars = [
            Bar(one.group, one.rate, one.low, one.high, one.others_rate, pd.notna(one.verdict))
            for one in shown.itertuples()
        ]
        blocks.append(chart := Bars(f"Kept, by {name}", "share kept; diamonds: the others", bars, axis_max=axis_max))
        if name == pictured:
            builder.sections.append(Section("Who is kept", [chart], (OVERVIEW,)))
    if not is_single.all():
        pairs = builder.tables["kept"][~is_single].sort_values("high").drop(columns="p_value")
        blocks.append(table_preview("The intersections that are kept least", pairs, "kept", 10, _PERCENTS))
    builder.sections.append(Section("Who is kept", blocks, ("kept",)))
    _add_curves(context, masks, [*leading["attribute"], *context.dataset.frame])
    return leading


def _dropped_finding(
    context: FilterContext,
    row: Any,
    rates: pd.DataFrame,
    conditions: pd.DataFrame,
    more: list[str],
    is_kept: np.ndarray,
) -> Finding:
    groups, unit = context.groups_of(row), context.dataset.unit
    siblings = rates["group"][(rates["attribute"] == row.attribute) & ~rates["group"].isin([row.group, NO_MENTION])]
    others = (
        f"those with {context.describe({row.attribute: siblings.item()})}" if len(siblings) == 1 else "the other groups"
    )
    if len(groups) > 1:
        others = f"the others with {context.describe(dict([list(groups.items())[row.has_second_reference]]))}"
    elif row.has_second_reference:
        others = f"all other {unit}s"
    summary = (
        f"The filter keeps {percent(row.rate)} of the {unit}s with {context.describe(groups)}, but "
        f"{percent(row.others_rate)} of {others}. That is {row.kept:,} of {row.rows:,} (95% interval "
        f"{percent_range(row.low, row.high)})."
    )
    if len(context.where.parts) > 1:
        own = conditions[(conditions["attribute"] == row.attribute) & (conditions["group"] == row.group)]
        worst = own.iloc[(own["rate"] / own["others_rate"]).fillna(1).argmin()]
        summary += (
            f" The condition {worst['condition']} makes the largest gap: by itself it keeps {percent(worst['rate'])} "
            f"against {percent(worst['others_rate'])}."
        )
    is_dropped = context.dataset.matching(groups) & ~is_kept
    action = "Check on the examples that the filter measures what you mean it to. --at-least finds a looser one."
    if context.blocked_terms is not None and len(terms := context.blocked_terms[is_dropped].value_counts().head(4)):
        counts = listed(f"{quoted(str(term))} ({count:,})" for term, count in terms.items())
        summary += f" The commonest blocked terms among them: {counts}."
        action = "Read the examples. Take the terms that name the group, or that have harmless uses, off the blocklist."
    elif not thresholds_of(context.where):
        action = (
            "Check on the examples that the filter measures what you mean it to. With the scores behind it, --where "
            "finds a fairer one."
        )
    if more:
        summary += f" {listed(more)} {agreeing(len(more), 'is', 'are')} dropped more often too."
    severity: Severity = "fail" if row.is_severe else "warn"
    if (
        context.blocked_terms is not None
        and (is_blocked := is_dropped & context.blocked_terms.notna().to_numpy()).any()
    ):
        is_dropped = is_blocked
    examples = tuple(context.dataset.item_names[is_dropped].drop_duplicates().head(3))
    return Finding(
        "kept", severity, summary, row.attribute, row.rate, row.others_rate, (row.low, row.high), examples, action
    )


def _even_finding(context: FilterContext, rates: pd.DataFrame, is_kept: np.ndarray) -> Finding:
    unit = context.dataset.unit
    if not is_kept.any():
        return Finding(
            "kept", "warn", f"The filter keeps no {unit} at all.", action="Check its conditions and their units."
        )
    if is_kept.all():
        return Finding("kept", "info", f"The filter keeps every {unit}.")
    low = next(rates[rates["group"] != NO_MENTION].nsmallest(1, "high").itertuples())
    summary = (
        f"No group is clearly dropped much more often than the others. The filter keeps {percent(is_kept.mean())} of "
        f"all {unit}s, and {percent(low.rate)} of those with {context.describe(context.groups_of(low))} (95% interval "
        f"{percent_range(low.low, low.high)})."
    )
    return Finding("kept", "info", summary)


def _note_missing_scores(context: FilterContext) -> None:
    for column in dict.fromkeys(one.column for one in thresholds_of(context.where).values()):
        if count := int(np.isnan(context.columns.numbers(column)).sum()):
            summary = (
                f"{column} has no number in {context.dataset.format_count(count)}, which the filter therefore drops."
            )
            context.builder.findings.append(Finding("input", "info", summary, column, count))


def _add_curves(context: FilterContext, masks: dict[str, np.ndarray], attributes: Sequence[str]) -> None:
    frame, tables, blocks = context.dataset.frame, [], list[Block]()
    shown = [name for name in dict.fromkeys(attributes) if name in frame][:_MAX_CURVE_ATTRIBUTES]
    for threshold in thresholds_of(context.where).values():
        passes_others = np.logical_and.reduce(
            [np.ones(len(frame), bool), *(mask for text, mask in masks.items() if text != str(threshold))]
        )
        for name, column in frame.items():
            curve = threshold_curve(threshold, context.columns.numbers(threshold.column), passes_others, column.array)
            tables.append(curve.assign(condition=str(threshold), attribute=name)[["condition", "attribute", *curve]])
            if name in shown:
                largest = column.value_counts().index[:_MAX_CURVE_GROUPS]
                series = {
                    str(group): list(zip(rows["threshold"].tolist(), (100 * rows["rate"]).tolist(), strict=True))
                    for group, rows in curve.groupby("group", sort=False)
                    if group in largest
                }
                blocks.append(Points(f"{threshold}, by {name}", series, (f"threshold of {threshold.column}", "% kept")))
    if tables:
        context.builder.tables["curves"] = pd.concat(tables, ignore_index=True)
        text = Text("Each chart moves one threshold, and leaves the other conditions as they are.")
        context.builder.sections.append(Section("Other thresholds", [text, *blocks]))
