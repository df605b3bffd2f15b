"""Tailoring, synthetic rows, sample sizes, joined tables and count labels."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rbtable
from rbtable.reports.count_label import count_label

SHARES = {"a": {"f": 0.2, "m": 0.8}, "b": {"f": 0.4, "m": 0.6}, "c": {"f": 0.05, "m": 0.95}}


@pytest.mark.parametrize(("shares", "limit"), [(SHARES, 1.1), (None, 1.3)])
def test_tailoring_costs_little_more_than_the_bound(shares, limit):
    rng, planner = (
        np.random.default_rng(0),
        rbtable.SourcePlanner({"f": 1000, "m": 500}, dict.fromkeys(SHARES, 1), shares),
    )
    kept = 0
    while (source := planner.next_source()) is not None:
        kept += sum(planner.record(source, "f" if draw < SHARES[source]["f"] else "m") for draw in rng.random(25))
    assert kept == 1500 and planner.spent < limit * 1000 / 0.4


@pytest.mark.parametrize(("share", "answer"), [(0.3, True), (0.6, False)])
def test_feasibility_is_undecided_at_first_and_never_wrong(share, answer):
    rng, planner, answers = (
        np.random.default_rng(0),
        rbtable.SourcePlanner({"f": 1, "m": 1}, dict.fromkeys(SHARES, 1)),
        [],
    )
    for _ in range(12):
        answers.append(planner.can_reach({"f": share}))
        for source, shares in SHARES.items():
            for draw in rng.random(200):
                planner.record(source, "f" if draw < shares["f"] else "m")
    assert answers[0] is None and answers[-1] is answer and (not answer) not in answers
    assert rbtable.SourcePlanner({"f": 1}, dict.fromkeys(SHARES, 1), SHARES).can_reach({"f": share}) is answer


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"sex": ["f"] * 15 + ["m"] * 85, "hired": np.arange(100) % 3 > 0, "x": rng.normal(size=100)})
    return frame.assign(y=2 * frame["x"] + 10 * (frame["sex"] == "f"), role=rng.choice(["husband", "other"], 100))


def test_smote_fills_the_cells_between_their_own_rows_and_is_no_coverage(people):
    result = rbtable.synthetic_rows(people, "sex", label="hired")
    new = result[result["synthetic"] == "smote"]
    assert (
        result[:100].drop(columns="synthetic").equals(people) and result.groupby(["sex", "hired"]).size().nunique() == 1
    )
    assert (
        new["y"].to_numpy() == pytest.approx(2 * new["x"] + 10 * (new["sex"] == "f"))
        and not new["x"].isin(people["x"]).all()
    )
    report = rbtable.audit(result[["sex", "role", "synthetic"]])
    assert report.metrics["share[sex=f]"] == 0.5 and report.tables["uncovered"].values.tolist() == [["f", "*", 15]]


def test_counterfactual_rows_make_the_label_independent_and_respect_what_is_impossible(people):
    rates = rbtable.synthetic_rows(people, "sex", method="counterfactual").groupby("sex")["hired"].mean()
    assert rates["f"] == rates["m"]
    new = rbtable.synthetic_rows(
        people, "sex", method="counterfactual", size=30, impossible=[{"sex": "F", "role": "husband"}]
    )[100:]
    assert len(new) == 30 and new.query("sex == 'f' and role == 'husband'").empty


def test_the_small_group_ranks_first_by_sample_complexity(people):
    table = rbtable.sample_complexity(people.assign(hired=people["x"] > 0), "hired", "sex")
    assert table["sex"].tolist() == ["f", "m"] and table["rows_to_measure"].tolist() == [877, 877]


@settings(derandomize=True, deadline=None, max_examples=10)
@given(st.integers(0, 10**6))
@pytest.mark.filterwarnings("ignore:.*match nothing")
def test_gaps_in_a_join_equal_those_of_the_built_join(seed):
    rng = np.random.default_rng(seed)

    def groups(size):
        return pd.Categorical(rng.choice(list("abc"), size), list("abc"))

    users, items = (
        pd.DataFrame({"user": range(9), "g": groups(9)}),
        pd.DataFrame({"item": rng.integers(6, size=9), "h": groups(9)}),
    )
    links = pd.DataFrame({"user": rng.integers(11, size=60), "item": rng.integers(6, size=60), "i": groups(60)})
    expected = rbtable.uncovered_patterns(users.merge(links).merge(items)[["g", "i", "h"]], 6)
    assert rbtable.uncovered_in_join([users, links, items], ["g", "i", "h"], 6).equals(expected)


def test_unmatched_keys_are_counted():
    with pytest.warns(UserWarning, match="2 rows of table 2 and 1 of those before it match nothing by k"):
        rbtable.uncovered_in_join([pd.DataFrame({"k": [1, 2], "g": "a"}), pd.DataFrame({"k": [1, 3, 3]})], ["g"])


def test_the_count_label_is_the_best_of_all_subsets_and_reaches_the_datasheet():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(3, size=(500, 4)), columns=list("abcd"))
    frame = frame.assign(d=(frame["b"] + (rng.random(500) < 0.004)) % 3).astype("str")
    truth = frame.groupby(list(frame)).transform("size")

    def error(names):
        counts = frame.groupby(list(names)).transform("size") if names else len(frame)
        shares = [frame.groupby(name).transform("size") / len(frame) for name in frame if name not in names]
        return (counts * np.prod(shares, axis=0) - truth).abs().max()

    subsets = [
        names
        for size in range(4)
        for names in combinations("abcd", size)
        if not names or len(frame.groupby(list(names))) <= 12
    ]
    label = count_label(frame.astype("category"), 12)
    assert label.max_error == pytest.approx(min(map(error, subsets))) and {"b", "d"} <= set(label.counts)
    assert "| under 5 |" in rbtable.datasheet(rbtable.audit(frame), counts=frame).markdown
