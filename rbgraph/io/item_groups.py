"""Reads the groups of a bipartite graph's items, among which the report shares out exposure."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rbcore.errors import InputError
from rbcore.io.table_reader import TableSource
from rbgraph.io.graph import Graph
from rbgraph.io.graph_options import GraphOptions
from rbgraph.io.node_groups import Attribute, attribute_names, read_attributes
from rbgraph.io.node_join import join_keeping_graph_order
from rbgraph.io.node_table import read_node_table


def read_item_groups(
    graph: Graph,
    source: TableSource | None,
    attribute: str | Sequence[str] | None,
    node_attributes: list[Attribute],
    options: GraphOptions,
) -> list[Attribute]:
    """The items' attributes, with a code for each item.

    Args:
        source: A table of the items. Without one, their groups are among the graph's own node attributes.
        attribute: The columns to read. By default, those of `node_attributes` in which the items differ.
    """
    names = attribute_names(attribute)
    if not graph.is_bipartite:
        if source is not None or names:
            raise InputError(f"{graph.name} has no items, since it is not bipartite.", "Give --bipartite.")
        return []
    no_edges, frame = np.empty(0, np.int32), graph.nodes.frame.iloc[graph.items_start :].reset_index(drop=True)
    nodes = replace(graph.nodes, frame=frame.dropna(axis=1, how="all"))
    items = Graph(
        graph.ids[graph.items_start :], no_edges, no_edges, nodes=nodes, name="the second side", notes=graph.notes
    )
    if source is not None:
        if not names:
            raise InputError("--items does not say which column holds the groups.", "Name it with --item-attribute.")
        options = GraphOptions(missing=options.missing, encoding=options.encoding)
        table = read_node_table(source, names, options, set(map(str, items.ids[:1000])))
        items = replace(join_keeping_graph_order(items, table, options), first_side_size=items.num_nodes)
    elif names and nodes.frame.columns.empty:
        raise InputError(f"The items have no attributes, and so no {names[0]!r}.", "Give their table with --items.")
    names = names or [one.name for one in node_attributes if frame[one.name].nunique() > 1]
    return [replace(one, codes=one.codes[: len(frame)]) for one in read_attributes(items, names)] if names else []
