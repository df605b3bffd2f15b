"""Findings on how a corpus was read and what was left out of it."""

import pandas as pd

from rbcore.io.table import HARMLESS_SKIP_REASONS
from rbcore.report.builder import ReportBuilder
from rbcore.report.content import READING_NOTE, Finding
from rbcore.wording import agreeing, counted, listed
from rbtext.io.corpus import Corpus
from rbtext.io.field_detection import has_metadata_name
from rbtext.io.skip_log import OTHER_ROLE

_HARMLESS = (*HARMLESS_SKIP_REASONS, "not a table", "not a text file", OTHER_ROLE)


def note_input(builder: ReportBuilder, summary: str, count: int | None = None, action: str | None = None) -> None:
    """Add a finding about the input. It is a warning if there is an `action` for the user to take."""
    builder.findings.append(Finding("input", "warn" if action else "info", summary, observed=count, action=action))


def report_reading(builder: ReportBuilder, corpus: Corpus, verb: str = "Left out", table: str = "skipped_rows") -> None:
    """Add the notes on reading and the skipped rows, which are also listed in the report's `table`."""
    builder.findings += [Finding(READING_NOTE, "info", note) for note in corpus.layout.notes]
    if copies := [".".join(path) for path in corpus.fields.chosen if path in corpus.fields.copies]:
        note_input(builder, f"Fields that only repeat others were not counted again: {listed(copies)}.")
    counts, locations = corpus.skipped.counts, corpus.skipped.locations
    for reason, count in counts.items():
        noun = "file" if locations[reason][0][1] is None else corpus.row_noun
        names = [_location(corpus, file, line) for file, line in locations[reason][:6]]
        more = [f"{count - len(names):,} more"] if count > len(names) else []
        action = None if reason in _HARMLESS else f"Mend or delete {agreeing(count, f'that {noun}', f'those {noun}s')}."
        note_input(builder, f"{verb} {counted(count, noun)} ({reason}): {listed([*names, *more], 7)}.", count, action)
    builder.metrics[table] = counts.total()
    if counts:
        rows = [(*location, reason) for reason in locations for location in locations[reason]]
        builder.tables[table] = pd.DataFrame(rows, columns=["file", "line", "reason"], dtype=object)


def report_unread_fields(builder: ReportBuilder, corpus: Corpus) -> None:
    """Name the fields of prose that were not detected as text."""
    prose = [path for path, sample in corpus.fields.unread.items() if sample.is_prose and not has_metadata_name(path)]
    if prose and not corpus.options.text:
        names = listed(map(".".join, prose))
        note_input(
            builder,
            f"Some fields hold prose but were not read: {names}. To choose the fields yourself, give --text A,B.",
        )


def _location(corpus: Corpus, file: str, line: int | None) -> str:
    has_several_files = corpus.layout.is_folder or bool(file and not corpus.layout.path)
    return file if line is None else f"{file} " * has_several_files + f"{corpus.row_noun} {line}"
