"""What the checks look at: a graph as it was read, with its groups and the command that names them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from rbcore.errors import require_range
from rbcore.files.tables import TableSource
from rbcore.report.report import Draft, Report
from rbcore.stats.intervals import ALPHA
from rbcore.wording import command_line, counted, listed, option_words
from rbgraph.extract.attributes import UNKNOWN, Attribute, as_attributes, attribute_names, group_columns
from rbgraph.files.graph import Graph
from rbgraph.files.load import GraphSource, read_graph
from rbtable.checks.columns import check_columns
from rbtable.extract.attributes import Attributes
from rbtable.files.reference import Reference


@dataclass
class Scope:
    """The arguments that every job takes, and what they name."""

    edges: GraphSource
    attribute: str | Sequence[str]
    nodes: TableSource | None
    directed: bool
    weight: str | None
    bins: int
    encoding: str | None
    seed: int
    features: TableSource | None = None
    reference: Reference | None = None

    def __post_init__(self) -> None:
        require_range("seed", self.seed, 0)
        self.names = attribute_names(self.attribute)
        self.graph: Graph = read_graph(
            self.edges, self.nodes, self.names, self.features, self.directed, self.weight, self.encoding
        )
        self.graph.require_edges()
        self.columns: Attributes = group_columns(self.graph, self.names, self.bins, self.reference)
        self.attributes = as_attributes(self.columns)
        self.degrees = self.graph.degrees()
        self.rng = np.random.default_rng(self.seed)

    @property
    def inputs(self) -> list[Path]:
        return [Path(one) for one in (self.edges, self.nodes, self.features) if isinstance(one, str | os.PathLike)]

    def alpha(self, tests: int = 1) -> float:
        """The level of a test, where each attribute gets `tests`."""
        return ALPHA / (tests * len(self.attributes))

    def metric(self, name: str, attribute: Attribute) -> str:
        """The first attribute's metrics have plain names."""
        return name if attribute is self.attributes[0] else f"{name}[{attribute.name}]"

    def linked_codes(self, attribute: Attribute) -> np.ndarray:
        """The groups of the nodes that have edges. Isolated nodes would pull any probe towards chance."""
        return np.where(self.degrees > 0, attribute.codes, UNKNOWN)

    def command(self, job: str, *more: object) -> str:
        return command_line(*self.command_words(job), *more)

    def command_words(self, job: str) -> tuple[str, ...]:
        edges = os.fspath(self.edges) if isinstance(self.edges, str | os.PathLike) else "EDGES"
        options = {"nodes": self.nodes, "attribute": self.names, "weight": self.weight, "encoding": self.encoding}
        options |= {"bins": str(self.bins) if self.bins else None}
        options |= {"features": self.features if job in ("embed", "compare") else None}
        return ("rbgraph", job, edges, *option_words(options), *(["--directed"] if self.directed else []))

    def finish(
        self, draft: Draft, job: str, did: str, settings: dict[str, Any], lead: Sequence[str], *inputs: object
    ) -> Report:
        """Add what reading found, and make the Report. `did` continues its summary."""
        graph, isolated = self.graph, int(np.count_nonzero(self.degrees == 0))
        for attribute in self.attributes:
            if unknown := int(np.count_nonzero(attribute.codes == UNKNOWN)):
                graph.note(f"{attribute.name} is unknown for {counted(unknown, 'node')}, which its measures leave out.")
            draft.metrics[self.metric("unlabelled_nodes", attribute)] = unknown
        draft.findings += graph.notes
        check_columns(draft, self.columns)
        draft.metrics |= {"nodes": graph.size, "edges": len(graph.tails), "isolated_nodes": isolated}
        kind = f"{'directed' if graph.directed else 'undirected'}{'' if graph.weights is None else ', weighted'} edge"
        summary = (
            f"{counted(graph.size, 'node')}{f' ({isolated:,} isolated)' if isolated else ''} and "
            f"{counted(len(graph.tails), kind)}, grouped by {listed(self.columns.groups)}. {did}"
        )
        settings |= {"attribute": list(self.columns.groups), "directed": graph.directed, "seed": self.seed}
        title = f"{job}: {Path(self.edges).name}" if isinstance(self.edges, str | os.PathLike) else job
        return draft.finish(title, summary.strip(), settings, [*self.inputs, *inputs], lead)
