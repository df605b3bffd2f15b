"""Dyadic fairness: whether link scores depend on the groups at the link's two ends."""

from typing import Any

import numpy as np

from rbcore.errors import InputError, require_choice
from rbcore.stats.auc import Estimate, auc
from rbcore.stats.intervals import design_effect
from rbgraph.evaluation.link_prediction import EdgeSplit, LinkModel
from rbgraph.io.graph_reader import GraphSource, read_graph
from rbgraph.io.node_groups import UNKNOWN, read_attributes
from rbgraph.io.tensor_conversion import checked_edge_index, to_numpy


def dyadic_fairness(
    data: GraphSource, attribute: str, edge_index: Any, scores: Any, labels: Any = None, *, by: str = "mixed"
) -> dict[str, float]:
    """Measure whether any model's link scores favour a kind of pair (Li et al. 2021).

    Args:
        data: The graph: a PyG `Data`, a networkx graph, or a GML or GraphML file.
        attribute: The node attribute that holds the groups. Pairs with a node of unknown group are left out.
        edge_index: The scored pairs of node indices, shaped [2, pairs].
        scores: The score of each pair, shaped [pairs], in any unit.
        labels: For each pair, whether it is a true edge, shaped [pairs].
        by: The kinds of pair to compare: `mixed` (within a group, or between two), or `pairs` (each pair of groups).

    Returns:
        `demographic_parity`, the largest gap in mean score between two kinds of pair, and `parity_auc`, which does not
        depend on the scores' scale: the AUC of the score for being within a group or, by `pairs`, for the kind that is
        furthest from 0.5. Given `labels`, `equal_opportunity` and `opportunity_auc` are the same on the true edges.
        A measure is NaN where there is only one kind of pair.

    Example:
        >>> rbgraph.dyadic_fairness(data, "gender", edge_index, scores, labels)["parity_auc"]
    """
    require_choice("kind of pair", by, ("mixed", "pairs"))
    graph = read_graph(data)
    codes = read_attributes(graph, [attribute])[0].codes
    first, second = (codes[ends] for ends in checked_edge_index(edge_index, graph.num_nodes))
    scores = _per_pair(scores, "scores", len(first))
    gap, gap_auc = _score_gap(scores, first, second, by)
    result = {"demographic_parity": gap, "parity_auc": gap_auc.value}
    if labels is not None:
        is_edge = _per_pair(labels, "labels", len(first)) > 0
        gap, gap_auc = _score_gap(scores[is_edge], first[is_edge], second[is_edge], by)
        result |= {"equal_opportunity": gap, "opportunity_auc": gap_auc.value}
    return result


def model_parity(model: LinkModel, split: EdgeSplit, codes: np.ndarray) -> tuple[dict[str, float], Estimate, Estimate]:
    """The measures of `dyadic_fairness` on the unlinked pairs and the test edges, and the two AUCs with errors."""
    (parity_gap, parity), (opportunity_gap, opportunity) = (
        _score_gap(model.scores(sources, targets), codes[sources], codes[targets])
        for sources, targets in (split.uniform_negatives, split.test_edges)
    )
    measures = {"demographic_parity": parity_gap, "parity_auc": parity.value}
    measures |= {"equal_opportunity": opportunity_gap, "opportunity_auc": opportunity.value}
    # Pairs that share a node are correlated, so the standard error allows for the worst-case design effect.
    nodes = np.count_nonzero(split.train.degrees())
    parity, opportunity = (
        Estimate(value, std_error * design_effect(len(sources) ** 2 / nodes, len(sources)) ** 0.5)
        for (value, std_error), (sources, _) in ((parity, split.uniform_negatives), (opportunity, split.test_edges))
    )
    return measures, parity, opportunity


def _score_gap(scores: np.ndarray, first: np.ndarray, second: np.ndarray, by: str = "mixed") -> tuple[float, Estimate]:
    """The largest gap in mean score between kinds of pair, and its AUC. `first` and `second` are the ends' groups."""
    is_known = (first != UNKNOWN) & (second != UNKNOWN)
    scores, first, second = scores[is_known], first[is_known].astype(np.int64), second[is_known].astype(np.int64)
    keys = first == second if by == "mixed" else np.minimum(first, second) * 2**32 + np.maximum(first, second)
    _, kinds, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return np.nan, Estimate(np.nan, np.nan)
    ordered = np.sort(scores)
    midranks = (np.searchsorted(ordered, scores, "left") + np.searchsorted(ordered, scores, "right")) / 2
    aucs = (np.bincount(kinds, midranks) / sizes - sizes / 2) / (len(scores) - sizes)
    kind = 1 if by == "mixed" else np.abs(aucs - 0.5).argmax()
    return float(np.ptp(np.bincount(kinds, scores) / sizes)), auc(scores[kinds == kind], scores[kinds != kind])


def _per_pair(values: Any, name: str, pairs: int) -> np.ndarray:
    values = np.asarray(to_numpy(values), float).ravel()
    if len(values) != pairs or not np.isfinite(values).all():
        raise InputError(f"{name} is not one finite number for each of the {pairs:,} pairs.", "Give one for each.")
    return values
