"""Counts how often each concept is near the mentions of each group. The counts of several batches can be added."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.lexicons.mention_counts import sparse_crosstab
from rbtext.corpus.mention_windows import MentionWindows

NUM_WINDOW_STRATA, STRATA_PER_DOUBLING = 32, 3  # of the number of words near a group's mentions


@dataclass
class PortrayalCounts:
    """Weighted counts of units, which are one group's mentions in one text. The last row counts all units.

    Attributes:
        by_stratum: [concepts + 1, groups * NUM_WINDOW_STRATA].
        squares: [2, concepts + 1, groups], the squared counts summed over the texts, and over the documents.
        sentiment: For each group, the sum of its units' scores.
    """

    by_stratum: sparse.csr_array
    squares: np.ndarray
    sentiment: np.ndarray

    def __add__(self, other: "PortrayalCounts") -> "PortrayalCounts":
        return PortrayalCounts(*(mine + vars(other)[name] for name, mine in vars(self).items()))


def unit_presence(windows: MentionWindows, num_concepts: int) -> sparse.csr_array:
    """[concepts + 1, units], 1 where a unit has a concept. Every unit has the last."""
    (unit, concept), size = windows.unit_concepts, len(windows.text)
    rows, columns = np.append(concept, np.full(size, num_concepts)), np.append(unit, np.arange(size))
    return sparse_crosstab(rows, columns, (num_concepts + 1, size)).sign()


def count_portrayals(
    batch: pd.DataFrame, windows: MentionWindows, presence: sparse.csr_array, groups: int
) -> PortrayalCounts:
    """`presence` is the windows' `unit_presence`."""
    units = np.arange(len(windows.text))
    weight, document = (batch[name].to_numpy()[windows.text] for name in ("weight", "document"))
    stratum = np.minimum(STRATA_PER_DOUBLING * np.log2(np.maximum(windows.words, 1)), NUM_WINDOW_STRATA - 1).astype(int)
    cells = units, windows.group * NUM_WINDOW_STRATA + stratum
    by_stratum = presence @ sparse.csr_array((weight, cells), shape=(len(units), groups * NUM_WINDOW_STRATA))
    squares = [presence @ sparse.csr_array((weight**2, (units, windows.group)), shape=(len(units), groups))] * 2
    if batch["document"].max() + 1 < len(batch):
        clusters, cluster = np.unique(document * groups + windows.group, return_inverse=True)
        sums = presence @ sparse.csr_array((weight, (units, cluster)), shape=(len(units), len(clusters)))
        squares[1] = sums.power(2) @ sparse_crosstab(
            np.arange(len(clusters)), clusters % groups, (len(clusters), groups)
        )
    sentiment = np.bincount(windows.group, weight * windows.sentiment, groups)
    return PortrayalCounts(by_stratum, np.array([part.toarray() for part in squares]), sentiment)
