"""`predict_faces` and `embed_images`: the models' output on its own, without a report."""

import os
import warnings
from collections.abc import Mapping

import numpy as np
import pandas as pd

from rbcore.input_streams import accepts_streams
from rbcore.runtime import Runtime
from rbcore.wording import counted, listed
from rbvision.image_defaults import DEFAULT_EMBEDDER, DEFAULT_ZERO_SHOT_MODEL
from rbvision.inference.attribute_classifier import AttributeValues
from rbvision.inference.attribute_models import AttributeModels
from rbvision.inference.attribute_table import ImageSetAttributes
from rbvision.inference.image_encoders import EncodeImage, find_image_embedder
from rbvision.inference.image_features import ImageFeatures
from rbvision.io.image_set import ImageSource, SetOptions, find_images


@accepts_streams
def predict_faces(
    images: ImageSource,
    *,
    describe_faces: AttributeValues | None = None,
    model: str | os.PathLike[str] = DEFAULT_ZERO_SHOT_MODEL,
    classifiers: Mapping[str, str | os.PathLike[str]] | None = None,
    fast: bool = False,
    device: str = "auto",
    precision: str = "auto",
    workers: int | None = None,
    image_column: str | None = None,
    quiet: bool = False,
) -> pd.DataFrame:
    """Find the faces in images, with their perceived gender and age band and their apparent skin colour.

    Faces are found by MTCNN (Zhang et al. 2016), embedded by SigLIP (Zhai et al. 2023), and classified by heads that
    were trained on FairFace (Kärkkäinen and Joo 2021). The results are shared with `audit` through the cache. They
    describe a data set, and say nothing certain of any one person.

    Args:
        images: A folder, whose subfolders are classes; a zip, tar, Parquet or Arrow shard, or a folder of them; a list
            of paths or PIL images; a torchvision data set; or a Hugging Face `Dataset` or `DatasetDict`.
        describe_faces: Further zero-shot attributes, as `{"glasses": ["wearing glasses", "no glasses"]}`.
        model: The SigLIP or CLIP model for zero-shot attributes, by hub name or folder. Only the default has trained
            heads for gender and age; any other predicts those by prompts too.
        classifiers: transformers image classifiers of faces, by attribute. `gender` and `age` replace the built-in.
        fast: Whether to embed at 160 pixels instead of 224, and to pass over faces under a twelfth of a photo's short
            side. It takes about half the time, and has its own heads and measured error.
        device: Where models run: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        precision: The models' number format: `auto`, `float32`, `bfloat16` or `float16`.
        workers: The number of cores to use; all by default.
        image_column: The column or WebDataset field to read, where an item has several images. By default the photo
            is read, and not its mask or depth map.
        quiet: Whether to hide the progress bars.

    Returns:
        A DataFrame like the audit's faces.csv, with a row for each face: `file`, the box `x0`, `y0`, `x1`, `y1` in
        pixels, `detection_score`, `gender`, `age_band`, `age_group` and their `_confidence`, `central`, the skin
        columns and, if the set has classes, `label`. An image without a face has no row. Nor has an unreadable one,
        which a warning names.

    Example:
        >>> faces = rbvision.predict_faces("photos")
        >>> faces["gender"].value_counts(normalize=True)
    """
    runtime = Runtime(device, precision, workers, quiet, fast=fast)
    image_set = find_images(images, SetOptions(image_column=image_column))
    models = AttributeModels(model, None, describe_faces, classifiers, fast=fast)
    features = ImageFeatures(image_set, runtime, models.steps())
    _warn_of_unreadable(features, "Left out")
    return ImageSetAttributes(features, models).faces_table()


@accepts_streams
def embed_images(
    images: ImageSource,
    *,
    embedder: str | os.PathLike[str] = DEFAULT_EMBEDDER,
    device: str = "auto",
    precision: str = "auto",
    workers: int | None = None,
    image_column: str | None = None,
    quiet: bool = False,
) -> np.ndarray:
    """Embed whole images. Each embedding is cached under the image's content, and shared with the other commands.

    Args:
        images: A folder, whose subfolders are classes; a zip, tar, Parquet or Arrow shard, or a folder of them; a list
            of paths or PIL images; a torchvision data set; or a Hugging Face `Dataset` or `DatasetDict`.
        embedder: A transformers model, by hub name or folder. The default is DINOv2 (Oquab et al. 2024).
        device: Where models run: `auto`, `cpu`, `cuda`, `cuda:N` or `mps`.
        precision: The models' number format: `auto`, `float32`, `bfloat16` or `float16`.
        workers: The number of cores to use; all by default.
        image_column: The column or WebDataset field to read, where an item has several images. By default the photo
            is read, and not its mask or depth map.
        quiet: Whether to hide the progress bars.

    Returns:
        A float32 array of [images, dim], not normalised. For a list or a data set, row n belongs to item n, even where
        a path is repeated. For a folder or a shard, the rows are those of the audit's images.csv, which is in the order
        of the paths. A file that cannot be read as an image keeps its row, filled with NaN, and a warning names it.

    Example:
        >>> vectors = rbvision.embed_images("photos")
        >>> readable = vectors[~np.isnan(vectors).any(axis=1)]
    """
    runtime, is_path = Runtime(device, precision, workers, quiet), isinstance(images, str | os.PathLike)
    image_set = find_images(images, SetOptions(image_column=image_column, keep_every_item=not is_path))
    encoder = find_image_embedder(embedder)
    features = ImageFeatures(image_set, runtime, [EncodeImage(encoder)])
    _warn_of_unreadable(features, "Gave rows of NaN for")
    vectors = features.image_vectors(encoder)
    aligned = np.full((len(image_set.photos), vectors.shape[1]), np.nan, np.float32)
    aligned[features.images["photo_index"]] = vectors
    return aligned


def _warn_of_unreadable(features: ImageFeatures, outcome: str) -> None:
    if files := [f"{row.file} ({row.reason})" for row in features.unreadable.itertuples()]:
        warnings.warn(f"{outcome} {counted(len(files), 'unreadable file')}: {listed(files)}.", stacklevel=4)
