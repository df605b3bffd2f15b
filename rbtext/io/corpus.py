"""Reads a corpus of any layout as a stream of batches of documents."""

import re
from collections.abc import Iterable, Iterator, Mapping
from copy import copy, deepcopy
from dataclasses import replace
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbcore.io.table import EMPTY_ROW, Table
from rbcore.io.table_reader import open_table_file, table_batches
from rbcore.names import find_column, split_names
from rbcore.wording import listed
from rbtable.io.class_encoder import ClassEncoder
from rbtable.io.label_rules import LabelRule, depends_on_other_rows, distinct_labels, label_rule
from rbtext.io.corpus_layout import detect_layout
from rbtext.io.corpus_options import CorpusOptions, CorpusSource
from rbtext.io.document_joiner import DocumentJoiner
from rbtext.io.escapes import breaks_at_backslashes, unescaped
from rbtext.io.extra_field import ExtraField
from rbtext.io.memory_corpus import memory_frames, memory_splits
from rbtext.io.partitions import Partition
from rbtext.io.plain_text import plain_frames
from rbtext.io.skip_log import NO_TEXT, OTHER_ROLE, SkipLog
from rbtext.io.text_fields import TextFields

ROLE_PREFIX = "role "
_ESCAPE_SAMPLE = 5000


