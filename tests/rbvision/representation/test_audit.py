import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest
import torch
import transformers
from facenet_pytorch import InceptionResnetV1
from PIL import Image
from skimage import data as samples
from typer.testing import CliRunner

import rbvision
from rbvision.cli import app
from rbvision.inference.face_detection import FaceDetection


def run(*words):
    return CliRunner().invoke(app, ["audit", *map(str, words)])


def test_every_file_is_accounted_for_and_the_run_goes_on(album, tmp_path):
    folder = shutil.copytree(album, tmp_path / "photos")
    (folder / "cut.jpg").write_bytes((album / "crew/a.jpg").read_bytes()[:3000])
    (folder / "empty.png").touch()
    (folder / "gone.jpg").symlink_to("nowhere")
    (folder / "._a.jpg").write_bytes(b"litter")
    Image.new("RGB", (3, 3)).save(folder / "=<b>点.png")
    for _ in range(2):  # the second run must not audit the first one's report
        result = run(folder, "--out", folder / "audit", "--fail-on", "warn")
    assert result.exit_code == 1
    report = rbvision.Report.load(folder / "audit")
    images = report.tables["images"].set_index("file")
    assert images["status"].to_dict() == {
        "=<b>点.png": "no_face",
        "crew/a.jpg": "ok",
        "crew/cup.jpg": "no_face",
        "cut.jpg": "unreadable",
        "empty.png": "unreadable",
        "gone.jpg": "unreadable",
        "navy/b.jpg": "ok",
        "navy/pair.png": "ok",
    }
    assert "truncated" in images.loc["cut.jpg", "reason"]
    faces = report.tables["faces"]
    assert list(faces["file"]) == ["crew/a.jpg", "navy/b.jpg", "navy/pair.png", "navy/pair.png"]
    assert list(faces["label"]) == ["crew", "navy", "navy", "navy"]
    assert (faces.loc[0, "gender"], list(faces["central"])) == ("female", [True, True, False, True])
    assert "<b>点" not in (folder / "audit/report.html").read_text()


def test_thumbnails_can_be_left_out(album, tmp_path):
    for flag in ("--thumbnails", "--no-thumbnails"):
        assert run(album, "--out", tmp_path, flag).exit_code == 0
        stored = (tmp_path / "report.html").read_text() + (tmp_path / "report.json").read_text()
        assert ("/9j/" in stored) == (flag == "--thumbnails")  # how base64 spells the start of a JPEG


def test_only_new_photos_are_examined_again(album, tmp_path, monkeypatch, portrait):
    first = rbvision.audit(album)
    folder = shutil.copytree(album, tmp_path / "renamed")
    portrait.rotate(3).save(folder / "navy/b.jpg")
    examined, detect = [], FaceDetection.run_batch
    monkeypatch.setattr(
        FaceDetection, "run_batch", lambda *args: examined.extend(one.size for one in args[2]) or detect(*args)
    )
    second = rbvision.audit(folder)
    assert examined == [portrait.size]
    pd.testing.assert_frame_equal(first.tables["faces"].drop(1), second.tables["faces"].drop(1))


def test_a_second_audit_does_not_import_torch(album, tmp_path):
    rbvision.audit(album)
    script = "import sys, rbvision; rbvision.audit(sys.argv[1]).to_html(); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script, album], check=False).returncode == 0


def test_a_folder_without_people_gets_its_own_attributes(siglip):
    cat, cup = Image.fromarray(samples.chelsea()).reduce(2), Image.fromarray(samples.coffee()).reduce(3)
    images = [
        (image.rotate(turn), label) for image, label in ((cat, "pets"), (cup, "drinks")) for turn in (90, 170, 270, 200)
    ]
    report = rbvision.audit(images, describe={"shows": ["a cat", "coffee"]})
    assert list(report.tables["images"]["shows"]) == ["a cat"] * 4 + ["coffee"] * 4
    assert report.metrics["image_share[label=pets]"] == 0.5
    assert 1 < report.metrics["image_vendi_score"] < 7
    assert list(report.tables["image_to_verify"]) == ["number", "file", "shows"]
    sample = report.tables["image_to_verify"].assign(shows="Coffee")
    again = rbvision.audit(images, describe={"shows": ["a cat", "coffee"]}, verified=sample)
    assert again.metrics["image_share[shows=coffee]"] == 1


