"""The findings of the probes."""

import numpy as np
import pandas as pd

from rbcore.report.content import OVERVIEW, Block, Finding, Section, Severity, Text
from rbcore.stats.auc import Estimate
from rbcore.stats.probes import MAX_ROWS, MIN_MEMBERS, PROBES, probe
from rbcore.wording import listed
from rbgraph.evaluation.auc_significance import (
    CHANCE,
    differs_from_chance,
    furthest_from_chance,
)
from rbgraph.evaluation.findings.estimates import (
    WITHOUT_FAIRNESS,
    auc_chart,
    finding_fields,
    format_estimate,
    leak_finding,
)
from rbgraph.evaluation.findings.regressions import FairnessFigure
from rbgraph.evaluation.probe_leakage import ProbeAUCs, exposed_groups, is_leak, run_probes
from rbgraph.io.graph_context import GraphContext
from rbgraph.io.node_groups import UNKNOWN, Attribute

PROBE_NAMES = dict(zip(PROBES, ("linear", "nearest-neighbour", "MLP", "random-forest"), strict=True))

_FAILING_EFFECT = 0.25
_METRIC_PREFIXES = {"these vectors": "rb", WITHOUT_FAIRNESS: "unfair_rb", "shuffled labels": "shuffled_rb"}
_PROBES_TEXT = (
    "A probe is a classifier that learns the group from half of the nodes' vectors and is tested on the other "
    "half. Its AUC (the representation bias, RB) is 0.5 if it finds nothing and 1 if it always finds the group. Well "
    "below 0.5 is a fault too: the opposite guess is then right. Shuffled labels show how far chance alone goes. "
    f"Isolated nodes are left out, and on a large graph all but the nearest-neighbour probe use {MAX_ROWS:,} nodes."
)


def check_leakage(
    context: GraphContext,
    vectors: np.ndarray,
    advice: tuple[str, str],
    has_vector: np.ndarray | bool = True,
    baseline: np.ndarray | None = None,
) -> list[FairnessFigure]:
    """Probe the vectors for each attribute.

    Args:
        advice: The action and the command to suggest if they leak.
        has_vector: A mask of the nodes that have a vector.
        baseline: The same model's vectors without fairness.
    """
    builder, rows, blocks, figures = context.builder, [], list[Block](), []
    for attribute in context.attributes:
        codes = np.where(has_vector, context.non_isolated_codes(attribute), UNKNOWN)
        aucs = run_probes(vectors, codes, context.rng, baseline)
        if aucs is None:
            builder.skip("probes", too_few_to_probe(attribute))
            continue
        builder.findings.append(_leakage_finding(attribute, aucs, context.alpha, advice))
        if aucs.baseline:
            fair, unfair = (one[furthest_from_chance(one)] for one in (aucs.overall, aucs.baseline))
            meaning = f"The vectors give {attribute.name} away."
            figures.append(
                FairnessFigure(
                    f"probe AUC of {attribute.name}", fair, unfair, CHANCE, is_leak(fair, context.alpha), meaning
                )
            )
        if attribute is context.attributes[0]:
            builder.sections.append(_overview(attribute, aucs, context.alpha))
        probed = {group for _, group in aucs.by_group}
        if small := [name for group, name in enumerate(attribute.groups) if group not in probed]:
            builder.skip("probes of small groups", f"Too small to look for in {attribute.name}: {listed(small, 10)}.")
        for subject, by_probe in zip(_METRIC_PREFIXES, (aucs.overall, aucs.baseline, aucs.control), strict=True):
            for name, auc in by_probe.items():
                context.metrics[context.metric_name(f"{_METRIC_PREFIXES[subject]}_{name}", attribute)] = auc.value
                rows.append((attribute.name, subject, name, auc.value, *auc.interval()))
            if bars := {PROBE_NAMES[name]: auc for name, auc in by_probe.items()}:
                caption = f"{attribute.name}: {subject}"
                blocks.append(auc_chart(caption, "probe AUC", bars, lambda auc: is_leak(auc, context.alpha)))
    if rows:
        builder.tables["probes"] = pd.DataFrame(rows, columns=["attribute", "subject", "probe", "auc", "low", "high"])
        builder.sections.append(Section("What the vectors give away", [Text(_PROBES_TEXT), *blocks], ("probes",)))
    return figures


