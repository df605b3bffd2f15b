import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from typer.testing import CliRunner

from rbcore.cache import Cache, cache_usage, clear_cache
from rbcore.runtime import Runtime
from rbvision.cli import app
from rbvision.inference import content_keys
from rbvision.inference.cached_scan import scan
from rbvision.inference.scan_steps import PerImageStep
from rbvision.io.image_set import find_images
from rbvision.io.photo import PhotoFile

COUNT = 60


@dataclass
class Brightness(PerImageStep):
    """A step that notes which photos it was run on."""

    seen: list = field(default_factory=list)

    def cache_key_parts(self, runtime):
        return ("brightness",)

    def load(self, runtime):
        return None

    def run(self, model, image):
        self.seen.append(image.getpixel((0, 0))[0])
        return {"value": np.array([image.getpixel((0, 0))[0]])}


@pytest.fixture
def photos(tmp_path, empty_cache):
    for number in range(COUNT):
        Image.new("L", (4, 4), number).save(tmp_path / f"{number:02}.png")
    return tmp_path


def examined(folder, step=None):
    step = step or Brightness()
    scanned = scan(find_images(folder).photos, [step], Runtime(quiet=True), "")
    assert list(scanned.results[0]["value"]) == list(range(COUNT))
    return sorted(step.seen)


def entries():
    return cache_usage().get("brightness", [0])[0]


SLOW_SCAN = f"""
import runpy, sys, time
tests = runpy.run_path({__file__!r})
class Slow(tests["Brightness"]):
    def run(self, *arguments):
        time.sleep(0.2)
        return super().run(*arguments)
tests["examined"](sys.argv[1], Slow())
"""


def test_a_killed_scan_goes_on_from_where_it_was(photos):
    with subprocess.Popen([sys.executable, "-c", SLOW_SCAN, photos]) as process:
        while entries() < 3 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    stored = entries()
    assert 3 <= stored < COUNT
    assert examined(photos) == list(range(stored, COUNT))
    assert examined(photos) == []


def test_two_scans_share_a_cache(photos):
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(examined, [photos] * 2)
    assert {*first, *second} == set(range(COUNT)) and entries() == COUNT
    assert examined(photos) == []


def test_only_damaged_entries_are_computed_again(photos, empty_cache):
    examined(photos)
    empty, cut, garbled, flipped = sorted(empty_cache.glob("v1/brightness/*/*"))[:4]
    keys = [photo.content_key() for photo in find_images(photos).photos]
    lost = sum(key[0] in (empty.stem, cut.stem, garbled.stem) for key in keys)
    empty.write_bytes(b"")
    cut.write_bytes(cut.read_bytes()[:5000])
    garbled.write_bytes(b"no database" * 1000)
    flipped.write_bytes(flipped.read_bytes().replace(b'"I64"', b'"F64"', 1))
    assert len(examined(photos)) == lost + 1
    assert examined(photos) == []


@given(
    offset=st.integers(0, 3 * 4096 - 1) | st.integers(0, 200) | st.integers(4000, 4200),
    new=st.binary(min_size=1, max_size=8),
)
def test_a_damaged_file_never_gives_a_wrong_entry(offset, new, empty_cache):
    clear_cache()
    cache, keys = Cache("test"), [f"a{number}" for number in range(30)]
    cache.put_many({key: {"value": np.array([number])} for number, key in enumerate(keys)})
    with next(empty_cache.glob("v1/test/*/*")).open("r+b") as stream:
        stream.seek(offset)
        stream.write(new)
    assert all(key == f"a{arrays['value'][0]}" for key, arrays in cache.get_many(keys).items())
    assert cache.put("a0", {"value": np.array([0])})
    assert cache.get("a0")


def test_a_large_set_reads_only_the_files_near_a_change(photos, monkeypatch):
    for name, value in (("_MIN_PHOTOS_TO_CACHE", 0), ("_MEAN_CHUNK_SIZE", 4), ("_SETTLED_SECONDS", -1)):
        monkeypatch.setattr(content_keys, name, value)
    read, content_key = [], PhotoFile.content_key
    monkeypatch.setattr(PhotoFile, "content_key", lambda photo: read.append(photo.name) or content_key(photo))

    def keys():
        read.clear()
        return content_keys.content_keys(find_images(photos).photos, Runtime(quiet=True))[0]

    first = keys()
    assert len(read) == COUNT and keys() == first and not read
    (photos / "30.png").write_bytes((photos / "31.png").read_bytes() + b"more")
    assert [index for index, key in enumerate(keys()) if key != first[index]] == [30]
    assert "30.png" in read and len(read) < COUNT / 3


def test_a_cache_that_cannot_be_written_costs_a_warning(photos, empty_cache):
    (empty_cache / "v1").write_text("in the way")
    with pytest.warns(UserWarning, match="Cannot write to the cache"):
        assert examined(photos) == list(range(COUNT))


def test_a_cache_that_loses_everything_does_not_stop_the_scan(photos, monkeypatch):
    monkeypatch.setattr(Cache, "put", lambda *_: True)
    assert set(examined(photos)) == set(range(COUNT))


def test_a_photo_that_changes_is_not_stored_under_its_old_content(photos, monkeypatch):
    class Changing(Brightness):
        def run(self, *arguments):
            if not self.seen:
                Image.new("L", (4, 4), 255).save(photos / "59.png")
            return super().run(*arguments)

    scanned = scan(find_images(photos).photos, [Changing()], Runtime(workers=1, quiet=True), "")
    assert scanned.read_errors == {59: "it changed during the audit"}
    Image.new("L", (4, 4), 59).save(photos / "59.png")
    assert examined(photos) == [59]


def test_the_command_shows_the_cache_and_clears_only_its_entries(photos, empty_cache):
    examined(photos)
    (notes := empty_cache / "v1/brightness/notes.txt").write_text("mine")
    output = CliRunner().invoke(app, ["cache"]).output
    assert str(empty_cache) in output and "brightness" in output and f"{COUNT} entries" in output
    assert CliRunner().invoke(app, ["cache", "--clear"]).exit_code == 0
    assert cache_usage() == {} and list(empty_cache.rglob("*/*/*")) == [notes]
    assert len(examined(photos)) == COUNT
