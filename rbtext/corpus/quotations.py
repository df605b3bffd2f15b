"""Quotes a word, a term or a span of words from some of a corpus's texts, with its place."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.lexicons.lexicon import Lexicon
from rbcore.lexicons.mention_counts import MentionCounts, count_mentions
from rbcore.lexicons.tokenizer import AFTER_PAUSE, CAPITAL, STARTS_LINE, STARTS_SENTENCE
from rbcore.names import normalize_text
from rbtext.corpus.batch_counts import included_attributes

_MAX_CUT_WORD = 15
_CONTEXT_CHARACTERS = 70


@dataclass
class Quotations:
    """Some rows of a corpus, with their `text`, `file` and `line`."""

    texts: pd.DataFrame
    _lexicon: Lexicon
    row_noun: str
    whole_files: bool

    def prepare(self) -> None:
        """Tokenise the sample now, so that other work can run beside it."""
        _ = self.is_name, self._cells, self._columns

    def for_words(self, words: Sequence[str], group: int | None = None, label: int | None = None) -> list[str]:
        """For each word, a quotation from a text of the dominant `group` or the class `label`, or an empty string."""
        rows = np.flatnonzero(self.texts["label"] == label if group is None else self._dominant[:, [group]].toarray())
        tokens, quotations = self.mentions.tokens, []
        holding = tokens.presence[rows].tocsc()
        for word in map(self._columns.get, words):
            hits = [] if word is None else holding.indices[holding.indptr[word] : holding.indptr[word + 1]]
            if len(hits):
                start, end = tokens.starts[rows[hits[len(hits) // 2]] :][:2]
                at = start + int(np.argmax(tokens.words[start:end] == word))
            quotations.append(self.quote_span(at, at) if len(hits) else "")
        return quotations

    def for_term(self, term: int, label: int) -> tuple[str, ...]:
        """A quotation from a text of the class, where the term describes people if it ever does."""
        matches = self.mentions.matches
        found = matches.take((matches.term == term) & (self.texts["label"].to_numpy()[matches.text] == label))
        positions = found.position[found.counted] if found.counted.any() else found.position
        return tuple(self.quote_span(at, at) for at in positions[len(positions) // 2 :][:1])

    def quote_span(self, first: int, last: int) -> str:
        """The words from one position of the sample's tokens to another, with some context and their place."""
        row = int(np.searchsorted(self.mentions.tokens.starts, first, side="right")) - 1
        file, line, text = (cells[row] for cells in self._cells)
        start, end = self._span(row, first, last)
        start = text.rfind(" ", 0, max(0, start - _CONTEXT_CHARACTERS + 10)) + 1 or max(0, start - _CONTEXT_CHARACTERS)
        end += _CONTEXT_CHARACTERS
        if end < len(text):
            end = max(text.rfind(" ", end - _MAX_CUT_WORD, end + 1), 0) or end
        location = f"{file}, {self.row_noun} {line}" if file else f"row {line}"
        return f"{'…' * (start > 0)}{normalize_text(text[start:end])}{'…' * (end < len(text.rstrip()))} ({location})"

    def text_between(self, first: int, last: int) -> str:
        row = int(np.searchsorted(self.mentions.tokens.starts, first, side="right")) - 1
        return normalize_text(self._cells[2][row][slice(*self._span(row, first, last))])

    def _span(self, row: int, first: int, last: int) -> tuple[int, int]:
        tokens, text, ends = self.mentions.tokens, self._cells[2][row].lower(), []
        for at in (first, last):
            word = self._words[tokens.words[at]]
            earlier = np.count_nonzero(tokens.words[tokens.starts[row] : at] == tokens.words[at])
            ends.append(_find_word(text, word, int(earlier)))
        return ends[0], ends[1] + len(word)

    @cached_property
    def mentions(self) -> MentionCounts:
        return count_mentions(self.texts["text"], self._lexicon)

    @property
    def is_included(self) -> np.ndarray:
        return included_attributes(self.texts, self._lexicon)

    @property
    def sources(self) -> pd.Series:
        """The document that each text is, or is a passage of."""
        files = self.texts["file"]
        return (
            files if self.whole_files else (files + f" {self.row_noun} " + self.texts["line"].astype("str")).str.strip()
        )

    @cached_property
    def is_name(self) -> np.ndarray:
        """For each word of the vocabulary, whether it mostly has a capital inside sentences."""
        tokens = self.mentions.tokens
        is_inside = tokens.shapes & (STARTS_SENTENCE | STARTS_LINE | AFTER_PAUSE) == 0
        words, capitals = tokens.words[is_inside], tokens.shapes[is_inside] & CAPITAL
        counts = np.bincount(2 * words + capitals, minlength=2 * len(tokens.vocabulary)).reshape(-1, 2)
        return (counts[:, 1] > 3 * counts[:, 0]) & np.asarray(tokens.vocabulary.str.len() > 1)

    @cached_property
    def _cells(self) -> list[list]:
        return [self.texts[name].tolist() for name in ("file", "line", "text")]

    @cached_property
    def _dominant(self) -> sparse.csc_array:
        return self.mentions.dominant.tocsc()

    @cached_property
    def _words(self) -> list[str]:
        return self.mentions.tokens.vocabulary.tolist()

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {word: column for column, word in enumerate(self._words)}


def _find_word(text: str, word: str, earlier: int) -> int:
    """Where the word stands by itself after that many earlier times, else first. This is faster than a regex."""
    first = at = text.find(word)
    while at >= 0:
        neighbours = text[at - 1 : at] + text[at + len(word) : at + len(word) + 1]
        if not any(letter.isalnum() or letter == "_" for letter in neighbours) and (earlier := earlier - 1) < 0:
            return at
        at = text.find(word, at + 1)
    return max(first, 0)
