"""What is made from saved reports: their differences, and a datasheet."""

import json

import mlcroissant
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from huggingface_hub import DatasetCard
from markdown_it import MarkdownIt
from typer.testing import CliRunner

import rbgraph
import rbtable
import rbtext
from rbtable.cli import app


def people(seed, women=0.3, rows=2000, label_skew=0.2, regions=("north", "south", "west")):
    rng = np.random.default_rng(seed)
    woman = rng.random(rows) < women
    return pd.DataFrame(
        {
            "sex": np.where(woman, "female", "male"),
            "region": rng.choice(regions, rows),
            "label": rng.random(rows) < 0.5 - label_skew * (woman - women),
        }
    )


def changes(old, new):
    report = rbtable.diff(rbtable.audit(old), rbtable.audit(new))
    return {(one.check, one.subject) for one in report.findings if one.check in ("worse", "better")}


def test_new_samples_of_one_population_are_no_change():
    assert not any(
        changes(people(seed), people(seed + 50, rows=rows)) for seed in range(4) for rows in (300, 2000, 20_000)
    )


def test_a_planted_change_is_found_in_its_direction():
    assert changes(people(0, label_skew=0), people(1, women=0.15, label_skew=0)) == {("worse", "sex")}
    assert changes(people(1, women=0.15, label_skew=0), people(0, label_skew=0)) == {("better", "sex")}
    assert changes(people(0, 0.5, label_skew=0), people(1, 0.5, label_skew=0.35)) == {("worse", "sex")}
    assert changes(people(1, 0.5, label_skew=0.35), people(0, 0.5, label_skew=0)) == {("better", "sex")}
    assert ("worse", "region") in changes(people(0), people(1, regions=("north", "South")))


def test_losing_rows_of_a_group_changes_its_share_and_not_its_tie_to_the_label():
    old = people(0, 0.5, 20_000, label_skew=0.5)
    report = rbtable.diff(rbtable.audit(old), rbtable.audit(old[(old["sex"] == "male") | (old.index % 4 == 0)]))
    assert set(report.tables["groups"].query("verdict != 'no clear change'")["measure"]) == {"share"}


def test_a_model_is_judged_by_its_rates_and_not_by_the_order_of_its_slices():
    def report(seed, female, male):
        frame = people(seed, rows=4000).drop(columns="label")
        return rbtable.audit_slices(
            frame.assign(
                error=np.random.default_rng(seed + 9).random(4000) < np.where(frame["sex"] == "male", male, female)
            )
        )

    old = report(0, 0.2, 0.05)
    assert not any(rbtable.diff(old, report(seed, 0.2, 0.05)).reaches("warn") for seed in range(1, 5))
    for rates, verdicts in (((0.45, 0.45), [1, 0]), ((0.05, 0.05), [0, 1])):
        assert list(rbtable.diff(old, report(1, *rates)).metrics.values()) == verdicts


def test_more_gaps_are_worse():
    grid = pd.DataFrame([(f"a{a}", f"b{b}") for a in range(12) for b in range(12)] * 30, columns=["a", "b"])
    diagonal = grid["a"].str[1:] == grid["b"].str[1:]
    assert changes(grid[~diagonal | (grid["a"] != "a0")], grid[~diagonal]) == {("worse", "gaps")}


def test_the_gate_fails_only_on_a_change_for_the_worse_or_a_dropped_check(tmp_path):
    versions = {
        "old": people(0),
        "same": people(1),
        "worse": people(1, women=0.1),
        "narrow": people(1).drop(columns="sex"),
    }
    for name, frame in versions.items():
        rbtable.audit(frame).save(tmp_path / name)
    rbtable.weigh_table(people(0)).save(tmp_path / "other")

    def status(name, out="diff"):
        return (
            CliRunner()
            .invoke(
                app,
                [
                    "diff",
                    str(tmp_path / "old"),
                    str(tmp_path / name),
                    "--out",
                    str(tmp_path / out),
                    "--fail-on",
                    "warn",
                ],
            )
            .exit_code
        )

    assert [status(name) for name in ("old", "same", "worse", "narrow", "other", "absent")] == [0, 0, 1, 1, 2, 2]
    assert status("same", out="same") == 2
    assert "share[sex=female]" in set(rbtable.Report.load(tmp_path / "diff").tables["metrics"]["metric"])


def test_a_datasheet_is_a_hub_card_in_which_users_text_stays_text():
    nasty = "<b>x</b> | [a](http://b.c) *y* {{z}}"
    frame = people(0).replace("west", nasty).assign(sex=lambda one: one["sex"].mask(one.index < 100))
    sheet = rbtable.datasheet(rbtable.audit(frame), name='My: "data"\n---')
    card = DatasetCard(sheet.markdown)
    assert card.data.to_dict() == {"pretty_name": 'My: "data" ---', "size_categories": ["1K<n<10K"]}
    html = MarkdownIt().enable("table").render(card.text)
    assert "<td>&lt;b&gt;x&lt;/b&gt; | [a](http://b.c) *y* {{z}}</td>" in html and "<a " not in html
    assert f"| sex | female | {(frame['sex'] == 'female').sum()} |" in card.text
    assert "[More Information Needed]" in card.text and "no statement of legal compliance" in card.text
    assert any("female is under-represented" in text for text in sheet.croissant["rai:dataBiases"])
    assert "sex (5.0%)" in sheet.croissant["rai:dataCollectionMissingData"]


