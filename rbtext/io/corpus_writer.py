"""Writes a corpus again in its own format, with edited texts, a column of weights or added rows."""

import hashlib
import re
import shutil
from collections.abc import Sequence
from itertools import chain, count
from pathlib import Path

import numpy as np

from rbcore.errors import InputError
from rbcore.folder_listing import list_files
from rbcore.io.atomic import atomic_path, refuse_overwriting
from rbcore.io.output_streams import is_stream
from rbcore.io.table import Table
from rbcore.io.table_reader import TABLE_KINDS
from rbcore.io.text_files import find_encoding, format_suffix, write_text
from rbtext.io.binary_writers import rewrite_columnar, rewrite_sheet
from rbtext.io.corpus import Corpus
from rbtext.io.corpus_edit import CorpusEdit, RowChange, RowChanges
from rbtext.io.corpus_layout import CorpusLayout
from rbtext.io.plain_text import split_lines, text_chunks
from rbtext.io.record_editing import DelimitedRecords, JsonRecords, join_versions, line_end
from rbtext.io.skip_log import NO_TEXT
from rbtext.io.text_fields import Segment

_BINARY_WRITERS = {"parquet": rewrite_columnar, "arrow": rewrite_columnar, "xlsx": rewrite_sheet}


def require_output_fits(layout: CorpusLayout, output: Path, other_inputs: Sequence[Path] = ()) -> None:
    """Refuse, before any work, an output that would replace an input or whose suffix names another format."""
    if layout.path is None:
        raise InputError("The corpus is not a file or a folder.", "Give its path.")
    refuse_overwriting([layout.path, *other_inputs], output)
    if layout.is_folder:
        if output.resolve().is_relative_to(layout.path.resolve()):
            raise InputError(f"{output} is inside {layout.path}.", "Choose a folder outside it.")
        if output.exists() and not output.is_dir():
            raise InputError(f"{layout.path} is a folder, and {output} is not.", "Give a new or empty folder.")
        if output.exists() and any(output.iterdir()):
            raise InputError(f"{output} already holds something.", "Give a new or empty folder.")
        return
    suffix = format_suffix(layout.path)
    kind, output_kind = TABLE_KINDS.get(suffix), TABLE_KINDS.get(format_suffix(output))
    names_other_format = output_kind and output_kind != (kind or "delimited" * layout.is_table)
    lacks_binary_suffix = kind in _BINARY_WRITERS and not output_kind and not is_stream(output)
    if output.is_dir() or names_other_format or lacks_binary_suffix:
        cause = f"The output keeps the format of {layout.path}, which {output} does not say."
        raise InputError(cause, f"Name a {suffix or '.txt'} file.")


def rewrite_corpus(corpus: Corpus, output: Path, revision: CorpusEdit) -> None:
    """Rows that cannot be read are copied as they are, and so are a folder's other files."""
    assert corpus.layout.path is not None
    rewrite = _rewrite_folder if corpus.layout.is_folder else _rewrite_file
    rewrite(corpus, corpus.layout.path, output, revision)


def _rewrite_folder(corpus: Corpus, source: Path, output: Path, revision: CorpusEdit) -> None:
    documents = set(corpus.layout.files)
    with atomic_path(output) as folder:
        folder.mkdir()
        for path in filter(Path.is_file, list_files(source)[0]):
            target = folder / path.relative_to(source)
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                if path in documents:
                    _rewrite_file(corpus, path, target, revision)
            except InputError as error:
                if corpus.layout.is_table or isinstance(error.__cause__, OSError):
                    raise
                corpus.skipped.add("cannot be read as text", corpus.layout.file_name(path))
            if path.name == "state.json" and not target.exists():
                target.write_bytes(_with_new_fingerprint(path.read_bytes()))
            if not target.exists():
                shutil.copyfile(path, target)
        corpus.extra.require(corpus.name, corpus.columns)


def _with_new_fingerprint(state: bytes) -> bytes:
    """With the old fingerprint, `Dataset.map` would take its results from the cache files of the old text."""
    return re.sub(rb'(?<="_fingerprint": ")\w+', hashlib.sha256(state).hexdigest()[:16].encode(), state)


def _rewrite_file(corpus: Corpus, path: Path, output: Path, revision: CorpusEdit) -> None:
    if not corpus.layout.is_table:
        (_rewrite_whole_text if corpus.layout.whole_files else _rewrite_lines)(corpus, path, output, revision)
        return
    table = corpus.open_table(path)
    changes = _changes(corpus, table, revision)
    first = next(changes, None)  # reading it finds the header and the text fields
    if first is None and not corpus.layout.is_folder:
        raise _no_text(path)
    if first is not None:
        write = _BINARY_WRITERS.get(TABLE_KINDS.get(format_suffix(path), ""), _rewrite_records)
        write(corpus, table, output, chain([first], changes), revision)


