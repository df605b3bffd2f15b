"""Node classification: how well a linear classifier predicts a label from the vectors, and how evenly."""

from typing import NamedTuple

import numpy as np

from rbcore.parallel import single_threaded_fit
from rbcore.stats.auc import Estimate, weighted_auc
from rbcore.stats.probes import load_probes
from rbgraph.io.node_groups import UNKNOWN
from rbgraph.io.node_labels import NodeLabel

FOLDS = 5
MIN_GROUP_SIZE = 10

_MAX_NODES = 100_000


class Classification(NamedTuple):
    """Cross-validated results. `predictions` has a class for each node, or `UNKNOWN` for one that was not tested."""

    predictions: np.ndarray
    accuracy: Estimate
    auc: Estimate


class RateGap(NamedTuple):
    """The two groups between which the rate of predicting one class differs most.

    Attributes:
        comparisons: The number of pairs of groups, in all classes, that this one is the largest of.
    """

    gap: Estimate
    label_class: int
    high_group: int
    low_group: int
    comparisons: int


def tested_nodes(label: NodeLabel, rng: np.random.Generator) -> np.ndarray:
    """The labelled nodes in random order, without the classes too small for every fold. Empty if under two are left."""
    rows = rng.permutation(np.flatnonzero(label.codes != UNKNOWN))[:_MAX_NODES]
    is_large = np.bincount(label.codes[rows], minlength=len(label.classes)) >= FOLDS
    is_testable = is_large.sum() > 1 and (label.positive is None or is_large[label.positive])
    return rows[is_large[label.codes[rows]] & is_testable]


def classify(vectors: np.ndarray, label: NodeLabel, rows: np.ndarray) -> Classification:
    """Logistic regression on standardised vectors. Each of `rows` is predicted by a model that did not see it."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    truth, model = label.codes[rows], make_pipeline(StandardScaler(), LogisticRegression(max_iter=300))
    with single_threaded_fit(load_probes()):
        probs = cross_val_predict(model, vectors[rows], truth, cv=FOLDS, method="predict_proba")
    classes, predictions = np.unique(truth), np.full(len(vectors), UNKNOWN)
    predictions[rows] = classes[probs.argmax(axis=1)]
    judged = np.ones(len(classes), bool) if label.positive is None else classes == label.positive
    return Classification(
        predictions, rate(predictions[rows] == truth), weighted_auc(probs[:, judged], truth, classes[judged])
    )


def rate(hits: np.ndarray) -> Estimate:
    """The share of hits. Its error adds a hit and a miss (Agresti and Caffo 2000), so it is above 0 at 0% and 100%."""
    smoothed = (hits.sum() + 1) / (len(hits) + 2)
    return Estimate(float(hits.mean()), float(np.sqrt(smoothed * (1 - smoothed) / (len(hits) + 2))))


def group_rates(
    predictions: np.ndarray, label: NodeLabel, groups: np.ndarray, label_class: int, only_true: bool
) -> dict[int, Estimate]:
    """How often each large enough group is predicted to be of a class: of all its nodes, or of the true ones."""
    rows = (predictions != UNKNOWN) & (groups != UNKNOWN) & ((label.codes == label_class) | (not only_true))
    hits, codes = predictions[rows] == label_class, groups[rows]
    return {int(group): rate(hits[codes == group]) for group in np.flatnonzero(np.bincount(codes) >= MIN_GROUP_SIZE)}


def largest_gap(predictions: np.ndarray, label: NodeLabel, groups: np.ndarray, only_true: bool) -> RateGap | None:
    """The gap in demographic parity or, with `only_true`, in equal opportunity (Hardt et al. 2016).

    Without a positive class it is the largest of any class. It is None unless two groups are large enough.
    """
    gaps, comparisons = [], 0
    for label_class in range(len(label.classes)) if label.positive is None else [label.positive]:
        rates = group_rates(predictions, label, groups, label_class, only_true)
        if len(rates) > 1:
            low, *_, high = sorted(rates, key=rates.__getitem__)
            gaps.append((rates[high].minus(rates[low]), label_class, high, low))
            comparisons += len(rates) * (len(rates) - 1) // 2
    return RateGap(*max(gaps), comparisons) if gaps else None
