"""Leakage: how well classifiers (probes) predict a node's group from its vector."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbcore.errors import InputError, require_seed
from rbcore.stats.auc import Estimate
from rbcore.stats.intervals import ALPHA
from rbcore.stats.probes import MIN_MEMBERS, PROBES, probe, probe_by_group, shuffled
from rbgraph.evaluation.auc_significance import far_from_chance
from rbgraph.io.node_groups import group_codes
from rbgraph.io.tensor_conversion import to_finite_matrix


class ProbeAUCs(NamedTuple):
    """Held-out AUCs, by the name of the probe.

    Attributes:
        overall: The mean over the groups, weighted by their sizes.
        by_group: The AUC of each probe for each group against the rest.
        baseline: `overall` for the same model without fairness; empty if there is none.
        control: `overall` with shuffled labels, whose true AUC is 0.5.
    """

    overall: dict[str, Estimate]
    by_group: dict[tuple[str, int], Estimate]
    baseline: dict[str, Estimate]
    control: dict[str, Estimate]


def leakage(vectors: Any, groups: Any, *, seed: int = 0) -> pd.DataFrame:
    """Measure how well four classifiers (probes) predict the groups from any vectors.

    This is the representation bias of Buyl and De Bie (2020). Each probe trains on half of the rows and is tested on
    the other half, both ways. An AUC of 0.5 is chance. One well below 0.5 is a leak too, since the opposite
    prediction is then right. A stronger probe may find what these miss.

    Args:
        vectors: A tensor, an array or a DataFrame of numbers, shaped [rows, dim].
        groups: Each row's group, as a list, an array or a tensor. Rows with None, NaN, or -1 among classes that count
            from 0 are left out. Leave out isolated nodes too: their random vectors pull every probe towards chance.
        seed: The seed of the split and of the probes.

    Returns:
        A DataFrame with a row for each `probe`: `linear`, `neighbours`, `mlp` and `forest`. `auc` is the mean over the
        groups, and `low` and `high` are its 95% confidence interval. `shuffled_auc` is the control with shuffled
        groups. `leaks` is True if the AUC, for all groups or for a single one, is more than 0.1 from 0.5 and
        significantly so.

    Example:
        >>> embedding = rbgraph.embed(data, "gender")
        >>> rbgraph.leakage(embedding.vectors, data.gender)["leaks"].any()
    """
    require_seed(seed)
    codes = group_codes(groups)
    aucs = run_probes(to_finite_matrix(vectors, len(codes), "The vectors"), codes, np.random.default_rng(seed))
    if aucs is None:
        raise InputError(f"No group has {MIN_MEMBERS} rows, with as many outside it.", "Give more labelled rows.")
    exposed = {name for name, _ in exposed_groups(aucs.by_group, ALPHA)}
    rows = [
        (name, auc.value, *auc.interval(), aucs.control[name].value, is_leak(auc, ALPHA) or name in exposed)
        for name, auc in aucs.overall.items()
    ]
    return pd.DataFrame(rows, columns=["probe", "auc", "low", "high", "shuffled_auc", "leaks"])


def run_probes(
    vectors: np.ndarray, codes: np.ndarray, rng: np.random.Generator, baseline: np.ndarray | None = None
) -> ProbeAUCs | None:
    """Probe the vectors, any `baseline` vectors, and a control. Returns None if no group is large enough."""
    overall, by_group = probe_by_group(vectors, codes, rng)
    if not overall:
        return None
    baseline_aucs = {} if baseline is None else probe(baseline, codes, rng)
    return ProbeAUCs(overall, by_group, baseline_aucs, probe(vectors, shuffled(codes, rng), rng))


def is_leak(auc: Estimate, alpha: float) -> bool:
    """Whether one probe's AUC is far from chance, after a correction for the number of probes."""
    return far_from_chance(auc, alpha / len(PROBES))


def exposed_groups(by_group: dict[tuple[str, int], Estimate], alpha: float) -> dict[tuple[str, int], Estimate]:
    """The entries of `by_group` that are leaks. The mean can hide a small group, if there are more than two."""
    return {key: auc for key, auc in by_group.items() if far_from_chance(auc, alpha / len(by_group))}
