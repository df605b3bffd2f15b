"""Reads the built-in lexicon and users' lexicon tables into one list of entries."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rbcore.errors import InputError
from rbcore.io.table_reader import TableSource, read_table
from rbcore.lexicons.builtin_rows import builtin_rows
from rbcore.lexicons.languages import ENGLISH, LEXICON_FILES
from rbcore.names import column_key, find_column, most_common_spellings, normalize_text, spelling_key

IDENTITY_KINDS = ("clear", "ambiguous", "noun", "cued")
# What a user's table may hold. The built-in ones also have `noun`, `cued`, `cue` and English word classes.
KINDS = ("clear", "ambiguous", "related", "unrelated", "occupation", "person", "common")
MAX_ATTRIBUTES, MAX_GROUPS = 50, 1000  # the audit counts every pair of groups


class LexiconEntry(NamedTuple):
    """One term of a lexicon. docs/text.md describes the kinds. A user's terms have no language, and apply to all."""

    attribute: str
    group: str
    kind: str
    term: str
    language: str = ""


def table_sources(sources: TableSource | Sequence[TableSource] | None) -> list[TableSource]:
    return list(sources) if isinstance(sources, list | tuple) else [] if sources is None else [sources]


def read_lexicons(sources: Sequence[TableSource], builtin: bool, encoding: str | None = None) -> list[LexiconEntry]:
    """The entries in order, the built-in ones first. A cell may hold several terms, with `|` between them."""
    rows = list(_builtin_entries()) if builtin else []
    for source in sources:
        rows += _user_entries(source, encoding)
    groups = {(row.attribute, row.group) for row in rows if row.kind in IDENTITY_KINDS}
    for noun, count, limit in (("attribute", len(dict(groups)), MAX_ATTRIBUTES), ("group", len(groups), MAX_GROUPS)):
        if count > limit:
            raise InputError(
                f"The lexicon has {count:,} {noun}s, past the limit of {limit:,}.",
                f"Give the terms of one {noun} the same name in the column {noun}.",
            )
    return [
        LexiconEntry(*row[:3], term.strip(), row.language)
        for row in rows
        for term in normalize_text(row.term).split("|")
        if term.strip()
    ]


def _builtin_entries() -> Iterator[LexiconEntry]:
    for language, file in LEXICON_FILES.items():
        yield from (LexiconEntry._make([*row, language]) for row in builtin_rows(file))
    rows = builtin_rows("first_names.csv")
    names = (name for *pair, ambiguous in rows for name in pair if name not in ambiguous.split("|"))
    yield LexiconEntry("gender", "", "first_name", "|".join(names), ENGLISH)
    nouns = (word for pair in builtin_rows("gender_pairs.csv") for word in pair[:2])
    yield LexiconEntry("gender", "", "related", "|".join(nouns), ENGLISH)


def _user_entries(source: TableSource, encoding: str | None) -> Iterator[LexiconEntry]:
    table = read_table(source, encoding)
    table.refuse_overlong_rows("Put | between terms.")
    terms = find_column(table.frame.columns, "terms", "word", "words") or table.column("term")
    cells = table.frame.astype("str").fillna("")
    columns = {name: find_column(cells.columns, name) for name in ("attribute", "group", "kind")}
    spellings = most_common_spellings(map(normalize_text, cells[columns["group"]] if columns["group"] else [""]))
    for line, row in cells.iterrows():
        attribute, group, kind = (normalize_text(row[column]) if column else "" for column in columns.values())
        entry = LexiconEntry(
            column_key(spelling_key(attribute)), spellings[group], spelling_key(kind) or "clear", row[terms]
        )
        if entry.kind not in KINDS:
            raise InputError(f"Line {line} of {table.name} has the kind {kind!r}.", f"Use: {', '.join(KINDS)}.")
        if entry.kind in IDENTITY_KINDS and not (attribute and group):
            raise InputError(
                f"Line {line} of {table.name} names no attribute or no group.",
                "Give the columns attribute, group and term, as in gender,female,she.",
            )
        yield entry
