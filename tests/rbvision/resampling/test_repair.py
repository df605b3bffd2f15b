import re

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import special, stats
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from typer.testing import CliRunner

import rbvision
from rbvision.cli import app
from rbvision.inference.colour_statistics import ColourStatistics
from rbvision.resampling.findings import _bias_findings, is_harmful
from rbvision.resampling.repair_weights import RULES, refill_cells, select_rows
from rbvision.resampling.representation_bias import emptied_cells


def planted(rows=600, noise=2):
    """The first feature gives the label away in 80% of the rows, and says the opposite in the rest."""
    rng = np.random.default_rng(0)
    labels, misleads = np.arange(rows) % 2, rng.random(rows) < 0.2
    return np.column_stack([labels ^ misleads, rng.normal(size=(rows, noise))]), labels, misleads


@pytest.mark.parametrize("noise", [2, 100])
def test_the_rows_that_break_the_pattern_are_kept(noise):
    features, labels, misleads = planted(noise=noise)
    chosen = rbvision.repair(torch.tensor(features), np.array(["cat", "dog"])[labels])
    assert np.bincount(labels[chosen.selected]).tolist() == [150, 150]
    assert np.isin(np.flatnonzero(misleads), chosen.selected).mean() > 0.95
    assert np.average(misleads, weights=chosen.weights) > 0.35
    assert list(chosen.subset(range(600))) == list(chosen.selected)
    assert misleads[list(chosen.sampler(torch.Generator().manual_seed(0)))].mean() > 0.3
    assert np.array_equal(chosen.weights, rbvision.repair(features, labels).weights)


def test_selecting_on_noise_does_not_make_it_tell_the_label():
    rng = np.random.default_rng(0)
    features, labels = rng.normal(size=(2000, 30)), np.arange(2000) % 2
    rows = rbvision.repair(features, labels).selected
    assert cross_val_score(LogisticRegression(), features[rows], labels[rows]).mean() < 0.62


@given(st.integers(0, 10**6), st.sampled_from(RULES), st.floats(0.01, 1))
def test_no_rule_loses_a_class(seed, rule, keep):
    rng = np.random.default_rng(seed)
    codes = np.r_[0:5, rng.integers(5, size=40)]
    logits = rng.normal(size=45) - 9 * (codes == 0)
    selected = select_rows(logits, codes, rule, keep, rng)
    assert set(codes[selected]) == set(range(5))
    for code in range(5) if rule in ("class-rank", "rank", "threshold") else ():
        kept = np.isin(range(45), selected)[codes == code]
        assert logits[codes == code][kept].min() >= logits[codes == code][~kept].max(initial=-np.inf)


@pytest.mark.parametrize(
    ("features", "labels", "cause"),
    [([[0], [np.nan]], [0, 1], "Row 1"), ([[0], [1]], [0, 0], "two classes"), ([[0]], [0, 1], "2 labels for 1")],
)
def test_unusable_rows_are_named(features, labels, cause):
    with pytest.raises(rbvision.InputError, match=cause):
        rbvision.repair(features, labels)


def test_a_folder_is_repaired_against_colour_features_or_attributes(tmp_path):
    features, labels, _ = planted(200)
    names = [f"{'ab'[label]}/{number}.png" for number, label in enumerate(labels)]
    for name, row in zip(names, features, strict=True):
        (tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (8, 8), (int(200 * row[0]), int(99 + 9 * row[1]), 0)).save(tmp_path / "set" / name)
    table = pd.DataFrame({"file": names, "red": features[:, 0], "noise": features[:, 1]})
    table.to_csv(tmp_path / "table.csv", index=False)

    def run(*words):
        return CliRunner().invoke(app, list(map(str, ["repair", tmp_path / "set", "--out", tmp_path / "out", *words])))

    for words in (
        ["--against", tmp_path / "table.csv"],
        ["--against", "attributes", "--metadata", tmp_path / "table.csv"],
        ["--output", tmp_path / "kept"],
    ):
        assert run(*words).exit_code == 0
        report = rbvision.Report.load(tmp_path / "out")
        assert report.metrics["bias_after"] < min(report.metrics["bias_random"], report.metrics["bias_before"]) - 0.1
    kept = {path.relative_to(tmp_path / "kept").as_posix() for path in tmp_path.glob("kept/*/*")}
    assert kept == set(report.tables["weights"].query("selected")["file"])
    assert "exists already" in run("--output", tmp_path / "kept").output
    assert "never changed" in run("--output", tmp_path / "set/kept").output
    control = rbvision.repair_folder(tmp_path / "set", against=table[["file", "noise"]], quiet=True)
    assert [finding.action for finding in control.findings] == ["Keep all the images."]
    # Neither the saved row numbers nor the folders that repeat the class are a representation.
    table.sort_values("file", ignore_index=True)[["file", "noise"]].to_csv(tmp_path / "numbered.csv")
    labelled = table[["file", "noise"]].assign(label=labels)
    for options in ({"against": tmp_path / "numbered.csv"}, {"against": "attributes", "metadata": labelled}):
        assert rbvision.repair_folder(tmp_path / "set", **options, quiet=True).metrics["bias_before"] < 0.05


