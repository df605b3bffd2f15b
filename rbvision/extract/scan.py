"""Runs steps over every photo, in parallel, keeping each result in the cache as it is made."""

import functools
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import PIL
from PIL import Image

from rbcore.cache import Arrays, Cache
from rbcore.devices import PRECISIONS, check_device, torch_threads
from rbcore.errors import require_choice
from rbcore.parallel import map_ordered, progress_bar, worker_count
from rbvision.files.decode import UnreadableImageError
from rbvision.files.photo import Photo

# Past this, Python's lock and the decoded photos' memory cost more than one photo a core gains.
_MOST_THREADS = 8


@dataclass(frozen=True)
class Runtime:
    """Where and how the models run."""

    device: str = "auto"
    precision: str = "auto"
    workers: int | None = None
    progress: bool = True

    def __post_init__(self) -> None:
        require_choice("precision", self.precision, PRECISIONS)
        check_device(self.device)
        worker_count(self.workers)

    @property
    def threads(self) -> int:
        return min(worker_count(self.workers), _MOST_THREADS)


class Step(Protocol):
    """One result for each photo. A step is a small description: its model is loaded only if a result is missing."""

    def recipe(self, runtime: Runtime) -> tuple[Any, ...]:
        """The kind of result, then every setting that it depends on."""

    def load(self, runtime: Runtime) -> Any:
        """The model. Later calls must return the same one at no cost."""

    def run(self, model: Any, image: Image.Image, earlier: Sequence[Arrays]) -> Arrays:
        """The result, given those of the steps before this one."""


@dataclass
class Outcome:
    """A photo's key in the cache, and either a result for each step or the reason that it has none."""

    key: str = ""
    results: dict[int, Arrays] = field(default_factory=dict)
    reason: str | None = None


def scan(photos: Sequence[Photo], steps: Sequence[Step], runtime: Runtime, description: str) -> list[Outcome]:
    """An outcome for each photo. If all are in the cache, no model is loaded and torch is not imported."""
    caches = [Cache(*step.recipe(runtime)) for step in steps]
    with warnings.catch_warnings(), ThreadPoolExecutor(runtime.threads) as pool:
        warnings.filterwarnings("ignore", module=r"PIL\.")  # about odd tags of photos that read well
        with progress_bar("Reading", len(photos), runtime.progress and len(photos) > 5000) as advance:
            outcomes = []
            for outcome in map_ordered(pool, functools.partial(_look_up, caches), photos, 8 * runtime.threads):
                outcomes.append(outcome)
                advance(1)
        # Copies of one file are examined once.
        pending = {
            outcome.key: (photo, outcome)
            for photo, outcome in zip(photos, outcomes, strict=True)
            if outcome.reason is None and len(outcome.results) < len(steps)
        }
        done = _examine_all(list(pending.values()), steps, runtime, description) if pending else {}
    return [done.get(outcome.key, outcome) for outcome in outcomes]


def _look_up(caches: Sequence[Cache], photo: Photo) -> Outcome:
    try:
        key = photo.content_key()
    except UnreadableImageError as error:
        return Outcome(reason=str(error))
    results = {index: arrays for index, cache in enumerate(caches) if (arrays := cache.get(key)) is not None}
    failure = None if results else _failures().get(key)
    return Outcome(key, results, failure["reason"].tobytes().decode() if failure else None)


def _examine_all(
    pending: list[tuple[Photo, Outcome]], steps: Sequence[Step], runtime: Runtime, description: str
) -> dict[str, Outcome]:
    # Loading changes torch's global state for a moment, so it must not overlap with the work.
    for index, step in enumerate(steps):
        if any(index not in outcome.results for _, outcome in pending):
            step.load(runtime)
    threads = min(runtime.threads, len(pending))
    done = {}
    with (
        torch_threads(worker_count(runtime.workers) // threads),
        ThreadPoolExecutor(threads) as pool,
        progress_bar(description, len(pending), runtime.progress) as advance,
    ):
        for outcome in map_ordered(pool, functools.partial(_examine, steps, runtime), pending, 8 * threads):
            done[outcome.key] = outcome
            advance(1)
    return done


def _examine(steps: Sequence[Step], runtime: Runtime, task: tuple[Photo, Outcome]) -> Outcome:
    photo, outcome = task
    try:
        image = photo.read()
    except UnreadableImageError as error:
        # A fault of the system, not of the file, may be gone the next time.
        if getattr(error.__cause__, "errno", None) is None:
            _failures().put(outcome.key, {"reason": np.frombuffer(str(error).encode(), np.uint8)})
        return Outcome(outcome.key, reason=str(error))
    results = dict(outcome.results)
    for index, step in enumerate(steps):
        if index not in results:
            results[index] = step.run(step.load(runtime), image, [results[before] for before in range(index)])
            Cache(*step.recipe(runtime)).put(outcome.key, results[index])
    return Outcome(outcome.key, results)


def _failures() -> Cache:
    return Cache("unreadable", PIL.__version__)
