"""Image sets as they are distributed. Hugging Face's are written, and read for comparison, by `datasets`."""

import io
import json
import shutil
import tarfile
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import rbvision
from rbvision.io.class_folders import find_classes
from rbvision.io.image_set import SetOptions, find_images
from rbvision.io.metadata_table import read_metadata_table
from rbvision.io.photo import PhotoFile

JOBS = ["nurse", "pilot"]


def png(shade):
    Image.new("RGB", (8, 8), (shade, 0, 0)).save(stream := io.BytesIO(), "PNG")
    return stream.getvalue()


def tar(members):
    with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as archive:
        for name, content in members.items() if isinstance(members, dict) else members:
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return stream.getvalue()


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def items(source, **options):
    """Each item's shade of red, with its class."""
    image_set = find_images(source, SetOptions(**options))
    labels = image_set.classes(range(len(image_set.photos))).frame.get("label", [None] * len(image_set.photos))
    pairs = zip(image_set.photos, labels, strict=True)
    return [(photo.read().getpixel((0, 0))[0], None if pd.isna(label) else label) for photo, label in pairs]


def labels_of(folders, **options):
    frame = find_classes([f"{folder}/x.jpg" for folder in folders.split()], **options).frame
    return " ".join(frame["label"].fillna("-")) if "label" in frame else None


def readings(report):
    return " ".join(finding.summary for finding in report.findings if finding.check == "reading")


@pytest.mark.parametrize(
    ("folders", "labels"),
    [
        ("seg_train/seg_train/sea seg_test/seg_test/sky seg_pred/seg_pred", "sea sky -"),
        ("Training/a Training/b Testing/a", "a b a"),
        ("TrainingData/a ValidationData/b", "a b"),
        ("entrenamiento/a prueba/b", "a b"),
        ("train/n01/images train/n02/images val/images test/images", "n01 n02 - -"),
        ("train/ill train/well test/ill xray/train/ill xray/test/well", "ill well ill ill well"),
        ("Training/a Training/b Test/wrapped/a Test/wrapped/b", "a b a b"),
        ("Training/a Test/b papers", "a b -"),
        ("train/a train/b unknown", "a b -"),
        ("part1/a part2/b", "a b"),
        ("data/raw/a data/processed/b", "a b"),
        ("images/train2017 images/val2017 unlabeled2017", None),
        ("HAM10000_images_part_1 HAM10000_images_part_2", None),
        ("images_001/images images_002/images", None),
        ("images masks", None),
        ("a/abbey a/arch b/barn", "abbey arch barn"),
        ("cat/train cat/test dog/train", "cat cat dog"),
        ("trainA trainB testA testB", "A B A B"),
        ("one/a1x one/b2y two/a1x two/b2y", "a1x b2y a1x b2y"),
        (" ".join(f"site{n}/{job}" for n in range(5) for job in JOBS), " ".join(JOBS * 5)),
        ("cats dogs test", "cats dogs -"),
        ("bus car train", "bus car train"),
        ("train/bus train/train val/bus val/train", "bus train bus train"),
        ("bullet_train freight_train", "bullet_train freight_train"),
        ("raw cooked", "raw cooked"),
        ("with_mask without_mask", "with_mask without_mask"),
        ("cat_images dog_images", "cat_images dog_images"),
        ("0 1 2", "0 1 2"),
        ("c0 c1", "c0 c1"),
        ("cat/siamese cat/manx dog/pug dog/husky", "cat cat dog dog"),
        ("cat/day cat/night dog/day dog/night", "cat cat dog dog"),
        ("photo/dog photo/horse sketch/dog sketch/horse", "photo photo sketch sketch"),
        ("n01440764.tar n01443537.tar", "n01440764 n01443537"),
        ("train.tar/n01440764.tar/n01440764 train.tar/n01443537.tar/n01443537", "n01440764 n01443537"),
        ("001.ak47.zip 002.flag.zip", "001.ak47 002.flag"),
        ("cats.zip dogs2.zip", "cats dogs2"),
        ("train-000.tar val-000.tar", None),
        ("00000.tar 00001.tar", None),
        ("train.zip test.zip", None),
        ("cat/0.parquet dog/0.parquet dog/1.parquet", "cat dog dog"),
    ],
)
def test_splits_and_packaging_are_not_classes(folders, labels):
    assert labels_of(folders) == labels


