"""Picks items one after another, each time the one that does most for the groups that are furthest below their target.

An item is a row of probabilities over all attributes' groups, which is one-hot where the groups are known. A group has
a gap if it has less than its target share, overall or within a group of another attribute, or if it or a pair of groups
has too few items. A gap's size is the log of what it needs over what it has, so an empty cell comes first.
It is weighted down if the data's own gap was within chance, or the budget would go to evening out noise.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

_SMOOTHING = 2.0
_SHORTLIST, _STEPS_PER_SHORTLIST = 256, 32
_BATCH_SHARE = 0.01  # a step may add this share of a cell's smallest count
_MIN_PROBABILITY = 0.25
_EM_STEPS = 100
_CLEAR_Z, _MIN_WEIGHT, _MISSING_WEIGHT = 3.0, 0.1, 2.0


@dataclass(frozen=True, eq=False)
class Targets:
    """What the enlarged data should hold. The groups of all attributes are numbered together.

    A matrix of [groups, groups] has a group by itself on its diagonal, and a pair elsewhere.

    Attributes:
        attribute_of: Each group's attribute.
        shares: Each group's target share of its attribute, or NaN if the attribute has none.
        min_counts: [groups, groups]: the items that each needs, or 0.
        is_possible: [groups, groups]: False for a pair that cannot exist, as two groups of one attribute cannot.
        counts: The `pair_counts` of the data, corrected for a model's errors.
        is_coverage_asked: Whether the user chose `min_counts`. Even a small gap in them then counts in full.
        tolerance: A count within this fraction of what it needs is no notable gap.
    """

    attribute_of: np.ndarray
    shares: np.ndarray
    min_counts: np.ndarray
    is_possible: np.ndarray
    counts: np.ndarray
    is_coverage_asked: bool
    tolerance: float

    @cached_property
    def _siblings(self) -> np.ndarray:
        return (self.attribute_of[:, None] == self.attribute_of).astype(float)

    @cached_property
    def _odds(self) -> np.ndarray:
        """[group, context]: how many items the group should have for each item of its attribute's other groups."""
        shares = np.nan_to_num(self.shares)[:, None] * np.where(self._siblings, 1, self.is_possible)
        others = self._siblings @ shares - shares
        return np.where(np.isnan(self.shares)[:, None] | (others < 1e-9), np.nan, shares / np.maximum(others, 1e-9))

    @cached_property
    def _share_weights(self) -> np.ndarray:
        """[group, context], by how clearly the data's shares of that attribute are uneven there."""
        needed = self.needed_for_shares(self.counts)
        variances = np.nan_to_num(self._odds) * (needed + self.counts) + 1
        clarity = np.nan_to_num(np.maximum(needed - self.counts, 0) ** 2 / variances) / _CLEAR_Z**2
        by_attribute = np.maximum.reduceat(np.where(self._siblings, clarity.diagonal()[:, None], clarity), self._starts)
        return np.clip(by_attribute[self.attribute_of], _MIN_WEIGHT, 1)

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.unique(self.attribute_of, return_index=True)[1]

    @cached_property
    def _coverage_weights(self) -> np.ndarray:
        """By how much was lacking at first: a missing group comes before an uneven share, and a thin one after."""
        shortfalls = np.maximum(1 - self.counts / np.maximum(self.min_counts, 1), 0)
        return np.maximum(_MISSING_WEIGHT * shortfalls**2, 1.0 if self.is_coverage_asked else _MIN_WEIGHT)

    def needed_for_shares(self, counts: np.ndarray) -> np.ndarray:
        """[group, context]: the count that would give the group its share there. NaN where it has no target."""
        has_share = np.nan_to_num(self.shares)[:, None] > 0
        others = self._siblings @ (counts * has_share) - counts * has_share
        np.fill_diagonal(
            others, self._siblings @ (counts.diagonal() * has_share[:, 0]) - counts.diagonal() * has_share[:, 0]
        )
        return np.where(self.is_possible, self._odds * others, np.nan)

    def needed(self, counts: np.ndarray) -> np.ndarray:
        """The count that closes every gap of each group and pair, as long as the others stay as they are."""
        needed = np.nan_to_num(self.needed_for_shares(counts))
        return np.maximum(np.maximum(needed, needed.T), self.min_counts)

    def gaps(self, counts: np.ndarray) -> np.ndarray:
        """The size of each group's and pair's gap. It is below 0 where there are too many."""
        sizes = np.nan_to_num(np.log((self.needed_for_shares(counts) + _SMOOTHING) / (counts + _SMOOTHING)))
        sizes *= self._share_weights
        sizes = sizes + sizes.T - np.diag(sizes.diagonal())
        coverage = self._coverage_weights * np.log((self.min_counts + _SMOOTHING) / (counts + _SMOOTHING))
        return np.where(coverage > 0, np.maximum(sizes, coverage), sizes)

    def is_notable(self, counts: np.ndarray) -> np.ndarray:
        needed = np.nan_to_num(self.needed_for_shares(counts))
        return (counts + 1 <= (1 - self.tolerance) * np.maximum(needed, needed.T)) | (counts + 0.5 < self.min_counts)


