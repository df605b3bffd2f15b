"""The one table reader: CSV, TSV, JSON Lines, Parquet and xlsx."""

import csv
import datetime
import json
import os
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import TypeAlias
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import pandas as pd
import pyarrow as pa

from rbcore.errors import InputError, first_line
from rbcore.files import layout
from rbcore.files.grid import NumberedRow, grid_batches
from rbcore.files.table import EMPTY_ROW, Table, column_names
from rbcore.files.text import open_text

TableSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame

_BATCH_ROWS = 20_000
_LONGEST_CELL = 2**28


def read_table(source: TableSource, encoding: str | None = None) -> Table:
    """Read a whole table, by its extension, or wrap a DataFrame. It must have at least one row."""
    if isinstance(source, pd.DataFrame):
        table = Table(source.set_axis(column_names(list(source.columns)), axis="columns").reset_index(drop=True))
    else:
        table = unread_table(source)
        batches = list(table_batches(table, encoding))
        table.frame = pd.concat(batches) if batches else table.frame
    if table.frame.empty:
        raise InputError(f"{table.name} has no rows of data.", "Give a table with a header and at least one row.")
    return table


def unread_table(path: str | os.PathLike[str]) -> Table:
    """An empty Table for `table_batches` to fill in."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"A {type(path).__name__} is not a table.", "Give a file's path or a pandas DataFrame.")
    return Table(pd.DataFrame(), name=str(path), path=Path(path))


def table_batches(table: Table, encoding: str | None = None) -> Iterator[pd.DataFrame]:
    """Stream the rows of `table.path`, noting its separator and its skipped lines on `table`."""
    path = table.path
    assert path is not None
    suffix = path.suffix.lower()
    if suffix in (".xls", ".ods", ".numbers", ".pkl", ".pickle", ".zip"):
        raise InputError(f"{path} is a {suffix} file.", "Save it as CSV, TSV, JSON Lines, Parquet or xlsx.")
    try:
        if suffix in (".parquet", ".pq"):
            yield from _parquet_batches(path)
        elif suffix in (".xlsx", ".xlsm"):
            yield from grid_batches(_sheet_rows(path), table.name, table.skipped)
        elif suffix in (".jsonl", ".ndjson", ".json"):
            yield from _json_batches(path, encoding, table.skipped)
        else:
            yield from grid_batches(_delimited_rows(path, encoding, table), table.name, table.skipped)
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror or first_line(error)}.", "Give the path of a readable table."
        ) from error


def _delimited_rows(path: Path, encoding: str | None, table: Table) -> Iterator[NumberedRow]:
    csv.field_size_limit(_LONGEST_CELL)
    with open_text(path, encoding) as stream:
        head = list(islice(stream, layout.HEAD_ROWS))
        table.separator = layout.find_separator(head, usual="\t" if ".tsv" in path.name.lower() else ",")
        reader = csv.reader(
            chain(head, stream),
            delimiter=table.separator,
            strict=True,
            skipinitialspace=_is_padded(head, table.separator),
            quoting=csv.QUOTE_NONE if _quotes_are_text(head, table.separator) else csv.QUOTE_MINIMAL,
        )
        line = 1
        try:
            for row in reader:
                yield line, row
                line = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"The row at line {line} of {path} has a quote that does not close at the end of its cell.",
                'Close the quote, or write a quote inside a quoted cell as "".',
            ) from error


def _is_padded(head: list[str], separator: str) -> bool:
    """Whether a space follows every separator of some line, and so belongs to no cell."""
    padded = [line.count(separator) == line.count(separator + " ") for line in head if separator in line]
    return bool(padded) and padded[0]


def _quotes_are_text(head: list[str], separator: str) -> bool:
    """Many programs write tab-separated files with no quoting, so that a cell may just begin with a quote."""
    cells = (cell for line in head for cell in line.rstrip("\r\n").split(separator) if cell.startswith('"'))
    return separator == "\t" and any('"' in cell[1:].replace('""', "")[:-1] for cell in cells)


def _sheet_rows(path: Path) -> Iterator[NumberedRow]:
    import openpyxl

    try:
        with path.open("rb") as stream:
            sheets = openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets
            for sheet in sheets:
                sheet.reset_dimensions()  # some writers record a wrong size
            shown = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
            # A cover sheet of notes has a single column; the table is on the first sheet that has more.
            wide = [s for s in shown if any(sum(v is not None for v in row) > 1 for row in islice(s.values, 50))]
            rows = ([_cell_text(value) for value in row] for row in (wide or shown or sheets)[0].values)
            head = list(islice(rows, layout.HEAD_ROWS))
            width = max(map(len, head), default=0)
            yield from enumerate((row + [""] * (width - len(row)) for row in chain(head, rows)), 1)
    except (BadZipFile, KeyError, ParseError, IndexError) as error:
        raise InputError(f"{path} is not a whole xlsx workbook.", "Save it again as xlsx or CSV.") from error


def _cell_text(value: object) -> str:
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return "" if value is None else str(value)


def _json_batches(path: Path, encoding: str | None, skipped: dict[str, list[int]]) -> Iterator[pd.DataFrame]:
    with open_text(path, encoding) as stream:
        records = _json_records(stream, path, skipped)
        while batch := dict(islice(records, _BATCH_ROWS)):
            frame = pd.DataFrame(list(batch.values()), index=list(batch), dtype="str")
            yield frame.set_axis(column_names(list(frame.columns)), axis="columns")


def _json_records(
    lines: Iterator[str], path: Path, skipped: dict[str, list[int]]
) -> Iterator[tuple[int, dict[str, str | None]]]:
    found = False
    for number, line in enumerate(lines, 1):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            record = None
        if isinstance(record, dict):
            found = True
            yield number, {key: _json_text(value) for key, value in record.items()}
        elif not found and line.strip()[:1] in ("[", "{") and (line.strip() == "{" or line.strip()[0] == "["):
            raise InputError(f"{path} is one JSON document.", "Save it as JSON Lines: one object on each line.")
        else:
            skipped.setdefault("not a JSON object" if line.strip() else EMPTY_ROW, []).append(number)


def _json_text(value: object) -> str | None:
    if value is None or value != value:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # JSON can spell half of a surrogate pair, which no string column can hold.
    return text.encode(errors="replace").decode() if text.strip() else None


def _parquet_batches(path: Path) -> Iterator[pd.DataFrame]:
    import pyarrow.parquet

    def exact_integers(kind: pa.DataType) -> pd.ArrowDtype | None:
        return pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None

    first = 1
    try:
        with path.open("rb") as stream:
            for batch in pyarrow.parquet.ParquetFile(stream).iter_batches(_BATCH_ROWS):
                frame = batch.to_pandas(types_mapper=exact_integers, ignore_metadata=True)
                frame.index += first
                first += len(frame)
                yield frame.set_axis(column_names(list(frame.columns)), axis="columns")
    except pa.ArrowException as error:
        raise InputError(f"{path} is not a whole Parquet file: {first_line(error)}.", "Export it again.") from error
