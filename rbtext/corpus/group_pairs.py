"""Finds the groups, and the pairs of groups of two attributes, that have too few texts."""

from itertools import combinations

import numpy as np
import pandas as pd

from rbcore.stats.hypothesis_tests import binomial_at_most
from rbcore.stats.intervals import ALPHA, design_effect, share_interval
from rbtable.coverage.uncovered import find_uncovered
from rbtable.io.distinct_rows import WILDCARD, DistinctRows
from rbtext.corpus.corpus_stats import CorpusStats


def uncovered_groups(stats: CorpusStats, threshold: int, tolerance: float) -> pd.DataFrame:
    """A row for each gap: its `groups`, their number as `level`, its `count` and, for a pair, what is `expected`.

    `is_significant` says whether a pair is rarer than it would be if the two attributes were independent.
    """
    pairs = combinations(stats.lexicon.attributes, 2)
    gaps = pd.concat([_pair_gaps(stats, pair, threshold, tolerance) for pair in pairs]).drop_duplicates("groups")
    tests = len(stats.lexicon.groups) ** 2 / 2
    gaps = gaps.assign(level=gaps["groups"].map(len), is_significant=gaps["p_value"] * tests < ALPHA)
    return gaps.sort_values(["level", "p_value", "count"], kind="stable", ignore_index=True)


def _pair_gaps(stats: CorpusStats, pair: tuple[str, str], threshold: int, tolerance: float) -> pd.DataFrame:
    groups = [stats.lexicon.groups_of(attribute) for attribute in pair]
    first, second = map(stats.features.dominant, groups)
    both = np.rint(stats.counts.cross_products[0][np.ix_(first, second)]).astype(int)
    # The last row and column hold the texts that do not mention the attribute.
    cells = np.pad(both, (0, 1))
    cells[:-1, -1], cells[-1, :-1] = (
        stats.feature_sums[first] - both.sum(axis=1),
        stats.feature_sums[second] - both.sum(axis=0),
    )
    cells[-1, -1] = stats.num_texts - cells.sum()
    names = {attribute: list(map(str, numbers)) for attribute, numbers in zip(pair, groups, strict=True)}
    uncovered = find_uncovered(DistinctRows(np.array(np.nonzero(cells), np.int32), cells[cells > 0], names), threshold)
    total, (row, column) = max(both.sum(), 1), uncovered.patterns.T
    share = np.where(uncovered.levels == 2, both.sum(axis=1)[row] * both.sum(axis=0)[column] / total**2, np.nan)
    # At worst a document's passages are one draw, and so are the copies of a text.
    deff = design_effect(stats.cross_products[np.ix_(first, second)].sum(), both.sum())
    low, high = share_interval(np.minimum(uncovered.counts, total) / deff, total / deff)
    p_values = binomial_at_most(uncovered.counts / deff, total / deff, share * (1 - tolerance))
    members = [
        tuple(int(numbers[code]) for numbers, code in zip(groups, pattern, strict=True) if code != WILDCARD)
        for pattern in uncovered.patterns
    ]
    gaps = pd.DataFrame({"groups": members, "count": uncovered.counts, "p_value": p_values})
    return gaps.assign(expected=share * total, low=low * total, high=high * total)
