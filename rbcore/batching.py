"""Runs a model in batches that fit its device's memory."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    import torch

Result = TypeVar("Result")

# Up to eight threads run a batch each, and other models and programs need room too.
_SHARE_OF_FREE_MEMORY = 1 / 16
_MAX_GPU_BATCH_FACTOR = 64


class BatchSize:
    """How many items a model takes at once. On a GPU that follows the free memory, and halves when it runs out.

    Args:
        on_cpu: The size for a CPU, where a batch should fit the processor's cache.
        item_bytes: About the memory that the model needs for each item.
    """

    def __init__(self, device: "torch.device", on_cpu: int, item_bytes: int) -> None:
        import torch

        self.size = on_cpu
        if device.type == "cuda":
            fitting = int(torch.cuda.mem_get_info(device)[0] * _SHARE_OF_FREE_MEMORY) // item_bytes
            self.size = max(1, min(fitting, _MAX_GPU_BATCH_FACTOR * on_cpu))

    def map(self, model: Callable[[Any], Result], items: Any) -> Iterator[Result]:
        """Yield the model's result for each slice of `items`. Only a single item that does not fit is an error."""
        import torch

        start = 0
        while start < len(items):
            batch = items[start : start + self.size]
            try:
                result = model(batch)
            except torch.OutOfMemoryError:
                if len(batch) == 1:
                    raise
                self.size = min(self.size, len(batch) // 2)
                continue
            start += len(batch)
            yield result
