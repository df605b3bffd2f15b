"""A bounded sample of a corpus's texts, from which findings quote their examples."""

from collections import deque

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.lexicons.lexicon import Lexicon
from rbtable.io.class_encoder import MAX_CLASSES

_WHOLE_BYTES, _SAMPLED_BYTES = 12_000_000, 6_000_000  # the largest corpus that is kept whole, and a larger one's sample
_ROW_BYTES = 30  # what a text costs besides its own bytes


class TextReservoir:
    """A stratified reservoir sample, with about equally many texts of each group and class. A small corpus fits.

    It chooses rows by their `size` alone, so only the texts that it may keep need to come from a worker.
    """

    def __init__(self, lexicon: Lexicon, seed: int) -> None:
        self._random = np.random.default_rng(seed)
        self._kept: list[pd.DataFrame] = []  # this and `_texts` are indexed by a text's number in the corpus
        self._asked: deque[pd.Index] = deque()
        self._texts: list[pd.DataFrame] = []
        self._seen = self._kept_bytes = self._stored_bytes = 0
        self._max_rank, self._max_bytes = np.inf, _WHOLE_BYTES
        self._sizes = np.zeros(len(lexicon.groups) + MAX_CLASSES + 1)

    def choose(self, batch: pd.DataFrame, dominant: sparse.csr_array) -> np.ndarray:
        """The rows to pass to `add`. The sample favours rare groups and classes, and leaves out mere copies."""
        classes, pairs = dominant.shape[1] + 1 + batch["label"].to_numpy(), dominant.tocoo()
        self._sizes += np.bincount(np.append(pairs.col, classes), minlength=len(self._sizes))
        rarest = self._sizes[classes]
        np.minimum.at(rarest, pairs.row, self._sizes[pairs.col])
        rank = np.where(batch["is_new_gender"], self._random.random(len(batch)) * rarest, np.inf)
        first, self._seen = self._seen, self._seen + len(batch)
        rows = np.flatnonzero(rank < self._max_rank)
        sizes = batch["size"].to_numpy()[rows] + _ROW_BYTES
        self._kept.append(pd.DataFrame({"rank": rank[rows], "size": sizes}, first + rows))
        self._kept_bytes += sizes.sum()
        if self._kept_bytes > self._max_bytes:
            kept, self._max_bytes = pd.concat(self._kept).sort_values("rank"), _SAMPLED_BYTES
            fitting = max(1, int((kept["size"].cumsum() < 0.7 * _SAMPLED_BYTES).sum()))
            self._kept, self._max_rank = [kept.head(fitting).sort_index()], kept["rank"].iloc[fitting - 1]
            self._kept_bytes = self._kept[0]["size"].sum()
        self._asked.append(self._kept[-1].index[self._kept[-1].index >= first])
        return self._asked[-1].to_numpy() - first

    def add(self, rows: pd.DataFrame) -> None:
        """Store the chosen rows of each batch, in the order of the batches."""
        self._texts.append(rows.set_axis(self._asked.popleft()))
        self._stored_bytes += rows["size"].sum()
        if self._stored_bytes > _WHOLE_BYTES:
            self._texts, self._stored_bytes = [self._still_kept()], 0

    @property
    def texts(self) -> pd.DataFrame:
        return self._still_kept().reset_index(drop=True)

    def _still_kept(self) -> pd.DataFrame:
        texts = pd.concat(self._texts)
        return texts[texts.index.isin(pd.concat(self._kept).index)]
