"""rbgraph repair."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rbcore.errors import InputError, require_choice, require_range
from rbcore.files.atomic import refuse_overwriting, require_writable
from rbcore.files.tables import TableSource
from rbcore.report.content import Block, Finding, Section
from rbcore.report.report import Draft, Report
from rbcore.wording import counted, listed
from rbgraph.checks.figures import finding_fields, with_interval
from rbgraph.checks.mixing import NOTABLE, mixing_chart
from rbgraph.checks.scope import Scope
from rbgraph.extract.attributes import Attribute, joint_codes
from rbgraph.files.edge_list import require_text_name, write_edge_list
from rbgraph.files.graph import Graph
from rbgraph.files.load import GraphSource
from rbgraph.measure import mixing
from rbgraph.mitigate.fair_drop import DEFAULT_DELTA, surviving_edges
from rbgraph.mitigate.transport import repair_by_transport


def repair_file(
    edges: GraphSource,
    output: str | os.PathLike[str],
    attribute: str | Sequence[str],
    *,
    nodes: TableSource | None = None,
    method: str = "fairdrop",
    delta: float | None = None,
    laplacian: float | None = None,
    directed: bool = False,
    weight: str | None = None,
    bins: int = 0,
    seed: int = 0,
    encoding: str | None = None,
) -> Report:
    """Write an edge list in which the groups mix more evenly, and report the mixing before and after.

    Args:
        edges: As in `audit`, and likewise the other arguments that it has.
        output: The new edge list, with `source`, `target` and any `weight`.
        method: `fairdrop`, which is one draw of `fair_drop` with `delta`, or `transport`, which is `transport_repair`
            with `laplacian`.
    """
    method, output = method.lower(), Path(output)
    require_choice("method", method, ("fairdrop", "transport"))
    if (laplacian if method == "fairdrop" else delta) is not None:
        raise InputError("delta is an option of fairdrop, and laplacian of transport.", "Give the one that fits.")
    require_range("delta", delta, 0, 0.5)
    require_text_name(output)
    require_writable(output.parent)
    scope = Scope(edges, attribute, nodes, directed, weight, bins, encoding, seed)
    refuse_overwriting(scope.inputs, output)
    graph, groups = scope.graph, joint_codes(scope.attributes, scope.graph.size)
    if method == "fairdrop":
        delta = DEFAULT_DELTA if delta is None else delta
        repaired = graph.with_edges(surviving_edges(graph, groups, delta, scope.rng))
    else:
        repaired = repair_by_transport(graph, groups, laplacian or 0.0)
    write_edge_list(output, repaired)

    draft = Draft(metrics={"edges_after": len(repaired.tails)})
    blocks = [chart for one in scope.attributes for chart in _compare(draft, scope, one, repaired, method)]
    draft.sections.append(Section("Who links to whom", blocks, ("assortativity",)))
    stranded = graph.ids[(scope.degrees > 0) & (repaired.degrees() == 0)]
    if len(stranded):
        graph.note(
            f"No edge is left to {counted(len(stranded), 'node')}: {listed(stranded)}.",
            "To train on every node, draw anew in each epoch with rbgraph.FairDrop.",
        )
    if method == "transport":
        graph.note("The repair is in the weights. Keep them: a threshold brings the bias back.")
    did = f"Wrote {counted(len(repaired.tails), 'edge')} to {output}, by {method}."
    settings = {"method": method, "delta": delta, "laplacian": laplacian, "bins": bins}
    return scope.finish(draft, "Graph repair", did, settings, ["assortativity"], output)


def _compare(draft: Draft, scope: Scope, attribute: Attribute, repaired: Graph, method: str) -> list[Block]:
    codes, name = attribute.codes, attribute.name
    arcs = {"before": mixing.known_arcs(scope.graph, codes), "after": mixing.known_arcs(repaired, codes)}
    before, after = (mixing.estimate_assortativity(one, codes, repaired.directed) for one in arcs.values())
    if np.isnan(before.value + after.value):
        draft.skip("assortativity", f"The edges before or after touch fewer than two groups of {name}.")
        return []
    draft.metrics[scope.metric("assortativity_before", attribute)] = before.value
    draft.metrics[scope.metric("assortativity_after", attribute)] = after.value
    low, high = after.interval(scope.alpha(), -1)
    left = abs(after.value) >= NOTABLE and not low <= 0 <= high
    action = "See what it costs in link prediction, and what embeddings of it still give away."
    if left and method == "fairdrop":
        change = "larger" if after.value > 0 else "smaller"
        action = f"The groups still decide who links to whom: try a {change} --delta, or --method transport. {action}"
    draft.findings.append(
        Finding(
            "assortativity",
            "warn" if left else "info",
            f"The assortativity of {name} goes from {before.value:.2f} to {with_interval(after, -1)}; 0 is even "
            f"mixing.",
            name,
            **finding_fields(after, 0.0, -1),
            action=action,
            command=scope.command("compare", "--methods", f"node2vec,{method}", "--out", "comparison"),
        )
    )
    return [mixing_chart(f"{name}, {when}", attribute, mixing.mixing_matrix(one, codes)) for when, one in arcs.items()]
