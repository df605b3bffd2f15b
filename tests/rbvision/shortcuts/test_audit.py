"""Shortcuts, absent conditions and failing slices in real images, and the fix that the report suggests."""

import shlex
import shutil

import pandas as pd
import pytest
from typer.testing import CliRunner

import rbtable
import rbtable.cli
import rbvision
import rbvision.cli

pytestmark = pytest.mark.xdist_group("shortcuts")
SIZES = {("sketch", "dog"): 24, ("photo", "dog"): 5, ("sketch", "horse"): 5, ("photo", "horse"): 24}


def warnings_of(report):
    return [finding for finding in report.findings if finding.severity != "info"]


@pytest.fixture(scope="module")
def animals(data, siglip, tmp_path_factory):
    """Most dogs are sketched, and most horses photographed."""
    folder, rows = tmp_path_factory.mktemp("animals"), []
    for (style, label), size in SIZES.items():
        (folder / label).mkdir(exist_ok=True)
        for path in sorted((data / "images/pacs" / style / label).iterdir())[:size]:
            rows.append((name := f"{label}/{len(rows)}{path.suffix}", label, style))
            shutil.copy(path, folder / name)
    return folder, pd.DataFrame(rows, columns=["file", "label", "style"])


def test_the_style_is_the_one_finding_and_its_command_fixes_it(animals, tmp_path, monkeypatch):
    folder, truth = animals
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(rbvision.cli.app, ["audit", str(folder), "--out", "my audit"]).exit_code == 0
    (finding,) = warnings_of(report := rbvision.Report.load("my audit"))
    assert finding.summary.startswith("83% of the dog images are sketches, against 17% of the horse images.")
    exceptions = truth[(truth["label"] == "dog") != (truth["style"] == "sketch")]
    assert set(report.tables["shortcuts"]["file"]) == set(exceptions["file"])
    assert "Exceptions: the horse images that are sketches" in report.to_html()
    assert CliRunner().invoke(rbvision.cli.app, shlex.split(finding.command)[1:]).exit_code == 0
    kept = truth[truth["file"].map(lambda name: (tmp_path / "kept" / name).exists())]
    assert kept.groupby(["label", "style"]).size().tolist() == [5] * 4
    assert "50% of the dog images are sketches, against 50%" in rbvision.Report.load("repair").findings[0].summary
    assert CliRunner().invoke(rbtable.cli.app, ["weights", "my audit", "--out", "weights"]).exit_code == 0
    images = report.tables["images"].assign(weight=pd.read_csv("weights/weights.csv")["weight"]).merge(truth)
    assert images.groupby(["label", "style"])["weight"].sum().to_numpy() == pytest.approx(58 / 4)
    repaired = rbvision.repair_folder(folder, against="attributes", metadata="my audit", keep=0.3)
    assert "medium" in repaired.summary and repaired.metrics["bias_after"] < repaired.metrics["bias_before"]


def test_shuffled_classes_have_no_shortcut_and_the_gate_tells_them_from_the_true_ones(animals):
    folder, truth = animals
    shuffled = truth[["file"]].assign(label=truth["label"].sample(frac=1, random_state=0).array)
    even = rbvision.audit(folder, metadata=shuffled, class_level=0)
    assert not warnings_of(even) and even.tables["shortcuts"].empty and "medium" not in even.tables["images"]
    needless = rbvision.repair_folder(folder, against="shortcuts", metadata=shuffled, class_level=0)
    assert [finding.action for finding in needless.findings if finding.action] == ["Keep all the images."]
    skewed = rbvision.audit(folder)
    assert "sketches" in warnings_of(rbtable.diff(even, skewed))[0].summary
    assert not rbtable.diff(skewed, even).reaches("warn")
    assert not rbtable.diff(rbvision.audit(folder, skip="shortcuts"), skewed).reaches("warn")


def test_classes_that_are_styles_keep_only_the_artefact_of_their_files(animals):
    folder, truth = animals
    report = rbvision.audit(folder, metadata=truth[["file", "style"]], label="style", class_level=0)
    assert [one.subject for one in warnings_of(report)] == ["format"] and warnings_of(report)[0].command is None


def test_a_users_concept_is_tested_too(animals):
    vocabulary = pd.DataFrame(
        {
            "attribute": "tool",
            "value": ["pen", "camera"],
            "prompts": ["a black and white line drawing", "a colour photograph"],
        }
    )
    (finding,) = warnings_of(rbvision.audit(animals[0], vocabulary=vocabulary))
    assert finding.subject == "tool"


def test_the_slice_that_a_model_fails_is_named_without_a_column_for_it(animals):
    folder, truth = animals
    is_wrong = truth["style"] == "sketch"
    report = rbvision.audit(folder, predictions=truth[["file"]].assign(loss=is_wrong + truth.index / 200))
    assert report.findings[0].check == "slices" and "medium" in report.tables["slices"]["slice"][0]
    assert report.tables["slices"]["size"][0] == is_wrong.sum()


def test_a_model_that_follows_the_shortcut_fails_on_its_exceptions(animals):
    folder, truth = animals
    predictions = truth[["file"]].assign(prediction=truth["style"].map({"sketch": "dog", "photo": "horse"}))
    first = rbvision.audit(folder, predictions=predictions).findings[0]
    assert "exceptions to the shortcut medium = sketch: the error rate is 100%" in first.summary


def test_a_set_without_classes_is_told_what_it_lacks(data, siglip):
    report = rbvision.audit(sorted((data / "images/day_night/night").iterdir())[:50], checks="shortcuts")
    (finding,) = report.findings
    assert "show snow (0)" in finding.summary and "night" not in finding.summary
    assert report.tables["conditions"].set_index("value").loc["night", "share"] > 0.9
