"""Bytes to text."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import chardet

from rbcore.errors import InputError

_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
_LARGEST_DETECTED = 64 * 2**20


def find_encoding(path: Path, encoding: str | None = None) -> str:
    """The given encoding, else the detected one. A file too large to look at whole is UTF-8."""
    if encoding or path.stat().st_size > _LARGEST_DETECTED:
        return encoding or "utf-8-sig"
    data = path.read_bytes()
    return chardet.detect(data, max_bytes=max(len(data), 1), include_encodings=_ENCODINGS)["encoding"] or "utf-8"


@contextmanager
def open_text(path: Path, encoding: str | None = None) -> Iterator[TextIO]:
    """Open a text file with its line ends as they are."""
    encoding = find_encoding(path, encoding)
    try:
        stream = path.open(encoding=encoding, newline="")
    except LookupError as error:
        raise InputError(f"{encoding!r} is not an encoding.", "Give one such as utf-8 or cp1252.") from error
    try:
        with stream:
            yield stream
    except UnicodeError as error:
        raise InputError(
            f"{path} is not {encoding} text.", "Save it as UTF-8, or name its encoding with --encoding."
        ) from error
