"""Probing classifiers, which measure how well a group can be predicted from vectors on held-out rows."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from rbcore.parallel import single_threaded_fit
from rbcore.stats.auc import Estimate, weighted_auc

PROBES = ("linear", "neighbours", "mlp", "forest")
MIN_MEMBERS = 6
MAX_ROWS = 6000
MAX_GROUPS = 50

_NEIGHBOURS = 15
_MAX_NEIGHBOUR_ROWS = 500_000


def probed_groups(codes: np.ndarray) -> np.ndarray:
    """Return the codes of the largest groups that have enough rows to be probed, and enough rows outside them."""
    counts = np.bincount(codes[codes >= 0])
    # In a sample of the rows, too, they must be large enough.
    min_rows = MIN_MEMBERS * max(1, counts.sum() / MAX_ROWS)
    groups = np.flatnonzero((counts >= min_rows) & (counts.sum() - counts >= min_rows))
    return np.sort(groups[np.argsort(-counts[groups], kind="stable")[:MAX_GROUPS]])


def probe(
    vectors: np.ndarray, codes: np.ndarray, rng: np.random.Generator, kinds: Sequence[str] = PROBES
) -> dict[str, Estimate]:
    """Return each probe's one-vs-rest AUC, averaged over the groups by their sizes. Chance is 0.5.

    It uses two-fold cross-validation. The standard error is that of one fold, since the folds share their rows.
    Without any `probed_groups` the result is empty.

    Args:
        codes: Each row's group; a row with a code below 0 is left out.
        kinds: The probes to run.
    """
    return probe_by_group(vectors, codes, rng, kinds)[0]


def probe_by_group(
    vectors: np.ndarray, codes: np.ndarray, rng: np.random.Generator, kinds: Sequence[str] = PROBES
) -> tuple[dict[str, Estimate], dict[tuple[str, int], Estimate]]:
    """Return the result of `probe`, and each probe's AUC for each group, since the average can hide a small one."""
    from sklearn import config_context

    groups = probed_groups(codes)
    if not len(groups):
        return {}, {}
    rows = np.flatnonzero(codes >= 0)
    labels = np.where(np.isin(codes, groups), codes, codes.max() + 1)
    halves = _stratified_halves(rows, labels, rng)
    results: dict[tuple[str, int], list[Estimate]] = defaultdict(list)
    for half, other in (halves, halves[::-1]):
        test = _sample(other, MAX_ROWS // 2, rng)
        for kind in kinds:
            # A sample can miss a group that forms small clusters, so the cheapest probe trains on every row.
            train = _sample(half, _MAX_NEIGHBOUR_ROWS if kind == "neighbours" else MAX_ROWS // 2, rng)
            train_vectors, test_vectors = _standardise(vectors[train], vectors[test])
            classifier = _classifier(kind, len(train), int(rng.integers(2**31)))
            with single_threaded_fit(load_probes()), config_context(skip_parameter_validation=True):
                probs = classifier.fit(train_vectors, labels[train]).predict_proba(test_vectors)
            probs = probs[:, np.isin(classifier.classes_, groups)]
            results[kind, -1].append(weighted_auc(probs, labels[test], groups))
            for column, group in enumerate(groups):
                results[kind, int(group)].append(weighted_auc(probs[:, [column]], labels[test], groups[[column]]))
    means = {key: Estimate(*map(float, np.mean(estimates, axis=0))) for key, estimates in results.items()}
    return {kind: means.pop((kind, -1)) for kind in kinds}, means


def shuffled(codes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Permute the codes that are not missing. That gives a control whose true AUC is 0.5."""
    control = codes.copy()
    control[codes >= 0] = rng.permutation(codes[codes >= 0])
    return control


def _stratified_halves(rows: np.ndarray, labels: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Split the rows into two stratified halves, each sorted by group."""
    rows = rng.permutation(rows)
    rows = rows[np.argsort(labels[rows], kind="stable")]
    return rows[::2], rows[1::2]


def _sample(half: np.ndarray, max_rows: int, rng: np.random.Generator) -> np.ndarray:
    """Take evenly spaced rows, which keeps the shares. Shuffle them, or k-NN would break ties by group."""
    return rng.permutation(half[np.linspace(0, len(half) - 1, min(len(half), max_rows)).round().astype(int)])


def _standardise(train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    centre = train.mean(axis=0, dtype=float).astype(np.result_type(train, np.float32))
    train, test = (train - centre).astype(np.float32, copy=False), (test - centre).astype(np.float32, copy=False)
    std = np.sqrt(np.einsum("ij,ij->j", train, train, dtype=float) / len(train))
    for half in (train, test):
        half /= np.where(std > 0, std, 1)
    return train, test


@functools.cache
def load_probes() -> ThreadpoolController:
    """Import the classifiers, which several threads must not do at once, and find their libraries' thread pools."""
    _classifier(PROBES[0], 1, 0)
    return ThreadpoolController()


def _classifier(kind: str, rows: int, seed: int) -> Any:
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.neural_network import MLPClassifier

    return {
        "linear": LogisticRegression(max_iter=200),
        "neighbours": KNeighborsClassifier(min(_NEIGHBOURS, max(1, rows // 3)), algorithm="brute"),
        "mlp": MLPClassifier((64,), learning_rate_init=0.005, max_iter=100, random_state=seed),
        "forest": RandomForestClassifier(50, random_state=seed),
    }[kind]
