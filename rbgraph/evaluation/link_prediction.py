"""Link prediction: the model that every embedding method returns, held-out edges, and the model's AUC on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from rbcore.stats.auc import Estimate, auc
from rbgraph.io.graph import Graph
from rbgraph.io.node_groups import Attribute, joint_codes, unknown_as_group

_BATCH_PAIRS = 2**16
DEFAULT_HOLDOUT = 0.1
MIN_HOLDOUT = 0.001
MIN_TEST_EDGES = 5

_MAX_TEST_EDGES = 100_000
_MIN_NEGATIVES = 20_000
_MAX_REDRAWS = 30

Pairs = tuple[np.ndarray, np.ndarray]


@dataclass(eq=False)
class LinkModel:
    """Node vectors and a rule that scores a link: the source's offset + the target's + their vectors' similarity.

    Attributes:
        vectors: float32, shaped [nodes, dim].
        similarity: `dot`, or `distance`, which is minus half the squared distance.
        weights: Each dimension's weight in the similarity, or one number for all.
        offsets: Each node's offset as a source and as a target, shaped [nodes, 2].
        filtered: For compositional filters on several attributes, each filter's output. `vectors` is their mean.
        tuned_options: The values of the options that the method tuned by itself.
    """

    vectors: np.ndarray
    similarity: Literal["dot", "distance"]
    weights: Sequence[float] = (1.0,)
    offsets: np.ndarray | None = None
    filtered: dict[str, np.ndarray] = field(default_factory=dict)
    tuned_options: dict[str, float] = field(default_factory=dict)

    def scores(self, sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
        offsets = 0 if self.offsets is None else self.offsets[sources, 0] + self.offsets[targets, 1]
        return offsets + self.similarities(sources, targets, self.weights)

    def search_vectors(self) -> tuple[np.ndarray, np.ndarray]:
        """Queries and items, a row for each node, whose dot product is the score plus a constant for each query."""
        weights = np.broadcast_to(np.asarray(self.weights, np.float32), self.vectors.shape[1])
        items = self.vectors[:, weights != 0]
        queries = items * weights[weights != 0]
        if self.similarity == "dot" and self.offsets is None:
            return np.ascontiguousarray(queries), np.ascontiguousarray(items)
        bias = np.zeros(len(items), np.float32) if self.offsets is None else self.offsets[:, 1]
        if self.similarity == "distance":  # -|x - y|² / 2 = x · y - |y|² / 2 - |x|² / 2
            bias = bias - (queries * items).sum(axis=1) / 2
        columns = (queries, np.ones_like(bias)), (items, bias)
        queries, items = (np.ascontiguousarray(np.column_stack(parts), np.float32) for parts in columns)
        return queries, items

    def similarities(self, sources: np.ndarray, targets: np.ndarray, weights: Sequence[float] = (1.0,)) -> np.ndarray:
        result = np.empty(len(sources), np.float32)
        for start in range(0, len(sources), _BATCH_PAIRS):
            batch = slice(start, start + _BATCH_PAIRS)
            first, second = self.vectors[sources[batch]], self.vectors[targets[batch]]
            terms = first * second if self.similarity == "dot" else -np.square(first - second) / 2
            result[batch] = (terms * np.asarray(weights, np.float32)).sum(axis=1)
        return result


def log_degrees(graph: Graph) -> np.ndarray:
    """The log of each node's weighted out-degree and in-degree, as offsets. Zero counts as half the smallest degree."""
    sources, targets, weights = graph.directed_edges()
    degrees = np.column_stack([np.bincount(ends, weights, graph.num_nodes) for ends in (sources, targets)])
    return np.log(np.maximum(degrees, degrees[degrees > 0].min() / 2)).astype(np.float32)


def degree_baseline(graph: Graph) -> LinkModel:
    """Preferential attachment: the model that ranks links by the product of the two degrees alone."""
    return LinkModel(np.zeros((graph.num_nodes, 1), np.float32), "dot", offsets=log_degrees(graph))


class EdgeSplit(NamedTuple):
    """A training graph, the test edges that it lacks, and three kinds of negative pair that those should outscore.

    Attributes:
        uniform_negatives: Unlinked pairs of nodes that have edges; in a bipartite graph, of one from each side.
        matched_negatives: Unlinked pairs with the groups of a test edge, so that knowing the groups is no help.
        shuffled_negatives: The test edges with their targets shuffled, so that knowing the degrees is no help.
    """

    train: Graph
    test_edges: Pairs
    uniform_negatives: Pairs
    matched_negatives: Pairs
    shuffled_negatives: Pairs


