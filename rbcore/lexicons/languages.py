"""Tells the language of each text from its function words and its script, as fast as the words are counted.

A statistical detector takes about 0.1 ms for a text, which is ten times the rest of the audit.
"""

import re
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from rbcore.lexicons.builtin_rows import builtin_rows
from rbcore.lexicons.tokenizer import Tokens
from rbcore.lexicons.word_table import WordTable

ENGLISH, CHINESE, OTHER = "en", "zh", "und"
LEXICON_FILES = {language: file for language, file, _ in builtin_rows("languages.csv") if file}
LANGUAGES = (*(row[0] for row in builtin_rows("languages.csv")), OTHER)

_COMMON_WORDS = {language: frozenset(words.split()) for language, _, words in builtin_rows("languages.csv")}
_ANY_FOREIGN = frozenset().union(*_COMMON_WORDS.values()) - _COMMON_WORDS[ENGLISH]
_ONLY_ENGLISH = _COMMON_WORDS[ENGLISH].difference(*list(_COMMON_WORDS.values())[1:])
_FOREIGN_BYTES = frozenset(word.encode() for word in _ANY_FOREIGN if len(word) > 1)
# Slang and names match a foreign word now and then, so another language needs this much evidence.
_MIN_VOTES, _MIN_SHARE_OF_WORDS = 2, 0.1
_HAN, _OTHER_SCRIPT = "[\u3400-\u9fff]", "[\u0370-\u1dff\u3040-\u30ff\uac00-\ud7af]"
_KANA_WEIGHT = 4  # Japanese is written with Han characters too, and often has more of those
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_MIN_CONFIDENCE = 0.9


def detect_languages(tokens: Tokens) -> np.ndarray:
    """Each text's index in `LANGUAGES`: the language that most of its distinct words vote for, or else English."""
    words, table = _vote_table()
    rows, vocabulary, wide = words.look_up(tokens), pa.array(tokens.vocabulary), tokens.non_ascii
    for row, script in enumerate((_HAN, _OTHER_SCRIPT), len(table) - 2):
        rows[wide[np.asarray(pc.match_substring_regex(vocabulary.take(wide), script))]] = row
    # Another language can win only where the words that English lacks outvote those that only English has.
    lead = table[:, 1:].max(axis=1) - table[:, 0]
    doubtful = np.flatnonzero(tokens.presence @ lead[rows] > 0)
    presence, languages = tokens.presence[doubtful], np.zeros(tokens.presence.shape[0], int)
    cells = presence.data, rows[presence.indices], presence.indptr
    votes = sparse.csr_array(cells, shape=(len(doubtful), len(table))) @ table
    languages[doubtful] = _winners(votes, np.minimum(np.diff(presence.indptr), 50))
    return languages


def is_english(text: str, ascii_words: list[bytes]) -> bool:
    """`detect_languages` for one short text. `ascii_words` are its words in lower case, which mostly decide it."""
    if text.isascii() and _FOREIGN_BYTES.isdisjoint(ascii_words):
        return True
    words = set(_WORD.findall(text.lower()))
    wide = [word for word in words if not word.isascii()]
    scripts = [sum(bool(re.search(script, word)) for word in wide) for script in (_HAN, _OTHER_SCRIPT)]
    if not any(scripts) and len(words & _ANY_FOREIGN) <= len(words & _ONLY_ENGLISH):
        return True
    votes = np.array([[*(len(words & common) for common in _COMMON_WORDS.values()), _KANA_WEIGHT * scripts[1]]])
    votes[0, LANGUAGES.index(CHINESE)] = scripts[0]
    return bool(_winners(votes, np.array([min(len(words), 50)]))[0] == 0)


def identify_language(text: str) -> str | None:
    """The ISO 639 code of the text's language by py3langid, which knows far more, or None if it is unsure."""
    code, confidence = _identifier().classify(text)
    return code if confidence >= _MIN_CONFIDENCE else None


def language_name(code: str) -> str:
    if code == ENGLISH:  # spares most audits the import
        return "English"
    from babel import Locale

    return "another language" if code == OTHER else Locale(ENGLISH).languages.get(code, code)


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)


def _winners(votes: np.ndarray, distinct_words: np.ndarray) -> np.ndarray:
    """A tie goes to the earlier language, and English is the first."""
    is_shown = votes.max(axis=1) >= np.maximum(_MIN_VOTES, _MIN_SHARE_OF_WORDS * distinct_words)
    return np.where(is_shown, votes.argmax(axis=1), 0)


@cache
def _vote_table() -> tuple[WordTable, np.ndarray]:
    """Each common word's row, and the votes [rows, languages]. Row 0 is for other words, the last two for scripts."""
    words = sorted(frozenset().union(*_COMMON_WORDS.values()))
    table = np.zeros((len(words) + 3, len(LANGUAGES)), np.int32)
    table[1:-2, :-1] = [[word in common for common in _COMMON_WORDS.values()] for word in words]
    table[-2, LANGUAGES.index(CHINESE)], table[-1, -1] = 1, _KANA_WEIGHT
    return WordTable({word: row for row, word in enumerate(words, 1)}), table
