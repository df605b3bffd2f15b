import itertools
import json
import math
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from typer.testing import CliRunner

import rbtable
from rbtable.cli import app
from rbtable.coverage import lattice
from rbtable.io.distinct_rows import WILDCARD, DistinctRows


@pytest.fixture(scope="module")
def compas(data):
    table = pd.read_csv(data / "tables/compas_divexplorer/compas_discretized.csv", dtype=str)
    return table.drop(columns=["class", "predicted"]), table["class"].astype(int), table["predicted"].astype(int)


def literals(row, frame):
    return {name: row[name] for name in frame if row[name] != "*"}


def holds(frame, pattern):
    return (frame[list(pattern)] == pd.Series(pattern)).all(axis=1).to_numpy()


def every_slice(frame, max_level):
    for level in range(1, max_level + 1):
        for names in itertools.combinations(frame, level):
            for values, indices in frame.groupby(list(names)).indices.items():
                yield dict(zip(names, [values] if level == 1 else values, strict=True)), indices


def random_table(seed, rows=60, columns=4):
    rng = np.random.default_rng(seed)
    groups = np.array(["a", "b", "c", None])
    return pd.DataFrame({f"x{k}": rng.choice(groups, rows, p=[0.5, 0.3, 0.15, 0.05]) for k in range(columns)}), rng


def planted(seed, lift=0.4):
    frame, rng = random_table(seed, 4000, 6)
    error_prob = 0.1 + lift * holds(frame, {"x0": "b", "x1": "c"}) + lift / 2 * holds(frame, {"x4": "c"})
    return frame, rng.random(len(frame)) < error_prob


def test_sliceline_on_compas_equals_the_package(compas, data):
    frame, truth, predicted = compas
    expected = json.loads((data / "tables/compas_divexplorer/expected_sliceline.json").read_text())
    table = rbtable.worst_slices(frame, truth != predicted)
    assert [literals(row, frame) for _, row in table.iterrows()] == [one["slice"] for one in expected]
    assert table["score"].tolist() == pytest.approx([one["slice_score"] for one in expected])
    assert table["size"].tolist() == [one["slice_size"] for one in expected]


def test_divergence_on_compas_equals_the_package(compas, data):
    frame, truth, predicted = compas
    expected = pd.read_csv(data / "tables/compas_divexplorer/expected_divexplorer.csv", keep_default_na=False)
    expected.index = [frozenset(filter(None, items.split(" & "))) for items in expected["itemset"]]
    table = rbtable.divergent_subgroups(frame, predicted.where(truth == 0))
    keys = [frozenset(f"{name}={group}" for name, group in literals(row, frame).items()) for _, row in table.iterrows()]
    assert len(table) == len(expected) == 155
    assert table[["support", "divergence", "t"]].to_numpy() == pytest.approx(
        expected.loc[keys, ["support", "fp_div", "fp_t"]].to_numpy(float), abs=1e-9
    )
    shares = table.loc[0, [f"shapley[{name}]" for name in ("#prior", "race", "age", "sex")]]
    assert shares.tolist() == pytest.approx([0.142261, 0.051155, 0.019085, 0.007221], abs=1e-6)


def test_slicefinder_on_compas_has_welchs_t(compas):
    frame, truth, predicted = compas
    first = rbtable.significant_slices(frame, truth != predicted).iloc[0]
    assert literals(first, frame) == {"#prior": ">3"} and first["t"] == pytest.approx(7.945404, abs=1e-6)


@given(
    st.integers(0, 10**6),
    st.integers(1, 8),
    st.sampled_from([0.5, 0.9, 0.99, 1.0]),
    st.integers(1, 4),
    st.integers(1, 8),
    st.booleans(),
)
def test_sliceline_equals_exhaustive_search(seed, k, alpha, max_level, min_size, binary):
    frame, rng = random_table(seed)
    errors = (rng.random(60) < 0.3) * (1.0 if binary else rng.exponential(size=60) ** 2)
    errors[:3] = 1, np.nan, np.nan
    scores = []
    for _, indices in every_slice(frame, max_level):
        known = errors[indices][~np.isnan(errors[indices])]
        if len(known) >= min_size:
            scores.append(alpha * (known.mean() / np.nanmean(errors) - 1) - (1 - alpha) * (58 / len(known) - 1))
    table = rbtable.worst_slices(frame, errors, k, alpha, max_level, min_size)
    assert table["score"].tolist() == pytest.approx(sorted((s for s in scores if s > 1e-12), reverse=True)[:k])
    for _, row in table.iterrows():
        assert np.nanmean(errors[holds(frame, literals(row, frame))]) == pytest.approx(row["mean_error"])