def split_edges(
    graph: Graph, attributes: Sequence[Attribute], share: float, rng: np.random.Generator
) -> EdgeSplit | None:
    """Hold out a share of the edges. Returns None if the graph has too few to spare, or no unlinked pair."""
    graph = graph.sorted_without_loops()
    is_test = _choose_test_edges(graph, share, rng)
    sources, targets = graph.sources[is_test], graph.targets[is_test]
    distinct = ~pd.Index(graph.pair_keys(sources, targets, graph.directed)).duplicated()
    # Which end of an undirected edge comes first says something about the input's order, not about the graph.
    flipped = rng.random(len(sources)) < (0 if graph.directed or graph.first_side_size else 0.5)
    sources, targets = np.where(flipped, targets, sources)[distinct], np.where(flipped, sources, targets)[distinct]
    repeats = np.tile(np.arange(len(sources)), -(-_MIN_NEGATIVES // max(1, len(sources))))
    groups, non_isolated = unknown_as_group(joint_codes(attributes, graph.num_nodes)), np.flatnonzero(graph.degrees())
    sides = non_isolated, non_isolated
    if graph.is_bipartite:
        groups[graph.items_start :] = groups.max() + 1
        sides = non_isolated[non_isolated < graph.items_start], non_isolated[non_isolated >= graph.items_start]
    members = non_isolated[np.argsort(groups[non_isolated], kind="stable")]
    sizes = np.bincount(groups[non_isolated], minlength=groups.max() + 1)
    edge_keys = np.sort(graph.pair_keys(graph.sources, graph.targets, graph.directed))

    def from_same_group(nodes: np.ndarray) -> np.ndarray:
        return members[(np.cumsum(sizes) - sizes)[groups[nodes]] + rng.integers(sizes[groups[nodes]])]

    def negatives(draw: Callable[[np.ndarray], Pairs]) -> Pairs:
        """Rejection sampling: draw a pair for each repeat of a test edge, and draw again where it is linked."""
        accepted, pending = [], repeats
        for _ in range(_MAX_REDRAWS):
            first, second = draw(pending)
            keys = graph.pair_keys(first, second, graph.directed)
            unlinked = (edge_keys.take(np.searchsorted(edge_keys, keys), mode="clip") != keys) & (first != second)
            accepted.append(np.stack([first[unlinked], second[unlinked]]))
            pending = pending[~unlinked]
        return tuple(np.concatenate(accepted, axis=1))

    uniform = negatives(lambda edges: (rng.choice(sides[0], len(edges)), rng.choice(sides[1], len(edges))))
    matched = negatives(lambda edges: (from_same_group(sources[edges]), from_same_group(targets[edges])))
    first, second = sources[repeats], rng.permutation(targets[repeats])
    if len(sources) < MIN_TEST_EDGES or not len(uniform[0]):
        return None
    shuffled = first[first != second], second[first != second]
    return EdgeSplit(graph.select_edges(~is_test), (sources, targets), uniform, matched, shuffled)


def link_aucs(model: LinkModel, split: EdgeSplit) -> dict[str, Estimate]:
    """The AUC of the test edges against each kind of negative. The last ignores the model's offsets and weights."""
    scores, similarities = model.scores(*split.test_edges), model.similarities(*split.test_edges)
    return {
        "link_auc": auc(scores, model.scores(*split.uniform_negatives)),
        "matched_link_auc": auc(scores, model.scores(*split.matched_negatives)),
        "vectors_alone_auc": auc(similarities, model.similarities(*split.shuffled_negatives)),
    }


def vectors_predict_links(aucs: dict[str, Estimate]) -> bool:
    """Whether, by a model's `link_aucs`, its vectors beat chance without the help of degrees."""
    return aucs["vectors_alone_auc"].interval()[0] > 0.5


def _choose_test_edges(graph: Graph, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of the test edges. All edges between two nodes go together, and every node keeps one to train on."""
    keys = graph.pair_keys(graph.sources, graph.targets, ordered=False)
    _, first_edges, pair_of_edge = np.unique(keys, return_index=True, return_inverse=True)
    degrees = graph.select_edges(first_edges).degrees().tolist()
    is_test, remaining = np.zeros(len(first_edges), bool), min(_MAX_TEST_EDGES, round(share * len(first_edges)))
    for pair in rng.permutation(len(first_edges)):
        if not remaining:
            break
        source, target = graph.sources[first_edges[pair]], graph.targets[first_edges[pair]]
        if degrees[source] > 1 and degrees[target] > 1:
            degrees[source] -= 1
            degrees[target] -= 1
            is_test[pair] = True
            remaining -= 1
    return is_test[pair_of_edge]
