"""Measures representation bias: how well some features predict the label (Li and Vasconcelos 2019)."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rbcore.stats.auc import Estimate
from rbvision.inference.embedding_probe import FOLDS

_MAX_ROWS = 10_000
_MAX_CONTROLS, _ROWS_OF_CONTROLS = 5, 2000  # one random subset of a small set is too noisy a control
_EMPTIED_ALPHA = 0.05
_INVERSE_REGULARISATIONS = (0.003, 0.1, 3, 100)


def subset_biases(features: np.ndarray, labels: pd.Series, selected: pd.Series, seed: int) -> pd.DataFrame:
    """The bias of all rows (`before`), of `random` subsets as large in each class, and of the selection (`after`)."""
    rng, codes = np.random.default_rng(seed), pd.factorize(labels)[0]
    draws = int(np.clip(_ROWS_OF_CONTROLS // len(codes), 1, _MAX_CONTROLS))
    controls = [selected.groupby(codes).transform(rng.permutation).to_numpy(bool) for _ in range(draws)]
    rows = []
    for name, subsets in {
        "before": [np.ones(len(codes), bool)],
        "random": controls,
        "after": [selected.to_numpy()],
    }.items():
        results = [label_bias(features[kept], codes[kept], rng) for kept in subsets]
        value, error, accuracy = np.mean([(bias.value, bias.std_error, right) for bias, right in results], axis=0)
        rows.append((name, subsets[0].sum(), value, *Estimate(value, error).interval(lowest=-1), accuracy, error))
    return pd.DataFrame(rows, columns=["subset", "images", "bias", "low", "high", "accuracy", "error"])


def is_lower(first: Any, second: Any) -> bool:
    """Whether one row of `subset_biases` has a significantly lower bias than another."""
    return Estimate(second.bias - first.bias, float(np.hypot(first.error, second.error))).interval()[0] > 0


def emptied_cells(groups: pd.DataFrame, labels: pd.Series, selected: pd.Series) -> pd.DataFrame:
    """Each `label`, `attribute` and `group` of which none of the `images` is selected, though chance would keep some.

    `groups` has a column for each attribute. The chance is corrected for the number of such cells.
    """
    cells = groups.melt(var_name="attribute", value_name="group", ignore_index=False)
    cells = cells.assign(label=labels, selected=selected).groupby(["label", "attribute", "group"])["selected"]
    counts = cells.agg(images="size", selected="sum").reset_index()
    chance = (1 - counts["label"].map(selected.groupby(labels).mean()).astype(float)) ** counts["images"]
    return counts[(counts["selected"] == 0) & (chance * len(counts) < _EMPTIED_ALPHA)].drop(columns="selected")


def label_bias(features: np.ndarray, codes: np.ndarray, rng: np.random.Generator) -> tuple[Estimate, float]:
    """The bias and the accuracy of a cross-validated logistic regression.

    The bias is 1 minus the held-out cross-entropy over the labels' entropy: 0 if the features say nothing of the label,
    and 1 if they determine it. Classes with fewer rows than folds are left out, and without two classes it is NaN.
    """
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import cross_val_predict

    rows = rng.permutation(len(codes))[:_MAX_ROWS]
    rows = rows[np.bincount(codes[rows])[codes[rows]] >= FOLDS]
    classes, labels, sizes = np.unique(codes[rows], return_inverse=True, return_counts=True)
    if len(classes) < 2:
        return Estimate(np.nan, np.nan), np.nan
    entropy, best = special.entr(sizes / len(rows)).sum(), None
    for inverse_regularisation in _INVERSE_REGULARISATIONS:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # an unfinished fit is still a probe
            model = LogisticRegression(C=inverse_regularisation, max_iter=200)
            probs = cross_val_predict(model, features[rows], labels, cv=FOLDS, method="predict_proba")
        losses = -np.log(probs[np.arange(len(rows)), labels].clip(1e-9))
        bias = Estimate(float(1 - losses.mean() / entropy), float(losses.std() / np.sqrt(len(rows)) / entropy))
        if best is not None and bias.value < best[0].value:
            break
        best = bias, float((probs.argmax(axis=1) == labels).mean())
    assert best is not None
    return best
