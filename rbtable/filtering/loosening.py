"""The minimal loosenings of thresholds that keep enough of some groups (Accinelli et al. 2020; Moskovitch et al. 2022).

Each threshold is an axis, whose steps are the values at which it lets another of the groups' rows in. A histogram of a
group over that grid, summed along every axis, is its count at every loosening at once.
"""

from typing import NamedTuple

import numpy as np

_MAX_CELLS = 4_000_000
_MAX_TIGHTENED = 20


class Loosenings(NamedTuple):
    """Sorted by the rows that they keep, and then by how far the thresholds move.

    Attributes:
        bounds: [loosenings, axes]: the lowest value that each threshold lets in, or inf where it stays as it is.
        is_complete: False if there were too many values for the grid. Those listed are still minimal.
    """

    bounds: np.ndarray
    is_complete: bool


def minimal_loosenings(values: np.ndarray, members: np.ndarray, needed: np.ndarray) -> Loosenings:
    """The loosenings that give each group its rows, and in which no threshold could be tighter.

    Args:
        values: [axes, rows], of the rows that some loosening would keep. Every threshold is a lower bound, and a value
            that already passes it is inf.
        members: [groups, rows]: which rows each group has.
        needed: [groups]. Each group must have that many rows.
    """
    in_group = members.any(axis=0)
    values = np.ascontiguousarray(values)  # a reduction over the axes is faster in this order
    group_values, members = values.compress(in_group, axis=1), members.compress(in_group, axis=1)
    steps = [_axis_steps(group_values, members, needed, axis) for axis in range(len(values))]
    grid = _coarsened(steps)
    shape, cells = tuple(map(len, grid)), _cells(group_values, grid)
    is_feasible = np.ones(shape, bool)
    for rows, count in zip(members, needed, strict=True):
        is_feasible &= _cumulative_counts(cells[rows], shape) >= count
    is_minimal = is_feasible.copy()
    for axis in range(len(shape)):
        np.moveaxis(is_minimal, axis, 0)[1:] &= ~np.moveaxis(is_feasible, axis, 0)[:-1]
    bounds = np.column_stack([axis[index] for axis, index in zip(grid, np.nonzero(is_minimal), strict=True)])
    sizes = _cumulative_counts(_cells(values, grid), shape)[is_minimal]
    if not (is_complete := shape == tuple(map(len, steps))):
        bounds = bounds[np.argsort(sizes, kind="stable")[:_MAX_TIGHTENED]]
        bounds = np.unique([_tightened(one, group_values, members, needed) for one in bounds], axis=0)
        sizes = np.array([(values >= one[:, None]).all(axis=0).sum() for one in bounds])
    moves = np.sum([np.searchsorted(-axis, -bounds[:, k]) / len(axis) for k, axis in enumerate(steps)], axis=0)
    return Loosenings(bounds[np.lexsort((moves, sizes))], is_complete)


def _tightest(values: np.ndarray, members: np.ndarray, needed: np.ndarray, bounds: np.ndarray, axis: int) -> float:
    """The highest bound on one axis that is enough while the others stay at `bounds`; -inf if none is."""
    passes = (np.delete(values, axis, 0) >= np.delete(bounds, axis)[:, None]).all(axis=0)
    own = (values[axis, rows & passes] for rows in members)
    return min(np.partition(one, -n)[-n] if len(one) >= n else -np.inf for one, n in zip(own, needed, strict=True))


def _axis_steps(values: np.ndarray, members: np.ndarray, needed: np.ndarray, axis: int) -> np.ndarray:
    """Descending from inf, down to where this axis alone is enough. Nothing looser is minimal."""
    lowest = _tightest(values, members, needed, np.full(len(values), np.inf), axis)
    return np.unique(np.append(values[axis, values[axis] >= lowest], np.inf))[::-1]


def _coarsened(steps: list[np.ndarray]) -> list[np.ndarray]:
    """Thin out the longest axes, keeping their ends, until the grid fits in memory."""
    grid, cells_left = list(steps), float(_MAX_CELLS)
    for done, axis in enumerate(np.argsort(list(map(len, steps)))):
        size = min(len(steps[axis]), max(2, int(cells_left ** (1 / (len(steps) - done)))))
        grid[axis] = steps[axis][np.linspace(0, len(steps[axis]) - 1, size).round().astype(int)]
        cells_left /= size
    return grid


def _cells(values: np.ndarray, grid: list[np.ndarray]) -> np.ndarray:
    """The flat index of the tightest loosening that keeps each row, or -1 if none on the grid does."""
    indices = np.array([np.searchsorted(-axis, -row) for axis, row in zip(grid, values, strict=True)])
    shape = np.array(list(map(len, grid)))
    return np.where(
        (indices < shape[:, None]).all(axis=0), np.ravel_multi_index(tuple(indices), tuple(shape), "clip"), -1
    )


def _cumulative_counts(cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    counts = np.bincount(cells[cells >= 0], minlength=int(np.prod(shape))).reshape(shape)
    for axis in range(len(shape)):
        np.cumsum(counts, axis, out=counts)
    return counts


def _tightened(bounds: np.ndarray, values: np.ndarray, members: np.ndarray, needed: np.ndarray) -> np.ndarray:
    is_kept = (values >= bounds[:, None]).all(axis=0)
    bounds, values, members = bounds.copy(), values.compress(is_kept, axis=1), members.compress(is_kept, axis=1)
    for axis in range(len(bounds)):
        bounds[axis] = _tightest(values, members, needed, bounds, axis)
    return bounds
