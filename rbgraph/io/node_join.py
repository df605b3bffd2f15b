"""Joins a graph with its node table, so that each node has its row of attributes."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.errors import InputError
from rbcore.io.table import Table
from rbcore.names import column_key, find_column
from rbcore.report.previews import reading_findings
from rbcore.wording import counted, listed
from rbgraph.io import pajek
from rbgraph.io.graph import Graph, numbered_ids
from rbgraph.io.graph_options import GraphOptions
from rbgraph.io.node_ids import ID_NAMES, ROW_IDS, lookup_ids, split_off_ids, whole_numbers

_MIN_NODES = 10


def join_keeping_graph_order(graph: Graph, table: Table, options: GraphOptions) -> Graph:
    """Join a graph that has an order of its own, such as a matrix or a `Data`. The table's other nodes are added.

    The table's ids are matched with the graph's or, if those fit clearly worse, with its labels or node numbers.
    """
    size, attributes = graph.items_start, graph.nodes.frame
    aliases = [attributes[name] for name in ("label", "gml_id", pajek.NUMBER_COLUMN) if name in attributes]
    candidates = [pd.Index(column[:size].map(str), dtype="str") for column in (graph.ids, *aliases)]
    candidates = [ids for ids in candidates if ids.is_unique] or [pd.Index(graph.ids[:size].map(repr), dtype="str")]
    # The rows of a matrix have no ids by which to tell the id column from another.
    id_column = None if graph.first_id is None else find_column(table.frame.columns, *ID_NAMES)
    table_ids, table = split_off_ids(table, candidates, options.node_id or id_column)
    if graph.first_id is not None:
        if not table.header and len(table_ids) != size and options.node_id not in ROW_IDS:
            raise InputError(
                f"{graph.name} has {counted(size, 'row')}, but {table.name} has {len(table_ids):,} and no id column.",
                "Give the table one row for each, in the same order, or a column named id.",
            )
        graph = _with_table_ids(graph, table_ids, table)
        candidates = [graph.ids[:size], *candidates[1:]]
    matches = np.array([np.count_nonzero(lookup_ids(index, table_ids) >= 0) for index in candidates])
    is_complete = matches.max() == len(table_ids) == size
    best = candidates[np.argmax(matches >= (1 if is_complete else 0.8) * matches.max())]
    table_rows = _match_rows(graph, best, table, table_ids, options)
    # The graph keeps its own order, so that its edge_index still fits the result.
    extra = np.setdiff1d(np.arange(len(table_ids)), table_rows)
    order = np.concatenate([np.arange(size), np.full(len(extra), -1), np.arange(size, graph.num_nodes)])
    rows = np.concatenate([table_rows, extra, np.full(graph.num_nodes - size, -1)])
    frame = table.frame.reset_index(drop=True).reindex(rows).reset_index(drop=True)
    frame = frame.join(attributes.drop(columns=frame.columns, errors="ignore").reindex(order).reset_index(drop=True))
    features = graph.features
    if features is not None and len(extra):
        zeros = sparse.csr_array((1, features.shape[1]))
        features = sparse.vstack([sparse.csr_array(features), zeros], format="csr")[order]
    joined = _renumbered(graph, graph.ids[:size].append(table_ids[extra]), np.arange(size))
    return replace(joined, nodes=replace(table, frame=frame), features=features)


def join_in_table_order(graph: Graph, table: Table, options: GraphOptions, item_column: str | None) -> Graph:
    """Join an edge list. The table's nodes come first, in its order, and then those that only the edges have.

    Args:
        item_column: The name of the second column of a bipartite edge list, which the table must not describe.
    """
    graph_ids = graph.ids[: graph.items_start]
    table_ids, table = split_off_ids(table, [graph_ids], options.node_id)
    if item_column is not None and [column_key(item_column)] == list(map(column_key, table.header)):
        raise InputError(
            f"{table.name} describes {item_column}, which is the second column of {graph.name}.",
            "--nodes describes the first column's side: swap the two columns.",
        )
    frame, item_ids = table.frame.reset_index(drop=True), graph.ids[graph.items_start :]
    # If the sides share no id, one table can describe both.
    item_rows = np.full(len(item_ids), -1) if item_ids.isin(graph_ids).any() else table_ids.get_indexer(item_ids)
    node_rows = np.setdiff1d(np.arange(len(table_ids)), item_rows)
    if len(node_rows):
        table_ids = table_ids[node_rows]
    rows = _match_rows(graph, graph_ids, table, table_ids, options, many_to_one=True)
    ids = table_ids.append(graph_ids[rows < 0])
    rows[rows < 0] = np.arange(len(table_ids), len(ids))
    graph = _renumbered(graph, ids, rows)
    table_rows = np.concatenate([node_rows, np.full(len(ids) - len(node_rows), -1), item_rows])
    graph.nodes = replace(table, frame=frame.reindex(table_rows).reset_index(drop=True))
    return graph


def _renumbered(graph: Graph, ids: pd.Index, new_indices: np.ndarray) -> Graph:
    """The graph with its nodes moved to `new_indices` among `ids`, and any items after them."""
    items = graph.ids[graph.items_start :]
    index = np.append(new_indices, np.arange(len(ids), len(ids) + len(items))).astype(np.int32)
    first_side = None if graph.first_side_size is None else len(ids)
    ids = ids.append(items) if len(items) else ids
    return replace(
        graph, ids=ids, sources=index[graph.sources], targets=index[graph.targets], first_side_size=first_side
    )


def _match_rows(
    graph: Graph, ids: pd.Index, table: Table, table_ids: pd.Index, options: GraphOptions, many_to_one: bool = False
) -> np.ndarray:
    """The table's row for each of the graph's `ids`, or -1. Nodes without a row, and respelt ids, are noted."""
    rows = lookup_ids(ids, table_ids, many_to_one)
    absent = ids[rows < 0]
    if len(absent) == len(ids):
        raise InputError(
            f"No id in {table.name} ({listed(table_ids[:3])}) is a node of {graph.name} ({listed(ids[:3])}).",
            "Use the same ids in both, and name their column with --node-id; row0 or row1 counts the table's rows.",
        )
    if options.node_id is None and len(absent) == 1 and len(table_ids) >= _MIN_NODES:
        _refuse_off_by_one(graph.name, whole_numbers(ids), table.name, whole_numbers(table_ids))
    graph.notes += reading_findings(table)
    if len(inexact := ids[(rows >= 0) & np.asarray(table_ids.take(rows) != ids)]):
        graph.note(f"{counted(len(inexact), 'id')} matched {table.name} in another spelling: {listed(inexact)}.")
    if len(absent):
        action = "Add them, or check how their ids are spelt." if len(absent) / len(ids) > 0.05 else None
        summary = f"{table.name} has no row for {counted(len(absent), 'node')} of the graph: {listed(absent)}."
        graph.note(summary, action)
    return rows


def _with_table_ids(graph: Graph, table_ids: pd.Index, table: Table) -> Graph:
    """Name the rows of a matrix as the node table does: from 0, from 1, or else by the table's rows in order."""
    size, numbers = graph.items_start, whole_numbers(table_ids)
    if numbers is not None and (numbers.max() <= size or np.isin(np.arange(1, size), numbers).all()):
        first_id = 0 if numbers.min() == 0 else 1 if numbers.max() >= size else graph.first_id
        assert first_id is not None
        ids, reading = numbered_ids(first_id, size), f"as the nodes from {first_id}, to match"
        if first_id == graph.first_id and (len(table_ids) == size or first_id == 1):
            return graph
    elif len(table_ids) == size:
        ids, reading = table_ids, "in the order of those of"
    else:
        raise InputError(
            f"{graph.name} has {counted(size, 'row')} without labels, but {table.name} has {len(table_ids):,}, with "
            f"ids such as {listed(table_ids[:3])}.",
            "Give the table one row for each, in the same order, or ids that count the rows.",
        )
    graph.note_assumption(f"The rows of {graph.name} were read {reading} {table.name}.")
    return replace(graph, ids=ids.append(graph.ids[size:]))


def _refuse_off_by_one(graph_name: str, ids: np.ndarray | None, table_name: str, table_ids: np.ndarray | None) -> None:
    """Refuse ids that count from 0 in one file and from 1 in the other."""
    if ids is None or table_ids is None or np.ptp(table_ids) + 1 != len(table_ids):
        return
    if {ids.min(), table_ids.min()} == {0, 1} and np.ptp(ids) == np.ptp(table_ids):
        raise InputError(
            f"The ids in {graph_name} run from {ids.min()} to {ids.max()}, but those in {table_name} from "
            f"{table_ids.min()} to {table_ids.max()}.",
            f"Number both alike, or give --node-id row{ids.min()} if the table's rows are the nodes in order. If the "
            "ids are right, name their column with --node-id.",
        )
