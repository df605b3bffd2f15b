"""Splits a large file into ranges that can be read independently: whole lines, or Parquet row groups."""

import codecs
import mmap
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

# In these, a byte 10 is always a line feed, and what follows it can be decoded without what came before.
_SPLITTABLE_ENCODINGS = ("utf-8", "utf-8-sig", "ascii", "cp1252", "iso8859-1")


@dataclass(frozen=True)
class FileRange(ABC):
    """The part of a file from `start` up to `stop`.

    Attributes:
        size: Its bytes, uncompressed.
        first: The number that a reader gives to its first line or row.
    """

    start: int
    stop: int
    size: int
    first: int = 1

    def after(self, rows: int) -> Self:
        """The same range, numbered to follow that many lines or rows."""
        return replace(self, first=rows + 1)

    @abstractmethod
    def count_rows(self, path: Path) -> int:
        """The lines or rows by which the numbers of the next range are higher."""


class LineRange(FileRange):
    """Whole lines of an uncompressed text file. `start` and `stop` count bytes."""

    def read(self, path: Path) -> bytes:
        with path.open("rb") as stream:
            stream.seek(self.start)
            return stream.read(self.size)

    def encoding(self, of_file: str) -> str:
        """Only the file's start has a byte order mark."""
        return "utf-8" if self.start and codecs.lookup(of_file).name == "utf-8-sig" else of_file

    def count_rows(self, path: Path) -> int:
        """Its line ends, of any convention. Only the file's last line may lack one."""
        content = self.read(path)
        returns = content.count(b"\r") - content.count(b"\r\n") if b"\r" in content else 0
        return int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n"))) + returns


@dataclass(frozen=True)
class RowGroupRange(FileRange):
    """Row groups of a Parquet file, which `start` and `stop` count."""

    rows: int = 0

    def count_rows(self, path: Path) -> int:
        return self.rows


def line_ranges(path: Path, encoding: str, size: int, max_line_bytes: int) -> list[LineRange]:
    """Ranges of `size` bytes and the rest of a line. Empty if the encoding or the line ends forbid it."""
    if codecs.lookup(encoding).name not in _SPLITTABLE_ENCODINGS or not path.stat().st_size:
        return []
    with path.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as content:
        bounds = [0]
        while (target := bounds[-1] + size - 1) < len(content) - 1:
            end = content.find(b"\n", target, target + max_line_bytes) + 1
            if not end and target + max_line_bytes < len(content):
                return []
            bounds.append(end or len(content))
        bounds += [len(content)] * (bounds[-1] < len(content))
    return [LineRange(start, stop, stop - start) for start, stop in pairwise(bounds)]


def row_group_ranges(path: Path, size: int) -> list[RowGroupRange]:
    """Ranges of row groups that just reach `size` bytes, uncompressed. Empty if the file is damaged."""
    import pyarrow.parquet

    try:
        with path.open("rb") as stream:
            metadata = pyarrow.parquet.read_metadata(stream)
    except (pa.ArrowException, ValueError):
        return []
    ranges, start, total, rows = [], 0, 0, 0
    for stop in range(1, metadata.num_row_groups + 1):
        group = metadata.row_group(stop - 1)
        total, rows = total + group.total_byte_size, rows + group.num_rows
        if total >= size or stop == metadata.num_row_groups:
            ranges.append(RowGroupRange(start, stop, total, rows=rows))
            start, total, rows = stop, 0, 0
    return ranges
