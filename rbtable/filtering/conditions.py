"""The conditions of a filter: how they are evaluated on a table, and how they are written."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeAlias

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbcore.io.table import Table
from rbcore.names import spelling_key
from rbcore.wording import listed
from rbtable.io.grouping import distinct_cells
from rbtable.io.missing_values import missing_values

ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
KEYWORDS = ("and", "or", "not", "in", "is", "between")

_OPPOSITES = {"<": ">=", "<=": ">", "in": "not in", "is true": "is false", "is missing": "is not missing"}
_OPPOSITES |= {opposite: one for one, opposite in _OPPOSITES.items()}
_FLAGS = {
    "is true": ("1", "1.0", "true", "t", "yes", "y", "kept", "keep", "pass", "passed"),
    "is false": ("0", "0.0", "false", "f", "no", "n", "dropped", "drop", "removed", "fail", "failed"),
}
_MIN_NUMERIC_SHARE = 0.9


class FilterColumns:
    """A table's columns as numbers or as categories, each converted once."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.numbers, self.categories = cache(self._numbers), cache(self._categories)

    def _numbers(self, column: str) -> np.ndarray:
        """NaN for a cell that is empty or no number."""
        cells = self.table.frame[column]
        numbers = self.table.numbers(cells)
        words = cells[numbers.isna() & cells.notna()].astype("str")
        words = words[~words.isin(missing_values(self.table, column, words.drop_duplicates()))]
        if numbers.isna().all() or numbers.count() < _MIN_NUMERIC_SHARE * (numbers.count() + len(words)):
            content = f"it holds {listed(map(repr, words.unique()), 3)}" if len(words) else "it is empty"
            raise InputError(f"{column} is not a column of numbers: {content}.", "Compare text with == or in.")
        return numbers.to_numpy(float)

    def _categories(self, column: str) -> tuple[np.ndarray, pd.Series]:
        """Each row's index into the distinct cells, and those. Missing cells are NaN, and so is the index -1."""
        codes, cells, _ = distinct_cells(self.table.frame[column])
        return codes, cells.mask(cells.isin(missing_values(self.table, column, cells))).reindex(range(len(cells) + 1))


@dataclass(frozen=True)
class Comparison:
    """A test of one column. A row whose cell is missing fails every test but `is missing`.

    Attributes:
        operator: One of `ORDERINGS`, or `in`, `is true`, `is missing` or the opposite of one of those.
        number: The threshold of an ordering.
        values: The values of `in`.
    """

    column: str
    operator: str
    number: float = np.nan
    values: tuple[str, ...] = ()

    @property
    def sign(self) -> int:
        """1 for a lower bound, -1 for an upper bound, and 0 for a test that is no threshold."""
        return {">": 1, "<": -1}.get(self.operator[0], 0)

    def negated(self) -> "Comparison":
        return replace(self, operator=_OPPOSITES[self.operator])

    def moved_to(self, number: float) -> "Comparison":
        """The same kind of bound at another threshold, which it includes."""
        return replace(self, operator=self.operator[0] + "=", number=float(number))

    def evaluate(self, columns: FilterColumns) -> np.ndarray:
        if self.sign:
            return ORDERINGS[self.operator](columns.numbers(self.column), self.number)
        codes, cells = columns.categories(self.column)
        keys = cells.map(spelling_key, na_action="ignore")
        if self.operator.endswith("missing"):
            return (cells.isna() == (self.operator == "is missing")).to_numpy()[codes]
        if self.operator in _FLAGS:
            if len(others := cells[cells.notna() & ~keys.isin([*_FLAGS["is true"], *_FLAGS["is false"]])]):
                raise InputError(
                    f"{self.column} is not a column of flags: it holds {listed(map(repr, others), 3)}.",
                    f"Give true and false or 1 and 0, or compare it with a value, as in {written_name(self.column)} "
                    ">= 1.",
                )
            return keys.isin(_FLAGS[self.operator]).to_numpy()[codes]
        wanted = pd.Series(list(map(spelling_key, self.values)), dtype="str")
        is_in = _as_numbers(columns.table, keys).isin(_as_numbers(columns.table, wanted).dropna()) | keys.isin(wanted)
        if not is_in.any():
            columns.table.note(
                f"No row has {listed(map(repr, self.values))} in {self.column}. It has {listed(cells.dropna(), 8)}."
            )
        return (is_in if self.operator == "in" else ~is_in & cells.notna()).to_numpy()[codes]

    def __str__(self) -> str:
        name = written_name(self.column)
        if self.sign:
            return f"{name} {self.operator} {repr(self.number).removesuffix('.0')}"
        if len(self.values) == 1:
            return f"{name} {'==' if self.operator == 'in' else '!='} {_written_value(self.values[0])}"
        if self.values:
            return f"{name} {self.operator} ({', '.join(map(_written_value, self.values))})"
        return {"is true": name, "is false": f"not {name}"}.get(self.operator, f"{name} {self.operator}")


@dataclass(frozen=True)
class Junction:
    """Conditions that are joined by `and` or by `or`."""

    word: str
    parts: tuple["Condition", ...]

    def negated(self) -> "Junction":
        return Junction("or" if self.word == "and" else "and", tuple(part.negated() for part in self.parts))

    def evaluate(self, columns: FilterColumns) -> np.ndarray:
        masks = np.array([part.evaluate(columns) for part in self.parts], bool).reshape(-1, len(columns.table.frame))
        return (np.logical_and if self.word == "and" else np.logical_or).reduce(masks)

    def __str__(self) -> str:
        texts = (f"({part})" if isinstance(part, Junction) and self.parts[1:] else str(part) for part in self.parts)
        return f" {self.word} ".join(texts)


Condition: TypeAlias = Comparison | Junction


def all_of(conditions: Sequence[Condition]) -> Junction:
    """The conjunction, with the parts of any conjunction among them as its own."""
    nested = (
        all_of(one.parts).parts if isinstance(one, Junction) and one.word == "and" else [one] for one in conditions
    )
    return Junction("and", tuple(part for parts in nested for part in parts))


def thresholds_of(where: Junction) -> dict[int, Comparison]:
    """The parts that are a bound on a number, by their position."""
    return {index: part for index, part in enumerate(where.parts) if isinstance(part, Comparison) and part.sign}


def tested_columns(condition: Condition) -> set[str]:
    return (
        {condition.column} if isinstance(condition, Comparison) else set().union(*map(tested_columns, condition.parts))
    )


def _as_numbers(table: Table, keys: pd.Series) -> pd.Series:
    """With 1 for true and 0 for false. A number that a float cannot hold exactly is compared as text instead."""
    numbers = table.numbers(keys.astype("str").replace({"true": "1", "false": "0"}))
    return numbers.where(numbers.abs() < 2**53)


def written_name(column: str) -> str:
    """With backticks where pandas's `query` would need them too."""
    return column if column.isidentifier() and column.lower() not in KEYWORDS else f"`{column.replace('`', '``')}`"


def _written_value(value: str) -> str:
    return value if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", value) else '"' + value.replace('"', '""') + '"'
