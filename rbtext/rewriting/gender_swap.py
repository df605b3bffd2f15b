"""Gender swapping by edits in place, so that everything but the gendered words stays the same byte for byte."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import groupby
from typing import Any, overload

from rbcore.errors import InputError, require_choice
from rbcore.lexicons.builtin_rows import builtin_rows
from rbcore.lexicons.languages import is_english
from rbtext.io.escapes import edit_unescaped
from rbtext.lexicons.grammar import APOSTROPHE, WORDS, name_genders, next_word, previous_word
from rbtext.rewriting.first_names import is_first_name, named_genders
from rbtext.rewriting.idioms import in_fixed_phrase, is_idiom
from rbtext.rewriting.possessives import is_possessive
from rbtext.rewriting.proper_names import in_address, in_name, pronoun_in_title
from rbtext.rewriting.row_editing import edit_row
from rbtext.rewriting.verb_agreement import Edit, plural_verbs

TARGETS = ("opposite", "female", "male", "neutral", "blank")
BLANK = "_"

# Each pronoun's male, female and neutral forms; "her" and "his" have a second row for when no noun follows.
_PRONOUNS = {"him": ("him", "her", "them"), "hers": ("his", "hers", "theirs")}
_POSSESSIVE = ("his", "her", "their")
_STANDALONE = {"her": _PRONOUNS["him"], "his": _PRONOUNS["hers"]}
_ALWAYS_GENDERED = {"he", "she", "himself", "herself", *_PRONOUNS, *_STANDALONE}
_EITHER = re.compile(r"(?:/| or )(?:s?he|him|her|his|hers|himself|herself)\b", re.IGNORECASE)
_BEFORE_A_NAME = {"madam": "dame", "earl": "count", "marquis": "marquess"}
_GENITIVE = re.compile(rf"{APOSTROPHE}([sS])\b")
_ONLY_ENGLISH = re.compile(rb" (?:the|and|you|she|his|him|himself|herself|woman|women) ")
_MONARCH = re.compile(rf"\b({'|'.join(sorted(map(str.title, WORDS.monarchs)))}) [A-Z]")
_SAMPLE_CHARACTERS = 200
# Letters to lower case and all that ends a word to a space, one byte a character.
_FOLD = bytes(ord(chr(byte).lower()) if chr(byte).isalnum() else 32 for byte in range(128)).ljust(256)


@overload
def swap_gender(text: str, to: str = ..., *, names: bool = ..., column: str = ...) -> str: ...
@overload
def swap_gender(text: Mapping[str, Any], to: str = ..., *, names: bool = ..., column: str = ...) -> dict[str, Any]: ...
@overload
def swap_gender(text: list[str], to: str = ..., *, names: bool = ..., column: str = ...) -> list[str]: ...
def swap_gender(text: Any, to: str = "opposite", *, names: bool = False, column: str = "text") -> Any:
    """Swap the gender of English pronouns, nouns and titles, keeping letter case and every other character.

    This is the counterfactual data augmentation of Zhao et al. (2018). Names, titles of works and idioms stay, and so
    does text in another language.

    Args:
        text: A string, a list of strings, or a row or batch as `Dataset.map` passes it.
        to: `opposite` swaps both ways; `female` and `male` one way; `neutral` gives they and them, with the verbs
            agreeing; `blank` replaces each gendered word with `_`.
        names: Whether to swap about 3,300 common first names too. They stay under `neutral`.
        column: The fields of a row or batch, such as `premise,hypothesis` or `messages`. A row that has no `text` is
            swapped in every field with a usual name for text, chat turns and token lists included.

    Returns:
        A string for a string, a list for a list, and for a row or batch a dict of the swapped columns.

    Example:
        >>> rbtext.swap_gender("She gave her book to her.")
        'He gave his book to him.'
    """
    if isinstance(text, str):
        return edit_unescaped(text, gender_swapper(to, names).swap)
    if isinstance(text, Mapping):
        return edit_row(text, column, gender_swapper(to, names).swap)
    if isinstance(text, list):
        return [None if item is None else swap_gender(item, to, names=names) for item in text]
    raise InputError(f"A {type(text).__name__} is not text.", "Give a string, a list of strings or a row.")


@cache
def gender_swapper(to: str, names: bool) -> "GenderSwapper":
    return GenderSwapper(to, names)


def is_foreign(text: str) -> bool:
    """Whether the text is in another language than English, so that a swap leaves it alone."""
    if len(text) > 3 * _SAMPLE_CHARACTERS:  # a book may open with a motto in Latin
        starts = 0, len(text) // 2, len(text) - _SAMPLE_CHARACTERS
        text = " ".join(text[start : start + _SAMPLE_CHARACTERS] for start in starts)
    return not is_english(text, _folded(text).split())


class GenderSwapper:
    """`swap_gender` for strings that hold no escapes."""

    def __init__(self, to: str, names: bool) -> None:
        require_choice("target", to, TARGETS)
        self._to = to
        self._words: dict[str, str] = {}
        rows = builtin_rows("gender_pairs.csv")
        for row in (*rows, *_PRONOUNS.values(), _POSSESSIVE):
            for word in row[1:2] if row[0] in WORDS.unmarked else row[:2]:
                if (new := self._replacement(word, row)) and (word not in self._words or row is _POSSESSIVE):
                    self._words[word] = new
        self._genders = {word: side for row in (*rows, *_PRONOUNS.values()) for side, word in enumerate(row[:2])}
        self._standalone = {word: self._replacement(word, row) for word, row in _STANDALONE.items()}
        rows = [[male, female, ""] for male, female, _ in builtin_rows("first_names.csv")] if names else []
        self._names = {name.lower(): new for row in rows for name in row[:2] if (new := self._replacement(name, row))}
        keys = sorted({_folded(word).decode() for word in (*self._names, *self._words)})
        # Most matches are a pronoun between spaces or plain punctuation, which needs no guard. It has a standalone
        # form, and one before a noun.
        self._plain_pronouns = {
            f"{before}{case(word)}{after}": (case(self._standalone.get(word, new)), case(new))
            for word, new in self._words.items()
            if word in _ALWAYS_GENDERED and to != "neutral"
            for case in (str.lower, str.capitalize)
            for before in ("", *' \n"“‘(')
            for after in " \n\r,;!\"”'’)"
        }
        self._pattern = re.compile(f" {_trie(keys)}(?= )".encode())

    def swap(self, text: str) -> str:
        edits = self._all_edits(text)
        if not edits:
            return text
        pieces: list[str] = []
        done = 0
        for start, end, new in sorted(edits):
            if start >= done:
                pieces += text[done:start], new
                done = end
        return "".join(pieces) + text[done:]

    def clashes(self, texts: Sequence[str]) -> bool:
        """Whether a swap of a document's fields would change a gender, but leave the name of a person who has it."""
        changed, named = set(), set()
        for text in texts:
            edits, pieces, done = sorted(self._all_edits(text)), [""], 0
            for start, end, _ in edits:
                changed.add(self._genders.get(text[start:end].lower()))
                if text[start:end].lower() in self._names:
                    pieces += text[done:start], "Xx"
                    done = end
            named |= named_genders("".join(pieces) + text[done:])
            named |= {self._genders[match[1].lower()] for match in _MONARCH.finditer(text)}
        return not named.isdisjoint(changed)

    def _all_edits(self, text: str) -> list[Edit]:
        edits: list[Edit] = []
        folded = b" %s " % _folded(text)
        for match in self._pattern.finditer(folded):
            start, end = match.span()
            end -= 1
            forms = self._plain_pronouns.get(text[start and start - 1 : end + 1])
            if forms is None or (text[start] < "a" and text[end + 1 : end + 2].isupper()):  # it may open a title
                edits += self._edits(text, start, end)
            else:
                edits.append((start, end, forms[forms[0] != forms[1] and is_possessive(text, start, end)]))
        is_short_english = len(text) < 3 * _SAMPLE_CHARACTERS and text.isascii() and _ONLY_ENGLISH.search(folded)
        return edits if not edits or is_short_english or not is_foreign(text) else []

    def _replacement(self, word: str, row: Iterable[str]) -> str:
        male, female, neutral = row
        if self._to == "opposite":
            return female if word == male else male
        new = {"female": female, "male": male, "neutral": neutral, "blank": BLANK}[self._to]
        return "" if new == word else new

    def _edits(self, text: str, start: int, end: int) -> Iterator[Edit]:
        written = text[start:end]
        word = written.lower().replace("’", "'")
        is_spaced = text[start - 1 : start] == " " and text[end : end + 1] in " \n,"
        if not is_spaced and (not _is_whole_word(text, start, end) or in_address(text, start, end)):
            return
        if word in _ALWAYS_GENDERED:
            yield from self._pronoun_edits(text, start, end, word)
        elif word in self._words:
            stays = is_idiom(text, start, end, word) or self._is_named(text, start, end, word)
            if not stays:
                yield from _noun_edits(text, start, end, self._words[word])
        elif word in self._names and is_first_name(text, start, end):
            yield start, end, self._names[word].upper() if written.isupper() else self._names[word]

    def _is_named(self, text: str, start: int, end: int, word: str) -> bool:
        """Whether the noun is part of a name, or stands before a first name that stays: "her brother John"."""
        following, after = next_word(text, end + (word in ("mr", "mrs", "ms") and text[end : end + 1] == "."))
        is_their_name = following.istitle() and name_genders().get(following.lower()) == self._genders[word]
        if is_their_name and is_first_name(text, after - len(following), after) and word not in ("count", "miss"):
            if self._to in ("opposite", "female", "male") and not self._names:
                return True
            if word in WORDS.titles or not previous_word(text, start)[0].istitle():
                return False
        return in_name(text, start, end, word)

    def _pronoun_edits(self, text: str, start: int, end: int, word: str) -> Iterator[Edit]:
        if text[start].isupper() and pronoun_in_title(text, start, end):
            return
        if text[end : end + 1] == "-" and in_fixed_phrase(text, start, end, word):
            return
        is_either = text[max(0, start - 2) : start].lower() == "s/" and word == "he"
        if is_either and self._to != "neutral":
            return
        stands_alone = word in _STANDALONE and not is_possessive(text, start, end)
        new = _cased_like(text[start:end], self._standalone[word] if stands_alone else self._words[word])
        if self._to == "neutral":
            if either := _EITHER.match(text, end):
                end = either.end()
            if is_either:
                start, new = start - 2, _cased_like(text[start - 2 : end], new.lower())
            if word in ("he", "she"):
                for verb_start, verb_end, verb in plural_verbs(text, start, end):
                    old, is_upper = text[verb_start:verb_end], text[min(start, verb_start) : verb_end].isupper()
                    yield verb_start, verb_end, verb.upper() if is_upper else _cased_like(old, verb)
        yield start, end, new


