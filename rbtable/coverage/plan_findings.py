"""The plan of what to collect: its table and finding, which say what it covers and what it leaves out."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Block, Finding, Text
from rbcore.wording import counted, listed
from rbtable.coverage.attribute_pairs import RareCell
from rbtable.coverage.collection_plan import TooManyGapsError, plan_collection
from rbtable.io.age_ranges import AGE_GROUPS, YOUNG
from rbtable.io.combination_preview import combinations_preview
from rbtable.io.distinct_rows import DistinctRows
from rbtable.io.grouped_dataset import GroupedDataset
from rbtable.io.grouping import describe_groups

_MIN_YOUNG_SHARE = 0.1  # with fewer, the data is taken to be of adults. A model counts some young adults as teenagers


def unwanted_ages(dataset: GroupedDataset, to_fill: Sequence[RareCell] = ()) -> list[dict[str, str]]:
    """The age groups that nobody is told to collect: those with no share in the reference, or children among adults.

    Children are wanted if one of the missing cells `to_fill` is theirs.
    """
    rules = []
    for name in dataset.frame:
        if (ranges := dataset.age_ranges(name)) is None or dataset.attributes.groups[name].binned:
            continue
        counts = dataset.frame[name].value_counts(sort=False)
        is_young = (ranges[:, 1] <= AGE_GROUPS[YOUNG][1]) & (ranges[:, 1] > ranges[:, 0])
        if name in dataset.attributes.expected:
            is_unwanted = dataset.attributes.expected[name] == 0
        else:
            is_unwanted = is_young & (counts[is_young].sum() < _MIN_YOUNG_SHARE * counts.sum())
        wanted = {group for cell in to_fill for group in cell.members.get(name, ())}
        rules += [{name: group} for group in counts.index[is_unwanted] if group not in wanted]
    return rules


def add_plan(
    builder: ReportBuilder,
    dataset: GroupedDataset,
    rows: DistinctRows,
    limits: tuple[int, int],
    impossible: list[dict[str, str]],
    cells: list[RareCell],
) -> list[Block]:
    """Add the table `collect` and its finding, at the deepest level that can be planned. Return blocks for the page.

    Args:
        limits: The rows that a combination needs, and the number of attributes in one.
        cells: The missing cells to fill too, however many rows they have.
    """
    name, (min_rows, max_level), unwanted = f"{dataset.prefix}collect", limits, unwanted_ages(dataset, cells)
    excluded, required = rows.patterns([*impossible, *unwanted]), _required_rows(rows, cells)
    for level in range(min(max_level, len(rows.cardinalities)), 0, -1):
        try:
            plan = plan_collection(rows, min_rows, level, excluded, required)
            break
        except TooManyGapsError as error:
            builder.skip(name, str(error))
    else:
        return []
    builder.tables[name] = table = rows.count_table(plan.combinations, plan.counts)
    builder.metrics[f"{name}_rows"] = plan.counts.sum()
    if cells:  # `diff` compares this, which does not grow with the data
        builder.metrics[f"{name}_rows_to_threshold"] = plan_collection(rows, min_rows, level, excluded).counts.sum()
    kind = ("group", "pair of groups", f"combination of up to {level} groups")[min(level, 3) - 1]
    covered = f"every {'possible ' * bool(impossible)}{kind}"
    names = listed(map(dataset.display_name, rows.groups))
    exception = f" The plan leaves out {listed(map(describe_groups, unwanted))}." if unwanted else ""
    if table.empty:
        return [
            Text(f"Nothing to collect: {covered} of {names} has {dataset.format_count(min_rows)} or more.{exception}")
        ]
    filled = f" It also fills the gap at {listed(describe_groups(cell.groups) for cell in cells)}." if cells else ""
    summary = (
        f"Collecting {counted(int(plan.counts.sum()), f'more {dataset.unit}')} would bring {covered} to at least "
        f"{min_rows:,}. The groups are those of {names}.{filled}{exception}"
    )
    first = table.drop(columns="count").head(2 if len(rows.cardinalities) < 6 else 0).to_dict("records")
    examples = tuple(map("{:,} with {}".format, plan.counts, map(describe_groups, first)))
    action = f"Collect the {dataset.unit}s in {name}.csv, and audit again."
    builder.findings.append(
        Finding(name, "info", summary, examples=examples, action=action, command=dataset.rerun_command())
    )
    bound = (
        f"The plan has {counted(len(table), 'combination')}, and no plan can have fewer than "
        f"{min(plan.lower_bound, len(table)):,}."
    )
    return [Text(f"{summary} {bound}"), combinations_preview("What to collect, the largest gap first", table, name)]


def _required_rows(rows: DistinctRows, cells: list[RareCell]) -> tuple[np.ndarray, np.ndarray]:
    """The cells' patterns, and the rows that each needs. A pooled range shares its rows evenly among its groups."""
    combinations, counts = [], []
    for cell in cells:
        members = [dict(zip(cell.members, groups, strict=True)) for groups in itertools.product(*cell.members.values())]
        combinations += members
        counts += [math.ceil(cell.needed / len(members))] * len(members)
    return rows.patterns(combinations), np.array(counts, np.int64)
