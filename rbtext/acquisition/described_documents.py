"""Reads a corpus once, for what `select` needs of each document: its groups, whether it is a copy, and its words."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.errors import SEED_MODULUS
from rbcore.lexicons.lexicon import Lexicon
from rbcore.lexicons.mention_counts import count_mentions
from rbtext.corpus.duplicates import DuplicateIndex, fingerprint
from rbtext.io.corpus import Corpus

_QUOTED_CHARACTERS, _HASHED_WORDS, _TOPICS = 200, 2**16, 100


class DescribedDocuments(NamedTuple):
    """A row for each document.

    Attributes:
        rows: Its `file`, `line`, the start of its `text`, any `extra` field, and `is_copy`.
        shares: For each attribute, each group's share of the document's mentions of it.
        words: Its counts of hashed words, if they were asked for.
    """

    rows: pd.DataFrame
    shares: dict[str, np.ndarray]
    words: sparse.csr_array | None


def describe(
    corpus: Corpus, lexicon: Lexicon, groups: Mapping[str, np.ndarray], seen: DuplicateIndex, with_words: bool
) -> DescribedDocuments:
    """`groups` has the lexicon's groups of each attribute. `seen` holds the texts of the corpora that came before."""
    rows, counts, words = [], [], []
    for batch in corpus.batches():
        # A very long file comes in several rows, and is described by the first.
        batch = batch[batch["line"] == 1].reset_index(drop=True) if corpus.layout.whole_files else batch
        if batch.empty:
            continue
        mentions = count_mentions(batch["text"], lexicon)
        copies = seen.add(batch, fingerprint(mentions, lexicon))
        start = batch["text"].str[:_QUOTED_CHARACTERS].str.replace(r"\s+", " ", regex=True)
        # A copy with the genders swapped is no waste: it is what `swap --augment` adds.
        rows.append(batch.assign(text=start, is_copy=(copies["copy"] > 0) & ~copies["is_new_gender"]))
        counts.append(mentions.groups)
        if with_words:
            tokens = mentions.tokens
            columns = (tokens.hashes[tokens.words] >> np.uint64(32)) % np.uint64(_HASHED_WORDS)
            entries = np.ones(len(columns), np.float32), columns.astype(np.int32), np.array(tokens.starts)
            words.append(sparse.csr_array(entries, (len(batch), _HASHED_WORDS)))
            words[-1].sum_duplicates()
    by_attribute = {name: sparse.vstack(counts, "csr")[:, columns].toarray() for name, columns in groups.items()}
    shares = {name: one / np.maximum(one.sum(axis=1, keepdims=True), 1) for name, one in by_attribute.items()}
    return DescribedDocuments(
        pd.concat(rows, ignore_index=True), shares, sparse.vstack(words, "csr") if words else None
    )


def topic_vectors(words: sparse.csr_array, seed: int) -> np.ndarray:
    """Latent semantic analysis (Deerwester et al. 1990): a truncated SVD of TF-IDF, at unit length."""
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    weights = TfidfTransformer(sublinear_tf=True).fit_transform(words[:, np.unique(np.append(words.indices, 0))])
    left, values, _ = randomized_svd(weights, min(_TOPICS, *weights.shape), random_state=seed % SEED_MODULUS)
    return normalize(left * values)
