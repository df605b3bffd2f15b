"""Reads node features from a table, whose columns may hold numbers or categories."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.errors import InputError
from rbcore.io.table import Table
from rbcore.names import find_column, spelling_key
from rbcore.wording import counted, listed
from rbgraph.io.cell_rows import id_text
from rbgraph.io.graph import Graph
from rbgraph.io.node_ids import ID_NAMES, id_texts, lookup_ids, split_off_ids
from rbgraph.io.node_vectors import numeric_matrix, read_numeric_table, rows_of_nodes, split_ids
from rbtable.io.missing_values import missing_values

_MAX_CATEGORIES = 100
_MIN_NUMERIC_SHARE = 0.9  # in a column with this share of numbers, the other cells are mistakes, not categories


def with_features(graph: Graph, source: Any, encoding: str | None) -> Graph:
    """The graph with the features of `read_features`."""
    features, names, _ = read_features(graph, source, encoding)
    return replace(graph, features=features, feature_names=names)


def read_features(graph: Graph, source: Any, encoding: str | None) -> tuple[sparse.csr_array, list[str], np.ndarray]:
    """Read a wide table (a row for each node) or a long one (id, feature and any value).

    Returns:
        The features, their names, and a mask of the nodes that the table has. The others get zeros.
    """
    table = read_numeric_table(source, encoding)
    ids, cells = split_ids(table, graph)
    if ids.duplicated().any() and 1 <= cells.shape[1] <= 2:
        columns, categories = pd.factorize(id_text(cells.iloc[:, 0]))
        names = [f"{cells.columns[0]}={category}" for category in categories]
        values = numeric_matrix(table, cells.iloc[:, 1:]).prod(axis=1)  # 1 if there is no column of values
        rows, ids = pd.factorize(ids)
        matrix = sparse.csr_array((values, (rows, columns)), shape=(len(ids), len(names)))
    else:
        node_ids = id_texts(graph.ids[: graph.items_start])
        has_ids = find_column(table.frame.columns, *ID_NAMES) or (
            ids.is_unique and (lookup_ids(ids, node_ids.unique()) >= 0).any()
        )
        if not has_ids:
            ids, table = split_off_ids(table, [node_ids], None)
            cells = table.frame
            graph.note(f"The first column of {table.name} holds no ids, so it was read as a node table is.")
        matrix, names = _encode(graph, table, cells)
    table_rows = rows_of_nodes(graph, ids, table.name, "features")
    features = sparse.vstack([matrix, sparse.csr_array((1, matrix.shape[1]))], format="csr")[table_rows]
    return features, names, table_rows >= 0


def with_node_table_features(graph: Graph, left_out: Sequence[str]) -> Graph:
    """Take the node table's own columns as the features, except the named ones."""
    frame = graph.nodes.frame.iloc[: graph.items_start]
    columns = [column for name in left_out if (column := find_column(frame.columns, name, name.rpartition("=")[0]))]
    matrix, names = _encode(graph, graph.nodes, frame.drop(columns=columns))
    if columns:
        graph.note(f"The features are the columns of {graph.nodes.name}, without {listed(columns)}.")
    matrix.resize(graph.num_nodes, matrix.shape[1])
    return replace(graph, features=matrix, feature_names=names)


def _encode(graph: Graph, table: Table, frame: pd.DataFrame) -> tuple[sparse.csr_array, list[str]]:
    """Numbers as they are, with the column's mean for an empty cell; categories one-hot, named as `column=value`."""
    blocks, names, filled, left_out = [], list[str](), [], []
    for name, cells in frame.items():
        if cells.dtype.kind not in "iufb":
            text = cells.astype("str").str.strip()
            cells = text.mask(text.isin(["", *missing_values(table, str(name), text.dropna().drop_duplicates())]))
        known = cells.dropna()
        if len(known) and table.numbers(known).notna().mean() >= _MIN_NUMERIC_SHARE:
            numbers = numeric_matrix(table, known.to_frame())
            column = np.full((len(cells), 1), numbers.mean(), np.float32)
            column[cells.notna().to_numpy()] = numbers
            blocks.append(sparse.csc_array(column))
            names.append(str(name))
            filled += [name] * (len(known) < len(cells))
        elif 0 < known.nunique() <= _MAX_CATEGORIES:
            codes, categories = pd.factorize(known.astype("str").map(spelling_key))
            entries = np.ones(len(known), np.float32), (np.flatnonzero(cells.notna()), codes)
            blocks.append(sparse.csc_array(entries, shape=(len(cells), len(categories))))
            names += [f"{name}={category}" for category in categories]
        else:
            left_out.append(name)
    if not blocks:
        raise InputError(f"{table.name} has no column that can be a feature.", "Give columns of numbers or categories.")
    if filled:
        graph.note(f"In {counted(len(filled), 'feature')}, empty cells were given the column's mean: {listed(filled)}.")
    if left_out:
        graph.note(f"Not used as features, being empty or text with over {_MAX_CATEGORIES} values: {listed(left_out)}.")
    return sparse.csr_array(sparse.hstack(blocks)), names
