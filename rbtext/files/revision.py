"""What a rewritten corpus differs in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd


@dataclass
class Revision:
    """What to write.

    Attributes:
        edit: Given rows of `line`, `text` and perhaps `beside`, the texts that take the place of each.
        weight: The name of a new column, and its value by line.
        new_rows: The text and the label of each row to add at the end.
    """

    edit: Callable[[pd.DataFrame], Sequence[Sequence[str]]] = lambda rows: [[text] for text in rows["text"]]
    weight: tuple[str, Callable[[int], float]] | None = None
    new_rows: Sequence[tuple[str, str]] = ()


class Change(NamedTuple):
    """The texts that take the place of one row's."""

    line: int
    old: str
    texts: Sequence[str]
