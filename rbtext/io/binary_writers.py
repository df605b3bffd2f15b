"""Writes Parquet files, Arrow files and workbooks again, keeping their column types."""

from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from rbcore.errors import InputError, first_line
from rbcore.io.atomic import atomic_path
from rbcore.io.columnar import is_arrow_stream, open_columnar
from rbcore.io.table import Table, column_names
from rbcore.io.table_reader import TABLE_KINDS, reading_workbook, table_sheet
from rbcore.io.text_files import format_suffix
from rbcore.names import find_column
from rbtext.io.corpus import Corpus
from rbtext.io.corpus_edit import CorpusEdit, RowChange, RowChanges
from rbtext.io.record_editing import column_index
from rbtext.io.text_fields import Record


def rewrite_columnar(corpus: Corpus, table: Table, output: Path, changes: RowChanges, revision: CorpusEdit) -> None:
    import pyarrow.parquet

    assert table.path is not None
    kind = TABLE_KINDS[format_suffix(table.path)]
    with table.path.open("rb") as source, atomic_path(output) as scratch:
        arrow_writer = pa.ipc.new_stream if is_arrow_stream(source) else pa.ipc.new_file
        schema, batches = open_columnar(source, kind)
        schema = _widened_schema(schema, corpus.fields.columns, revision)
        written = schema.append(pa.field(revision.weight[0], pa.float64())) if revision.weight else schema
        revised = chain(
            (_revised_batch(batch, written, list(islice(changes, len(batch))), revision) for batch in batches),
            [_new_batch(schema, table, revision)] if revision.new_rows else [],
        )
        if kind == "parquet":
            writer = pyarrow.parquet.ParquetWriter(str(scratch), written, compression=_compression(table.path))
        else:
            writer = arrow_writer(str(scratch), written)
        with writer:
            if kind == "arrow" and any(map(pa.types.is_dictionary, schema.types)):  # the file holds one for a column
                writer.write_table(pa.Table.from_batches(list(revised), written).unify_dictionaries())
            else:
                for batch in revised:
                    writer.write_batch(batch)


def _compression(path: Path) -> str:
    import pyarrow.parquet

    codec = pyarrow.parquet.read_metadata(path).row_group(0).column(0).compression
    return "none" if codec == "UNCOMPRESSED" else codec


def _widened_schema(schema: pa.Schema, text_columns: list[str], revision: CorpusEdit) -> pa.Schema:
    """The schema with 32-bit codes for dictionary-encoded text, and with nullable fields if rows are added."""
    texts = [index for index, name in enumerate(column_names(schema.names)) if find_column(text_columns, name)]
    for index, field in enumerate(schema):
        if index in texts and not revision.weight and pa.types.is_dictionary(field.type) and field.type.bit_width < 32:
            field = field.with_type(pa.dictionary(pa.int32(), field.type.value_type, field.type.ordered))
        schema = schema.set(index, field.with_nullable(field.nullable or bool(revision.new_rows)))
    return schema


def _revised_batch(
    batch: pa.RecordBatch, schema: pa.Schema, changes: list[RowChange], revision: CorpusEdit
) -> pa.RecordBatch:
    rows = [row for row, change in enumerate(changes) for _ in change.versions]
    columns = batch.columns if len(rows) == len(batch) else [_take(column, rows) for column in batch.columns]
    versions = [cells for change in changes for cells in change.versions]
    for name in {name for cells in versions for name in cells}:
        index = column_index(column_names(batch.schema.names), name)
        values = [cells.get(name, value) for cells, value in zip(versions, columns[index].to_pylist(), strict=True)]
        columns[index] = pa.array(values, schema.types[index])
    revision.changed += sum(any(change.versions) for change in changes)
    if revision.weight:
        columns.append(pa.array([revision.weight[1](change.line) for change in changes], pa.float64()))
    return pa.record_batch(columns, schema=schema)


def _take(column: pa.Array, rows: list[int]) -> pa.Array:
    try:
        return column.take(pa.array(rows, pa.int64()))
    except pa.ArrowNotImplementedError:  # for the string views that Polars writes
        return pa.concat_arrays([column.slice(row, 1) for row in rows])


def _new_batch(schema: pa.Schema, table: Table, revision: CorpusEdit) -> pa.RecordBatch:
    columns = []
    for name, kind in zip(column_names(schema.names), schema.types, strict=True):
        values: list[Any] = [row.get(name) for row in revision.new_rows]
        if name in table.class_names:
            codes = {class_name: code for code, class_name in enumerate(table.class_names[name])}
            values = list(map(codes.get, values))
        try:
            columns.append(pa.array(values, kind) if pa.types.is_nested(kind) else pa.array(values).cast(kind))
        except (pa.ArrowException, TypeError) as error:
            cause = f"The pool's {name} does not fit {table.name}: {first_line(error)}."
            raise InputError(cause, "Give a pool with the same fields.") from error
    return pa.record_batch(columns, schema=schema)


def rewrite_sheet(corpus: Corpus, table: Table, output: Path, changes: RowChanges, revision: CorpusEdit) -> None:
    """Added rows go below the table, so that formulas keep pointing at their cells."""
    import openpyxl

    assert table.path is not None
    with table.path.open("rb") as source, reading_workbook(table.path):
        workbook = openpyxl.load_workbook(source, keep_vba=format_suffix(table.path) == ".xlsm", rich_text=True)
    sheet = table_sheet(workbook)
    width, last = sheet.max_column, sheet.max_row

    def put(row: int, column: int, value: object) -> None:
        cell = sheet.cell(row, column, value)
        cell.data_type = "s" if isinstance(value, str) else cell.data_type  # never a formula

    def put_cells(row: int, cells: Record) -> None:
        for name, value in cells.items():
            put(row, column_index(table.header, name) + 1, value)

    if revision.weight and table.header_line:
        put(table.header_line, width + 1, revision.weight[0])
    labels = {}
    for line, _, versions in changes:
        if revision.new_rows and corpus.extra.name:
            label = sheet.cell(line, column_index(table.header, str(corpus.extra.name)) + 1).value
            labels[str(label)] = label
        if revision.weight:
            put(line, width + 1, revision.weight[1](line))
        put_cells(line, versions[0])
        for cells in versions[1:]:
            last += 1
            for column in range(1, width + 1):
                put(last, column, sheet.cell(line, column).value)
            put_cells(last, cells)
        revision.changed += any(versions)
    for row, record in enumerate(revision.new_rows, last + 1):
        put_cells(
            row, {name: labels.get(cell, cell) if name == corpus.extra.name else cell for name, cell in record.items()}
        )
    with atomic_path(output) as scratch:
        workbook.save(scratch)
