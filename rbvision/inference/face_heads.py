"""The small trained heads that give perceived gender and age from the default model's embedding of a face.

training/face_heads.py fits them on FairFace (Kärkkäinen and Joo 2021, CC BY 4.0), and writes their files.
The fast mode has heads of its own, since it embeds smaller crops.
"""

import functools
from dataclasses import dataclass
from importlib.resources import files

import numpy as np
import safetensors.numpy
from scipy.special import softmax

from rbcore.cache import digest
from rbcore.stats.norms import row_norms

HEADS_FILES = {False: "face_heads.safetensors", True: "face_heads_fast.safetensors"}
ARRAY_NAMES = ("weight", "bias", "cuts")


@dataclass(frozen=True, eq=False)
class Head:
    """A logistic regression on the unit-length embedding.

    Attributes:
        weight, bias: [groups, dim] and [groups].
        cuts: [groups - 1]. A face's group is the number of these that its expected group index exceeds.
    """

    weight: np.ndarray
    bias: np.ndarray
    cuts: np.ndarray
    fast: bool = False

    def probs(self, vectors: np.ndarray) -> np.ndarray:
        return softmax((vectors @ self.weight.T / row_norms(vectors) + self.bias).astype(float), axis=1)

    def codes(self, probs: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.cuts, probs @ np.arange(len(self.bias)))


@functools.cache
def load_heads(fast: bool) -> dict[str, Head]:
    """The heads, by attribute."""
    arrays = safetensors.numpy.load(files(__package__).joinpath(HEADS_FILES[fast]).read_bytes())
    names = sorted({key.partition(".")[0] for key in arrays})
    return {name: Head(**{part: arrays[f"{name}.{part}"] for part in ARRAY_NAMES}, fast=fast) for name in names}


def heads_digest(fast: bool) -> str:
    return digest(*(getattr(head, name) for head in load_heads(fast).values() for name in ARRAY_NAMES))
