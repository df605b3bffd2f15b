"""A random-projection tree whose cells all have the same shares of the groups, and the step that mixes each cell."""

import numpy as np

from rbgraph.embedding.kernels.jit import compiled, inlined


@compiled
def split_cells(vectors: np.ndarray, rows: np.ndarray, starts: np.ndarray, directions: np.ndarray) -> None:
    """Sort each group's rows in each cell along that cell's direction, so that their halves are the next level's cells.

    Args:
        rows: The nodes, sorted by group. Cell c of C holds the c-th of C equal parts of each group's rows.
        starts: Where each group's rows begin, and where the last ends.
        directions: A row for each cell.
    """
    for cell in range(len(directions)):
        for group in range(len(starts) - 1):
            start, end = _bounds(starts, group, cell, len(directions))
            positions = np.zeros(end - start, np.float32)
            for index in range(start, end):
                for k in range(vectors.shape[1]):
                    positions[index - start] += vectors[rows[index], k] * directions[cell, k]
            rows[start:end] = rows[start:end][np.argsort(positions)]


@compiled
def mix_cells(vectors: np.ndarray, rows: np.ndarray, starts: np.ndarray, cells: int, step: float) -> None:
    """In each cell, move each group's nodes by `step` of the way from their mean to the cell's mean."""
    sums = np.empty((len(starts) - 1, vectors.shape[1]), np.float32)
    for cell in range(cells):
        sums[:], size = 0, 0
        for group in range(len(sums)):
            start, end = _bounds(starts, group, cell, cells)
            size += end - start
            for index in range(start, end):
                for k in range(vectors.shape[1]):
                    sums[group, k] += vectors[rows[index], k]
        for k in range(vectors.shape[1]):
            mean = sums[:, k].sum() / size
            for group in range(len(sums)):
                start, end = _bounds(starts, group, cell, cells)
                for index in range(start, end):
                    vectors[rows[index], k] += step * (mean - sums[group, k] / (end - start))


@inlined
def _bounds(starts: np.ndarray, group: int, cell: int, cells: int) -> tuple[int, int]:
    size = starts[group + 1] - starts[group]
    return starts[group] + size * cell // cells, starts[group] + size * (cell + 1) // cells
