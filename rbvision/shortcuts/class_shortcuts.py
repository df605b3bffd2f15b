"""Tests each condition against the classes, and groups those that have one cause."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from rbcore.stats.hypothesis_tests import fisher_at_most
from rbcore.wording import listed
from rbvision.shortcuts.conditions import Condition, Measure

SHORTCUT_ALPHA = 0.02  # this test's part of a whole report's false-alarm rate of 5%
# The gap in points that matters. Classes always differ somewhat in colour, texture and setting.
MIN_GAP, MIN_NATURAL_GAP = 0.3, 0.5
_MIN_RARE_GAP, _MIN_RARE_RATIO = 0.15, 8  # a mark that few other images have gives a class away even if most lack it
# "Taken by day" often only means outdoors, and ordinary amounts of fine texture follow the subject.
_VAGUE_IF_USUAL, _MIN_VAGUE_GAP = ("time_of_day", "weather", "viewpoint", "noise", "blockiness"), 0.7
_MIN_CORRELATION = 0.25
_NEARLY_AS_LARGE = 0.75


@dataclass(eq=False)
class Shortcut:
    """A condition that some classes meet more often than the others.

    Attributes:
        classes: The codes of the former, and `in_classes` whether each image is in one.
        rate, rest: The share of their images that meet it, and that of the other classes' images.
        p_adjusted: Corrected for all the conditions and classes.
        same_cause: Other shortcuts that mark the same images.
    """

    condition: Condition
    classes: np.ndarray
    in_classes: np.ndarray
    rate: float
    rest: float
    p_adjusted: float
    same_cause: list["Shortcut"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.condition.attribute} = {self.condition.value}"

    @property
    def gap(self) -> float:
        return self.rate - self.rest

    @property
    def even_share(self) -> float:
        """The share of each class that is left after dropping images that follow the shortcut until it is gone."""
        return max(0.01, round(1 - float(self.gap), 2))

    def sides(self, names: Sequence[str]) -> tuple[str, str]:
        """What a sentence calls the shortcut's classes, and the others. `names` are those of the classes, by code."""
        own = [names[code] for code in self.classes]
        others = [name for name in names if name not in own] if len(names) - len(own) <= 2 else []
        rest = f"the {listed(others)} images" if others else "the images of other classes"
        return f"the {listed(own, 4)} images", rest

    @property
    def min_gap(self) -> float:
        if self.condition.is_artefact and self.rate > _MIN_RARE_RATIO * self.rest:
            return _MIN_RARE_GAP
        if self.condition.is_usual and self.condition.attribute in _VAGUE_IF_USUAL:
            return _MIN_VAGUE_GAP
        return MIN_NATURAL_GAP if self.condition.varies_with_subject else MIN_GAP

    @property
    def exceptions(self) -> Condition:
        """The images that the shortcut would put in the wrong class."""
        name, value = self.condition.attribute, self.condition.value
        phrase = f"are exceptions to the shortcut {name} = {value}"
        return Condition(
            f"{name}_shortcut", "exception", phrase, self.condition.is_met != self.in_classes, False, "rule"
        )

    @property
    def matters(self) -> bool:
        return self.p_adjusted < SHORTCUT_ALPHA and self.gap >= self.min_gap