def save_classifier(folder, labels, favourite):
    config = transformers.ViTConfig(
        hidden_size=8, num_hidden_layers=1, num_attention_heads=1, intermediate_size=8, id2label=dict(enumerate(labels))
    )
    model = transformers.ViTForImageClassification(config)
    model.classifier.bias.data[favourite] = 20
    model.save_pretrained(folder)
    transformers.ViTImageProcessor().save_pretrained(folder)
    return folder


def test_any_classifier_can_replace_a_built_in_one(album, tmp_path):
    classifiers = {
        "Sex": save_classifier(tmp_path / "sex", ["Man", "Woman"], 0),
        "age": save_classifier(tmp_path / "age", ["0-2", "more than 70", "20-29"], 1),
        "mood": save_classifier(tmp_path / "mood", ["calm", "cross"], 1),
    }
    report = rbvision.audit(album, classifiers=classifiers, embedder=classifiers["mood"])
    faces = report.tables["faces"][["gender", "age_band", "mood"]].drop_duplicates()
    assert faces.to_numpy().tolist() == [["male", "70 or older", "cross"]]
    assert "not measured" in report.findings[0].summary


def test_a_facenet_embedder_gives_the_same_from_a_file_and_from_memory(siglip, portrait, tmp_path):
    torch.manual_seed(0)
    network = InceptionResnetV1()
    torch.save(network.state_dict(), tmp_path / "weights.pt")
    images = [portrait.rotate(turn) for turn in range(-8, 8, 2)]
    scores = [
        rbvision.audit(images, embedder=e).metrics["mean_l1"] for e in (network, f"facenet:{tmp_path}/weights.pt", None)
    ]
    assert scores[0] == pytest.approx(scores[1], rel=1e-3)
    assert scores[0] != pytest.approx(scores[2], rel=0.1)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--model", "./absent"], "no config.json"),
        (["--describe", "light"], "light=daytime|night"),
        (["--describe", "light=day"], "two or more"),
        (["--describe-faces", "Ethnicity=a|b"], "does not infer"),
        (["--describe-faces", "origin=Asian|Black|White"], "does not infer"),
        (["--describe", "who=an Asian person|a white person"], "does not infer"),
        (["--describe-faces", "gender=a|b"], "built-in"),
        (["--device", "cuda:99"], "not available"),
        (["--label", "job"], "no attribute 'job'"),
        (["--faces", "some"], "all, central"),
        (["--impossible", "job=pilot"], "not an attribute"),
    ],
)
def test_bad_options_get_one_message(album, tmp_path, words, cause):
    result = run(album, "--out", tmp_path / "out", *words, "--quiet")
    assert (result.exit_code, result.output.count("\n")) == (2, 1)
    assert cause in result.output
    assert not (tmp_path / "out").exists()


def test_a_set_cut_to_mostly_men_leads_with_that_and_a_balanced_one_does_not(fairface, tmp_path):
    balanced = rbvision.audit(fairface["path"])
    assert not [f for f in balanced.findings if f.severity != "info" and "gender" in f.summary]
    cut = pd.concat([fairface.query("gender == 'male'"), fairface.query("gender == 'female'").head(8)])
    first = json.loads(rbvision.audit(cut["path"]).save(tmp_path).with_suffix(".json").read_text())["findings"][0]
    assert (first["subject"], first["severity"] != "info") == ("gender", True)
    assert "female is under-represented" in first["summary"]
    assert first["interval"][0] < 8 / 78 < first["interval"][1]


def test_a_class_that_goes_with_gender_is_found_and_a_random_one_is_not(fairface):
    for classes, is_planted in ((fairface["gender"], True), (fairface["gender"].sample(frac=1, random_state=0), False)):
        report = rbvision.audit(
            [(path, f"class {name[0]}") for path, name in zip(fairface["path"], classes, strict=True)]
        )
        warned = [f.subject for f in report.findings if f.check == "label_associations" and f.severity != "info"]
        assert warned == ["gender"] * is_planted


def test_unsure_faces_leave_the_shares_but_not_the_table(fairface):
    report = rbvision.audit(fairface["path"], min_confidence=0.9)
    faces, shares = report.tables["faces"], report.tables["shares"]
    assert faces["gender"].notna().all()
    assert (
        len(faces) > shares.query("attribute == 'gender'")["count"].sum() == (faces["gender_confidence"] >= 0.9).sum()
    )
