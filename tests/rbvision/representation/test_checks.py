"""`--checks` and `--skip`, and a user's own checks."""

import re
import shlex
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

import rbtable
import rbvision
from rbvision.cli import app
from rbvision.representation.job import CHECKS

WITHOUT_MODELS = """
import sys, rbvision
options = {"context": True, "model": "./absent", "embedder": "./absent", "detector": "./absent", "quiet": True}
rbvision.audit(sys.argv[1], checks="duplicates,files", **options).save(sys.argv[2])
sys.exit(sorted({"huggingface_hub", "transformers", "facenet_pytorch"} & set(sys.modules)) or 0)
"""


@pytest.fixture(scope="module")
def whole(album):
    return rbvision.audit(album, quiet=True)


def test_duplicates_and_files_look_up_and_load_no_model(album, portrait, tmp_path, empty_cache):
    folder = shutil.copytree(album, tmp_path / "photos")
    portrait.reduce(2).save(folder / "navy/small.png")
    (folder / "cut.jpg").write_text("no image")
    subprocess.run([sys.executable, "-c", WITHOUT_MODELS, folder, tmp_path / "out"], check=True)
    report = rbvision.Report.load(tmp_path / "out")
    assert report.tables["duplicates"][["file", "copy_of"]].to_numpy().tolist() == [["navy/small.png", "navy/b.jpg"]]
    assert report.tables["images"]["status"].value_counts().to_dict() == {"ok": 5, "unreadable": 1}
    assert {path.name for path in (empty_cache / "v1").iterdir()} <= {"fingerprints", "thumbnails", "unreadable"}
    assert "duplicates" in rbtable.datasheet(tmp_path / "out").markdown
    with pytest.raises(rbvision.InputError, match="ran no check that finds attributes"):
        rbvision.repair_folder(folder, metadata=tmp_path / "out")


def test_the_detector_is_used_only_by_its_checks_and_variety_needs_no_further_model(siglip, astronaut):
    scenes = [astronaut.crop((0, 128, 128, 256)).rotate(turn) for turn in range(0, 320, 40)]
    options = {"detector": "./absent", "quiet": True}
    report = rbvision.audit(scenes, skip="objects,people,places", **options)
    assert any(f"as {siglip.name} embeds" in one.summary for one in report.findings)
    with pytest.raises(rbvision.InputError, match="absent"):
        rbvision.audit(scenes, checks="people", **options)


@pytest.mark.parametrize("name", CHECKS)
def test_a_check_alone_gives_its_part_of_the_whole_audit(name, album, whole):
    report = rbvision.audit(album, checks=name, quiet=True)
    extra = {finding.summary for finding in report.findings} - {finding.summary for finding in whole.findings}
    assert extra == ({"No image is a copy of another."} if name == "duplicates" else set())
    assert report.metrics.items() <= whole.metrics.items()
    rest = rbvision.audit(album, skip=name, quiet=True)
    assert report.metrics | rest.metrics == whole.metrics
    assert {*report.tables, *rest.tables} == set(whole.tables)
    assert rbvision.Skipped(name, "It was left out by --checks or --skip.") in rest.skipped


def test_a_users_check_gets_the_faces_even_if_no_built_in_check_needs_them(album, whole):
    def crowds(context):
        pd.testing.assert_frame_equal(context.faces, whole.tables["faces"])
        for name in context.images.query("faces > 1")["file"]:
            yield rbvision.Finding("crowds", "warn", f"{name} shows several people.")

    for checks in (["duplicates", crowds], crowds):
        summaries = [finding.summary for finding in rbvision.audit(album, checks=checks, quiet=True).findings]
        assert "navy/pair.png shows several people." in summaries


def test_suggested_commands_and_the_settings_keep_the_selection(album, tmp_path):
    words = ["audit", str(album), "--checks", "shares,verification,files", "--skip", "files", "--out", str(tmp_path)]
    assert CliRunner().invoke(app, words).exit_code == 0
    report = rbvision.Report.load(tmp_path)
    assert (report.settings["checks"], report.settings["skip"]) == ("shares,verification,files", "files")
    commands = [finding.command for finding in report.findings if finding.command]
    assert commands and all(shlex.join(words[2:6]) in command for command in commands)


def test_the_help_the_docstring_and_an_error_list_every_check(album):
    with pytest.raises(rbvision.InputError) as error:
        rbvision.audit(album, checks="sharse")
    for text in (CliRunner().invoke(app, ["audit", "--help"]).output, str(error.value)):
        assert ", ".join(CHECKS) in re.sub(r"\s+", " ", text)
    assert all(f"`{name}`" in rbvision.audit.__doc__ for name in CHECKS)
