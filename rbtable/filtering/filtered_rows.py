"""Adds the columns that a filter may test besides a table's own: from texts, a blocklist, boxes or another table."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbcore.io.table import Table
from rbcore.io.table_reader import TableSource, read_table
from rbcore.io.text_files import format_suffix, open_text, reading_file
from rbcore.names import find_column, split_names, unique_name
from rbcore.wording import counted, listed
from rbtable.filtering.keep_rates import NO_MENTION

_BATCH_TEXTS, _EXCERPT_SIDE = 20_000, 60
_BOX = ["x0", "y0", "x1", "y1"]
_WORD_EDGE = r"[^\pL\pN_]"


def read_lines_as_texts(source: object, encoding: str | None) -> Table | None:
    """A `.txt` file as a corpus with a document on each line, in the column `text`. None for any other source."""
    if not isinstance(source, str | os.PathLike) or format_suffix(path := Path(source)) != ".txt":
        return None
    with reading_file(path), open_text(path, encoding) as stream:
        texts = {number: line.rstrip("\r\n") for number, line in enumerate(stream, 1) if line.strip()}
    if not texts:
        raise InputError(f"{path} holds no text.", "Give a corpus with a document on each line.")
    return Table(pd.Series(texts, dtype="str").to_frame("text"), str(path), path)


def add_face_size(table: Table) -> None:
    if set(_BOX) <= set(table.frame) and "face_size" not in table.frame:
        x0, y0, x1, y1 = (table.numbers(table.frame[name]) for name in _BOX)
        table.frame["face_size"] = np.minimum(x1 - x0, y1 - y0)


def join_scores(table: Table, source: TableSource, encoding: str | None) -> Table:
    """Add another table's columns, by the `file` or `id` that both have. Returns that table."""
    scores = read_table(source, encoding)
    for names in (("file", "file_name", "filename", "path", "image"), ("id",)):
        if (key := find_column(table.frame.columns, *names)) and (other := find_column(scores.frame.columns, *names)):
            break
    else:
        raise InputError(
            f"{scores.name} and {table.name} share no column named file or id.", "Give both such a column."
        )
    keys = pd.Index(scores.frame[other].astype("str"))
    if keys.has_duplicates:
        raise InputError(f"{scores.name} has {keys[keys.duplicated()][0]!r} twice.", "Keep one row for each.")
    rows = keys.get_indexer(table.frame[key].astype("str"))
    if (rows < 0).all():
        raise InputError(
            f"No {other} of {scores.name} ({listed(keys[:2])}) is in {table.name} ({listed(table.frame[key][:2])}).",
            "Spell them alike.",
        )
    for name, cells in scores.frame.drop(columns=other).items():
        numbers = scores.numbers(cells)
        cells = numbers if numbers.count() == cells.count() else cells
        table.frame[unique_name(str(name), table.frame.columns)] = cells.array.take(rows, allow_fill=True)
    return scores


def read_texts(table: Table, text: str | Sequence[str]) -> tuple[pd.Series, list[str]]:
    """Each row's document, and the columns that it is joined from."""
    columns = [table.column(name) for name in split_names(text, table.frame.columns)]
    first, *others = (table.frame[name].astype("str").fillna("") for name in columns)
    return (first.str.cat(others, "\n") if others else first), columns


def add_text_columns(table: Table, texts: pd.Series) -> list[str]:
    """Add `words`, `characters` and the group of each attribute that a text mentions most. Returns those attributes."""
    from rbcore.lexicons.lexicon import english_lexicon
    from rbcore.lexicons.mention_counts import count_mentions, dominant_groups

    lexicon, lengths, dominant = english_lexicon(), [], []
    for start in range(0, len(texts), _BATCH_TEXTS):
        mentions = count_mentions(texts.iloc[start : start + _BATCH_TEXTS].reset_index(drop=True), lexicon)
        lengths.append(mentions.tokens.lengths)
        dominant.append(dominant_groups(mentions, lexicon))
    for name, values in (("words", np.concatenate(lengths)), ("characters", texts.str.len())):
        if not find_column(table.frame.columns, name):
            table.frame[name] = values
    names = []
    for attribute, groups in pd.concat(dominant).items():
        if groups.notna().any():
            names.append(unique_name(f"mentioned_{attribute}", table.frame.columns))
            table.frame[names[-1]] = groups.cat.add_categories(NO_MENTION).fillna(NO_MENTION).array
    return names


def read_blocklist(source: str | os.PathLike[str] | Iterable[str], encoding: str | None) -> list[str]:
    """The distinct terms in lower case, from a list or from a file with one on each line."""
    if isinstance(source, str | os.PathLike):
        with reading_file(Path(source)), open_text(Path(source), encoding) as stream:
            source = [line for line in stream if not line.startswith("# ")]
    terms = list(dict.fromkeys(" ".join(str(line).lower().split()) for line in source if str(line).strip()))
    if not terms:
        raise InputError("The blocklist is empty.", "Give a file with a word or a phrase on each line.")
    return terms


def first_blocked_terms(texts: pd.Series, terms: Sequence[str]) -> pd.Series:
    """The first term that each text holds as whole words, in any letter case; missing where it holds none."""
    import pyarrow as pa
    import pyarrow.compute as pc

    escaped = (r"\s+".join(map(re.escape, term.split())) for term in sorted(terms, key=len, reverse=True))
    pattern = f"(?:^|{_WORD_EDGE})(?P<term>{'|'.join(escaped)})(?:{_WORD_EDGE}|$)"
    try:
        matches = pc.extract_regex(pc.utf8_lower(pa.array(texts)), pattern)
    except pa.ArrowInvalid as error:
        raise InputError(
            f"The blocklist of {counted(len(terms), 'term')} is too long to search for.", "Split it."
        ) from error
    return pd.Series(pc.struct_field(matches, "term").to_pandas().array, texts.index).str.replace(
        r"\s+", " ", regex=True
    )


def excerpts(texts: pd.Series, terms: pd.Series | None) -> pd.Series:
    """The start of each text, or the words around its blocked term."""
    result = texts.str[: 2 * _EXCERPT_SIDE]
    if terms is not None:
        pairs = zip(texts[terms.notna()], terms.dropna(), strict=True)
        places = ((text, re.search(rf"(?i)(?<!\w){re.escape(term.split()[0])}(?!\w)", text)) for text, term in pairs)
        starts = ((text, max(0, match.start() - _EXCERPT_SIDE) if match else 0) for text, match in places)
        result[terms.notna()] = ["…" * bool(start) + text[start : start + 2 * _EXCERPT_SIDE] for text, start in starts]
    return result.str.replace(r"\s+", " ", regex=True) + np.where(texts.str.len() > 2 * _EXCERPT_SIDE, "…", "")
