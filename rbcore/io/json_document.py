"""Locates the records of a JSON document: in an array, in the arrays of one object, under their ids, or in a row."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from rbcore.errors import InputError, first_line

ROLE_KEYS = ("role", "from", "speaker", "author", "agent", "sender")

_WRAPPER_KEYS = ("data", "rows", "records", "items", "examples", "instances", "documents", "results", "train", "test")
_HEADER_KEYS = ("name", "description", "version", "license", "licence", "citation")
_MAX_RECORD_KEYS = 200
_SPACE = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder().raw_decode


class Span(NamedTuple):
    """A JSON value, and its characters in the document.

    Attributes:
        in_array: False for a value at the top.
        key: The id that a record is stored under, if the records are the members of an object.
    """

    start: int
    end: int
    value: Any
    in_array: bool = True
    key: str | None = None


def record_spans(text: str, name: str) -> Iterator[Span]:
    """Yield the records of a document with their positions. `name` is what messages call the document."""
    start = _skip_separators(text, 0)
    try:
        while start < len(text):
            if text[start] == "[":
                end = start + 1
                for span in _members(text, start):
                    yield span
                    end = span.end
                end = _skip_separators(text, end) + 1
            else:
                value, end = _decode(text, start)
                is_alone = _skip_separators(text, end) == len(text) and not text[:start].strip()
                if is_alone and isinstance(value, dict) and _record_keys(value, name):
                    yield from _wrapped_records(text, Span(start, end, value), name)
                else:
                    yield Span(start, end, value, in_array=False)
            start = _skip_separators(text, end)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{name} is not whole JSON: {first_line(error)}.", "Mend it, or export it again.") from error


def is_turn(value: object) -> bool:
    """Whether a value is one message of a chat."""
    return isinstance(value, dict) and any(isinstance(value.get(key), str) for key in ROLE_KEYS[:2])


def _wrapped_records(text: str, wrapper: Span, name: str) -> Iterator[Span]:
    keys, members = _record_keys(wrapper.value, name), list(_members(text, wrapper.start))
    has_ids = _has_records_by_id(wrapper.value)
    for key, member in zip(members[::2], members[1::2], strict=True):
        if has_ids:
            yield member._replace(key=key.value)
        elif key.value in keys:
            is_wrapper = isinstance(member.value, dict)
            yield from _wrapped_records(text, member, name) if is_wrapper else _members(text, member.start)


def _has_records_by_id(document: dict[str, Any]) -> bool:
    """As in {"a1": {"text": ...}, ...}. By default pandas writes columns alike, but with row numbers or more rows."""
    if not all(isinstance(value, dict) for value in document.values()):
        return False
    fields = {field for record in document.values() for field in record}
    is_wrapper = any(key.lower() in _WRAPPER_KEYS for key in document) and len(document) < len(_WRAPPER_KEYS)
    return len(document) > len(fields) and not is_wrapper and not all(map(str.isdigit, fields))


def _record_keys(document: dict[str, Any], name: str) -> list[str]:
    """The keys of an object that wraps its records, as in {"version": 1, "data": [...]}; none if it is a record."""
    if _has_records_by_id(document):
        return list(document)
    wrapper_keys = [key for key in document if key.lower() in _WRAPPER_KEYS]
    if inner := [key for key in wrapper_keys if isinstance(document[key], dict) and _record_keys(document[key], name)]:
        return inner
    arrays = {key: value for key, value in document.items() if isinstance(value, list) and value}
    is_keyed = len(document) > _MAX_RECORD_KEYS and all(isinstance(value, str) for value in document.values())
    has_prose = any(type(value) is str and " " in value and key not in _HEADER_KEYS for key, value in document.items())
    if has_prose and not is_keyed and not (arrays := {key: arrays[key] for key in wrapper_keys if key in arrays}):
        return []
    if any(is_turn(array[0]) for key, array in arrays.items() if key not in wrapper_keys):
        return []
    if keys := [key for key, array in arrays.items() if isinstance(array[0], dict)]:
        return keys
    if "columns" not in arrays and any(isinstance(arrays[key][0], list) for key in wrapper_keys if key in arrays):
        return list(arrays)
    by_column = len(arrays) == len(document) > 1 and len(set(map(len, arrays.values()))) == 1
    is_keyed |= bool(document) and all(isinstance(value, dict) for value in document.values())
    if by_column or is_keyed or "columns" in arrays:
        raise InputError(
            f"{name} holds its rows or columns under keys.",
            'Save it as an array of objects, one for each row: in pandas, to_json(orient="records").',
        )
    return list(arrays) if len(document) == 1 else []


def _members(text: str, start: int) -> Iterator[Span]:
    """The items of the array, or the keys and values of the object, that opens at `start`."""
    start = _skip_separators(text, start + 1)
    while text[start : start + 1] not in ("]", "}"):
        value, end = _decode(text, start)
        yield Span(start, end, value)
        start = _skip_separators(text, end)


def _skip_separators(text: str, start: int) -> int:
    whitespace = _SPACE.match(text, start)
    assert whitespace is not None
    return whitespace.end()
