"""A fitted map that removes some directions from vectors, and its file format."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from gensim.models import KeyedVectors

from rbcore.errors import InputError, first_line
from rbcore.io.atomic import atomic_path
from rbtext.vectors.matrix_editing import editable

FORMAT = 1
IN_MODEL_FOLDER = "repbias/projection.safetensors"
_KIND = "repbias projection"


@dataclass(frozen=True)
class Projection:
    """The map x → x − (x·readᵀ − |x| offset)·write, which `fit_projection` returns. It scales with a vector's length.

    Attributes:
        read: [directions, dimensions], along which the attribute is measured.
        write: [directions, dimensions], along which it is subtracted.
        offset: [directions], the mean measurement of a unit vector, which is not removed.

    Example:
        >>> fair = rbtext.fit_projection(vectors, "leace").apply(vectors)
    """

    read: np.ndarray
    write: np.ndarray
    offset: np.ndarray

    def apply(self, vectors: Any) -> Any:
        """Remove the attribute from vectors of the space that the map was fitted in.

        Args:
            vectors: `KeyedVectors`, or an array or tensor [..., dimensions]. Gradients pass through.

        Returns:
            New vectors of the same type and shape, on the same device.

        Example:
            >>> fair = projection.apply(vectors["nurse"])
        """
        if isinstance(vectors, KeyedVectors):
            projected = editable(vectors, inplace=False)
            projected.vectors = self.apply(projected.vectors)
            return projected
        vectors = vectors.to_numpy() if hasattr(vectors, "to_numpy") else vectors
        if not hasattr(vectors, "shape") or tuple(vectors.shape[-1:]) != self.read.shape[1:]:
            raise InputError(
                f"The projection is for vectors of {self.read.shape[1]} dimensions.",
                "Give KeyedVectors, an array or a tensor from the space that it was fitted in.",
            )
        parts = self.read, self.write, self.offset
        if isinstance(vectors, np.ndarray):
            read, write, offset = (part.astype(np.result_type(vectors, np.float32)) for part in parts)
            lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
        else:
            read, write, offset = (vectors.new_tensor(part.tolist()) for part in parts)  # MPS has no float64
            lengths = vectors.norm(dim=-1, keepdim=True)
        return vectors - (vectors @ read.T - lengths * offset) @ write

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the map atomically, and return nothing.

        Args:
            path: The safetensors file to write.

        Example:
            >>> projection.save("gender.safetensors")
        """
        arrays = {name: np.ascontiguousarray(array) for name, array in vars(self).items()}
        with atomic_path(Path(path)) as scratch:
            scratch.write_bytes(safetensors.numpy.save(arrays, {"kind": _KIND, "format": str(FORMAT)}))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Projection":
        """Open a saved map.

        Args:
            path: A file that `save` or `--save-projection` wrote, or a folder that `debias_encoder` wrote.

        Returns:
            The `Projection`.

        Example:
            >>> projection = rbtext.Projection.load("gender.safetensors")
        """
        path = Path(path, IN_MODEL_FOLDER) if Path(path).is_dir() else path
        try:
            with safetensors.safe_open(path, "numpy") as file:
                metadata, arrays = file.metadata() or {}, {name: file.get_tensor(name) for name in file.offset_keys()}
        except (OSError, safetensors.SafetensorError, TypeError) as error:
            raise InputError(f"Cannot read {path}: {first_line(error)}.", "Give a saved projection.") from error
        if metadata.get("kind") != _KIND:
            raise InputError(f"{path} is not a projection.", "Give a file that --save-projection wrote.")
        if metadata.get("format") != str(FORMAT):
            raise InputError(f"{path} has format {metadata.get('format')}, from a later repbias.", "Upgrade repbias.")
        shape = np.shape(arrays.get("read", ()))
        shapes = {name: array.shape for name, array in arrays.items() if np.isfinite(array).all()}
        if len(arrays) != 3 or len(shape) != 2 or shapes != {"read": shape, "write": shape, "offset": shape[:1]}:
            raise InputError(f"The projection in {path} is damaged.", "Save it again with --save-projection.")
        return cls(**arrays)
