import json
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from gensim.models import KeyedVectors

import rbgraph


def flagged(report):
    return {finding.check for finding in report.findings if finding.severity != "info"}


def test_embed_writes_vectors_that_load_and_score_again(run, files, tmp_path):
    out = tmp_path / "run"
    result = run("embed", "--out", out, "--word2vec", tmp_path / "v.bin", "--workers", 1, "--fail-on", "fail")
    assert result.exit_code == 0, result.output
    table, metrics = pd.read_csv(out / "embeddings.csv"), json.loads((out / "report.json").read_text())["metrics"]
    assert table["id"].tolist() == [*(f"n{node}" for node in range(119, -1, -1)), "'=lonely"] and table.shape[1] == 9
    assert metrics["unfair_rb_mlp"] > 0.9 and abs(metrics["rb_mlp"] - 0.5) < 0.2
    assert metrics["matched_link_auc"] > 0.65 > metrics["degree_link_auc"]
    direct, loaded = rbgraph.embed(rbgraph.load_graph(*files), "side", workers=1), rbgraph.Embedding.load(out)
    assert loaded.ids == direct.ids and loaded.vectors.equal(direct.vectors)
    assert loaded.score([[0, 1], [2, 120]]).equal(direct.score([[0, 1], [2, 120]]))
    assert np.array_equal(KeyedVectors.load_word2vec_format(tmp_path / "v.bin", binary=True).vectors, direct.vectors)

    assert run("audit", "--embeddings", out, "--out", out).exit_code == 2
    assert "report.kept-1.json" in run("audit", "--embeddings", out / "embeddings.csv", "--out", out).output
    assert "rb_forest" in rbgraph.Report.load(out).metrics
    assert rbgraph.Embedding.load(out / "report.kept-1.json").vectors.equal(direct.vectors)


def test_the_report_never_tests_on_edges_that_the_model_saw():
    graph = nx.gnm_random_graph(200, 1500, seed=0)
    nx.set_node_attributes(graph, {node: node % 2 for node in graph}, "g")
    report = rbgraph.embed_and_evaluate(graph, "g", method="transport", holdout=0.3, workers=1, quiet=True)
    assert report.metrics["link_auc"] < 0.56 and "links" in flagged(report)
    edges, others = (torch.tensor(list(pairs)).T for pairs in (graph.edges, nx.non_edges(graph)))
    embedding = rbgraph.Embedding.load(report)
    assert (embedding.score(edges) > embedding.score(others).median()).float().mean() > 0.7


def test_an_unfair_method_fails_the_gate(run, tmp_path):
    assert run("embed", "--method", "Node2Vec", "--q", 2, "--out", tmp_path / "run", "--fail-on", "fail").exit_code == 1
    assert {"probes", "parity"} <= flagged(rbgraph.Report.load(tmp_path / "run"))


def test_a_tiny_graph_is_embedded_with_its_checks_skipped():
    graph = nx.path_graph(4)
    nx.set_node_attributes(graph, {0: "a", 1: "b", 2: "b"}, "g")
    report = rbgraph.embed_and_evaluate(graph, "g", quiet=True)
    assert {one.check for one in report.skipped} == {"links", "probes"} and len(report.tables["embeddings"]) == 4


def test_compare_recommends_a_method_that_hides_the_group(run, tmp_path):
    result = run("compare", "--methods", "node2vec,sampled-debayes", "--out", tmp_path / "out", "--workers", 1)
    report = rbgraph.Report.load(tmp_path / "out")
    assert result.exit_code == 0 and "--method sampled-debayes" in report.findings[0].command
    assert report.metrics["rb[node2vec]"] > 0.9 and len(report.tables["methods"]) == 2


@pytest.mark.parametrize("name", ["v.txt", "v.bin"])
def test_gensim_loads_the_vectors_of_ids_with_spaces(tmp_path, name):
    graph = nx.path_graph(["Ann Lee", "Ann_Lee", "Bo\tCy", "Di"])
    nx.set_node_attributes(graph, dict(zip(graph, "abab", strict=True)), "g")
    report = rbgraph.embed_and_evaluate(graph, "g", method="node2vec", word2vec=tmp_path / name, quiet=True)
    keyed = KeyedVectors.load_word2vec_format(tmp_path / name, binary=name == "v.bin")
    assert keyed.index_to_key == ["Ann_Lee_", "Ann_Lee", "Bo_Cy", "Di"] and "Ann_Lee_" in repr(report)


@pytest.mark.parametrize(
    ("options", "suggested"),
    [({"dim": 8}, "embed .* --dim 4 "), ({"dim": 4}, "compare "), ({"strength": 0}, "embed (?!.*strength)")],
)
def test_a_leak_suggests_a_run_that_differs_from_this_one(files, monkeypatch, options, suggested):
    monkeypatch.setattr("rbgraph.evaluation.findings.probes.is_leak", lambda auc, alpha: True)
    report = rbgraph.embed_and_evaluate(files[0], "side", nodes=files[1], holdout=0, quiet=True, **options)
    assert re.match(f"rbgraph {suggested}", report.findings[0].command)