def _overview(attribute: Attribute, aucs: ProbeAUCs, alpha: float) -> Section:
    """The first screen's picture: the probe that is furthest from chance, before and after."""
    results = {WITHOUT_FAIRNESS: aucs.baseline, "these vectors": aucs.overall}
    bars = {subject: by_probe[furthest_from_chance(by_probe)] for subject, by_probe in results.items() if by_probe}
    caption = f"How well a classifier reads {attribute.name} from the vectors"
    chart = auc_chart(caption, "AUC; 0.5 is chance", bars, lambda auc: is_leak(auc, alpha))
    return Section("What the vectors give away", [chart], (OVERVIEW,))


def check_search_vectors(context: GraphContext, items: np.ndarray) -> None:
    """Probe the item vectors of `search_vectors`, which hold each node's degree too."""
    for attribute in context.attributes:
        if not (aucs := probe(items, context.non_isolated_codes(attribute), context.rng)):
            continue
        context.add_metrics(attribute, **{f"search_rb_{name}": auc.value for name, auc in aucs.items()})
        name = furthest_from_chance(aucs)
        leaks = is_leak(aucs[name], context.alpha)
        summary = (
            f"search_items.csv {'gives' if leaks else 'does not clearly give'} {attribute.name} away. Unlike the "
            f"vectors, it also holds each node's number of edges. {_probe_result(name, aucs[name])}"
        )
        action = "Keep the index private. search_queries.csv holds no more than the vectors do."
        context.builder.findings.append(leak_finding("search", summary, attribute.name, aucs[name], leaks, action))


def _probe_result(kind: str, auc: Estimate) -> str:
    return (
        f"A classifier (the {PROBE_NAMES[kind]} probe) guesses it with AUC {format_estimate(auc)}, where 0.5 is chance "
        "and 1 is always right."
    )


def too_few_to_probe(attribute: Attribute) -> str:
    return f"It needs {MIN_MEMBERS} nodes with edges and vectors in one {attribute.name} group, and as many outside it."


def _leakage_finding(attribute: Attribute, aucs: ProbeAUCs, alpha: float, advice: tuple[str, str]) -> Finding:
    name, (action, command) = attribute.name, advice
    leaks = {kind: auc for kind, auc in aucs.overall.items() if is_leak(auc, alpha)}
    if not leaks and len(attribute.groups) > 2 and (exposed := exposed_groups(aucs.by_group, alpha)):
        kind, group = furthest_from_chance(exposed)
        worst = exposed[kind, group]
        summary = (
            f"The vectors give {name} = {attribute.groups[group]} away. {_probe_result(kind, worst)} The average over "
            "all the groups is near chance."
        )
        return Finding("probes", "warn", summary, name, **finding_fields(worst), action=action, command=command)
    kind = furthest_from_chance(leaks or aucs.overall)
    worst, controls = aucs.overall[kind], [auc.value for auc in aucs.control.values()]
    if leaks:
        verdict = f"The vectors give {name} away" + ("" if worst.value > CHANCE else ", in reverse")
        verdict += ": a classifier can tell the groups apart" if worst.value > CHANCE else ": the opposite guess works"
    elif differs_from_chance(worst, alpha / len(PROBES)):
        verdict = f"A trace of {name} is left in the vectors"
    else:
        verdict = f"No classifier that was tried reads {name} from the vectors clearly better than chance"
        if aucs.baseline and (before := aucs.baseline[furthest_from_chance(aucs.baseline)].value) > worst.value:
            verdict += f": the AUC fell from {before:.2f} to {worst.value:.2f}"
    others = listed(f"{PROBE_NAMES[other]} {auc.value:.2f}" for other, auc in aucs.overall.items() if other != kind)
    summary = (
        f"{verdict}. The {PROBE_NAMES[kind]} classifier, or probe, has AUC {format_estimate(worst)}, where 0.5 is "
        f"chance and 1 is always right; the others have {others}. Shuffled labels give {min(controls):.2f} to "
        f"{max(controls):.2f}"
    )
    if aucs.baseline:
        summary += (
            f", and the same model without fairness {aucs.baseline[furthest_from_chance(aucs.baseline)].value:.2f}"
        )
    if not leaks:
        return Finding("probes", "info", f"{summary}. A stronger probe may find more.", name, **finding_fields(worst))
    severity: Severity = "fail" if abs(worst.value - CHANCE) > _FAILING_EFFECT else "warn"
    return Finding("probes", severity, f"{summary}.", name, **finding_fields(worst), action=action, command=command)
