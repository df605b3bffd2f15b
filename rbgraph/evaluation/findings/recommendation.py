"""The findings of recommendation in a bipartite graph: how good the lists are, for whom, and what they give away."""

import numpy as np
import pandas as pd

from rbcore.report.content import Bar, Bars, Block, Finding, Section, Text
from rbcore.report.previews import table_preview
from rbcore.stats.auc import Estimate
from rbcore.stats.probes import probe
from rbcore.wording import counted, listed, percent
from rbgraph.evaluation import recommendation
from rbgraph.evaluation.auc_significance import CHANCE, furthest_from_chance
from rbgraph.evaluation.findings.estimates import (
    WITHOUT_FAIRNESS,
    auc_chart,
    finding_fields,
    format_estimate,
    leak_finding,
)
from rbgraph.evaluation.findings.exposure import check_exposure
from rbgraph.evaluation.findings.probes import too_few_to_probe
from rbgraph.evaluation.findings.regressions import FairnessFigure
from rbgraph.evaluation.link_prediction import EdgeSplit, LinkModel, degree_baseline
from rbgraph.evaluation.probe_leakage import is_leak
from rbgraph.evaluation.recommendation import mean_estimate
from rbgraph.evaluation.top_k import NO_ITEM, top_k
from rbgraph.io.graph_context import GraphContext
from rbgraph.io.node_groups import UNKNOWN, Attribute

_POPULARITY, _SVD = "popularity", "truncated SVD"
_METRIC_PREFIXES = {WITHOUT_FAIRNESS: "unfair_", _POPULARITY: "popularity_", _SVD: "svd_"}
_MIN_GROUP_SIZE = 20
_NDCG_TOLERANCE = 0.1  # as a share of the others' NDCG
_MAX_BARS = 15

Quality = dict[str, dict[str, np.ndarray]]  # each model's measures, for each user


def check_recommendation(
    context: GraphContext, split: EdgeSplit, models: dict[str, LinkModel], k: int
) -> list[FairnessFigure]:
    """Evaluate the lists of models that were trained on `split.train`. The first is judged, against the others."""
    builder, users = context.builder, recommendation.tested_users(split, context.rng)
    models = models | {
        _POPULARITY: degree_baseline(split.train),
        _SVD: recommendation.svd_baseline(split.train, context.seed),
    }
    lists = {name: top_k(model, split.train, users, k) for name, model in models.items()}
    quality = {name: recommendation.ranking_quality(items, users, split) for name, items in lists.items()}
    for name, measures in quality.items():
        builder.metrics |= {f"{_METRIC_PREFIXES.get(name, '')}{key}_at_k": one.mean() for key, one in measures.items()}
    builder.findings.append(_quality_finding(context, quality, k))
    builder.tables["ranking"] = _quality_table(context, quality, users)
    text = (
        f"Each of {counted(len(users), 'node')} with a held-out edge gets its top {k} items, without those that it is "
        "known to link to. Precision is the share of a list that was held out, and recall the share of the held-out "
        "edges that it finds. NDCG also rewards finding them early, and is 1 for a perfect list. Precision grows with "
        "the number of held-out edges, so compare groups by NDCG, and models only within this report."
    )
    blocks: list[Block] = [Text(text)]
    figures = [
        one for attribute in context.attributes for one in _check_groups(context, attribute, quality, users, blocks)
    ]
    shown = builder.tables["ranking"][["attribute", "group", "model", "nodes", *recommendation.MEASURES]]
    blocks.append(table_preview(f"The top {k}, by group", shown, "ranking", limit=24))
    builder.sections.append(Section("Recommendations", blocks, ("recommendation",)))
    return figures + _check_list_leakage(context, lists, users) + check_exposure(context, split.train, lists)


def _quality_finding(context: GraphContext, quality: Quality, k: int) -> Finding:
    method, *baselines = quality
    precision, recall, ndcg = (mean_estimate(values) for values in quality[method].values())
    others = listed(f"{name} {quality[name]['ndcg'].mean():.2f}" for name in baselines)
    summary = (
        f"The top {k} recommendations find {percent(recall.value)} of a user's held-out items, on average. That is the "
        f"recall, and the precision is {precision.value:.2f}. Their ranking quality (NDCG, where 1 is best) is "
        f"{format_estimate(ndcg)}. The other models' NDCG: {others}."
    )
    fields = finding_fields(ndcg, float(quality[_POPULARITY]["ndcg"].mean()))
    if mean_estimate(quality[method]["ndcg"] - quality[_POPULARITY]["ndcg"]).interval(lowest=-1)[0] > 0:
        return Finding("recommendation", "info", summary, **fields)
    summary = f"The recommendations do not clearly beat a list of the most popular items. {summary}"
    action = "Try another --dim, or see whether another method does better."
    return Finding("recommendation", "warn", summary, **fields, action=action, command=context.command("compare"))


def _quality_table(context: GraphContext, quality: Quality, users: np.ndarray) -> pd.DataFrame:
    parts: list[tuple[str | None, str, np.ndarray]] = [(None, "all", np.ones(len(users), bool))]
    for attribute in context.attributes:
        parts += [(attribute.name, name, attribute.codes[users] == code) for code, name in enumerate(attribute.groups)]
    rows = []
    for name, group, members in (part for part in parts if part[2].any()):
        for model, measures in quality.items():
            row = {"attribute": name, "group": group, "model": model, "nodes": members.sum()}
            for measure, values in measures.items():
                low, high = mean_estimate(values[members]).interval()
                row |= {measure: values[members].mean(), f"{measure}_low": low, f"{measure}_high": high}
            rows.append(row)
    return pd.DataFrame(rows)


