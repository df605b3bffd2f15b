import itertools

import pandas as pd
import pytest

import rbgraph


@pytest.mark.parametrize(("method", "max_assortativity"), [("fairdrop", 0.5), ("transport", 0.05)])
def test_repair_writes_an_edge_list_that_audits_as_reported(run, files, tmp_path, method, max_assortativity):
    assert run("repair", tmp_path / "fair.csv", "--method", method, "--out", tmp_path / "out").exit_code == 0
    metrics = rbgraph.Report.load(tmp_path / "out").metrics
    again = rbgraph.attribute_assortativity(rbgraph.load_graph(tmp_path / "fair.csv", files[1]), "side", weighted=True)
    assert again == pytest.approx(metrics["assortativity_after"], abs=1e-6)
    assert abs(again) < max_assortativity < metrics["assortativity_before"]


def test_repair_writes_ids_as_they_are(tmp_path):
    ids = ["@ann", "'@ann", "=bo", "-cy", "+1", "'-di", "#e"]
    pd.DataFrame(itertools.combinations(ids[::-1], 2), columns=["source", "target"]).to_csv(
        tmp_path / "e.csv", index=False
    )
    pd.DataFrame({"id": ids, "side": list("abababa")}).to_csv(tmp_path / "n.csv", index=False)
    rbgraph.repair_file(tmp_path / "e.csv", tmp_path / "fair.csv", "side", nodes=tmp_path / "n.csv", delta=0.5)
    assert set(pd.read_csv(tmp_path / "fair.csv", dtype=str).to_numpy().ravel()) == set(ids)
    assert rbgraph.load_graph(tmp_path / "fair.csv", tmp_path / "n.csv").node_id == ids
    # An earlier release wrote an apostrophe before such ids.
    guarded = pd.DataFrame({"source": ["'=bo"], "target": ["'-cy"]})
    assert rbgraph.load_graph(guarded, tmp_path / "n.csv").edge_index[:, 0].tolist() == [2, 3]


def test_an_option_of_the_other_method_is_refused(run, tmp_path):
    result = run("repair", tmp_path / "fair.csv", "--method", "transport", "--delta", 0.1)
    assert result.exit_code == 2 and "transport has no option 'delta'" in result.output


@pytest.mark.parametrize(("homophily", "is_worse"), [(1, True), (6, False)])
def test_a_repair_that_unbalances_an_even_graph_says_worse(planted, tmp_path, homophily, is_worse):
    report = rbgraph.repair_file(planted(homophily), tmp_path / "fair.csv", "side", method="fairdrop", delta=0.25)
    (finding,) = [finding for finding in report.findings if finding.check == "assortativity"]
    assert finding.summary.startswith("The repair made the mixing worse") == is_worse


def test_a_large_bipartite_graph_is_sent_to_a_method_that_takes_it(tmp_path):
    edges = pd.DataFrame({"user": range(30_000), "item": [user % 50 for user in range(30_000)]})
    nodes = pd.DataFrame({"id": range(30_000), "side": ["a", "b"] * 15_000})
    with pytest.raises(rbgraph.InputError, match="rbgraph embed"):
        rbgraph.repair_file(edges, tmp_path / "fair.csv", "side", nodes=nodes, bipartite=True, method="transport")


@pytest.mark.parametrize(("homophily", "delta"), [(1.4, 0.4), (8, 0.05)])
def test_an_uneven_fair_drop_suggests_the_delta_that_evens_it(planted, tmp_path, homophily, delta):
    graph = planted(homophily)
    finding = rbgraph.repair_file(graph, tmp_path / "first.csv", "side", delta=delta).findings[0]
    words = finding.command.split()
    assert finding.severity == "warn" and words[:4] == ["rbgraph", "repair", "EDGES", "repaired.csv"]
    again = rbgraph.repair_file(graph, tmp_path / "second.csv", "side", delta=float(words[words.index("--delta") + 1]))
    assert abs(again.metrics["assortativity_after"]) < 0.07


def test_fair_drop_says_to_keep_a_graph_whose_links_already_cross_groups(planted, tmp_path):
    finding = rbgraph.repair_file(planted(0.5), tmp_path / "fair.csv", "side").findings[0]
    assert "worse" in finding.summary and finding.action.startswith("Keep the original")
