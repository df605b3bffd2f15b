"""Tests which words and terms predict a class."""

import numpy as np
import pandas as pd
from scipy import sparse, special

from rbcore.stats.hypothesis_tests import benjamini_hochberg
from rbcore.stats.intervals import share_interval
from rbtable.io.class_encoder import ClassEncoder
from rbtext.corpus.corpus_stats import CorpusStats
from rbtext.corpus.word_associations import is_significant, stratified_test

_MIN_LENGTH_FACTOR = 2
_DOMINANT_SHARE, _DOMINANT_ROWS, _DOMINANT_RATIO = 0.5, 20, 4


def class_associations(stats: CorpusStats, classes: ClassEncoder, counts: sparse.csr_array) -> pd.DataFrame:
    """Each `row` of `counts` [words or terms, CountColumns] against each class, the largest excess first.

    A word is compared with texts of the same length. Where those are in the class too, that shows nothing, so its rate
    per word of text is compared instead, and `length_too` is set. Copies count as one draw, but a word that is in most
    rows of a class and rare outside it `is_dominant` however few the distinct rows: a classifier will learn it.
    """
    columns, sizes = stats.columns, stats.class_sizes
    strata = stats.counts.stratum_sizes[columns.num_groups :][: len(sizes)]
    by_stratum, by_class = counts[:, columns.stratum_columns(columns.label_factor)], counts.tocsc()
    totals = by_stratum.sum(axis=1)
    deff = np.maximum(by_class[:, [columns.label_squares_column]].toarray().ravel() / np.maximum(totals, 1e-9), 1)
    deff, parts = np.ones(len(deff)) if stats.is_templated else deff, []
    for index, name in enumerate(classes.names):
        inside, overall = by_class[:, [columns.num_groups + index]].toarray().ravel(), sizes[index] / sizes.sum()
        part = stratified_test(inside, by_stratum, strata[index], strata.sum(axis=0), deff).assign(length_too=False)
        exposure = max(overall, stats.counts.class_words[index] / max(stats.counts.class_words.sum(), 1))
        by_length = by_stratum @ (strata[index] / np.maximum(strata.sum(axis=0), 1e-9)) / np.maximum(totals, 1e-9)
        length_too = by_length * (1 - exposure) > _MIN_LENGTH_FACTOR * exposure * (1 - by_length)
        is_dominant = inside >= max(_DOMINANT_SHARE * sizes[index], _DOMINANT_ROWS)
        is_dominant &= inside * (1 - exposure) > _DOMINANT_RATIO * exposure * (totals - inside)
        is_dominant &= deff > 2
        rows = np.flatnonzero((length_too | is_dominant) & (exposure < 1))
        margins = sparse.csr_array(totals[rows, None]), np.array([exposure]), np.ones(1)
        crude = stratified_test(inside[rows], *margins, np.where(is_dominant, 1, deff)[rows])
        crude = crude.set_axis(rows[crude.index]).assign(length_too=lambda tests, flags=length_too: flags[tests.index])
        part = pd.concat([part, crude]).sort_values("p_value", kind="stable")
        part = part[~part.index.duplicated()].sort_index()
        names = {"class": name, "class_index": index, "overall": overall}
        parts.append(part.assign(is_dominant=is_dominant[part.index], design_effect=deff[part.index], **names))
    tests = pd.concat(parts).rename(columns={"documents": "in_class"}).reset_index(names="row")
    in_class, documents = tests["in_class"], tests["in_class"] + tests["others"].clip(0)
    draws = tests["design_effect"].mask(tests["is_dominant"], 1)
    tests["share"], tests["q_value"] = in_class / documents, benjamini_hochberg(tests["p_value"])
    tests["low"], tests["high"] = share_interval(in_class / draws, documents / draws)
    tests["excess"] = special.kl_div(in_class, tests["expected"]) * np.sign(in_class - tests["expected"])
    tests = tests.assign(in_class=in_class.round().astype(int), documents=documents.round().astype(int))
    tests["is_shown"] = is_significant(tests)
    return tests.sort_values(["excess", "class"], ascending=[False, True], ignore_index=True)
