"""The words near each mention of a group: which themes they hold, what they call the person, and their sentiment."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rbcore.lexicons.languages import ENGLISH, OTHER
from rbcore.lexicons.lexicon import Lexicon
from rbcore.lexicons.mention_counts import MentionCounts
from rbcore.lexicons.tokenizer import (
    AFTER_APOSTROPHE,
    AFTER_PAUSE,
    CAPITAL,
    STARTS_LINE,
    STARTS_SENTENCE,
    Tokens,
)
from rbcore.lexicons.word_windows import BIT, PEOPLE, Neighbours, reaches
from rbtext.lexicons.portrayal_words import PortrayalWords

WINDOW_WORDS = 15
_MAX_PREDICATE_DISTANCE = 10
_VADER_SCALE, _VADER_NEUTRAL, _VADER_NEGATION = 15, 0.05, -0.74


class Hits(NamedTuple):
    """For each word of a concept near a mention: the mention's row, the concept, and the word's position."""

    mention: np.ndarray
    concept: np.ndarray
    position: np.ndarray


@dataclass
class MentionWindows:
    """A window reaches `WINDOW_WORDS` to each side, within the sentence and up to the attribute's next mention.

    A unit is all the windows of one group in one text.

    Attributes:
        position, start, end, unit: For each mention, its first word, its window and its unit.
        text, group, words, sentiment: For each unit, its text and group, and its windows' size and score (-1 to 1).
    """

    position: np.ndarray
    start: np.ndarray
    end: np.ndarray
    unit: np.ndarray
    text: np.ndarray
    group: np.ndarray
    words: np.ndarray
    sentiment: np.ndarray
    hits: Hits

    @property
    def unit_concepts(self) -> tuple[np.ndarray, np.ndarray]:
        """The unit and the concept of each hit, then of each negative and each positive unit."""
        toned = [np.flatnonzero(sign * self.sentiment >= _VADER_NEUTRAL) for sign in (-1, 1)]
        units = np.concatenate([self.unit[self.hits.mention], *toned])
        return units, np.concatenate([self.hits.concept, np.repeat([0, 1], list(map(len, toned)))])


def mention_windows(
    mentions: MentionCounts, lexicon: Lexicon, words: PortrayalWords, is_included: np.ndarray
) -> MentionWindows:
    """The windows in the English texts, for the attributes for which `is_included` [texts, attributes] is true."""
    tokens, matches = mentions.tokens, mentions.matches
    group = lexicon.group_of[matches.term]
    attribute = lexicon.attribute_of[group].astype(np.int8)
    rows = np.flatnonzero(matches.counted & (is_included & (mentions.languages == 0)[:, None])[matches.text, attribute])
    rows = rows[np.argsort(attribute[rows], kind="stable")]
    position, group, attribute, text = matches.position[rows], group[rows], attribute[rows], matches.text[rows]
    after = position + matches.size[rows]

    sentences = np.append(np.flatnonzero(tokens.shapes & STARTS_SENTENCE != 0), len(tokens.words))
    sentence = np.searchsorted(sentences, position, side="right")
    start = np.maximum(sentences[sentence - 1], position - WINDOW_WORDS)
    end = np.minimum(sentences[sentence], after + WINDOW_WORDS)
    second = 1 + np.flatnonzero((sentence[1:] == sentence[:-1]) & (attribute[1:] == attribute[:-1]))
    start[second] = np.maximum(start[second], position[second - 1])
    end[second - 1] = np.minimum(end[second - 1], after[second])
    # Words between two mentions of one group count once.
    repeats = second[group[second] == group[second - 1]]
    own_start, is_new_sentence = start.copy(), np.ones(len(rows))
    own_start[repeats], is_new_sentence[repeats] = np.maximum(start[repeats], end[repeats - 1]), 0

    cells, unit = np.unique(text * len(lexicon.groups) + group, return_inverse=True)
    numbers = words.numbers.look_up(tokens)
    sums = np.bincount(unit, _valence_sums(tokens, words, numbers, own_start, end), len(cells))
    valence = sums / np.bincount(unit, is_new_sentence, len(cells))
    sizes, sentiment = np.bincount(unit, end - own_start, len(cells)), valence / np.sqrt(valence**2 + _VADER_SCALE)
    classes = lexicon.matcher(ENGLISH if lexicon.languages else OTHER).word_classes.look_up(tokens)
    hits = _hits(tokens, words, numbers, classes, position, after, start, end, ENGLISH in lexicon.languages)
    return MentionWindows(position, start, end, unit, *np.divmod(cells, len(lexicon.groups)), sizes, sentiment, hits)


def _is_name(shapes: np.ndarray) -> np.ndarray:
    return shapes & (CAPITAL | STARTS_SENTENCE | STARTS_LINE | AFTER_PAUSE) == CAPITAL


def _valence_sums(
    tokens: Tokens, words: PortrayalWords, numbers: np.ndarray, start: np.ndarray, end: np.ndarray
) -> np.ndarray:
    """VADER's sum of valences, with its rule for negation. Names, such as "United" and "Hope", have none."""
    valence, negates = words.valence[numbers], words.negates[numbers]
    at = tokens.positions_of(valence != 0)
    values = np.where(_is_name(tokens.shapes[at]), 0, valence[tokens.words[at]])
    goes_on = [tokens.shapes[at - back] & (STARTS_SENTENCE | AFTER_PAUSE) == 0 for back in (0, 1)]
    is_negated = negates[tokens.words[at - 1]] | (negates[tokens.words.take(at - 2, mode="clip")] & goes_on[1])
    values[is_negated & goes_on[0]] *= _VADER_NEGATION
    sums = np.append(0, np.cumsum(np.rint(values * 1000)))  # whole numbers add up exactly in any batch
    return (sums[np.searchsorted(at, end)] - sums[np.searchsorted(at, start)]) / 1000


