"""Reads the rows of a JSON Lines file or of a JSON document."""

import io
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.json

from rbcore.errors import InputError
from rbcore.io.json_document import is_turn, record_spans
from rbcore.io.table import EMPTY_ROW, Table, column_names, require_few_columns
from rbcore.io.text_files import MAX_LINE_BYTES, document_limit, format_suffix, open_text, read_document

BARE_VALUE = "text"  # the column of a record that is a string or a list, and so has no keys

_BATCH_CHARACTERS = 8_000_000
_MAX_BATCH_CELLS = 50_000_000
_NOT_AN_OBJECT = "not a JSON object"
_decode = msgspec.json.Decoder().decode


def json_batches(table: Table, encoding: str | None) -> Iterator[pd.DataFrame]:
    """Batches of cells, indexed by line or, in a document, by the record's number from 1."""
    assert table.path is not None
    is_document = not table.span and is_json_document(table.path, encoding)
    table.row_noun = "record" if is_document else "line"
    kind: type | None = None
    for values in _document_values(table, encoding) if is_document else _line_values(table, encoding):
        if isinstance(values, pd.DataFrame):
            kind = dict
            yield values
            continue
        kind = kind or _record_kind(values)
        records: dict[int, Any] = {number: value for number, value in values.items() if type(value) is kind}
        if len(records) < len(values):
            table.skipped.setdefault(_NOT_AN_OBJECT, []).extend(number for number in values if number not in records)
        if records:
            rows: list[Any] = (
                list(records.values()) if kind is dict else [{BARE_VALUE: value} for value in records.values()]
            )
            keys = list({key: None for shape in dict.fromkeys(map(tuple, rows)) for key in shape})
            _require_shared_keys(len(keys), len(rows), table.path)
            cells = (_cells([row.get(key) for row in rows], table.options.nested) for key in keys)
            yield pd.DataFrame(dict(zip(key_names(keys), cells, strict=True)), index=list(records))


def key_names(keys: list[str]) -> list[str]:
    """Return the column names for the keys of a record."""
    return column_names([without_surrogates(key) for key in keys])


def json_value(line: str) -> Any:
    """Parse one line, or return None if it is not JSON."""
    try:
        return _decode(line)
    except (msgspec.MsgspecError, RecursionError):
        pass
    try:  # the lenient parser also takes NaN and half of a surrogate pair
        return json.loads(line.rstrip().removesuffix(","))
    except (ValueError, RecursionError):
        return None


def is_json_document(path: Path, encoding: str | None) -> bool:
    """Whether the file is not JSON Lines. People give both kinds either name."""
    named_json = format_suffix(path) == ".json"
    with open_text(path, encoding, document_limit(path) if named_json else MAX_LINE_BYTES) as stream:
        lines = filter(str.strip, stream)
        first, has_more = next(lines, "").strip(), next(lines, None) is not None
    if named_json:
        return bool(first) and not (has_more and json_value(first) is not None)
    if first.startswith("["):
        value = json_value(first)
        return value is None or not (has_more or is_turn(next(iter(value), None)))
    return first == "{"


def _line_values(table: Table, encoding: str | None) -> Iterator[dict[int, Any] | pd.DataFrame]:
    """The values of the lines, or their cells where Arrow can parse them, which is three times as fast."""
    assert table.path is not None
    first, schema = table.span.first if table.span else 1, None
    with open_text(table.path, encoding, span=table.span) as stream:
        if table.span:  # it has too few batches to parse the first one slowly
            schema = _flat_schema(json_value(stream.readline()))
            stream.seek(0)
        while chunk := stream.read(_BATCH_CHARACTERS) + stream.readline():
            if schema and (frame := _flat_records(chunk, schema)) is not None:
                yield frame.set_axis(pd.RangeIndex(first, first + len(frame)))
                first += len(frame)
                continue
            lines = io.StringIO(chunk, newline="").readlines()
            values = {number: json_value(line) for number, line in enumerate(lines, first) if not line.isspace()}
            if len(values) < len(lines):
                empty = (number for number in range(first, first + len(lines)) if number not in values)
                table.skipped.setdefault(EMPTY_ROW, []).extend(empty)
            schema = _flat_schema(next(iter(values.values()), None)) if first == 1 and not table.span else None
            first += len(lines)
            yield values


def _flat_schema(record: Any) -> pa.Schema | None:
    """The schema of an object of strings and integers, whose text Arrow keeps as it is written."""
    types = {str: pa.large_string(), int: pa.int64()}
    if not (isinstance(record, dict) and all(type(value) in types and key.isascii() for key, value in record.items())):
        return None
    return pa.schema({key: types[type(value)] for key, value in record.items()})


def _flat_records(chunk: str, schema: pa.Schema) -> pd.DataFrame | None:
    """The cells, if every line is one object of that schema."""
    content = chunk.encode(errors="replace")
    options = pyarrow.json.ReadOptions(False, len(content) + 1), pyarrow.json.ParseOptions(schema, False, "error")
    try:
        records = pyarrow.json.read_json(pa.BufferReader(content), *options)
        records.validate(full=True)
    except pa.ArrowException:
        return None
    codes = np.frombuffer(content, np.uint8)
    starts = np.append(0, np.flatnonzero(codes[:-1] == ord("\n")) + 1)
    if len(starts) != len(records) or (codes[starts] != ord("{")).any():
        return None
    columns = (pd.Series(pd.array(column.cast(pa.large_string()), dtype="str")) for column in records.columns)
    return pd.DataFrame(dict(zip(key_names(schema.names), map(_without_blanks, columns), strict=True)))


def _document_values(table: Table, encoding: str | None) -> Iterator[dict[int, Any]]:
    assert table.path is not None
    values, done = {}, 0
    for number, span in enumerate(record_spans(read_document(table.path, encoding), table.name), 1):
        values[number] = span.value
        if span.end - done > _BATCH_CHARACTERS:
            yield values
            values, done = {}, span.end
    yield values


def _record_kind(values: dict[int, Any]) -> type | None:
    """Return the records' type: list or str if most values are that and none is an object, and otherwise dict."""
    kinds = Counter(map(type, values.values()))
    bare = [kind for kind in (list, str) if 2 * kinds[kind] > len(values) and not kinds[dict]]
    return bare[0] if bare else dict if values else None


def cell_text(value: object) -> str | None:
    if value is None or value != value:
        return None
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def without_surrogates(text: str) -> str:
    """Replace lone surrogates, which JSON can encode but no string column can hold."""
    return text.encode(errors="replace").decode()


def _require_shared_keys(keys: int, rows: int, path: Path) -> None:
    require_few_columns(keys, path)
    if keys * rows > _MAX_BATCH_CELLS:
        raise InputError(
            f"{path} has {keys:,} different keys in {rows:,} lines, past the limit of {_MAX_BATCH_CELLS:,} cells.",
            "Give every line the same keys: they name the columns.",
        )


def _cells(values: list[Any], nested: bool) -> Any:
    if nested and not {dict, list}.isdisjoint(map(type, values)):
        return np.fromiter(values, object, len(values))
    texts = [
        value if type(value) is str else str(value) if type(value) is int else cell_text(value) for value in values
    ]
    try:
        cells = pd.Series(texts, dtype="str")
    except UnicodeEncodeError:
        cells = pd.Series([text and without_surrogates(text) for text in texts], dtype="str")
    return _without_blanks(cells)


def _without_blanks(cells: pd.Series) -> Any:
    return cells.mask(cells.str.isspace() | (cells == "")).array