@given(st.lists(st.text("bcdfghjk", min_size=3, max_size=6), min_size=2, max_size=3, unique=True), st.booleans())
def test_folders_that_repeat_their_subfolders_are_splits_under_any_name(splits, is_doubled):
    folders = " ".join(f"{split}/" * (1 + is_doubled) + job for split in splits for job in JOBS)
    assert labels_of(folders).split() == JOBS * len(splits)
    assert (
        labels_of(folders, named_groups=["subfolder"]).split()[::2]
        == labels_of(folders, level=1).split()[::2]
        == splits
    )


def test_numbered_folders_are_shards_only_if_the_files_are_numbered_through():
    assert find_classes(["00000/00000.png", "00000/00999.png", "01000/01000.png"]).level is None
    assert find_classes(["00000/00000_00001.ppm", "00001/00000_00001.ppm"]).level == 1
    assert find_classes(["0000045/001.jpg", "0000099/001.jpg"]).level == 1


def test_the_report_names_the_level_and_the_option_overrides_it(tmp_path, siglip):
    domains = ["art_painting", "cartoon", "photo", "sketch"]
    write(tmp_path, {f"{domain}/{job}/0.png": png(0) for domain in domains for job in JOBS})
    plain, chosen = (rbvision.audit(tmp_path, class_level=level, quiet=True) for level in (None, -1))
    assert plain.tables["images"][["label", "subfolder"]].iloc[1].tolist() == ["art_painting", "pilot"]
    assert chosen.tables["images"][["folder", "label"]].iloc[1].tolist() == ["art_painting", "pilot"]
    assert "folder level 1" in readings(plain) and "--class-level" in readings(plain)
    assert "folder level 2: nurse and pilot" in readings(chosen) and chosen.settings["class_level"] == 2
    table = plain.tables["images"][["file"]].assign(label=list("aaaaaaab"))
    beside = rbvision.audit(tmp_path, metadata=table, class_level=2, quiet=True)
    assert list(beside.tables["images"][beside.settings["label"]]) == JOBS * 4
    assert labels_of("a b", level=0) is None
    with pytest.raises(rbvision.InputError, match="more than 2 folders deep"):
        rbvision.audit(tmp_path, class_level=3)


def imagefolder(folder, suffix, at_root=False):
    rows = pd.DataFrame({"file_name": ["0.png", "x/1.png"] * 2, "label": [*JOBS, *JOBS[::-1]], "site": list("aabb")})
    splits = pd.Series(["test", "test", "train", "train"])
    write(folder, {name: png(shade) for shade, name in enumerate(splits + "/" + rows["file_name"])})
    tables = (
        {"": rows.assign(file_name=splits + "/" + rows["file_name"])} if at_root else dict(list(rows.groupby(splits)))
    )
    for split, table in tables.items():
        path = folder / split / f"metadata.{suffix}"
        if suffix == "csv":
            table.to_csv(path, index=False)
        elif suffix == "jsonl":
            table.assign(objects=[{"bbox": [[1, 2]]}] * len(table)).to_json(path, orient="records", lines=True)
        else:
            table.assign(objects=[{"bbox": [[1, 2]]}] * len(table)).to_parquet(path, index=False)
    return folder


@pytest.mark.parametrize("at_root", [False, True])
@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_an_imagefolders_metadata_is_found_in_a_folder_and_in_a_zip(suffix, at_root, tmp_path):
    folder = imagefolder(tmp_path / "set", suffix, at_root)
    expected = list(enumerate([*JOBS, *JOBS[::-1]]))
    assert items(folder) == items(shutil.make_archive(folder, "zip", folder)) == expected
    assert list(find_images(folder).embedded_table) == ["file", "label", "site"]


def test_an_imagefolder_reads_as_datasets_reads_it(tmp_path, siglip):
    folder = imagefolder(tmp_path / "set", "csv")
    theirs = datasets.load_dataset("imagefolder", data_dir=str(folder), cache_dir=str(tmp_path / "cache"))
    rows = sorted((row["image"].getpixel((0, 0))[0], row["label"]) for split in theirs.values() for row in split)
    assert rows == items(folder) == sorted(items(theirs))
    report = rbvision.audit(folder, quiet=True)
    assert list(report.tables["images"]["site"]) == list("aabb") and report.metrics["unreadable"] == 0
    assert "column label" in readings(report) and "train/metadata.csv" in readings(report)
    metadata = read_metadata_table(folder / "train/metadata.csv", find_images(folder))
    assert metadata.photo_indices.tolist() == [2, 3]


