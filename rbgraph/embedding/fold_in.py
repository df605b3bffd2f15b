"""Adds nodes to a sampled DeBayes model, by training their vectors on the same loss with the others held fixed."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rbcore.errors import InputError
from rbgraph.embedding.distribution_matching import MMDPenalty, match_distributions
from rbgraph.embedding.link_objective import LinkObjective, stratify_edges, training_threads
from rbgraph.embedding.method_interface import TrainingTask
from rbgraph.embedding.sampled_debayes import SampledDeBayesModel, draw_isolated
from rbgraph.evaluation.link_prediction import log_degrees
from rbgraph.io.new_nodes import read_new_features
from rbgraph.io.node_groups import UNKNOWN

_STEPS = 150
_PENALTY_FACTOR = 2.0  # in training a node's neighbours help to hide it, and here they cannot move


def fold_in(task: TrainingTask, model: SampledDeBayesModel, is_new: np.ndarray, features: Any) -> SampledDeBayesModel:
    """Return the model with a row for each node of `task.graph`.

    Args:
        is_new: A mask of the nodes that the model lacks. The others are in its order.
        features: The new nodes' features as the user gave them, or None.
    """
    assert model.offsets is not None
    offsets = log_degrees(task.graph)
    offsets[~is_new] = model.offsets
    # The distance is symmetric, so an edge into a new node places it as well as an edge out of it.
    task.graph = graph = replace(task.graph, directed=False)
    vectors = _neighbour_means(task, model.vectors, is_new)
    targets, projection = vectors[:, :0], model.feature_projection
    if projection is not None:
        targets = vectors[:, -projection.dim :]
        targets /= model.feature_scale
        targets[graph.items_start :][is_new[graph.items_start :]] = 0
    if features is not None:
        if projection is None:
            raise InputError("The embedding was trained without features.", "Leave out features.")
        rows = np.flatnonzero(is_new[: graph.items_start])
        matrix, is_given = read_new_features(features, pd.Index(graph.ids[rows]), projection.names)
        targets[rows[is_given]] = projection(matrix)[is_given]

    sources, _, weights = graph.directed_edges()
    # In training, an edge moves its node both as a source and as a target. Here it is drawn only from the source.
    link_weight = 2 * float(np.average(is_new[sources], weights=weights))
    is_moved = is_new & (graph.degrees() > 0)
    objective = LinkObjective(stratify_edges(task, is_new), targets.copy(), link_weight)
    vectors = match_distributions(task, objective, vectors, _penalties(task, model, is_moved), "", is_moved, _STEPS)
    trained = vectors[:, vectors.shape[1] - targets.shape[1] :]
    trained[is_new] = task.rng.normal(trained[is_new], model.feature_noise) * model.feature_scale
    vectors[~is_new] = model.vectors
    return replace(model, vectors=vectors, offsets=offsets)


def _neighbour_means(task: TrainingTask, old_vectors: np.ndarray, is_new: np.ndarray) -> np.ndarray:
    """All vectors, with each new node at its old neighbours' mean, or at random if it has none."""
    vectors = np.zeros((len(is_new), old_vectors.shape[1]), np.float32)
    vectors[~is_new] = old_vectors
    draw_isolated(vectors, is_new, task.rng)
    links = sparse.csr_array(task.graph.adjacency()[np.flatnonzero(is_new)][:, np.flatnonzero(~is_new)])
    degrees = links.sum(axis=1)
    vectors[np.flatnonzero(is_new)[degrees > 0]] = (links @ old_vectors)[degrees > 0] / degrees[degrees > 0, None]
    return vectors


def _penalties(task: TrainingTask, model: SampledDeBayesModel, is_moved: np.ndarray) -> list[MMDPenalty]:
    """Each attribute's penalty from training. Its weights are fixed, since a few nodes cannot steer the MMD of all."""
    penalties, threads = [], training_threads(task.graph, task.threads)
    non_isolated = task.graph.degrees() > 0
    for labelled, imputed in zip(task.attributes, task.imputed_attributes, strict=True):
        weights = _PENALTY_FACTOR * np.maximum(model.penalty_weights.get(labelled.name, []), 0)
        if weights.any():
            codes = np.where(is_moved, imputed.codes, np.where(non_isolated, labelled.codes, UNKNOWN))
            penalties.append(MMDPenalty(codes, 1.0, threads))
            penalties[-1].freeze(weights, is_moved)
    return penalties
