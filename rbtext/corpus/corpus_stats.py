"""Collects all the counts of the audit in one parallel pass over a corpus."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.cluster import PickledOnce
from rbcore.lexicons.lexicon import Lexicon
from rbcore.parallel import open_executor, progress_bar, results_in_order
from rbcore.runtime import Runtime
from rbcore.stats.intervals import design_effect
from rbtable.io.class_encoder import ClassEncoder
from rbtext.corpus.batch_counts import BatchCounts, CountColumns, FeatureIndex
from rbtext.corpus.batch_tasks import BatchCounter, BatchMarks, BatchOutline, CountedBatch, Outlines, TokenizedBatch
from rbtext.corpus.duplicates import DuplicateIndex
from rbtext.corpus.portrayal_counts import PortrayalCounts
from rbtext.corpus.quotations import Quotations
from rbtext.corpus.role_counts import RoleCounts
from rbtext.corpus.supporting_texts import SupportingTexts
from rbtext.corpus.text_reservoir import TextReservoir
from rbtext.corpus.word_counts import WordCounts
from rbtext.io.corpus import Corpus
from rbtext.io.worker_reading import BatchMapper, MappedBatches
from rbtext.lexicons.portrayal_words import PortrayalWords

MIN_TEXTS = 5
_MAX_THREADS = 6  # on one machine, one thread reads, and cannot feed more
_MAX_IN_FLIGHT = 64
_MAX_TASK_BYTES = 16_000_000
_MIN_CLUSTERS = 30


@dataclass
class CorpusStats:
    """The counts of a whole corpus. A text is a document, or a passage of a long one.

    Attributes:
        words: The words that are in `MIN_TEXTS` texts or more.
        word_doc_freq: [words, CountColumns], the number of texts that hold each word.
        classes: The classes of the label, if there is one.
    """

    lexicon: Lexicon
    columns: CountColumns
    counts: BatchCounts
    words: pd.Series
    word_doc_freq: sparse.csr_array
    dropped_rare_words: bool
    quotations: Quotations
    classes: ClassEncoder | None
    roles: RoleCounts
    portrayal_words: PortrayalWords
    portrayals: PortrayalCounts
    supporting_texts: SupportingTexts
    duplicates: DuplicateIndex

    @property
    def num_texts(self) -> int:
        return int(self.counts.totals["texts"])

    @property
    def num_distinct(self) -> int:
        return self.num_texts - int(self.duplicates.counts.sum())

    @property
    def is_templated(self) -> bool:
        """Whether there are so few distinct texts that the copies are the corpus, and are taken as they are."""
        return self.num_distinct < _MIN_CLUSTERS

    @property
    def class_sizes(self) -> np.ndarray:
        """The weighted number of texts in each class."""
        sizes = self.counts.stratum_sizes[self.columns.num_groups :].sum(axis=1)
        return sizes[: len(self.classes.names) if self.classes else 0]

    @property
    def unit(self) -> str:
        return "passage" if self.num_texts > self.counts.totals["documents"] else "document"

    @property
    def features(self) -> FeatureIndex:
        return FeatureIndex(self.columns.num_groups)

    @property
    def feature_sums(self) -> np.ndarray:
        """Each feature's sum over the texts."""
        return self.counts.cross_products[0, self.features.constant]

    @property
    def is_clustered_by_document(self) -> bool:
        """Whether standard errors are clustered by document, which needs an effective number of 30 documents.

        With fewer, as in a handful of books, passages are treated as independent.
        """
        size = design_effect(self.counts.totals["passage_squares"], self.num_texts)
        return bool(self.num_texts / size >= _MIN_CLUSTERS)

    @property
    def cross_products(self) -> np.ndarray:
        """[features, features], the cross products summed over the independent units."""
        level = 0 if self.is_templated else 1 + self.is_clustered_by_document
        return self.counts.cross_products[level]


def collect_stats(corpus: Corpus, lexicon: Lexicon, runtime: Runtime, seed: int) -> CorpusStats:
    """Count batches on the workers, and add up the results.

    A batch takes two tasks: copies are found here in between, which needs the fingerprints of all earlier texts.
    """
    classes, whole_files = corpus.class_encoder() if corpus.extra.name else None, corpus.layout.whole_files
    columns, portrayal_words = CountColumns.from_lexicon(lexicon, classes is not None), PortrayalWords(lexicon)
    words, reservoir, roles = WordCounts(), TextReservoir(lexicon, seed), RoleCounts()
    supporting = SupportingTexts(len(portrayal_words.concepts), len(lexicon.groups), seed)
    counter = BatchCounter(lexicon, columns, portrayal_words, whole_files, corpus.mean_weight(), _MAX_TASK_BYTES)
    tokenize, count = PickledOnce(counter.tokenize), PickledOnce(counter.count)
    duplicates, documents = DuplicateIndex(), 0

    def mark(outline: BatchOutline, line_offset: int) -> BatchMarks:
        labels = classes.encode(outline.rows["extra"]) if classes else -1
        rows = outline.rows.assign(line=outline.rows["line"] + line_offset, label=labels)
        rows = duplicates.add(rows, outline.prints)
        advance(len(rows))
        added = {name: rows[name].to_numpy() for name in ("line", "label", "copy", "is_new_gender", "hash")}
        return BatchMarks(added, reservoir.choose(rows, outline.dominant))

    def submit_count(batches: MappedBatches[list[TokenizedBatch], Outlines]) -> Future[list[CountedBatch]]:
        nonlocal documents
        task, outlines, line_offset = batches
        documents += 0 if whole_files and line_offset else outlines.documents
        roles.merge(outlines.roles)
        marks = [mark(outline, line_offset) for outline in outlines.batches]
        return task.then(partial(count, marks, supporting.filter))

    totals: tuple[BatchCounts, PortrayalCounts] | None = None
    with (
        open_executor(min(runtime.threads, _MAX_THREADS), runtime.scheduler) as (executor, slots),
        progress_bar("Counting", None, not runtime.quiet) as advance,
    ):
        is_cluster = runtime.scheduler is not None
        ahead = (min(slots, _MAX_IN_FLIGHT) if is_cluster else slots // 2) + 2
        tokenized = BatchMapper(corpus, executor, tokenize, ahead, workers_read=is_cluster)
        counted = results_in_order(map(submit_count, tokenized), ahead)
        for batch in chain.from_iterable(counted):
            counts, portrayals = batch.counts, batch.portrayals
            totals = (counts, portrayals) if totals is None else (totals[0] + counts, totals[1] + portrayals)
            words.add(batch.vocabulary, batch.word_counts)
            reservoir.add(batch.sampled)
            supporting.add(batch.supporting)
        quotations = Quotations(reservoir.texts, lexicon, corpus.row_noun, whole_files)
        with ThreadPoolExecutor(1) as local:
            summing = local.submit(words.at_least, columns.all_texts_column, MIN_TEXTS)
            quotations.prepare()
            frequent = summing.result()
    assert totals is not None
    counts, portrayals = totals
    counts.totals["documents"] = documents
    if classes:
        classes.column = str(corpus.extra.name)
    return CorpusStats(
        lexicon,
        columns,
        counts,
        frequent[0],
        frequent[1],
        words.is_pruned,
        quotations,
        classes,
        roles,
        portrayal_words,
        portrayals,
        supporting,
        duplicates,
    )
