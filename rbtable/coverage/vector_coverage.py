"""Checks at prediction time whether the training data had enough embeddings near a new one."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from rbcore.errors import InputError, first_line, require_choice, require_range, require_seed
from rbcore.wording import counted

_MAX_CALIBRATION_ROWS = 5000


class VectorCoverage:
    """Tells whether new vectors lie near enough training vectors (continuous coverage, Asudeh et al. 2021).

    Args:
        vectors: The training embeddings, as an array or a tensor [rows, dim].
        k: The number of training vectors that must lie within `radius` of a new vector for it to be covered.
        radius: A distance in the units of `metric`. By default it is calibrated to give `false_alarms`. Near-duplicates
            among the training vectors make that radius too small.
        metric: `euclidean` or `cosine`.
        false_alarms: The share of new data like the training data that the default radius leaves uncovered.
        seed: The seed for sampling the training vectors, at most 5,000, that the radius is calibrated on.

    Attributes:
        radius: The radius in use.

    Example:
        >>> train = np.random.default_rng(0).normal(size=(500, 2))
        >>> rbtable.VectorCoverage(train).check([[0, 0], [9, 9]])["covered"].tolist()
        [True, False]
    """

    def __init__(
        self,
        vectors: Any,
        k: int = 5,
        radius: float | None = None,
        *,
        metric: str = "euclidean",
        false_alarms: float = 0.01,
        seed: int = 0,
    ) -> None:
        require_choice("metric", metric, ("euclidean", "cosine"))
        require_range("k", k, 1)
        require_range("radius", radius, 0)
        require_range("false_alarms", false_alarms, 0, 1)
        require_seed(seed)
        train = _as_matrix(vectors)
        if len(train) < k + (radius is None):
            raise InputError(
                f"{counted(len(train), 'training vector')} cannot give {counted(k, 'neighbour')}.",
                "Give more, or lower k.",
            )
        self._index = NearestNeighbors(n_neighbors=k, metric=metric).fit(train)
        if radius is None:
            sample = train[np.random.default_rng(seed).permutation(len(train))[:_MAX_CALIBRATION_ROWS]]
            # Each training vector is its own nearest neighbour.
            distances = self._index.kneighbors(sample, k + 1)[0][:, -1]
            radius = float(np.quantile(distances, 1 - false_alarms, method="higher"))
        self.radius = radius

    def check(self, vectors: Any) -> pd.DataFrame:
        """Check whether each new vector is covered by the training vectors.

        Args:
            vectors: An array or a tensor [rows, dim], or a single vector [dim].

        Returns:
            A DataFrame with a row for each vector: `covered`, and the `distance` to its `k`-th nearest training vector.

        Example:
            >>> rbtable.VectorCoverage([[0.0], [1.0]], k=1, radius=0.5).check([3.0])
               covered  distance
            0    False       2.0
        """
        new = _as_matrix(vectors)
        if new.shape[1] != self._index.n_features_in_:
            raise InputError(
                f"The new vectors have {new.shape[1]} dimensions, and the training ones {self._index.n_features_in_}.",
                "Embed both with one model.",
            )
        distances = self._index.kneighbors(new)[0][:, -1] if len(new) else np.empty(0)
        return pd.DataFrame({"covered": distances <= self.radius, "distance": distances})


def _as_matrix(vectors: Any) -> np.ndarray:
    try:
        matrix = np.atleast_2d(np.asarray(vectors.detach().cpu().float() if hasattr(vectors, "detach") else vectors))
        matrix = matrix if matrix.dtype == np.float32 else matrix.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The vectors are no matrix: {first_line(error)}.", "Give an array of numbers.") from error
    if matrix.ndim != 2 or not matrix.shape[1] or not np.isfinite(matrix).all():
        raise InputError("The vectors are not finite numbers of shape [rows, dim].", "Mend or drop the others.")
    return matrix
