"""Writes node vectors in word2vec's format."""

import re
from pathlib import Path

import numpy as np

from rbcore.io.vector_files import write_vectors
from rbcore.names import unique_name
from rbcore.wording import counted, listed
from rbgraph.io.graph import Graph


def write_word2vec(path: Path, graph: Graph, matrix: np.ndarray, threads: int) -> None:
    """Write the vectors for gensim. It ends a key at a space and needs distinct keys, so some ids are rewritten."""
    keys = [str(node) for node in graph.ids]
    if not set(keys[: graph.items_start]).isdisjoint(keys[graph.items_start :]):
        keys[graph.items_start :] = [f"item:{key}" for key in keys[graph.items_start :]]
        graph.note(f"In {path}, the items' ids begin with item:, as in {keys[-1]}, since the two sides share ids.")
    taken, renamed = set(keys), []
    for row, key in enumerate(keys):
        if key.split() != [key]:
            keys[row] = unique_name(re.sub(r"\s", "_", key) or "_", taken)
            taken.add(keys[row])
            renamed.append(keys[row])
    write_vectors(path, keys, matrix, workers=threads)
    if renamed:
        graph.note(f"In {path}, _ stands for a space in {counted(len(renamed), 'id')}: {listed(renamed, 3)}.")
