"""The check `coverage`: findings and tables about the gaps, and about the rows that would close them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rbcore.errors import require_choice, require_range
from rbcore.names import find_column
from rbcore.report.builder import ReportBuilder
from rbcore.report.content import Block, Finding, Section, Severity, Text
from rbcore.report.previews import table_preview
from rbcore.wording import agreeing, counted, expected_count, listed
from rbtable.coverage.attribute_pairs import GENDER_NAMES, MAX_RATIO, PairTests, find_rare_cells
from rbtable.coverage.collection_plan import DEFAULT_LEVEL, ImpossibleRules
from rbtable.coverage.gap_significance import score_gaps
from rbtable.coverage.pair_findings import (
    IMPOSSIBLE_HINT,
    impossible_args,
    is_gender_by_age,
    missing_pairs_table,
    pair_findings,
)
from rbtable.coverage.plan_findings import add_plan, unwanted_ages
from rbtable.coverage.uncovered import DEFAULT_THRESHOLD, METHODS, find_uncovered
from rbtable.io.age_ranges import YOUNG
from rbtable.io.attributes import find_combinations
from rbtable.io.combination_preview import describe_combinations
from rbtable.io.distinct_rows import WILDCARD, DistinctRows
from rbtable.io.grouped_dataset import GroupedDataset
from rbtable.io.grouping import describe_groups

Rule = dict[str, str]

_COUNTS = {"expected": expected_count}


@dataclass(frozen=True)
class CoverageOptions:
    """The options of the check, as `rbtable.audit` describes them.

    A `threshold` that the user set is a requirement, so a gap below it is a warning. `min_rows` is the one in use.
    """

    threshold: int | None = None
    level: int = DEFAULT_LEVEL
    impossible: ImpossibleRules = ()
    method: str = "auto"
    max_level: int | None = None

    def __post_init__(self) -> None:
        require_range("threshold", self.threshold, 1)
        require_range("level", self.level, 1)
        require_range("max_level", self.max_level, 1)
        require_choice("method", self.method, METHODS)

    @property
    def min_rows(self) -> int:
        return self.threshold or DEFAULT_THRESHOLD


def check_coverage(builder: ReportBuilder, dataset: GroupedDataset, options: CoverageOptions) -> None:
    """Add the findings about gaps, the tables `uncovered`, `missing_pairs` and `collect`, and their section."""
    check, table_name = f"{dataset.prefix}coverage", f"{dataset.prefix}uncovered"
    frame, rules = dataset.frame, find_combinations(dataset.frame, options.impossible)
    if frame.columns.empty:
        return
    rows = DistinctRows.from_frame(frame)
    # A model takes more young women than young men for teenagers, which shows no gap in a set of adults.
    untested = [
        rule for rule in unwanted_ages(dataset) if rule.keys() <= {*dataset.error_models, *dataset.attributes.expected}
    ]
    pairs = find_rare_cells(dataset, rows, [*rules, *untested])
    planned, pairs = _with_age_groups(dataset, pairs, rules, options.min_rows)
    to_fill = [cell for cell in pairs.cells if is_gender_by_age(dataset, list(cell.groups))]
    builder.findings += [*_broken_rule_findings(dataset, rules), *pair_findings(planned, pairs.cells)]
    builder.tables[f"{dataset.prefix}missing_pairs"] = missing_pairs = missing_pairs_table(pairs.cells)
    builder.tables[f"{dataset.prefix}attribute_pairs"] = pairs.rarest
    if pairs.untested:
        builder.skip(check, f"There are too many pairs to test {listed(pairs.untested)} against the other attributes.")
    gaps = find_uncovered(rows, options.min_rows, options.method, options.max_level).without(rows.patterns(rules))
    if gaps.stopped_at is not None:
        reason = f"The search stopped at combinations of {counted(gaps.stopped_at, 'attribute')}."
        remedy = f"Audit fewer columns{'' if options.max_level else ', or give --max-level,'} to go deeper."
        builder.skip(check, f"{reason} {remedy}")
    scores = score_gaps(dataset, frame, gaps).join(
        _gap_notes(rows, gaps.patterns, pairs, unwanted_ages(dataset, to_fill))
    )
    table = rows.count_table(gaps.patterns, gaps.counts).iloc[scores.index].reset_index(drop=True)
    scores = scores.reset_index(drop=True)
    builder.tables[table_name], builder.metrics[f"{table_name}_patterns"] = table, len(table)
    builder.findings += _gap_findings(dataset, options, scores, table, gaps.stopped_at or options.max_level)
    definition = (
        f"A gap is a combination of groups with fewer than {dataset.format_count(options.min_rows)}, although every "
        "more general combination has enough. Expected is its count if the attributes were unrelated."
    )
    blocks: list[Block] = [Text(definition)]
    if len(table):
        preview = scores[["count", "expected", "significant"]].rename(columns={"significant": "rarer than chance"})
        preview.insert(0, "gap", pd.Series(describe_combinations(table.head(15))))
        preview["rarer than chance"] |= preview["gap"].isin([describe_groups(cell.groups) for cell in pairs.cells])
        blocks.append(table_preview("The gaps, the most general first", preview, table_name, formats=_COUNTS))
    if len(missing_pairs):
        caption = f"Pairs of groups with under {MAX_RATIO:.0%} of the count that is expected"
        blocks.append(
            table_preview(caption, missing_pairs.iloc[:, :6], f"{dataset.prefix}missing_pairs", formats=_COUNTS)
        )
    rows = rows if planned is dataset else DistinctRows.from_frame(planned.frame)
    blocks += add_plan(builder, planned, rows, (options.min_rows, options.level), rules, to_fill)
    title = f"Missing {dataset.unit}s, and what to collect"
    builder.sections.append(Section(title, blocks, (check, f"{dataset.prefix}collect")))


def _with_age_groups(
    dataset: GroupedDataset, pairs: PairTests, rules: list[Rule], min_rows: int
) -> tuple[GroupedDataset, PairTests]:
    """Test gender against the broad groups of ages in years, too. Bins of equal size would hide a rare age.

    Return the data set to plan for, which has those groups if one of them lacks rows, and all the tests.
    """
    years = [name for name, groups in dataset.attributes.groups.items() if groups.age_groups is not None]
    if not years or any(name in rule for rule in rules for name in years):
        return dataset, pairs
    broad = dataset.in_age_groups()
    pair = [name for name in (find_column(dataset.frame, *GENDER_NAMES), years[0]) if name]
    only_pair = broad.without([name for name in broad.frame if name not in pair])
    cells = find_rare_cells(only_pair, DistinctRows.from_frame(only_pair.frame), rules).cells
    if cells:
        return broad, replace(pairs, cells=[*cells, *(cell for cell in pairs.cells if list(cell.groups) != pair)])
    adults = broad.frame[years[0]].value_counts().drop(YOUNG)
    lacks_adults = adults.min() < min_rows <= adults.sum() / 5 and not any(
        list(cell.groups) == pair for cell in pairs.cells
    )
    return broad if lacks_adults else dataset, pairs


def _gap_notes(rows: DistinctRows, patterns: np.ndarray, pairs: PairTests, unwanted: list[Rule]) -> pd.DataFrame:
    """Whether each gap `is_wanted` in the plan, and `is_explained` by two attributes that the pair tests dealt with."""
    is_fixed = pd.DataFrame(patterns != WILDCARD, columns=list(rows.groups))
    is_wanted, is_explained = np.ones(len(patterns), bool), np.zeros(len(patterns), bool)
    for pair in [*pairs.redundant, *(cell.groups for cell in pairs.cells)]:
        is_explained |= is_fixed[list(pair)].all(axis=1).to_numpy()
    for rule in rows.patterns(unwanted):
        is_wanted &= ((rule != WILDCARD) & (patterns != rule)).any(axis=1)
    return pd.DataFrame({"is_wanted": is_wanted, "is_explained": is_explained})


def _broken_rule_findings(dataset: GroupedDataset, rules: list[Rule]) -> Iterator[Finding]:
    for rule in rules:
        if count := int(dataset.matching(rule).sum()):
            yield Finding(
                f"{dataset.prefix}coverage",
                "warn" if dataset.error_models.keys().isdisjoint(rule) else "info",  # a prediction may just be wrong
                f"The data has {dataset.format_count(count)} with {dataset.describe(rule)}, which you gave as "
                "impossible.",
                "impossible",
                observed=count,
                expected=0,
                examples=dataset.examples(rule),
                action="Correct their labels, or drop the rule: it hides any gap there.",
            )


def _gap_findings(
    dataset: GroupedDataset, options: CoverageOptions, scores: pd.DataFrame, table: pd.DataFrame, depth: int | None
) -> Iterator[Finding]:
    """Yield a warning about the significant gaps, then a count of all. `depth` is the last level searched."""
    check, minimum = f"{dataset.prefix}coverage", dataset.format_count(options.min_rows)
    searched = f" Combinations of more than {counted(depth, 'attribute')} were not searched." if depth else ""
    perceived = " as the model perceives them" if dataset.error_models else ""
    if table.empty:
        combination = f"combination of up to {counted(depth, 'group')}" if depth else "combination of groups"
        yield Finding(check, "info", f"Every {combination}{perceived} has at least {minimum}.")
        return
    action = f"{dataset.prefix}collect.csv lists what to add." + IMPOSSIBLE_HINT * (not perceived)
    significant = scores[scores["significant"] & scores["is_wanted"] & ~scores["is_explained"]]
    significant = significant.sort_values("excess", kind="stable")
    if len(significant):
        names, worst = describe_combinations(table.loc[significant.index[:4]]), significant.iloc[0]
        never_seen = [] if worst["count"] or perceived else [table.iloc[worst.name, :-1].to_dict()]
        summary = (
            f"{dataset.unit.capitalize()}s with {names[0]}{perceived} are {'nearly ' * bool(worst['count'])}missing: "
            f"{dataset.format_count(worst['count'])}, where about {expected_count(worst['expected'])} would be "
            "expected. That is the count if the attributes were unrelated."
        )
        if others := len(significant) - 1:
            summary += f" Chance does not explain {counted(others, 'other gap')} either."
        yield Finding(
            check,
            "warn",
            summary,
            observed=int(worst["count"]),
            expected=float(worst["expected"]),
            interval=(float(worst["low"]), float(worst["high"])),
            examples=tuple(names[1:]),
            action=action,
            command=dataset.rerun_command(*impossible_args(never_seen)),
        )
    is_short = (scores["level"] <= options.level) & (scores["max_count"] < options.min_rows) & scores["is_wanted"]
    if scores["level"].iloc[0] == 0:
        summary = f"The data has only {dataset.format_count(scores['count'].iloc[0])}, so no group reaches {minimum}."
        examples: tuple[str, ...] = ()
    else:
        verb = agreeing(len(table), "has", "have")
        summary = f"{counted(len(table), 'combination')} of groups{perceived} {verb} fewer than {minimum}"
        summary += f"{': ' + describe_combinations(table)[0] if len(table) == 1 else ''}.{searched}"
        shown = scores.sort_values("is_wanted", ascending=False, kind="stable").head(3)
        examples = tuple(map("{} ({:,})".format, describe_combinations(table.loc[shown.index]), shown["count"]))
    severity: Severity = "warn" if options.threshold and is_short.any() else "info"
    yield Finding(check, severity, summary, observed=len(table), examples=examples, action=action)
