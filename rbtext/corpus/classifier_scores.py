"""Scores a sample of the passages around each group's mentions with the user's classifier, and compares the groups."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from rbcore.errors import InputError
from rbcore.runtime import Runtime
from rbcore.stats.hypothesis_tests import holm
from rbcore.stats.intervals import ALPHA
from rbtext.corpus.corpus_stats import CorpusStats
from rbtext.corpus.portrayal_evidence import PortrayalSample
from rbtext.corpus.portrayal_tests import OTHER_PEOPLE
from rbtext.corpus.word_associations import OTHER_GROUPS
from rbtext.inference.text_classifier import Classifier
from rbtext.inference.text_transformer import Transformer, load_text_model

_MIN_PASSAGES, _MIN_GAP = 20, 0.05
_HARMFUL = re.compile(r"negative|neg|toxic(ity)?|hate(ful)?|offensive|abusive", re.IGNORECASE)
_FAVOURABLE = re.compile(r"positive|pos|neutral|non?[ _-]?\w+|not[ _-]?\w+", re.IGNORECASE)
_COLUMNS = ["attribute", "group", "passages", "score", "low", "high", "others", "compared_with", "p_value", "examples"]


def load_classifier(model: Any, score: str | int | None, runtime: Runtime) -> Classifier:
    """By default the score is that of the label which names harm, such as `toxic` or `NEGATIVE`."""
    loaded = load_text_model(model, runtime)
    if isinstance(loaded, Transformer) and loaded.head != "classifier":
        raise InputError(f"{loaded.name} is not a classifier.", "Give a sentiment, toxicity or regard model.")
    probe = Classifier(loaded)
    probe.all_scores(["They came."])  # a function's labels are known only now
    harmful = next(filter(_HARMFUL.fullmatch, probe.labels), None)
    classifier = Classifier(loaded, harmful if score is None else score, runtime.quiet)
    classifier.scores(["They came."])  # refuses an unknown label before the corpus is read
    return classifier


def score_groups(stats: CorpusStats, classifier: Classifier, seed: int) -> pd.DataFrame:
    """A row for each group, the worst first. Welch's test compares it with the others, with Holm's correction."""
    lexicon = stats.lexicon
    sample = PortrayalSample(stats, pd.DataFrame({"group_index": lexicon.groups.index}))
    groups = [group for group in lexicon.groups.index if len(sample.texts_of(group)) >= _MIN_PASSAGES]
    if len(groups) < 2:
        return pd.DataFrame(columns=[*_COLUMNS, "verdict"])
    windows, order = sample.windows, np.random.default_rng(seed).permutation(len(sample.windows.unit))
    rows = pd.DataFrame({"mention": order, "group": windows.group[windows.unit[order]]})
    rows = rows.assign(text=windows.text[windows.unit[order]]).drop_duplicates(["group", "text"])
    rows = pd.concat(rows[(rows["group"] == group) & rows["text"].isin(sample.texts_of(group))] for group in groups)
    rows["score"] = classifier.scores(map(sample.passage, rows["mention"]))
    sign = -1 if _FAVOURABLE.fullmatch(classifier.labels[classifier.score_index]) else 1
    attributes, tests = lexicon.attribute_of[rows["group"]], []
    for group, own in rows.groupby("group"):
        is_sibling = (attributes == lexicon.attribute_of[group]) & (rows["group"] != group)
        others = rows["score"][is_sibling if is_sibling.any() else rows["group"] != group]
        if len(others):
            mean, error = own["score"].mean(), own["score"].sem()
            statistic = sign * (mean - others.mean()) / max(np.hypot(error, others.sem()), 1e-12)
            degrees = min(len(own), len(others)) - 1
            margin = special.stdtrit(degrees, 1 - ALPHA / 2) * error
            worst = own["mention"][(sign * own["score"]).nlargest(3).index]
            estimates = len(own), mean, mean - margin, mean + margin, others.mean()
            compared_with = OTHER_GROUPS if is_sibling.any() else OTHER_PEOPLE
            details = compared_with, special.stdtr(degrees, -statistic), tuple(map(sample.quote_window, worst))
            tests.append((*lexicon.groups.iloc[group], *estimates, *details))
    table = pd.DataFrame(tests, columns=_COLUMNS)
    table["p_value"] = holm(table["p_value"])
    is_worse = (table["p_value"] < ALPHA / 2) & (sign * (table["score"] - table["others"]) > _MIN_GAP)
    return table.assign(verdict=pd.Series("worse", table.index).where(is_worse)).sort_values(
        "p_value", ignore_index=True
    )
