"""Node features, the classifier's gaps, and figures that get worse."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rbgraph
from rbcore.report.bar_layout import bar_layout
from rbcore.report.content import Bars
from rbgraph.embedding.feature_noise import blur_features
from rbgraph.evaluation.node_classification import largest_gap
from rbgraph.io.node_labels import NodeLabel


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([None, 1]))
def test_the_gaps_equal_those_of_a_cross_table(seed, only_true, positive):
    predicted, truth, groups = np.random.default_rng(seed).integers(-1, 3, (3, 900))
    frame = pd.DataFrame({"predicted": predicted, "truth": truth, "group": groups}).query(
        "predicted >= 0 and group >= 0"
    )
    gaps = []
    for label_class in range(3) if positive is None else [positive]:
        rows = frame[frame["truth"] == label_class] if only_true else frame
        gaps.append(np.ptp((rows["predicted"] == label_class).groupby(rows["group"]).mean()))
    gap = largest_gap(predicted, NodeLabel("y", truth, list("abc"), positive), groups, only_true)
    assert gap.gap.value == pytest.approx(max(gaps))


def test_german_credit_keeps_its_task_and_reports_the_figure_that_gets_worse(data):
    edges, nodes = data / "graphs/german/german_edges.txt", data / "graphs/german/german.csv"
    options = {"nodes": nodes, "features": nodes, "label": "GoodCustomer", "strength": 1, "quiet": True}
    report = rbgraph.embed_and_evaluate(edges, "Gender", **options)
    metrics = report.metrics
    assert 0.67 < metrics["task_auc"] < 0.8 and metrics["unfair_task_auc"] - metrics["task_auc"] < 0.04
    assert metrics["task_parity_gap"] < 0.06 < metrics["unfair_task_parity_gap"]
    assert metrics["rb_mlp"] < 0.65 and metrics["unfair_rb_mlp"] > 0.95
    assert report.findings[0].summary.startswith("Worse than without fairness")
    assert "opportunity AUC" in report.findings[0].summary and "--label GoodCustomer" in report.findings[0].command
    charts = [block for section in report._sections for block in section.blocks if isinstance(block, Bars)]
    assert {bar_layout(chart)["ticks"][-1][1] for chart in charts} == {"1", "100%"}


class Features:
    def fit(self, data, _):
        return data.x


@pytest.mark.parametrize("shift", [0, 1.5])
def test_a_gap_is_a_warning_only_where_it_was_planted(shift):
    rng = np.random.default_rng(0)
    group = rng.integers(2, size=400)
    skill = rng.normal(size=400) + shift * group
    nodes = pd.DataFrame(
        {"id": range(400), "g": group, "hired": np.where(skill + rng.normal(size=400) > 0.5, "yes", "no")}
    )
    features = pd.DataFrame({"id": range(400), "skill": skill, "copy": (nodes["hired"] == "yes") * 3})
    options = {"nodes": nodes, "features": features, "label": "hired", "quiet": True}
    edges = nx.to_pandas_edgelist(nx.cycle_graph(400))
    report = rbgraph.embed_and_evaluate(edges, "g", method=Features(), holdout=0, **options)
    assert any(one.check == "classification" and one.severity == "warn" for one in report.findings) == bool(shift)
    assert 0.75 < report.metrics["task_auc"] < 0.95 and "repeat the label were set to 0: copy" in repr(report.findings)
    if shift:
        comparison = rbgraph.compare(edges, "g", methods=[Features()], **options)
        assert comparison.tables["methods"]["task_parity_gap"].item() == pytest.approx(
            report.metrics["task_parity_gap"], abs=0.05
        )
        assert "The trade-off in predicting hired" in repr(comparison._sections)


def test_features_may_hold_categories_and_gaps_and_lack_ids(tmp_path):
    (tmp_path / "features.csv").write_text("age,job,pay,cars\n30,Cook,1,0\n30,cook ,,1\n50,Pilot,3,0\n")
    features = rbgraph.load_graph(
        pd.DataFrame({"source": [0, 1], "target": [1, 2]}), features=tmp_path / "features.csv"
    ).x
    assert features.tolist() == [[30, 1, 0, 1, 0], [30, 1, 0, 2, 1], [50, 0, 1, 3, 0]]


def test_a_given_dim_includes_the_features(planted):
    data = rbgraph.load_graph(planted(size=60))
    without = rbgraph.embed(data, "side", strength=0, workers=1).vectors
    data.x = np.random.default_rng(0).normal(size=(60, 5))
    widths = [rbgraph.embed(data, "side", strength=0, dim=dim).vectors.shape[1] for dim in (None, 6, 1)]
    assert widths == [13, 6, 1]
    assert rbgraph.embed(data, "side", strength=0, workers=1, feature_dim=0).vectors.equal(without)


def test_noise_hides_groups_that_sit_beside_each_other_on_a_lattice():
    rng = np.random.default_rng(0)
    groups, lattice = rng.integers(2, size=400), rng.integers(3, size=(400, 2))
    vectors = (lattice + 0.02 * groups[:, None]).astype(np.float32)
    assert blur_features(vectors, 2, [groups], rng) > 0
    assert not rbgraph.leakage(vectors, groups)["leaks"].any() and np.corrcoef(vectors[:, 0], lattice[:, 0])[0, 1] > 0.9
