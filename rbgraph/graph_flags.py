"""The command-line options that several rbgraph commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from rbcore import command


def method_option(description: str) -> Any:
    """An option that only some methods have. Its description gives their defaults."""
    return Option(help=description, show_default=False, rich_help_panel="Options of the methods")


Edges = Annotated[
    Path, Argument(help="An edge list, an adjacency list or matrix, or a Matrix Market, Pajek, GML or GraphML file.")
]
AttributeOption = Annotated[
    list[str], Option(metavar="NAME", help="The node attribute with the groups; A,B for several.")
]
Nodes = Annotated[Path | None, Option(metavar="TABLE", help="A table with each node's id and attributes.")]
Delta = Annotated[
    float | None, method_option("For fairdrop: bias towards edges across groups, 0 to 0.5. Default 0.25.")
]
Laplacian = Annotated[float | None, method_option("For transport: weight of the Laplacian regulariser. Default 0.")]

_DIRECTED = "Whether edges go from source to target."
_BIPARTITE = "Whether the columns are different nodes, such as users and items. --nodes describes the first."
_FORMAT = "edgelist, adjlist, matrix or edge-index."
_WEIGHT = "The column of edge weights. none ignores them, and repeats counts the lines that list each edge."
_NODE_ID = "The id column of --nodes. If it has none, give row0 or row1 to number its rows from 0 or from 1."


def _common_options(
    *,
    directed: Annotated[
        bool | None, Option("--directed/--undirected", help=_DIRECTED, show_default="as the file says, else not")
    ] = None,
    bipartite: Annotated[
        bool | None, Option("--bipartite/--no-bipartite", help=_BIPARTITE, show_default="as the file says")
    ] = None,
    weight: Annotated[str | None, Option(metavar="COLUMN", help=_WEIGHT, show_default="weight")] = None,
    format: Annotated[str | None, Option(metavar="NAME", help=_FORMAT, show_default="detected")] = None,
    sep: command.Sep = None,
    header_row: command.HeaderRow = None,
    node_id: Annotated[str | None, Option(metavar="COLUMN", help=_NODE_ID, show_default="detected")] = None,
    missing: command.Missing = None,
    bins: Annotated[int, Option(metavar="N", help="Bins for a numeric column; 0 keeps every number.")] = 0,
    seed: command.Seed = 0,
    encoding: command.Encoding = None,
    fail_on: command.FailOn = None,
    quiet: command.Quiet = False,
) -> None:
    """The signature holds the options that every command has."""


def with_common_options(function: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the parameters of `_common_options` in place of a command's final `**common`."""
    parameters = [*inspect.signature(function).parameters.values()][:-1]
    parameters += inspect.signature(_common_options).parameters.values()
    function.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return function


def merge_common_options(arguments: dict[str, Any]) -> dict[str, Any]:
    """A command's arguments, with those in `common` beside the others."""
    return {name: value for name, value in arguments.items() if name != "common"} | arguments["common"]
