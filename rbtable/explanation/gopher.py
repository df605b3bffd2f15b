"""Gopher (Pradhan et al. 2022): how a logistic regression's gap changes if a pattern's rows are left out of training.

The paper estimates that by influence functions. One Newton step costs little more, and ranks as retraining does.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg
from scipy.special import expit

from rbcore.errors import InputError
from rbcore.stats.auc import Estimate

METRICS = ("parity", "opportunity", "predictive-parity")
RIDGE = 0.001

_MAX_PATTERNS = 20_000
_MAX_NEWTON_STEPS, _TOLERANCE = 100, 1e-9


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Rows for a logistic regression. Each row's loss carries the ridge term, so leaving rows out keeps its strength.

    Attributes:
        features: [rows, dim], with a column of ones.
        labels: 1 or 0 for each row.
    """

    features: np.ndarray
    labels: np.ndarray

    def derivatives(self, weights: np.ndarray, rows: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and the Hessian of the summed loss of these rows."""
        features = self.features[rows]
        probs, ridge = expit(features @ weights), RIDGE * len(features)
        scaled = features * np.sqrt(probs * (1 - probs))[:, None]
        return features.T @ (probs - self.labels[rows]) + ridge * weights, scaled.T @ scaled + ridge * np.eye(
            len(weights)
        )

    def fit(self, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        from sklearn.linear_model import LogisticRegression

        features, labels = self.features[rows], self.labels[rows]
        options = {"solver": "newton-cholesky", "tol": _TOLERANCE, "max_iter": _MAX_NEWTON_STEPS}
        return (
            LogisticRegression(C=1 / (RIDGE * len(labels)), fit_intercept=False, **options)
            .fit(features, labels)
            .coef_[0]
        )

    @cached_property
    def weights(self) -> np.ndarray:
        return self.fit()

    @cached_property
    def hessian(self) -> np.ndarray:
        return self.derivatives(self.weights)[1]

    def newton_step(self, removed: np.ndarray) -> np.ndarray:
        """The weights without these rows, estimated by one Newton step from the weights with them."""
        gradient, hessian = self.derivatives(self.weights, removed)
        return self.weights + linalg.solve(self.hessian - hessian, gradient, assume_a="pos")

    def gap_variance(self, gap_gradient: np.ndarray, removed: np.ndarray | None = None) -> float:
        """The variance of the gap over other training labels from the same model, perhaps without some rows."""
        hessian = self.hessian if removed is None else self.hessian - self.derivatives(self.weights, removed)[1]
        return float(gap_gradient @ linalg.solve(hessian, gap_gradient, assume_a="pos"))


@dataclass(frozen=True, eq=False)
class TestSet:
    """Held-out rows, on whose predicted probabilities the gap is measured.

    Attributes:
        groups: Each row's group, or -1.
        metric: `parity` compares the groups' mean probability; `opportunity` the same among the positive rows; and
            `predictive-parity` the share of positives among the rows, weighted by their probability.
    """

    features: np.ndarray
    labels: np.ndarray
    groups: np.ndarray
    metric: str

    def members(self, group: int) -> np.ndarray:
        return (self.groups == group) & ((self.labels == 1) | (self.metric != "opportunity"))

    def rate(self, probs: np.ndarray, group: int) -> Estimate:
        rows = self.members(group)
        values, weights = (
            (self.labels[rows], probs[rows])
            if self.metric == "predictive-parity"
            else (probs[rows], np.ones(rows.sum()))
        )
        mean = values @ weights / weights.sum()
        return Estimate(float(mean), float(np.linalg.norm((values - mean) * weights) / weights.sum()))

    def gap(self, weights: np.ndarray, pair: tuple[int, int]) -> Estimate:
        probs = expit(self.features @ weights)
        return self.rate(probs, pair[0]).minus(self.rate(probs, pair[1]))

    def gap_gradient(self, weights: np.ndarray, pair: tuple[int, int]) -> np.ndarray:
        probs, slopes = expit(self.features @ weights), np.zeros(len(self.labels))
        for sign, group in zip((1, -1), pair, strict=True):
            rows = self.members(group)
            if self.metric == "predictive-parity":
                slopes[rows] = sign * (self.labels[rows] - self.rate(probs, group).value) / probs[rows].sum()
            else:
                slopes[rows] = sign / rows.sum()
        return self.features.T @ (slopes * probs * (1 - probs))

    def accuracy(self, weights: np.ndarray) -> float:
        return float(np.mean((self.features @ weights > 0) == self.labels))


def frequent_patterns(
    codes: np.ndarray, min_rows: int, max_rows: int, max_level: int
) -> Iterator[tuple[dict[int, int], np.ndarray]]:
    """Each combination of up to `max_level` groups with that many rows, as {attribute: group} and its rows.

    Args:
        codes: [attributes, rows] of groups, with -1 for missing.
    """
    pending, count = [(dict[int, int](), np.arange(codes.shape[1]))], 0
    while pending:
        parent, rows = pending.pop()
        for attribute in range(max(parent, default=-1) + 1, len(codes)):
            own = codes[attribute, rows]
            sizes = np.bincount(own[own >= 0])
            # A group that all of the parent's rows have adds nothing to it.
            for group in np.flatnonzero((sizes >= min_rows) & (sizes < len(rows))).tolist():
                child = parent | {attribute: group}, rows[own == group]
                pending += [child] * (len(child[0]) < max_level)
                if (count := count + 1) > _MAX_PATTERNS:
                    raise InputError(
                        f"There are over {_MAX_PATTERNS:,} patterns.",
                        "Raise --min-support, lower --max-level, or name fewer --columns.",
                    )
                if sizes[group] <= max_rows:
                    yield child
