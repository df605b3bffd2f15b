"""The step of a scan that describes an image's light and colour, and nothing of its shapes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from rbcore.cache import Arrays
from rbcore.runtime import Runtime
from rbvision.inference.scan_steps import PerImageStep


@dataclass(frozen=True)
class ColourStatistics(PerImageStep):
    """A step that gives `vectors`: each channel's mean, deviation and maximum, and a histogram of 64 colours."""

    def cache_key_parts(self, runtime: Runtime) -> tuple[Any, ...]:
        return ("colours",)

    def run(self, model: None, image: Image.Image) -> Arrays:
        pixels = np.asarray(image.resize((min(64, image.width), min(64, image.height)))).reshape(-1, 3)
        histogram = np.bincount((pixels // 64) @ np.array([16, 4, 1]), minlength=64) / len(pixels)
        moments = np.concatenate([pixels.mean(axis=0), pixels.std(axis=0), pixels.max(axis=0)]) / 255
        return {"vectors": np.concatenate([moments, np.sqrt(histogram)], dtype=np.float32)[None]}
