"""The three networks of MTCNN (Zhang et al. 2016), with the trained weights that facenet-pytorch ships.

Importing that package's own modules would import torchvision, which takes seconds.
"""

from importlib.util import find_spec
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

# The side of the max pooling after each convolution, or 0 for none.
_POOLS = {"pnet": (2, 0, 0), "rnet": (3, 3, 0), "onet": (3, 3, 2, 0)}


class MtcnnNetwork:
    """Its output channels are the probability of a face, 4 offsets of the box and, for `onet`, 10 of the landmarks."""

    def __init__(self, name: str, device: torch.device) -> None:
        package = find_spec("facenet_pytorch")
        assert package and package.origin
        weights = torch.load(Path(package.origin).parent / "data" / f"{name}.pt", device, weights_only=True)
        self._weights = {key: _channels_last(tensor) for key, tensor in weights.items()}
        self._pools, self._is_convolutional = _POOLS[name], name == "pnet"
        outputs = sorted({key.partition(".")[0] for key in weights if "_" in key})
        self._output = [torch.cat([weights[f"{layer}.{part}"] for layer in outputs]) for part in ("weight", "bias")]

    def __call__(self, features: Tensor) -> Tensor:
        """[images, outputs] for crops of [images, 3, side, side]. `pnet` takes any size: [images, y, x, outputs]."""
        for number, pool in enumerate(self._pools, 1):
            features = functional.conv2d(features, *self._layer(f"conv{number}"))
            features = functional.prelu(features, self._weights[f"prelu{number}.weight"])
            features = functional.max_pool2d(features, pool, 2, ceil_mode=True) if pool else features
        if self._is_convolutional:
            features = features.permute(0, 2, 3, 1)
        else:
            number = len(self._pools) + 1
            features = functional.linear(features.permute(0, 3, 2, 1).flatten(1), *self._layer(f"dense{number}"))
            features = functional.prelu(features, self._weights[f"prelu{number}.weight"])
        outputs = functional.linear(features, self._output[0].flatten(1), self._output[1])
        outputs[..., 1] = (outputs[..., 1] - outputs[..., 0]).sigmoid()  # the softmax of two logits
        return outputs[..., 1:]

    def _layer(self, name: str) -> tuple[Tensor, Tensor]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]


def _channels_last(tensor: Tensor) -> Tensor:
    return tensor.contiguous(memory_format=torch.channels_last) if tensor.ndim == 4 else tensor