@given(st.integers(0, 10**6), st.sampled_from([0.05, 0.1, 0.3]))
def test_divergence_equals_exhaustive_search(seed, support):
    frame, rng = random_table(seed)
    outcome = pd.Series(rng.choice([0, 1, np.nan], 60))
    gaps = {
        frozenset(pattern.items()): outcome[indices].mean() - outcome.mean()
        for pattern, indices in every_slice(frame, 4)
        if len(indices) >= round(support * 60)
    }
    gaps[frozenset()] = 0
    table = rbtable.divergent_subgroups(frame, outcome.iloc[::-1], support)
    keys = [frozenset(literals(row, frame).items()) for _, row in table.iterrows()]
    assert dict(zip(keys, table["divergence"], strict=True)) == pytest.approx(gaps, nan_ok=True)
    for item in keys[0]:
        orders = [order[: order.index(item)] for order in itertools.permutations(keys[0])]
        share = sum(gaps[frozenset((*before, item))] - gaps[frozenset(before)] for before in orders) / math.factorial(
            len(keys[0])
        )
        assert table.loc[0, f"shapley[{item[0]}]"] == pytest.approx(share)


@pytest.mark.parametrize("search", ["lattice", "tree"])
def test_slicefinder_finds_planted_slices_and_measures_them_as_scipy_does(search):
    frame, wrong = planted(0)
    losses = wrong + np.random.default_rng(0).exponential(0.2, len(frame))
    table = rbtable.significant_slices(frame, losses, search=search, min_effect=0.3)
    assert literals(table.iloc[0], frame) == {"x4": "c"}
    assert any(row["x0"] == "b" and row["x1"] == "c" for _, row in table.iterrows())
    for _, row in table.iterrows():
        inside = np.ones(len(frame), bool)
        for name, cell in literals(row, frame).items():
            inside &= frame[name].isin(cell.removeprefix("not ").split(" or ")) ^ cell.startswith("not ")
        in_slice, rest = losses[inside], losses[~inside]
        assert row["t"] == pytest.approx(stats.ttest_ind(in_slice, rest, equal_var=False).statistic)
        assert row["effect_size"] == pytest.approx(
            2**0.5 * (in_slice.mean() - rest.mean()) / (in_slice.var(ddof=1) + rest.var(ddof=1)) ** 0.5
        )
    assert len(rbtable.rank_slices(frame, losses, table)) == len(table)
    assert rbtable.significant_slices(frame, np.random.default_rng(0).permutation(losses), search=search).empty


def test_ssr_e_shares_each_error_among_its_slices():
    frame = pd.DataFrame({"a": list("xxxxyy"), "size": list("ppqqqq")})
    slices = pd.DataFrame({"a": ["x", "*", "X"], "size_": ["*", "q", "q"], "size": [4, 4, 2]})
    ranked = rbtable.rank_slices(frame, torch.tensor([1, 1, 1, 0, 1, 0]), slices)
    assert ranked["own_errors"].tolist() == pytest.approx([2 + 1 / 3, 1 + 1 / 3, 1 / 3])


def test_the_report_lists_each_planted_slice_once():
    for seed in range(3):
        frame, wrong = planted(seed)
        report = rbtable.audit_slices(frame.assign(error=wrong))
        assert set(report.tables["slices"]["slice"]) == {"x0 = b and x1 = c", "x4 = c"}
        assert all(wrong[int(example.removeprefix("row "))] for example in report.findings[0].examples)


@pytest.mark.parametrize("kind", ["rare", "common", "heavy-tailed"])
def test_shuffled_errors_give_no_warning(kind):
    frame, rng = random_table(0, 1500, 6)
    draw = {
        "rare": lambda: rng.random(1500) < 0.03,
        "common": lambda: rng.random(1500) < 0.6,
        "heavy-tailed": lambda: rng.lognormal(0, 2, 1500),
    }[kind]
    assert not any(rbtable.audit_slices(frame.assign(loss=draw())).reaches("warn") for _ in range(12))


def test_predictions_read_the_same_in_any_spelling():
    frame, wrong = planted(0)
    truth = np.random.default_rng(1).random(len(frame)) < 0.3
    predicted = truth ^ wrong
    names = np.array(["ham", "Spam"])
    forms = [
        {"label": truth, "prediction": predicted},
        {"Class": truth * 1, "pred": predicted * 1.0},
        {"label": names[truth * 1], "predicted": np.char.upper(names[predicted * 1]), "loss": wrong},
        {"label": np.array(["N", "Y"])[truth * 1], "confidence": wrong * 0.5, "probability": 0.2 + 0.6 * predicted},
        {"label": np.array(["no", "yes"])[truth * 1], "prediction": predicted},
    ]
    for form in forms:
        report = rbtable.audit_slices(frame.assign(**form))
        assert report.settings["columns"] == list(frame)
        rates = [report.metrics[name] for name in ("error_rate", "false_positive_rate", "false_negative_rate")]
        assert rates == pytest.approx([wrong.mean(), predicted[~truth].mean(), (~predicted)[truth].mean()])
    with_na = frame.assign(
        label=np.where(frame.index < 400, "NA", truth * 1), prediction=np.where(frame.index > 3599, "NA", predicted * 1)
    )
    assert rbtable.audit_slices(with_na).metrics["error_rate"] == pytest.approx(wrong[400:3600].mean())
    assert "worse than guessing" in repr(rbtable.audit_slices(frame.assign(label=truth, prediction=~predicted)))
    assert rbtable.audit_slices(frame.assign(correct=~wrong)).metrics["error_rate"] == pytest.approx(wrong.mean())


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({}, "no column of predictions"),
        ({"prediction": 1}, "no true classes"),
        ({"label": ["ham", "spam"] * 30, "probability": 0.7}, "--positive"),
        ({"label": [1, 2] * 30, "prediction": [0, 1] * 30}, "--positive"),
        ({"loss": -1}, "Row 0 .*-1"),
        ({"label": ["cat", "dog", "owl"] * 20, "prediction": [0, 1, 2] * 20}, "not the classes"),
    ],
)
def test_bad_model_output_names_its_cause(columns, cause):
    with pytest.raises(rbtable.InputError, match=cause):
        rbtable.audit_slices(random_table(0)[0].assign(**columns))


