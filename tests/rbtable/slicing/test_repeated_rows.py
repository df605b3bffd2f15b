import numpy as np
import pandas as pd
import pytest

import rbtable


def results(seed, rows=300, female_error=0.2):
    rng = np.random.default_rng(seed)
    groups = {"sex": ["female", "male"], "region": list("abcd"), "plan": list("xyz")}
    frame = pd.DataFrame({name: rng.choice(values, rows) for name, values in groups.items()})
    return frame.assign(error=rng.random(rows) < np.where(frame["sex"] == "female", female_error, 0.2))


def repeats(report):
    return [finding for finding in report.findings if finding.subject == "repeats"]


FORMS = {
    "whole rows": lambda frame: pd.concat([frame] * 5),
    "ids": lambda frame: pd.concat([frame.assign(user_id=range(len(frame)))] * 5),
    "oversampled texts": lambda frame: frame.assign(
        text=[f"this is the text of row {number}" for number in range(len(frame))]
    ).sample(frac=5, replace=True, random_state=0),
}


@pytest.mark.parametrize("form", FORMS)
def test_repeats_are_named_and_raise_no_slice_but_hide_no_real_one(form):
    reports = [rbtable.audit_slices(FORMS[form](results(seed))) for seed in range(6)]
    assert sum(report.reaches("warn") for report in reports) <= 1
    assert all(repeats(report)[0].observed == pytest.approx(300, abs=6) for report in reports)
    planted = rbtable.audit_slices(FORMS[form](results(0, female_error=0.6)))
    assert planted.tables["slices"]["slice"][0] == "sex = female"
    page = planted.to_html()
    assert page.index("not independent") < page.index("worse where sex = female")


def test_rows_that_are_equal_by_chance_or_by_design_are_no_repeats(data):
    designed = pd.DataFrame(
        [(group, error < 10) for group in "abcdefgh" for error in range(100)], columns=["g", "error"]
    )
    adult = pd.read_csv(next((data / "tables/adult").glob("*.csv*")), nrows=8000)
    for frame in (results(0, 5000), designed, adult.assign(error=adult.pop("income").str.startswith(">"))):
        assert not repeats(rbtable.audit_slices(frame, max_level=1))


def test_row_numbers_that_restart_are_no_repeats(tmp_path):
    pd.concat([results(0), results(1)]).to_csv(tmp_path / "joined.csv")
    assert not repeats(rbtable.audit_slices(tmp_path / "joined.csv"))
