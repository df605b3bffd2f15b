"""A corpus that is already in memory, or that Python streams."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import pandas as pd

from rbcore.errors import InputError
from rbcore.files.table import column_names
from rbtext.files.plain import BATCH_CHARACTERS

_FRAME_ROWS = 20_000


def in_batches(rows: Iterable[Any]) -> Iterator[list[Any]]:
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += 50 + sum(len(cell) for cell in (row.values() if isinstance(row, Mapping) else row) if type(cell) is str)
        if size > BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def memory_frames(source: Any) -> Iterator[pd.DataFrame]:
    """Frames indexed by position, from a DataFrame, a Hugging Face data set, or an iterable of texts or of rows."""
    frames: Iterable[pd.DataFrame]
    if isinstance(source, pd.DataFrame):
        frames = (source.iloc[start : start + _FRAME_ROWS] for start in range(0, len(source), _FRAME_ROWS))
    elif isinstance(source, Mapping) or not isinstance(source, Iterable) or isinstance(source, bytes):
        raise InputError(
            f"A {type(source).__name__} is not a corpus.",
            "Give a path, an iterable of strings, a DataFrame, or one split of a data set.",
        )
    else:
        rows = (row if isinstance(row, Mapping) else _text_row(row) for row in _named_classes(source))
        frames = (pd.DataFrame(batch, dtype=object) for batch in in_batches(rows))
    start = 0
    for frame in frames:
        yield frame.set_axis(column_names(list(frame.columns)), axis=1).set_axis(range(start, start + len(frame)))
        start += len(frame)


def _text_row(text: object) -> dict[str, object]:
    if not (isinstance(text, str) or pd.isna(text) is True):
        raise InputError(f"The corpus holds a {type(text).__name__}.", "Give strings, or rows that are dicts.")
    return {"text": text}


def _named_classes(source: Any) -> Iterator[Any]:
    """The rows of a Hugging Face data set with the names of its classes; any other iterable as it is."""
    if not hasattr(source, "features") or not hasattr(source, "iter"):
        yield from source
        return
    classes = {
        name: dict(enumerate(kind.names)) for name, kind in (source.features or {}).items() if hasattr(kind, "names")
    }
    for batch in source.with_format(None).iter(1000):
        batch |= {name: list(map(names.get, batch[name])) for name, names in classes.items()}
        yield from (dict(zip(batch, row, strict=True)) for row in zip(*batch.values(), strict=True))
