"""The two translation models, behind one interface. `codes` are the group numbers, as [images, attributes]."""

from typing import NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, cross_entropy, l1_loss, mse_loss

from rbcore.errors import SEED_MODULUS
from rbvision.translation.gan_networks import lsgan_loss, new_generator, patch_discriminator
from rbvision.translation.grid_generator import GridGenerator, apply_grid, distortion
from rbvision.translation.translator_file import Header, Preset

_CYCLE_WEIGHT, _IDENTITY_WEIGHT = 10, 5
_PHOTO_CYCLE_WEIGHT, _TONE_WEIGHT, _DISTORTION_WEIGHT = 5, 20, 3
_CHROMA_SCALE = 2  # it is one number beside twelve of colour
_POOL_SIZE = 50
_STYLE_SIZE, _RANK = 8, 32


class GeneratorOutput(NamedTuple):
    """The generators' loss on a batch, its translations, and their L1 error after being translated back."""

    loss: Tensor
    fakes: Tensor
    cycle_error: Tensor


class ImagePool(nn.Module):
    """A history of generated images. Half of the fakes that a discriminator sees come from it, which steadies it."""

    images: Tensor
    count: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("images", torch.zeros(_POOL_SIZE, 3, size, size, dtype=torch.float16))
        self.register_buffer("count", torch.tensor(0))

    def forward(self, fakes: Tensor, rng: torch.Generator) -> Tensor:
        mixed = fakes.clone()
        for number, slot in enumerate(torch.randint(2 * _POOL_SIZE, (len(fakes),), generator=rng).tolist()):
            if self.count < _POOL_SIZE:
                self.images[self.count] = fakes[number]
                self.count += 1
            elif slot < _POOL_SIZE:
                mixed[number] = self.images[slot]
                self.images[slot] = fakes[number]
        return mixed


class CycleGan(nn.Module):
    """Zhu et al. (2017). The first half of a training batch is of group 0, and the second of group 1."""

    keeps_detail = False

    def __init__(self, preset: Preset) -> None:
        super().__init__()
        self.generators = nn.ModuleList(new_generator(preset) for _ in range(2))
        # Normalising would hide an image's overall light and colour, which is all that a grid generator changes.
        self.discriminators = nn.ModuleList(patch_discriminator(preset, 1, not self.keeps_detail) for _ in range(2))
        self.pools = nn.ModuleList(ImagePool(preset.size) for _ in range(2))
        for module in () if self.keeps_detail else self.modules():
            if isinstance(module, nn.Conv2d | nn.ConvTranspose2d):
                nn.init.normal_(module.weight, std=0.02)
                nn.init.zeros_(module.get_parameter("bias"))

    def translate(self, images: Tensor, target: list[int], **options: Tensor) -> Tensor:
        return self.generators[target[0]](images, **options)

    def generate(self, images: Tensor, codes: Tensor, rng: torch.Generator) -> GeneratorOutput:
        real = images.chunk(2)
        (same_first, to_first), (to_second, same_second) = (generator(images).chunk(2) for generator in self.generators)
        cycle = l1_loss(self.generators[0](to_second), real[0]) + l1_loss(self.generators[1](to_first), real[1])
        identity = l1_loss(same_first, real[0]) + l1_loss(same_second, real[1])
        scores = self.discriminators[0](to_first), self.discriminators[1](to_second)
        loss = lsgan_loss(scores[0], 1) + lsgan_loss(scores[1], 1) + _CYCLE_WEIGHT * cycle + _IDENTITY_WEIGHT * identity
        return GeneratorOutput(loss, torch.cat([to_second, to_first]), cycle / 2)

    def discriminator_loss(self, images: Tensor, codes: Tensor, fakes: Tensor, rng: torch.Generator) -> Tensor:
        losses = []
        for group, (real, fake) in enumerate(zip(images.chunk(2), fakes.chunk(2)[::-1], strict=True)):
            on_real, on_fake = self.discriminators[group](torch.cat([real, self.pools[group](fake, rng)])).chunk(2)
            losses.append((lsgan_loss(on_real, 1) + lsgan_loss(on_fake, 0)) / 2)
        return losses[0] + losses[1]


class PhotoCycleGan(CycleGan):
    """A CycleGAN of grid generators. They cannot move content, so it needs no identity loss."""

    keeps_detail = True

    def generate(self, images: Tensor, codes: Tensor, rng: torch.Generator) -> GeneratorOutput:
        real, loss, cycle, fakes = images.chunk(2), images.new_zeros(()), images.new_zeros(()), []
        for source, target in ((0, 1), (1, 0)):
            grid = cast(GridGenerator, self.generators[target]).grid(real[source])
            fakes.append(fake := apply_grid(grid, real[source]))
            cycle = cycle + l1_loss(self.generators[source](fake), real[source])
            # A discriminator of patches cannot see that the whole is too bright, and it rewards any loss of contrast.
            tone = mse_loss(_mean_tones(fake), _mean_tones(real[target]))
            loss = loss + lsgan_loss(self.discriminators[target](fake), 1) + _TONE_WEIGHT * tone
            loss = loss + _DISTORTION_WEIGHT * distortion(grid)
        return GeneratorOutput(loss + _PHOTO_CYCLE_WEIGHT * cycle, torch.cat(fakes), cycle / 2)


