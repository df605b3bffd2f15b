"""A corpus written again in its own format, with other texts, a column of weights or more rows."""

import shutil
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import pandas as pd

from rbcore.errors import InputError
from rbcore.files.atomic import atomic_path, refuse_overwriting, require_writable
from rbcore.files.folders import list_files
from rbcore.files.table import Table
from rbcore.files.tables import TABLE_KINDS, unread_table
from rbcore.files.text import find_encoding, format_suffix, open_text, write_text
from rbtext.files.corpus import NO_TEXT, Corpus
from rbtext.files.plain import line_breaks, split_lines, text_pieces
from rbtext.files.records import DelimitedRecords, JsonRecords
from rbtext.files.revision import Change, Revision
from rbtext.files.rewrite_binary import rewrite_parquet, rewrite_sheet


def check_output(corpus: Corpus, output: Path, others: Sequence[Path] = ()) -> None:
    """Refuse, before any work, an output that would replace an input or whose name promises another format."""
    if corpus.path is None:
        raise InputError("The corpus is not a file or a folder.", "Give its path.")
    refuse_overwriting([corpus.path, *others], output)
    require_writable(output.parent)
    if corpus.is_folder:
        if output.resolve().is_relative_to(corpus.path.resolve()):
            raise InputError(f"{output} is inside {corpus.path}.", "Choose a folder outside it.")
        if output.exists() and (not output.is_dir() or any(output.iterdir())):
            raise InputError(f"{output} already holds something.", "Give a new or empty folder.")
        return
    ours, theirs = format_suffix(corpus.path), format_suffix(output)
    kind, asked = TABLE_KINDS.get(ours), TABLE_KINDS.get(theirs)
    if (
        output.is_dir()
        or (asked and asked != (kind or "delimited" * corpus.is_table))
        or (kind in ("parquet", "xlsx") and not asked)
    ):
        raise InputError(
            f"The output keeps the format of {corpus.path}, which {output} does not say.",
            f"Name a {ours or '.txt'} file.",
        )


def rewrite_corpus(corpus: Corpus, output: Path, revision: Revision) -> None:
    """Rows that cannot be read are copied as they are, and so are a folder's other files."""
    assert corpus.path is not None
    if not corpus.is_folder:
        _rewrite_file(corpus, corpus.path, output, revision)
        return
    documents = set(corpus.files)
    with atomic_path(output) as folder:
        folder.mkdir()
        for path in filter(Path.is_file, list_files(corpus.path)[0]):
            target = folder / path.relative_to(corpus.path)
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                if path in documents:
                    _rewrite_file(corpus, path, target, revision)
            except InputError as error:
                if corpus.is_table or isinstance(error.__cause__, OSError):
                    raise
                corpus.skip("cannot be read as text", corpus.file_name(path))
            if not target.exists():
                shutil.copyfile(path, target)


def _rewrite_file(corpus: Corpus, path: Path, output: Path, revision: Revision) -> None:
    if not corpus.is_table:
        _rewrite_plain(corpus, path, output, revision)
        return
    table = unread_table(path)
    changes = _changes(corpus, table, revision)
    first = next(changes, None)  # reading it finds the header and the text column
    if first is None:
        raise InputError(f"{path} holds no text.", "Give a corpus with at least one document.")
    writer = {"parquet": rewrite_parquet, "xlsx": rewrite_sheet}.get(TABLE_KINDS.get(format_suffix(path), ""))
    (writer or _rewrite_records)(corpus, table, output, chain([first], changes), revision)


def _changes(corpus: Corpus, table: Table, revision: Revision) -> Iterator[Change]:
    for rows in corpus.table_texts(table):
        filled = rows["text"].str.strip().fillna("") != ""
        if not filled.all():
            corpus.skip(NO_TEXT, rows["file"].iloc[0], rows["line"][~filled].tolist())
        edited = iter(revision.edit(rows[filled]))
        for line, text, has_text in zip(rows["line"].tolist(), rows["text"].fillna("").tolist(), filled, strict=True):
            yield Change(line, text, next(edited) if has_text else [text])


def _rewrite_plain(corpus: Corpus, path: Path, output: Path, revision: Revision) -> None:
    pieces = (piece for _, piece in text_pieces(path, corpus.encoding))
    first = next(pieces, "")
    if not first and not corpus.is_folder:
        raise InputError(f"{path} holds no text.", "Give a corpus with at least one document.")
    newline = "\r\n" if "\r\n" in first else "\n"
    with write_text(output, find_encoding(path, corpus.encoding)) as stream:
        for piece in filter(None, chain([first], pieces)):
            texts = pd.Series([piece], dtype="str") if corpus.whole_files else split_lines(piece)
            for versions in revision.edit(texts.to_frame("text")):
                stream.writelines(text + newline * (not _line_end(text)) for text in versions[:-1])
                stream.write(versions[-1])


def _rewrite_records(corpus: Corpus, table: Table, output: Path, changes: Iterator[Change], revision: Revision) -> None:
    assert table.path is not None and corpus.text is not None
    records = (
        DelimitedRecords(table, *corpus.positions(table.header))
        if table.header
        else JsonRecords(corpus.text, corpus.beside)
    )
    encoding = find_encoding(table.path, corpus.encoding)
    change, line, newline, ending = next(changes, None), 1, "", ""
    with open_text(table.path, encoding) as source, write_text(output, encoding) as stream:
        for raw in records.split(source):
            ending = _line_end(raw)
            newline, versions = newline or ending or "\n", [raw.removesuffix(ending)]
            if revision.weight and line == table.header_line:
                versions = [records.with_cell(versions[0], "", revision.weight[0])]
            if change and change.line == line:
                record, old = versions[0], change.old
                if revision.weight:
                    record = records.with_cell(record, revision.weight[0], f"{revision.weight[1](line):.6g}")
                versions = [record if text == old else records.with_text(record, old, text) for text in change.texts]
                change = next(changes, None)
            stream.write(newline.join(versions) + ending)
            line += line_breaks(raw)
        if revision.new_rows:
            stream.write(newline * (not ending))
            stream.writelines(records.new(text, label) + newline for text, label in revision.new_rows)


def _line_end(line: str) -> str:
    return "\r\n" if line.endswith("\r\n") else line[-1] if line.endswith(("\r", "\n")) else ""
