import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rbtable

BANDS = ["20-29", "30-39", "40-49", "50-59", "60-69", "70+"]


def people(seed, rows=400):
    rng = np.random.default_rng(seed)
    ages = rng.choice(BANDS, rows, p=[0.35, 0.3, 0.2, 0.06, 0.05, 0.04])
    return pd.DataFrame({"age": ages, "gender": rng.choice(["female", "male"], rows)})


def without_older_women(frame, left=0):
    return frame.drop(frame.query("gender == 'female' and age >= '50'").index[left:])


def gaps(report):
    return [finding for finding in report.findings if finding.check == "coverage" and finding.severity != "info"]


def test_neighbouring_bands_are_pooled_and_the_finding_names_the_cell():
    frame = without_older_women(people(0), left=1)
    report, men = rbtable.audit(frame), len(frame.query("gender == 'male' and age >= '50'"))
    (gap,) = gaps(report)
    assert gap.summary.startswith(f"Women aged 50 or older are nearly missing: 1 row, against {men} for men.")
    assert "--impossible" not in gap.action
    table = pd.crosstab(frame["gender"], frame["age"] < "50")
    (cell,) = report.tables["missing_pairs"].itertuples()
    assert cell.expected == pytest.approx(stats.contingency.expected_freq(table)[0, 0])
    tests = cell.p_adjusted / stats.fisher_exact(table, alternative="less").pvalue
    assert tests == pytest.approx(round(tests)) and 12 <= tests <= 24
    assert report.tables["collect"].iloc[0]["gender"] == "female"


def test_planted_gaps_are_found_and_independent_columns_rarely_warn():
    assert sum(bool(gaps(rbtable.audit(without_older_women(people(seed, 200))))) for seed in range(20)) >= 18
    assert sum(bool(gaps(rbtable.audit(people(seed, 200), checks="coverage"))) for seed in range(40)) <= 2


def test_a_gap_above_the_threshold_is_found_and_the_plan_closes_it():
    frame = without_older_women(people(1, 20_000), left=150)
    report = rbtable.audit(frame)
    assert gaps(report)[0].observed == 150 and report.tables["uncovered"].empty
    plan = report.tables["collect"]
    assert not gaps(rbtable.audit(pd.concat([frame, plan.loc[plan.index.repeat(plan["count"]), list(frame)]])))


def test_a_column_that_follows_from_another_is_no_gap():
    city = np.random.default_rng(0).choice(list("abcdef"), 900)
    assert not gaps(rbtable.audit(pd.DataFrame({"city": city, "country": np.where(city < "d", "x", "y")})))


def test_an_impossible_cell_makes_no_other_cell_look_rare():
    cells = pd.DataFrame(
        [("a", "x", 0), ("a", "y", 100), ("b", "x", 900), ("b", "y", 60), ("c", "x", 900), ("c", "y", 60)]
    )
    frame = cells.loc[cells.index.repeat(cells[2]), [0, 1]].set_axis(["kind", "state"], axis=1)
    assert gaps(rbtable.audit(frame))
    assert not gaps(rbtable.audit(frame, impossible=[{"kind": "a", "state": "x"}]))


def test_rows_of_one_id_count_once():
    alarms = 0
    for seed in range(10):
        frame = people(seed, 120).assign(person_id=[f"p{number}" for number in range(120)])
        alarms += rbtable.audit(pd.concat([frame] * 8)).reaches("warn")
    assert alarms <= 1


def test_ages_in_years_show_a_gap_that_bins_of_equal_size_would_hide():
    rng = np.random.default_rng(0)
    young = pd.DataFrame({"sex": rng.choice(["Female", "Male"], 2000), "age": rng.integers(20, 50, 2000)})
    frame = pd.concat([young, pd.DataFrame({"sex": "Male", "age": [*rng.integers(50, 80, 100), 999, -1]})])
    report = rbtable.audit(frame)
    assert gaps(report)[0].summary.startswith("Women aged 50 or older are missing: 0 rows, against 100 for men.")
    assert report.tables["collect"].iloc[:, :2].to_numpy().tolist() == [["Female", "50 or older"]]
    assert set(rbtable.audit(young).tables["collect"]["age"]) == {"50 or older"}


def test_the_plan_fills_a_gap_among_few_children():
    report = rbtable.audit(pd.concat([people(0, 1000), pd.DataFrame({"age": ["10-19"] * 60, "gender": "male"})]))
    assert gaps(report)[0].summary.startswith("Girls aged 10-19") and "leaves out" not in repr(report)
    assert report.tables["collect"].iloc[0].tolist()[:2] == ["10-19", "female"]


def test_a_recoded_column_adds_no_finding():
    frame = without_older_women(people(0))
    recoded = frame.assign(gender_code=frame["gender"] == "male", band=frame["age"].map(BANDS.index).map("b{}".format))
    assert len(gaps(rbtable.audit(recoded))) == 1


def test_a_pair_that_only_just_passes_its_test_is_not_new_to_the_gate():
    def report(rare):
        cells = [("a", "x")] * rare + [("a", "y")] * 60 + [("b", "x")] * 40 + [("b", "y")] * 40 + [("c", "y")] * 40
        return rbtable.audit(pd.DataFrame(cells + [("c", "x")] * 40, columns=["kind", "state"]), checks="coverage")

    assert not gaps(report(16)) and gaps(report(12)) and not rbtable.diff(report(16), report(12)).reaches("warn")
    assert rbtable.diff(report(60), report(2)).reaches("warn")
    without_pair_tests = report(12)
    without_pair_tests.findings.remove(gaps(without_pair_tests)[0])
    del without_pair_tests.tables["attribute_pairs"]
    assert not rbtable.diff(without_pair_tests, report(12)).reaches("warn")
