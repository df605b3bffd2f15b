"""Describes the pretrained image models without loading them, and the steps that run them on faces and photos."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from PIL import Image

from rbcore.cache import Arrays, digest
from rbcore.errors import InputError
from rbcore.pretrained import Checkpoint, find_checkpoint
from rbcore.runtime import Runtime
from rbvision.image_defaults import DEFAULT_ZERO_SHOT_MODEL
from rbvision.inference.face_detection import detection_recipe
from rbvision.io.image_decoding import FACE_MARGIN, face_crop

if TYPE_CHECKING:
    from rbvision.inference.encoder_networks import Network

FACENET_WEIGHTS = ("vggface2", "casia-webface")

_MAX_CROPS = 256  # held at once
_MAX_ASPECT_RATIO = 8


@dataclass(frozen=True)
class Encoder:
    """A model that turns pictures into vectors: embeddings or, for a classifier, logits.

    Attributes:
        kind: `zero-shot` is an image and text model such as SigLIP or CLIP.
        module: A facenet-pytorch network that the user has loaded.
    """

    kind: Literal["zero-shot", "embedder", "classifier", "facenet"]
    checkpoint: Checkpoint
    module: Any = field(default=None, compare=False)

    def load(self, runtime: Runtime) -> "Network":
        """The network, whole. `load_for_images` may give a quicker one."""
        from rbvision.inference.encoder_networks import load_network

        return load_network(self.kind, self.checkpoint, self.module, runtime.device, runtime.precision)

    def load_for_images(self, runtime: Runtime) -> "Network":
        from rbvision.inference.encoder_networks import load_siglip

        if not self._is_default:
            return self.load(runtime)
        return load_siglip(self.checkpoint, runtime.device, runtime.precision, runtime.fast)

    def cache_key_parts(self, runtime: Runtime) -> tuple[Any, ...]:
        return self.kind, self.checkpoint.version, runtime.precision

    def image_key_parts(self, runtime: Runtime) -> tuple[Any, ...]:
        return *self.cache_key_parts(runtime), *(["fast"] if runtime.fast and self._is_default else [])

    @property
    def _is_default(self) -> bool:
        return self.checkpoint.name == DEFAULT_ZERO_SHOT_MODEL and self.kind in ("zero-shot", "embedder")


@dataclass(frozen=True)
class EncodeFaces:
    """A step that gives `vectors`, with a row for each face. The scan's first step must be FaceDetection."""

    encoder: Encoder

    @property
    def margin(self) -> float:
        return 1.0 if self.encoder.kind == "facenet" else FACE_MARGIN  # facenet was trained on tight crops

    def cache_key_parts(self, runtime: Runtime) -> tuple[Any, ...]:
        return "face-vectors", detection_recipe(runtime.fast), self.margin, self.encoder.image_key_parts(runtime)

    def load(self, runtime: Runtime) -> "Network":
        return self.encoder.load_for_images(runtime)

    def run_batch(
        self, model: "Network", images: Sequence[Image.Image], earlier: Sequence[Sequence[Arrays]]
    ) -> list[Arrays]:
        boxes = [results[0]["boxes"] for results in earlier]
        crops = (face_crop(image, box, self.margin) for image, own in zip(images, boxes, strict=True) for box in own)
        batches = [model.encode(batch) for batch in iter(lambda: list(itertools.islice(crops, _MAX_CROPS)), [])]
        vectors = np.concatenate(batches) if batches else np.empty((0, 0), np.float32)
        return [{"vectors": part} for part in np.split(vectors, np.cumsum(list(map(len, boxes)))[:-1])]


@dataclass(frozen=True)
class EncodeImage:
    """A step that gives `vectors`, with one row for the whole image."""

    encoder: Encoder

    def cache_key_parts(self, runtime: Runtime) -> tuple[Any, ...]:
        return "image-vectors", self.encoder.image_key_parts(runtime)

    def load(self, runtime: Runtime) -> "Network":
        return self.encoder.load_for_images(runtime)

    def run_batch(
        self, model: "Network", images: Sequence[Image.Image], earlier: Sequence[Sequence[Arrays]]
    ) -> list[Arrays]:
        return [{"vectors": vector[None]} for vector in model.encode(list(map(limit_aspect_ratio, images)))]


def limit_aspect_ratio(image: Image.Image) -> Image.Image:
    """Shrink the long side of a thin strip, as scaling its short side up to a model's size would take gigabytes."""
    max_side = _MAX_ASPECT_RATIO * min(image.size)
    return image.resize((min(image.width, max_side), min(image.height, max_side)))


def find_embedder(embedder: Any) -> Encoder:
    """Look up a transformers name or folder, `facenet:` and a name or file of weights, or an InceptionResnetV1."""
    if hasattr(embedder, "last_linear"):
        weights = [tensor.float().numpy(force=True) for tensor in embedder.state_dict().values()]
        return Encoder("facenet", Checkpoint("facenet", digest(*weights)), embedder)
    if not isinstance(embedder, str | os.PathLike):
        raise InputError(
            f"A {type(embedder).__name__} is not an embedder.",
            "Give a transformers model's name or folder, or facenet-pytorch's InceptionResnetV1.",
        )
    name = os.fspath(embedder)
    if not name.startswith("facenet:"):
        return Encoder("embedder", find_checkpoint(name))
    weights_name = name.removeprefix("facenet:")
    if weights_name in FACENET_WEIGHTS:
        return Encoder("facenet", Checkpoint(weights_name, weights_name))
    path = Path(weights_name).expanduser()
    if not path.is_file():
        raise InputError(f"{path} is not a file.", f"After facenet: give {', '.join(FACENET_WEIGHTS)} or a file.")
    return Encoder("facenet", Checkpoint(str(path), digest(np.fromfile(path, np.uint8)), path.absolute()))


def find_image_embedder(embedder: Any) -> Encoder:
    """`find_embedder` for a job that matches whole images with each other, which must not identify people."""
    if (encoder := find_embedder(embedder)).kind == "facenet":
        raise InputError("A face recogniser would match people across the images.", "Give a model of whole images.")
    return encoder
