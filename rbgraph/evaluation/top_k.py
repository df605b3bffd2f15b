"""Each node's best-scored links, found in blocks of bounded memory."""

import numbers

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbgraph.evaluation.link_prediction import LinkModel
from rbgraph.io.graph import Graph

DEFAULT_K = 10
NO_ITEM = -1

_BLOCK_SCORES = 2**24
_CHUNK = 32


def require_k(k: object) -> None:
    if not isinstance(k, numbers.Integral) or int(k) < 1:
        raise InputError(f"The length of the lists is {k!r}.", "Give a whole number, 1 or more.")


def top_k(model: LinkModel, graph: Graph, rows: np.ndarray, k: int) -> np.ndarray:
    """The best targets of each of `rows`, best first, shaped [rows, at most k]. A short list ends in `NO_ITEM`.

    The graph's edges and the node itself are left out. In a bipartite graph, only the items are candidates.
    """
    first, known = graph.first_side_size or 0, graph.adjacency()
    queries, items = model.search_vectors()
    candidates = graph.num_nodes - first
    items = np.pad(items[first:], ((0, -candidates % _CHUNK), (0, 0))).T
    lists = np.empty((len(rows), min(k, candidates)), np.int64)
    block_size = max(1, _BLOCK_SCORES // items.shape[1])
    for start in range(0, len(rows), block_size):
        block = rows[start : start + block_size]
        scores, links = queries[block] @ items, known[block].tocoo()
        scores[:, candidates:] = scores[links.row, links.col - first] = -np.inf
        if not graph.is_bipartite:
            scores[np.arange(len(block)), block] = -np.inf
        best = _largest(scores, lists.shape[1])
        lists[start : start + block_size] = np.where(
            np.take_along_axis(scores, best, 1) > -np.inf, best + first, NO_ITEM
        )
    return lists


def _largest(scores: np.ndarray, k: int) -> np.ndarray:
    """The columns of each row's k largest scores. They lie in the k chunks with the largest maxima."""
    chunks = scores.shape[1] // _CHUNK
    maxima = scores.reshape(len(scores), _CHUNK, chunks).max(axis=1)
    best_chunks = np.argpartition(-maxima, min(k, chunks) - 1, axis=1)[:, :k]
    columns = (best_chunks[:, :, None] + chunks * np.arange(_CHUNK)).reshape(len(scores), -1)
    order = np.argsort(-np.take_along_axis(scores, columns, 1), axis=1)[:, :k]
    return np.take_along_axis(columns, order, 1)


def recommendation_table(model: LinkModel, graph: Graph, rows: np.ndarray, k: int) -> pd.DataFrame:
    """`top_k` as a table of `id`, `rank`, `item` and `score`."""
    lists = top_k(model, graph, rows, k)
    positions, ranks = np.nonzero(lists != NO_ITEM)
    sources, targets = rows[positions], lists[positions, ranks]
    scores = model.scores(sources, targets)
    order = np.lexsort((-scores, positions))  # the dot product and the score round differently
    table = {"id": graph.ids[sources], "rank": ranks + 1, "item": graph.ids[targets[order]], "score": scores[order]}
    return pd.DataFrame(table).infer_objects()
