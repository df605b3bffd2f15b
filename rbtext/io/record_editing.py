"""Edits single rows of a CSV, TSV or JSON file, so that the other cells stay the same byte for byte."""

import json
import re
from collections.abc import Iterator
from itertools import chain, count, islice, pairwise
from typing import Any, NamedTuple

from rbcore.errors import InputError
from rbcore.io.delimited import delimited_rows
from rbcore.io.delimited_layout import SPACES
from rbcore.io.json_document import record_spans
from rbcore.io.json_records import BARE_VALUE, json_value, key_names
from rbcore.io.table import Table
from rbcore.io.text_files import open_text, read_document
from rbcore.names import find_column
from rbtext.io.text_fields import Record

_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')


class RawRecord(NamedTuple):
    """A record's source text, and the text before and after it. `separator` goes between it and an added record.

    Attributes:
        new_keys: Unused ids for added records, if each record is stored under one.
    """

    line: int
    text: str
    after: str
    separator: str | None
    before: str = ""
    new_keys: Iterator[str] | None = None


class DelimitedRecords:
    """The rows of a CSV or TSV file that `table` has begun to read."""

    def __init__(self, table: Table) -> None:
        self._table, self._separator = table, table.separator or ","
        self._padding = " " * (table.padded and self._separator != SPACES)
        gap = r"[ \t]+" if self._separator == SPACES else re.escape(self._separator) + " *" * table.padded
        plain = rf"(?:(?!{gap}).)*+"
        self._cells = [re.compile(rf"({cell})({gap}|\Z)", re.DOTALL) for cell in (rf'"(?:[^"]++|"")*+"|{plain}', plain)]

    def split(self, encoding: str) -> Iterator[RawRecord]:
        assert self._table.path is not None
        with open_text(self._table.path, encoding) as parsed, open_text(self._table.path, encoding) as lines:
            starts = (line for line, _ in delimited_rows(parsed, self._table))
            newline = ""
            for line, following in pairwise(chain(starts, [None])):
                assert line is not None
                raw = "".join(islice(lines, None if following is None else following - line))
                newline = newline or line_end(raw) or "\n"
                yield RawRecord(line, raw.removesuffix(line_end(raw)), line_end(raw), newline)

    def with_cells(self, text: str, old: Record, new: Record) -> str:
        for column, value in new.items():
            start, end, is_quoted = self._spans(text)[column_index(self._table.header, column)]
            old_value, new_value = (cell.replace('"', '""') if is_quoted else cell for cell in (old[column], value))
            before, _, after = text[start:end].rpartition(old_value)
            cell = before + new_value + after
            text = text[:start] + (cell if is_quoted or self._separator not in cell else _quoted(cell)) + text[end:]
        return text

    def with_new_cell(self, text: str, name: str, value: object) -> str:
        spans, width = self._spans(text), len(self._table.header)
        text = text[: spans[:width][-1][1]]
        return text + self._separator * max(1, width - len(spans) + 1) + self._padding + str(value)

    def new(self, record: Record) -> str:
        cells = [""] * len(self._table.header)
        for column, value in record.items():
            cell = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            special = r'[\r\n]|^"' if self._separator == "\t" else r'[\r\n"]'
            needs_quotes = self._separator in cell or re.search(special, cell)
            cells[column_index(self._table.header, column)] = _quoted(cell) if needs_quotes else cell
        return (self._separator + self._padding).join(cells)

    def _spans(self, text: str) -> list[tuple[int, int, bool]]:
        """Each cell's characters, and whether it is in quotes. Quotes that would swallow a TSV's cells are text."""
        for pattern in self._cells[len(self._separator) > 1 :]:
            spans, start, gap = [], len(text) - len(text.lstrip(" " * self._table.padded)), " "
            while gap and (match := pattern.match(text, start)):
                is_quoted = pattern is self._cells[0] and bool(re.fullmatch(r'"(?:[^"]++|"")*+"', match[1]))
                spans.append((*match.span(1), is_quoted))
                start, gap = match.end(), match[2]
            if self._separator != "\t" or len(spans) >= len(self._table.header) or text.count("\t") < len(spans):
                break
        return spans


