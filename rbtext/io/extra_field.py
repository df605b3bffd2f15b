"""A field that is read along with a corpus's text: its label, its weight, its speaker or a model's prediction."""

from collections.abc import Iterable

import pandas as pd

from rbcore.errors import InputError
from rbcore.io.number_parsing import parse_numbers
from rbcore.io.table import Table
from rbcore.wording import listed
from rbtext.io.nested_values import Field, value_at
from rbtext.io.text_fields import as_text, split_field


class ExtraField:
    """A column, or a path such as `meta.label`. Some files of a folder may lack it, as a test split lacks its labels.

    Attributes:
        name: As the corpus spells it, once it is found.
        code_names: The names of its classes, if it is a ClassLabel.
    """

    def __init__(self, name: str | None) -> None:
        self.name = name
        self.code_names: list[str] = []
        self._path: Field = ()
        self._has_values = False

    def find(self, columns: Iterable[str], table: Table) -> bool:
        """Look for the field among these columns. Return False if it is named and has not been seen so far."""
        if self.name and not self._path:
            try:
                self._path = split_field(columns, self.name, table.name)
            except InputError:
                return False
            self.name = ".".join(self._path)
            self.code_names += table.class_names.get(self.name, [])
        return True

    def cells(self, frame: pd.DataFrame) -> pd.Series:
        if not self._path or self._path[0] not in frame:
            return pd.Series(index=frame.index, dtype="str", name=self.name)
        cells, keys = frame[self._path[0]], self._path[1:]
        if keys:
            cells = pd.Series([value_at(cell, keys) for cell in cells], frame.index, object)
        self._has_values |= not keys or cells.notna().any()
        return as_text(cells).rename(self.name)

    def weights(self, frame: pd.DataFrame, table: Table, is_needed: pd.Series, row_noun: str) -> pd.Series:
        """The cells as sample weights. A row that `is_needed` must have a finite number of 0 or more."""
        if not self.find(frame.columns, table):
            self.require(table.name, list(frame.columns))
        cells = self.cells(frame)
        numbers = parse_numbers(cells, "," if cells.str.contains(",").any() else ".")
        if len(bad := cells[is_needed & ~(numbers >= 0)]):
            value = "no value" if pd.isna(bad.iloc[0]) else repr(bad.iloc[0])
            cause = f"{row_noun.capitalize()} {bad.index[0]} of {table.name} has {value} in column {self.name!r}."
            raise InputError(cause, "Give every document a weight of 0 or more.")
        return numbers

    def require(self, source: str, columns: list[str], is_read: bool = False) -> None:
        """Refuse a name that no column had or, once the corpus `is_read`, a path that led to nothing."""
        if self.name and (not self._path or (is_read and not self._has_values)):
            raise InputError(f"{source} has no column {self.name!r}.", f"Its columns are: {listed(columns, 40)}.")
