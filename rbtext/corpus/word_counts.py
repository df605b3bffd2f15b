"""Counts by word, summed over batches in bounded memory."""

import numba
import numpy as np
import pandas as pd
from scipy import sparse

MAX_WORDS = 600_000
_MIN_PENDING = 4_000_000


class WordCounts:
    """A sparse table of counts by subset of the texts and by word. Past `MAX_WORDS` words, the rarest are dropped.

    Attributes:
        is_pruned: Whether that has happened.
    """

    def __init__(self) -> None:
        self.is_pruned = False
        self._parts: list[tuple[pd.Index, sparse.csr_array]] = []

    def add(self, words: pd.Index, counts: sparse.csr_array) -> None:
        """`counts` is [subsets, words]."""
        self._parts.append((words, counts))
        # Summing only when as much is pending as is stored keeps the total work linear.
        if sum(part.nnz for _, part in self._parts[1:]) > max(_MIN_PENDING, self._parts[0][1].nnz):
            self._parts = [self._summed()]

    def at_least(self, subset: int, count: int) -> tuple[pd.Series, sparse.csr_array]:
        """The words that reach `count` in a subset, and their counts as [words, subsets]."""
        words, counts = self._summed()
        kept = np.flatnonzero(counts[[subset]].toarray() >= count)
        return pd.Series(words[kept]), counts[:, kept].T.tocsr()

    def _summed(self) -> tuple[pd.Index, sparse.csr_array]:
        vocabularies, parts = zip(*self._parts, strict=True)
        numbers, words = vocabularies[0].append(list(vocabularies[1:])).factorize()
        renumbered = np.split(numbers.astype(np.int32), np.cumsum(list(map(len, vocabularies)))[:-1])
        subsets, ends = parts[0].shape[0], np.cumsum([0, *(part.nnz for part in parts)])
        indices = np.empty(ends[-1], np.int32)
        for part, new, start in zip(parts, renumbered, ends, strict=False):
            new.take(part.indices, out=indices[start : start + part.nnz], mode="clip")
        indptr = np.concatenate([[0], *(part.indptr[1:] + start for part, start in zip(parts, ends, strict=False))])
        cells = np.concatenate([part.data for part in parts], dtype=float), indices, indptr.astype(np.int32)
        stacked = sparse.csr_array(cells, shape=(subsets * len(parts), len(words)))
        counts = sparse_product(sparse.hstack([sparse.eye_array(subsets)] * len(parts), format="csr"), stacked)
        if len(words) <= MAX_WORDS:
            return words, counts
        sums, self.is_pruned = counts.sum(axis=0), True
        kept = np.flatnonzero(sums > np.quantile(sums, 1 - MAX_WORDS / 2 / len(words)))
        return words[kept], counts[:, kept]


def compact(counts: sparse.csr_array) -> sparse.csr_array:
    """The same counts in fewer bytes, if they are whole numbers. They are most of what a worker sends back."""
    whole = counts.data.astype(np.min_scalar_type(int(counts.data.max(initial=0))))
    if (whole != counts.data).any():
        return counts
    return sparse.csr_array((whole, counts.indices, counts.indptr), shape=counts.shape)


def sparse_product(left: sparse.csr_array, right: sparse.csr_array) -> sparse.csr_array:
    """`left @ right` for numbers of 0 or more. Where a row sums many rows, it is several times faster than SciPy's."""
    indptr, right_indptr = left.indptr.astype(np.int64), right.indptr.astype(np.int64)
    work = np.append(0, np.cumsum(np.diff(right_indptr)[left.indices]))
    bound = int(np.minimum(np.diff(work[indptr]), right.shape[1]).sum())
    factors = indptr, left.indices.astype(np.int32, copy=False), left.data.astype(float, copy=False)
    rows = right_indptr, right.indices.astype(np.int32, copy=False), right.data
    return sparse.csr_array(_multiply(*factors, *rows, right.shape[1], bound), shape=(left.shape[0], right.shape[1]))


@numba.njit(nogil=True, cache=True)
def _multiply(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    right_indptr: np.ndarray,
    right_indices: np.ndarray,
    right_data: np.ndarray,
    width: int,
    bound: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Gustavson's algorithm, in one pass and without branches. The result has at most `bound` cells."""
    sums, values, columns = np.zeros(width), np.empty(bound + 1), np.empty(bound + 1, np.int32)
    starts, count = np.zeros(len(indptr), np.int32), 0
    for row in range(len(indptr) - 1):
        for at in range(indptr[row], indptr[row + 1]):
            factor, other = data[at], indices[at]
            for cell in range(right_indptr[other], right_indptr[other + 1]):
                column = np.uint64(right_indices[np.uint64(cell)])
                value = factor * right_data[np.uint64(cell)]
                columns[np.uint64(count)] = column
                count += (sums[column] == 0) & (value > 0)
                sums[column] += value
        for cell in range(starts[row], count):
            values[cell], sums[columns[cell]] = sums[columns[cell]], 0
        starts[row + 1] = count
    return values[:count].copy(), columns[:count].copy(), starts
