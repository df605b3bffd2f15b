"""Finds the id column of a node table, and looks ids up even where they are spelt differently."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbcore.io.formula_escaping import unescape_formulas
from rbcore.io.table import FOOTNOTE, TITLE_ROW, Table
from rbcore.names import column_key, find_column, group_key
from rbcore.wording import counted, listed
from rbgraph.io.cell_rows import id_text
from rbgraph.io.edge_columns import INDEX_NAMES
from rbgraph.io.graph import Graph, numbered_ids
from rbgraph.io.tensor_conversion import to_numpy

ID_NAMES = ("id", "node", "node_id", "nodeid", "vertex")
ROW_IDS = ("row0", "row1")

_ID_LIKE = re.compile(r".*id|name|node|user|person|member|account|ent")
_MAX_COLUMNS_TRIED = 20
_SAMPLE_IDS = 2000


def likely_ids(table: Table, sample_ids: Collection[str]) -> pd.Index:
    """The ids that the table probably has, which help to read the edges. `split_off_ids` decides afterwards."""
    sample = pd.Index(list(sample_ids), dtype="str")
    if named := _named_id_column(table):
        best = _distinct_ids(table, named)
    else:
        candidates = [_distinct_ids(table, name) for name in table.frame.columns[:_MAX_COLUMNS_TRIED]]
        keys = _normalised_ids(sample).unique()
        best = max([*candidates, numbered_ids(0, len(table.frame) + 1)], key=lambda ids: _overlap(ids, keys))
    best = best[best != ""]
    if 2 * (is_known := best.get_indexer(sample) >= 0).sum() < len(sample):  # the edges may spell them otherwise
        best = best.append(sample[~is_known & (lookup_ids(sample, best, many_to_one=True) >= 0)])
    return best


def split_off_ids(table: Table, id_choices: Sequence[pd.Index], node_id: str | None) -> tuple[pd.Index, Table]:
    """Return the table's distinct ids, and its other columns with a row for each id.

    The result's `header` holds only the name of the id column, if there is one.

    Args:
        id_choices: The graph's ids, in each of the ways that it names its nodes. They identify the id column.
        node_id: The id column that the user named, or one of `ROW_IDS`.
    """
    name, frame = table.name, table.frame
    if node_id in ROW_IDS and node_id not in frame:
        return numbered_ids(ROW_IDS.index(node_id), len(frame)), _attribute_table(table, frame)
    if node_id is None and (numbers := _ids_as_row_numbers(table, id_choices)) is not None:
        start = _first_row_id(table, numbers)
        reading = f"its rows were read as the nodes from {start}"
        table.note(f"{name} has no id column, so {reading}. Otherwise give --node-id.")
        return numbered_ids(start, len(frame)), _attribute_table(table, frame)
    column = _detect_id_column(table, id_choices) if node_id is None else table.column(node_id)
    ids, is_doubtful = id_text(frame[column]), node_id is None and not _ID_LIKE.fullmatch(column_key(column))
    repeated = conflicting = ids.duplicated() & (ids != "")
    if repeated.any():
        conflicting = repeated & ~frame.drop(columns=_index_columns(table) - {column}).astype("str").duplicated()
    if is_doubtful and conflicting.mean() > 0.05:
        raise InputError(
            f"{name} has no id column, and the graph's ids ({listed(id_choices[0][:3])}) do not count its "
            f"{counted(len(ids), 'row')}.",
            "Add a column named id, or name the column with --node-id.",
        )
    if conflicting.any():
        first = ids[conflicting].iloc[0]
        lines = listed(ids.index[ids == first])
        raise InputError(f"{name} has different rows for {first!r}: lines {lines}.", "Keep one row for each node.")
    for reason, left_out in (("a node's row again", repeated), ("no id", ids == "")):
        if left_out.any():
            table.skipped[reason] = ids.index[left_out].tolist()
    if is_doubtful and table.header_line:
        table.note(f"The ids of {name} were read from its column {column!r}. If they are not, give --node-id.")
    kept = ~repeated & (ids != "")
    attributes = frame[kept].drop(columns=list({column, *_index_columns(table)}))
    return pd.Index(ids[kept].array), replace(_attribute_table(table, attributes), header=[column])


def lookup_ids(ids: pd.Index, candidates: pd.Index, many_to_one: bool = False) -> np.ndarray:
    """Each id's index among the distinct `candidates`, or -1. An id without an exact match may match a respelling.

    Args:
        many_to_one: Whether several ids may be spellings of one candidate, as in an edge list that was typed.
    """
    indices = candidates.get_indexer(ids)
    missing = np.flatnonzero(indices < 0)
    if len(missing):
        keys = _normalised_ids(candidates)
        available = ~keys.duplicated(keep=False)
        # Where the candidates differ by case alone, case tells nodes apart.
        if not (many_to_one and available.all()):
            available[indices[indices >= 0]] = False
        loose_matches = keys[available].get_indexer(_normalised_ids(ids[missing]))
        indices[missing] = np.append(np.flatnonzero(available), -1)[loose_matches]
    return indices


def id_texts(ids: Iterable[object]) -> pd.Index:
    return pd.Index([str(node) for node in ids], dtype="str")


def find_rows(ids: Iterable[object], candidates: pd.Index) -> np.ndarray:
    """Each id's position among the candidates, or -1. A number matches its text, since a file's ids are text."""
    texts, wanted = candidates if candidates.dtype == "str" else id_texts(candidates), list(ids)
    if not texts.is_unique:  # as with the nodes 1 and "1" of a networkx graph
        return candidates.get_indexer(pd.Index(wanted, dtype=object, tupleize_cols=False))
    return lookup_ids(id_texts(wanted), texts, many_to_one=True)


def require_rows(ids: Any, graph: Graph) -> np.ndarray:
    """The rows of one id, or of a list of ids, of the graph's first side."""
    ids = [ids] if isinstance(ids, tuple) and ids in graph.ids else to_numpy(ids)
    ids = np.atleast_1d(ids).tolist() if isinstance(ids, np.ndarray) else ids
    ids = list(ids) if isinstance(ids, Iterable) and not isinstance(ids, str) else [ids]
    rows = find_rows(ids, graph.ids[: graph.items_start])
    if absent := [node for node, row in zip(ids, rows, strict=True) if row < 0]:
        raise InputError(
            f"The embedding has no node {listed(absent)}{' on its first side' if graph.is_bipartite else ''}.",
            f"Give ids as in the input, such as {listed(graph.ids[:3])}. add_nodes embeds new nodes.",
        )
    return rows


