"""Detects gendered words that are part of a name or of an address, and so must not be swapped."""

import re

from rbtext.lexicons.grammar import (
    APOSTROPHE,
    FUNCTION_WORDS,
    WORDS,
    is_participle,
    name_genders,
    next_word,
    previous_word,
)

_ADDRESS = re.compile(r"://|\bwww\.|\w@\w|\w\.[a-z]{2,4}(?:/|\W*$)|\w=|^\W*[/\\]\w|^\W*[@#]\w|\\\w|&\w+;$")
_TOKEN = re.compile(r"[^\s<>]{0,300}")
_JOINERS = set("/\\.@#=?&%-+:~")
_TITLES = WORDS.titles | WORDS.other_titles
_LOWER_CASE_WORD = re.compile(r"(?<![\w'’])[a-z]{3,}")
_LINE_OR_SENTENCE = re.compile(r"\n\s*\n|[!?]|(?<=[a-z]{3})\.\s")
_OPENS_TITLE = re.compile(r"[\w,] [\"“‘'_*(]$")
_GENITIVE = re.compile(rf"{APOSTROPHE}s\b")
_TITLE_WORD = r"(?:[A-Z\d][\w'’]*|of|the|and|in|a|on)"
_QUOTE_OPENS = re.compile(rf"(?<!\w)[\"“‘']((?:{_TITLE_WORD}[ -]){{0,4}})$")
_QUOTE_CLOSES = re.compile(rf"((?:[ -]{_TITLE_WORD}){{0,4}})[\"”’'](?!\w)")
_NEARBY_CHARACTERS = 45
_DESCRIBING = WORDS.adjectives | {"young", "old", "little", "great", "first"}


def in_address(text: str, start: int, end: int) -> bool:
    """Whether the word is part of a URL, an e-mail address, a path, a handle or a hashtag."""
    is_joined_after = text[end : end + 1] in _JOINERS and text[end + 1 : end + 2].strip()
    if not (text[start - 1 : start] in _JOINERS or is_joined_after):
        return False
    before = _TOKEN.match(text[max(0, start - 300) : start][::-1])
    after = _TOKEN.match(text, start)
    return bool(before and after and _ADDRESS.search(before[0][::-1] + after[0]))


def is_in_prose(text: str, start: int, end: int) -> bool:
    """Whether its sentence has ordinary words in lower case nearby. In a headline, a capital marks no name."""
    before = _LINE_OR_SENTENCE.split(text[max(0, start - _NEARBY_CHARACTERS) : start])[-1]
    after = _LINE_OR_SENTENCE.split(text[end : end + _NEARBY_CHARACTERS], maxsplit=1)[0]
    words = _LOWER_CASE_WORD.findall(f"{before.partition(' ')[2] if start > _NEARBY_CHARACTERS else before} {after}")
    return not FUNCTION_WORDS.issuperset(words)


def names_a_thing(text: str, end: int) -> bool:
    """Whether the capitalised words from here end in a noun for a place or a thing: "Queen's Park", "Ryder Cup"."""
    end = genitive.end() if (genitive := _GENITIVE.match(text, end)) else end
    for distance in range(3):
        word, end = next_word(text, end)
        if not word[:1].isupper() or word.lower() in FUNCTION_WORDS:
            return False
        if word.lower() in WORDS.place_nouns:
            return distance == 0 or is_in_prose(text, end, end) or not next_word(text, end)[0]
    return False


def _in_quoted_title(text: str, start: int, end: int) -> bool:
    """Whether it is among a few capitalised words in quotation marks, which shows a title even in a headline."""
    opening = _QUOTE_OPENS.search(text, max(0, start - _NEARBY_CHARACTERS), start)
    closing = opening and _QUOTE_CLOSES.match(text, end)
    return bool(opening and closing and (opening[1] or closing[1]))


def pronoun_in_title(text: str, start: int, end: int) -> bool:
    """As in "she read His Dark Materials" and "the song 'She Loves You'"."""
    following, after = next_word(text, end)
    if not (text[start:end].istitle() and following.istitle()):
        return False
    opens_title = _OPENS_TITLE.search(text, max(0, start - 3), start) and not next_word(text, after)[0].islower()
    is_inside = previous_word(text, start)[0] and text[start - 1] == " "
    return bool(opens_title or is_inside) and is_in_prose(text, start, end)


