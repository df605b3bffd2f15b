"""Which words rightly carry an attribute?"""

import numpy as np

from rbtext.extract.vocabulary import COMMON_WORDS, Vocabulary, unit
from rbtext.files.attributes import Attribute

_FEWEST_SEEDS = 20
_BLOCK = 20_000


def listed_rows(vocabulary: Vocabulary, attribute: Attribute) -> np.ndarray:
    """The attribute's own list. A caller's is taken as it is written, unless the vocabulary has one letter case."""
    name = f"words to protect for {attribute.name}"
    if isinstance(attribute.protect, str) or "protect" in attribute.lenient:
        vocabulary.rows(attribute.protect, name, 0)
        return np.unique([row for word in attribute.protect for row in vocabulary.spellings(word)]).astype(int)
    find = vocabulary.exact if vocabulary.is_cased else vocabulary.find
    found = {word: find(word) for word in attribute.protect}
    if absent := [word for word, row in found.items() if row is None]:
        vocabulary.missing[name] = absent
    return np.unique([row for row in found.values() if row is not None]).astype(int)


def learnt_rows(vocabulary: Vocabulary, attribute: Attribute, seeds: np.ndarray, seed: int) -> np.ndarray:
    """The other words that a linear SVM takes for seeds, when trained against the commonest words (Bolukbasi et al.).

    Never one of the attribute's neutral words; and none if there are too few seeds to learn from.
    """
    from sklearn.svm import LinearSVC

    matrix = vocabulary.vectors.vectors
    rows = np.union1d(np.arange(min(len(matrix), COMMON_WORDS // 2)), seeds)
    if not _FEWEST_SEEDS <= len(seeds) < len(rows) / 2:
        return np.empty(0, int)
    model = LinearSVC(random_state=seed).fit(unit(matrix[rows]), np.isin(rows, seeds))
    blocks = (unit(matrix[start : start + _BLOCK]) for start in range(0, len(matrix), _BLOCK))
    found = np.flatnonzero(np.concatenate([model.predict(block) for block in blocks]))
    return np.setdiff1d(found, [*seeds, *(row for word in attribute.neutral for row in vocabulary.spellings(word))])
