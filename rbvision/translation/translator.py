"""A trained translator, as a torchvision transform."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn
from torchvision.transforms.v2 import functional

from rbcore.cache import digest
from rbcore.errors import InputError
from rbcore.names import group_key
from rbcore.wording import listed
from rbvision.io.image_decoding import upright_rgb
from rbvision.io.photo import EditedPhoto, Photo
from rbvision.translation.gans import Gan, new_gan
from rbvision.translation.translator_file import Header, load_checkpoint

_MAX_ASPECT_RATIO = 4


class Translator(nn.Module):
    """A transform that turns an image into one of another subgroup, by a trained CycleGAN (Zhu et al. 2017).

    The result has the input's size. With the preset `photo` it has the input's detail too; with any other, only that
    of the resolution that the model was trained at.

    Args:
        source: The folder or file that `train_translator` wrote.
        to: The target group or, if there are several attributes, `{attribute: group}` with an entry for each.

    Attributes:
        groups: The groups of each attribute.

    Example:
        >>> transform = transforms.Compose([rbvision.Translator("translator", to="night"), transforms.ToTensor()])
    """

    def __init__(self, source: str | os.PathLike[str], to: str | Mapping[str, str]) -> None:
        super().__init__()
        header, self._gan = load_gan(source)
        self.groups, self._size = header.groups, header.preset.load_size
        self._target = _target_codes(header.groups, to)

    def forward(self, image: Any, *targets: Any) -> Any:
        """Return the translated image, of the same kind and size, followed by any `targets`.

        Args:
            image: A PIL image, or a tensor of [..., 3, height, width] in bytes or from 0 to 1.
            *targets: What follows the image, such as its label or its boxes. It is returned unchanged.

        Example:
            >>> night, label = translator(image, label)
        """
        translated = translate(self._gan, image, self._target, self._size)
        return (translated, *targets) if targets else translated


def translated_photos(photos: Sequence[Photo], source: str | os.PathLike[str], to: str) -> list[Photo]:
    translator = Translator(source, to)
    version = digest(group_key(to), *(weights.numpy() for weights in translator.parameters()))
    return [EditedPhoto(photo.name, photo, translator, version) for photo in photos]


def load_gan(source: str | os.PathLike[str]) -> tuple[Header, Gan]:
    """Load a checkpoint's header and generators, without the parts that only training needs."""
    header, tensors = load_checkpoint(source, "gan.generators.")
    try:
        with torch.device("meta"):  # so that a header alone cannot ask for memory
            gan = new_gan(header)
        gan.generators.load_state_dict(tensors, assign=True)
    except RuntimeError as error:
        raise InputError(f"The weights in {source} do not fit its header.", "Train the translator again.") from error
    for name in [name for name, _ in gan.named_children() if name != "generators"]:
        delattr(gan, name)
    return header, gan.eval().requires_grad_(False)


def _target_codes(groups: Mapping[str, list[str]], to: str | Mapping[str, str]) -> list[int]:
    requested = to if isinstance(to, Mapping) else dict.fromkeys(list(groups)[:1], to)
    keys = {group_key(name): group_key(str(group)) for name, group in requested.items()}
    try:
        return [list(map(group_key, names)).index(keys[group_key(name)]) for name, names in groups.items()]
    except (KeyError, ValueError) as error:
        choices = "; ".join(f"{name}: {listed(names, 20)}" for name, names in groups.items())
        remedy = f"Give one group of each. {choices}."
        raise InputError(f"{to!r} is not a target of this translator.", remedy) from error


@torch.no_grad()
def translate(gan: Gan | None, image: Any, target: list[int] | None, size: int) -> Any:
    """Translate with the short side scaled to `size`. Without a model, the image is only scaled down and back."""
    if isinstance(image, Image.Image):
        return functional.to_pil_image(translate(gan, functional.pil_to_tensor(upright_rgb(image)), target, size))
    if not isinstance(image, Tensor) or image.ndim < 3 or image.shape[-3] not in (1, 3):
        raise InputError("The translator takes a PIL image or [..., 3, height, width].", "Convert the image first.")
    if image.is_floating_point() and image.numel() and not -0.01 <= image.min() <= image.max() <= 1.01:
        raise InputError("The image's values are outside 0 to 1.", "Translate before you normalise.")
    shape = list(image.shape[-2:])
    model_shape = [4 * round(size * min(_MAX_ASPECT_RATIO, side / min(shape)) / 4) for side in shape]
    pixels = functional.to_dtype(image, torch.float32, scale=True).reshape(-1, *image.shape[-3:]).expand(-1, 3, -1, -1)
    full, pixels = pixels, functional.resize(pixels, model_shape)
    if gan is not None and target is not None:
        device = next(gan.parameters()).device
        options = {"full": full.to(device) * 2 - 1} if gan.keeps_detail else {}
        pixels = (gan.translate(pixels.to(device) * 2 - 1, target, **options).to(image.device) + 1) / 2
    pixels = functional.resize(pixels, shape).reshape(*image.shape[:-3], 3, *shape)
    return functional.to_dtype(pixels.clamp(0, 1), image.dtype, scale=True)
