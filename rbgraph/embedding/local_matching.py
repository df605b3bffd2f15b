"""The third stage of sampled DeBayes, for large graphs: overlays small communities of one group with others.

The MMD's random features cannot resolve thousands of small clusters, which a nearest-neighbour probe still finds. So
space is cut into cells of a few nodes by splitting each group at its own median along random directions. Every cell
then has the shares of the whole graph, which makes the cells a cheap stand-in for an optimal-transport coupling of the
groups. Each round moves the groups in each cell towards each other.
"""

from collections.abc import Sequence

import numpy as np

from rbcore.stats.probes import MAX_ROWS, probe, probed_groups
from rbgraph.embedding.kernels.balanced_tree import mix_cells, split_cells
from rbgraph.embedding.method_interface import TrainingTask

_MAX_ROUNDS, _STEP = 16, 0.5
_MIN_CELL_NODES, _CELL_NODES_PER_GROUP = 12, 4
_TARGET_AUC = 0.55


def match_locally(
    task: TrainingTask, vectors: np.ndarray, labelled: Sequence[np.ndarray], others: Sequence[np.ndarray]
) -> None:
    """Move `vectors` in place, until the nearest-neighbour probe is near chance. More rounds would overshoot.

    Args:
        labelled: The group codes of each attribute, which the probe tests.
        others: Predicted group codes, of other nodes. They are matched for as many rounds.
    """
    pending = [codes for codes in labelled if np.count_nonzero(codes >= 0) > MAX_ROWS]
    for _ in range(_MAX_ROUNDS):
        pending = [codes for codes in pending if _is_readable(vectors, codes, task.rng)]
        if not pending:
            return
        for codes in (*pending, *others):
            _mix_groups(vectors, codes, task.rng)


def _is_readable(vectors: np.ndarray, codes: np.ndarray, rng: np.random.Generator) -> bool:
    return any(auc.value > _TARGET_AUC for auc in probe(vectors, codes, rng, ["neighbours"]).values())


def _mix_groups(vectors: np.ndarray, codes: np.ndarray, rng: np.random.Generator) -> None:
    """One round, on a new random tree. A group that is too small to probe stays where it is."""
    groups = probed_groups(codes)
    rows = np.flatnonzero(np.isin(codes, groups))
    cell_nodes = max(_MIN_CELL_NODES, _CELL_NODES_PER_GROUP * len(groups))
    if len(groups) < 2 or len(rows) < cell_nodes:
        return
    rows, starts = (
        rows[np.argsort(codes[rows], kind="stable")],
        np.append(0, np.cumsum(np.bincount(codes[rows])[groups])),
    )
    depth = int(np.log2(len(rows) / cell_nodes))
    for level in range(depth):
        split_cells(vectors, rows, starts, rng.standard_normal((2**level, vectors.shape[1]), np.float32))
    mix_cells(vectors, rows, starts, 2**depth, _STEP)
