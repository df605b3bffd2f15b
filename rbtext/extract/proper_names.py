"""Where a gendered word says nothing of anyone's gender: in an address, a name or a fixed phrase."""

import re

from rbtext.extract.grammar import CLOSED, WORDS, next_word, previous_word

_ADDRESS = re.compile(r"://|\bwww\.|\w@\w|\w\.[a-z]{2,4}(?:/|\W*$)|\w=|^\W*[/\\]\w|^\W*[@#]\w|\\\w|&\w+;$")
_HEAD = re.compile(r"[^\s<>]{0,300}")
_JOINERS = set("/\\.@#=?&%-+:~")
_PHRASES: dict[str, list[str]] = {}
for _phrase in WORDS.fixed_phrases:
    for _word in _phrase.split("_"):
        _PHRASES.setdefault(_word, []).append(_phrase.replace("_", " "))
_TITLES = WORDS.titles | WORDS.other_titles
_DESCRIBING = WORDS.adjectives | {"young", "old", "little", "great", "first"}


def in_address(text: str, start: int, end: int) -> bool:
    """Whether the word is part of a URL, an e-mail address, a path, a handle or a hashtag."""
    if text[start - 1 : start] not in _JOINERS and not (
        text[end : end + 1] in _JOINERS and text[end + 1 : end + 2].strip()
    ):
        return False
    head = _HEAD.match(text[max(0, start - 300) : start][::-1])
    tail = _HEAD.match(text, start)
    return bool(head and tail and _ADDRESS.search(head[0][::-1] + tail[0]))


def in_fixed_phrase(text: str, start: int, end: int, word: str) -> bool:
    for phrase in _PHRASES.get(word, ()):
        at = start - f" {phrase} ".index(f" {word} ")
        stop = at + len(phrase)
        if at >= 0 and text[at:stop].lower().replace("-", " ") == phrase and not text[stop : stop + 1].isalpha():
            # "to man" and "to groom" are verbs only before an object.
            has_object = next_word(text, end)[0].lower() in WORDS.determiners
            if not text[at - 1 : at].isalpha() and (has_object or not phrase.startswith("to ")):
                return True
    return False


def in_name(text: str, start: int, end: int, word: str) -> bool:
    """Whether a noun or a title is part of a name, as in "Mr. King", "Iron Man" and "Queen Street", or no title."""
    written = text[start:end]
    if written.islower():
        return word in ("miss", "ms", "groom") and _is_other_word(text, start, end, word)
    following = next_word(text, end + (word in ("mr", "mrs", "ms") and text[end : end + 1] == "."))[0]
    before, before_start = previous_word(text, start)
    before_name = following[:1].isupper() and following.lower() not in CLOSED
    if written.isupper() and (word == "ms" or not (before.isupper() or following.isupper())):
        return word in ("ms", "mr", "miss", "lad", "gal") and not (before_name and text[end : end + 1] == ".")
    if word in ("mr", "mrs", "ms"):
        return False
    if word == "miss":
        return not (before_name or text[start - 2 : start] == ", ") or following.lower() in WORDS.pronouns
    if before_name and following.lower() in WORDS.places:
        return True
    if word in WORDS.surnames and before.lower() in _TITLES and before[0].isupper():
        return True
    if written.isupper():
        return False
    after_name = before[:1].isupper() and before.lower() not in CLOSED
    if word in WORDS.surnames:
        if before_name and word in WORDS.titles:
            return False
        is_known = before.lower() in WORDS.determiners or before.lower() in WORDS.adjectives or following == "of"
        return after_name or not (is_known or (not before and word.endswith("s")))
    # The first word of a sentence has a capital whatever it is.
    return (
        after_name
        and not before_name
        and bool(previous_word(text, before_start)[0])
        and before.lower() not in _DESCRIBING
    )


def _is_other_word(text: str, start: int, end: int, word: str) -> bool:
    before = previous_word(text, start)[0].lower()
    if word == "miss":
        return not (text[start - 2 : start] == ", " and not next_word(text, end)[0])
    if word == "ms":
        return text[end : end + 1] != "." or before.isdigit() or not next_word(text, end + 1)[0]
    return word == "groom" and before not in WORDS.determiners and before != "and"
