"""Extracts and replaces the text of records that have several fields, chat turns or token lists."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import pandas as pd

from rbcore.errors import InputError
from rbcore.io.json_records import without_surrogates
from rbcore.names import column_key, find_column, require_column, split_names
from rbcore.wording import listed
from rbtext.io.field_detection import FieldSample, choose_text_fields, find_copies, has_text_name
from rbtext.io.nested_values import Field, Leaf, deserialise, map_leaves, serialise_like

Record = Mapping[str, Any]

_SAMPLED_ROWS = 200
_OFFSET_KEY = re.compile(
    r"'(answer_start|(?:\w+[-_])?offsets?|start(?=': \d+[,}])|(?:start|end)_char|char_(?:start|end))':"
)
_TOOL_ROLE = re.compile("tool|function|observation")


class Segment(NamedTuple):
    """One text of a record: a field, or a chat turn.

    Attributes:
        value: A string, or a list of tokens.
        role: Who speaks in a chat turn; otherwise the field's name.
        is_copy: Whether its field only repeats another, and so is swapped but not counted.
    """

    value: Leaf
    role: str = ""
    is_copy: bool = False

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else " ".join(self.value)


class TextFields:
    """The fields that hold a corpus's text. A field is classified when a batch first shows values in it.

    Args:
        names: The user's fields, as in `A,B`: columns, or paths such as `messages.content`. By default they are found.

    Attributes:
        chosen: The text fields so far.
        copies: Those of them that only repeat others.
        samples: Some values of every field of strings.
        offsets: The keys that seem to hold positions in the text.
    """

    def __init__(self, names: str | Sequence[str] | None = None) -> None:
        self.requested = names
        self.chosen: list[Field] = []
        self.copies: set[Field] = set()
        self.samples: dict[Field, FieldSample] = {}
        self.offsets: set[str] = set()
        self._roots: list[Field] = []
        self._tokens: set[Field] = set()
        self._serialised: set[str] = set()
        self._chats: set[str] = set()

    @property
    def names(self) -> list[str]:
        return [".".join(path) for path in self.chosen if path not in self.copies]

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(path[0] for path in self.chosen))

    @property
    def is_flat(self) -> bool:
        """Whether each text field is a column of plain strings."""
        return all(self._is_plain(path) for path in self.chosen)

    @property
    def unread(self) -> dict[Field, FieldSample]:
        return {path: sample for path, sample in self.samples.items() if path not in self.chosen}

    def detect(self, frame: pd.DataFrame, source: str, excluded: str | None = None) -> None:
        """Classify the fields that are new in a batch. `excluded` is a field that is known not to hold text."""
        if self.requested and not self._roots:
            self._roots = [split_field(frame.columns, name, source) for name in split_names(self.requested, frame)]
        for root in self._roots:
            self.chosen += [root] * (len(root) == 1 and root not in self.chosen and self._is_string(frame, root[0]))
        samples = self._sample(frame, excluded)
        self.offsets |= set(_OFFSET_KEY.findall(str(frame.head(3).to_dict("records"))))
        new = {path: sample for path, sample in samples.items() if path not in self.samples}
        self.samples |= new
        self._tokens |= {path for path, sample in new.items() if sample.is_tokens}
        if self.requested:
            for root in self._roots:
                inside = {path: sample for path, sample in new.items() if starts_with(path, root)}
                whole = [path for path in inside if len(path) == len(root)]
                has_text = bool(whole) or any(starts_with(path, root) for path in self.chosen)
                self._choose([*whole, *choose_text_fields(inside, has_text)])
        else:
            chosen = choose_text_fields(new, bool(self.chosen))
            self.copies |= set(find_copies({path: new[path] for path in chosen}))
            self._choose(chosen)
        missing = [root for root in self._roots if not any(starts_with(path, root) for path in self.chosen)]
        if missing or not (self.chosen or frame.isna().all(axis=None)):
            fields = listed(dict.fromkeys([*map(".".join, self.samples), *frame.columns]), 40)
            if missing:
                raise InputError(f"{source} has no text in {'.'.join(missing[0])!r}.", f"Its fields are: {fields}.")
            if empty := [name for name in frame if has_text_name((name,), False) and frame[name].isna().all()]:
                remedy = f"Export the text again, or name another column with --text: {fields}."
                raise InputError(f"Column {empty[0]!r} of {source} has no text, nor does any other.", remedy)
            raise InputError(
                f"It is not clear which column of {source} holds the text; its columns are {fields}.",
                "Name it with --text, or several with --text A,B.",
            )

    def drop_sampled_values(self) -> None:
        """Keep of each sample what reading needs: whether its values are strings or lists. They may be megabytes."""
        for sample in self.samples.values():
            sample.rows = {0: list({type(leaf): leaf[:0] for leaf in sample.leaves}.values())}

    def records(self, frame: pd.DataFrame) -> Iterator[dict[str, Any]]:
        """Each row's cells that hold text."""
        columns = [name for name in frame if name in self.columns]
        cells = [frame[name].tolist() for name in columns]
        rows = zip(*cells, strict=True) if cells else [()] * len(frame)
        return (dict(zip(columns, row, strict=True)) for row in rows)

    def segments(self, record: Record) -> list[Segment]:
        """The record's texts that are not blank, in its order."""
        segments: list[Segment] = []
        self._map(record, segments.append)
        return segments

    def replaced(self, record: Record, values: Iterable[Leaf]) -> dict[str, Any]:
        """The cells that change if the record's `segments` get these values."""
        remaining = iter(values)
        return self._map(record, lambda old: None if (new := next(remaining)) == old.value else new)

    def by_role(self, frame: pd.DataFrame) -> pd.DataFrame:
        """For a flat corpus, a column of text for each counted field."""
        names = [name for name in frame if (name,) in self.chosen and (name,) not in self.copies]
        return pd.DataFrame({name: as_text(frame[name]) for name in names}, index=frame.index)

    def _map(self, record: Record, edit: Callable[[Segment], Leaf | None]) -> dict[str, Any]:
        def visit(path: Field, leaf: Leaf, role: str | None) -> Leaf | None:
            if not self._is_text(path, role):
                return None
            if role and _TOOL_ROLE.match(role) and (result := deserialise(leaf)) is not leaf:
                edited = map_leaves(result, path, lambda _key, item, _role: visit(path, item, role))
                return None if edited is result else serialise_like(str(leaf), edited)
            name = ".".join(path) if role is None else role if len(self._chats) < 2 else f"{path[0]} {role}"
            if isinstance(leaf, str) or path in self._tokens:
                return edit(Segment(leaf, name, path in self.copies)) if "".join(leaf).strip() else None
            items = [visit(path, item, role) for item in leaf]
            pairs = zip(items, leaf, strict=True)
            return [old if new is None else str(new) for new, old in pairs] if any(items) else None

        changed = {}
        for column, cell in record.items():
            old = deserialise(cell) if column in self._serialised else cell
            if (new := map_leaves(old, (column,), visit)) is not old:
                changed[column] = new if old is cell else serialise_like(cell, new)
        return changed

    def _is_text(self, path: Field, role: str | None) -> bool:
        if path in self.samples or path in self.chosen:
            return path in self.chosen
        # Too rare for the sample, as content parts are in a chat of mostly plain turns.
        is_requested = not self._roots or any(starts_with(path, root) for root in self._roots)
        return is_requested and (len(path) == 1 or has_text_name(path, role is not None))

    def _is_plain(self, path: Field) -> bool:
        leaves = self.samples[path].leaves if path in self.samples else []
        return len(path) == 1 and path[0] not in self._serialised and all(isinstance(leaf, str) for leaf in leaves)

    def _is_string(self, frame: pd.DataFrame, column: str) -> bool:
        cells = frame[column].dropna().head(_SAMPLED_ROWS) if column in frame else [[]]
        return all(pd.api.types.is_scalar(deserialise(cell)) for cell in cells)

    def _choose(self, paths: Iterable[Field]) -> None:
        self.chosen = list(dict.fromkeys([*self.chosen, *paths]))
        counted = (path for path in self.chosen if path in self.samples and path not in self.copies)
        self._chats = {path[0] for path in counted if self.samples[path].in_turn}

    def _sample(self, frame: pd.DataFrame, excluded: str | None) -> dict[Field, FieldSample]:
        """Rows from all over the batch, and the first ones of a column that is mostly empty."""
        samples: dict[Field, FieldSample] = defaultdict(FieldSample)

        def visit(path: Field, leaf: Leaf, role: str | None) -> None:
            if "".join(leaf).strip() and ".".join(path) != excluded:
                samples[path].rows.setdefault(row, []).append(leaf)
                samples[path].in_turn |= role is not None

        spread = frame.iloc[:: 1 + len(frame) // _SAMPLED_ROWS]
        for column, cells in spread.items():
            if cells.dtype.kind != "O" or ((column,) in self.samples and cells.dtype != object):
                continue
            cells = cells.dropna() if cells.notna().any() else frame[column].dropna().head(_SAMPLED_ROWS)
            values = [deserialise(cell) for cell in cells]
            if 2 * sum(type(value) is not type(cell) for value, cell in zip(values, cells, strict=True)) > len(values):
                self._serialised.add(column)
            for row, value in zip(cells.index, values if column in self._serialised else cells, strict=True):  # noqa: B007
                map_leaves(value, (column,), visit)
        return samples


def as_text(cells: pd.Series) -> pd.Series:
    try:
        return cells.astype("str")
    except UnicodeError:
        return cells.map(lambda cell: without_surrogates(str(cell)), na_action="ignore").astype("str")


def split_field(columns: Iterable[str], name: str, source: str) -> Field:
    """A column, or a path into one such as `meta.label`. `[]` may mark the lists in it."""
    columns = list(columns)
    column, *keys = [name] if find_column(columns, name) else re.sub(r"\[\*?\]|\.\*", "", name).split(".")
    return (require_column(columns, column if find_column(columns, column) else name, source), *keys)


def starts_with(path: Field, root: Field) -> bool:
    return len(path) >= len(root) and all(column_key(a) == column_key(b) for a, b in zip(path, root, strict=False))