def measure_gaps(
    conditions: Sequence[Condition], measures: Sequence[Measure], labels: np.ndarray, tested: np.ndarray
) -> list[Shortcut]:
    """Each condition's largest gap between classes, significant or not, with Bonferroni's correction.

    A condition is tested by Fisher's test of each class against the rest. A measure is cut where a class differs most,
    so it is tested by Smirnov's bound, which allows for that search.

    Args:
        labels: Each image's class, or -1.
        tested: The images that count in the tests: one of each set of copies.
    """
    codes = labels[tested]
    sizes = np.bincount(codes, minlength=labels.max() + 1)
    cuts = [(one.cut_at(_best_cut(one.values[tested], codes, sizes)), True) for one in measures]
    varying = [(one, False) for one in conditions if 0 < one.is_met[tested].sum() < len(codes)]
    tests = (len(varying) + len(measures)) * np.count_nonzero(sizes)
    shortcuts = []
    for condition, was_searched in [*varying, *cuts]:
        if condition is None:
            continue
        hits = np.bincount(codes, condition.is_met[tested], len(sizes))
        gaps = _gaps(hits, sizes, hits.sum(), len(codes))
        if was_searched:
            p_values = np.exp(-2 * gaps.clip(0) ** 2 * sizes * (1 - sizes / len(codes)))
        else:
            p_values = fisher_at_most(sizes - hits, sizes, len(codes) - hits.sum(), len(codes))
        p_values = np.minimum(1, np.nan_to_num(p_values, nan=1) * tests)
        best = np.lexsort((-gaps * np.sqrt(sizes), p_values))[0]
        is_clear = p_values < SHORTCUT_ALPHA
        is_high = is_clear & (gaps >= gaps[is_clear].max(initial=0) / 2)
        classes = np.flatnonzero(is_high) if is_high.any() else np.array([best])
        in_classes = np.isin(labels, classes)
        if (others := (labels >= 0) & ~in_classes).any():
            rate, rest = condition.is_met[in_classes].mean(), condition.is_met[others].mean()
            shortcuts.append(Shortcut(condition, classes, in_classes, rate, rest, float(p_values[best])))
    return shortcuts


def group_by_cause(shortcuts: Iterable[Shortcut], labels: np.ndarray) -> list[Shortcut]:
    """One shortcut for each cause, the largest gap first, with the others of that cause in its `same_cause`."""
    remaining, leads = sorted(shortcuts, key=lambda one: -one.gap), []
    while remaining:
        largest = remaining[0]
        rivals = [one for one in remaining if one.gap >= _NEARLY_AS_LARGE * largest.gap]
        rivals = [one for one in rivals if one is largest or _explains(largest, one, labels)]
        lead = min(rivals, key=lambda one: (one.condition.precedence, -one.gap))
        others = [one for one in remaining if one is not lead]
        lead.same_cause = [one for one in others if one in rivals or _explains(lead, one, labels)]
        remaining = [one for one in others if one not in lead.same_cause]
        leads.append(lead)
    return leads


def _gaps(hits: np.ndarray, sizes: np.ndarray, all_hits: np.ndarray | float, total: int) -> np.ndarray:
    return hits / np.maximum(sizes, 1) - (all_hits - hits) / np.maximum(total - sizes, 1)


def _best_cut(values: np.ndarray, codes: np.ndarray, sizes: np.ndarray) -> float:
    """The value at which some class's cumulative share most surely exceeds the others'. NaN meets no cut."""
    cells, size = pd.Series(values), sizes[codes]
    within, overall = cells.groupby(codes).rank(method="max").to_numpy(), cells.rank(method="max").to_numpy()
    scores = _gaps(within, size, overall, len(codes)) * np.sqrt(size * (len(codes) - size))
    return float(values[np.nan_to_num(scores, nan=-np.inf).argmax()])


def _explains(lead: Shortcut, other: Shortcut, labels: np.ndarray) -> bool:
    """Whether two conditions go together within the classes, or the second gap vanishes where the first is equal."""
    rows = pd.DataFrame({"lead": lead.condition.is_met, "other": other.condition.is_met}, dtype=float)[labels >= 0]
    residuals = rows - rows.groupby(labels[labels >= 0]).transform("mean")
    products = residuals.T @ residuals
    correlation = products.iloc[0, 1] / np.sqrt(np.diag(products).prod() + 1e-9)
    # Mantel and Haenszel's difference of rates, and their test, within the two strata of the first condition.
    rows["in_classes"] = other.in_classes[labels >= 0]
    residuals = rows - rows.groupby("lead").transform("mean")
    weight, covariance = (residuals["in_classes"] @ residuals[name] for name in ("in_classes", "other"))
    variance = residuals["in_classes"] ** 2 @ (residuals["other"] ** 2).groupby(rows["lead"]).transform("mean")
    stays = covariance > max(0.8 * other.min_gap * weight, 3 * np.sqrt(variance), 1e-9)
    is_shared = (
        np.intersect1d(lead.classes, other.classes).size or (lead.in_classes ^ other.in_classes)[labels >= 0].all()
    )
    return not stays or bool(is_shared and abs(correlation) >= _MIN_CORRELATION)