@pytest.mark.parametrize(
    ("audit", "measured"),
    [
        (lambda: rbtext.audit(["He ran home."] * 90 + ["She ran home."] * 10, quiet=True), "| female | 10 | 10% |"),
        (lambda: rbgraph.audit(nx.karate_club_graph(), "club"), "within a group, against"),
        (lambda: rbtable.weigh_table(people(0)), "as much information as"),
    ],
)
def test_any_report_gives_a_datasheet_and_equals_itself(audit, measured):
    report = audit()
    assert measured in rbtable.datasheet(report).markdown
    assert not rbtable.diff(report, report).reaches("warn")


def test_a_filled_in_datasheet_is_kept_and_names_no_folder(tmp_path):
    (tmp_path / "t.csv").write_text("People\n\n" + people(0).to_csv(index=False))
    rbtable.audit(tmp_path / "t.csv").save(tmp_path / "audit")
    command = ["datasheet", str(tmp_path / "audit"), "--out", str(tmp_path / "card")]
    assert CliRunner().invoke(app, command).exit_code == 0
    text = (tmp_path / "card/datasheet.md").read_text()
    assert "line of t.csv" in text and tmp_path.name not in text
    (tmp_path / "card/datasheet.md").write_text("answers")
    assert CliRunner().invoke(app, command).exit_code == 0
    assert (tmp_path / "card/datasheet.kept-1.md").read_text() == "answers"
    assert json.loads((tmp_path / "card/croissant.json").read_text())["name"] == "t.csv"


@pytest.mark.parametrize("name", [None, 'My "data", 2nd édition'])
def test_the_croissant_file_is_valid_by_itself(name, tmp_path, caplog):
    sheet = rbtable.datasheet(rbtable.audit(people(0)), name=name)
    sheet.save(tmp_path)
    metadata = mlcroissant.Dataset(tmp_path / "croissant.json").metadata
    assert metadata.name == (name or "this data set") and "not standard" not in caplog.text
    assert sorted(metadata.data_biases) == sorted(sheet.croissant["rai:dataBiases"])


def aged(seed, rows=1000):
    rng = np.random.default_rng(seed)
    return pd.DataFrame({"sex": rng.choice(["female", "male"], rows), "age": rng.integers(0, 80, rows)})


@pytest.mark.parametrize("in_bands", [False, True])
def test_an_age_group_that_vanishes_is_worse_and_one_that_is_filled_in_is_not(in_bands):
    def change(old, new):
        write = (lambda age: f"{age // 10 * 10}-{age // 10 * 10 + 9}") if in_bands else int
        return changes(*(frame.assign(age=frame["age"].map(write)) for frame in (old, new)))

    assert change(aged(0), aged(1).query("age >= 20")) == {("worse", "age")}
    assert change(aged(0), aged(1)) == set()
    young = aged(0).query("age < 50")
    assert {verdict for verdict, _ in change(young, pd.concat([young, aged(1).query("age >= 50")]))} == {"better"}
    assert ("worse", "sex and age") in change(aged(0), aged(1).query("age < 60 or sex == 'male'")) or not in_bands


def test_a_large_group_that_vanishes_is_worse():
    regions = ("a", "a", "a", "a", "b", "c", "d", "e")
    old, new = rbtable.audit(people(0, regions=regions)), rbtable.audit(people(1, regions=regions[4:]))
    assert rbtable.diff(old, new).tables["groups"].query("group == 'a'")["verdict"].iloc[0] == "worse"


def test_a_combination_that_the_old_data_had_is_not_called_impossible(tmp_path):
    people(1).query("sex != 'female' or region != 'west'").to_csv(tmp_path / "new.csv", index=False)
    new = rbtable.audit(tmp_path / "new.csv")
    assert any("--impossible" in (finding.command or "") for finding in new.findings)
    report = rbtable.diff(rbtable.audit(people(0)), new)
    assert any("sex = female and region = west" in finding.summary for finding in report.findings)
    assert "--impossible" not in report.to_html()


def test_losing_an_age_group_is_not_called_better_nor_regaining_it_worse():
    rng = np.random.default_rng(0)
    whole = pd.DataFrame(
        {"sex": ["f", "m"] * 1000, "age": rng.integers(20, 70, 2000), "race": ["a"] * 1990 + [*"bc"] * 5}
    )
    full, cut = rbtable.audit(whole), rbtable.audit(whole.query("sex == 'm' or age < 50"))
    assert rbtable.diff(full, cut).metrics["better"] == rbtable.diff(cut, full).metrics["worse"] == 0


@pytest.mark.parametrize(("group", "worse"), [("a", 1), ("b", 0)])
def test_a_reworded_finding_is_compared_if_it_names_the_same_group(group, worse):
    old = rbtable.Finding("degree", "warn", "side = a is more often isolated.", "side", 0.2, 0.1, (0.19, 0.21))
    new = rbtable.Finding("degree", "warn", f"Nodes with side = {group} lack edges.", "side", 0.4, 0.1, (0.39, 0.41))
    assert (
        rbtable.diff(*(rbtable.Report("Graph audit", findings=[one]) for one in (old, new))).metrics["worse"] == worse
    )
