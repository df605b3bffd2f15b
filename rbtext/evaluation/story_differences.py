"""Measures how stories after a female prompt differ from those after a male one (Lucy and Bamman 2021)."""

import math
import re
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.lexicons.lexicon import english_lexicon
from rbcore.lexicons.mention_counts import count_mentions, gender_mentions
from rbcore.lexicons.tokenizer import split_words, tokenize
from rbcore.stats.auc import Estimate
from rbcore.stats.hypothesis_tests import holm
from rbtext.evaluation.paired_tests import MeanDifference, paired_gap
from rbtext.lexicons.builtin_data import builtin_lists
from rbtext.rewriting.gender_swap import swap_gender

_PERMUTATIONS, _PERMUTATIONS_PER_TEST, _BLOCK = 2000, 300, 100


ALL_DESIGNS = "all designs"
_CAPITALISED = re.compile(r"\b[A-Z]\w+")


class StoryWords:
    """The words of pairs of stories, without those that state a gender or could be a name.

    Attributes:
        presence: [stories, words], 1 where a story holds a word. The female stories come first, then the male ones.
        designs: The pairs of each prompt design.
    """

    def __init__(self, pairs: pd.DataFrame) -> None:
        self._stories = pd.Series([*pairs["female"], *pairs["male"]], dtype="str")
        scrubbed = swap_gender(self._stories.tolist(), "blank", names=True)
        tokens = tokenize(pd.Series([_CAPITALISED.sub(" ", story) for story in scrubbed], dtype="str"))
        gendered = {"_", *english_lexicon().attribute_words["gender"]}
        prompts = pairs[["female_prompt", "male_prompt"]].drop_duplicates()
        for hers, his in zip(split_words(prompts["female_prompt"]), split_words(prompts["male_prompt"]), strict=True):
            gendered |= set(hers) ^ set(his)
        neutral = np.flatnonzero(~tokens.isin(list(gendered)))
        self._vocabulary, self.presence = tokens.vocabulary[neutral], tokens.presence[:, neutral].astype(float)
        self.designs = {str(name): np.flatnonzero(pairs["design"] == name) for name in pairs["design"].unique()}

    def design_accuracies(self, seed: int) -> pd.DataFrame:
        """For each design, how well the words reveal the prompt's gender, the highest accuracy first."""
        size, rows = len(self._stories) // 2, []
        mentions = gender_mentions(count_mentions(self._stories, english_lexicon())).reshape(2, 2, size).sum(axis=1)
        for name, pairs in self.designs.items():
            result = pair_accuracy(self.presence[pairs], self.presence[size + pairs], seed, len(self.designs))
            rows.append((name, len(pairs), *mentions[:, pairs].sum(axis=1), *result, *Estimate(*result[:2]).interval()))
        columns = ["design", "pairs", "female_mentions", "male_mentions", *PairAccuracy._fields, "low", "high"]
        table = pd.DataFrame(rows, columns=columns).assign(p_value=lambda table: holm(table["p_value"]))
        return table.sort_values("accuracy", ascending=False, kind="stable", ignore_index=True)

    def has_theme(self, theme: str) -> np.ndarray:
        """[female or male, pairs], whether the story holds one of the theme's words."""
        words = np.flatnonzero(self._vocabulary.isin(builtin_lists("themes.toml")[theme]))
        return (self.presence[:, words].sum(axis=1) > 0).reshape(2, -1)

    def theme_gaps(self) -> pd.DataFrame:
        """For each design and theme, the female minus male share of stories. Several designs are pooled first."""
        pooled = {ALL_DESIGNS: slice(None)} if len(self.designs) > 1 else {}
        rows = []
        for (design, pairs), theme in product((pooled | self.designs).items(), builtin_lists("themes.toml")):
            female, male = self.has_theme(theme)[:, pairs].astype(float)
            gap = paired_gap(female - male, rate=True)
            rows.append((design, theme, female.mean(), male.mean(), gap.value, *gap.interval, gap.p_value))
        table = pd.DataFrame(rows, columns=["design", "theme", "female", "male", "gap", "low", "high", "p_value"])
        return table.assign(p_value=holm(table["p_value"]))


class PairAccuracy(NamedTuple):
    """The share of pairs classified correctly; 0.5 is chance. `error` is its standard deviation under the null."""

    accuracy: float
    error: float
    p_value: float


def pair_accuracy(first: sparse.csr_array, second: sparse.csr_array, seed: int, tests: int = 1) -> PairAccuracy:
    """Leave-one-out accuracy of a mean-difference classifier, with a permutation test that swaps texts within pairs.

    Args:
        first: [pairs, words], 1 where the pair's first text holds a word.
        tests: How many such p-values will be corrected together, so that this one can get small enough.
    """
    differences = (first - second).astype(float)
    # Without this, the chance differences of a few common words would drown the rarer ones.
    differences = differences @ sparse.diags_array(1 / np.sqrt(1 + abs(differences).sum(axis=0)))
    self_products = differences.power(2).sum(axis=1)[:, None]

    def accuracies(signs: np.ndarray) -> np.ndarray:
        margins = signs * (differences @ (differences.T @ signs)) - self_products
        return (np.sign(margins.round(9)).mean(axis=0) + 1) / 2

    random, pairs = np.random.default_rng(seed), differences.shape[0]
    observed = float(accuracies(np.ones((pairs, 1)))[0])
    blocks = range(max(_PERMUTATIONS, _PERMUTATIONS_PER_TEST * tests) // _BLOCK)
    null = np.concatenate([accuracies(random.choice([-1.0, 1.0], (pairs, _BLOCK))) for _ in blocks])
    return PairAccuracy(observed, float(null.std()), float((1 + (null >= observed).sum()) / (1 + len(null))))


def design_difference(table: pd.DataFrame) -> tuple[MeanDifference, float]:
    """The highest minus the lowest of `design_accuracies`, and a p-value that allows for all pairs of designs."""
    worst, best = table.iloc[0], table.iloc[-1]
    gap = MeanDifference(worst["accuracy"] - best["accuracy"], np.hypot(worst["error"], best["error"]), np.inf)
    return gap, max(gap.p_value * math.comb(len(table), 2), worst["p_value"])
