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

_MAX_ROUNDS, _MAX_FRUITLESS_ROUNDS, _STEP = 16, 2, 0.5
_MIN_GROUP_NODES_PER_CELL = 3.5  # a lone node would be drawn to its cell's centre, and stand out there
_TARGET_AUC = 0.55


def match_locally(
    vectors: np.ndarray, labelled: Sequence[np.ndarray], others: Sequence[np.ndarray], rng: np.random.Generator
) -> np.ndarray:
    """Mix until the nearest-neighbour probe is near chance, since more would overshoot. Returns the best round.

    Args:
        labelled: The group codes of each attribute, which the probe tests.
        others: Predicted group codes, of other nodes. They are matched for as many rounds.
    """
    labelled = [codes for codes in labelled if np.count_nonzero(codes >= 0) > MAX_ROWS]
    best, best_auc, best_round = vectors, np.inf, 0
    for number in range(_MAX_ROUNDS + 1):
        aucs = [
            max((auc.value for auc in probe(vectors, codes, rng, ["neighbours"]).values()), default=0.5)
            for codes in labelled
        ]
        if (worst := max(aucs, default=0.5)) < best_auc:
            best, best_auc, best_round = vectors, worst, number
        if worst <= _TARGET_AUC or number - best_round >= _MAX_FRUITLESS_ROUNDS:
            break
        vectors = vectors.copy()
        for codes in (*(codes for codes, auc in zip(labelled, aucs, strict=True) if auc > _TARGET_AUC), *others):
            _mix_groups(vectors, codes, rng)
    return best


def _mix_groups(vectors: np.ndarray, codes: np.ndarray, rng: np.random.Generator) -> None:
    """One round, on a new random tree. A group that is too small to probe stays where it is."""
    groups = probed_groups(codes)
    rows = np.flatnonzero(np.isin(codes, groups))
    if len(groups) < 2:
        return
    rows, sizes = rows[np.argsort(codes[rows], kind="stable")], np.bincount(codes[rows])[groups]
    starts, depth = np.append(0, np.cumsum(sizes)), int(np.log2(sizes.min() / _MIN_GROUP_NODES_PER_CELL))
    for level in range(depth):
        split_cells(vectors, rows, starts, rng.standard_normal((2**level, vectors.shape[1]), np.float32))
    mix_cells(vectors, rows, starts, 2**depth, _STEP)
