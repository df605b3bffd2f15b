"""Turns the measures of a graph's structure into findings, tables and charts."""

from functools import partial

import numpy as np
import pandas as pd

from rbcore.report.content import Bar, Bars, Block, Finding, Matrix, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.stats.auc import Estimate
from rbcore.stats.probes import probe
from rbcore.wording import percent, percent_range
from rbgraph.evaluation.auc_significance import CHANCE, differs_from_chance, far_from_chance
from rbgraph.evaluation.findings.estimates import auc_chart, finding_fields, format_estimate
from rbgraph.evaluation.findings.probes import PROBE_NAMES, too_few_to_probe
from rbgraph.evaluation.probe_leakage import is_leak
from rbgraph.evaluation.recommendation import item_profiles
from rbgraph.io.graph import DirectedEdges
from rbgraph.io.graph_context import GraphContext
from rbgraph.io.node_groups import Attribute
from rbgraph.structure import assortativity
from rbgraph.structure.degree_gaps import MIN_GROUP_SIZE, degree_aucs, degree_table, isolation_rates
from rbgraph.structure.item_preferences import preferred_items

WARN_ASSORTATIVITY, _FAIL_ASSORTATIVITY = 0.1, 0.5
_MAX_GROUPS_DRAWN = 20
_ASSORTATIVITY_TEXT = (
    "Assortativity is 1 when every edge stays within a group, and 0 when edges ignore the groups. To see what "
    "chance alone gives, the groups are shuffled among the nodes."
)
_MAX_BARS = 14
_DEGREE_TEXT = (
    "A node's degree is its number of edges. The chart gives the chance that a group's node has more than a "
    "node of another group: 0.5 is even. An isolated node has none, so nothing can be learnt about it."
)
_ITEMS_TEXT = (
    "A probe is a classifier that learns the group from the items of half of the first side's nodes, and is tested on "
    "the other half. Its AUC is 0.5 if it finds nothing and 1 if it always finds the group. It sees each node's edges "
    "through a truncated SVD, as a recommender would."
)


def check_assortativity(context: GraphContext) -> None:
    """Report whether edges stay within groups more than they would by chance."""
    builder, tables, charts = context.builder, [], list[Block]()
    for attribute in context.attributes:
        edges = assortativity.labelled_edges(context.graph, attribute.codes)
        matrix = assortativity.mixing_matrix(edges, attribute.codes)
        if np.isnan(assortativity.assortativity(matrix)):
            reason = f"The edges between labelled nodes touch fewer than two groups of {attribute.name}."
            builder.skip("assortativity", reason)
            continue
        builder.findings.append(_assortativity_finding(context, attribute, edges, matrix))
        charts.append(mixing_chart(f"{attribute.name}: where each group's edges go", attribute, matrix))
        tables.append(_mixing_table(attribute, matrix))
    if tables:
        builder.tables["mixing"] = pd.concat(tables, ignore_index=True)
        builder.sections.append(Section("Who links to whom", [Text(_ASSORTATIVITY_TEXT), *charts], ("assortativity",)))


def mixing_chart(caption: str, attribute: Attribute, matrix: np.ndarray) -> Matrix:
    """A heat map of the mixing matrix, in which each row adds up to 100%."""
    drawn = np.sort(np.argsort(-matrix.sum(axis=1), kind="stable")[:_MAX_GROUPS_DRAWN])
    if len(drawn) < len(matrix):
        caption += f" (the {len(drawn)} with most edges)"
    names = [attribute.groups[group] for group in drawn]
    rows: list = [(row[drawn] / row.sum()).tolist() if row.any() else [None] * len(drawn) for row in matrix[drawn]]
    return Matrix(caption, names, names, rows, ("from", "to; a row adds up to 100%"))


