"""The context that every job builds from its arguments, and that the checks receive."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rbcore.checks import AuditContext
from rbcore.errors import InputError, require_seed
from rbcore.report.previews import reading_findings
from rbcore.stats.intervals import ALPHA
from rbcore.wording import command_line, option_args, path_argument
from rbgraph.io.graph_options import GraphOptions
from rbgraph.io.graph_reader import read_graph
from rbgraph.io.item_groups import read_item_groups
from rbgraph.io.node_groups import UNKNOWN, Attribute, as_attributes, attribute_names, group_columns
from rbgraph.io.node_labels import NodeLabel, read_node_label, without_label_features
from rbtable.io.reference import Reference

_SUGGESTED_OUT = {"audit": "next-audit", "embed": "embedding", "compare": "comparison", "repair": "next-repair"}


class GraphContext(AuditContext):
    """A job's arguments, the graph and groups that they name, and the report in progress.

    Args:
        arguments: The `locals()` of the job. All jobs name their inputs and reading options alike.
        reference: The groups' expected shares.

    Attributes:
        suggested_options: For each command, the user's options to include when the report suggests it.
        graph: The graph, joined with its node table.
        grouped_columns: The named attributes as rbtable grouped them.
        attributes: The same, as integer codes.
        label: The class label of node classification, if the user named one.
        item_attributes: The groups of a bipartite graph's items, with a code for each item.
        alpha: The significance level for each attribute, after a Bonferroni correction for their number.
        inputs: The input files, which no output may overwrite.
    """

    def __init__(self, arguments: Mapping[str, Any], reference: Reference | None = None) -> None:
        super().__init__()
        self.edges_source, self.nodes_source, self.features = (
            arguments["edges"],
            arguments["nodes"],
            arguments.get("features"),
        )
        self.bins, self.seed = arguments["bins"], arguments["seed"]
        self.options = GraphOptions.from_arguments(arguments)
        require_seed(self.seed)
        self.attribute_names = attribute_names(arguments["attribute"])
        self.by = arguments.get("by")
        columns = [*self.attribute_names, *attribute_names(self.by), *attribute_names(label := arguments.get("label"))]
        self.graph = read_graph(self.edges_source, self.nodes_source, columns, self.features, **vars(self.options))
        self.graph.require_edges()
        self.grouped_columns = group_columns(self.graph, self.attribute_names, self.bins, reference)
        self.attributes = as_attributes(self.grouped_columns, self.graph.num_nodes)
        self.label: NodeLabel | None = None
        if label is not None:
            self.label = read_node_label(
                self.graph, label, arguments["positive"], arguments["label_cut"], self.attributes
            )
            self.graph = without_label_features(self.graph, self.label)
        elif arguments.get("positive") is not None or arguments.get("label_cut") is not None:
            raise InputError("--positive and --label-cut mean nothing by themselves.", "Give --label too.")
        self.item_attributes: list[Attribute] = []
        if "items" in arguments:
            items = arguments["items"], arguments["item_attribute"]
            self.item_attributes = read_item_groups(self.graph, *items, self.attributes, self.options)
        self.graph.notes += [note for note in reading_findings(self.graph.nodes) if note not in self.graph.notes]
        self.suggested_options: dict[str, dict[str, Any]] = {}
        self.degrees = self.graph.degrees()
        self.alpha = ALPHA / len(self.attributes)
        self.rng = np.random.default_rng(self.seed)
        sources = self.edges_source, self.nodes_source, self.features, arguments.get("items")
        self.inputs = [Path(source) for source in sources if isinstance(source, str | os.PathLike)]

    def metric_name(self, name: str, attribute: Attribute) -> str:
        """The first attribute's metrics have plain names, and the others' end in `[attribute]`."""
        return name if attribute is self.attributes[0] else f"{name}[{attribute.name}]"

    def add_metrics(self, attribute: Attribute, **values: float) -> None:
        self.metrics.update({self.metric_name(name, attribute): value for name, value in values.items()})

    def non_isolated_codes(self, attribute: Attribute) -> np.ndarray:
        """The group codes, with `UNKNOWN` for isolated nodes, which would pull any probe towards chance."""
        return np.where(self.degrees > 0, attribute.codes, UNKNOWN)

    @property
    def nodes_argument(self) -> str | None:
        return source_argument(self.nodes_source, "NODES")

    def command(self, job: str, *outputs: str, **options: object) -> str:
        """A command to suggest, which runs `job` on the same input with the user's options."""
        return command_line(*self.command_args(job, *outputs, **options))

    def command_args(self, job: str, *outputs: str, **options: object) -> tuple[str, ...]:
        """The arguments of `command`. An input that is not a file becomes a placeholder, such as EDGES."""
        nodes = {"nodes": self.nodes_argument, "attribute": self.attribute_names}
        others = {"bins": self.bins or None, "seed": self.seed or None, **self.suggested_options.get(job, {})}
        others |= {
            "features": None if job == "audit" else source_argument(self.features, "FEATURES"),
            **options,
            "out": _SUGGESTED_OUT[job],
        }
        edges = str(source_argument(self.edges_source, "EDGES"))
        return ("rbgraph", job, edges, *outputs, *option_args(nodes), *self.options.cli_args(), *option_args(others))


def source_argument(source: object, placeholder: str) -> str | None:
    """An input as an argument of a command: its path, or the placeholder if it is no file."""
    if isinstance(source, str | os.PathLike):
        return path_argument(source)
    return None if source is None else placeholder
