"""Finds the texts that repeat an earlier one, exactly, nearly or with the genders swapped, by MinHash (Broder 1997)."""

from dataclasses import dataclass

import numba
import numpy as np
import pandas as pd

from rbcore.lexicons.lexicon import Lexicon
from rbcore.lexicons.mention_counts import MentionCounts

KINDS = ("exact", "swapped", "near")
MAX_DISTINCT = 2**22 - 1
MAX_LISTED = 100_000
GENDER = "gender"

# A signature is a byte of each of 32 minima over the word trigrams. Equal bytes estimate the Jaccard similarity.
_HASHES, _MIN_EQUAL, _BANDS = 32, 24, 6
_MAX_SLOTS, _SLOTS_PER_TEXT, _PROBES = 2**25, 16, 8
_MULTIPLIERS = np.random.default_rng(0).integers(2**32, size=_HASHES, dtype=np.uint32) | np.uint32(1)
_MIX, _HALF = np.uint64(0x9E3779B97F4A7C15), np.uint64(32)


@dataclass
class Fingerprints:
    """For each text: its MinHash `signatures`, `hashes` of its words with and without gender, and its `genders`."""

    signatures: np.ndarray
    hashes: np.ndarray
    genders: np.ndarray


def fingerprint(mentions: MentionCounts, lexicon: Lexicon) -> Fingerprints:
    """Gendered words are all one word here. Texts that name different groups of another attribute never match."""
    tokens, is_gender = mentions.tokens, (lexicon.groups["attribute"] == GENDER).to_numpy()
    masked = np.where(lexicon.gendered_words.look_up(tokens), _MIX, tokens.hashes)
    salts = mentions.groups.sign() @ np.where(is_gender, 0, (np.arange(len(is_gender)) + 7) ** 3)
    signatures, hashes = _min_hashes(tokens.words, tokens.starts, masked, tokens.hashes, salts.astype(np.uint64))
    genders = mentions.dominant @ (np.cumsum(is_gender) * is_gender)
    return Fingerprints(signatures, hashes, np.where(tokens.lengths > 0, 1 << genders % 7, 0).astype(np.uint8))


