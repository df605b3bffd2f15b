"""`load_graph`: chooses the reader for a file or an object, and joins the graph with its node table."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.errors import InputError
from rbcore.input_streams import accepts_streams
from rbcore.io.table import ReadOptions, Table
from rbcore.io.table_reader import TableSource, read_table
from rbcore.io.text_files import format_suffix
from rbcore.names import split_names
from rbcore.report.previews import reading_findings
from rbgraph.io import adjacency_matrix, edge_list, networkx_graph, pajek, pyg_data
from rbgraph.io.bipartite import SIDE_COLUMN, check_undeclared_bipartite, order_sides, split_sides
from rbgraph.io.cell_rows import RowReader, TableRowReader, TextRowReader, first_lines
from rbgraph.io.edge_cleaning import merge_duplicate_edges, validate_weights
from rbgraph.io.edge_columns import EdgeLayout
from rbgraph.io.format_detection import detect_format
from rbgraph.io.graph import Graph
from rbgraph.io.graph_options import ADJACENCY_LIST, EDGE_INDEX, EDGE_LIST, MATRIX, REPEATS, GraphOptions
from rbgraph.io.node_features import with_features, with_node_table_features
from rbgraph.io.node_ids import likely_ids
from rbgraph.io.node_join import join_in_table_order, join_keeping_graph_order
from rbgraph.io.node_table import read_node_table
from rbgraph.io.tensor_conversion import node_column

if TYPE_CHECKING:
    import networkx as nx
    from torch_geometric.data import Data

GraphSource: TypeAlias = "str | os.PathLike[str] | pd.DataFrame | np.ndarray | sparse.sparray | Data | nx.Graph"


@accepts_streams
def load_graph(
    edges: GraphSource,
    nodes: TableSource | None = None,
    *,
    features: TableSource | None = None,
    directed: bool | None = None,
    bipartite: bool | None = None,
    weight: str | None = None,
    format: str | None = None,
    sep: str | None = None,
    header_row: int | None = None,
    node_id: str | None = None,
    missing: Sequence[str] | None = None,
    encoding: str | None = None,
) -> "Data":
    """Read a graph from files or objects as a PyG `Data`.

    Args:
        edges: A file with an edge list, an adjacency list or matrix, or an edge index; a Matrix Market, Pajek, GML or
            GraphML file; a DataFrame, an array, a scipy sparse matrix, a networkx graph or a `Data`.
        nodes: A table of node attributes, with an id column unless its rows are the nodes in order.
        features: A table with a row of numbers or categories for each node, which may be `nodes` itself; or with
            (id, feature) or (id, feature, value) rows.
        directed: Whether edges go from source to target. By default the file decides, and an edge list that does not
            say is undirected. GML, GraphML, networkx and `Data` always decide it themselves.
        bipartite: Whether the two columns, or a matrix's rows and columns, are different nodes even where their ids
            are equal. `nodes` then describes the first side. By default the file decides.
        weight: The name or number of the column of weights, if it has no usual name. `none` ignores weights, and
            `repeats` weighs each edge by the number of lines that list it.
        format: `edgelist`, `adjlist`, `matrix` or `edge-index`; detected by default.
        sep: The separator of the cells in `edges`: a character, `tab` or `space`; detected by default.
        header_row: The line of the header in `edges`, from 1, or 0 if there is none; detected by default.
        node_id: The id column of `nodes`; or `row0` or `row1` if its rows are the nodes from 0 or from 1.
        missing: The values that mean "unknown" in the node attributes, or `none`. By default, NA and the like.
        encoding: The encoding of the text files; detected by default.

    Returns:
        A `Data` with `edge_index` [2, edges], the list `node_id`, any `edge_weight` [edges] and `x` [nodes, features],
        and each column of `nodes`. A column of classes that count from 0 is a tensor, with -1 for unknown, and any
        other is a list. A bipartite graph also has `bipartite_side`: 0 for the first side's nodes, which come first,
        and 1 for the items.

    Example:
        >>> data = rbgraph.load_graph("edges.csv", "nodes.csv")
        >>> data.edge_index, data.gender
    """
    graph = read_graph(edges, nodes, (), features, **vars(GraphOptions.from_arguments(locals())))
    return pyg_data.to_data(graph, getattr(getattr(edges, "x", None), "layout", None) if features is None else None)


def read_graph(
    source: Any,
    nodes: TableSource | None = None,
    attributes: Sequence[str] = (),
    features: TableSource | None = None,
    **keywords: Any,
) -> Graph:
    """Read what `load_graph` reads, as a `Graph`.

    Args:
        attributes: The node attributes that the user named. They help to recognise the node table's header, and
            are left out where that table is the `features` too.
        keywords: The fields of `GraphOptions`.
    """
    if isinstance(source, Graph):
        return source
    options = GraphOptions(**keywords)
    opened = _open(Path(source) if isinstance(source, str | os.PathLike) else source, options)
    if isinstance(opened, RowReader):
        # The first row may be a header, which may name a column as the node table does.
        sample_ids = {cell for line in opened.data_lines()[1:] for cell in opened.head[line][:4]}
    else:
        sample_ids = set(map(str, opened.ids[:1000]))
    table = None if nodes is None else read_node_table(nodes, attributes, options, sample_ids)
    if isinstance(opened, RowReader):
        if table is not None:
            opened.known_ids = likely_ids(table, sample_ids)
        graph = _from_rows(opened, table, options)
    else:
        graph = opened if table is None else join_keeping_graph_order(opened, table, options)
    graph.nodes.options = ReadOptions(missing=options.missing)
    graph = validate_weights(graph)
    if features is None:
        return graph
    is_path = isinstance(features, str | os.PathLike) and isinstance(nodes, str | os.PathLike)
    if features is nodes or (is_path and os.path.realpath(str(features)) == os.path.realpath(str(nodes))):
        return with_node_table_features(graph, split_names(attributes, graph.nodes.frame.columns))
    return with_features(graph, features, options.encoding)


def _open(source: Any, options: GraphOptions) -> RowReader | Graph:
    """Return a finished Graph, or a reader of rows that can be interpreted only with the node table's ids."""
    if isinstance(source, pd.DataFrame) or (isinstance(source, Path) and edge_list.is_table_file(source)):
        return edge_list.open_table(source, options)
    if isinstance(source, np.ndarray) or sparse.issparse(source):
        return _from_array(source, {}, "The array", options)
    if not isinstance(source, Path):
        return _from_object(source, options)
    if format_suffix(source) in adjacency_matrix.ARRAY_SUFFIXES:
        return _from_array(*adjacency_matrix.load_arrays(source), str(source), options)
    if format_suffix(source) in networkx_graph.MARKUP_SUFFIXES:
        return _from_object(networkx_graph.read_markup(source, options.encoding), options, str(source))
    if format_suffix(source) in (".mat", ".pt", ".pth", ".gexf", ".gpickle", ".dot"):
        raise InputError(
            f"{source} is a {format_suffix(source)} file.",
            "Save the graph as an edge list, or load it in Python and pass the matrix, networkx graph or Data.",
        )
    lines = first_lines(source, options)
    if adjacency_matrix.is_matrix_market(lines):
        return merge_duplicate_edges(adjacency_matrix.read_matrix_market(source, options))
    if pajek.is_pajek(lines):
        graph = pajek.read_pajek(source, options)
        graph = order_sides(graph, True) if options.bipartite and not graph.first_side_size else graph
        return merge_duplicate_edges(graph, count=options.weight == REPEATS)
    return TextRowReader(source, lines, options)


