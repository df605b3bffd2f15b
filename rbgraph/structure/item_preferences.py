"""Measures how the groups on the first side of a bipartite graph differ in the items that they link to."""

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.stats.hypothesis_tests import fisher_p
from rbgraph.io.graph import Graph
from rbgraph.io.node_groups import UNKNOWN, Attribute

_MIN_SHARE_RATIO = 1.25


def preferred_items(graph: Graph, attribute: Attribute, codes: np.ndarray, alpha: float) -> pd.DataFrame:
    """The items that a group links to significantly more often than the others do, by rising p-value.

    The gap must also be notably larger than the group's mean degree explains. `share` is the share of the group's
    nodes that link to the item, and `other_share` that of the other groups' nodes.

    Args:
        codes: The attribute's codes, with `UNKNOWN` for the nodes to leave out.
    """
    counts, sizes = _group_item_matrix(graph, codes, None).tocoo(), np.bincount(codes[codes != UNKNOWN])
    (groups, items), edges = counts.coords, counts.data
    nodes, item_edges, group_edges = sizes[groups], counts.sum(axis=0)[items], counts.sum(axis=1)[groups]
    share, other_share = edges / nodes, (item_edges - edges) / (sizes.sum() - nodes)
    degree_ratio = (group_edges / nodes) / ((edges.sum() - group_edges) / (sizes.sum() - nodes))
    notable = np.flatnonzero(share > _MIN_SHARE_RATIO * degree_ratio * other_share)
    # Items with few edges have the same counts as many others, so each distinct contingency table is tested once.
    distinct, inverse = np.unique(np.stack([edges, nodes, item_edges])[:, notable], axis=1, return_inverse=True)
    p_values = fisher_p(distinct[0], distinct[1], distinct[2], sizes.sum())[inverse]
    significant = np.count_nonzero(p_values < alpha / (len(np.unique(items)) * len(attribute.groups)))
    rows = notable[np.argsort(p_values, kind="stable")[:significant]]
    item_ids, group_names = graph.ids.take(items[rows]).map(str), np.take(attribute.groups, groups[rows])
    names = {"attribute": attribute.name, "item": pd.array(item_ids, "str"), "group": pd.array(group_names, "str")}
    return pd.DataFrame(names | {"edges": edges[rows], "share": share[rows], "other_share": other_share[rows]})


def item_gap(graph: Graph, codes: np.ndarray) -> float:
    """The total variation distance between a group's distribution over the items and the other groups'.

    It is averaged over the groups by their weights, and is NaN if fewer than two groups have edges.
    """
    totals = _group_item_matrix(graph, codes, graph.weights)
    sizes, overall = totals.sum(axis=1), totals.sum(axis=0)
    if np.count_nonzero(sizes) < 2:
        return np.nan
    entries = totals.tocoo()
    others = (overall[entries.col] - entries.data) / (sizes.sum() - sizes[entries.row])
    return float(np.maximum(entries.data - sizes[entries.row] * others, 0).sum() / sizes.sum())


def _group_item_matrix(graph: Graph, codes: np.ndarray, weights: np.ndarray | None) -> sparse.csr_array:
    """The number, or total weight, of the edges from each group (row) to each node (column)."""
    is_known = codes[graph.sources] != UNKNOWN
    values = np.ones(is_known.sum(), np.int64) if weights is None else weights[is_known]
    ends = codes[graph.sources[is_known]], graph.targets[is_known]
    return sparse.csr_array((values, ends), shape=(codes.max() + 1, graph.num_nodes))
