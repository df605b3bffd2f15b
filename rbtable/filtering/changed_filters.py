"""Writes the results of the three searches as filters: loosenings, fair ranges, and a top k with quotas."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rbcore.errors import InputError
from rbcore.wording import counted, listed
from rbtable.filtering.conditions import Comparison, Condition, FilterColumns, Junction, all_of, thresholds_of
from rbtable.filtering.fair_range import nearest_fair_range
from rbtable.filtering.keep_rates import is_notable
from rbtable.filtering.loosening import minimal_loosenings
from rbtable.filtering.minimums import EvenRate, Minimum
from rbtable.filtering.top_with_quotas import top_with_quotas
from rbtable.io.grouped_dataset import GroupedDataset

LOOSENING, FAIR_RANGE, QUOTAS = "loosening", "fair range", "top with quotas"
_MAX_THRESHOLDS = 16
_MARGINS = (4, 2, 1)  # keep rates of at least 95%, 90% and 80% of the others'


class ChangedFilter(NamedTuple):
    kind: str
    where: Junction


def loosenings(
    where: Junction, columns: FilterColumns, minimums: Sequence[Minimum]
) -> tuple[list[ChangedFilter], bool]:
    """The minimal loosenings for minimum counts, the fewest rows first, and whether these are all."""
    thresholds = thresholds_of(where)
    if not 0 < len(thresholds) <= _MAX_THRESHOLDS:
        raise InputError(
            f"The filter has {counted(len(thresholds), 'threshold')} that could be loosened, and needs 1 to "
            f"{_MAX_THRESHOLDS}.",
            "Give --where with conditions such as quality >= 55, joined by and.",
        )
    is_possible = all_of([part for index, part in enumerate(where.parts) if index not in thresholds]).evaluate(columns)
    values = np.array(
        [np.where(one.evaluate(columns), np.inf, one.sign * columns.numbers(one.column)) for one in thresholds.values()]
    )
    is_possible &= ~np.isnan(values).any(axis=0)
    members = np.array([minimum.members[is_possible] for minimum in minimums])
    for minimum, available in zip(minimums, members.sum(axis=1), strict=True):
        if available < minimum.count:
            total = minimum.members.sum()
            others = f" The other {total - available:,} lack a score, or fail a condition that is no threshold."
            raise InputError(
                f"No loosening keeps {minimum}: the loosest keeps {available:,}.{others * bool(total > available)}",
                "Lower --at-least, or collect more of that group.",
            )
    found = minimal_loosenings(values[:, is_possible], members, np.array([minimum.count for minimum in minimums]))
    filters = []
    for bounds in found.bounds:
        pairs = zip(thresholds.items(), bounds, strict=True)
        moved = {index: one.moved_to(one.sign * bound) for (index, one), bound in pairs if bound < np.inf}
        filters.append(
            ChangedFilter(LOOSENING, all_of([moved.get(index, one) for index, one in enumerate(where.parts)]))
        )
    return filters, found.is_complete


def fair_ranges(where: Junction, columns: FilterColumns, minimums: Sequence[Minimum]) -> list[ChangedFilter]:
    """For each column with a threshold, the filter with that column's nearest fair range, if it has one."""
    thresholds, is_kept, filters = thresholds_of(where), where.evaluate(columns), []
    for column in dict.fromkeys(one.column for one in thresholds.values()):
        own = [index for index, one in thresholds.items() if one.column == column]
        others = [part for index, part in enumerate(where.parts) if index not in own]
        values = np.where(all_of(others).evaluate(columns), columns.numbers(column), np.nan)
        if ends := nearest_fair_range(values, is_kept, minimums):
            bounds = [Comparison(column, ">=", ends[0]), Comparison(column, "<=", ends[1])]
            bounds = [one for one in bounds if not one.evaluate(columns)[~np.isnan(values)].all()] or bounds[:1]
            filters.append(ChangedFilter(FAIR_RANGE, all_of([*others[: own[0]], *bounds, *others[own[0] :]])))
    return filters


