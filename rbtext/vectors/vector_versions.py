"""The vectors before and after debiasing, reduced to the words that a report measures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from gensim.models import KeyedVectors

from rbcore.errors import InputError
from rbtext.lexicons.attribute_words import AttributeWords
from rbtext.lexicons.builtin_data import builtin_lists
from rbtext.vectors.bias_subspace import Subspace, defining_rows
from rbtext.vectors.quality_sets import SIMILARITY_SETS, similarity_pairs
from rbtext.vectors.vector_vocabulary import VectorLookup


@dataclass
class VectorVersions:
    """`after` has the same words as `before`, in the same rows. It is None in an audit of one set of vectors.

    Attributes:
        fitted_rows: The words whose distribution the debiasing was fitted on.
    """

    before: VectorLookup
    after: VectorLookup | None = None
    fitted_rows: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    @property
    def latest(self) -> VectorLookup:
        return self.after or self.before

    @cached_property
    def plain_rows(self) -> np.ndarray:
        return self.before.lowercase_word_rows()

    def items(self) -> list[tuple[str, VectorLookup]]:
        """Each version, with the suffix that its metrics and columns get."""
        return [("_before", self.before), ("_after", self.after)] if self.after else [("", self.before)]


@dataclass
class AuditedAttribute:
    """An attribute and its subspace in the original vectors. Rows are those of `versions`.

    Attributes:
        protected_rows: The words that have the attribute by definition.
        command: The command that would debias the vectors, if there is one.
    """

    word_lists: AttributeWords
    versions: VectorVersions
    subspace: Subspace
    protected_rows: np.ndarray
    command: str | None = None

    @property
    def name(self) -> str:
        return self.word_lists.name

    @cached_property
    def defining_rows(self) -> np.ndarray:
        """[sets, groups]."""
        return np.array(defining_rows(self.versions.before, self.word_lists))

    @cached_property
    def neutral_rows(self) -> np.ndarray:
        return self.versions.before.rows(self.word_lists.neutral, f"neutral words for {self.name}", 0)

    @cached_property
    def unprotected_rows(self) -> np.ndarray:
        """The neutral words, and the other ordinary words that should not carry the attribute."""
        return np.setdiff1d(np.union1d(self.versions.plain_rows, self.neutral_rows), self.protected_rows)


def matched_versions(
    original: VectorLookup, current: KeyedVectors | None, attributes: list[AttributeWords]
) -> VectorVersions:
    """The measured words of `original` and, if there are `current` vectors, the same words of those."""
    rows, words = measured_rows(original, attributes), original.vectors.index_to_key
    if current is None:
        return VectorVersions(original.subset(rows))
    rows = rows[[words[row] in current for row in rows]]
    if original.vectors.vector_size != current.vector_size or not len(rows):
        raise InputError("The vectors and the original differ in dimensions or share no word.", "Give their original.")
    matrix = current.vectors[[current.key_to_index[words[row]] for row in rows]]
    return VectorVersions(original.subset(rows), original.subset(rows, matrix))


def measured_rows(vocabulary: VectorLookup, attributes: Sequence[AttributeWords]) -> np.ndarray:
    """The commonest words, and those of every list."""
    lists: list[Iterable[str]] = [*builtin_lists("associations.toml").values()]
    lists += [pair[:2] for name in SIMILARITY_SETS for pair in similarity_pairs(name)]
    for attribute in attributes:
        lists += [
            *attribute.defining_sets,
            *attribute.equalize,
            attribute.protect,
            attribute.neutral,
            *attribute.stereotypes,
        ]
    rows = [row for word in {"the"}.union(*lists) for row in vocabulary.rows_in_any_case(word)]
    return np.union1d(vocabulary.common_rows(), rows).astype(int)
