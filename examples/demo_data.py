"""Write the inputs of `make demo` into a folder, from data that the dependencies ship.

python examples/demo_data.py FOLDER
"""

import shutil
import sys
from importlib.resources import files
from pathlib import Path

import networkx as nx
from matplotlib import cbook

SCIKIT_IMAGE_PHOTOS = {
    "people": ["astronaut.png", "camera.png"],
    "things": ["chelsea.png", "coffee.png", "coins.png", "motorcycle_left.png", "motorcycle_right.png", "rocket.jpg"],
    "textures": ["brick.png", "grass.png", "gravel.png"],
}


def write_photos(folder):
    for label, names in SCIKIT_IMAGE_PHOTOS.items():
        (folder / label).mkdir(parents=True, exist_ok=True)
        for name in names:
            (folder / label / name).write_bytes((files("skimage.data") / name).read_bytes())
    shutil.copyfile(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False), folder / "people" / "portrait.jpg")


def write_corpus(path):
    """The Lee corpus: 300 Australian news stories, one a line."""
    path.write_bytes((files("gensim") / "test/test_data/lee_background.cor").read_bytes())


if __name__ == "__main__":
    write_photos(Path(sys.argv[1], "photos"))
    write_corpus(Path(sys.argv[1], "news.txt"))
    nx.write_graphml(nx.karate_club_graph(), Path(sys.argv[1], "karate.graphml"))  # Zachary's club, which split in two
