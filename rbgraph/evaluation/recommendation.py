"""Top-k recommendation in a bipartite graph: the quality of the lists, their baseline, and the items' exposure."""

from typing import NamedTuple

import numpy as np

from rbcore.errors import SEED_MODULUS
from rbcore.stats.auc import Estimate
from rbgraph.evaluation.link_prediction import EdgeSplit, LinkModel
from rbgraph.evaluation.top_k import NO_ITEM
from rbgraph.io.graph import Graph
from rbgraph.io.node_groups import UNKNOWN

MEASURES = ("precision", "recall", "ndcg")
SVD_RANK = 16

_MAX_USERS = 5000
_PROFILE_DIM = 32


class Exposure(NamedTuple):
    """Each group of items' share of the items, of the training edges, and of the places in the lists.

    Attributes:
        std_errors: The spread of `of_lists - of_edges` if the groups were shuffled among the items.
    """

    of_items: np.ndarray
    of_edges: np.ndarray
    of_lists: np.ndarray
    std_errors: np.ndarray


def tested_users(split: EdgeSplit, rng: np.random.Generator) -> np.ndarray:
    """The first side's nodes that have a held-out edge, or a sample of them, in ascending order."""
    return np.sort(rng.permutation(np.unique(split.test_edges[0]))[:_MAX_USERS])


def ranking_quality(lists: np.ndarray, users: np.ndarray, split: EdgeSplit) -> dict[str, np.ndarray]:
    """Each user's precision, recall and NDCG (Järvelin and Kekäläinen 2002), against the held-out edges."""
    test_keys = split.train.pair_keys(*split.test_edges, ordered=True)
    hits = np.isin(split.train.pair_keys(users[:, None], lists, ordered=True), test_keys) & (lists != NO_ITEM)
    relevant, discounts = np.bincount(split.test_edges[0])[users], 1 / np.log2(np.arange(lists.shape[1]) + 2)
    ideal = np.cumsum(discounts)[np.minimum(relevant, len(discounts)) - 1]
    return dict(zip(MEASURES, (hits.mean(axis=1), hits.sum(axis=1) / relevant, hits @ discounts / ideal), strict=True))


def mean_estimate(values: np.ndarray) -> Estimate:
    """The mean of values from 0 to 1. Its error allows for one more value of 1, so it is above 0 where all are 0."""
    return Estimate(float(values.mean()), float(np.append(values, 1).std(ddof=1) / np.sqrt(len(values) + 1)))


def svd_baseline(graph: Graph, seed: int) -> LinkModel:
    """PureSVD (Cremonesi et al. 2010): a truncated SVD of the matrix that says which user is linked to which item."""
    from sklearn.utils.extmath import randomized_svd

    links = (graph.adjacency()[: graph.items_start, graph.items_start :] > 0).astype(np.float32)
    left, values, right = randomized_svd(links, min(SVD_RANK, *links.shape), random_state=seed % SEED_MODULUS)
    return LinkModel(np.vstack([left * values, right.T]).astype(np.float32), "dot")


def lists_as_graph(lists: np.ndarray, users: np.ndarray, graph: Graph) -> Graph:
    """The graph in which each user is linked to its recommended items alone."""
    rows, places = np.nonzero(lists != NO_ITEM)
    return Graph(graph.ids, users[rows], lists[rows, places], first_side_size=graph.first_side_size)


def item_profiles(graph: Graph, seed: int) -> np.ndarray:
    """A short vector for each node of the first side: the truncated SVD of its normalised row of edges."""
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    rows = normalize(graph.adjacency()[: graph.items_start, graph.items_start :].astype(float))
    left, values, _ = randomized_svd(rows, min(_PROFILE_DIM, *rows.shape), random_state=seed % SEED_MODULUS)
    # Components past the matrix's rank are rounding errors, which a probe would scale up.
    return (left * values)[:, values > 1e-6 * values[0]].astype(np.float32)


def exposure(lists: np.ndarray, graph: Graph, item_codes: np.ndarray, num_groups: int) -> Exposure:
    """Share the lists out among the items' groups. Items of unknown group are left out."""
    known = item_codes != UNKNOWN
    places, edges = (
        np.bincount(items - graph.items_start, minlength=len(known))[known]
        for items in (lists[lists != NO_ITEM], graph.targets)
    )
    by_item = [counts / max(1, counts.sum()) for counts in (np.ones(len(edges)), edges, places)]
    of_items, of_edges, of_lists = (np.bincount(item_codes[known], shares, num_groups) for shares in by_item)
    # A few items fill most lists, so the items are the independent units, not the users.
    variance = of_items * (1 - of_items) * np.square(by_item[2] - by_item[1]).sum()
    return Exposure(of_items, of_edges, of_lists, np.sqrt(variance))
