"""Counts the identity terms and groups that each text of a batch mentions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.lexicons.lexicon import Lexicon, english_lexicon
from rbcore.lexicons.term_matcher import TermMatches
from rbcore.lexicons.tokenizer import Tokens, tokenize

# Dixon et al.'s buckets, each three times as long as the last, in words instead of characters.
LENGTH_BUCKETS = ("under 10 words", "10 to 29 words", "30 to 89 words", "90 to 269 words", "270 words or more")
_BUCKET_STARTS = (10, 30, 90, 270)


@dataclass
class MentionCounts:
    """Sparse count matrices with a row for each text.

    Attributes:
        languages: Each text's index in `LANGUAGES`.
        terms: The occurrences of each term in any sense, as a model sees them.
        groups: The mentions of each group, which are the occurrences that describe people.
        dominant: 1 for the group of each attribute that a text mentions most; on a tie, the one that it mentions first.
    """

    tokens: Tokens
    languages: np.ndarray
    matches: TermMatches
    terms: sparse.csr_array
    groups: sparse.csr_array
    dominant: sparse.csr_array

    @property
    def length_buckets(self) -> np.ndarray:
        return np.searchsorted(_BUCKET_STARTS, self.tokens.lengths, side="right")


def count_mentions(texts: pd.Series, lexicon: Lexicon) -> MentionCounts:
    tokens = tokenize(texts)
    matches = lexicon.find(tokens, languages := lexicon.detect_languages(tokens))
    size, group = len(lexicon.groups), lexicon.group_of[matches.term[matches.counted]]
    cells = matches.text[matches.counted] * size + group
    pairs, first, counts = np.unique(cells, return_index=True, return_counts=True)
    pair_text, pair_group = np.divmod(pairs, size)
    text_attribute = pair_text * len(lexicon.attributes) + lexicon.attribute_of[pair_group]
    priority = counts * len(group) - first
    starts = np.flatnonzero(np.diff(text_attribute, prepend=-1))
    best = np.maximum.reduceat(priority, starts) if len(starts) else priority
    is_dominant = priority == np.repeat(best, np.diff(starts, append=len(priority)))
    terms = sparse_crosstab(matches.text, matches.term, (len(texts), len(lexicon.terms)))
    groups = sparse.csr_array((counts, (pair_text, pair_group)), shape=(len(texts), size))
    dominant = sparse_crosstab(pair_text[is_dominant], pair_group[is_dominant], (len(texts), size))
    return MentionCounts(tokens, languages, matches, terms, groups, dominant)


def dominant_groups(mentions: MentionCounts, lexicon: Lexicon) -> pd.DataFrame:
    """A categorical column for each attribute: the group that each text mentions most, or missing."""
    indices = np.full((len(lexicon.attributes), mentions.dominant.shape[0]), -1)
    rows, groups = mentions.dominant.nonzero()
    indices[lexicon.attribute_of[groups], rows] = groups
    columns = {}
    for attribute, own in zip(lexicon.attributes, indices, strict=True):
        names = lexicon.groups["group"].iloc[lexicon.groups_of(attribute)]
        columns[attribute] = pd.Categorical.from_codes(names.index.get_indexer(own), names)
    return pd.DataFrame(columns)


def gender_mentions(mentions: MentionCounts) -> np.ndarray:
    """[2, texts]: each text's female and male mentions, from counts that were made with the English lexicon."""
    groups = english_lexicon().groups["group"]
    return np.array([mentions.groups[:, groups.index[groups == name]].sum(axis=1) for name in ("female", "male")])


def sparse_crosstab(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    """A sparse matrix that counts each (row, column) pair."""
    indices = rows.astype(np.int32), columns.astype(np.int32)
    return sparse.csr_array((np.ones(len(rows), np.int32), indices), shape=shape)
