"""Separates the two sides of a bipartite graph, and detects an edge list that has two without declaring them."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbcore.names import column_key
from rbcore.report.content import Finding
from rbcore.wording import counted, listed
from rbgraph.io.graph import Graph

SIDE_COLUMN = "bipartite_side"

_PEOPLE = frozenset(
    "user uid usr customer client member reviewer author actor person people student patient player voter buyer "  # noqa: SIM905
    "visitor listener viewer reader rater director employee applicant candidate woman account session".split()
)
_ITEMS = frozenset(
    "item iid movie film product asin sku book isbn song track artist album playlist business game anime video show "  # noqa: SIM905
    "article paper news post page job recipe joke tag venue poi location place hotel restaurant course app ad repo "
    "project event club group company school question bill drug disease gene listing subreddit".split()
)
_MIN_EDGES = 30
_REMEDY = "Give --bipartite to keep the two columns' ids apart, or --no-bipartite if both name the same nodes."


def bipartite_columns(header: Sequence[str]) -> tuple[int, int] | None:
    """The first two columns that are named for different kinds of node, as `userId` and `movieId` are."""
    kinds = [(index, kind) for index, kind in enumerate(map(_entity_name, header)) if kind in _PEOPLE | _ITEMS]
    if len(kinds) < 2 or kinds[0][1] == kinds[1][1] or {kinds[0][1], kinds[1][1]} <= _PEOPLE:
        return None
    return kinds[0][0], kinds[1][0]


def split_sides(graph: Graph, first_side_nodes: np.ndarray | None = None) -> Graph:
    """Make the sources the first side and the targets the second, though some have the same id.

    Args:
        first_side_nodes: The nodes of the first side, if some of them have no edge.
    """
    if graph.num_edges >= _MIN_EDGES and _mirrored_share(graph) == 1:
        graph.note(
            f"{graph.name} lists every edge in both directions, so each node is now on both sides.",
            "Keep only the lines that begin with a node of the first side.",
        )
    first = pd.Index(pd.unique(graph.sources if first_side_nodes is None else first_side_nodes))
    targets, second = pd.factorize(graph.targets)
    sources, ids = first.get_indexer(graph.sources).astype(np.int32), graph.ids.take(np.append(first, second))
    targets = (targets + len(first)).astype(np.int32)
    return replace(graph, ids=ids, sources=sources, targets=targets, directed=False, first_side_size=len(first))


def order_sides(graph: Graph, may_reorder: bool) -> Graph:
    """Put the first side's nodes first. Sides come from networkx's attribute, or else from the edges' direction."""
    frame = graph.nodes.frame
    name = next((name for name in (SIDE_COLUMN, "bipartite") if name in frame), None)
    if name is None:
        second = np.isin(np.arange(graph.num_nodes), graph.targets)
    else:
        second = frame[name].astype("str").isin(["1", "1.0", "True"]).to_numpy()
    if (second[graph.sources] == second[graph.targets]).any() or (name is None and not graph.directed):
        raise InputError(
            f"{graph.name} does not say which side each node is on, or has an edge within a side.",
            "Give each node the attribute bipartite, 0 for the first side and 1 for the second.",
        )
    order = np.argsort(second, kind="stable")
    if (np.diff(order) < 0).any():
        if not may_reorder:
            raise InputError(f"The two sides of {graph.name} are interleaved.", "Number the first side's nodes first.")
        graph.note(f"The nodes of {graph.name} were put in a new order, with the first side's first.")
    sources, targets = np.sort(np.argsort(order)[np.stack([graph.sources, graph.targets])], axis=0).astype(np.int32)
    nodes = replace(graph.nodes, frame=frame.drop(columns=name or []).take(order).reset_index(drop=True))
    features = None if graph.features is None else graph.features[order]
    graph = replace(graph, ids=graph.ids.take(order), nodes=nodes, features=features)
    return replace(graph, sources=sources, targets=targets, directed=False, first_side_size=int((~second).sum()))


def check_undeclared_bipartite(graph: Graph, columns: Sequence[str], known_ids: pd.Index) -> None:
    """Refuse, or warn of, an edge list that seems to have two sides although nothing declares it.

    Args:
        columns: The names of its two columns, if they are not a source's and a target's.
        known_ids: The ids of the node table.
    """
    out_degrees, in_degrees = (np.bincount(ends, minlength=graph.num_nodes) for ends in (graph.sources, graph.targets))
    shared = graph.ids[(out_degrees > 0) & (in_degrees > 0)]
    if len(shared) and bipartite_columns(columns):
        raise InputError(
            f"{graph.name} looks bipartite: {columns[0]} and {columns[1]} name different kinds of node, but share "
            f"{counted(len(shared), 'id')}, such as {shared[0]}.",
            _REMEDY,
        )
    if len(shared):
        names_differ = len({_entity_name(name) for name in columns}) == 2
        if not _numbered_separately(graph, out_degrees, in_degrees, names_differ):
            return
        cause = f"its two columns seem to be numbered separately, yet ids such as {listed(shared[:3])} were read as one"
        cause += " node in both"
    elif graph.ids[out_degrees > 0].isin(known_ids).any() and not graph.ids[in_degrees > 0].isin(known_ids).any():
        cause = "no id is in both columns, and the node table describes only the first"
    else:
        return
    summary = f"{graph.name} looks bipartite: it may link two kinds of node, such as users and films."
    summary += f" The sign is that {cause}."
    graph.notes.append(Finding("bipartite", "warn", summary, action=_REMEDY))


def _entity_name(name: str) -> str:
    """`movie` for `movieId`, `Movies` and `movie_id_2`."""
    key = re.sub(r"(?<=\w{2})_?(id|idx|index|name|key|number|title)?(_?\d|:token)?$", "", column_key(name))
    return key if key in _ITEMS else key.removesuffix("s")


def _numbered_separately(graph: Graph, out_degrees: np.ndarray, in_degrees: np.ndarray, names_differ: bool) -> bool:
    """Whether each column numbers its own nodes, so that equal ids in the two are a coincidence.

    The columns are taken to hold the same nodes if the number of self-loops is far from chance, if most edges are
    mirrored, or if the ids on a line are nearly always in one order.
    """
    if graph.num_edges < _MIN_EDGES or not graph.ids.str.fullmatch(r"[0-9]{1,15}").all():
        return False
    numbers = graph.ids.astype("int64").to_numpy()
    shorter, longer = sorted((numbers[out_degrees > 0], numbers[in_degrees > 0]), key=np.max)
    loops, expected_loops = np.count_nonzero(graph.sources == graph.targets), out_degrees @ in_degrees / graph.num_edges
    if len(shorter) < 0.8 * shorter.max() or not (expected_loops - 3) / 4 <= loops <= 4 * expected_loops + 3:
        return False
    if shorter.max() > 0.9 * longer.max() and not (names_differ and loops):
        return False
    first, second = numbers[graph.sources], numbers[graph.targets]
    is_ascending = (first < second)[(np.maximum(first, second) <= shorter.max()) & (first != second)]
    return len(is_ascending) > 0 and 0.15 < is_ascending.mean() < 0.85 and _mirrored_share(graph) < 0.7


def _mirrored_share(graph: Graph) -> float:
    """The share of the edges (a, b) for which (b, a) is an edge too."""
    forward = graph.pair_keys(graph.sources, graph.targets, ordered=True)
    back = graph.pair_keys(graph.targets, graph.sources, ordered=True)
    return float(pd.Index(back).isin(forward).mean())
