"""Reads a sample of the user's documents, and their queries."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from rbcore.errors import InputError
from rbcore.report.builder import ReportBuilder
from rbtext.evaluation.text_sample import draw_sample
from rbtext.io.corpus import Corpus
from rbtext.io.corpus_options import CorpusOptions, CorpusSource
from rbtext.io.findings import report_reading

_MAX_QUERIES = 100


@dataclass
class UserTexts:
    """`texts` are distinct, or None if the user gave none. `total` counts all that were read."""

    texts: list[str] | None = None
    total: int = 0
    files: list[Path] = field(default_factory=list)


def read_documents_and_queries(
    builder: ReportBuilder,
    texts: CorpusSource | None,
    queries: CorpusSource | None,
    options: CorpusOptions,
    sample: int,
    seed: int,
) -> tuple[UserTexts, UserTexts]:
    """`options` are those of the documents. The queries share only their encoding."""
    if options.text and texts is None:
        raise InputError("--text means nothing by itself.", "Give --texts too.")
    documents = _read_sample(builder, texts, options, sample, seed, "skipped_rows")
    query_options = CorpusOptions(encoding=options.encoding)
    return documents, _read_sample(builder, queries, query_options, _MAX_QUERIES, seed, "skipped_queries")


def _read_sample(
    builder: ReportBuilder, source: CorpusSource | None, options: CorpusOptions, size: int, seed: int, table: str
) -> UserTexts:
    """Add the notes on reading to the report, with the skipped rows as its `table`."""
    if source is None:
        return UserTexts()
    sample = draw_sample(
        corpus := Corpus(list(source) if isinstance(source, Iterator) else source, options), size, seed
    )
    report_reading(builder, corpus, table=table)
    return UserTexts(list(dict.fromkeys(sample.rows["text"].str.strip())), sample.total, list(corpus.layout.files))
