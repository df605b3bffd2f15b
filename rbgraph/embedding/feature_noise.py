"""Blurs the feature dimensions where they still give a group away.

Features with few values put the nodes on a lattice. The MMD penalty shifts each group's points a little, and a decision
tree then tells the groups by those exact positions.
"""

from collections.abc import Sequence

import numpy as np

from rbcore.stats.probes import probe

_LEVELS = (0.15, 0.3, 0.5)  # in standard deviations of the features
_TARGET_AUC, _MIN_GAIN = 0.58, 0.02


def blur_features(
    vectors: np.ndarray, feature_dim: int, codes: Sequence[np.ndarray], rng: np.random.Generator
) -> float:
    """Add to the last dimensions, in place, the least noise that brings the probes near chance. Returns its size."""

    def worst_auc(matrix: np.ndarray) -> float:
        return max((auc.value for one in codes for auc in probe(matrix, one, rng).values()), default=0.5)

    best_auc, best_size, spread = worst_auc(vectors), 0.0, float(vectors[:, -feature_dim:].std())
    noise = np.pad(
        rng.standard_normal((len(vectors), feature_dim), np.float32), ((0, 0), (vectors.shape[1] - feature_dim, 0))
    )
    for level in _LEVELS:
        if best_auc > _TARGET_AUC and (auc := worst_auc(vectors + level * spread * noise)) < best_auc - _MIN_GAIN:
            best_auc, best_size = auc, level * spread
    vectors += best_size * noise
    return best_size
