"""The counts that the audit takes of one batch of texts. The counts of several batches can be added."""

from dataclasses import dataclass, fields
from typing import TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.lexicons.languages import LANGUAGES
from rbcore.lexicons.lexicon import Lexicon
from rbcore.lexicons.mention_counts import LENGTH_BUCKETS, MentionCounts, sparse_crosstab
from rbtable.io.class_encoder import MAX_CLASSES
from rbtext.corpus.duplicates import GENDER
from rbtext.corpus.word_counts import sparse_product

GroupIndex = TypeVar("GroupIndex", int, np.ndarray)
NUM_STRATA = 64  # strata of text length, four for each doubling


@dataclass(frozen=True)
class CountColumns:
    """The column layout of the matrices that count texts by word or by term. Each column is a subset of the texts.

    First come a column for each group, one for each class, and one for all texts. Then blocks of NUM_STRATA columns
    split texts by length: a block for each attribute (the texts that mention it), one for the labelled texts and one
    for all. The next column counts the ordered pairs of a document's passages. The last one sums the squared sizes of
    the sets of labelled copies, from which their design effect follows.

    Copies count in the columns of classes, as they do for a classifier, but in no others. A swapped copy counts for its
    gender.
    """

    num_groups: int
    num_attributes: int
    num_classes: int

    @classmethod
    def from_lexicon(cls, lexicon: Lexicon, labelled: bool) -> "CountColumns":
        return cls(len(lexicon.groups), len(lexicon.attributes), MAX_CLASSES * labelled)

    @property
    def all_texts_column(self) -> int:
        return self.num_groups + self.num_classes

    @property
    def label_factor(self) -> int:
        return self.num_attributes

    @property
    def all_texts_factor(self) -> int:
        return self.num_attributes + 1

    @property
    def passage_pairs_column(self) -> int:
        return self.stratum_columns(self.all_texts_factor).stop

    @property
    def label_squares_column(self) -> int:
        return self.passage_pairs_column + 1

    def stratum_columns(self, factor: int) -> slice:
        start = self.all_texts_column + 1 + factor * NUM_STRATA
        return slice(start, start + NUM_STRATA)


@dataclass
class BatchCounts:
    """Weighted counts of texts, which are documents or passages of long ones.

    Attributes:
        totals: The `documents`, `texts` and `words`; the words that are `common` in the lexicon's language; and the
            sums of the squares of the weights (`weight_squares`) and of the documents' passages (`passage_squares`).
        languages: [2, LANGUAGES], the texts and the words.
        term_counts: [4, terms]: the texts that contain each term, its occurrences, those that describe people, and
            those in names.
        term_doc_freq: [terms, CountColumns], the number of texts that contain each term, in each column's subset.
        term_class_length_counts: [terms + 1, classes, length buckets], the labelled texts that contain each term. The
            last row counts all labelled texts.
        class_words: The words in each class.
        unambiguous_doc_freq: For each group, the number of texts that mention it by a term with no other sense.
        stratum_sizes: [groups + classes + 1, strata], the texts of each group and class by length; last, all texts.
        cross_products: [3, features, features], X.T @ X, where X has a row for each text. The other two are for
            cluster-robust variances: a text's copies are one cluster, and in the last so are a document's passages.
    """

    totals: pd.Series
    languages: np.ndarray
    term_counts: np.ndarray
    term_doc_freq: sparse.csr_array
    term_class_length_counts: np.ndarray
    class_words: np.ndarray
    unambiguous_doc_freq: np.ndarray
    stratum_sizes: np.ndarray
    cross_products: np.ndarray

    def __add__(self, other: "BatchCounts") -> "BatchCounts":
        return BatchCounts(*(getattr(self, field.name) + getattr(other, field.name) for field in fields(self)))


@dataclass(frozen=True)
class FeatureIndex:
    """The order of a text's features: a constant 1, then each group's presence, mentions and being dominant."""

    num_groups: int
    constant: int = 0

    def present(self, group: GroupIndex) -> GroupIndex:
        return 1 + group

    def mentions(self, group: GroupIndex) -> GroupIndex:
        return 1 + self.num_groups + group

    def dominant(self, group: GroupIndex) -> GroupIndex:
        return 1 + 2 * self.num_groups + group


def included_attributes(batch: pd.DataFrame, lexicon: Lexicon) -> np.ndarray:
    """[texts, attributes]: whether a text counts in the attribute's tests. A copy does only if its gender is new."""
    is_gender = np.array(lexicon.attributes) == GENDER
    return (batch["copy"].to_numpy() == 0)[:, None] | (batch["is_new_gender"].to_numpy()[:, None] & is_gender)


