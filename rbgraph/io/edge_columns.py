"""Detects an edge list's header, and which of its columns hold the endpoints and the weights."""

import re
from collections import Counter
from dataclasses import dataclass, field

import pandas as pd

from rbcore.errors import InputError
from rbcore.io.delimited_layout import extent, find_first_row, has_header, is_number
from rbcore.names import column_key, find_column, require_column
from rbgraph.io.bipartite import bipartite_columns
from rbgraph.io.cell_rows import RowReader, TextRowReader, commented_names
from rbgraph.io.graph_options import NO_WEIGHT, REPEATS, GraphOptions

INDEX_NAMES = ("", "unnamed:_0", "column_1", "index")

_ENDPOINT_NAMES = [
    *(
        (first + end, second + end)
        for end in ("", "_id", "_node", "nodeid", "nid")
        for first, second in (("source", "target"), ("from", "to"), ("src", "dst"), ("src", "tgt"))
    ),
    *((stem + gap + "1", stem + gap + "2") for stem in ("node", "id", "user", "vertex") for gap in ("", "_")),
    *(("src", "dest"), ("source", "destination"), ("sender", "receiver"), ("node_a", "node_b"), ("u", "v")),
]
_WEIGHT_NAMES = ("weight", "weights", "edge_weight", "w", "value", "count", "strength")
# Unix time in seconds or finer, a date as YYYYMMDD, or a year.
_TIME = re.compile(r"([3-9]\d{8}|[12]\d{9})(\d{3})*(\.\d+)?|(19|20)\d\d([01]\d[0-3]\d)?|\d\.\d+e\+09")
_MAX_TITLE_ROWS = 20


@dataclass
class EdgeLayout:
    """Where the edges are in a file or table. Lines and columns count from 0.

    Attributes:
        start: The number of lines before the first edge.
        header: The names of the columns; empty if the file gives none.
        ends: The columns of the sources and of the targets.
        weight: The column of the weights, if there is one.
        width: The largest number of cells that a row may fill.
        titles: The line numbers, from 1, of the lines above the header that are neither empty nor comments.
        is_inferred: Whether `ends` is neither a pair of standard names nor the first two columns of a headerless file.
    """

    start: int = 0
    header: list[str] = field(default_factory=list)
    ends: tuple[int, int] = (0, 1)
    weight: int | None = None
    width: int = 2
    titles: list[int] = field(default_factory=list)
    is_inferred: bool = False

    @property
    def names(self) -> list[str]:
        return self.header or [f"column {position + 1}" for position in range(self.width)]

    @property
    def end_names(self) -> list[str]:
        return [self.names[end] for end in self.ends]

    @property
    def unused(self) -> list[str]:
        """The columns that are not read."""
        return [name for position, name in enumerate(self.names) if name and position not in (*self.ends, self.weight)]


def detect_layout(reader: RowReader, options: GraphOptions) -> EdgeLayout:
    """Detect the layout from the reader's first rows."""
    lines, rows, name = reader.data_lines(), reader.data_rows(), reader.table.name
    if not rows:
        raise InputError(f"{name} holds no edges.", "Give a file with a source and a target on each line.")
    first = find_start_row(reader)
    is_header = bool(reader.header_row) or (reader.header_row is None and _is_header(rows[first:], reader.known_ids))
    body = rows[first + is_header :]
    width = Counter(map(extent, body or rows)).most_common(1)[0][0]
    if width < 2 and not (is_header and extent(rows[first]) > 1):
        raise InputError(
            f"{name} has one cell on a line, such as {rows[-1][0]!r}.",
            "Give a source and a target on each line, and name what separates them with --sep.",
        )
    commented = commented_names(reader.comments, reader.separator) if isinstance(reader, TextRowReader) else []
    if is_header:
        layout = _header_layout(reader, rows[first], body, options)
    elif len(commented) == width and named_endpoints(commented) and reader.header_row is None:
        layout = _header_layout(reader, commented, body, options)
    else:
        layout = _headerless_layout(reader, body, width, options)
    layout.start = lines[first] + is_header
    layout.titles = [line + 1 for line in lines[:first]]
    if not is_header and _is_size_line(reader, rows[first:], layout.start):
        reader.table.note(f"Line {layout.start + 1} of {name} was read as the numbers of nodes and edges.")
        layout.start += 1
    return layout


def find_start_row(reader: RowReader) -> int:
    """The index, among the reader's data lines, of the header or else of the first row below any titles."""
    lines, rows, name = reader.data_lines(), reader.data_rows(), reader.table.name
    if reader.header_row:
        if reader.header_row - 1 not in lines:
            raise InputError(f"Line {reader.header_row} of {name} holds no header.", "Count --header-row from 1.")
        return lines.index(reader.header_row - 1)
    for index, row in enumerate(rows[:_MAX_TITLE_ROWS]):
        if len(row) > 1 and all(cell in reader.known_ids or is_number(cell) for cell in row[:2]):
            return min(index, _first_row_below_titles(rows))
        if named_endpoints(row):
            return index
    return _first_row_below_titles(rows)


