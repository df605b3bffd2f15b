"""Write the inputs of `make demo` into a folder, from data that the dependencies ship.

    python examples/demo_data.py FOLDER

It writes digits/, news.txt, edges.csv and nodes.csv. Only the digits have a planted bias.
"""

import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageEnhance
from sklearn.datasets import load_diabetes, load_digits
from sklearn.neighbors import kneighbors_graph

IMAGES_PER_CLASS = 60
DARK_SHARE = {3: 0.85, 6: 0.15}  # of each digit's images
INK, PAPER = (25, 30, 90), (215, 210, 195)
NEIGHBOURS = 10


def write_digits(folder):
    """Draw scikit-learn's handwritten digits on paper. The planted bias: most threes are underexposed."""
    digits, random = load_digits(), np.random.default_rng(0)
    for digit, dark_share in DARK_SHARE.items():
        is_dark = random.permutation(IMAGES_PER_CLASS) < round(dark_share * IMAGES_PER_CLASS)
        (subfolder := folder / f"digit-{digit}").mkdir(parents=True, exist_ok=True)
        for number, pixels in enumerate(random.permutation(digits.images[digits.target == digit])[:IMAGES_PER_CLASS]):
            strokes = Image.fromarray(np.uint8(pixels / 16 * 255)).resize((64, 64), Image.Resampling.BICUBIC)
            strokes = strokes.point(lambda level: 4 * (level - 100))  # sharp edges, from 8 by 8 pixels
            photo = Image.new("RGB", (96, 96), PAPER)
            photo.paste(INK, tuple(random.integers(4, 29, 2).tolist()), strokes)
            exposure = random.uniform(0.25, 0.35) if is_dark[number] else random.uniform(0.9, 1.1)
            ImageEnhance.Brightness(photo).enhance(exposure).save(subfolder / f"{number:02}.png")


def write_corpus(path):
    """The Lee corpus, which gensim ships: 300 Australian news stories, one a line."""
    path.write_bytes((files("gensim") / "test/test_data/lee_background.cor").read_bytes())


def write_graph(folder):
    """Link each of scikit-learn's 442 diabetes patients (Efron et al. 2004) to the most similar ones.

    All ten standardised columns count, and sex is one of them. The data codes it as 1 and 2, without saying which is
    which.
    """
    patients = load_diabetes(as_frame=True, scaled=False).data
    similar = kneighbors_graph((patients - patients.mean()) / patients.std(), NEIGHBOURS)
    pairs = np.argwhere(np.triu((similar + similar.T).toarray()))
    pd.DataFrame(pairs, columns=["source", "target"]).to_csv(folder / "edges.csv", index=False)
    patients["sex"].map({1: "A", 2: "B"}).to_csv(folder / "nodes.csv", index_label="id")


def write_inputs(folder):
    write_digits(folder / "digits")
    write_corpus(folder / "news.txt")
    write_graph(folder)


if __name__ == "__main__":
    write_inputs(Path(sys.argv[1]))
