"""The package's graph type. It holds plain arrays, so that no job needs torch to read a graph."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from rbcore.errors import InputError
from rbcore.io.table import Table
from rbcore.report.content import READING_NOTE, Finding

_MAX_ISOLATED = 10_000_000
_MAX_DENSE_NODES = 5000


class UnsuitableGraphError(InputError):
    """One method cannot be used on this graph, though others can."""


class DirectedEdges(NamedTuple):
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None


@dataclass(eq=False)
class Graph:
    """A graph in coordinate (COO) form. Nodes are numbered from 0, in the input's order.

    Attributes:
        ids: Each node's id in the input.
        sources, targets: The endpoints of each edge, as int32. An undirected edge is listed once.
        weights: Each edge's weight, above 0; None if the graph is unweighted.
        nodes: A table with a row of attributes for each node.
        features: A dense or sparse matrix with a row for each node, or None.
        feature_names: The names of its columns, if they came from a table.
        notes: Findings that say what the readers left out, merged or assumed.
        first_side_size: In a bipartite graph, the number of nodes on the first side (the users). They come first and
            are the sources. The others are the items, which have no groups, and may repeat the first side's ids.
        first_id: 0 or 1 if the ids merely number the rows of a matrix, otherwise None.
    """

    ids: pd.Index
    sources: np.ndarray
    targets: np.ndarray
    weights: np.ndarray | None = None
    directed: bool = False
    nodes: Table = field(default_factory=lambda: Table(pd.DataFrame()))
    features: Any = None
    name: str = "The graph"
    notes: list[Finding] = field(default_factory=list)
    first_side_size: int | None = None
    first_id: int | None = None
    feature_names: list[str] | None = None

    @property
    def num_nodes(self) -> int:
        return len(self.ids)

    @property
    def num_edges(self) -> int:
        return len(self.sources)

    @property
    def is_bipartite(self) -> bool:
        return self.first_side_size is not None

    @property
    def items_start(self) -> int:
        """The index of the first item, or `num_nodes` if there are none. Only the nodes before it may have groups."""
        return self.num_nodes if self.first_side_size is None else self.first_side_size

    def directed_edges(self) -> DirectedEdges:
        """The edges, with each undirected one in both directions unless it is a self-loop."""
        if self.directed:
            return DirectedEdges(self.sources, self.targets, self.weights)
        has_reverse = self.sources != self.targets
        return DirectedEdges(
            np.concatenate([self.sources, self.targets[has_reverse]]),
            np.concatenate([self.targets, self.sources[has_reverse]]),
            None if self.weights is None else np.concatenate([self.weights, self.weights[has_reverse]]),
        )

    def adjacency(self) -> sparse.csr_array:
        """The adjacency matrix, from row to column, with parallel edges summed and each row's indices sorted."""
        sources, targets, weights = self.directed_edges()
        weights = np.ones(len(sources), np.float32) if weights is None else weights
        return sparse.csr_array((weights, (sources, targets)), shape=(self.num_nodes, self.num_nodes))

    def degrees(self) -> np.ndarray:
        """Each node's number of edges in either direction, without self-loops."""
        no_loop = self.sources != self.targets
        out_degrees = np.bincount(self.sources[no_loop], minlength=self.num_nodes)
        return out_degrees + np.bincount(self.targets[no_loop], minlength=self.num_nodes)

    def pair_keys(self, sources: np.ndarray, targets: np.ndarray, ordered: bool) -> np.ndarray:
        """A unique integer for each pair of nodes. Unless the pairs are `ordered`, (a, b) and (b, a) share one."""
        if not ordered:
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        return sources.astype(np.int64) * self.num_nodes + targets

    def select_edges(self, selection: np.ndarray) -> "Graph":
        """A copy with only the edges that a mask or an array of indices selects."""
        weights = None if self.weights is None else self.weights[selection]
        return replace(self, sources=self.sources[selection], targets=self.targets[selection], weights=weights)

    def undirected_if_symmetric(self) -> "Graph":
        """The undirected form of a directed graph whose adjacency matrix is symmetric; any other graph as it is."""
        if not self.directed or ((adjacency := self.adjacency()) != adjacency.T).nnz:
            return self
        return replace(self.select_edges(self.sources <= self.targets), directed=False)

    def require_edges(self) -> None:
        if not (self.sources != self.targets).any():
            raise InputError(f"{self.name} has no edge between two nodes.", "Give a graph that has edges.")

    def require_dense_limit(self, method: str, alternative: str | None) -> None:
        """Refuse a graph that is too large for a `method` that compares all pairs of nodes."""
        if (num_non_isolated := np.count_nonzero(self.degrees())) > _MAX_DENSE_NODES:
            raise UnsuitableGraphError(
                f"{method} compares all pairs of nodes, so its limit is {_MAX_DENSE_NODES:,} nodes with edges; "
                f"{self.name} has {num_non_isolated:,}.",
                f"Use --method {alternative}, whose cost is linear in the edges."
                if alternative
                else "Train fair vectors instead, with the default method of `rbgraph embed`.",
            )

    def sorted_without_loops(self) -> "Graph":
        """A copy without self-loops and with sorted edges, so that training does not depend on the file's order."""
        self.require_edges()
        keys = self.pair_keys(self.sources, self.targets, self.directed)
        order = np.argsort(keys, kind="stable")
        order = order[(self.sources != self.targets)[order]]
        sources, targets = (ends.astype(np.int32) for ends in np.divmod(keys[order], self.num_nodes))
        return replace(self.select_edges(order), sources=sources, targets=targets)

    def note(self, summary: str, action: str | None = None) -> None:
        """Add a note about the input to the report. With an `action`, it is a warning."""
        self.notes.append(Finding("input", "warn" if action else "info", summary, action=action))

    def note_assumption(self, summary: str) -> None:
        """Add a note to the top of the report that says how an ambiguous input was read."""
        self.notes.append(Finding(READING_NOTE, "info", summary))


def numbered_ids(first_id: int, count: int) -> pd.Index:
    """Consecutive numbers, as text."""
    return pd.Index(pd.array(pa.array(np.arange(first_id, first_id + count)).cast(pa.string()), dtype="str"))


def require_plausible_size(nodes: int, edges: int, name: str) -> None:
    """Refuse a declared size that far exceeds the edges: a short header could otherwise exhaust the memory."""
    if nodes > 2 * edges + _MAX_ISOLATED:
        raise InputError(
            f"{name} claims {nodes:,} nodes for {edges:,} edges, past the limit of {_MAX_ISOLATED:,} isolated nodes.",
            "Check its size, or give the graph as an edge list.",
        )
