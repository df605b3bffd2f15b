"""The area under the ROC curve, with its error."""

from typing import NamedTuple

import numpy as np
from scipy import special

from rbcore.stats.intervals import ALPHA


class Estimate(NamedTuple):
    """A value and its standard error."""

    value: float
    error: float

    def interval(self, alpha: float = ALPHA, lowest: float = 0.0) -> tuple[float, float]:
        """The normal interval, kept between `lowest` and 1."""
        reach = float(special.ndtri(1 - alpha / 2)) * self.error
        return max(lowest, self.value - reach), min(1.0, self.value + reach)


def auc(positives: np.ndarray, negatives: np.ndarray) -> Estimate:
    """The chance that a positive outscores a negative, with ties as half. NaN if there is none of either."""
    if not (len(positives) and len(negatives)):
        return Estimate(np.nan, np.nan)
    labels = np.repeat([1, 0], [len(positives), len(negatives)])
    return weighted_auc(np.concatenate([positives, negatives])[:, None], labels, np.array([1]))


def weighted_auc(scores: np.ndarray, labels: np.ndarray, classes: np.ndarray) -> Estimate:
    """The mean AUC of each class against the rest, weighted by its size, with the error of DeLong et al. (1988).

    Args:
        scores: A column for each of `classes`. Each must have some of the labels, and not all.
    """
    value, influence, total = 0.0, np.zeros(len(labels)), np.isin(labels, classes).sum()
    floor = 0.0
    for column, label in zip(scores.T, classes, strict=True):
        inside = labels == label
        won, lost = _share_below(column[inside], column[~inside]), _share_below(column[~inside], column[inside])
        weight = len(won) / total
        value += weight * won.mean()
        influence[inside] += weight * (won - won.mean()) / len(won)
        influence[~inside] -= weight * (lost - lost.mean()) / len(lost)
        # DeLong's error is 0 when a few cases happen to be ranked perfectly. One more case could be ranked wrongly.
        floor += (weight / (min(len(won), len(lost)) + 1)) ** 2
    return Estimate(float(value), float(np.sqrt(max((influence**2).sum(), floor))))


def _share_below(scores: np.ndarray, others: np.ndarray) -> np.ndarray:
    others = np.sort(others)
    return (np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right")) / (2 * len(others))
