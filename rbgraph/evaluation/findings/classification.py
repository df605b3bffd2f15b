"""The findings of node classification."""

import numpy as np
import pandas as pd

from rbcore.report.content import Bar, Bars, Block, Finding, Section, Text
from rbcore.stats.auc import Estimate
from rbcore.wording import counted, percent, percent_range
from rbgraph.evaluation.auc_significance import CHANCE
from rbgraph.evaluation.findings.estimates import WITHOUT_FAIRNESS, auc_chart, finding_fields, format_estimate
from rbgraph.evaluation.findings.regressions import FairnessFigure
from rbgraph.evaluation.node_classification import (
    FOLDS,
    MIN_GROUP_SIZE,
    Classification,
    RateGap,
    classify,
    group_rates,
    largest_gap,
    tested_nodes,
)
from rbgraph.io.graph_context import GraphContext
from rbgraph.io.node_groups import UNKNOWN, Attribute
from rbgraph.io.node_labels import NodeLabel

# Each gap's metric, and whether it is among the nodes that truly are of the class.
GAPS = {"demographic parity": ("task_parity_gap", False), "equal opportunity": ("task_opportunity_gap", True)}
TOO_FEW_LABELS = f"It takes two classes of {FOLDS} labelled nodes or more, and the positive class must be one."

_GAP_TOLERANCE = 0.05
_NEARLY_CONSTANT = 0.98
_ALPHA_SHARE = 0.5  # the report's other checks need some of its false-alarm rate too


def check_classification(
    context: GraphContext, label: NodeLabel, vectors: dict[str, np.ndarray]
) -> list[FairnessFigure]:
    """Train a classifier on each model's vectors. The first is judged, and any other is `WITHOUT_FAIRNESS`."""
    builder, nodes = context.builder, tested_nodes(label, context.rng)
    if not len(nodes):
        builder.skip("classification", TOO_FEW_LABELS)
        return []
    results = {name: classify(matrix, label, nodes) for name, matrix in vectors.items()}
    builder.findings.append(_task_finding(context, label, results))
    rows: list[tuple] = []
    for prefix, (name, result) in zip(("", "unfair_"), results.items(), strict=False):
        builder.metrics |= {f"{prefix}task_accuracy": result.accuracy.value, f"{prefix}task_auc": result.auc.value}
        measures = {"accuracy": result.accuracy, "auc": result.auc}
        rows += [(name, None, measure, one.value, *one.interval()) for measure, one in measures.items()]
    text = (
        f"Logistic regression predicts {label.name} from the vectors of {counted(len(nodes), 'node')}, in {FOLDS}-fold "
        "cross-validation. The gap in demographic parity is the largest difference between two groups in how often a "
        "class is predicted. The gap in equal opportunity is the same among the nodes that truly are of that class."
    )
    blocks: list[Block] = [Text(text)]
    blocks.append(
        auc_chart(f"Predicting {label.name}", "AUC", {name: one.auc for name, one in results.items()}, lambda _: False)
    )
    figures = []
    for attribute in context.attributes:
        for kind, (metric, only_true) in GAPS.items():
            found = {
                name: largest_gap(one.predictions, label, attribute.codes, only_true) for name, one in results.items()
            }
            if not (gaps := {name: gap for name, gap in found.items() if gap is not None}):
                builder.skip(kind, f"No two groups of {attribute.name} have {MIN_GROUP_SIZE} nodes to measure it on.")
                continue
            for prefix, (name, gap) in zip(("", "unfair_"), gaps.items(), strict=False):
                context.add_metrics(attribute, **{prefix + metric: gap.gap.value})
                rows.append((name, attribute.name, metric.removeprefix("task_"), gap.gap.value, *gap.gap.interval()))
            figures += _check_gap(context, label, attribute, kind, results, gaps, blocks)
    builder.tables["classification"] = pd.DataFrame(
        rows, columns=["model", "attribute", "measure", "value", "low", "high"]
    )
    builder.sections.append(Section(f"Predicting {label.name}", blocks, ("classification",)))
    return figures