def count_batch(
    batch: pd.DataFrame, mentions: MentionCounts, lexicon: Lexicon, columns: CountColumns
) -> tuple[BatchCounts, sparse.csr_array]:
    """Count one batch, whose rows have a `document`, a `label` (-1 for none), a `weight` and a number of `copy`.

    Return its BatchCounts, and a [CountColumns, vocabulary] matrix of the number of texts that contain each word.
    """
    tokens, matches, size = mentions.tokens, mentions.matches, len(batch)
    label, document, weight, copy = (batch[name].to_numpy() for name in ("label", "document", "weight", "copy"))
    labelled, documents = np.flatnonzero(label >= 0), int(document.max()) + 1
    squares = weight**2 * (2.0 * copy + 1)  # over k copies, these add up to k squared
    design, stratum_sizes = _design_matrix(batch, mentions, lexicon, columns, squares)
    word_counts = sparse_product(design, tokens.presence)

    one = sparse.csr_array(np.ones((size, 1)))
    features = sparse.hstack([one, mentions.groups.sign(), mentions.groups, mentions.dominant], format="csr")
    scaled = sparse.diags_array(np.sqrt(squares)) @ features
    products = [scaled.T @ scaled] * 3
    if (squares != weight).any():
        products[0] = features.T @ (sparse.diags_array(weight) @ features)
    if documents < size:
        firsts = np.flatnonzero(copy == 0)
        summed = sparse_crosstab(document, np.arange(size), (documents, size)) @ scaled
        passages = sparse_crosstab(document[firsts], firsts, (documents, size)) @ tokens.presence
        products[2] = summed.T @ summed
        pairs = np.bincount(passages.indices, passages.data * (passages.data - 1.0), len(tokens.vocabulary))
        cells = np.full(len(pairs), columns.passage_pairs_column), np.arange(len(pairs))
        word_counts = word_counts + sparse.csr_array((pairs, cells), shape=word_counts.shape)

    has_term, buckets, terms = mentions.terms.sign(), len(LENGTH_BUCKETS), len(lexicon.terms)
    cells = label[labelled] * buckets + mentions.length_buckets[labelled], labelled
    by_length = sparse.csr_array((weight[labelled], cells), shape=(columns.num_classes * buckets, size))
    term_class_length_counts = (by_length @ sparse.hstack([has_term, one], format="csr")).T.toarray()
    is_clear = matches.counted & ~lexicon.terms["ambiguous"].to_numpy()[matches.term]
    clear = sparse_crosstab(matches.text[is_clear], lexicon.group_of[matches.term[is_clear]], mentions.groups.shape)
    kinds = 1, matches.counted, matches.in_name
    totals = {
        "documents": documents,
        "texts": size,
        "words": len(tokens.words),
        "common": tokens.counts[tokens.isin(lexicon.common)].sum(),
        "weight_squares": (weight.astype(float) ** 2).sum(),
        "passage_squares": (np.bincount(document) ** 2).sum(),
    }
    counts = BatchCounts(
        totals=pd.Series(totals, dtype=float),
        languages=np.array([np.bincount(mentions.languages, part, len(LANGUAGES)) for part in (None, tokens.lengths)]),
        term_counts=np.array(
            [
                weight.astype(float) @ has_term,
                *(np.bincount(matches.term, weight[matches.text] * k, terms) for k in kinds),
            ]
        ),
        term_doc_freq=(design @ has_term).T.tocsr().astype(float),
        term_class_length_counts=term_class_length_counts.reshape(terms + 1, columns.num_classes, buckets),
        class_words=np.bincount(label[labelled], (weight * tokens.lengths)[labelled], columns.num_classes),
        unambiguous_doc_freq=weight.astype(float) @ clear.sign(),
        stratum_sizes=stratum_sizes,
        cross_products=np.array([product.toarray() for product in products]),
    )
    return counts, word_counts


def _design_matrix(
    batch: pd.DataFrame, mentions: MentionCounts, lexicon: Lexicon, columns: CountColumns, squares: np.ndarray
) -> tuple[sparse.csr_array, np.ndarray]:
    """[CountColumns, texts], each text's weight in each subset; and the `stratum_sizes`."""
    label, weight = batch["label"].to_numpy(), batch["weight"].to_numpy()
    stratum = np.minimum(4 * np.log2(np.maximum(mentions.tokens.lengths, 1)), NUM_STRATA - 1).astype(int)
    row, group = mentions.dominant.tocoo().coords
    is_included = included_attributes(batch, lexicon)[row, lexicon.attribute_of[group]]
    labelled, firsts = np.flatnonzero(label >= 0), np.flatnonzero(batch["copy"] == 0)
    text = np.concatenate([row[is_included], labelled, firsts])
    category = np.concatenate(
        [group[is_included], columns.num_groups + label[labelled], np.full(len(firsts), columns.all_texts_column)]
    )
    factor_of = np.append(
        lexicon.attribute_of, [*[columns.label_factor] * columns.num_classes, columns.all_texts_factor]
    )
    in_stratum = columns.stratum_columns(0).start + factor_of[category] * NUM_STRATA + stratum[text]
    subsets = np.concatenate([category, in_stratum, np.full(len(labelled), columns.label_squares_column)])
    values = np.concatenate([weight[text], weight[text], squares[labelled]])
    cells = subsets.astype(np.int32), np.concatenate([text, text, labelled]).astype(np.int32)
    design = sparse.csr_array((values, cells), shape=(columns.label_squares_column + 1, len(batch)))
    sizes = np.bincount(
        category * NUM_STRATA + stratum[text], weight[text], (columns.all_texts_column + 1) * NUM_STRATA
    )
    return design, sizes.reshape(-1, NUM_STRATA)
