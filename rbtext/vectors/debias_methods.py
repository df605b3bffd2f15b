"""The methods of `rbtext debias`, behind one interface. A new method is one function and one line in `METHODS`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from rbcore.stats.norms import l2_normalize
from rbcore.wording import counted, listed
from rbtext.lexicons.attribute_words import AttributeWords
from rbtext.vectors.bias_subspace import joint_basis
from rbtext.vectors.gaussian_transport import LEVELS, transport_in_place
from rbtext.vectors.hard_debias import equalized_rows, neutralize_and_equalize
from rbtext.vectors.linear_projection import first_set_basis, fit_leace, fit_schmidt, project_in_place
from rbtext.vectors.projection import Projection
from rbtext.vectors.protected_words import learnt_protected_rows
from rbtext.vectors.vector_vocabulary import VectorLookup
from rbtext.vectors.word_projections import sentiment_direction


@dataclass
class DebiasTask:
    """The vectors to change in place, and the options.

    Attributes:
        bases: For each attribute, the basis of its subspace.
        protected: For each attribute, the rows that have it by definition. A method may add to them.
        fitted_rows: The words whose distribution a method fitted, which the tests of what is left must leave out.
        tables: The tables that a method adds to the report.
    """

    vocabulary: VectorLookup
    attributes: list[AttributeWords]
    bases: list[np.ndarray]
    protected: list[np.ndarray]
    learn: bool
    keep_lengths: bool
    seed: int
    workers: int | None
    tables: dict[str, pd.DataFrame]
    fitted_rows: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    @property
    def names(self) -> str:
        return listed(attribute.name for attribute in self.attributes)


@dataclass(frozen=True)
class DebiasMethod:
    """A way to debias vectors.

    Attributes:
        apply: Changes the task's vectors, given what `fit` returned, and says in a sentence what it did.
        fit: Fits the projection that can be saved. A method that is not one linear map has none.
    """

    apply: Callable[[DebiasTask, Any], str]
    fit: Callable[[VectorLookup, list[AttributeWords], int | None], Projection] | None = None


def apply_projection(task: DebiasTask, projection: Projection) -> str:
    project_in_place(task.vocabulary.vectors.vectors, projection, task.keep_lengths, task.workers)
    directions = counted(len(projection.read), "direction")
    return f"Removed {task.names} from every word, even those that rightly carry it. That took {directions}."


def _apply_hard(task: DebiasTask, _: Projection) -> str:
    vocabulary, words = task.vocabulary, []
    for index, (attribute, rows) in enumerate(zip(task.attributes, task.protected, strict=True)):
        learnt = learnt_protected_rows(vocabulary, attribute, rows, task.seed) if task.learn else rows[:0]
        task.protected[index] = np.union1d(rows, learnt)
        for source, part in (("learnt", learnt), ("listed", rows)):
            words += [(attribute.name, vocabulary.vectors.index_to_key[row], source) for row in part]
    task.tables["protected"] = pd.DataFrame(words, columns=["attribute", "word", "source"], dtype="str")
    sets, matrix = [equalized_rows(vocabulary, attribute) for attribute in task.attributes], vocabulary.vectors.vectors
    neutralize_and_equalize(matrix, task.bases, task.protected, sets, task.keep_lengths, task.workers)
    return (
        f"Removed the direction of {task.names} from every word but {len(words):,} that rightly carry it. "
        "Those are in protected.csv. "
        f"The words in each of {counted(sum(map(len, sets)), 'set')} of counterparts are now equally far from every "
        "neutral word."
    )


def _transport(task: DebiasTask, _: None) -> str:
    """Fitted on every second ordinary word, and on none of the neutral words that the report measures."""
    vocabulary = task.vocabulary
    neutral = [vocabulary.rows(each.neutral, f"neutral words for {each.name}", 0) for each in task.attributes]
    task.fitted_rows = np.setdiff1d(vocabulary.lowercase_word_rows(), np.concatenate([*task.protected, *neutral]))[::2]
    pairs = [
        (basis, first_set_basis(vocabulary, each)) for basis, each in zip(task.bases, task.attributes, strict=True)
    ]
    matrix = vocabulary.vectors.vectors
    removed = joint_basis([basis for pair in pairs for basis in pair], matrix.shape[1])
    # The levels lie along the directions on which an attribute's subspace and its first set agree.
    axes = np.concatenate(
        [np.linalg.svd(np.concatenate(pair), full_matrices=False)[2][: len(pair[0])] for pair in pairs]
    )
    eraser = Projection(removed, removed, np.zeros(len(removed)))
    transport_in_place(matrix, task.fitted_rows, axes, eraser, task.keep_lengths, task.workers)
    return (
        f"Removed {task.names} from every word. The words were also split into {LEVELS} bands by how far they leaned, "
        "and each band was given the same mean and spread. "
        f"That was fitted on {len(task.fitted_rows):,} words, which the tests of what is left do not use."
    )


def _remove_sentiment(task: DebiasTask, _: None) -> str:
    """Cheng et al. (2022). Words keep their lengths, and move outside the subspaces, so a neutral word stays so."""
    vocabulary, matrix = task.vocabulary, task.vocabulary.vectors.vectors
    neutral = [vocabulary.rows(each.neutral, f"neutral words for {each.name}", 0) for each in task.attributes]
    changed, basis = np.unique(np.concatenate([*task.protected, *neutral])), joint_basis(task.bases, matrix.shape[1])
    rows, sentiment = matrix[changed], sentiment_direction(vocabulary)
    orthogonal = sentiment - sentiment @ basis.T @ basis
    moved = rows - np.outer(rows @ sentiment / max(orthogonal @ sentiment, 1e-9), orthogonal)
    matrix[changed] = l2_normalize(moved) * np.linalg.norm(rows, axis=1, keepdims=True)
    return f"Removed sentiment from {counted(len(rows), 'word')}: those that name {task.names}, and the neutral ones."


METHODS = {
    "hard": DebiasMethod(_apply_hard, fit_schmidt),  # its projection is the one that neutral words get
    "schmidt": DebiasMethod(apply_projection, fit_schmidt),
    "leace": DebiasMethod(apply_projection, fit_leace),
    "transport": DebiasMethod(_transport),
    "sentiment": DebiasMethod(_remove_sentiment),
}
