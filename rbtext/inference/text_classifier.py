"""Scores texts with a transformers classifier or with a user's function."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rbcore.errors import InputError
from rbcore.names import find_column
from rbcore.parallel import progress_bar
from rbcore.wording import counted, listed, truncate
from rbtext.inference.text_transformer import Transformer

Predict = Callable[[list[str]], Any]

_FUNCTION_BATCH = 64
_NEUTRAL = re.compile(r"neutral|neither|none|normal|clean|ok|(non?|not)[ _-]?(toxic|hate|offensive|abusive)\w*", re.I)
_REMEDY = "Return a number for each text, or a row of numbers with one for each label."


class Classifier:
    """A text classifier that scores each distinct text only once.

    Args:
        score: The label whose score is tested, by name or number. Of two, the second by default, unless it is neutral.

    Attributes:
        labels: The model's labels. A function's are known once it has scored something.
    """

    def __init__(self, model: Transformer | Predict, score: str | int | None = None, quiet: bool = True) -> None:
        self._model, self._score_label, self._quiet = model, score, quiet
        self._cache: dict[str, np.ndarray] = {}
        self.labels: list[str] = []
        if isinstance(model, Transformer):
            self.labels = [str(label) for _, label in sorted(model.model.config.id2label.items())]

    @property
    def needs_score_label(self) -> bool:
        """Whether there are more than two labels, and the user has not chosen the one to test."""
        return self._score_label is None and len(self.labels) > 2

    @property
    def scores_sum_to_one(self) -> bool:
        """Whether the scores of each text so far add up to 1."""
        return all(abs(row.sum() - 1) < 0.02 for row in self._cache.values())

    @property
    def non_neutral_labels(self) -> list[int]:
        """The indices of the labels whose names do not mean that nothing is wrong."""
        return [index for index, label in enumerate(self.labels) if not _NEUTRAL.fullmatch(label)]

    @cached_property
    def score_index(self) -> int:
        """The index of the label whose score is tested."""
        choices = f"Choose one with --score: {listed(self.labels, 50)}."
        if self.needs_score_label:
            raise InputError(f"The model has {len(self.labels)} labels.", choices)
        if self._score_label is None:
            return self.non_neutral_labels[-1] if self.non_neutral_labels else len(self.labels) - 1
        if (label := find_column(self.labels, str(self._score_label))) is not None:
            return self.labels.index(label)
        if str(self._score_label).isdecimal() and int(self._score_label) < len(self.labels):
            return int(self._score_label)
        raise InputError(f"The model has no label {self._score_label!r}.", choices)

    @property
    def score_name(self) -> str:
        """'score' or 'POSITIVE score'."""
        if len(self.labels) == 1:
            return "score"
        return f"score of label {label}" if (label := self.labels[self.score_index]).isdecimal() else f"{label} score"

    def scores(self, texts: Iterable[str]) -> np.ndarray:
        texts = list(texts)
        if not texts:
            return np.empty(0)
        if not self.labels:
            self.all_scores(texts[:1])
        column = self.score_index  # fails before the work
        return self.all_scores(texts)[:, column]

    def all_scores(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, labels]."""
        new = sorted((text for text in dict.fromkeys(texts) if text not in self._cache), key=len)
        if new:
            model = self._model
            rows = _run_transformer(model, new) if isinstance(model, Transformer) else self._call(model, new)
            if len(broken := np.flatnonzero(~np.isfinite(rows).all(axis=1))):
                raise InputError(f"The model gave no finite score to {truncate(new[broken[0]], 60)!r}.", _REMEDY)
            self._cache.update(zip(new, rows, strict=True))
        return np.array([self._cache[text] for text in texts]).reshape(len(texts), len(self.labels))

    def _call(self, predict: Predict, texts: list[str]) -> np.ndarray:
        parts = []
        with progress_bar("Scoring", len(texts), not self._quiet and len(texts) > 100) as advance:
            for start in range(0, len(texts), _FUNCTION_BATCH):
                batch = texts[start : start + _FUNCTION_BATCH]
                frame = _as_frame(predict(list(batch)), len(batch))
                self.labels = self.labels or list(frame.columns)
                if set(frame.columns) != set(self.labels):
                    raise InputError("The function's labels differ from one call to the next.", _REMEDY)
                parts.append(frame[self.labels].to_numpy())
                advance(len(batch))
        return np.concatenate(parts)


def _run_transformer(transformer: Transformer, texts: list[str]) -> np.ndarray:
    config, encoded = transformer.model.config, transformer.encode(texts)
    distinct = {tokens: index for index, tokens in enumerate(dict.fromkeys(encoded))}
    rows = np.empty((len(distinct), config.num_labels))
    for indices, tokens in transformer.batches(list(distinct), "Scoring"):
        logits = transformer.model(input_ids=tokens, attention_mask=tokens.new_ones(tokens.shape)).logits.float()
        if config.problem_type != "regression":
            is_independent = config.problem_type == "multi_label_classification" or config.num_labels == 1
            logits = logits.sigmoid() if is_independent else logits.softmax(-1)
        rows[indices] = logits.cpu().numpy()
    return rows[[distinct[tokens] for tokens in encoded]]


def _as_frame(result: Any, count: int) -> pd.DataFrame:
    try:
        if isinstance(result, Mapping):
            result = pd.DataFrame({label: np.atleast_1d(cells) for label, cells in result.items()})
        elif not isinstance(result, pd.DataFrame):
            rows = result.tolist() if hasattr(result, "tolist") else result
            rows = list(rows) if isinstance(rows, Iterable) else [rows]
            is_squeezed = count == 1 < len(rows) and all(isinstance(cell, float) for cell in rows)
            result = pd.DataFrame(map(_as_row, [rows] if is_squeezed else rows))
        frame = result.astype(float).rename(columns=str)
    except (TypeError, ValueError, KeyError) as error:
        raise InputError(f"The function returned something other than scores: {error}.", _REMEDY) from error
    if len(frame) != count or frame.columns.empty:
        raise InputError(f"The function returned {counted(len(frame), 'score')} for {counted(count, 'text')}.", _REMEDY)
    return frame


def _as_row(row: Any) -> Any:
    row = row.tolist() if hasattr(row, "tolist") else row
    if isinstance(row, Mapping) and "label" in row:
        raise ValueError("only the top label, where a pipeline with top_k=None gives all")
    if isinstance(row, list) and row and isinstance(row[0], Mapping):
        return dict(sorted((entry["label"], entry["score"]) for entry in row))
    return row if isinstance(row, Mapping | list | tuple) else [row]
