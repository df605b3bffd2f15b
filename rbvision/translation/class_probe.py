"""A probe that tells whether a translation has kept its class, whatever its subgroup."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg
from sklearn.model_selection import StratifiedKFold

from rbcore.stats.intervals import share_interval
from rbvision.inference.embedding_probe import FOLDS, linear_probe

_MIN_CLASS_SIZE = 8


@dataclass
class ClassProbe:
    """Predicts an image's class from its embedding, without the `subgroup_directions` of [dim, directions].

    Attributes:
        accuracy: Cross-validated. Every class counts the same, and within it every subgroup.
    """

    classifier: Any
    subgroup_directions: np.ndarray
    accuracy: float
    chance: float

    def predict(self, vectors: np.ndarray) -> np.ndarray:
        return self.classifier.predict(_without(self.subgroup_directions, vectors))


def fit_class_probe(vectors: np.ndarray, labels: pd.Series, subgroups: pd.Series) -> ClassProbe | None:
    """None, unless the probe predicts the class of real images well, also in the subgroups that a class is short of.

    Where translation is needed, the subgroup gives the class away. A probe that relied on that would reject exactly the
    translations that fill the gaps, so what differs between the subgroups of one class is projected out.
    """
    usable = (labels != "") & (labels.map(labels.value_counts()) >= _MIN_CLASS_SIZE)
    vectors, labels, subgroups = vectors[usable], labels[usable], subgroups[usable]
    if labels.nunique() < 2:
        return None
    is_correct, chance = np.zeros(len(labels), bool), 1 / labels.nunique()
    for train, test in StratifiedKFold(FOLDS).split(vectors, labels):
        fitted = _fit(vectors[train], labels.iloc[train], subgroups.iloc[train])
        is_correct[test] = ClassProbe(*fitted, np.nan, chance).predict(vectors[test]) == labels.iloc[test]
    sizes = labels.groupby([labels, subgroups]).transform("size")
    weights = 1 / sizes.clip(lower=_MIN_CLASS_SIZE)
    weights /= weights.groupby(labels).transform("sum") * labels.nunique()
    accuracy, effective_size = float(weights @ is_correct), 1 / (weights**2).sum()
    if share_interval(accuracy * effective_size, effective_size)[0] <= chance:
        return None
    # Translations go into the rare cells. A probe that misreads the real images there would reject good ones.
    in_rare_cells = is_correct[sizes < sizes.groupby(labels).transform("max") / 2]
    if len(in_rare_cells) >= _MIN_CLASS_SIZE and in_rare_cells.mean() < (1 + chance) / 2:
        return None
    return ClassProbe(*_fit(vectors, labels, subgroups), accuracy, chance)


def _fit(vectors: np.ndarray, labels: pd.Series, subgroups: pd.Series) -> tuple[Any, np.ndarray]:
    indicators = pd.get_dummies(subgroups, drop_first=True, dtype=float)
    directions = linalg.orth(vectors.T @ (indicators - indicators.groupby(labels).transform("mean")).to_numpy())
    return linear_probe().fit(_without(directions, vectors), labels.to_numpy()), directions


def _without(directions: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return vectors - vectors @ directions @ directions.T
