"""A random sample of the texts behind each count of a concept near a group, however rare it is in a large corpus."""

import numpy as np
import pandas as pd

MAX_SUPPORTING, MAX_OF_GROUP = 100, 200
_MIN_PENDING_BYTES = 30_000_000
_MAX_TEXT_BYTES = 100_000  # a labelled document is not cut, and a few of any size would fill the memory


class SupportingTexts:
    """For each cell, the texts with the lowest random ranks. A cell is concept * groups + group.

    A rank is a hash of the text, so the sample stays the same when other texts are added to the corpus.
    The last concept stands for any mention, so its cells hold a plain sample of each group's texts.
    """

    def __init__(self, num_concepts: int, num_groups: int, seed: int) -> None:
        self._limits = np.repeat([*[MAX_SUPPORTING] * num_concepts, MAX_OF_GROUP], num_groups)
        self._max_ranks = np.ones(len(self._limits))
        self._multiplier = np.random.default_rng(seed).integers(2**32, dtype=np.uint32) | np.uint32(1)
        self._texts: list[pd.DataFrame] = []
        self._members: list[pd.DataFrame] = []
        self._seen, self._max_bytes = 0, _MIN_PENDING_BYTES

    def add(self, batch: pd.DataFrame, cells: np.ndarray, rows: np.ndarray) -> None:
        """`rows` are the batch's texts that count in `cells`."""
        ranks = np.where(batch["size"] <= _MAX_TEXT_BYTES, (batch["hash"].to_numpy() * self._multiplier) / 2**32, 1)[
            rows
        ]
        members = pd.DataFrame({"cell": cells, "rank": ranks, "text": rows + self._seen})
        members = self._lowest(members[ranks < self._max_ranks[cells]])
        self._members.append(members)
        self._texts.append(
            batch.set_axis(pd.RangeIndex(self._seen, self._seen + len(batch))).loc[members["text"].unique()]
        )
        self._seen += len(batch)
        if sum(part["size"].sum() for part in self._texts) > self._max_bytes:
            self._prune()

    def select(self, cells: np.ndarray) -> tuple[pd.DataFrame, dict[int, np.ndarray]]:
        """The texts of these cells in the corpus's order, and each cell's rows among them."""
        self._prune()
        members = self._members[0][self._members[0]["cell"].isin(cells)]
        numbers, rows = np.unique(members["text"], return_inverse=True)
        by_cell = {int(cell): np.sort(rows[at]) for cell, at in members.groupby("cell").indices.items()}
        return self._texts[0].loc[numbers].reset_index(drop=True), by_cell

    def _lowest(self, members: pd.DataFrame) -> pd.DataFrame:
        members = members.sort_values("rank", kind="stable")
        places, limits = members.groupby("cell").cumcount().to_numpy(), self._limits[members["cell"]]
        last = members[places == limits - 1]
        self._max_ranks[last["cell"]] = last["rank"]
        return members[places < limits]

    def _prune(self) -> None:
        self._members = [self._lowest(pd.concat(self._members, ignore_index=True))]
        self._texts = [pd.concat(self._texts).loc[self._members[0]["text"].unique()]]
        self._max_bytes = self._texts[0]["size"].sum() + _MIN_PENDING_BYTES
