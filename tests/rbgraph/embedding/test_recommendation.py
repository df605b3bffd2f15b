"""Recommended lists and search vectors against brute force, and the report on a bipartite graph."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import ndcg_score

import rbgraph
from rbcore.runtime import Runtime
from rbgraph.embedding.link_objective import stratify_edges
from rbgraph.embedding.method_interface import TrainingTask
from rbgraph.evaluation import top_k
from rbgraph.evaluation.link_prediction import LinkModel, split_edges
from rbgraph.evaluation.recommendation import ranking_quality
from rbgraph.io.graph import Graph
from rbgraph.io.graph_reader import read_graph


def warned(report):
    return {finding.check for finding in report.findings if finding.severity != "info"}


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(0, 10**6), st.sampled_from(["dot", "distance"]), st.booleans(), st.booleans(), st.integers(1, 90))
def test_top_k_and_search_vectors_equal_brute_force(seed, similarity, bipartite, directed, k):
    rng = np.random.default_rng(seed)
    size = rng.integers(3, 150)
    first = int(size // 3) if bipartite else None
    ends = rng.integers(first or size, size=200), rng.integers(first or 0, size, size=200)
    graph = Graph(pd.RangeIndex(size), *ends, directed=directed and not bipartite, first_side_size=first)
    offsets = rng.standard_normal((size, 2), np.float32) if seed % 2 else None
    model = LinkModel(rng.standard_normal((size, 3), np.float32), similarity, [1.0, 0.3, 0.0], offsets)
    scores = model.scores(*np.divmod(np.arange(size**2), size)).reshape(size, size)
    queries, items = model.search_vectors()
    assert np.ptp(queries @ items.T - scores, axis=1).max() < 1e-4
    scores[graph.adjacency().toarray() + np.eye(size) > 0] = scores[:, : first or 0] = -np.inf
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(top_k, "_BLOCK_SCORES", 1000)
        table = top_k.recommendation_table(model, graph, np.arange(first or size), k)
    best = -np.sort(-scores[: first or size])[:, :k]
    assert table["score"].to_numpy() == pytest.approx(best[np.isfinite(best)], abs=1e-4)
    assert scores[table["id"], table["item"]] == pytest.approx(table["score"].to_numpy())


def test_ndcg_equals_scikit_learns(ratings):
    rng = np.random.default_rng(0)
    split = split_edges(read_graph(ratings()[0], bipartite=True), [], 0.3, rng)
    users, first = np.unique(split.test_edges[0]), split.train.items_start
    relevant, scores = np.zeros((2, first, split.train.num_nodes))
    relevant[split.test_edges], scores[:] = 1, rng.random(scores.shape)
    quality = ranking_quality(np.argsort(-scores[users])[:, :30], users, split)
    assert quality["ndcg"].mean() == pytest.approx(ndcg_score(relevant[users], scores[users], k=30))
    assert quality["precision"] * 30 == pytest.approx(quality["recall"] * relevant[users].sum(axis=1))


def test_negatives_stay_on_their_side_without_groups(ratings):
    graph = read_graph(ratings()[0], bipartite=True)
    edges = stratify_edges(TrainingTask(graph, [], 0, Runtime())).edges
    assert pd.Series(edges[:, 1] >= graph.items_start).groupby(edges[:, 2]).nunique().tolist() == [1, 1]


def test_the_default_recommends_and_hides_the_group(ratings, tmp_path):
    edges, users, items = ratings()
    options = {"items": items, "item_attribute": "kind", "search_vectors": True, "strength": 1, "workers": 1}
    report = rbgraph.embed_and_evaluate(edges, "gender", nodes=users, bipartite=True, k=5, quiet=True, **options)
    metrics = report.metrics
    assert metrics["ndcg_at_k"] > 2 * metrics["popularity_ndcg_at_k"] and not {"recommendation", "exposure"} & warned(
        report
    )
    assert metrics["unfair_list_rb"] > 0.8 and abs(metrics["search_rb_forest"] - 0.5) < 0.15
    assert set(report.tables["ranking"]["group"]) == {"all", "f", "m"}
    report.save(tmp_path)
    embedding = rbgraph.Embedding.load(tmp_path)
    lists = embedding.recommend([7, "3"], k=5)
    assert lists["id"].tolist() == ["7"] * 5 + ["3"] * 5 and lists["rank"].tolist() == [1, 2, 3, 4, 5] * 2
    assert lists.merge(edges.astype(str), left_on=["id", "item"], right_on=["user", "item"]).empty
    assert lists[:5]["item"].tolist() == report.tables["recommendations"].query("id == '7'")["item"].tolist()
    assert np.array_equal(report.tables["search_items"].iloc[:, 1:], embedding.search_vectors()[1])
    with pytest.raises(rbgraph.InputError, match="no node 999 on its first side"):
        embedding.recommend(999)

    embedding.save(tmp_path / "shared", training_data=False)
    assert not list((tmp_path / "shared").glob("training*"))
    shared = rbgraph.Embedding.load(tmp_path / "shared")
    assert len(shared.recommend("7", include_known=True)) == 10
    for call in (lambda: shared.recommend("7"), lambda: shared.add_nodes([("new", "7")])):
        with pytest.raises(rbgraph.InputError, match=r"lacks .* training edges"):
            call()


class PlantedSVD:
    """It gives the first group random vectors, and never recommends the items with an odd id."""

    def fit(self, data, groups):
        links = np.zeros((data.num_nodes, data.num_nodes))
        links[tuple(data.edge_index)] = 1
        first = int((data.bipartite_side == 0).sum())
        left, values, right = np.linalg.svd(links[:first, first:], full_matrices=False)
        vectors = np.vstack(
            [left[:, :6] * values[:6], right[:6].T * (np.array(data.node_id[first:], int) % 2 == 0)[:, None]]
        )
        vectors[groups == 0] = np.random.default_rng(0).normal(size=(int((groups == 0).sum()), 6))
        return vectors


def test_a_group_served_worse_and_hidden_items_are_warnings(ratings):
    edges, users, items = ratings()
    edges, users = edges.assign(user=edges["user"] + 1000), users.assign(id=users["id"] + 1000)
    nodes = pd.concat([users, items])  # one table for both sides
    options = {"method": PlantedSVD(), "item_attribute": "kind", "holdout": 0.3, "quiet": True}
    report = rbgraph.embed_and_evaluate(edges, "gender", nodes=nodes, bipartite=True, **options)
    assert {"exposure", "lists"} <= warned(report) and report.metrics["first_side_nodes"] == len(users)
    assert any(finding.summary.startswith("Users with gender") for finding in report.findings)
    assert report.tables["exposure"].query("model == 'PlantedSVD' and group == 'odd'")["share_of_lists"].item() < 0.1
