"""The findings of `rbgraph compare`."""

from typing import Any, NamedTuple

import pandas as pd

from rbcore.report.content import Block, Finding, Points, Section, Text
from rbcore.report.previews import table_preview
from rbcore.stats.auc import Estimate
from rbcore.wording import agreeing, counted, listed
from rbgraph.evaluation import link_prediction
from rbgraph.evaluation.auc_significance import CHANCE
from rbgraph.evaluation.findings.classification import GAPS
from rbgraph.evaluation.findings.estimates import auc_chart, finding_fields, format_estimate
from rbgraph.evaluation.findings.links import (
    DEGREES_ALONE,
    TOO_LITTLE_STRUCTURE,
    link_charts,
)
from rbgraph.evaluation.link_prediction import EdgeSplit
from rbgraph.evaluation.probe_leakage import is_leak
from rbgraph.io.graph_context import GraphContext


class MethodResult(NamedTuple):
    """One method's `link_aucs`, its probe furthest from chance, whether a single group leaks, and its table row."""

    links: dict[str, Estimate]
    worst_probe: Estimate
    exposes_group: bool
    row: dict[str, Any]
    is_built_in: bool


def check_comparison(context: GraphContext, split: EdgeSplit, results: dict[str, MethodResult]) -> str:
    """Add the finding, table and charts of `rbgraph compare`, and return the sentence that says what it did."""
    builder, aucs = context.builder, {name: result.links for name, result in results.items()}
    probes = {name: result.worst_probe for name, result in results.items()}
    for name, probe in probes.items():
        builder.metrics |= {f"link_auc[{name}]": aucs[name]["link_auc"].value, f"rb[{name}]": probe.value}
    aucs[DEGREES_ALONE] = link_prediction.link_aucs(link_prediction.degree_baseline(split.train), split)
    builder.tables["methods"] = pd.DataFrame([result.row for result in results.values()])
    builder.findings.append(_recommendation(context, results, aucs[DEGREES_ALONE]["link_auc"].value))
    points = {name: [(probe.value, aucs[name]["link_auc"].value)] for name, probe in probes.items()}
    blocks: list[Block] = [
        Text(
            "Higher is better at predicting links, and nearer to 0.5 across is better at hiding the group. Each method "
            "ran once with its defaults. Of its four probes, the one furthest from 0.5 is shown."
        ),
        Points("The trade-off", points, ("probe AUC (0.5 is chance)", "link AUC")),
        auc_chart("The probe furthest from chance", "probe AUC", probes, lambda auc: is_leak(auc, context.alpha)),
        *_task_charts(context, results),
        table_preview("All figures", builder.tables["methods"], "methods"),
    ]
    builder.sections.append(Section("Links against leaks", blocks, ("methods",)))
    builder.sections.append(Section("Predicting links", [*link_charts(aucs)]))
    return f"Compared {counted(len(results), 'method')} on {counted(len(split.test_edges[0]), 'held-out edge')}."


def _task_charts(context: GraphContext, results: dict[str, MethodResult]) -> list[Points]:
    """The trade-offs in recommendation and in node classification, where they were measured."""
    rows, charts = {name: result.row for name, result in results.items()}, []
    if "ndcg_at_k" in next(iter(rows.values())):
        points = {name: [(results[name].worst_probe.value, row["ndcg_at_k"])] for name, row in rows.items()}
        charts.append(Points("The trade-off in recommendation", points, ("probe AUC (0.5 is chance)", "NDCG")))
    for attribute in context.attributes:
        columns = [context.metric_name(metric, attribute) for metric, _ in GAPS.values()]
        gaps = {name: [row[column] for column in columns if column in row] for name, row in rows.items()}
        if context.label is not None and all(gaps.values()):
            points = {name: [(max(gaps[name]), row["task_auc"])] for name, row in rows.items()}
            axes = f"the larger gap by {attribute.name}: parity or opportunity (0 is even)", "task AUC"
            charts.append(Points(f"The trade-off in predicting {context.label.name}", points, axes))
    return charts


def _recommendation(context: GraphContext, results: dict[str, MethodResult], degree_auc: float) -> Finding:
    probes = {name: result.worst_probe for name, result in results.items()}
    fair_on_average = [name for name, probe in probes.items() if not is_leak(probe, context.alpha)]
    fair = [name for name in fair_on_average if not results[name].exposes_group]
    attributes = listed(attribute.name for attribute in context.attributes)
    # The best method is the best at what the user came for.
    goal, column, measure = "predicts links", "link_auc", "link AUC"
    if context.label is not None and "task_auc" in next(iter(results.values())).row:
        goal, column, measure = f"predicts {context.label.name}", "task_auc", "task AUC"
    elif context.graph.is_bipartite:
        goal, column, measure = "recommends", "ndcg_at_k", "NDCG"
    utility = {name: result.row[column] for name, result in results.items()}
    if fair:
        best = max(fair, key=utility.__getitem__)
        verdict = f"{best} {goal} best of the methods that do not clearly give {attributes} away."
        verdict += f" {agreeing(len(fair), 'That is only', 'Those are')} {listed(fair, 8)}"
    else:
        best = min(probes, key=lambda name: abs(probes[name].value - CHANCE))
        verdict = f"Every method gives {attributes} away; {best} does so least"
    summary = (
        f"{verdict}. {best} predicts links with AUC {format_estimate(results[best].links['link_auc'])}, against "
        f"{degree_auc:.2f} from degrees alone. A classifier (a probe) reads the group from its vectors with AUC "
        f"{format_estimate(probes[best])}, where 0.5 is chance."
    )
    if column != "link_auc":
        summary += f" Its {measure} is {utility[best]:.2f}. Each method ran once, so small differences may be chance."
    if (strongest := max(utility, key=utility.__getitem__)) != best:
        summary += (
            f" {strongest} has {measure} {utility[strongest]:.2f}, with a probe at {probes[strongest].value:.2f}."
        )
    if exposing := [name for name in fair_on_average if name not in fair]:
        summary += f" With {listed(exposing, 8)}, the mean over the groups is near chance, but a single group leaks."
    fields = finding_fields(probes[best])
    if not link_prediction.vectors_predict_links(results[best].links):
        summary = f"Even the best method's vectors do not clearly help to predict links. {summary}"
        return Finding("methods", "warn", summary, best, **fields, action=TOO_LITTLE_STRUCTURE)
    fields["command"] = context.command("embed", method=best) if results[best].is_built_in else None
    return Finding("methods", "info" if fair else "warn", summary, best, **fields, action=f"Train {best} on all edges.")
