"""Turns texts into arrays of word ids, in one compiled pass over their bytes."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property

import numba
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

_MAX_WORD_LETTERS = 60
_INITIAL_SLOTS = 2**17
# Thai, Lao, Myanmar, Khmer, kana and Han put no spaces between words, so each of their letters is a word.
_UNSPACED = ((0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3040, 0x30FF), (0x3400, 0x9FFF))
_FNV_START, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_HASH_MULTIPLIER, _SHIFT, _ONE = np.uint64(0x9E3779B97F4A7C15), np.uint64(33), np.uint64(1)


# The bits of a word's shape. All but the first describe what stands between it and the word before.
CAPITAL, STARTS_SENTENCE, AFTER_PAUSE, AFTER_HYPHEN, AFTER_APOSTROPHE, STARTS_LINE = 1, 2, 4, 8, 16, 32
_AFTER_DOT, _AFTER_SPACE = 64, 128
_SEPARATORS = {
    STARTS_SENTENCE: "!?;|。\uff01\uff1f\uff1b…",
    AFTER_PAUSE: ',:()[]{}<>"“”«»—–*/#@\t、\uff0c\uff1a',
    AFTER_HYPHEN: "-\u2010\u2011",
    AFTER_APOSTROPHE: "'’‘`",
    STARTS_LINE | _AFTER_SPACE: "\n",
    _AFTER_DOT: ".",
    _AFTER_SPACE: " \r\u00a0",
}


@dataclass
class Tokens:
    """A word is a run of letters, marks, digits and underscores, in lower case.

    Attributes:
        vocabulary: The words that the ids stand for.
        counts: How often each of them occurs.
        words: The words of all the texts, one after another.
        shapes: For each of those, the bits `CAPITAL`, `STARTS_SENTENCE` and so on.
        hashes: For each word of the vocabulary, a hash that is the same in every batch. It is odd unless ASCII.
        starts: Where each text starts in `words`, followed by the end of the last one.
        presence: [texts, vocabulary], 1 where a text holds a word.
    """

    vocabulary: pd.Index
    counts: np.ndarray
    words: np.ndarray
    shapes: np.ndarray
    hashes: np.ndarray
    starts: np.ndarray
    presence: sparse.csr_array

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts)

    def isin(self, words: Iterable[str]) -> np.ndarray:
        """For each word of the vocabulary, whether it is one of `words`."""
        return np.asarray(pc.is_in(pa.array(self.vocabulary), pa.array(words, pa.large_string())))

    @cached_property
    def non_ascii(self) -> np.ndarray:
        """The indices of the vocabulary's words that have other letters than ASCII's, or had before normalisation."""
        return np.flatnonzero(self.hashes & _ONE)

    def text_of(self, positions: np.ndarray) -> np.ndarray:
        """The text of each position. They must be in order."""
        return np.repeat(np.arange(len(self.lengths)), np.diff(np.searchsorted(positions, self.starts)))

    def positions_of(self, mask: np.ndarray) -> np.ndarray:
        """The positions in `words` of the vocabulary's words for which `mask` is true."""
        return _positions(self.words, mask, int(self.counts[mask].sum()))


def tokenize(texts: pd.Series) -> Tokens:
    array = pa.chunked_array(pa.array(texts), pa.large_string()).combine_chunks()
    _, ends, data = array.buffers()
    offsets = np.frombuffer(ends, np.int64)[array.offset : array.offset + len(array) + 1].copy()
    content = np.frombuffer(data, np.uint8).view()
    content.flags.writeable = False  # one compiled version serves every buffer
    max_words = (offsets[-1] - offsets[0] + len(array)) // 2 + 1
    starts, distinct_starts = np.zeros((2, len(offsets)), np.int32)
    outputs = _reused(max_words, np.int32), _reused(max_words, np.uint8), _reused(max_words, np.int32)
    words, shapes, distinct, letters, counts, hashes = _scan(
        content, offsets, _folding(), _separators(), *outputs, starts, distinct_starts
    )
    listing = unicodedata.normalize("NFKC", letters.tobytes().decode("utf-32-le"))
    vocabulary = pd.Index(pc.split_pattern(pa.array([listing], pa.large_string()), "\n").flatten()[:-1], dtype="str")
    shape = len(array), len(vocabulary)
    presence = sparse.csr_array((np.ones(len(distinct), np.int32), distinct, distinct_starts), shape=shape)
    return Tokens(vocabulary, counts, words, shapes, hashes, starts, presence)


def split_words(texts: Iterable[str]) -> list[tuple[str, ...]]:
    tokens = tokenize(pd.Series(list(texts), dtype="str"))
    words = tokens.vocabulary[tokens.words].tolist()
    return [tuple(words[start:end]) for start, end in zip(tokens.starts, tokens.starts[1:], strict=False)]


def _reused(size: int, dtype: type[np.integer]) -> np.ndarray:
    """Like `np.empty`, but from Arrow's pool, which keeps its pages: fresh ones cost a third of the scan."""
    return np.frombuffer(pa.allocate_buffer(int(size) * np.dtype(dtype).itemsize), dtype)


@cache
def _folding() -> np.ndarray:
    """For each code point: 0 between words, -1 if it is a word by itself, else its lower case."""
    characters = np.arange(0x10000, dtype=np.uint32).view("U1")
    in_word = np.strings.isalnum(characters) | (characters == "_")
    marks = slice(0x300, 0x2000)
    in_word[marks] |= [unicodedata.category(character)[0] == "M" for character in characters[marks].tolist()]
    lower = np.arange(0x10000, dtype=np.int32)
    upper = np.flatnonzero(np.strings.isupper(characters))
    lower[upper] = [ord(chr(point).lower()[0]) for point in upper]
    lower[ord("ς")] = ord("\N{GREEK SMALL LETTER SIGMA}")
    for first, last in _UNSPACED:
        lower[first : last + 1] = -1
    return np.where(in_word, lower, 0).astype(np.int32)


