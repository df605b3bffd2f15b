"""A fixed table of values by word, which is looked up for the whole vocabulary of every batch."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike

from rbcore.lexicons.tokenizer import Tokens, tokenize

_FILTER_BITS = 18


class WordTable:
    """A filter on the words' hashes spares comparing most of the vocabulary as strings."""

    def __init__(self, values: Mapping[str, int], dtype: DTypeLike = np.int64) -> None:
        self._words, self._values = pa.array(list(values), pa.large_string()), np.array([*values.values(), 0], dtype)
        self._filter = np.zeros(2**_FILTER_BITS, bool)
        self._filter[_buckets(tokenize(pd.Series([" ".join(["", "", *values])], dtype="str")).hashes)] = True

    def look_up(self, tokens: Tokens) -> np.ndarray:
        """For each word of the vocabulary, its value, or 0."""
        may_be_listed, values = self._filter[_buckets(tokens.hashes)], np.zeros(len(tokens.hashes), self._values.dtype)
        may_be_listed[tokens.non_ascii] = True  # the hash is that of the spelling before Unicode normalisation
        rows = np.flatnonzero(may_be_listed)
        found = pc.index_in(pa.array(tokens.vocabulary).take(rows), self._words).fill_null(len(self._words))
        values[rows] = self._values[np.asarray(found)]
        return values


def _buckets(hashes: np.ndarray) -> np.ndarray:
    return (hashes >> np.uint64(24)).view(np.int64) & (2**_FILTER_BITS - 1)
