"""Link prediction and probes for each embedding method: python benchmarks/graph_methods.py DATA [METHOD ...]

The split, the AUCs and the probes here use only numpy and scikit-learn, so they check the package's own.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from torch_geometric.data import Data

import rbgraph

GRAPHS = {"polblogs": "leaning", "cora": "topic", "rice": "group"}
SEEDS = (0, 1, 2)
RUNS = {
    "default": {"feature_dim": 0},
    "features": {},
    "unmatched": {"strength": 0, "feature_dim": 0},
    "default-64": {"dim": 64, "feature_dim": 0},
    **{
        name: {"method": name}
        for name in ("debayes", "filters", "node2vec", "fairwalk", "crosswalk", "fairdrop", "transport")
    },
}


def load(data, name):
    folder = Path(data) / "graphs" / name
    features = folder / "features.csv"
    return rbgraph.load_graph(
        folder / "edges.csv", folder / "nodes.csv", features=features if features.exists() else None
    )


def split(graph, rng):
    """The graph without a tenth of its edges, those edges, and unlinked pairs. Every node keeps an edge."""
    edges = rng.permutation(graph.edge_index[:, graph.edge_index[0] < graph.edge_index[1]].numpy().T)
    remaining, held = np.bincount(edges.ravel()), []
    for number, ends in enumerate(edges):
        if len(held) < len(edges) // 10 and remaining[ends].min() > 1:
            remaining[ends] -= 1
            held.append(number)
    kept = torch.from_numpy(np.delete(edges, held, axis=0).T)
    train = Data(**{**graph.to_dict(), "edge_index": torch.cat([kept, kept.flip(0)], dim=1)})
    taken = set(map(tuple, graph.edge_index.T.tolist()))
    pairs = rng.choice(np.flatnonzero(remaining), (20_000, 2)).tolist()
    return (
        train,
        rng.permuted(edges[held], axis=1),
        np.array([p for p in pairs if p[0] != p[1] and tuple(p) not in taken]),
    )


def auc(positives, negatives):
    return roc_auc_score(np.repeat([1, 0], [len(positives), len(negatives)]), np.concatenate([positives, negatives]))


def probes(vectors, labels, seed):
    """The linear, nearest-neighbour, MLP and random-forest AUCs."""
    common = np.isin(labels, [label for label in set(labels) if (labels == label).sum() >= 6])
    vectors, labels = StandardScaler().fit_transform(vectors[common]), labels[common]
    train, test, y_train, y_test = train_test_split(vectors, labels, test_size=0.5, stratify=labels, random_state=seed)
    results = []
    for model in (
        LogisticRegression(max_iter=1000),
        KNeighborsClassifier(15),
        MLPClassifier(random_state=seed),
        RandomForestClassifier(random_state=seed),
    ):
        with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
            probs = model.fit(train, y_train).predict_proba(test)
        parts = zip(model.classes_, probs.T, strict=True)
        results.append(
            sum((y_test == label).mean() * roc_auc_score(y_test == label, column) for label, column in parts)
        )
    return results


def evaluate(graph, attribute, options, seed):
    rng = np.random.default_rng(seed)
    train, held, unlinked = split(graph, rng)
    embedding = rbgraph.embed(train, attribute, seed=seed, workers=1, **options)
    vectors, linked = embedding.vectors.numpy(), train.edge_index.unique().numpy()
    shuffled = np.concatenate([np.column_stack([held[:, 0], rng.permutation(held[:, 1])]) for _ in range(5)])
    degrees = np.bincount(train.edge_index[0])
    return [
        auc(embedding.score(held.T), embedding.score(unlinked.T)),
        auc(*(-np.linalg.norm(vectors[pairs[:, 0]] - vectors[pairs[:, 1]], axis=1) for pairs in (held, shuffled))),
        *probes(vectors[linked], np.asarray(graph[attribute])[linked], seed),
        auc(degrees[held].prod(axis=1), degrees[unlinked].prod(axis=1)),
    ]


def downstream(data):
    """With `group` hidden, do the vectors still predict another attribute?"""
    graph = load(data, "rice")
    linked = graph.edge_index.unique().numpy()
    print("rice, predicting college: linear, neighbours, MLP, forest")
    for method in ("sampled-debayes", "node2vec"):
        for dim in (8, 64):
            runs = {seed: rbgraph.embed(graph, "group", method, seed, dim=dim, workers=1).vectors for seed in SEEDS}
            aucs = [probes(runs[seed].numpy()[linked], np.asarray(graph.college)[linked], seed) for seed in SEEDS]
            print(f"{method:16} {dim:3}", *(f"{value:.3f}" for value in np.mean(aucs, axis=0)), flush=True)


def main(data, *names):
    print("run, graph: link AUC, vectors alone, linear, neighbours, MLP, forest, degrees alone; range of all probes")
    for name in names or RUNS:
        for graph_name, attribute in GRAPHS.items():
            graph = load(data, graph_name)
            results = np.array([evaluate(graph, attribute, RUNS[name], seed) for seed in SEEDS])
            means = (f"{value:.3f}" for value in results.mean(axis=0))
            print(
                f"{name:11} {graph_name:9}",
                *means,
                f"{results[:, 2:6].min():.2f} to {results[:, 2:6].max():.2f}",
                flush=True,
            )
    if not names:
        downstream(data)


if __name__ == "__main__":
    main(*sys.argv[1:])