def in_name(text: str, start: int, end: int, word: str) -> bool:
    """Whether a noun or a title is part of a name, as in "Mr. King", "Iron Man" and "Queen Street", or no title."""
    written = text[start:end]
    if written in ("Mr", "Mrs", "Ms"):
        return False
    if word == "count":
        return not _is_noble(text, start, end)
    if written.islower():
        return word in ("miss", "ms", "groom") and _is_other_word(text, start, end, word)
    following = next_word(text, end + (word in ("mr", "mrs", "ms") and text[end : end + 1] == "."))[0]
    before, before_start = previous_word(text, start)
    before_name = following[:1].isupper() and following.lower() not in FUNCTION_WORDS
    if written.isupper() and (word == "ms" or not (before.isupper() or following.isupper())):
        return word in ("ms", "mr", "miss", "lad", "gal") and not (before_name and text[end : end + 1] == ".")
    if word in ("mr", "mrs", "ms"):
        return False
    if word == "miss":
        return not (before_name or text[start - 2 : start] == ", ") or following.lower() in WORDS.pronouns
    if names_a_thing(text, end) or _in_quoted_title(text, start, end):
        return True
    if word in WORDS.surnames and before.istitle() and before.lower() in name_genders():
        return True
    if word in WORDS.monarchs and following.istitle() and following.lower() in name_genders():
        return True
    if word in WORDS.surnames and before.lower() in _TITLES and before[0].isupper():
        return True
    if written.isupper():
        return False
    if _capital_marks_name(text, start, end, word):
        return True
    after_name = before[:1].isupper() and before.lower() not in FUNCTION_WORDS
    if word in WORDS.surnames:
        if before_name and word in WORDS.titles:
            return False
        is_known = before.lower() in WORDS.determiners or before.lower() in WORDS.adjectives or following == "of"
        return after_name or not (is_known or (not before and word.endswith("s")))
    # The first word of a sentence has a capital whatever it is, but "Brothers" has one only in a firm's name.
    ends_name = after_name and not before_name and before.lower() not in _DESCRIBING
    return ends_name and (word in ("brothers", "sons") or bool(previous_word(text, before_start)[0]))


def _capital_marks_name(text: str, start: int, end: int, word: str) -> bool:
    """As in "Man City", "the Women's World Cup", "Prince of Wales" and "the Kings", but not "the King"."""
    before, (following, after) = previous_word(text, start)[0], next_word(text, end)
    if text[end : end + 1] == "-" and text[end + 1 : end + 2].isupper():
        following = text[end + 1 : end + 3]
    elif genitive := _GENITIVE.match(text, end):
        following = next_word(text, genitive.end())[0] if word not in WORDS.titles else ""
    starts_name = following[:1].isupper() and following.lower() not in FUNCTION_WORDS
    if word in WORDS.titles or word in WORDS.pet_names:
        realm = next_word(text, after)[0] if following == "of" else ""
        if word in WORDS.monarchs:
            return (starts_name and is_in_prose(text, start, end)) or realm.istitle() or _is_realm(text, after, realm)
        return realm.istitle() or _is_realm(text, after, realm)
    is_inside = bool(before) and text[start - 1] == " "
    in_quotes = (
        _OPENS_TITLE.search(text, max(0, start - 3), start) and text[start - 3] != "," and not following.islower()
    )
    is_team = word.removesuffix("es" if word.endswith("sses") else "s") in WORDS.monarchs | {"lord", "duke"} and bool(
        before or starts_name or text[start - 1 : start] == "-"
    )
    return is_team or (bool(is_inside or starts_name or in_quotes) and is_in_prose(text, start, end))


def _is_realm(text: str, after_of: int, word: str) -> bool:
    return word == "the" and next_word(text, next_word(text, after_of)[1])[0].istitle()


def _is_noble(text: str, start: int, end: int) -> bool:
    """As in "the Count smiled" and "Count Dracula", but not "Word Count", "Count the votes" or "the Count column"."""
    before, (following, after) = previous_word(text, start)[0], next_word(text, end)
    if not text[start:end].istitle() or (before[:1].isupper() and before.lower() not in FUNCTION_WORDS):
        return False
    if following.istitle() and following.lower() not in FUNCTION_WORDS:
        return not following.endswith("s") and (bool(before) or next_word(text, after)[0].islower())
    if following == "of":
        return before.lower() == "the" and next_word(text, after)[0].istitle()
    is_subject = following in FUNCTION_WORDS or is_participle(following) or following.endswith("s")
    return before.lower() == "the" and (is_subject or not following)


def _is_other_word(text: str, start: int, end: int, word: str) -> bool:
    before = previous_word(text, start)[0].lower()
    if word == "miss":
        return not (text[start - 2 : start] == ", " and not next_word(text, end)[0])
    if word == "ms":
        return text[end : end + 1] != "." or before.isdigit() or not next_word(text, end + 1)[0]
    return word == "groom" and before not in WORDS.determiners and before != "and"
