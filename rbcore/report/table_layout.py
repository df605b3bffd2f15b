"""Lays out a table's preview for the page: headings in words, intervals in one column, numbers to the right."""

import re
from typing import NamedTuple

from rbcore.report.content import Rows

_HEADINGS = {
    "binned": "In bins",
    "dim": "Dimensions",
    "fned": "False-negative gap (FNED)",
    "fnr": "False-negative rate",
    "fped": "False-positive gap (FPED)",
    "fpr": "False-positive rate",
    "is_shown": "Beyond chance",
    "jaccard": "Overlap (Jaccard)",
    "other_median": "Median of the rest",
    "other_rate": "Rate of the rest",
    "other_share": "Share of the rest",
    "others_rate": "Rate of the rest",
    "p_adjusted": "Adjusted p-value",
    "p_value": "p-value",
    "q_value": "q-value",
    "rest": "The rest",
    "shannon": "Shannon entropy",
    "simpson": "Effective groups",
    "t": "t statistic",
}
_ACRONYMS = ("AUC", "BNSP", "BPSN", "F1", "FNR", "FPR", "ITA", "L1", "MAC", "MLP", "NDCG", "TPR")
_WORDS = {word.lower(): word for word in _ACRONYMS} | {"rb": "probe:"}
_NUMBER = re.compile(r"[-+<>]?\d[\d,.]*(e[-+]\d+)?%?")


class Column(NamedTuple):
    heading: str
    cells: list[str]
    is_numeric: bool


def table_layout(rows: Rows) -> list[Column]:
    """Return the columns to show. The two ends of an interval, such as `low` and `high`, become one."""
    columns: list[Column] = []
    for index, name in enumerate(rows.columns):
        cells = [row[index] if index < len(row) else "" for row in rows.rows]
        is_numeric = any(cells) and all(_NUMBER.fullmatch(cell) for cell in cells if cell)
        is_high_end = index and "high" in name.split("_") and rows.columns[index - 1] == name.replace("high", "low")
        if is_high_end and is_numeric and columns[-1].is_numeric:
            cells = [
                f"{low} to {high}" if low and high else low + high
                for low, high in zip(columns.pop().cells, cells, strict=True)
            ]
            name = name.replace("high", "interval")
        columns.append(Column(heading(name), cells, is_numeric))
    return columns


def heading(name: str) -> str:
    """Write a column's name in words. One that is not in snake_case is already meant to be read, and is kept."""
    if name in _HEADINGS:
        return _HEADINGS[name]
    if not re.fullmatch(r"[a-z][a-z0-9_ ]*", name):
        return name
    words = " ".join(_WORDS.get(word, word) for word in name.replace("_", " ").split())
    return words[0].upper() + words[1:]