def _normalised_ids(ids: pd.Index) -> pd.Index:
    """Equal for ids that differ in letter case, in spaces or `_`, in a guarding `'`, or in how a number is written."""
    plain = np.asarray(ids.str.fullmatch(r"[a-z0-9]*"), bool)
    keys = ids.to_numpy(object, copy=True)
    keys[~plain] = [_normalised_id(text) for text in unescape_formulas(pd.Series(ids[~plain], dtype="str"))]
    return pd.Index(keys, dtype="str")


def whole_numbers(ids: pd.Index) -> np.ndarray | None:
    """The ids as numbers, if all are whole."""
    if not len(ids) or not ids[:100].str.fullmatch(r"[0-9]{1,15}(\.0)?").all():
        return None
    text = ids.str.removesuffix(".0")
    return text.astype("int64").to_numpy() if text.str.fullmatch(r"[0-9]{1,15}").all() else None


def _first_row_id(table: Table, numbers: np.ndarray) -> int:
    """The id of the first row of a table whose rows are the nodes with these numbers: 0 or 1."""
    rows = len(table.frame)
    first_ids = [first_id for first_id in (0, 1) if numbers.min() >= first_id and numbers.max() < rows + first_id]
    skipped = [line for reason in table.skipped.keys() - {TITLE_ROW, FOOTNOTE} for line in table.skipped[reason]]
    if skipped and (line := min(skipped)) < table.frame.index[-1] and np.ptp(numbers) + 1 != rows:
        raise InputError(
            f"{table.name} has no id column, and line {line} is not a node's row, so the rows cannot be counted.",
            "Mend or delete that line, or add a column named id.",
        )
    if len(first_ids) != 1:
        raise InputError(
            f"{table.name} has no id column, and its {counted(rows, 'row')} could count from 0 or from 1: the graph's "
            f"ids run from {numbers.min()} to {numbers.max()}.",
            "Give --node-id row0 or --node-id row1, or name the id column with --node-id.",
        )
    return first_ids[0]


