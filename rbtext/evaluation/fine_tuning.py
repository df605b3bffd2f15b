"""Fine-tunes a transformers model as a classifier of two classes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rbcore.errors import SEED_MODULUS, InputError
from rbcore.parallel import progress_bar
from rbcore.pretrained import Checkpoint
from rbcore.runtime import Runtime, choose_device, torch_threads
from rbcore.stats.auc import auc
from rbtext.inference.text_classifier import Classifier
from rbtext.inference.text_transformer import Transformer

_ORIENTING_ROWS = 100
_WARM_UP = 0.1
_BATCHES_SORTED_TOGETHER = 50


@dataclass(frozen=True)
class TrainingOptions:
    epochs: int
    learning_rate: float
    batch_size: int
    seed: int


def new_classifier(checkpoint: Checkpoint, labels: Sequence[str], runtime: Runtime, seed: int) -> Transformer:
    """The checkpoint with a head for the two `labels`. A head of that size is kept; any other is replaced."""
    import torch

    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed % SEED_MODULUS)
        model = checkpoint.load(
            "AutoModelForSequenceClassification",
            id2label=dict(enumerate(labels)),
            label2id={label: number for number, label in enumerate(labels)},
            problem_type="single_label_classification",
            ignore_mismatched_sizes=True,
            dtype=torch.float32,
        )
    model = model.to(choose_device(runtime.device)).eval()
    return Transformer(model, checkpoint.tokenizer(), checkpoint.name, runtime)


def orient_head(transformer: Transformer, rows: pd.DataFrame) -> None:
    """Swap a trained head's two outputs if it scores the positive `rows` lower, whatever its labels were called."""
    import torch

    rows = rows.groupby("truth").head(_ORIENTING_ROWS)
    scores = Classifier(transformer, 1).scores(rows["text"])
    if auc(scores[rows["truth"]], scores[~rows["truth"]]).value < 0.5:
        head = [layer for layer in transformer.model.modules() if isinstance(layer, torch.nn.Linear)][-1]
        for weights in head.parameters():
            weights.data = weights.data.flip(0)


def train(
    transformer: Transformer, texts: Sequence[str], truth: np.ndarray, schedule: TrainingOptions, description: str
) -> None:
    """AdamW with a warm-up and a linear decay, in place."""
    import torch
    from torch.nn.utils.rnn import pad_sequence
    from transformers import get_linear_schedule_with_warmup

    model, encoded = transformer.model, [torch.tensor(tokens) for tokens in transformer.encode(texts)]
    lengths, random = np.array([len(tokens) for tokens in encoded]), np.random.default_rng(schedule.seed)
    batches = [rows for _ in range(schedule.epochs) for rows in _batches(lengths, schedule.batch_size, random)]
    optimiser = torch.optim.AdamW(model.parameters(), schedule.learning_rate, fused=True)
    scheduler = get_linear_schedule_with_warmup(optimiser, int(_WARM_UP * len(batches)), len(batches))
    with (
        transformer.seeded(schedule.seed),
        torch.enable_grad(),
        torch_threads(transformer.runtime.threads),
        progress_bar(description, len(batches), not transformer.runtime.quiet) as advance,
    ):
        model.train()
        for rows in batches:
            tokens = pad_sequence([encoded[row] for row in rows], True, model.config.get_text_config().pad_token_id)
            mask = torch.arange(tokens.shape[1]) < torch.tensor(lengths[rows])[:, None]
            inputs = {"input_ids": tokens, "attention_mask": mask.long(), "labels": torch.tensor(truth[rows]).long()}
            loss = model(**{name: value.to(model.device) for name, value in inputs.items()}).loss
            if not math.isfinite(loss.item()):
                raise InputError("The training diverged.", "Lower --learning-rate.")
            loss.backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            scheduler.step()
            optimiser.zero_grad()
            advance(1)
    model.eval()


def _batches(lengths: np.ndarray, size: int, random: np.random.Generator) -> list[np.ndarray]:
    """One epoch in a random order, with texts of like length together, so that little is padded."""
    order, span, batches = random.permutation(len(lengths)), size * _BATCHES_SORTED_TOGETHER, []
    for start in range(0, len(order), span):
        rows = order[start : start + span]
        batches += np.split(rows[np.argsort(lengths[rows], kind="stable")], range(size, len(rows), size))
    return [batches[index] for index in random.permutation(len(batches))]
