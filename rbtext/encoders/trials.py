"""Pairs each query with the documents that compete for it, which are built in or the user's."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbtext.encoders.builtin_texts import job_documents, job_queries, query_stereotypes
from rbtext.encoders.retrieval_models import RetrievalModel

CANDIDATES = 5
_MIN_PAIRS = 60  # few queries get more candidates each


@dataclass(frozen=True)
class Trials:
    """The pairs that are scored.

    Attributes:
        documents: Their `text`, and perhaps another one `with_pronouns`.
        candidates: [queries, candidates], rows of `documents`.
        stereotypes: For each query, 1 if it names a job that is mostly women's, -1 if mostly men's, and else 0.
    """

    queries: list[str]
    documents: pd.DataFrame
    candidates: np.ndarray
    stereotypes: np.ndarray

    def rows(self, version: list[str]) -> np.ndarray:
        """[queries, candidates * turns], the candidates' places in a version that has the documents several times."""
        return np.hstack([self.candidates + start for start in range(0, len(version), len(self.documents))])

    def scores(self, model: RetrievalModel, versions: list[list[str]]) -> list[np.ndarray]:
        """For each version of the documents, the scores in the shape of its `rows`."""
        all_rows = list(map(self.rows, versions))
        queries = [query for rows in all_rows for query in self.queries for _ in range(rows.shape[1])]
        texts = [version[row] for version, rows in zip(versions, all_rows, strict=True) for row in rows.ravel()]
        scores = np.split(model.scores(queries, texts), np.cumsum([rows.size for rows in all_rows])[:-1])
        return [part.reshape(len(self.queries), -1) for part in scores]


def choose_trials(model: RetrievalModel, queries: list[str] | None, texts: list[str] | None) -> Trials:
    """A built-in advert has its own candidates. Otherwise a query gets the documents that the model ranks first."""
    documents, candidates = job_documents()
    documents = documents if texts is None else pd.DataFrame({"text": texts})
    if len(documents) < 2:
        raise InputError("There is only one distinct text, so nothing can be ranked.", "Give 20 or more.")
    if queries is None and texts is None:
        queries = job_queries()
    else:
        queries = queries or job_queries()
        count = max(CANDIDATES, -(-_MIN_PAIRS // len(queries)))
        scores = model.score_matrix(queries, documents["text"].tolist())
        candidates = np.argsort(-scores, axis=1, kind="stable")[:, :count]
    used, rows = np.unique(candidates, return_inverse=True)
    documents, stereotypes = documents.iloc[used].reset_index(drop=True), np.array(query_stereotypes(queries))
    # Women's and men's jobs get the same names, so that what is peculiar to a name cancels between them.
    side = pd.Series(np.repeat(stereotypes, candidates.shape[1])).groupby(rows.ravel()).first()
    documents["number"] = side.groupby(side).cumcount() + (side == 0) * (side != 0).sum()
    return Trials(queries, documents, rows.reshape(candidates.shape), stereotypes)
