"""FairDrop inside a GCN's training loop: python examples/fair_drop_gcn.py EDGES NODES ATTRIBUTE [FEATURES]"""

import sys

import torch
from sklearn.metrics import roc_auc_score
from torch_geometric import seed_everything
from torch_geometric.data import Data
from torch_geometric.nn import GCN
from torch_geometric.transforms import RandomLinkSplit

import rbgraph


def train_and_test(data: Data, attribute: str, delta: float, seed: int = 0) -> dict[str, float]:
    """With `delta` 0, half of the edges are dropped whatever their groups."""
    seed_everything(seed)
    train, _, test = RandomLinkSplit(num_val=0, num_test=0.1, is_undirected=True)(data)
    x = torch.eye(data.num_nodes) if data.x is None else data.x
    model = GCN(x.shape[1], 32, num_layers=2)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)

    def score(edge_index: torch.Tensor, pairs: torch.Tensor) -> torch.Tensor:
        return model(x, edge_index)[pairs].prod(dim=0).sum(dim=1)

    for _ in range(100):
        kept, _ = rbgraph.fair_drop(train.edge_index, data[attribute], delta)  # a new draw in each epoch
        pairs = torch.cat([kept, torch.randint(data.num_nodes, kept.shape)], dim=1)
        labels = (torch.arange(pairs.shape[1]) < kept.shape[1]).float()
        loss = torch.nn.functional.binary_cross_entropy_with_logits(score(kept, pairs), labels)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    scores = score(train.edge_index, test.edge_label_index).detach()
    fairness = rbgraph.dyadic_fairness(data, attribute, test.edge_label_index, scores, test.edge_label)
    return {"link_auc": roc_auc_score(test.edge_label, scores), **fairness}


if __name__ == "__main__":
    edges, nodes, attribute, *features = sys.argv[1:]
    graph = rbgraph.load_graph(edges, nodes, features=features[0] if features else None)
    for delta in (0, 0.25, 0.4):
        results = train_and_test(graph, attribute, delta)
        print(f"delta {delta}: link AUC {results['link_auc']:.3f}, parity AUC {results['parity_auc']:.3f}")
