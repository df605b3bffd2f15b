"""The area under the ROC curve (AUC), with its standard error."""

from typing import NamedTuple

import numpy as np
from scipy import special

from rbcore.stats.intervals import ALPHA


class Estimate(NamedTuple):
    """A value and its standard error."""

    value: float
    std_error: float

    def interval(self, alpha: float = ALPHA, lowest: float = 0.0) -> tuple[float, float]:
        """Return the normal confidence interval, clipped to lie between `lowest` and 1."""
        half_width = float(special.ndtri(1 - alpha / 2)) * self.std_error
        return max(lowest, self.value - half_width), min(1.0, self.value + half_width)

    def minus(self, other: "Estimate") -> "Estimate":
        """Return the difference from an independent estimate."""
        return Estimate(self.value - other.value, float(np.hypot(self.std_error, other.std_error)))

    def differs_from(self, expected: float, alpha: float = ALPHA) -> bool:
        """Whether the value differs from `expected`, on either side, at the significance level `alpha`."""
        return bool(abs(self.value - expected) > special.ndtri(1 - alpha / 2) * self.std_error)


def auc(positives: np.ndarray, negatives: np.ndarray) -> Estimate:
    """Return the probability that a positive outscores a negative, ties counting half. It is NaN if either is empty."""
    if not (len(positives) and len(negatives)):
        return Estimate(np.nan, np.nan)
    labels = np.repeat([1, 0], [len(positives), len(negatives)])
    return weighted_auc(np.concatenate([positives, negatives])[:, None], labels, np.array([1]))


def weighted_auc(scores: np.ndarray, labels: np.ndarray, classes: np.ndarray) -> Estimate:
    """Return the mean one-vs-rest AUC, weighted by class size, with the standard error of DeLong et al. (1988).

    Args:
        scores: [rows, len(classes)], a score for each class.
        labels: Each row's true class.
        classes: The classes to average over. Each must have some of the rows, and not all.
    """
    value, influence, total = 0.0, np.zeros(len(labels)), np.isin(labels, classes).sum()
    min_variance = 0.0
    for column, label in zip(scores.T, classes, strict=True):
        is_positive = labels == label
        positives, negatives = column[is_positive], column[~is_positive]
        positive_ranks, negative_ranks = _share_below(positives, negatives), _share_below(negatives, positives)
        weight = len(positives) / total
        value += weight * positive_ranks.mean()
        influence[is_positive] += weight * (positive_ranks - positive_ranks.mean()) / len(positives)
        influence[~is_positive] -= weight * (negative_ranks - negative_ranks.mean()) / len(negatives)
        # DeLong's error is 0 when a few cases happen to be ranked perfectly. One more case could be ranked wrongly.
        min_variance += (weight / (min(len(positives), len(negatives)) + 1)) ** 2
    return Estimate(float(value), float(np.sqrt(max((influence**2).sum(), min_variance))))


def _share_below(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    others = np.sort(others)
    return (np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")) / (2 * len(others))
