"""A table collapsed to its distinct rows, which is what every search runs on."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rbtable.extract.groups import ANY

FREE = -1


@dataclass(frozen=True)
class DistinctRows:
    """The distinct rows, with how often each occurs.

    Attributes:
        codes: [attributes, distinct rows]. A missing value has its attribute's size as its code.
        counts: How many of the table's rows each distinct row stands for.
        groups: Each attribute's groups, in the order of their codes.
    """

    codes: np.ndarray
    counts: np.ndarray
    groups: dict[str, list[str]]

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "DistinctRows":
        """Collapse a frame of categorical columns."""
        groups = {name: list(column.cat.categories) for name, column in frame.items()}
        codes = np.array([frame[name].cat.codes.to_numpy(np.int32) % (len(groups[name]) + 1) for name in groups])
        ids, room = np.zeros(len(frame), np.int64), 1
        for column, values in zip(codes, groups.values(), strict=True):
            if room * (len(values) + 1) >= 2**62:
                ids, room = pd.factorize(ids)[0], len(frame)
            ids, room = ids * (len(values) + 1) + column, room * (len(values) + 1)
        _, first, counts = np.unique(ids, return_index=True, return_counts=True)
        return cls(np.ascontiguousarray(codes[:, first]), counts, groups)

    @property
    def sizes(self) -> list[int]:
        return [len(values) for values in self.groups.values()]

    def table(self, patterns: np.ndarray, counts: np.ndarray) -> pd.DataFrame:
        """Patterns [patterns, attributes] by their groups' names, with `*` where an attribute is FREE."""
        columns = {
            name: pd.array([*values, ANY], dtype="str")[codes]
            for (name, values), codes in zip(self.groups.items(), patterns.T, strict=True)
        }
        return pd.DataFrame({**columns, "count": np.asarray(counts, dtype=np.int64)})
