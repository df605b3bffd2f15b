"""The options that say how to read a graph's files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from rbcore.errors import require_choice
from rbcore.io.table import ReadOptions
from rbcore.wording import option_args

EDGE_LIST, ADJACENCY_LIST, MATRIX, EDGE_INDEX = FORMATS = ("edgelist", "adjlist", "matrix", "edge-index")
NO_WEIGHT, REPEATS = "none", "repeats"  # the values of `weight` that name no column


@dataclass(frozen=True)
class GraphOptions:
    """The reading options of `load_graph`, which describes them. None means that the reader detects the value."""

    directed: bool | None = None
    bipartite: bool | None = None
    weight: str | None = None
    format: str | None = None
    sep: str | None = None
    header_row: int | None = None
    node_id: str | None = None
    missing: Sequence[str] | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        if self.format is not None:
            require_choice("format", self.format, FORMATS)

    @classmethod
    def from_arguments(cls, arguments: Mapping[str, Any]) -> "GraphOptions":
        """Pick the options out of a public function's arguments."""
        return cls(**{field.name: arguments[field.name] for field in fields(cls)})

    def cli_args(self) -> list[str]:
        """The options as command-line arguments, for a suggested command."""
        flags = {"directed": self.directed, "undirected": self.directed is False}
        flags |= {"bipartite": self.bipartite, "no_bipartite": self.bipartite is False}
        named = {"weight": self.weight, "format": self.format, "node_id": self.node_id, "encoding": self.encoding}
        return option_args(flags | named) + ReadOptions(self.sep, self.header_row, self.missing).cli_args()
