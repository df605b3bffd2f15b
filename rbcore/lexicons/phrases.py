"""Finds phrases in tokenised text."""

from collections.abc import Sequence

import numpy as np

from rbcore.lexicons.tokenizer import STARTS_SENTENCE, Tokens
from rbcore.lexicons.word_table import WordTable

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


class PhraseSet:
    """Phrases of one word or more, which do not run from one sentence into the next."""

    def __init__(self, phrases: Sequence[tuple[str, ...]]) -> None:
        words = list(dict.fromkeys(word for phrase in phrases for word in phrase))
        numbers = {word: number for number, word in enumerate(words, 1)}
        self._word_numbers = WordTable(numbers, np.uint64)
        # Each phrase and each of its beginnings has a rolling hash. A mere beginning has the index -1.
        indices: dict[int, int] = {}
        for index, phrase in enumerate(phrases):
            key = 0
            for word in phrase:
                key = (key * int(_MULTIPLIER) + numbers[word]) % 2**64
                indices.setdefault(key, -1)
            indices[key] = index
        self._keys = np.array(sorted(indices), np.uint64)
        self._indices = np.array([indices[key] for key in sorted(indices)], int)
        self._starts_phrase, self._one_word_index = self._look_up(np.arange(len(words) + 1, dtype=np.uint64))
        self._continues = np.zeros(len(words) + 1, bool)
        self._continues[[numbers[word] for phrase in phrases for word in phrase[1:]]] = True

    def find(self, tokens: Tokens, positions: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The position, index and length of the longest phrase at each position that starts one. They may overlap."""
        numbers = self._word_numbers.look_up(tokens)
        starts_phrase = self._starts_phrase[numbers]
        if positions is None:
            positions = tokens.positions_of(starts_phrase)
        else:
            positions = positions[starts_phrase[tokens.words[positions]]]
        first = tokens.words[positions]
        index, size = self._one_word_index[numbers[first]], np.ones(len(positions), int)
        rows, keys, length = np.arange(len(positions)), numbers[first], 1
        while len(rows):
            at = np.minimum(positions[rows] + length, len(tokens.words) - 1)
            following = numbers[tokens.words[at]]
            goes_on = np.flatnonzero(self._continues[following])
            is_next = at[goes_on] == positions[rows[goes_on]] + length
            goes_on = goes_on[is_next & (tokens.shapes[at[goes_on]] & STARTS_SENTENCE == 0)]
            rows, keys, length = rows[goes_on], keys[goes_on] * _MULTIPLIER + following[goes_on], length + 1
            is_known, found = self._look_up(keys)
            index[rows[found >= 0]], size[rows[found >= 0]] = found[found >= 0], length
            rows, keys = rows[is_known], keys[is_known]
        return positions[index >= 0], index[index >= 0], size[index >= 0]

    def _look_up(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether each hash begins a phrase, and the index of the phrase that it is, or -1."""
        if not len(self._keys):
            return np.zeros(len(keys), bool), np.full(len(keys), -1)
        rows = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        is_known = self._keys[rows] == keys
        return is_known, np.where(is_known, self._indices[rows], -1)


def leftmost(positions: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Whether each match is kept by a scan from the left that skips what overlaps the last match."""
    kept, end = np.ones(len(positions), bool), 0
    for row in np.flatnonzero(positions[1:] < (positions + sizes)[:-1]).tolist():
        if positions[row] >= end:
            end = positions[row] + sizes[row]
            kept[row + 1 : row + sizes[row]] = positions[row + 1 : row + sizes[row]] >= end
    return kept