@pytest.mark.parametrize("name", ["metadata.csv", "labels/0.txt"])
def test_folders_with_their_own_annotations_are_splits_under_any_name(name, tmp_path):
    for split in ("north", "south"):
        write(tmp_path / split, {"images/0.png": png(0), name: "file_name,job\nimages/0.png,nurse"})
    image_set = find_images(tmp_path)
    images = [index for index, photo in enumerate(image_set.photos) if photo.name.endswith(".png")]
    assert (image_set.classes(images).level, image_set.classes(images).skipped) == (None, ["north", "south"])


def test_a_row_of_several_images_is_one_item(tmp_path):
    rows = [{"mask_file_name": f"m{n}.png", "photo_file_name": f"p{n}.png", "label": JOBS[n]} for n in range(2)]
    files = {"m0.png": png(9), "m1.png": png(9), "p0.png": png(0), "p1.png": png(1)}
    write(tmp_path, files | {"metadata.jsonl": "\n".join(map(json.dumps, rows))})
    assert items(tmp_path) == list(enumerate(JOBS))
    assert items(tmp_path, image_column="mask") == [(9, "nurse"), (9, "pilot")]
    write(
        tmp_path, {"metadata.jsonl": "\n".join(json.dumps({"file_names": [f"p{n}.png", f"m{n}.png"]}) for n in (0, 1))}
    )
    assert items(tmp_path) == [(0, None), (1, None)]


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ("file_name,gender\n0.png,0\n1.png,1", "gender_"),
        ("file_name,x0,y0,x1,y1\n0.png,5,5,1,1", "no proper box"),
        ("file_name,job\n../0.png,nurse", "No path in"),
        ("name,job\n0.png,nurse", "--metadata"),
        ("", "no rows"),
    ],
)
def test_metadata_that_was_only_found_never_stops_an_audit(metadata, message, tmp_path, siglip):
    report = rbvision.audit(write(tmp_path, {"0.png": png(0), "1.png": png(1), "metadata.csv": metadata}), quiet=True)
    assert report.metrics["images"] == 2
    assert any(message in f"{finding.summary} {finding.action}" for finding in report.findings)


def test_repair_uses_an_imagefolders_labels_and_keeps_them(tmp_path):
    rows = pd.DataFrame({"file_name": [f"{n}.png" for n in range(40)], "class": JOBS * 20})
    folder = write(
        tmp_path / "set", {f"{n}.png": png(n) for n in range(40)} | {"metadata.csv": rows.to_csv(index=False)}
    )
    assert "column class" in readings(rbvision.repair_folder(folder, output=tmp_path / "kept", force=True, quiet=True))
    kept = items(tmp_path / "kept")
    assert len(kept) == 20 and all(label == JOBS[shade % 2] for shade, label in kept)


@pytest.fixture(scope="module")
def splits():
    features = datasets.Features(
        {
            "hash": datasets.Value("binary"),
            "depth": datasets.Image(),
            "picture": datasets.Image(),
            "embedding": datasets.Array2D((1, 2), "float32"),
            "gender": datasets.ClassLabel(names=["female", "male"]),
            "job": datasets.ClassLabel(names=JOBS),
        }
    )

    def split(shades, jobs):
        columns = {"hash": b"\xff\x00", "depth": png(99), "embedding": [[0.0, 1.0]], "gender": 0}
        rows = [columns | {"picture": png(shade), "job": job} for shade, job in zip(shades, jobs, strict=True)]
        return datasets.Dataset.from_list(rows, features)

    return datasets.DatasetDict({"first": split([0, 1, 2], [1, 0, 1]), "second": split([3], [-1])})


