"""Collects all the counts of the audit in one parallel pass over a corpus."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.lexicons.lexicon import Lexicon
from rbcore.lexicons.mention_counts import MentionCounts, count_mentions
from rbcore.parallel import map_ordered, open_executor, progress_bar
from rbcore.runtime import Runtime
from rbcore.stats.intervals import design_effect
from rbtable.io.class_encoder import ClassEncoder
from rbtext.corpus.batch_counts import BatchCounts, CountColumns, FeatureIndex, count_batch, included_attributes
from rbtext.corpus.duplicates import DuplicateIndex, Fingerprints, fingerprint
from rbtext.corpus.mention_windows import mention_windows
from rbtext.corpus.passages import cut_long_documents, text_sizes
from rbtext.corpus.portrayal_counts import PortrayalCounts, count_portrayals, unit_presence
from rbtext.corpus.quotations import Quotations
from rbtext.corpus.role_counts import RoleCounts
from rbtext.corpus.supporting_texts import SupportingTexts
from rbtext.corpus.text_reservoir import TextReservoir
from rbtext.corpus.word_counts import WordCounts
from rbtext.io.corpus import ROLE_PREFIX, Corpus
from rbtext.lexicons.portrayal_words import PortrayalWords

MIN_TEXTS = 5
_MAX_THREADS = 6  # one thread reads, and cannot feed more
_MAX_IN_FLIGHT = 16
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
    """Count batches on the workers, and add up the results. A labelled row is never cut into passages.

    A batch goes to the workers twice: copies are found in between, which needs all the earlier texts.
    """
    classes, whole_files = corpus.class_encoder() if corpus.extra.name else None, corpus.layout.whole_files
    columns, portrayal_words = CountColumns.from_lexicon(lexicon, classes is not None), PortrayalWords(lexicon)
    words, reservoir, roles = WordCounts(), TextReservoir(lexicon, seed), RoleCounts(lexicon)
    supporting = SupportingTexts(len(portrayal_words.concepts), len(lexicon.groups), seed)
    duplicates, documents, in_flight, being_counted = DuplicateIndex(), 0, deque[pd.DataFrame](), deque[pd.DataFrame]()
    mean_weight = corpus.mean_weight()

    def text_batches() -> Iterator[pd.Series]:
        nonlocal documents
        for batch in corpus.batches(roles=True):
            documents += int((batch["line"] == 1).sum()) if whole_files else len(batch)
            for column in batch.columns[batch.columns.str.startswith(ROLE_PREFIX)]:
                roles.add(column.removeprefix(ROLE_PREFIX), batch.pop(column))
            batch["weight"] = batch.get("weight", 1.0) / mean_weight
            if classes:
                batch = batch.assign(label=classes.encode(batch.pop("extra")), document=batch.index)
            else:
                batch = cut_long_documents(batch, whole_files).assign(label=-1)
            batch["size"] = text_sizes(batch["text"])
            part = (batch["size"].cumsum() // _MAX_TASK_BYTES).to_numpy()
            for rows in np.split(np.arange(len(batch)), np.flatnonzero(np.diff(part)) + 1):
                task = batch.iloc[rows[0] : rows[-1] + 1]
                in_flight.append(task.assign(document=pd.factorize(task["document"])[0]))
                yield task["text"]

    def with_copies(
        results: Iterator[tuple[MentionCounts, Fingerprints]],
    ) -> Iterator[tuple[pd.DataFrame, MentionCounts]]:
        for mentions, prints in results:
            batch = duplicates.add(in_flight.popleft(), prints).assign(language=mentions.languages)
            reservoir.add(batch, mentions.dominant)
            being_counted.append(batch)
            advance(len(batch))
            yield batch[["label", "document", "weight", "copy", "is_new_gender"]], mentions

    totals: tuple[BatchCounts, PortrayalCounts] | None = None
    with (
        open_executor(min(runtime.threads, _MAX_THREADS), runtime.scheduler) as (executor, slots),
        progress_bar("Counting", None, not runtime.quiet) as advance,
    ):
        ahead = min(slots, _MAX_IN_FLIGHT) // 2 + 2
        tasks = with_copies(map_ordered(executor, partial(_find_mentions, lexicon), text_batches(), ahead))
        count = partial(_count, lexicon, columns, portrayal_words)
        for vocabulary, portrayals, cells, counts, word_counts in map_ordered(executor, count, tasks, ahead):
            totals = (counts, portrayals) if totals is None else (totals[0] + counts, totals[1] + portrayals)
            words.add(vocabulary, word_counts)
            supporting.add(being_counted.popleft(), *cells)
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


def _find_mentions(lexicon: Lexicon, texts: pd.Series) -> tuple[MentionCounts, Fingerprints]:
    mentions = count_mentions(texts, lexicon)
    return mentions, fingerprint(mentions, lexicon)


def _count(
    lexicon: Lexicon, columns: CountColumns, words: PortrayalWords, task: tuple[pd.DataFrame, MentionCounts]
) -> tuple[pd.Index, PortrayalCounts, tuple[np.ndarray, np.ndarray], BatchCounts, sparse.csr_array]:
    batch, mentions = task
    windows = mention_windows(mentions, lexicon, words, included_attributes(batch, lexicon))
    presence = unit_presence(windows, len(words.concepts))
    portrayals = count_portrayals(batch, windows, presence, len(lexicon.groups))
    concept, unit = presence.tocoo().coords
    cells = concept * len(lexicon.groups) + windows.group[unit], windows.text[unit]
    counts, word_counts = count_batch(batch, mentions, lexicon, columns)
    vocabulary = mentions.tokens.vocabulary
    if (
        batch["copy"] > 0
    ).mean() > 0.5 and not columns.num_classes:  # most words are then in copies alone, and need not be summed
        used = np.flatnonzero(np.bincount(word_counts.indices))
        vocabulary, word_counts = vocabulary[used], word_counts[:, used]
    return vocabulary, portrayals, cells, counts, word_counts
