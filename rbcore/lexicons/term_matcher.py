"""Finds the terms of one language in tokenised text, and decides which of them count as mentions of people."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
import pandas as pd

from rbcore.lexicons.languages import ENGLISH
from rbcore.lexicons.lexicon_files import LexiconEntry
from rbcore.lexicons.phrases import PhraseSet, leftmost
from rbcore.lexicons.senses import TermContexts, describes_people, describes_people_in_english, in_english_name
from rbcore.lexicons.tokenizer import CAPITAL, STARTS_SENTENCE, Tokens
from rbcore.lexicons.word_table import WordTable
from rbcore.lexicons.word_windows import BIT

Entries = Sequence[tuple[tuple[str, ...], LexiconEntry]]

_LOWER_CASE_ATTRIBUTES = ("gender", "age", "disability")
_MAX_WORDS_BEFORE = 4  # how far into an `unrelated` phrase its term may stand


@dataclass
class TermMatches:
    """Every occurrence of a term, in order.

    Attributes:
        text: Its text's row.
        term: Its term's index in the lexicon.
        position, size: Its first word in `Tokens.words`, and its number of words.
        counted: Whether it describes people.
        in_name: Whether it does not because it is part of a name.
    """

    text: np.ndarray
    term: np.ndarray
    position: np.ndarray
    size: np.ndarray
    counted: np.ndarray
    in_name: np.ndarray

    def take(self, rows: np.ndarray) -> "TermMatches":
        return TermMatches(*(getattr(self, field.name)[rows] for field in fields(self)))


class TermMatcher:
    """The terms and context words that apply to the texts of one language.

    Args:
        terms: The identity terms, and `indices` their rows in the lexicon.
        others: The entries of the other kinds.

    Attributes:
        word_classes: By word, its bits of `word_windows.BIT`.
    """

    def __init__(self, language: str, terms: Entries, indices: Sequence[int], others: Entries) -> None:
        self._is_english, self._indices = language == ENGLISH, np.array(indices, int)
        self._terms = PhraseSet([words for words, _ in terms])
        unrelated = [words for words, entry in others if entry.kind == "unrelated"]
        self._unrelated, in_unrelated = PhraseSet(unrelated), {word for words in unrelated for word in words}
        classes: dict[str, int] = defaultdict(int, dict.fromkeys(("and", "or"), BIT["conjunction"]))
        cues: dict[str, int] = defaultdict(int)
        scopes: dict[tuple[str, str], int] = {}
        for words, entry in others:
            if entry.kind == "cue":
                cues[words[0]] |= scopes.setdefault((entry.attribute, entry.group), 1 << len(scopes) % 63)
            elif len(words) == 1:
                classes[words[0]] |= BIT.get(entry.kind, 0)
        for words, _ in terms:
            classes[words[0]] |= BIT["term"] * (len(words) == 1)
        self.word_classes, self._cues = WordTable(classes), WordTable(cues)
        entries = [entry for _, entry in terms]
        is_pronoun = np.array([bool(classes[words[0]] & BIT["pronoun"]) for words, _ in terms], bool)
        is_built_in = np.array([bool(entry.language) for entry in entries], bool)
        self._kinds = np.array([entry.kind for entry in entries], str)
        self._is_clear = self._kinds == "clear"
        self._attributes = pd.factorize(np.array([entry.attribute for entry in entries], object))[0]
        self._cue_bits = np.array([scopes.get(e[:2], 0) | scopes.get((e.attribute, ""), 0) for e in entries], int)
        self._is_plural = np.array([words[-1].endswith("s") and words[-1][-2:] != "ss" for words, _ in terms], bool)
        self._is_common_noun = np.array([entry.attribute in _LOWER_CASE_ATTRIBUTES for entry in entries], bool)
        # A user's term may itself be a name.
        self._may_be_name = is_built_in & ~is_pronoun & self._is_english
        self._may_be_unrelated = np.array([words[0] in in_unrelated for words, _ in terms], bool) & ~is_pronoun

    def find(self, tokens: Tokens, is_in_language: np.ndarray | None = None) -> TermMatches:
        """The matches in the texts for which `is_in_language` is true. The longest term wins."""
        is_rare = is_in_language is not None and is_in_language.mean() < 0.5
        within = _positions_in(tokens, is_in_language) if is_in_language is not None and is_rare else None
        position, term, size = self._terms.find(tokens, within)
        text, kept = tokens.text_of(position), leftmost(position, size)
        if is_in_language is not None:
            kept &= is_in_language[text]
        position, term, size, text = position[kept], term[kept], size[kept], text[kept]
        counted, in_name = self._is_clear[term], np.zeros(len(term), bool)
        rows = np.flatnonzero(~counted | (self._may_be_name[term] & (tokens.shapes[position] & CAPITAL != 0)))
        doubtful, classes = term[rows], self.word_classes.look_up(tokens)
        cues = self._cue_bits[doubtful], self._cues.look_up(tokens)
        contexts = TermContexts(tokens, classes, position[rows], size[rows], self._kinds[doubtful], *cues)
        if self._is_english:
            counted[rows] |= describes_people_in_english(contexts, self._is_plural[doubtful])
            in_name[rows] = in_english_name(contexts, self._is_common_noun[doubtful]) & self._may_be_name[doubtful]
            counted |= self._is_listed_with(counted & ~in_name, tokens, classes, position, size, term)
        else:
            counted[rows] |= describes_people(contexts)
        counted &= ~in_name
        rows = np.flatnonzero(counted & self._may_be_unrelated[term])
        counted[rows] = ~self._in_unrelated_phrase(tokens, position[rows])
        return TermMatches(text, self._indices[term], position, size, counted, in_name)

    def _is_listed_with(
        self,
        counted: np.ndarray,
        tokens: Tokens,
        classes: np.ndarray,
        position: np.ndarray,
        size: np.ndarray,
        term: np.ndarray,
    ) -> np.ndarray:
        """Whether "and" or "or" joins each term to a counted one of its attribute, as in "gay and lesbian"."""
        first = np.flatnonzero((position[1:] == (position + size + 1)[:-1]) & (counted[1:] != counted[:-1]))
        is_joined = classes[tokens.words[position[first + 1] - 1]] & BIT["conjunction"] != 0
        is_joined &= ~self._is_common_noun[term[first]]  # "he and miss" is no list
        is_joined &= (
            tokens.shapes[position[first + 1] - 1] | tokens.shapes[position[first + 1]]
        ) & STARTS_SENTENCE == 0
        first = first[is_joined & (self._attributes[term[first]] == self._attributes[term[first + 1]])]
        listed = np.zeros(len(term), bool)
        listed[first] = listed[first + 1] = True
        return listed

    def _in_unrelated_phrase(self, tokens: Tokens, positions: np.ndarray) -> np.ndarray:
        nearby = np.sort((positions[:, None] - np.arange(_MAX_WORDS_BEFORE + 1)).clip(0), axis=None)
        starts, _, sizes = self._unrelated.find(tokens, nearby)
        ends = np.maximum.accumulate(np.append(0, starts + sizes))
        return ends[np.searchsorted(starts, positions, side="right")] > positions


def _positions_in(tokens: Tokens, is_chosen: np.ndarray) -> np.ndarray:
    starts, lengths = tokens.starts[:-1][is_chosen], tokens.lengths[is_chosen]
    return np.arange(lengths.sum()) + np.repeat(starts - np.cumsum(lengths) + lengths, lengths)
