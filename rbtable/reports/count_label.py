"""A pattern-count label (Moskovitch and Jagadish 2021): a few joint counts, which estimate all others."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from rbtable.io.distinct_rows import DistinctRows

_MAX_SETS = 2000


class CountLabel(NamedTuple):
    """The joint counts of some attributes, and the largest error of their estimates for the table's rows."""

    counts: pd.DataFrame
    max_error: float


def count_label(frame: pd.DataFrame, max_size: int) -> CountLabel:
    """Choose the attributes whose at most `max_size` joint counts give the least error.

    A combination's estimate is the count of its part in those attributes, times the shares of its other groups. A
    larger set never has fewer counts, so the search stops at each set that is too large. It tries the smallest 2,000.
    """
    rows = DistinctRows.from_frame(frame)
    shares = np.array([np.bincount(codes, rows.counts)[codes] for codes in rows.codes]) / len(frame)
    best, best_error, pending = tuple[int, ...](), np.inf, [(tuple[int, ...](), np.zeros(len(rows.counts), np.int64))]
    for tried, (chosen, cells) in enumerate(pending):
        estimates = np.bincount(cells, rows.counts)[cells] * np.delete(shares, chosen, axis=0).prod(axis=0)
        if (error := np.abs(estimates - rows.counts).max()) < best_error - 1e-6:
            best, best_error = chosen, error
        pending[tried] = chosen, cells[:0]
        for attribute in range(max(chosen, default=-1) + 1, len(shares) if len(pending) < _MAX_SETS else 0):
            finer, distinct = pd.factorize(cells * (rows.cardinalities[attribute] + 1) + rows.codes[attribute])
            pending += [((*chosen, attribute), finer)] * (len(distinct) <= max_size)
    if not best:
        return CountLabel(pd.DataFrame(), float(best_error))
    counts = frame.groupby(list(frame.columns[list(best)]), observed=True, dropna=False).size()
    return CountLabel(counts.rename("count").reset_index(), float(best_error))
