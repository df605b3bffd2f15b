"""Matches the rows of a user's table to the detected faces and to the images."""

from dataclasses import dataclass, field

import pandas as pd

from rbcore.errors import InputError
from rbcore.io.table import Table
from rbcore.names import find_column, group_key, normalize_text
from rbcore.wording import listed
from rbtable.io.grouping import dates_among_bands
from rbvision.inference.gender_and_age import AGE, COLUMN_NAMES, GENDER, as_age_band, as_gender, means_unknown
from rbvision.inference.image_features import ImageFeatures
from rbvision.io.metadata_table import MetadataTable
from rbvision.io.objects.box_matching import in_pixels, match_boxes

_MIN_PARSED_SHARE = 0.8


@dataclass
class UserLabels:
    """One row for each face or image that the table describes.

    Attributes:
        cells: The table's columns, with gender and age under the built-in names and groups where they fit.
        image_index: Each row's image.
        face_index: Each row's face, or -1 where the detector found none.
        boxes: The boxes of the rows that give one, in pixels, with `image_index`.
        unparsed: By column, the cells that were taken as empty.
    """

    table: Table
    cells: pd.DataFrame
    image_index: pd.Series
    face_index: pd.Series
    boxes: pd.DataFrame
    unparsed: dict[str, list[str]] = field(default_factory=dict)

    @property
    def has_boxes(self) -> bool:
        """Whether the rows describe faces rather than images."""
        return bool(len(self.boxes))

    def by_face(self, features: ImageFeatures) -> pd.DataFrame:
        """The cells, with a row for each detected face."""
        has_face = self.face_index >= 0
        return self.cells[has_face].set_axis(self.face_index[has_face]).reindex(features.faces.index)

    def by_image(self, features: ImageFeatures) -> pd.DataFrame:
        """The cells, with a row for each image. This is for a table without boxes."""
        return self.cells.set_axis(self.image_index).reindex(features.images.index)


def attach_labels(metadata: MetadataTable, features: ImageFeatures) -> UserLabels:
    """Find each row's image and face. Rows that cannot be used are noted in the table's `skipped`."""
    table = metadata.table
    image = features.images_of(metadata.photo_indices)
    is_unreadable = metadata.photo_indices.isin(features.read_errors)  # the others are outside the sample
    _skip(table, metadata.photo_indices.index[is_unreadable], "its file cannot be read")
    cells, unparsed = _parse_gender_and_age(metadata.cells.loc[image.index], table, metadata.is_auto_detected)
    boxes = metadata.boxes.loc[image.index]
    cells = _merge_repeats(cells, pd.concat([image.rename("image"), boxes.fillna(-1)], axis=1), table)
    image, boxes = image[cells.index], boxes.loc[cells.index].dropna()
    central = features.faces[features.faces["central"]]
    face = image.map(pd.Series(central.index, central["image"])).fillna(-1).astype(int)
    boxes = in_pixels(boxes, image[boxes.index], features.images)
    if len(boxes):
        in_boxes = match_boxes(boxes, features.faces)
        face = face.mask(face.isin(in_boxes), -1)
        face[boxes.index] = in_boxes
    return UserLabels(table, cells, image, face, boxes, unparsed)


def _skip(table: Table, lines: pd.Index, reason: str) -> None:
    if len(lines):
        table.skipped[reason] = list(lines)


def _parse_gender_and_age(
    cells: pd.DataFrame, table: Table, is_auto_detected: bool
) -> tuple[pd.DataFrame, dict[str, list[str]]]:
    unparsed = {}
    for attribute, parse in ((GENDER, _genders), (AGE, _age_bands)):
        column = find_column(cells.columns, *COLUMN_NAMES[attribute])
        if column is None:
            continue
        text = cells[column].astype("str").map(normalize_text, na_action="ignore").astype("str")
        text = text.mask(text.isin([cell for cell in text.dropna().unique() if means_unknown(cell)]))
        try:
            groups = parse(text, f"Column {column!r} of {table.name}")
        except InputError:
            if not is_auto_detected:
                raise
            groups = text.mask(text.notna())  # a table that was only found does not stop the audit
        failed = text[groups.isna()].dropna()
        if len(failed) > (1 - _MIN_PARSED_SHARE) * text.count():
            # The user's own bands, such as 18-35: an attribute beside the built-in one.
            cells = cells.rename(columns={attribute: f"{attribute}_"})
            continue
        if len(failed):
            unparsed[column] = list(failed.unique())
        cells = cells.assign(**{column: groups}).rename(columns={column: attribute})
    return cells, unparsed


def _genders(text: pd.Series, where: str) -> pd.Series:
    if len(codes := text[text.str.fullmatch(r"-?\d+(\.0)?|true|false", case=False, na=False)]):
        raise InputError(
            f"{where} holds the codes {listed(sorted(codes.unique()))}, which do not say which gender is which.",
            "Write female, male or other words, or give the column another name.",
        )
    return text.map(lambda cell: as_gender(cell) or group_key(cell), na_action="ignore").astype("str")


def _age_bands(text: pd.Series, where: str) -> pd.Series:
    if dates := dates_among_bands(list(text.dropna().unique())):
        raise InputError(
            f"{where} holds {listed(dates)}: a spreadsheet has probably turned ranges such as 3-9 into dates.",
            "Restore the ranges. Written as '3 to 9', they survive a spreadsheet.",
        )
    return text.map({cell: as_age_band(cell) for cell in text.dropna().unique()}).astype("str")


def _merge_repeats(cells: pd.DataFrame, identity: pd.DataFrame, table: Table) -> pd.DataFrame:
    """One row for each photo and box. Where repeated rows disagree, the cell is left empty."""
    repeated = identity.duplicated(keep=False)
    if not repeated.any():
        return cells
    item = identity.groupby(list(identity)).ngroup()
    keys = cells[repeated].astype("str").map(group_key, na_action="ignore")
    disagree = keys.groupby(item).transform("nunique") > 1
    reason = "disagrees with another row about one photo, so those cells count as empty"
    _skip(table, disagree.index[disagree.any(axis=1)], reason)
    merged = cells.groupby(item).transform("first").mask(disagree.reindex(cells.index, fill_value=False))
    return merged[~item.duplicated()]
