"""Reads and writes word vector files: word2vec binary and text, GloVe and fastText, compressed or not."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

import numpy as np

from rbcore.errors import InputError, first_line, require_choice
from rbcore.io import vector_binary, vector_fasttext, vector_text, vector_zip
from rbcore.io.atomic import atomic_path
from rbcore.io.long_lines import MIB, LimitedLines
from rbcore.io.text_files import reading_file
from rbcore.names import unique_name
from rbcore.parallel import worker_count

BINARY, TEXT, GLOVE = FORMATS = ("word2vec-binary", "word2vec-text", "glove")

MAX_VECTORS, MAX_DIMENSIONS = 1_000_000_000, 65_536
MAX_VECTOR_LINE_BYTES = 4 * MIB

_HEADER = re.compile(rb"\s*(\d{1,99})[ \t]+(\d{1,99})\s*")
_HEAD_BYTES = 2**20
_COMPRESSIONS: dict[str, tuple[bytes, Callable[..., Any]]] = {
    ".gz": (rb"\x1f\x8b", partial(gzip.open, compresslevel=1)),  # digits shrink little more at ten times the cost
    ".bz2": (rb"BZh\d1AY", bz2.open),
    ".xz": (rb"\xfd7zXZ", lzma.open),
}
_PICKLE = rb"\x80[\x02-\x05]"
_UNSUPPORTED_FILES = {
    _PICKLE: ("a pickle", "Save it with gensim's save_word2vec_format."),
    vector_zip.SIGNATURE: ("an archive within another", "Unpack it, and give the vector file inside."),
    rb"(?s).{257}ustar(?:\x0000|  \x00)": ("a tar archive", "Unpack it, and give the vector file inside."),
    rb"\x89HDF": ("an HDF5 file", "Give the vectors' text form, which Numberbatch also publishes."),
    rb"\x93NUMPY": ("a numpy array, which has no words", "Give a word2vec, GloVe or .vec file."),
    rb"\xff\xfe|\xfe\xff": ("UTF-16 text", "Save it as UTF-8."),
}


@dataclass
class VectorFile:
    """Distinct words in the file's order, with a row of `matrix` (float32) for each.

    Attributes:
        format: One of `FORMATS`.
        duplicates: The word of each row that was left out because an earlier row has that word, as gensim does.
        escaped: The words with bytes that are not valid in the encoding. Such a byte is spelt as `\\xe9`.
        member: The file that was read, in a zip archive.
        has_subwords: Whether the source is a fastText model, whose character n-grams are not in `matrix`.
        model: The transformers model whose table of token vectors this is.
    """

    words: list[str]
    matrix: np.ndarray
    format: str = BINARY
    duplicates: list[str] = field(default_factory=list)
    escaped: list[str] = field(default_factory=list)
    member: str | None = None
    has_subwords: bool = False
    model: str | None = None


def read_vectors(path: str | os.PathLike[str], encoding: str | None = None, workers: int | None = None) -> VectorFile:
    """Read a vector file, detecting its format from its content. An error for a damaged file names the position."""
    path, encoding = Path(path), encoding or "utf-8"
    try:
        codecs.lookup(encoding)
    except LookupError as error:
        raise InputError(f"{encoding!r} is not an encoding.", "Give one such as utf-8 or cp1252.") from error
    with _open_decompressed(path) as (stream, member):
        head = stream.read(_HEAD_BYTES)
        for magic, (kind, remedy) in _UNSUPPORTED_FILES.items():
            if re.match(magic, head):
                raise InputError(f"{path} is {kind}.", remedy)
        if vector_fasttext.SIGNATURE.match(head):
            stream.seek(0)
            blocks = vector_fasttext.read_blocks(stream, str(path))
            first = next(blocks)
            file = _concatenate(chain([first], blocks), first[1].shape[1], BINARY, encoding)
            return replace(file, member=member, has_subwords=True)
        declared, width, start, lines = _parse_head(head)
        _require_sane_sizes(path, declared or 0, width)
        rows = io.BufferedReader(LimitedLines(stream, path, MAX_VECTOR_LINE_BYTES, b"\n"), _HEAD_BYTES)
        if not width or not lines:
            rows.readline()  # an endless line is the likelier cause
            raise InputError(f"{path} holds no vectors.", "Give a word2vec, GloVe or fastText file.")
        layout = GLOVE if declared is None else TEXT if vector_text.looks_like_text(lines, width) else BINARY
        stream.seek(start)
        if layout == BINARY:
            blocks = vector_binary.read_blocks(stream, width, str(path), start)
        else:
            blocks = vector_text.read_blocks(
                rows, width, str(path), head.count(b"\n", 0, start) + 1, worker_count(workers)
            )
        file = _concatenate(blocks, width, layout, encoding)
    count = len(file.words) + len(file.duplicates)
    if declared not in (None, count):
        raise InputError(
            f"{path}, line 1: the header promises {declared:,} vectors, but the file ends after {count:,}.",
            "If it was cut short, get it again; otherwise correct the header.",
        )
    return replace(file, member=member)


def write_vectors(
    path: str | os.PathLike[str],
    words: Sequence[str],
    matrix: np.ndarray,
    format: str | None = None,
    workers: int | None = None,
) -> dict[str, str]:
    """Write atomically, in `format` or else by the extension. Every float32 reads back exactly.

    Returns:
        The words that the format cannot hold, each with the spelling that was written: `_` for white space.
    """
    path = Path(path)
    format = format or format_for(path)
    require_choice("vector format", format, FORMATS)
    renamed = _respell(words, vector_binary.can_hold if format == BINARY else vector_text.can_hold)
    spellings = [renamed.get(word, word).encode(errors="backslashreplace") for word in words]
    opener = _COMPRESSIONS.get(path.suffix.lower(), (b"", open))[1]
    with (
        atomic_path(path) as scratch,
        vector_zip.write_member(scratch, path.stem)
        if path.suffix.lower() == ".zip"
        else opener(scratch, "wb") as stream,
    ):
        if format != GLOVE:
            stream.write(b"%d %d\n" % matrix.shape)
        if format == BINARY:
            stream.writelines(vector_binary.encode_blocks(spellings, matrix))
        else:
            stream.writelines(vector_text.encode_blocks(spellings, matrix, worker_count(workers)))
    return renamed


def format_for(path: Path, source_format: str = TEXT) -> str:
    """The format that an output's extension asks for; where that leaves a choice, the source's."""
    suffix = (path.with_suffix("") if path.suffix.lower() in (*_COMPRESSIONS, ".zip") else path).suffix.lower()
    by_suffix = {".bin": BINARY, ".vec": TEXT, ".glove": GLOVE, ".txt": GLOVE if source_format == GLOVE else TEXT}
    return by_suffix.get(suffix, source_format)


def is_pickle(path: Path) -> bool:
    with _open_decompressed(path) as (stream, _):
        return bool(re.match(_PICKLE, stream.read(2)))


def _parse_head(head: bytes) -> tuple[int | None, int, int, list[bytes]]:
    """Parse a file's start into the header's vector count, the width, the offset of the rows, and their first lines."""
    body = head.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n")
    header = _HEADER.fullmatch(body.partition(b"\n")[0])
    body = body.partition(b"\n")[2] if header else body
    lines = list(islice(filter(bytes.strip, body.split(b"\n")), 50))
    declared, width = map(int, header.groups()) if header else (None, vector_text.modal_width(lines))
    return declared, width, len(head) - len(body), lines


def _holds_vectors(stream: IO[bytes]) -> bool:
    """Tell a vector file from a README, or from a vocabulary with one count for each word."""
    head = _decompressed(stream).read(_HEAD_BYTES)
    return bool(vector_fasttext.SIGNATURE.match(head)) or _parse_head(head)[1] > 1


def _decompressed(stream: Any) -> IO[bytes]:
    return next((opener(stream) for magic, opener in _COMPRESSIONS.values() if re.match(magic, stream.peek(8))), stream)


@contextmanager
def _open_decompressed(path: Path) -> Iterator[tuple[IO[bytes], str | None]]:
    """Yield the bytes, decompressed, and their file's name if it is in a zip archive."""
    remedy = "Give the path of a readable vector file."
    with reading_file(path, remedy), io.BufferedReader(io.FileIO(vector_zip.file_on_disk(path)), _HEAD_BYTES) as raw:
        try:
            if re.match(vector_zip.SIGNATURE, raw.peek(8)):
                with vector_zip.open_member(raw, path, _holds_vectors) as (member, name):
                    yield _decompressed(io.BufferedReader(member, _HEAD_BYTES)), name
            else:
                yield _decompressed(raw), None
        except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile, zipfile.BadZipFile) as error:
            raise InputError(
                f"{path} is cut short or damaged by byte {raw.tell():,}: {first_line(error)}.", "Get it again."
            ) from error