def _attribute_table(table: Table, frame: pd.DataFrame) -> Table:
    """The table with these attribute columns. Formula escapes are removed from them, though not from the ids."""
    is_text = table.options.verbatim and bool(table.header) and not frame.columns.empty
    return replace(table, frame=frame.apply(unescape_formulas) if is_text else frame, header=[])


def _ids_as_row_numbers(table: Table, id_choices: Sequence[pd.Index]) -> np.ndarray | None:
    """The graph's ids as numbers, if they could count the table's rows and no column holds them."""
    if _named_id_column(table):
        return None
    numbers = next((array for array in map(whole_numbers, id_choices) if array is not None), None)
    if numbers is None or numbers.max() > len(table.frame) or np.ptp(numbers) >= len(table.frame):
        return None
    for names in id_choices:
        graph_keys = _normalised_ids(names[:: 1 + len(names) // _SAMPLE_IDS]).unique()
        for name in table.frame.columns[:_MAX_COLUMNS_TRIED]:
            ids = _distinct_ids(table, name)
            is_id_like = _ID_LIKE.fullmatch(column_key(name)) or (name == "column 1" and len(ids) == len(table.frame))
            min_overlap = 0 if is_id_like else 0.8 * len(graph_keys)
            if 2 * len(ids) > len(table.frame) and _overlap(ids, graph_keys) > min_overlap:
                return None
    return numbers


def _overlap(ids: pd.Index, graph_keys: pd.Index) -> int:
    return int((graph_keys.get_indexer(_normalised_ids(ids)) >= 0).sum())


def _normalised_id(text: str) -> str:
    key = group_key(text.replace("_", " "))
    if re.fullmatch(r"\d+\.0|\d(\.\d+)?e\+\d\d", key) and float(key).is_integer():
        return str(int(Decimal(key)))
    return re.sub(r"\D", "", key) if re.fullmatch(r"[1-9]\d{0,2}([, ']\d{3})+", key) else key


def _named_id_column(table: Table) -> str | None:
    return find_column(map(str, table.frame.columns), *ID_NAMES)


def _distinct_ids(table: Table, column: str) -> pd.Index:
    return pd.Index(id_text(table.frame[column]).unique())


def _index_columns(table: Table) -> set[str]:
    """The column that pandas or R writes before the others, if there is one."""
    if table.path and table.header_line == 0 and table.frame.columns[0] == "column 1":
        return set()
    return {name for name in table.frame.columns[:1] if column_key(name).rstrip("_") in INDEX_NAMES}


def _detect_id_column(table: Table, id_choices: Sequence[pd.Index]) -> str:
    """Of the columns that hold the graph's ids, the one whose name is closest to an id's."""
    sample = pd.Index(list({node for ids in id_choices for node in ids[:_SAMPLE_IDS]}), dtype="str")
    graph_keys, named = _normalised_ids(sample).unique(), _named_id_column(table)
    if named and _overlap(_distinct_ids(table, named), graph_keys) * 2 > len(graph_keys):
        return named
    names = list(dict.fromkeys([*table.frame.columns[:_MAX_COLUMNS_TRIED], *filter(None, [named])]))
    overlaps = {name: _overlap(_distinct_ids(table, name), graph_keys) for name in names}
    if named and overlaps[named]:
        overlaps |= dict.fromkeys(_index_columns(table), 0)
    if not any(overlaps.values()):
        return named or next((name for name in names if name not in _index_columns(table)), names[0])
    matching = [name for name in names if overlaps[name] >= 0.8 * max(overlaps.values())]
    matching = [name for name in matching if table.frame[name].nunique() * 2 > len(table.frame)] or matching
    matching = [name for name in matching if _ID_LIKE.fullmatch(column_key(name))] or matching
    if named in matching:
        return str(named)
    first = id_text(table.frame[matching[0]])
    if alternatives := [name for name in matching if not id_text(table.frame[name]).equals(first)]:
        raise InputError(
            f"The nodes' ids in {table.name} could be {listed(map(repr, [matching[0], *alternatives]))}.",
            "Name the right column with --node-id.",
        )
    return matching[0]
