"""The step of a scan that finds the faces in a photo, along with its size and its fingerprint."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from rbcore.cache import Arrays
from rbcore.runtime import Runtime, choose_device
from rbvision.inference.fingerprint import fingerprint
from rbvision.inference.skin_colour import cheek_colour, is_greyscale

if TYPE_CHECKING:
    from rbvision.inference.mtcnn import Faces, Mtcnn

MIN_FACE_SIZE = 20
FAST_FACES_ACROSS = 12  # in the fast mode, a face is found if at most this many would fit across the short side
MAX_PIXELS, _FAST_MAX_PIXELS = 2_500_000, 500_000
_MIN_SCORE = 0.9


def detection_recipe(fast: bool) -> tuple[Any, ...]:
    """Steps that build on the boxes put this in their own recipes. Its number goes up when the arrays below change."""
    limits = (_FAST_MAX_PIXELS, FAST_FACES_ACROSS) if fast else (MAX_PIXELS,)
    return "mtcnn", 1, MIN_FACE_SIZE, _MIN_SCORE, *limits


@dataclass(frozen=True)
class FaceDetection:
    """A step that gives `size`, `fingerprint` and, for the faces from left to right, `boxes`, `scores` and `skin`."""

    def cache_key_parts(self, runtime: Runtime) -> tuple[Any, ...]:
        return "faces", detection_recipe(runtime.fast)

    def load(self, runtime: Runtime) -> tuple["Mtcnn", bool]:
        return _load_mtcnn(runtime.device), runtime.fast

    def run_batch(
        self, model: tuple["Mtcnn", bool], images: Sequence[Image.Image], earlier: Sequence[Sequence[Arrays]]
    ) -> list[Arrays]:
        mtcnn, fast = model
        resized = [_limited(image, _FAST_MAX_PIXELS if fast else MAX_PIXELS) for image in images]
        min_faces = [max(MIN_FACE_SIZE, fast * min(image.size) / FAST_FACES_ACROSS) for image in resized]
        return list(map(_arrays, images, resized, mtcnn(list(map(np.asarray, resized)), min_faces)))


def _limited(image: Image.Image, max_pixels: int) -> Image.Image:
    shrink = math.sqrt(max_pixels / (image.width * image.height))
    size = max(1, round(image.width * shrink)), max(1, round(image.height * shrink))
    return image.resize(size, Image.Resampling.BOX) if shrink < 1 else image


def _arrays(image: Image.Image, resized: Image.Image, faces: "Faces") -> Arrays:
    scale = np.tile(np.divide(image.size, resized.size), 2)
    boxes = (faces.boxes * scale).round().clip(0, image.size * 2).astype(np.int64)
    kept = np.flatnonzero((faces.scores >= _MIN_SCORE) & (boxes[:, 2:] > boxes[:, :2]).all(axis=1))
    kept = kept[np.argsort(boxes[kept, 0], kind="stable")]
    skin = np.full((len(kept), 3), np.nan, np.float32)
    if len(kept) and not is_greyscale(resized):
        skin[:] = [cheek_colour(resized, marks) for marks in faces.landmarks[kept]]
    return {
        "size": np.array(image.size),
        "fingerprint": fingerprint(resized),
        "boxes": boxes[kept],
        "scores": faces.scores[kept],
        "skin": skin,
    }


@functools.cache
def _load_mtcnn(device: str) -> "Mtcnn":
    from rbvision.inference.mtcnn import Mtcnn

    return Mtcnn(choose_device(device))
