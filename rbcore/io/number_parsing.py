"""Parses numbers with a decimal point or a decimal comma, and ranges such as `20-29`."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from rbcore.errors import InputError
from rbcore.names import group_key

_EXPONENT = r"(?:[eE][+-]?[0-9]+)?"
_WITH_POINT = rf"[+-]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[, '][0-9]{{3}})+)(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}"
_WITH_COMMA = rf"[+-]?(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[. '][0-9]{{3}})+)(?:,[0-9]+)?{_EXPONENT}"


def looks_numeric(cells: pd.Series) -> pd.Series:
    """Return a mask of the cells that are numbers under either decimal mark."""
    text = _normalise(cells)
    return text.str.fullmatch(_WITH_POINT, na=False) | text.str.fullmatch(_WITH_COMMA, na=False)


def decimal_mark(cells: pd.Series) -> str | None:
    """'.' or ',' if the cells can be read only with that decimal mark, else None."""
    text = _normalise(cells)
    point, comma = (text.str.fullmatch(pattern, na=False) for pattern in (_WITH_POINT, _WITH_COMMA))
    only_point, only_comma = (point & ~comma).any(), (comma & ~point).any()
    return None if only_point == only_comma else "." if only_point else ","


def parse_numbers(cells: pd.Series, decimal: str | None = None) -> pd.Series:
    """Convert cells to floats, with NaN where a cell is not a number.

    Args:
        decimal: The file's usual decimal mark, for a column such as `2,174` that reads both ways.
    """
    if pd.api.types.is_numeric_dtype(cells):
        return cells.astype(float).replace([np.inf, -np.inf], np.nan)
    if decimal == "." and cells.dtype == "str":
        with suppress(pa.ArrowInvalid):  # a column of plain numbers needs none of the patterns below
            numbers = pa.array(cells).cast(pa.float64()).to_numpy(zero_copy_only=False)
            return pd.Series(np.where(np.isfinite(numbers), numbers, np.nan), cells.index, name=cells.name)
    text = _normalise(cells)
    point = text.where(text.str.fullmatch(_WITH_POINT, na=False)).str.replace(r"[, ']", "", regex=True).astype(float)
    comma = text.where(text.str.fullmatch(_WITH_COMMA, na=False)).str.replace(r"[. ']", "", regex=True)
    comma = comma.str.replace(",", ".").astype(float)
    mark = decimal_mark(cells) or decimal
    ambiguous = (point - comma).abs() > 0
    if mark is None and ambiguous.any():
        first = int(np.argmax(ambiguous))
        raise InputError(
            f"{text.iloc[first]!r} in column {cells.name!r} could be {point.iloc[first]:g} or {comma.iloc[first]:g}.",
            "Save the column without thousands separators, or the file with commas between its cells.",
        )
    numbers = comma.fillna(point) if mark == "," else point.fillna(comma)
    return numbers.replace([np.inf, -np.inf], np.nan)


def _normalise(cells: pd.Series) -> pd.Series:
    return cells.astype("str").str.normalize("NFKC").str.strip().str.replace("−", "-")


def parse_range(text: str) -> tuple[float, float] | None:
    """The two ends of a band such as `20-29`, `20 to 29`, `70+`, `more than 70` or `under 18`."""
    number = r"(\d+(?:\.\d+)?)"
    text = re.sub(r"\s*(years?|yrs?)( old)?", "", group_key(text)).strip("()[] ")
    if both := re.fullmatch(rf"{number}\s*(?:-|–|—|_|to|\.\.|,)\s*{number}", text):
        return float(both[1]), float(both[2])
    if lower := re.fullmatch(
        rf"(?:>=?|≥|over|above|(?:more|greater|older) than)\s*{number}|{number}\s*(?:\+|plus|(?:or|and) \w+)", text
    ):
        edge = float(lower[1] or lower[2])
        return (-np.inf, edge) if text.endswith(("younger", "under", "less")) else (edge, np.inf)
    if upper := re.fullmatch(rf"(<=|≤|up to|<|under|below|(?:less|younger) than)\s*{number}", text):
        edge = float(upper[2])
        return -np.inf, edge if upper[1] in ("<=", "≤", "up to") else float(np.nextafter(edge, -np.inf))
    return None