class Picks(NamedTuple):
    """For each pick, best first: its candidate, the two groups of the gap that it fills or -1, and its probability."""

    candidates: np.ndarray
    gaps: np.ndarray
    probabilities: np.ndarray


def pair_counts(items: sparse.csr_array, attribute_of: np.ndarray) -> np.ndarray:
    """The expected number of items in each group and pair."""
    counts = (items.T @ items).toarray() * (attribute_of[:, None] != attribute_of)
    return counts + np.diag(items.sum(axis=0))


def corrected_counts(counts: np.ndarray, attribute_of: np.ndarray, confusion: np.ndarray) -> np.ndarray:
    """The `pair_counts` of the true groups that are likeliest to give these of the predicted ones, by EM.

    A group that is missing still gets a few false positives, which would hide much of its gap.

    Args:
        confusion: [true group, predicted group], with a block for each attribute.
    """
    singles, pairs = counts.diagonal(), counts * (attribute_of[:, None] != attribute_of)
    true_singles, true_pairs = singles + 1, (pairs + 1) * (attribute_of[:, None] != attribute_of)
    for _ in range(_EM_STEPS):
        true_singles = true_singles * (confusion @ (singles / (true_singles @ confusion + 1e-12)))
        true_pairs = true_pairs * (confusion @ (pairs / (confusion.T @ true_pairs @ confusion + 1e-12)) @ confusion.T)
    return true_pairs + np.diag(true_singles)


def fill_gaps(candidates: sparse.csr_array, supply: np.ndarray, targets: Targets, budget: int) -> Picks:
    """Pick up to `budget` items. It stops early where every item that is left would only widen gaps.

    Args:
        candidates: [candidates, groups] of probabilities.
        supply: How many items each candidate stands for.
    """
    counts, supply, picks, left = targets.counts.astype(float), supply * (np.diff(candidates.indptr) > 0), [], budget
    is_other = targets.attribute_of[:, None] != targets.attribute_of
    while left:
        available = np.flatnonzero(supply)
        scores = _scores(candidates[available], targets.gaps(counts), targets.is_notable(counts), is_other)
        shortlist = available[np.argsort(-scores, kind="stable")[: min(_SHORTLIST, np.isfinite(scores).sum())]]
        rows, before = candidates[shortlist].toarray(), left
        for _ in range(_STEPS_PER_SHORTLIST if len(shortlist) else 0):
            gaps, is_notable = targets.gaps(counts), targets.is_notable(counts)
            scores = np.where(supply[shortlist] > 0, _scores(rows, gaps, is_notable, is_other), -np.inf)
            if not left or scores[best := scores.argmax()] == -np.inf:
                break
            cells = np.outer(rows[best], rows[best]) * is_other + np.diag(rows[best])
            size = int(min(left, supply[shortlist[best]], 1 + _BATCH_SHARE * counts[cells > 0].min()))
            filled = cells * np.maximum(gaps, 0) * (cells >= _MIN_PROBABILITY)
            filled = filled * is_notable if (filled * is_notable).any() else filled
            gap = np.unravel_index(filled.argmax(), filled.shape) if filled.any() else (-1, -1)
            picks.append((shortlist[best], *gap, cells[gap] if filled.any() else np.nan, size))
            counts += size * cells
            supply[shortlist[best]], left = supply[shortlist[best]] - size, left - size
        if left == before:
            break
    table = np.array(picks).reshape(-1, 5)
    table = np.repeat(table, table[:, 4].astype(int), axis=0)
    return Picks(table[:, 0].astype(int), table[:, 1:3].astype(int), table[:, 3])


def _scores(
    items: np.ndarray | sparse.csr_array, gaps: np.ndarray, is_notable: np.ndarray, is_other: np.ndarray
) -> np.ndarray:
    """The expected sum of an item's gaps, or -inf if that is below 0 and the item is unlikely to fill a notable one."""

    def expected(values: np.ndarray) -> np.ndarray:
        return items @ values.diagonal() + (items * (items @ (values * is_other))).sum(axis=1) / 2

    scores = expected(gaps)
    return np.where((scores > -1e-9) | (expected(is_notable.astype(float)) >= 0.5), scores, -np.inf)
