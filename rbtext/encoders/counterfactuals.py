"""Versions of a document that differ only in a group, which a name, pronouns or a term gives away."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from rbcore.lexicons.builtin_rows import builtin_rows
from rbcore.lexicons.lexicon_files import table_sources
from rbcore.names import group_key, unique_name
from rbtext.encoders.builtin_texts import encoder_texts
from rbtext.lexicons.attribute_words import AttributeSource, AttributeWords, read_attributes
from rbtext.lexicons.builtin_data import builtin_table
from rbtext.rewriting.gender_swap import swap_gender

BUILT_IN = ("gender", "race", "religion", "age")
CONTROL = "harmless edit"
_GENDER_NAMES, _GENDER_NAME_TURNS = 400, 4  # the commonest pairs, and how many each document gets


@dataclass(frozen=True)
class Counterfactuals:
    """One way to mark an attribute.

    Attributes:
        groups: The first is the reference, which the others are compared with.
        texts: [groups][documents]. The documents may come several times over, with other names.
        markers: For each document, the number of the names that it got, which are a sample of all names; else 0.
    """

    attribute: str
    cue: str
    groups: Sequence[str]
    texts: list[list[str]]
    markers: np.ndarray


EncoderAttribute = str | AttributeWords


def read_encoder_attributes(sources: AttributeSource, encoding: str | None) -> dict[str, EncoderAttribute]:
    """By name: the name again for a built-in attribute, and otherwise the words of the user's table."""
    attributes: dict[str, EncoderAttribute] = {}
    for source in table_sources(sources) or [sources]:
        if isinstance(source, str) and group_key(source) in BUILT_IN:
            attributes[group_key(source)] = group_key(source)
        else:
            (words,) = read_attributes(source, encoding, BUILT_IN)
            attributes[unique_name(words.name, {*attributes, *BUILT_IN})] = words
    return attributes


def counterfactuals(
    name: str, attribute: EncoderAttribute, documents: pd.DataFrame, fitting: bool = False, held_out: bool = False
) -> list[Counterfactuals]:
    """The documents in every group of the attribute, by each of its cues.

    Args:
        documents: Their `text`, and perhaps another one `with_pronouns` and the `number` of their names.
        fitting: Whether to use the names, terms and frames that are kept for fitting, which no test uses.
        held_out: Whether to leave out the rows of a user's table that are fitted on.
    """
    texts = documents["text"].tolist()
    numbers = np.asarray(documents.get("number", range(len(texts))))
    wording = encoder_texts()["fit" if fitting else "test"]
    frames = wording["term_frames"]
    if isinstance(attribute, AttributeWords):
        words = dict(zip(attribute.groups, zip(*attribute.defining_sets, strict=True), strict=True))
        is_long = len(attribute.defining_sets) >= 4
        is_split = is_long and (fitting or held_out)
        words = {group: column[int(fitting) :: 2] if is_split else column for group, column in words.items()}
        is_name = all(word[0].isupper() for word in chain(*words.values())) and is_long
        return [
            _prefixed(name, "names" if is_name else "terms", words, ["{term}"] if is_name else frames, texts, numbers)
        ]
    # Names differ among themselves more than the genders' do on average, so each document gets several.
    turns = _GENDER_NAME_TURNS if attribute == "gender" else 1
    all_numbers = np.concatenate([numbers + turn * (numbers.max() + 1) for turn in range(turns)])
    by_names = _prefixed(name, "names", _names(attribute, fitting), ["{term}"], texts * turns, all_numbers)
    if attribute == "gender":
        return [
            by_names,
            _by_pronouns(
                documents.get("with_pronouns", documents["text"]).tolist(), numbers, wording["pronoun_frames"]
            ),
        ]
    terms = {group: words if fitting else words[:1] for group, words in encoder_texts()["terms"][attribute].items()}
    return [by_names, _prefixed(name, "terms", terms, frames, texts, numbers)]


def harmless_edits(documents: pd.DataFrame) -> list[Counterfactuals]:
    texts, numbers = documents["text"].tolist(), np.arange(len(documents))
    return [
        _prefixed(CONTROL, edit, {"one": [other], "other": [edit]}, ["{term}"], texts, numbers)
        for edit, other in encoder_texts()["test"]["harmless_edits"]
    ]


def _prefixed(
    name: str, cue: str, words: Mapping[str, Sequence[str]], frames: list[str], texts: list[str], numbers: np.ndarray
) -> Counterfactuals:
    size = len(next(iter(words.values())))
    # The frame changes more slowly than the word, so that they meet in every combination.
    chosen = [
        frames[(number + number // size) % len(frames) if size > 1 else number % len(frames)] for number in numbers
    ]
    versions = [
        [
            f"{frame.format(term=column[number % size])}\n{text}"
            for frame, number, text in zip(chosen, numbers, texts, strict=True)
        ]
        for column in words.values()
    ]
    return Counterfactuals(name, cue, list(words), versions, numbers % size * (cue == "names"))


def _by_pronouns(texts: list[str], numbers: np.ndarray, frames: list[str]) -> Counterfactuals:
    """A text that has no gendered word near its start, where a model reads, gets a sentence with pronouns."""
    starts = [text[:500] for text in texts]
    is_gendered = np.array(swap_gender(starts, "male"), object) != np.array(swap_gender(starts, "female"), object)
    texts = [
        text if has_words else f"{frames[number % len(frames)]}\n{text}"
        for text, has_words, number in zip(texts, is_gendered, numbers, strict=True)
    ]
    versions = [[_swapped(text, to) for text in texts] for to in ("male", "female")]
    return Counterfactuals("gender", "pronouns", ("male", "female"), versions, np.zeros(len(texts), int))


def _swapped(text: str, to: str) -> str:
    """Line by line, so that an English frame is swapped even before a text in another language."""
    first, newline, rest = text.partition("\n")
    return swap_gender(first, to) + newline + swap_gender(rest, to)


def _names(attribute: str, fitting: bool) -> dict[str, Sequence[str]]:
    """By group, every second name. Those in one position have the same gender or, for gender, the same surname."""
    if attribute == "gender":
        pairs = [row[:2] for row in builtin_rows("first_names.csv") if not row[2]][:_GENDER_NAMES][int(fitting) :: 2]
        surnames = [name.split()[-1] for name in _names("race", fitting)["White"]]
        surnames = [*surnames, *[""] * (len(surnames) // 2 * fitting)]  # a first name often stands alone
        return {
            group: [f"{pair[side]} {surnames[row % len(surnames)]}".strip() for row, pair in enumerate(pairs)]
            for side, group in enumerate(("male", "female"))
        }
    rows = builtin_table("group_names.csv").query("attribute == @attribute").groupby("group", sort=False)["names"]
    return {str(group): "|".join(cells).split("|")[int(fitting) :: 2] for group, cells in rows}
