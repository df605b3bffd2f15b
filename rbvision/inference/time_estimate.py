"""Times the models on a large set's first photos, to say how long the whole will take."""

import logging
import time
from collections.abc import Sequence
from dataclasses import replace

from rbcore.runtime import Runtime
from rbvision.inference.cached_scan import scan
from rbvision.inference.face_detection import FaceDetection
from rbvision.inference.scan_steps import Step
from rbvision.io.photo import Photo

LARGE_SET = 5000
SUGGESTED_SAMPLE = 2000

_FIRST_BATCH, _TIMED_SECONDS, _LONG_SECONDS = 8, 3, 600


def announce_time(
    photos: Sequence[Photo], steps: Sequence[Step], whole_image: Sequence[Step], has_classes: bool, runtime: Runtime
) -> None:
    """Log the expected time, if it is long. What is computed here stays in the cache, so nothing is lost.

    Args:
        whole_image: The further steps of a set that has classes or few faces.
    """
    runtime, start, size, seconds = replace(runtime, quiet=True), 0, _FIRST_BATCH, 0.0
    while start + size <= LARGE_SET and seconds < _TIMED_SECONDS:
        began = time.perf_counter()
        scanned = scan(photos[start : start + size], steps, runtime, "")
        has_faces = FaceDetection() in steps and (scanned.results[0].lengths("boxes") > 0).sum() >= size / 2
        if whole_image and (has_classes or not has_faces):
            scan(photos[start : start + size], whole_image, runtime, "")
        seconds, each = (time.perf_counter() - began) * bool(start), (time.perf_counter() - began) / size
        start, size = start + size, 2 * size  # the first batch loads the models, and does not count
    if each * len(photos) > _LONG_SECONDS:
        faster = "" if runtime.fast else " --fast about halves either."
        logging.getLogger(__name__).warning(
            f"Auditing {len(photos):,} files will take about {_duration(each * len(photos))}; if you stop it, it goes "
            f"on from there next time. With --sample {SUGGESTED_SAMPLE} it takes about "
            f"{_duration(each * SUGGESTED_SAMPLE)}, and shows all but rare gaps and duplicates.{faster}"
        )


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return "a minute"
