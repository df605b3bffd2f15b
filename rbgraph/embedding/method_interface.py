"""The interface of an embedding method, and the training task that it receives."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from scipy import sparse

from rbcore.parallel import progress_bar
from rbcore.runtime import Runtime, choose_device, torch_threads
from rbgraph.evaluation.link_prediction import LinkModel
from rbgraph.io.graph import Graph
from rbgraph.io.node_groups import UNKNOWN, Attribute, joint_codes, unknown_as_group

Dim = Annotated[int, (1, 4096)]
Epochs = Annotated[int, (1, 10**6)]

_PROPAGATION_ROUNDS = 8
_IMPUTED_VOTE = 0.3  # an imputed group counts for less than a label


class TrainingTask:
    """One training run.

    Attributes:
        graph: The training edges, without self-loops.
        attributes: The attributes to hide. With none, a method trains its model without fairness.
        title: The label of the progress bar.
    """

    def __init__(
        self, graph: Graph, attributes: list[Attribute], seed: int, runtime: Runtime, title: str = "Training"
    ) -> None:
        self.graph, self.attributes, self.runtime, self.title = graph, attributes, runtime, title
        self.rng, self.threads = np.random.default_rng(seed), runtime.threads

    @cached_property
    def joint_group_codes(self) -> np.ndarray:
        """The code of each node's combination of groups."""
        return joint_codes(self.attributes, self.graph.num_nodes)

    @cached_property
    def imputed_attributes(self) -> list[Attribute]:
        """The attributes with a predicted group for each unlabelled node, whose vector would otherwise reveal it."""
        return [replace(attribute, codes=_propagate(self.graph, attribute.codes)) for attribute in self.attributes]

    @cached_property
    def strata_codes(self) -> np.ndarray:
        """Each node's combination of imputed groups. Unknown nodes are one more group, and items another."""
        codes = unknown_as_group(joint_codes(self.imputed_attributes, self.graph.num_nodes)).astype(np.int64)
        codes[self.graph.items_start :] = codes.max() + 1
        return codes

    def new_seed(self) -> int:
        return int(self.rng.integers(2**62))

    def progress(self, total: int, stage: str = "") -> AbstractContextManager[Callable[[int], None]]:
        return progress_bar(f"{self.title}, {stage}" if stage else self.title, total, not self.runtime.quiet)

    @contextmanager
    def seeded_torch(self) -> Iterator[Any]:
        """Seed torch and limit its threads for a while, and yield the device."""
        import torch

        device = choose_device(self.runtime.device)
        with torch.random.fork_rng([device] if device.type == "cuda" else []), torch_threads(self.threads):
            torch.manual_seed(self.new_seed())
            yield device


class EmbeddingMethod(ABC):
    """A built-in method is a frozen dataclass of its options. The jobs rely on these attributes, never on its name.

    Attributes:
        name: The value of `--method`.
        needs_groups: Whether it needs an attribute. If so, the report also trains it without one, as a baseline.
        uses_features, uses_direction: Whether it learns from node features, and from the direction of edges.
        is_built_in: False for a user's own object, which a suggested command cannot name.
        is_default: Whether it is the default of `--method`.
        tunes_itself: Whether it already adapts its strength to what the probes find.
    """

    name: str
    needs_groups = uses_direction = is_built_in = True
    uses_features = is_default = tunes_itself = False

    @abstractmethod
    def train(self, task: TrainingTask) -> LinkModel: ...

    def for_graph(self, graph: Graph) -> "EmbeddingMethod":
        """The method with the options that depend on the graph filled in, so that all of a job's runs share them."""
        return self

    def is_single_threaded(self, graph: Graph) -> bool:
        """Whether training on this graph uses one core, so that several runs may go in parallel."""
        return False


def _propagate(graph: Graph, codes: np.ndarray) -> np.ndarray:
    """Label propagation: each unlabelled node takes its neighbours' commonest group, if any of them has one.

    The result serves only to hide that group, and is never shown. In a bipartite graph the groups pass through the
    items, which have none in the end.
    """
    unlabelled = np.flatnonzero((codes == UNKNOWN) & (graph.degrees() > 0))
    if not (unlabelled < graph.items_start).any():
        return codes
    adjacency, imputed = graph.adjacency(), codes.copy()
    neighbours = sparse.csr_array(adjacency + adjacency.T)[unlabelled]
    for _ in range(_PROPAGATION_ROUNDS):
        voters = np.flatnonzero(imputed != UNKNOWN)
        one_hot = np.where(codes[voters] == UNKNOWN, _IMPUTED_VOTE, 1.0), (voters, imputed[voters])
        votes = neighbours @ sparse.csr_array(one_hot, shape=(graph.num_nodes, codes.max() + 1))
        imputed[unlabelled] = np.where(np.diff(votes.indptr) > 0, votes.argmax(axis=1), UNKNOWN)
    imputed[graph.items_start :] = UNKNOWN
    return imputed
