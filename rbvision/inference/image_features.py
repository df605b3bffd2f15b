"""The readable images of a set, with the faces and the vectors that models find in them."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

from rbcore.errors import InputError
from rbcore.runtime import Runtime
from rbcore.wording import counted
from rbvision.inference.cached_scan import StackedArrays, scan
from rbvision.inference.face_detection import FaceDetection
from rbvision.inference.fingerprint import Fingerprint
from rbvision.inference.image_encoders import EncodeFaces, EncodeImage, Encoder
from rbvision.inference.scan_steps import Step
from rbvision.inference.skin_colour import skin_columns
from rbvision.io.class_folders import ClassLabels
from rbvision.io.image_decoding import NOT_AN_IMAGE
from rbvision.io.image_set import ImageSet
from rbvision.io.objects.object_annotations import BOX
from rbvision.io.photo import EditedPhoto, Photo
from rbvision.io.thumbnails import Thumbnails


class ImageFeatures:
    """Scans a set once for the given steps. Any other result is computed by a further scan when it is first read.

    An image is identified by its row in `images`.

    Attributes:
        indices: The photos of the set that were scanned: all, or the `sample`.
        photos: The readable ones.
        images: Their `file`, `width`, `height`, `key` in the cache, and `photo_index` in the set.
        read_errors: Why each of the set's other photos cannot be read, by its index in the set.
    """

    def __init__(
        self, image_set: ImageSet, runtime: Runtime, steps: Sequence[Step] = (), sample: Sequence[int] | None = None
    ) -> None:
        self.image_set, self.runtime = image_set, runtime
        steps = first_scan_steps(steps)
        self.indices = range(len(image_set.photos)) if sample is None else sample
        photos = [image_set.photos[index] for index in self.indices]
        scanned = scan(photos, steps, runtime, f"Reading {image_set.title}")
        self._results = dict(zip(steps, scanned.results, strict=True))
        self.read_errors = {self.indices[position]: reason for position, reason in scanned.read_errors.items()}
        indices = _readable_indices(image_set, self.indices, self.read_errors)
        self.photos = [image_set.photos[index] for index in indices]
        self.images = pd.DataFrame(scanned.results[0].by_photo("size"), columns=["width", "height"]).assign(
            file=[photo.name for photo in self.photos],
            key=[key for position, key in enumerate(scanned.keys) if position not in scanned.read_errors],
            photo_index=indices,
        )
        self.fingerprints = scanned.results[0].by_photo("fingerprint")

    @cached_property
    def unreadable(self) -> pd.DataFrame:
        rows = [(self.image_set.photos[index].name, reason) for index, reason in sorted(self.read_errors.items())]
        return pd.DataFrame(rows, columns=["file", "reason"], dtype="str")

    @cached_property
    def classes(self) -> ClassLabels:
        return self.image_set.classes(list(self.images["photo_index"]))

    @property
    def images_with_labels(self) -> pd.DataFrame:
        """`images`, with each one's class in `label`."""
        return self.images.assign(label=pd.Series(self.classes.frame.get("label"), self.images.index, "str"))

    @cached_property
    def face_counts(self) -> pd.Series:
        return pd.Series(self.results(FaceDetection()).lengths("boxes"))

    @cached_property
    def mostly_faces(self) -> bool:
        return bool((self.face_counts > 0).mean() >= 0.5)

    @cached_property
    def faces(self) -> pd.DataFrame:
        """Each face's `image`, `file`, box, `detection_score`, whether it is the most `central`, and skin colour."""
        detected, images = self.results(FaceDetection()), self.images.loc[self.images.index.repeat(self.face_counts)]
        boxes = detected["boxes"]
        off_centre = np.hypot(*(boxes[:, :2] + boxes[:, 2:] - images[["width", "height"]].to_numpy()).T)
        faces = pd.DataFrame({"image": images.index, "file": images["file"].array})
        return faces.assign(
            **dict(zip(BOX, boxes.T, strict=True)),
            detection_score=detected["scores"].astype(float).round(4),
            central=pd.Series(off_centre).groupby(faces["image"]).rank(method="first") == 1,
            **skin_columns(detected["skin"]),
        )

    def file_table(self, with_faces: bool) -> pd.DataFrame:
        """The `file`, `status` and `reason` of every scanned photo, readable or not, and perhaps its `faces`."""
        names = [self.image_set.photos[index].name for index in self.indices]
        table = pd.DataFrame({"file": names, "status": "ok"}, self.indices)
        table["reason"] = pd.Series(self.read_errors, table.index, "str")
        if with_faces:
            table["faces"] = self.face_counts.set_axis(self.images["photo_index"]).reindex(table.index, fill_value=0)
            table.loc[table["faces"] == 0, "status"] = "no_face"
        table.loc[table["reason"].notna(), "status"] = "unreadable"
        return table

    def face_vectors(self, encoder: Encoder) -> np.ndarray:
        return self.results(FaceDetection(), EncodeFaces(encoder))["vectors"]

    def image_vectors(self, encoder: Encoder) -> np.ndarray:
        return self.results(EncodeImage(encoder))["vectors"]

    def vectors_of(self, images: np.ndarray, encoder: Encoder) -> np.ndarray:
        """The vectors of some images, without computing those of the others."""
        if EncodeImage(encoder) in self._results:
            return self.image_vectors(encoder)[images]
        order = np.argsort(images)  # a shard is read fastest in its own order
        (results,) = self._rescan([self.photos[image] for image in images[order]], [EncodeImage(encoder)])
        return results["vectors"][np.argsort(order)]

    def occluded_vectors(self, boxes: pd.DataFrame, encoder: Encoder) -> pd.DataFrame:
        """A vector for each image that `boxes` name, with those boxes painted grey."""
        occluded, keys = {}, self.images["key"]
        for image, rows in boxes.groupby("image"):
            photo, corners = self.photos[image], rows[BOX].round().astype(int).to_numpy().tolist()
            occluded[image] = EditedPhoto(photo.name, photo, partial(_occlude, corners), corners, keys[image])
        (results,) = self._rescan(list(occluded.values()), [EncodeImage(encoder)])
        return pd.DataFrame(results["vectors"], list(occluded))

    def images_of(self, photo_indices: pd.Series) -> pd.Series:
        """The image of each of these photos of the set. Those that cannot be read are dropped."""
        return photo_indices.map(pd.Series(self.images.index, self.images["photo_index"])).dropna().astype(int)

    def thumbnails(self, enabled: bool) -> Thumbnails:
        return Thumbnails(self.photos, self.images["key"], enabled, self.runtime)

    def results(self, *steps: Step) -> StackedArrays:
        """The results of the last step, which may build on those before it."""
        if steps[-1] not in self._results:
            self._results[steps[-1]] = self._rescan(self.photos, steps)[-1]
        return self._results[steps[-1]]

    def prefetch(self, *steps: Step) -> None:
        """Compute the results of independent steps in one scan, so that each photo is decoded once for all of them."""
        if missing := [step for step in steps if step not in self._results]:
            self._results |= zip(missing, self._rescan(self.photos, missing), strict=True)

    def _rescan(self, photos: Sequence[Photo], steps: Sequence[Step]) -> list[StackedArrays]:
        scanned = scan(photos, steps, self.runtime, f"Computing {steps[-1].cache_key_parts(self.runtime)[0]}")
        if scanned.read_errors:
            raise InputError("The images changed during the audit.", "Run it again.")
        return scanned.results


def first_scan_steps(steps: Sequence[Step]) -> list[Step]:
    """The steps without repeats, led by one that gives each photo's size and fingerprint."""
    return list(dict.fromkeys([FaceDetection() if FaceDetection() in steps else Fingerprint(), *steps]))


def _readable_indices(image_set: ImageSet, indices: Sequence[int], reasons: dict[int, str]) -> list[int]:
    if len(reasons) == len(indices):
        first = min(reasons, key=lambda index: (reasons[index] == NOT_AN_IMAGE, index))
        raise InputError(
            f"{image_set.name} holds {counted(len(reasons), 'file')} but no image that can be read "
            f"({image_set.photos[first].name}: {reasons[first]}).",
            "Give JPEG, PNG, WebP, HEIC, AVIF, TIFF, GIF or BMP images.",
        )
    return [index for index in indices if index not in reasons]


def _occlude(boxes: list[list[int]], image: Image.Image) -> Image.Image:
    image = image.copy()
    for box in boxes:
        ImageDraw.Draw(image).rectangle(box, "grey")
    return image
