"""node2vec beside fastnode2vec, and large graphs: python benchmarks/graph_speed.py DATA [peer|hub|large NODES]

The peer is no dependency: pip install --no-deps fastnode2vec
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from graph_methods import auc, load, split
from processes import measure
from sklearn.linear_model import LogisticRegression
from torch_geometric.data import Data

import rbgraph

SETTINGS = {"dim": 128, "walk_length": 40, "window": 10}
WALKS = 5


def link_auc(vectors, train, test_edges, unlinked, rng):
    """The node2vec paper's protocol, the same for both: logistic regression on products of coordinates."""
    edges = rng.choice(train.edge_index.T.numpy(), 20_000)
    pairs = np.concatenate([edges, rng.integers(len(vectors), size=edges.shape)])
    model = LogisticRegression(max_iter=500).fit(vectors[pairs].prod(axis=1), np.repeat([1, 0], len(edges)))
    return auc(*(model.decision_function(vectors[ends].prod(axis=1)) for ends in (test_edges, unlinked)))


def peer(data):
    import fastnode2vec

    def theirs(train, walks, **options):
        edges = train.edge_index[:, train.edge_index[0] < train.edge_index[1]].T.tolist()
        start = time.perf_counter()
        graph = fastnode2vec.Graph(edges, directed=False, weighted=False, verbose=False)
        model = fastnode2vec.Node2Vec(graph, **SETTINGS, **options)
        model.train(epochs=walks, verbose=False)
        return time.perf_counter() - start, np.array([model.wv[node] for node in range(train.num_nodes)])

    def ours(train, walks, **options):
        start = time.perf_counter()
        vectors = rbgraph.embed(train, method="node2vec", walks_per_node=walks, **SETTINGS, **options).vectors
        return time.perf_counter() - start, vectors.numpy()

    for run in (theirs, ours):  # compiles
        run(load(data, "polbooks"), 1, p=0.5, q=2.0)
    train, test_edges, unlinked = split(load(data, "facebook_pages"), np.random.default_rng(0))
    for options in ({"workers": 1}, {"workers": 2}, {"workers": 2, "p": 0.5, "q": 2.0}):
        (slow, first), (fast, second) = (run(train, WALKS, **options) for run in (theirs, ours))
        aucs = [link_auc(vectors, train, test_edges, unlinked, np.random.default_rng(0)) for vectors in (first, second)]
        print(
            f"{options}: fastnode2vec {slow:.1f} s, AUC {aucs[0]:.3f}; repbias {fast:.1f} s, AUC {aucs[1]:.3f}; "
            f"{slow / fast:.1f} times as fast",
            flush=True,
        )


def hub(_):
    """A wheel: one node is linked to all. Tables of second-order steps would grow with the square of its degree."""
    for size in (1000, 50_000, 500_000):
        rim = torch.arange(1, size)
        edges = torch.cat([torch.stack([rim * 0, rim]), torch.stack([rim, rim.roll(1)])], dim=1)
        graph = Data(edge_index=torch.cat([edges, edges.flip(0)], dim=1), num_nodes=size)
        start = time.perf_counter()
        rbgraph.embed(graph, method="node2vec", p=0.25, q=4, walks_per_node=1)
        print(f"a hub of {size:,}: {time.perf_counter() - start:.1f} s", flush=True)


def write_graph(folder, size):
    """Nearly ten edges a node, with heavy-tailed degrees; four in five stay in a small community of one group."""
    rng = np.random.default_rng(0)
    groups = rng.random(size) < 0.3
    order = np.lexsort((groups, rng.integers(size // 200, size=size)))
    activity = rng.pareto(2, size) + 1
    sources, far = rng.choice(size, (2, 11 * size), p=activity / activity.sum())
    near = order[(np.argsort(order)[sources] + rng.integers(-40, 41, len(sources))) % size]
    ends = np.sort([sources, np.where(rng.random(len(sources)) < 0.8, near, far)], axis=0)
    ends = np.divmod(pd.unique((ends[0] * size + ends[1])[ends[0] != ends[1]])[: 10 * size], size)
    pd.DataFrame({"source": ends[0], "target": ends[1]}).to_csv(folder / "edges.csv", index=False)
    pd.DataFrame({"id": range(size), "group": groups}).to_csv(folder / "nodes.csv", index=False)
    return len(ends[0])


def large(_, nodes="1000000"):
    with tempfile.TemporaryDirectory() as scratch:
        print(f"{int(nodes):,} nodes, {write_graph(folder := Path(scratch), int(nodes)):,} edges")
        for job, *options in (
            ("audit",),
            ("embed", "--holdout", 0, "--method", "node2vec"),
            ("embed", "--method", "crosswalk", "--walks-per-node", 1),
            ("embed", "--holdout", 0),
        ):
            files = folder / "edges.csv", "--nodes", folder / "nodes.csv", "--attribute", "group", "--out", folder / job
            cost = measure(Path(sys.executable).with_name("rbgraph"), job, *files, *options, "--quiet")
            probes = {
                name: round(value, 2)
                for name, value in rbgraph.Report.load(folder / job).metrics.items()
                if name.startswith("rb_")
            }
            print(job, *options, "-", cost, probes, flush=True)


if __name__ == "__main__":
    data, *what = sys.argv[1:]
    if what:
        {"peer": peer, "hub": hub, "large": large}[what[0]](data, *what[1:])
    else:
        peer(data)
        hub(data)
        large(data)
