"""Sampled DeBayes, the default method: this project's own variant of DeBayes, whose cost is linear in the edges.

The first stage is link prediction with stratified negative sampling: an edge is contrasted only with edges between the
same two groups, so the vectors gain nothing by encoding the group. Any node features are appended as further
dimensions. The second stage, in distribution_matching.py, removes the remaining group information from the whole
vector with an MMD penalty. On a large graph, local_matching.py then hides small communities.
"""

from dataclasses import dataclass, field, replace
from typing import Annotated, NamedTuple

import numpy as np

from rbcore.errors import InputError
from rbcore.stats.probes import probe
from rbgraph.embedding.distribution_matching import MMDPenalty, match_distributions
from rbgraph.embedding.feature_noise import blur_features
from rbgraph.embedding.feature_projection import FeatureProjection, fit_feature_projection
from rbgraph.embedding.kernels.link_loss import EdgeStrata
from rbgraph.embedding.link_objective import LinkObjective, link_loss_step, stratify_edges, training_threads
from rbgraph.embedding.local_matching import match_locally
from rbgraph.embedding.method_interface import EmbeddingMethod, Epochs, TrainingTask
from rbgraph.evaluation.link_prediction import LinkModel, log_degrees
from rbgraph.io.graph import Graph
from rbgraph.io.node_groups import UNKNOWN

_INITIAL_LR = 0.05
_HIGHER_STRENGTHS, _LOWER_STRENGTHS = (1.08, 1.2, 1.4), (0.85, 0.7, 0.5)
_AUC_TOLERANCE = 0.05
_DIM_STEP, _MAX_LINK_DIM, _MAX_FEATURE_DIM = 8, 64, 32
_FITTED_PAIRS = 20_000
_MIN_FEATURE_SCALE = 0.2  # below it, a regularised classifier would overlook the features


@dataclass(eq=False)
class SampledDeBayesModel(LinkModel):
    """A model with what it takes to add nodes to it.

    Attributes:
        penalty_weights: For each attribute, the weights at which its MMD penalty settled.
        feature_projection: The map from node features to the last dimensions, if there are any.
        feature_scale: The factor by which those dimensions were multiplied after training.
        feature_noise: The standard deviation of the noise that was added to them before that.
    """

    penalty_weights: dict[str, list[float]] = field(default_factory=dict)
    feature_projection: FeatureProjection | None = None
    feature_scale: float = 1.0
    feature_noise: float = 0.0


