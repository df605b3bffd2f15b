"""Measure the built-in face models against labelled photos, as they are and degraded in three ways.

    python benchmarks/image_accuracy.py FAIRFACE [--as-is] [--fast] [--precision NAME]

FAIRFACE holds images/ and labels.csv (file, gender, age_band, race). A label describes the most central face.
"""

import argparse
import re
import tempfile
from pathlib import Path

import pandas as pd
from PIL import Image, ImageOps

import rbvision

GENDER, AGE = "gender", "age_band"
BAND_STARTS = (0, 3, *range(10, 80, 10))
SMALL = "small faces"
DEGRADATIONS = {
    SMALL: lambda image: image.resize((72, 72)),  # which leaves a face about 32 pixels tall
    "tight crops": lambda image: ImageOps.crop(image, image.width * 2 // 7),  # as FairFace's own, with a margin of 0.25
    "greyscale": lambda image: image.convert("L"),
}


def with_codes(rows):
    """The rows with gender as 0 (female) or 1, and the age band as its index, however it is written."""
    starts = rows[AGE].astype(str).map(lambda band: int(re.search(r"\d+", band)[0]))
    return rows.assign(**{GENDER: (rows[GENDER] == "male").astype(int), AGE: starts.map(BAND_STARTS.index)})


def predictions(folder, labels, degrade=None, **options):
    """The labels as codes, with those of the most central face as `perceived_gender` and `perceived_age_band`."""
    with tempfile.TemporaryDirectory() as scratch:
        for name in labels["file"] if degrade else ():
            degrade(Image.open(folder / name)).save(Path(scratch, name))
        faces = rbvision.predict_faces(scratch if degrade else folder, **options).query("central").set_index("file")
    return with_codes(labels).join(with_codes(faces)[[GENDER, AGE]].add_prefix("perceived_"), on="file")


def by_group(rows):
    """All the rows, those of each race group, and the children's."""
    races = {race.replace("_", " or "): part for race, part in rows.groupby("race")}
    return {"all": rows, **races, "children under 10": rows[rows[AGE] < 2]}


def rates(rows):
    found = rows.dropna(subset=f"perceived_{AGE}")
    is_right, error = found[GENDER] == found[f"perceived_{GENDER}"], (found[AGE] - found[f"perceived_{AGE}"]).abs()
    groups = [pd.cut(found[name], [-1, 2, 5, 8]) for name in (AGE, f"perceived_{AGE}")]
    return {
        "found": len(found) / len(rows),
        "gender": is_right.mean(),
        "women": is_right[found[GENDER] == 0].mean(),
        "men": is_right[found[GENDER] == 1].mean(),
        "age group": (groups[0] == groups[1]).mean(),
        "±1 band": (error <= 1).mean(),
        "band": (error == 0).mean(),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("fairface", type=Path)
    parser.add_argument("--as-is", action="store_true", help="Leave out the degraded copies.")
    parser.add_argument("--fast", action="store_true")
    parser.add_argument("--precision", default="auto")
    arguments = parser.parse_args()
    options = {"fast": arguments.fast, "precision": arguments.precision}
    folder, labels = arguments.fairface / "images", pd.read_csv(arguments.fairface / "labels.csv")
    groups = by_group(predictions(folder, labels, **options))
    if not arguments.as_is:
        groups |= {name: predictions(folder, labels, degrade, **options) for name, degrade in DEGRADATIONS.items()}
    print(pd.DataFrame({name: rates(rows) for name, rows in groups.items()}).T.map("{:.1%}".format).to_string())


if __name__ == "__main__":
    main()
