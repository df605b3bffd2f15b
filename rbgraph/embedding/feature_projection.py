"""The linear map from node features to the last dimensions of a vector, without the directions that tell the group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from rbgraph.embedding.method_interface import TrainingTask

_MAX_STANDARDISED_COLUMNS = 300
_MAX_FITTED_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class FeatureProjection:
    """`(features - mean) @ matrix`. `names` has a name for each row of `matrix`."""

    names: list[str]
    mean: np.ndarray
    matrix: np.ndarray

    def __call__(self, features: Any) -> np.ndarray:
        """A feature that is not finite counts as its mean."""
        return (_filled(features, self.mean) @ self.matrix - self.mean @ self.matrix).astype(np.float32)

    @property
    def dim(self) -> int:
        return self.matrix.shape[1]


def _filled(features: Any, mean: np.ndarray) -> sparse.csr_array:
    features = sparse.csr_array(features, dtype=float, copy=True)
    features.data = np.where(np.isfinite(features.data), features.data, mean[features.indices])
    return features


def fit_feature_projection(task: TrainingTask, max_dim: int) -> FeatureProjection | None:
    """Whiten the features' principal components, and drop the directions in which the groups' means differ.

    Dropping them is linear concept erasure (Belrose et al. 2023). Returns None if no direction is left.
    """
    from sklearn.decomposition import PCA

    graph = task.graph
    rows = np.sort(task.rng.permutation(graph.items_start)[:_MAX_FITTED_ROWS])
    features, codes = sparse.csr_array(graph.features, dtype=float)[rows], [one.codes[rows] for one in task.attributes]
    known = len(rows) - np.bincount(features.indices[~np.isfinite(features.data)], minlength=features.shape[1])
    mean = _filled(features, np.zeros(features.shape[1])).sum(axis=0) / np.maximum(known, 1)
    features = _filled(features, mean)
    if features.shape[1] <= _MAX_STANDARDISED_COLUMNS:
        features = features.toarray()
        scales, solver = np.where(np.ptp(features, axis=0) > 0, features.std(axis=0), np.inf), "full"
    else:  # standardising a bag of words would give its rarest words the most weight
        largest = abs(features).max(axis=0).toarray().ravel()
        scales, solver = np.where(largest > 0, largest, np.inf), "arpack"
    components = min(
        max_dim + sum(map(np.max, codes)), 2 * max_dim + 1, len(rows) - 1, features.shape[1] - (solver == "arpack")
    )
    if components < 1 or np.isinf(scales).all():
        return None
    pca = PCA(components, svd_solver=solver, random_state=0).fit(features * (1 / scales))
    is_real = pca.explained_variance_ > 1e-6 * pca.explained_variance_[0]
    whitening = pca.components_[is_real].T / np.sqrt(pca.explained_variance_[is_real]) / scales[:, None]
    basis = _uninformative_basis(features @ whitening - mean @ whitening, codes)[:, :max_dim]
    if not basis.size:
        return None
    matrix = (whitening @ basis).astype(np.float32)
    names = graph.feature_names or [str(column) for column in range(len(matrix))]
    return FeatureProjection(names, mean.astype(np.float32), matrix)


def _uninformative_basis(whitened: np.ndarray, attributes: Sequence[np.ndarray]) -> np.ndarray:
    """An orthonormal basis of the directions in which the groups' means differ no more than by chance.

    Its columns follow the principal components in their order, so the first hold the most variance.
    """
    dim, informative = whitened.shape[1], []
    for codes in attributes:
        known = codes >= 0
        if not known.any():
            continue
        sizes, centred = np.bincount(codes[known]), whitened[known] - whitened[known].mean(axis=0)
        sums = sparse.csr_array((np.ones(len(centred)), (codes[known], np.arange(len(centred))))) @ centred
        _, values, directions = np.linalg.svd(sums / np.sqrt(np.maximum(sizes, 1))[:, None], full_matrices=False)
        # By chance this matrix is Gaussian, and its largest singular value is near the sum of the roots of its sides.
        informative += list(directions[values > np.sqrt(dim) + np.sqrt(len(sizes) - 1) + 1])
    return np.linalg.qr(np.column_stack([*informative, np.eye(dim)]))[0][:, len(informative) :]
