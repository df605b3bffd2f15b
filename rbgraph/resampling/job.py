"""`rbgraph repair`."""

import os
from collections.abc import Sequence
from pathlib import Path

from rbcore.input_streams import accepts_streams
from rbcore.io.atomic import refuse_overwriting
from rbcore.io.table_reader import TableSource
from rbcore.report.report import Report
from rbgraph.io.edge_list import require_text_suffix, write_edge_list
from rbgraph.io.graph_context import GraphContext
from rbgraph.io.graph_reader import GraphSource
from rbgraph.io.node_groups import joint_codes
from rbgraph.method_options import build_method
from rbgraph.resampling.fair_drop import FairDropSampler
from rbgraph.resampling.findings import RepairMethod, repair_report
from rbgraph.resampling.optimal_transport import OptimalTransport

METHODS: dict[str, type[RepairMethod]] = {"fairdrop": FairDropSampler, "transport": OptimalTransport}


@accepts_streams
def repair_file(
    edges: GraphSource,
    output: str | os.PathLike[str],
    attribute: str | Sequence[str],
    *,
    nodes: TableSource | None = None,
    method: str = "fairdrop",
    delta: float | None = None,
    laplacian: float | None = None,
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
    """Write an edge list in which the groups mix more evenly, and report the mixing before and after.

    Args:
        edges: The graph: an edge list or another file that `load_graph` reads, a DataFrame of edges, a matrix, a
            networkx graph or a PyG `Data`.
        output: The new edge list, with `source` and `target` (`user` and `item` if it is bipartite) and any `weight`.
        attribute: The node attribute that holds the groups, or a list of them. In a node table without a header,
            `gender=3` names the third column.
        nodes: A table of node attributes, with an id column unless its rows are the nodes in order.
        method: `fairdrop` (Spinelli et al. 2021) drops edges at random. `transport` (Laclau et al. 2021) reweights
            and adds edges, for at most 5,000 nodes with edges. Only `transport` can repair a bipartite graph.
        delta: For `fairdrop`, how strongly edges between groups are favoured, from 0 to 0.5; 0.25 by default.
        laplacian: For `transport`, the weight of a regulariser that keeps similar nodes similar; 0 by default.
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
        seed: The seed of `fairdrop`'s draw.

    Returns:
        A Report with the metrics `assortativity_before` and `assortativity_after` or, for a bipartite graph,
        `item_gap_before` and `item_gap_after`.

    Example:
        >>> rbgraph.repair_file("edges.csv", "fair.csv", "gender", nodes="nodes.csv", method="transport")
    """
    options, output = {"delta": delta, "laplacian": laplacian}, Path(output)
    repairer = build_method(METHODS, method, options)
    require_text_suffix(output)
    context = GraphContext(locals())
    context.suggested_options["embed"] = {"method": repairer.name, **options}
    refuse_overwriting(context.inputs, output)
    repaired = repairer.repair(context.graph, joint_codes(context.attributes, context.graph.num_nodes), context.rng)
    write_edge_list(output, repaired)
    return repair_report(context, repairer, repaired, output)
