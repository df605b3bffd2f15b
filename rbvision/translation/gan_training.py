"""Trains a translation model, with checkpoints from which it resumes exactly as if it had not stopped."""

import copy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from msgspec import structs
from torch import Tensor
from torch.nn import functional

from rbcore.errors import SEED_MODULUS, InputError
from rbcore.parallel import progress_bar
from rbcore.runtime import Runtime, choose_device, choose_dtype
from rbvision.inference.encoder_networks import FACENET_SIDE, input_scaling, pooled
from rbvision.inference.image_encoders import Encoder
from rbvision.translation.gans import CycleGan, Gan, new_gan
from rbvision.translation.translation_data import TrainingData
from rbvision.translation.translator_file import FILE_NAME, Header, Preset, load_checkpoint, save_checkpoint

PRESETS = {
    "photo": Preset(64, 80, 16, 2, discriminator_layers=2, batch=4, steps=1000, learning_rate=3e-4, generator="grid"),
    "small": Preset(32, 32, filters=16, blocks=2, discriminator_layers=2, batch=4, steps=1000, learning_rate=5e-4),
    "medium": Preset(64, 72, filters=32, blocks=4, discriminator_layers=2, batch=2, steps=10_000, learning_rate=2e-4),
    "paper": Preset(256, 286, filters=64, blocks=9, discriminator_layers=3, batch=1, steps=200_000, learning_rate=2e-4),
}
_NAME, _STORED_NAME = "discriminators.", "critics."  # format 1 stores them under the second
_CHECKPOINTS, _MAX_CHECKPOINT_INTERVAL = 10, 2000
_MAX_LOSS = 1e4  # a healthy loss is under 50
PHOTO_SIDE = 96


def default_preset(folder: Path, typical_side: float) -> str:
    """The preset of the checkpoint in `folder`, so that its run goes on. Otherwise the images' short side decides."""
    if (folder / FILE_NAME).exists():
        stored = load_checkpoint(folder, "history")[0].preset
        same = (name for name, one in PRESETS.items() if (one.size, one.generator) == (stored.size, stored.generator))
        return next(same, "small")
    return "photo" if typical_side >= PHOTO_SIDE else "small"


class SubjectLoss:
    """`weight` times the cosine distance between the embeddings of images and of their translations.

    It keeps the subject of a translated image the same (Yucer et al. 2020).
    """

    def __init__(self, encoder: Encoder, weight: float, device: torch.device) -> None:
        network: Any = encoder.load(Runtime(str(device), "float32"))
        self._is_facenet, self._weight = encoder.kind == "facenet", weight
        self._model = copy.deepcopy(network.model.module if self._is_facenet else network.model).requires_grad_(False)
        self._side, scaling = (FACENET_SIDE, ([0.5], [0.5])) if self._is_facenet else input_scaling(network.processor)
        self._mean, self._std = (torch.tensor(values, device=device).view(-1, 1, 1) for values in scaling)

    def __call__(self, images: Tensor, fakes: Tensor) -> Tensor:
        return self._weight * (1 - functional.cosine_similarity(self._embed(images), self._embed(fakes))).mean()

    def _embed(self, images: Tensor) -> Tensor:
        pixels = (functional.interpolate((images + 1) / 2, self._side, mode="bilinear") - self._mean) / self._std
        return self._model(pixels) if self._is_facenet else pooled(self._model, {"pixel_values": pixels})