def _mean_tones(images: Tensor) -> Tensor:
    """A batch's mean colour in each quarter, contrast and chroma. In logs, lamps do not make a night bright."""
    logs = ((images.float() + 1) / 2 + 1 / 255).log()
    contrast = (logs.mean(dim=1).var(dim=(1, 2)) + 1e-4).sqrt()  # the root has no gradient at 0, as in a blank image
    chroma = _CHROMA_SCALE * (images.amax(dim=1) - images.amin(dim=1)).float().mean(dim=(1, 2))
    return torch.column_stack([adaptive_avg_pool2d(logs, 2).flatten(1), contrast, chroma]).mean(dim=0)


class MultilinearStyle(nn.Module):
    """U((V₁[1; s₁]) ∘ … ∘ (V_A[1; s_A])), a low-rank tensor times one learnt style vector for each attribute."""

    def __init__(self, sizes: list[int], outputs: int) -> None:
        super().__init__()
        self.styles = nn.ModuleList(nn.Embedding(size, _STYLE_SIZE) for size in sizes)
        self.factors = nn.ModuleList(nn.Linear(_STYLE_SIZE, _RANK) for _ in sizes)
        self.mix = nn.Linear(_RANK, outputs, bias=False)
        for factor in self.factors:
            nn.init.ones_(factor.get_parameter("bias"))  # the product then starts out near the sum of the attributes

    def forward(self, codes: Tensor) -> Tensor:
        terms = [self.factors[index](self.styles[index](column)) for index, column in enumerate(codes.T)]
        return self.mix(torch.stack(terms).prod(dim=0))


class MultilinearGan(nn.Module):
    """One generator for several attributes (after Georgopoulos et al. 2021), and a discriminator that predicts each."""

    def __init__(self, preset: Preset, sizes: list[int]) -> None:
        super().__init__()
        generator, self.sizes, self.keeps_detail = new_generator(preset), sizes, preset.keeps_detail
        self.generators = nn.ModuleList([generator, MultilinearStyle(sizes, generator.style_size)])
        # Normalising would hide an image's overall colour, which an attribute may be.
        self.discriminators = patch_discriminator(preset, 1 + sum(sizes), normalise=False)
        self.pool = ImagePool(preset.size)

    def translate(self, images: Tensor, target: list[int], **options: Tensor) -> Tensor:
        return self._styled(images, torch.tensor(target, device=images.device).expand(len(images), -1), **options)

    def generate(self, images: Tensor, codes: Tensor, rng: torch.Generator) -> GeneratorOutput:
        columns = [torch.randint(size, (len(images),), generator=rng) for size in self.sizes]
        targets = torch.stack(columns, dim=1).to(codes.device)
        fakes, same = self._styled(images.repeat(2, 1, 1, 1), torch.cat([targets, codes])).chunk(2)
        cycle, scores = l1_loss(self._styled(fakes, codes), images), self.discriminators(fakes)
        adversarial = lsgan_loss(scores[:, 0], 1) + self._classification_loss(scores, targets)
        loss = adversarial + _CYCLE_WEIGHT * cycle + _IDENTITY_WEIGHT * l1_loss(same, images)
        return GeneratorOutput(loss, fakes, cycle)

    def discriminator_loss(self, images: Tensor, codes: Tensor, fakes: Tensor, rng: torch.Generator) -> Tensor:
        on_real, on_fake = self.discriminators(torch.cat([images, self.pool(fakes, rng)])).chunk(2)
        adversarial = (lsgan_loss(on_real[:, 0], 1) + lsgan_loss(on_fake[:, 0], 0)) / 2
        return adversarial + self._classification_loss(on_real, codes)

    def _styled(self, images: Tensor, codes: Tensor, **options: Tensor) -> Tensor:
        return self.generators[0](images, self.generators[1](codes), **options)

    def _classification_loss(self, scores: Tensor, codes: Tensor) -> Tensor:
        logits = scores[:, 1:].float().mean(dim=(2, 3)).split(self.sizes, dim=1)
        return torch.stack([cross_entropy(part, column) for part, column in zip(logits, codes.T, strict=True)]).sum()


Gan = CycleGan | MultilinearGan


def new_gan(header: Header, seed: int = 0) -> Gan:
    sizes = list(map(len, header.groups.values()))
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed % SEED_MODULUS)
        if sizes != [2]:
            return MultilinearGan(header.preset, sizes)
        return (PhotoCycleGan if header.preset.keeps_detail else CycleGan)(header.preset)
