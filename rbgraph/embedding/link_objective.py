"""What sampled DeBayes minimises apart from fairness: the link loss, and the distance from the node features."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from rbcore.parallel import thread_map
from rbgraph.embedding.kernels.draws import alias_tables
from rbgraph.embedding.kernels.link_loss import EdgeStrata, add_link_update
from rbgraph.embedding.method_interface import TrainingTask
from rbgraph.io.graph import Graph

_MIN_STRATUM_SIZE = 20
_MIN_BATCH_EDGES = 8192
_MIN_NODES_PER_THREAD = 4000
_FEATURE_LOSS_WEIGHT = 0.3


@dataclass(frozen=True, eq=False)
class LinkObjective:
    """The mean loss of the edges, on a vector's first dimensions, plus a squared error on its other dimensions.

    Attributes:
        strata: The edges, and how to draw them and their negatives.
        feature_targets: What the last dimensions should be, shaped [nodes, feature dimensions], which may be 0.
        link_weight: The weight of the link loss. It is below 1 if `strata` draws only a part of the edges.
    """

    strata: EdgeStrata
    feature_targets: np.ndarray
    link_weight: float = 1.0

    def negative_gradient(self, task: TrainingTask, vectors: np.ndarray, seed: int) -> np.ndarray:
        """An estimate from a batch of edges, shaped as `vectors`."""
        link_dim = vectors.shape[1] - self.feature_targets.shape[1]
        links = np.ascontiguousarray(vectors[:, :link_dim])
        update = np.zeros_like(links)
        batch_size = max(_MIN_BATCH_EDGES, int(self.link_weight * len(self.strata.edges)) // 10)
        link_loss_step(task, self.strata, links, update, batch_size, self.link_weight / batch_size, seed)
        if link_dim == vectors.shape[1]:
            return update
        return np.hstack([update, (self.feature_targets - vectors[:, link_dim:]) * (_FEATURE_LOSS_WEIGHT / len(links))])


def stratify_edges(task: TrainingTask, drawn_sources: np.ndarray | None = None) -> EdgeStrata:
    """Make a stratum of the edges for each pair of groups. The items of a bipartite graph are one more group.

    A tiny stratum would offer an edge little but itself as a negative. So those are merged by the target's group, and
    those that are still tiny by the target's side.

    Args:
        drawn_sources: A mask of the nodes whose edges are trained on. The others' edges then serve only as negatives.
    """
    graph = task.graph
    sources, targets, weights = graph.directed_edges()
    groups = task.strata_codes
    items = groups[-1] if graph.is_bipartite else groups.max() + 1
    count = items + 1
    keys = groups[sources] * count + groups[targets]
    for merge in (lambda key: count**2 + key % count, lambda key: count**2 + count + (key % count == items)):
        distinct, sizes = np.unique(keys, return_counts=True)
        tiny = np.isin(keys, distinct[sizes < _MIN_STRATUM_SIZE])
        keys[tiny] = merge(keys[tiny])
    order = task.rng.permutation(len(keys))
    order = order[np.argsort(keys[order], kind="stable")]
    sizes = np.unique(keys, return_counts=True)[1]
    edges = np.column_stack([sources[order], targets[order], np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)])
    starts, weights = np.append(0, np.cumsum(sizes)), None if weights is None else weights[order]
    drawn = weights if drawn_sources is None else drawn_sources[edges[:, 0]] * (1.0 if weights is None else weights)
    return EdgeStrata(edges, starts, *alias_tables(starts[[0, -1]], drawn), *alias_tables(starts, weights))


def link_loss_step(
    task: TrainingTask, strata: EdgeStrata, vectors: np.ndarray, out: np.ndarray, count: int, lr: float, seed: int
) -> None:
    """`add_link_update` for `count` edges, shared among the threads."""
    threads = training_threads(task.graph, task.threads)
    run_stream = partial(add_link_update, strata, vectors, out, -(-count // threads), lr, seed)
    list(thread_map(run_stream, range(threads), threads))


def training_threads(graph: Graph, available: int) -> int:
    """How many threads to train with. On a small graph, more would only contend for the same rows."""
    return max(1, min(available, graph.num_nodes // _MIN_NODES_PER_THREAD))