def _check_groups(
    context: GraphContext, attribute: Attribute, quality: Quality, users: np.ndarray, blocks: list[Block]
) -> list[FairnessFigure]:
    """Compare the NDCG of the group that is served worst with the others'."""
    codes, (method, *baselines) = attribute.codes[users], quality
    groups = np.flatnonzero(np.bincount(codes[codes != UNKNOWN]) >= _MIN_GROUP_SIZE).tolist()
    if len(groups) < 2:
        reason = f"No two groups of {attribute.name} have {_MIN_GROUP_SIZE} nodes with a held-out edge."
        context.builder.skip("recommendation by group", reason)
        return []
    ndcg = {
        name: {group: mean_estimate(one["ndcg"][codes == group]) for group in groups} for name, one in quality.items()
    }

    def others(model: str, group: int) -> Estimate:
        return mean_estimate(quality[model]["ndcg"][(codes != group) & (codes != UNKNOWN)])

    worst = min(
        groups, key=lambda group: (gap := others(method, group).minus(ndcg[method][group])).value / -gap.std_error
    )
    gaps = {name: others(name, worst).minus(ndcg[name][worst]) for name in quality}
    gap, tolerance = gaps[method], _NDCG_TOLERANCE * others(method, worst).value
    is_flagged = gap.value > tolerance and gap.differs_from(0, context.alpha / (len(groups) if len(groups) > 2 else 1))
    name = f"{attribute.name} = {attribute.groups[worst]}"
    meaning = (
        f"Users with {name} get worse recommendations."
        if is_flagged
        else f"No {attribute.name} group gets clearly worse recommendations."
    )
    summary = (
        f"{meaning} The ranking quality (NDCG) for {name} is {ndcg[method][worst].value:.2f}, against "
        f"{others(method, worst).value:.2f} for the others: a gap of {format_estimate(gap, lowest=-1)}. "
        "The other models' gaps: "
        f"{listed(f'{model} {gaps[model].value:z.2f}' for model in baselines)}."
    )
    context.add_metrics(attribute, ndcg_gap=gap.value)
    fields = finding_fields(gap, 0.0, lowest=-1)
    if is_flagged:
        fields["action"] = (
            "Hiding a group does not serve it equally well. If the audit shows that it has fewer edges, collect more."
        )
        fields["command"] = context.command("audit")
    context.builder.findings.append(
        Finding("recommendation", "warn" if is_flagged else "info", summary, attribute.name, **fields)
    )
    axis_max = max(one.interval()[1] for by_group in ndcg.values() for one in by_group.values())
    for model, by_group in ndcg.items():
        bars = [Bar(attribute.groups[group], one.value, *one.interval()) for group, one in by_group.items()]
        blocks.append(Bars(f"{attribute.name}: {model}", "NDCG", bars[:_MAX_BARS], percent=False, axis_max=axis_max))
    if WITHOUT_FAIRNESS not in gaps:
        return []
    meaning = f"Users with {name} get worse recommendations than the others."
    return [FairnessFigure(f"gap in NDCG of {name}", gap, gaps[WITHOUT_FAIRNESS], 0.0, is_flagged, meaning)]


def _check_list_leakage(context: GraphContext, lists: dict[str, np.ndarray], users: np.ndarray) -> list[FairnessFigure]:
    """Probe each model's lists, as the audit probes a node's edges."""
    method, *baselines = lists
    if (lists[method] == NO_ITEM).all():
        return []
    graphs = {name: recommendation.lists_as_graph(items, users, context.graph) for name, items in lists.items()}
    profiles = {name: recommendation.item_profiles(graph, context.seed)[users] for name, graph in graphs.items()}
    figures, blocks = [], list[Block]()
    for attribute in context.attributes:
        probes = {name: probe(vectors, attribute.codes[users], context.rng) for name, vectors in profiles.items()}
        if not probes[method]:
            context.builder.skip("lists", too_few_to_probe(attribute))
            continue
        aucs = {name: by_probe[furthest_from_chance(by_probe)] for name, by_probe in probes.items()}
        context.add_metrics(
            attribute, **{f"{_METRIC_PREFIXES.get(name, '')}list_rb": auc.value for name, auc in aucs.items()}
        )
        leaks, meaning = is_leak(aucs[method], context.alpha), f"The recommended lists give {attribute.name} away."
        verdict = meaning if leaks else f"The recommended lists do not clearly give {attribute.name} away."
        summary = (
            f"{verdict} A classifier guesses it from a user's list with AUC {format_estimate(aucs[method])}, where 0.5 "
            f"is chance. On the other models' lists: {listed(f'{name} {aucs[name].value:.2f}' for name in baselines)}."
        )
        action = "Treat the lists as personal data. Any list leaves out what the user has, which can reveal a group."
        context.builder.findings.append(leak_finding("lists", summary, attribute.name, aucs[method], leaks, action))
        blocks.append(auc_chart(attribute.name, "probe AUC", aucs, lambda auc: is_leak(auc, context.alpha)))
        if WITHOUT_FAIRNESS in aucs:
            name = f"AUC of reading {attribute.name} from the lists"
            figures.append(FairnessFigure(name, aucs[method], aucs[WITHOUT_FAIRNESS], CHANCE, leaks, meaning))
    if blocks:
        context.builder.sections.append(Section("What the lists give away", blocks, ("lists",)))
    return figures
