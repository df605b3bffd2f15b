import json
import re
import shlex

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import rbtable
from rbtable.cli import app
from rbtable.representation.job import CHECKS


def fair_frame(seed=0, rows=900):
    random = np.random.default_rng(seed)
    groups = {"gender": ["female", "male"], "region": list("abcde"), "label": ["cook", "pilot", "nurse"]}
    return pd.DataFrame({name: random.choice(values, rows) for name, values in groups.items()})


def warnings_of(report):
    return [finding for finding in report.findings if finding.severity != "info"]


def run(*words):
    return CliRunner().invoke(app, ["audit", *map(str, words)])


@pytest.mark.parametrize("rows", [25, 200, 3000])
def test_data_without_bias_gives_no_warning(rows):
    assert sum(bool(warnings_of(rbtable.audit(fair_frame(seed, rows)))) for seed in range(20)) <= 1


def test_a_wide_table_leads_with_people_and_suggests_weights_that_balance(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(6, size=(3000, 6)), columns=list("abcdef")).assign(sex=["f", "m"] * 1500)
    frame["label"] = rng.random(3000) < 0.15 + 0.3 * (frame["sex"] == "m") + 0.5 * (frame["a"] < 3)
    frame.to_csv("wide.csv", index=False)
    first, second, *_ = rbtable.audit("wide.csv").findings
    assert (first.subject, second.subject) == ("sex", "a")
    assert CliRunner().invoke(app, [*shlex.split(first.command)[1:], "--fail-on", "warn"]).exit_code == 0
    assert rbtable.Report.load("weights").metrics["label_gap_weighted"] < 0.001


def test_one_of_a_kind_is_singular():
    text = repr(rbtable.audit(pd.DataFrame({"sex": ["f"]}), columns=["sex"], reference={"sex": {"f": 0.5, "m": 0.5}}))
    assert "1 row is too few" in text and "has only 1 row," in text and not re.search(r"\b1 rows|1 row are", text)


def test_a_planted_link_with_the_label_leads():
    frame = fair_frame()
    frame = frame.drop(frame.query("gender == 'female' and label == 'pilot'").index[11:])
    expected = (frame["gender"] == "female").sum() * (frame["label"] == "pilot").mean()
    first = rbtable.audit(frame).findings[0]
    assert (first.check, first.subject, first.observed) == ("label_associations", "gender", 11)
    assert "That is 11 of" in first.summary and f"it would be about {expected:.0f}." in first.summary
    assert first.interval[0] < 11 < first.interval[1] and first.examples


@pytest.mark.parametrize(
    ("counts", "severity", "words"),
    [
        ((45, 9, 14, 20), "warn", "less often"),
        ((2700, 2300, 2300, 2700), "info", "Chance does not explain"),
        ((27, 23, 23, 27), "info", "No attribute"),
    ],
)
def test_a_link_with_the_label_is_judged_by_its_size_and_its_certainty(counts, severity, words):
    cells = pd.DataFrame({"gender": ["male", "female"] * 2, "label": ["pilot", "pilot", "nurse", "nurse"]})
    findings = rbtable.audit(cells.loc[cells.index.repeat(counts)]).findings
    (link,) = [finding for finding in findings if finding.check == "label_associations"]
    assert link.severity == severity and words in link.summary


def test_a_planted_gap_warns_unless_it_is_impossible():
    frame = fair_frame().query("not (gender == 'male' and region == 'c')")
    gaps = [finding for finding in warnings_of(rbtable.audit(frame)) if finding.check == "coverage"]
    assert "gender = male and region = c" in gaps[0].summary
    ruled = rbtable.audit(frame, impossible=[{"gender": "male", "region": "c"}])
    assert "coverage" not in [finding.check for finding in warnings_of(ruled)]
    assert ruled.tables["uncovered"].query("gender == 'male' and region == 'c'").empty


def test_a_combination_that_occurs_is_not_taken_for_impossible(tmp_path):
    frame = fair_frame()
    rare = frame.drop(frame.query("gender == 'male' and region == 'c'").index[2:])
    rare.to_csv(path := tmp_path / "rare.csv", index=False)
    (gap,) = [finding for finding in warnings_of(rbtable.audit(path)) if finding.check == "coverage"]
    assert "--impossible" not in gap.command
    ruled = rbtable.audit(rare, impossible=[{"gender": "male", "region": "c"}])
    assert [finding.observed for finding in warnings_of(ruled) if finding.check == "coverage"] == [2]


def test_a_repeated_option_adds_to_the_first(tmp_path):
    fair_frame().to_csv(tmp_path / "t.csv", index=False)
    words = ["audit", tmp_path / "t.csv", "--columns", "gender", "--columns", "region", "--out", tmp_path / "out"]
    assert CliRunner().invoke(app, list(map(str, words))).exit_code == 0
    assert rbtable.Report.load(tmp_path / "out").settings["columns"] == ["gender", "region"]


def test_a_reference_replaces_equal_shares_and_names_absent_groups(tmp_path):
    frame = pd.DataFrame({"Gender": ["female"] * 100 + ["male"] * 900})
    assert rbtable.audit(frame).findings[0].severity == "fail"
    assert not warnings_of(rbtable.audit(frame, reference={"gender": {"Female": 1, "Male": 9}}))
    (tmp_path / "ref.csv").write_text("Attribute;Group;Share\ngender;female;9,5%\n;male;85,5%\n;other;5%\n")
    first = rbtable.audit(frame, reference=tmp_path / "ref.csv").findings[0]
    assert (first.observed, first.expected) == (0, pytest.approx(0.05)) and "other" in first.summary
    with pytest.raises(rbtable.InputError, match="no share for 'male'"):
        rbtable.audit(frame, reference={"gender": {"female": 1, "men": 1}})


