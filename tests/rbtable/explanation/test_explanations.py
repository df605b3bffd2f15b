import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import rbtable
from rbtable.explanation import gopher


def hiring(is_planted, size=3000):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "sex": rng.choice(["f", "m"], size),
            "job": rng.choice(list("abcd"), size),
            "town": rng.choice(list("xyz"), size),
        }
    )
    frame = frame.assign(skill=rng.normal(size=size), split=np.where(np.arange(size) < 2000, "train", "test"))
    is_hit = frame.eval("sex == 'f' and job == 'a' and split == 'train'") & is_planted
    return frame.assign(hired=((frame["skill"] + rng.normal(size=size) > 0) & ~is_hit).astype(int))


@pytest.mark.parametrize("metric", ["parity", "opportunity"])
def test_a_planted_cause_ranks_first_and_its_effect_is_that_of_retraining(metric):
    frame = hiring(True)
    report = rbtable.explain_gap(frame, label="hired", attribute="sex", metric=metric, min_support=0.03)
    first = report.tables["causes"].iloc[0]
    assert (
        first["pattern"] == "sex = f and job = a" == report.findings[1].subject
        and report.findings[1].severity == "warn"
    )
    features = pd.get_dummies(frame[["sex", "job", "town"]], dtype=float).assign(
        skill=(frame["skill"] - frame["skill"].mean()) / frame["skill"].std(ddof=0), one=1
    )
    train = frame.eval("split == 'train' and not (sex == 'f' and job == 'a')")
    test = frame.eval("split == 'test'" + " and hired == 1" * (metric == "opportunity"))
    model = LogisticRegression(C=1000 / train.sum(), fit_intercept=False, tol=1e-8).fit(
        features[train], frame["hired"][train]
    )
    rates = pd.Series(model.predict_proba(features[test])[:, 1]).groupby(frame["sex"][test].to_numpy()).mean()
    assert first["retrained_gap"] == pytest.approx(rates["m"] - rates["f"], abs=1e-4)
    assert first["estimated_gap"] == pytest.approx(first["retrained_gap"], abs=0.02)


def test_without_a_gap_nothing_is_blamed_and_embeddings_work():
    frame = hiring(False)
    vectors = (
        np.column_stack([frame["skill"], frame["sex"] == "f"])
        * np.where(np.arange(len(frame)) == 5, np.nan, 1)[:, None]
    )
    report = rbtable.explain_gap(frame, label="hired", attribute="sex", embeddings=vectors)
    assert not report.reaches("warn") and report.metrics["rows"] == len(frame) - 1 and report.metrics["accuracy"] > 0.7


@pytest.mark.parametrize("metric", gopher.METRICS)
def test_the_gradient_of_the_gap_equals_finite_differences(metric):
    rng = np.random.default_rng(0)
    test, weights = gopher.TestSet(rng.normal(size=(80, 3)), *rng.integers(2, size=(2, 80)), metric), rng.normal(size=3)
    slopes = [
        (test.gap(weights + 1e-6 * step, (0, 1)).value - test.gap(weights, (0, 1)).value) / 1e-6 for step in np.eye(3)
    ]
    assert test.gap_gradient(weights, (0, 1)) == pytest.approx(slopes, abs=1e-5)


def test_fair_dbs_rule_on_adult_is_found_and_repaired(data):
    adult = pd.read_csv(data / "tables/adult/adult.csv").query(
        "split == 'train' and workclass != '?' and `native-country` != '?'"
    )
    adult = adult[["sex", "workclass", "income"]]
    rule = rbtable.unfair_rules(adult, "income", "sex", min_rows=900, min_confidence=0.86).iloc[0]
    assert (rule["rule"], rule["label"], rule["rows_to_add"]) == ("sex = Female", "<=50K", 1142)
    assert rule[["support", "confidence", "difference"]].tolist() == pytest.approx(
        [0.287447, 0.886345, 0.135210], abs=1e-6
    )
    repaired = rbtable.repair_rules(adult, "income", "sex")
    assert rbtable.unfair_rules(repaired, "income", "sex").empty and repaired["synthetic"].isna().sum() == len(adult)
    assert rbtable.unfair_rules(hiring(False).drop(columns="split"), "hired", "sex").empty


def test_a_rule_without_exceptions_is_repaired_by_deleting():
    frame = pd.DataFrame({"sex": ["f"] * 60 + ["m"] * 200, "hired": [0] * 160 + [1] * 100})
    repaired = rbtable.repair_rules(frame, "hired", "sex")
    assert (repaired["sex"] == "f").sum() < 30 and rbtable.unfair_rules(repaired, "hired", "sex").empty


def test_noise_is_neither_a_gap_nor_a_cause():
    gaps = causes = 0
    for seed in range(8):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame({name: rng.choice(list("abc"), 1000) for name in "vw"}).assign(sex=rng.random(1000) < 0.15)
        gaps += rbtable.explain_gap(frame.assign(y=rng.random(1000) < 0.5), label="y", attribute="sex", k=1).reaches(
            "warn"
        )
        report = rbtable.explain_gap(
            frame.assign(y=rng.random(1000) < 0.6 - 0.3 * frame["sex"]), label="y", attribute="sex", k=1
        )
        causes += any(finding.check == "causes" and finding.severity == "warn" for finding in report.findings)
    assert gaps + causes <= 1
