"""Photos become two tables, of images and of faces, with the vectors behind them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rbcore.cache import Arrays
from rbcore.errors import InputError
from rbcore.wording import counted
from rbvision.extract.detection import Detection
from rbvision.extract.encoders import EncodeFaces, EncodeImage, Encoder
from rbvision.extract.scan import Outcome, Runtime, Step, scan
from rbvision.extract.skin import skin_columns
from rbvision.files.decode import NOT_AN_IMAGE
from rbvision.files.image_set import ImageSet
from rbvision.files.objects import BOX
from rbvision.files.photo import Photo


@dataclass
class Survey:
    """What the models saw. An image is known by its position in `photos`, which holds the readable ones.

    Attributes:
        files: `file`, `status`, `reason` and `faces` for every file, readable or not.
        images: `file`, `width`, `height`, `faces`, the cache's `key`, and `place`, the row in `files`.
        faces: `image`, `file`, the box, `detection_score`, `central`, and the skin columns.
    """

    photos: list[Photo]
    files: pd.DataFrame
    images: pd.DataFrame
    faces: pd.DataFrame
    fingerprints: np.ndarray
    face_vectors: dict[Encoder, np.ndarray]
    image_vectors: dict[Encoder, np.ndarray]

    @property
    def mostly_faces(self) -> bool:
        return bool((self.images["faces"] > 0).mean() >= 0.5)

    def encode_images(self, encoder: Encoder, runtime: Runtime) -> np.ndarray:
        """A vector for each whole image, from a further pass if need be."""
        if encoder not in self.image_vectors:
            found = rescan(self.photos, EncodeImage(encoder), runtime, "Embedding scenes")
            self.image_vectors[encoder] = np.concatenate([arrays["vectors"] for arrays in found])
        return self.image_vectors[encoder]


def survey_images(
    found: ImageSet, face_encoders: Sequence[Encoder], image_encoders: Sequence[Encoder], runtime: Runtime
) -> Survey:
    face_encoders, image_encoders = list(dict.fromkeys(face_encoders)), list(dict.fromkeys(image_encoders))
    steps: list[Step] = [Detection(), *map(EncodeFaces, face_encoders), *map(EncodeImage, image_encoders)]
    outcomes = scan(found.photos, steps, runtime, "Examining images")
    places = readable_places(found, outcomes)
    photos, read = [found.photos[place] for place in places], [outcomes[place] for place in places]
    images = pd.DataFrame([outcome.results[0]["size"] for outcome in read], columns=["width", "height"]).assign(
        file=[photo.name for photo in photos],
        faces=[len(outcome.results[0]["boxes"]) for outcome in read],
        key=[outcome.key for outcome in read],
        place=places,
    )
    counts = images.set_index("place")["faces"].reindex(range(len(outcomes)))
    files = pd.DataFrame(
        {
            "file": [photo.name for photo in found.photos],
            "status": np.select([counts > 0, counts == 0], ["ok", "no_face"], "unreadable"),
            "reason": pd.Series([outcome.reason for outcome in outcomes], dtype="str"),
            "faces": counts.fillna(0).astype(int),
        }
    )
    vectors = iter([_stacked(read, index, "vectors") for index in range(1, len(steps))])
    return Survey(
        photos,
        files,
        images,
        _face_table(images, read),
        np.stack([outcome.results[0]["fingerprint"] for outcome in read]),
        {encoder: next(vectors) for encoder in face_encoders},
        {encoder: next(vectors) for encoder in image_encoders},
    )


def readable_places(found: ImageSet, outcomes: Sequence[Outcome]) -> list[int]:
    places = [place for place, outcome in enumerate(outcomes) if outcome.reason is None]
    if not places:
        first = next((place for place, outcome in enumerate(outcomes) if outcome.reason != NOT_AN_IMAGE), 0)
        raise InputError(
            f"{found.name} holds {counted(len(outcomes), 'file')} but no image that can be read "
            f"({found.photos[first].name}: {outcomes[first].reason}).",
            "Give JPEG, PNG, WebP, HEIC, AVIF, TIFF, GIF or BMP images.",
        )
    return places


def rescan(photos: Sequence[Photo], step: Step, runtime: Runtime, description: str) -> list[Arrays]:
    """A further pass over photos that were readable before."""
    outcomes = scan(photos, [step], runtime, description)
    if any(outcome.reason for outcome in outcomes):
        raise InputError("The images changed during the audit.", "Run it again.")
    return [outcome.results[0] for outcome in outcomes]


def _stacked(outcomes: Sequence[Outcome], step: int, name: str) -> np.ndarray:
    parts = [outcome.results[step][name] for outcome in outcomes]
    return np.concatenate([part for part in parts if len(part)] or parts[:1])


def _face_table(images: pd.DataFrame, read: Sequence[Outcome]) -> pd.DataFrame:
    owners = images.loc[images.index.repeat(images["faces"])]
    boxes = _stacked(read, 0, "boxes")
    off_centre = np.hypot(*(boxes[:, :2] + boxes[:, 2:] - owners[["width", "height"]].to_numpy()).T)
    faces = pd.DataFrame({"image": owners.index, "file": owners["file"].array, **dict(zip(BOX, boxes.T, strict=True))})
    return faces.assign(
        detection_score=_stacked(read, 0, "scores").astype(float).round(4),
        central=pd.Series(off_centre).groupby(faces["image"]).rank(method="first") == 1,
        **skin_columns(_stacked(read, 0, "skin")),
    )
