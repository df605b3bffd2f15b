"""Writes a corpus again in its own layout, with documents from a pool at its end."""

import shutil
from itertools import count
from pathlib import Path

import pandas as pd

from rbcore.errors import InputError
from rbcore.io.atomic import atomic_path
from rbcore.io.table_writer import require_table_suffix, write_table
from rbcore.io.text_files import open_text, write_text
from rbcore.names import find_column
from rbcore.wording import listed
from rbtext.io.corpus import Corpus
from rbtext.io.corpus_edit import CorpusEdit
from rbtext.io.corpus_writer import rewrite_corpus
from rbtext.io.text_fields import Record


def write_enlarged(corpus: Corpus, pool: Corpus, picked: pd.DataFrame, output: Path) -> None:
    """`picked` has the `file` and the `line` of the pool's documents. A folder gets them as new files."""
    layout = corpus.layout
    assert layout.path is not None
    if layout.is_table and not layout.is_folder:
        rewrite_corpus(corpus, output, CorpusEdit(new_rows=_records(corpus, pool, picked)))
        return
    if not layout.is_folder:
        with open_text(layout.path, layout.encoding) as source, write_text(output) as stream:
            line = "\n"
            for line in source:
                stream.write(line)
            stream.write("\n" * (not line.endswith(("\n", "\r"))) + _as_lines(_texts(pool, picked)))
        return
    with atomic_path(output) as folder:
        shutil.copytree(layout.path, folder, copy_function=shutil.copyfile)
        folder.chmod(folder.stat().st_mode | 0o200)
        suffix = layout.files[0].suffix if layout.is_table else ".txt"
        paths = (path for number in count(1) if not (path := folder / f"selected-{number}{suffix}").exists())
        if layout.is_table:
            require_table_suffix(path := next(paths))
            write_table(path, pd.DataFrame(_records(corpus, pool, picked), columns=corpus.columns))
        else:
            texts = _texts(pool, picked)
            for text in texts if layout.whole_files else [_as_lines(texts)]:
                next(paths).write_text(text, "utf-8")


def _as_lines(texts: list[str]) -> str:
    return "".join(" ".join(text.splitlines()) + "\n" for text in texts)


def _texts(pool: Corpus, picked: pd.DataFrame) -> list[str]:
    keys, reader = ["file"] if pool.layout.whole_files else ["file", "line"], pool.with_extra_field(None)
    parts = pd.concat(batch.merge(picked[keys]) for batch in reader.batches(raw=True))
    return picked[keys].merge(parts.groupby(keys, as_index=False)["text"].sum())["text"].tolist()


def _records(corpus: Corpus, pool: Corpus, picked: pd.DataFrame) -> list[Record]:
    """The pool's rows in the corpus's columns. A corpus with one text column takes the text of any pool."""
    records: dict[tuple[str, int], Record] = {}
    for file, frame in pool.with_extra_field(None).named_frames() if pool.layout.is_table else ():
        rows = frame[frame.index.isin(picked["line"][picked["file"] == file])]
        rows = rows.rename(columns=lambda name: find_column(corpus.columns, name) or name).filter(corpus.columns)
        for line, record in zip(rows.index, rows.to_dict("records") or [{}] * len(rows), strict=True):
            records[file, line] = {name: value for name, value in record.items() if pd.isna(value) is not True}
    ordered = [records.get(key, {}) for key in zip(picked["file"], picked["line"], strict=True)]
    if pool.layout.is_table and all(find_column(pool.columns, name) for name in corpus.fields.columns):
        return ordered
    if not corpus.fields.is_flat or len(corpus.fields.columns) > 1:
        raise InputError(
            f"{corpus.name} has its text in {listed(corpus.fields.names)}, and the pool in "
            f"{pool.text_option or 'lines'}.",
            "Give a pool with the same fields, or leave --output out.",
        )
    return [
        dict(record) | {corpus.fields.columns[0]: text.rstrip("\r\n")}
        for record, text in zip(ordered, _texts(pool, picked), strict=True)
    ]
