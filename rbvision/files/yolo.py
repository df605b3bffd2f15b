"""Object labels in YOLO's format: a text file an image, and a line an object."""

import math
from pathlib import Path

import pandas as pd
import yaml

from rbcore.errors import InputError, first_line
from rbcore.files.folders import list_files, relative_name
from rbcore.files.text import open_text
from rbcore.names import tidy
from rbvision.files.objects import OBJECT_COLUMNS, Objects, PhotoFinder

_NAME_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")
_NOT_LABELS = {*_NAME_LISTS, "train.txt", "val.txt", "valid.txt", "test.txt"}
_SLACK = 1.05  # tools let a box hang over the edge


def read_yolo(path: Path, finder: PhotoFinder, encoding: str | None) -> Objects:
    """`path` is a folder of labels, or the data.yaml that lies above them."""
    folder = path if path.is_dir() else path.parent
    source = _find_names(folder) if path.is_dir() else path
    names = _read_names(source, encoding) if source else {}
    objects, rows = Objects(pd.DataFrame(), [], dict.fromkeys(names.values(), ""), [source] if source else []), []
    for file in list_files(folder)[0]:
        name = relative_name(file, folder)
        if file.suffix.lower() != ".txt" or file.name.lower() in _NOT_LABELS or file.name.lower().startswith("readme"):
            continue
        parts = name[: -len(file.suffix)].split("/")
        beside = "/".join("images" if part.lower() == "labels" else part for part in parts)
        within = "/".join(part for part in parts if part.lower() != "labels")
        if (place := finder.place(objects, beside, f"{folder.name}/{within}", within)) is None:
            continue
        objects.covered.append(place)
        with open_text(file, encoding) as stream:
            lines = [(number, line) for number, line in enumerate(stream, 1) if line.strip()]
        for number, line in lines:
            if parsed := _parse(line):
                rows.append((place, names.get(parsed[0], f"class {parsed[0]}"), False, *parsed[1], 1, 1))
            else:
                objects.left_out["are not a class number and fractions of the image"].append(f"{name}, line {number}")
    objects.rows = pd.DataFrame(rows, columns=OBJECT_COLUMNS)
    return objects


def _parse(line: str) -> tuple[int, tuple[float, float, float, float]] | None:
    """A centre and a size, perhaps with a score or key points after them; or a polygon."""
    try:
        category, *numbers = map(float, line.replace(",", " " if "." in line else ".").split())
    except ValueError:
        return None
    is_polygon = len(numbers) >= 6 and len(numbers) % 2 == 0
    numbers = numbers if is_polygon else numbers[:4]
    if not (category >= 0 and category.is_integer() and len(numbers) >= 4):
        return None
    if not all(math.isfinite(number) and 1 - _SLACK <= number <= _SLACK for number in numbers):
        return None
    if is_polygon:
        return int(category), (min(numbers[::2]), min(numbers[1::2]), max(numbers[::2]), max(numbers[1::2]))
    x, y, width, height = numbers
    return int(category), (x - width / 2, y - height / 2, x + width / 2, y + height / 2)


def _find_names(folder: Path) -> Path | None:
    for place in (folder, *folder.resolve().parents[:2]):
        for pattern in (*_NAME_LISTS, "*.names", "data*.yaml", "data*.yml"):
            if found := sorted(place.glob(pattern)):
                return found[0]
    return None


def _read_names(path: Path, encoding: str | None) -> dict[int, str]:
    with open_text(path, encoding) as stream:
        text = stream.read()
    if path.suffix.lower() not in (".yaml", ".yml"):
        return dict(enumerate(tidy(line) for line in text.splitlines() if line.strip()))
    try:
        names = yaml.load(text, yaml.BaseLoader)["names"]  # this loader makes only strings, so "no" stays a name
        pairs = enumerate(names) if isinstance(names, list) else names.items()
        return {int(number): tidy(name) for number, name in pairs}
    except (yaml.YAMLError, KeyError, TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{path} does not name the classes: {first_line(error)}.", "Write them as names: [person, car]."
        ) from error
