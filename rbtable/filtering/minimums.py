"""The counts or shares that groups must have among the kept rows, as `--at-least` gives them."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from rbcore.errors import InputError
from rbcore.wording import percent
from rbtable.filtering.keep_rates import is_notable
from rbtable.io.attributes import find_combinations
from rbtable.io.grouped_dataset import GroupedDataset
from rbtable.io.grouping import describe_groups
from rbtable.options import parse_combination

MinimumSource: TypeAlias = str | Sequence[str] | Mapping[str, float] | None

_FORM = "sex=female:600, or sex=female,race=Black:5% for a share"


@dataclass(frozen=True, eq=False)
class Minimum:
    """The rows in `members`, which are in all of `groups`, must number `count` or be `share` of the kept rows."""

    groups: dict[str, str]
    members: np.ndarray
    count: int = 0
    share: float = 0.0

    @property
    def name(self) -> str:
        return describe_groups(self.groups)

    def needed(self, kept: int) -> int:
        return max(self.count, math.ceil(round(self.share * kept, 6)))

    def is_met(self, own: np.ndarray, kept: np.ndarray) -> np.ndarray:
        """For filters that keep `kept` rows, of which `own` are members."""
        return own >= np.maximum(self.count, self.share * kept - 1e-9)

    def __str__(self) -> str:
        return f"{percent(self.share) if self.share else f'{self.count:,}'} with {self.name}"


@dataclass(frozen=True, eq=False)
class EvenRate(Minimum):
    """The members must be kept at nearly the rate of the other rows.

    Attributes:
        margin: Their gap could be this many times as large, and still be no warning.
        min_ratio: The lowest ratio of their keep rate to that of the other rows.
    """

    margin: float = 1.0
    min_ratio: float = 0.0

    def rates(self, own: Any, kept: Any) -> tuple[Any, Any]:
        """The keep rates of the members and of the other rows."""
        return own / self.members.sum(), (kept - own) / np.count_nonzero(~self.members)

    def is_met(self, own: np.ndarray, kept: np.ndarray) -> np.ndarray:
        rate, others = self.rates(own, kept)
        return ~is_notable(others - self.margin * (others - rate), others) & (rate >= self.min_ratio * others)

    def __str__(self) -> str:
        return f"a smaller gap for {self.name}"


def parse_minimums(source: MinimumSource) -> list[tuple[dict[str, object], int, float]]:
    """The groups, the count and the share of each minimum."""
    texts = [source] if isinstance(source, str) else source or []
    parsed = []
    for text in (f"{key}:{value}" for key, value in texts.items()) if isinstance(texts, Mapping) else texts:
        match = re.fullmatch(r"(.+):\s*(?:(\d{1,15})|(0?\.\d+)|(\d\d?(?:\.\d+)?)\s*%)\s*", text)
        if not match or not float(match[2] or match[3] or match[4]):
            raise InputError(
                f"--at-least {text!r} does not end in a count or a share above 0.", f"Write it as {_FORM}."
            )
        share = float(match[3] or 0) + float(match[4] or 0) / 100
        parsed.append((parse_combination(match[1], "--at-least", _FORM), int(match[2] or 0), share))
    return parsed


def find_minimums(parsed: list[tuple[dict[str, object], int, float]], dataset: GroupedDataset) -> list[Minimum]:
    combinations = find_combinations(dataset.frame, [groups for groups, *_ in parsed])
    return [
        Minimum(groups, dataset.matching(groups), count, share)
        for groups, (_, count, share) in zip(combinations, parsed, strict=True)
    ]