def _task_finding(context: GraphContext, label: NodeLabel, results: dict[str, Classification]) -> Finding:
    result = next(iter(results.values()))
    tested = result.predictions != UNKNOWN
    majority, predicted = (
        np.bincount(codes[tested]).max() / tested.sum() for codes in (label.codes, result.predictions)
    )
    summary = (
        f"The vectors predict {label.name} correctly for {percent(result.accuracy.value)} of the nodes, against "
        f"{percent(majority)} from always answering the commonest class. The 95% interval is "
        f"{percent_range(*result.accuracy.interval())}, and the AUC is {format_estimate(result.auc)}."
    )
    if unfair := results.get(WITHOUT_FAIRNESS):
        summary += f" Without fairness they reach {percent(unfair.accuracy.value)} and {unfair.auc.value:.2f}."
    if result.auc.interval()[0] <= CHANCE:
        summary = f"The vectors do not clearly help to predict {label.name}, so small gaps prove little. {summary}"
    elif predicted >= _NEARLY_CONSTANT > majority:
        summary = f"The classifier gives nearly every node one class, so small gaps prove little. {summary}"
    else:
        return Finding("classification", "info", summary, label.name, **finding_fields(result.auc))
    action, command = "See whether another method does better.", context.command("compare")
    if context.graph.features is None:
        action = (
            "Links alone may say little of the label. Give node features with --features; the node table can be one."
        )
        has_columns = context.graph.nodes.frame.shape[1] > len(context.attributes) + 1
        command = context.command("embed", features=context.nodes_argument if has_columns else "FEATURES")
    return Finding(
        "classification", "warn", summary, label.name, **finding_fields(result.auc), action=action, command=command
    )


def _check_gap(
    context: GraphContext,
    label: NodeLabel,
    attribute: Attribute,
    kind: str,
    results: dict[str, Classification],
    gaps: dict[str, RateGap],
    blocks: list[Block],
) -> list[FairnessFigure]:
    """Add the finding and the charts of one kind of gap."""
    only_true, method = GAPS[kind][1], next(iter(gaps))
    gap, label_class, high, low, comparisons = gaps[method]
    outcome = f"{label.name} = {label.classes[label_class]}"
    rates = {
        name: group_rates(one.predictions, label, attribute.codes, label_class, only_true)
        for name, one in results.items()
    }
    higher, lower = (f"{percent(rates[method][group].value)} of" for group in (high, low))
    meaning = (
        f"The classifier {'finds' if only_true else 'predicts'} {outcome} for {higher} the "
        f"{'true cases' if only_true else 'nodes'} with {attribute.name} = {attribute.groups[high]}, against {lower} "
        f"those with {attribute.name} = {attribute.groups[low]}."
    )
    summary = f"{meaning} The gap in {kind} is {format_estimate(gap)}"
    summary += (
        f", against {gaps[WITHOUT_FAIRNESS].gap.value:.2f} without fairness." if WITHOUT_FAIRNESS in gaps else "."
    )
    subject, fields = f"{attribute.name}: {kind}", finding_fields(gap, 0.0)
    is_flagged = gap.value > _GAP_TOLERANCE and gap.differs_from(
        0, _ALPHA_SHARE * context.alpha / len(GAPS) / comparisons
    )
    if is_flagged and WITHOUT_FAIRNESS in gaps:
        fields["action"] = (
            "Where the groups' true labels differ, no classifier can close both gaps and stay accurate. Choose the one "
            "that matters, and set a threshold for each group to close it (Hardt et al. 2016), or compare the methods."
        )
        fields["command"] = context.command("compare")
    elif is_flagged:
        fields |= {"action": "Try the default method, which hides the group.", "command": context.command("embed")}
    context.builder.findings.append(
        Finding("classification", "warn" if is_flagged else "info", summary, subject, **fields)
    )
    for name, by_group in rates.items():
        bars = [Bar(attribute.groups[group], one.value, *one.interval()) for group, one in by_group.items()]
        blocks.append(
            Bars(f"{kind.capitalize()} by {attribute.name}: {name}", f"predicted {outcome}", bars[:15], axis_max=1.0)
        )
    if WITHOUT_FAIRNESS not in gaps:
        return []
    # The sign shows a gap that changed sides, which is a larger change than its size says.
    sign = 1 if rates[WITHOUT_FAIRNESS][high] >= rates[WITHOUT_FAIRNESS][low] else -1
    unfair = Estimate(sign * gaps[WITHOUT_FAIRNESS].gap.value, gaps[WITHOUT_FAIRNESS].gap.std_error)
    return [FairnessFigure(f"gap in {kind} by {attribute.name}", gap, unfair, 0.0, is_flagged, meaning)]
