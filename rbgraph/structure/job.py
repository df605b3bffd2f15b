"""`rbgraph audit`: its context, the list of its checks, and the function that runs them."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from rbcore.checks import Check, CheckChoice, CheckList
from rbcore.errors import require_range
from rbcore.input_streams import accepts_streams
from rbcore.io.table_reader import TableSource
from rbcore.report.report import Report
from rbgraph.evaluation.findings.probes import check_leakage
from rbgraph.io.findings import build_report
from rbgraph.io.graph_context import GraphContext
from rbgraph.io.graph_reader import GraphSource
from rbgraph.io.node_vectors import read_node_vectors
from rbgraph.io.pyg_data import to_data
from rbgraph.structure.findings import check_assortativity, check_degree, check_items
from rbtable.io.grouped_dataset import DEFAULT_TOLERANCE, GroupedDataset
from rbtable.io.reference import Reference, ReferenceSource, read_reference
from rbtable.representation.part_findings import check_parts
from rbtable.representation.share_findings import check_shares

if TYPE_CHECKING:
    from torch_geometric.data import Data


class GraphAuditContext(GraphContext):
    """What each check of the audit receives. A user's check may rely on `data` and `groups`."""

    def __init__(self, arguments: Mapping[str, Any], reference: Reference | None, checks: CheckList) -> None:
        super().__init__(arguments, reference)
        self.embeddings, self.tolerance, self.checks = arguments["embeddings"], arguments["tolerance"], checks

    @cached_property
    def data(self) -> "Data":
        """The graph as `load_graph` returns it. Only a check that uses this imports torch."""
        return to_data(self.graph)

    @cached_property
    def groups(self) -> pd.DataFrame:
        """A categorical column for each audited attribute, and a row for each node of `data`. NaN is unknown."""
        return self.grouped_columns.frame.reindex(range(self.graph.num_nodes))

    def skip_if_named(self, check: str, reason: str) -> None:
        """Leave out a check that does not suit the input. That is reported only if the user asked for the check."""
        if check in self.checks.options.get("checks", "").split(","):
            self.builder.skip(check, reason)


def _probes(context: GraphAuditContext) -> None:
    if context.embeddings is None:
        context.skip_if_named("probes", "It needs --embeddings.")
    else:
        vectors, has_vector = read_node_vectors(context.embeddings, context.graph, context.options.encoding)
        check_leakage(context, vectors, ("Train vectors that leave it out.", context.command("embed")), has_vector)


def _assortativity(context: GraphAuditContext) -> None:
    if context.graph.is_bipartite:
        context.skip_if_named("assortativity", "It needs groups at both ends of an edge, and items have none.")
    else:
        check_assortativity(context)


def _items(context: GraphAuditContext) -> None:
    if context.graph.is_bipartite:
        check_items(context)
    else:
        context.skip_if_named("items", "It needs a bipartite graph.")


def _nodes(context: GraphAuditContext) -> GroupedDataset:
    names = "node " + pd.Series(context.graph.ids[: context.graph.items_start].map(str), dtype="str")
    return GroupedDataset(
        context.grouped_columns, "node", names, context.command_args("audit"), tolerance=context.tolerance
    )


def _parts(context: GraphAuditContext) -> None:
    if context.by is None:
        context.skip_if_named("parts", "It needs --by.")
    else:
        table = context.graph.nodes
        cells = table.frame[table.column(context.by)].iloc[: context.graph.items_start]
        check_parts(context.builder, _nodes(context), cells)


CHECKS: dict[str, Check] = {
    "probes": _probes,
    "assortativity": _assortativity,
    "items": _items,
    "degree": check_degree,
    "shares": lambda context: check_shares(context.builder, _nodes(context)),
    "parts": _parts,
}


