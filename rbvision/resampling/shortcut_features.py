"""The representations that `--against` chooses from: features of an image that should not predict its class."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rbcore.errors import InputError, require_choice
from rbcore.io.npy import read_array
from rbcore.io.table_reader import TableSource
from rbcore.wording import listed
from rbtable.io.attributes import is_id_name
from rbvision.inference.colour_statistics import ColourStatistics
from rbvision.inference.image_encoders import Encoder
from rbvision.inference.labelled_images import LabelledImages, by_image
from rbvision.io.image_columns import same_partition
from rbvision.io.metadata_table import read_metadata_table
from rbvision.io.objects.object_annotations import BOX, ObjectAnnotations
from rbvision.io.objects.object_table import measure_objects
from rbvision.representation.near_duplicates import duplicate_groups
from rbvision.representation.nearest_neighbours import NormalizedRows
from rbvision.shortcuts.class_shortcuts import Shortcut
from rbvision.shortcuts.image_conditions import ImageConditions
from rbvision.shortcuts.shortcut_search import find_shortcuts
from rbvision.shortcuts.vocabulary import read_vocabulary

_CENTRE = np.array([0.15, 0.15, 0.85, 0.85])  # half of the area


@dataclass
class RepairInputs:
    """What a representation is computed from.

    Attributes:
        against, vocabulary: The user's arguments.
        encoder: The model, if the representation uses one.
        attributes: Once that representation is computed, the names of the attributes in it.
        confounded: Likewise, the attributes or shortcuts that were left out because no selection could even them out.
        shortcuts: Likewise, the shortcuts in it.
    """

    labelled: LabelledImages
    label_column: str
    objects: ObjectAnnotations | None
    against: Any
    vocabulary: TableSource | None
    encoder: Encoder | None
    attributes: list[str] = field(default_factory=list)
    confounded: list[str] = field(default_factory=list)
    shortcuts: list[Shortcut] = field(default_factory=list)

    @cached_property
    def labels(self) -> pd.Series:
        return self.labelled.groups([self.label_column])[self.label_column]

    @cached_property
    def class_names(self) -> list[str]:
        return sorted(self.labels.dropna().unique())

    def subgroups(self) -> pd.DataFrame:
        """Each image's group in everything that is known of it: the other attributes, and the shortcuts."""
        conditions = [one.condition for one in self.shortcuts]
        found = {one.attribute: np.where(one.is_met, one.value, one.opposite) for one in conditions}
        return self.other_attributes.assign(**found)

    @cached_property
    def other_attributes(self) -> pd.DataFrame:
        """The groups of each image in the folders and the metadata, besides its class."""
        same = self.labelled.equivalent_columns(self.label_column)
        return self.labelled.groups().drop(columns=same, errors="ignore")


class Representation(NamedTuple):
    """What findings call it, the function that computes it as [images, features], and the options that it reads."""

    description: str
    compute: Callable[[RepairInputs], np.ndarray]
    uses: tuple[str, ...] = ()


def _colour(inputs: RepairInputs) -> np.ndarray:
    return inputs.labelled.features.results(ColourStatistics())["vectors"]


def _embedding(inputs: RepairInputs) -> np.ndarray:
    assert inputs.encoder
    return inputs.labelled.features.image_vectors(inputs.encoder)


def _background(inputs: RepairInputs) -> np.ndarray:
    """Embeddings with the objects painted grey or, where none is annotated, the centre."""
    assert inputs.encoder
    features, images = inputs.labelled.features, inputs.labelled.features.images
    centres = pd.DataFrame(np.tile(images[["width", "height"]], 2) * _CENTRE, columns=BOX).assign(image=images.index)
    boxes = measure_objects(inputs.objects, images).dropna(subset="size") if inputs.objects else centres
    boxes = pd.concat([boxes, centres[~centres["image"].isin(boxes["image"])]])
    return features.occluded_vectors(boxes, inputs.encoder).to_numpy()


