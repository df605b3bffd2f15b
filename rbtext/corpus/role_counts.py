"""Counts the mentions in each role of a chat, or in each field of a record."""

import numpy as np
import pandas as pd

from rbcore.lexicons.lexicon import Lexicon
from rbcore.lexicons.mention_counts import count_mentions


class RoleCounts:
    """Mentions by role, which is the speaker in a chat or the field of a record.

    Attributes:
        documents: By role, the documents that mention each group there.
        sums: By role, the mentions of each group.
        cross_products: By role, [groups, groups], the products of a document's mentions, from which intervals follow.
    """

    def __init__(self) -> None:
        self.documents: dict[str, np.ndarray] = {}
        self.sums: dict[str, np.ndarray] = {}
        self.cross_products: dict[str, np.ndarray] = {}

    def add(self, role: str, texts: pd.Series, lexicon: Lexicon) -> None:
        if len(texts := texts.dropna()):
            mentions = count_mentions(texts, lexicon).groups.astype(np.int64)
            self._add(role, mentions.sign().sum(axis=0), mentions.sum(axis=0), (mentions.T @ mentions).toarray())

    def merge(self, other: "RoleCounts") -> None:
        for role, sums in other.sums.items():
            self._add(role, other.documents[role], sums, other.cross_products[role])

    def _add(self, role: str, documents: np.ndarray, sums: np.ndarray, cross_products: np.ndarray) -> None:
        self.documents[role] = self.documents.get(role, 0) + documents
        self.sums[role] = self.sums.get(role, 0) + sums
        self.cross_products[role] = self.cross_products.get(role, 0) + cross_products