def test_a_search_past_its_budget_stops_at_a_level_that_it_names(monkeypatch):
    frame, wrong = planted(0)
    whole = rbtable.divergent_subgroups(frame, wrong, 0.01, max_level=2)
    monkeypatch.setattr(lattice, "MAX_CELLS_PER_LEVEL", 200)
    with pytest.warns(UserWarning, match="stopped at level 2"):
        pd.testing.assert_frame_equal(rbtable.divergent_subgroups(frame, wrong, 0.01), whole)
    assert "more than 2 attributes" in rbtable.audit_slices(frame.assign(error=wrong)).skipped[0].check


def test_the_command_saves_every_list_whatever_the_columns_are_called(tmp_path):
    frame, wrong = planted(0)
    frame.set_axis(["size", "rate", "measure", "t", "slice", "search"], axis=1).assign(mistake=wrong * 1).to_csv(
        tmp_path / "t.csv", index=False
    )
    result = CliRunner().invoke(
        app,
        ["slices", str(tmp_path / "t.csv"), "--loss", "mistake", "--out", str(tmp_path / "out"), "--fail-on", "warn"],
    )
    assert result.exit_code == 1 and "size_ = b and rate = c" in result.output
    tables = rbtable.Report.load(tmp_path / "out").tables
    assert all(len(tables[name]) for name in ("slices", "sliceline", "slicefinder", "divergence"))
    assert set(tables["slicefinder"]["search"]) == {"lattice", "tree"}


@given(st.integers(0, 10**6), st.sampled_from([1, 200, 2**16]))
def test_the_sums_of_any_itemsets_equal_those_of_their_rows(seed, chunk_cells):
    frame, rng = random_table(seed, columns=6)
    rows = DistinctRows.from_frame(frame.astype("category"))
    patterns = np.where(rng.random((30, 6)) < 0.4, rng.integers(0, rows.cardinalities, (30, 6)), WILDCARD)
    patterns, weights = patterns[(patterns != WILDCARD).any(axis=1)], rng.random(len(rows.counts))
    table_lattice = lattice.Lattice(rows)
    with mock.patch.object(lattice, "_CHUNK_CELLS", chunk_cells):
        sums = table_lattice.sums(table_lattice.itemsets(patterns), weights)
    assert sums == pytest.approx([weights[rows.matching(pattern)].sum() for pattern in patterns])
    assert (table_lattice.patterns(table_lattice.itemsets(patterns)) == patterns).all()


@pytest.mark.parametrize("lift", [0, 0.6])
def test_a_wide_table_is_searched_in_pairs_and_the_report_says_what_was_not(lift):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.choice(list("abc"), (1000, 100))).add_prefix("x")
    wrong = rng.random(1000) < 0.1 + lift * holds(frame, {"x17": "a", "x80": "c"})
    report = rbtable.audit_slices(frame.assign(error=wrong))
    assert report.tables["slices"]["slice"].tolist() == ["x17 = a and x80 = c"] * bool(lift)
    assert ("more than 2 attributes were too many" in repr(report)) == (not lift)
    skipped = {one.check: one.reason for one in report.skipped}
    assert "too many combinations" in skipped["error rate in slices of more than 2 attributes"]

    # Every pair of groups, counted by a product of indicator columns.
    items = pd.get_dummies(frame).to_numpy(float)
    sizes, errors = np.triu(items.T @ items), (items.T * wrong) @ items
    rates = np.sort(errors[sizes >= 100] / sizes[sizes >= 100])[::-1]
    table = report.tables["divergence"]
    assert table["rate"].tolist() == pytest.approx(rates[:1000])
    assert table.filter(like="shapley").sum(axis=1).tolist() == pytest.approx(table["divergence"].tolist())
    assert f"Of {len(rates) + 1:,} frequent subgroups" in skipped["divergence error rate of every subgroup"]


def test_a_label_cut_beside_a_loss_is_refused():
    table = pd.DataFrame({"group": ["a", "b"] * 50, "label": 0.3, "loss": 1.0})
    with pytest.raises(rbtable.InputError, match="--label-cut has no effect"):
        rbtable.audit_slices(table, loss="loss", label_cut=0.5)
