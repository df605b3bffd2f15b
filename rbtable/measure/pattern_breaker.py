"""Pattern-Breaker (Asudeh et al. 2019): top-down, one level at a time, breaking up only covered patterns."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rbtable.measure.distinct import FREE, DistinctRows

Subset = tuple[int, ...]


@dataclass
class _Covered:
    """The covered patterns over one subset of attributes, numbered from 0.

    Attributes:
        values: [patterns, len(subset)].
        step: [patterns of the subset without its last attribute + 1, that attribute's size + 1]: the number of the
            pattern that adds a value to a shorter one, or -1. Its last row and column are -1, so that an uncovered
            pattern and a missing value both lead nowhere.
    """

    values: np.ndarray
    step: np.ndarray


class PatternBreaker:
    """Counts all the patterns over a subset of attributes at once, in one pass over the distinct rows."""

    def __init__(self, rows: DistinctRows, threshold: int) -> None:
        self._rows, self._threshold, self._sizes = rows, threshold, rows.sizes
        self._weights = rows.counts.astype(float)
        self._covered: dict[Subset, _Covered] = {(): _Covered(np.empty((1, 0), np.int32), np.empty(0))}
        self._frontier: list[Subset] = [()]

    def next_subsets(self) -> list[Subset]:
        """The subsets that the next level has to count: those whose every parent has a covered pattern."""
        longer = ((*s, last) for s in self._frontier for last in range(s[-1] + 1 if s else 0, len(self._sizes)))
        return [s for s in longer if all(s[:drop] + s[drop + 1 :] in self._covered for drop in range(len(s)))]

    def cells(self, subset: Subset) -> int:
        return len(self._covered[subset[:-1]].values) * self._sizes[subset[-1]]

    def descend(self, subsets: list[Subset]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the next level's maximal uncovered patterns and their counts, a subset at a time."""
        self._frontier = []
        prefix, row_patterns = None, np.empty(0)
        for subset in subsets:
            if subset[:-1] != prefix:
                prefix = subset[:-1]
                row_patterns = self._numbers(prefix, self._rows.codes[list(prefix)])
                # Rows outside every covered pattern cannot matter below it.
                inside = np.flatnonzero(row_patterns >= 0)
                row_patterns, weights = row_patterns[inside], self._weights[inside]
            parents, size = self._covered[subset[:-1]].values, self._sizes[subset[-1]]
            cells = row_patterns * (size + 1) + self._rows.codes[subset[-1], inside]
            counts = np.bincount(cells, weights, len(parents) * (size + 1)).reshape(-1, size + 1)[:, :size]
            covered = counts >= self._threshold
            if covered.any():
                step = np.full((len(parents) + 1, size + 1), -1, np.int32)
                step[:-1, :-1][covered] = np.arange(covered.sum())
                self._covered[subset] = _Covered(_extend(parents, covered), step)
                self._frontier.append(subset)
            values, counts = _extend(parents, ~covered), counts[~covered]
            for drop in range(len(subset) - 1):
                maximal = self._numbers(subset[:drop] + subset[drop + 1 :], np.delete(values.T, drop, axis=0)) >= 0
                values, counts = values[maximal], counts[maximal]
            patterns = np.full((len(values), len(self._sizes)), FREE, np.int16)
            patterns[:, subset] = values
            yield patterns, counts

    def _numbers(self, subset: Subset, values: np.ndarray) -> np.ndarray:
        """The covered pattern that each column of `values` [len(subset), n] is, or -1."""
        numbers = np.zeros(values.shape[1], np.int64)
        for length, column in enumerate(values, 1):
            numbers = self._covered[subset[:length]].step[numbers, column]
        return numbers.astype(np.int64)


def _extend(parents: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    parent, value = np.nonzero(chosen)
    return np.column_stack([parents[parent], value.astype(np.int32)])
