import contextlib
import io
import json
import struct
import subprocess
import sys
import tarfile
import zipfile
import zlib

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

import rbvision
from rbcore.report.builder import ReportBuilder
from rbcore.runtime import Runtime
from rbvision.inference.image_features import ImageFeatures
from rbvision.io.findings import check_unreadable
from rbvision.io.image_set import find_images
from rbvision.io.new_image_folder import output_path
from rbvision.io.photo import EditedPhoto
from rbvision.io.shards import shard_listing as listing

KINDS = [".zip", ".tar", ".tar.gz", ".parquet"]


def png(seed, tint=(0, 0, 0)):
    pixels = np.random.default_rng(seed).integers(100, size=(12, 12, 3)) + tint
    Image.fromarray(pixels.astype(np.uint8)).save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


def pack(path, members, **parquet):
    members = list(members.items() if isinstance(members, dict) else members)
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, content in members:
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    elif path.suffix == ".parquet":
        pq.write_table(
            pa.table({"image": [{"bytes": content, "path": name} for name, content in members]}), path, **parquet
        )
    else:
        with tarfile.open(path, "w:gz" if path.suffix == ".gz" else "w", format=tarfile.GNU_FORMAT) as archive:
            for name, content in members:
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                archive.addfile(entry, io.BytesIO(content))
    return path


def read(source):
    return ImageFeatures(find_images(source), Runtime(quiet=True))


@pytest.fixture(scope="module")
def from_folder(album):
    return rbvision.audit(album, quiet=True)


@pytest.mark.parametrize("kind", KINDS)
def test_a_shard_gives_its_folders_report(kind, album, from_folder, tmp_path):
    members = {path.relative_to(album).as_posix(): path.read_bytes() for path in sorted(album.glob("*/*"))}
    report = rbvision.audit(pack(tmp_path / f"album{kind}", members), quiet=True)
    assert report.metrics == from_folder.metrics
    for name, table in from_folder.tables.items():
        pd.testing.assert_frame_equal(report.tables[name], table)
    assert report.to_html().count("data:image/jpeg") == from_folder.to_html().count("data:image/jpeg") > 0
    assert [path.name for path in tmp_path.iterdir()] == [f"album{kind}"]


@pytest.mark.parametrize("kind", KINDS)
def test_members_are_read_in_any_order(kind, tmp_path):
    members = {f"{number:03}.png": png(number) for number in range(90)}
    photos = find_images(pack(tmp_path / f"a{kind}", members, row_group_size=40)).photos
    for index in [*range(90), *np.random.default_rng(0).permutation(90)]:
        assert photos[index].to_memory().content == members[photos[index].name]


