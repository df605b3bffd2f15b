import shlex
import sys

import pytest
from typer.testing import CliRunner

import rbgraph
from rbgraph.cli import app
from rbgraph.embedding.method_registry import METHODS
from rbgraph.structure.job import CHECKS


def test_inputs_are_never_overwritten(run, files, tmp_path):
    before = files[0].read_text()
    for result in (
        run("repair", files[0]),
        run("embed", "--word2vec", files[0], "--out", tmp_path / "run"),
    ):
        assert result.exit_code == 2 and "would overwrite an input" in result.output
    assert files[0].read_text() == before


@pytest.mark.parametrize(
    ("job", "options", "kept"),
    [
        (
            "audit",
            "--reference 'the shares.csv' --tolerance 0.1",
            {"audit": "--reference 'the shares.csv' --tolerance 0.1"},
        ),
        ("audit", "--reference 'the shares.csv' --skip degree", {"audit": "--skip degree"}),
        ("audit", "--bipartite", {"audit": "--bipartite", "embed": "--bipartite"}),
        (
            "embed",
            "--method node2vec --dim 4 --holdout 0.2",
            dict.fromkeys(("embed", "compare"), "--dim 4 --holdout 0.2"),
        ),
        ("compare", "--methods node2vec --dim 4 --workers 1", {"embed": "--dim 4 --workers 1 --method node2vec"}),
        ("repair", "fair.csv --delta 0.1", {"repair": "--delta"}),
        ("repair", "fair.csv --delta 0.4", {"embed": "--method fairdrop --delta 0.4"}),
    ],
)
def test_every_suggested_command_runs_as_pasted_with_the_users_options(
    planted, tmp_path, monkeypatch, job, options, kept
):
    graph = planted(homophily=12, size=80)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys.modules[rbgraph.compare.__module__], "METHODS", ["fairwalk"])  # all would take a minute
    edges = "".join(f"é{a}~é{b}\né{b}~é{a}\n" if (a + b) % 2 else f"é{a}~é{b}\n" for a, b in graph.edges)
    (tmp_path / "-my edges.txt").write_text("Friends\nwho~whom\n" + edges, "mac_roman")
    nodes = "".join(f"é{node},{side if node else '?'}\n" for node, side in graph.nodes(data="side"))
    (tmp_path / "it's nodes.csv").write_text('key,"side, then"\n' + nodes, "mac_roman")
    (tmp_path / "the shares.csv").write_text('attribute,group,share\n"side, then",left,1\n"side, then",right,9\n')
    if options == "--bipartite":
        (tmp_path / "it's nodes.csv").write_text(
            'key,"side, then"\n' + nodes + "".join(f"x{n},left\n" for n in range(99)), "mac_roman"
        )
    common = ["--attribute 'side, then'", "--sep '~'", "--header-row 2", "--missing '?'", "--encoding mac_roman"]
    common += [
        "--node-id key",
        "--format edgelist",
        "--undirected",
        "--seed 3",
        shlex.join(["--nodes", "it's nodes.csv"]),
    ]

    def paste(command):
        _, *words = shlex.split(command)
        result = CliRunner().invoke(app, words)
        assert result.exit_code == 0, result.output
        return rbgraph.Report.load(words[-1])

    first = paste(f"rbgraph {job} './-my edges.txt' {options} {' '.join(common)} --out first")
    commands = {finding.command for finding in first.findings} - {None}
    assert {command.split()[1] for command in commands} >= set(kept)
    for command in commands:
        assert all(option in command for option in (*common, kept.get(command.split()[1], "")))
        again = paste(command)
        assert all(again.metrics[name] == first.metrics[name] for name in ("nodes", "edges", "unlabelled_nodes"))


@pytest.mark.parametrize(("job", "names"), [("audit", CHECKS), ("embed", METHODS), ("compare", METHODS)])
def test_the_help_lists_every_check_and_method(job, names):
    text = CliRunner().invoke(app, [job, "--help"], env={"COLUMNS": "200"}).output
    assert [name for name in names if name not in text] == []


@pytest.mark.parametrize(
    "command",
    ["audit --bipartite", "embed --method filters --epochs 2", "compare --methods node2vec --dim 4", "repair fair.csv"],
)
def test_any_whole_number_from_0_is_a_seed(run, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    result = run(*command.split(), "--seed", 2**70, "--out", "out")
    assert result.exit_code == 0, result.output
    assert rbgraph.Report.load("out").settings["seed"] == 2**70
    assert "seed is -1" in run(*command.split(), "--seed", -1, "--out", "out").output
