import shlex
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import rbtable
from rbtable.acquisition.error_driven import allocate
from rbtable.cli import app


def people(size, seed, start=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {"id": start + np.arange(size), "sex": rng.choice(["female", "male"], size), "age": rng.integers(20, 70, size)}
    )


def test_the_missing_intersection_comes_first_and_the_enlarged_table_passes_its_audit(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = people(400, 0).query("not (sex == 'female' and age >= 50)")
    pool = pd.concat([data[:5], people(600, 1, 1000)], ignore_index=True)
    data.to_csv("data.csv", index=False)
    pool.rename(columns=str.upper).to_csv("pool.tsv", sep="\t", index=False)
    rbtable.audit("data.csv").save("audit")
    assert rbtable.Report.load("audit").reaches("warn")
    result = CliRunner().invoke(
        app, ["select", "audit", "pool.tsv", "--budget", "70", "--output", "more.csv", "--out", "out"]
    )
    assert result.exit_code == 0, result.output
    report = rbtable.Report.load("out")
    picks = pool.iloc[report.tables["selected"]["row"]]
    assert len(picks) == 70 and picks[:60].eval("sex == 'female' and age >= 50").all() and report.metrics["copies"] == 5
    assert report.tables["selected"]["gap"][0] == "sex = female and age = 50 or older"
    assert report.metrics["gaps_after"] < report.metrics["gaps_random"]
    assert pd.read_csv("more.csv").equals(pd.concat([data, picks], ignore_index=True))
    command = next(finding.command for finding in report.findings if finding.command)
    assert CliRunner().invoke(app, [*shlex.split(command)[1:], "--fail-on", "warn"]).exit_code == 0


@settings(derandomize=True, deadline=None, max_examples=15)
@given(st.lists(st.integers(20, 80), min_size=2, max_size=4), st.integers(1, 100))
def test_the_smallest_groups_are_levelled_up(sizes, budget):
    groups = list("abcd")[: len(sizes)]
    data, pool = (pd.DataFrame({"g": np.repeat(groups, counts)}) for counts in (sizes, 100))
    added = (
        pool["g"][rbtable.select(data, pool, budget).tables["selected"]["row"]]
        .value_counts()
        .reindex(groups, fill_value=0)
    )
    after = added + sizes
    assert added.sum() == budget and after[added > 0].max() <= after.min() + 2


def test_a_pool_that_cannot_help_is_said_to_and_the_budget_is_not_wasted():
    data, pool = pd.DataFrame({"sex": ["m"] * 90 + ["f"] * 10}), pd.DataFrame({"sex": ["m"] * 50 + ["f"] * 5})
    report = rbtable.select(data, pool, 30)
    assert report.metrics["selected"] == 5 and "too few rows to close 1 gap." in report.findings[0].summary
    assert (
        rbtable.select(data, pool, 30, reference={"sex": {"m": 0.95, "f": 0.05}}, threshold=5).metrics["selected"] == 30
    )


def test_without_attributes_the_sparse_region_is_filled_and_not_the_outlier():
    rng = np.random.default_rng(0)
    centres = np.repeat([0, 0, 10, 1000], [200, 150, 40, 1])[:, None]
    vectors, frame = centres + rng.normal(size=(391, 3)), pd.DataFrame({"id": range(391)})
    rows = rbtable.select(frame[:200], frame[200:], 15, columns=["none"], embeddings=vectors).tables["selected"]["row"]
    assert (centres[rows + 200] == 10).all()


@pytest.mark.parametrize("strategy", ["min-max", "slice-tuner"])
def test_the_budget_follows_the_errors(strategy):
    rng = np.random.default_rng(0)
    group = np.concatenate([np.arange(240) % 2, np.arange(800) % 2])
    vectors = rng.normal(size=(len(group), 60)) * np.where(group[:, None], np.arange(60) > 0, np.arange(60) == 0)
    vectors[:, 0] += 3 * np.sign(vectors[:, 0])
    frame = pd.DataFrame({"g": np.array(["easy", "hard"])[group], "y": (vectors.sum(axis=1) > 0).astype(int)})
    report = rbtable.select(frame[:240], frame[240:], 200, label="y", strategy=strategy, embeddings=vectors)
    hard = report.tables["accuracy"].set_index("slice").loc["g = hard"]
    assert hard["added"] > 160 and hard["after"] > hard["before"] + 0.05 and hard["rows_to_measure"] == 877


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 10**6))
def test_slice_tuners_amounts_equal_enumeration(seed):
    rng = np.random.default_rng(seed)
    losses, exponents, sizes, supply = (
        rng.uniform(0.2, 1, 3),
        rng.uniform(0.1, 0.9, 3),
        rng.integers(2, 20, 3),
        np.array([8, 8, 3]),
    )

    def objective(amounts):
        after = losses * (1 + np.array(amounts) / sizes) ** -exponents
        return (after + np.maximum(0, after / ((losses.sum() - losses) / 2) - 1)).sum()

    best = min(objective(amounts) for amounts in product(*map(range, supply + 1)) if sum(amounts) == 10)
    assert objective(np.bincount(allocate(losses, exponents, sizes, supply, 10), minlength=3)) == pytest.approx(best)


def test_the_plan_draws_from_the_source_that_is_cheapest_for_the_missing_group():
    data = pd.DataFrame({"sex": ["m"] * 5000 + ["f"] * 100})
    pool = pd.DataFrame(
        {"site": ["web"] * 400 + ["Studio"] * 400, "sex": ["f"] * 40 + ["m"] * 360 + ["f"] * 120 + ["m"] * 280}
    )
    for cost, plan in ((2, {"Studio": 3000, "web": 0}), (4, {"Studio": 0, "web": 9000})):
        report = rbtable.select(data, pool, 900, source="site", costs={"web": 1, "studio": cost})
        assert report.tables["draws"].set_index("source")["draws"].to_dict() == plan
    assert report.metrics["mixture_distance[sex]"] == pytest.approx(0.2) and "No mixture" in repr(report.findings)


@pytest.mark.parametrize(
    ("pool", "options", "cause"),
    [
        (people(0, 0), {}, "no rows"),
        (people(3, 0), {}, "budget is 5, but The pool has only 3 rows"),
        (people(9, 0).drop(columns="sex"), {"columns": ["sex"]}, "no column 'sex'"),
        (pd.DataFrame({"other": range(9)}), {}, "no column in common"),
        (people(9, 0).assign(sex=list("MFMFMFMFM")), {}, "the pool has F and M"),
        (people(9, 0), {"strategy": "min-max"}, "needs classes"),
        (people(9, 0), {"source": "sex", "costs": {"web": 1}}, "the sources are female and male"),
    ],
)
def test_bad_input_names_its_cause(pool, options, cause):
    with pytest.raises(rbtable.InputError, match=cause):
        rbtable.select(people(30, 0), pool, 5, **options)


def test_an_impossible_pair_is_no_gap():
    frame = pd.DataFrame({"sex": ["f", "f", "m"] * 40, "pregnant": ["yes", "no", "no"] * 40})
    gaps = [
        rbtable.select(frame, frame, 5, impossible=rules).tables["gaps"]["gap"]
        for rules in ((), [{"sex": "m", "pregnant": "yes"}])
    ]
    assert ["sex = m and pregnant = yes" in set(one) for one in gaps] == [True, False]
