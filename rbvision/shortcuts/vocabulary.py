"""The vocabulary of context, such as medium, weather and setting, and each image's value of its attributes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib.resources import as_file, files

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbcore.io.table_reader import TableSource, read_table
from rbcore.names import column_key, find_column, normalize_text, spelling_key
from rbcore.stats.norms import row_norms
from rbvision.inference.attribute_classifier import refuse_race_in_images
from rbvision.inference.gender_and_age import built_in_name

TextEncoder = Callable[[Sequence[str]], np.ndarray]

_OPTIONAL_COLUMNS = ("broader", "phrase", "usual", "prompts")
_NEUTRAL_PROMPTS = ("a photo", "an image", "a picture")
# In logits. A zero-shot model has little sense of how rare a condition is, so the usual value gets this head start.
_USUAL_MARGIN = 2.0


@dataclass(frozen=True)
class Concept:
    """One value of an attribute. The empty value takes the images that the attribute does not apply to.

    Attributes:
        broader: Another value that includes this one, as `drawing` does `sketch`.
        phrase: What a finding says of such images, as in "86% of the images `are sketches`".
        is_usual: Whether it is what most images are like, so that a finding rather names its opposite.
    """

    attribute: str
    value: str
    broader: str
    phrase: str
    is_usual: bool
    prompts: tuple[str, ...]


def read_vocabulary(source: TableSource | None, encoding: str | None = None) -> list[Concept]:
    """The built-in concepts and the user's, which replace those of the same attribute and value."""
    with as_file(files(__package__).joinpath("vocabulary.csv")) as path:
        built_in = _read_concepts(path, "utf-8")
    concepts = {(one.attribute, one.value): one for one in built_in}
    own = [] if source is None else _read_concepts(source, encoding)
    concepts |= {(one.attribute, one.value): one for one in own}
    for attribute in dict.fromkeys(one.attribute for one in own):
        values = [one for one in concepts.values() if one.attribute == attribute and one.prompts]
        refuse_race_in_images(attribute, [one.value for one in values])
        if built_in_name(attribute):
            raise InputError(f"The vocabulary's {attribute!r} is an attribute of faces.", "Give yours another name.")
        if len(values) == 1:  # a lone value needs something to be told from
            concepts[attribute, "none"] = Concept(attribute, "none", "", f"show no {attribute}", True, _NEUTRAL_PROMPTS)
    known = {one.attribute for one in built_in}
    return sorted(concepts.values(), key=lambda one: one.attribute in known)


def read_topics() -> list[str]:
    """Common subjects and scenes, which name a cluster of images."""
    return files(__package__).joinpath("topics.txt").read_text("utf-8").replace("\n", " ").strip().split(", ")


def classify(vectors: np.ndarray, concepts: Sequence[Concept], encode: TextEncoder, favour_usual: bool) -> pd.DataFrame:
    """Each image's value of each attribute: that of the prompt that is nearest to its embedding.

    To say that a condition is present, `favour_usual` values. To say that it is absent, do not.
    """
    prompts = [(one, prompt) for one in concepts for prompt in one.prompts]
    logits = vectors @ encode([prompt for _, prompt in prompts]).T / row_norms(vectors)
    logits += np.array([_USUAL_MARGIN * (favour_usual and one.is_usual) for one, _ in prompts], np.float32)
    values = pd.Series([one.value or None for one, _ in prompts], dtype="category")
    by_attribute = values.groupby([one.attribute for one, _ in prompts], sort=False).indices
    return pd.DataFrame(
        {name: values.array[rows[logits[:, rows].argmax(axis=1)]] for name, rows in by_attribute.items()}
    )


def _read_concepts(source: TableSource, encoding: str | None) -> list[Concept]:
    table = read_table(source, encoding, missing=())
    columns = {name: table.column(name) for name in ("attribute", "value")}
    columns |= {name: column for name in _OPTIONAL_COLUMNS if (column := find_column(table.frame, name, name[:-1]))}
    cells = pd.DataFrame({name: table.frame[column].astype("str") for name, column in columns.items()})
    cells = (
        cells.reindex(columns=["attribute", "value", *_OPTIONAL_COLUMNS], fill_value="").fillna("").map(normalize_text)
    )
    concepts: dict[tuple[str, str], Concept] = {}
    broader_values = set(
        zip(cells["attribute"].map(spelling_key).map(column_key), cells["broader"].map(spelling_key), strict=True)
    )
    for line, row in cells.iterrows():
        key = column_key(spelling_key(row["attribute"])), spelling_key(row["value"])
        prompts = tuple(filter(None, map(str.strip, row["prompts"].split("|"))))
        if not (key[0] and (key[1] or prompts)):
            cause = f"{table.row_name(line).capitalize()} of {table.name} lacks an attribute or a value."
            raise InputError(cause, "Fill in both, as in: equipment, ruler.")
        if not prompts and key not in broader_values:
            prompts = (f"a photo of {key[1]}",)
        prompts = (*concepts[key].prompts, *prompts) if key in concepts else prompts
        is_usual = spelling_key(row["usual"]) in ("yes", "y", "true", "1", "x")
        phrase = row["phrase"] or f"have {key[0]} = {key[1]}"
        concepts[key] = Concept(*key, spelling_key(row["broader"]), phrase, is_usual, prompts)
    return list(concepts.values())
