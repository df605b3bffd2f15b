"""The findings of dyadic fairness."""

import numpy as np
import pandas as pd

from rbcore.report.content import Finding, Section
from rbcore.report.previews import table_preview
from rbcore.stats.auc import Estimate
from rbgraph.evaluation.auc_significance import CHANCE, far_from_chance
from rbgraph.evaluation.dyadic_parity import model_parity
from rbgraph.evaluation.findings.estimates import WITHOUT_FAIRNESS, finding_fields, format_estimate
from rbgraph.evaluation.findings.links import DEGREES_ALONE
from rbgraph.evaluation.findings.regressions import FairnessFigure
from rbgraph.evaluation.link_prediction import EdgeSplit, LinkModel, degree_baseline
from rbgraph.io.graph_context import GraphContext

_TOLERANCE = 0.05


def check_parity(context: GraphContext, split: EdgeSplit, models: dict[str, LinkModel]) -> list[FairnessFigure]:
    """Compare the scores of pairs within and across groups. The first model is judged, and the others are baselines."""
    builder, method, rows, figures = context.builder, next(iter(models)), [], []
    if context.graph.is_bipartite:
        builder.skip("parity", "It compares pairs within a group with pairs across groups, and items have no group.")
        return []
    models = models | {DEGREES_ALONE: degree_baseline(split.train)}
    for attribute in context.attributes:
        results = {name: model_parity(model, split, attribute.codes) for name, model in models.items()}
        measures, auc, opportunity = results[method]
        if np.isnan(auc.value):
            builder.skip("parity", f"The unlinked pairs are not both within and between groups of {attribute.name}.")
            continue
        context.add_metrics(attribute, **measures)
        rows += [{"attribute": attribute.name, "model": name, **values} for name, (values, *_) in results.items()]
        baseline = results[WITHOUT_FAIRNESS][1] if WITHOUT_FAIRNESS in results else None
        builder.findings.append(_parity_finding(context, attribute.name, auc, baseline))
        if baseline is not None:
            figures.append(_figure(context, attribute.name, "parity", "Unlinked pairs", auc, baseline))
            figures.append(
                _figure(context, attribute.name, "opportunity", "True links", opportunity, results[WITHOUT_FAIRNESS][2])
            )
    if rows:
        table = builder.tables["parity"] = pd.DataFrame(rows)
        caption = (
            "Pairs within a group against pairs across groups: the gap in mean score, in each model's own unit, "
            "and its rank form, where 0.5 is even. Parity is on unlinked pairs, and opportunity on held-out edges."
        )
        builder.sections.append(Section("Dyadic fairness", [table_preview(caption, table, "parity")], ("parity",)))
    return figures


def _figure(
    context: GraphContext, attribute: str, kind: str, pairs: str, fair: Estimate, unfair: Estimate
) -> FairnessFigure:
    side = "higher" if fair.value > CHANCE else "lower"
    meaning = f"{pairs} within a group of {attribute} score {side} than those across groups."
    is_notable = abs(fair.value - CHANCE) > _TOLERANCE and fair.differs_from(CHANCE, context.alpha / 2)
    return FairnessFigure(f"{kind} AUC of {attribute}", fair, unfair, CHANCE, is_notable, meaning)


def _parity_finding(context: GraphContext, name: str, auc: Estimate, baseline: Estimate | None) -> Finding:
    against = "" if baseline is None else f", against {baseline.value:.2f} without fairness"
    evidence = (
        f"groups of {name}: the chance that an unlinked pair within a group outscores one across groups is "
        f"{format_estimate(auc)}{against}."
    )
    if not far_from_chance(auc, context.alpha):
        summary = f"Link scores are close to even within and across {evidence}"
        return Finding("parity", "info", summary, name, **finding_fields(auc))
    summary = f"Link scores favour pairs {'within' if auc.value > CHANCE else 'across'} {evidence}"
    action = "Recommendations from these scores will lean the same way. Compare the methods."
    command = context.command("compare")
    return Finding("parity", "warn", summary, name, **finding_fields(auc), action=action, command=command)