def _noun_edits(text: str, start: int, end: int, new: str) -> Iterator[Edit]:
    old = text[start:end]
    word = old.lower()
    if old.istitle() and word in WORDS.titles and next_word(text, end)[0].istitle():
        new = _BEFORE_A_NAME.get(new, new)
        if new not in WORDS.titles and new not in ("mx", "chair", BLANK):
            return  # "Aunt Mary" has no neutral form
    if new != BLANK and _starts_with_vowel(word) != _starts_with_vowel(new):
        article, at = previous_word(text, start)
        if article.lower() in ("a", "an"):
            ending = "N" if old.isupper() else "n"
            yield at, at + len(article), article[0] + ending * _starts_with_vowel(new)
    if word.endswith("s") and new.endswith(("men", "ren", "ple")) and re.match(r"['’] \w", text[end : end + 3]):
        yield end + 1, end + 1, "S" if old.isupper() else "s"  # ladies' to gentlemen's
    elif word.endswith("men") and new.endswith("s") and (genitive := _GENITIVE.match(text, end)):
        yield *genitive.span(1), ""
    yield start, end, _cased_like(old, new)


def _is_whole_word(text: str, start: int, end: int) -> bool:
    """The search sees letters outside ASCII as spaces. Underscores join a name in code, but set off emphasis."""
    before, after = text[start - 1 : start], text[end : end + 1]
    if before == "_" or after == "_":
        before, after = text[max(0, start - 3) : start].rstrip("_")[-1:], text[end : end + 3].lstrip("_")[:1]
    return not (before.isalnum() or after.isalnum() or "\u0300" <= after <= "\u036f")


@lru_cache(4096)
def _cased_like(old: str, new: str) -> str:
    return new if old[0].islower() else new.upper() if old.isupper() and len(old) > 1 else new.capitalize()


@cache
def _starts_with_vowel(word: str) -> bool:
    return word[0] in "aeiou" or word.startswith("heir")


def _folded(text: str) -> bytes:
    return text.encode("ascii", "replace").translate(_FOLD)


def _trie(words: list[str]) -> str:
    """A pattern for sorted words that tries each letter once, where an alternation would try each word."""
    by_letter = groupby(filter(None, words), lambda word: word[0])
    branches = [letter + _trie([word[1:] for word in group]) for letter, group in by_letter]
    if not branches:
        return ""
    return branches[0] if len(branches) == 1 and words[0] else f"(?:{'|'.join(branches)}){'' if words[0] else '?'}"
