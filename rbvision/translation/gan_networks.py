"""The ResNet generator and the PatchGAN discriminator of Zhu et al. (2017). Images go from -1 to 1."""

import torch
from torch import Tensor, nn

from rbvision.translation.grid_generator import GridGenerator
from rbvision.translation.translator_file import Preset


def _normalised(convolution: nn.Module, channels: int) -> list[nn.Module]:
    # Groups of one channel are instance normalisation, and quicker on a CPU.
    return [convolution, nn.GroupNorm(channels, channels, affine=False)]


def _convolution(inputs: int, outputs: int, side: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, side, padding=side // 2, padding_mode="reflect")


class Generator(nn.Module):
    """Two steps down, residual blocks, and two steps up. Each side of an image must be a multiple of 4.

    A `style` of [images, `style_size`] gives the scale and shift of every normalisation from the blocks on (AdaIN).
    """

    def __init__(self, filters: int, blocks: int) -> None:
        super().__init__()
        channels = 4 * filters
        self.down = nn.Sequential(
            *_normalised(_convolution(3, filters, 7), filters),
            nn.ReLU(),
            *_normalised(nn.Conv2d(filters, 2 * filters, 3, 2, 1), 2 * filters),
            nn.ReLU(),
            *_normalised(nn.Conv2d(2 * filters, channels, 3, 2, 1), channels),
            nn.ReLU(),
        )
        self.widths = [channels] * (2 * blocks) + [2 * filters, filters]
        layers: list[nn.Module] = [_convolution(channels, channels, 3) for _ in range(2 * blocks)]
        layers += [nn.ConvTranspose2d(2 * width, width, 3, 2, 1, 1) for width in self.widths[-2:]]
        self.layers = nn.ModuleList(
            nn.Sequential(*_normalised(layer, width)) for layer, width in zip(layers, self.widths, strict=True)
        )
        self.paint = _convolution(filters, 3, 7)  # the output layer, under the name that checkpoints store
        self.style_size = 2 * sum(self.widths)

    def forward(self, images: Tensor, style: Tensor | None = None) -> Tensor:
        parts = None if style is None else style[..., None, None].split([2 * width for width in self.widths], dim=1)

        def layer(number: int, features: Tensor) -> Tensor:
            features = self.layers[number](features)
            if parts is None:
                return features
            scale, shift = parts[number].chunk(2, dim=1)
            return torch.addcmul(shift, features, 1 + scale)

        features, first_up = self.down(images), len(self.layers) - 2
        for number in range(0, first_up, 2):
            features = features + layer(number + 1, layer(number, features).relu())
        return self.paint(layer(first_up + 1, layer(first_up, features).relu()).relu()).tanh()


def new_generator(preset: Preset) -> Generator | GridGenerator:
    return (GridGenerator if preset.keeps_detail else Generator)(preset.filters, preset.blocks)


def patch_discriminator(preset: Preset, outputs: int = 1, normalise: bool = True) -> nn.Sequential:
    """Scores each patch as real or fake. With three layers a patch is 70 pixels wide, and with two, 34."""
    filters, layers = preset.filters, preset.discriminator_layers
    modules: list[nn.Module] = [nn.Conv2d(3, filters, 4, 2, 1), nn.LeakyReLU(0.2)]
    for depth in range(1, layers + 1):
        width = filters * 2**depth
        convolution = nn.Conv2d(width // 2, width, 4, 2 if depth < layers else 1, 1)
        modules += [*(_normalised(convolution, width) if normalise else [convolution]), nn.LeakyReLU(0.2)]
    return nn.Sequential(*modules, nn.Conv2d(filters * 2**layers, outputs, 4, 1, 1))


def lsgan_loss(scores: Tensor, target: float) -> Tensor:
    """The least-squares GAN loss (Mao et al. 2017). The `target` is 1 for real and 0 for fake."""
    return (scores.float() - target).square().mean()