def test_webdataset_labels_are_classes_and_shard_numbers_are_not(tmp_path, siglip):
    for shard in range(2):
        members = {}
        for number in range(3 * shard, 3 * shard + 3):
            members[f"{number}.png"], members[f"{number}.txt"] = png(number), b"a caption"
            members[f"{number}.cls"] = b"%d\n" % (number % 2)
            members[f"{number}.json"] = json.dumps({"site": "ab"[number // 4], "exif": {}}).encode()
        pack(tmp_path / f"train-{shard:03}.tar", members)
    plain = rbvision.audit(tmp_path, quiet=True)
    images = plain.tables["images"]
    assert list(images["file"][2:4]) == ["train-000.tar/2.png", "train-001.tar/3.png"]
    assert list(images["label"]) == list("010101") and "site" not in images
    assert any("also hold site" in finding.summary for finding in plain.findings)
    assert list(rbvision.audit(tmp_path, columns=["Site"], quiet=True).tables["images"]["site"]) == list("aaaabb")


def test_shards_are_classes_only_if_they_are_named(tmp_path):
    for names, labels in ((["cats.zip", "dogs.tar.gz"], ["cats", "dogs"]), (["0.zip", "1.zip"], [])):
        shards = [pack(tmp_path / name, {"a.png": png(seed)}) for seed, name in enumerate(names)]
        assert list(read(shards).images_with_labels["label"].dropna()) == labels


def test_a_hugging_face_data_set_keeps_its_class_names(tmp_path):
    schema = datasets.Features({"img": datasets.Image(), "label": datasets.ClassLabel(names=["cat", "dog"])})
    rows = {"img": [Image.open(io.BytesIO(png(0))), Image.open(io.BytesIO(png(1))), None], "label": [1, 0, -1]}
    datasets.Dataset.from_dict(rows, schema).to_parquet(tmp_path / "train-00000-of-00001.parquet")
    pd.DataFrame({"file": ["a"]}).to_parquet(tmp_path / "metadata.parquet")
    features = read(tmp_path)
    assert list(features.images_with_labels["label"]) == ["dog", "cat"]
    assert list(features.unreadable["file"]) == ["metadata.parquet", "train-00000-of-00001.parquet/row 2"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("kept", [0.05, 0.5])
def test_a_shard_that_was_cut_is_listed_and_the_others_are_read(kind, kept, tmp_path):
    pack(tmp_path / f"0{kind}", {"a.png": png(0)})
    cut = pack(tmp_path / f"1{kind}", {f"{number}.png": png(number) for number in range(1, 40)})
    cut.write_bytes(cut.read_bytes()[: int(kept * cut.stat().st_size) // 512 * 512 + 512])
    features = read(tmp_path)
    assert features.images["file"][0] == f"0{kind}/a.png"
    assert features.unreadable.set_index("file")["reason"][cut.name].startswith("the shard cannot be")
    check_unreadable(builder := ReportBuilder(), features.unreadable, "unreadable")
    assert builder.findings[0].summary.startswith("Could not read 1 shard to the end")


@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("kind", KINDS)
def test_no_members_name_decides_where_a_file_is_written(kind, tmp_path):
    (work := tmp_path / "deep/work").mkdir(parents=True)
    names = ["../../up.png", f"{tmp_path}/absolute.png", "..\\..\\back.png", "C:\\drive.png", "same.png", "same.png"]
    members = [(f"{names[number % 6]}", png(number, (150 * (number % 2), 0, 0))) for number in range(48)]
    shard = pack(work / f"set{kind}", members)
    labels = pd.DataFrame({"file": read(shard).images["file"], "label": ["../a", "b"] * 24})
    assert labels["file"].is_unique
    rbvision.repair_folder(shard, metadata=labels, output=work / "kept", keep=0.9, force=True, quiet=True)
    written = [path for path in tmp_path.rglob("*") if path.is_file() and path != shard]
    assert len(written) > 20 and {path.parent.parent for path in written} == {work / "kept"}
    assert {path.read_bytes() for path in written} <= {content for _, content in members}


def test_a_translated_member_is_written_under_its_class_too(tmp_path):
    shard = pack(tmp_path / "set.tar", [("../../up.png", png(0)), (f"{tmp_path}/absolute.png", png(1))])
    paths = [output_path(EditedPhoto(photo.name, photo, ImageOps.mirror, 1), "cat") for photo in read(shard).photos]
    assert len(set(paths)) == 2
    assert {(tmp_path / path).resolve().parent for path in paths} == {tmp_path / "cat"}


def test_links_in_a_tar_are_never_followed_outside_it(tmp_path):
    (tmp_path / "outside.png").write_bytes(png(1))
    with tarfile.open(pack(tmp_path / "a.tar", {"a.png": png(0)}), "a") as archive:
        for name, kind, target in (("b.png", tarfile.LNKTYPE, "a.png"), ("c.png", tarfile.SYMTYPE, "outside.png")):
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = kind, target
            archive.addfile(entry)
    features = read(tmp_path / "a.tar")
    assert list(features.images["file"]) == ["a.png", "b.png"] and list(features.unreadable["file"]) == ["c.png"]


@pytest.mark.parametrize("kind", KINDS[1:])
def test_too_many_members_are_refused(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(listing, "MAX_MEMBERS", 2)
    with pytest.raises(rbvision.InputError, match="limit of 2"):
        find_images(pack(tmp_path / f"a{kind}", {f"{number}.png": png(0) for number in range(3)}))


CAPPED = """
import resource, sys
from PIL import Image
from rbcore.errors import InputError
from rbcore.runtime import Runtime
from rbvision.inference.image_features import ImageFeatures
from rbvision.io.image_set import find_images
import torch
Image.MAX_IMAGE_PIXELS = None
in_use = int(open("/proc/self/status").read().split("VmData:")[1].split()[0]) * 1024
resource.setrlimit(resource.RLIMIT_DATA, (in_use + 300 * 2**20,) * 2)
for source in sys.argv[1:]:
    try:
        print(*ImageFeatures(find_images(source), Runtime(workers=1)).unreadable["reason"], sep="\\n")
    except InputError as error:
        print(error)
"""


def png_header(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0)
    return png(0)[:12] + header + struct.pack(">I", zlib.crc32(header)) + png(0)[33:]


@pytest.mark.skipif(sys.platform != "linux", reason="It caps the memory as Linux does")
def test_the_limits_hold_under_a_cap_on_memory(tmp_path):
    bombs = pack(tmp_path / "bombs.zip", {"a.png": png(0), "b.png": png_header(60_000), "c.png": png_header(13_000)})
    with (
        zipfile.ZipFile(bombs, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("d.png", "w") as member,
    ):
        for _ in range(513):
            member.write(bytes(2**20))
    end = struct.pack("<4sQHHIIQQQQ", b"PK\x06\x06", 44, 45, 45, 0, 0, 10**8, 10**8, 0, 0)
    (many := tmp_path / "many.zip").write_bytes(end + b"PK\x06\x07" + bytes(16) + b"PK\x05\x06" + bytes(18))
    message = subprocess.run([sys.executable, "-c", CAPPED, bombs, many], capture_output=True, text=True, check=True)
    expected = ["limit of 178,956,970 pixels", "too little memory", "limit of 512 MiB", "limit of 5,000,000"]
    assert all(words in line for words, line in zip(expected, message.stdout.splitlines(), strict=True))


@pytest.mark.parametrize("kind", KINDS)
@given(
    changes=st.lists(st.tuples(st.floats(0, 0.999), st.binary(max_size=4), st.integers(0, 4)), min_size=1, max_size=4)
)
def test_a_mutated_shard_gives_a_result_or_our_error(kind, changes, tmp_path):
    members = {"a/0.png": png(0), "a/0.json": b'{"site": "x"}', "a/0.cls": b"1", "b/1.png": png(1)}
    content = bytearray((path := pack(tmp_path / f"a{kind}", members)).read_bytes())
    for share, new, replaced in changes:
        offset = int(share * len(content.rstrip(b"\0")))
        content[offset : offset + replaced] = new
    path.write_bytes(content)
    with contextlib.suppress(rbvision.InputError):
        features = read(path)
        assert len(features.images) + len(features.unreadable) == len(find_images(path).photos)