def _hits(
    tokens: Tokens,
    words: PortrayalWords,
    numbers: np.ndarray,
    classes: np.ndarray,
    position: np.ndarray,
    after: np.ndarray,
    start: np.ndarray,
    end: np.ndarray,
    knows_grammar: bool,
) -> Hits:
    candidates = tokens.positions_of(((words.theme >= 0) | (words.single >= 0))[numbers])
    first = np.searchsorted(candidates, start)
    counts = np.searchsorted(candidates, end) - first
    mention = np.repeat(np.arange(len(start)), counts)
    at = candidates[np.arange(len(mention)) + np.repeat(first - np.cumsum(counts) + counts, counts)]
    word = numbers[tokens.words[at]]
    is_term, is_negated = at == position[mention], words.negates[numbers[tokens.words[at - 1]]]
    is_negated &= tokens.shapes[at] & (STARTS_SENTENCE | AFTER_PAUSE) == 0
    themed = np.flatnonzero((words.theme[word] >= 0) & ~_is_name(tokens.shapes[at]) & ~is_term & ~is_negated)
    linked = np.flatnonzero((words.single[word] >= 0) & (is_term | ~words.is_kin[word]))
    if knows_grammar:
        pairs = at[linked], position[mention[linked]], after[mention[linked]]
        linked = linked[words.is_kin[word[linked]] | _describes_mention(tokens, words, numbers, classes, *pairs)]
    working = linked[words.work[word[linked]] >= 0]
    rows = np.concatenate([themed, linked, working])
    concepts = words.theme[word[themed]], words.single[word[linked]], words.work[word[working]]
    return Hits(mention[rows], np.concatenate(concepts), at[rows])


