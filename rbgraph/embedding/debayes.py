"""DeBayes (Buyl and De Bie 2020), from the paper's formulas. Its cost is quadratic in the nodes."""

from dataclasses import dataclass

import numpy as np

from rbcore.runtime import choose_device, torch_threads
from rbgraph.embedding.method_interface import Dim, EmbeddingMethod, Epochs, TrainingTask
from rbgraph.evaluation.link_prediction import LinkModel

_SIGMA_LINKED, _SIGMA_UNLINKED = 1.0, 16.0  # the paper's spreads of the distance between two nodes
_GAMMA = 1 / _SIGMA_LINKED**2 - 1 / _SIGMA_UNLINKED**2
_LOG_SIGMA_RATIO = np.float32(np.log(_SIGMA_UNLINKED / _SIGMA_LINKED))
_LR = 0.1
_MAX_PRIOR_STEPS, _PRIOR_TOLERANCE = 60, 0.01


@dataclass(frozen=True)
class DeBayes(EmbeddingMethod):
    """Trains under the biased prior, which knows the groups, and scores under the oblivious one, which does not.

    The model is of an undirected graph. An edge under the mean weight counts as that fraction of one.
    """

    name, uses_direction = "debayes", False

    dim: Dim = 8
    epochs: Epochs = 250

    def train(self, task: TrainingTask) -> LinkModel:
        task.graph.require_dense_limit("debayes", "sampled-debayes")
        import torch

        num_nodes, non_isolated, device = (
            task.graph.num_nodes,
            task.graph.degrees() > 0,
            choose_device(task.runtime.device),
        )
        adjacency = task.graph.adjacency()[non_isolated][:, non_isolated]
        adjacency = adjacency.maximum(adjacency.T)
        links = np.minimum(1, (adjacency / adjacency.data.mean()).astype(np.float32).toarray())
        groups = np.unique(task.strata_codes[non_isolated], return_inverse=True)[1]
        biased = fit_prior(links, groups)[:, groups]
        prior_logits = torch.from_numpy(biased + biased.T + _LOG_SIGMA_RATIO).to(device).fill_diagonal_(-torch.inf)
        observed, residuals = torch.from_numpy(links).to(device), torch.empty_like(prior_logits)
        vectors = task.rng.normal(0, 1, (num_nodes, self.dim)).astype(np.float32) * np.float32((8 / self.dim) ** 0.5)
        points = torch.from_numpy(vectors[non_isolated]).to(device)
        optimiser = torch.optim.Adam([points], lr=_LR)
        with torch_threads(task.threads), task.progress(self.epochs) as advance:
            for _ in range(self.epochs):
                # With two more columns, one matrix product gives -|x - y|² / 2 = x·y - |x|² / 2 - |y|² / 2.
                half_norms = (points**2).sum(dim=1, keepdim=True) / 2
                ones = torch.ones_like(half_norms)
                left, right = torch.cat([points, -half_norms, ones], 1), torch.cat([points, ones, -half_norms], 1)
                torch.addmm(prior_logits, left, right.T, alpha=_GAMMA, out=residuals)
                residuals.clamp_(min=-30).sigmoid_().sub_(observed)
                points.grad = residuals @ points - residuals.sum(dim=1, keepdim=True) * points
                optimiser.step()
                advance(1)
        vectors[non_isolated] = points.cpu().numpy()
        oblivious = fit_prior(links, np.zeros_like(groups))
        offsets = np.full((num_nodes, 2), oblivious.min() - np.log(2), np.float32)
        offsets[non_isolated] = oblivious
        return LinkModel(vectors, "distance", [_GAMMA], offsets + _LOG_SIGMA_RATIO / 2)


def fit_prior(links: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The maximum-entropy prior under which each node expects its observed number of links to each group.

    Returns:
        The Lagrange multipliers λ, shaped [nodes, groups], such that logit P[i, j] = λ[i, group j] + λ[j, group i].
    """
    one_hot = np.eye(groups.max() + 1, dtype=np.float32)[groups]
    observed, multipliers = links @ one_hot, np.zeros(one_hot.shape, np.float32)
    for _ in range(_MAX_PRIOR_STEPS):
        factors = np.exp(multipliers)[:, groups]
        odds = factors * factors.T
        np.fill_diagonal(odds, 0)
        probs = odds / (1 + odds)
        expected = probs @ one_hot
        if np.abs(expected - observed).max() < _PRIOR_TOLERANCE:
            break
        # Half a Newton step, since the node at each pair's other end takes one too.
        steps = (observed - expected) / ((probs / (1 + odds)) @ one_hot + 1e-6)
        multipliers = np.clip(multipliers + np.clip(steps / 2, -1, 1), -20, 20)
    return multipliers
