"""Reads the word lists that define an attribute in a vector space, which are built in or a user's table."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from rbcore.errors import InputError
from rbcore.io.table_reader import TableSource, read_table
from rbcore.lexicons.languages import ENGLISH
from rbcore.lexicons.lexicon_files import IDENTITY_KINDS, LexiconEntry, read_lexicons, table_sources
from rbcore.names import find_column, group_key, normalize_text, unique_name
from rbtext.lexicons.builtin_data import builtin_table

BUILT_IN_ATTRIBUTES = ("gender", "race", "religion")
AttributeSource: TypeAlias = TableSource | Sequence[TableSource]
WordSets: TypeAlias = Sequence[Sequence[str]]

_USES = ("define", "equalize", "protect", "neutral", "stereotype")


@dataclass(frozen=True)
class AttributeWords:
    """An attribute's word lists. A set has a word for each group, and its words differ in nothing else.

    Attributes:
        defining_sets: The sets that define the subspace.
        protect: Words that have the attribute by definition, such as "mother". Debiasing leaves it in them.
        neutral: Words that should be independent of the attribute, such as occupations. Bias is measured on them.
        stereotypes: For MAC, a list for each group.
        lenient_lists: The lists whose words are protected in any letter case, and whose missing words cause no warning.
        source: What `--attribute` takes to name it.
    """

    name: str
    groups: Sequence[str]
    defining_sets: WordSets
    equalize: WordSets
    protect: Sequence[str]
    neutral: Sequence[str]
    stereotypes: WordSets
    lenient_lists: frozenset[str] = frozenset()
    source: str | None = None


def read_attributes(
    sources: AttributeSource, encoding: str | None = None, offered: Sequence[str] = BUILT_IN_ATTRIBUTES
) -> list[AttributeWords]:
    """By built-in name, or from tables with a column for each group and perhaps `use`. Errors name the `offered`."""
    remedy = f"Give {', '.join(offered)} or a table."
    attributes: dict[str, AttributeWords] = {}
    for attribute in (_read(source, encoding, remedy) for source in table_sources(sources)):
        if attribute not in attributes.values():
            name = unique_name(attribute.name, set(attributes))
            attributes[name] = replace(attribute, name=name)
    if not attributes:
        raise InputError("No attribute is named.", remedy)
    return list(attributes.values())


@cache
def _built_in(name: str) -> AttributeWords:
    frame = builtin_table(f"vectors_{name}.csv")
    kinds = ("clear",) if name == "gender" else IDENTITY_KINDS
    terms = [entry.term for entry in _entries() if entry.attribute == name and entry.kind in kinds]
    return replace(_from_rows(name, frame, name, terms, frozenset({"equalize", "protect"})), source=name)


@cache
def _entries() -> list[LexiconEntry]:
    return [entry for entry in read_lexicons([], builtin=True) if entry.language == ENGLISH]


def _singular_occupations() -> list[str]:
    words = (entry.term for entry in _entries() if entry.kind == "occupation")
    return [word for word in words if not word.endswith("s") or word.endswith("ss")]


def _read(source: TableSource, encoding: str | None, remedy: str) -> AttributeWords:
    if isinstance(source, str) and group_key(source) in BUILT_IN_ATTRIBUTES:
        return _built_in(group_key(source))
    if isinstance(source, str | os.PathLike) and not Path(source).exists():
        raise InputError(f"{os.fspath(source)!r} is no attribute and no file.", remedy)
    table = read_table(source, encoding)
    table.refuse_overlong_rows("Give a word a group.")
    name = table.path.name.split(".")[0] if table.path else "attribute"
    attribute = _from_rows(name, table.frame, table.name, [], frozenset({"protect"}))
    return replace(attribute, source=str(table.path) if table.path else None)


def _from_rows(
    name: str, frame: pd.DataFrame, source: str, terms: list[str], lenient: frozenset[str]
) -> AttributeWords:
    use_column = find_column(frame.columns, "use")
    groups = [column for column in frame if column != use_column and frame[column].notna().any()]
    rows: dict[str, list[list[str]]] = {use: [] for use in _USES}
    for line, row in zip(frame.index, frame.astype("str").fillna("").to_dict("records"), strict=True):
        use = (group_key(row[use_column]) if use_column else "").replace("equalise", "equalize") or "define"
        cells = [normalize_text(row[group]) for group in groups]
        if use not in _USES:
            raise InputError(f"Line {line} of {source} has the use {use!r}.", f"Write one of: {', '.join(_USES)}.")
        if use in ("define", "equalize") and not all(cells):
            raise InputError(f"Line {line} of {source} lacks a word.", "Give one for each group.")
        rows[use].append(cells)
    if len(groups) < 2 or not rows["define"]:
        raise InputError(f"{source} defines no attribute.", "Give a column for each group, and rows such as she,he.")
    for group, column in zip(groups, zip(*rows["define"], strict=True), strict=True):
        if len(column) > 2 and len(set(column)) == 1:
            remedy = "Keep only a column for each group."
            raise InputError(f"Column {group!r} of {source} has {column[0]!r} in every row.", remedy)

    def words(cells: Sequence[str]) -> list[str]:
        return [word.strip() for cell in cells for word in cell.split("|") if word.strip()]

    protect = [*terms, *(word for use in ("define", "equalize", "protect") for row in rows[use] for word in words(row))]
    # These two names help to define the gender direction, but they are not gendered by definition.
    protect = [word for word in dict.fromkeys(protect) if word not in ("Mary", "John") or name != "gender"]
    neutral = [word for row in rows["neutral"] for word in words(row)] or _singular_occupations()
    neutral = [word for word in neutral if word not in protect]
    stereotypes = [words(column) for column in zip(*rows["stereotype"], strict=True)]
    equalize = rows["equalize"] or rows["define"]
    return AttributeWords(name, groups, rows["define"], equalize, protect, neutral, stereotypes, lenient)
