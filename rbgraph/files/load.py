"""Any source becomes a Graph, joined with its node table."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbcore.files.table import Table
from rbcore.files.tables import TableSource
from rbcore.files.text import format_suffix
from rbcore.report.listing import reading_findings
from rbcore.wording import counted, listed
from rbgraph.files import objects
from rbgraph.files.edge_list import id_text, open_edges, read_edge_list
from rbgraph.files.graph import Graph
from rbgraph.files.node_numbers import read_features
from rbgraph.files.node_table import find_ids, read_node_table, take_ids
from rbgraph.files.rows import Rows

if TYPE_CHECKING:
    import networkx as nx
    from torch_geometric.data import Data

GraphSource: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | Data | nx.Graph"

_WIDEST_WEIGHTS = 1e30


def load_graph(
    edges: GraphSource,
    nodes: TableSource | None = None,
    *,
    features: TableSource | None = None,
    directed: bool = False,
    weight: str | None = None,
    encoding: str | None = None,
) -> "Data":
    """Read a graph as a PyG `Data`, with `node_id`, any `edge_weight` and `x`, and each column of the nodes.

    A column of classes that count from 0 is a tensor, with -1 for unknown. Any other is a list.

    Args:
        edges: An edge list (a file or a DataFrame), a GML or GraphML file, a networkx graph or a `Data`.
        nodes: A table with an id column and the attributes. Its order is the nodes' order.
        features: A table of an id and numbers, or of (id, feature) or (id, feature, value) rows.
        directed: Whether an edge list's lines are arcs. Other sources say it themselves.
        weight: The column of weights, if it has no usual name; `none` ignores weights.
        encoding: The encoding of the text files, if it is not detected.
    """
    return objects.to_data(read_graph(edges, nodes, (), features, directed, weight, encoding))


def read_graph(
    source: Any,
    nodes: TableSource | None = None,
    attributes: Sequence[str] = (),
    features: TableSource | None = None,
    directed: bool = False,
    weight: str | None = None,
    encoding: str | None = None,
) -> Graph:
    """As `load_graph`. `attributes` name the column of a node table that has no header."""
    if isinstance(source, Graph):
        return source
    source = Path(source) if isinstance(source, str | os.PathLike) else source
    table = None if nodes is None else read_node_table(nodes, attributes, encoding)
    if isinstance(source, pd.DataFrame) or (
        isinstance(source, Path) and format_suffix(source) not in objects.MARKUP_SUFFIXES
    ):
        graph = _from_edge_list(open_edges(source, encoding), table, directed, weight)
    else:
        graph = _from_object(objects.read_markup(source, encoding) if isinstance(source, Path) else source, weight)
        graph.name = graph.nodes.name = str(source) if isinstance(source, Path) else graph.name
        if table is not None:
            graph = _join_object(graph, table)
    graph = _with_usable_weights(graph)
    if features is not None:
        graph.features = read_features(features, graph, encoding)
    return graph


def _from_object(source: Any, weight: str | None) -> Graph:
    if hasattr(source, "is_multigraph"):
        return objects.from_networkx(source, weight)
    if hasattr(source, "is_node_attr") and not hasattr(source, "edge_types"):
        return objects.from_data(source, weight)
    raise InputError(
        f"A {type(source).__name__} is not a graph.", "Give a file's path, a PyG Data, a networkx graph or a DataFrame."
    )


def _from_edge_list(source: Rows | Table, table: Table | None, directed: bool, weight: str | None) -> Graph:
    known = pd.Index([], dtype="str")
    if table is not None:
        head = source.head if isinstance(source, Rows) else source.frame.head(1000).apply(id_text).to_numpy()
        known, table = take_ids(table, {cell for row in head for cell in row[:4]})
    edges = read_edge_list(source, known, weight)
    graph = Graph(edges.ids, edges.ends[:, 0], edges.ends[:, 1], edges.weights, directed, name=edges.table.name)
    graph.nodes = Table(pd.DataFrame(index=range(graph.size)), graph.name)
    graph.notes += reading_findings(edges.table)
    if edges.layout.weight is not None and not edges.layout.header:
        graph.note(f"The third column of {graph.name} was read as weights. If it is not, give --weight none.")
    if edges.layout.guessed:
        names = edges.layout.header or [f"column {place + 1}" for place in range(edges.layout.width)]
        source_name, target_name = (names[end] for end in edges.layout.ends)
        graph.note(f"The edges of {graph.name} were read from its columns {source_name!r} and {target_name!r}.")
    if edges.layout.unused:
        graph.note(f"Not used from {graph.name}: {listed(edges.layout.unused)}. --weight names a column of weights.")
    return _merge_repeats(graph if table is None else _join_edge_list(graph, known, table))


def _join_object(graph: Graph, table: Table) -> Graph:
    """The table's ids may be the graph's or, if those fit clearly worse, the numbers or labels kept beside them."""
    columns = [graph.ids, *(graph.nodes.frame[name] for name in ("label", "gml_id") if name in graph.nodes.frame)]
    names = [index for column in columns if (index := pd.Index(column.map(str), dtype="str")).is_unique]
    names = names or [pd.Index(graph.ids.map(repr), dtype="str")]
    known, table = take_ids(table, {name for index in names for name in index[:1000]})
    fits = np.array([np.count_nonzero(find_ids(index, known) >= 0) for index in names])
    places = _match(graph, names[np.argmax(fits >= 0.8 * fits.max())], known, table)
    # The graph keeps its own order, so that its edge_index still fits the result.
    extra = np.setdiff1d(np.arange(len(known)), places)
    frame = table.frame.reset_index(drop=True).reindex([*places, *extra]).reset_index(drop=True)
    frame = frame.join(graph.nodes.frame.drop(columns=frame.columns, errors="ignore"))
    features = None if graph.features is None else np.pad(graph.features, ((0, len(extra)), (0, 0)))
    return replace(graph, ids=graph.ids.append(known[extra]), nodes=replace(table, frame=frame), features=features)


def _join_edge_list(graph: Graph, known: pd.Index, table: Table) -> Graph:
    """The table's nodes in its order, then those that only the edges have."""
    places = _match(graph, graph.ids, known, table, merging=True).astype(np.int32)
    ids = known.append(graph.ids[places < 0])
    places[places < 0] = np.arange(len(known), len(ids))
    nodes = replace(table, frame=table.frame.reset_index(drop=True).reindex(range(len(ids))))
    return replace(graph, ids=ids, tails=places[graph.tails], heads=places[graph.heads], nodes=nodes)


