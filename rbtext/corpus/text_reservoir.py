"""A bounded sample of a corpus's texts, from which findings quote their examples."""

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.lexicons.lexicon import Lexicon
from rbtable.io.class_encoder import MAX_CLASSES

_WHOLE_BYTES, _SAMPLED_BYTES = 12_000_000, 6_000_000  # the largest corpus that is kept whole, and a larger one's sample
_ROW_BYTES = 30  # what a text costs besides its own bytes


class TextReservoir:
    """A stratified reservoir sample, with about equally many texts of each group and class. A small corpus fits."""

    def __init__(self, lexicon: Lexicon, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._kept: list[pd.DataFrame] = []
        self._max_rank, self._max_bytes = np.inf, _WHOLE_BYTES
        self._sizes = np.zeros(len(lexicon.groups) + MAX_CLASSES + 1)

    def add(self, batch: pd.DataFrame, dominant: sparse.csr_array) -> None:
        """Add a batch to the sample, which favours the texts of rare groups and classes, and leaves out mere copies."""
        classes, pairs = dominant.shape[1] + 1 + batch["label"].to_numpy(), dominant.tocoo()
        self._sizes += np.bincount(np.append(pairs.col, classes), minlength=len(self._sizes))
        rarest = self._sizes[classes]
        np.minimum.at(rarest, pairs.row, self._sizes[pairs.col])
        rank = np.where(batch["is_new_gender"], self._random.random(len(batch)) * rarest, np.inf)
        self._kept.append(batch[rank < self._max_rank].assign(rank=rank[rank < self._max_rank]))
        if sum(part["size"].sum() + _ROW_BYTES * len(part) for part in self._kept) > self._max_bytes:
            kept, self._max_bytes = pd.concat(self._kept, ignore_index=True).sort_values("rank"), _SAMPLED_BYTES
            fitting = max(1, int(((kept["size"] + _ROW_BYTES).cumsum() < 0.7 * _SAMPLED_BYTES).sum()))
            self._kept, self._max_rank = [kept.head(fitting).sort_index()], kept["rank"].iloc[fitting - 1]

    @property
    def texts(self) -> pd.DataFrame:
        return pd.concat(self._kept, ignore_index=True)