@pytest.mark.parametrize("form", ["memory", "torch", "stream", "disk", "parquet"])
def test_a_dataset_dict_has_any_column_names_and_its_minus_one_is_unlabelled(form, splits, tmp_path):
    source = {"torch": splits.with_format("torch"), "disk": tmp_path, "parquet": tmp_path}.get(form, splits)
    if form == "stream":
        source = datasets.IterableDatasetDict({name: split.to_iterable_dataset() for name, split in splits.items()})
    if form == "disk":
        splits.save_to_disk(tmp_path)
        datasets.load_from_disk(tmp_path).map(lambda row: row)  # leaves a cache file beside each shard
    for name in splits if form == "parquet" else ():
        splits[name].to_parquet(tmp_path / f"data/{name}-00000-of-00001.parquet")
    assert items(source) == [(0, "pilot"), (1, "nurse"), (2, "pilot"), (3, None)]
    assert items(source, image_column="depth", label_column="gender") == [(99, "female")] * 4
    with pytest.raises(rbvision.InputError, match="picture"):
        find_images(source, SetOptions(image_column="absent"))


def test_a_shuffled_dataset_keeps_each_images_class_and_offers_its_columns(splits, siglip):
    assert items(splits["first"].select([1, 0])) == [(1, "nurse"), (0, "pilot")]
    assert items(splits["second"]) == [(3, None)]
    report = rbvision.audit(splits, quiet=True)
    assert "column job" in readings(report) and "by picture" in readings(report)
    images = rbvision.audit(splits, columns=["job", "gender"], quiet=True).tables["images"]
    assert list(images["job"].fillna("")) == ["pilot", "nurse", "pilot", ""] and "label" not in images


def test_a_parquet_shards_images_are_told_from_other_bytes(tmp_path):
    columns = {
        "vector": [b"\x00\xff" * 20] * 2,
        "digest": pa.array([b"\xff\xfe"] * 2, pa.binary(2)),
        "tensor": pa.FixedShapeTensorArray.from_numpy_ndarray(np.zeros((2, 2, 2))),
        "payload": [[png(0)], [png(1)]],
        "fine_label": pa.array(JOBS).dictionary_encode(),
    }
    pq.write_table(pa.table(columns), tmp_path / "0.parquet")
    pq.write_table(pa.table({"vector": columns["vector"]}), tmp_path / "vectors.parquet")
    assert items(tmp_path / "0.parquet") == list(enumerate(JOBS))
    assert isinstance(find_images(tmp_path).photos[-1], PhotoFile)


@pytest.mark.parametrize(
    "fields",
    [
        ["rgb.jpg", "cls"],
        ["depth.png", "rgb.jpg", "cls", "pose.npy"],
        ["png", "jpg", "meta.json"],
        ["0.jpg", "1.png", "cls"],
        ["seg.png", "image.jpg", "label.txt", "txt"],
    ],
)
def test_a_webdataset_sample_is_one_item(fields, tmp_path):
    def content(number, field):
        message = json.dumps({"label": number % 2}) if field.endswith("json") else str(number % 2)
        return png(number) if field.endswith("jpg") else png(99) if field.endswith("png") else message.encode()

    members = [(f"a.b/s{number % 3}.{field}", content(number, field)) for number in range(4) for field in fields]
    assert sorted(items(write(tmp_path, {"0.tar": tar(members)}))) == list(enumerate("0101"))


@pytest.mark.parametrize("name", ["{job}.{n}.jpg", "{job}_jpg.rf.{job}{n}f.jpg", "shot at 1{n}.{n}.{job}.png"])
def test_images_with_dots_in_their_names_stay_apart(name, tmp_path):
    members = {name.format(job=job, n=n): png(n) for job in JOBS for n in range(4)}
    assert len(items(write(tmp_path, {"a.tar": tar(members)}))) == 8


@pytest.mark.parametrize("has_label", [False, True])
@pytest.mark.parametrize("is_packed", [False, True])
def test_img2dataset_gives_the_same_as_files_and_as_shards(is_packed, has_label, tmp_path):
    for shard in range(2):
        key = f"{shard:05}0000"
        fields = {"status": "success", "key": key} | ({"label": JOBS[shard]} if has_label else {})
        files = {f"{key}.jpg": png(shard), f"{key}.json": json.dumps(fields).encode(), f"{key}.txt": b"a photo"}
        if is_packed:
            write(tmp_path, {f"{shard:05}.tar": tar(files)})
        else:
            write(tmp_path / f"{shard:05}", files)
        write(tmp_path, {f"{shard:05}_stats.json": "{}"})
        pd.DataFrame([fields]).to_parquet(tmp_path / f"{shard:05}.parquet")
    assert items(tmp_path) == list(enumerate(JOBS if has_label else [None, None]))


