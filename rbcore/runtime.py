"""The device, precision and cores that a job runs with. torch is imported only when it is needed."""

import functools
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from rbcore.errors import InputError, first_line, require_choice, require_range
from rbcore.parallel import worker_count

if TYPE_CHECKING:
    import torch

PRECISIONS = ("auto", "float32", "bfloat16", "float16")


@dataclass(frozen=True)
class Runtime:
    """The options that say how a job runs.

    Attributes:
        device: `auto` or a torch device. With a `scheduler`, it is resolved on each worker.
        precision: One of PRECISIONS.
        workers: The number of CPU cores to use, or None for all.
        quiet: Whether to hide progress bars.
        scheduler: The address of a Dask scheduler, or None to run in this process.
        fast: Whether the image models trade some accuracy for speed.
    """

    device: str = "auto"
    precision: str = "auto"
    workers: int | None = None
    quiet: bool = False
    scheduler: str | None = None
    fast: bool = False

    def __post_init__(self) -> None:
        require_choice("precision", self.precision, PRECISIONS)
        require_range("workers", self.workers, 1)
        if self.scheduler is None:
            check_device(self.device)

    @property
    def threads(self) -> int:
        return worker_count(self.workers)

    @property
    def local(self) -> "Runtime":
        """The runtime for work that stays in this process even when there is a scheduler."""
        return self if self.scheduler is None else replace(self, device="auto", scheduler=None)


def check_device(name: str) -> None:
    """Refuse a device that does not exist, without importing torch for the two that always do."""
    if name not in ("auto", "cpu"):
        choose_device(name)


def choose_device(name: str) -> "torch.device":
    """Return the torch device. `auto` is the first CUDA device that this torch can run on, or else the CPU."""
    import torch

    if name == "auto":
        gpus = ["cuda", *(f"cuda:{index}" for index in range(1, torch.cuda.device_count()))]
        for gpu in gpus if torch.cuda.is_available() else ():
            if (reason := _why_unusable(gpu)) is None:
                return torch.device(gpu)
            _warn_once(f"Not using {gpu}, on which this torch cannot run: {reason}.")
        return torch.device("cpu")
    if not re.fullmatch(r"(cpu|cuda|mps|xpu)(:\d+)?", name):
        raise InputError(f"{name!r} is not a device.", "Use auto, cpu, cuda, cuda:N or mps.")
    if (reason := _why_unusable(name)) is not None:
        raise InputError(f"Device {name!r} is not available: {reason}.", "Use --device cpu.")
    return torch.empty(0, device=name).device


def _why_unusable(name: str) -> str | None:
    """Run a kernel, and return the error if it fails. torch lists even GPUs that are too old or too new for it."""
    import torch

    try:
        torch.ones(1, device=name).add(1).item()
    except Exception as error:  # noqa: BLE001 (each backend raises types of its own; it is reported)
        return first_line(error)
    return None


@functools.cache
def _warn_once(message: str) -> None:
    logging.getLogger(__name__).warning(message)


def choose_dtype(precision: str, device: "torch.device") -> "torch.dtype":
    """Return the dtype. `auto` is bfloat16 where the hardware has it, float16 on other CUDA devices, else float32."""
    import torch

    require_choice("precision", precision, PRECISIONS)
    if precision != "auto":
        return getattr(torch, precision)
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if device.type == "cpu" and cpu_has_bfloat16() else torch.float32


def cpu_has_bfloat16() -> bool:
    import torch

    # Not oneDNN's own answer: it says yes on any AVX-512 CPU, then emulates several times slower than float32.
    return torch.cpu._is_avx512_bf16_supported()


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Set the number of torch's threads for the duration of the block."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
