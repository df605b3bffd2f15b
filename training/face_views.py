"""Makes the face heads' training examples: FairFace's photos, degraded as real face sets are, and their embeddings."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageFilter

from rbcore.runtime import Runtime
from rbvision.inference.face_detection import FaceDetection
from rbvision.inference.image_encoders import EncodeFaces
from rbvision.inference.image_features import ImageFeatures
from rbvision.io.image_set import SetOptions, find_images

WIDE, TIGHT = "fairface-img-margin125-trainval/val", "fairface-img-margin025-trainval/val"
RATES = {"tight": 0.25, "shrunk": 0.3, "grey": 0.15, "blurred": 0.05}
RARE_BANDS = ("60-69", "70+")  # their photos get a second view


@dataclass(frozen=True)
class EncodeCentralFace(EncodeFaces):
    """The audit's own step, on the one face that FairFace labels."""

    def cache_key_parts(self, runtime):
        return *super().cache_key_parts(runtime), "central"

    def run_batch(self, model, images, earlier):
        central = []
        for image, (detected,) in zip(images, earlier, strict=True):
            boxes = detected["boxes"]
            off_centre = np.hypot(*(boxes[:, :2] + boxes[:, 2:] - image.size).T)
            central.append([{"boxes": boxes[np.argsort(off_centre, kind="stable")[:1]]}])
        return super().run_batch(model, images, central)


def write_views(labels, fairface, folder):
    """Write each view as a JPEG file, and return its labels, its `path` and a column for each of RATES."""
    rng = np.random.default_rng(0)
    views = pd.concat([labels, labels[labels["age_band"].isin(RARE_BANDS)]]).sample(frac=1, random_state=rng)
    views = views.reset_index(drop=True).assign(**{name: rng.random(len(views)) < p for name, p in RATES.items()})
    views["path"] = [Path(folder, f"{index}-{name}") for index, name in views["file"].items()]
    Path(folder).mkdir(parents=True, exist_ok=True)
    for view in views.itertuples():
        if not view.path.exists():
            rng = np.random.default_rng(view.Index)
            _degrade(view, fairface, rng).save(view.path, quality=int(rng.integers(60, 96)))
    return views


def _degrade(view, fairface, rng):
    image = Image.open(Path(fairface, TIGHT if view.tight else WIDE, view.file)).convert("L" if view.grey else "RGB")
    if view.tight and rng.random() < 0.5:  # some face sets cut off the hair and the chin
        left, top, right, bottom = rng.uniform(0, 0.1, 4) * image.width
        image = image.crop((left, top, image.width - right, image.height - bottom))
    if view.blurred:
        image = image.filter(ImageFilter.GaussianBlur(rng.uniform(1, 3)))
    if view.shrunk:
        width = np.exp(rng.uniform(*np.log((36, 80) if view.tight else (60, 150))))
        size = round(width), round(width * image.height / image.width)
        image = image.resize(size, rng.choice([Image.Resampling.BILINEAR, Image.Resampling.BICUBIC]).item())
    return image


def embed_views(views, encoder, fast):
    """The views whose labelled face is found, with its box, and its embeddings. An interrupted run resumes."""
    steps = FaceDetection(), EncodeCentralFace(encoder)
    features = ImageFeatures(find_images(list(views["path"]), SetOptions()), Runtime(fast=fast), steps)
    faces = features.faces.query("central").set_index("image")[["x0", "y0", "x1", "y1"]]
    centres = features.images.loc[faces.index, ["width", "height"]].to_numpy() / 2
    is_labelled = ((faces.iloc[:, :2] < centres) & (faces.iloc[:, 2:].to_numpy() > centres)).all(axis=1).to_numpy()
    found = views.join(faces[is_labelled], how="inner").reset_index(drop=True)
    return found, features.results(*steps)["vectors"][is_labelled]
