"""`rbgraph compare`: trains several methods on the same split, and measures each one's link AUC and leakage."""

import time
from collections.abc import Sequence
from itertools import product

import numpy as np

from rbcore.errors import InputError, require_range
from rbcore.input_streams import accepts_streams
from rbcore.io.table_reader import TableSource
from rbcore.report.report import Report
from rbcore.runtime import Runtime
from rbcore.stats.auc import Estimate
from rbcore.stats.probes import probe_by_group, probed_groups
from rbgraph.embedding.compare_findings import MethodResult, check_comparison
from rbgraph.embedding.findings import suggested_options, task_settings
from rbgraph.embedding.method_interface import EmbeddingMethod, TrainingTask
from rbgraph.embedding.method_registry import METHODS, SupportsFit, choose_method
from rbgraph.evaluation.auc_significance import furthest_from_chance
from rbgraph.evaluation.dyadic_parity import model_parity
from rbgraph.evaluation.findings.classification import GAPS, TOO_FEW_LABELS
from rbgraph.evaluation.findings.links import NOTHING_TO_HOLD_OUT
from rbgraph.evaluation.findings.probes import too_few_to_probe
from rbgraph.evaluation.link_prediction import (
    DEFAULT_HOLDOUT,
    MIN_HOLDOUT,
    EdgeSplit,
    LinkModel,
    link_aucs,
    split_edges,
)
from rbgraph.evaluation.node_classification import classify, largest_gap, tested_nodes
from rbgraph.evaluation.probe_leakage import exposed_groups
from rbgraph.evaluation.recommendation import ranking_quality, tested_users
from rbgraph.evaluation.top_k import DEFAULT_K, require_k, top_k
from rbgraph.io.findings import build_report
from rbgraph.io.graph import UnsuitableGraphError
from rbgraph.io.graph_context import GraphContext
from rbgraph.io.graph_reader import GraphSource


@accepts_streams
def compare(
    edges: GraphSource,
    attribute: str | Sequence[str],
    *,
    nodes: TableSource | None = None,
    methods: Sequence[str | SupportsFit] | None = None,
    dim: int | None = None,
    features: TableSource | None = None,
    label: str | None = None,
    positive: str | int | None = None,
    label_cut: float | None = None,
    k: int = DEFAULT_K,
    holdout: float = DEFAULT_HOLDOUT,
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
) -> Report:
    """Train each method once, without the same held-out edges, and plot link prediction against what probes find.

    docs/methods.md cites each method's paper.

    Args:
        edges: The graph: an edge list or another file that `load_graph` reads, a DataFrame of edges, a matrix, a
            networkx graph or a PyG `Data`.
        attribute: The node attribute that holds the groups, or a list of them. In a node table without a header,
            `gender=3` names the third column.
        nodes: A table of node attributes, with an id column unless its rows are the nodes in order.
        methods: Names of built-in methods, and your own objects with `fit(data, groups)`, which `embed` describes. By
            default, all built-in ones. One that the graph is too large for, or that needs groups at both ends of an
            edge in a bipartite graph, is skipped.
        dim: The number of dimensions for every built-in method; by default, each has its own.
        features: Node features for the default method, `filters` or your own: a table of numbers or categories with a
            row for each node. If it is `nodes` itself, the attributes and the label are left out.
        label: A column of the node table to predict from the vectors. It is not trained on. The report gives the
            classifier's accuracy and AUC, and its gaps between the groups.
        positive: The class whose gaps are measured. By default, 1 or true of two classes, or else the rarer one; of
            more classes, the largest gap of any.
        label_cut: The threshold from which a numeric label is class 1.
        k: The length of the recommended lists, in a bipartite graph.
        holdout: The share of the edges that link prediction is tested on, from 0.001 to 0.5.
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

    Returns:
        A Report with the table `methods`, which has a row for each, and a finding that recommends one.

    Example:
        >>> report = rbgraph.compare("edges.csv", "gender", nodes="nodes.csv", methods=["node2vec", "sampled-debayes"])
        >>> report.tables["methods"][["method", "link_auc", "rb_mlp"]]
    """
    embedding_methods: dict[str, EmbeddingMethod] = {}
    for method in [methods] if isinstance(methods, str | SupportsFit) else methods or METHODS:
        embedding_method = choose_method(method, {"dim": dim} if isinstance(method, str) else {})
        if embedding_methods.setdefault(embedding_method.name, embedding_method) != embedding_method:
            raise InputError(
                f"Two methods are named {embedding_method.name}.", "Give each object its own attribute `name`."
            )
    require_range("holdout", holdout, MIN_HOLDOUT, 0.5)
    runtime = Runtime(device, workers=workers, quiet=quiet)
    require_k(k)
    arguments = dict(locals())
    context = GraphContext(arguments)
    context.suggested_options = suggested_options(arguments, dim)
    split = split_edges(context.graph, context.attributes, holdout, context.rng)
    if split is None:
        raise InputError(NOTHING_TO_HOLD_OUT, "Methods can be compared only on a larger graph.")
    for grouping in context.attributes:
        if not len(probed_groups(context.non_isolated_codes(grouping))):
            raise InputError(too_few_to_probe(grouping), "Methods can be compared only on larger groups.")
    if context.label is not None and not len(tested_nodes(context.label, context.rng)):
        raise InputError(f"{context.label.name} has too few labelled nodes. {TOO_FEW_LABELS}", "Leave out --label.")

    results = {}
    for name, embedding_method in embedding_methods.items():
        try:
            results[name] = _evaluate(context, embedding_method.for_graph(context.graph), split, runtime, k)
        except UnsuitableGraphError as error:
            context.builder.skip(name, error.cause)
            if len(context.builder.skipped) == len(embedding_methods):
                raise
    outcome = check_comparison(context, split, results)
    settings = {"methods": list(embedding_methods), "holdout": holdout, "bins": bins} | task_settings(context, k)
    return build_report(context, "compare", outcome, settings, [])


