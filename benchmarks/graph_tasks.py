"""What fair node vectors are used for: python benchmarks/graph_tasks.py TASK [FOLDER]

    movielens FOLDER [SPLIT]  recommendation and new users, on MovieLens 100k as it is distributed
    german DATA               node classification with features
    new-nodes DATA            a fifth of the nodes of each small graph, added after training
    alarms FOLDER DATA        how often the report's checks warn, of real groups and of shuffled ones
    top-k                     the top 10 of 100,000 nodes among 100,000

The measures use only numpy and scikit-learn, so they check the package's own.
"""

import resource
import sys
import time
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from graph_methods import GRAPHS, SEEDS, auc, probes
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rbgraph


def show(name, results):
    print(f"{name:28}", *(f"{value:.3f}" for value in np.mean(results, axis=0)), flush=True)


def precision(embedding, test):
    """Precision at 10 over the users of `test`."""
    return len(
        embedding.recommend(test["user"].unique()).merge(test, left_on=["id", "item"], right_on=["user", "item"])
    ) / (10 * test["user"].nunique())


def repeated_probes(vectors, labels):
    """The mean of five splits, since one split of a few hundred nodes is noisy."""
    return np.mean([probes(vectors, labels, split) for split in range(5)], axis=0)


def movielens(folder, split="u1"):
    train, test = (
        pd.read_csv(Path(folder) / f"{split}.{part}", sep="\t", usecols=[0, 1], names=["user", "item"], dtype=str)
        for part in ("base", "test")
    )
    users = pd.read_csv(Path(folder) / "u.user", sep="|", usecols=[0, 2], names=["id", "gender"], dtype=str)
    print("precision at 10; probes: linear, neighbours, MLP, forest")
    everyone, added = [], []
    for seed in SEEDS:
        embedding = rbgraph.embed(rbgraph.load_graph(train, users, bipartite=True), "gender", seed=seed, workers=1)
        vectors = embedding.vectors[: embedding.first_side].numpy()
        everyone.append([precision(embedding, test), *repeated_probes(vectors, users["gender"].to_numpy())])

        new = users.sample(frac=0.2, random_state=seed)
        is_new = train["user"].isin(new["id"])
        graph = rbgraph.load_graph(train[~is_new], users.drop(new.index), bipartite=True)
        embedding = rbgraph.embed(graph, "gender", seed=seed, workers=1)
        vectors = embedding.add_nodes(train[is_new], new, seed=seed)[: len(new)].numpy()
        tested = test[test["user"].isin(new["id"])]
        added.append([precision(embedding, tested), *repeated_probes(vectors, new["gender"].to_numpy())])
    show("all users", everyone)
    show("a fifth, added afterwards", added)


def classification(vectors, labels, is_female, seed):
    """The AUC and the gaps in demographic parity and equal opportunity."""
    model, folds = (
        make_pipeline(StandardScaler(), LogisticRegression()),
        StratifiedKFold(shuffle=True, random_state=seed),
    )
    probs = cross_val_predict(model, vectors, labels, cv=folds, method="predict_proba")[:, 1]
    gaps = (
        abs((probs[rows & is_female] > 0.5).mean() - (probs[rows & ~is_female] > 0.5).mean()) for rows in (True, labels)
    )
    return [roc_auc_score(labels, probs), *gaps]


def german(data):
    folder = Path(data) / "graphs/german"
    clients = pd.read_csv(folder / "german.csv")
    labels, is_female = (clients["GoodCustomer"] == 1).to_numpy(), (clients["Gender"] == "Female").to_numpy()
    features = clients.drop(columns=["GoodCustomer", "Gender"]).rename_axis("id").reset_index()
    print("task AUC, parity gap, opportunity gap; probes: linear, neighbours, MLP, forest")
    for name, columns in (("with features", features), ("links alone", None)):
        results, baselines = [], []
        for seed in SEEDS:
            report = rbgraph.embed_and_evaluate(
                folder / "german_edges.txt",
                "Gender",
                nodes=folder / "german.csv",
                features=columns,
                label="GoodCustomer",
                holdout=0,
                seed=seed,
                quiet=True,
            )
            vectors = rbgraph.Embedding.load(report).vectors.numpy()
            results.append([*classification(vectors, labels, is_female, seed), *repeated_probes(vectors, is_female)])
            names = (
                "task_auc",
                "task_parity_gap",
                "task_opportunity_gap",
                "rb_linear",
                "rb_neighbours",
                "rb_mlp",
                "rb_forest",
            )
            baselines.append([report.metrics[f"unfair_{metric}"] for metric in names])
        show(name, results)
        show("  without fairness (report)", baselines)


