"""What the findings of `rbtable filter` are given."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rbcore.report.builder import ReportBuilder
from rbtable.filtering.conditions import FilterColumns, Junction
from rbtable.filtering.keep_rates import JOINER, keep_rates
from rbtable.io.grouped_dataset import GroupedDataset


@dataclass
class FilterContext:
    """A filter on its rows.

    Attributes:
        mentions: The attributes that are mentions in a text.
        perceived: The attributes that a model predicted.
        command: Takes another filter, and returns the command that audits that one, if the rows are in a file.
        blocked_terms: The blocklist's first term in each row.
    """

    builder: ReportBuilder
    dataset: GroupedDataset
    columns: FilterColumns
    where: Junction
    mentions: list[str]
    perceived: list[str]
    design_effect: float
    command: Callable[[Junction], str | None]
    blocked_terms: pd.Series | None = None

    def rates(self, is_kept: np.ndarray) -> pd.DataFrame:
        return keep_rates(self.dataset.frame, is_kept, self.mentions, self.design_effect)

    def groups_of(self, row: Any) -> dict[str, str]:
        """The groups of a row of `keep_rates`. A name may itself hold the joiner, so the split is looked up."""
        frame = self.dataset.frame
        if row.attribute in frame:
            return {row.attribute: row.group}
        first, second = next((a, b) for a in frame for b in frame if a + JOINER + b == row.attribute)
        rests = {group: row.group.removeprefix(group + JOINER) for group in frame[first].cat.categories}
        group = next(
            group for group, rest in rests.items() if rest != row.group and rest in frame[second].cat.categories
        )
        return {first: group, second: rests[group]}

    def describe(self, groups: dict[str, str]) -> str:
        return " and ".join(
            f"{'perceived ' * (name in self.perceived)}{name} = {group}" for name, group in groups.items()
        )
