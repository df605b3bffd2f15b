"""The two tasks that a worker does on each batch of the audit. Between them, the batch and its tokens stay there."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.lexicons.lexicon import Lexicon
from rbcore.lexicons.mention_counts import MentionCounts, count_mentions
from rbtext.corpus.batch_counts import BatchCounts, CountColumns, count_batch, included_attributes
from rbtext.corpus.duplicates import Fingerprints, fingerprint
from rbtext.corpus.mention_windows import mention_windows
from rbtext.corpus.passages import cut_long_documents, text_sizes
from rbtext.corpus.portrayal_counts import PortrayalCounts, count_portrayals, unit_presence
from rbtext.corpus.role_counts import RoleCounts
from rbtext.corpus.supporting_texts import SupportingCandidates, SupportingFilter
from rbtext.corpus.word_counts import compact
from rbtext.io.corpus import ROLE_PREFIX
from rbtext.lexicons.portrayal_words import PortrayalWords


@dataclass
class TokenizedBatch:
    rows: pd.DataFrame
    mentions: MentionCounts

    def __sizeof__(self) -> int:
        """Dask goes by this to leave large data on its worker."""
        return int(self.rows["size"].sum()) + 10 * len(self.mentions.tokens.words)


@dataclass
class BatchOutline:
    """What it takes to find copies and draw the sample. `rows` has `file`, `line`, `size` and perhaps `extra`."""

    rows: pd.DataFrame
    prints: Fingerprints
    dominant: sparse.csr_array


@dataclass
class Outlines:
    """Of consecutive batches. `documents` counts those that start in them, if their lines count from the file's top."""

    batches: list[BatchOutline]
    roles: RoleCounts
    documents: int


@dataclass
class BatchMarks:
    """What depends on earlier batches: `columns` to add to the rows, and the rows that are `sampled` for quoting."""

    columns: dict[str, np.ndarray]
    sampled: np.ndarray


@dataclass
class CountedBatch:
    """`word_counts` is [CountColumns, vocabulary]."""

    counts: BatchCounts
    portrayals: PortrayalCounts
    vocabulary: pd.Index
    word_counts: sparse.csr_array
    sampled: pd.DataFrame
    supporting: SupportingCandidates


@dataclass
class BatchCounter:
    """The settings that both tasks need. A batch whose texts pass `max_bytes` is cut into several."""

    lexicon: Lexicon
    columns: CountColumns
    portrayal_words: PortrayalWords
    whole_files: bool
    mean_weight: float
    max_bytes: int

    def tokenize(self, batches: list[pd.DataFrame]) -> tuple[list[TokenizedBatch], Outlines]:
        tokenized, outlines = [], Outlines([], RoleCounts(), 0)
        for batch in batches:
            outlines.documents += int((batch["line"] == 1).sum()) if self.whole_files else len(batch)
            roles = batch.columns[batch.columns.str.startswith(ROLE_PREFIX)]
            for column in roles:
                outlines.roles.add(column.removeprefix(ROLE_PREFIX), batch[column], self.lexicon)
            for rows in self._texts(batch.drop(columns=roles)):
                mentions = count_mentions(rows["text"], self.lexicon)
                tokenized.append(TokenizedBatch(rows.drop(columns="extra", errors="ignore"), mentions))
                outline = rows.filter(["file", "line", "size", "extra"])
                outlines.batches.append(BatchOutline(outline, fingerprint(mentions, self.lexicon), mentions.dominant))
        return tokenized, outlines

    def count(
        self, marks: list[BatchMarks], supporting: SupportingFilter, batches: list[TokenizedBatch]
    ) -> list[CountedBatch]:
        return [self._count(batch, own, supporting) for batch, own in zip(batches, marks, strict=True)]

    def _texts(self, batch: pd.DataFrame) -> list[pd.DataFrame]:
        """A labelled row is never cut into passages."""
        batch = batch.assign(weight=batch.get("weight", 1.0) / self.mean_weight, document=batch.index)
        batch = batch if self.columns.num_classes else cut_long_documents(batch, self.whole_files)
        batch["size"] = text_sizes(batch["text"])
        starts = np.flatnonzero(np.diff(batch["size"].cumsum() // self.max_bytes)) + 1
        parts = (batch.iloc[rows[0] : rows[-1] + 1] for rows in np.split(np.arange(len(batch)), starts))
        return [part.assign(document=pd.factorize(part["document"])[0]) for part in parts]

    def _count(self, batch: TokenizedBatch, marks: BatchMarks, supporting: SupportingFilter) -> CountedBatch:
        lexicon, words, mentions = self.lexicon, self.portrayal_words, batch.mentions
        rows = batch.rows.assign(**marks.columns)
        windows = mention_windows(mentions, lexicon, words, included_attributes(rows, lexicon))
        presence = unit_presence(windows, len(words.concepts))
        portrayals = count_portrayals(rows, windows, presence, len(lexicon.groups))
        concept, unit = presence.tocoo().coords
        candidates = supporting.select(rows, concept * len(lexicon.groups) + windows.group[unit], windows.text[unit])
        counts, word_counts = count_batch(rows, mentions, lexicon, self.columns)
        vocabulary = mentions.tokens.vocabulary
        # Most words are then in copies alone, and need not be summed.
        if (rows["copy"] > 0).mean() > 0.5 and not self.columns.num_classes:
            used = np.flatnonzero(np.bincount(word_counts.indices))
            vocabulary, word_counts = vocabulary[used], word_counts[:, used]
        return CountedBatch(counts, portrayals, vocabulary, compact(word_counts), rows.iloc[marks.sampled], candidates)
