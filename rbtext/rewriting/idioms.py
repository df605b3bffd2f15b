"""Detects gendered nouns that refer to no one's gender: in a fixed phrase, as a verb, or as an exclamation."""

import re
from collections import defaultdict
from functools import cache
from itertools import pairwise

from rbcore.lexicons.builtin_rows import builtin_rows
from rbtext.lexicons.grammar import APOSTROPHE, WHITESPACE, WORDS, next_word, previous_word

FIXED_PHRASES = {
    phrase.replace(" ", "_")
    for _, _, kind, phrases in builtin_rows("english.csv")
    if kind == "unrelated"
    for phrase in phrases.split("|")
}
# The phrases by each of their words and its neighbour, so that few are ever tried.
_BY_NEXT: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
_BY_PREVIOUS: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
for _phrase in sorted(FIXED_PHRASES):
    _words = re.findall("[a-z]+", _phrase)
    for _word, _next in pairwise(_words):
        _BY_NEXT[_word][_next].append(_phrase)
    _BY_PREVIOUS[_words[-1]][_words[-2]].append(_phrase)
_NEIGHBOUR = re.compile(r"(?:\W|&\w+;|#\w+;){1,4}([^\W_]+)")
_MAX_PHRASE_CHARACTERS = 40

_BEFORE_A_VERB = {"i", "we", "they", "who", "will", "would", "shall", "should", "can", "could", "must", "might"}
_MODIFIERS = {"old", "young", "one", "every", "first"}
_OBJECTS = {"him", "them", "us", "me", "it", "children"}
_EXCLAMATION = re.compile(
    r"(?:,|!+) +(?:i|you|he|she|it|we|they|that|this|these|those|what|how|was|is|am|are|were|did|do|does)\b", re.I
)


def is_idiom(text: str, start: int, end: int, word: str) -> bool:
    """For the noun `word`, in lower case, at `text[start:end]`."""
    return (
        in_fixed_phrase(text, start, end, word)
        or (word in WORDS.gendered_verbs and _is_verb(text, start, end, word))
        or (word in ("man", "boy", "lord") and _is_exclamation(text, start, end))
    )


def in_fixed_phrase(text: str, start: int, end: int, word: str) -> bool:
    phrases: list[str] = []
    if word in _BY_NEXT and (after := _NEIGHBOUR.match(text, end)):
        phrases += _BY_NEXT[word].get(after[1].lower(), ())
    if word in _BY_PREVIOUS and (before := _NEIGHBOUR.match(text[max(0, start - 16) : start][::-1])):
        phrases += _BY_PREVIOUS[word].get(before[1][::-1].lower(), ())
    for phrase in phrases:
        for match in _pattern(phrase).finditer(
            text, max(0, start - _MAX_PHRASE_CHARACTERS), end + _MAX_PHRASE_CHARACTERS
        ):
            if match.start() <= start and end <= match.end() and not _is_literal(text, match, phrase):
                return True
    return False


@cache
def _pattern(phrase: str) -> re.Pattern[str]:
    words = phrase.replace("_", f"(?:{WHITESPACE}|-| - )").replace("'", APOSTROPHE)
    return re.compile(rf"(?<![^\W_]){words}(?![^\W_])", re.IGNORECASE)


def _is_literal(text: str, match: re.Match[str], phrase: str) -> bool:
    """Whether the phrase is plain words here, as in "the man made tea" or "cried Uncle Joe"."""
    if match[0].endswith("Uncle") and match[0][0].islower():  # a capital in a lower-case phrase marks a title
        return True
    if phrase not in WORDS.loose_phrases or "-" in match[0]:
        return False
    before = previous_word(text, match.start())[0].lower()
    return before in WORDS.determiners or before in WORDS.adjectives or before in _MODIFIERS


def _is_verb(text: str, start: int, end: int, word: str) -> bool:
    """As in "Man the pumps!" and "to father a child", but not "the man the police want" or "to father this week"."""
    following, after = next_word(text, end)
    if following not in WORDS.determiners and following not in _OBJECTS and not following.isupper():
        return False
    following, before = following.lower(), previous_word(text, start)[0].lower()
    if following in ("that", "which", "whose", "what", "no") or next_word(text, after)[0].lower() in WORDS.times:
        return False
    if word in ("man", "groom"):  # the others may stand alone as a name: "Mother the door is open"
        takes_object = following in WORDS.determiners or following in _OBJECTS
        return takes_object and (before in _BEFORE_A_VERB or before in ("", "to", "please", "help"))
    is_plain = text[start:end].islower() and (following in _OBJECTS or following in ("a", "the", "their"))
    return is_plain and (before in _BEFORE_A_VERB or (before == "to" and following != "the"))


def _is_exclamation(text: str, start: int, end: int) -> bool:
    """As in "Man, that was close" and "Oh, boy!"."""
    if text[max(0, start - 4) : start].lower() in ("oh, ", "ah, "):
        return not next_word(text, end)[0]
    is_first = text[start].isupper() and bool(_EXCLAMATION.match(text, end))
    return is_first and not previous_word(text, start)[0]
