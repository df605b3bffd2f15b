"""The stored form of an embedding: tables of a Report, and `settings.embedding`."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import numpy as np
import pandas as pd

from rbcore.errors import InputError, first_line
from rbcore.report.report import Report
from rbgraph.embedding.distribution_matching import NUM_SCALES
from rbgraph.embedding.feature_projection import FeatureProjection
from rbgraph.embedding.sampled_debayes import SampledDeBayesModel
from rbgraph.evaluation.link_prediction import LinkModel
from rbgraph.io.graph import Graph
from rbgraph.io.node_groups import UNKNOWN, Attribute

_FORMAT_VERSION = 1
_RESTORE = "Restore it, or embed again."


class TrainingData(NamedTuple):
    """The edges, which `recommend` leaves out, and the groups, which only a model that can add nodes keeps."""

    graph: Graph
    attributes: list[Attribute]

    @classmethod
    def of(cls, model: LinkModel, graph: Graph, attributes: list[Attribute]) -> "TrainingData":
        """What `model` needs of a graph that is sorted and has no loops. The other node attributes are not kept."""
        edges = Graph(graph.ids, graph.sources, graph.targets, graph.weights, graph.directed)
        edges.first_side_size = graph.first_side_size
        return cls(edges, attributes if isinstance(model, SampledDeBayesModel) else [])


class _StoredMatching(msgspec.Struct):
    """The fields of a `SampledDeBayesModel`, with each attribute's groups in the order of their codes."""

    penalty_weights: dict[str, list[float]]
    groups: dict[str, list[str]]
    feature_scale: Annotated[float, msgspec.Meta(gt=0)]
    feature_noise: Annotated[float, msgspec.Meta(ge=0)]


class _StoredSettings(msgspec.Struct, omit_defaults=True):
    """The schema of `settings.embedding` in report.json. `chosen` holds the model's `tuned_options`.

    The keys with a default are optional, since earlier releases do not write them.
    """

    format: int
    method: str
    similarity: Literal["dot", "distance"]
    weights: list[float]
    filters: list[str]
    chosen: dict[str, Any]
    first_side: int | None = None
    directed: bool = False
    matching: _StoredMatching | None = None


def vector_table(
    names: Sequence[Any], matrix: np.ndarray, columns: Sequence[str] = (), key: str = "id"
) -> pd.DataFrame:
    """A column of names as text, and then the matrix."""
    frame = pd.DataFrame(matrix, columns=columns or [f"dim_{k}" for k in range(matrix.shape[1])], copy=False)
    frame.insert(0, key, pd.Series([str(name) for name in names], dtype="str"))
    return frame


def to_report_tables(
    ids: Sequence[Any], method: str, model: LinkModel, first_side: int | None, training: TrainingData | None
) -> tuple[dict[str, pd.DataFrame], dict[str, Any]]:
    """The tables and the settings that hold an embedding in a Report."""
    tables = {"embeddings": vector_table(ids, model.vectors)}
    if model.offsets is not None:
        tables["score_offsets"] = vector_table(ids, model.offsets, ["as_source", "as_target"])
    tables |= {f"filter_{k}": vector_table(ids, matrix) for k, matrix in enumerate(model.filtered.values(), 1)}
    weights, filters = [float(weight) for weight in model.weights], list(model.filtered)
    rule = _StoredSettings(_FORMAT_VERSION, method, model.similarity, weights, filters, model.tuned_options, first_side)
    if training is not None:
        graph, rule.directed = training.graph, training.graph.directed
        edges = {"source_row": graph.sources, "target_row": graph.targets, "weight": graph.weights}
        tables["training_edges"] = pd.DataFrame({name: cells for name, cells in edges.items() if cells is not None})
    if training is not None and isinstance(model, SampledDeBayesModel):
        tables["training_groups"] = pd.DataFrame({one.name: one.codes for one in training.attributes})
        groups = {attribute.name: [str(group) for group in attribute.groups] for attribute in training.attributes}
        rule.matching = _StoredMatching(model.penalty_weights, groups, model.feature_scale, model.feature_noise)
        if (projection := model.feature_projection) is not None:
            tables["feature_projection"] = vector_table(projection.names, projection.matrix, key="feature")
            tables["feature_projection"].insert(1, "mean", projection.mean)
    return tables, {"embedding": msgspec.to_builtins(rule)}


