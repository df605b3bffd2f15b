"""Did the translated images arrive in their target groups?"""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from rbcore.report.content import Finding, Gallery, Picture
from rbcore.stats.intervals import share_interval
from rbcore.wording import counted, percent, percent_range
from rbvision.checks.pictures import small_jpeg
from rbvision.models.arrival_probe import ArrivalProbe

_GOOD_SHARE = 0.8


def arrival_finding(arrived: np.ndarray, probe: ArrivalProbe, noun: str, action: str) -> Finding:
    low, high = map(float, share_interval(arrived.sum(), len(arrived)))
    summary = (
        f"{arrived.sum():,} of {counted(len(arrived), noun)} arrive in the target group ({percent(arrived.mean())}, "
        f"95% interval {percent_range(low, high)}), by a probe that is right on {percent(probe.accuracy)} of real "
        "images."
    )
    if not probe.is_better_than_chance:
        summary += " That probe is not shown to tell the groups apart, so this says little."
    is_good = probe.is_better_than_chance and arrived.mean() >= _GOOD_SHARE
    numbers = float(arrived.mean()), None, (low, high)
    return Finding("arrival", "info" if is_good else "warn", summary, None, *numbers, (), None if is_good else action)


def pair_gallery(caption: str, pairs: Sequence[tuple[Image.Image, Image.Image, str]]) -> list[Gallery]:
    """Each pair is a source, its translation, and the target's name."""
    pictures = [
        Picture(text, small_jpeg(image))
        for source, translated, target in pairs
        for text, image in (("source", source), (f"→ {target}", translated))
    ]
    return [Gallery(caption, pictures)] * bool(pictures)