def _describes_mention(
    tokens: Tokens,
    words: PortrayalWords,
    numbers: np.ndarray,
    classes: np.ndarray,
    at: np.ndarray,
    position: np.ndarray,
    after: np.ndarray,
) -> np.ndarray:
    """Whether each occupation, role or trait `at` a position is said of the person, unlike that in "her lawyer"."""
    word, term = numbers[tokens.words[at]], tokens.words[position]
    is_trait, is_pronoun = words.is_trait[word], classes[term] & BIT["pronoun"] != 0
    next_to_term = Neighbours(tokens, classes, after - 1, 1, 1)
    goes_on = (next_to_term.exists & ~next_to_term.are("function") & ~next_to_term.are_after(AFTER_PAUSE))[0]
    # A swap turns "him" and "his" into "her", so the three are read alike.
    is_oblique = words.is_oblique[numbers[term]]
    is_genitive = next_to_term.are_after(AFTER_APOSTROPHE)[0] & ~is_pronoun
    before, following = (Neighbours(tokens, classes, at, step, reach) for step, reach in ((-1, 7), (1, 1)))

    # "women doctors", "Iraqi police officers", "a lazy old man"
    is_close = ~before.are_after(AFTER_PAUSE)[0] & ((at == after) | ((at == after + 1) & goes_on & ~is_pronoun))
    is_attribute = is_close & ~is_oblique & ~is_genitive & ~(is_trait & ~is_pronoun)
    goes_on_to_term = (following.exists & ~following.are("function") & ~following.are_after(AFTER_PAUSE))[0]
    is_attribute |= is_trait & ~is_pronoun & (at < position) & (at >= position - 2) & goes_on_to_term
    # "she is a nurse", "a man, a lawyer,", "her job as a pilot"
    distance = at - after + 1
    is_predicate = (
        (distance > 1) & (distance <= _MAX_PREDICATE_DISTANCE) & _follows_link(before, words, numbers, is_trait)
    )
    has_as = ((numbers[before.words] == words.words.get_loc("as")) & before.exists).any(axis=0)
    is_predicate &= (~is_oblique & ~is_genitive) | (has_as & ~is_trait)
    is_predicate &= ~is_trait | ~goes_on_to_term | following.are("term", *PEOPLE)[0]  # not "is pretty sure"
    # "the nurse said that she", "the pilot lost his", "the engineer is a woman"
    is_earlier = (at < position) & ~is_trait & ~words.is_plural[word]
    term_is_predicate = _follows_link(Neighbours(tokens, classes, position, -1, 4), words, numbers, False)
    is_antecedent = is_earlier & np.where(is_pronoun, ~is_oblique | goes_on, term_is_predicate & (at >= position - 6))

    is_surname = _is_name(tokens.shapes[at]) & ~following.are_capitalised[0] & before.are_capitalised[0]
    is_surname &= ~before.are("term", "function", "modifier")[0] | before.are("title")[0]
    return (is_attribute | is_predicate | is_antecedent) & ~is_surname


def _follows_link(
    before: Neighbours, words: PortrayalWords, numbers: np.ndarray, is_trait: np.ndarray | bool
) -> np.ndarray:
    """Whether only articles and modifiers lie between a word and "is", "as" or the like, or a comma and an article."""
    is_link = words.links[numbers[before.words]] & before.exists & ~before.are_after(AFTER_PAUSE)
    is_link &= (before.shapes & AFTER_APOSTROPHE == 0) | np.roll(
        before.are("subject"), -1, axis=0
    )  # "she's", not "Ann's"
    opens_apposition = before.are("determiner") & (before.shapes & AFTER_PAUSE != 0) & ~before.are_after(AFTER_PAUSE)
    has_article = np.logical_or.accumulate(before.are("determiner"))
    # Past the article only an adverb may stand: "is now a nurse", but not "is visiting a nurse".
    is_modifier = ~before.are("function", "pronoun") & ~has_article & np.logical_not(is_trait)
    passable = (
        before.are("degree", "determiner")
        | (before.are("conjunction") & (is_trait | (~has_article & has_article[-1])))
        | is_modifier
    )
    passable |= words.is_trait[numbers[before.words]]
    is_negated = words.negates[numbers[before.words]]
    return reaches(is_link | (opens_apposition & np.logical_not(is_trait)), passable & ~is_negated & before.exists)
