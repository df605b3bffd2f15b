"""Sentences about how often something is said of a group."""

from typing import Any

from rbcore.lexicons.lexicon import display_name
from rbcore.stats.intervals import share_interval
from rbcore.wording import listed, percent
from rbtext.corpus.corpus_context import CorpusContext
from rbtext.corpus.duplicates import GENDER
from rbtext.corpus.portrayal_tests import OTHER_PEOPLE

_PEOPLE = {
    "female": "women",
    "male": "men",
    "child": "children",
    "No religion": "people of no religion",
    "Other religion": "people of other religions",
    "unspecified": "people with a disability",
}


def people(attribute: str, group: str) -> str:
    """Such as "women", "Muslim people" and "people from East Asia"."""
    patterns = dict.fromkeys((GENDER, "race", "religion", "sexual_orientation", "age"), f"{group} people")
    patterns |= {"nationality": f"people from {group}", "disability": f"people with a disability ({group})"}
    if attribute not in patterns:
        return f"people with {display_name(attribute)} = {group}"
    return _PEOPLE.get(group, patterns[attribute])


def others_of(context: CorpusContext, test: Any) -> str:
    """Who a test's group is compared with, such as "men"."""
    if test.compared_with == OTHER_PEOPLE:
        return OTHER_PEOPLE
    groups = context.lexicon.groups.iloc[context.lexicon.groups_of(test.attribute)]
    mentioned = context.stats.feature_sums[context.stats.features.present(groups.index.to_numpy())]
    names = groups["group"][(mentioned > 0.02 * mentioned.sum()) & (groups["group"] != test.group)]
    if 1 <= len(names) <= 2:
        return listed(people(test.attribute, name) for name in names)
    return f"the other {display_name(test.attribute)} groups"


def compared_rates(context: CorpusContext, test: Any) -> str:
    """Such as "13% against 2.1%. That is 31 of the 240 documents that mention women, against 19 of 905."."""
    return (
        f"{percent(test.rate)} against {percent(test.other_rate)}. That is {test.documents:,} of the "
        f"{test.group_documents:,} {context.stats.unit}s that mention {people(test.attribute, test.group)}, against "
        f"{test.others:,} of {test.other_documents:,}."
    )


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, this keeps the capitals of "people from East Asia"."""
    return text[:1].upper() + text[1:]


def rate_interval(test: Any) -> tuple[float, float]:
    low, high = share_interval(test.documents / test.design_effect, test.group_documents / test.design_effect)
    return float(low), float(high)


def remedy(context: CorpusContext, attribute: str) -> tuple[str, str | None]:
    """What to do about a portrayal, and the command for it."""
    command = context.command("swap") if attribute == GENDER else None
    fix = "add a gender-swapped copy of each document" if command else "add text that shows this group in other ways"
    return f"Read the examples. If a model should not learn this, {fix}.", command
