"""The inputs of a linear model: a table's columns as numbers, or embeddings from a file."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from rbcore.errors import InputError, first_line
from rbcore.io.npy import read_array
from rbcore.io.table import Table
from rbtable.io.attributes import Attributes
from rbtable.io.grouping import distinct_cells, is_numeric

_MAX_FEATURES = 256


def numeric_columns(table: Table, columns: Sequence[str]) -> list[str]:
    return [name for name in columns if is_numeric(*distinct_cells(table.frame[name])[1:])]


def column_features(table: Table, attributes: Attributes, columns: Sequence[str]) -> np.ndarray:
    """Numbers are standardised, with 0 where one is missing. Any other column is one-hot, by its groups."""
    blocks, numeric = [], numeric_columns(table, columns)
    for name in columns:
        if name in numeric:
            numbers = table.numbers(table.frame[name])
            blocks.append(
                sparse.csr_array(((numbers - numbers.mean()) / (numbers.std(ddof=0) or 1)).fillna(0).to_frame())
            )
        else:
            groups = attributes.groups[attributes.report_names[name]].values
            rows = np.flatnonzero(groups.codes >= 0)
            blocks.append(
                sparse.csr_array(
                    (np.ones(len(rows)), (rows, groups.codes[rows])), (len(groups), len(groups.categories))
                )
            )
    matrix = sparse.hstack(blocks, format="csr")
    return matrix.toarray() if matrix.shape[1] <= _MAX_FEATURES else _principal_components(matrix)


def embedding_features(vectors: np.ndarray) -> np.ndarray:
    """Centred, with a mean variance of 1, and cut to their principal components if they are wide."""
    vectors = vectors - vectors.mean(axis=0) if vectors.shape[1] <= _MAX_FEATURES else _principal_components(vectors)
    return vectors.astype(float) / (np.sqrt(vectors.var(axis=0).mean()) or 1)


def read_embeddings(source: Any, rows: int, finite: bool = False) -> np.ndarray:
    """An array, a tensor or a `.npy` file with one vector for each of `rows` rows. Unless `finite`, it may be NaN."""
    if isinstance(source, str | os.PathLike):
        source = read_array(Path(source))
    try:
        matrix = np.asarray(source.detach().cpu().float() if hasattr(source, "detach") else source, np.float32)
    except (TypeError, ValueError) as error:
        raise InputError(f"The embeddings are no matrix: {first_line(error)}.", "Give an array of numbers.") from error
    if matrix.ndim != 2 or len(matrix) != rows or not matrix.shape[1]:
        raise InputError(
            f"The embeddings have shape {list(matrix.shape)}, but there are {rows:,} rows.",
            "Give one vector for each row, in the table's order.",
        )
    if finite and not np.isfinite(matrix).all():
        raise InputError("An embedding is not finite.", "Drop that item from its set and from the embeddings.")
    return matrix


def _principal_components(matrix: Any) -> np.ndarray:
    from sklearn.decomposition import PCA

    components = min(_MAX_FEATURES, min(matrix.shape) - 1)
    return PCA(max(1, components), random_state=0).fit_transform(matrix)
