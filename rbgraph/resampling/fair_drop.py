"""FairDrop (Spinelli et al. 2021): edge dropout that drops more edges within groups than between them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import pandas as pd

from rbcore.errors import require_range
from rbgraph.io.graph import Graph, UnsuitableGraphError
from rbgraph.io.node_groups import UNKNOWN, group_codes
from rbgraph.io.tensor_conversion import checked_edge_index

if TYPE_CHECKING:
    import torch

DEFAULT_DELTA = 0.25


@dataclass(frozen=True)
class FairDropSampler:
    """The repair method `fairdrop`: one draw of `fair_drop`."""

    name, changes_weights = "fairdrop", False

    delta: Annotated[float, (0, 0.5)] = DEFAULT_DELTA

    def repair(self, graph: Graph, groups: np.ndarray, rng: np.random.Generator) -> Graph:
        if graph.is_bipartite:
            raise UnsuitableGraphError(
                "fairdrop compares the groups at the two ends of an edge, and the items of a bipartite graph have "
                "none.",
                "Use --method transport.",
            )
        return graph.select_edges(_keep_mask(graph, groups, self.delta, rng))


def fair_drop(
    edge_index: "torch.Tensor", groups: Any, delta: float = DEFAULT_DELTA, *, generator: "torch.Generator | None" = None
) -> tuple["torch.Tensor", "torch.Tensor"]:
    """Keep an edge between groups with probability ½ + `delta`, and one within a group with ½ - `delta`.

    This is FairDrop (Spinelli et al. 2021). Draw anew in each epoch. An edge at a node of unknown group is kept with
    probability ½. All edges between two nodes stay or go together, so an undirected graph stays undirected.

    Args:
        edge_index: The edges, shaped [2, edges].
        groups: Each node's group, as a list or a tensor of [nodes].
        delta: How strongly edges between groups are favoured, from 0 to 0.5.
        generator: The source of randomness; torch's global one by default.

    Returns:
        The kept `edge_index`, and a mask of the kept columns, as PyG's `dropout_edge` returns them.

    Example:
        >>> edge_index, kept = rbgraph.fair_drop(data.edge_index, data.gender, delta=0.25)
    """
    import torch

    require_range("delta", delta, 0, 0.5)
    codes = group_codes(groups)
    graph = Graph(pd.RangeIndex(len(codes)), *checked_edge_index(edge_index, len(codes)))
    seed = torch.randint(2**62, (), generator=generator, device=generator.device if generator else "cpu")
    mask = torch.from_numpy(_keep_mask(graph, codes, delta, np.random.default_rng(int(seed)))).to(edge_index.device)
    return edge_index[:, mask], mask


def _keep_mask(graph: Graph, groups: np.ndarray, delta: float, rng: np.random.Generator) -> np.ndarray:
    first, second = groups[graph.sources], groups[graph.targets]
    bias = np.where((first == UNKNOWN) | (second == UNKNOWN), 0, np.where(first == second, -delta, delta))
    pair_of_edge, pairs = pd.factorize(graph.pair_keys(graph.sources, graph.targets, ordered=False))
    return rng.random(len(pairs))[pair_of_edge] < 0.5 + bias


def even_delta(within: float, expected: float) -> float:
    """The δ that takes the share of the edges within groups from `within` to `expected`, on average.

    It solves within·(½ − δ) : (1 − within)·(½ + δ) = expected : (1 − expected).
    """
    return (within - expected) / (within + expected - 2 * within * expected) / 2
