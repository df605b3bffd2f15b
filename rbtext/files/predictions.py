"""A model's output for each document of a corpus."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbcore.files.table import EMPTY_ROW, Table
from rbcore.files.tables import read_table
from rbcore.names import find_column
from rbcore.wording import listed
from rbtext.files.corpus import NO_TEXT, Corpus


def read_predictions(source: Any, corpus: Corpus) -> Table:
    """A table, a sequence of predictions, or the name of the corpus's own column of them."""
    if isinstance(source, pd.DataFrame) or (isinstance(source, str | os.PathLike) and Path(source).is_file()):
        return read_table(source, corpus.encoding if corpus.is_table else None)
    if not isinstance(source, str | os.PathLike):
        values = source.tolist() if hasattr(source, "tolist") else list(source)
        return Table(pd.DataFrame({"prediction": values}), "The predictions")
    if not corpus.is_table or Path(source).suffix:
        raise InputError(f"There is no file {source}.", "Give a table of predictions, or the corpus's column of them.")
    beside = Corpus(corpus.source, corpus.text, str(source), encoding=corpus.encoding)
    cells = pd.concat([batch["beside"] for batch in beside.batches()], ignore_index=True)
    return Table(cells.to_frame(str(beside.beside)), corpus.name)


def in_corpus_order(table: Table, documents: pd.DataFrame, corpus: Corpus) -> pd.DataFrame:
    """A row for each of the `documents`, which have `file` and `line`: by file name, or else by position."""
    frame = table.frame
    if corpus.is_folder and corpus.whole_files:
        column = find_column(frame.columns, "file", "path", "file_name", "filename")
        if column is None:
            raise InputError(
                f"{table.name} has no column file.", "Name each prediction's file, as a path in the folder."
            )
        names = frame[column].astype("str").str.replace("\\", "/").str.removeprefix("./")
        if names.duplicated().any() or not names.isin(documents["file"]).any():
            raise InputError(
                f"The files in {table.name} ({listed(names[:2])}) repeat, or are not the corpus's.",
                f"Give each once, as in {documents['file'].iloc[0]!r}.",
            )
        return frame.set_axis(names).reindex(documents["file"]).reset_index(drop=True)
    if len(frame) == len(documents):
        return frame
    empty = [line or 0 for _, line in corpus.skipped_places.get(NO_TEXT if corpus.is_table else EMPTY_ROW, [])]
    if len(frame) == len(documents) + len(empty) and len(corpus.files) <= 1:
        lines = np.sort(np.append(documents["line"], empty))
        return frame.iloc[np.searchsorted(lines, documents["line"])]
    raise InputError(
        f"{table.name} has {len(frame):,} rows, but the corpus has {len(documents):,} documents.",
        "Give a row for each, in the corpus's order.",
    )
