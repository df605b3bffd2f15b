"""The findings of link prediction."""

import numpy as np
import pandas as pd

from rbcore.report.content import Bars, Finding, Section, Text
from rbcore.stats.auc import Estimate
from rbcore.wording import counted, percent
from rbgraph.evaluation import link_prediction
from rbgraph.evaluation.findings.estimates import WITHOUT_FAIRNESS, auc_chart, finding_fields, format_estimate
from rbgraph.evaluation.link_prediction import MIN_TEST_EDGES, EdgeSplit, LinkModel
from rbgraph.io.graph_context import GraphContext

DEGREES_ALONE = "degrees alone"
NOTHING_TO_HOLD_OUT = f"The graph has fewer than {MIN_TEST_EDGES} edges to hold out, or no unlinked pair."
TOO_LITTLE_STRUCTURE = "The graph may be too small, or its links may follow nothing but group and popularity."

_AUC_CAPTIONS = {
    "link_auc": "Held-out edges against unlinked pairs",
    "matched_link_auc": "Against unlinked pairs of the same groups",
    "vectors_alone_auc": "The vectors alone, against the same edges with their ends shuffled",
}


def check_links(context: GraphContext, split: EdgeSplit, models: dict[str, LinkModel]) -> None:
    """Evaluate models that were trained on `split.train`. The first is judged, and the others are baselines."""
    builder, method, test_edges = context.builder, next(iter(models)), len(split.test_edges[0])
    models = models | {DEGREES_ALONE: link_prediction.degree_baseline(split.train)}
    aucs = {name: link_prediction.link_aucs(model, split) for name, model in models.items()}
    builder.metrics |= {measure: auc.value for measure, auc in aucs[method].items()}
    builder.metrics |= {"held_out_edges": test_edges, "degree_link_auc": aucs[DEGREES_ALONE]["link_auc"].value}
    if WITHOUT_FAIRNESS in aucs:
        builder.metrics["unfair_link_auc"] = aucs[WITHOUT_FAIRNESS]["link_auc"].value
    builder.findings.append(_link_finding(context, aucs, method))
    rows = [(name, measure, auc.value, *auc.interval()) for name in aucs for measure, auc in aucs[name].items()]
    table = pd.DataFrame(rows, columns=["model", "measure", "auc", "low", "high"])
    builder.tables["links"] = table.dropna(ignore_index=True)
    text = (
        f"{counted(test_edges, 'edge')} were held out before any training or repair. AUC is the chance that "
        "one of them scores above another pair. The vectors delivered were then trained again, on all edges."
    )
    builder.sections.append(Section("Predicting links", [Text(text), *link_charts(aucs)], ("links",)))


def link_charts(aucs: dict[str, dict[str, Estimate]]) -> list[Bars]:
    """A chart for each kind of negative pair. `aucs` holds each model's `link_aucs`."""
    return [
        auc_chart(caption, "AUC", bars, lambda _: False)
        for measure, caption in _AUC_CAPTIONS.items()
        if (bars := {name: aucs[name][measure] for name in aucs if np.isfinite(aucs[name][measure].value)})
    ]


def _link_finding(context: GraphContext, aucs: dict[str, dict[str, Estimate]], method: str) -> Finding:
    auc, alone = aucs[method]["link_auc"], aucs[method]["vectors_alone_auc"]
    evidence = f"That is the AUC on held-out edges: {format_estimate(auc)}, against "
    if WITHOUT_FAIRNESS in aucs:
        evidence += f"{aucs[WITHOUT_FAIRNESS]['link_auc'].value:.2f} without fairness and "
    evidence += (
        f"{aucs[DEGREES_ALONE]['link_auc'].value:.2f} from the nodes' degrees (numbers of edges) alone. With degrees "
        f"evened out, the vectors alone reach {format_estimate(alone)}; 0.5 is chance."
    )
    rate = f"an unseen edge scores above an unlinked pair {percent(auc.value)} of the time. {evidence}"
    if not link_prediction.vectors_predict_links(aucs[method]):
        summary = (
            f"The vectors do not clearly help to predict links. In the link score, which also counts edges, {rate}"
        )
        action = f"{TOO_LITTLE_STRUCTURE} See what other methods find."
    elif auc.interval()[1] < aucs[DEGREES_ALONE]["link_auc"].value:
        summary = f"Simply counting each node's edges predicts links better than this embedding. With it, {rate}"
        action = "See whether another method does better."
    else:
        return Finding("links", "info", f"The embedding predicts links: {rate}", **finding_fields(auc))
    return Finding("links", "warn", summary, **finding_fields(auc), action=action, command=context.command("compare"))
