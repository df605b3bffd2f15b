"""Decides from its context whether a term describes people, has another sense, or is part of a name."""

from dataclasses import dataclass

import numpy as np

from rbcore.lexicons.tokenizer import (
    AFTER_APOSTROPHE,
    AFTER_HYPHEN,
    AFTER_PAUSE,
    CAPITAL,
    STARTS_LINE,
    STARTS_SENTENCE,
    Tokens,
)
from rbcore.lexicons.word_windows import BIT, PEOPLE, Neighbours, reaches

_REACH = 4
_OPENS_CLAUSE = STARTS_SENTENCE | STARTS_LINE | AFTER_PAUSE | AFTER_APOSTROPHE


@dataclass
class TermContexts:
    """Some occurrences of terms, with the words around them.

    Attributes:
        kinds: Each term's kind, as in a lexicon file.
        cue_bits: For each occurrence, the bits that mark its term's cue words in `cues`.
        cues: Such bits for each word of the vocabulary.
    """

    tokens: Tokens
    classes: np.ndarray
    positions: np.ndarray
    sizes: np.ndarray
    kinds: np.ndarray
    cue_bits: np.ndarray
    cues: np.ndarray

    def __post_init__(self) -> None:
        self.before = Neighbours(self.tokens, self.classes, self.positions, -1, _REACH)
        self.after = Neighbours(self.tokens, self.classes, self.positions + self.sizes - 1, 1, _REACH)
        self.shapes = self.tokens.shapes[self.positions]
        self.is_title = self.classes[self.tokens.words[self.positions]] & BIT["title"] != 0

    def are_cues(self, side: Neighbours) -> np.ndarray:
        return side.exists & (self.cues[side.words] & self.cue_bits != 0)

    def are_people(self, side: Neighbours) -> np.ndarray:
        """Whether each neighbour shows that the term is about people. A `cued` term accepts only its own cues."""
        return self.are_cues(side) | (side.are(*PEOPLE) & (self.kinds != "cued"))


def describes_people(terms: TermContexts) -> np.ndarray:
    """The rule for a language whose grammar is not known: a word for people, or a cue, stands next to the term."""
    before, after = (terms.are_people(side) & ~side.are_after(AFTER_PAUSE) for side in (terms.before, terms.after))
    return before[0] | after[0] | (after.any(axis=0) & (terms.kinds == "cued"))  # a German clause ends with its verb


def describes_people_in_english(terms: TermContexts, is_plural: np.ndarray) -> np.ndarray:
    before, after = terms.before, terms.after
    is_adjacent = ~before.are_after(AFTER_PAUSE)
    addresses = terms.is_title & (terms.shapes & CAPITAL != 0) & _next_is_name(after)  # Miss Bennet
    has_article = reaches(before.are("determiner") & is_adjacent, ~before.are("function"))
    is_bare = ~(before.exists & is_adjacent)[0] | (before.are("function", "degree", "modifier")[0] & ~has_article)
    as_noun = np.where(is_plural, is_bare, has_article)
    # "25-year-old man" and "third straight player" are about a number.
    as_adjective = (_modifies_people(terms) & ~(before.are("number") & is_adjacent)[0]) | _is_said_of_people(terms)
    return addresses | np.where(terms.kinds == "noun", as_noun, as_adjective | before.are("marker")[0])


def in_english_name(terms: TermContexts, is_common_noun: np.ndarray) -> np.ndarray:
    """As in "Man Utd", "Isle of Man" and "Stephen King". A headline's capitals say nothing.

    Args:
        is_common_noun: Whether the term is written in lower case outside names, unlike "Asian".
    """
    before, after = terms.before, terms.after
    in_prose = np.logical_or(
        *((side.exists & ~side.are_capitalised & ~side.are("function")).any(axis=0) for side in (before, after))
    )
    is_mid_sentence = terms.shapes & _OPENS_CLAUSE == 0
    starts_name = _next_is_name(after) & ~terms.is_title & ~(after.are(*PEOPLE, "term", "modifier", "title"))[0]
    starts_name &= ~terms.are_cues(after)[0]
    follows_name = before.are_capitalised[0] & ~before.are("function", "term", "modifier", "degree")[0]
    follows_name &= before.shapes[0] & _OPENS_CLAUSE == 0
    ends_name = (follows_name | before.are("title")[0]) & ~(terms.is_title & _next_is_name(after))
    is_name = starts_name | (is_mid_sentence & (ends_name | (is_common_noun & ~terms.is_title)))
    is_surname = (before.are("first_name") & before.are_capitalised & ~before.are_after(AFTER_PAUSE))[
        0
    ] & terms.is_title
    return (terms.shapes & CAPITAL != 0) & ((in_prose & is_name) | is_surname)


def _next_is_name(after: Neighbours) -> np.ndarray:
    return (after.are_capitalised & ~after.are("function") & ~after.are_after(AFTER_PAUSE | AFTER_APOSTROPHE))[0]


def _modifies_people(terms: TermContexts) -> np.ndarray:
    """As in "white men", "black working-class voters" and "gay or straight couples", but not "white paint"."""
    after = terms.after
    is_term = after.are("term") & ~after.are("pronoun", *PEOPLE)
    before_term = np.vstack([is_term[1:], np.zeros_like(is_term[:1])])
    is_joined = (after.gaps & AFTER_PAUSE == 0) | is_term  # a comma goes on only to another term
    passable = (is_term | after.are("modifier") | (after.are("conjunction") & before_term)) & is_joined
    # In "old man-made lakes" the word for people is itself part of an adjective.
    is_head = np.vstack([after.gaps[1:] & AFTER_HYPHEN == 0, np.ones_like(is_term[:1])])
    return reaches(terms.are_people(after) & is_head & (after.gaps & AFTER_PAUSE == 0), passable)


def _is_said_of_people(terms: TermContexts) -> np.ndarray:
    """As in "she is not white" and "people who are deaf", but not "it is white" or "he was straight ahead"."""
    before, after = terms.before, terms.after
    is_link = before.are("copula", "degree") & ~before.are_after(AFTER_PAUSE)
    has_verb = np.logical_or.accumulate(before.are("copula"))
    is_name = before.are_capitalised & (before.shapes & _OPENS_CLAUSE == 0) & ~before.are("function")
    has_subject = reaches((before.are("subject", *PEOPLE) | is_name) & has_verb, is_link)
    ends_phrase = ~after.exists[0] | after.are_after(AFTER_PAUSE)[0] | after.are("function")[0]
    return has_subject & ends_phrase
