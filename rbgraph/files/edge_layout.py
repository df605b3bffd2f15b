"""Where the edges sit in an edge list: below which line, and in which columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from rbcore.errors import InputError
from rbcore.names import column_key, find_column, require_column
from rbgraph.files.rows import COMMENT_MARKS

NO_WEIGHT = "none"
INDEX_NAMES = ("", "unnamed:_0", "column_1", "index")

_END_NAMES = [
    *(
        (first + end, second + end)
        for end in ("", "_id", "_node", "nodeid")
        for first, second in (("source", "target"), ("from", "to"), ("src", "dst"))
    ),
    *((stem + gap + "1", stem + gap + "2") for stem in ("node", "id", "user", "vertex") for gap in ("", "_")),
    *(("src", "dest"), ("source", "destination"), ("sender", "receiver"), ("node_a", "node_b"), ("u", "v")),
]
_WEIGHT_NAMES = ("weight", "weights", "edge_weight", "w", "value", "count", "strength")
_NUMBER = re.compile(r"[-+]?[\d.,]*\d([eE][-+]?\d+)?")
_MOST_TITLE_ROWS = 20


@dataclass
class EdgeLayout:
    """Lines and columns count from 0.

    Attributes:
        start: How many lines come before the first edge.
        header: The names of the columns; empty if the file gives none.
        width: The most cells that a row may fill.
        titles: The line numbers, from 1, of what precedes the header and is neither empty nor a comment.
        guessed: Whether the ends are neither named as usual nor the first two of a file without a header.
    """

    start: int = 0
    header: list[str] = field(default_factory=list)
    ends: tuple[int, int] = (0, 1)
    weight: int | None = None
    width: int = 2
    titles: list[int] = field(default_factory=list)
    guessed: bool = False

    @property
    def unused(self) -> list[str]:
        """The columns that are not read."""
        names = self.header or [f"column {position + 1}" for position in range(self.width)]
        return [name for position, name in enumerate(names) if name and position not in (*self.ends, self.weight)]


def find_layout(head: list[list[str]], known: pd.Index, weight: str | None, name: str) -> EdgeLayout:
    """Tell the header and any title from the edges, by their names, their look and the `known` ids."""
    lines = [line for line, row in enumerate(head) if any(row) and (row[0] in known or not _is_comment(row))]
    if not lines:
        raise InputError(f"{name} holds no edges.", "Give a file with a source and a target on each line.")
    rows = [head[line] for line in lines]
    above, has_header = _count_rows_above(rows, known)
    extents = (max(place for place, cell in enumerate(row) if cell) + 1 for row in rows[above:] or rows)
    width = Counter(extents).most_common(1)[0][0]
    if width < 2:
        raise InputError(
            f"{name} has one cell on a line, such as {rows[-1][0]!r}.",
            "Give a source and a target on each line, with a comma, a tab or a space between them.",
        )
    if has_header:
        layout = named_layout(rows[above - 1], rows[above:], known, weight, name)
    else:
        thirds = [row[2] for row in rows[above:] if len(row) > 2 and row[2]]
        ends = _likely_ends(list(range(width)), rows[above:], known)
        layout = EdgeLayout(ends=ends, width=width, guessed=ends != (0, 1))
        if weight not in (None, NO_WEIGHT):
            raise InputError(f"{name} has no header, and so no column {weight!r}.", "Its third column is the weight.")
        if width > 2 and 2 not in ends and weight is None and any(map(_NUMBER.fullmatch, thirds)):
            layout.weight = 2
    layout.start = lines[above - 1] + 1 if above else 0
    layout.titles = [line + 1 for line in lines[: above - has_header]]
    return layout


def named_layout(
    header: Sequence[str], body: list[list[str]], known: pd.Index, weight: str | None, name: str
) -> EdgeLayout:
    """The columns of a table that has a header, given its first rows."""
    header = list(header)
    if len(header) < 2:
        raise InputError(f"{name} has only the column {header[0]!r}.", "Give a source and a target column.")
    places = [place for place, column in enumerate(header) if column_key(column) not in _WEIGHT_NAMES]
    counts_rows = column_key(header[0]) in (*INDEX_NAMES, "id", "edge_id") and len({row[0] for row in body}) == len(
        body
    )
    places = places[1:] if counts_rows and len(places) > 2 else places if len(places) > 1 else [0, 1]
    ends = _named_ends(header) or _likely_ends(places, body, known)
    others = [column for position, column in enumerate(header) if position not in ends]
    if weight in (None, NO_WEIGHT):
        found = None if weight else find_column(others, *_WEIGHT_NAMES)
    else:
        found = require_column(header, str(weight), name)
    return EdgeLayout(
        0, header, ends, None if found is None else header.index(found), len(header), guessed=not _named_ends(header)
    )


def _likely_ends(places: list[int], body: list[list[str]], known: pd.Index) -> tuple[int, int]:
    """The first two of some columns, passing over those with hardly any known id."""
    counts = [sum(row[place] in known for row in body if place < len(row)) for place in places]
    likely = [place for place, count in zip(places, counts, strict=True) if count >= 0.1 * max(counts)]
    first, second, *_ = likely if len(likely) > 1 else places
    return first, second


def _named_ends(row: list[str]) -> tuple[int, int] | None:
    keys = [column_key(cell) for cell in row]
    return next(((keys.index(a), keys.index(b)) for a, b in _END_NAMES if a in keys and b in keys), None)


def _is_comment(row: list[str]) -> bool:
    return row[0].startswith((*COMMENT_MARKS, "sep="))


def _count_rows_above(rows: list[list[str]], known: pd.Index) -> tuple[int, bool]:
    """How many rows precede the edges, and whether the last of them is a header."""
    for count, row in enumerate(rows[:_MOST_TITLE_ROWS], 1):
        if (ends := _named_ends(row)) and not any(row[end] in known for end in ends):
            return count, True
    body = rows[len(rows) // 2 :][-100:]
    width = Counter(map(len, body)).most_common(1)[0][0]
    columns = zip(*(row for row in body if len(row) == width), strict=True)
    numeric = [place for place, cells in enumerate(columns) if all(map(_NUMBER.fullmatch, cells))]

    uses = Counter(cell for row in {tuple(row) for row in rows} for cell in row[:2])

    def has_known_end(row: list[str]) -> bool:
        return any(cell in known for cell in row[:3])

    mostly_known = sum(map(has_known_end, body)) >= 0.9 * len(body)

    def is_edge(row: list[str]) -> bool:
        words = [place for place in numeric if place < len(row) and not _NUMBER.fullmatch(row[place])]
        if sum(map(bool, row)) < 2:
            return False
        recurs = not words and any(uses[cell] > 1 for cell in row[:2])
        return has_known_end(row) or recurs or not (words or (mostly_known and 0 not in numeric))

    count = next((count for count, row in enumerate(rows[:_MOST_TITLE_ROWS]) if is_edge(row)), 0)
    return count, count > 0 and len(rows[count - 1]) == width and sum(map(bool, rows[count - 1])) >= 2
