"""The range of one column that is most like a filter's own and gives groups their shares (Shetiya et al. 2022)."""

from collections.abc import Sequence

import numpy as np

from rbtable.filtering.minimums import Minimum

_MAX_ENDS = 1500


def nearest_fair_range(
    values: np.ndarray, is_kept: np.ndarray, minimums: Sequence[Minimum]
) -> tuple[float, float] | None:
    """The ends of the range whose rows have the highest Jaccard similarity to the kept ones, or None if none is fair.

    A share does not grow steadily as a range widens, so every pair of ends is tried. With over 1,500 distinct values,
    the ends are quantiles.

    Args:
        values: Each row's number; NaN for a row that no range would keep.
        is_kept: The rows that the filter keeps now.
    """
    rows = np.flatnonzero(~np.isnan(values))
    rows = rows[np.argsort(values[rows], kind="stable")]
    cuts = np.flatnonzero(np.diff(values[rows], prepend=-np.inf, append=np.inf))  # ties move together
    if len(cuts) > _MAX_ENDS:
        own = np.flatnonzero(np.diff(is_kept[rows], prepend=False, append=False))
        cuts = np.union1d(cuts[np.linspace(0, len(cuts) - 1, _MAX_ENDS).round().astype(int)], own)

    def counts(mask: np.ndarray) -> np.ndarray:
        """[first cut, last cut]: the rows of the mask between the two."""
        sums = np.append(0, np.cumsum(mask[rows]))[cuts]
        return sums - sums[:, None]

    sizes, shared = cuts - cuts[:, None], counts(is_kept)
    is_fair = sizes > 0
    for minimum in minimums:
        is_fair &= minimum.is_met(counts(minimum.members), sizes)
    if not is_fair.any():
        return None
    similarities = np.where(is_fair, shared / np.maximum(sizes + is_kept.sum() - shared, 1), -1)
    first, last = np.unravel_index(similarities.argmax(), similarities.shape)
    return float(values[rows[cuts[first]]]), float(values[rows[cuts[last] - 1]])
