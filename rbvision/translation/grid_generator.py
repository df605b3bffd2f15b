"""A generator that changes only light and colour, and so works on a photo of any size.

It looks at a small copy, and outputs a tone curve for each place and brightness: a bilateral grid (Gharbi et al. 2017).
Each pixel of the full photo goes through its own curve, so every edge and detail stays where it is.
"""

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

_LEVELS = 4  # of brightness
# A curve has an exposure, a tint for each channel, a gamma, a black level and a saturation. The bounds are tight, and
# tighter still for what differs within a photo. Freer curves crush the shadows and turn bright areas garish.
_COEFFICIENTS = (1, 3, 1, 1, 1)
_MAX_LOG_EXPOSURE, _MAX_LOG_TINT, _MAX_LOG_GAMMA, _MAX_LIFT = 3.0, 0.35, 0.2, 0.4
_LOCAL_SHARE = 0.05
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
        self.height = nn.Linear(1, width, bias=False)
        self.curves = nn.Conv2d(width, sum(_COEFFICIENTS) * _LEVELS, 1)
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
        heights = torch.linspace(-1, 1, features.shape[2], device=features.device)
        features = features + self.height(heights[:, None]).T[..., None]  # the sky and the ground change differently
        if style is not None:
            scale, shift = style[..., None, None].chunk(2, dim=1)
            features = torch.addcmul(shift, features, 1 + scale)
        for block in self.blocks:
            features = features + functional.leaky_relu(block(features), 0.2)
        local = self.curves(features).float().unflatten(1, (-1, _LEVELS))
        overall = local.mean(dim=(2, 3, 4), keepdim=True)
        return (1 - _LOCAL_SHARE) * overall.tanh() + _LOCAL_SHARE * (local - overall).tanh()


def distortion(grid: Tensor) -> Tensor:
    """How far the curves are from a change of exposure alone. Penalising it keeps faint detail."""
    return grid[:, 1:].square().mean()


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
    exposure, tint, gamma, lift, saturation = curves.split(list(_COEFFICIENTS), dim=1)
    pixels = pixels + saturation * (pixels - pixels.mean(dim=1, keepdim=True))
    pixels = pixels + _MAX_LIFT * functional.leaky_relu(lift, 0.1) * (1 - pixels)
    log_gain = _MAX_LOG_EXPOSURE * exposure + _MAX_LOG_TINT * tint
    return (log_gain + (_MAX_LOG_GAMMA * gamma).exp() * pixels.clamp(min=1e-3).log()).exp().clamp(max=1)
