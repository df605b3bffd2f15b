import networkx as nx
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from rbgraph.cli import app


@pytest.fixture(scope="session")
def planted():
    """Makes a graph of four communities, in which `side` multiplies the chance of an edge by `homophily`."""

    def make(homophily=6.0, size=240, seed=0):
        rng = np.random.default_rng(seed)
        side, community = rng.integers(2, size=size), rng.integers(4, size=size)
        probs = np.where(community[:, None] == community, 10, 1) * np.where(side[:, None] == side, homophily, 1)
        graph = nx.from_numpy_array(
            np.triu(rng.random((size, size)) < probs * 20 / probs.sum(1).mean(), 1), edge_attr=None
        )
        nx.set_node_attributes(graph, dict(enumerate(np.array(["left", "right"])[side].tolist())), "side")
        nx.set_node_attributes(graph, dict(enumerate(community.tolist())), "community")
        return graph

    return make


@pytest.fixture(scope="session")
def ratings():
    """Makes the edges, users and items of a bipartite graph. Users like one of four genres, and one half by gender."""

    def make(users=240, items=160):
        rng = np.random.default_rng(0)
        gender, item = rng.integers(2, size=users), np.arange(items)
        probs = np.where(np.arange(users)[:, None] % 4 == item % 4, 0.3, 0.01) * np.where(
            gender[:, None] == item // 4 % 2, 1.6, 0.6
        )
        edges = pd.DataFrame(np.argwhere(rng.random(probs.shape) < probs), columns=["user", "item"])
        kinds = pd.DataFrame({"id": item, "kind": np.where(item % 2, "odd", "even")})
        return edges, pd.DataFrame({"id": range(users), "gender": np.array(["f", "m"])[gender]}), kinds

    return make


@pytest.fixture
def files(planted, tmp_path):
    """The planted graph's edge list and node table."""
    graph = planted(size=120)
    (tmp_path / "edges.csv").write_text("source,target\n" + "".join(f"n{a},n{b}\n" for a, b in graph.edges))
    rows = (f"n{node},{values['side']},{values['community']}\n" for node, values in reversed(list(graph.nodes.items())))
    (tmp_path / "nodes.csv").write_text("id,side,community\n" + "".join(rows) + "=lonely,left,0\n")
    return tmp_path / "edges.csv", tmp_path / "nodes.csv"


@pytest.fixture
def run(files):
    """Runs a command on `files`."""

    def invoke(job, *words):
        words = [job, files[0], *words, "--nodes", files[1], "--attribute", "side"]
        return CliRunner().invoke(app, list(map(str, words)))

    return invoke