def _assortativity_finding(
    context: GraphContext, attribute: Attribute, edges: DirectedEdges, matrix: np.ndarray
) -> Finding:
    """A weighted graph is judged by its weights, since models follow them."""
    graph, codes, name = context.graph, attribute.codes, attribute.name
    estimate = assortativity.estimate_assortativity(edges, codes, graph.directed)
    test = assortativity.permutation_test(edges, codes, estimate.value, context.alpha, context.rng)
    unweighted = assortativity.assortativity(assortativity.mixing_matrix(edges._replace(weights=None), codes))
    context.add_metrics(attribute, assortativity=unweighted, assortativity_p=test.p_value)
    within, expected = assortativity.within_group_shares(matrix)
    evidence = (
        f"{percent(within)} of the {'edges stay' if graph.weights is None else 'edge weight stays'} within a group, "
        f"against {percent(expected)} by chance. Assortativity, which is 0 for even mixing and 1 for a complete split, "
        f"is {format_estimate(estimate, -1)}. Shuffled groups give "
        f"{test.null_range[0]:z.2f} to {test.null_range[1]:z.2f}."
    )
    if graph.weights is not None:
        context.add_metrics(attribute, weighted_assortativity=estimate.value)
        evidence += f" Without the weights it is {unweighted:.2f}."
    fields = finding_fields(estimate, test.null_mean, -1)
    if not test.is_significant or abs(estimate.value) < WARN_ASSORTATIVITY:
        verdict = f"Links depend little on {name}" if test.is_significant else f"Links do not clearly depend on {name}"
        summary = f"{verdict}: {evidence} Embeddings may still learn it, which rbgraph embed tests."
        return Finding("assortativity", "info", summary, name, **fields)
    severity: Severity = "fail" if abs(estimate.value) >= _FAIL_ASSORTATIVITY else "warn"
    if estimate.value < 0:
        verdict = f"Nodes tend to link to another {name} than their own"
    else:
        verdict = f"The graph is split by {name}" if severity == "fail" else f"Nodes tend to link to their own {name}"
    fields["examples"] = _homophily_examples(attribute, matrix) if estimate.value > 0 else ()
    fields["action"] = f"Embeddings and recommendations from this graph will learn {name}. Train ones that hide it."
    fields["command"] = context.command("embed")
    return Finding("assortativity", severity, f"{verdict}: {evidence}", name, **fields)


def _homophily_examples(attribute: Attribute, matrix: np.ndarray) -> tuple[str, ...]:
    """The three groups with the largest excess of edges to themselves."""
    totals, shares = matrix.sum(axis=1), matrix.sum(axis=0) / matrix.sum()
    excess = matrix.diagonal() - totals * shares
    return tuple(
        f"{attribute.groups[group]}: {percent(matrix[group, group] / totals[group])} within the group, against "
        f"{percent(shares[group])} by chance"
        for group in np.argsort(-excess)[:3]
        if excess[group] > 0
    )


def _mixing_table(attribute: Attribute, matrix: np.ndarray) -> pd.DataFrame:
    cells, names = np.nonzero(matrix), np.array(attribute.groups, object)
    columns = {"attribute": attribute.name, "from": names[cells[0]], "to": names[cells[1]], "arcs": matrix[cells]}
    shares = {"share": matrix[cells] / matrix.sum(), "expected": assortativity.expected_shares(matrix)[cells]}
    return pd.DataFrame(columns | shares)


def check_degree(context: GraphContext) -> None:
    """Report a group that has fewer edges than the others, or more isolated nodes."""
    builder, tables, blocks = context.builder, [], list[Block]([Text(_DEGREE_TEXT)])
    for attribute in context.attributes:
        table, aucs = degree_table(context.degrees, attribute), degree_aucs(context.degrees, attribute.codes)
        alpha = context.alpha / (2 * len(table))  # each group has a test of degree and one of isolation
        if aucs:
            builder.findings.append(_degree_finding(attribute, table, aucs, alpha))
            blocks.append(_degree_chart(attribute, aucs, alpha))
        else:
            builder.skip(
                "degree", f"It needs {MIN_GROUP_SIZE} nodes in one {attribute.name} group, and as many outside it."
            )
        if table["isolated"].any():
            rates = isolation_rates(table, alpha)
            builder.findings.append(_isolation_finding(context, attribute, rates))
            shown = rates.head(_MAX_BARS).sort_index().itertuples()
            bars = [Bar(row.group, row.share, row.low, row.high, row.overall_share, row.flagged) for row in shown]
            blocks.append(Bars(f"{attribute.name}: isolated nodes", "share of the group", bars))
        tables.append(table.assign(degree_auc=pd.Series({code: aucs[code].value for code in aucs}, dtype=float)))
    builder.tables["degrees"] = pd.concat(tables, ignore_index=True)
    blocks.append(table_preview("Degree by group", builder.tables["degrees"], "degrees"))
    builder.sections.append(Section("Degree and isolation", blocks, ("degree", "isolation")))


def _degree_chart(attribute: Attribute, aucs: dict[int, Estimate], alpha: float) -> Bars:
    lowest = sorted(aucs, key=lambda group: aucs[group].value)[:_MAX_BARS]
    bars, caption = {attribute.groups[group]: aucs[group] for group in sorted(lowest)}, f"{attribute.name}: degree"
    return auc_chart(caption, "chance of having more edges", bars, lambda auc: far_from_chance(auc, alpha))


