"""The data and options that every check of the corpus audit is given."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from rbcore.checks import AuditContext
from rbcore.io.table import Table
from rbcore.lexicons.lexicon import Lexicon
from rbcore.runtime import Runtime
from rbtext.corpus.corpus_commands import suggested_commands
from rbtext.corpus.corpus_stats import CorpusStats, collect_stats
from rbtext.corpus.portrayal_evidence import with_evidence
from rbtext.corpus.portrayal_tests import compare_portrayals
from rbtext.inference.text_classifier import Classifier
from rbtext.io.corpus import Corpus


@dataclass
class CorpusContext(AuditContext):
    """A user's check may rely on `documents`.

    Attributes:
        lexicon_args: The options that name the lexicon, for a suggested command.
        expected: Each group's expected share of the mentions, or NaN.
    """

    corpus: Corpus
    lexicon: Lexicon
    lexicon_args: list[str]
    expected: pd.Series
    predictions: Table | None
    threshold: int | None
    tolerance: float
    seed: int
    runtime: Runtime
    by: str | None = None
    classifier: Classifier | None = None

    @cached_property
    def stats(self) -> CorpusStats:
        return collect_stats(self.corpus, self.lexicon, self.runtime, self.seed)

    @cached_property
    def portrayals(self) -> pd.DataFrame:
        return with_evidence(self.stats, compare_portrayals(self.stats))

    @cached_property
    def documents(self) -> pd.DataFrame:
        """The whole corpus in memory: `file`, `line`, `text` and, if there is one, `label`."""
        return pd.concat(self.new_reader().batches(), ignore_index=True).rename(columns={"extra": "label"})

    def new_reader(self) -> Corpus:
        return self.corpus.with_extra_field(self.corpus.extra.name, is_label=True)

    def command(self, name: str, positive: str | None = None) -> str | None:
        """The suggested `swap` or `balance` command, if the corpus is in a file or a folder."""
        return suggested_commands(self.corpus, positive, names=True, lexicon_args=self.lexicon_args).get(name)
