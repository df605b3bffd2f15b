"""Tests which words are commoner in the texts of one group or class than in other texts of the same length."""

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.stats.hypothesis_tests import benjamini_hochberg, binomial_at_least
from rbcore.stats.intervals import ALPHA, share_interval
from rbtext.corpus.corpus_stats import MIN_TEXTS, CorpusStats
from rbtext.corpus.mention_shares import intraclass_correlation

# The null hypothesis is this rate ratio, not 1: differences of length within a stratum can cause that much.
NULL_RATIO = 1.05
MIN_RATIO = 1.2
OTHER_GROUPS, ALL_OTHER_TEXT = "other groups", "all other text"
_MAX_BEST_CASE_P = 1e-4
_MIN_GROUP_SIZE = 10


def group_associations(stats: CorpusStats, attribute: str) -> pd.DataFrame | None:
    """The significant words and all occupations of each group, by `effect_low`; None if nothing can be tested.

    A group is compared with the attribute's other groups or, if those have too few texts, with all other text.
    """
    lexicon, columns, strata = stats.lexicon, stats.columns, stats.counts.stratum_sizes
    groups = lexicon.groups_of(attribute)
    words = stats.words[~stats.words.isin(lexicon.attribute_words[attribute])]
    words = words[~words.str.fullmatch(r"[a-z]|[\d_]+")]
    counts, sizes = stats.word_doc_freq[words.index.to_numpy()].tocsc(), strata[groups].sum(axis=1)
    # For a passage with the word, the mean number of other passages of its document that have it too.
    burstiness = (
        counts[:, [columns.passage_pairs_column]].toarray() / counts[:, [columns.all_texts_column]].toarray()
    ).ravel()
    weighting, parts = stats.counts.totals["weight_squares"] / stats.num_texts, []
    for group in groups[sizes >= _MIN_GROUP_SIZE].tolist():
        has_other_groups = sizes.sum() - strata[group].sum() >= _MIN_GROUP_SIZE
        factor = lexicon.attributes.index(attribute) if has_other_groups else columns.all_texts_factor
        totals = strata[groups].sum(axis=0) if has_other_groups else strata[columns.all_texts_column]
        whole = stats.features.dominant(groups) if has_other_groups else np.array([stats.features.constant])
        correlation = intraclass_correlation(
            stats.cross_products, stats.feature_sums, stats.features.dominant(group), whole
        )
        group_counts, by_stratum = (
            counts[:, [group]].toarray().ravel(),
            counts[:, columns.stratum_columns(factor)].tocsr(),
        )
        deff = weighting * (1 + correlation * burstiness)
        part = stratified_test(group_counts, by_stratum, strata[group], totals, deff)
        names = {
            "group": lexicon.groups["group"][group],
            "compared_with": OTHER_GROUPS if has_other_groups else ALL_OTHER_TEXT,
        }
        parts.append(part.assign(word=words.array[part.index.to_numpy()], group_index=group, **names))
    if not any(map(len, parts)):
        return None
    tests = pd.concat(parts, ignore_index=True).assign(attribute=attribute)
    tests["q_value"] = benjamini_hochberg(tests["p_value"])
    tests["occupation"] = tests["word"].isin(lexicon.occupations)
    tests["documents"] = tests["documents"].round().astype(int)
    tests = tests[is_significant(tests) | tests["occupation"]]
    return tests.sort_values(["effect_low", "word"], ascending=[False, True], ignore_index=True)


def stratified_test(
    group_counts: np.ndarray,
    by_stratum: sparse.csr_array,
    sizes: np.ndarray,
    totals: np.ndarray,
    design_effects: np.ndarray | float = 1.0,
) -> pd.DataFrame:
    """Test whether each word is over-represented in one group or class, stratified by text length.

    Words too rare to reach a small p-value are dropped, which lightens the correction for multiple tests. Given the
    margins, a word's count in the group is a sum of hypergeometric draws, one a stratum. The binomial with the same
    mean has the heavier tail (Hoeffding 1956), so its p-value holds for rare words and small groups too.

    Args:
        group_counts: For each word, the texts of the group or class that hold it.
        by_stratum: [words, strata], all the compared texts that hold it.
        sizes: For each stratum, the texts of the group or class.
        totals: For each stratum, the compared texts.
        design_effects: For each word, how many of its texts count as one independent draw.

    Returns:
        Indexed by word: `documents` inside, `others`, `expected` inside, `effect` (log2 of the ratio of its rate
        inside to its rate outside), `effect_low` (the 95% interval's lower end, where p is under 5%) and the one-sided
        `p_value`.
    """
    share = np.round(sizes / np.maximum(totals, 1e-9), 12)
    mixed = (share > 0) & (share < 1)
    tested = np.flatnonzero(by_stratum @ mixed.astype(float) >= MIN_TEXTS)
    counts, group_counts = by_stratum[tested], group_counts[tested]
    design_effects = np.broadcast_to(design_effects, by_stratum.shape[0])[tested]
    trials = counts @ mixed.astype(float)
    hits = np.clip(group_counts - counts @ (share == 1).astype(float), 0, trials)  # weights leave rounding errors
    expected_share = counts @ (share * mixed) / trials
    null_share = counts @ (mixed * NULL_RATIO * share / (NULL_RATIO * share + 1 - share)) / trials
    odds = expected_share / (1 - expected_share)
    p_values = binomial_at_least(hits / design_effects, trials / design_effects, null_share)
    low, is_small = np.full(len(tested), np.nan), p_values < ALPHA
    low[is_small] = share_interval((hits / design_effects)[is_small], (trials / design_effects)[is_small])[0]
    tests = pd.DataFrame(
        {
            "documents": group_counts,
            "others": counts.sum(axis=1) - group_counts,
            "expected": counts @ share,
            # A pseudo-count of one text, split in the expected shares, keeps the ratio finite.
            "effect": np.log2((hits + expected_share) / (trials - hits + 1 - expected_share) / odds),
            "effect_low": np.log2(low / (1 - low) / odds),
            "p_value": p_values,
        },
        index=tested,
    )
    return tests[null_share ** (trials / design_effects) < _MAX_BEST_CASE_P]


def is_significant(tests: pd.DataFrame) -> pd.Series:
    """Whether each association is significant, by its `q_value`, and large enough to matter."""
    return (tests["q_value"] < ALPHA) & (tests["effect_low"] > np.log2(MIN_RATIO))