def _header_layout(reader: RowReader, header: list[str], body: list[list[str]], options: GraphOptions) -> EdgeLayout:
    """The layout of a table that has a header. `body` holds its first rows."""
    name = reader.table.name
    if len(header) < 2:
        raise InputError(f"{name} has only the column {header[0]!r}.", "Give a source and a target column.")
    candidates = [index for index, column in enumerate(header) if column_key(column) not in _WEIGHT_NAMES]
    is_index = column_key(header[0]) in (*INDEX_NAMES, "id", "edge_id")
    if is_index and len({row[0] for row in body}) == len(body) and len(candidates) > 2:
        del candidates[0]
    ends = _detect_endpoints(candidates if len(candidates) > 1 else [0, 1], body, reader.known_ids)
    distinct = [len({row[index] for row in body if index < len(row)}) for index in range(len(header))]
    # Columns of ratings can look like known ids, but they take fewer values than the real ends.
    if (
        options.bipartite
        and candidates[1:]
        and max(distinct[end] for end in ends) < min(distinct[end] for end in candidates[:2])
    ):
        ends = candidates[0], candidates[1]
    if (kinds := bipartite_columns(header)) and (options.bipartite or set(kinds) & set(ends)):
        ends = kinds
    standard_ends = _standard_endpoints(header)
    layout = EdgeLayout(header=header, ends=standard_ends or ends, width=len(header), is_inferred=not standard_ends)
    if options.weight not in (None, NO_WEIGHT) and (options.weight != REPEATS or find_column(header, REPEATS)):
        layout.weight = header.index(require_column(header, str(options.weight), name))
    elif options.weight is None and (weight_column := find_column(layout.unused, *_WEIGHT_NAMES)):
        layout.weight = header.index(weight_column)
    return layout


def named_endpoints(row: list[str]) -> tuple[int, int] | None:
    """The columns of the endpoints, if the row names them as in `source,target` or `user,movie`."""
    return _standard_endpoints(row) or bipartite_columns(row)


def _headerless_layout(reader: RowReader, body: list[list[str]], width: int, options: GraphOptions) -> EdgeLayout:
    """The layout of a file without a header. A numeric third column holds weights, unless it looks like times."""
    name = reader.table.name
    is_fixed = options.bipartite or reader.declared.konect
    ends = (0, 1) if is_fixed else _detect_endpoints(list(range(width)), body, reader.known_ids)
    layout = EdgeLayout(ends=ends, width=width, is_inferred=ends != (0, 1))
    third_cells = [row[2] for row in body if len(row) > 2 and row[2]]
    if options.weight not in (None, NO_WEIGHT, REPEATS):
        weight_column = find_column(layout.unused, str(options.weight), f"column {options.weight}")
        if weight_column is None:
            raise InputError(
                f"{name} has no header, and so no column {options.weight!r}.",
                "Give the number of the column of weights, as in --weight 3.",
            )
        layout.weight = layout.names.index(weight_column)
    elif width > 2 and 2 not in ends and options.weight is None and any(map(is_number, third_cells)):
        if reader.declared.weighted is not None:
            layout.weight = 2 if reader.declared.weighted else None
        elif all(map(_TIME.fullmatch, third_cells)):
            reader.table.note(f"The third column of {name} was read as times. If it holds weights, give --weight 3.")
        else:
            layout.weight = 2
            reader.table.note(f"The third column of {name} was read as weights. If it is not, give --weight none.")
    return layout


def _detect_endpoints(candidates: list[int], body: list[list[str]], known_ids: pd.Index) -> tuple[int, int]:
    """The first two of the candidate columns, passing over those that hold hardly any known id."""
    cells = {index: [row[index] for row in body if index < len(row)] for index in candidates}
    counts = [sum(cell in known_ids for cell in cells[index]) for index in candidates]
    likely = [index for index, count in zip(candidates, counts, strict=True) if count >= 0.1 * max(counts)]
    first, second, *_ = likely if len(likely) > 1 else candidates
    # In user,item,rating files, ratings can look like user ids, but the items take more values.
    following = candidates[candidates.index(first) + 1]
    return first, following if len(set(cells[following])) > len(set(cells[second])) else second


def _standard_endpoints(row: list[str]) -> tuple[int, int] | None:
    keys = [column_key(cell) for cell in row]
    return next(((keys.index(a), keys.index(b)) for a, b in _ENDPOINT_NAMES if a in keys and b in keys), None)


def _first_row_below_titles(rows: list[list[str]]) -> int:
    """The first data row. A title line that splits on spaces into more cells than any edge row is skipped too."""
    width = max(map(extent, rows[len(rows) // 2 :]))
    first = find_first_row(rows)
    while first < len(rows) // 2 and extent(rows[first]) > width and has_header(rows[first], rows[len(rows) // 2 :]):
        first += 1
    return first


def _is_header(rows: list[list[str]], known_ids: pd.Index) -> bool:
    first, body = rows[0], rows[1:]
    if ends := named_endpoints(first):
        return not any(first[end] in known_ids for end in ends)
    return (not first[0] and len(first) > 2 and all(first[1:])) or bool(has_header(first, body, known_ids))


def _is_size_line(reader: RowReader, rows: list[list[str]], start: int) -> bool:
    """Whether the first row counts the `nodes edges` below it or, as in Matrix Market, `nodes nodes edges`."""
    cells = [*rows[0][: extent(rows[0])], *(cell for row in rows[1:] for cell in row[:2])]
    if len(rows) < 6 or not all(cell.isdecimal() and len(cell) < 16 for cell in cells):
        return False
    numbers = list(map(int, cells))
    *sizes, edges = numbers[: extent(rows[0])]
    is_shaped = (len(sizes) == 1 and edges > sizes[0]) or (len(sizes) == 2 and sizes[0] == sizes[1])
    return is_shaped and max(numbers[len(sizes) + 1 :]) <= sizes[0] and reader.count(start + 1, edges) == edges