def _match(graph: Graph, names: pd.Index, known: pd.Index, table: Table, merging: bool = False) -> np.ndarray:
    """The table's row for each node, or -1."""
    places = find_ids(names, known, merging)
    absent = places < 0
    if absent.all():
        raise InputError(
            f"No id in {table.name} ({listed(known[:3])}) is a node of {graph.name} ({listed(names[:3])}).",
            "Use the same ids in both, in a column named id.",
        )
    graph.notes += reading_findings(table)
    respelt = names[~absent & (np.asarray(known.take(places) != names))]
    if len(respelt):
        graph.note(f"{counted(len(respelt), 'id')} matched {table.name} in another spelling: {listed(respelt)}.")
    if absent.any():
        graph.note(
            f"{table.name} has no row for {counted(int(absent.sum()), 'node')} of the graph: {listed(names[absent])}.",
            "Add them, or check how their ids are spelt." if absent.mean() > 0.05 else None,
        )
    return places


def _merge_repeats(graph: Graph) -> Graph:
    """One edge for each pair. Weights add up, but for those of a line that mirrors another."""
    keys = graph.pair_keys(graph.tails, graph.heads, graph.directed)
    if np.diff(np.sort(keys)).all():
        return graph
    _, firsts, pairs = np.unique(keys, return_index=True, return_inverse=True)
    merged = graph.with_edges(np.sort(firsts))
    if graph.weights is not None:
        forward, back = (
            np.bincount(pairs, graph.weights * way) for way in (graph.tails <= graph.heads, graph.tails > graph.heads)
        )
        merged.weights = np.where(np.isclose(forward, back, atol=0), forward, forward + back)[np.argsort(firsts)]
    merged.note(
        f"{counted(len(keys) - len(firsts), 'line')} of {graph.name} repeated a pair, and were merged with it."
        + ("" if graph.directed else " If the lines have a direction, give --directed.")
    )
    return merged


def _with_usable_weights(graph: Graph) -> Graph:
    if graph.weights is None or not len(graph.weights):
        return graph
    usable = (graph.weights >= 0) & (graph.weights < _WIDEST_WEIGHTS)
    if not usable.all():
        edge = np.argmin(usable)
        raise InputError(
            f"The edge from {graph.ids[graph.tails[edge]]} to {graph.ids[graph.heads[edge]]} has the "
            f"{'negative ' if graph.weights[edge] < 0 else ''}weight {graph.weights[edge]:g}.",
            f"Give weights from 0 to {_WIDEST_WEIGHTS:g}, or ignore them with --weight none.",
        )
    if not graph.weights.all():
        graph.note(f"Left out {counted(int((graph.weights == 0).sum()), 'edge')} of weight 0.")
        graph = graph.with_edges(graph.weights > 0)
    return graph
