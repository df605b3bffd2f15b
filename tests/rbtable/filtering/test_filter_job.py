import shlex

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import rbtable
from rbtable.cli import app


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"sex": rng.choice(["female", "male"], 1200), "race": rng.choice(["a", "b", "c"], 1200)})
    return frame.assign(
        quality=rng.normal(50 + 12 * (frame["sex"] == "male"), 10).round(1), words=rng.integers(100, size=1200)
    )


def warnings(report):
    return [finding for finding in report.findings if finding.severity != "info"]


def test_adult_has_the_loosenings_and_the_range_that_a_database_confirmed(data):
    adult = pd.read_csv(data / "tables/adult/adult.csv")
    where, wanted = (
        "hours-per-week >= 45 AND education-num >= 13 and age >= 40",
        {"sex=female": 600, "sex=female,race=Black": 50},
    )
    filters = rbtable.audit_filter(adult, where, columns=["sex"], at_least=wanted).tables["filters"]
    assert len(filters) == 9 and filters["rows"][0] == len(adult.query(filters["where"][0])) == 4026
    filters = rbtable.audit_filter(
        adult, "40 <= hours-per-week <= 60", columns=["sex"], at_least="sex=female:30%"
    ).tables["filters"]
    assert filters["where"].tolist() == ["`hours-per-week` >= 32 and `hours-per-week` <= 60"]


def test_the_command_blames_the_condition_and_its_advice_clears_the_warning(people, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people.to_csv("people.csv", index=False, sep=";", decimal=",")
    result = CliRunner().invoke(
        app, ["filter", "people.csv", "--where", "quality >= 55 and words >= 20", "--out", "out", "--fail-on", "warn"]
    )
    report, is_kept = rbtable.Report.load("out"), people.eval("quality >= 55 and words >= 20")
    assert result.exit_code == 1 and [finding.subject for finding in warnings(report)] == ["sex"]
    assert "quality >= 55 makes the largest gap" in report.findings[0].summary
    assert report.tables["kept"].query("attribute == 'sex'")["rate"].tolist() == pytest.approx(
        is_kept.groupby(people["sex"]).mean().tolist()
    )
    curve = report.tables["curves"].query("condition == 'quality >= 55' and group == 'female'")
    women = people.query("sex == 'female'")
    assert curve["rate"].tolist() == pytest.approx(
        [women.eval(f"quality >= {x} and words >= 20").mean() for x in curve["threshold"]]
    )
    assert CliRunner().invoke(app, shlex.split(report.findings[1].command)[1:]).exit_code == 0
    rates = rbtable.Report.load("next-filter").tables["kept"].set_index("group")["rate"]
    assert rates["female"] >= 0.8 * rates["male"] and not rbtable.Report.load("next-filter").reaches("warn")


def test_the_suggested_range_leaves_a_margin_to_the_warning():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"sex": ["f", "m"] * 5000, "score": rng.normal([0, 0.34] * 5000).round(2)})

    def ratio(where):
        rates = frame.eval(where).groupby(frame["sex"]).mean()
        return rates["f"] / rates["m"]

    report = rbtable.audit_filter(frame, "score >= 0")
    suggested = report.tables["filters"]["where"][0]
    assert 0.75 < ratio("score >= 0") < 0.8 and ratio(suggested) >= 0.9
    assert suggested in report.findings[0].action and 0.25 < frame.eval(suggested).mean() < 0.8


def test_a_range_that_gives_up_the_filter_is_not_recommended(tmp_path):
    pd.DataFrame({"sex": ["f", "m"] * 200, "score": [1, 2] * 200}).to_csv(tmp_path / "rows.csv", index=False)
    dropped, other = rbtable.audit_filter(tmp_path / "rows.csv", "score >= 2").findings[:2]
    assert "would change too much" in other.summary and "quotas" in dropped.action
    assert dropped.command is other.command is None


def test_an_intersection_is_found_and_a_random_filter_is_quiet(people):
    chance = np.random.default_rng(1).random(len(people))
    is_hit = people.eval("sex == 'female' and race == 'a'")
    assert not warnings(rbtable.audit_filter(people.assign(ok=chance < 0.6), kept="ok"))
    report = rbtable.audit_filter(
        people.assign(ok=np.where(chance < 0.6 - 0.3 * is_hit, "yes", "No")), kept="ok", columns=["sex", "race"]
    )
    assert any("sex = female and race = a" in finding.summary for finding in warnings(report))


def test_quotas_come_as_rows_and_as_a_filter(people):
    people["quality"] += np.arange(len(people)) * 1e-5
    report = rbtable.audit_filter(
        people, "words > 5", rank_by="quality", top_k=100, at_least=["sex=female:40%", "race=a:50"]
    )
    top = people.iloc[report.tables["top"]["row"]]
    assert (len(top), (top["sex"] == "female").sum(), (top["race"] == "a").sum()) == (100, 40, 50)
    assert set(people.query(report.tables["filters"]["where"][0]).index) == set(top.index)


def test_a_blocklist_drops_the_texts_about_a_group():
    texts = [
        "My gay friend cooks.",
        "She is gay, and sings.",
        "He sings a nosegay song.",
        "She cooks.",
        "What a DARN\nmess.",
    ]
    corpus = pd.DataFrame({"text": [f"{text} Day {day}." for day in range(30) for text in texts]})
    report = rbtable.audit_filter(corpus, "words >= 3", blocklist=["gay", "darn mess", "a+b"])
    assert report.metrics["kept"] == 60 and report.metrics["keep_rate[mentioned_sexual_orientation=gay]"] == 0
    assert any("“gay” (60)" in finding.summary for finding in warnings(report))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"where": "quality >="}, "ends where it needs a value"),
        ({"where": "quality => 5"}, "has '=>' where it needs one of"),
        ({"where": "__import__('os').getpid() > 0"}, "can only compare columns"),
        ({"where": "sex > 5"}, "sex is not a column of numbers"),
        ({"where": "quality > high"}, "no number"),
        ({"where": "(quality > 5"}, r"needs '\)'"),
        ({"where": "race == 'a"}, "not closed"),
        ({"where": "height > 5"}, "no column 'height'"),
        ({"where": "(" * 99}, "nested"),
        ({"kept": "race"}, "not a column of flags"),
        ({}, "no filter"),
        (
            {"where": "words > 50 and race == a", "at_least": "sex=female:500"},
            "No loosening keeps 500 with sex = female",
        ),
        ({"where": "words > 50", "at_least": "sex=female:99%,"}, "does not end in a count"),
        ({"rank_by": "words", "top_k": 10, "at_least": "sex=female:11"}, "No top 10"),
    ],
)
def test_bad_input_names_its_cause(people, options, cause):
    with pytest.raises(rbtable.InputError, match=cause):
        rbtable.audit_filter(people, **options)


def test_flags_equal_their_numbers_and_long_ids_are_exact():
    frame = pd.DataFrame({"g": list("abab"), "ok": [True, False] * 2, "bit": [1, 0] * 2, "big": 10**18 + np.arange(4)})
    filters = "ok == 1", "bit == True", "big == 1000000000000000001"
    assert [rbtable.audit_filter(frame, where, columns=["g"]).metrics["kept"] for where in filters] == [2, 2, 1]


def test_a_range_that_is_another_filter_is_not_recommended(people):
    finding = rbtable.audit_filter(people, "quality >= 55", at_least="sex=female:80%").findings[1]
    assert finding.summary.startswith("No small change") and finding.severity == "warn"