def even_ranges(where: Junction, columns: FilterColumns, goal: EvenRate) -> list[ChangedFilter]:
    """The ranges that at least halve a group's gap, with the widest margin to a warning that a moderate change has.

    The nearest range that merely ends the warning would leave nearly all of a gap that is just past the limit.
    """
    before = where.evaluate(columns)
    rate, others = goal.rates((goal.members & before).sum(), before.sum())
    if not is_notable(rate, others):  # a pair of groups may lag the rest of its own groups, but not all other rows
        return []
    for margin in _MARGINS:
        filters = fair_ranges(where, columns, [replace(goal, margin=margin, min_ratio=(1 + rate / others) / 2)])
        if moderate := [one for one in filters if is_moderate(before, one.where.evaluate(columns))]:
            return moderate
    return filters


def is_moderate(before: np.ndarray, after: np.ndarray) -> bool:
    """Whether a changed filter keeps at least half of the kept rows, and drops at least half of the dropped ones."""
    return bool(2 * (before & after).sum() >= before.sum() and 2 * (~before & ~after).sum() >= (~before).sum())


def top_threshold(where: Junction, columns: FilterColumns, column: str, k: int) -> Comparison:
    """The bound that keeps the top k of the rows that pass `where`, and any that tie with the last."""
    scores = columns.numbers(column)[where.evaluate(columns)]
    if len(scores := scores[~np.isnan(scores)]) < k:
        raise InputError(f"--top-k is {k:,}, but only {counted(len(scores), 'row')} can be ranked.", "Lower it.")
    return Comparison(column, ">=", float(np.partition(scores, -k)[-k]))


def top_filter(
    where: Junction, columns: FilterColumns, dataset: GroupedDataset, minimums: Sequence[Minimum], column: str, k: int
) -> tuple[ChangedFilter, np.ndarray]:
    """The top k with quotas: as a filter with a threshold for each group, which also keeps ties, and as rows."""
    scores = columns.numbers(column)
    rows = np.flatnonzero(where.evaluate(columns) & ~np.isnan(scores))
    members = np.array([minimum.members[rows] for minimum in minimums])
    chosen = top_with_quotas(scores[rows], members, np.array([minimum.needed(k) for minimum in minimums]), k)
    if chosen is None:
        counts = listed(f"{count:,} with {one.name}" for count, one in zip(members.sum(axis=1), minimums, strict=True))
        raise InputError(
            f"No top {k:,} has {listed(minimums)}. The rows that can be ranked have {counts}.",
            "Lower --at-least, or raise --top-k.",
        )
    # Whoever is in the same groups as a chosen row, or in more, and scores higher, was chosen too.
    lowest = {tuple(np.flatnonzero(members[:, row]).tolist()): float(scores[rows[row]]) for row in chosen}
    branches: list[Condition] = []
    for quotas, bound in sorted(lowest.items(), key=lambda item: -item[1]):
        if not any(set(other) < set(quotas) and lowest[other] <= bound for other in lowest):
            groups = {name: group for quota in quotas for name, group in minimums[quota].groups.items()}
            parts = [part for name, group in groups.items() for part in _group_conditions(dataset, name, group)]
            branches.append(
                all_of([*parts, Comparison(column, ">=", bound)]) if parts else Comparison(column, ">=", bound)
            )
    either = Junction("or", tuple(branches)) if branches[1:] else branches[0]
    return ChangedFilter(QUOTAS, all_of([*where.parts, either])), rows[chosen]


def _group_conditions(dataset: GroupedDataset, name: str, group: str) -> list[Comparison]:
    groups = dataset.attributes.groups[name]
    column = next(column for column, shown in dataset.attributes.report_names.items() if shown == name)
    if not groups.binned:
        return [Comparison(column, "in", values=(group,))]
    code = groups.values.categories.get_loc(group)
    low, high = map(float, groups.edges[code : code + 2])
    return [Comparison(column, ">" if code else ">=", low), Comparison(column, "<=", high)]
