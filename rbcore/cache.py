"""Arrays that took long to compute, kept on disk under a key that says how they were made."""

import hashlib
import json
import os
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import platformdirs
import safetensors.numpy

from rbcore.errors import InputError
from rbcore.files.atomic import atomic_path

FORMAT = 1

Arrays = dict[str, np.ndarray]


def cache_folder() -> Path:
    return Path(os.environ.get("REPBIAS_CACHE") or platformdirs.user_cache_dir("repbias")).expanduser()


def digest(*parts: object) -> str:
    """A key for JSON values and arrays."""
    summary = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            summary.update(np.ascontiguousarray(part).reshape(-1).view(np.uint8).data)
            part = [part.shape, part.dtype.str]
        summary.update(json.dumps(part, sort_keys=True).encode())
    return summary.hexdigest()[:32]


class Cache:
    """One file an entry, written atomically, so any number of processes can share it and be killed at any time.

    Args:
        kind: What the entries are.
        recipe: Every setting that their values depend on.
    """

    def __init__(self, kind: str, *recipe: object) -> None:
        self.folder = cache_folder() / f"v{FORMAT}" / kind / digest(*recipe)

    def get(self, key: str) -> Arrays | None:
        """The entry, or None if it is absent or damaged."""
        try:
            stored = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, payload = stored[:32], stored[32:]
        return safetensors.numpy.load(payload) if hashlib.sha256(payload).digest() == checksum else None

    def put(self, key: str, arrays: Arrays) -> None:
        payload = safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
        try:
            with atomic_path(self._path(key)) as scratch:
                scratch.write_bytes(hashlib.sha256(payload).digest() + payload)
        except InputError:
            # The result is still good; only the next run will be slower.
            warnings.warn(f"Cannot write to the cache at {cache_folder()}; REPBIAS_CACHE moves it.", stacklevel=1)

    def remember(self, key: str, compute: Callable[[], Arrays]) -> Arrays:
        arrays = self.get(key)
        if arrays is None:
            arrays = compute()
            self.put(key, arrays)
        return arrays

    def _path(self, key: str) -> Path:
        return self.folder / key[:2] / key
