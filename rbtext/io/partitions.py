"""Divides the files of a corpus into partitions that can be read independently.

The partitions depend on the files alone, so a corpus comes in the same batches wherever they are read.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rbcore.errors import InputError
from rbcore.io.file_ranges import FileRange, line_ranges, row_group_ranges
from rbcore.io.json_records import is_json_document
from rbcore.io.table_reader import TABLE_KINDS
from rbcore.io.text_files import CODECS, MAX_DETECTED_BYTES, MAX_LINE_BYTES, find_encoding, format_suffix
from rbtext.io.corpus_layout import CorpusLayout
from rbtext.io.plain_text import text_chunks

PARTITION_BYTES = 24_000_000  # a whole number of batches, of plain text and of tables
MIN_SPLIT_BYTES = MAX_DETECTED_BYTES  # a smaller file would be read whole to detect its encoding
_MAX_FILES, _MAX_WHOLE_FILES = 8, 5000  # a file of many documents is at least one batch
_COMPRESSION_RATIO = 3


@dataclass(frozen=True)
class Partition:
    """Some whole files, or a `span` of one. `size` estimates their uncompressed bytes."""

    files: Sequence[Path]
    size: int = 0
    span: FileRange | None = None

    @property
    def continues_file(self) -> bool:
        return bool(self.span and self.span.start)

    def after(self, rows: int) -> "Partition":
        return replace(self, span=self.span and self.span.after(rows))

    def count_rows(self) -> int:
        """The lines or rows by which the numbers of the file's next partition are higher."""
        return self.span.count_rows(self.files[0]) if self.span else 0


def partition_corpus(layout: CorpusLayout) -> Iterator[Partition]:
    """The partitions in the corpus's order. Data in memory is one partition without files."""
    max_files = _MAX_WHOLE_FILES if layout.whole_files else _MAX_FILES
    files: list[Path] = []
    total = 0
    for path in layout.files:
        size, spans = _measure(path, layout)
        if files and (len(spans) > 1 or total + size > PARTITION_BYTES or len(files) == max_files):
            yield Partition(files, total)
            files, total = [], 0
        if len(spans) > 1:
            yield from (Partition([path], span.size, span) for span in spans)
        else:
            files.append(path)
            total += size
    if files or not layout.files:
        yield Partition(files, total)


def _measure(path: Path, layout: CorpusLayout) -> tuple[int, Sequence[FileRange]]:
    """A file's size and ranges. A faulty file is left whole, for its reader to skip or to name the fault."""
    kind = TABLE_KINDS.get(format_suffix(path)) if layout.is_table else "plain"
    try:
        size = path.stat().st_size
        if path.suffix.lower() in CODECS:
            return _COMPRESSION_RATIO * size, []
        if kind == "parquet":
            groups = row_group_ranges(path, PARTITION_BYTES)
            return sum(span.size for span in groups), groups
        if size < MIN_SPLIT_BYTES or not _is_line_based(path, kind, layout.encoding):
            return size, []
        return size, line_ranges(path, find_encoding(path, layout.encoding), PARTITION_BYTES, MAX_LINE_BYTES)
    except (OSError, InputError):
        return 0, []


def _is_line_based(path: Path, kind: str | None, encoding: str | None) -> bool:
    """A CSV file is not: whether a line feed is inside quotes depends on all that comes before it."""
    if kind == "plain":
        return next(text_chunks(path, encoding), None) is not None  # it raises unless the file starts as text
    return kind == "json" and not is_json_document(path, encoding)
