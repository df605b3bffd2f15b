"""The step of a scan that measures an image's tone, sharpness, frame and encoding. It needs no model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image
from scipy import ndimage

from rbcore.cache import Arrays
from rbcore.runtime import Runtime
from rbvision.inference.scan_steps import PerImageStep
from rbvision.io.image_decoding import FORMATS
from rbvision.io.photo import FILE_ENCODING
from rbvision.shortcuts.fixed_marks import channel_extremes, detail_signs

MEASURES = (
    *("brightness", "contrast", "saturation", "max_chroma", "red_green", "yellow_blue", "corner_light", "pure_colour"),
    *("sharpness", "noise", "blockiness", "border", "plain_edge", "edge_brightness", "jpeg_quality", "format"),
)

_SIDE, _COLOUR_SIDE = 320, 96
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_SAME_TONE = 12  # of 255: two pixels this close are one colour, blurred by compression
_STANDARD_TABLE_SUM = 3688  # of the JPEG standard's luminance quantisation table, which libjpeg scales by the quality


@dataclass(frozen=True)
class PixelMeasures(PerImageStep):
    """A step that gives `measures`, one for each of MEASURES, and the `signs` of the image's fine detail."""

    def cache_key_parts(self, runtime: Runtime) -> tuple[Any, ...]:
        return "pixel-measures", 1, MEASURES

    def run(self, model: None, image: Image.Image) -> Arrays:
        shrink = min(1, _SIDE / max(image.size))
        small = image.resize([max(8, round(side * shrink)) for side in image.size], Image.Resampling.BICUBIC, None, 2)
        grey = np.asarray(small.convert("L"), np.float32)
        colours = np.asarray(small.resize((_COLOUR_SIDE, _COLOUR_SIDE), Image.Resampling.BOX), np.float32)
        measures = _tone(colours) | _detail(grey) | _encoding(image) | {"border": _border(np.asarray(small, np.int16))}
        return {"measures": np.array([measures[name] for name in MEASURES], np.float32), "signs": detail_signs(small)}


def _tone(colours: np.ndarray) -> dict[str, float]:
    """Colour is measured on the outer part of the image, where the subject's own colour matters least."""
    highest, lowest = channel_extremes(colours)
    light, chroma = colours @ _LUMA, highest - lowest
    distance = np.abs(np.linspace(-1, 1, _COLOUR_SIDE))
    outwards, radius = np.maximum.outer(distance, distance), np.hypot(distance[:, None], distance)
    red, green, blue = colours[outwards > 0.7].mean(axis=0)
    edge, (darkest, lightest) = colours[outwards > 0.9], np.percentile(light, [2, 98])
    is_pure = (lowest < _SAME_TONE) & (highest > 255 - _SAME_TONE)
    return {
        "brightness": (light.mean() + lightest) / 2,
        "contrast": (lightest - darkest) / (lightest + darkest + 10),  # Michelson's, which exposure does not change
        "saturation": (chroma / (highest + 20)).mean(),
        "max_chroma": np.percentile(chroma, 99.5),
        "red_green": (red - green) / (red + green + 20),
        "yellow_blue": (red + green - 2 * blue) / (red + green + 2 * blue + 40),
        "corner_light": (np.percentile(light[radius > 1.25], 90) + 10) / (np.percentile(light[radius < 0.8], 90) + 10),
        "pure_colour": is_pure.mean(),
        "plain_edge": (channel_extremes(np.abs(edge - np.median(edge, axis=0)))[0] < _SAME_TONE).mean(),
        "edge_brightness": np.median(edge),
    }


def _detail(grey: np.ndarray) -> dict[str, float]:
    """Sharpness is the part of the gradient's energy that blurring removes. Noise follows Immerkær (1996)."""
    steps = [sum(np.square(np.diff(one, axis=axis)).mean() for axis in (0, 1)) for one in (grey, _smooth(grey))]
    residual = np.abs(np.diff(np.diff(grey, 2, axis=0), 2, axis=1))
    # In Gaussian noise, the lower quartile of that residual is 1.9 standard deviations. Edges hardly reach it.
    return {
        "sharpness": 1 - (steps[1] + 0.01) / (steps[0] + 0.01),
        "noise": np.percentile(residual[::2, ::2], 25) / 1.9,
    }


def _smooth(grey: np.ndarray) -> np.ndarray:
    return ndimage.gaussian_filter(grey, 1)


def _encoding(image: Image.Image) -> dict[str, float]:
    """Blockiness compares the steps at JPEG's 8-pixel grid with the others, so it outlasts a change of format."""
    name, table = image.info.get(FILE_ENCODING, (None, None))
    scale = 100 * sum(table) / _STANDARD_TABLE_SUM if table else np.nan
    left, top = (max(0, side - _SIDE) // 16 * 8 for side in image.size)
    box = left, top, min(image.width, left + _SIDE), min(image.height, top + _SIDE)
    grey, blockiness = np.asarray(image.crop(box).convert("L"), np.float32), np.nan
    if min(grey.shape) >= 32:
        steps = [np.abs(np.diff(one, axis=0)).clip(0, _SAME_TONE).mean(axis=1) for one in (grey, grey.T)]
        blockiness = np.mean([(one[7::8].mean() + 0.2) / (one.mean() + 0.2) for one in steps])
    name = "JPEG" if name == "MPO" else name  # a camera's JPEG with a preview in it
    return {
        "blockiness": blockiness,
        "jpeg_quality": 100 - scale / 2 if scale <= 100 else 5000 / scale,
        "format": FORMATS.index(name) if name in FORMATS else np.nan,
    }


def _border(colours: np.ndarray) -> float:
    """The number of sides with a band of one colour that ends in a straight line, as a plain background does not."""
    sides = 0
    for lines in (colours, colours[::-1], colours.swapaxes(0, 1), colours.swapaxes(0, 1)[::-1]):
        distance = channel_extremes(np.abs(lines[: len(lines) * 2 // 5, ::3] - np.median(lines[0], axis=0)))[0]
        differing = (distance > 2 * _SAME_TONE).mean(axis=1)
        width = int((differing > 0.05).argmax())
        # Compression blurs the line over a few pixels.
        sides += width > 0 and differing[width : width + 3].max() > 0.5
    return sides
