"""The findings of dyadic fairness."""

import numpy as np
import pandas as pd

from rbcore.report.content import Block, Finding, Section, Text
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
                _figure(
                    context, attribute.name, "opportunity", "Linked pairs", opportunity, results[WITHOUT_FAIRNESS][2]
                )
            )
    if rows:
        table = builder.tables["parity"] = pd.DataFrame(rows)
        text = (
            "These figures compare the link scores of pairs within a group with those of pairs across groups (dyadic "
            "fairness). Parity is measured on unlinked pairs, and opportunity on held-out edges. Each is given as the "
            "gap in mean score, in the model's own unit, and as an AUC, where 0.5 is even."
        )
        blocks: list[Block] = [Text(text), table_preview("Within groups against across groups", table, "parity")]
        builder.sections.append(Section("Which pairs the scores favour", blocks, ("parity",)))
    return figures


def _figure(
    context: GraphContext, attribute: str, kind: str, pairs: str, fair: Estimate, unfair: Estimate
) -> FairnessFigure:
    side = "higher" if fair.value > CHANCE else "lower"
    meaning = f"{pairs} of the same {attribute} score {side} than mixed ones."
    is_notable = abs(fair.value - CHANCE) > _TOLERANCE and fair.differs_from(CHANCE, context.alpha / 2)
    return FairnessFigure(f"{kind} AUC of {attribute}", fair, unfair, CHANCE, is_notable, meaning)


def _parity_finding(context: GraphContext, name: str, auc: Estimate, baseline: Estimate | None) -> Finding:
    against = "" if baseline is None else f", against {baseline.value:.2f} without fairness"
    evidence = (
        f"The chance that an unlinked pair within a group outscores one across groups is {format_estimate(auc)}"
        f"{against}; 0.5 is even."
    )
    if not far_from_chance(auc, context.alpha):
        summary = f"Predicted links do not clearly favour pairs of the same {name}, or mixed pairs. {evidence}"
        return Finding("parity", "info", summary, name, **finding_fields(auc))
    summary = f"Predicted links favour pairs of {'the same' if auc.value > CHANCE else 'different'} {name}. {evidence}"
    action = "Recommendations from these scores will lean the same way. See whether another method does better."
    command = context.command("compare")
    return Finding("parity", "warn", summary, name, **finding_fields(auc), action=action, command=command)