@dataclass(frozen=True)
class SampledDeBayes(EmbeddingMethod):
    """A `strength` of 0 skips the matching, and None tunes it by probes. `dim` includes the `feature_dim`."""

    name, is_default = "sampled-debayes", True

    dim: Annotated[int | None, (1, 4096)] = None
    epochs: Epochs = 100
    strength: Annotated[float | None, (0, 1000)] = None
    feature_dim: Annotated[int | None, (0, 4095)] = None

    @property
    def tunes_itself(self) -> bool:  # type: ignore[override]
        return self.strength is None

    @property
    def uses_features(self) -> bool:  # type: ignore[override]
        return self.feature_dim != 0

    def for_graph(self, graph: Graph) -> "SampledDeBayes":
        feature_dim = self.feature_dim
        if feature_dim is None:  # the more dimensions, the more nodes it takes to match the groups in them
            feature_dim = int(np.clip(round(np.sqrt(graph.items_start) / 2), _DIM_STEP, _MAX_FEATURE_DIM))
            feature_dim = min(feature_dim, self.dim // 2) if self.dim else feature_dim
        elif self.dim and feature_dim >= self.dim:
            raise InputError(
                f"feature_dim is {feature_dim}, which leaves none of {self.dim} dimensions for the links.",
                "Give a larger dim.",
            )
        feature_dim = 0 if graph.features is None else min(feature_dim, graph.features.shape[1])
        return replace(self, dim=self.dim or _link_dim(graph) + feature_dim, feature_dim=feature_dim)

    def is_single_threaded(self, graph: Graph) -> bool:
        return training_threads(graph, 2) == 1

    def train(self, task: TrainingTask) -> LinkModel:
        if self.dim is None or self.feature_dim is None:
            return self.for_graph(task.graph).train(task)
        graph, isolated = task.graph, task.graph.degrees() == 0
        projection = fit_feature_projection(task, self.feature_dim) if self.feature_dim else None
        link_dim = self.dim - (0 if projection is None else projection.dim)
        strata = stratify_edges(task)
        links = self._train_on_links(task, strata, link_dim)
        targets = np.zeros((graph.num_nodes, self.dim - link_dim), np.float32)
        if projection is not None:
            # The MMD's kernels are round, so the features get the spread of the other dimensions.
            projection = replace(projection, matrix=projection.matrix * np.sqrt(links[~isolated].var(axis=0).mean()))
            targets[: graph.items_start] = projection(graph.features[: graph.items_start])
            draw_isolated(links, isolated, task.rng)
        matched, tuned = _Matched(np.hstack([links, targets]), 0.0, {}), {}
        if task.attributes and self.strength is None:
            matched = _tune_strength(task, LinkObjective(strata, targets), matched.vectors)
            tuned["strength"] = matched.strength
        elif task.attributes and self.strength:
            matched = _match(task, LinkObjective(strata, targets), matched.vectors, self.strength)
        model = SampledDeBayesModel(matched.vectors, "distance", offsets=log_degrees(graph), tuned_options=tuned)
        model.penalty_weights, model.feature_projection = matched.penalty_weights, projection
        if projection is None:
            draw_isolated(model.vectors, isolated, task.rng)
        else:
            # The features shrink to their weight in the link score, so that the plain distance still finds links.
            weight = _feature_weight(task, strata, model.vectors[:, link_dim:])
            model.feature_scale = max(weight**0.5, _MIN_FEATURE_SCALE)
            model.vectors[:, link_dim:] *= model.feature_scale
            model.feature_noise = matched.feature_noise
            model.weights = [1.0] * link_dim + [weight / model.feature_scale**2] * targets.shape[1]
        return model

    def _train_on_links(self, task: TrainingTask, strata: EdgeStrata, dim: int) -> np.ndarray:
        seed = task.new_seed()
        vectors = task.rng.normal(0, 0.3 / np.sqrt(dim), (task.graph.num_nodes, dim)).astype(np.float32)
        with task.progress(self.epochs) as advance:
            for epoch in range(self.epochs):
                lr = _INITIAL_LR * (1 - epoch / self.epochs)
                link_loss_step(task, strata, vectors, vectors, len(strata.edges), lr, seed + epoch)
                advance(1)
        return vectors


def draw_isolated(vectors: np.ndarray, isolated: np.ndarray, rng: np.random.Generator) -> None:
    """No link says anything of an isolated node, so it is drawn like the others, whatever its group."""
    mean, std = vectors[~isolated].mean(axis=0), vectors[~isolated].std(axis=0)
    vectors[isolated] = rng.normal(mean, std, (np.count_nonzero(isolated), vectors.shape[1]))


def _link_dim(graph: Graph) -> int:
    """It grows with the root of the edges, as long as each node has the edges to determine that many numbers."""
    edges_per_node = graph.num_edges / np.count_nonzero(graph.degrees())
    # Ranking the best few items takes finer distinctions than telling links from random pairs does.
    dim = min(np.sqrt(graph.num_edges) / 40, edges_per_node) * (4 if graph.is_bipartite else 1)
    return int(np.clip(dim // _DIM_STEP * _DIM_STEP, _DIM_STEP, _MAX_LINK_DIM))


def _feature_weight(task: TrainingTask, strata: EdgeStrata, features: np.ndarray) -> float:
    """The features' weight in the link score: the slope of a linear discriminant of edges against negatives."""
    if task.graph.is_bipartite:  # items have no features
        return 0.0
    sources, targets, stratum = strata.edges[task.rng.integers(len(strata.edges), size=_FITTED_PAIRS)].T
    negatives = strata.edges[task.rng.integers(strata.starts[stratum], strata.starts[stratum + 1]), 1]
    linked, unlinked = (np.square(features[sources] - features[ends]).sum(axis=1) / 2 for ends in (targets, negatives))
    return float(np.clip(2 * (unlinked.mean() - linked.mean()) / (linked.var() + unlinked.var() + 1e-12), 0, 1))


class _Matched(NamedTuple):
    vectors: np.ndarray
    strength: float
    penalty_weights: dict[str, list[float]]
    feature_noise: float = 0.0


def _probed_codes(task: TrainingTask) -> list[np.ndarray]:
    """Each attribute's codes without the isolated nodes, which a penalty would use to mask what the others reveal."""
    non_isolated = task.graph.degrees() > 0
    return [np.where(non_isolated, attribute.codes, UNKNOWN) for attribute in task.attributes]


def _has_several_groups(codes: np.ndarray) -> bool:
    return len(np.unique(codes[codes >= 0])) > 1


def _match(task: TrainingTask, objective: LinkObjective, initial: np.ndarray, strength: float) -> _Matched:
    labelled, threads = _probed_codes(task), training_threads(task.graph, task.threads)
    # Nodes with an imputed group get their own MMD penalty, so that they cannot offset the labelled nodes.
    pairs = zip(task.attributes, task.imputed_attributes, strict=True)
    others = [np.where(known.codes == UNKNOWN, imputed.codes, UNKNOWN) for known, imputed in pairs]
    if objective.feature_targets.size:  # so do isolated nodes, if they have features to hide
        others += [np.where(task.graph.degrees() == 0, attribute.codes, UNKNOWN) for attribute in task.attributes]
    others = list(filter(_has_several_groups, others))
    penalties = {
        attribute.name: MMDPenalty(codes, strength, threads)
        for attribute, codes in zip(task.attributes, labelled, strict=True)
        if _has_several_groups(codes)
    }
    all_penalties = [*penalties.values(), *(MMDPenalty(codes, strength, threads) for codes in others)]
    vectors = match_distributions(task, objective, initial, all_penalties, f"matching at strength {strength:g}")
    feature_dim = objective.feature_targets.shape[1]
    noise = blur_features(vectors, feature_dim, labelled, task.rng) if feature_dim else 0.0
    vectors = match_locally(vectors, labelled, others, task.rng)
    return _Matched(
        vectors, strength, {name: penalty.mean_weights.tolist() for name, penalty in penalties.items()}, noise
    )


def _tune_strength(task: TrainingTask, objective: LinkObjective, initial: np.ndarray) -> _Matched:
    """Match at the best strength.

    The search starts at 1. It tries higher strengths if the worst probe's AUC is above 0.5, and lower ones if it is
    below. It stops when that AUC is within the tolerance of 0.5, or no longer gets closer.
    """

    def trial(strength: float) -> tuple[float, _Matched]:
        """The worst probe's signed distance from chance in units of the tolerance, and the result."""
        matched = _match(task, objective, initial, strength)
        aucs = [auc for codes in _probed_codes(task) for auc in probe(matched.vectors, codes, task.rng).values()]
        # On a small graph, a deviation within the probe's standard error is no reason to change.
        deviations = [(value - 0.5) / max(_AUC_TOLERANCE, 1.5 * error) for value, error in aucs]
        return max(deviations, key=abs, default=0.0), matched

    best_deviation, best = trial(1.0)
    for strength in _HIGHER_STRENGTHS if best_deviation > 0 else _LOWER_STRENGTHS:
        if abs(best_deviation) <= 1:
            break
        deviation, matched = trial(strength)
        if abs(deviation) >= abs(best_deviation):
            break
        best_deviation, best = deviation, matched
    return best
