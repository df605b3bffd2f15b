"""Gives the words at every level of an attribute the same mean and covariance, by optimal transport.

A projection equalises only the means, so a kernel or a neighbour search still tells the most biased words apart.
"""

import numpy as np

from rbcore.errors import InputError
from rbcore.stats.norms import l2_normalize
from rbtext.vectors.matrix_editing import edit_in_blocks
from rbtext.vectors.projection import Projection

LEVELS = 5
MIN_WORDS_PER_DIMENSION = 15
_SHRINKAGE = 0.35  # towards the pooled covariance: an exact match hides a little more, at twice the cost in similarity
_RIDGE = 1e-4


def transport_in_place(
    matrix: np.ndarray,
    fitted_rows: np.ndarray,
    directions: np.ndarray,
    eraser: Projection,
    keep_lengths: bool,
    workers: int | None,
) -> None:
    """After the `eraser`, map each fifth of the words along each of the `directions` onto the whole.

    The map between two Gaussians is linear (Olkin and Pukelsheim 1982). A word's fifth is read from its own vector, so
    the map also serves the words that are not among the `fitted_rows`.
    """
    if len(fitted_rows) < (needed := MIN_WORDS_PER_DIMENSION * matrix.shape[1]):
        cause = f"The transport method needs {2 * needed:,} ordinary words in {matrix.shape[1]} dimensions."
        raise InputError(cause, "Use --method leace.")
    unit = l2_normalize(matrix[fitted_rows].astype(float))
    points, steps = eraser.apply(unit), []
    for direction in directions:
        cuts = np.quantile(unit @ direction, np.arange(1, LEVELS) / LEVELS)
        levels = np.searchsorted(cuts, unit @ direction)
        steps.append((direction, cuts, _maps(points, levels)))
        points = _moved(points, levels, steps[-1][2])

    def edit(rows: np.ndarray) -> None:
        lengths, original = np.linalg.norm(rows, axis=1, keepdims=True), l2_normalize(rows)
        moved = eraser.apply(original)
        for direction, cuts, maps in steps:
            moved = _moved(moved, np.searchsorted(cuts, original @ direction), maps)
        rows[:] = l2_normalize(eraser.apply(moved)) * (lengths if keep_lengths else lengths > 0)

    edit_in_blocks(edit, matrix, workers)


def _maps(points: np.ndarray, levels: np.ndarray) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """By level, the matrix and the shift."""
    pooled = np.cov(points.T)
    pooled += _RIDGE * np.trace(pooled) / len(pooled) * np.eye(len(pooled))
    maps = {}
    for level in np.flatnonzero(np.bincount(levels) > 1).tolist():
        own = points[levels == level]
        covariance = (1 - _SHRINKAGE) * np.cov(own.T) + _SHRINKAGE * pooled
        root, inverse_root = _power(covariance, 0.5), _power(covariance, -0.5)
        linear = inverse_root @ _power(root @ pooled @ root, 0.5) @ inverse_root
        maps[level] = linear, points.mean(axis=0) - own.mean(axis=0) @ linear
    return maps


def _moved(points: np.ndarray, levels: np.ndarray, maps: dict[int, tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    moved = points.copy()
    for level, (linear, shift) in maps.items():
        moved[levels == level] = points[levels == level] @ linear + shift
    return moved


def _power(matrix: np.ndarray, exponent: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, 1e-30) ** exponent) @ vectors.T
