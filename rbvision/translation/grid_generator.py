"""A generator that changes only light and colour, and so works on a photo of any size.

It looks at a small copy, and outputs a tone curve for each place and brightness: a bilateral grid (Gharbi et al. 2017).
Each pixel of the full photo goes through its own curve, so every edge and detail stays where it is.
"""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

_LEVELS = 4  # of brightness
# A curve has a gain, a gamma and a black level for each channel, and a saturation. Unbounded, they collapse to black.
_COEFFICIENTS = 10
_MAX_LOG_GAIN, _MAX_LOG_GAMMA, _MAX_LIFT = 3.0, 1.0, 0.25
_PIXELS_AT_ONCE = 2**20


class GridGenerator(nn.Module):
    """Images go from -1 to 1. A `style` of [images, `style_size`] scales and shifts the features (FiLM)."""

    def __init__(self, filters: int, blocks: int) -> None:
        super().__init__()
        widths = [3, filters, 2 * filters, 4 * filters]
        self.down = nn.ModuleList(
            nn.Conv2d(inputs, outputs, 3, 2, 1, padding_mode="replicate")
            for inputs, outputs in itertools.pairwise(widths)
        )
        width = widths[-1]
        self.blocks = nn.ModuleList(nn.Conv2d(width, width, 3, 1, 1, padding_mode="replicate") for _ in range(blocks))
        self.whole = nn.Linear(width, width)
        self.curves = nn.Conv2d(width, _COEFFICIENTS * _LEVELS, 1)
        nn.init.zeros_(self.curves.weight)  # so that it starts as the identity
        nn.init.zeros_(self.curves.get_parameter("bias"))
        self.style_size = 2 * width

    def forward(self, images: Tensor, style: Tensor | None = None, full: Tensor | None = None) -> Tensor:
        """Translate `images` or, if it is given, their `full` size."""
        return apply_grid(self.grid(images, style), images if full is None else full)

    def grid(self, images: Tensor, style: Tensor | None = None) -> Tensor:
        """[images, coefficients, levels, height / 8, width / 8], from -1 to 1."""
        features = images
        for layer in self.down:
            features = functional.leaky_relu(layer(features), 0.2)
        features = features + self.whole(features.mean(dim=(2, 3)))[..., None, None]
        if style is not None:
            scale, shift = style[..., None, None].chunk(2, dim=1)
            features = torch.addcmul(shift, features, 1 + scale)
        for block in self.blocks:
            features = features + functional.leaky_relu(block(features), 0.2)
        return self.curves(features).float().tanh().unflatten(1, (-1, _LEVELS))


def unevenness(grid: Tensor) -> Tensor:
    """The variance of the curves from place to place. Penalising it keeps halos and blotches out."""
    return grid.var(dim=(-2, -1), correction=0).mean()


def apply_grid(grid: Tensor, images: Tensor) -> Tensor:
    """Give each pixel the curve of its place and brightness. A large image goes in strips, to save memory."""
    height, width = images.shape[-2:]
    y, x = ((torch.arange(side, device=images.device) + 0.5) * 2 / side - 1 for side in (height, width))
    rows, strips = max(1, _PIXELS_AT_ONCE // width), []
    for strip, strip_y in zip(images.float().split(rows, dim=2), y.split(rows), strict=True):
        places = torch.stack(torch.broadcast_tensors(x, strip_y[:, None], strip.mean(dim=1)), dim=-1)
        curves = functional.grid_sample(grid, places[:, None], padding_mode="border", align_corners=False)[:, :, 0]
        strips.append(2 * _apply_curves(curves, (strip + 1) / 2) - 1)
    return torch.cat(strips, dim=2)


def _apply_curves(curves: Tensor, pixels: Tensor) -> Tensor:
    gain, gamma, lift, saturation = curves.split(3, dim=1)
    pixels = pixels + saturation * (pixels - pixels.mean(dim=1, keepdim=True))
    pixels = (_MAX_LOG_GAIN * gain + (_MAX_LOG_GAMMA * gamma).exp() * pixels.clamp(min=1e-3).log()).exp()
    return (pixels + _MAX_LIFT * lift * (1 - pixels)).clamp(0, 1)
