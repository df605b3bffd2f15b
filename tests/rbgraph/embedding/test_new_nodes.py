"""`add_nodes`, and the local matching of large graphs."""

import copy

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors

import rbgraph
from rbgraph.embedding.local_matching import match_locally


def auc(vectors, labels, model=None):
    return cross_val_score(model or KNeighborsClassifier(15), vectors, labels, cv=2, scoring="roc_auc_ovr").mean()


def test_new_nodes_keep_their_community_and_features_and_hide_their_group(planted, tmp_path):
    graph = planted(size=600)
    nodes = pd.DataFrame.from_dict(dict(graph.nodes), orient="index").rename_axis("id").reset_index()
    noise = np.random.default_rng(0).normal(size=(2, 600))
    features = pd.DataFrame({"id": range(600), "pay": noise[0] + 2 * (nodes["side"] == "left"), "height": noise[1]})
    edges = nx.to_pandas_edgelist(graph)
    is_new = edges.max(axis=1) >= 420
    old = rbgraph.load_graph(edges[~is_new], nodes[:420], features=features)
    rbgraph.embed(old, "side", strength=1, workers=1).save(tmp_path)
    embedding = rbgraph.Embedding.load(tmp_path)
    before, new = embedding.vectors.clone(), nodes[420:].sample(frac=1, random_state=0)
    vectors = embedding.add_nodes(edges[is_new], new.set_index("id")["side"], features=features).numpy()
    assert embedding.vectors[:420].equal(before) and embedding.ids[420:] == new["id"].astype(str).tolist()
    assert auc(vectors, new["community"]) > 0.9 and abs(auc(vectors, new["side"]) - 0.5) < 0.13
    assert auc(vectors, features["height"][new["id"]] > 0, LogisticRegression(C=100)) > 0.9
    assert not set(embedding.recommend(599)["item"].astype(int)) & set(graph[599])
    embedding.save(tmp_path)
    assert rbgraph.Embedding.load(tmp_path).add_nodes([("last", 599)]).shape == (1, vectors.shape[1])


@pytest.fixture(scope="module")
def trained(ratings):
    edges, users, _ = ratings()
    return rbgraph.embed(rbgraph.load_graph(edges, users, bipartite=True), "gender", strength=1, workers=1)


def test_a_new_user_and_a_new_item_join_their_sides(trained):
    embedding, first = copy.copy(trained), trained.first_side
    liked = [("ann", item) for item in range(0, 60, 4)]
    vectors = embedding.add_nodes([*liked, *((user, "film") for user in range(1, 60, 4))], {"ann": "F"})
    assert (embedding.first_side, embedding.ids[first], embedding.ids[-1]) == (first + 1, "ann", "film")
    assert embedding.vectors[[first, -1]].equal(vectors) and embedding.vectors[first + 1 : -1].equal(
        trained.vectors[first:]
    )
    assert (embedding.recommend("ann", 5)["item"].astype(int) % 4 == 0).all()
    scores = embedding.score([range(60, 100), [len(embedding.ids) - 1] * 40]).reshape(10, 4)
    assert scores.mean(dim=0).argmax() == 1


@pytest.mark.parametrize(
    ("edges", "groups", "cause"),
    [
        ([(1, 2)], None, "no new node"),
        ([("ann", 2)], {"ann": "x"}, "gender has no group x"),
        ([("ann", 2)], {"bo": "f"}, "No id of groups"),
        ([("ann", 2)], ["f", "m"], "2 groups for 1 new node"),
        ([(1000, "ann")], "f", "No edge links a new node"),
        (np.arange(6).reshape(2, 3), None, "rows or its columns"),
        (["ann"], None, "not a list of pairs"),
    ],
)
def test_bad_new_nodes_name_their_cause_and_change_nothing(trained, edges, groups, cause):
    ids = list(trained.ids)
    with pytest.raises(rbgraph.InputError, match=cause):
        trained.add_nodes(edges, groups)
    assert trained.ids == ids


def test_local_matching_hides_small_clusters_and_keeps_them_together():
    rng = np.random.default_rng(0)
    clusters = rng.integers(400, size=8000)
    vectors = (rng.normal(size=(400, 4))[clusters] + 0.05 * rng.normal(size=(8000, 4))).astype(np.float32)
    groups = (clusters % 3 == 0).astype(np.int32)
    assert auc(vectors, groups) > 0.95
    vectors = match_locally(vectors, [groups], [], rng)
    neighbours = NearestNeighbors(n_neighbors=5).fit(vectors).kneighbors(return_distance=False)
    assert 0.42 < auc(vectors, groups) < 0.6 and (clusters[neighbours] == clusters[:, None]).mean() > 0.2