def _changes(corpus: Corpus, table: Table, revision: CorpusEdit) -> RowChanges:
    assert table.path is not None
    for frame in corpus.table_frames(table):
        if revision.edit is None:
            yield from (RowChange(line, {}, [{}]) for line in frame.index.tolist())
            continue
        records = list(corpus.fields.records(frame))
        documents = [corpus.fields.segments(record) for record in records]
        has_text = np.array([bool(document) for document in documents], bool)
        if not has_text.all():
            corpus.skipped.add(NO_TEXT, corpus.layout.file_name(table.path), frame.index[~has_text].tolist())
        revision.documents += int(has_text.sum())
        extra = corpus.extra.cells(frame)[has_text] if corpus.extra.name else None
        edited = iter(revision.edit(list(filter(None, documents)), extra))
        for line, record, document in zip(frame.index.tolist(), records, documents, strict=True):
            old = [segment.value for segment in document]
            versions = next(edited) if document else [old]
            cells = [{} if new == old else corpus.fields.replaced(record, new) for new in versions]
            yield RowChange(line, record, cells)


def _plain_versions(texts: list[str], revision: CorpusEdit) -> list[list[str]]:
    assert revision.edit is not None
    edited = revision.edit([[Segment(text)] for text in texts], None)
    return [[str(text) for (text,) in versions] for versions in edited]


def _rewrite_lines(corpus: Corpus, path: Path, output: Path, revision: CorpusEdit) -> None:
    newline = ""
    with write_text(output, find_encoding(path, corpus.layout.encoding)) as stream:
        for _, chunk in text_chunks(path, corpus.layout.encoding):
            newline, lines = newline or ("\r\n" if "\r\n" in chunk else "\n"), split_lines(chunk).tolist()
            for line, versions in zip(lines, _plain_versions(lines, revision), strict=True):
                written = ("" if line_end(line) else newline).join(versions)
                revision.documents += not line.isspace()
                revision.changed += written != line
                stream.write(written)
        if not newline and not corpus.layout.is_folder:
            raise _no_text(path)


def _rewrite_whole_text(corpus: Corpus, path: Path, output: Path, revision: CorpusEdit) -> None:
    """A copy follows the whole of its original or, in a folder, is a file of its own."""
    chunks = [chunk for _, chunk in text_chunks(path, corpus.layout.encoding)]
    if not chunks and not corpus.layout.is_folder:
        raise _no_text(path)
    versions, encoding = _plain_versions(chunks, revision), find_encoding(path, corpus.layout.encoding)
    first, copy = ("".join(texts[index] for texts in versions) for index in (0, -1))
    with write_text(output, encoding) as stream:
        stream.write(first)
        if copy != first and not corpus.layout.is_folder:
            stream.write(("" if line_end(first) else "\r\n" if "\r\n" in first else "\n") + copy)
    if copy != first and corpus.layout.is_folder:
        _write_copy(path, output, copy, encoding)
    revision.documents += bool(first.strip())
    revision.changed += copy != "".join(chunks)


def _rewrite_records(corpus: Corpus, table: Table, output: Path, changes: RowChanges, revision: CorpusEdit) -> None:
    assert table.path is not None
    records = DelimitedRecords(table) if table.header else JsonRecords(table, corpus.extra.name)
    encoding, change = find_encoding(table.path, corpus.layout.encoding), next(changes, None)
    with write_text(output, encoding) as stream:
        for raw in records.split(encoding):
            versions = [raw.text]
            if revision.weight and raw.line == table.header_line:
                versions = [records.with_new_cell(raw.text, "", revision.weight[0])]
            if change and change.line == raw.line:
                text = raw.text
                if revision.weight:
                    text = records.with_new_cell(text, revision.weight[0], f"{revision.weight[1](raw.line):.6g}")
                versions = [records.with_cells(text, change.record, new) if new else text for new in change.versions]
                revision.changed += versions[-1] != text
                if (change := next(changes, None)) is None:  # new rows go above any footer
                    versions += map(records.new, revision.new_rows)
            if len(versions) > 1 and raw.separator is None and corpus.layout.is_folder:
                _write_copy(table.path, output, raw.before + versions.pop() + raw.after, encoding)
            stream.write(raw.before + join_versions(raw, versions, table))
            stream.write(raw.after)


def _write_copy(original: Path, output: Path, text: str, encoding: str) -> None:
    """Write the copy next to `output`, as NAME.swapped.txt, so that it stays in its class's folder."""
    suffix = "".join(output.suffixes[-1 if format_suffix(output) == output.suffix.lower() else -2 :])
    names = (f"{output.name.removesuffix(suffix)}.swapped{number or ''}{suffix}" for number in count())
    name = next(name for name in names if not (original.with_name(name).exists() or output.with_name(name).exists()))
    with write_text(output.with_name(name), encoding) as stream:
        stream.write(text)


def _no_text(path: Path) -> InputError:
    return InputError(f"{path} holds no text.", "Give a corpus with at least one document.")
