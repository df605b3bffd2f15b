"""Describes an image set and a pool in the same terms, as the one data set that `select` works on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbcore.io.table import ReadOptions, Table
from rbcore.names import find_column, split_names
from rbcore.runtime import Runtime
from rbcore.wording import listed
from rbtable.io.attributes import extract_attributes
from rbtable.io.grouped_dataset import GroupedDataset
from rbtable.io.reference import Reference
from rbvision.inference.attribute_models import AttributeModels
from rbvision.inference.attribute_table import ImageSetAttributes
from rbvision.inference.gender_and_age import AGE
from rbvision.inference.image_features import ImageFeatures
from rbvision.inference.user_labels import attach_labels
from rbvision.io.image_set import ImageSet
from rbvision.io.metadata_table import embedded_metadata_table, read_metadata_table, read_user_metadata
from rbvision.representation.face_model_error import error_record, measured_confusion
from rbvision.representation.near_duplicates import duplicate_groups
from rbvision.representation.nearest_neighbours import NormalizedRows


@dataclass
class DescribedSet:
    """One set's items.

    Attributes:
        cells: The attributes of each item.
        rows: Each item's `image` and `file` and, for a face, its box.
        probabilities: For each attribute that a model predicts, a column for each group.
    """

    attributes: ImageSetAttributes
    cells: pd.DataFrame
    rows: pd.DataFrame
    probabilities: dict[str, pd.DataFrame]

    @property
    def features(self) -> ImageFeatures:
        return self.attributes.features


def read_attributes(
    image_set: ImageSet,
    metadata: Any,
    models: AttributeModels,
    runtime: Runtime,
    named: Sequence[str | None],
    reference: Reference,
) -> ImageSetAttributes:
    """`named` are the columns to read from the set's own shards or sidecars, if it has them."""
    table = None if metadata is None else read_user_metadata(metadata, image_set.options)
    rows = embedded_metadata_table(image_set, None, named) if table is None else read_metadata_table(table, image_set)
    features = ImageFeatures(image_set, runtime, models.steps())
    return ImageSetAttributes(features, models, attach_labels(rows, features) if rows else None, None, reference)


def describe_items(attributes: ImageSetAttributes, by_face: bool, all_faces: bool) -> DescribedSet:
    """The items are all faces, or the images. With `by_face`, an image has the attributes of its most central face."""
    features, faces = attributes.features, attributes.features.faces
    if by_face and all_faces:
        rows, face_of = faces, pd.Series(faces.index)
    else:
        central = faces[faces["central"] & by_face].drop(columns="file").reset_index(names="face")
        rows = features.images[["file"]].reset_index(names="image").merge(central, "left", "image")
        face_of = rows["face"].fillna(-1).astype(int)
    cells, probabilities = dict[str, Any](), {}
    for table, positions in [(attributes.images, rows["image"]), (attributes.faces, face_of)][: 1 + by_face]:
        cells |= {name: column.reindex(positions).array for name, column in table.frame.items()}
        for name, attribute in table.perceived.items():
            probs = pd.DataFrame(attribute.probs, columns=list(attribute.classifier.categories))
            labelled = pd.get_dummies(attribute.user_labels.dropna(), dtype=float)
            probs = pd.concat([probs.drop(labelled.index), labelled])
            if attribute.user_labels.isna().any():
                probabilities[name] = probs.reindex(positions).fillna(0).reset_index(drop=True)
    return DescribedSet(attributes, pd.DataFrame(cells, range(len(rows))), rows.reset_index(drop=True), probabilities)


def shared_columns(
    data: DescribedSet, pool: DescribedSet, columns: Sequence[str] | None, left_out: Sequence[str | None]
) -> list[str]:
    """The named attributes, or else all that both sets have, with age in one grouping. The pool is renamed to match."""
    pool.cells = pool.cells.rename(columns=lambda name: find_column(data.cells, name) or name)
    shared = [name for name in data.cells if name in pool.cells and name not in left_out]
    if names := split_names(columns, data.cells.columns):
        names = [
            data.attributes.age
            if name.lower() == "age"
            else find_column(shared, name) or data.attributes.canonical_group(name, "")[0]
            for name in names
        ]
        if absent := [name for name in names if name not in (*shared, *left_out)]:
            raise InputError(
                f"The data and the pool do not both have {listed(absent)}.",
                "Give the pool's labels with --pool-metadata.",
            )
        return [name for name in names if name in shared]
    finer = {AGE, *data.attributes.faces.pooled_ages} - {data.attributes.age}
    return [name for name in shared if name not in finer and name not in ("subfolder", "folder")]