def _attributes(inputs: RepairInputs) -> np.ndarray:
    """The attributes other than the class, one-hot."""
    others, labels = inputs.other_attributes, inputs.labels.dropna()
    inputs.confounded = confounded = [
        name for name, cells in others.items() if same_partition(cells[labels.index], labels)
    ]
    inputs.attributes = [name for name in others if name not in confounded]
    if not inputs.attributes:
        reason = f", as {listed(confounded)} never does" if confounded else ""
        raise InputError(
            f"There is no attribute that differs from the class{reason}.",
            "Give an audit's folder or a table as --metadata.",
        )
    return pd.get_dummies(others[inputs.attributes]).to_numpy(float)


def _shortcuts(inputs: RepairInputs) -> np.ndarray:
    """Whether each image meets the condition of each shortcut that an audit would find. With none, a constant."""
    assert inputs.encoder
    features, labels = inputs.labelled.features, pd.Categorical(inputs.labels, inputs.class_names).codes
    if len(inputs.class_names) > 1:
        concepts = read_vocabulary(inputs.vocabulary, features.image_set.options.encoding)
        known = ImageConditions(features, inputs.encoder, concepts)
        copies = duplicate_groups(features.images["key"], features.fingerprints, NormalizedRows(known.vectors))
        inputs.shortcuts = find_shortcuts(known, labels.astype(np.int64), inputs.class_names, copies).shortcuts
    # Without exceptions of both kinds, a selection could only remove a shortcut by emptying a class of a subgroup.
    fixable = [one for one in inputs.shortcuts if one.rate < 1 and one.rest > 0]
    inputs.confounded = [one.condition.attribute for one in inputs.shortcuts if one not in fixable]
    return np.column_stack([one.condition.is_met for one in fixable or inputs.shortcuts] or [0 * labels]).astype(float)


def _user_features(inputs: RepairInputs) -> np.ndarray:
    """A table with a `file` column, or an array in the set's order. An image without features gets NaN."""
    source, features = inputs.against, inputs.labelled.features
    suffix = Path(source).suffix.lower() if isinstance(source, str | os.PathLike) else None
    if suffix in (".npz", ".pt", ".pth", ".pkl"):
        raise InputError(f"{source} is not a .npy file or a table.", "Save the features with numpy.save.")
    if suffix != ".npy" and isinstance(source, str | os.PathLike | pd.DataFrame):
        metadata = read_metadata_table(source, features.image_set)
        cells = metadata.cells.drop(columns=[name for name in metadata.cells if is_id_name(name)])
        metadata.cells = cells.apply(metadata.table.numbers)
        if cells.columns.empty or len(text := cells.columns[(metadata.cells.isna() & cells.notna()).any()]):
            cause = "has no features" if cells.columns.empty else f"has more than numbers in {text[0]!r}"
            raise InputError(f"{metadata.table.name} {cause}.", "Keep the file column and the columns of numbers.")
        return by_image(metadata, features).to_numpy(float)
    source = source.float().numpy(force=True) if hasattr(source, "detach") else source
    values = read_array(source) if suffix == ".npy" else np.asarray(source)
    num_files, num_images = len(features.image_set.photos), len(features.photos)
    if values.dtype.kind not in "biuf" or not values.ndim or len(values) not in (num_files, num_images):
        raise InputError(
            f"The features are not numbers for {num_images:,} images.",
            "Give a row for each, in the order of their paths; or a table with a file column.",
        )
    values = values.reshape(len(values), values.size // len(values)).astype(float)
    return values if len(values) == num_images else values[features.images["photo_index"]]


REPRESENTATIONS = {
    "shortcuts": Representation("the shortcut", _shortcuts, ("vocabulary",)),
    "colour": Representation("colour", _colour),
    "background": Representation("the background", _background, ("embedder", "annotations")),
    "embedding": Representation("the embedding", _embedding, ("embedder",)),
    "attributes": Representation("the table of attributes", _attributes, ("columns",)),
}


def find_representation(against: Any) -> tuple[str, Representation]:
    """The name and the representation that `--against` stands for."""
    if not isinstance(against, str) or Path(against).is_file():
        return "features", Representation("your representation", _user_features)
    name = {"color": "colour", "shortcut": "shortcuts"}.get(against.lower(), against.lower())
    require_choice("representation or file", name, REPRESENTATIONS)
    return name, REPRESENTATIONS[name]
