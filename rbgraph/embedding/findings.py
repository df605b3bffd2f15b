"""The findings of `rbgraph embed`: runs the checks of the evaluation, and adds its own."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from rbcore.report.content import Finding
from rbcore.wording import counted, listed, percent
from rbgraph.embedding.method_interface import EmbeddingMethod
from rbgraph.evaluation.auc_significance import CHANCE, far_from_chance
from rbgraph.evaluation.findings.classification import check_classification
from rbgraph.evaluation.findings.estimates import WITHOUT_FAIRNESS, finding_fields, format_estimate
from rbgraph.evaluation.findings.links import (
    NOTHING_TO_HOLD_OUT,
    check_links,
)
from rbgraph.evaluation.findings.parity import check_parity
from rbgraph.evaluation.findings.probes import check_leakage
from rbgraph.evaluation.findings.recommendation import check_recommendation
from rbgraph.evaluation.findings.regressions import check_regressions
from rbgraph.evaluation.link_prediction import DEFAULT_HOLDOUT, MIN_HOLDOUT, EdgeSplit, LinkModel
from rbgraph.evaluation.top_k import DEFAULT_K
from rbgraph.io.graph_context import GraphContext, source_argument
from rbgraph.io.node_groups import UNKNOWN
from rbgraph.structure.degree_gaps import degree_aucs

_MAX_UNLABELLED_SHARE = 0.05
_MIN_SUGGESTED_DIM = 4


class TrainedModels(NamedTuple):
    """The model of all edges; the one that did not see the held-out edges; and each without fairness."""

    final: LinkModel
    held_out: LinkModel | None = None
    without_fairness: LinkModel | None = None
    final_without_fairness: LinkModel | None = None


def suggested_options(arguments: Mapping[str, Any], dim: int | None, epochs: int | None = None) -> dict[str, dict]:
    """The user's options that a suggested `embed` or `compare` repeats. `arguments` are the job's `locals()`."""
    holdout, device, k = arguments["holdout"], arguments["device"], arguments["k"]
    share = None if holdout == DEFAULT_HOLDOUT or holdout < MIN_HOLDOUT else holdout  # only `embed` can run without one
    shared = {name: arguments[name] for name in ("label", "positive", "label_cut")}
    shared |= {"k": None if k == DEFAULT_K else k, "dim": dim, "holdout": share, "workers": arguments["workers"]}
    shared |= {"device": None if device == "auto" else device}
    items = {
        "items": source_argument(arguments.get("items"), "ITEMS"),
        "item_attribute": arguments.get("item_attribute"),
    }
    return {"compare": shared, "embed": shared | {"holdout": share if holdout else 0, "epochs": epochs} | items}


def task_settings(context: GraphContext, k: int) -> dict[str, Any]:
    """The settings of recommendation and of node classification, where they apply."""
    settings: dict[str, Any] = {"k": k} if context.graph.is_bipartite else {}
    if (label := context.label) is not None:
        settings |= {"label": label.name, "positive": None if label.positive is None else label.classes[label.positive]}
    return settings


def check_embedding(
    context: GraphContext,
    method: EmbeddingMethod,
    models: TrainedModels,
    split: EdgeSplit | None,
    holdout: float,
    k: int,
) -> str:
    """Add the findings of `rbgraph embed`, and return the sentence that says what it did."""
    model, unfair = models.final, models.final_without_fairness or models.without_fairness
    advice = _leak_advice(context, method, model.vectors.shape[1])
    figures = []
    if context.label is not None:
        vectors = {method.name: model.vectors} | ({WITHOUT_FAIRNESS: unfair.vectors} if unfair else {})
        figures += check_classification(context, context.label, vectors)
    figures += check_leakage(context, model.vectors, advice, baseline=unfair.vectors if unfair else None)
    if split is None or models.held_out is None:
        context.builder.skip("links", NOTHING_TO_HOLD_OUT if holdout else "No edges were held out, as asked.")
    else:
        tested = {method.name: models.held_out}
        tested |= {WITHOUT_FAIRNESS: models.without_fairness} if models.without_fairness else {}
        if context.graph.is_bipartite:
            figures += check_recommendation(context, split, tested, k)
        check_links(context, split, tested)
        figures += check_parity(context, split, tested)
    check_regressions(context, figures)
    if model.offsets is not None:
        _check_degree_leakage(context)
    _note_limits(context, method)
    context.metrics.update(model.tuned_options)
    return f"Embedded in {counted(model.vectors.shape[1], 'dimension')} by {method.name}."


def _leak_advice(context: GraphContext, method: EmbeddingMethod, dim: int) -> tuple[str, str]:
    """The action and the command to suggest if the vectors give the group away."""
    if not method.is_default:
        return "Try the default method, which tunes itself against these classifiers.", context.command("embed")
    if not method.tunes_itself:
        return "Leave out --strength, so that the method chooses it by these classifiers.", context.command("embed")
    if method.uses_features and context.graph.features is not None:
        action = "Try a smaller --feature-dim, or 0 for no features. Or see whether another method does better."
        return action, context.command("compare")
    if dim // 2 < _MIN_SUGGESTED_DIM:
        return "See whether another method does better.", context.command("compare")
    action = "Try half as many dimensions, which leave less room for the group. rbgraph compare tries other methods."
    return action, context.command("embed", dim=dim // 2)


def _check_degree_leakage(context: GraphContext) -> None:
    """Warn if degree reveals a group. It is in the link score's offsets, where no probe of the vectors sees it."""
    for attribute in context.attributes:
        aucs = degree_aucs(context.degrees, context.non_isolated_codes(attribute))
        if revealed := [code for code, auc in aucs.items() if far_from_chance(auc, context.alpha / len(aucs))]:
            group = max(revealed, key=lambda code: aucs[code].value)
            summary = (
                f"The number of edges hints at {attribute.name}: nodes with {attribute.name} = "
                f"{attribute.groups[group]} tend to have {'more' if aucs[group].value > CHANCE else 'fewer'}. That "
                f"number, the degree, tells them from the others with AUC {format_estimate(aucs[group])}, where 0.5 is "
                "chance. score_offsets.csv, which helps to predict links, reveals each node's degree. The vectors are "
                "tested separately."
            )
            action = (
                "If that must stay private, share embeddings.csv without score_offsets.csv, and rank links by the "
                "distance between vectors."
            )
            finding = Finding("degree", "warn", summary, attribute.name, **finding_fields(aucs[group]), action=action)
            context.builder.findings.append(finding)


