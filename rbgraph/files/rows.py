"""The cells of a text file that is cut by commas, semicolons, tabs, bars or runs of spaces."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rbcore.errors import InputError
from rbcore.files import layout
from rbcore.files.text import open_text

SPACES = " "
COMMENT_MARKS = ("#", "%", "//", "```")

_BLOCK_CHARACTERS = 2**22
# networkx ends each line of an edge list with the edge's attributes, as a dict.
_DICT = r"\{(?:'.*)?\}\s*$"
_DICT_WEIGHT = r"\{(?:.*, )?'weight': (?:np\.\w+\()?([^,})]+).*\}\s*$"


class Rows:
    """A file's rows. Cells are stripped of spaces, and a row's number is its line."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path, self.encoding = path, encoding
        with open_text(path, encoding) as stream:
            lines = list(islice(stream, 5 * layout.HEAD_ROWS))
        self.has_dicts = any(re.search(_DICT, line) for line in lines)
        plain = [re.sub(_DICT, "", line) for line in lines]
        uncommented = [line for line in plain if line.strip() and not line.lstrip().startswith(COMMENT_MARKS)]
        self.separator = _find_separator(uncommented or plain)
        self.head: list[list[str]] = self._split(lines, 1).to_pylist()

    def blocks(self) -> Iterator[tuple[int, pa.ListArray]]:
        """Some megabytes of rows at a time, with the line of the first."""
        line = 1
        with open_text(self.path, self.encoding) as stream:
            while lines := stream.readlines(_BLOCK_CHARACTERS):
                yield line, self._split(lines, line)
                line += len(lines)

    def _split(self, lines: list[str], first: int) -> pa.ListArray:
        text = pa.array(lines, pa.string())
        if self.has_dicts:
            text = pc.replace_substring_regex(pc.replace_substring_regex(text, _DICT_WEIGHT, r"\1"), _DICT, "1")
        if self.separator == SPACES:
            text = pc.utf8_trim_whitespace(pc.replace_substring_regex(text, r"\s#(\s.*)?\s*$", ""))
        if pc.any(pc.match_substring(text, '"')).as_py():
            cells = [self._unquote(line, number) for number, line in enumerate(text.to_pylist(), first)]
            rows = pa.array(cells, pa.list_(pa.string()))
        elif self.separator == SPACES:
            rows = pc.ascii_split_whitespace(text)
        else:
            rows = pc.split_pattern(text, self.separator)
        return pa.ListArray.from_arrays(rows.offsets, pc.utf8_trim_whitespace(rows.values))

    def _unquote(self, line: str, number: int) -> list[str]:
        line = line.replace("\t", SPACES) if self.separator == SPACES else line
        try:
            cells = next(csv.reader([line.rstrip("\r\n") + "\n"], delimiter=self.separator, skipinitialspace=True), [])
            if cells and cells[-1].endswith("\n") and not line.lstrip().startswith(COMMENT_MARKS):
                raise csv.Error("a quote does not close on it")
            return cells
        except csv.Error as error:
            raise InputError(f"Line {number} of {self.path} cannot be read: {error}.", "Mend that line.") from error


def column(rows: pa.ListArray, position: int) -> pa.Array:
    """One cell of each row; empty where a row is shorter."""
    offsets = rows.offsets.to_numpy()
    places = offsets[:-1] + position
    return rows.values.take(pa.array(places, mask=places >= offsets[1:])).fill_null("")


def filled_cells(rows: pa.ListArray) -> np.ndarray:
    """How many cells of each row hold something."""
    filled = np.append(0, np.cumsum(pc.binary_length(rows.values).to_numpy() > 0))
    return np.diff(filled[rows.offsets.to_numpy()])


def _find_separator(lines: list[str]) -> str:
    """The separator that gives most lines one number of cells. Spaces come last, because ids may hold them."""
    lines = [re.sub(r'"[^"]*"', "x", line).strip(" \r\n") for line in lines]

    def fit(separator: str) -> float:
        counts = Counter(line.count(separator) for line in lines if separator in line)
        return max(counts.values(), default=0) + counts.total()

    # In "1 2 0,5" the comma is a decimal mark.
    spaced_numbers = sum(bool(re.fullmatch(r"\w+ +\w+ +\d+(,\d+)?", line)) for line in lines) >= 0.9 * len(lines)
    best = max(("\t", ";", "|", ","), key=fit)
    return SPACES if spaced_numbers or fit(best) <= len(lines) else best
