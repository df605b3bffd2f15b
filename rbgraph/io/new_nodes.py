"""Reads the edges, groups and features of nodes that are added to a trained graph."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.errors import InputError
from rbcore.io.number_parsing import parse_numbers
from rbcore.io.table import Table
from rbcore.names import spelling_key
from rbcore.wording import counted, listed
from rbgraph.io.cell_rows import id_text
from rbgraph.io.graph import Graph
from rbgraph.io.graph_options import EDGE_LIST, GraphOptions
from rbgraph.io.graph_reader import read_graph
from rbgraph.io.node_features import read_features
from rbgraph.io.node_groups import UNKNOWN, Attribute
from rbgraph.io.node_ids import find_rows, id_texts, split_off_ids
from rbgraph.io.node_table import read_node_table
from rbgraph.io.tensor_conversion import to_finite_matrix, to_numpy
from rbtable.io.age_ranges import group_ranges
from rbtable.io.missing_values import missing_values


def extend_graph(
    graph: Graph, attributes: list[Attribute], edges: Any, groups: Any
) -> tuple[Graph, list[Attribute], np.ndarray]:
    """The graph and its attributes with the nodes that `Embedding.add_nodes` is given, and a mask of those."""
    ends, weights = _read_edges(edges, graph)
    old_ids, old_items = graph.ids[: graph.items_start], graph.ids[graph.items_start :]
    new_ids = _absent(ends[:, 0] if graph.is_bipartite else ends.ravel(), old_ids)
    table = _read_groups(groups, new_ids, [attribute.name for attribute in attributes], old_ids)
    listed_rows = find_rows(table.frame.index, new_ids)
    listed_rows = listed_rows[listed_rows >= 0]
    new_ids = new_ids[np.append(listed_rows, np.setdiff1d(np.arange(len(new_ids)), listed_rows))]
    new_items = _absent(ends[:, 1], old_items) if graph.is_bipartite else old_items[:0]
    if not len(new_ids) + len(new_items):
        raise InputError("The edges name no new node.", "Give the links of nodes that the embedding lacks.")

    ids, items = old_ids.append(new_ids), old_items.append(new_items)
    is_new = np.repeat([False, True, False, True], list(map(len, (old_ids, new_ids, old_items, new_items))))
    sources = find_rows(ends[:, 0], ids)
    targets = len(ids) + find_rows(ends[:, 1], items) if graph.is_bipartite else find_rows(ends[:, 1], ids)
    old_rows = np.flatnonzero(~is_new)
    extended = replace(
        graph,
        ids=ids.append(items) if len(items) else ids,
        sources=np.append(old_rows[graph.sources], sources).astype(np.int32),
        targets=np.append(old_rows[graph.targets], targets).astype(np.int32),
        first_side_size=len(ids) if graph.is_bipartite else None,
    )
    if graph.weights is not None:
        extended.weights = np.append(
            graph.weights, np.full(len(ends), graph.weights.mean()) if weights is None else weights
        )
    # An edge that is given again, or in both directions, is one edge.
    is_repeat = pd.Index(extended.pair_keys(extended.sources, extended.targets, graph.directed)).duplicated()
    is_repeat[: graph.num_edges] = False
    extended = extended.select_edges(~is_repeat).sorted_without_loops()
    if (is_new[sources] == is_new[targets]).all():
        order = " In a bipartite graph, the first side's node comes first." * graph.is_bipartite
        raise InputError(f"No edge links a new node to one of the embedding.{order}", "Give ids as in the input.")
    rows = find_rows(new_ids, table.frame.index)
    return extended, [_extend_attribute(attribute, table, rows, is_new) for attribute in attributes], is_new


def read_new_features(features: Any, ids: pd.Index, names: Sequence[str]) -> tuple[Any, np.ndarray]:
    """The features of these nodes in the columns `names`, NaN where unknown, and a mask of those that have any."""
    if not isinstance(features, str | os.PathLike | pd.DataFrame):
        matrix = to_finite_matrix(features, len(ids), "The features")
        given, is_given = list(map(str, range(matrix.shape[1]))), np.ones(len(ids), bool)
    else:
        no_edges = np.empty(0, np.int32)
        matrix, given, is_given = read_features(Graph(ids, no_edges, no_edges), features, None)
    if any(one == list(map(str, range(len(one)))) for one in (given, list(names))):  # a matrix has no names
        if len(given) != len(names):
            raise InputError(
                f"There are {counted(len(given), 'feature')}, not {len(names)}.", "Give those of training."
            )
        return matrix, is_given
    columns = pd.Index(given).get_indexer(list(names))
    if (columns < 0).all():
        raise InputError(f"The features have none of {listed(names)}.", "Give the columns of training.")
    # A category or a word that no new node has is 0, but a number that is not given is unknown.
    is_unknown = (columns < 0) & ["=" not in name for name in names]
    if is_unknown.any():
        warnings.warn(f"The new nodes get the training mean of {listed(np.array(names)[is_unknown])}.", stacklevel=4)
    padded = sparse.hstack([matrix, sparse.csr_array(np.tile([np.nan, 0], (len(ids), 1)))], format="csr")
    return padded[:, np.where(is_unknown, -2, columns)], is_given


def _read_edges(edges: Any, graph: Graph) -> tuple[np.ndarray, np.ndarray | None]:
    """The ids at the two ends, shaped [edges, 2], and any weights."""
    if not isinstance(edges, str | os.PathLike | pd.DataFrame):
        pairs = np.asarray(list(edges) if isinstance(edges, Iterator | Set) else to_numpy(edges), dtype=object)
        if hasattr(edges, "shape") and pairs.shape in ((2, 2), (2, 3)):
            raise InputError(
                f"Edges of shape {list(pairs.shape)} could be its rows or its columns.", "Give a list of pairs."
            )
        if pairs.ndim == 2 and len(pairs) == 2 and (pairs.shape[1] > 3 or pairs.shape[1] == 1):
            pairs = pairs.T  # an edge_index
        if pairs.ndim != 2 or pairs.shape[1] not in (2, 3):
            raise InputError(
                "edges is not a list of pairs of ids, which are numbers or text.",
                "Give pairs, a DataFrame or an edge list's file.",
            )
        edges = pd.DataFrame(pairs.tolist(), columns=["source", "target", "weight"][: pairs.shape[1]])
    weight = "none" if graph.weights is None else None
    new = read_graph(edges, directed=graph.directed, bipartite=graph.is_bipartite, format=EDGE_LIST, weight=weight)
    ids = new.ids.to_numpy(object)
    if pd.api.types.infer_dtype(graph.ids) == "integer":  # new ids are numbers, where the old ones are
        ids = np.array([int(node) if str(node).isdecimal() else node for node in ids], object)
    return np.column_stack([ids[new.sources], ids[new.targets]]), new.weights


def _absent(ids: np.ndarray, known: pd.Index) -> pd.Index:
    distinct = pd.Index(pd.unique(ids), dtype=object)
    return distinct[find_rows(distinct, known) < 0]


def _read_groups(groups: Any, new_ids: pd.Index, names: list[str], old_ids: pd.Index) -> Table:
    """A table with a column for each attribute, indexed by id. Its rows for other nodes than the new do no harm."""
    if groups is None or (isinstance(groups, Mapping) and not groups):
        return Table(pd.DataFrame(columns=names, index=id_texts([])))
    is_file = isinstance(groups, os.PathLike) or (isinstance(groups, str) and bool(Path(groups).suffix))
    if not is_file and (isinstance(groups, str) or not isinstance(groups, Iterable)):
        groups = [groups] * len(new_ids)
    if isinstance(groups, str | os.PathLike | pd.DataFrame):
        all_ids = id_texts([*new_ids, *old_ids])
        table = read_node_table(groups, names, GraphOptions(), set(all_ids[:1000]))
        ids, table = split_off_ids(table, [id_texts(new_ids)], None)
        table.frame = table.frame[[table.column(name) for name in names]].set_axis(names, axis=1).set_axis(ids)
    else:
        if isinstance(groups, Mapping | pd.Series):
            ids, values = id_texts(groups.keys()), [value for _, value in groups.items()]
        elif len(values := list(to_numpy(groups))) == len(new_ids):
            ids = id_texts(new_ids)
        else:
            raise InputError(
                f"There are {counted(len(values), 'group')} for {counted(len(new_ids), 'new node')}.",
                "Give a dict from each new node's id to its group.",
            )
        if len(names) > 1:
            raise InputError(f"The embedding hides {listed(names)}.", "Give groups as a table, with a column for each.")
        if ids.has_duplicates:
            raise InputError(f"groups has the id {ids[ids.duplicated()][0]!r} twice.", "Keep one for each node.")
        table = Table(pd.DataFrame({names[0]: values}, ids), "groups")
    if len(new_ids) and (find_rows(new_ids, table.frame.index) < 0).all():
        raise InputError(
            f"No id of groups ({listed(table.frame.index[:3])}) is a new node of the edges ({listed(new_ids[:3])}).",
            "Use the same ids in both.",
        )
    return table


def _extend_attribute(attribute: Attribute, table: Table, rows: np.ndarray, is_new: np.ndarray) -> Attribute:
    """`rows` has the table's row for each new node of the first side, or -1."""
    cells = id_text(table.frame[attribute.name].reset_index(drop=True).reindex(rows))
    if (ranges := group_ranges(attribute.groups)) is not None and (ranges[:, 0] < ranges[:, 1]).any():  # bins
        numbers = parse_numbers(cells, ".")
        bins = np.searchsorted(ranges[:-1, 1], numbers)
        cells = cells.mask(numbers.notna() & ~cells.isin(attribute.groups), np.array(attribute.groups)[bins])
    codes_by_key = {spelling_key(str(group)): code for code, group in enumerate(attribute.groups)}
    strangers = pd.Series(
        [cell for cell in cells.unique() if cell and spelling_key(cell) not in codes_by_key], dtype="str"
    )
    if unknown := set(strangers) - {"-1", *missing_values(table, attribute.name, strangers)}:
        raise InputError(
            f"{attribute.name} has no group {listed(sorted(unknown))}; its groups are {listed(attribute.groups, 10)}.",
            "Spell the groups as in training, or leave a node's group out.",
        )
    codes = np.full(len(is_new), UNKNOWN, np.int32)
    codes[~is_new] = attribute.codes
    codes[np.flatnonzero(is_new)[: len(rows)]] = [codes_by_key.get(spelling_key(cell), UNKNOWN) for cell in cells]
    return replace(attribute, codes=codes)
