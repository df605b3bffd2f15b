"""Runs one embedding method: `embed_and_evaluate`, which is `rbgraph embed`, and `embed` and `random_walks`."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rbcore.errors import require_range, require_seed
from rbcore.input_streams import accepts_streams
from rbcore.io.atomic import refuse_overwriting
from rbcore.io.table_reader import TableSource
from rbcore.parallel import fit_in_parallel
from rbcore.report.report import Report
from rbcore.runtime import Runtime
from rbcore.stats.probes import load_probes
from rbgraph.embedding.embedding_files import TrainingData, to_report_tables, vector_table
from rbgraph.embedding.findings import TrainedModels, check_embedding, suggested_options, task_settings
from rbgraph.embedding.method_interface import EmbeddingMethod, TrainingTask
from rbgraph.embedding.method_registry import DEFAULT_METHOD, METHODS, SupportsFit, choose_method
from rbgraph.embedding.node2vec import DeepWalk
from rbgraph.embedding.node_embedding import Embedding
from rbgraph.embedding.word2vec_file import write_word2vec
from rbgraph.evaluation.findings.probes import check_search_vectors
from rbgraph.evaluation.link_prediction import DEFAULT_HOLDOUT, EdgeSplit, split_edges
from rbgraph.evaluation.top_k import DEFAULT_K, recommendation_table, require_k
from rbgraph.io.findings import build_report
from rbgraph.io.graph import Graph
from rbgraph.io.graph_context import GraphContext
from rbgraph.io.graph_reader import GraphSource, read_graph
from rbgraph.io.node_groups import read_attributes
from rbgraph.method_options import build_method

if TYPE_CHECKING:
    import torch

_CHECK_ORDER = ("probes", "classification", "recommendation", "lists", "exposure", "links", "parity", "regression")
_MAX_SCORED_PAIRS = 2 * 10**10  # about a minute


@accepts_streams
def embed_and_evaluate(
    edges: GraphSource,
    attribute: str | Sequence[str],
    *,
    nodes: TableSource | None = None,
    method: str | SupportsFit = DEFAULT_METHOD,
    features: TableSource | None = None,
    label: str | None = None,
    positive: str | int | None = None,
    label_cut: float | None = None,
    k: int = DEFAULT_K,
    items: TableSource | None = None,
    item_attribute: str | Sequence[str] | None = None,
    search_vectors: bool = False,
    holdout: float = DEFAULT_HOLDOUT,
    word2vec: str | os.PathLike[str] | None = None,
    directed: bool | None = None,
    bipartite: bool | None = None,
    weight: str | None = None,
    format: str | None = None,
    sep: str | None = None,
    header_row: int | None = None,
    node_id: str | None = None,
    missing: Sequence[str] | None = None,
    bins: int = 0,
    seed: int = 0,
    workers: int | None = None,
    device: str = "auto",
    encoding: str | None = None,
    quiet: bool = False,
    **options: Any,
) -> Report:
    """Train node vectors on all edges, with the evidence of what they predict and what they give away.

    The default method is this project's variant of DeBayes (Buyl and De Bie 2020). docs/methods.md cites the others.

    Args:
        edges: The graph: an edge list or another file that `load_graph` reads, a DataFrame of edges, a matrix, a
            networkx graph or a PyG `Data`.
        attribute: The node attribute that holds the groups, or a list of them. In a node table without a header,
            `gender=3` names the third column.
        nodes: A table of node attributes, with an id column unless its rows are the nodes in order.
        method: `sampled-debayes`, `debayes`, `filters`, `node2vec`, `fairwalk`, `crosswalk`, `fairdrop`, `transport`,
            or your own object with `fit(data, groups)`, which `embed` describes.
        features: Node features for the default method, `filters` or your own: a table of numbers or categories with a
            row for each node. If it is `nodes` itself, the attributes and the label are left out.
        label: A column of the node table to predict from the vectors. It is not trained on. The report gives the
            classifier's accuracy and AUC, and its gaps between the groups.
        positive: The class whose gaps are measured. By default, 1 or true of two classes, or else the rarer one; of
            more classes, the largest gap of any.
        label_cut: The threshold from which a numeric label is class 1.
        k: The length of the recommended lists, in a bipartite graph.
        items: A table of a bipartite graph's items, with their ids.
        item_attribute: The column that holds the items' groups, or a list of them, among which exposure is shared.
        search_vectors: Whether to add the tables `search_queries` and `search_items`, from `Embedding.search_vectors`.
        holdout: The share of the edges that link prediction is tested on, up to 0.5. With 0, only the training on all
            edges is run.
        word2vec: A file to write the vectors to as well, in word2vec's format: binary if it ends in `.bin`.
        directed: Whether edges go from source to target. By default the file decides, or else they do not.
        bipartite: Whether the two columns are different nodes, such as users and items. By default the file decides.
        weight: The name or number of the column of weights, if it has no usual name. `none` ignores weights, and
            `repeats` weighs each edge by the number of lines that list it.
        format: `edgelist`, `adjlist`, `matrix` or `edge-index`; detected by default.
        sep: The separator of the cells in `edges`: a character, `tab` or `space`; detected by default.
        header_row: The line of the header in `edges`, from 1, or 0 if there is none; detected by default.
        node_id: The id column of `nodes`; or `row0` or `row1` if its rows are the nodes from 0 or from 1.
        missing: The values that mean "unknown" in the node attributes, or `none`. By default, NA and the like.
        bins: Cut a numeric attribute into this many groups; with 0, every value is a group.
        encoding: The encoding of the text files; detected by default.
        seed: The seed of training, of the held-out edges and of the probes.
        workers: The number of threads; by default, one for each core.
        device: Where `debayes` and `filters` run: `auto`, `cpu`, `cuda` or `mps`. The other methods use the CPU.
        quiet: Whether to hide the progress bars.
        options: `dim`, the number of dimensions, and a built-in method's other options, which docs/graphs.md lists.

    Returns:
        A Report with the tables `embeddings`, `probes`, `links` and `parity`; with a label, `classification`; for a
        bipartite graph, `recommendations` and `ranking`. `Embedding.load` takes it.

    Example:
        >>> report = rbgraph.embed_and_evaluate("edges.csv", "gender", nodes="nodes.csv")
        >>> report.metrics["link_auc"], rbgraph.Embedding.load(report).vectors
    """
    embedding_method, runtime = choose_method(method, options), Runtime(device, workers=workers, quiet=quiet)
    require_range("holdout", holdout, 0, 0.5)
    require_k(k)
    arguments = dict(locals())
    context = GraphContext(arguments)
    epochs = options.get("epochs") if embedding_method.is_default else None
    context.suggested_options = suggested_options(arguments, options.get("dim"), epochs)
    if word2vec is not None:
        refuse_overwriting(context.inputs, Path(word2vec))

    graph = context.graph.sorted_without_loops()
    embedding_method = embedding_method.for_graph(graph)
    split = split_edges(graph, context.attributes, holdout, context.rng) if holdout else None
    models = _train_models(context, embedding_method, graph, split, runtime)
    training = TrainingData.of(models.final, graph, context.attributes)
    context.builder.tables, stored_settings = to_report_tables(
        graph.ids.tolist(), embedding_method.name, models.final, graph.first_side_size, training
    )
    outcome = check_embedding(context, embedding_method, models, split, holdout, k)
    if graph.is_bipartite and graph.items_start * (graph.num_nodes - graph.items_start) > _MAX_SCORED_PAIRS:
        context.builder.skip(
            "recommendations.csv", "The graph is too large. Embedding.recommend gives any node's list."
        )
    elif graph.is_bipartite:
        context.tables["recommendations"] = recommendation_table(models.final, graph, np.arange(graph.items_start), k)
    if search_vectors:
        query_vectors, item_vectors = models.final.search_vectors()
        context.tables["search_queries"] = vector_table(graph.ids, query_vectors)
        context.tables["search_items"] = vector_table(graph.ids, item_vectors)
        check_search_vectors(context, item_vectors)
    if word2vec is not None:
        write_word2vec(Path(word2vec), context.graph, models.final.vectors, runtime.threads)
    method_options = vars(embedding_method) if embedding_method.is_built_in else {}
    settings = {"method": embedding_method.name, **method_options, "holdout": holdout, "bins": bins, **stored_settings}
    is_worse = any(one.check == "regression" and one.severity == "warn" for one in context.builder.findings)
    order = ("regression", *_CHECK_ORDER) if is_worse else _CHECK_ORDER
    return build_report(context, "embed", outcome, settings | task_settings(context, k), order, word2vec)


def _train_models(
    context: GraphContext, method: EmbeddingMethod, graph: Graph, split: EdgeSplit | None, runtime: Runtime
) -> TrainedModels:
    """Train on all edges and without the test edges; and, if the method has any fairness, without that too."""
    runs = {"final": ("Training on all edges", graph, context.attributes)}
    if split is not None:
        runs["held_out"] = "Training without the held-out edges", split.train, context.attributes
    if split is not None and method.needs_groups:
        runs["without_fairness"] = "Training without fairness", split.train, []
    if context.label is not None and method.needs_groups:
        runs["final_without_fairness"] = "Training on all edges without fairness", graph, []
    threads = min(runtime.threads, len(runs)) if method.is_single_threaded(graph) else 1
    fits = []
    for title, edges, attributes in runs.values():
        # Each run starts from the seed, so that the vectors equal those of `embed` whatever is evaluated.
        fits.append(partial(method.train, TrainingTask(edges, attributes, context.seed, runtime, title)))
        runtime = replace(runtime, quiet=runtime.quiet or threads > 1)  # parallel runs show only the first's progress
    load_probes()
    models = fit_in_parallel(fits, threads) if threads > 1 else [fit() for fit in fits]
    return TrainedModels(**dict(zip(runs, models, strict=True)))


def embed(
    data: GraphSource,
    attribute: str | Sequence[str] | None = None,
    method: str | SupportsFit = DEFAULT_METHOD,
    seed: int = 0,
    *,
    workers: int | None = None,
    device: str = "auto",
    quiet: bool = True,
    **options: Any,
) -> Embedding:
    """Train node vectors on all of a graph's edges. `embed_and_evaluate` also shows how well that worked.

    The default method is this project's variant of DeBayes (Buyl and De Bie 2020). docs/methods.md cites the others.

    Your own method is any object with `fit(data, groups)`, which returns a tensor or an array of [nodes, dim]. `data`
    is a PyG `Data` on the CPU, with the training edges only. `groups` is a long tensor of [nodes] that numbers each
    node's combination of groups from 0, with -1 for unknown. Each training run fits a deep copy of the object, with
    torch seeded from `seed`. Links are scored by the dot product. Results show the object's `name`, or else its class.

    Args:
        data: The graph: a PyG `Data`, a networkx graph, or a GML or GraphML file. The default method uses `data.x`,
            unless `feature_dim` is 0.
        attribute: The node attribute to hide, or a list of them. Only `node2vec` and your own method need none.
        method: `sampled-debayes`, `debayes`, `filters`, `node2vec`, `fairwalk`, `crosswalk`, `fairdrop`, `transport`,
            or your own object.
        seed: The seed of training. With one worker, it reproduces the vectors exactly.
        workers: The number of threads; by default, one for each core.
        device: Where `debayes` and `filters` run: `auto`, `cpu`, `cuda` or `mps`. The other methods use the CPU.
        quiet: Whether to hide the progress bars.
        options: `dim`, the number of dimensions, and a built-in method's other options, which docs/graphs.md lists.

    Returns:
        An `Embedding`, with `vectors` of [nodes, dim], `score(edge_index)` and `recommend(ids)`.

    Example:
        >>> embedding = rbgraph.embed(data, "gender", method="crosswalk", dim=32)
        >>> class Spectral:
        ...     def fit(self, data, groups):
        ...         adjacency = torch.sparse_coo_tensor(data.edge_index, torch.ones(data.num_edges), data.size())
        ...         return torch.svd_lowrank(adjacency, q=8)[0]
        >>> embedding = rbgraph.embed(data, "gender", method=Spectral())
    """
    embedding_method = choose_method(method, options)
    task = _read_task(data, attribute, embedding_method, seed, Runtime(device, workers=workers, quiet=quiet))
    model, graph = embedding_method.train(task), task.graph
    training = TrainingData.of(model, graph, task.attributes)
    return Embedding(graph.ids.tolist(), embedding_method.name, model, graph.first_side_size, training)


def random_walks(
    data: GraphSource,
    attribute: str | Sequence[str] | None = None,
    method: str = "node2vec",
    seed: int = 0,
    **options: Any,
) -> "torch.Tensor":
    """Sample the random walks of a walk-based embedding method, to train your own model on them.

    Args:
        data: The graph: a PyG `Data`, a networkx graph, or a GML or GraphML file.
        attribute: The node attribute that holds the groups, or a list of them. Only `node2vec` needs none.
        method: `node2vec` (Grover and Leskovec 2016), `fairwalk` (Rahman et al. 2019), `crosswalk` (Khajehnejad et
            al. 2022), `fairdrop` or `transport`.
        seed: The seed of the walks.
        options: `walk_length` (40 nodes), `walks_per_node` (10), and the method's options, which docs/graphs.md lists.

    Returns:
        Node indices, shaped [walks_per_node × nodes, walk_length]. Row r starts at node r % nodes, and is padded with
        -1 after a dead end.

    Example:
        >>> walks = rbgraph.random_walks(data, "gender", "fairwalk", walk_length=20)
    """
    import torch

    walker = build_method({name: kind for name, kind in METHODS.items() if issubclass(kind, DeepWalk)}, method, options)
    task = _read_task(data, attribute, walker, seed, Runtime(quiet=True))
    origins = np.arange(task.graph.num_nodes)
    walks = [walker.walk(transitions, origins, task.new_seed(), 0) for transitions in walker.epoch_transitions(task)]
    return torch.from_numpy(np.concatenate(walks)).long()


def _read_task(
    data: GraphSource, attribute: str | Sequence[str] | None, method: EmbeddingMethod, seed: int, runtime: Runtime
) -> TrainingTask:
    require_seed(seed)
    graph = read_graph(data).sorted_without_loops()
    attributes = read_attributes(graph, attribute) if attribute is not None or method.needs_groups else []
    return TrainingTask(graph, attributes, seed, runtime)
