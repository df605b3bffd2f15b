"""One item of an image set, not yet read."""

import hashlib
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from PIL import Image

from rbcore.cache import digest
from rbvision.files.decode import UnreadableImageError, open_image, unreadable, upright_rgb

_ONE_READER = threading.Lock()  # a data set may hold a file handle that threads cannot share


@dataclass(frozen=True)
class PhotoFile:
    """`name` is the path within the set, with forward slashes."""

    name: str
    path: Path

    def content_key(self) -> str:
        try:
            if self.path.is_dir():
                next(self.path.iterdir(), None)
            if self.path.stat().st_size == 0 or not self.path.is_file():
                raise UnreadableImageError("the file is empty" if self.path.is_file() else "not a regular file")
            with self.path.open("rb") as stream:
                open_image(stream)  # so that a film among the photos is not read to its end
                stream.seek(0)
                return hashlib.file_digest(stream, "sha256").hexdigest()[:32]
        except OSError as error:
            raise unreadable(error) from error

    def read(self) -> Image.Image:
        with open_image(self.path) as image:
            return upright_rgb(image)


@dataclass(frozen=True)
class DatasetItem:
    """An image that a data set holds in memory or makes on request."""

    name: str
    dataset: Any = field(repr=False)
    index: int

    def content_key(self) -> str:
        return digest(np.asarray(self.read()))

    def read(self) -> Image.Image:
        try:
            with _ONE_READER:
                image, _ = image_and_target(self.dataset[self.index])
                return upright_rgb(image if isinstance(image, Image.Image) else _from_array(image))
        except OSError as error:
            raise unreadable(error) from error


class Photo(Protocol):
    @property
    def name(self) -> str: ...

    def content_key(self) -> str:
        """What the cache knows it by."""

    def read(self) -> Image.Image:
        """Upright, in RGB."""


def image_and_target(item: Any) -> tuple[Any, Any]:
    """Split a torchvision pair or a Hugging Face row. A bare image has the target None."""
    if isinstance(item, dict):
        return item.get("image", item.get("img")), item.get("label")
    if isinstance(item, tuple | list):
        return item[0], item[1] if len(item) > 1 else None
    return item, None


def _from_array(array: Any) -> Image.Image:
    if not hasattr(array, "shape") or array.ndim not in (2, 3):
        raise UnreadableImageError(f"a {type(array).__name__}, not one image")
    from torchvision.transforms.functional import to_pil_image

    if "float" in str(array.dtype) and not 0 <= array.min() <= array.max() <= 1:
        raise UnreadableImageError("its values are outside 0 to 1; give the images without normalisation")
    try:
        return to_pil_image(array)
    except (TypeError, ValueError) as error:
        raise unreadable(error) from error
