"""Turns the faces and the images into the grouped data sets that rbtable's checks take, with the models' error."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rbcore.io.table import ReadOptions, Table
from rbtable.io.attributes import extract_attributes
from rbtable.io.error_model import ErrorModel
from rbtable.io.grouped_dataset import GroupedDataset
from rbtable.io.reference import Reference
from rbvision.inference.attribute_table import AttributeTable, ImageSetAttributes
from rbvision.inference.gender_and_age import AGE, CHILD_BANDS
from rbvision.representation.face_model_error import (
    assumed_bounds,
    error_record,
    is_small,
    measured_bounds,
    measured_confusion,
)


@dataclass(frozen=True)
class GroupingOptions:
    """The options of the audit that both faces and images are grouped by.

    Attributes:
        command: The arguments of the command that runs the audit again.
        duplicates: For each image, a number that its near-duplicates share.
        keep: The user's columns that are audited even if they look like ids.
    """

    command: tuple[str, ...]
    duplicates: np.ndarray
    reference: Reference
    tolerance: float
    min_confidence: float
    keep: Collection[str]


@dataclass
class AuditedItems:
    """The faces, or the images, that the audit counts.

    Attributes:
        rows: Their rows of `ImageFeatures.faces` or `ImageFeatures.images`, with the column `image`.
        attribute_table: The attributes of all faces or images, counted or not.
        own_columns: The columns of `dataset` that describe these items. Faces also inherit the columns of their images.
        low_confidence: For each attribute, how many items were left out because of a low confidence.
    """

    dataset: GroupedDataset
    rows: pd.DataFrame
    attribute_table: AttributeTable
    own_columns: list[str]
    low_confidence: dict[str, int]

    def is_predicted(self, name: str) -> pd.Series:
        """Whether each item's value of a perceived attribute comes from the model, and not from the user."""
        return self.attribute_table.perceived[name].user_labels[self.rows.index].isna()

    def add_error_model(self, name: str, small_share: float = 0, child_share: float = 0) -> None:
        """Give the data set a predicted attribute's error, where these shares of the faces are small or children's."""
        attribute, column = self.attribute_table.perceived[name], self.dataset.attributes.report_names.get(name)
        if column is None or not self.is_predicted(name).any():
            return
        groups, confusion = self.dataset.frame[column].cat.categories, None
        bounds = assumed_bounds(groups.isin(attribute.classifier.categories))
        if attribute.classifier.head:
            source = self.attribute_table.perceived[AGE] if attribute.is_age else attribute
            group_of_class = pd.Series(source.classifier.categories).replace(attribute.range_of_band or {})
            pooling = np.eye(len(groups))[groups.get_indexer(group_of_class)]
            classes = source.predicted[self.rows.index].array.codes
            record = error_record(attribute.classifier.head.fast)
            confusion = measured_confusion(record, source.classifier.name, classes, pooling, small_share, child_share)
            bounds = measured_bounds(record, source.classifier.name, confusion)
        self.dataset.error_models[column] = ErrorModel(
            self.is_predicted(name).to_numpy(),
            *bounds,
            confusion,
            groups.get_indexer(attribute.verified[self.rows.index]),
            self.attribute_table.strata()[self.rows.index],
        )


def group_images(attributes: ImageSetAttributes, options: GroupingOptions) -> AuditedItems:
    rows = attributes.features.images.assign(image=attributes.features.images.index)
    images = _grouped("image", rows, attributes.images.frame, attributes, options)
    for name in attributes.images.perceived:
        images.add_error_model(name)
    return images


def group_faces(
    attributes: ImageSetAttributes, options: GroupingOptions, images: AuditedItems, is_counted: pd.Series
) -> AuditedItems:
    rows, frame = attributes.features.faces[is_counted], attributes.faces.frame
    columns = {name: column for name, column in images.dataset.attributes.report_names.items() if name not in frame}
    inherited = {name: images.dataset.frame[column].array[rows["image"]] for name, column in columns.items()}
    frame = pd.concat([frame.loc[rows.index], pd.DataFrame(inherited, rows.index)], axis=1)
    faces = _grouped("face", rows, frame, attributes, replace(options, keep=[*options.keep, *inherited]))
    finer = [name for name in (AGE, *attributes.faces.pooled_ages) if name != attributes.age]
    faces.dataset.pooled_into = dict.fromkeys(finer, attributes.age)
    for name in attributes.faces.perceived:
        predicted = rows[faces.is_predicted(name)]
        is_child = attributes.faces.perceived[AGE].final_values[predicted.index].isin(CHILD_BANDS)
        small, children = (mask.sum() / max(1, len(predicted)) for mask in (is_small(predicted), is_child))
        faces.add_error_model(name, small, children)
    for name, error_model in images.dataset.error_models.items():
        if name in faces.dataset.frame and name not in faces.own_columns:
            is_predicted = error_model.predicted[rows["image"]]
            faces.dataset.error_models[name] = replace(
                error_model, predicted=is_predicted, verified_codes=None, strata=None
            )
    return faces


def _grouped(
    unit: str, rows: pd.DataFrame, frame: pd.DataFrame, attributes: ImageSetAttributes, options: GroupingOptions
) -> AuditedItems:
    table, low_confidence = attributes.faces if unit == "face" else attributes.images, {}
    for name, attribute in table.perceived.items():
        # The probability of an age is spread over adjacent bands, so a low confidence is normal.
        is_low = ((attribute.confidence < options.min_confidence) & attribute.user_labels.isna())[rows.index]
        if not attribute.is_age and is_low.any():
            frame[name], low_confidence[name] = frame[name].mask(is_low), int(is_low.sum())
    label = attributes.label if attributes.label in frame else None
    separator = attributes.labels.table.separator if attributes.labels else None
    groups = extract_attributes(
        Table(frame.reset_index(drop=True), separator=separator, options=ReadOptions(missing=())),
        keep=[*options.keep, *table.perceived, "subfolder", "folder"],
        lenient=True,  # a set without faces has no label on any
        label=label,
        reference={name: shares for name, shares in options.reference.items() if name in frame},
    )
    dataset = GroupedDataset(
        groups,
        unit,
        rows["file"].reset_index(drop=True),
        options.command,
        label=groups.report_names.get(label or ""),
        clusters=options.duplicates[rows["image"]],
        prefix="" if unit == "face" else f"{unit}_",
        tolerance=options.tolerance,
    )
    columns = [column for name, column in groups.report_names.items() if name in table.names]
    return AuditedItems(dataset, rows, table, columns, low_confidence)
