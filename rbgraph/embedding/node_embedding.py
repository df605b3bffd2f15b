"""`Embedding`, the public result of every method."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rbcore.errors import InputError, require_choice, require_seed
from rbcore.report.report import Report
from rbcore.runtime import Runtime
from rbgraph.embedding.embedding_files import TrainingData, from_report, to_report_tables
from rbgraph.embedding.fold_in import fold_in
from rbgraph.embedding.method_interface import TrainingTask
from rbgraph.embedding.sampled_debayes import SampledDeBayes, SampledDeBayesModel
from rbgraph.evaluation.link_prediction import LinkModel
from rbgraph.evaluation.top_k import recommendation_table, require_k
from rbgraph.io.graph import Graph
from rbgraph.io.new_nodes import extend_graph
from rbgraph.io.node_groups import attribute_names
from rbgraph.io.node_ids import require_rows
from rbgraph.io.tensor_conversion import checked_edge_index

if TYPE_CHECKING:
    import torch

_NO_TRAINING_DATA = "It was saved by an earlier version of repbias, or with training_data=False."


class Embedding:
    """A vector for each node, and a score for each link. `embed` and `Embedding.load` create one.

    Attributes:
        ids: Each row's node, as the input named it. A loaded embedding has them as text.
        method: The name of the method that trained it.
        first_side: For a bipartite graph, how many of the rows are the first side's; the items' rows follow, and may
            repeat their ids. Otherwise None.

    Args:
        ids, method, first_side: The attributes of these names.
        fit: The trained vectors and their scoring rule, in an internal type. To get an `Embedding` of your own vectors,
            pass `embed` an object whose `fit` returns them.
        training: The edges and groups that it was trained on, in an internal type.

    Example:
        >>> embedding = rbgraph.embed(data, "gender")
        >>> data.x = embedding.vectors
    """

    def __init__(
        self,
        ids: Sequence[Any],
        method: str,
        fit: LinkModel,
        first_side: int | None = None,
        training: TrainingData | None = None,
    ) -> None:
        self.ids, self.method, self._model, self.first_side = list(ids), method, fit, first_side
        self._training = training

    @property
    def vectors(self) -> "torch.Tensor":
        """The vectors as a float32 tensor of [nodes, dim], in the graph's order."""
        import torch

        return torch.from_numpy(self._model.vectors)

    def score(self, edge_index: Any) -> "torch.Tensor":
        """Score pairs of nodes as links.

        Args:
            edge_index: The pairs, as row numbers of `vectors`, shaped [2, pairs].

        Returns:
            A tensor of [pairs]. A higher score is a likelier link; it is not a probability.

        Example:
            >>> embedding.score(torch.tensor([[0, 0], [1, 2]]))
        """
        import torch

        scores = torch.from_numpy(self._model.scores(*checked_edge_index(edge_index, len(self.ids))))
        return scores.to(edge_index.device) if isinstance(edge_index, torch.Tensor) else scores

    def recommend(self, ids: Any = None, k: int = 10, *, include_known: bool = False) -> pd.DataFrame:
        """Find the `k` best-scored links of each node. It scores them in blocks, so it needs little memory.

        Args:
            ids: A node's id or a list of them, as in the input; by default, all nodes. In a bipartite graph they are of
                the first side, and get items. Otherwise a node gets other nodes, as the targets of its links.
            k: The length of each list. A node with fewer candidates gets fewer.
            include_known: Whether to keep the links that the embedding was trained on.

        Returns:
            A DataFrame with the columns `id`, `rank` (from 1), `item` and `score`, in the order of `ids`.

        Example:
            >>> embedding.recommend(embedding.ids[:2], k=5)
        """
        require_k(k)
        if self._training is None and not include_known:
            raise InputError(
                f"This embedding lacks its training edges, so it cannot leave known links out. {_NO_TRAINING_DATA}",
                "Embed again, or pass include_known=True.",
            )
        if self._training is None or include_known:
            all_ids, no_edges = pd.Index(self.ids, dtype=object, tupleize_cols=False), np.empty(0, np.int32)
            graph = Graph(all_ids, no_edges, no_edges, first_side_size=self.first_side)
        else:
            graph = self._training.graph
        rows = np.arange(graph.items_start) if ids is None else require_rows(ids, graph)
        return recommendation_table(self._model, graph, rows, k)

    def search_vectors(self) -> tuple["torch.Tensor", "torch.Tensor"]:
        """Fold the offsets and weights of the link score into the vectors, for an inner-product index such as FAISS.

        `vectors` alone do not rank as `score` does. The last column of `items` holds each node's degree, which can
        reveal a group that `vectors` hide.

        Returns:
            `queries` and `items`, float32 tensors with a row for each node. `queries[a] @ items.T` ranks the nodes as
            `score` ranks the links from node a. In a bipartite graph, index only `items[embedding.first_side:]`.

        Example:
            >>> queries, items = embedding.search_vectors()
            >>> (queries[0] @ items.T).topk(5).indices
        """
        import torch

        queries, items = self._model.search_vectors()
        return torch.from_numpy(queries), torch.from_numpy(items)

    def add_nodes(
        self, edges: Any, groups: Any = None, *, features: Any = None, seed: int = 0, workers: int | None = None
    ) -> "torch.Tensor":
        """Embed new nodes from their links, with their group hidden. The other nodes' vectors stay as they are.

        The embedding gains the new rows after its other nodes, or in a bipartite graph after those of their side. Only
        the default method can add nodes. A call's time grows with the whole graph, so add many nodes in one call.

        Args:
            edges: The new links, by the nodes' ids: a list of pairs, a DataFrame or an edge list's file. An id that the
                embedding lacks is a new node. In a bipartite graph, the first side's node comes first.
            groups: The new nodes' groups: a dict or a Series by id; a node table, as a DataFrame or a file; a list, in
                the order in which `edges` first names the nodes; or one group for all. A group that is not given is
                predicted from the links, only to be hidden.
            features: The new nodes' features, if the embedding was trained with some: a table as in training, or a
                matrix in the order of the result. By default a node takes its neighbours' mean.
            seed: The seed of training.
            workers: The number of threads; by default, one for each core.

        Returns:
            The new vectors, as a tensor of [new nodes, dim]: first the nodes of `groups` in its order, then any others
            in the order of `edges`, with new items last.

        Example:
            >>> embedding.add_nodes([("new", embedding.ids[0]), ("new", embedding.ids[1])], {"new": "female"})
        """
        import torch

        require_seed(seed)
        if self.method != SampledDeBayes.name:
            raise InputError(
                f"{self.method} cannot add nodes.", f"Embed again, or use {SampledDeBayes.name}, which can."
            )
        if self._training is None or not isinstance(self._model, SampledDeBayesModel):
            raise InputError(
                f"This embedding lacks the training edges and groups that new nodes need. {_NO_TRAINING_DATA}",
                "Embed again.",
            )
        graph, attributes, is_new = extend_graph(*self._training, edges, groups)
        task = TrainingTask(graph, attributes, seed, Runtime(workers=workers, quiet=True))
        self._model = fold_in(task, self._model, is_new, features)
        self.ids, self.first_side = graph.ids.tolist(), graph.first_side_size
        self._training = TrainingData(graph, attributes)
        return torch.from_numpy(self._model.vectors[is_new])

    def hiding(self, attribute: str | Sequence[str]) -> "Embedding":
        """Choose which attributes to hide, after training `filters` (Bose and Hamilton 2019) on several.

        Args:
            attribute: One of the attributes that it was trained on, or a list of them.

        Returns:
            An `Embedding` whose vectors are the mean output of only these attributes' filters.

        Example:
            >>> rbgraph.embed(data, ["gender", "age"], method="filters").hiding("gender")
        """
        filtered, names = self._model.filtered, attribute_names(attribute)
        if not (filtered and names):
            raise InputError(
                "There are no filters to choose from.", "Train 'filters' on several attributes; name some."
            )
        for name in names:
            require_choice("attribute", name, filtered)
        matrix = np.mean([filtered[name] for name in names], axis=0)
        return Embedding(self.ids, self.method, replace(self._model, vectors=matrix), self.first_side, self._training)

    def save(self, folder: str | os.PathLike[str], *, training_data: bool = True) -> None:
        """Write `embeddings.csv`, and beside it the files that `load` needs. It returns nothing.

        Args:
            folder: The folder to write to. It is created if needed. A run's report that is there is kept.
            training_data: Whether to write the training edges and the nodes' groups, which `recommend` and `add_nodes`
                need. Leave them out of a folder that you share.

        Example:
            >>> embedding.save("run/")
        """
        if not training_data and any(Path(folder).glob("training_*.csv")):
            raise InputError(f"{folder} already holds training data.", "Save to a new folder.")
        training = self._training if training_data else None
        tables, settings = to_report_tables(self.ids, self.method, self._model, self.first_side, training)
        Report("Node embeddings", repr(self), tables=tables, settings=settings, job="rbgraph save").save(folder)

    @classmethod
    def load(cls, source: str | os.PathLike[str] | Report) -> "Embedding":
        """Open a stored embedding.

        Args:
            source: The folder that `save` or `rbgraph embed` wrote, or the Report of `embed_and_evaluate`.

        Returns:
            The `Embedding`, with its ids as text.

        Example:
            >>> embedding = rbgraph.Embedding.load("run/")
        """
        return cls(*from_report(source if isinstance(source, Report) else Report.load(Path(source))))

    def __repr__(self) -> str:
        return f"Embedding({self.method}, {len(self.ids):,} nodes, {self._model.vectors.shape[1]} dimensions)"
