"""Saves and loads a translator's checkpoint: one safetensors file with a JSON header."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from safetensors import SafetensorError, safe_open

from rbcore.errors import InputError, first_line
from rbcore.io.atomic import atomic_path

FORMAT = 2
FILE_NAME = "translator.safetensors"

_Size = Annotated[int, msgspec.Meta(ge=1, le=8192)]
_Groups = Annotated[list[str], msgspec.Meta(min_length=1)]


class Preset(msgspec.Struct, frozen=True, omit_defaults=True, rename={"discriminator_layers": "critic_layers"}):
    """The sizes of the networks and of the training. Images are loaded at `load_size`, and cropped to `size`."""

    size: _Size
    load_size: _Size
    filters: _Size
    blocks: Annotated[int, msgspec.Meta(ge=0, le=100)]
    discriminator_layers: Annotated[int, msgspec.Meta(ge=1, le=12)]
    batch: int
    steps: int
    learning_rate: float
    generator: Literal["resnet", "grid"] = "resnet"

    @property
    def keeps_detail(self) -> bool:
        return self.generator == "grid"

    @property
    def format(self) -> int:
        """The oldest format that can hold it, so that an earlier release opens what it can run."""
        return 2 if self.keeps_detail else 1


class Header(msgspec.Struct, frozen=True):
    """`groups` lists each attribute's groups. `run` is a digest of the data and settings, which resuming must match."""

    format: int
    groups: Annotated[dict[str, _Groups], msgspec.Meta(min_length=1)]
    preset: Preset
    run: str
    step: int = 0


def save_checkpoint(folder: Path, header: Header, tensors: dict[str, Any]) -> None:
    from safetensors.torch import save

    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with atomic_path(folder / FILE_NAME) as scratch:
        scratch.write_bytes(save(plain, {"repbias": msgspec.json.encode(header).decode()}))


def load_checkpoint(source: str | os.PathLike[str], prefix: str = "") -> tuple[Header, dict[str, Any]]:
    """The tensors whose names begin with `prefix`, without it."""
    path = Path(source).expanduser()
    path = path / FILE_NAME if path.is_dir() else path
    try:
        with safe_open(path, "pt") as stored:
            document = msgspec.json.decode((stored.metadata() or {})["repbias"], type=dict)
            if document["format"] > FORMAT:
                raise InputError(f"{path} has format {document['format']}, from a later repbias.", "Upgrade repbias.")
            names = [name for name in list(stored.keys()) if name.startswith(prefix)]
            return msgspec.convert(document, Header), {name[len(prefix) :]: stored.get_tensor(name) for name in names}
    except (OSError, KeyError, TypeError, RecursionError, SafetensorError, msgspec.MsgspecError) as error:
        raise InputError(
            f"{path} does not open as a translator: {first_line(error)}.",
            "Give the folder that rbvision translate wrote.",
        ) from error
