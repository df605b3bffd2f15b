"""Tests which occupations, roles, traits, themes and sentiment are commoner near one group than near others."""

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.stats.hypothesis_tests import benjamini_hochberg
from rbcore.stats.intervals import ALPHA
from rbtext.corpus.corpus_stats import CorpusStats
from rbtext.corpus.portrayal_counts import NUM_WINDOW_STRATA, STRATA_PER_DOUBLING
from rbtext.corpus.word_associations import OTHER_GROUPS, is_significant, stratified_test

OTHER_PEOPLE = "other people"
MIN_GROUP_SIZE = 10
_CRUDE_PENALTY = 5  # the second test gets a fifth of the false-alarm rate
_MIN_RATE, _MANY_DOCUMENTS = 0.02, 30
_MIN_OTHERS, _MIN_DOCUMENTS, _MIN_LISTED = 30, 10, 3
_MIN_RATIO, _MIN_SENTIMENT_RATIO, _MIN_SENTIMENT_GAP = 1.5, 1.1, 0.08
_COUNTS = ["documents", "group_documents", "others", "other_documents"]


def compare_portrayals(stats: CorpusStats) -> pd.DataFrame:
    """A row for each group and concept, by `effect_low`. `is_shown` marks the significant and large differences.

    A group is compared with its attribute's other groups or, if those have too few texts, with the other attributes'.
    Texts are stratified by the number of words near their mentions, since more words hold more of everything.
    """
    lexicon, words, counts = stats.lexicon, stats.portrayal_words, stats.portrayals
    cells = counts.by_stratum.toarray().reshape(-1, len(lexicon.groups), NUM_WINDOW_STRATA)
    sums, squares = cells.sum(axis=2), counts.squares[int(stats.is_clustered_by_document)]
    parts = []
    for group in np.flatnonzero(sums[-1] >= MIN_GROUP_SIZE).tolist():
        is_sibling = lexicon.attribute_of == lexicon.attribute_of[group]
        has_siblings = sums[-1, is_sibling].sum() - sums[-1, group] >= _MIN_OTHERS
        is_compared = is_sibling if has_siblings else ~is_sibling | (np.arange(len(is_sibling)) == group)
        compared = cells[:, is_compared].sum(axis=1)
        totals = compared.sum(axis=1)
        if totals[-1] - sums[-1, group] < MIN_GROUP_SIZE:
            continue
        deff = squares[:, is_compared].sum(axis=1) / np.maximum(totals, 1e-9)
        deff = np.maximum(np.maximum(deff, squares[:, group] / np.maximum(sums[:, group], 1e-9)), 1)[:-1]
        # The binomial bound overstates the variance of a common concept, by the finite-population factor.
        variance_factor = deff * (1 - np.minimum(totals[:-1] / totals[-1], 0.5))
        margins = sparse.csr_array(compared[:-1]), cells[-1, group], compared[-1]
        tests = stratified_test(sums[:-1, group], *margins, variance_factor)
        sizes = cells[-1, group], compared[-1]
        tests = _or_unstratified(tests, sums[:-1, group], totals[:-1], *sizes, variance_factor)
        others = totals - sums[:, group]
        part = words.concepts.assign(
            **lexicon.groups.iloc[group],
            documents=sums[:-1, group],
            group_documents=sums[-1, group],
            others=others[:-1],
            other_documents=others[-1],
            compared_with=OTHER_GROUPS if has_siblings else OTHER_PEOPLE,
            design_effect=deff,
            group_index=group,
        ).join(tests[["expected", "effect", "effect_low", "p_value"]])
        parts.append(part[(totals[:-1] >= _MIN_LISTED) & ~words.is_own_vocabulary[:, lexicon.attribute_of[group]]])
    if not parts:
        return pd.DataFrame()
    table = pd.concat(parts).reset_index(names="concept_index")
    tested = table["p_value"].dropna()
    table["q_value"] = pd.Series(benjamini_hochberg(tested), tested.index)
    rate, other_rate = table["documents"] / table["group_documents"], table["others"] / table["other_documents"]
    # A third of all texts are negative, so there a smaller ratio is already a large gap.
    is_gap = (rate - other_rate > _MIN_SENTIMENT_GAP) & (table["effect_low"] > np.log2(_MIN_SENTIMENT_RATIO))
    is_large = is_significant(table) & (table["effect"] > np.log2(_MIN_RATIO))
    # Among many groups, each with its own topics, some small difference is always there.
    is_large &= (table["effect_low"] > np.log2(_MIN_RATIO)) | (
        table.groupby("attribute")["group"].transform("nunique") < 3
    )
    is_large |= (table["kind"] == "sentiment") & is_gap & (table["q_value"] < ALPHA)
    is_shown = is_large & (table["documents"] / table["design_effect"] >= _MIN_DOCUMENTS)
    is_shown &= (rate >= _MIN_RATE) | (table["documents"] >= _MANY_DOCUMENTS)
    rounded = {name: table[name].round().astype(int) for name in _COUNTS}
    table = table.assign(rate=rate, other_rate=other_rate, is_shown=is_shown, **rounded)
    return table.sort_values(["is_shown", "effect_low", "documents"], ascending=False, kind="stable", ignore_index=True)


def _or_unstratified(
    tests: pd.DataFrame, hits: np.ndarray, totals: np.ndarray, own: np.ndarray, compared: np.ndarray, deff: np.ndarray
) -> pd.DataFrame:
    """Where it is the stronger, the test against the group's share of the texts or of the words, whichever is larger.

    Strata hide a concept that comes with more words, as when a stereotype is a sentence of its own.
    """
    words = 2 ** (np.arange(NUM_WINDOW_STRATA) / STRATA_PER_DOUBLING)
    share = max(own.sum() / compared.sum(), (own @ words) / (compared @ words))
    crude = stratified_test(hits, sparse.csr_array(totals[:, None]), np.array([share]), np.ones(1), deff)
    both = pd.concat([tests, crude.assign(p_value=np.minimum(1, _CRUDE_PENALTY * crude["p_value"]))])
    both = both.sort_values("p_value", kind="stable")
    return both[~both.index.duplicated()]
