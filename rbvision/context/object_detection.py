"""Finds the objects in the images with a transformers detector, where the user has no annotations."""

import functools
import os
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from PIL import Image

from rbcore.cache import Arrays
from rbcore.errors import InputError
from rbcore.pretrained import Checkpoint, find_checkpoint
from rbcore.runtime import Runtime, choose_device, choose_dtype
from rbvision.image_defaults import DETECTOR
from rbvision.inference.attribute_classifier import model_labels
from rbvision.inference.image_encoders import limit_aspect_ratio
from rbvision.inference.image_features import ImageFeatures
from rbvision.inference.scan_steps import PerImageStep
from rbvision.io.image_set import ImageSet
from rbvision.io.objects.annotation_reader import AnnotationSource, read_objects
from rbvision.io.objects.object_annotations import BOX, ObjectAnnotations

_MIN_SCORE = 0.8


@dataclass(frozen=True)
class DetectObjects(PerImageStep):
    """A step that gives `boxes`, as fractions of the image, and their `labels`."""

    checkpoint: Checkpoint

    def cache_key_parts(self, runtime: Runtime) -> tuple[Any, ...]:
        return "objects", self.checkpoint.version, runtime.precision, _MIN_SCORE

    def load(self, runtime: Runtime) -> tuple[Any, Any]:
        return _load_detector(self.checkpoint, runtime.device, runtime.precision)

    def run(self, model: tuple[Any, Any], image: Image.Image) -> Arrays:
        import torch

        network, processor = model
        with torch.inference_mode():
            inputs = processor(images=limit_aspect_ratio(image), return_tensors="pt").to(network.device, network.dtype)
            detected = processor.post_process_object_detection(network(**inputs), _MIN_SCORE)[0]
        return {"boxes": detected["boxes"].float().numpy(force=True), "labels": detected["labels"].numpy(force=True)}


class ObjectSource(NamedTuple):
    """The user's annotations, or else a detector. With `--detector none` there is neither."""

    annotations: ObjectAnnotations | None = None
    detector: Checkpoint | None = None


def find_object_source(
    image_set: ImageSet, annotations: AnnotationSource | None, detector: str | os.PathLike[str] | None
) -> ObjectSource:
    """Read the annotations or look the detector up, so that a mistake in either fails before the work starts."""
    if annotations is None:
        name = detector or DETECTOR
        return ObjectSource(detector=None if str(name).lower() == "none" else find_checkpoint(name))
    if detector is not None:
        raise InputError("A detector stands in for annotations, and you gave both.", "Leave one out.")
    return ObjectSource(read_objects(annotations, image_set))


def detect_objects(features: ImageFeatures, checkpoint: Checkpoint) -> ObjectAnnotations:
    detected, photos = features.results(DetectObjects(checkpoint)), features.images["photo_index"]
    rows = pd.DataFrame(detected["boxes"], columns=BOX).assign(crowd=False, width=1, height=1)
    rows["photo_index"] = photos.repeat(detected.lengths("labels")).array
    rows["category"] = np.array(model_labels(checkpoint))[detected["labels"]]
    return ObjectAnnotations(rows, list(photos), dict.fromkeys(rows["category"], ""), detector=checkpoint.name)


@functools.lru_cache(maxsize=1)
def _load_detector(checkpoint: Checkpoint, device_name: str, precision: str) -> tuple[Any, Any]:
    device = choose_device(device_name)
    network = checkpoint.load_trained("AutoModelForObjectDetection", dtype=choose_dtype(precision, device))
    return network.to(device), checkpoint.load("AutoImageProcessor")
