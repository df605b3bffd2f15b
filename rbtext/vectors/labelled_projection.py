"""Projections of any embeddings whose rows have known groups, and probes of what they leave."""

from typing import Any

import numpy as np
import pandas as pd

from rbcore.errors import InputError, require_choice, require_seed
from rbcore.names import group_key
from rbcore.stats.probes import probe
from rbtext.vectors.bias_subspace import joint_basis
from rbtext.vectors.projection import Projection

METHODS = ("schmidt", "hard", "leace")
_RIDGE = 1e-6
_MAX_GROUPS = 200


def fit_labelled_projection(vectors: Any, groups: Any, method: str) -> Projection:
    """After it, every group has the same mean, so that no linear model can tell them apart on these rows."""
    require_choice("method", method, METHODS)
    matrix, codes = _checked(vectors, groups)
    return _fit(matrix, codes, method)


def probe_projection(vectors: Any, groups: Any, method: str = "leace", *, seed: int = 0) -> pd.DataFrame:
    """Measure how well the groups can be read from embeddings before and after `fit_projection`, on held-out rows.

    The projection is fitted on half of the rows. Four classifiers are then cross-validated on the other half. A
    projection removes only what a linear model can read (Belrose et al. 2023), so expect the others to find more.

    Args:
        vectors: An array or a tensor [rows, dimensions].
        groups: Each row's group, or a DataFrame with a column for each attribute. A missing group is left out.
        method: `leace`, or `schmidt` (also called `hard`) for the orthogonal projection.
        seed: The seed of the split and of the classifiers.

    Returns:
        A DataFrame with a row for each `attribute` and `probe`: the AUC `before` and `after`, where 0.5 is chance,
        each with the `_low` and `_high` end of its 95% interval.

    Example:
        >>> table = rbtext.probe_projection(np.random.default_rng(0).normal(size=(60, 4)), ["f", "m"] * 30)
    """
    require_choice("method", method, METHODS)
    require_seed(seed)
    matrix, codes = _checked(vectors, groups)
    rng, rows = np.random.default_rng(seed), []
    order = rng.permutation(len(matrix))
    order = order[np.lexsort([column[order] for column in codes.values()])]
    fitted, held_out = order[::2], order[1::2]
    projection = _fit(matrix[fitted], {name: column[fitted] for name, column in codes.items()}, method)
    for name, column in codes.items():
        before, after = (
            probe(each, column[held_out], rng) for each in (matrix[held_out], projection.apply(matrix[held_out]))
        )
        if not before:
            raise InputError(f"In {name!r}, no group is large enough to probe.", "Give 12 rows or more of two groups.")
        rows += [
            (name, kind, *(x for one in (before, after) for x in (one[kind].value, *one[kind].interval())))
            for kind in before
        ]
    columns = [when + end for when in ("before", "after") for end in ("", "_low", "_high")]
    return pd.DataFrame(rows, columns=["attribute", "probe", *columns])


def least_squares_eraser(matrix: np.ndarray, basis: np.ndarray, ridge: float, is_linear: bool = False) -> Projection:
    """Of the maps that send the rows of `basis` to 0, the one that changes the rows of `matrix` least: LEACE.

    Args:
        ridge: Added to the second moments, as a share of their mean. A large one gives the orthogonal projection.
        is_linear: Whether to leave out the offset, which scales with a vector's length.
    """
    moments, lengths = matrix.T @ matrix, np.linalg.norm(matrix, axis=1)
    mean = np.zeros(len(moments)) if is_linear else lengths @ matrix / (lengths @ lengths)
    moments = moments - np.outer(mean, mean) * (lengths @ lengths)
    solved = np.linalg.solve(moments + ridge * np.trace(moments) / len(moments) * np.eye(len(moments)), basis.T)
    read = np.linalg.solve(basis @ solved, solved.T)
    return Projection(read, basis, read @ mean)


def _fit(matrix: np.ndarray, codes: dict[str, np.ndarray], method: str) -> Projection:
    differences = []
    for column in codes.values():
        means = pd.DataFrame(matrix[column >= 0]).groupby(column[column >= 0]).mean().to_numpy()
        differences.append(means[1:] - means[0])
    scale = np.linalg.norm(matrix, axis=1).mean()
    basis = joint_basis(
        [np.empty((0, matrix.shape[1])), *(part / max(scale, 1e-30) for part in differences)], matrix.shape[1]
    )
    if method != "leace" or not len(basis):
        return Projection(basis, basis, np.zeros(len(basis)))
    # With groups of unequal lengths, an offset would bring a difference of means back.
    is_unit = np.ptp(np.linalg.norm(matrix, axis=1)) < 1e-2 * scale
    # With few rows for the dimensions, the covariance is shrunk, or the map would not hold for new rows.
    ridge = _RIDGE if len(matrix) > 10 * matrix.shape[1] else matrix.shape[1] / len(matrix)
    return least_squares_eraser(matrix, basis, ridge, is_linear=not is_unit)


def _checked(vectors: Any, groups: Any) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    try:
        matrix = np.asarray(vectors.detach().cpu().double() if hasattr(vectors, "detach") else vectors, float)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"A {type(vectors).__name__} is not an array of numbers.", "Give [rows, dimensions]."
        ) from error
    if matrix.ndim != 2 or not matrix.size or not np.isfinite(matrix).all():
        raise InputError(f"The vectors have the shape {matrix.shape}, or are not finite.", "Give [rows, dimensions].")
    if not isinstance(groups, pd.DataFrame):
        cells = groups.tolist() if hasattr(groups, "tolist") else groups
        groups = (
            pd.DataFrame(cells)
            if isinstance(cells, dict) or np.ndim(cells) == 2
            else pd.DataFrame({"group": pd.Series(cells)})
        )
    if len(groups) != len(matrix):
        raise InputError(f"There are {len(groups):,} groups for {len(matrix):,} vectors.", "Give one for each row.")
    codes = {}
    for name, cells in groups.items():
        codes[str(name)], names = pd.factorize(cells.map(lambda cell: group_key(str(cell)) or None, na_action="ignore"))
        if not 2 <= len(names) <= min(_MAX_GROUPS, matrix.shape[1]):
            cause = f"{name} has {len(names):,} distinct values."
            raise InputError(cause, "Give at least two groups, and fewer than the vectors have dimensions.")
    return matrix, codes
