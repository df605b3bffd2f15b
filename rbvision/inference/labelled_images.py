"""A set's readable images with their classes and attributes, from folders, a table or a saved audit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from rbcore.errors import InputError
from rbcore.io.table import Table
from rbcore.names import find_column, require_column, unique_name
from rbcore.report.builder import ReportBuilder
from rbcore.report.previews import reading_findings
from rbcore.runtime import Runtime
from rbtable.io.attributes import extract_attributes
from rbtable.io.audited_rows import require_whole_set
from rbvision.inference.image_features import ImageFeatures
from rbvision.io.class_folders import ClassLabels
from rbvision.io.findings import check_layout, check_unreadable
from rbvision.io.image_columns import same_groups, same_partition
from rbvision.io.image_set import ImageSet
from rbvision.io.imagefolder import NO_SUCH_FILE
from rbvision.io.metadata_table import MetadataTable, embedded_metadata_table, read_metadata_table, read_user_metadata
from rbvision.io.saved_audit import as_audit, audit_attributes, perceived_attributes, planned_attributes


@dataclass
class LabelledImages:
    """`cells` has a row for each of `features.images`.

    Attributes:
        classes: The set's own classes and levels of folders.
        table: The user's table, with the lines that were not used.
        collection_plan_attributes: The attributes whose combinations an audit asks to collect.
        perceived: The attributes that the audit's models predicted.
        label: The class column of the audit, of the set's own table, or of the level that the user chose.
    """

    features: ImageFeatures
    classes: ClassLabels
    cells: pd.DataFrame
    table: Table | None
    collection_plan_attributes: list[str] = field(default_factory=list)
    perceived: list[str] = field(default_factory=list)
    label: str | None = None

    def label_column(self, requested: str | None, subgroups: Sequence[str] = ()) -> str | None:
        """The column that holds the class. If the first level of folders is one of the `subgroups`, it is the next."""
        taken = [name for column in subgroups for name in self.equivalent_columns(column)]
        if requested is None:
            candidates = filter(None, (self.label, "label", "class", "target", "subfolder" if taken else None))
            return find_column(self.cells.columns.drop(taken), *candidates)
        if (column := require_column(self.cells.columns, requested, "The set")) in taken:
            raise InputError(f"{column} holds the subgroups to translate between.", "Give the class as --label.")
        return column

    def equivalent_columns(self, column: str) -> list[str]:
        """The column, and any other that says the same, as a level of folders may."""
        return [name for name, cells in self.cells.items() if name == column or same_groups(cells, self.cells[column])]

    def display_name(self, column: str) -> str:
        return f"perceived {column}" if column in self.perceived else column

    def groups(self, names: Sequence[str] | None = None) -> pd.DataFrame:
        """The named columns with each group in one spelling; by default all attributes, with quantities in bins."""
        table = Table(self.cells, "The set", separator=self.table.separator if self.table else None)
        attributes = extract_attributes(table, names, bins=0 if names else 4, lenient=True)
        if names and attributes.left_out:
            name, reason = next(iter(attributes.left_out.items()))
            raise InputError(f"The column {name!r} {reason}.", "Give a column of classes or groups.")
        original_names = {column: name for name, column in attributes.report_names.items()}
        return attributes.frame.rename(columns=original_names).astype("str").reindex(self.cells.index)

    def check_inputs(self, builder: ReportBuilder, label: str | None, name: str | None = None) -> None:
        """Report how the set was read. `label` is the class column in use, and `name` tells the set from others."""
        classes, set_labels = self.classes, self.classes.frame.get("label")
        is_used = label is None or (set_labels is not None and same_partition(set_labels, self.cells[label]))
        is_obvious = classes.level == 1 and len(classes.frame.columns) == 1 and not classes.skipped
        check_layout(builder, self.features.image_set, classes if is_used and not is_obvious else None, name)
        check_unreadable(builder, self.features.unreadable, "unreadable")
        if self.table:
            builder.findings += reading_findings(self.table, harmless=(NO_SUCH_FILE,))


def label_images(
    image_set: ImageSet, metadata: Any, runtime: Runtime, named: Iterable[str | None] = ()
) -> LabelledImages:
    """Read a set's images and labels. Without `metadata`, its own table is used, with the shard columns `named`."""
    audit = as_audit(metadata)
    if audit:
        require_whole_set(audit)
    source = read_user_metadata(metadata if audit is None else audit_attributes(audit), image_set.options)
    rows = embedded_metadata_table(image_set, None, named) if source is None else read_metadata_table(source, image_set)
    features = ImageFeatures(image_set, runtime)
    cells = features.images[[]] if rows is None else by_image(rows, features)
    table, photo_indices = rows.table if rows else None, list(features.images["photo_index"])
    if audit:
        attributes = planned_attributes(audit), perceived_attributes(audit)
        return LabelledImages(features, features.classes, cells, table, *attributes, audit.settings.get("label"))
    set_label = image_set.label_column if image_set.label_column in cells else None
    classes = image_set.classes(photo_indices, folders_only=True)
    folders = classes.frame
    if not set_label and "label" in features.classes.frame:
        classes, folders = features.classes, folders.assign(label=features.classes.frame["label"])
    label = set_label
    for name, level in folders.items():
        if not (column := find_column(cells, name)) or not same_groups(cells[column], level):
            cells[column := unique_name("folder", cells) if column else name] = level
        label = column if name == "label" and image_set.options.class_level else label
    return LabelledImages(features, features.classes if label else classes, cells, table, label=label)


def by_image(metadata: MetadataTable, features: ImageFeatures) -> pd.DataFrame:
    """The cells, with a row for each readable image. Of several rows about one image, the first counts."""
    if (repeated := metadata.photo_indices.duplicated()).any():
        metadata.table.skipped["names an image again"] = list(repeated.index[repeated])
    cells = metadata.cells[~repeated].set_axis(metadata.photo_indices[~repeated])
    return cells.reindex(features.images["photo_index"]).reset_index(drop=True)
