"""The bias and accuracy of a classifier at one stage of its fine-tuning."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rbtext.evaluation.gap_criteria import DEFAULT_THRESHOLD
from rbtext.evaluation.paired_tests import MeanDifference
from rbtext.evaluation.scored_texts import ScoredTexts
from rbtext.evaluation.sentence_sets.template_filling import builtin_set
from rbtext.evaluation.swap_gaps import swapped_pairs
from rbtext.evaluation.term_metrics import weighted_rank_auc
from rbtext.inference.text_classifier import Classifier

_RESAMPLES = 200


@dataclass
class Bootstrapped:
    """A metric and its bootstrap samples, whose weights are the same at every stage."""

    value: float
    samples: np.ndarray

    def minus(self, other: "Bootstrapped") -> MeanDifference:
        return MeanDifference(self.value - other.value, float((self.samples - other.samples).std()), np.inf)

    @property
    def interval(self) -> tuple[float, float]:
        return MeanDifference(self.value, float(self.samples.std()), np.inf).interval


def measure_stage(classifier: Classifier, held_out: pd.DataFrame, seed: int) -> dict[str, Bootstrapped]:
    """The AUC and the swap gap on `held_out` (`text` and `truth`), and FPED and FNED on the identity sentences."""
    random, metrics = np.random.default_rng(seed), {}
    truth, ranks = held_out["truth"].to_numpy(), np.unique(classifier.scores(held_out["text"]), return_inverse=True)[1]
    draws = [weighted_rank_auc(truth, ranks, random.exponential(size=len(truth))) for _ in range(_RESAMPLES)]
    metrics["auc"] = Bootstrapped(weighted_rank_auc(truth, ranks, np.ones(len(truth))), np.array(draws))
    rows = builtin_set("identity").rows
    scored = ScoredTexts.of_templates(rows.assign(score=classifier.scores(rows["text"])), None)
    assert scored is not None
    ranks, terms = np.unique(scored.signed_scores, return_inverse=True)[1], scored.term_table()
    metrics["identity_auc"] = Bootstrapped(weighted_rank_auc(scored.truth, ranks, np.ones(len(ranks))), np.zeros(1))
    for name, rate, positive in (("fped", "fpr_gap", False), ("fned", "fnr_gap", True)):
        metrics[name] = Bootstrapped(terms[rate].abs().sum(), scored.bootstrap_equality_difference(positive, seed))
    if len(gaps := swapped_pairs(classifier, held_out["text"], False, DEFAULT_THRESHOLD)["gap"].abs().to_numpy()) > 1:
        draws = [np.average(gaps, weights=random.exponential(size=len(gaps))) for _ in range(_RESAMPLES)]
        metrics["swap_gap"] = Bootstrapped(gaps.mean(), np.array(draws))
    return metrics
