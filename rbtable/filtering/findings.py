"""The findings of `rbtable filter`: whom it drops, by which condition, and what to use instead."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from msgspec import structs

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Bar, Bars, Block, Finding, Points, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.wording import counted, listed, percent, percent_range, quoted
from rbtable.filtering.changed_filters import FAIR_RANGE, LOOSENING, QUOTAS, ChangedFilter
from rbtable.filtering.conditions import FilterColumns, Junction, thresholds_of
from rbtable.filtering.keep_rates import JOINER, NO_MENTION, keep_rates, threshold_curve
from rbtable.filtering.minimums import Minimum
from rbtable.io.grouped_dataset import GroupedDataset

_MAX_BARS, _MAX_CURVE_GROUPS, _MAX_CURVE_ATTRIBUTES, _MAX_PAIR_FINDINGS = 14, 6, 2, 3
_MAX_FILTERS, _MAX_COUNTED_CELLS = 10_000, 2 * 10**9
_INTERNAL = ["is_severe", "has_second_reference"]
_PERCENTS = dict.fromkeys(("rate", "low", "high", "others_rate"), percent)
_KIND_NAMES = {LOOSENING: "The smallest loosening", FAIR_RANGE: "The nearest range", QUOTAS: "The top with quotas"}


@dataclass
class FilterContext:
    """A filter on its rows.

    Attributes:
        mentions: The attributes that are mentions in a text.
        perceived: The attributes that a model predicted.
        command: Takes another filter, and returns the command that audits that one, if the rows are in a file.
        blocked_terms: The blocklist's first term in each row.
    """

    builder: ReportBuilder
    dataset: GroupedDataset
    columns: FilterColumns
    where: Junction
    mentions: list[str]
    perceived: list[str]
    design_effect: float
    command: Callable[[Junction], str | None]
    blocked_terms: pd.Series | None = None

    def rates(self, is_kept: np.ndarray) -> pd.DataFrame:
        return keep_rates(self.dataset.frame, is_kept, self.mentions, self.design_effect)

    def groups_of(self, row: Any) -> dict[str, str]:
        """The groups of a row of `keep_rates`. A name may itself hold the joiner, so the split is looked up."""
        frame = self.dataset.frame
        if row.attribute in frame:
            return {row.attribute: row.group}
        first, second = next((a, b) for a in frame for b in frame if a + JOINER + b == row.attribute)
        rests = {group: row.group.removeprefix(group + JOINER) for group in frame[first].cat.categories}
        group = next(
            group for group, rest in rests.items() if rest != row.group and rest in frame[second].cat.categories
        )
        return {first: group, second: rests[group]}

    def describe(self, groups: dict[str, str]) -> str:
        return " and ".join(
            f"{'perceived ' * (name in self.perceived)}{name} = {group}" for name, group in groups.items()
        )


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
        Text("Each bar is the share of a group that is kept, with its 95% interval. The mark is the others' rate.")
    ]
    axis_max = float(rates["rate"][is_single].max())
    for name, rows in rates[is_single].groupby("attribute", sort=False):
        shown = rows.sort_values(["verdict", "rows"], ascending=False).head(_MAX_BARS).sort_index()
        bars = [
            Bar(one.group, one.rate, one.low, one.high, one.others_rate, pd.notna(one.verdict))
            for one in shown.itertuples()
        ]
        blocks.append(
            Bars(
                str(name),
                "kept",
                bars,
                axis_max=axis_max,
            )
        )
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
    others = f"those with {siblings.item()}" if len(siblings) == 1 else "the other groups"
    if len(groups) > 1:
        others = f"the others with {context.describe(dict([list(groups.items())[row.has_second_reference]]))}"
    elif row.has_second_reference:
        others = f"all other {unit}s"
    summary = (
        f"The filter keeps {percent(row.rate)} of the {unit}s with {context.describe(groups)}, and "
        f"{percent(row.others_rate)} of {others}. That is {row.kept:,} of {row.rows:,} (95% interval "
        f"{percent_range(row.low, row.high)})."
    )
    if len(context.where.parts) > 1:
        own = conditions[(conditions["attribute"] == row.attribute) & (conditions["group"] == row.group)]
        worst = own.iloc[(own["rate"] / own["others_rate"]).fillna(1).argmin()]
        summary += (
            f" By itself, the condition {worst['condition']} does most: it keeps {percent(worst['rate'])} against "
            f"{percent(worst['others_rate'])}."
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
        summary += f" It also drops more of {listed(more)}."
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
        f"No group is shown to be dropped much more than the others. The filter keeps {percent(is_kept.mean())} of "
        "all, "
        f"and {percent(low.rate)} of the {unit}s with {context.describe(context.groups_of(low))} (95% interval "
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


def check_changed_filters(
    context: FilterContext, filters: list[ChangedFilter], minimums: Sequence[Minimum], is_complete: bool = True
) -> None:
    """Add the table `filters`, and a finding on the best of each kind."""
    builder, before = context.builder, context.where.evaluate(context.columns)
    limit = min(
        _MAX_FILTERS, max(50, _MAX_COUNTED_CELLS // (len(before) * (len(context.where.parts) + len(minimums) + 2)))
    )
    rows = []
    for kind, where in filters[:limit]:
        after = where.evaluate(context.columns)
        size, shared = int(np.count_nonzero(after)), int(np.count_nonzero(after & before))
        row = {
            "where": str(where),
            "rows": size,
            "kind": kind,
            "added": size - shared,
            "dropped": np.count_nonzero(before) - shared,
        }
        row |= {one.name: np.count_nonzero(after & one.members) for one in minimums}
        rows.append(row | {"jaccard": shared / max(1, int(np.count_nonzero(after | before)))})
    table = pd.DataFrame(
        rows,
        columns=[
            *dict.fromkeys(["where", "rows", "kind", "added", "dropped", "jaccard", *(one.name for one in minimums)])
        ],
    )
    table = table.iloc[
        np.lexsort((-table["jaccard"].to_numpy(float) * (table["kind"] == FAIR_RANGE), table["kind"] != LOOSENING))
    ]
    builder.tables["filters"] = table.reset_index(drop=True)
    if table.empty:
        return
    for index, best in table.drop_duplicates("kind").iterrows():
        builder.findings.append(
            finding := _filter_finding(context, filters[int(str(index))].where, best, minimums, before)
        )
        # Warnings fill the first screen, so the first of them points to the fix.
        if (
            finding.action
            and finding.severity == "info"
            and builder.findings[0].check == "kept"
            and builder.findings[0].action
        ):
            action = f"Check that the filter measures what you mean it to. {finding.summary}"
            builder.findings[0] = structs.replace(builder.findings[0], action=action, command=finding.command)
    text = (
        "A loosening is minimal if none of its thresholds could be tighter. Jaccard is the overlap with the rows that "
        "are kept now."
    )
    if len(filters) > limit:
        text += f" Of {counted(len(filters), 'filter')}, the first {limit:,} are listed."
    if not is_complete:
        text += (
            " The columns have too many values to try them all, so these are the best that a grid of quantiles leads "
            "to."
        )
    builder.sections.append(
        Section(
            "Other filters",
            [Text(text), table_preview("Filters to paste", builder.tables["filters"], "filters", 10)],
            ("filters",),
        )
    )


def _filter_finding(
    context: FilterContext, where: Junction, best: pd.Series, minimums: Sequence[Minimum], before: np.ndarray
) -> Finding:
    """`best` is the filter's row of the table `filters`, and `before` has the rows that are kept now."""
    kind, goal = best["kind"], listed(minimums)
    if not best["added"] + best["dropped"] and kind != QUOTAS:
        return Finding("filters", "info", f"The filter needs no change: it already keeps {goal}.", kind)
    counts = listed(
        f"{best[one.name]:,} with {context.describe(one.groups)} (now {np.count_nonzero(before & one.members):,})"
        for one in minimums
    )
    summary = f"{_KIND_NAMES[kind]} that has {goal} is: {best['where']}. It adds {best['added']:,}"
    summary += f" and drops {best['dropped']:,}" * bool(best["dropped"])
    summary += f", and so keeps {context.dataset.format_count(best['rows'])}, of which {counts}."
    if kind == QUOTAS:
        summary += " That includes ties, which top.csv leaves out."
    elif 2 * best["dropped"] > before.sum():
        summary = f"No small change has {goal}: the nearest drops most of what is kept now. {summary}"
        return Finding(
            "filters", "warn", summary, kind, action="Ask for a lower share, or for a count, which only adds rows."
        )
    action = f"Use it if the {context.dataset.unit}s that it adds are good enough. filters.csv has any alternatives."
    return Finding("filters", "info", summary, kind, action=action, command=context.command(where))
