"""Plain text files: one document a line, or one document a file."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from rbcore.errors import InputError
from rbcore.files.text import open_text

BATCH_CHARACTERS = 6_000_000
_LINES_TRIED = 2000


def line_batches(path: Path, encoding: str | None) -> Iterator[tuple[int, list[str]]]:
    """Lines with their ends, each batch after the number of its first."""
    with open_text(path, encoding) as stream:
        first = 1
        while lines := stream.readlines(BATCH_CHARACTERS):
            if first == 1 and "".join(lines[:100]).count("\0") > 10:
                raise InputError(f"{path} is not a text file.", "Give text, CSV, TSV, JSON Lines, Parquet or xlsx.")
            yield first, lines
            first += len(lines)


def is_wrapped_prose(path: Path, encoding: str | None) -> bool:
    """Whether lines break at a margin, in mid-sentence, between empty lines: a book rather than a list of texts."""
    with open_text(path, encoding) as stream:
        lines = [line.rstrip() for line in islice(iter(lambda: stream.readline(1000), ""), _LINES_TRIED)]
    widths = [len(line) for line in lines if line]
    if len(widths) < 10 or not 0.02 < 1 - len(widths) / len(lines) < 0.45:
        return False
    margin = np.quantile(widths, 0.9)
    broken = sum(len(line) > 0.8 * margin and line[-1] not in '.!?"”' for line in lines)
    return bool(margin <= 130 and broken > 0.4 * len(widths))
