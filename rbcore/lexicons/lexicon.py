"""A lexicon of identity terms, and the matching of those terms in tokenised text."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields
from functools import cache, cached_property

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbcore.lexicons.languages import ENGLISH, LANGUAGES, LEXICON_FILES, OTHER, detect_languages
from rbcore.lexicons.lexicon_files import IDENTITY_KINDS, LexiconEntry, read_lexicons
from rbcore.lexicons.term_matcher import TermMatcher, TermMatches
from rbcore.lexicons.tokenizer import Tokens, split_words
from rbcore.lexicons.word_table import WordTable
from rbcore.names import group_key


class Lexicon:
    """Identity terms by attribute and group. A term belongs to the group of the last entry that names it.

    Attributes:
        terms: `term`, `attribute`, `group`, `ambiguous` and `language`, which is empty for a user's term.
        groups: `attribute` and `group`, each attribute's groups together.
        group_of: Each term's row in `groups`.
        attribute_of: Each group's index in `attributes`.
        attribute_words: By attribute, the words that name or imply its groups, which are left out of its associations.
        languages: Those that have built-in terms.
    """

    def __init__(self, entries: Sequence[LexiconEntry]) -> None:
        term_words = split_words(entry.term for entry in entries)
        tokenised = [(words, entry) for words, entry in zip(term_words, entries, strict=True) if words]
        identity = {(words, entry.language): entry for words, entry in tokenised if entry.kind in IDENTITY_KINDS}
        identity = {key: entry for key, entry in identity.items() if not (key[1] and (key[0], "") in identity)}
        if not identity:
            raise InputError("The lexicon has no identity term.", "Give --lexicon rows of attribute, group and term.")
        names = dict.fromkeys(entry[:2] for _, entry in tokenised)
        keys = {(attribute, group): (attribute, group_key(group)) for attribute, group in names}
        spelling = {keys[name]: name[1] for name in reversed(names)}
        self.attribute_words: dict[str, set[str]] = defaultdict(set)
        for words, entry in tokenised:
            if entry.kind != "cue" and (len(words) == 1 or entry.language in ("", ENGLISH)):
                self.attribute_words[entry.attribute].update(words)
        rows = [
            (term.lower(), attribute, spelling[keys[attribute, group]], kind != "clear", language)
            for attribute, group, kind, term, language in identity.values()
        ]
        self.terms = pd.DataFrame(rows, columns=["term", "attribute", "group", "ambiguous", "language"])
        self.attributes = list(self.terms["attribute"].unique())
        groups = self.terms[["attribute", "group"]].drop_duplicates()
        order = groups["attribute"].map(self.attributes.index).to_numpy()
        self.groups = groups.iloc[np.argsort(order, kind="stable")].reset_index(drop=True)
        self.attribute_of = np.sort(order)
        term_groups = pd.MultiIndex.from_frame(self.terms[["attribute", "group"]])
        self.group_of = pd.MultiIndex.from_frame(self.groups).get_indexer(term_groups)
        self._others = [(words, entry) for words, entry in tokenised if entry.kind not in (*IDENTITY_KINDS, "related")]
        single = [(words[0], e.kind) for words, e in self._others if len(words) == 1 and e.language in ("", ENGLISH)]
        self.occupations, self.roles, self.common, self.people = (
            {word for word, kind in single if kind == wanted} for wanted in ("occupation", "role", "common", "person")
        )
        self.term_tokens = [words for words, _ in identity]
        self.languages = set(self.terms["language"]) - {""}
        self._term_entries = list(zip(self.term_tokens, identity.values(), strict=True))
        self._matchers: dict[str, TermMatcher] = {}

    @cached_property
    def gendered_words(self) -> WordTable:
        """1 for each word that a gender swap may change."""
        return WordTable(dict.fromkeys(["a", "an", *sorted(self.attribute_words.get("gender", ()))], 1), bool)

    def groups_of(self, attribute: str) -> np.ndarray:
        return np.flatnonzero(self.attribute_of == self.attributes.index(attribute))

    def matcher(self, language: str) -> TermMatcher:
        if language not in self._matchers:
            rows = [row for row, (_, entry) in enumerate(self._term_entries) if entry.language in ("", language)]
            others = [(words, entry) for words, entry in self._others if entry.language in ("", language)]
            self._matchers[language] = TermMatcher(language, [self._term_entries[row] for row in rows], rows, others)
        return self._matchers[language]

    def detect_languages(self, tokens: Tokens) -> np.ndarray:
        """Each text's index in `LANGUAGES`. With no built-in terms but English ones, every text counts as English."""
        return detect_languages(tokens) if len(self.languages) > 1 else np.zeros(len(tokens.lengths), int)

    def find(self, tokens: Tokens, languages: np.ndarray | None = None) -> TermMatches:
        """The terms in each text, by its language. The longest wins, so "african american" is not also "american"."""
        if languages is None or not languages.any():
            return self.matcher(ENGLISH if self.languages else OTHER).find(tokens)
        languages = np.where(languages < len(LEXICON_FILES), languages, LANGUAGES.index(OTHER))
        parts = [self.matcher(LANGUAGES[code]).find(tokens, languages == code) for code in np.unique(languages)]
        joined = TermMatches(*(np.concatenate([vars(part)[f.name] for part in parts]) for f in fields(TermMatches)))
        return joined.take(np.argsort(joined.position, kind="stable"))


@cache
def english_lexicon() -> Lexicon:
    return Lexicon([entry for entry in read_lexicons([], builtin=True) if entry.language == ENGLISH])


def display_name(attribute: str) -> str:
    return attribute.replace("_", " ")
