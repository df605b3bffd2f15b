"""Each term's rate in a class by text length, and the rows that would even it out (Dixon et al. 2018)."""

import numpy as np
import pandas as pd

from rbcore.lexicons.mention_counts import LENGTH_BUCKETS
from rbcore.stats.hypothesis_tests import binomial_at_most
from rbcore.stats.intervals import ALPHA
from rbtext.corpus.corpus_stats import CorpusStats


def rows_to_reach_rate(positive: np.ndarray, total: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
    """Return how many negative rows, or else how many positive ones, bring each cell's positive rate to `rate`."""
    outside, inside = positive / rate - total, (total - positive) / (1 - rate) - total
    return _whole_rows(outside), _whole_rows(inside)


def rows_to_add(cells: np.ndarray, rate: float) -> np.ndarray:
    """For `cells` [outside or inside the class, terms, length buckets], the rows to add, in the same shape.

    Rows of the class itself are needed only where a term is shown to lack them: a rare term lacks them by chance.
    """
    total = cells.sum(axis=0)
    outside, inside = rows_to_reach_rate(cells[1], total, rate)
    return np.array([outside, inside * _lacks_class(cells, rate)[:, None]])


def rates_by_length(stats: CorpusStats, positive: int) -> pd.DataFrame:
    """The table `term_lengths`: a row for each term and length bucket."""
    inside, total = (
        stats.counts.term_class_length_counts[:, positive],
        stats.counts.term_class_length_counts.sum(axis=1),
    )
    term, bucket = np.nonzero(total[:-1])
    missing, _ = rows_to_reach_rate(inside, total, inside[-1].sum() / total[-1].sum())
    return pd.DataFrame(
        {
            "term": stats.lexicon.terms["term"].array[term],
            "length": pd.array(LENGTH_BUCKETS, dtype="str")[bucket],
            "documents": np.rint(total[term, bucket]).astype(int),
            "in_class": np.rint(inside[term, bucket]).astype(int),
            "share": inside[term, bucket] / total[term, bucket],
            "overall": inside[-1, bucket] / total[-1, bucket],
            "missing": missing[term, bucket],
        }
    )


def imbalanced_terms(cells: np.ndarray, rate: float) -> np.ndarray:
    """The terms that have more of the class than `rate`, or are shown to have less."""
    return np.flatnonzero((cells[1].sum(axis=1) > rate * cells.sum(axis=(0, 2))) | _lacks_class(cells, rate))


def _lacks_class(cells: np.ndarray, rate: float) -> np.ndarray:
    total = cells.sum(axis=(0, 2))
    return binomial_at_most(cells[1].sum(axis=1), total, rate) * np.count_nonzero(total) < ALPHA


def _whole_rows(rows: np.ndarray) -> np.ndarray:
    return np.ceil(rows - 1e-9).clip(0).astype(int)
