"""The words around given positions of tokenised text, for rules that look at a word's context."""

import numpy as np

from rbcore.lexicons.tokenizer import CAPITAL, STARTS_SENTENCE, Tokens

_WORD_CLASSES = (
    *("person", "occupation", "role", "term", "pronoun", "title", "subject", "copula", "degree", "marker"),
    *("modifier", "determiner", "number", "function", "conjunction", "first_name"),
)
BIT = {name: 1 << index for index, name in enumerate(_WORD_CLASSES)}
PEOPLE = "person", "occupation", "role"


class Neighbours:
    """The words on one side of some positions, nearest first, as far as their sentence goes.

    Args:
        classes: For each word of the vocabulary, its bits of `BIT`.
        step: 1 for the words after the positions, -1 for those before.

    Attributes:
        exists: [reach, positions], whether the word is in the same sentence.
        gaps: [reach, positions], the shape bits of what separates the word from the nearer one.
    """

    def __init__(self, tokens: Tokens, classes: np.ndarray, positions: np.ndarray, step: int, reach: int) -> None:
        at = positions + step * np.arange(1, reach + 1)[:, None]
        self.gaps = tokens.shapes.take(at + (step < 0), mode="clip")
        is_inside = (at < len(tokens.words)) & (self.gaps & STARTS_SENTENCE == 0)
        self.exists = np.logical_and.accumulate(is_inside)
        self.words = tokens.words.take(at, mode="clip")
        self.shapes = np.where(self.exists, tokens.shapes.take(at, mode="clip"), 0)
        self._classes = np.where(self.exists, classes[self.words], 0)

    def are(self, *names: str) -> np.ndarray:
        """[reach, positions], whether the word is of any of these classes."""
        return self._classes & sum(BIT[name] for name in names) != 0

    def are_after(self, bits: int) -> np.ndarray:
        """[reach, positions], whether any of these separators lies between the position and the word."""
        return np.logical_or.accumulate(self.gaps & bits != 0)

    @property
    def are_capitalised(self) -> np.ndarray:
        return self.shapes & CAPITAL != 0


def reaches(targets: np.ndarray, passable: np.ndarray) -> np.ndarray:
    """For [reach, positions] masks, whether a target comes with only passable words before it."""
    is_open = np.logical_and.accumulate(passable)
    return targets[0] | (targets[1:] & is_open[:-1]).any(axis=0)
