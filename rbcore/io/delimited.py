"""Splits the lines of a CSV or TSV file into cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from rbcore.errors import InputError
from rbcore.io.cell_grid import NumberedRow
from rbcore.io.delimited_layout import HEAD_ROWS, SPACES, find_separator, parse_separator
from rbcore.io.table import Table
from rbcore.io.text_files import MAX_LINE_BYTES

_BARE_NA = "A bare NA among quoted text counts as missing, as R writes it. To count it as a value, give --missing none."


def delimited_rows(lines: Iterator[str], table: Table, fallback: str | None = None) -> Iterator[NumberedRow]:
    """Yield each row with the number of its first line, and record the separator on `table`.

    Args:
        fallback: The separator of a file in which none is found; by default a tab or a comma, as its name says.
    """
    csv.field_size_limit(MAX_LINE_BYTES)
    options, line = table.options, 1
    for title in islice(lines, max((options.header_row or 0) - 1, 0)):  # not parsed, since it may hold anything
        yield line, [title.strip()]
        line += 1
    head = list(islice(lines, HEAD_ROWS))
    fallback = fallback or ("\t" if ".tsv" in Path(table.name).name.lower() else ",")
    table.separator = separator = parse_separator(options.sep) if options.sep else find_separator(head, fallback)
    first_row = next((text for text in head if separator in text), "".join(head[:1]))
    table.padded = separator == SPACES or first_row.count(separator) == first_row.count(separator + " ") > 0
    lines = chain(head, lines)
    if options.reads_as_missing("NA") and re.fullmatch(rf'("[^"]*"{re.escape(separator)}?)+\s*', first_row):
        lines = _without_bare_na(lines, table)
    try:
        for count, row in _split(lines, head, table):
            yield line, row
            line += count
    except csv.Error as error:
        where = (
            f"within the limit of {MAX_LINE_BYTES:,} characters" if "limit" in str(error) else "at the end of its cell"
        )
        raise InputError(
            f"The row at line {line} of {table.name} has a quote that does not close {where}.",
            'Close the quote, or write a quote inside a quoted cell as "".',
        ) from error


def _split(lines: Iterator[str], head: list[str], table: Table) -> Iterator[tuple[int, list[str]]]:
    """Yield the number of lines that each row spans, and its cells."""
    separator = str(table.separator)
    if len(separator) > 1:
        yield from ((1, line.rstrip("\r\n").split(separator)) for line in lines)
    elif separator == "\t":
        yield from _split_tabs(lines, Counter(line.count("\t") for line in head if "\t" in line), table.padded)
    else:
        if separator == SPACES:
            lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
        reader, done = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=table.padded), 0
        for row in reader:
            yield reader.line_num - done, row
            done = reader.line_num


def _split_tabs(lines: Iterator[str], tab_counts: Counter[int], padded: bool) -> Iterator[tuple[int, list[str]]]:
    """Split tab-separated lines. Many programs write them without quoting, so a cell may simply begin with a quote.

    A quote therefore joins two lines only if they are not both whole rows.
    """
    tabs = max(tab_counts, key=lambda count: (tab_counts[count], count), default=0)
    lookahead: list[str] = []
    while line := lookahead.pop() if lookahead else next(lines, ""):
        cells = line.rstrip("\r\n").split("\t")
        cells = [cell.lstrip(" ") for cell in cells] if padded else cells
        if '"' not in line:
            yield 1, cells
            continue
        lookahead += [] if lookahead else islice(lines, 1)
        is_whole = len(cells) > tabs and (not lookahead or lookahead[0].count("\t") >= tabs > 0)
        following = () if is_whole else chain((lookahead.pop() for _ in lookahead[:]), lines)
        reader = csv.reader(chain([line], following), delimiter="\t", strict=True, skipinitialspace=padded)
        try:
            row = next(reader)
        except csv.Error:
            if reader.line_num > 1:
                raise
            row = cells
        yield reader.line_num, cells if len(row) <= tabs < len(cells) else row


def _without_bare_na(lines: Iterator[str], table: Table) -> Iterator[str]:
    """Empty each unquoted NA. R quotes all text, so that is its missing value."""
    separator = re.escape(str(table.separator))
    bare, in_quotes = re.compile(rf"(?<![^{separator}])NA(?![^{separator}\r\n])"), 0
    for line in lines:
        parts = line.split('"')
        if any(map(bare.search, parts[in_quotes::2])):
            parts[in_quotes::2] = [bare.sub('""', part) for part in parts[in_quotes::2]]
            table.note(_BARE_NA)
        yield '"'.join(parts)
        in_quotes ^= line.count('"') % 2
