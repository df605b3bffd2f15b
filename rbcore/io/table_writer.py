"""Writes a table of the user's own rows, in the format that the file's suffix names."""

from pathlib import Path

import pandas as pd

from rbcore.errors import InputError
from rbcore.io.atomic import atomic_path
from rbcore.io.text_files import write_text

_SEPARATORS = {".csv": ",", ".tsv": "\t"}


def require_table_suffix(path: Path) -> None:
    if path.suffix.lower() not in (*_SEPARATORS, ".jsonl", ".parquet"):
        raise InputError(
            f"{path} does not name a format that can be written.", "Name a .csv, .tsv, .jsonl or .parquet file."
        )


def write_table(path: Path, frame: pd.DataFrame) -> None:
    """Cells are written as they are, since this is data to train on and not a report."""
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        with atomic_path(path) as scratch:
            frame.to_parquet(scratch, index=False)
        return
    with write_text(path) as stream:
        if suffix == ".jsonl":
            frame.to_json(
                stream, orient="records", lines=True, force_ascii=False, date_format="iso", double_precision=15
            )
        else:
            frame.to_csv(stream, sep=_SEPARATORS[suffix], index=False)