class DuplicateIndex:
    """Remembers the first `MAX_DISTINCT` distinct texts, in about 100 bytes each.

    Attributes:
        counts: The copies so far, by their index in `KINDS`.
    """

    def __init__(self) -> None:
        self.counts = np.zeros(len(KINDS), int)
        self._slots = np.zeros(0, np.uint32)
        # By a distinct text's number: its signature, its hashes, its copies so far, and their genders.
        self._texts: list[np.ndarray] = [np.zeros((0, _HASHES // 4), np.uint32), np.zeros((0, 2), np.uint32)]
        self._texts += [np.zeros(0, np.int32), np.zeros(0, np.uint8)]
        self._distinct = 0
        self._originals: list[pd.DataFrame] = []
        self._copies: list[pd.DataFrame] = []

    @property
    def is_full(self) -> bool:
        return self._distinct == MAX_DISTINCT

    def add(self, batch: pd.DataFrame, prints: Fingerprints) -> pd.DataFrame:
        """The batch with each text's `hash`, its earlier copies as `copy`, and `is_new_gender` if they had others."""
        self._make_room(len(batch))
        signatures, hashes, sizes, genders = self._texts
        original, copy, kind, is_new_gender, self._distinct = _match(
            prints.signatures.view(np.uint32),
            prints.hashes,
            prints.genders,
            self._slots,
            signatures,
            hashes,
            sizes,
            genders,
            self._distinct,
        )
        if self.counts.sum() < MAX_LISTED:
            is_first, is_copy = (copy == 0) & (original > 0), copy > 0
            files, names = pd.factorize(batch["file"])
            places = pd.DataFrame({"file": pd.Categorical.from_codes(files, names), "line": batch["line"].to_numpy()})
            self._originals.append(places[is_first])
            self._copies.append(places[is_copy].assign(kind=kind[is_copy], original=original[is_copy] - 1))
        self.counts += np.bincount(kind[copy > 0], minlength=len(KINDS))
        return batch.assign(copy=copy, is_new_gender=is_new_gender, hash=prints.hashes[:, 0])

    def _make_room(self, more: int) -> None:
        needed = min(self._distinct + more, MAX_DISTINCT) + 1
        if needed > len(self._texts[0]):
            size = min(2 ** (2 * needed).bit_length(), MAX_DISTINCT + 1)
            grown = [np.zeros((size, *array.shape[1:]), array.dtype) for array in self._texts]
            for new, old in zip(grown, self._texts, strict=True):
                new[: len(old)] = old
            self._texts, self._slots = grown, np.zeros(min(_SLOTS_PER_TEXT * size, _MAX_SLOTS), np.uint32)
            _insert(self._slots, self._texts[0], 1, self._distinct + 1)

    def table(self) -> pd.DataFrame:
        """The first `MAX_LISTED` copies: `file`, `line`, `kind`, and the `first_file` and `first_line` of each."""
        copies = pd.concat(self._copies, ignore_index=True).head(MAX_LISTED)
        first = pd.concat(self._originals, ignore_index=True).iloc[copies.pop("original")].reset_index(drop=True)
        table = copies.assign(kind=np.array(KINDS)[copies["kind"]]).join(first.add_prefix("first_"))
        return table.astype({"file": "str", "kind": "str", "first_file": "str"})


@numba.njit(nogil=True, cache=True)
def _min_hashes(
    words: np.ndarray, starts: np.ndarray, masked: np.ndarray, plain: np.ndarray, salts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    signatures, hashes = np.empty((len(salts), _HASHES), np.uint8), np.empty((len(salts), 2), np.uint32)
    minima, multipliers = np.empty(_HASHES, np.uint32), _MULTIPLIERS.copy()
    shingles = np.empty(np.diff(starts).max(), np.uint32)
    for text in range(len(salts)):
        first = second = whole = whole_masked = salts[text]
        length = starts[text + 1] - starts[text]
        for position in range(length):
            word = np.uint64(words[np.uint64(starts[text] + position)])
            third = masked[word] + salts[text]
            shingles[np.uint64(position)] = (((first * _MIX ^ second) * _MIX ^ third) * _MIX) >> _HALF
            first, second = second, third
            whole, whole_masked = whole * _MIX + plain[word], whole_masked * _MIX + third
        for index in range(_HASHES):
            least, multiplier = np.uint32(0xFFFFFFFF), multipliers[index]
            for position in range(length):  # this loop is vectorised
                least = min(least, np.uint32(shingles[np.uint64(position)] * multiplier))
            minima[index] = least
        for index in range(_HASHES):
            signatures[text, index] = (np.uint64(minima[index]) * _MIX) >> np.uint64(56)
        hashes[text, 0], hashes[text, 1] = (whole * _MIX) >> _HALF, (whole_masked * _MIX) >> _HALF
    return signatures, hashes


@numba.njit(inline="always")
def _bucket(band_bytes: int, band: int, slots: int) -> tuple[np.int64, np.int64]:
    """A band's first slot, and 10 more bits of its hash. A slot holds those above a text's number, from 1."""
    key = (np.uint64(band_bytes) + (np.uint64(band + 1) << _HALF)) * _MIX
    return np.int64(key >> np.uint64(39)) & (slots - _PROBES), np.int64(key >> np.uint64(28) & np.uint64(1023)) << 22


@numba.njit(nogil=True, cache=True)
def _insert(slots: np.ndarray, signatures: np.ndarray, first: int, end: int) -> None:
    for text in range(first, end):
        for band in range(_BANDS):
            home, tag = _bucket(signatures[text, band], band, len(slots))
            slot = home
            while slots[slot] and slot < home + _PROBES - 1:
                slot += 1
            slots[slot] = tag + text


@numba.njit(nogil=True, cache=True)
def _match(
    new_signatures: np.ndarray,
    new_hashes: np.ndarray,
    new_genders: np.ndarray,
    slots: np.ndarray,
    signatures: np.ndarray,
    hashes: np.ndarray,
    sizes: np.ndarray,
    genders: np.ndarray,
    distinct: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, int]:
    """Locality-sensitive hashing: texts that share four bytes of their signatures are compared."""
    size = len(new_genders)
    original, copy = np.zeros(size, np.int32), np.zeros(size, np.int32)
    kind, is_new_gender = np.zeros(size, np.int8), np.ones(size, np.bool_)
    new_bytes, stored_bytes = new_signatures.view(np.uint8), signatures.view(np.uint8)
    for text in range(size):
        if not new_genders[text]:  # it has no word
            continue
        found = 0
        for band in range(_BANDS):
            if found:
                break
            home, tag = _bucket(new_signatures[text, band], band, len(slots))
            for slot in range(home, home + _PROBES):
                other = slots[slot] & MAX_DISTINCT
                if slots[slot] - other == tag and other and not found:
                    equal = 0
                    for index in range(_HASHES):
                        equal += new_bytes[text, index] == stored_bytes[other, index]
                    found = other * (equal >= _MIN_EQUAL)
        if found:
            kind[text] = 0 if hashes[found, 0] == new_hashes[text, 0] else 1 + (hashes[found, 1] != new_hashes[text, 1])
        elif distinct < MAX_DISTINCT:
            found = distinct = distinct + 1
            for index in range(_HASHES // 4):
                signatures[found, index] = new_signatures[text, index]
            hashes[found, 0], hashes[found, 1] = new_hashes[text, 0], new_hashes[text, 1]
            _insert(slots, signatures, found, found + 1)
        if found:
            original[text], copy[text] = found, sizes[found]
            is_new_gender[text] = not genders[found] & new_genders[text]
            sizes[found] += 1
            genders[found] |= new_genders[text]
    return original, copy, kind, is_new_gender, distinct