class GanTrainer:
    """Resumes from the checkpoint in `folder`, if there is one of the same run."""

    def __init__(self, folder: Path, header: Header, runtime: Runtime, seed: int) -> None:
        self.folder, self.header, self.runtime, self.seed = folder, header, runtime, seed
        self.device = choose_device(runtime.device)
        self.gan: Gan = new_gan(header, seed).to(self.device)
        self.optimisers = [
            torch.optim.Adam(part.parameters(), betas=(0.5, 0.999), fused=True)
            for part in (self.gan.generators, self.gan.discriminators)
        ]
        self.history: list[list[float]] = []
        if (folder / FILE_NAME).exists():
            self._resume()

    def run(self, data: TrainingData, subject: SubjectLoss | None, on_save: Callable[[int], None]) -> None:
        preset, losses = self.header.preset, []
        dtype = choose_dtype("auto", self.device) if self.device.type == "cuda" else torch.float32
        scaler = torch.GradScaler(enabled=dtype == torch.float16)
        interval = min(_MAX_CHECKPOINT_INTERVAL, max(1, preset.steps // _CHECKPOINTS))
        with torch.enable_grad(), progress_bar("Training", preset.steps, not self.runtime.quiet) as advance:
            advance(self.header.step)
            for step in range(self.header.step + 1, preset.steps + 1):
                for optimiser in self.optimisers:  # constant for half of the steps, then falling to nothing
                    optimiser.param_groups[0]["lr"] = preset.learning_rate * min(1, 2 * (1 - (step - 1) / preset.steps))
                losses.append(self._step(data, step, subject, dtype, scaler))
                is_due = step % interval == 0 or step == preset.steps
                if not sum(losses[-1]) < _MAX_LOSS or (is_due and not self._is_finite()):
                    kept = f"The checkpoint of step {self.header.step:,} is kept in {self.folder}"
                    raise InputError(
                        f"The training diverged at step {step:,}. {kept if self.header.step else 'Nothing was saved'}.",
                        "Run it again with a lower --learning-rate.",
                    )
                if is_due:
                    self.history.append([step, *np.mean(losses, axis=0)])
                    losses.clear()
                    self._save(step)
                    on_save(step)
                advance(1)

    def _step(
        self, data: TrainingData, step: int, subject: SubjectLoss | None, dtype: torch.dtype, scaler: torch.GradScaler
    ) -> list[float]:
        rng = torch.Generator().manual_seed(self.seed % SEED_MODULUS * 2**31 + step)
        images, codes = self._draw_batch(data, rng)
        autocast = torch.autocast(self.device.type, dtype, enabled=dtype != torch.float32)
        self.gan.discriminators.requires_grad_(False)
        with autocast:
            generated = self.gan.generate(images, codes, rng)
            loss = generated.loss + (subject(images, generated.fakes) if subject else 0)
        self.gan.discriminators.requires_grad_(True)
        with autocast:
            discriminator_loss = self.gan.discriminator_loss(images, codes, generated.fakes.detach().float(), rng)
        self.gan.zero_grad()
        scaler.scale(loss + discriminator_loss).backward()  # the two share no weight
        for optimiser in self.optimisers:
            scaler.step(optimiser)
        scaler.update()
        return [loss.item(), discriminator_loss.item(), generated.cycle_error.item()]

    def _draw_batch(self, data: TrainingData, rng: torch.Generator) -> tuple[Tensor, Tensor]:
        preset, is_cycle_gan = self.header.preset, isinstance(self.gan, CycleGan)
        sides = [data.weights * (data.codes[:, 0] == side if is_cycle_gan else 1) for side in (0, 1)]
        rows = torch.cat([torch.multinomial(weights, preset.batch, True, generator=rng) for weights in sides])
        images = data.pixels[rows]
        if margin := preset.load_size - preset.size:
            x, y = torch.randint(margin + 1, (2,), generator=rng).tolist()
            images = images[..., y : y + preset.size, x : x + preset.size]
            images = images.flip(-1) if torch.rand(1, generator=rng) < 0.5 else images
        return images.to(self.device) / 127.5 - 1, data.codes[rows].to(self.device)

    def _is_finite(self) -> bool:
        return all(weights.isfinite().all() for weights in self.gan.parameters())

    def _save(self, step: int) -> None:
        tensors = {f"gan.{name.replace(_NAME, _STORED_NAME)}": value for name, value in self.gan.state_dict().items()}
        for number, optimiser in enumerate(self.optimisers):
            for index, state in optimiser.state_dict()["state"].items():
                tensors |= {f"adam.{number}.{index}.{name}": tensor for name, tensor in state.items()}
        header = structs.replace(self.header, step=step)
        save_checkpoint(self.folder, header, tensors | {"history": torch.tensor(self.history, dtype=torch.float64)})
        self.header = header

    def _resume(self) -> None:
        stored, tensors = load_checkpoint(self.folder)
        if stored.run != self.header.run:
            raise InputError(
                f"{self.folder} holds a translator of other images or settings.",
                "Choose another folder. Only the steps and the learning rate may change when a run goes on.",
            )
        weights = {name.removeprefix("gan."): tensor for name, tensor in tensors.items() if name.startswith("gan.")}
        self.gan.load_state_dict({name.replace(_STORED_NAME, _NAME): tensor for name, tensor in weights.items()})
        saved = [optimiser.state_dict() for optimiser in self.optimisers]
        for name in (name for name in tensors if name.startswith("adam.")):
            _, number, index, part = name.split(".")
            saved[int(number)]["state"].setdefault(int(index), {})[part] = tensors[name]
        for optimiser, state in zip(self.optimisers, saved, strict=True):
            optimiser.load_state_dict(state)
        self.header, self.history = structs.replace(self.header, step=stored.step), tensors["history"].tolist()
