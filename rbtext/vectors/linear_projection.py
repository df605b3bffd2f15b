"""Linear maps that remove an attribute from every word: Schmidt's projection (2015) and LEACE (Belrose et al. 2023)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rbcore.errors import InputError, require_choice
from rbcore.stats.norms import l2_normalize
from rbtext.io.word_vectors import require_finite
from rbtext.lexicons.attribute_words import AttributeSource, AttributeWords, read_attributes
from rbtext.vectors.bias_subspace import attribute_subspace, defining_rows, joint_basis, principal_subspace
from rbtext.vectors.labelled_projection import fit_labelled_projection
from rbtext.vectors.matrix_editing import edit_in_blocks
from rbtext.vectors.projection import Projection
from rbtext.vectors.vector_vocabulary import VectorLookup

_BLOCK = 8192


def fit_projection(
    vectors: Any,
    method: str = "schmidt",
    *,
    attribute: AttributeSource = "gender",
    components: int | None = None,
    groups: Any = None,
) -> Projection:
    """Fit a linear map that removes an attribute from every word, "she" and "he" included, or from any embeddings.

    Args:
        vectors: Word vectors as `KeyedVectors`; or, with `groups`, an array or a tensor [rows, dimensions].
        method: `schmidt` projects the subspace out (Schmidt 2015). `leace` also removes what correlates with it across
            the vocabulary, so that no linear model can recover a word's position in it (Belrose et al. 2023).
        attribute: `gender`, `race`, `religion`, or a table with a column for each group; or a list of those, which are
            removed jointly.
        components: The dimensions of each attribute's subspace; by default one fewer than it has groups.
        groups: Each row's group, or a DataFrame with a column for each attribute, in place of `attribute`. The groups
            then get the same mean, and `probe_projection` tests what is left.

    Returns:
        A `Projection`, which can be applied to vectors or tensors, and saved.

    Example:
        >>> projection = rbtext.fit_projection(vectors, "leace")
    """
    if groups is not None:
        if components is not None or not (isinstance(attribute, str) and attribute == "gender"):
            raise InputError("groups takes the place of attribute and components.", "Leave those two out.")
        return fit_labelled_projection(vectors, groups, method)
    if hasattr(vectors, "shape"):
        raise InputError("An array has no words to define the attribute.", "Give each row's group with groups=.")
    require_choice("method", method, PROJECTION_METHODS)
    vocabulary = VectorLookup(vectors)
    projection = PROJECTION_METHODS[method](vocabulary, read_attributes(attribute), components)
    vocabulary.warn_of_missing()
    return projection


def fit_schmidt(vocabulary: VectorLookup, attributes: Sequence[AttributeWords], components: int | None) -> Projection:
    bases = [attribute_subspace(vocabulary, attribute, components).basis for attribute in attributes]
    basis = joint_basis(bases, vocabulary.vectors.vector_size)
    return Projection(basis, basis, np.zeros(len(basis)))


def fit_leace(vocabulary: VectorLookup, attributes: Sequence[AttributeWords], components: int | None) -> Projection:
    bases = [attribute_subspace(vocabulary, attribute, components).basis for attribute in attributes]
    require_finite(vocabulary.vectors.index_to_key, matrix := vocabulary.vectors.vectors)
    bases += [first_set_basis(vocabulary, attribute) for attribute in attributes]
    return _leace_eraser(matrix, joint_basis(bases, matrix.shape[1]))


def first_set_basis(vocabulary: VectorLookup, attribute: AttributeWords) -> np.ndarray:
    """The subspace of the first defining set, such as she and he, which is the axis that most published probes use."""
    members = vocabulary.unit_rows(defining_rows(vocabulary, attribute)[0])
    return principal_subspace([members], len(members) - 1).basis


PROJECTION_METHODS = {"schmidt": fit_schmidt, "leace": fit_leace}


def _leace_eraser(matrix: np.ndarray, basis: np.ndarray) -> Projection:
    """The eraser of the unit rows' coordinates in `basis`.

    For a concept that is linear in the vectors, LEACE's whitening cancels, which leaves a regression on the concept.
    """
    count, total, products = 0, np.zeros(matrix.shape[1]), np.zeros(basis.shape)
    for start in range(0, len(matrix), _BLOCK):
        rows = l2_normalize(matrix[start : start + _BLOCK].astype(float))
        count += rows.any(axis=1).sum()
        total += rows.sum(axis=0)
        products += (rows @ basis.T).T @ rows
    mean = total / count
    covariance = products / count - np.outer(basis @ mean, mean)
    return Projection(basis, np.linalg.pinv(covariance @ basis.T, hermitian=True) @ covariance, basis @ mean)


def project_in_place(matrix: np.ndarray, projection: Projection, keep_lengths: bool, workers: int | None) -> None:
    def edit(rows: np.ndarray) -> None:
        lengths = np.linalg.norm(rows, axis=1, keepdims=True) if keep_lengths else 1
        rows[:] = l2_normalize(projection.apply(rows)) * lengths

    edit_in_blocks(edit, matrix, workers)
