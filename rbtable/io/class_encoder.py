"""Numbers the classes of a label column in the order in which they appear, one batch at a time."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbcore.names import normalize_text, spelling_key
from rbcore.wording import listed

MAX_CLASSES = 200


class ClassEncoder:
    """Encodes class labels as integers.

    Letter case, stray spaces and `1.0` for `1` make no new class. A class is shown in its commonest spelling.

    Args:
        code_names: The class names of a Hugging Face ClassLabel, in order, so that `find` accepts its codes too.
            A reader may fill this list later, once it has opened the file.
    """

    def __init__(self, column: str, max_classes: int = MAX_CLASSES, code_names: Sequence[str] = ()) -> None:
        self.column, self._max_classes, self._code_names = column, max_classes, code_names
        self._spellings: dict[str, Counter[str]] = {}
        self._codes: dict[str, int] = {}

    @property
    def names(self) -> list[str]:
        return [spellings.most_common(1)[0][0] for spellings in self._spellings.values()]

    @property
    def sizes(self) -> np.ndarray:
        return np.array([spellings.total() for spellings in self._spellings.values()])

    def encode(self, cells: pd.Series) -> np.ndarray:
        """Return the code of each cell's class, or -1 where the cell is empty."""
        codes, distinct = pd.factorize(cells)
        class_codes = []
        for cell, count in zip(distinct, np.bincount(codes[codes >= 0]), strict=True):
            name = _without_zero_decimals(normalize_text(str(cell)))
            if name:
                self._spellings.setdefault(spelling_key(name), Counter())[name] += count
                self._codes.setdefault(spelling_key(name), len(self._codes))
            if len(self._spellings) > self._max_classes:
                raise InputError(
                    f"Column {self.column!r} has more than {self._max_classes:,} different values (the limit), such as "
                    f"{listed(self.names[:3])}.",
                    "Give a column of classes. --label-cut turns a score into two.",
                )
            class_codes.append(self.find(name))
        return np.array([*class_codes, -1])[codes]

    def find(self, name: object) -> int:
        """Return the code of the class with this name, or -1."""
        key = spelling_key(_without_zero_decimals(str(name)))
        if self._code_names and key.isdecimal() and int(key) < len(self._code_names):
            keys = [spelling_key(_without_zero_decimals(normalize_text(text))) for text in self._code_names]
            key = key if key in keys else keys[int(key)]
        return self._codes.get(key, -1)

    def positive(self, name: object | None) -> int:
        """Return the code of the positive class: the one named, else 1 or true of two classes, else the rarest."""
        if len(self._spellings) < 2:
            raise InputError(
                f"Column {self.column!r} has {'only the class ' + self.names[0] if self.names else 'no values'}.",
                "Give a column with two classes or more.",
            )
        if name is not None:
            if self.find(name) < 0:
                raise InputError(f"{self.column} has no class {name!r}.", f"It has: {listed(self.names, 20)}.")
            return self.find(name)
        flags = [code for code in map(self.find, ("1", "true", "yes")) if code >= 0 and len(self.names) == 2]
        # A class of a few rows is more likely a typing slip than the target.
        return flags[0] if flags else int(np.lexsort((np.array(self.names), self.sizes, self.sizes < 10))[0])


def _without_zero_decimals(name: str) -> str:
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", name)
