"""Chooses the path of each translation in an augmented set, and writes the manifest that lists every image."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from rbcore.io.formula_escaping import escape_formulas
from rbcore.names import column_key, unique_name
from rbvision.io.class_folders import folder_levels
from rbvision.io.image_columns import same_groups
from rbvision.io.image_set import ImageSet
from rbvision.io.new_image_folder import output_path
from rbvision.translation.subgroups import Subgroups

MANIFEST = "manifest.csv"
_RESERVED_COLUMNS = ("file", "synthetic", "source")


class Translation(NamedTuple):
    """A synthetic image: the `row` of its source, its `target` code for each attribute, and its `file`."""

    row: int
    target: tuple[int, ...]
    file: str


def is_synthetic(names: Sequence[str]) -> pd.Series:
    """Whether each file is a translation. That is marked in its name, so that it outlives the manifest."""
    return pd.Series(names, dtype="str").str.fullmatch(r".*\.synthetic_*\.png")


def pop_manifest(image_set: ImageSet) -> Path | None:
    """If the set was augmented before, remove its manifest from its photos, and return that file."""
    names = [photo.name for photo in image_set.photos]
    if not (image_set.root and (image_set.root / MANIFEST).is_file() and is_synthetic(names).any()):
        return None
    image_set.photos = [photo for photo in image_set.photos if photo.name != MANIFEST]
    return image_set.root / MANIFEST


class Manifest:
    """The images of an augmented set: the originals, and the translations that are added."""

    def __init__(self, subgroups: Subgroups) -> None:
        self.subgroups, self.labelled = subgroups, subgroups.sources[0]
        self.names = list(map(output_path, subgroups.photos, subgroups.images["label"]))
        self.synthetic, self.translations = is_synthetic(self.names), list[Translation]()
        groups = {name: subgroups.codes[name].map(dict(enumerate(names))) for name, names in subgroups.groups.items()}
        self._levels = {
            depth: (attribute, level.groupby(subgroups.codes[name]).first())
            for depth, level in folder_levels(self.names).items()
            for attribute, name in enumerate(groups)
            if same_groups(level, groups[name])
        }

    def existing_pairs(self) -> set[tuple[str, tuple[int, ...]]]:
        """The source and the target of each translation that the set has already."""
        sources = self.labelled.cells.get("source", pd.Series(index=self.synthetic.index))[self.synthetic]
        return set(zip(sources, map(tuple, self.subgroups.codes[self.synthetic].to_numpy().tolist()), strict=True))

    def add(self, row: int, target: tuple[int, ...], folder: Path) -> Path:
        """Record a translation, and return a free path beside its source or, if folders are subgroups, its target's."""
        *folders, name = self.names[row].split("/")
        for depth in self._levels.keys() & range(len(folders)):
            attribute, folder_names = self._levels[depth]
            folders[depth] = folder_names.get(target[attribute], folders[depth])
        stem = "/".join([*folders, f"{Path(name).stem}.synthetic"])
        while (folder / f"{stem}.png").exists():
            stem += "_"
        self.translations.append(Translation(row, target, f"{stem}.png"))
        return folder / f"{stem}.png"

    def table(self) -> pd.DataFrame:
        """A row for each original and each translation, which has its source's other attributes."""
        old = self.labelled.cells.astype("str")
        new = old.iloc[[item.row for item in self.translations]].copy()
        for attribute, (column, groups) in enumerate(self.subgroups.groups.items()):
            for name in self.labelled.equivalent_columns(column):
                new[name] = [groups[item.target[attribute]] for item in self.translations]
        cells, sources = pd.concat([old, new], ignore_index=True), pd.Series(index=old.index, dtype="str")
        if self.synthetic.any() and {"synthetic", "source"} <= set(old):  # the manifest of an earlier augmentation
            cells, sources = cells.drop(columns=["synthetic", "source"]), old["source"]
        names = [*self.names, *(item.file for item in self.translations)]
        sources = pd.Series([*sources, *(self.names[item.row] for item in self.translations)], dtype="str")
        leading = pd.DataFrame({"file": names, "synthetic": is_synthetic(names), "source": sources})
        return leading.join(cells.rename(columns=self.column_name))

    def write(self, folder: Path) -> None:
        """Write the table so that no spreadsheet takes a cell for a formula."""
        table = self.table()
        header = escape_formulas(pd.Series(table.columns, dtype="str")).tolist()
        table.astype("str").apply(escape_formulas).to_csv(folder / MANIFEST, index=False, header=header)

    def column_name(self, name: str) -> str:
        """A column's name in the manifest. A prediction is renamed, or the next audit would take it for a label."""
        if name in self.labelled.perceived:
            return unique_name(f"perceived_{name}", self.labelled.cells)
        return unique_name(name, self.labelled.cells) if column_key(name) in _RESERVED_COLUMNS else name