def _degree_finding(attribute: Attribute, table: pd.DataFrame, aucs: dict[int, Estimate], alpha: float) -> Finding:
    flagged = [code for code, auc in aucs.items() if auc.value < CHANCE and far_from_chance(auc, alpha)]
    lowest = min(flagged or aucs, key=lambda code: aucs[code].value)
    name, group, others = attribute.name, attribute.groups[lowest], table.drop(index=lowest)
    evidence = (
        f"{table['mean_degree'][lowest]:,.1f} on average, against "
        f"{np.average(others['mean_degree'], weights=others['nodes']):,.1f} for the others. The chance that one of "
        f"them has more edges than another node is {format_estimate(aucs[lowest])}, where 0.5 is even."
    )
    if not flagged:
        summary = f"No {name} group has clearly fewer edges than the others. The lowest, {group}, has {evidence}"
        return Finding("degree", "info", summary, name, **finding_fields(aucs[lowest]))
    summary = f"Nodes with {name} = {group} have fewer edges: {evidence}"
    action = "Check whether some of their edges were missed. Any score that counts edges will rank them lower."
    return Finding("degree", "warn", summary, name, **finding_fields(aucs[lowest]), action=action)


def _isolation_finding(context: GraphContext, attribute: Attribute, rates: pd.DataFrame) -> Finding:
    name, worst = attribute.name, next(rates.itertuples())
    evidence = (
        f"{percent(worst.share)} of them, against {percent(worst.other_share)} of the others. The 95% interval of that "
        f"share is {percent_range(worst.low, worst.high)}."
    )
    fields = {"observed": worst.share, "expected": worst.other_share, "interval": (worst.low, worst.high)}
    if not worst.flagged:
        summary = f"No {name} group clearly has more nodes without an edge. In {worst.group} it is {evidence}"
        return Finding("isolation", "info", summary, name, **fields)
    isolated = context.graph.ids[(context.degrees == 0) & (attribute.codes == worst.Index)]
    fields["examples"] = tuple(f"node {node}" for node in isolated[:3])
    fields["action"] = "Collect their edges: no embedding can place a node that has none."
    summary = f"Nodes with {name} = {worst.group} more often have no edge at all: {evidence}"
    return Finding("isolation", "warn", summary, name, **fields)


def check_items(context: GraphContext) -> None:
    """Report whether the groups of a bipartite graph link to different items."""
    builder, tables, blocks = context.builder, [], list[Block]()
    profiles, is_flagged = item_profiles(context.graph, context.seed), partial(_predicts_group, alpha=context.alpha)
    for attribute in context.attributes:
        codes = context.non_isolated_codes(attribute)
        aucs = {PROBE_NAMES[name]: auc for name, auc in probe(profiles, codes[: len(profiles)], context.rng).items()}
        if not aucs:
            builder.skip("items", too_few_to_probe(attribute))
            continue
        tables.append(preferred_items(context.graph, attribute, codes, context.alpha))
        builder.findings.append(_item_finding(context, attribute, aucs, tables[-1]))
        blocks.append(auc_chart(f"{attribute.name}: read from the items", "probe AUC", aucs, is_flagged))
    if tables:
        table = builder.tables["items"] = pd.concat(tables, ignore_index=True)
        caption = (
            "Items that a group links to more often than its number of edges explains, with the share of its nodes "
            "that link to each, and that of the other groups' nodes."
        )
        if len(table):
            blocks.append(table_preview(caption, table, "items", formats={"share": percent, "other_share": percent}))
        builder.sections.append(Section("Who links to which items", [Text(_ITEMS_TEXT), *blocks], ("items",)))


def _predicts_group(auc: Estimate, alpha: float) -> bool:
    return auc.value > CHANCE and is_leak(auc, alpha)


def _item_finding(
    context: GraphContext, attribute: Attribute, aucs: dict[str, Estimate], items: pd.DataFrame
) -> Finding:
    best = max(aucs, key=lambda probe: (_predicts_group(aucs[probe], context.alpha), aucs[probe].value))
    auc, name = aucs[best], attribute.name
    context.add_metrics(attribute, item_probe_auc=auc.value)
    evidence = f"From a node's items alone, a classifier ({best}) guesses its group with AUC {format_estimate(auc)}"
    evidence += ", where 0.5 is chance and 1 is always right."
    fields = finding_fields(auc)
    fields["examples"] = tuple(
        f"item {row.item}: {percent(row.share)} of {row.group} link to it, against {percent(row.other_share)} of the "
        "others"
        for row in items.groupby("group", sort=False).head(2).head(4).itertuples()
    )
    if not _predicts_group(auc, context.alpha):
        differs = len(items) or (auc.value > CHANCE and differs_from_chance(auc, context.alpha / len(aucs)))
        verdict = "differ little in their items" if differs else "do not clearly differ in their items"
        return Finding("items", "info", f"The {name} groups {verdict}. {evidence}", name, **fields)
    summary = f"The {name} groups link to different items. {evidence}"
    action = (
        "A recommender trained on these edges can learn the group without being told it. See the items in "
        "items.csv, and train vectors that leave the group out."
    )
    return Finding("items", "warn", summary, name, **fields, action=action, command=context.command("embed"))
