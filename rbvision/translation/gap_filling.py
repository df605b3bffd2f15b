"""Plans which images to translate into which subgroup so that the subgroups become equal, and translates them."""

import itertools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from rbcore.names import unique_name
from rbvision.translation.gans import Gan
from rbvision.translation.manifest import Manifest
from rbvision.translation.subgroup_probe import SubgroupProbe, downscaled
from rbvision.translation.translator import translate

_BATCH_SIZE, _EXAMPLES_SHOWN = 32, 8
_BATCH_PIXELS = 40_000_000

ImagePair = tuple[Image.Image, Image.Image, str]  # a source, its translation, and the target's name


def plan_gaps(manifest: Manifest, threshold: int | None, seed: int) -> tuple[pd.DataFrame, list[str]]:
    """The gaps, and the attributes besides the class that make up their strata.

    There is a row for each `stratum` and `target` subgroup, with its images `before`, the number `needed` to reach
    `threshold` or else the stratum's largest subgroup, and the `sources` in the order to try them.
    """
    subgroups, labelled, rng = manifest.subgroups, manifest.labelled, np.random.default_rng(seed)
    translated = [name for column in subgroups.groups for name in labelled.equivalent_columns(column)]
    attributes = labelled.groups() if labelled.collection_plan_attributes else labelled.cells[[]]
    within = [name for name in labelled.collection_plan_attributes if name in attributes and name not in translated]
    parts = attributes[within].fillna("").assign(**{unique_name("class", within): subgroups.images["label"]})
    strata = parts.apply(lambda row: ", ".join(dict.fromkeys(filter(None, row))) or "all", axis=1)
    codes, existing, rows = subgroups.codes[subgroups.known], manifest.existing_pairs(), []
    for stratum, members in pd.Series(list(codes.itertuples(index=False, name=None)), codes.index).groupby(strata):
        counts = Counter(members)
        for target in itertools.product(*map(range, subgroups.sizes)):
            others = rng.permutation(members.index[[member != target for member in members]])
            real = others[~manifest.synthetic[others]]
            sources = np.array([row for row in real if (manifest.names[row], target) not in existing], int)
            needed = max(0, (threshold or max(counts.values())) - counts[target])
            rows.append((stratum, target, counts[target], needed, sources))
    return pd.DataFrame(rows, columns=["stratum", "target", "before", "needed", "sources"]), within


@dataclass
class GapFiller:
    """Translates images, and writes those that the probe accepts into `folder`.

    Attributes:
        verdicts: The probe's, on each batch so far. A translation is accepted if it arrived and did not lose its class.
        examples: A few accepted (True) and rejected (False) translations, for the report.
    """

    manifest: Manifest
    gan: Gan
    size: int
    probe: SubgroupProbe
    folder: Path
    verdicts: list[pd.DataFrame] = field(default_factory=list)
    examples: dict[bool, list[ImagePair]] = field(default_factory=lambda: {True: [], False: []})

    def fill(self, target: tuple[int, ...], needed: int, sources: np.ndarray, advance: Callable[[int], None]) -> int:
        """Translate until the gap is filled or its sources run out. Return how many images were added."""
        subgroups, added = self.manifest.subgroups, 0
        while added < needed and len(sources):
            images: list[Image.Image] = []
            for row in sources[: min(needed - added, _BATCH_SIZE)]:
                images.append(subgroups.photos[row].read())
                if sum(image.width * image.height for image in images) > _BATCH_PIXELS:
                    break
            rows, sources = np.split(sources, [len(images)])
            fakes = [translate(self.gan, image, list(target), self.size) for image in images]
            verdicts = self.probe.judge(images, fakes, np.array(target), subgroups.images["label"][rows])
            accepted = (verdicts["arrived"] & verdicts["keeps_class"].fillna(True)).tolist()
            self.verdicts.append(verdicts)
            for row, image, fake, is_accepted in zip(rows, images, fakes, accepted, strict=True):
                if len(self.examples[is_accepted]) < _EXAMPLES_SHOWN and not (is_accepted and added):
                    self.examples[is_accepted].append((downscaled(image), downscaled(fake), subgroups.name_of(target)))
                if is_accepted:
                    path = self.manifest.add(row, target, self.folder)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    fake.save(path)
                    added += 1
            advance(sum(accepted))
        return added