def _evaluate(
    context: GraphContext, method: EmbeddingMethod, split: EdgeSplit, runtime: Runtime, k: int
) -> MethodResult:
    start = time.perf_counter()
    model = method.train(TrainingTask(split.train, context.attributes, context.seed, runtime, method.name))
    seconds, links, probes, parity = time.perf_counter() - start, link_aucs(model, split), {}, dict[str, Estimate]()
    exposes_group = False
    for attribute in context.attributes:
        overall, by_group = probe_by_group(model.vectors, context.non_isolated_codes(attribute), context.rng)
        for name, auc in overall.items():
            probes[context.metric_name(f"rb_{name}", attribute)] = auc
        exposes_group |= len(attribute.groups) > 2 and bool(exposed_groups(by_group, context.alpha))
        if not context.graph.is_bipartite:
            names = context.metric_name("parity_auc", attribute), context.metric_name("opportunity_auc", attribute)
            parity |= dict(zip(names, model_parity(model, split, attribute.codes)[1:], strict=True))
    aucs = {name: auc.value for name, auc in (links | probes | parity).items()}
    row = {"method": method.name, "dim": model.vectors.shape[1], **aucs, "seconds": seconds}
    row |= _task_figures(context, model, split, k)
    return MethodResult(links, probes[furthest_from_chance(probes)], exposes_group, row, method.is_built_in)


def _task_figures(context: GraphContext, model: LinkModel, split: EdgeSplit, k: int) -> dict[str, float]:
    """The figures of recommendation and of node classification. Every method is tested on the same nodes."""
    figures, rng = dict[str, float](), np.random.default_rng(context.seed)
    if context.graph.is_bipartite:
        users = tested_users(split, rng)
        quality = ranking_quality(top_k(model, split.train, users, k), users, split)
        figures |= {f"{measure}_at_k": values.mean() for measure, values in quality.items()}
    if (label := context.label) is not None:
        result = classify(model.vectors, label, tested_nodes(label, rng))
        figures |= {"task_accuracy": result.accuracy.value, "task_auc": result.auc.value}
        for attribute, (metric, only_true) in product(context.attributes, GAPS.values()):
            if gap := largest_gap(result.predictions, label, attribute.codes, only_true):
                figures[context.metric_name(metric, attribute)] = gap.gap.value
    return figures
