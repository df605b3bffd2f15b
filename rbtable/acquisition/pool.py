"""What `select` knows of the data and of the pool, whatever kind of item they hold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.errors import InputError
from rbcore.wording import listed
from rbtable.io.grouped_dataset import GroupedDataset

_MAX_GROUPS = 1000


@dataclass
class DataAndPool:
    """The data's items and then the pool's, as one data set.

    Attributes:
        items: Their groups. Its `label`, if any, keeps its own shares, and the groups are evened out within each class.
        data_size: How many of them are the data's.
        keys: The columns that name each of the pool's items in selected.csv.
        copies: A number for each item, which its near-copies share.
        probabilities: For a predicted attribute, [items, groups]. Only the pool's rows are used.
        vectors: The items' embeddings, where they are needed.
        sources: The source of each of the pool's items.
        perceived: The attributes that a model predicted.
        pool_unit: What one of the pool's items is called, if not as the data's are.
        confusions: For an attribute that is predicted for the data, the rates of [true group, predicted group].
    """

    items: GroupedDataset
    data_size: int
    keys: pd.DataFrame
    copies: np.ndarray
    probabilities: Mapping[str, np.ndarray] = field(default_factory=dict)
    vectors: np.ndarray | None = None
    sources: pd.Series | None = None
    perceived: Sequence[str] = ()
    pool_unit: str | None = None
    confusions: Mapping[str, np.ndarray] = field(default_factory=dict)

    @cached_property
    def groups(self) -> pd.DataFrame:
        """The `attribute` and `group` of each column of `memberships`."""
        pairs = [(name, group) for name, column in self.items.frame.items() for group in column.cat.categories]
        if len(pairs) > _MAX_GROUPS:
            raise InputError(
                f"The attributes have {len(pairs):,} groups, past the limit of {_MAX_GROUPS:,}.",
                "Name fewer with --columns.",
            )
        return pd.DataFrame(pairs, columns=["attribute", "group"], dtype="str")

    def memberships(self, is_soft: bool) -> sparse.csr_array:
        """[items, groups], one-hot. With `is_soft`, the pool's predicted attributes have their probabilities."""
        blocks = []
        for name, column in self.items.frame.items():
            codes, size = column.cat.codes.to_numpy(), len(column.cat.categories)
            known = np.flatnonzero(codes >= 0)
            blocks.append(sparse.csr_array((np.ones(len(known)), (known, codes[known])), (len(codes), size)))
            if is_soft and name in self.probabilities:
                soft = sparse.csr_array(self.probabilities[str(name)][self.data_size :].round(3))
                blocks[-1] = sparse.vstack([blocks[-1][: self.data_size], soft])
        return sparse.csr_array(sparse.hstack(blocks))

    def describe(self, *groups: int) -> str:
        rows = self.groups.iloc[sorted(set(groups))].itertuples()
        return " and ".join(f"{self.name_of(row.attribute)} = {row.group}" for row in rows)

    def name_of(self, attribute: str) -> str:
        return "perceived " * (attribute in self.perceived) + attribute

    @property
    def unit(self) -> str:
        return self.pool_unit or self.items.unit

    def require_same_spellings(self) -> None:
        """Refuse a pool whose groups of an attribute are all new, as M and F are beside Male and Female."""
        for name, column in self.items.frame.items():
            ours, theirs = (
                set(part.dropna().unique()) for part in (column[: self.data_size], column[self.data_size :])
            )
            is_declared = (
                name in self.items.attributes.expected or name in self.perceived or self.items.is_ordered(str(name))
            )
            if ours.isdisjoint(theirs) and min(len(ours), len(theirs)) > 1 and not is_declared:
                raise InputError(
                    f"The data has {listed(sorted(ours))} for {name}, and the pool has {listed(sorted(theirs))}.",
                    "Spell the groups alike. If they really are different groups, give their shares with --reference.",
                )

    @cached_property
    def is_copy(self) -> np.ndarray:
        """Which of the pool's items repeat one of the data, or an earlier one of the pool."""
        return pd.Index(self.copies).duplicated()[self.data_size :]
