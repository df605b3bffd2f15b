"""Reports how groups of images differ, by the three comparisons that the checks on objects, people and regions use."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbcore.report.content import Block, Finding, Severity
from rbcore.report.previews import table_preview
from rbcore.stats.intervals import ALPHA
from rbcore.wording import counted, listed, percent, percent_range
from rbvision.context.context_features import ContextFeatures
from rbvision.context.group_contrasts import holm_corrected, presence_contrasts, rank_contrasts
from rbvision.context.main_people import ImageGroups
from rbvision.context.separability import classification_problems, separability

PEOPLE_CHECKS = ("people_objects", "people_scenes", "people_prominence", "people_distances", "people_appearance")
GEOGRAPHY_CHECKS_THAT_WARN = ("place_languages", "place_weather")
RATE_FORMATS = dict.fromkeys(("rate", "other_rate"), percent)

_MIN_AUC = 0.56
_MAX_FINDINGS = 3


class Measure(NamedTuple):
    """A number for each image, its format, and what to collect of a group whose values are high, or low."""

    values: pd.Series
    format: Callable[[float], str]
    advice_if_high: str
    advice_if_low: str


@dataclass
class GroupComparisons:
    """Adds the findings and the table of each comparison. Its tests are corrected for their number.

    Attributes:
        severity: The severity of a difference.
        group_phrase: Names a group in a piece of advice, given its attribute and its name: "a woman".
    """

    context: ContextFeatures
    severity: Severity
    group_phrase: Callable[[str, str], str] = lambda attribute, group: group

    @property
    def alpha(self) -> float:
        """The level of each comparison. Those that can warn share the report's false-positive rate."""
        return ALPHA / (len(PEOPLE_CHECKS) + len(GEOGRAPHY_CHECKS_THAT_WARN) * bool(len(self.context.geography.region)))

    def compare_rates(
        self, check: str, noun: str, features: pd.Series, groupings: Sequence[ImageGroups], advice: str
    ) -> list[Block]:
        """Compare how often each of `features`, indexed by image, occurs. `advice` has {feature} and {who}."""
        tests = [(grouping, presence_contrasts(features, grouping.groups)) for grouping in groupings]
        if (table := self._add_table(check, noun, tests)) is None:
            return []
        rates = table[list(RATE_FORMATS)]
        is_large = rates.min(axis=1) < (1 - self.context.options.tolerance) * rates.max(axis=1)
        for grouping, row, note in self._top_differences(check, noun, groupings, is_large):
            summary = (
                f"{row.feature} is in {percent(row.rate)} of the {counted(row.total, 'image')} with {grouping.title} = "
                f"{row.group}, against {percent(row.other_rate)} of the others. The 95% interval of the first is "
                f"{percent_range(row.low, row.high)}.{note}"
            )
            lacking, groups = row.group if row.rate < row.other_rate else row.lowest_group, grouping.groups
            images = features.index[features == row.feature].intersection(groups.index[groups != lacking])
            to_collect = advice.format(feature=row.feature, who=self.group_phrase(grouping.name, lacking))
            self._add_finding(check, summary, row, (row.rate, row.other_rate), images, to_collect)
        columns = ["attribute", "feature", "group", "count", "total", *RATE_FORMATS, "p_value"]
        return [table_preview(f"Each {noun}, by group", table[columns], check, 8, RATE_FORMATS)]

    def compare_ranks(
        self,
        check: str,
        noun: str,
        groupings: Sequence[ImageGroups],
        measure: Callable[[ImageGroups], Mapping[str, Measure]],
    ) -> list[Block]:
        """Compare the values of each measure by their ranks."""
        measures = {grouping.name: measure(grouping) for grouping in groupings}
        tests = [
            (grouping, rank_contrasts(measured.values, grouping.groups).assign(feature=name))
            for grouping in groupings
            for name, measured in measures[grouping.name].items()
        ]
        if (table := self._add_table(check, noun, tests)) is None:
            return []
        is_large = (table["auc"] - 0.5).abs() >= _MIN_AUC - 0.5
        for grouping, row, note in self._top_differences(check, noun, groupings, is_large):
            values, as_text, advice_if_high, advice_if_low = measures[grouping.name][row.feature]
            summary = (
                f"With {grouping.title} = {row.group}, the median {row.feature} is {as_text(row.median)}, against "
                f"{as_text(row.other_median)} for the others. The first is of {counted(row.count, 'image')} (95% "
                f"interval {as_text(row.low)} to {as_text(row.high)}).{note}"
            )
            values = values.reindex(grouping.groups.index[grouping.groups == row.group]).dropna()
            images = values.sort_values(ascending=row.auc < 0.5).index
            advice = advice_if_high if row.auc > 0.5 else advice_if_low
            to_collect = advice.replace("{who}", self.group_phrase(grouping.name, row.group))
            self._add_finding(check, summary, row, (row.median, row.other_median), images, to_collect)
        columns = ["attribute", "feature", "group", "count", "median", "other_median", "p_value"]
        return [table_preview(f"Each {noun}, by group", table[columns], check, 8)]

    def compare_appearance(
        self, check: str, look: str, vectors: pd.DataFrame, features: pd.Series, groupings: Sequence[ImageGroups]
    ) -> list[Block]:
        """Test whether `vectors` predict the group, over all images and within those of each common feature."""
        problems = [classification_problems(grouping.groups, vectors.index, features) for grouping in groupings]
        rng, min_p = np.random.default_rng(self.context.options.seed), self.alpha / max(1, sum(map(len, problems)))
        results = (separability(vectors, of_grouping, min_p, rng) for of_grouping in problems)
        if (table := self._add_table(check, "look", zip(groupings, results, strict=True))) is None:
            return []
        for grouping, row, note in self._top_differences(check, "look", groupings, table["auc"] >= _MIN_AUC):
            summary = (
                f"Among {row.feature}, {look} gives away {grouping.title} = {row.group}. A linear classifier reaches "
                f"an AUC of {row.auc:.2f} (95% interval {row.low:.2f} to {row.high:.2f}), where chance is 0.5.{note}"
            )
            to_collect = f"{self.group_phrase(grouping.name, row.group)} in the surroundings that the others have"
            self._add_finding(check, summary, row, (row.auc, 0.5), pd.Index([]), to_collect)
        return [table_preview("How well the look gives a group away", table, check, 8)]

    def _add_table(
        self, check: str, noun: str, tests: Iterable[tuple[ImageGroups, pd.DataFrame]]
    ) -> pd.DataFrame | None:
        builder = self.context.builder
        if not (parts := [part.assign(attribute=grouping.name) for grouping, part in tests if len(part)]):
            builder.skip(check, f"Too few images of known groups have any {noun} to compare.")
            return None
        table = holm_corrected(parts)
        builder.tables[check] = table[list(dict.fromkeys(["attribute", "feature", *table]))]
        return builder.tables[check]

    def _top_differences(
        self, check: str, noun: str, groupings: Sequence[ImageGroups], is_large: pd.Series
    ) -> list[tuple[ImageGroups, Any, str]]:
        """The most significant large differences of each attribute, with a note on the rest after the last one.

        The attributes without any get a finding that says so.
        """
        builder, top = self.context.builder, []
        table = builder.tables[check]
        significant = table[(table["p_value"] < self.alpha) & is_large]
        for grouping in groupings:
            rows = list(significant[significant["attribute"] == grouping.name].drop_duplicates("feature").itertuples())
            for rank, row in enumerate(rows[:_MAX_FINDINGS], 1):
                rest = [other.feature for other in rows[rank:]] if rank == _MAX_FINDINGS else []
                top.append((grouping, row, f" There are gaps for {listed(rest, 5)} too." if rest else ""))
        unremarkable = set(table["attribute"]) - set(significant["attribute"])
        if titles := listed(grouping.title for grouping in groupings if grouping.name in unremarkable):
            tests = counted(int(table["attribute"].isin(unremarkable).sum()), "test")
            builder.findings.append(Finding(check, "info", f"No {noun} clearly goes with {titles} ({tests})."))
        return top

    def _add_finding(
        self, check: str, summary: str, row: Any, values: tuple[float, float], images: pd.Index, to_collect: str
    ) -> None:
        numbers = float(values[0]), float(values[1]), (float(row.low), float(row.high))
        examples = tuple(self.context.features.images["file"][images[:3]])
        action = f"Collect more images of {to_collect}."
        self.context.builder.findings.append(
            Finding(check, self.severity, summary, row.attribute, *numbers, examples, action)
        )
