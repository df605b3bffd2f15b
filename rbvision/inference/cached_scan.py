"""Runs steps over every photo, on threads or a cluster, keeping each result in the cache as it is made."""

import functools
import itertools
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import PIL

from rbcore.cache import Arrays, Cache
from rbcore.parallel import map_ordered, open_executor, progress_bar
from rbcore.runtime import Runtime, choose_device, torch_threads
from rbvision.inference.content_keys import content_keys
from rbvision.inference.scan_steps import PhotoResults, Step, Task, run_steps
from rbvision.io.image_decoding import FORMATS, UnreadableImageError, decoding_threads
from rbvision.io.photo import EncodedPhoto, Photo, PhotoBytes

_MIN_PHOTOS_FOR_PROGRESS = 50_000
_LOOKUP_BATCH = 8192
_PHOTOS_A_TASK, _PHOTOS_A_GPU_TASK = 4, 64
_MAX_TASK_BYTES = 2**24


class StackedArrays:
    """One step's arrays, joined along their first axis as they come, without a second copy of the whole."""

    def __init__(self) -> None:
        self._bytes: dict[str, bytearray] = defaultdict(bytearray)
        self._lengths: dict[str, list[int]] = defaultdict(list)
        self._templates: Arrays = {}

    def add(self, arrays: Arrays) -> None:
        for name, array in arrays.items():
            self._bytes[name] += array.tobytes()
            self._lengths[name].append(len(array))
            if len(array) or name not in self._templates:
                self._templates[name] = array

    def __getitem__(self, name: str) -> np.ndarray:
        template = self._templates[name]
        return np.frombuffer(self._bytes[name], template.dtype).reshape(sum(self._lengths[name]), *template.shape[1:])

    def lengths(self, name: str) -> np.ndarray:
        return np.array(self._lengths[name])

    def by_photo(self, name: str) -> np.ndarray:
        """An array that has the same shape for every photo, with a first axis of photos."""
        return self[name].reshape(-1, *self._templates[name].shape)


@dataclass
class ScanResults:
    """Each photo's key in the cache, why some cannot be read (by index), and each step's results for the others."""

    keys: list[str]
    read_errors: dict[int, str]
    results: list[StackedArrays]