def as_one_dataset(
    data: DescribedSet, pool: DescribedSet, names: list[str], label: str | None, unit: str
) -> tuple[GroupedDataset, dict[str, np.ndarray]]:
    """The items of both, and the probabilities of the attributes that are predicted for the pool."""
    frame = pd.concat(
        [one.cells.reindex(columns=[*names, *filter(None, [label])]) for one in (data, pool)], ignore_index=True
    )
    reference = {name: shares for name, shares in data.attributes.reference.items() if name in frame}
    table = Table(frame, "The set", options=ReadOptions(missing=()))
    attributes = extract_attributes(
        table, keep=list(pool.probabilities.keys() & set(frame)), lenient=True, label=label, reference=reference
    )
    item_names = pd.concat([data.rows["file"], pool.rows["file"]], ignore_index=True)
    items = GroupedDataset(attributes, unit, item_names, (), attributes.report_names.get(label or ""))
    probabilities = {}
    for name in pool.probabilities.keys() & attributes.groups.keys():
        probs = pool.probabilities[name].reindex(columns=items.frame[name].cat.categories, fill_value=0).to_numpy()
        probabilities[name] = np.pad(probs, ((len(data.rows), 0), (0, 0)))
    return items, probabilities


def measured_confusions(data: DescribedSet, items: GroupedDataset) -> dict[str, np.ndarray]:
    """The rates of [true group, predicted group] of the built-in heads, where they gave all of the data's groups."""
    faces, confusions = data.attributes.faces, {}
    for name, attribute in faces.perceived.items():
        if name in items.frame and attribute.classifier.head and attribute.user_labels.isna().all():
            source, groups = faces.perceived[AGE] if attribute.is_age else attribute, items.frame[name].cat.categories
            codes = groups.get_indexer(pd.Series(source.classifier.categories).replace(attribute.range_of_band or {}))
            pooling, classes = np.eye(len(groups))[codes], source.predicted.array.codes
            rates = measured_confusion(error_record(False), source.classifier.name, classes, pooling, 0, 0).rates
            counts = pooling.T @ ((np.bincount(classes, minlength=len(rates)) + 1)[:, None] * rates) @ pooling
            counts += np.diag(counts.sum(axis=1) == 0)  # a group that only the user's labels of the pool have
            confusions[name] = counts / counts.sum(axis=1, keepdims=True)
    return confusions


def copy_ids(data: DescribedSet, pool: DescribedSet, models: AttributeModels, vectors: np.ndarray | None) -> np.ndarray:
    """A number for each item, shared by near-copies. `vectors` are those of both sets' images, if they are known."""
    sets, offset, images = (data.features, pool.features), len(data.features.images), None
    if vectors is None:
        vectors = np.vstack(
            [one.face_vectors(models.zero_shot)[one.faces["central"]] for one in sets if len(one.faces)] or [[]]
        )
        images = np.concatenate(
            [one.faces["image"][one.faces["central"]] + start for one, start in zip(sets, (0, offset), strict=True)]
        )
    keys, fingerprints = (
        pd.concat([one.images["key"] for one in sets]),
        np.concatenate([one.fingerprints for one in sets]),
    )
    ids = duplicate_groups(keys, fingerprints, NormalizedRows(vectors) if vectors.size else None, images)
    # An image of the data without a face is no item, yet a copy of it is still a copy.
    pool_ids = np.where(np.isin(ids[offset:], ids[:offset]), ids[data.rows["image"].iloc[0]], ids[offset:])
    return np.append(ids[data.rows["image"]], pool_ids)
