"""Loads and runs the torch models behind the encoders. It is imported only when a model must run."""

import copy
import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from rbcore.batching import BatchSize
from rbcore.errors import InputError, first_line
from rbcore.pretrained import Checkpoint
from rbcore.runtime import choose_device, choose_dtype
from rbvision.inference.int8_linear import cpu_has_int8
from rbvision.inference.siglip_tower import FAST_SIDE, SIDE, SiglipTower

_TEXT_LENGTH = 64
FACENET_SIDE = 160

Normalisation = tuple[Sequence[float], Sequence[float]]  # each channel's mean, and its standard deviation


class Network(Protocol):
    def encode(self, images: list[Image.Image]) -> np.ndarray:
        """A float32 row for each image."""


@dataclass(frozen=True)
class TransformersNetwork:
    checkpoint: Checkpoint
    model: Any
    processor: Any
    batch: BatchSize

    @functools.cached_property
    def _tokenizer(self) -> Any:
        return self.checkpoint.load("AutoTokenizer")

    @torch.inference_mode()
    def encode(self, images: list[Image.Image]) -> np.ndarray:
        return torch.cat(list(self.batch.map(self._encode_batch, images))).numpy(force=True)

    def _encode_batch(self, images: list[Image.Image]) -> Tensor:
        try:
            inputs = self.processor(images=images, return_tensors="pt")
        except (RuntimeError, ValueError):  # a processor that keeps the aspect ratio cannot stack its outputs
            if len(images) == 1:
                raise
            return torch.cat([self._encode_batch([image]) for image in images])
        return pooled(self.model, inputs.to(self.model.device, self.model.dtype))

    @torch.inference_mode()
    def encode_prompts(self, groups: Sequence[Sequence[str]]) -> np.ndarray:
        """For each group of prompts, a row whose dot product with a unit image vector is their mean logit."""
        prompts = [prompt for group in groups for prompt in group]
        config = self.model.config
        is_siglip = config.model_type.startswith("siglip")
        positions = getattr(config.get_text_config(), "max_position_embeddings", _TEXT_LENGTH)
        # SigLIP reads the last position, and was trained on lower-case text, padded to its length with no mask.
        tokens = self._tokenizer(
            [prompt.lower() for prompt in prompts] if is_siglip else prompts,
            padding="max_length",
            max_length=positions if is_siglip else min(positions, _TEXT_LENGTH),
            truncation=True,
            return_attention_mask=False if is_siglip else None,
            return_tensors="pt",
        )
        vectors = self.model.get_text_features(**tokens.to(self.model.device)).pooler_output.float()
        vectors = torch.nn.functional.normalize(vectors) * self.model.logit_scale.float().exp()
        return torch.stack([part.mean(dim=0) for part in vectors.split(list(map(len, groups)))]).numpy(force=True)


@dataclass(frozen=True)
class SquareInputNetwork:
    """A model of bytes of [images, side, side, 3]."""

    model: Callable[[Tensor], Tensor]
    side: int
    resampling: Image.Resampling
    batch: BatchSize

    @torch.inference_mode()
    def encode(self, images: list[Image.Image]) -> np.ndarray:
        pixels = torch.from_numpy(np.array([image.resize((self.side,) * 2, self.resampling) for image in images]))
        return torch.cat(list(self.batch.map(self.model, pixels))).numpy(force=True)


@dataclass(frozen=True)
class _FacenetOnBytes:
    module: torch.nn.Module
    device: torch.device

    def __call__(self, pixels: Tensor) -> Tensor:
        return self.module((pixels.to(self.device).permute(0, 3, 1, 2) - 127.5) / 128)


def pooled(model: Any, inputs: Any) -> Tensor:
    """[images, features]: a transformers model's logits, or else its embedding."""
    output = getattr(model, "get_image_features", model)(**inputs)
    vectors = output.get("logits", output.get("pooler_output"))
    if vectors is None:
        hidden = output["last_hidden_state"]
        vectors = hidden.mean(dim=1) if hidden.ndim == 3 else hidden.mean(dim=(2, 3))
    return vectors.flatten(1).float()


@functools.lru_cache(maxsize=8)
def load_network(kind: str, checkpoint: Checkpoint, module: Any, device_name: str, precision: str) -> Network:
    """Load a model once in each process. The first three arguments are the fields of an `Encoder`."""
    device = choose_device(device_name)
    if kind == "facenet":
        facenet = _FacenetOnBytes(_facenet(checkpoint, module).float().eval().to(device), device)
        return SquareInputNetwork(facenet, FACENET_SIDE, Image.Resampling.BILINEAR, _batch_size(device))
    dtype = choose_dtype(precision, device)
    auto_class = "AutoModelForImageClassification" if kind == "classifier" else "AutoModel"
    model = checkpoint.load_trained(auto_class, dtype=dtype).to(device)
    if kind == "zero-shot" and not (hasattr(model, "get_text_features") and hasattr(model, "logit_scale")):
        raise InputError(
            f"{checkpoint.name} does not compare images with text.",
            "Give a SigLIP or CLIP model as --model; others go with --classifier or --embedder.",
        )
    return TransformersNetwork(checkpoint, model, checkpoint.load("AutoImageProcessor"), _batch_size(device))


@functools.lru_cache(maxsize=2)
def load_siglip(checkpoint: Checkpoint, device_name: str, precision: str, fast: bool) -> Network:
    """Load the default model's image tower once in each process. `auto` precision is int8 where a CPU has it."""
    device = choose_device(device_name)
    dtype = torch.int8 if (precision, device.type) == ("auto", "cpu") and cpu_has_int8() else None
    weights, side = checkpoint.download("model.safetensors"), FAST_SIDE if fast else SIDE
    tower = SiglipTower(weights, side, device, dtype or choose_dtype(precision, device))
    return SquareInputNetwork(tower, side, Image.Resampling.BICUBIC, _batch_size(device))


def _batch_size(device: torch.device) -> BatchSize:
    return BatchSize(device, on_cpu=4, item_bytes=2**24)


def _facenet(checkpoint: Checkpoint, module: Any) -> torch.nn.Module:
    from facenet_pytorch import InceptionResnetV1

    try:
        if module is not None:
            model = copy.deepcopy(module)
        elif checkpoint.path:
            model = InceptionResnetV1()
            weights = torch.load(checkpoint.path, map_location="cpu", weights_only=True)
            model.load_state_dict({key: value for key, value in weights.items() if not key.startswith("logits.")})
        else:
            model = InceptionResnetV1(pretrained=checkpoint.name)
    except Exception as error:  # its downloader and torch.load raise types of their own
        raise InputError(
            f"Cannot load facenet's weights {checkpoint.name!r}: {first_line(error)[:120]}.",
            "Give facenet: and the path of an InceptionResnetV1's state_dict.",
        ) from error
    model.classify = False
    return model


def input_scaling(processor: Any) -> tuple[int, Normalisation]:
    """An image processor's size and normalisation. Their names vary, so they are measured on black and white."""
    solid = [Image.new("RGB", (256, 256), colour) for colour in ("black", "white")]
    black, white = processor(images=solid, return_tensors="pt")["pixel_values"]
    std = 1 / (white - black).mean(dim=(1, 2))
    return black.shape[-1], ((-black.mean(dim=(1, 2)) * std).tolist(), std.tolist())
