"""Reads plain text files, in which either each line or each file is a document."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from rbcore.errors import InputError
from rbcore.io.file_ranges import FileRange
from rbcore.io.table import EMPTY_ROW
from rbcore.io.text_files import open_text
from rbtext.io.corpus_layout import CorpusLayout
from rbtext.io.corpus_options import BATCH_CHARACTERS, MAX_TEXT_LINE_BYTES
from rbtext.io.memory_corpus import in_batches
from rbtext.io.skip_log import SkipLog

_MAX_BATCH_LINES = 150_000


def text_chunks(path: Path, encoding: str | None, span: FileRange | None = None) -> Iterator[tuple[int, str]]:
    """The file, or a span of it, in chunks of whole lines, each with the number of its first line."""
    with open_text(path, encoding, MAX_TEXT_LINE_BYTES, span) as stream:
        first, chunk = span.first if span else 1, ""
        while following := stream.read(BATCH_CHARACTERS) + stream.readline():
            if not (chunk or span) and following.count("\0", 0, 4096) > 10:
                raise InputError(f"{path} is not a text file.", "Give text, CSV, TSV, JSON Lines, Parquet or xlsx.")
            first, chunk = first + _line_breaks(chunk), following
            yield first, chunk


def _line_breaks(text: str) -> int:
    return text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)


def split_lines(text: str) -> pd.Series:
    """The lines with their ends, without making a Python string of each."""
    content = np.frombuffer(text.encode(), np.uint8)
    ends = content == ord("\n")
    if "\r" in text:
        ends[:-1] |= (content[:-1] == ord("\r")) & ~ends[1:]
    offsets = np.concatenate([[0], np.flatnonzero(ends[:-1]) + 1, [len(content)]])
    lines = pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(content))
    return pd.Series(lines, dtype="str")


def plain_frames(
    layout: CorpusLayout, files: Sequence[Path], span: FileRange | None, skipped: SkipLog
) -> Iterator[pd.DataFrame]:
    """Batches of `file`, `line` and `text`. Every line costs memory to count, so their number is limited too."""
    chunks = _file_chunks(layout, files, span, skipped)
    if layout.whole_files:
        yield from (pd.DataFrame(batch, columns=["file", "line", "text"]) for batch in in_batches(chunks))
        return
    for file, first, chunk in chunks:
        texts = split_lines(chunk)
        for start in range(0, len(texts), _MAX_BATCH_LINES):
            part = texts.iloc[start : start + _MAX_BATCH_LINES]
            yield pd.DataFrame({"file": file, "line": part.index + first, "text": part})


def _file_chunks(
    layout: CorpusLayout, files: Sequence[Path], span: FileRange | None, skipped: SkipLog
) -> Iterator[tuple[str, int, str]]:
    """In a folder, a file that is empty or unreadable from its start is skipped."""
    for path in files:
        name, line = layout.file_name(path), 0
        try:
            for line, chunk in text_chunks(path, layout.encoding, span):
                yield name, line, chunk
        except InputError as error:
            if line or span or not layout.is_folder:
                raise
            skipped.add("has a line past the limit" if "the limit" in error.cause else "cannot be read as text", name)
        else:
            if not line and layout.is_folder:
                skipped.add(EMPTY_ROW, name)
