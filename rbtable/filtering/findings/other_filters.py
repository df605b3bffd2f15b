"""The filters to use instead."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from msgspec import structs

from rbcore.report.content import Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.wording import counted, listed, percent, quoted, split_first_sentence
from rbtable.filtering.changed_filters import FAIR_RANGE, LOOSENING, QUOTAS, ChangedFilter, is_moderate
from rbtable.filtering.conditions import Junction
from rbtable.filtering.filter_context import FilterContext
from rbtable.filtering.minimums import EvenRate, Minimum

_MAX_FILTERS, _MAX_COUNTED_CELLS = 10_000, 2 * 10**9
_CHANGE_THE_MEASURE = (
    "Filter on something that differs less between the groups, or set quotas with --rank-by, --top-k and --at-least."
)
_KIND_NAMES = {LOOSENING: "The smallest loosening", FAIR_RANGE: "The nearest range", QUOTAS: "The filter with quotas"}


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
        where = filters[int(str(index))].where
        if isinstance(minimums[0], EvenRate):
            finding = _even_rate_finding(context, where, minimums[0], before)
        else:
            finding = _filter_finding(context, where, best, minimums, before)
        builder.findings.append(finding)
        # Warnings fill the first screen, so the first of them points to the fix.
        if (
            finding.action
            and finding.severity == "info"
            and (first := builder.findings[0]).check == "kept"
            and first.action
        ):
            action = f"Check that the filter measures what you mean it to. {split_first_sentence(finding.summary)[0]}"
            action += f" {finding.action}" * (finding.action == _CHANGE_THE_MEASURE)
            builder.findings[0] = structs.replace(first, action=action, command=finding.command)
    text = (
        "A loosening is minimal if none of its thresholds could be tighter. The overlap is with the rows that "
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
            [
                Text(text),
                table_preview("Filters to paste", builder.tables["filters"], "filters", 10, {"jaccard": percent}),
            ],
            ("filters",),
        )
    )


def _even_rate_finding(context: FilterContext, where: Junction, goal: EvenRate, before: np.ndarray) -> Finding:
    """Describe the range that narrows the worst gap: what it costs, and which warnings it would still get."""
    after, group, unit = where.evaluate(context.columns), context.describe(goal.groups), context.dataset.unit
    old, new = (
        " of them, against ".join(map(percent, goal.rates((goal.members & kept).sum(), kept.sum())))
        for kept in (before, after)
    )
    summary = (
        f"The filter {quoted(str(where))} would narrow the gap for {group}: it keeps {new} of the rest. The present "
        f"one keeps {old}. The change adds {counted((after & ~before).sum(), unit)} and drops "
        f"{(before & ~after).sum():,}."
    )
    rates = context.rates(after)
    if left := [context.describe(context.groups_of(row)) for row in rates[rates["verdict"].notna()].itertuples()]:
        summary += f" It would still get a warning, for {'; '.join(left[:3])}{' and others' * (len(left) > 3)}."
    if is_moderate(before, after):
        action = f"Use it if it still keeps the {unit}s that you want. filters.csv has any alternatives."
        return Finding("filters", "info", summary, FAIR_RANGE, action=action, command=context.command(where))
    summary = f"The nearest range that halves the gap would change too much of what the filter keeps. {summary}"
    return Finding("filters", "info", summary, FAIR_RANGE, action=_CHANGE_THE_MEASURE)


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
    summary = (
        f"{_KIND_NAMES[kind]} that keeps at least {goal} is {quoted(best['where'])}. It adds "
        f"{context.dataset.format_count(best['added'])} and drops {best['dropped']:,}. It keeps {best['rows']:,} in "
        f"all, including {counts}."
    )
    if kind == QUOTAS:
        summary += " That includes ties, which top.csv leaves out."
    elif 2 * best["dropped"] > before.sum():
        summary = f"No small change keeps {goal}: the nearest drops most of what is kept now. {summary}"
        return Finding(
            "filters", "warn", summary, kind, action="Ask for a lower share, or for a count, which only adds rows."
        )
    action = f"Use it if the {context.dataset.unit}s that it adds are good enough. filters.csv has any alternatives."
    return Finding("filters", "info", summary, kind, action=action, command=context.command(where))
