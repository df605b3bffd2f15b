"""The data set that the checks of every package share: items with their groups."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from rbcore.io.table import Table
from rbcore.wording import command_line, counted, option_args
from rbtable.io.age_ranges import group_ranges, is_age_name
from rbtable.io.attributes import DEFAULT_BINS, Attributes
from rbtable.io.error_model import ErrorModel
from rbtable.io.grouping import Groups, describe_groups

DEFAULT_TOLERANCE = 0.2


@dataclass
class GroupedDataset:
    """Items, such as rows, faces, images or documents, with their groups.

    Attributes:
        attributes: The groups of every item.
        unit: What one item is called, such as `face`.
        item_names: What to call each item in an example.
        audit_args: The arguments of the command that audits the items again. It is empty for data in memory.
        label: The attribute that is the class label.
        clusters: Each item's cluster. The items of a cluster, such as the faces of one photo, are not independent.
        error_models: The attributes that a model predicted, each with its error rates.
        prefix: Goes before the names of checks, tables and metrics, where one report covers two kinds of item.
        tolerance: A share or count that is within this fraction of the expected one is no warning.
        weights_command: The command that computes weights for the items, if there is one.
        pooled_into: For an attribute that is a finer view of another, such as age bands of age groups, that other one.
    """

    attributes: Attributes
    unit: str
    item_names: pd.Series
    audit_args: tuple[str, ...]
    label: str | None = None
    clusters: np.ndarray | None = None
    error_models: dict[str, ErrorModel] = field(default_factory=dict)
    prefix: str = ""
    tolerance: float = DEFAULT_TOLERANCE
    weights_command: str | None = None
    pooled_into: dict[str, str] = field(default_factory=dict)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """One categorical column for each attribute."""
        return self.attributes.frame

    def without(self, names: Collection[str]) -> "GroupedDataset":
        """Return the data set with these attributes left out."""
        groups = {name: column for name, column in self.attributes.groups.items() if name not in names}
        error_models = {name: model for name, model in self.error_models.items() if name not in names}
        return replace(self, attributes=replace(self.attributes, groups=groups), error_models=error_models)

    def take(self, rows: np.ndarray) -> "GroupedDataset":
        """Return the data set of these rows. A checked sample is of all the rows, so it corrects no part of them."""
        groups = {
            name: replace(one, values=one.values[rows], age_groups=None) for name, one in self.attributes.groups.items()
        }
        error_models = {
            name: ErrorModel(
                one.predicted[rows],
                one.sensitivity,
                one.false_positive,
                one.confusion and replace(one.confusion, classes=one.confusion.classes[rows]),
            )
            for name, one in self.error_models.items()
        }
        return replace(
            self,
            attributes=replace(self.attributes, groups=groups),
            item_names=self.item_names.iloc[rows].reset_index(drop=True),
            clusters=None if self.clusters is None else np.asarray(self.clusters)[rows],
            error_models=error_models,
        )

    def in_age_groups(self) -> "GroupedDataset":
        """Return the data set with ages in years in their broad groups, instead of in bins."""
        groups = {
            name: column if column.age_groups is None else Groups(column.age_groups)
            for name, column in self.attributes.groups.items()
        }
        return replace(self, attributes=replace(self.attributes, groups=groups))

    def is_ordered(self, attribute: str) -> bool:
        """Whether the attribute's groups are numbers or ranges of numbers."""
        return group_ranges(self.attributes.groups[attribute].values.categories) is not None

    def age_ranges(self, attribute: str) -> np.ndarray | None:
        """Return the youngest and oldest age [groups, 2] of each group, if the attribute is people's ages."""
        return group_ranges(self.attributes.groups[attribute].values.categories) if is_age_name(attribute) else None

    def display_name(self, attribute: str) -> str:
        """Return the attribute's name, after `perceived` if a model predicted any of its values."""
        return f"perceived {attribute}" if attribute in self.error_models else attribute

    def capitalised_name(self, attribute: str) -> str:
        """Return `display_name` for the start of a sentence. A user's column name keeps its letter case."""
        return f"Perceived {attribute}" if attribute in self.error_models else attribute

    def describe(self, groups: Mapping[str, object]) -> str:
        """Write a combination of groups, such as `perceived gender = female and scene = kitchen`."""
        return describe_groups({self.display_name(name): group for name, group in groups.items()})

    def format_count(self, number: int) -> str:
        """Write a number of items, such as `12 faces`."""
        return counted(number, self.unit)

    def recall(self, attribute: str) -> pd.Series:
        """Return a lower bound on each group's recall, which is 1 unless a model predicted the attribute."""
        values = self.frame[attribute].array
        error_model = self.error_models.get(attribute)
        return pd.Series(1.0 if error_model is None else error_model.recall(values.codes), index=values.categories)

    def matching(self, groups: Mapping[str, str]) -> np.ndarray:
        """Return a mask of the items that are in all of these groups, given by attribute."""
        return np.logical_and.reduce([self.frame[name] == group for name, group in groups.items()])

    def examples(self, groups: Mapping[str, str], limit: int = 3) -> tuple[str, ...]:
        """Return the names of the first items that are in all of these groups."""
        return tuple(self.item_names[self.matching(groups)].drop_duplicates().head(limit))

    def rerun_command(self, *options: object) -> str | None:
        """Return the command that audits the items again with further options, or None for data in memory."""
        return command_line(*self.audit_args, *options) if self.audit_args else None


def row_names(table: Table) -> pd.Series:
    """Name each row as messages do, such as `line 12`."""
    return table.row_name("") + pd.Series(table.frame.index).astype("str")


def table_option_args(
    table: Table, columns: list[str], label: object, label_cut: object, reference: object, bins: int, encoding: object
) -> list[str]:
    """Return the words of the options that `rbtable audit` and `rbtable weights` share, for a suggested command."""
    options = {"columns": ",".join(columns) or None, "label": label, "label_cut": label_cut, "reference": reference}
    options |= {"bins": None if bins == DEFAULT_BINS else bins, "encoding": encoding}
    return [*option_args(options), *table.options.cli_args()]


def verdicts(under: pd.Series, over: pd.Series) -> pd.Series:
    """Combine two masks into the `verdict` column of a report's table: `under`, `over` or missing."""
    return pd.Series(index=under.index, dtype="str").mask(over, "over").mask(under, "under")