def scan(photos: Sequence[Photo], steps: Sequence[Step], runtime: Runtime, description: str) -> ScanResults:
    """Run the steps on the photos. If every result is in the cache, no model is loaded and torch is not imported."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")  # about odd tags of photos that read well
        keys, reasons = content_keys(photos, runtime)
        store = _ResultStore(steps, runtime)
        while True:
            scanned, missing = _gather(keys, reasons, store, runtime)
            if not missing:
                return scanned
            del scanned
            _compute_missing({key: photos[index] for key, index in missing.items()}, store, runtime, description)
            store.trusts_cache = False  # the cache lost results, so the next pass also keeps them in memory


class _ResultStore:
    """The cache, with a fallback in memory for the results that it cannot keep."""

    def __init__(self, steps: Sequence[Step], runtime: Runtime) -> None:
        self.steps, self.trusts_cache = steps, True
        self.needed: set[int] = set()
        self._caches = [Cache(*step.cache_key_parts(runtime)) for step in steps]
        self._failures = Cache("unreadable", PIL.__version__, FORMATS)
        self._in_memory: dict[str, PhotoResults] = {}

    def lookup(self, keys: Iterable[str]) -> Iterator[PhotoResults]:
        """The stored results of each key."""
        keys = iter(keys)
        while batch := list(itertools.islice(keys, _LOOKUP_BATCH)):
            stored = [cache.get_many(batch) for cache in self._caches]
            failures = self._failures.get_many(key for key in batch if key not in stored[0])
            for key in batch:
                in_memory = self._in_memory.get(key) or PhotoResults(key)
                per_step = (in_memory.results.get(index) or entries.get(key) for index, entries in enumerate(stored))
                reason = failures[key]["reason"].tobytes().decode() if key in failures else in_memory.reason
                yield PhotoResults(key, {index: arrays for index, arrays in enumerate(per_step) if arrays}, reason)

    def put(self, result: PhotoResults) -> None:
        if result.reason and not result.is_transient:
            self._failures.put(result.key, {"reason": np.frombuffer(result.reason.encode(), np.uint8)})
        stored = [self._caches[index].put(result.key, arrays) for index, arrays in sorted(result.results.items())]
        if result.reason or not all(stored) or not self.trusts_cache:
            (cached,) = self.lookup([result.key])
            self._in_memory[result.key] = PhotoResults(result.key, cached.results | result.results, result.reason)


def _gather(
    keys: list[str], reasons: dict[int, str], store: _ResultStore, runtime: Runtime
) -> tuple[ScanResults, dict[str, int]]:
    """The results so far, and a photo's index for each key that lacks one. Copies of a file are computed once."""
    scanned, missing = ScanResults(keys, dict(reasons), [StackedArrays() for _ in store.steps]), dict[str, int]()
    every_step, store.needed = set(range(len(store.steps))), set()
    with progress_bar(
        "Looking in the cache", len(keys), not runtime.quiet and len(keys) > _MIN_PHOTOS_FOR_PROGRESS
    ) as advance:
        indices = [index for index in range(len(keys)) if index not in reasons]
        for index, result in zip(indices, store.lookup(keys[index] for index in indices), strict=True):
            advance(1)
            if result.reason:
                scanned.read_errors[index] = result.reason
            elif len(result.results) < len(every_step):
                missing.setdefault(result.key, index)
                store.needed |= every_step - result.results.keys()
            elif not missing:
                for stack, arrays in zip(scanned.results, result.results.values(), strict=True):
                    stack.add(arrays)
    return scanned, missing


def _compute_missing(photos: dict[str, Photo], store: _ResultStore, runtime: Runtime, description: str) -> None:
    is_local, threads = runtime.scheduler is None, min(decoding_threads(runtime), len(photos))
    tasks = (_task(photos[cached.key], cached, len(store.steps)) for cached in store.lookup(photos))
    size = _PHOTOS_A_GPU_TASK if is_local and choose_device(runtime.device).type != "cpu" else _PHOTOS_A_TASK
    batches = _batches(tasks, min(size, len(photos) // threads) if is_local else size)
    work = functools.partial(run_steps, store.steps, sorted(store.needed), runtime)
    with (
        torch_threads(runtime.threads // threads) if is_local else nullcontext(),
        open_executor(threads, runtime.scheduler) as (executor, slots),
        progress_bar(description, len(photos), not runtime.quiet) as advance,
    ):
        for result in itertools.chain.from_iterable(map_ordered(executor, work, batches, 2 * slots + 2)):
            store.put(result)
            advance(1)


def _batches(tasks: Iterable[Task], size: int) -> Iterator[list[Task]]:
    """Lists of `size` tasks, or of fewer if their files are large."""
    batch: list[Task] = []
    for task in tasks:
        batch.append(task)
        held = sum(len(photo.content) for photo, _ in batch if isinstance(photo, PhotoBytes))
        if len(batch) == size or held >= _MAX_TASK_BYTES:
            yield batch
            batch = []
    if batch:
        yield batch


def _task(photo: Photo, cached: PhotoResults, steps: int) -> Task:
    """A worker's task. Only this thread reads the set, so that a shard is read in order and a worker needs no files."""
    if len(cached.results) == steps:  # another audit has just stored them
        return None, PhotoResults(cached.key)
    try:
        to_memory = photo.to_memory()
        if isinstance(to_memory, EncodedPhoto) and to_memory.content_key() != cached.key:
            raise UnreadableImageError("it changed during the audit")
    except UnreadableImageError as error:
        return None, PhotoResults(cached.key, reason=str(error), is_transient=True)
    return to_memory, cached