def test_a_stray_sidecar_does_not_replace_the_class_folders(tmp_path):
    files = {f"{job}/{n}.png": png(n) for job in JOBS for n in range(2)} | {"nurse/0.json": '{"label": "x"}'}
    assert [label for _, label in items(write(tmp_path, files))] == ["nurse", "nurse", "pilot", "pilot"]


def test_imagenet_has_a_tar_for_each_class_within_one_tar(tmp_path):
    classes = ["n01440764", "n01443537"]
    tars = {f"{name}.tar": tar({f"{name}_{n}.JPEG": png(n) for n in range(2)}) for name in classes}
    expected = [(n, name) for name in classes for n in range(2)]
    assert items(write(tmp_path / "a", tars)) == items(write(tmp_path / "b", {"train.tar": tar(tars)})) == expected
    tars["n01440764.tar"] = tars["n01440764.tar"][:1024]
    image_set = find_images(write(tmp_path / "c", {"train.tar": tar(tars)}))
    assert [(Path(photo.name).name, bool(photo.fault)) for photo in image_set.photos] == [
        ("n01440764.tar", True),
        ("n01440764_0.JPEG", False),
        ("n01443537_0.JPEG", False),
        ("n01443537_1.JPEG", False),
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list_attr.txt", "2\nBald Male \n0.jpg -1  1\n1.jpg -1 -1\n"),
        ("list_attr.txt", "\ufeff202599\r\nBald Male\r\n\r\n0.jpg\t-1\t1\r\n1.jpg -1 -1\r\n2.jpg 1 1\r\n3.jpg 1"),
        ("list_attr.txt", "Bald Male\n0.jpg -1 1\n1.jpg -1 -1\n"),
        ("list_attr.csv", "image_id,Bald,Male\n0.jpg,-1,1\n1.jpg,-1,-1\n"),
    ],
)
def test_celebas_attributes_are_yes_and_no(name, text, tmp_path):
    write(tmp_path, {"set/0.jpg": png(0), "set/1.jpg": png(1), name: text})
    cells = read_metadata_table(tmp_path / name, find_images(tmp_path / "set")).cells
    assert cells.to_dict("list") == {"Bald": ["no", "no"], "Male": ["yes", "no"]}


def test_an_attribute_list_whose_names_do_not_fit_is_named(tmp_path):
    write(tmp_path, {"set/0.jpg": png(0), "list_attr.txt": "1\nBald Big Nose Male\n0.jpg -1 1\n"})
    with pytest.raises(rbvision.InputError, match="line 2 has 4 names and line 3 has 2 values"):
        read_metadata_table(tmp_path / "list_attr.txt", find_images(tmp_path / "set"))


def test_sep_and_header_row_describe_the_metadata(tmp_path, siglip):
    write(tmp_path, {"set/0.jpg": png(0), "set/1.jpg": png(1), "a.txt": "0.jpg nurse\n1.jpg pilot\n"})
    report = rbvision.audit(tmp_path / "set", metadata=tmp_path / "a.txt", sep="space", header_row=0, quiet=True)
    assert list(report.tables["images"]["column 2"]) == JOBS
    with pytest.raises(rbvision.InputError, match="--metadata"):
        rbvision.repair_folder(tmp_path / "set", sep=";")


@pytest.mark.parametrize("kind", ["TGA", "ICO", "PCX", "QOI", "DDS", "SGI"])
def test_older_formats_are_read(kind, tmp_path):
    Image.new("RGB", (16, 16), (7, 0, 0)).save(tmp_path / f"a.{kind.lower()}")
    assert items(tmp_path) == [(7, None)]


def test_images_are_copied_where_links_are_not_allowed(tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(22, "A required privilege is not held by the client")

    monkeypatch.setattr(Path, "symlink_to", refuse)
    folder = write(tmp_path / "set", {f"{JOBS[n % 2]}/{n}.png": png(n) for n in range(40)})
    rbvision.repair_folder(folder, output=tmp_path / "kept", force=True, quiet=True)
    kept = items(tmp_path / "kept")
    assert len(kept) == 20 and set(kept) < set(items(folder))
