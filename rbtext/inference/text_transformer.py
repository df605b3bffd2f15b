"""Loads a transformers text model, and runs it over batches of sequences."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from rbcore.errors import SEED_MODULUS, InputError
from rbcore.parallel import progress_bar
from rbcore.pretrained import find_checkpoint
from rbcore.runtime import Runtime, choose_device, choose_dtype, torch_threads
from rbtext.inference.model_heads import head_of, is_reranker, load_with_head

if TYPE_CHECKING:
    import torch

TokenIds = tuple[int, ...]

_BATCH_TOKENS = {"cpu": 1024}
_ACCELERATOR_BATCH_TOKENS = 16_384
_DEFAULT_TOKEN_LIMIT = 10**6


class Transformer:
    """A model with its tokenizer.

    Attributes:
        head: `classifier`, `masked`, `causal` or `text-to-text`.
        truncated: The texts that were longer than `max_length` tokens.
    """

    def __init__(self, model: Any, tokenizer: Any, name: str, runtime: Runtime) -> None:
        self.model, self.tokenizer, self.name, self.runtime = model, tokenizer, name, runtime
        self.head, text_config = head_of(model, name), model.config.get_text_config()
        if self.head == "classifier" and is_reranker(model.config, name):
            cause = f"{name} is a reranker, whose score of a text means nothing without a query."
            raise InputError(cause, "Use rbtext audit-encoder.")
        positions = getattr(text_config, "max_position_embeddings", None) or -1
        self.max_length = min(tokenizer.model_max_length, positions if positions > 0 else _DEFAULT_TOKEN_LIMIT)
        if tokenizer.model_max_length > positions > 0:
            self.max_length -= 2  # RoBERTa's family numbers positions from 2
        self.truncated: set[str] = set()
        if self.head == "classifier" and getattr(text_config, "pad_token_id", None) is None:
            # GPT-2's family refuses a batch without one.
            text_config.pad_token_id = tokenizer.pad_token_id or tokenizer.eos_token_id or 0

    def encode(self, texts: Sequence[str], special: bool = True, reserved: int = 0) -> list[TokenIds]:
        """Each text's tokens, truncated to leave `reserved` positions free."""
        if not texts:
            return []
        options = {"add_special_tokens": special, "truncation": True, "return_attention_mask": False}
        limit = self.max_length - reserved
        rows = self.tokenizer(list(texts), max_length=limit + 1, **options)["input_ids"]
        for number, text in enumerate(texts):
            if len(rows[number]) > limit:
                self.truncated.add(text)
                rows[number] = self.tokenizer(text, max_length=limit, **options)["input_ids"]
        return list(map(tuple, rows))

    @contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """Seed torch within the block, and leave the caller's random numbers as they were."""
        import torch

        device = self.model.device
        accelerator = {"devices": []} if device.type == "cpu" else {"devices": [device], "device_type": device.type}
        with torch.random.fork_rng(**accelerator):
            torch.manual_seed(seed % SEED_MODULUS)
            yield

    def batches(
        self, sequences: Sequence[TokenIds], description: str, new_tokens: int = 0
    ) -> Iterator[tuple[list[int], "torch.Tensor"]]:
        """The indices and tokens of sequences of equal length, the longest first, with gradients off.

        Nothing is padded, so no work is wasted and no result depends on its batch. Each will grow by `new_tokens`.
        """
        import torch

        by_length = defaultdict(list)
        for index, sequence in enumerate(sequences):
            by_length[len(sequence)].append(index)
        budget = _BATCH_TOKENS.get(self.model.device.type, _ACCELERATOR_BATCH_TOKENS) * (4 if new_tokens else 1)
        show_progress = not self.runtime.quiet and len(sequences) > 100
        with (
            torch.inference_mode(),
            torch_threads(self.runtime.threads),
            progress_bar(description, len(sequences), show_progress) as advance,
        ):
            for length, indices in sorted(by_length.items(), reverse=True):
                rows = max(1, budget // max(1, length + new_tokens))
                for start in range(0, len(indices), rows):
                    part = indices[start : start + rows]
                    yield part, torch.tensor([sequences[index] for index in part], device=self.model.device)
                    advance(len(part))


def load_text_model(model: Any, runtime: Runtime) -> Any:
    """A `Transformer` for a name, a folder or a pipeline. A function is returned as it is."""
    if isinstance(model, str | os.PathLike):
        checkpoint, device = find_checkpoint(model), choose_device(runtime.device)
        dtype = choose_dtype(runtime.precision, device)
        loaded = load_with_head(checkpoint, dtype=dtype).to(device)
        return Transformer(loaded, checkpoint.tokenizer(), checkpoint.name, runtime)
    if type(model).__module__.startswith("transformers.pipelines"):
        return Transformer(model.model.eval(), model.tokenizer, model.model.name_or_path, runtime)
    if not callable(model) or hasattr(model, "save_pretrained"):
        raise InputError(
            f"A {type(model).__name__} is not a model that reads text.",
            "Give a transformers name, folder or pipeline, or a function of a list of strings.",
        )
    return model


def model_name(model: Any) -> str:
    if isinstance(model, str | os.PathLike):
        return str(model)
    return model.name if isinstance(model, Transformer) else getattr(model, "__name__", type(model).__name__)