@cache
def _separators() -> np.ndarray:
    """For each code point between words, the bits that it sets in the next word's shape."""
    bits = np.zeros(0x10000, np.uint8)
    for bit, characters in _SEPARATORS.items():
        bits[list(map(ord, characters))] = bit
    return bits


@numba.njit(inline="always")
def _code_point(content: np.ndarray, at: int) -> tuple[np.int64, int]:
    """The character at a byte of UTF-8, and its size. Those past the basic plane, such as emoji, are 0."""
    point = np.int64(content[np.uint64(at)])
    if point < 0x80:
        return point, 1
    if point < 0xE0:
        return (point & 31) << 6 | content[at + 1] & 63, 2
    if point < 0xF0:
        return (point & 15) << 12 | (content[at + 1] & 63) << 6 | content[at + 2] & 63, 3
    return np.int64(0), 4


@numba.njit(nogil=True, cache=True)
def _scan(
    content: np.ndarray,
    offsets: np.ndarray,
    folding: np.ndarray,
    separators: np.ndarray,
    words: np.ndarray,
    shapes: np.ndarray,
    distinct: np.ndarray,
    starts: np.ndarray,
    distinct_starts: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """The words, their shapes, each text's distinct words, the vocabulary as lines, and its counts and hashes.

    Words with the same 64-bit hash count as one. Indices are unsigned, which spares numba's check for negative ones.
    """
    max_words = len(words)
    letters = np.empty(3 * max_words + _MAX_WORD_LETTERS, np.uint32)
    last_text, counts = np.empty(max_words, np.int32), np.empty(max_words, np.int32)
    hashes = np.empty(max_words, np.uint64)
    slots = np.empty(8 * max_words + _INITIAL_SLOTS, np.uint32)
    mask = np.uint64(_INITIAL_SLOTS - 1)
    slots[:_INITIAL_SLOTS] = 0  # a hash table of word ids plus one, so that 0 is an empty slot
    vocabulary_size = count = distinct_count = used = 0
    for text in range(len(offsets) - 1):
        at, end = offsets[text], offsets[text + 1]
        gap, is_abbreviation = STARTS_SENTENCE, False
        while at < end:
            point, size = _code_point(content, at)
            letter, at = folding[np.uint64(point)], at + size
            if not letter:
                bits = separators[np.uint64(point)]
                gap |= bits | (STARTS_SENTENCE if bits & gap & STARTS_LINE else 0)  # an empty line ends a sentence
                continue
            if gap & _AFTER_DOT and gap & _AFTER_SPACE and not is_abbreviation:
                gap |= STARTS_SENTENCE
            is_capital, length = letter > 0 and letter != point, 1
            shapes[np.uint64(count)] = gap | is_capital
            letters[np.uint64(used)] = letter if letter > 0 else point
            key = (_FNV_START ^ np.uint64(letters[np.uint64(used)])) * _FNV_PRIME
            gap = 0
            while at < end and letter > 0:
                point, size = _code_point(content, at)
                letter = folding[np.uint64(point)]
                if letter > 0:
                    key = (key ^ np.uint64(letter)) * _FNV_PRIME
                    letters[np.uint64(used + length)] = letter
                    length += length < _MAX_WORD_LETTERS
                    at += size
            if point == ord(" "):
                gap, at = _AFTER_SPACE, at + 1
            # As in "U.S.", "Dr." and "Mrs."
            is_abbreviation = is_capital and (length < 3 or (length == 3 and letters[used + 1] == ord("r")))
            slot = (key * _HASH_MULTIPLIER) >> _SHIFT & mask
            while slots[slot] and hashes[slots[slot] - _ONE] != key:
                slot = (slot + _ONE) & mask
            word = np.uint64(slots[slot]) - _ONE
            if not slots[slot]:
                word, vocabulary_size = np.uint64(vocabulary_size), vocabulary_size + 1
                slots[slot], hashes[word], last_text[word], counts[word] = vocabulary_size, key, -1, 0
                letters[used + length] = ord("\n")
                used += length + 1
                if 2 * vocabulary_size > mask:
                    mask = _grow(slots, hashes[:vocabulary_size], mask)
            words[np.uint64(count)] = distinct[np.uint64(distinct_count)] = word
            count += 1
            distinct_count += last_text[word] != text
            last_text[word] = text
            counts[word] += 1
        starts[text + 1], distinct_starts[text + 1] = count, distinct_count
    counts, hashes = counts[:vocabulary_size].copy(), hashes[:vocabulary_size] << _ONE
    row = 0
    for letter in letters[:used]:
        hashes[row] |= np.uint64(letter > 0x7F)
        row += letter == ord("\n")
    return words[:count], shapes[:count], distinct[:distinct_count], letters[:used], counts, hashes


@numba.njit(nogil=True)
def _grow(slots: np.ndarray, hashes: np.ndarray, mask: np.uint64) -> np.uint64:
    mask = mask << _ONE | _ONE
    slots[: mask + _ONE] = 0
    for word in range(len(hashes)):
        slot = (hashes[word] * _HASH_MULTIPLIER) >> _SHIFT & mask
        while slots[slot]:
            slot = (slot + _ONE) & mask
        slots[slot] = word + 1
    return mask


@numba.njit(nogil=True, cache=True)
def _positions(words: np.ndarray, mask: np.ndarray, total: int) -> np.ndarray:
    positions, count = np.empty(total + 1, np.int64), 0
    for position in range(len(words)):
        positions[np.uint64(count)] = position
        count += mask[np.uint64(words[position])]
    return positions[:total]
