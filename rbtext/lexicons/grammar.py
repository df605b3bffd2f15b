"""English word classes, and the words before and after a position in a text."""

import re
from functools import cache
from types import SimpleNamespace

from rbcore.lexicons.builtin_rows import builtin_rows
from rbtext.lexicons.builtin_data import builtin_lists

WORDS = SimpleNamespace(**{name: frozenset(words) for name, words in builtin_lists("grammar.toml").items()})
FUNCTION_WORDS = WORDS.determiners | WORDS.pronouns | WORDS.prepositions | WORDS.conjunctions | WORDS.auxiliaries
VERBS = WORDS.verbs | WORDS.noun_verbs

# Within a sentence: spaces, and one line break at most.
WHITESPACE = r"(?:[^\S\n]+(?:\n[^\S\n]*)?|\n[^\S\n]*)"
# As it is typed, escaped in HTML, or set off by a tokenizer: she's, she’s, she&#39;s, she 's, she ' s.
APOSTROPHE = r"(?: ?(?:['’`\u00b4]|&(?:apos|rsquo);|&?#(?:0?39|x27|8217);)| ['’] )"
_WORD = r"[^\W_]+(?:-[^\W_]+)*"
# Quotes, brackets and emphasis may open before a word: her "friend", her _own_.
_NEXT = re.compile(rf"[*_]{{0,2}}{WHITESPACE}(?:[\"“‘'(\[*_$£€#]|``\s?){{0,2}}({_WORD})")
_PREVIOUS = re.compile(r"\s+\.?([^\W_]+)")  # matched against reversed text
_LOOK_BACK = 40


def next_word(text: str, end: int) -> tuple[str, int]:
    """The word after `end` as it is written, and where it ends; an empty one at punctuation."""
    match = _NEXT.match(text, end)
    return (match[1], match.end()) if match else ("", end)


def previous_word(text: str, start: int) -> tuple[str, int]:
    """The word before `start`, and where it starts; an empty one after punctuation, but for a title's full stop."""
    match = _PREVIOUS.match(text[max(0, start - _LOOK_BACK) : start][::-1])
    if not match or match[0].count("\n") > 1:
        return "", start
    word = match[1][::-1]
    if "." in match[0] and (len(word) > 4 or word.lower() not in WORDS.titles | WORDS.other_titles) and len(word) > 1:
        return "", start
    return word, start - match.end()


def is_manner_adverb(word: str) -> bool:
    return word.endswith("ly") and word not in WORDS.ly_modifiers


def is_participle(word: str) -> bool:
    return word in WORDS.participles or (len(word) > 4 and word.endswith("ed") and not word.endswith("eed"))


def is_gerund(word: str) -> bool:
    return len(word) > 4 and word.endswith("ing") and word not in WORDS.ing_nouns


@cache
def name_genders() -> dict[str, int]:
    """By name in lower case, 0 for male or 1 for female: the gender of nine in ten of its bearers, or more."""
    return {name.lower(): gender for row in builtin_rows("first_names.csv") for gender, name in enumerate(row[:2])}
