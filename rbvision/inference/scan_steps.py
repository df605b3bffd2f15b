"""The interface of a step of a scan, and the function that a worker runs on each batch of photos."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from PIL import Image

from rbcore.cache import Arrays
from rbcore.runtime import Runtime
from rbvision.io.image_decoding import UnreadableImageError
from rbvision.io.photo import Photo

_LOADING_LOCK = threading.Lock()
_MAX_DECODED_PIXELS = 20_000_000  # a batch ends once it has this many


class Step(Protocol):
    """Computes one result for each photo. It only describes its model, which is loaded if a result is missing."""

    def cache_key_parts(self, runtime: Runtime) -> tuple[Any, ...]:
        """The kind of result, and then every setting that it depends on. Together they name its cache."""

    def load(self, runtime: Runtime) -> Any:
        """The model. Later calls in the same process must return the same one at no cost."""

    def run_batch(self, model: Any, images: Sequence[Image.Image], earlier: Sequence[Sequence[Arrays]]) -> list[Arrays]:
        """Each image's result, given its results of the steps before this one."""


class PerImageStep:
    """The base of a step that gains nothing from a batch. By default it needs no model."""

    def load(self, runtime: Runtime) -> Any:
        return None

    def run(self, model: Any, image: Image.Image) -> Arrays:
        raise NotImplementedError

    def run_batch(self, model: Any, images: Sequence[Image.Image], earlier: Sequence[Sequence[Arrays]]) -> list[Arrays]:
        return [self.run(model, image) for image in images]


@dataclass
class PhotoResults:
    """A photo's key in the cache, and its results so far by step, or the reason that it cannot be read.

    Attributes:
        is_transient: Whether that reason may be gone the next time.
    """

    key: str
    results: dict[int, Arrays] = field(default_factory=dict)
    reason: str | None = None
    is_transient: bool = False


Task = tuple[Photo | None, PhotoResults]  # without a photo, there is nothing to compute


def run_steps(
    steps: Sequence[Step], needed: Sequence[int], runtime: Runtime, tasks: Sequence[Task]
) -> list[PhotoResults]:
    """Compute the results that each photo still lacks. `needed` are the steps that any photo of the scan lacks."""
    outputs = [PhotoResults(cached.key, {}, cached.reason, cached.is_transient) for _, cached in tasks]
    for images in _decoded_batches([photo for photo, _ in tasks], outputs):
        results = {task: dict(tasks[task][1].results) for task in images}
        lacking = {index: [task for task in images if index not in results[task]] for index in range(len(steps))}
        # Loading changes torch's global state for a moment, so all of it comes before any thread's work.
        with _LOADING_LOCK:
            models = {index: steps[index].load(runtime) for index in lacking if index in needed or lacking[index]}
        for index, batch in filter(lambda item: item[1], lacking.items()):
            earlier = [[results[task][before] for before in range(index)] for task in batch]
            computed = steps[index].run_batch(models[index], [images[task] for task in batch], earlier)
            for task, arrays in zip(batch, computed, strict=True):
                results[task][index] = outputs[task].results[index] = arrays
        images.clear()  # before the next batch is decoded
    return outputs


def _decoded_batches(photos: Sequence[Photo | None], outputs: list[PhotoResults]) -> Iterator[dict[int, Image.Image]]:
    """Yield the images by their position, few enough at a time to fit in memory. `outputs` gets why one is missing."""
    images: dict[int, Image.Image] = {}
    for task, photo in enumerate(photos):
        try:
            images |= {task: photo.read()} if photo else {}
        except UnreadableImageError as error:
            outputs[task].reason, outputs[task].is_transient = str(error), error.is_transient
        if sum(image.width * image.height for image in images.values()) >= _MAX_DECODED_PIXELS:
            yield images
            images = {}
    if images:
        yield images
