"""Takes the faces or the images, and their attributes, from a saved image audit."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbcore.io.table import Table
from rbcore.io.table_reader import read_table
from rbcore.report.report import Report
from rbcore.report.storage import JSON_NAME, unedited_files
from rbtable.io.age_ranges import group_ranges, is_age_name
from rbtable.io.attributes import Attributes
from rbtable.io.reference import Reference

_SHARES_OF = {"faces": "shares", "images": "image_shares"}


@dataclass(frozen=True)
class AuditedRows:
    """The faces or the images of an audit.

    Attributes:
        positions: The row of each in the audit's own table.
        columns: The attributes that the audit counted, without the label and the finer views of others.
        files: The audit's files, which a new report must not overwrite.
    """

    audit: Report
    table: Table
    unit: str
    positions: np.ndarray
    columns: list[str]
    label: str | None
    files: list[Path]

    def reference(self, columns: Sequence[str | None]) -> Reference:
        """The audit's reference for these columns."""
        return {name: shares for name, shares in self.audit.settings.get("reference", {}).items() if name in columns}

    def image_weights(self, weights: np.ndarray) -> pd.DataFrame:
        """The `file` and `weight` of each row of images.csv, from those of the faces."""
        images = self.audit.tables["images"]
        means = images["file"].map(pd.Series(weights).groupby(self.table.frame["file"].to_numpy()).mean())
        return images[["file"]].assign(weight=means.fillna(1).mask(images["status"] == "unreadable", 0))


def read_audited_rows(source: object) -> AuditedRows | None:
    """Open an audit, given as a Report, as its folder, or as its faces.csv or images.csv. Return None for any table."""
    name, files = None, []
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        folder, name = (path, None) if path.is_dir() else (path.parent, path.stem if path.suffix == ".csv" else "")
        if not ((name is None or name in _SHARES_OF or path.name == JSON_NAME) and (folder / JSON_NAME).is_file()):
            return None
        if name in _SHARES_OF and path not in unedited_files(folder):
            return None
        source, files = Report.load(folder), [folder / JSON_NAME]
    if not isinstance(source, Report):
        return None
    names = [one for one, shares in _SHARES_OF.items() if {one, shares} <= source.tables.keys()]
    if name and name not in names:
        return None
    if source.job != "rbvision audit" or not names:
        cause = "counted no attribute" if source.job == "rbvision audit" else "is not an image audit, and holds no rows"
        raise InputError(f"“{source.title}” {cause}.", "Give the table itself, or the folder of a full rbvision audit.")
    require_whole_set(source)
    mostly_faces = (source.tables["images"]["faces"] > 0).mean() >= 0.5
    return _rows_of(source, name or names[0 if mostly_faces else -1], files)


def require_whole_set(audit: Report) -> None:
    """A fix that went by a sample's labels would quietly leave out the rest of the set."""
    if whole := audit.metrics.get("sampled_from"):
        raise InputError(
            f"“{audit.title}” covers only a sample of the {whole:,.0f} images.", "Audit them without --sample first."
        )


def keep_age_shares(attributes: Attributes) -> None:
    """Make each age group's share its target, unless it has a reference. Equal ones would weight up a few children."""
    for name, groups in attributes.groups.items():
        if is_age_name(name) and group_ranges(groups.values.categories) is not None:
            attributes.expected.setdefault(
                name, pd.Series(groups.values).value_counts(normalize=True, sort=False).to_numpy()
            )


def _rows_of(audit: Report, name: str, files: list[Path]) -> AuditedRows:
    frame, settings = audit.tables[name], audit.settings
    if name == "images":
        frame = frame[frame["status"] != "unreadable"]
    elif settings.get("faces") == "central":
        frame = frame[frame["central"]]
    label = settings.get("label") if settings.get("label") in frame else None
    columns = [one for one in audit.tables[_SHARES_OF[name]]["attribute"].unique() if one in frame and one != label]
    columns += [one for one in settings.get("found_columns", ()) if one in frame and label]
    for fine, broad in settings.get("pooled_into", {}).items():
        dropped = broad if fine in settings.get("reference", {}) or fine == label else fine
        columns = [one for one in columns if one != dropped]
    if not columns and label:  # a set that has only classes gets equal ones
        frame, columns, label = frame.rename(columns={label: f"{label}_"}), [f"{label}_"], None
    table = read_table(frame, missing=())
    table.name = f"{name}.csv"
    return AuditedRows(audit, table, name.removesuffix("s"), frame.index.to_numpy(), columns, label, files)