@accepts_streams
def audit(
    edges: GraphSource,
    attribute: str | Sequence[str],
    *,
    nodes: TableSource | None = None,
    embeddings: Any = None,
    reference: ReferenceSource | None = None,
    by: str | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    checks: CheckChoice = None,
    skip: str | Sequence[str] | None = None,
    directed: bool | None = None,
    bipartite: bool | None = None,
    weight: str | None = None,
    format: str | None = None,
    sep: str | None = None,
    header_row: int | None = None,
    node_id: str | None = None,
    missing: Sequence[str] | None = None,
    bins: int = 0,
    seed: int = 0,
    encoding: str | None = None,
) -> Report:
    """Audit a graph: its groups' sizes, who links to whom, who has few edges, and what any embeddings give away.

    Mixing is measured by the assortativity of Newman (2003).

    Args:
        edges: The graph: an edge list or another file that `load_graph` reads, a DataFrame of edges, a matrix, a
            networkx graph or a PyG `Data`.
        attribute: The node attribute that holds the groups, or a list of them. In a node table without a header,
            `gender=3` names the third column.
        nodes: A table of node attributes, with an id column unless its rows are the nodes in order.
        embeddings: Node vectors to probe: a table of ids and numbers, a word2vec file, the folder of a run, gensim's
            KeyedVectors, an `Embedding`, or a matrix of [nodes, dim] in the graph's order.
        reference: The groups' expected shares, as `{attribute: {group: share}}` or a table; equal shares by default.
        by: A node attribute such as a region or a year of joining. Each part's shares are compared with
            the expected ones and with the other parts'.
        tolerance: A share within this fraction of the expected one is no warning.
        checks: The checks to run, of `probes`, `assortativity`, `items`, `degree`, `shares` and `parts`; by default,
            all that suit the input. It may also hold your own functions, which take the context and return or yield
            `Finding` objects. `context.data` is the graph as a PyG `Data`. `context.groups` is a DataFrame with a
            categorical column for each attribute and a row for each node of that `Data`.
        skip: The names of checks to leave out.
        directed: Whether edges go from source to target. By default the file decides, or else they do not.
        bipartite: Whether the two columns are different nodes, such as users and items. By default the file decides.
        weight: The name or number of the column of weights, if it has no usual name. `none` ignores weights, and
            `repeats` weighs each edge by the number of lines that list it.
        format: `edgelist`, `adjlist`, `matrix` or `edge-index`; detected by default.
        sep: The separator of the cells in `edges`: a character, `tab` or `space`; detected by default.
        header_row: The line of the header in `edges`, from 1, or 0 if there is none; detected by default.
        node_id: The id column of `nodes`; or `row0` or `row1` if its rows are the nodes from 0 or from 1.
        missing: The values that mean "unknown" in the node attributes, or `none`. By default, NA and the like.
        bins: Cut a numeric attribute into this many groups; with 0, every value is a group.
        encoding: The encoding of the text files; detected by default.
        seed: The seed of the permutation test and of the probes.

    Returns:
        A Report with the metric `assortativity`, and the tables `shares`, `mixing`, `degrees` and any `probes`. A
        bipartite graph has the metric `item_probe_auc` and the table `items` instead of `assortativity` and `mixing`.

    Example:
        >>> def self_loops(context):
        ...     if context.data.has_self_loops():
        ...         yield rbgraph.Finding("self_loops", "warn", "Some nodes link to themselves.")
        >>> rbgraph.audit("edges.csv", "gender", nodes="nodes.csv", checks=["assortativity", self_loops]).save("audit/")
    """
    require_range("tolerance", tolerance, 0, 0.99)
    selected, expected = CheckList(CHECKS, checks, skip), read_reference(reference, encoding)
    context = GraphAuditContext(locals(), expected, selected)
    context.suggested_options["audit"] = {
        "reference": reference,
        "by": by,
        "tolerance": None if tolerance == DEFAULT_TOLERANCE else tolerance,
        "embeddings": embeddings if isinstance(embeddings, str | os.PathLike) else None,
        **selected.options,
    }
    selected.run(context)
    settings = {"reference": expected, "tolerance": tolerance, "bins": bins, **selected.options}
    return build_report(
        context, "audit", "", settings, ["probes", "parts", "assortativity", "items"], reference, embeddings
    )
