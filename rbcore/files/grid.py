"""Rows of cells, from a delimited file or a sheet, become a table's header and body."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import pandas as pd

from rbcore.errors import InputError
from rbcore.files import layout
from rbcore.files.formulas import unguard
from rbcore.files.table import EMPTY_ROW, TITLE_ROW, Table, column_names
from rbcore.wording import listed

NumberedRow = tuple[int, list[str]]

_BATCH_CHARACTERS = 8_000_000
_TOTAL = re.compile(r"(grand |sub)?(totals?|sum|summe|gesamt):?", re.IGNORECASE)
_UNIT = re.compile(r"-|[(\[].{0,12}[)\]]|years?|%|[kmc]?[gm]|usd|eur|[$€£]", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?[\d., ]*\d")


def grid_batches(rows: Iterable[NumberedRow], table: Table) -> Iterator[pd.DataFrame]:
    """Yield the body in batches indexed by line, and note on `table` its header and each line that is left out."""
    rows, name, skipped = iter(rows), table.name, table.skipped
    head = list(islice(rows, layout.HEAD_ROWS))
    cells = [row for _, row in head]
    if all(map(layout.is_blank, cells)):
        return
    start = layout.find_header(cells)
    header = cells[start]
    if layout.looks_like_data(header, cells[start + 1 :]):
        raise InputError(
            f"{name} seems to have no header: line {head[start][0]} ({listed(header, 4)}) reads like the rows below.",
            "Add a first row that names the columns.",
        )
    titles = [line for line, row in head[:start] if not layout.is_blank(row)]
    if titles:
        skipped[TITLE_ROW] = titles
    body = head[start + 1 :]
    if len(body) > 2 and _is_units(body[0][1], body[1][1]):
        skipped["a row of units"] = [body.pop(0)[0]]
    # Columns without a name count only where most rows use them: a stray cell marks a broken row instead.
    width = len(header)
    while sum(not layout.is_blank(row[width:]) for _, row in body) * 2 > len(body) > 2:
        width += 1
    if width > len(header):
        raise InputError(
            f"The header of {name} (line {head[start][0]}) has {len(header)} cells, but most rows have {width}.",
            "Name every column, and quote the cells that hold the separator.",
        )
    names = column_names(unguard(pd.Series(header, dtype="str")))
    table.header, table.header_line = names, head[start][0]
    unnamed = [name for name, cell in zip(names, header, strict=True) if not cell.strip()]
    unused = [name for name in unnamed if all(layout.is_blank(row[names.index(name) :][:1]) for _, row in body)]
    for lines, batch in _in_batches(_data_rows(chain(body, rows), header, skipped)):
        frame = pd.DataFrame(batch, index=lines, columns=names, dtype="str").drop(columns=unused)
        yield frame.apply(lambda column: unguard(column.mask(column.str.strip() == "")))


def _data_rows(rows: Iterable[NumberedRow], header: list[str], skipped: dict[str, list[int]]) -> Iterator[NumberedRow]:
    width = len(header)
    held: NumberedRow | None = None  # one row behind, because only the last can be a totals row
    for line, row in rows:
        if layout.is_blank(row):
            reason = EMPTY_ROW
        elif len(row) > width and not layout.is_blank(row[width:]):
            reason = "more cells than the header"
        elif row == header:
            reason = "the header again"
        elif row[0] == "```" and layout.is_blank(row[1:]):
            reason = EMPTY_ROW
        else:
            if held:
                yield held
            held = line, row if len(row) == width else (row + [""] * width)[:width]
            continue
        skipped.setdefault(reason, []).append(line)
    if held and _is_total(held[1]):
        skipped["a totals row"] = [held[0]]
    elif held:
        yield held


def _in_batches(rows: Iterable[NumberedRow]) -> Iterator[tuple[list[int], list[list[str]]]]:
    lines, batch, size = [], [], 0
    for line, row in rows:
        lines.append(line)
        batch.append(row)
        size += sum(map(len, row)) + 8 * len(row)
        if size > _BATCH_CHARACTERS:
            yield lines, batch
            lines, batch, size = [], [], 0
    if batch:
        yield lines, batch


def _is_total(row: list[str]) -> bool:
    words = [cell.strip() for cell in row if cell.strip() and not _NUMBER.fullmatch(cell.strip())]
    return len(row) > 1 and len(words) == 1 and bool(_TOTAL.fullmatch(words[0]))


def _is_units(row: list[str], below: list[str]) -> bool:
    pairs = [(cell.strip(), value.strip()) for cell, value in zip(row, below, strict=False) if cell.strip()]
    return bool(pairs) and all(_UNIT.fullmatch(cell) and _NUMBER.fullmatch(value) for cell, value in pairs)