def _from_array(array: Any, others: dict[str, np.ndarray], name: str, options: GraphOptions) -> RowReader | Graph:
    """Read an adjacency matrix or an array of edges. `others` are further arrays from the same `.npz` file."""
    edges, weights = adjacency_matrix.array_edges(array, name, options), others.pop("edge_weight", None)
    if edges is None:
        graph = merge_duplicate_edges(adjacency_matrix.from_matrix(array, name, options))
        for key, values in others.items():
            if (cells := node_column(values, graph.items_start)) is not None:
                graph.nodes.frame[key] = cells
        return graph
    frame = pd.DataFrame(edges)
    if weights is not None and weights.shape == (len(frame),) and frame.shape[1] == 2:
        frame[2] = weights
    rows = TableRowReader(replace(read_table(frame), name=name), has_header=False)
    rows.format = EDGE_LIST
    return rows


def _from_object(source: Any, options: GraphOptions, name: str = "The graph") -> Graph:
    """Read a networkx graph or a PyG `Data`. Both are recognised without importing their library."""
    is_network = hasattr(source, "is_multigraph")
    if is_network:
        graph = networkx_graph.from_networkx(source, options.weight)
    elif hasattr(source, "is_node_attr") and not hasattr(source, "edge_types"):
        graph = pyg_data.from_data(source, options.weight)
    else:
        raise InputError(
            f"A {type(source).__name__} is not a graph.",
            "Give a file's path, a PyG Data, a networkx graph, a matrix or a DataFrame.",
        )
    graph.name = graph.nodes.name = name
    if options.bipartite or (options.bipartite is None and SIDE_COLUMN in graph.nodes.frame):
        return order_sides(graph, may_reorder=is_network)
    return graph


def _from_rows(reader: RowReader, table: Table | None, options: GraphOptions) -> Graph:
    """Read rows of cells in their format, settle the graph's sides and direction, and join the node table."""
    format, declared = reader.format or options.format or detect_format(reader, options), reader.declared
    if format == MATRIX:
        graph = merge_duplicate_edges(adjacency_matrix.read_text_matrix(reader, options))
        graph.notes += reading_findings(reader.table)
        return graph if table is None else join_keeping_graph_order(graph, table, options)
    name, layout, line_nodes = reader.table.name, EdgeLayout(), None
    bipartite = declared.bipartite if options.bipartite is None else options.bipartite
    if format == ADJACENCY_LIST:
        graph, line_nodes = edge_list.read_adjacency_list(reader)
    elif format == EDGE_INDEX:
        graph = edge_list.read_edge_index(reader, options)
    else:
        graph, layout = edge_list.read_edge_list(reader, options)
    graph.directed = bool(declared.directed if options.directed is None else options.directed)
    if bipartite:
        graph = split_sides(graph, line_nodes)
        if options.bipartite is None:
            graph.note_assumption(f"{name} says that it is bipartite, so its two columns were read as different nodes.")
    elif bipartite is None:
        columns = layout.end_names if layout.is_inferred and layout.header else []
        check_undeclared_bipartite(graph, columns, reader.known_ids)
    graph.nodes = Table(pd.DataFrame(index=range(graph.num_nodes)), name)
    if table is not None:
        graph = join_in_table_order(graph, table, options, layout.end_names[1] if bipartite and layout.header else None)
    # Some of SNAP's undirected graphs declare that they are directed, and list each edge both ways.
    graph = merge_duplicate_edges(graph, not declared.konect, options.weight == REPEATS and layout.weight is None)
    if options.directed is None and (graph := graph.undirected_if_symmetric()).directed:
        graph.note_assumption(f"{name} says that it is directed. To ignore the direction, give --undirected.")
    return graph
