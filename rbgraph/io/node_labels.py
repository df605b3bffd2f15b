"""Reads the class label of node classification, and keeps it out of the features."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from rbcore.errors import InputError
from rbcore.names import column_key
from rbcore.wording import listed
from rbgraph.io.graph import Graph
from rbgraph.io.node_groups import UNKNOWN, Attribute
from rbgraph.io.node_table import NUMBERED_NAME
from rbtable.io.class_encoder import ClassEncoder
from rbtable.io.label_rules import label_rule


@dataclass(frozen=True, eq=False)
class NodeLabel:
    """`codes` has each node's index into `classes`, or `UNKNOWN`. `positive` is None if all classes count alike."""

    name: str
    codes: np.ndarray
    classes: list[str]
    positive: int | None


def read_node_label(
    graph: Graph, name: str, positive: object, cut: float | None, attributes: list[Attribute]
) -> NodeLabel:
    """Read a column of the node table by the rules of a table's label."""
    table = graph.nodes
    numbered = NUMBERED_NAME.fullmatch(name)
    column = table.column(numbered[1] if numbered and name not in table.frame else name)
    if column in [attribute.name for attribute in attributes]:
        raise InputError(f"{column} is both the label and an attribute to hide.", "Name two different columns.")
    cells, encoder = table.frame[column].iloc[: graph.items_start], ClassEncoder(column)
    codes = encoder.encode(label_rule(table, cells, cut, positive).apply(cells))
    positive_code = encoder.positive(positive)
    codes = np.pad(codes, (0, graph.num_nodes - len(codes)), constant_values=UNKNOWN)
    is_binary = positive is not None or len(encoder.names) == 2
    return NodeLabel(column, codes, encoder.names, positive_code if is_binary else None)


def without_label_features(graph: Graph, label: NodeLabel) -> Graph:
    """Zero the features that are named as the label or merely repeat it. A classifier would read the answer there."""
    if graph.features is None:
        return graph
    features, rows = sparse.csr_array(graph.features), np.flatnonzero(label.codes != UNKNOWN)
    first_of_class = rows[np.unique(label.codes[rows], return_index=True)[1]]
    differs_in_class = abs(features[rows] - features[first_of_class[label.codes[rows]]]).sum(axis=0) > 0
    is_label = ~differs_in_class & (np.ptp(features[first_of_class].toarray(), axis=0) > 0)
    names = np.array(graph.feature_names or [f"column {number}" for number in range(len(is_label))])
    is_label |= [column_key(name.partition("=")[0]) == column_key(label.name) for name in names]
    if not is_label.any():
        return graph
    graph.note(f"Features that repeat the label were set to 0: {listed(names[is_label])}.")
    return replace(graph, features=sparse.csr_array(features * ~is_label))
