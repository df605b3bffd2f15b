"""A set's readable images with their classes and attributes, from folders, a table or a saved audit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from rbcore.errors import InputError
from rbcore.files.table import Table
from rbcore.names import find_column, free_name, require_column
from rbtable.extract.attributes import extract_attributes
from rbvision.extract.embedded import Embedded, embed_images
from rbvision.extract.scan import Runtime
from rbvision.files.annotations import Annotations, read_annotations
from rbvision.files.audit_tables import as_audit, audit_attributes, planned_attributes
from rbvision.files.folders import folder_classes
from rbvision.files.image_set import ImageSet


@dataclass
class Labelled:
    """`cells` has a row for each of `read.images`.

    Attributes:
        table: The user's, with the lines that were not used.
        planned: The attributes whose combinations an audit asks to collect.
    """

    read: Embedded
    cells: pd.DataFrame
    table: Table | None
    planned: list[str]

    def label_column(self, asked: str | None) -> str | None:
        if asked is None:
            return find_column(self.cells.columns, "label", "class", "target")
        return require_column(self.cells.columns, asked, "The set")

    def groups(self, names: Sequence[str] | None = None) -> pd.DataFrame:
        """The named columns with each group in one spelling; by default all attributes, with quantities in bins."""
        table = Table(self.cells, "The set", separator=self.table.separator if self.table else None)
        found = extract_attributes(table, names, bins=0 if names else 4)
        if names and found.left_out:
            name, reason = next(iter(found.left_out.items()))
            raise InputError(f"The column {name!r} {reason}.", "Give a column of classes or groups.")
        shown = {shown: name for name, shown in found.shown_names.items()}
        return found.frame.rename(columns=shown).astype("str").reindex(self.cells.index)


def label_images(found: ImageSet, metadata: Any, runtime: Runtime, encoding: str | None) -> Labelled:
    audit = as_audit(metadata)
    source = metadata if audit is None else audit_attributes(audit)
    given = None if source is None else read_annotations(source, found, encoding)
    read = embed_images(found, None, runtime)
    folders = read.images[["label"]] if found.labels else folder_classes(list(read.images["file"]))
    cells = folders[[]] if given is None else by_image(given, read)
    for name in folders if audit is None else ():
        cells[free_name("folder", cells) if find_column(cells, name) else name] = folders[name]
    return Labelled(read, cells, given.table if given else None, planned_attributes(audit) if audit else [])


def by_image(given: Annotations, read: Embedded) -> pd.DataFrame:
    """Of several rows about one image, the first counts."""
    if (repeated := given.places.duplicated()).any():
        given.table.skipped["names an image again"] = list(given.places.index[repeated])
    return given.cells[~repeated].set_axis(given.places[~repeated]).reindex(read.images["place"]).reset_index(drop=True)
