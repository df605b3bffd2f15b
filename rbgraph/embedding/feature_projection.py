"""The linear map from node features to the last dimensions of a vector, without the directions that tell the group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from rbcore.errors import InputError
from rbgraph.embedding.method_interface import TrainingTask

_MAX_STANDARDISED_COLUMNS = 300
_MAX_FITTED_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class FeatureProjection:
    """`features @ matrix + intercept`. `names` has a name for each row of `matrix`."""

    names: list[str]
    matrix: np.ndarray
    intercept: np.ndarray

    def __call__(self, features: Any) -> np.ndarray:
        return (features @ self.matrix + self.intercept).astype(np.float32)

    def scaled(self, factor: float) -> "FeatureProjection":
        return FeatureProjection(self.names, self.matrix * np.float32(factor), self.intercept * np.float32(factor))


def fit_feature_projection(task: TrainingTask, max_dim: int) -> FeatureProjection | None:
    """Whiten the features' principal components, and drop the directions in which the groups' means differ.

    Dropping them is linear concept erasure (Belrose et al. 2023). Returns None if no direction is left.
    """
    from sklearn.decomposition import PCA

    graph = task.graph
    rows = np.sort(task.rng.permutation(graph.items_start)[:_MAX_FITTED_ROWS])
    all_features = sparse.csr_array(graph.features, dtype=float)
    if not np.isfinite(all_features.data).all():
        raise InputError("A node feature is not a finite number.", "Fill in the missing features.")
    features, codes = all_features[rows], [attribute.codes[rows] for attribute in task.attributes]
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
    mean = features.mean(axis=0)
    basis = _uninformative_basis(features @ whitening - mean @ whitening, codes)[:, :max_dim]
    if not basis.size:
        return None
    matrix = (whitening @ basis).astype(np.float32)
    names = graph.feature_names or [str(column) for column in range(len(matrix))]
    return FeatureProjection(names, matrix, (-mean @ matrix).astype(np.float32))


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