def test_numbers_fall_into_the_references_bands():
    report = rbtable.audit(
        pd.DataFrame({"age": [5, 17.5, 18, 64, 65, 90]}), reference={"age": {"under 18": 1, "18-64": 1, "65+": 1}}
    )
    assert report.tables["shares"].set_index("group")["count"].to_dict() == {"under 18": 2, "18-64": 2, "65+": 2}


def test_numbers_are_binned_and_ids_and_text_left_out():
    frame = fair_frame(rows=200).assign(
        age=np.arange(200) % 40 + 20,
        serial=range(200),
        photo=[f"{i}.jpg" for i in range(200)],
        remark=[f"a remark on row number {i}" for i in range(200)],
    )
    report = rbtable.audit(frame)
    ages = report.tables["shares"].query("attribute == 'age'")
    assert list(ages["group"]) == ["20 to 29", "30 to 39", "40 to 49", "50 to 59"] and set(ages["count"]) == {50}
    assert list(report.tables["uncovered"]) == ["gender", "region", "label", "age", "count"]
    assert [s.check for s in report.skipped] == ["column serial", "column photo", "column remark"]


def test_ranges_that_became_dates_are_named():
    report = rbtable.audit(pd.DataFrame({"age": ["0-2", "9-Mar", "20-29"] * 30}))
    assert "spreadsheet" in warnings_of(report)[0].summary


def test_the_command_writes_its_files_and_gates(tmp_path):
    table, out = tmp_path / "it's.csv", tmp_path / "out"
    pd.DataFrame({"count": ["=a"] * 95 + ["b"] * 5, "g": ["x", "y"] * 50}).to_csv(table, index=False)
    assert run(table, "--out", out, "--threshold", 10).exit_code == 0
    assert (out / "uncovered.csv").read_text().splitlines() == ["count_,g,count", "b,*,5"]
    first = json.loads((out / "report.json").read_text())["findings"][0]
    assert shlex.split(first["command"])[:3] == ["rbtable", "audit", str(table)]
    gated = run(table, "--out", out, "--fail-on", "warn", "--quiet")
    assert (gated.exit_code, gated.output) == (1, "")
    assert run(table, "--out", out, "--columns", "G", "--fail-on", "warn").exit_code == 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--columns", "nope"], "gender, region and label"),
        (["--threshold", "0"], "1 or more"),
        (["--method", "magic"], "deep-diver"),
        (["--checks", "magic"], "shares, label_associations, coverage"),
        (["--impossible", "gender=cat"], "female and male"),
        (["--impossible", "gender"], "Write it as"),
        (["--reference", "absent.csv"], "absent.csv"),
    ],
)
def test_bad_input_exits_2_with_one_message(tmp_path, options, cause):
    fair_frame().to_csv(tmp_path / "t.csv", index=False)
    result = run(tmp_path / "t.csv", "--out", tmp_path / "out", *options)
    assert (result.exit_code, len(result.output.splitlines())) == (2, 1) and cause in result.output
    assert not (tmp_path / "out").exists()


def skewed_file(folder):
    fair_frame().query("not (gender == 'male' and region == 'c')").to_csv(folder / "t.csv", index=False)
    return folder / "t.csv"


@pytest.mark.parametrize("name", CHECKS)
def test_a_check_gives_the_same_results_alone_as_among_the_others(name, tmp_path):
    frame = pd.read_csv(skewed_file(tmp_path))
    frame["batch"] = frame.index % 2
    whole, alone, others = (
        rbtable.audit(frame, by="batch", **option) for option in ({}, {"checks": name}, {"skip": [name]})
    )
    assert name in {finding.check for finding in alone.findings} - {finding.check for finding in others.findings}
    assert set(alone.findings) | set(others.findings) == set(whole.findings)
    assert alone.tables.keys().isdisjoint(others.tables) and alone.metrics | others.metrics == whole.metrics
    assert [skipped.check for skipped in others.skipped] == [name]
    assert (alone.settings["checks"], others.settings["skip"]) == (name, name) and "checks" not in whole.settings
    assert name in CliRunner().invoke(app, ["audit", "--help"]).output


def test_a_suggested_audit_keeps_the_selection_and_a_dropped_check_fails_a_diff(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert run(skewed_file(tmp_path), "--checks", "Coverage,shares", "--skip", "shares", "--out", "out").exit_code == 0
    report = rbtable.Report.load("out")
    assert CliRunner().invoke(app, shlex.split(report.findings[0].command)[1:]).exit_code == 0
    assert sorted(rbtable.Report.load("next-audit").tables) == [
        "attribute_pairs",
        "collect",
        "missing_pairs",
        "uncovered",
    ]
    (dropped,) = warnings_of(rbtable.diff(rbtable.audit("t.csv"), report))
    assert "label_associations, shares" in dropped.summary


def test_a_users_check_sees_aligned_columns_and_groups(tmp_path):
    (tmp_path / "t.csv").write_text("People\n\nid,sex,age\n007,F,12\n\n008,f,40\n009,m,9\n")

    def minors(context):
        counts = context.groups["sex"][context.frame["age"].astype(int) < 18].value_counts()
        context.tables["minors"] = counts
        yield rbtable.Finding("minors", "fail", "Minors.", observed=counts.sum(), examples=[context.frame["id"][0]])

    rbtable.audit(tmp_path / "t.csv", columns=["sex"], checks=[minors]).save(tmp_path / "out")
    report = rbtable.Report.load(tmp_path / "out")
    assert report.findings[0] == rbtable.Finding("minors", "fail", "Minors.", observed=2, examples=("007",))
    assert report.tables["minors"].to_numpy().tolist() == [["F", 1], ["m", 1]] and "shares" in report.tables
