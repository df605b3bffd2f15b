"""A user's table, with the options for reading it and a record of the lines that were left out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pandas as pd

from rbcore.errors import InputError, require_range
from rbcore.io.file_ranges import FileRange
from rbcore.io.number_parsing import decimal_mark, parse_numbers
from rbcore.names import group_key, normalize_text, require_column, split_names, unique_name
from rbcore.wording import option_args

EMPTY_ROW = "empty"
TITLE_ROW = "above the header"
FOOTNOTE = "a note below the table"
TOTALS_ROW = "a totals row"
OVERLONG_ROW = "more cells than the header"
HARMLESS_SKIP_REASONS = (EMPTY_ROW, TITLE_ROW, FOOTNOTE)  # leaving these out loses no data
UNNAMED_TABLE = "The table"
MAX_COLUMNS = 100_000
_MAX_DUPLICATE_NAMES = 10_000


@dataclass(frozen=True)
class ReadOptions:
    """Options for reading a table, which replace what would be detected.

    Attributes:
        sep: The separator of delimited text.
        header_row: The line of the header, from 1; 0 if there is none.
        missing: The values that mean "missing", besides an empty cell. `none` stands for no such value.
        needs_header: Whether to refuse a file that seems to have no header.
        nested: Whether lists and objects stay Python values. Otherwise JSON's are spelt as text.
        verbatim: Whether a cell keeps an apostrophe that guards it from running as a formula.
    """

    sep: str | None = None
    header_row: int | None = None
    missing: Sequence[str] | None = None
    needs_header: bool = True
    nested: bool = False
    verbatim: bool = False

    def __post_init__(self) -> None:
        require_range("header_row", self.header_row, 0)

    @property
    def missing_keys(self) -> set[str] | None:
        """The values of `missing`, as `group_key` spells them."""
        if self.missing is None:
            return None
        values = split_names(self.missing if pd.api.types.is_list_like(self.missing) else str(self.missing), ())
        return set() if values == ["none"] else set(map(group_key, values))

    def cli_args(self) -> list[str]:
        """Return the user's options as the words of a suggested command."""
        missing = None if self.missing_keys is None else ",".join(sorted(self.missing_keys)) or "none"
        return option_args({"sep": self.sep, "header_row": self.header_row, "missing": missing})

    def reads_as_missing(self, marker: str) -> bool:
        """Whether a format's own marker of a missing value keeps that meaning."""
        return self.missing_keys is None or group_key(marker) in self.missing_keys


@dataclass
class Table:
    """A table as it was read. Cells of text files and spreadsheets stay text, so that long ids keep their digits.

    Attributes:
        frame: The rows, indexed by their line in the file. Only an empty cell is missing.
        name: What messages call the table.
        skipped: The lines that are not in `frame`, by reason.
        separator: The separator of a delimited file.
        padded: Whether a space follows each separator.
        header: The names of all its columns in order, empty ones included, for a delimited file or a sheet.
        header_line: The line of that header; 0 if the columns are only numbered.
        row_noun: What the index counts: `line`, `row` in Parquet, or `record` in a JSON document.
        class_names: For each Hugging Face ClassLabel column, the names that replaced its codes.
        notes: How the file was read, where it could be read two ways.
        span: The only part to read, of a JSON Lines or Parquet file.
    """

    frame: pd.DataFrame
    name: str = UNNAMED_TABLE
    path: Path | None = None
    skipped: dict[str, list[int]] = field(default_factory=dict)
    separator: str | None = None
    padded: bool = False
    header: list[str] = field(default_factory=list)
    header_line: int = 0
    row_noun: str = "line"
    class_names: dict[str, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    options: ReadOptions = ReadOptions()
    span: FileRange | None = None

    def refuse_overlong_rows(self, advice: str) -> None:
        if lines := self.skipped.get(OVERLONG_ROW):
            raise InputError(f"Line {lines[0]} of {self.name} has {OVERLONG_ROW}.", advice)

    def row_name(self, index: object) -> str:
        """Name a row for a message, such as `line 12`."""
        return f"{self.row_noun if self.path else 'row'} {index}"

    def note(self, text: str) -> None:
        """Record, once, how something ambiguous in the file was read."""
        if text not in self.notes:
            self.notes.append(text)

    def column(self, name: str) -> str:
        """Return the column's name as this table spells it, or raise an InputError."""
        return require_column(self.frame.columns, name, self.name)

    def numbers(self, cells: pd.Series) -> pd.Series:
        """Some of this table's cells as floats; NaN where they are no number."""
        return parse_numbers(cells, self._decimal)

    @cached_property
    def _decimal(self) -> str | None:
        if self.separator in (None, ","):
            return "."
        marks = {decimal_mark(cells) for _, cells in self.frame.head(1000).items()} - {None}
        if len(marks) == 1:
            return marks.pop()
        return None if self.separator == ";" else "."


def column_names(header: Sequence[object]) -> list[str]:
    """Return normalised, distinct names. An empty one becomes `column N`."""
    names: dict[str, None] = {}
    latest: dict[str, str] = {}
    for position, cell in enumerate(header, 1):
        name = normalize_text(str(cell)) or f"column {position}"
        latest[name] = unique_name(latest.get(name, name), names)
        if len(latest[name]) - len(name) >= _MAX_DUPLICATE_NAMES:
            raise InputError(
                f"The columns named {name[:40]!r} are more than the limit of {_MAX_DUPLICATE_NAMES:,}.",
                "Add a first row that gives each column its own name.",
            )
        names[latest[name]] = None
    return list(names)


def require_few_columns(count: int, source: object) -> None:
    if count > MAX_COLUMNS:
        raise InputError(
            f"{source} has {count:,} columns, past the limit of {MAX_COLUMNS:,}.",
            "Check that it is the right file, and that it has kept its line ends.",
        )
