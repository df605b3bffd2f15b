"""The findings on how the places in the recommended lists are shared among the items' groups."""

import numpy as np
import pandas as pd

from rbcore.report.content import Bar, Bars, Block, Finding, Section, Text
from rbcore.stats.auc import Estimate
from rbcore.wording import listed, percent
from rbgraph.evaluation.findings.estimates import WITHOUT_FAIRNESS
from rbgraph.evaluation.findings.regressions import FairnessFigure
from rbgraph.evaluation.recommendation import Exposure, exposure
from rbgraph.io.graph import Graph
from rbgraph.io.graph_context import GraphContext
from rbgraph.io.node_groups import Attribute

_MIN_RATIO = 0.8
_MAX_BARS = 15
_TEXT = (
    "Each bar is a group's share of the places in the lists, and its mark is the group's share of the training edges."
)


def check_exposure(context: GraphContext, train: Graph, lists: dict[str, np.ndarray]) -> list[FairnessFigure]:
    """Warn of a group of items that is recommended much less than it is linked to. The first model is judged."""
    builder, method = context.builder, next(iter(lists))
    if not context.item_attributes:
        builder.skip("exposure", "The items have no groups. Give them with --items and --item-attribute.")
        return []
    figures, tables, blocks = [], [], list[Block]([Text(_TEXT)])
    for attribute in context.item_attributes:
        results = {
            name: exposure(items, train, attribute.codes, len(attribute.groups)) for name, items in lists.items()
        }
        alpha = context.alpha / len(context.item_attributes) / len(attribute.groups)
        shortfalls = {
            name: list(map(Estimate, one.of_edges - one.of_lists, one.std_errors)) for name, one in results.items()
        }
        of_edges = results[method].of_edges
        flagged = [
            group
            for group, shortfall in enumerate(shortfalls[method])
            if shortfall.value > (1 - _MIN_RATIO) * of_edges[group] and shortfall.differs_from(0, alpha)
        ]
        worst = max(flagged or range(len(of_edges)), key=shortfalls[method].__getitem__)
        builder.findings.append(_exposure_finding(attribute, results, worst, flagged))
        axis_max = max(of_edges.max(), *(one.of_lists.max() for one in results.values()))
        for name, one in results.items():
            shares = {"share_of_items": one.of_items, "share_of_edges": of_edges, "share_of_lists": one.of_lists}
            tables.append(
                pd.DataFrame({"attribute": attribute.name, "group": attribute.groups, "model": name, **shares})
            )
            bars = [
                Bar(
                    attribute.groups[group],
                    float(one.of_lists[group]),
                    expected=float(of_edges[group]),
                    flagged=name == method and group in flagged,
                )
                for group in np.argsort(-of_edges, kind="stable")[:_MAX_BARS]
            ]
            blocks.append(Bars(f"{attribute.name}: {name}", "share of the lists", bars, axis_max=float(axis_max)))
        if WITHOUT_FAIRNESS in results:
            name = f"{attribute.name} = {attribute.groups[worst]}"
            pair = shortfalls[method][worst], shortfalls[WITHOUT_FAIRNESS][worst]
            meaning = f"Items with {name} are recommended less often than users choose them."
            figures.append(FairnessFigure(f"shortfall in exposure of {name}", *pair, 0.0, bool(flagged), meaning))
    builder.tables["exposure"] = pd.concat(tables, ignore_index=True)
    builder.sections.append(Section("Exposure of the items", blocks, ("exposure",)))
    return figures


def _exposure_finding(attribute: Attribute, results: dict[str, Exposure], worst: int, flagged: list[int]) -> Finding:
    (_, result), *baselines = results.items()
    name, share, expected = (
        f"{attribute.name} = {attribute.groups[worst]}",
        result.of_lists[worst],
        result.of_edges[worst],
    )
    verdict = f"Items with {name} are recommended less often than users choose them. They have"
    if not flagged:
        verdict = f"No group of items is clearly recommended less often than users choose it. {name} has"
    summary = (
        f"{verdict} {percent(share)} of the places in the lists, {percent(expected)} of the edges and "
        f"{percent(result.of_items[worst])} of the items. In the other models' lists: "
        f"{listed(f'{model} {percent(one.of_lists[worst])}' for model, one in baselines)}."
    )
    if not flagged:
        return Finding("exposure", "info", summary, attribute.name, float(share), float(expected))
    if others := [attribute.groups[group] for group in flagged if group != worst]:
        summary += f" The same holds for {listed(others)}."
    action = "No method here evens out exposure. Ask for longer lists (--k), and fill each group's quota from them."
    return Finding("exposure", "warn", summary, attribute.name, float(share), float(expected), action=action)
