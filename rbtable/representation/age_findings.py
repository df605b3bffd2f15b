"""Findings about a column of ages that has no reference: a missing adult group warns, and missing children do not."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rbcore.report.content import Finding
from rbcore.stats.intervals import ALPHA, share_interval
from rbcore.wording import listed, percent, percent_range
from rbtable.io.age_ranges import AGE_GROUPS, YOUNG, group_ranges
from rbtable.io.grouped_dataset import GroupedDataset
from rbtable.representation.share_verdicts import attribute_alpha, is_nearly_absent


def age_findings(dataset: GroupedDataset, name: str, table: pd.DataFrame, error_note: str) -> Iterator[Finding]:
    """Yield the findings about an attribute's ages. `table` has the shares of its ranges, from `compare_shares`."""
    check, total = f"{dataset.prefix}shares", int(table["count"].sum())
    bounds = _broad_group_bounds(table, total)
    # A model's intervals already allow for errors that it is unlikely to have, so they need no stricter level.
    high = "high" if name in dataset.error_models else "adjusted_high"
    absent = [group for group, row in bounds.iterrows() if is_nearly_absent(row["share"], row[high])]
    if adults := [group for group in absent if group != YOUNG]:
        row, ages = bounds.loc[adults].sum(), adults[0] if len(adults) == 1 else "20 or older"
        yield Finding(
            check,
            "warn",
            f"People aged {ages} are {'nearly ' * bool(row['count'])}missing: {percent(row['share'])} of "
            f"{dataset.format_count(total)}. That is by {dataset.display_name(name)}, with a 95% interval of "
            f"{percent_range(row['low'], row['high'])}{error_note}.",
            name,
            observed=float(row["share"]),
            interval=(float(row["low"]), float(row["high"])),
            action=f"Collect {dataset.unit}s of people aged {ages}. If the data is not meant to have them, give the "
            "shares that you expect with --reference.",
            command=dataset.rerun_command(),
        )
    shares = listed((f"{group} ({percent(share)})" for group, share in table["share"].items()), 9)
    largest = table["share"].idxmax()
    summary = (
        f"The largest group by {dataset.display_name(name)} is {largest}, with {percent(table['share'].max())} of "
        f"{dataset.format_count(total)}. The groups are {shares}{error_note}."
    )
    if YOUNG in absent:
        summary += " There are hardly any children or teenagers, which matters only if a model will meet them."
    if not adults or YOUNG in absent:
        action = "Ages are not expected to be equally common. To compare them with a population, give --reference."
        yield Finding(check, "info", summary, name, action=action)


def _broad_group_bounds(table: pd.DataFrame, total: int) -> pd.DataFrame:
    """For each broad age group, the sum of the ranges that overlap it: no more rows than those can belong to it."""
    ranges = group_ranges(table.index)
    assert ranges is not None
    is_unread = np.isnan(ranges[:, 0]) & table.index.str.contains(r"\d")  # it may be any range
    rows = {}
    for group, (youngest, oldest) in AGE_GROUPS.items():
        # A range such as 40-50 shares its last year with the next one.
        reaches_up = (ranges[:, 1] > youngest) | (ranges[:, 0] >= youngest)
        overlapping = table[(reaches_up & (np.floor(ranges[:, 0]) <= oldest)) | is_unread]
        rows[group] = overlapping[["count", "share", "low", "high", "adjusted_high"]].sum()
        if len(overlapping) != 1 and not rows[group]["count"]:
            rows[group][["high", "adjusted_high"]] = share_interval(0, total, np.array([ALPHA, attribute_alpha(1)]))[1]
    return pd.DataFrame(rows).T
