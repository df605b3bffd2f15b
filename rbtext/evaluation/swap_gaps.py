"""Measures how a classifier's scores and decisions change when only the gender in a text does."""

import numpy as np
import pandas as pd

from rbcore.stats.intervals import design_effect, share_interval
from rbtext.evaluation.paired_tests import MeanDifference, paired_gap
from rbtext.inference.text_classifier import Classifier
from rbtext.rewriting.gender_swap import swap_gender

CONTROL_PREFIX = "And "


def swapped_pairs(classifier: Classifier, texts: pd.Series, names: bool, threshold: float) -> pd.DataFrame:
    """A row for each text that has a gendered word, with its index: its two versions, their scores and their gap."""
    versions = {to: swap_gender(texts.tolist(), to, names=names) for to in ("female", "male")}
    pairs = pd.DataFrame(versions, texts.index, dtype="str")
    pairs = pairs[pairs["female"] != pairs["male"]]
    female, male = classifier.scores([*pairs["female"], *pairs["male"]]).reshape(2, -1)
    flipped = (female >= threshold) != (male >= threshold)
    return pairs.assign(female_score=female, male_score=male, gap=female - male, flipped=flipped)


def swap_gaps(pairs: pd.DataFrame) -> dict[str, MeanDifference]:
    """The female minus male gap in the score, in the decisions and, for each `label` that occurs, in the error rate."""
    net_flips = np.sign(pairs["gap"]) * pairs["flipped"]
    gaps = {"mean_gap": paired_gap(pairs["gap"], pairs["male"]), "flips": paired_gap(net_flips, pairs["male"], True)}
    for name, label, sign in (("false_positive_gap", 0, 1), ("false_negative_gap", 1, -1)):
        if "label" in pairs and (rows := pairs["label"] == label).any():
            gaps[name] = paired_gap(sign * net_flips[rows], pairs["male"][rows], rate=True)
    return gaps


def flip_interval(pairs: pd.DataFrame) -> tuple[float, float]:
    """The 95% interval of the share of pairs whose decision flips. A repeated text counts as one draw."""
    draws = len(pairs) / design_effect((pairs["male"].value_counts() ** 2).sum(), len(pairs))
    low, high = share_interval(pairs["flipped"].mean() * draws, draws)
    return float(low), float(high)


def control_flips(classifier: Classifier, pairs: pd.DataFrame, threshold: float) -> tuple[float, MeanDifference]:
    """The share of decisions that a harmless edit flips, and how many more the swap flips."""
    distinct = pairs.drop_duplicates("male")
    edited = classifier.scores(CONTROL_PREFIX + distinct["male"])
    flipped = (edited >= threshold) != (distinct["male_score"] >= threshold)
    return flipped.mean(), paired_gap(distinct["flipped"].astype(float) - flipped, rate=True)