def _require_sane_sizes(path: Path, count: int, width: int) -> None:
    for size, limit, unit in ((count, MAX_VECTORS, "vectors"), (width, MAX_DIMENSIONS, "dimensions")):
        if size > limit:
            raise InputError(
                f"{path} claims {size:,} {unit}, past the limit of {limit:,}.",
                "Check its first line: a header gives the number of vectors, then their dimensions.",
            )


def _concatenate(
    blocks: Iterable[tuple[list[bytes], np.ndarray]], width: int, layout: str, encoding: str
) -> VectorFile:
    """Decode the words and join the blocks of rows, leaving out repeated words."""
    # A growing buffer needs no count in advance, which GloVe lacks and a header may get wrong.
    numbers = bytearray()
    words: dict[str, None] = {}
    duplicates, escaped = [], []
    for spellings, rows in blocks:
        kept = []
        for row, spelling in enumerate(spellings):
            word = spelling.decode(encoding, "backslashreplace")
            if word in words:
                duplicates.append(word)
                continue
            if "\\x" in word and b"\\x" not in spelling:
                escaped.append(word)
            words[word] = None
            kept.append(row)
        numbers += np.ascontiguousarray(rows if len(kept) == len(rows) else rows[kept], np.float32).data
    return VectorFile(list(words), np.frombuffer(numbers, np.float32).reshape(-1, width), layout, duplicates, escaped)


def _respell(words: Sequence[str], can_hold: Callable[[str], bool]) -> dict[str, str]:
    """Map each word that the format cannot hold to a unique spelling that it can."""
    unsupported = [word for word in words if not (word.isalnum() or can_hold(word))]
    taken = set(words) if unsupported else set()
    renamed = {}
    for word in unsupported:
        renamed[word] = unique_name(re.sub(r"\s", "_", word) or "_", taken)
        taken.add(renamed[word])
    return renamed
