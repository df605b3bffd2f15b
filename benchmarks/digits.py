"""MNIST digits in colours and styles, and a LeNet to train on them."""

import pandas as pd
import torch
from torch import nn

INKS = torch.tensor([[1.0, 1.0, 1.0], [1.0, 0.55, 0.1]])


def load(path, seed):
    """5,000 shuffled digits of [1, 32, 32] from 0 to 1, and their labels. It seeds torch too."""
    torch.manual_seed(seed)
    rows = torch.tensor(pd.read_csv(path, header=None).to_numpy())[torch.randperm(5000)]
    return nn.functional.pad(rows[:, :-1].view(-1, 1, 28, 28) / 255, (2, 2, 2, 2)), rows[:, -1]


def styled(digits, inks, grounds):
    """White or orange ink, on black or on blue stripes that lie anywhere."""
    stripes = (torch.arange(32) + torch.randint(8, (len(digits), 1))) % 8 < 4
    blue = torch.tensor([0.1, 0.25, 0.6]).view(3, 1, 1) * (0.5 + 0.5 * stripes[:, None, :, None])
    return digits * INKS[inks][..., None, None] + (1 - digits) * blue * grounds.view(-1, 1, 1, 1)


def lenet(classes=10):
    body = nn.Conv2d(3, 6, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Flatten()
    return nn.Sequential(*body, nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), nn.Linear(84, classes))


def train(images, labels, steps=800, weights=None, loss=None):
    """Every run takes as many steps. `loss` is given the model and a batch's rows."""
    model = lenet(int(labels.max()) + 1)
    optimiser = torch.optim.Adam(model.parameters(), 1e-3)
    weights = torch.ones(len(images)) if weights is None else weights
    for _ in range(steps):
        rows = torch.multinomial(weights, 64, replacement=True)
        optimiser.zero_grad()
        (loss(model, rows) if loss else nn.functional.cross_entropy(model(images[rows]), labels[rows])).backward()
        optimiser.step()
    return model.eval()


@torch.no_grad()
def is_right(model, images, labels):
    return (model(images).argmax(dim=1) == labels).float()
