"""Finds the shortcuts of a set: the one search that `audit` reports and that `repair` selects against."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rbvision.shortcuts.class_meaning import without_descriptions
from rbvision.shortcuts.class_shortcuts import Shortcut, group_by_cause, measure_gaps
from rbvision.shortcuts.image_conditions import ImageConditions


class ShortcutSearch(NamedTuple):
    """`shortcuts` has one for each cause. `gaps` are all that were measured, but for those `describing` a class."""

    shortcuts: list[Shortcut]
    gaps: list[Shortcut]
    describing: list[Shortcut]
    distinct_images: int


def find_shortcuts(
    known: ImageConditions, labels: np.ndarray, names: Sequence[str], duplicate_ids: np.ndarray
) -> ShortcutSearch:
    """`labels` are each image's index in `names`, or -1. Copies within a class count once."""
    tested = np.flatnonzero((labels >= 0) & ~pd.DataFrame([labels, duplicate_ids]).T.duplicated())
    gaps = measure_gaps([*known.conditions, *known.marks(labels, tested)], known.measures, labels, tested)
    gaps, describing = without_descriptions(gaps, known.conditions, names)
    return ShortcutSearch(group_by_cause([one for one in gaps if one.matters], labels), gaps, describing, len(tested))
