"""The one search that every slice method runs: top-down over the distinct rows, with sums of an outcome."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from rbcore.errors import InputError, require_range
from rbtable.measure.distinct import FREE, DistinctRows
from rbtable.measure.pattern_index import PatternIndex

DEFAULT_MAX_LEVEL, DEFAULT_MIN_SIZE = 3, 10
MOST_SLICES, _MOST_PATTERN_CELLS = 2_000_000, 40_000_000


@dataclass(frozen=True)
class Slices:
    """Slices of a table, with the sums of an outcome that may be undefined for some rows.

    Attributes:
        patterns: [slices, attributes] of group codes, or FREE.
        rows: The rows in each; `size` counts those with an outcome.
        total, squares: The sums of the outcome and of its square.
        peak: At least the largest outcome.
    """

    patterns: np.ndarray
    rows: np.ndarray
    size: np.ndarray
    total: np.ndarray
    squares: np.ndarray
    peak: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence["Slices"]) -> "Slices":
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def __len__(self) -> int:
        return len(self.size)

    def __getitem__(self, chosen: np.ndarray | slice) -> "Slices":
        return Slices(*(getattr(self, field.name)[chosen] for field in fields(self)))

    @property
    def levels(self) -> np.ndarray:
        return (self.patterns != FREE).sum(axis=1)

    @property
    def mean(self) -> np.ndarray:
        return self.total / np.where(self.size > 0, self.size, np.nan)

    @property
    def variance(self) -> np.ndarray:
        return np.maximum(self.squares - self.total * self.mean, 0) / np.maximum(self.size - 1, 1)

    def rest(self, whole: "Slices") -> "Slices":
        """Each slice's complement."""
        sums = {name: getattr(whole, name) - getattr(self, name) for name in ("rows", "size", "total", "squares")}
        return replace(self, **sums)


class Outcome:
    """A number for each of a table's rows, NaN where it is undefined, summed over the distinct rows."""

    def __init__(self, rows: DistinctRows, values: np.ndarray) -> None:
        self.rows, self.values = rows, values
        defined = ~np.isnan(values)
        if not defined.any():
            raise InputError("No row has an outcome.", "Give a number for at least one row.")
        places, known = rows.places[defined], values[defined]
        self.binary, self._complete = bool(np.isin(known, (0, 1)).all()), bool(defined.all())
        size, total, squares = (
            np.bincount(places, one, len(rows.counts)).astype(float) for one in (None, known, known**2)
        )
        peaks = np.zeros(len(rows.counts))
        np.maximum.at(peaks, places, known)
        self.by_row = Slices(np.empty((len(peaks), 0)), rows.counts.astype(float), size, total, squares, peaks)
        self.whole = self.of(np.ones(len(peaks), bool))
        self.skew = float(np.mean((known - known.mean()) ** 3) / (known.std() ** 3 or 1))

    def of(self, inside: np.ndarray) -> Slices:
        """The one slice that holds some distinct rows. Its pattern is left free."""
        part = self.by_row[inside]
        sums = {name: getattr(part, name).sum(keepdims=True) for name in ("rows", "size", "total", "squares")}
        return Slices(
            np.full((1, len(self.rows.sizes)), FREE, np.int16), **sums, peak=np.array([part.peak.max(initial=0)])
        )

    def search(
        self,
        max_level: int | None,
        min_size: float = 0,
        min_rows: float = 1,
        goes_on: Callable[[Slices], np.ndarray] | None = None,
        peaks: bool = False,
    ) -> tuple[Slices, int | None]:
        """Every slice that is large enough, and the last level searched if the budget ran out before `max_level`.

        Args:
            goes_on: Given a level's slices, says which to refine. A slice is seen only if all its parents were.
            peaks: Whether each slice needs its own largest outcome.
        """
        require_range("max_level", max_level, 1)
        index, found = PatternIndex(self.rows), [self.whole[:0]]
        # Sums that equal others are not made twice.
        names = ["size", "total", *["rows"] * (not self._complete), *["squares"] * (not self.binary)]
        columns, maxima = (
            [getattr(self.by_row, name) for name in names],
            self.by_row.peak if peaks and not self.binary else None,
        )
        room = min(MOST_SLICES, _MOST_PATTERN_CELLS // len(self.rows.sizes))
        for level in range(1, min(max_level or len(self.rows.sizes), len(self.rows.sizes)) + 1):
            subsets = index.subsets(level)
            if subsets is None:
                return Slices.joined(found), level - 1
            parts, cells = [self.whole[:0]], []
            for subset, sums in zip(subsets, index.sums(subsets, columns, maxima), strict=True):
                by_name = {"rows": sums[0], "squares": sums[1]} | dict(zip([*names, "peak"], sums, strict=False))
                large = np.flatnonzero((by_name["size"] >= min_size) & (by_name["rows"] >= min_rows))
                cells.append(index.with_kept_parents(subset, large))
                chosen = {"peak": self.whole.peak.repeat(len(cells[-1]))} | {
                    name: one[cells[-1]] for name, one in by_name.items()
                }
                parts.append(Slices(index.patterns(subset, cells[-1]), **chosen))
                room -= len(cells[-1])
                if room < 0 and level > 1:
                    return Slices.joined(found), level - 1
            found.append(Slices.joined(parts))
            refined = np.ones(len(found[-1]), bool) if goes_on is None else goes_on(found[-1])
            for subset, own, wanted in zip(
                subsets, cells, np.split(refined, np.cumsum([len(own) for own in cells])), strict=False
            ):
                index.keep(subset, own[wanted])
        return Slices.joined(found), None


def frame_outcome(rows: DistinctRows, frame: pd.DataFrame, values: Any, name: str) -> Outcome:
    """The numbers that a user gives beside a frame. A Series with the frame's labels is matched by them."""
    if (
        isinstance(values, pd.Series)
        and values.index.is_unique
        and len(values) == len(frame)
        and frame.index.isin(values.index).all()
    ):
        values = values.reindex(frame.index)
    try:
        values = values.detach().cpu().double() if hasattr(values, "detach") else values
        numbers = pd.Series(np.ravel(np.asarray(values))).astype("Float64").to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not all numbers.", "Give a number, or true or false, for each row.") from error
    if len(numbers) != len(frame) or np.isinf(numbers).any():
        raise InputError(
            f"{name} is not one finite number for each of the {len(frame):,} rows.", "Give NaN where there is none."
        )
    return Outcome(rows, numbers)


def warn_if_stopped(stopped_at: int | None) -> None:
    if stopped_at is not None:
        warnings.warn(f"The search stopped at level {stopped_at}; use fewer columns to go on.", stacklevel=3)
