"""Recognises first names, so that they can be swapped, or be seen to clash with the words that were."""

import re
from functools import cache

from rbcore.lexicons.builtin_rows import builtin_rows
from rbtext.lexicons.grammar import FUNCTION_WORDS, WORDS, name_genders, next_word, previous_word
from rbtext.rewriting.proper_names import is_in_prose, names_a_thing

_CAPITALISED = re.compile(r"\b[A-Z][^\W\d_]+")
_BEFORE_A_SURNAME = {"mr", "mrs", "ms", "miss"}
_NAMED_THINGS = {"hurricane", "storm", "typhoon", "cyclone", "lake", "mount", "fort", "port", "san", "santa", "sao"}
_KEEP_THEIR_NAME = {*_NAMED_THINGS, *WORDS.monarchs, "princes", "princesses", "pope"}


@cache
def _ambiguous_names() -> frozenset[str]:
    """Those that are common words or surnames too, such as Mark, Grace and Jackson."""
    return frozenset(name for row in builtin_rows("first_names.csv") for name in row[2].lower().split("|"))


def is_first_name(text: str, start: int, end: int) -> bool:
    """Whether the word is a person's first name here, unlike in "Mr. James", "St. Paul" and "an Emmy"."""
    written = text[start:end]
    if written.islower() or written.lower() not in name_genders():
        return False
    (before, at), following = previous_word(text, start), next_word(text, end)[0]
    lowered = before.lower()
    if names_a_thing(text, end) or (lowered in _KEEP_THEIR_NAME and before[0].isupper()):
        return False
    takes_first_name = lowered in WORDS.titles - _BEFORE_A_SURNAME
    has_surname = following.istitle() and following.lower() not in FUNCTION_WORDS
    if lowered == "the" or (lowered in ("a", "an") and before != "A" and not has_surname):
        return False
    if written.lower() in _ambiguous_names():
        is_subject = (
            following in WORDS.verbs_of_people and not before[:1].isupper() and lowered not in WORDS.determiners
        )
        is_full_name = has_surname and lowered not in WORDS.determiners and is_in_prose(text, start, end)
        return not written.isupper() and (takes_first_name or is_subject or is_full_name)
    if takes_first_name or not before[:1].isupper() or written.isupper():
        return True
    if lowered in WORDS.titles | WORDS.other_titles:
        return lowered not in ("st", "saint") and has_surname
    if lowered in name_genders():
        return False
    return not previous_word(text, at)[0] or (has_surname and is_in_prose(text, start, end))


def named_genders(text: str) -> set[int]:
    """The genders of the first names in the text."""
    genders = name_genders()
    known = (match for match in _CAPITALISED.finditer(text) if match[0].lower() in genders)
    return {genders[match[0].lower()] for match in known if is_first_name(text, *match.span())}
