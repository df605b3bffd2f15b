"""Reports how the groups mix before and after a repair."""

from pathlib import Path

import numpy as np

from rbcore.report.content import Block, Finding, Section, Severity
from rbcore.report.report import Report
from rbcore.wording import counted, listed, percent, unused_path
from rbgraph.evaluation.findings.estimates import finding_fields, format_estimate
from rbgraph.io.findings import build_report
from rbgraph.io.graph import Graph
from rbgraph.io.graph_context import GraphContext
from rbgraph.io.node_groups import Attribute
from rbgraph.resampling.fair_drop import FairDropSampler, even_delta
from rbgraph.resampling.optimal_transport import OptimalTransport
from rbgraph.structure.assortativity import estimate_assortativity, labelled_edges, mixing_matrix, within_group_shares
from rbgraph.structure.findings import WARN_ASSORTATIVITY, mixing_chart
from rbgraph.structure.item_preferences import item_gap

RepairMethod = FairDropSampler | OptimalTransport

_MAX_DELTA = 0.5  # which drops every link within a group
_NEXT_STEP = "See what it costs in link prediction, and what embeddings of it still give away."


def repair_report(context: GraphContext, method: RepairMethod, repaired: Graph, output: Path) -> Report:
    graph, charts = context.graph, list[Block]()
    context.metrics["edges_after"] = repaired.num_edges
    for attribute in context.attributes:
        if graph.is_bipartite:
            _compare_items(context, attribute, repaired)
        else:
            charts += _compare_mixing(context, attribute, repaired, method)
    if not graph.is_bipartite:
        context.builder.sections.append(Section("Who links to whom", charts, ("assortativity",)))
    if len(isolated := graph.ids[(context.degrees > 0) & (repaired.degrees() == 0)]):
        graph.note(
            f"The repair leaves {counted(len(isolated), 'node')} without any edge: {listed(isolated)}.",
            "Train on the original graph with `rbgraph embed` to give them vectors."
            if method.changes_weights
            else "To train on every node, draw anew in each epoch with rbgraph.FairDrop.",
        )
    if graph.directed:
        graph.note(f"The edges in {output} have a direction, so read it with --directed.")
    if method.changes_weights:
        graph.note(
            "The repair works through the edge weights, so keep them. Dropping light edges brings the bias back."
        )
    outcome = f"Wrote {counted(repaired.num_edges, 'edge')} to {output}, by {method.name}."
    settings = {"method": method.name, "delta": None, "laplacian": None, **vars(method), "bins": context.bins}
    return build_report(context, "repair", outcome, settings, ["assortativity", "items"], output)


def _compare_items(context: GraphContext, attribute: Attribute, repaired: Graph) -> None:
    name, (before, after) = attribute.name, (item_gap(graph, attribute.codes) for graph in (context.graph, repaired))
    if np.isnan(before + after):
        context.builder.skip("items", f"The edges touch fewer than two groups of {name}.")
        return
    context.add_metrics(attribute, item_gap_before=before, item_gap_after=after)
    summary = (
        f"The gap between the items that the {name} groups link to goes from {before:.2f} to {after:.2f}. It is 0 if "
        "all groups spread their links over the items alike, and 1 if they share no item (total variation distance)."
    )
    finding = Finding("items", "info", summary, name, after, 0.0, action=_NEXT_STEP, command=context.command("embed"))
    context.builder.findings.append(finding)


def _compare_mixing(context: GraphContext, attribute: Attribute, repaired: Graph, method: RepairMethod) -> list[Block]:
    """Add the finding, and return the charts of the mixing matrix before and after."""
    codes, name = attribute.codes, attribute.name
    edges = {"before": labelled_edges(context.graph, codes), "after": labelled_edges(repaired, codes)}
    before, after = (estimate_assortativity(edges[stage], codes, repaired.directed) for stage in edges)
    if np.isnan(before.value + after.value):
        context.builder.skip("assortativity", f"The edges before or after touch fewer than two groups of {name}.")
        return []
    context.add_metrics(attribute, assortativity_before=before.value, assortativity_after=after.value)
    low, high = after.interval(context.alpha, -1)
    is_worse = low > abs(before.value) or high < -abs(before.value)
    is_notable = abs(after.value) >= WARN_ASSORTATIVITY and not low <= 0 <= high
    severity: Severity = "warn" if is_worse or is_notable else "info"
    matrices = {stage: mixing_matrix(edges[stage], codes) for stage in edges}
    (was_within, _), (within, expected) = map(within_group_shares, matrices.values())
    summary = (
        f"The share of links within one {name} goes from {percent(was_within)} to {percent(within)}, where even mixing "
        f"gives {percent(expected)}. Assortativity goes from {before.value:.2f} to {format_estimate(after, -1)}"
    )
    summary = f"The repair made the mixing worse. {summary}" if is_worse else summary
    fields = finding_fields(after, 0.0, -1)
    fields.update(action=_NEXT_STEP, command=context.command("embed"))
    if severity == "warn" and isinstance(method, FairDropSampler):
        fields |= _fair_drop_advice(context, method.delta, *within_group_shares(matrices["before"]), after.value)
    context.builder.findings.append(Finding("assortativity", severity, f"{summary}; 0 is even mixing.", name, **fields))
    return [mixing_chart(f"{name}, {stage}", attribute, matrix) for stage, matrix in matrices.items()]


def _fair_drop_advice(
    context: GraphContext, used: float, within: float, expected: float, assortativity: float
) -> dict[str, str]:
    """The action and the command if FairDrop left the mixing uneven. The shares are those before the repair."""
    delta, output = round(even_delta(within, expected), 2), unused_path("repaired", ".csv")
    if delta <= 0:
        action = "Keep the original graph. FairDrop thins the links within groups, and those were not too many."
        return {"action": action, "command": context.command("audit")}
    fault = "too few" if assortativity > 0 else "too many"
    action = f"It dropped {fault} of the links within groups."
    if len(context.attributes) > 1 or delta >= _MAX_DELTA or (delta - used) * assortativity <= 0:
        action += f" Try a {'larger' if assortativity > 0 else 'smaller'} --delta, or --method transport."
        return {"action": action, "command": context.command("repair", output, method="transport")}
    action += f" With --delta {delta:g}, the mixing should be about even."
    return {"action": action, "command": context.command("repair", output, delta=delta)}
