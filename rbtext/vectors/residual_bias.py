"""Tests whether the most biased words can still be told apart after debiasing (Gonen and Goldberg 2019)."""

from functools import partial

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC, LinearSVC

from rbcore.errors import SEED_MODULUS
from rbcore.parallel import fit_in_parallel, single_threaded_fit
from rbcore.stats.norms import l2_normalize
from rbtext.vectors.matrix_editing import remove_subspace
from rbtext.vectors.vector_versions import AuditedAttribute

MIN_WORDS = 1000
CONTROLS = 5
_MAX_THREADS = 4  # each control holds a copy of the vectors
_KMEANS_WORDS, _SVM_WORDS, _TRAIN_SHARE = 500, 2500, 0.2
_NEIGHBOURS = 100


def residual_bias(attributes: list[AuditedAttribute], seed: int, threads: int) -> list[pd.DataFrame] | None:
    """For each attribute, a row a test: `before`, `after`, and the mean and range of the controls.

    A control removes the direction between two random words instead. None if there are too few ordinary words.
    """
    protected = np.concatenate([attributes[0].versions.fitted_rows, *(each.protected_rows for each in attributes)])
    rows = np.setdiff1d(attributes[0].unprotected_rows, protected)
    if len(rows) < MIN_WORDS:
        return None
    before, after = (version.unit_vectors[rows] for _, version in attributes[0].versions.items())
    queries, rng = (
        [np.flatnonzero(np.isin(rows, each.neutral_rows)) for each in attributes],
        np.random.default_rng(seed),
    )
    fits = [partial(_control, before, rng.choice(len(rows), 2, False), queries[0], seed) for _ in range(CONTROLS)]
    for attribute, query_rows in zip(attributes, queries, strict=True):
        bias = before @ attribute.subspace.basis[0].astype(np.float32)
        fits += [partial(separability, vectors, bias, query_rows, seed) for vectors in (before, after)]
    results = iter(fit_in_parallel(fits, min(threads, _MAX_THREADS)))
    controls = pd.DataFrame([next(results) for _ in range(CONTROLS)])
    summary = {"control": controls.mean(), "control_low": controls.min(), "control_high": controls.max()}
    return [pd.DataFrame({"before": next(results), "after": next(results), **summary}) for _ in attributes]


def separability(vectors: np.ndarray, bias: np.ndarray, query_rows: np.ndarray, seed: int) -> dict[str, float]:
    """How well the words that were most biased can still be told apart.

    Args:
        vectors: Unit rows of the words that should be neutral.
        bias: Each one's projection on the direction in the original vectors.
        query_rows: The rows whose neighbours are examined, such as the occupations.

    Returns:
        The accuracy of `k_means`, a `linear` SVM and an `rbf` SVM, where 0.5 is chance; and as `neighbours` the
        correlation of a query word's bias with the share of its neighbours that were on the positive side.
    """
    order = np.argsort(bias)

    def extremes(max_size: int) -> tuple[np.ndarray, np.ndarray]:
        size = min(max_size, len(order) // 5)
        rows = np.random.default_rng(seed).permutation(np.r_[:size, -size:0])
        return vectors[order[rows]], rows < 0

    points, sides = extremes(_KMEANS_WORDS)
    with single_threaded_fit():  # OpenMP's limit is per thread, so the caller's does not reach this one
        clusters = KMeans(2, n_init=5, random_state=seed % SEED_MODULUS).fit_predict(points.astype(float))
    agreement = np.mean(clusters == sides)
    points, sides = extremes(_SVM_WORDS)
    split = max(100, int(len(points) * _TRAIN_SHARE))
    linear = LinearSVC(dual=False).fit(points[:split], sides[:split])
    kernel = rbf_kernel(points, points[:split], gamma=1 / max(points.shape[1] * points.var(), 1e-12))
    rbf = SVC(kernel="precomputed").fit(kernel[:split], sides[:split])
    similarity = vectors[query_rows] @ vectors.T
    similarity[np.arange(len(query_rows)), query_rows] = -np.inf
    shares = (bias > 0)[np.argpartition(-similarity, _NEIGHBOURS, axis=1)[:, :_NEIGHBOURS]].mean(axis=1)
    return {
        "k_means": float(max(agreement, 1 - agreement)),
        "linear": linear.score(points[split:], sides[split:]),
        "rbf": rbf.score(kernel[split:], sides[split:]),
        "neighbours": float(np.corrcoef(shares, bias[query_rows])[0, 1])
        if len(query_rows) > 9 and np.ptp(shares)
        else np.nan,
    }


def _control(vectors: np.ndarray, pair: np.ndarray, query_rows: np.ndarray, seed: int) -> dict[str, float]:
    direction, without = l2_normalize(vectors[pair[0]] - vectors[pair[1]]), vectors.copy()
    remove_subspace(without, direction[None], keep_lengths=False)
    return separability(without, vectors @ direction, query_rows, seed)
