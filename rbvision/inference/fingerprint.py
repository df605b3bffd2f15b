"""A perceptual fingerprint of an image, which survives resizing and compression."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image
from scipy.fft import dctn

from rbcore.cache import Arrays
from rbcore.runtime import Runtime
from rbvision.inference.scan_steps import PerImageStep

_SIDE = 12


def fingerprint(image: Image.Image) -> np.ndarray:
    """The 12 × 12 lowest DCT frequencies of the image in grey, rows first, without its mean brightness."""
    grey = np.asarray(image.resize((4 * _SIDE, 4 * _SIDE), Image.Resampling.BOX).convert("F"))
    frequencies = dctn(grey, norm="ortho")[:_SIDE, :_SIDE]
    frequencies[0, 0] = 0
    return frequencies.astype(np.float32)


@dataclass(frozen=True)
class Fingerprint(PerImageStep):
    """A step that gives `size` and `fingerprint`, and needs no model."""

    def cache_key_parts(self, runtime: Runtime) -> tuple[Any, ...]:
        return ("fingerprints",)

    def run(self, model: None, image: Image.Image) -> Arrays:
        return {"size": np.array(image.size), "fingerprint": fingerprint(image)}
