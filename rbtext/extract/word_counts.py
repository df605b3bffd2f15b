"""Counts by word, summed over batches in bounded memory."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

MOST_WORDS = 1_000_000
_FEWEST_PENDING = 3_000_000


class WordCounts:
    """A sparse [words, columns] table. Past `MOST_WORDS` words, the rarest are forgotten.

    Attributes:
        forgotten_up_to: The largest row sum among the forgotten words; 0 if all are kept.
    """

    def __init__(self, columns: int) -> None:
        self.forgotten_up_to = 0
        self._rows: dict[str, int] = {}
        self._matrix = sparse.csr_array((0, columns), dtype=np.int64)
        self._pending: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []

    @property
    def words(self) -> list[str]:
        return list(self._rows)

    @property
    def matrix(self) -> sparse.csr_array:
        if self._pending:
            rows, columns, counts = map(np.concatenate, zip(*self._pending, strict=True))
            self._pending = []
            self._matrix.resize(len(self._rows), self._matrix.shape[1])
            self._matrix = self._matrix + sparse.csr_array((counts, (rows, columns)), shape=self._matrix.shape)
        return self._matrix

    def add(self, words: Sequence[str], counts: sparse.coo_array) -> None:
        known = self._rows
        rows = np.array([known.setdefault(word, len(known)) for word in words], np.int32)
        self._pending.append((rows[counts.row], counts.col, counts.data))
        # Summing only when as much is pending as is stored keeps the total work linear.
        if sum(len(part[0]) for part in self._pending) > max(_FEWEST_PENDING, self._matrix.nnz // 2):
            self._matrix = self.matrix
        if len(known) > MOST_WORDS:
            sums = self.matrix.sum(axis=1)
            limit = int(np.quantile(sums, 0.6))
            kept, names = np.flatnonzero(sums > limit), self.words
            self._rows = {names[row]: number for number, row in enumerate(kept.tolist())}
            self._matrix, self.forgotten_up_to = self._matrix[kept], max(limit, self.forgotten_up_to)
