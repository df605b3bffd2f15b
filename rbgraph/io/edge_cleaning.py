"""Merges duplicate edges and validates weights, for a graph from any reader."""

from dataclasses import replace

import numpy as np

from rbcore.errors import InputError
from rbcore.wording import agreeing, counted
from rbgraph.io.graph import Graph
from rbgraph.io.graph_options import REPEATS

_MAX_WEIGHT = 1e30


def merge_duplicate_edges(graph: Graph, ignore_mirrors: bool = True, count: bool = False) -> Graph:
    """Keep one edge for each pair of nodes, with the sum of their weights.

    Args:
        ignore_mirrors: Whether (a, b) and (b, a) with equal weights are the same edge, whose weight counts once.
        count: Whether an edge's weight is instead the number of its lines, as in a log of contacts or messages.
    """
    if count:
        graph, ignore_mirrors = replace(graph, weights=np.ones(graph.num_edges)), False
    keys = graph.pair_keys(graph.sources, graph.targets, graph.directed)
    if np.diff(np.sort(keys)).all():
        return graph
    _, first_edges, pairs = np.unique(keys, return_index=True, return_inverse=True)
    merged = graph.select_edges(np.sort(first_edges))
    if graph.weights is not None:
        is_forward = graph.sources <= graph.targets
        forward, back = (np.bincount(pairs, graph.weights * mask) for mask in (is_forward, ~is_forward))
        weights = np.where(ignore_mirrors & np.isclose(forward, back, atol=0), forward, forward + back)
        merged.weights = weights[np.argsort(first_edges)]
    _note_merged(graph, merged)
    return merged


def _note_merged(graph: Graph, merged: Graph) -> None:
    """Say what merging lost, and which option keeps it."""
    repeats = graph.num_edges - merged.num_edges
    arcs = 1 + np.count_nonzero(np.diff(np.sort(graph.pair_keys(graph.sources, graph.targets, ordered=True))))
    summary = f"{counted(repeats, 'line')} of {graph.name} repeated a pair, and {agreeing(repeats, 'was', 'were')} "
    summary += "merged with it."
    if graph.weights is None and arcs < graph.num_edges:
        summary += f" To weigh each edge by its number of lines, give --weight {REPEATS}."
    if arcs > merged.num_edges:
        summary += " If the lines have a direction, give --directed."
    is_log = graph.weights is None and arcs < graph.num_edges / 2
    (merged.note_assumption if is_log else merged.note)(summary)


def validate_weights(graph: Graph) -> Graph:
    """Refuse negative and huge weights, and drop the edges of weight 0."""
    if graph.weights is None or not len(graph.weights):
        return graph
    usable = (graph.weights >= 0) & (graph.weights < _MAX_WEIGHT)
    if not usable.all():
        edge = np.argmin(usable)
        raise InputError(
            f"The edge from {graph.ids[graph.sources[edge]]} to {graph.ids[graph.targets[edge]]} has the "
            f"{'negative ' if graph.weights[edge] < 0 else ''}weight {graph.weights[edge]:g}.",
            f"Give weights from 0 to {_MAX_WEIGHT:g}, or ignore them with --weight none.",
        )
    if zeros := int((graph.weights == 0).sum()):
        graph.note(f"Left out {counted(zeros, 'edge')} of weight 0. --weight none keeps them.")
        graph = graph.select_edges(graph.weights > 0)
    return graph
