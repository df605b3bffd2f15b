"""Reads a row of numbers for each node, such as embeddings from any tool."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_float_dtype

from rbcore.errors import InputError
from rbcore.io.npy import read_array
from rbcore.io.number_parsing import looks_numeric
from rbcore.io.table import Table
from rbcore.io.table_reader import TABLE_KINDS, read_table
from rbcore.io.text_files import format_suffix
from rbcore.io.vector_files import read_vectors
from rbcore.names import find_column
from rbcore.report.previews import reading_findings
from rbcore.wording import counted, listed
from rbgraph.io.cell_rows import id_text
from rbgraph.io.graph import Graph
from rbgraph.io.node_ids import ID_NAMES, lookup_ids
from rbgraph.io.tensor_conversion import to_matrix, to_numpy


def read_node_vectors(source: Any, graph: Graph, encoding: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Return a matrix with a row for each node, and a mask of the nodes that have a vector. It leaves items out.

    Args:
        source: A table of ids and numbers, a word2vec file, a run's folder, or a matrix in the nodes' order.
    """
    if isinstance(source, str | os.PathLike):
        source = Path(source) / "embeddings.csv" if Path(source).is_dir() else Path(source)
    is_file = isinstance(source, Path)
    if isinstance(source, pd.DataFrame) or (is_file and format_suffix(source) in TABLE_KINDS):
        table = read_numeric_table(source, encoding)
        ids, cells = split_ids(table, graph)
        matrix, name = numeric_matrix(table, cells), table.name
    elif is_file and format_suffix(source) != ".npy":
        file = read_vectors(source, encoding)
        ids, matrix, name = pd.Index(file.words, dtype="str"), file.matrix, str(source)
    elif hasattr(source, "index_to_key"):
        ids, matrix, name = pd.Index(map(str, source.index_to_key), dtype="str"), source.vectors, "The vectors"
    elif _has_node_ids(source, graph):
        ids, matrix, name = pd.Index(map(str, source.ids), dtype="str"), to_numpy(source.vectors), "The embedding"
    else:
        ids, matrix, name = graph.ids.map(str), _ordered_matrix(source, graph), "The matrix"
        ids = ids[: len(matrix)]
    if not np.isfinite(matrix).all():
        raise InputError(
            f"{name} has a value that is not finite, for node {ids[np.argmin(np.isfinite(matrix).all(axis=1))]!r}.",
            "Mend or drop that row.",
        )
    table_rows = rows_of_nodes(graph, ids, name, "vector")
    return matrix[table_rows], table_rows >= 0


def read_numeric_table(source: Any, encoding: str | None) -> Table:
    """Read the table. A DataFrame of floats has its ids in its index, and a header of fractions is a row of data."""
    if isinstance(source, pd.DataFrame):
        unnamed = find_column(map(str, source.columns), *ID_NAMES) is None
        indexed = unnamed and (not isinstance(source.index, pd.RangeIndex) or source.dtypes.map(is_float_dtype).all())
        return read_table(source.rename_axis("id").reset_index() if indexed else source)
    table = read_table(source, encoding)
    names = pd.Series([name.rstrip("_") for name in table.frame.columns], dtype="str")
    if looks_numeric(names[1:]).all() and not names[1:].str.isdigit().all():
        first = pd.DataFrame([names.tolist()], [table.header_line], table.frame.columns)
        table.frame = pd.concat([first, table.frame])
    return table


def _has_node_ids(source: Any, graph: Graph) -> bool:
    """Whether it is an Embedding to match by id. One whose ids merely number its rows is matched by position."""
    if not hasattr(source, "ids"):
        return False
    return source.ids != list(range(graph.num_nodes)) or set(map(str, source.ids)) == set(map(str, graph.ids))


def _ordered_matrix(source: Any, graph: Graph) -> np.ndarray:
    loaded = read_array(source) if isinstance(source, Path) else getattr(source, "vectors", source)
    matrix = to_matrix(loaded, "The embeddings")
    if len(matrix) not in (graph.num_nodes, graph.items_start):
        raise InputError(
            f"The embeddings have shape {list(matrix.shape)}, but the graph has {graph.num_nodes:,} nodes.",
            "Give a row for each node in the graph's order, or a table with an id column.",
        )
    return matrix


def split_ids(table: Table, graph: Graph) -> tuple[pd.Index, pd.DataFrame]:
    graph.notes += reading_findings(table)
    name = find_column(table.frame.columns, *ID_NAMES) or table.frame.columns[0]
    if table.frame.shape[1] < 2:
        raise InputError(f"{table.name} has only the column {name!r}.", "Give an id column, then columns of numbers.")
    return pd.Index(id_text(table.frame[name]).array), table.frame.drop(columns=name)


def numeric_matrix(table: Table, frame: pd.DataFrame) -> np.ndarray:
    matrix = np.empty(frame.shape, np.float32)
    for position, (name, cells) in enumerate(frame.items()):
        numbers = table.numbers(cells)
        matrix[:, position] = numbers = numbers.where(numbers.abs() <= float(np.finfo(np.float32).max))
        if numbers.isna().any():
            line = numbers.isna().idxmax()
            raise InputError(
                f"Line {line} of {table.name} has no number in column {name!r}.",
                "Give an id column, and numbers in every other cell.",
            )
    return matrix


def rows_of_nodes(graph: Graph, ids: pd.Index, name: str, content: str) -> np.ndarray:
    """Each node's row among `ids`, or -1. In a bipartite graph, only the first side's nodes are looked up."""
    if graph.is_bipartite and ids.has_duplicates:
        repeat = int(np.argmax(ids.duplicated()))
        if ids[repeat:].isin(graph.ids[graph.first_side_size :].map(str)).all():
            ids = ids[:repeat]
    if ids.has_duplicates:
        raise InputError(f"{name} has the id {ids[ids.duplicated()][0]!r} twice.", "Keep one row for each node.")
    node_ids = graph.ids[: graph.items_start]
    table_rows = lookup_ids(pd.Index(node_ids.map(str), dtype="str"), pd.Index(ids, dtype="str"))
    missing = node_ids[table_rows < 0]
    if len(missing) == len(node_ids):
        raise InputError(
            f"No id of {name} ({listed(ids[:3])}) is a node of the graph ({listed(graph.ids[:3])}).",
            "Use the same ids in both.",
        )
    if len(missing):
        graph.note(f"{name} has no {content} for {counted(len(missing), 'node')}: {listed(missing)}.")
    return np.append(table_rows, np.full(graph.num_nodes - len(node_ids), -1))
