"""The command lines of `rbgraph embed` and `rbgraph compare`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import rbgraph
from rbcore import command
from rbgraph.graph_flags import (
    AttributeOption,
    Delta,
    Edges,
    Laplacian,
    Nodes,
    merge_common_options,
    method_option,
    with_common_options,
)
from rbtable import options

_METHODS = "sampled-debayes, debayes, filters, node2vec, fairwalk, crosswalk, fairdrop, transport"
_DIM = "Number of dimensions. Default by the graph's size for sampled-debayes, 8 for debayes, 16 for filters, else 64."
_FEATURE_DIM = "For sampled-debayes: how many of the dimensions hold the features. Default by the graph's size."
_EPOCHS = "Number of training epochs. Default 100 for sampled-debayes, 250 for debayes, 300 for filters."
_STRENGTH = "How strongly the group is hidden; 0 is no penalty. sampled-debayes tunes it by default; filters uses 1."
_P = "For node2vec: the return parameter. Above 1, a walk seldom steps back. Default 1."
_Q = "For node2vec: the in-out parameter. Above 1, a walk stays near its start. Default 1."
_ALPHA = "For crosswalk: probability of a step into another group. Default 0.5."
_POWER = "For crosswalk: how much walks prefer nodes near a group boundary (the paper's p). Default 2."

Features = Annotated[
    Path | None, Option(metavar="TABLE", help="Node features for sampled-debayes and filters; may be --nodes.")
]
Label = Annotated[str | None, Option(metavar="COLUMN", help="A column of --nodes to predict from the vectors.")]
ListLength = Annotated[int, Option(metavar="N", help="The length of the recommended lists, in a bipartite graph.")]
Holdout = Annotated[float, Option(metavar="SHARE", help="The share of edges that link prediction is tested on.")]


@with_common_options
def embed(
    edges: Edges,
    attribute: AttributeOption,
    out: command.Out,
    nodes: Nodes = None,
    method: Annotated[str, Option(metavar="NAME", help=f"One of {_METHODS}.")] = "sampled-debayes",
    features: Features = None,
    label: Label = None,
    positive: options.Positive = None,
    label_cut: options.LabelCut = None,
    k: ListLength = 10,
    holdout: Holdout = 0.1,
    items: Annotated[Path | None, Option(metavar="TABLE", help="A table of a bipartite graph's items.")] = None,
    item_attribute: Annotated[
        list[str] | None, Option(metavar="NAME", help="The items' groups, whose exposure is measured.")
    ] = None,
    search_vectors: Annotated[
        bool, Option("--search-vectors", help="Also write vectors for an inner-product index.")
    ] = False,
    word2vec: Annotated[
        Path | None, Option(metavar="FILE", help="Also write the vectors in word2vec's format; .bin is binary.")
    ] = None,
    dim: Annotated[int | None, method_option(_DIM)] = None,
    feature_dim: Annotated[int | None, method_option(_FEATURE_DIM)] = None,
    epochs: Annotated[int | None, method_option(_EPOCHS)] = None,
    strength: Annotated[float | None, method_option(_STRENGTH)] = None,
    walk_length: Annotated[int | None, method_option("For random walks: nodes in each walk. Default 40.")] = None,
    walks_per_node: Annotated[int | None, method_option("For random walks: walks from each node. Default 10.")] = None,
    window: Annotated[int | None, method_option("For random walks: skip-gram window, each side. Default 10.")] = None,
    p: Annotated[float | None, method_option(_P)] = None,
    q: Annotated[float | None, method_option(_Q)] = None,
    alpha: Annotated[float | None, method_option(_ALPHA)] = None,
    power: Annotated[float | None, method_option(_POWER)] = None,
    delta: Delta = None,
    laplacian: Laplacian = None,
    workers: command.Workers = None,
    device: command.Device = "auto",
    **common: Any,
) -> None:
    """Train node embeddings that hide an attribute, and report their link-prediction AUC and leakage."""
    command.run_job(merge_common_options(locals()), lambda: partial(rbgraph.embed_and_evaluate))


@with_common_options
def compare(
    edges: Edges,
    attribute: AttributeOption,
    out: command.Out,
    nodes: Nodes = None,
    methods: Annotated[list[str] | None, Option(metavar="A,B", help=f"Some of {_METHODS}.", show_default="all")] = None,
    features: Features = None,
    label: Label = None,
    positive: options.Positive = None,
    label_cut: options.LabelCut = None,
    k: ListLength = 10,
    holdout: Holdout = 0.1,
    dim: Annotated[int | None, method_option(_DIM)] = None,
    workers: command.Workers = None,
    device: command.Device = "auto",
    **common: Any,
) -> None:
    """Compare the embedding methods on your graph: link-prediction AUC against leakage of the attribute."""
    command.run_job(
        merge_common_options(locals()), lambda: partial(rbgraph.compare, methods=command.comma_list(methods))
    )
