"""`--sample`, and the estimate of a large audit's time."""

import shutil
import time

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import stats

import rbtable
import rbvision
from rbcore.runtime import Runtime
from rbvision.inference import time_estimate
from rbvision.inference.fingerprint import Fingerprint
from rbvision.io.photo import EncodedPhoto, PhotoBytes
from rbvision.io.sampling import sample_indices


@pytest.fixture(scope="module")
def tiles(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("sets") / "tiles", np.random.default_rng(0)
    for number in range(200):
        (path := folder / "ab"[number >= 150] / f"{number}.png").parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(rng.integers(256, size=(8, 8, 3), dtype=np.uint8)).save(path)
        path.with_suffix(".xml").write_text("<annotation/>")
    return folder


def test_only_the_sample_is_read_and_an_archive_gives_the_same_one(tiles, tmp_path, monkeypatch):
    read, content_key = set(), EncodedPhoto.content_key
    monkeypatch.setattr(EncodedPhoto, "content_key", lambda photo: read.add(photo.name) or content_key(photo))
    sources = tiles, *(shutil.make_archive(tmp_path / "tiles", kind, tiles) for kind in ("zip", "tar"))
    for source in sources:
        report = rbvision.audit(source, sample=20, checks="duplicates,files", quiet=True)
        assert set(report.tables["images"]["file"]) == read and len(read) == 20
        assert report.summary.startswith("A random sample of 20 of 200 images.")
        assert {"rare gaps", "duplicates outside the sample"} <= {skipped.check for skipped in report.skipped}
    assert "sampled_from" not in rbvision.audit(tiles, sample=999, checks="files", quiet=True).metrics


def test_a_sample_keeps_its_own_rows_of_the_users_tables_without_a_complaint_about_the_rest(tiles, siglip, tmp_path):
    names = [path.relative_to(tiles).as_posix() for path in sorted(tiles.glob("*/*.png"))]
    table = pd.DataFrame({"file": names, "site": list("xy") * 100, "year": ["old"] * 100 + ["new"] * 100})
    options = {"metadata": table, "by": "year", "predictions": table[["file"]].assign(prediction="a")}
    report = rbvision.audit(tiles, sample=12, **options, fast=True, quiet=True)
    report.save(tmp_path)
    images = pd.read_csv(tmp_path / "images.csv")
    assert len(images.merge(table)) == len(images) == 12
    assert not [finding.summary for finding in report.findings if finding.check == "input"]
    plans = [finding.summary for finding in report.findings if finding.check == "image_collect"]
    assert plans and all("the whole set is 16.7 times as large" in summary for summary in plans)


def test_a_sample_is_not_worse_than_its_set_and_does_not_stand_in_for_it(tiles, siglip):
    small, large = (
        rbvision.audit(tiles, sample=n, threshold=12, checks="shares,coverage", quiet=True) for n in (16, 80)
    )
    assert small.reaches("warn") and rbtable.diff(large, small).metrics["worse"] == 0
    with pytest.raises(rbvision.InputError, match="only a sample of the 200"):
        rbvision.repair_folder(tiles, metadata=small)


@given(st.integers(0, 2**70), st.integers(1, 50), st.integers(1, 50))
def test_a_larger_sample_holds_a_smaller_one(seed, size, more):
    photos = [PhotoBytes(f"{number}.jpg", b"") for number in range(120)]
    small, large = (sample_indices(photos, range(120), count, seed) for count in (size, size + more))
    assert len(small) == size and set(small) < set(large)


def test_every_photo_is_as_likely_to_be_drawn():
    photos = [PhotoBytes(f"{number:03}.jpg", b"") for number in range(50)]
    drawn = np.concatenate([sample_indices(photos, range(50), 5, seed) for seed in range(1000)])
    assert stats.chisquare(np.bincount(drawn)).pvalue > 0.01


@pytest.mark.parametrize(("seconds", "words"), [(0.5, "1,000,000 files will take about 6 days"), (1e-4, None)])
def test_a_long_audit_says_how_long_and_suggests_a_sample(seconds, words, monkeypatch, caplog):
    clock = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(
        time_estimate, "scan", lambda photos, *_: clock.__setitem__(0, clock[0] + seconds * len(photos))
    )
    time_estimate.announce_time(range(10**6), [Fingerprint()], [], False, Runtime())
    assert (
        (words in caplog.text and "--sample 2000 it takes about 17 minutes" in caplog.text)
        if words
        else not caplog.text
    )
