import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import rbgraph


def flagged(report):
    return {finding.check for finding in report.findings if finding.severity != "info"}


def test_an_audit_finds_homophily_and_nothing_in_its_control(planted):
    report = rbgraph.audit(planted(), "side")
    assert report.findings[0].check == "assortativity" and flagged(report) == {"assortativity"}
    assert report.metrics["assortativity_p"] == 0.001
    assert report.tables["mixing"]["share"].sum() == pytest.approx(1)
    controls = [rbgraph.audit(planted(1, 100, seed), "side") for seed in range(20)]
    assert sum(bool(flagged(control)) for control in controls) <= 1
    assert 0.3 < np.mean([control.metrics["assortativity_p"] for control in controls]) < 0.7


def test_an_audit_finds_a_group_with_few_edges(planted):
    graph = planted(homophily=1)
    right = [node for node in graph if graph.nodes[node]["side"] == "right"]
    graph.remove_edges_from(list(graph.edges(right[:50])))
    report = rbgraph.audit(graph, "side")
    assert {"degree", "isolation"} <= flagged(report)
    assert all("side = right" in one.summary for one in report.findings if one.check in ("degree", "isolation"))
    assert report.tables["degrees"]["isolated"].tolist() == [0, 50]


def test_the_report_says_how_missing_values_were_read(files):
    files[1].write_text(files[1].read_text().replace("left", "NA", 10).replace("right", "-1", 5))
    for missing, unlabelled in ((None, 10), (["none"], 0), (["NA", "-1"], 15)):
        report = rbgraph.audit(files[0], "side", nodes=files[1], missing=missing)
        assert report.metrics["unlabelled_nodes"] == unlabelled
        assert repr(report).count("--missing none") == (missing is None)
        assert rbgraph.load_graph(*files, missing=missing).side.count(None) == unlabelled


def test_checks_and_skip_select_among_the_checks(planted):
    graph = planted(size=80)
    whole, selected = (rbgraph.audit(graph, "side", **options) for options in ({}, {"checks": "assortativity,shares"}))
    assert {finding.check for finding in selected.findings} == {"assortativity", "shares"}
    assert all(finding in whole.findings for finding in selected.findings) and "degrees" not in selected.tables
    assert selected.settings["checks"] == "assortativity,shares" and not {"checks", "skip"} & whole.settings.keys()
    without = rbgraph.audit(graph, "side", skip=["assortativity"])
    assert "assortativity" not in without.metrics and "degrees" in without.tables
    assert [skipped.check for skipped in without.skipped] == ["assortativity"] and not whole.skipped
    with pytest.raises(rbgraph.InputError, match=r"not a known check.*assortativity"):
        rbgraph.audit(graph, "side", checks="mixing")


@pytest.mark.parametrize(("check", "reason"), [("probes", "--embeddings"), ("items", "bipartite")])
def test_a_named_check_that_does_not_suit_the_input_says_why(planted, check, reason):
    report = rbgraph.audit(planted(size=40), "side", checks=check)
    assert any(skipped.check == check and reason in skipped.reason for skipped in report.skipped)


def test_a_skipped_check_reads_no_embeddings_and_loads_no_model(files, tmp_path):
    script = (
        "import sys, rbgraph; edges, nodes, vectors = sys.argv[1:];"
        "rbgraph.audit(edges, 'side', nodes=nodes, embeddings=vectors, bipartite=True, skip='probes,items');"
        "print(sorted({'sklearn', 'torch', 'numba'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, *files, tmp_path / "absent.csv"]).strip() == b"[]"
    with pytest.raises(rbgraph.InputError, match=r"absent\.csv"):
        rbgraph.audit(files[0], "side", nodes=files[1], embeddings=tmp_path / "absent.csv")


def test_a_users_check_gets_the_graph_and_its_groups(files):
    files[1].write_text(files[1].read_text().replace("left", "NA", 3))
    expected = rbgraph.load_graph(*files)

    def unlabelled(context):
        assert context.data.edge_index.equal(expected.edge_index) and context.data.side == expected.side
        assert [None if pd.isna(side) else side for side in context.groups["side"]] == expected.side
        yield rbgraph.Finding("unlabelled", "fail", f"{context.groups['side'].isna().sum()} have no side.")

    report = rbgraph.audit(files[0], "side", nodes=files[1], checks=[unlabelled])
    assert "[fail] 3 have no side." in repr(report) and "assortativity" in report.metrics


def test_a_users_check_sees_items_without_a_group():
    contexts, users = [], pd.DataFrame({"id": [1, 2], "g": ["a", "b"]})
    rbgraph.audit(np.array([[1, 1], [2, 1], [2, 3]]), "g", nodes=users, bipartite=True, checks=contexts.append)
    assert contexts[0].groups["g"].isna().tolist() == contexts[0].data.bipartite_side.bool().tolist()


def test_a_contact_log_shows_its_homophily_once_its_lines_are_counted(planted, tmp_path):
    graph, log = planted(homophily=1), tmp_path / "contacts.tsv"
    sides = pd.Series(dict(graph.nodes("side")), name="side")
    pairs = [
        (a, b) for edge in graph.edges for a, b in [edge] * 2 + [edge[::-1]] * 2 * (sides[edge[0]] == sides[edge[1]])
    ]
    log.write_text("".join(f"{31220 + 20 * line}\t{a}\t{b}\n" for line, (a, b) in enumerate([*pairs, *graph.edges])))
    nodes = sides.rename_axis("id").reset_index()

    plain = rbgraph.audit(log, "side", nodes=nodes)
    assert not flagged(plain)
    assert ["--weight repeats" in finding.summary for finding in plain.findings if finding.check == "reading"] == [True]
    counted = rbgraph.audit(log, "side", nodes=nodes, weight="repeats")
    assert flagged(counted) == {"assortativity"} and "--weight repeats" in counted.findings[0].command
    data = rbgraph.load_graph(log, nodes, weight="repeats")
    is_within = sides[data.edge_index[0].tolist()].to_numpy() == sides[data.edge_index[1].tolist()].to_numpy()
    assert data.edge_weight.tolist() == np.where(is_within, 5, 3).tolist()


@pytest.mark.parametrize(
    ("name", "text", "weights"),
    [
        ("edges.csv", "source,target\na,b\nb,a\nb,c\n", [1, 2]),
        ("edges.csv", "source,target,weight\na,b,7\na,b,7\nb,c,9\n", [1, 2]),
        ("edges.csv", "source,target,Repeats\na,b,7\nb,c,9\n", [7, 9]),  # a column of that name comes first
        ("edges.net", "*Vertices 3\n*Edges\n1 2\n2 1\n2 3\n", [1, 2]),
    ],
)
def test_repeats_counts_the_lines_of_each_edge(tmp_path, name, text, weights):
    (tmp_path / name).write_text(text)
    assert rbgraph.load_graph(tmp_path / name, weight="repeats").edge_weight.unique().tolist() == weights


def test_a_group_that_may_mean_unknown_is_pointed_out(planted):
    graph = planted(homophily=1)
    assert "--missing" not in repr(rbgraph.audit(graph, "side"))
    for node in range(15):
        graph.nodes[node]["side"] = "U"
    (note,) = (finding for finding in rbgraph.audit(graph, "side").findings if finding.check == "reading")
    assert note.summary.endswith("--missing U.")
    report = rbgraph.audit(graph, "side", missing=["U"])
    assert not flagged(report) and "--missing" not in repr(report)
