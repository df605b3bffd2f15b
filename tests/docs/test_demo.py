"""The demo finds each bias, fixes it, and shows the figures of its own reports."""

import re
from functools import partial
from importlib import import_module
from pathlib import Path

import pytest
from typer.testing import CliRunner

from rbtable import Report


def run_in_process(program, *words):
    result = CliRunner().invoke(import_module(f"{program}.cli").app, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture
def demo(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples")
    return import_module("demo")


def test_each_job_finds_its_bias_and_fixes_it(demo, example_files, tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "run_command", run_in_process)
    monkeypatch.setattr(
        demo, "fix_encoder", partial(demo.fix_encoder, model=example_files / "my-encoder")
    )  # a tiny one
    (tmp_path / "kept").mkdir()
    (tmp_path / "kept/00.png").touch()  # as an earlier run leaves it
    page = demo.run_demo(tmp_path).read_text()
    reports = {name: Report.load(tmp_path / name) for name in re.findall(r'href="(.+?)/report.html"', page)}

    for name, check in [
        ("image-audit", "shortcuts"),
        ("corpus-audit", "representation"),
        ("vector-audit", "direct_bias[gender]"),
        ("graph-audit", "assortativity"),
    ]:
        assert [finding.check for finding in demo.warnings(reports[name])] == [check]
        assert reports[name].findings[0].summary[:20] in page
    for name in ("image-audit-after", "corpus-audit-after", "node-embeddings"):
        assert not reports[name].reaches("warn")
    images, corpus, vectors, graph = (
        reports[name].metrics for name in ("image-repair", "corpus-audit-after", "debiasing", "node-embeddings")
    )
    assert images["bias_after"] < 0.05 < 0.3 < images["bias_before"]
    assert corpus["mention_share[gender=female]"] == pytest.approx(0.5, abs=0.02)
    assert vectors["direct_bias_after[gender]"] < vectors["direct_bias_before[gender]"] / 10
    assert min(graph["link_auc"], graph["matched_link_auc"]) >= 0.75  # structure beyond the groups
    assert f"<td>{graph['unfair_link_auc']:.2f}</td><td>{graph['link_auc']:.2f}</td>" in page
    assert f"<td>120</td><td>{len(list(tmp_path.glob('kept/*/*.png')))}</td>" in page


def test_own_images_without_a_shortcut_are_only_audited(demo, example_files, tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "run_command", run_in_process)
    job = demo.fix_images(tmp_path, example_files / "photos")
    assert list(job.links.values()) == ["image-audit"] and not job.figures
    assert Report.load(tmp_path / "image-audit").metrics["images"] == 4


def test_the_demo_never_removes_the_images_that_it_is_given(demo, tmp_path):
    (tmp_path / "kept").mkdir()
    with pytest.raises(SystemExit, match="replaces"):
        demo.run_demo(tmp_path, tmp_path / "kept")
    assert (tmp_path / "kept").exists()


def test_a_failed_command_ends_the_demo_with_its_status(demo, tmp_path):
    with pytest.raises(SystemExit, match="2"):
        demo.run_command("rbtable", "audit", tmp_path / "absent.csv", "--out", tmp_path / "out")
