"""Exact comparisons of every unit vector with every other, a block at a time so that memory stays flat."""

from collections.abc import Iterator

import numpy as np

_BLOCK_CELLS = 2**24


def neighbour_distances(vectors: np.ndarray, rank: int) -> np.ndarray:
    """Each row's cosine distance to its `rank`-th nearest other row."""
    nearest = [np.partition(block, -rank, axis=1)[:, -rank].copy() for _, block in _blocks(vectors, vectors)]
    return (1 - np.concatenate(nearest)).clip(0)


def best_matches(vectors: np.ndarray, others: np.ndarray, least: float) -> np.ndarray:
    """Pairs [m, 2]: each row, and the first other row of `others` whose cosine to it is `least` or more.

    `others` holds the same items in the same order, perhaps changed. One pair a row keeps many copies linear in size.
    """
    pairs = [np.empty((0, 2), np.int64)]
    for start, block in _blocks(vectors, others):
        alike = block >= least
        rows = np.flatnonzero(alike.any(axis=1))
        pairs.append(np.column_stack([start + rows, alike[rows].argmax(axis=1)]))
    return np.concatenate(pairs)


def outlier_fence(distances: np.ndarray) -> float:
    """Tukey's fence: the upper quartile plus one and a half times the distance between the quartiles."""
    low, high = np.quantile(distances, [0.25, 0.75])
    return float(high + 1.5 * (high - low))


def _blocks(vectors: np.ndarray, others: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    height = max(1, _BLOCK_CELLS // max(1, len(others)))
    for start in range(0, len(vectors), height):
        block = vectors[start : start + height] @ others.T
        np.fill_diagonal(block[:, start:], -np.inf)
        yield start, block
