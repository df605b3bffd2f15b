"""Findings about the combinations of two groups that are missing, although each group is there."""

from collections.abc import Iterator

import pandas as pd

from rbcore.names import column_key, group_key
from rbcore.report.content import Finding
from rbcore.wording import counted, expected_count, listed, option_args
from rbtable.coverage.attribute_pairs import GENDER_NAMES, RareCell
from rbtable.coverage.collection_plan import ImpossibleRules
from rbtable.io.grouped_dataset import GroupedDataset
from rbtable.io.grouping import ANY, describe_groups

IMPOSSIBLE_HINT = " If a combination cannot exist, name it with --impossible."

_MAX_FINDINGS = 3
_PEOPLE = {"female": "women", "f": "women", "male": "men", "m": "men"}
_YOUNG_PEOPLE = {"women": "girls", "men": "boys"}


def impossible_args(rules: ImpossibleRules) -> list[str]:
    """Write rules as the `--impossible` options of a suggested command."""
    texts = [",".join(f"{name}={group}" for name, group in rule.items() if group != ANY) for rule in rules]
    return option_args({"impossible": texts})


def is_gender_by_age(dataset: GroupedDataset, names: list[str]) -> bool:
    """Whether these two attributes are gender and age, of which every combination can exist."""
    return len(names) == 2 and column_key(names[0]) in GENDER_NAMES and dataset.age_ranges(names[1]) is not None


def pair_findings(dataset: GroupedDataset, cells: list[RareCell]) -> Iterator[Finding]:
    """Yield a warning about the clearest cell of each of a few pairs of attributes, those with gender first."""
    by_pair: dict[tuple[str, ...], list[RareCell]] = {}
    for cell in sorted(cells, key=lambda cell: _priority(dataset, list(cell.groups)), reverse=True):
        by_pair.setdefault(tuple(cell.groups), []).append(cell)
    for number, (cell, *also) in enumerate(list(by_pair.values())[:_MAX_FINDINGS], 1):
        names, combination = list(cell.groups), describe_groups(cell.groups)
        perceived = "" if dataset.error_models.keys().isdisjoint(names) else ", as the model perceives them"
        summary = (
            f"{_headline(dataset, cell)} If {listed(names)} were unrelated, about {expected_count(cell.expected)} "
            f"would have {combination}{perceived}. Samples like this one would "
            f"average {cell.low:,.0f} to {cell.high:,.0f} (95% interval)."
        )
        if also:
            summary += f" Also rare: {'; '.join(describe_groups(other.groups) for other in also[:2])}."
        if number == _MAX_FINDINGS and (others := len(by_pair) - number):
            summary += (
                f" {dataset.prefix}missing_pairs.csv has gaps between {counted(others, 'other pair')} of columns."
            )
        can_exist = is_gender_by_age(dataset, names) or bool(perceived)
        action = f"Collect about {counted(cell.needed, 'more ' + dataset.unit)} with {combination}."
        if not can_exist:
            action = f"Collect more {dataset.unit}s with {combination}. If they cannot exist, say so with --impossible."
        is_never_seen = not (can_exist or cell.count or any(len(groups) > 1 for groups in cell.members.values()))
        yield Finding(
            f"{dataset.prefix}coverage",
            "fail" if can_exist and cell.high < cell.expected / 4 else "warn",
            summary,
            listed(names),
            observed=cell.count,
            expected=cell.expected,
            interval=(cell.low, cell.high),
            action=action,
            command=dataset.rerun_command(*impossible_args([cell.groups] * is_never_seen)),
        )


def missing_pairs_table(cells: list[RareCell]) -> pd.DataFrame:
    """The report's table `missing_pairs`."""
    text = ["attribute", "group", "other_attribute", "other_group"]
    numbers = {"count": int, "expected": float, "low": float, "high": float, "needed": int, "p_adjusted": float}
    rows = [
        (*sum(cell.groups.items(), ()), cell.count, cell.expected, cell.low, cell.high, cell.needed, cell.p_adjusted)
        for cell in cells
    ]
    return pd.DataFrame(rows, columns=[*text, *numbers]).astype(dict.fromkeys(text, "str") | numbers)


def _priority(dataset: GroupedDataset, names: list[str]) -> tuple[bool, bool]:
    return is_gender_by_age(dataset, names), column_key(names[0]) in GENDER_NAMES


def _headline(dataset: GroupedDataset, cell: RareCell) -> str:
    (name, group), (other_name, other_group) = cell.groups.items()
    state = "missing" if not cell.count else "nearly missing" if cell.count < cell.expected / 4 else "under-represented"
    seen = dataset.format_count(cell.count)
    others = [one for one in dataset.frame[name].cat.categories if one not in cell.members[name]]
    people = [_PEOPLE.get(group_key(one)) for one in (group, *others)]
    if is_gender_by_age(dataset, [name, other_name]) and set(people) == {"women", "men"} and len(people) == 2:
        ranges = dataset.age_ranges(other_name)
        assert ranges is not None
        oldest = ranges[dataset.frame[other_name].cat.categories.isin(cell.members[other_name]), 1].max()
        who, rest = (_YOUNG_PEOPLE[one] if oldest < 20 else one for one in filter(None, people))
        return f"{who.capitalize()} aged {other_group} are {state}: {seen}, against {cell.rest:,} for {rest}."
    rest = f"{name} = {others[0]}" if len(others) == 1 else f"any other {name}"
    return (
        f"{dataset.unit.capitalize()}s with {describe_groups(cell.groups)} are {state}: {seen}, against "
        f"{cell.rest:,} with {rest}."
    )
