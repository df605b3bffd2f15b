"""Compositional filters (Bose and Hamilton 2019): a GCN encoder, with an adversarial filter for each attribute."""

import warnings
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import nn
from torch.nn import functional

from rbcore.errors import InputError
from rbgraph.embedding.method_interface import TrainingTask
from rbgraph.evaluation.link_prediction import LinkModel
from rbgraph.io.graph import Graph

with warnings.catch_warnings(action="ignore", category=FutureWarning):  # of PyG's own use of torch.jit
    from torch_geometric.nn import GCNConv

_LR, _DISCRIMINATOR_STEPS, _MAX_BATCH_EDGES = 0.01, 5, 65_536
_CSR_DEVICES = ("cpu", "cuda")
_BETAS = 0.5, 0.999  # with more momentum, the encoder and its discriminators chase each other in circles


class FilteredEncoder(nn.Module):
    """Two graph convolutions over the node features, or over one-hot ids, and then an MLP filter for each attribute."""

    def __init__(self, graph: Graph, dim: int, attributes: int, device: torch.device) -> None:
        super().__init__()
        adjacency = graph.adjacency()
        adjacency = adjacency.maximum(adjacency.T)
        adjacency = adjacency / adjacency.data.mean() + sparse.eye_array(graph.num_nodes)
        inverse_sqrt_degrees = sparse.diags_array(adjacency.sum(axis=1) ** -0.5)
        self.adjacency = _sparse_tensor(inverse_sqrt_degrees @ adjacency @ inverse_sqrt_degrees, device)
        features = sparse.eye_array(graph.num_nodes) if graph.features is None else graph.features
        features = sparse.csr_array(features, dtype=float)
        if not np.isfinite(features.data).all():
            raise InputError("A node feature is not a finite number.", "Fill in the missing features.")
        # Features come in any unit, so each is scaled to a largest magnitude of 1.
        self.features = _sparse_tensor(features / np.maximum(abs(features).max(axis=0).toarray(), 1e-30), device)
        self.first = nn.Parameter(nn.init.xavier_uniform_(torch.empty(features.shape[1], 2 * dim)))
        self.second = GCNConv(2 * dim, dim, normalize=False)
        self.filters = nn.ModuleList(_mlp(dim, dim) for _ in range(attributes))

    def forward(self) -> list[torch.Tensor]:
        """Each filter's output, shaped [nodes, dim]."""
        hidden = functional.leaky_relu(self.adjacency @ (self.features @ self.first))
        vectors = self.adjacency @ self.second.lin(hidden) + self.second.bias  # GCNConv cannot take a _COOMatrix
        return [_standardised(attribute_filter(vectors)) for attribute_filter in self.filters]


def train_filters(task: TrainingTask, dim: int, epochs: int, strength: float) -> LinkModel:
    with task.seeded_torch() as device:
        encoder = FilteredEncoder(task.graph, dim, max(1, len(task.attributes)), device).to(device)
        _train(task, encoder, dim, epochs, strength)
        with torch.no_grad():
            filtered = [vectors.cpu().numpy() for vectors in encoder()]
    by_name = {attribute.name: matrix for attribute, matrix in zip(task.attributes, filtered, strict=False)}
    return LinkModel(np.mean(filtered, axis=0), "dot", [dim**-0.5], filtered=by_name if len(by_name) > 1 else {})


def _train(task: TrainingTask, encoder: FilteredEncoder, dim: int, epochs: int, strength: float) -> None:
    """Alternate: the discriminators learn to predict the groups, and the encoder to predict links and fool them."""
    non_isolated, device = task.graph.degrees() > 0, encoder.first.device
    codes = [np.where(non_isolated, attribute.codes, -1) for attribute in task.imputed_attributes]
    labels = [torch.from_numpy(array).long().to(device) for array in codes]
    discriminators = nn.ModuleList(_mlp(dim, len(attribute.groups)) for attribute in task.attributes).to(device)
    optimiser = torch.optim.Adam(encoder.parameters(), _LR, _BETAS)
    discriminator_optimisers = [torch.optim.Adam(network.parameters(), _LR, _BETAS) for network in discriminators]
    sources, targets, weights = task.graph.directed_edges()
    probs = None if weights is None else weights / weights.sum()

    def discriminator_loss(index: int, vectors: torch.Tensor) -> torch.Tensor:
        logits = discriminators[index](vectors)
        losses = functional.cross_entropy(logits, labels[index], ignore_index=-1, reduction="sum")
        return losses / (labels[index] >= 0).sum().clamp(min=1)

    with task.progress(epochs) as advance:
        for epoch in range(epochs):
            optimiser.param_groups[0]["lr"] = _LR * (1 - epoch / epochs)
            # Every subset of the attributes is trained, so that any can be asked for.
            active = [index for index in range(len(labels)) if task.rng.random() < 0.5]
            active = active or list(range(len(labels)))
            filtered = encoder()
            vectors = torch.stack([filtered[index] for index in active] or filtered).mean(dim=0)
            for index in active * _DISCRIMINATOR_STEPS:
                _step(discriminator_optimisers[index], discriminator_loss(index, vectors.detach()))
            batch = task.rng.choice(len(sources), min(len(sources), _MAX_BATCH_EDGES), p=probs)
            ends = sources[batch], targets[batch], _negatives(task, np.flatnonzero(non_isolated), targets[batch])
            source, target, negative = (vectors.index_select(0, torch.tensor(end, device=device)) for end in ends)
            link_loss = functional.softplus((source * (negative - target)).sum(dim=1) * dim**-0.5).mean()
            _step(optimiser, link_loss - strength * sum(discriminator_loss(index, vectors) for index in active))
            advance(1)


def _negatives(task: TrainingTask, nodes: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """One of the sorted `nodes` for each target, from the target's side of a bipartite graph."""
    first_side, is_item = np.searchsorted(nodes, task.graph.items_start), targets >= task.graph.items_start
    return nodes[task.rng.integers(np.where(is_item, first_side, 0), np.where(is_item, len(nodes), first_side))]


def _step(optimiser: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


def _mlp(inputs: int, outputs: int) -> nn.Module:
    width = max(2 * inputs, 32)
    return nn.Sequential(nn.Linear(inputs, width), nn.LeakyReLU(), nn.Linear(width, outputs))


def _standardised(vectors: torch.Tensor) -> torch.Tensor:
    """Batch normalisation. Without it, the encoder would beat its discriminators by growing without bound."""
    return functional.batch_norm(vectors, None, None, training=True)


class _COOMatrix:
    """A sparse matrix as dense tensors, for a device such as MPS that has no CSR tensors."""

    def __init__(self, matrix: sparse.coo_array, device: torch.device) -> None:
        self.rows, self.columns = (torch.from_numpy(index).long().to(device) for index in matrix.coords)
        self.values, self.height = torch.from_numpy(matrix.data)[:, None].to(device), matrix.shape[0]

    def __matmul__(self, other: torch.Tensor) -> torch.Tensor:
        terms = self.values * other.index_select(0, self.columns)
        return other.new_zeros(self.height, other.shape[1]).index_add(0, self.rows, terms)


def _sparse_tensor(matrix: Any, device: torch.device) -> torch.Tensor | _COOMatrix:
    rows = sparse.csr_array(matrix, dtype=np.float32).sorted_indices()
    if device.type not in _CSR_DEVICES:
        return _COOMatrix(rows.tocoo(), device)
    starts, columns = rows.indptr.astype(np.int64), rows.indices.astype(np.int64)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # that sparse tensors are in beta
        return torch.sparse_csr_tensor(starts, columns, rows.data, rows.shape).to(device)