def new_nodes(data):
    print("the new nodes' edges against shuffled ones; probes of the new nodes: linear, neighbours, MLP, forest")
    for name, attribute in GRAPHS.items():
        edges, nodes = (pd.read_csv(Path(data) / "graphs" / name / f"{part}.csv") for part in ("edges", "nodes"))
        results = {"in one call": [], "one at a time": []}
        for seed in SEEDS:
            new = nodes[nodes["id"].isin(edges["source"]) & nodes[attribute].notna()].sample(
                frac=0.2, random_state=seed
            )
            is_new = edges[["source", "target"]].isin(new["id"].to_numpy()).any(axis=1)
            graph = rbgraph.load_graph(edges[~is_new], nodes.drop(new.index))
            for way, found in results.items():
                embedding = rbgraph.embed(graph, attribute, seed=seed, workers=1)
                if way == "in one call":
                    embedding.add_nodes(edges[is_new], new, seed=seed)
                elif seed == SEEDS[0]:  # it is slow
                    add_singly(embedding, edges[is_new], new)
                else:
                    continue
                vectors = pd.DataFrame(embedding.vectors.numpy(), list(map(int, embedding.ids)))
                known = edges[is_new & edges[["source", "target"]].isin(vectors.index).all(axis=1)]
                sources, targets = (vectors.loc[known[end]].to_numpy() for end in ("source", "target"))
                shuffled = np.random.default_rng(seed).permutation(targets)
                links = auc(*(-np.linalg.norm(sources - ends, axis=1) for ends in (targets, shuffled)))
                added = new[new["id"].isin(vectors.index)]
                found.append(
                    [links, *repeated_probes(vectors.loc[added["id"]].to_numpy(), added[attribute].to_numpy())]
                )
        for way, found in results.items():
            show(f"{name}, {way}", found)


def add_singly(embedding, edges, new):
    for seed, node in enumerate(new["id"]):
        ends = edges[["source", "target"]]
        is_own = (ends == node).any(axis=1) & ends.isin([node, *map(int, embedding.ids)]).all(axis=1)
        if (is_own := is_own & (edges["source"] != edges["target"])).any():
            embedding.add_nodes(edges[is_own], new, seed=seed)


class SVD:
    def fit(self, data, _):
        first = int((data.bipartite_side == 0).sum())
        links = sparse.csr_array((np.ones(data.num_edges), tuple(data.edge_index.numpy())))[:first, first:]
        left, values, right = sparse.linalg.svds(links, 16, rng=0)
        return np.vstack([left * values, right.T])


class Features:
    def fit(self, data, _):
        return data.x


def alarms(folder, data, draws=40):
    ratings = pd.read_csv(Path(folder) / "u.data", sep="\t", usecols=[0, 1], names=["user", "item"])
    users = pd.read_csv(Path(folder) / "u.user", sep="|", usecols=[0, 2], names=["id", "gender"])
    counts = ratings["item"].value_counts()
    items = pd.DataFrame({"id": counts.index, "is_rare": counts.to_numpy() < 100})
    edges, clients = Path(data) / "graphs/german/german_edges.txt", pd.read_csv(Path(data) / "graphs/german/german.csv")

    def recommend(mix, seed):
        groups = {"nodes": mix(users, "gender"), "items": mix(items, "is_rare"), "item_attribute": "is_rare"}
        return rbgraph.embed_and_evaluate(
            ratings, "gender", method=SVD(), bipartite=True, seed=seed, quiet=True, **groups
        )

    def classify(mix, seed, **options):
        nodes = mix(clients, "Gender")
        options |= {"nodes": nodes, "features": nodes, "label": "GoodCustomer", "seed": seed, "quiet": True}
        return rbgraph.embed_and_evaluate(edges, "Gender", **options)

    for name, run, count in (
        ("MovieLens, SVD", recommend, int(draws)),
        ("German, the features as vectors", partial(classify, method=Features(), holdout=0), int(draws)),
        ("German, the default", partial(classify, strength=1), int(draws) // 2),
    ):
        for kind, mix in (("real", lambda table, _: table), ("shuffled", shuffle_column)):
            reports = (run(mix, seed) for seed in range(count))
            checks = Counter(
                check for one in reports for check in {x.check for x in one.findings if x.severity != "info"}
            )
            print(f"{name}, {kind} groups, {count} runs:", dict(checks), flush=True)


def shuffle_column(table, column, rng=np.random.default_rng(0)):  # noqa: B008
    return table.assign(**{column: rng.permutation(table[column])})


def top_k(size=100_000, dim=64):
    class Random:
        def fit(self, data, _):
            return np.random.default_rng(0).standard_normal((data.num_nodes, dim), np.float32)

    links = sparse.random_array((size, size + 1), density=20 / size, rng=0)
    embedding = rbgraph.embed(links, method=Random())
    start = time.perf_counter()
    lists = embedding.recommend()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{len(lists):,} rows in {time.perf_counter() - start:.0f} s; the process peaked at {peak:.1f} GB")


if __name__ == "__main__":
    tasks = {"movielens": movielens, "german": german, "new-nodes": new_nodes, "alarms": alarms, "top-k": top_k}
    tasks[sys.argv[1]](*sys.argv[2:])
