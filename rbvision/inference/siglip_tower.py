"""The image tower of the default model, SigLIP (Zhai et al. 2023), run straight from its file of weights.

transformers takes seconds to import, loads the text tower too, and has no int8 on a CPU. A test holds the two equal.
"""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from rbvision.inference.int8_linear import Int8Linear

Layer = Callable[[Tensor], Tensor]

SIDE, FAST_SIDE = 224, 160
_PATCH, _HEADS, _LAYERS, _EPSILON = 16, 12, 12, 1e-6


class _Block(NamedTuple):
    attention_norm: Layer
    query_key_value: Layer
    attention_output: Layer
    mlp_norm: Layer
    mlp_input: Layer
    mlp_output: Layer


class SiglipTower:
    """With a `dtype` of int8, the blocks' linear layers are in int8 and all the rest is in float32."""

    def __init__(self, weights: Path, side: int, device: torch.device, dtype: torch.dtype) -> None:
        self.side, self.device, self.dtype = side, device, torch.float32 if dtype == torch.int8 else dtype
        linear = Int8Linear if dtype == torch.int8 else _linear
        with safe_open(weights, "pt") as stored:

            def read(name: str) -> Tensor:
                return stored.get_tensor(f"vision_model.{name}").to(device, self.dtype)

            def pair(name: str) -> tuple[Tensor, Tensor]:
                return read(f"{name}.weight"), read(f"{name}.bias")

            self._patches = pair("embeddings.patch_embedding")
            self._positions = _nearest_positions(read("embeddings.position_embedding.weight"), side // _PATCH)
            self._blocks = []
            for layer in (f"encoder.layers.{number}" for number in range(_LAYERS)):
                weight, bias = map(torch.cat, zip(*(pair(f"{layer}.self_attn.{x}_proj") for x in "qkv"), strict=True))
                attention = _norm(*pair(f"{layer}.layer_norm1")), linear(weight, bias)
                output = linear(*pair(f"{layer}.self_attn.out_proj"))
                mlp = linear(*pair(f"{layer}.mlp.fc1"), gelu=True), linear(*pair(f"{layer}.mlp.fc2"))
                self._blocks.append(_Block(*attention, output, _norm(*pair(f"{layer}.layer_norm2")), *mlp))
            self._final_norm, self._head_norm = _norm(*pair("post_layernorm")), _norm(*pair("head.layernorm"))
            self._head_mlp = linear(*pair("head.mlp.fc1"), gelu=True), linear(*pair("head.mlp.fc2"))
            self._head_output = linear(*pair("head.attention.out_proj"))
            projections = (read(f"head.attention.in_proj_{part}") for part in ("weight", "bias"))
            self._pool = _attention_pooling(read("head.probe").flatten(), *projections)

    def __call__(self, pixels: Tensor) -> Tensor:
        """Float32 embeddings of `pixels`, which are bytes of [images, side, side, 3]."""
        images = (pixels.to(self.device).permute(0, 3, 1, 2) / 127.5 - 1).to(self.dtype)
        tokens = functional.conv2d(images, *self._patches, stride=_PATCH).flatten(2).mT.contiguous() + self._positions
        for block in self._blocks:
            heads = block.query_key_value(block.attention_norm(tokens)).unflatten(-1, (3, _HEADS, -1))
            attended = functional.scaled_dot_product_attention(*heads.permute(2, 0, 3, 1, 4))
            tokens += block.attention_output(attended.transpose(1, 2).flatten(2))
            tokens += block.mlp_output(block.mlp_input(block.mlp_norm(tokens)))
        pooled = self._head_output(self._pool(self._final_norm(tokens)))
        return (pooled + self._head_mlp[1](self._head_mlp[0](self._head_norm(pooled)))).float()


def _linear(weight: Tensor, bias: Tensor, gelu: bool = False) -> Layer:
    layer = functools.partial(functional.linear, weight=weight, bias=bias)
    # The exact GELU is quicker on a CPU than the tanh form, and in 16 bits differs by less than the rounding.
    form = "tanh" if weight.dtype == torch.float32 else "none"
    return (lambda inputs: functional.gelu(layer(inputs), approximate=form)) if gelu else layer


def _norm(weight: Tensor, bias: Tensor) -> Layer:
    return lambda inputs: functional.layer_norm(inputs, weight.shape, weight, bias, _EPSILON)


def _nearest_positions(positions: Tensor, patches: int) -> Tensor:
    """The position embeddings of a smaller grid. Interpolated ones, which the model never saw, lose more accuracy."""
    trained = SIDE // _PATCH
    nearest = ((torch.arange(patches) + 0.5) * trained / patches).long()
    return positions[(nearest[:, None] * trained + nearest).flatten()]


def _attention_pooling(probe: Tensor, weight: Tensor, bias: Tensor) -> Layer:
    """The head's attention. Its query is fixed, so the keys fold into it, and only the pooled tokens need values."""
    query, key, value = weight.view(3, _HEADS, -1, len(probe))
    query_bias, _, value_bias = bias.view(3, _HEADS, -1)  # the keys' bias adds the same to every score
    scores = torch.einsum("hd,hdw->wh", query @ probe + query_bias, key) * key.shape[1] ** -0.5

    def pool(tokens: Tensor) -> Tensor:
        pooled = (tokens @ scores).softmax(dim=1).mT @ tokens
        return (torch.einsum("bhw,hdw->bhd", pooled, value) + value_bias).flatten(1)

    return pool
