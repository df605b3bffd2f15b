"""A user's object in place of a method's name."""

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.utils import to_dense_adj

import rbgraph


class Spectral:
    def fit(self, data, groups):
        values, vectors = torch.linalg.eigh(to_dense_adj(data.edge_index, max_num_nodes=data.num_nodes)[0])
        return vectors[:, -6:] * values[-6:].sqrt()


class Calling:
    """A deep copy shares the function, so a test can see what `fit` is given."""

    def __init__(self, function, name=None):
        self.function, self.name, self.fits = function, name, 0

    def fit(self, data, groups):
        self.fits += 1
        assert self.fits == 1
        return self.function(data, groups)


def test_the_result_is_an_embedding_that_scores_saves_and_loads(planted, tmp_path):
    graph, pairs = planted(size=60), torch.tensor([[0, 1, 2], [5, 9, 59]])
    embedding = rbgraph.embed(graph, method=Spectral())
    assert (embedding.method, embedding.ids, embedding.vectors.shape) == ("Spectral", list(graph), (60, 6))
    assert embedding.score(pairs).allclose(embedding.vectors[pairs].prod(dim=0).sum(dim=1), atol=1e-6)
    embedding.save(tmp_path)
    loaded = rbgraph.Embedding.load(tmp_path)
    assert loaded.method == "Spectral" and loaded.score(pairs).equal(embedding.score(pairs))


def test_fit_gets_the_graph_and_the_groups():
    calls, edge_index = [], torch.tensor([[0, 1, 1, 2, 3], [1, 0, 2, 1, 3]])
    data = Data(torch.eye(4), edge_index, edge_weight=torch.tensor([2.0, 2, 3, 3, 1]), side=["a", "b", None, "a"])
    embedding = rbgraph.embed(data, "side", Calling(lambda data, groups: calls.append((data, groups)) or data.x))
    ((train, groups),) = calls
    assert groups.dtype == torch.long and groups.tolist() == [0, 1, -1, 0] and embedding.vectors.equal(data.x)
    adjacency = to_dense_adj(train.edge_index, edge_attr=train.edge_weight, max_num_nodes=4)[0]
    assert adjacency.tolist() == [[0, 2, 0, 0], [2, 0, 3, 0], [0, 3, 0, 0], [0, 0, 0, 0]]


def test_the_seed_reaches_torch_and_leaves_its_global_state_alone(planted):
    method, state = Calling(lambda data, _: torch.randn(data.num_nodes, 2, requires_grad=True)), torch.get_rng_state()
    first, again, other = (rbgraph.embed(planted(size=30), None, method, seed).vectors for seed in (2**70, 2**70, 1))
    assert first.equal(again) and not first.equal(other) and torch.get_rng_state().equal(state)


def test_a_method_that_memorises_its_edges_gains_nothing_on_the_held_out_ones():
    graph, edge_counts = nx.gnm_random_graph(100, 600, seed=0), []
    nx.set_node_attributes(graph, {node: node % 2 for node in graph}, "g")

    def memorise(data, groups):
        edge_counts.append(data.num_edges // 2)
        return to_dense_adj(data.edge_index, max_num_nodes=100)[0] + 9 * torch.eye(100)

    method = Calling(memorise)
    report = rbgraph.embed_and_evaluate(graph, "g", method=method, holdout=0.3, quiet=True)
    assert edge_counts == [600, 420] and method.fits == 0 and report.metrics["link_auc"] < 0.6
    assert rbgraph.Embedding.load(report).score(torch.tensor(list(graph.edges)).T).min() >= 18


def test_the_report_finds_the_leak_of_a_users_method(planted, tmp_path):
    rbgraph.embed_and_evaluate(planted(size=120), "side", method=Spectral(), quiet=True).save(tmp_path)
    report = rbgraph.Report.load(tmp_path)
    assert (report.findings[0].check, report.findings[0].severity) == ("probes", "fail")
    assert report.metrics["link_auc"] > 0.7 and "6 dimensions by Spectral" in report.summary
    assert report.settings["method"] == "Spectral" and "unfair_link_auc" not in report.metrics


def test_compare_ranks_a_users_method_beside_the_built_in_ones(planted):
    graph = planted(size=120)
    report = rbgraph.compare(graph, "side", methods=["node2vec", Spectral()], dim=2, workers=1, quiet=True)
    assert report.tables["methods"][["method", "dim"]].to_numpy().tolist() == [["node2vec", 2], ["Spectral", 6]]
    (finding,) = rbgraph.compare(graph, "side", methods=[Calling(Spectral().fit, "mine")], quiet=True).findings
    assert (finding.subject, finding.action, finding.command) == ("mine", "Train mine on all edges.", None)
    with pytest.raises(rbgraph.InputError, match="Two methods are named Spectral"):
        rbgraph.compare(graph, "side", methods=[Spectral(), Spectral()])


@pytest.mark.parametrize(
    ("returned", "cause"),
    [
        (None, "are not a matrix: they are None"),
        (Spectral(), "are not a matrix"),
        ({0: [1.0]}, "are not a matrix"),
        ([["a"]] * 5, "are not a matrix"),
        ([[1.0], [1.0, 2.0]], "are not a matrix"),
        (np.ones((5, 2), complex), "are not a matrix"),
        (torch.zeros(5), r"have shape \[5\]"),
        (torch.zeros(5, 0), r"have shape \[5, 0\]"),
        (torch.zeros(2, 5), r"have shape \[2, 5\].*each of the 5 nodes"),
        (torch.tensor([[0.0], [1], [2], [torch.nan], [4]]), "have a value that is not finite, in row 3"),
        (np.full((5, 2), 1e300), "have a value that is not finite"),
    ],
)
def test_a_bad_return_value_names_its_cause(returned, cause):
    with pytest.raises(rbgraph.InputError, match=f"The vectors that Calling.fit returned {cause}"):
        rbgraph.embed(nx.path_graph(5), method=Calling(lambda *_: returned))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": Spectral}, "not a method.*an instance"),
        ({"method": len}, r"not a method.*fit\(data, groups\)"),
        ({"method": Spectral(), "dim": 4}, "dim is an option of the built-in methods"),
    ],
)
def test_a_bad_method_names_its_cause(options, cause):
    with pytest.raises(rbgraph.InputError, match=cause):
        rbgraph.embed(nx.path_graph(5), **options)


@pytest.mark.parametrize("exposes", [True, False])
def test_compare_does_not_call_a_method_fair_that_gives_one_small_group_away(planted, exposes):
    graph = planted(size=600, homophily=1)
    nx.set_node_attributes(graph, dict.fromkeys(range(45), "rare"), "side")

    def fit(data, groups):
        is_rare = groups == groups.bincount().argmin()
        return torch.cat([torch.randn(len(groups), 2), 9.0 * exposes * is_rare[:, None]], dim=1)

    (finding,) = rbgraph.compare(graph, "side", methods=[Calling(fit, "mine")], quiet=True).findings
    assert ("a single group leaks" in finding.summary) == exposes
    assert ("do not clearly give side away" in finding.summary) != exposes
