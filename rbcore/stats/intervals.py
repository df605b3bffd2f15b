"""Confidence intervals for shares."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

ALPHA = 0.05


def share_interval(hits: ArrayLike, total: ArrayLike, alpha: float = ALPHA) -> tuple[np.ndarray, np.ndarray]:
    """The exact (Clopper-Pearson) interval, which keeps its level for rare groups and small `alpha`.

    Counts may be fractional, as effective sample sizes are. With no trials it is (0, 1).
    """
    hits = np.asarray(hits, dtype=float)
    misses = np.asarray(total, dtype=float) - hits
    low = np.where(hits > 0, special.betaincinv(hits, misses + 1, alpha / 2), 0.0)
    high = np.where(misses > 0, special.betaincinv(hits + 1, misses, 1 - alpha / 2), 1.0)
    return low, high


def design_effect(hits: np.ndarray, sizes: np.ndarray) -> float:
    """How many rows count as one independent draw, given the hits and rows of each cluster (Kish). At least 1."""
    total = sizes.sum()
    share = hits.sum() / total if total else 0.0
    if share in (0.0, 1.0):
        # No spread to estimate it from: assume that a cluster's rows are copies.
        return float((sizes**2).sum() / total) if total else 1.0
    return max(1.0, float(((hits - share * sizes) ** 2).sum() / (total * share * (1 - share))))
