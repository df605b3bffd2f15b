"""A random sample of the texts behind each count of a concept near a group, however rare it is in a large corpus."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

MAX_SUPPORTING, MAX_OF_GROUP = 100, 200
_MIN_PENDING_BYTES = 4_000_000
_MAX_TEXT_BYTES = 100_000  # a labelled document is not cut, and a few of any size would fill the memory


@dataclass
class SupportingCandidates:
    """The `members` (`cell`, `rank` and `text`) that a batch of `size` rows offers, and their `texts` by row."""

    members: pd.DataFrame
    texts: pd.DataFrame
    size: int


@dataclass
class SupportingFilter:
    """By cell, how many texts are kept and the rank that a text must beat. A worker applies it to its batch."""

    limits: np.ndarray
    max_ranks: np.ndarray
    multiplier: np.uint32

    def select(self, batch: pd.DataFrame, cells: np.ndarray, rows: np.ndarray) -> SupportingCandidates:
        """`rows` are the batch's texts that count in `cells`."""
        ranks = np.where(batch["size"] <= _MAX_TEXT_BYTES, (batch["hash"].to_numpy() * self.multiplier) / 2**32, 1)
        members = pd.DataFrame({"cell": cells, "rank": ranks[rows], "text": rows})
        members = self.lowest(self.passing(members))[0]
        return SupportingCandidates(members, batch.reset_index(drop=True).loc[members["text"].unique()], len(batch))

    def passing(self, members: pd.DataFrame) -> pd.DataFrame:
        return members[members["rank"].to_numpy() < self.max_ranks[members["cell"]]]

    def lowest(self, members: pd.DataFrame) -> tuple[pd.DataFrame, "SupportingFilter"]:
        """The members within each cell's limit, and the stricter filter that follows from them."""
        members, max_ranks = members.sort_values("rank", kind="stable"), self.max_ranks.copy()
        places, limits = members.groupby("cell").cumcount().to_numpy(), self.limits[members["cell"]]
        last = members[places == limits - 1]
        max_ranks[last["cell"]] = last["rank"]
        return members[places < limits], replace(self, max_ranks=max_ranks)


class SupportingTexts:
    """For each cell, the texts with the lowest random ranks. A cell is concept * groups + group.

    A rank is a hash of the text, so the sample stays the same when other texts are added to the corpus.
    The last concept stands for any mention, so its cells hold a plain sample of each group's texts.
    """

    def __init__(self, num_concepts: int, num_groups: int, seed: int) -> None:
        limits = np.repeat([*[MAX_SUPPORTING] * num_concepts, MAX_OF_GROUP], num_groups)
        multiplier = np.random.default_rng(seed).integers(2**32, dtype=np.uint32) | np.uint32(1)
        self.filter = SupportingFilter(limits, np.ones(len(limits)), multiplier)
        self._texts: list[pd.DataFrame] = []
        self._members: list[pd.DataFrame] = []
        self._seen, self._spare_bytes = 0, _MIN_PENDING_BYTES

    def add(self, candidates: SupportingCandidates) -> None:
        """Add the next batch. Any earlier `filter` may have selected its candidates: the sample is the same."""
        members = self.filter.passing(candidates.members)
        texts = candidates.texts.loc[members["text"].unique()]
        self._members.append(members.assign(text=members["text"].astype(np.int64) + self._seen))
        self._texts.append(texts.set_axis(texts.index.astype(np.int64) + self._seen))
        self._seen += candidates.size
        self._spare_bytes -= texts["size"].sum()
        if self._spare_bytes < 0:
            self._prune()

    def select(self, cells: np.ndarray) -> tuple[pd.DataFrame, dict[int, np.ndarray]]:
        """The texts of these cells in the corpus's order, and each cell's rows among them."""
        self._prune()
        members = self._members[0][self._members[0]["cell"].isin(cells)]
        numbers, rows = np.unique(members["text"], return_inverse=True)
        by_cell = {int(cell): np.sort(rows[at]) for cell, at in members.groupby("cell").indices.items()}
        return self._texts[0].loc[numbers].reset_index(drop=True), by_cell

    def _prune(self) -> None:
        members, self.filter = self.filter.lowest(pd.concat(self._members, ignore_index=True))
        self._members = [members]
        self._texts = [pd.concat(self._texts).loc[self._members[0]["text"].unique()]]
        self._spare_bytes = max(self._texts[0]["size"].sum(), _MIN_PENDING_BYTES)