def from_report(report: Report) -> tuple[list[str], str, LinkModel, int | None, TrainingData | None]:
    """The arguments of the `Embedding` that `to_report_tables` stored."""
    rule, tables = _stored_rule(report), report.tables

    def node_matrix(name: str, width: int | None = None) -> np.ndarray:
        matrix = _read_matrix(tables, name, "id", width)
        if not tables[name]["id"].equals(tables["embeddings"]["id"]):
            raise InputError(f"{name}.csv and embeddings.csv have different ids.", "Restore their rows and order.")
        return matrix

    matrix = node_matrix("embeddings", len(rule.weights) if len(rule.weights) != 1 else None)
    offsets = node_matrix("score_offsets", 2) if "score_offsets" in tables else None
    filtered = {name: node_matrix(f"filter_{k}", matrix.shape[1]) for k, name in enumerate(rule.filters, 1)}
    model = LinkModel(matrix, rule.similarity, rule.weights, offsets, filtered, rule.chosen)
    ids = pd.Index(tables["embeddings"]["id"].array)
    training = TrainingData(_read_edges(tables, rule, ids), []) if "training_edges" in tables else None
    if training is not None and rule.matching is not None:
        training = training._replace(attributes=_read_groups(tables, rule.matching, len(ids)))
        model = _with_matching(model, tables, rule.matching)
    return ids.tolist(), rule.method, model, rule.first_side, training


def _stored_rule(report: Report) -> _StoredSettings:
    rule = report.settings.get("embedding")
    if not isinstance(rule, dict):
        raise InputError(
            f"The report {report.title!r} holds no embedding.",
            "Give the result of rbgraph embed. If a later report took its place, that is now report.kept-1.json.",
        )
    if isinstance(rule.get("format"), int) and rule["format"] > _FORMAT_VERSION:
        raise InputError(f"The embedding has format {rule['format']}, from a later repbias.", "Upgrade repbias.")
    try:
        return msgspec.convert(rule, _StoredSettings)
    except msgspec.ValidationError as error:
        raise InputError(f"The embedding's settings are damaged: {first_line(error)}.", "Embed again.") from error


def _read_matrix(tables: dict[str, pd.DataFrame], name: str, key: str, width: int | None) -> np.ndarray:
    table = tables.get(name, pd.DataFrame())
    matrix = np.array(table.select_dtypes("number"), np.float32, order="C")
    is_complete = matrix.size and matrix.shape[1] == table.shape[1] - 1 and width in (None, matrix.shape[1])
    if not (is_complete and key in table and np.isfinite(matrix).all()):
        raise InputError(f"{name}.csv lacks some of its ids or numbers.", _RESTORE)
    return matrix


def _read_edges(tables: dict[str, pd.DataFrame], rule: _StoredSettings, ids: pd.Index) -> Graph:
    """The rows are checked, since the kernels do not check bounds."""
    table = tables["training_edges"]
    ends = table.reindex(columns=["source_row", "target_row"]).to_numpy().T
    weights = table["weight"].to_numpy(float) if "weight" in table else None
    if not (len(table) and ((ends >= 0) & (ends < len(ids))).all() and (weights is None or (weights > 0).all())):
        raise InputError("training_edges.csv does not fit the rows of embeddings.csv.", _RESTORE)
    sources, targets = ends.astype(np.int32, order="C")
    return Graph(ids, sources, targets, weights, rule.directed, first_side_size=rule.first_side)


def _read_groups(tables: dict[str, pd.DataFrame], matching: _StoredMatching, num_nodes: int) -> list[Attribute]:
    table = tables.get("training_groups", pd.DataFrame()).reindex(columns=list(matching.groups))
    in_range = (table[name].between(UNKNOWN, len(groups) - 1).all() for name, groups in matching.groups.items())
    if len(table) != num_nodes or not all(in_range):
        raise InputError("training_groups.csv does not fit the rows of embeddings.csv.", _RESTORE)
    return [Attribute(name, table[name].to_numpy(np.int32), groups) for name, groups in matching.groups.items()]


def _with_matching(model: LinkModel, tables: dict[str, pd.DataFrame], matching: _StoredMatching) -> SampledDeBayesModel:
    if any(len(weights) != NUM_SCALES for weights in matching.penalty_weights.values()):
        raise InputError("The embedding's settings are damaged: a penalty lacks a weight.", "Embed again.")
    projection = None
    if "feature_projection" in tables:
        matrix = _read_matrix(tables, "feature_projection", "feature", None)
        projection = FeatureProjection(tables["feature_projection"]["feature"].tolist(), matrix[:, 0], matrix[:, 1:])
    return SampledDeBayesModel(
        **vars(model),
        penalty_weights=matching.penalty_weights,
        feature_projection=projection,
        feature_scale=matching.feature_scale,
        feature_noise=matching.feature_noise,
    )