class JsonRecords:
    """The rows of a JSON Lines file, or the records of a JSON document."""

    def __init__(self, table: Table, label: str | None) -> None:
        self._table, self._label = table, label or ""
        self._first_label: object = None  # a new row's label gets its type

    def split(self, encoding: str) -> Iterator[RawRecord]:
        for record in self._lines(encoding) if self._table.row_noun == "line" else self._document(encoding):
            if self._label and self._first_label is None and isinstance(value := json_value(record.text), dict):
                self._first_label = value.get(self._label)
            yield record

    def with_cells(self, text: str, old: Record, new: Record) -> str:
        old_value = json_value(text)
        if isinstance(old_value, dict):
            keys = dict(zip(key_names(list(old_value)), old_value, strict=True))
            new_value = old_value | {keys[str(find_column(keys, column))]: value for column, value in new.items()}
        else:
            new_value = new[BARE_VALUE]
        literals = list(_JSON_STRING.finditer(text))
        old_strings, new_strings = list(_strings(old_value)), list(_strings(new_value))
        if not len(literals) == len(old_strings) == len(new_strings):  # a repeated key, or a number that is now text
            return _dumps(new_value, text)
        pieces: list[str] = []
        done = 0
        for literal, old_string, new_string in zip(literals, old_strings, new_strings, strict=True):
            if new_string != old_string:
                pieces += text[done : literal.start()], _dumps(new_string, literal[0] if "\\u" in literal[0] else text)
                done = literal.end()
        return "".join(pieces) + text[done:]

    def with_new_cell(self, text: str, name: str, value: object) -> str:
        before, _, after = text.rpartition("}")
        members = before.rstrip()
        return f"{members}{', ' * bool(json_value(text))}{json.dumps(name)}: {value}{before[len(members) :]}}}{after}"

    def new(self, record: Record) -> str:
        if not isinstance(label := record.get(self._label), str):
            return json.dumps(record, ensure_ascii=False, default=str)
        typed = None if isinstance(self._first_label, str) else json_value(label.lower())
        return json.dumps({**record, self._label: label if typed is None else typed}, ensure_ascii=False)

    def _lines(self, encoding: str) -> Iterator[RawRecord]:
        assert self._table.path is not None
        newline = ""
        with open_text(self._table.path, encoding) as lines:
            for line, raw in enumerate(lines, 1):
                newline = newline or line_end(raw) or "\n"
                yield RawRecord(line, raw.removesuffix(line_end(raw)), line_end(raw), newline)

    def _document(self, encoding: str) -> Iterator[RawRecord]:
        assert self._table.path is not None
        text, done = read_document(self._table.path, encoding), 0
        taken: set[str | None] = set()
        for number, (span, following) in enumerate(pairwise(chain(record_spans(text, self._table.name), [None])), 1):
            assert span is not None
            before = text[done : span.start]
            lead = before[: before.rfind('"', 0, before.rfind('"'))] if span.key is not None else before
            indent = lead[len(lead.rstrip()) :]
            is_alone = number == 1 and following is None
            separator = "," + (indent or " ") if span.in_array else None if is_alone else indent or "\n"
            if span.key is not None and not taken:
                taken = {each.key for each in record_spans(text, self._table.name)}
            after, new_keys = (
                "" if following else text[span.end :],
                _unused_keys(span.key, taken) if span.key is not None else None,
            )
            yield RawRecord(number, text[span.start : span.end], after, separator, before, new_keys)
            done = span.end


def line_end(line: str) -> str:
    return "\r\n" if line.endswith("\r\n") else line[-1] if line.endswith(("\r", "\n")) else ""


def column_index(columns: list[str], name: str) -> int:
    return columns.index(str(find_column(columns, name)))


def _unused_keys(key: str, taken: set[str | None]) -> Iterator[str]:
    return (new for number in count(2) if (new := f"{key}-{number}") not in taken)


def join_versions(record: RawRecord, versions: list[str], table: Table) -> str:
    """The record's own version, and then those that are added after it."""
    first, *added = versions
    if not added:
        return first
    if record.separator is None:
        raise InputError(
            f"{table.name} is a single JSON object, which has no room for another.",
            "Put it in an array, or give the folder that holds it.",
        )
    if record.new_keys is not None:
        added = [f"{json.dumps(next(record.new_keys))}: {text}" for text in added]
    return record.separator.join([first, *added])


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def _strings(value: Any) -> Iterator[str]:
    """A JSON value's keys and strings, in the order of its source."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in [part for pair in value.items() for part in pair] if isinstance(value, dict) else value:
            yield from _strings(item)


def _dumps(value: Any, like: str) -> str:
    encoded = json.dumps(value, ensure_ascii=like.isascii())
    return re.sub("[\ud800-\udfff]", lambda half: f"\\u{ord(half[0]):04x}", encoded)