def test_consistency_equals_its_formula():
    logits = torch.randn(3, 5, 4, generator=torch.Generator().manual_seed(0))
    original, first, second = special.softmax(logits.numpy(), axis=-1)
    parts = [stats.entropy(side, (first + second) / 2, axis=1).mean() for side in (original, first, second)]
    assert rbvision.ConsistencyLoss()(*logits).item() == pytest.approx(np.dot(parts, [0.5, 0.25, 0.25]), abs=1e-6)


def test_the_robust_loss_tends_to_each_classes_worst_subgroup():
    logits = torch.tensor([[3.0, 0], [0, 0], [0, 2], [1, 0]], requires_grad=True)
    labels, subgroups, loss = (
        torch.tensor([0, 0, 1, 1]),
        torch.tensor([0, 1, 1, 0]),
        rbvision.SubgroupRobustLoss(3, 2, 1),
    )
    each = torch.nn.functional.cross_entropy(logits, labels, reduction="none")
    torch.testing.assert_close(loss.eval()(logits, labels, subgroups), each.mean())
    values = [loss.train()(logits, labels, subgroups) for _ in range(40)]
    torch.testing.assert_close(values[-1], each[[1, 3]].mean())
    assert torch.autograd.grad(values[-1], logits)[0].isfinite().all()


@pytest.mark.parametrize(
    ("after", "words"), [(0.2, "has 0.50.$"), (0.48, "could be chance"), (0.5, "^Worse"), (0.8, "^Worse")]
)
def test_a_selection_is_judged_against_a_random_one(after, words):
    biases = pd.DataFrame({"bias": [0.5, 0.5, after], "error": 0.02}).eval("low = bias - 0.04\nhigh = bias + 0.04")
    finding = next(_bias_findings("colour", *biases.itertuples()))
    assert re.search(words, finding.summary)
    assert (finding.severity == "warn") == is_harmful([finding]) == (words == "^Worse")


def test_a_harmful_or_needless_selection_is_written_only_by_force(tmp_path):
    features, labels, _ = planted(200)
    images = [(Image.new("RGB", (4, 4), (number, 0, 0)), "ab"[label]) for number, label in enumerate(labels)]
    features[:24:2, 0] = -9  # the easiest images of class a, which are all that it has from one site
    sites = pd.DataFrame({"file": [f"item {n}" for n in range(200)], "site": np.where(features[:, 0] < 0, "x", "y")})
    for name, options, words in (
        (
            "emptied",
            {"against": features, "metadata": sites},
            "Worse: the selection drops all 12 a images with site = x",
        ),
        ("needless", {"against": features[:, 1:]}, "There is no clear sign"),
    ):
        report = rbvision.repair_folder(images, **options, output=tmp_path / name, quiet=True)
        assert report.findings[0].summary.startswith(words) and report.summary.startswith("Nothing was written")
        assert not (tmp_path / name).exists() and report.metrics["written"] == 0
        assert rbvision.repair_folder(images, **options, output=tmp_path / name, force=True).metrics["written"] == 1
        assert len(list(tmp_path.glob(f"{name}/*/*"))) == 100


@given(st.integers(0, 2**32 - 1))
def test_refilling_leaves_no_cell_empty_and_changes_no_other(seed):
    rng = np.random.default_rng(seed)
    conditions, labels = (rng.random((60, 1)) < 0.2).astype(float), pd.Series(rng.choice(list("abc"), 60))
    weights = pd.Series(rng.random(60) - conditions[:, 0] * (labels == "a"))
    before = weights.groupby(labels).rank(pct=True) > 0.5
    after, cells = refill_cells(conditions, labels, weights, before), [labels, conditions[:, 0]]
    assert after.groupby(cells).any().all()
    assert after[before.groupby(cells).transform("any")].equals(before[before.groupby(cells).transform("any")])


def test_random_selections_seldom_count_as_emptying_a_cell():
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(200):
        groups = pd.DataFrame({"site": rng.geometric(0.3, 100), "light": rng.geometric(0.7, 100)}).astype("str")
        alarms += len(emptied_cells(groups, pd.Series(list("ab") * 50), pd.Series(rng.random(100) < 0.5))) > 0
    assert alarms <= 10


@pytest.mark.parametrize("classes", [("dog", "horse"), ("giraffe", "guitar")])
def test_a_small_set_keeps_its_exceptions(data, classes):
    parts = [("sketch", 0, 28), ("cartoon", 0, 20), ("photo", 0, 8), ("photo", 1, 28), ("art_painting", 1, 20)]
    paths = [
        path
        for style, label, count in [*parts, ("sketch", 1, 8)]
        for path in sorted((data / "images/pacs" / style / classes[label]).iterdir())[:count]
    ]
    colours = np.concatenate(
        [ColourStatistics().run(None, Image.open(path).convert("RGB"))["vectors"] for path in paths]
    )
    for seed in range(2):
        selected = rbvision.repair(colours, np.repeat(classes, 56), seed=seed).selected
        assert np.isin(np.r_[48:56, 104:112], selected).sum() >= 12
