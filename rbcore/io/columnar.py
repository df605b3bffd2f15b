"""Reads Parquet and Arrow files, with the class names that Hugging Face `datasets` stores in them."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa

from rbcore.errors import InputError, first_line
from rbcore.io.table import Table, column_names

_BATCH_BYTES = 8_000_000
_MAX_BATCH_ROWS = 50_000


def columnar_batches(table: Table, kind: str) -> Iterator[pd.DataFrame]:
    """Yield the rows of a `parquet` or `arrow` file in batches, indexed from 1."""
    assert table.path is not None
    span, table.row_noun = table.span, "row"
    first, row_groups = (span.first, range(span.start, span.stop)) if span else (1, None)
    try:
        with table.path.open("rb") as stream:
            schema, batches = open_columnar(stream, kind, row_groups)
            table.class_names = class_label_names(schema)
            for batch in batches:
                batch.validate(full=True)  # nothing else checks that its text is UTF-8
                frame = _to_frame(batch, table)
                frame.index += first
                first += len(frame)
                yield frame
    except InputError:
        raise
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise InputError(
            f"{table.path} is not a whole {kind.title()} file: {first_line(error)}.", "Export it again."
        ) from error


def open_columnar(
    stream: BinaryIO, kind: str, row_groups: range | None = None
) -> tuple[pa.Schema, Iterator[pa.RecordBatch]]:
    """Return the schema, and batches of a few megabytes however long the rows and large the row groups are."""
    import pyarrow.parquet

    if kind == "parquet":
        file = pyarrow.parquet.ParquetFile(stream, buffer_size=2**20, pre_buffer=False)
        size = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
        rows = min(_MAX_BATCH_ROWS, 1 + _BATCH_BYTES * file.metadata.num_rows // max(size, 1))
        return file.schema_arrow, file.iter_batches(rows, row_groups)
    if is_arrow_stream(stream):
        reader = pa.ipc.open_stream(stream)
        return reader.schema, iter(reader)
    reader = pa.ipc.open_file(stream)
    return reader.schema, map(reader.get_batch, range(reader.num_record_batches))


def is_arrow_stream(stream: BinaryIO) -> bool:
    """Tell Arrow's stream format, which `datasets` saves, from its file format, which has the same extension."""
    stream.seek(0)
    magic = stream.read(6)
    stream.seek(0)
    return magic != b"ARROW1"


def class_label_names(schema: pa.Schema) -> dict[str, list[str]]:
    """The names of the classes in each ClassLabel column, in the order of their codes."""
    try:
        features = json.loads((schema.metadata or {})[b"huggingface"])["info"]["features"]
        return {
            column: [str(name) for name in features[field.name]["names"]]
            for column, field in zip(column_names(schema.names), schema, strict=True)
            if pa.types.is_integer(field.type) and features.get(field.name, {}).get("_type") == "ClassLabel"
        }
    except (LookupError, TypeError, ValueError, AttributeError):  # written by another program
        return {}


def named_classes(codes: pd.Series, names: list[str], table: Table) -> pd.Categorical:
    """Replace the codes of a ClassLabel column by its class names. The code -1 means unlabelled."""
    numbers = codes.astype("Int64").fillna(-1).to_numpy(np.int64)
    if (codes == -1).any():
        table.note(f"In column {codes.name}, -1 counts as unlabelled, as it does in every ClassLabel.")
    if ((numbers < -1) | (numbers >= len(names))).any():
        raise InputError(
            f"Column {codes.name!r} of {table.name} has codes outside its {len(names)} class names.", "Export it again."
        )
    return pd.Categorical(np.array([*names, None], object)[numbers], list(dict.fromkeys(names)))


def _to_frame(batch: pa.RecordBatch, table: Table) -> pd.DataFrame:
    def exact_integers(kind: pa.DataType) -> pd.ArrowDtype | None:
        return pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None

    batch = batch.replace_schema_metadata().rename_columns(column_names(batch.schema.names))
    for index in [index for index, kind in enumerate(batch.schema.types) if kind in (pa.binary(), pa.large_binary())]:
        with suppress(pa.ArrowInvalid):  # Hive and Impala do not mark their text as text
            batch = batch.set_column(index, batch.schema.names[index], batch[index].cast(pa.large_string()))
    nested = [field.name for field in batch.schema if table.options.nested and pa.types.is_nested(field.type)]
    frame = batch.drop_columns(nested).to_pandas(types_mapper=exact_integers).reindex(range(len(batch)))
    for name in nested:  # pandas would turn a struct's whole numbers into floats where one is null
        cells = batch[name].to_pylist()
        is_map = pa.types.is_map(batch[name].type)
        frame[name] = np.fromiter((cell and dict(cell) for cell in cells) if is_map else cells, object, len(batch))
    for name, names in table.class_names.items():
        frame[name] = named_classes(frame[name], names, table)
    return frame[batch.schema.names]