class Corpus:
    """A corpus that is read lazily: only its layout is detected until `batches` is called.

    Args:
        extra: A field to read with the text, such as the label. For text files, `folder` is each file's folder.
        is_label: Whether that field is a label, whose -1, NA and scores are interpreted by a `LabelRule`.
        optional: Whether the named fields may be absent, as in a pool that is laid out unlike its corpus.
        weight: A field of sample weights, which the batches then have as `weight`.

    Attributes:
        row_noun: Whether the `line` of a batch counts lines, rows or records.
        label_rule: The rule for all the labels, if it took more than one batch to determine.
        has_text: Whether a document has been read.
    """

    def __init__(
        self,
        source: CorpusSource,
        options: CorpusOptions | None = None,
        extra: str | None = None,
        is_label: bool = True,
        optional: bool = False,
        weight: str | None = None,
    ) -> None:
        options = options or CorpusOptions()
        self.layout = layout = detect_layout(source, options, extra or weight, optional)
        if optional and not (layout.is_table or layout.is_folder):
            options, extra = CorpusOptions(encoding=options.encoding), None
        self.source, self.options, self._is_label, self._optional = source, options, is_label, optional
        self.name, self.row_noun = (str(layout.path), "line") if layout.path else ("The corpus", "row")
        if options.role and not layout.is_table:
            raise InputError(f"{self.name} is plain text, which has no roles.", "Leave --role out.")
        self.fields, self.extra, self.skipped = TextFields(options.text), ExtraField(extra), SkipLog()
        if weight and not layout.is_table:
            raise InputError(f"{self.name} is plain text, which has no column of weights.", "Leave --weight out.")
        self.weight = ExtraField(weight)
        self.columns: list[str] = []
        self.label_rule: LabelRule | None = None
        self.has_text = False
        self._joiner = DocumentJoiner(self.fields, split_names(options.role, ()))
        self._bare_backslashes: bool | None = None
        for path in layout.other_files:
            self.skipped.add("not a table" if layout.is_table else "not a text file", layout.file_name(path))

    @property
    def text_option(self) -> str | None:
        """The text fields so far, as `--text` would name them."""
        return ",".join(self.fields.names) or None

    def class_encoder(self) -> ClassEncoder:
        return ClassEncoder(str(self.extra.name), code_names=self.extra.code_names)

    def with_extra_field(self, name: str | None, is_label: bool = False) -> "Corpus":
        """A new reader of the same documents, with another extra field."""
        return Corpus(self.source, self.options, name, is_label)

    def worker_copy(self) -> "Corpus":
        """A small copy that knows what this reader has learned, to read partitions of its files in another process."""
        layout, reader = self.layout, copy(self)
        assert layout.path is not None
        reader.layout = replace(layout, path=layout.path.absolute(), files=[], other_files=[])
        reader.source, reader.skipped = iter(()), SkipLog()  # as with an iterator, it cannot read the whole again
        reader = deepcopy(reader)
        reader.fields.drop_sampled_values()
        return reader

    def learned_state(self) -> object:
        """A value that changes whenever reading detects something that could affect how later rows are read."""
        detectors = [vars(field) for field in (self.fields, self.extra, self.weight)]
        roles = self._joiner.roles, self._joiner.has_roles
        return deepcopy((detectors, roles, self.columns, self.label_rule, self._bare_backslashes, self.layout.notes))

    def mean_weight(self) -> float:
        """The mean of the sample weights, or 1 without any. This reads the corpus again."""
        if not self.weight.name:
            return 1.0
        reader = Corpus(self.source, self.options, self.extra.name, self._is_label, weight=self.weight.name)
        total, count = np.sum([(batch["weight"].sum(), len(batch)) for batch in reader.batches(raw=True)], axis=0)
        if not total:
            raise InputError(f"Every weight in column {reader.weight.name!r} is 0.", "Give a column of sample weights.")
        return float(total / count)

    def distinct_extra_values(self) -> pd.Series:
        """The values of the extra field, as they are written. This reads the corpus again."""
        reader = self.with_extra_field(self.extra.name)
        frames = (frame for _, frame in reader.named_frames())
        return pd.concat([distinct_labels(reader.extra.cells(frame)) for frame in frames]).rename(self.extra.name)

    def batches(self, raw: bool = False, roles: bool = False, records: bool = False) -> Iterator[pd.DataFrame]:
        """Frames of `file`, `line`, `text` and perhaps `extra`. A very long file comes in several rows.

        Args:
            raw: Whether escapes such as `&quot;` stay, as the user's model would see them.
            roles: Whether to add each role's text, in a column that starts with `ROLE_PREFIX`.
            records: Whether to add `record`, the cells that the text is from, and `cell`, the label as it is written.
        """
        yield from self.partition_batches(Partition(self.layout.files), raw, roles, records)
        self.require_content()

    def partition_batches(
        self, partition: Partition, raw: bool = False, roles: bool = False, records: bool = False
    ) -> Iterator[pd.DataFrame]:
        """Like `batches`, for one partition. Call `require_content` after the last."""
        is_table = self.layout.is_table
        for frame in (
            self._table_documents(partition, roles, records) if is_table else self._plain_documents(partition, records)
        ):
            empty = frame["text"].isna() | frame["text"].str.isspace() | (frame["text"] == "")
            if empty.any():
                reason = OTHER_ROLE if self.options.role else NO_TEXT if is_table else EMPTY_ROW
                for file, lines in frame["line"][empty].groupby(frame["file"], sort=False):
                    self.skipped.add(reason, str(file), lines.tolist())
                frame = frame[~empty]
            if len(frame):
                self.has_text, bare = True, self.has_bare_backslashes(frame["text"])
                texts = [] if raw else [name for name in frame if name == "text" or name.startswith(ROLE_PREFIX)]
                yield frame.assign(**{name: unescaped(frame[name], bare) for name in texts}).reset_index(drop=True)

    def require_content(self) -> None:
        """Refuse a corpus that has been read to its end without showing any text, or the extra field."""
        if self.columns:
            self.extra.require(self.name, self.columns, is_read=True)
        if not self.has_text and self.options.role and self._joiner.roles:
            raise InputError(f"{self.name} has no text in that role.", f"Its roles are: {listed(self._joiner.roles)}.")
        if not self.has_text:
            reasons = "".join(f" Left out ({reason}): {count:,}." for reason, count in self.skipped.counts.items())
            raise InputError(f"{self.name} holds no text.{reasons}", "Give a corpus with at least one document.")

    def has_bare_backslashes(self, texts: Iterable[str]) -> bool:
        """Whether a bare backslash is a line break. The first texts that are passed decide for the whole corpus."""
        if self._bare_backslashes is None:
            self._bare_backslashes = breaks_at_backslashes(islice(texts, _ESCAPE_SAMPLE))
        return self._bare_backslashes

    def open_table(self, path: Path) -> Table:
        return replace(open_table_file(path, self.options.table_options), notes=self.layout.notes)

    def table_frames(self, table: Table, frames: Iterable[pd.DataFrame] | None = None) -> Iterator[pd.DataFrame]:
        """The rows of one file, or the `frames` of a table in memory. Their text fields are detected on the way."""
        for frame in table_batches(table, self.layout.encoding) if frames is None else frames:
            if not self.columns:
                self._read_header(frame, table)
            # The shards of one corpus may spell a column differently.
            renamed = {name: find_column(self.columns, name) or name for name in frame if name not in self.columns}
            frame, extra = frame.rename(columns=renamed), self.extra.name
            if extra and extra not in frame and table.path:  # a partition folder label=1 stands for that column
                partition = re.search(rf"(?:^|/){re.escape(extra)}=([^/]+)/", self.layout.file_name(table.path))
                frame = frame.assign(**{extra: unquote(partition[1])}) if partition else frame
            if not (self.extra.find(frame.columns, table) or self.layout.is_folder or isinstance(self.source, Mapping)):
                self.extra.require(table.name, self.columns)
            self.fields.detect(frame, table.name, self.extra.name if self._is_label else None)
            yield frame
            self._log_skipped_rows(table)
        self._log_skipped_rows(table)

    def named_frames(self) -> Iterator[tuple[str, pd.DataFrame]]:
        """All rows of a corpus that has columns, as they are, each frame with the `file` that `batches` gives it."""
        tables = self._tables(Partition(self.layout.files))
        return ((name, frame) for name, table, frames in tables for frame in self.table_frames(table, frames))

    def _read_header(self, frame: pd.DataFrame, table: Table) -> None:
        self.columns, self.row_noun = list(frame.columns), table.row_noun if self.layout.path else "row"
        if self._optional:
            if not self.extra.find(self.columns, table):
                self.extra.name = None
            if not all(ExtraField(name).find(self.columns, table) for name in split_names(self.options.text, frame)):
                self.fields.requested = None

    def _tables(self, partition: Partition) -> Iterator[tuple[str, Table, Iterable[pd.DataFrame] | None]]:
        if self.layout.path is None:
            for name, split in memory_splits(self.source).items():
                table = Table(pd.DataFrame(), self.name, notes=self.layout.notes, options=self.options.table_options)
                yield name, table, memory_frames(split, table)
        for path in partition.files:
            yield self.layout.file_name(path), replace(self.open_table(path), span=partition.span), None

    def _plain_documents(self, partition: Partition, records: bool) -> Iterator[pd.DataFrame]:
        for frame in plain_frames(self.layout, partition.files, partition.span, self.skipped):
            if records:
                frame["record"] = [{"text": text} for text in frame["text"]]
            if self.extra.name:
                frame["extra"] = frame["file"].str.extract(r"([^/]+)/[^/]*$", expand=False)  # the file's folder
            yield frame

    def _table_documents(self, partition: Partition, roles: bool, records: bool) -> Iterator[pd.DataFrame]:
        for name, table, frames in self._tables(partition):
            for frame in self.table_frames(table, frames):
                texts, by_role = self._joiner.join(frame)
                columns = {"file": name, "line": frame.index, "text": texts}
                if self.extra.name:
                    cells = self.extra.cells(frame)
                    columns["extra"] = self._labels(cells, table) if self._is_label else cells
                    columns |= {"cell": cells} if records else {}
                if self.weight.name:
                    has_text = texts.fillna("").str.strip() != ""
                    columns["weight"] = self.weight.weights(frame, table, has_text, self.row_noun)
                if roles and self._joiner.has_roles:
                    columns |= {ROLE_PREFIX + role: cells for role, cells in by_role.items()}
                if records:
                    columns["record"] = list(self.fields.records(frame))
                yield pd.DataFrame(columns, frame.index)

    def _labels(self, cells: pd.Series, table: Table) -> pd.Series:
        if self.label_rule is not None:
            return self.label_rule.apply(cells)
        looks_ahead = self.extra.name not in table.class_names and depends_on_other_rows(cells)
        values = self.distinct_extra_values() if looks_ahead and not isinstance(self.source, Iterator) else cells
        rule = label_rule(table, values, self.options.label_cut, self.options.positive)
        self.label_rule = rule if looks_ahead else None
        return rule.apply(cells)

    def _log_skipped_rows(self, table: Table) -> None:
        for reason in list(table.skipped):
            self.skipped.add(reason, self.layout.file_name(table.path) if table.path else "", table.skipped.pop(reason))
