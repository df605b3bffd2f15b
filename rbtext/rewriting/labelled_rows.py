"""The identity terms, length bucket and class of each row of a labelled corpus."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.lexicons.lexicon import Lexicon
from rbcore.lexicons.mention_counts import LENGTH_BUCKETS, count_mentions
from rbcore.names import normalize_text
from rbtable.io.class_encoder import ClassEncoder


@dataclass
class LabelledRows:
    """`terms` is [rows, terms], 1 where a row holds a term. `text_hashes` identify repeated texts."""

    terms: sparse.csr_array
    buckets: np.ndarray
    labels: np.ndarray
    lines: np.ndarray
    text_hashes: np.ndarray

    @classmethod
    def of(cls, batch: pd.DataFrame, labels: np.ndarray, lexicon: Lexicon) -> "LabelledRows":
        mentions = count_mentions(batch["text"], lexicon)
        text_hashes = np.array([hash(normalize_text(text)) for text in batch["text"].tolist()], np.int64)
        return cls(mentions.terms.sign(), mentions.length_buckets, labels, batch["line"].to_numpy(), text_hashes)

    @classmethod
    def read(cls, batches: Iterable[pd.DataFrame], classes: ClassEncoder, lexicon: Lexicon) -> "LabelledRows":
        """A row without a label has -1."""
        return cls.joined([cls.of(batch, classes.encode(batch["extra"]), lexicon) for batch in batches])

    @classmethod
    def joined(cls, parts: list["LabelledRows"]) -> "LabelledRows":
        terms, *arrays = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(sparse.vstack(terms, format="csr"), *map(np.concatenate, arrays))

    def take(self, rows: np.ndarray) -> "LabelledRows":
        return LabelledRows(*(values[rows] for values in vars(self).values()))

    def cells(self, positive: int, weights: np.ndarray | float = 1.0) -> np.ndarray:
        """[outside or inside the class, terms, length buckets]: the rows, or the sum of their weights."""
        size, rows = len(LENGTH_BUCKETS), len(self.labels)
        indices = (self.labels == positive) * size + self.buckets, np.arange(rows)
        design = sparse.csr_array((np.broadcast_to(weights, rows), indices), shape=(2 * size, rows))
        return (design @ self.terms).toarray().reshape(2, size, -1).transpose(0, 2, 1)
