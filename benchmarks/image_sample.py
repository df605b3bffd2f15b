"""Time `rbvision audit --sample` on a folder of a million files, with an empty cache.

    python benchmarks/image_sample.py PHOTOS [--files N] [--sample N]

The files are hard links to a copy of PHOTOS. Those that the sample will draw become files of their own, with a few more
bytes, so that the cache spares none of them.
"""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

from processes import measure

from rbvision.io.photo import PhotoBytes
from rbvision.io.sampling import sample_indices

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--files", type=int, default=1_000_000)
    parser.add_argument("--sample", type=int, default=2000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sources = sorted(shutil.copytree(arguments.photos, Path(scratch, "sources")).iterdir())
        (folder := Path(scratch, "photos")).mkdir()
        names = [PhotoBytes(f"{number}.jpg", b"") for number in range(arguments.files)]
        drawn = set(sample_indices(names, range(len(names)), arguments.sample, seed=0))
        for number, photo in enumerate(names):
            source = sources[number % len(sources)]
            if number in drawn:
                (folder / photo.name).write_bytes(source.read_bytes() + photo.name.encode())
            else:
                (folder / photo.name).hardlink_to(source)
        os.environ["REPBIAS_CACHE"] = f"{scratch}/cache"
        print(measure("rbvision", "audit", folder, "--sample", arguments.sample, "--out", f"{scratch}/out"))
