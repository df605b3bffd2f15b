"""The objects in a set of photos, from whatever source."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from rbvision.files.image_set import ImageSet
from rbvision.files.path_index import PathIndex

BOX = ["x0", "y0", "x1", "y1"]
OBJECT_COLUMNS = ["place", "category", "crowd", *BOX, "width", "height"]
NO_SUCH_IMAGE = "name an image that is not in the folder"
_LABEL_FILES = (".txt", ".json", ".xml", ".yaml", ".yml", ".names")


@dataclass
class Objects:
    """Boxes with their categories.

    Attributes:
        rows: `OBJECT_COLUMNS`. A box is in a frame of `width` by `height`: 1 for fractions, NaN for the photo's own.
        covered: The photos that were labelled, with or without objects, as places in the set.
        categories: Each known category's supercategory, or "".
        left_out: The entries that could not be used, by reason.
        detector: The model that found them, if people did not.
    """

    rows: pd.DataFrame
    covered: list[int]
    categories: dict[str, str]
    files: list[Path] = field(default_factory=list)
    left_out: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    detector: str | None = None


class PhotoFinder:
    """Finds the photo that a label file means. Label files lie among the photos, under the same names."""

    def __init__(self, found: ImageSet) -> None:
        names = {place: photo.name for place, photo in enumerate(found.photos)}
        self._places = [place for place, name in names.items() if not name.lower().endswith(_LABEL_FILES)]
        self._index = PathIndex([names[place] for place in self._places], found.root)
        self.example = names[self._places[0] if self._places else 0]

    def place(self, objects: Objects, *paths: str) -> int | None:
        """The place of the first of `paths` that fits one photo. Otherwise the last one is noted in `objects`."""
        for path in paths:
            if len(photos := self._index.find(path).photos) == 1:
                return self._places[photos[0]]
        objects.left_out["fit several images" if photos else NO_SUCH_IMAGE].append(paths[-1])
        return None
