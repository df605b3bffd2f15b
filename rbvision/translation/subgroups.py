"""Finds the subgroups that a translator is trained between, or that it is to fill."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from rbcore.errors import InputError
from rbcore.names import find_column, group_key
from rbcore.runtime import Runtime
from rbcore.wording import listed
from rbvision.inference.labelled_images import LabelledImages, label_images
from rbvision.io.hugging_face_images import is_hugging_face
from rbvision.io.image_set import ImageSet, SetOptions, find_images, find_sets
from rbvision.io.photo import Photo

GROUP = "group"


@dataclass
class Subgroups:
    """Images with their subgroups. `codes` has a column for each attribute of `groups`, with -1 for no group.

    Attributes:
        images: `file`, `key`, `width`, `height` and `label`, which is "" if an image has no class.
        label_column: Where the class comes from, if there is one source.
    """

    photos: list[Photo]
    images: pd.DataFrame
    groups: dict[str, list[str]]
    codes: pd.DataFrame
    sources: list[LabelledImages]
    label_column: str | None = None

    @property
    def known(self) -> pd.Series:
        """Whether each image is in a group of every attribute."""
        return (self.codes >= 0).all(axis=1)

    @property
    def sizes(self) -> list[int]:
        """The number of groups of each attribute."""
        return [len(groups) for groups in self.groups.values()]

    @property
    def typical_side(self) -> float:
        """The median of the images' short sides."""
        return float(self.images[["width", "height"]].min(axis=1).median())

    def name_of(self, codes: Iterable[int]) -> str:
        return ", ".join(names[code] for names, code in zip(self.groups.values(), codes, strict=True))


def training_sets(source: Any, options: SetOptions, has_columns: bool) -> dict[str, ImageSet]:
    """Several folders, or a mapping, are one subgroup each. Anything else is one set, as is a DatasetDict's column."""
    is_one_set = has_columns and is_hugging_face(source, "DatasetDict", "IterableDatasetDict")
    is_folders = isinstance(source, list | tuple) and any(
        isinstance(item, str | os.PathLike) and (Path(item).expanduser().is_dir() or not Path(item).suffix)
        for item in source
    )
    if (isinstance(source, Mapping) and not is_one_set) or (is_folders and len(source) != 1):
        return find_sets(source, options)
    return {"": find_images(source[0] if is_folders else source, options)}


def find_subgroups(
    sets: Mapping[str, ImageSet],
    metadata: Any,
    columns: Sequence[str] | None,
    requested: Sequence[str] | None,
    label: str | None,
    runtime: Runtime,
) -> Subgroups:
    if len(sets) > 1:
        if metadata is not None or columns or requested or label:
            raise InputError("Each folder is a subgroup.", "--metadata, --columns, --groups and --label take one.")
        parts = [label_images(image_set, None, runtime) for image_set in sets.values()]
        images = pd.concat([_images(part, [], None) for part in parts], ignore_index=True)
        codes = pd.Series(range(len(parts))).repeat([len(part.cells) for part in parts]).to_frame(GROUP)
        photos = [photo for part in parts for photo in part.features.photos]
        return Subgroups(photos, images, {GROUP: list(sets)}, codes.reset_index(drop=True), parts)
    labelled = label_images(next(iter(sets.values())), metadata, runtime, [label, *(columns or ())])
    if not columns:
        raise InputError(
            "It is not said which subgroups to translate between.",
            f"Give two folders, or name a column with --columns: {listed(labelled.cells.columns, 20) or 'none found'}.",
        )
    if requested and len(columns) > 1:
        raise InputError("--groups chooses among the groups of one column.", "Leave it out.")
    cells = labelled.groups(columns)
    groups = {name: list(requested or sorted(cells[name].dropna().unique())) for name in cells}
    for name, names in groups.items():
        if len(set(map(group_key, names))) < max(2, len(names)):
            raise InputError(f"{name} has the groups {listed(names)}.", "It takes two different ones.")
    return _encode_groups(labelled, cells, groups, label)


def match_subgroups(labelled: LabelledImages, groups: Mapping[str, list[str]], label: str | None) -> Subgroups:
    """Find a translator's attributes in a set: by name, or else as the one column that holds their groups."""
    matched, column = {}, None
    for name, names in groups.items():
        keys = set(map(group_key, names))
        candidates = [
            column
            for column, cells in labelled.cells.items()
            if keys <= {group_key(str(cell)) for cell in cells.dropna().unique()}
        ]
        if candidates and set(candidates) <= set(labelled.equivalent_columns(candidates[0])):
            column = find_column(candidates, name) or candidates[0]
        elif not (column := find_column(candidates, name)):
            raise InputError(
                f"No one column or level of folders holds the translator's groups, {listed(names)}.",
                f"Give an audit's folder or a table with the column {name} as --metadata.",
            )
        matched[column] = names
    return _encode_groups(labelled, labelled.groups(list(matched)), matched, label)


def _encode_groups(
    labelled: LabelledImages, cells: pd.DataFrame, groups: dict[str, list[str]], label: str | None
) -> Subgroups:
    codes = pd.DataFrame(index=cells.index)
    for name, names in groups.items():
        code_of = {group_key(group): code for code, group in enumerate(names)}
        codes[name] = cells[name].map(group_key, na_action="ignore").map(code_of).fillna(-1).astype(int)
    images, label_column = _images(labelled, list(groups), label), labelled.label_column(label, list(groups))
    return Subgroups(labelled.features.photos, images, groups, codes, [labelled], label_column)


def _images(labelled: LabelledImages, subgroup_columns: Sequence[str], label: str | None) -> pd.DataFrame:
    column = labelled.label_column(label, subgroup_columns)
    labels = labelled.groups([column])[column].fillna("") if column else ""
    return labelled.features.images[["file", "key", "width", "height"]].assign(label=labels)
