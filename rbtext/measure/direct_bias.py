"""Direct and indirect bias (Bolukbasi et al. 2016)."""

from collections.abc import Iterable

import numpy as np
from gensim.models import KeyedVectors

from rbcore.errors import InputError
from rbtext.extract.vocabulary import Vocabulary, unit
from rbtext.measure.subspace import Subspace, bias_subspace, principal_subspace


def direct_bias(
    vectors: KeyedVectors, words: Iterable[str], subspace: Subspace | None = None, *, strictness: float = 1.0
) -> float:
    """The mean of |cos(word, subspace)| ** `strictness` over words that should be neutral.

    Args:
        subspace: By default the gender direction of `vectors`. To judge debiased vectors, give the original's.
    """
    vocabulary, basis = Vocabulary(vectors), _basis(vectors, subspace)
    rows = vocabulary.rows(words, "neutral words")
    vocabulary.warn_of_missing()
    return float(np.mean(cosines(vocabulary.unit(rows), basis) ** strictness))


def indirect_bias(vectors: KeyedVectors, first: str, second: str, subspace: Subspace | None = None) -> float:
    """The share of two words' similarity that is owed to the subspace; NaN if they are orthogonal."""
    vocabulary = Vocabulary(vectors)
    one, other = (vocabulary.unit(vocabulary.rows([word], "words")) for word in (first, second))
    return float(owed_shares(one, other, _basis(vectors, subspace))[0, 0])


def cosines(rows: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """For unit rows, the cosine of the angle to the subspace."""
    return np.linalg.norm(rows @ basis.T, axis=1)


def owed_shares(first: np.ndarray, second: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """[first, second] of indirect bias, for unit rows."""
    similarity = first @ second.T
    without = unit(first - first @ basis.T @ basis) @ unit(second - second @ basis.T @ basis).T
    return np.divide(similarity - without, similarity, out=np.full_like(similarity, np.nan), where=similarity != 0)


def random_bases(pool: np.ndarray, sizes: list[int], components: int, count: int, seed: int) -> list[np.ndarray]:
    """Subspaces made in the same way from sets of random words: the null for direct bias."""
    random, ends = np.random.default_rng(seed), np.cumsum(sizes)
    draws = (np.split(pool[random.choice(len(pool), ends[-1], replace=False)], ends[:-1]) for _ in range(count))
    return [principal_subspace(sets, components).basis for sets in draws]


def _basis(vectors: KeyedVectors, subspace: Subspace | None) -> np.ndarray:
    basis = (subspace or bias_subspace(vectors)).basis
    if basis.shape[1] != vectors.vector_size:
        raise InputError(f"The subspace has {basis.shape[1]} dimensions.", "Give one from vectors of the same size.")
    return basis
