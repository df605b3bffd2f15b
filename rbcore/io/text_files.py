"""Opens text files for reading and writing, with their encoding and any compression."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO

import chardet
import pyarrow as pa

from rbcore.errors import InputError, first_line
from rbcore.io.atomic import atomic_path
from rbcore.io.file_ranges import FileRange, LineRange
from rbcore.io.long_lines import MIB, LimitedLines, require_short_lines

MAX_LINE_BYTES = 64 * MIB
_MAX_EXPANSION = 100

_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16"]
CODECS = {".gz": "gzip", ".zst": "zstd", ".zstd": "zstd", ".bz2": "bz2"}
MAX_DETECTED_BYTES = 64 * 2**20
_BUFFER_BYTES, _HEAD_BYTES = 2**18, 4096


def format_suffix(path: Path) -> str:
    """Return the extension that names the format: `.csv` for both `a.CSV` and `a.csv.gz`."""
    return (path.with_suffix("") if path.suffix.lower() in CODECS else path).suffix.lower()


def find_encoding(path: Path, encoding: str | None = None) -> str:
    """The given encoding, else the detected one. A file too large to look at whole is taken to be Unicode."""
    if encoding:
        return encoding
    with reading_file(path), _open_bytes(path) as stream:
        large = path.stat().st_size >= MAX_DETECTED_BYTES
        data = stream.read(_HEAD_BYTES if large else MAX_DETECTED_BYTES)
    large = large or len(data) == MAX_DETECTED_BYTES
    candidates, length = (_UNICODE, _HEAD_BYTES) if large else ([*_UNICODE, "cp1252"], len(data))
    detected = chardet.detect(data, max_bytes=max(length, 1), include_encodings=candidates, no_match_encoding="utf-8")
    return "utf-8" if detected["encoding"] in (None, "ascii") else str(detected["encoding"])


@contextmanager
def open_text(
    path: Path, encoding: str | None = None, max_line_bytes: int = MAX_LINE_BYTES, span: FileRange | None = None
) -> Iterator[TextIO]:
    """Open a text file, or a span of its lines, with its line ends as they are.

    Reading a line of over `max_line_bytes` bytes is an error.
    """
    encoding = find_encoding(path, encoding)
    try:
        with reading_file(path), _open_bytes(path) as raw:
            if isinstance(span, LineRange):
                yield _as_text(io.BytesIO(span.read(path)), span.encoding(encoding))
            elif path.suffix.lower() in CODECS or not path.is_file():
                yield _as_text(io.BufferedReader(LimitedLines(raw, path, max_line_bytes), _BUFFER_BYTES), encoding)
            else:
                require_short_lines(path, max_line_bytes)
                yield _as_text(raw, encoding)
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text.", "Save it as UTF-8, or name its encoding with --encoding."
        ) from error


def read_document(path: Path, encoding: str | None = None) -> str:
    """Return the whole text of a JSON, XML or similar file."""
    with open_text(path, encoding, document_limit(path)) as stream:
        return stream.read()


def document_limit(path: Path) -> int:
    """Return the line limit for a document, which may be a single long line, but not out of a tiny compressed file."""
    with reading_file(path):
        return max(MAX_LINE_BYTES, _MAX_EXPANSION * path.stat().st_size)


@contextmanager
def write_text(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """Write a text file atomically, compressed as its name says, with line ends as they are given."""
    codec = CODECS.get(path.suffix.lower())
    with atomic_path(path) as scratch, scratch.open("wb") as raw:
        try:
            with _as_text(pa.CompressedOutputStream(raw, codec) if codec else raw, encoding) as stream:
                yield stream
        except UnicodeEncodeError as error:
            raise InputError(
                f"{error.object[error.start]!r} cannot be written to {path} in {encoding}.", "Save the input as UTF-8."
            ) from error


@contextmanager
def reading_file(path: Path, remedy: str = "Give the path of a whole, readable file.") -> Iterator[None]:
    """Turn an OSError into an InputError that names `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or first_line(error)}.", remedy) from error


@contextmanager
def _open_bytes(path: Path) -> Iterator[BinaryIO]:
    codec = CODECS.get(path.suffix.lower())
    with path.open("rb", buffering=_BUFFER_BYTES) as raw:
        yield io.BufferedReader(pa.CompressedInputStream(raw, codec), _BUFFER_BYTES) if codec else raw


def _as_text(raw: BinaryIO, encoding: str) -> TextIO:
    try:
        return io.TextIOWrapper(raw, encoding, newline="")
    except LookupError as error:
        raise InputError(f"{encoding!r} is not an encoding.", "Give one such as utf-8 or cp1252.") from error
