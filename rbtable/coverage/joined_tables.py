"""Coverage over the join of several tables (Lin et al. 2020), counted without building the join."""

import warnings
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbcore.names import split_names
from rbcore.wording import counted, listed
from rbtable.coverage.lattice import warn_if_stopped
from rbtable.coverage.uncovered import DEFAULT_THRESHOLD, find_uncovered
from rbtable.io.attributes import DEFAULT_BINS, attributes_from_frame
from rbtable.io.distinct_rows import DistinctRows


def uncovered_in_join(
    tables: Sequence[pd.DataFrame],
    columns: Sequence[str],
    threshold: int = DEFAULT_THRESHOLD,
    *,
    bins: int = DEFAULT_BINS,
) -> pd.DataFrame:
    """Find the combinations of groups that have too few rows in the inner join of several tables (Lin et al. 2020).

    Each table is joined to those before it, on the columns that they share. What is counted is rows of the join, such
    as annotations, and not distinct rows of one table, such as images. A warning counts the rows that match nothing.

    Args:
        tables: The tables, each with a key that an earlier one has.
        columns: The attributes, each of which is in exactly one table.
        threshold: The number of joined rows that a combination needs.
        bins: A column with more than 12 distinct numbers is cut into this many bins; 0 keeps every number.

    Returns:
        A DataFrame like that of `uncovered_patterns`.

    Example:
        >>> people = pd.DataFrame({"person": [1, 2], "sex": ["f", "m"]})
        >>> visits = pd.DataFrame({"person": [1, 2, 2, 2], "clinic": ["a", "a", "b", "b"]})
        >>> rbtable.uncovered_in_join([people, visits], ["sex", "clinic"], threshold=1)
          sex clinic  count
        0   f      b      0
    """
    owners = pd.Series([name for table in tables for name in table]).value_counts()
    columns, keys = split_names(columns, list(owners.index)), set(owners.index[owners > 1])
    if not columns or (wrong := [name for name in columns if owners.get(name) != 1]):
        raise InputError(
            f"Not in exactly one table: {listed(wrong) if columns else 'no column is named'}.",
            "Rename a column that several tables have but that is no key.",
        )
    joined, names = None, list[str]()
    for number, table in enumerate(tables):
        own, frame = [name for name in table if name in columns], table[[name for name in table if name in keys]]
        groups = attributes_from_frame(table[own], bins).frame if own else pd.DataFrame(index=range(len(table)))
        frame, names = frame.reset_index(drop=True).join(groups).assign(_rows=1), [*names, *groups]
        if joined is not None:
            if not (shared := [name for name in frame if name in keys and name in joined]):
                raise InputError(
                    f"Table {number + 1} shares no column with those before it.", "Give their keys the same name."
                )
            frame = _joined(joined, _collapsed(frame), shared, number)
        # A key that no later table has is summed away, which keeps the join small.
        later = {name for other in tables[number + 1 :] for name in other}
        joined = _collapsed(frame.drop(columns=[name for name in frame if name in keys - later]))
    assert joined is not None
    rows = DistinctRows.from_frame(joined[names])
    rows = replace(rows, counts=np.bincount(rows.inverse, joined["_rows"]).astype(np.int64))
    gaps = find_uncovered(rows, threshold, max_level=len(names))
    warn_if_stopped(gaps.stopped_at)
    return rows.count_table(gaps.patterns, gaps.counts)


def _collapsed(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.groupby(list(frame.columns.drop("_rows")), observed=True, dropna=False, as_index=False)["_rows"].sum()


def _joined(left: pd.DataFrame, right: pd.DataFrame, keys: list[str], number: int) -> pd.DataFrame:
    try:  # pandas would match empty keys with each other
        result = left.dropna(subset=keys).merge(right, on=keys, suffixes=("", "_right"))
    except ValueError as error:
        raise InputError(
            f"The tables hold {listed(keys)} in different types.", "Convert the keys to one type."
        ) from error
    if result.empty:
        raise InputError(f"No {listed(keys)} of table {number + 1} is in those before it.", "Spell the keys alike.")
    matched = pd.MultiIndex.from_frame(result[keys])
    lost = [int(side["_rows"][~pd.MultiIndex.from_frame(side[keys]).isin(matched)].sum()) for side in (right, left)]
    if any(lost):
        message = (
            f"{counted(lost[0], 'row')} of table {number + 1} and {lost[1]:,} of those before it match nothing by "
            f"{listed(keys)}."
        )
        warnings.warn(message, stacklevel=3)
    return result.assign(_rows=result["_rows"] * result.pop("_rows_right"))
