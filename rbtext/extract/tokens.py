"""Texts become arrays of word numbers, in one compiled pass over their bytes."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

import numba
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

_LONGEST_WORD = 60
_FIRST_SLOTS = 2**17
# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words, so each of their letters is a word.
_UNSPACED = ((0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3040, 0x30FF), (0x3400, 0x9FFF))
_FNV_START, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_SPREAD = np.uint64(0x9E3779B97F4A7C15)


@dataclass
class Tokens:
    """A word is a run of letters, marks, digits and underscores, in lower case.

    Attributes:
        vocabulary: The words that the numbers stand for.
        words: The words of all the texts, one after another.
        starts: Where each text's words start, and at last where they end.
        presence: [texts, vocabulary], 1 where a text holds a word.
    """

    vocabulary: pd.Index
    words: np.ndarray
    starts: np.ndarray
    presence: sparse.csr_array

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    def among(self, words: Iterable[str]) -> np.ndarray:
        """For each word of the vocabulary, whether it is one of `words`."""
        return np.asarray(pc.is_in(pa.array(self.vocabulary), pa.array(words, pa.large_string())))


def tokenise(texts: pd.Series) -> Tokens:
    array = pa.chunked_array(pa.array(texts), pa.large_string()).combine_chunks()
    _, ends, data = array.buffers()
    offsets = np.frombuffer(ends, np.int64)[array.offset : array.offset + len(array) + 1].copy()
    content = np.frombuffer(data, np.uint8).view()
    content.flags.writeable = False  # one compiled version serves every buffer
    most = (offsets[-1] - offsets[0] + len(array)) // 2 + 1
    words, distinct = np.empty(most, np.int32), np.empty(most, np.int32)
    starts, distinct_starts = np.zeros(len(offsets), np.int32), np.zeros(len(offsets), np.int32)
    letters = np.empty(3 * most + _LONGEST_WORD, np.uint32)
    hashes, last_text = np.empty(most, np.uint64), np.empty(most, np.int32)
    used = _scan(content, offsets, _folding(), words, starts, distinct, distinct_starts, letters, hashes, last_text)
    listing = unicodedata.normalize("NFKC", letters[:used].tobytes().decode("utf-32-le"))
    vocabulary = pd.Index(pc.split_pattern(pa.array([listing], pa.large_string()), "\n").flatten()[:-1], dtype="str")
    distinct = distinct[: distinct_starts[-1]]
    presence = sparse.csr_array(
        (np.ones(len(distinct), np.int32), distinct, distinct_starts), shape=(len(array), len(vocabulary))
    )
    return Tokens(vocabulary, words[: starts[-1]], starts, presence)


def split_words(texts: Iterable[str]) -> list[tuple[str, ...]]:
    tokens = tokenise(pd.Series(list(texts), dtype="str"))
    words = tokens.vocabulary[tokens.words].tolist()
    return [tuple(words[start:end]) for start, end in zip(tokens.starts, tokens.starts[1:], strict=False)]


@cache
def _folding() -> np.ndarray:
    """For each code point: 0 between words, else its lower case, negated if it is a word by itself."""
    characters = np.arange(0x10000, dtype=np.uint32).view("U1")
    in_word = np.strings.isalnum(characters) | (characters == "_")
    in_word[0x300:0x2000] |= [
        unicodedata.category(character)[0] == "M" for character in characters[0x300:0x2000].tolist()
    ]
    lower = np.arange(0x10000, dtype=np.int32)
    upper = np.flatnonzero(np.strings.isupper(characters))
    lower[upper] = [ord(chr(point).lower()[0]) for point in upper]
    lower[ord("ς")] = ord("\N{GREEK SMALL LETTER SIGMA}")
    for first, last in _UNSPACED:
        lower[first : last + 1] *= -1
    return np.where(in_word, lower, 0).astype(np.int32)


@numba.njit(nogil=True, cache=True)
def _scan(
    content: np.ndarray,
    offsets: np.ndarray,
    folding: np.ndarray,
    words: np.ndarray,
    starts: np.ndarray,
    distinct: np.ndarray,
    distinct_starts: np.ndarray,
    letters: np.ndarray,
    hashes: np.ndarray,
    last_text: np.ndarray,
) -> int:
    """Fill the arrays; `letters` gets the vocabulary, a word a line. Words with one 64-bit hash count as one."""
    slots = np.zeros(_FIRST_SLOTS, np.int32)  # a word's number plus one
    known = count = distinct_count = used = 0
    for text in range(len(offsets) - 1):
        at, end = offsets[text], offsets[text + 1]
        while at < end:
            length, key = 0, _FNV_START
            while at < end:
                point, size = np.int64(content[np.uint64(at)]), 1
                if point >= 0xF0:
                    point, size = np.int64(0), 4
                elif point >= 0xE0:
                    point, size = (point & 15) << 12 | (content[at + 1] & 63) << 6 | content[at + 2] & 63, 3
                elif point >= 0x80:
                    point, size = (point & 31) << 6 | content[at + 1] & 63, 2
                letter = folding[np.uint64(point)]
                if letter < 0 and length:
                    break
                at += size
                if letter:
                    key = (key ^ np.uint64(abs(letter))) * _FNV_PRIME
                    letters[np.uint64(used + length)] = abs(letter)
                    length = min(length + 1, _LONGEST_WORD)
                if letter <= 0 and length:
                    break
            if not length:
                continue
            slot = _find_slot(slots, hashes, key)
            word = slots[slot] - 1
            if word < 0:
                word, known = known, known + 1
                slots[slot], hashes[word], last_text[word] = known, key, -1
                letters[used + length] = 10
                used += length + 1
                if 2 * known > len(slots):
                    slots = np.zeros(4 * len(slots), np.int32)
                    for other in range(known):
                        slots[_find_slot(slots, hashes, hashes[other])] = other + 1
            words[count] = distinct[distinct_count] = word
            count += 1
            distinct_count += last_text[word] != text
            last_text[word] = text
        starts[text + 1], distinct_starts[text + 1] = count, distinct_count
    return used


@numba.njit(inline="always")
def _find_slot(slots: np.ndarray, hashes: np.ndarray, key: np.uint64) -> int:
    mask = len(slots) - 1
    slot = np.int64((key * _SPREAD) >> np.uint64(33)) & mask
    while slots[slot] and hashes[slots[slot] - 1] != key:
        slot = (slot + 1) & mask
    return slot  # type: ignore[return-value]
