"""Reads the escapes in a data set's text, such as `\\n`, a bare backslash, `&quot;` and `<br />`, and keeps them."""

import html
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
import pandas as pd
import pyarrow as pa

from rbtext.io.nested_values import Leaf

# Each alternative starts with a literal, which lets `re` skip to the next such character and is several times faster.
_ESCAPE = re.compile(
    r"&(?:amp;)*(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z]{2,8}\d{0,2});"
    r"| (?:#\d{2,4}|quot);|#(?<![&\w]#)\d{2,4};|q(?<![&\w]q)uot;"  # AG News has a space in place of the ampersand
    r"|:(?<=\b[A-Z]:)(?P<path>\\(?!n)\S+)"
    r"|\\(?:(?P<ambiguous>\\*n(?=[aeiouy]))"  # \nactress, or \new
    r"""|(?P<code>\\*u[0-9a-fA-F]{4})|(?P<quote>["'])|\\*r\\+n|\\*n|\\*[rt](?![a-z])|)"""
    r"|<[bB][rR] ?/?>"
)
_MAX_SEARCHES = 2000
_ENTITY = re.compile(r"[&#]#?\w+;")


def breaks_at_backslashes(texts: Iterable[str]) -> bool:
    """Whether a corpus writes a line break as a bare backslash, so that `\\new` is a break before "new"."""
    letters = [letter for text in texts for letter in re.findall(r"\\([a-z])(?![0-9])", text)]
    return sum(letter in "nrt" for letter in letters) < 0.5 * len(letters)


def unescaped(texts: pd.Series, bare_backslashes: bool) -> pd.Series:
    """The texts with their escapes decoded. A break becomes a space, so that a file's lines keep their numbers."""
    array = pa.chunked_array(pa.array(texts), pa.large_string()).combine_chunks()
    rows = _candidate_rows(array)
    if not len(rows):
        return texts

    def decode(match: re.Match[str]) -> str:
        character, rest = _decode(match[0], match.lastgroup, bare_backslashes)
        return character.replace("\n", " ") + rest

    new = pa.array([_ESCAPE.sub(decode, text) for text in array.take(rows).to_pylist()], pa.large_string())
    if new.equals(array.take(rows)):
        return texts
    order = np.arange(len(array))
    order[rows] = len(array) + np.arange(len(rows))
    return pd.Series(pd.array(pa.concat_arrays([array, new]).take(order), dtype="str"), texts.index)


def unescaped_in_place(text: str, bare_backslashes: bool) -> str:
    """The decoded text, padded with spaces so that each word keeps its position."""

    def decode(match: re.Match[str]) -> str:
        return "".join(_decode(match[0], match.lastgroup, bare_backslashes)).rjust(len(match[0]))

    return _ESCAPE.sub(decode, text)


def edit_leaf(value: Leaf, edit: Callable[[str], str], bare_backslashes: bool = False) -> Leaf:
    """`edit_unescaped` on a string or on a list of tokens. The list keeps its length, so that its tags still fit."""
    if isinstance(value, str):
        return edit_unescaped(value, edit, bare_backslashes)
    tokens = edit(" ".join(value)).split(" ")
    return tokens if len(tokens) == len(value) and " " not in "".join(value) else list(map(edit, value))


def edit_unescaped(text: str, edit: Callable[[str], str], bare_backslashes: bool = False) -> str:
    """Apply an edit of words to the decoded text, and write each escape again as it was."""
    if not ("\\" in text or ("<" in text and "<br" in text.lower()) or (";" in text and _has_entity(text))):
        return edit(text)
    pieces, done, length = [], 0, 0
    spellings: dict[int, str] = {}  # by position in the decoded text
    for match in _ESCAPE.finditer(text):
        character, rest = _decode(match[0], match.lastgroup, bare_backslashes)
        if character:
            pieces.append(text[done : match.start()] + character)
            done, length = match.end() - len(rest), length + len(pieces[-1])
            spellings[length - 1] = text[match.start() : done]
    if not spellings:
        return edit(text)
    decoded = "".join(pieces) + text[done:]
    # An edit of words keeps these characters in their order.
    escaped = re.compile(f"[{re.escape(''.join({decoded[position] for position in spellings}))}]")
    queues: dict[str, deque[str]] = defaultdict(deque)
    for match in escaped.finditer(decoded):
        queues[match[0]].append(spellings.get(match.start(), match[0]))
    return escaped.sub(lambda match: queues[match[0]].popleft() if queues[match[0]] else match[0], edit(decoded))


def _has_entity(text: str) -> bool:
    return "quot;" in text or (("&" in text or "#" in text) and bool(_ENTITY.search(text)))


@lru_cache(4096)
def _decode(escape: str, kind: str | None, bare_backslashes: bool) -> tuple[str, str]:
    """The one character that an escape stands for, if any, and its end that is plain text. `kind` is its group."""
    if kind == "ambiguous" and bare_backslashes:
        return "\n", "n"
    if kind == "path":
        return "", escape
    if kind == "code":
        character = chr(int(escape[-4:], 16))
    elif escape.endswith(";"):
        character = html.unescape("&" + re.sub(r"^[& ]?(amp;)*(?=.)", "", escape))
    else:
        character = escape[-1] if kind == "quote" else "\n"
    is_character = len(character) == 1 and not "\ud800" <= character <= "\udfff"
    return (character, "") if is_character else ("", escape)


def _candidate_rows(array: pa.Array) -> np.ndarray:
    """The rows that may hold an escape, from their bytes. A regular expression would slow the whole audit."""
    _, ends, data = array.buffers()
    offsets = np.frombuffer(ends, np.int64)[array.offset : array.offset + len(array) + 1]
    raw = data[offsets[0] : offsets[-1]].to_pybytes() if data else b""
    marks = [_occurrences(raw, mark) for mark in (b"\\", b"&", b"#", b"<", b"quot;")]
    return np.unique(np.searchsorted(offsets - offsets[0], np.concatenate(marks), side="right") - 1)


def _occurrences(raw: bytes, mark: bytes) -> np.ndarray:
    """Searching is far faster than comparing every byte, unless the mark is common."""
    found: list[int] = []
    at = raw.find(mark)
    while at >= 0 and (len(found) < _MAX_SEARCHES or len(mark) > 1):
        found.append(at)
        at = raw.find(mark, at + 1)
    return np.array(found, int) if at < 0 else np.flatnonzero(np.frombuffer(raw, np.uint8) == mark[0])