def _note_limits(context: GraphContext, method: EmbeddingMethod) -> None:
    """Note what the method ignores of this graph, and which vectors the evaluation says nothing about."""
    graph, non_isolated = context.graph, context.degrees > 0
    if graph.features is not None and not method.uses_features:
        graph.note(f"{method.name} does not use the node features; the default method and filters can.")
    private = [name for name in ("training_edges", "training_groups") if name in context.tables]
    graph.note(
        f"This folder holds your input too, so leave out {listed(f'{name}.csv' for name in private)} if you share it."
    )
    for attribute in context.attributes:
        unlabelled = (attribute.codes == UNKNOWN)[: graph.items_start][non_isolated[: graph.items_start]].mean()
        if unlabelled > _MAX_UNLABELLED_SHARE:
            graph.note(
                f"The vectors of {percent(unlabelled)} of the linked nodes are untested, because their "
                f"{attribute.name} is unknown. They may give more away than the others.",
                f"Fill in their {attribute.name} and run this again, or leave their rows out of what you share.",
            )
    if graph.is_bipartite:
        graph.note(
            f"In embeddings.csv, the items come after the {counted(graph.items_start, 'node')} of the first side."
        )
    if graph.directed and not method.uses_direction:
        graph.note(f"{method.name} learns from the edges without their direction.")
    has_features = method.uses_features and graph.features is not None
    if method.is_built_in and not has_features and len(isolated := graph.ids[~non_isolated]):
        graph.note(f"The vectors of {counted(len(isolated), 'isolated node')} are random: {listed(isolated)}.")
