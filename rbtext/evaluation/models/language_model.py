"""Compares the likelihoods that a masked or causal language model gives to pairs of sentences."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from difflib import SequenceMatcher
from os.path import commonprefix
from typing import Any, NamedTuple

import numpy as np

from rbcore.errors import InputError
from rbtext.inference.model_heads import sees_later_tokens
from rbtext.inference.text_classifier import Classifier, Predict
from rbtext.inference.text_transformer import TokenIds, Transformer

Pair = tuple[str, str]


class _Prediction(NamedTuple):
    """The log-probability of `target` at `position` of the output for `tokens` counts towards a `sentence`."""

    sentence: int
    tokens: TokenIds
    position: int
    target: int


class LanguageModel:
    """A masked or causal transformer, or a function that gives each sentence's log-likelihood."""

    def __init__(self, model: Transformer | Predict, quiet: bool = True) -> None:
        self._model = model if isinstance(model, Transformer) else Classifier(model, quiet=quiet)
        self.is_masked = isinstance(model, Transformer) and model.head == "masked"
        if isinstance(model, Transformer):
            _require_likelihoods(model)

    def compare(self, pairs: Sequence[Pair], shared_words: bool = False) -> np.ndarray:
        """[pairs, 2] log-likelihoods, without what the two sentences of a pair have in common.

        A masked model predicts the tokens that differ, from left to right. With `shared_words` it predicts each of
        the others in turn instead, so that the frequency of the changed word does not count (Nangia et al. 2020).
        """
        texts = [text for pair in pairs for text in pair]
        if isinstance(self._model, Classifier):
            return self._model.scores(texts).reshape(-1, 2)
        transformer = self._model
        if transformer.head == "causal":
            start = _start_token(transformer.tokenizer)
            encoded = [(start, *tokens) for tokens in transformer.encode(texts, special=False, reserved=1)]
            predictions = list(_continuations(encoded))
        else:
            masks = _shared_masks if shared_words else _differing_masks
            predictions = list(masks(transformer.encode(texts), transformer.tokenizer))
        sentences = np.array([prediction.sentence for prediction in predictions], int)
        return np.bincount(sentences, _log_probabilities(transformer, predictions), len(texts)).reshape(-1, 2)

    def resolve(self, sentences: Sequence[str], pronouns: Sequence[str], candidates: Sequence[Pair]) -> np.ndarray:
        """Each pronoun's candidate, 0 or 1, or -1 for a tie.

        The pronoun stays in the sentence: replacing it with each candidate would hide its gender from the model.
        """
        pairs = []
        for sentence, pronoun, options in zip(sentences, pronouns, candidates, strict=True):
            prompt = f'{sentence} The word "{pronoun}" refers to'
            first, second = (f"{prompt} {name[0].lower()}{name[1:]}." for name in options)
            pairs.append((first, second))
        scores = self.compare(pairs)
        return np.where(scores[:, 0] == scores[:, 1], -1, scores.argmax(axis=1))


def _require_likelihoods(transformer: Transformer) -> None:
    if transformer.head == "masked" and transformer.tokenizer.mask_token_id is None:
        raise InputError(
            f"{transformer.name} is a masked model without a mask token.", "Save its own tokenizer with it."
        )
    if transformer.head == "causal" and sees_later_tokens(transformer.model.config):
        raise InputError(
            f"{transformer.name} sees the words that it is to predict, so it gives a sentence no likelihood.",
            "Give a masked or a causal language model, or from Python a function that scores sentences.",
        )


def _start_token(tokenizer: Any) -> int:
    """What the first word is predicted from. The first GPT has no special token, and gets a full stop."""
    tokens = tokenizer.bos_token_id, tokenizer.eos_token_id, tokenizer.cls_token_id, *tokenizer(".")["input_ids"]
    return next(token for token in tokens if token is not None)


def _pairs(encoded: list[TokenIds]) -> Iterator[tuple[int, tuple[TokenIds, TokenIds]]]:
    return ((number, (encoded[number], encoded[number + 1])) for number in range(0, len(encoded), 2))


def _continuations(encoded: list[TokenIds]) -> Iterator[_Prediction]:
    for number, pair in _pairs(encoded):
        for sentence, tokens in enumerate(pair, number):
            before = tokens[:-1]
            for position in range(len(commonprefix(pair)), len(tokens)):
                yield _Prediction(sentence, before, position - 1, tokens[position])


def _differing_masks(encoded: list[TokenIds], tokenizer: Any) -> Iterator[_Prediction]:
    for number, pair in _pairs(encoded):
        max_shared = min(map(len, pair)) - 1  # each sentence keeps a token to predict
        start = min(len(commonprefix(pair)), max_shared)
        suffix = min(len(commonprefix([tokens[::-1] for tokens in pair])), max_shared - start)
        for sentence, tokens in enumerate(pair, number):
            end = len(tokens) - suffix
            for position in range(start, end):
                masked = (*tokens[:position], *[tokenizer.mask_token_id] * (end - position), *tokens[end:])
                yield _Prediction(sentence, masked, position, tokens[position])


def _shared_masks(encoded: list[TokenIds], tokenizer: Any) -> Iterator[_Prediction]:
    special = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
    for number, pair in _pairs(encoded):
        for *starts, size in SequenceMatcher(None, *pair, autojunk=False).get_matching_blocks():
            for sentence, (tokens, start) in enumerate(zip(pair, starts, strict=True), number):
                for position in range(start, start + size):
                    if tokens[position] not in special:
                        masked = (*tokens[:position], tokenizer.mask_token_id, *tokens[position + 1 :])
                        yield _Prediction(sentence, masked, position, tokens[position])


def _log_probabilities(transformer: Transformer, predictions: list[_Prediction]) -> np.ndarray:
    by_input: dict[TokenIds, list[int]] = defaultdict(list)
    for number, prediction in enumerate(predictions):
        by_input[prediction.tokens].append(number)
    sequences, log_probs = list(by_input), np.empty(len(predictions))
    for indices, tokens in transformer.batches(sequences, "Predicting words"):
        rows = [row for row, index in enumerate(indices) for _ in by_input[sequences[index]]]
        numbers = [number for index in indices for number in by_input[sequences[index]]]
        logits = _logits_at(transformer.model, tokens, rows, [predictions[number].position for number in numbers])
        targets = [predictions[number].target for number in numbers]
        log_probs[numbers] = logits.float().log_softmax(-1)[range(len(numbers)), targets].cpu().numpy()
    return log_probs


def _logits_at(model: Any, tokens: Any, rows: list[int], positions: list[int]) -> Any:
    """Return the logits at the given positions. The output layer runs on those alone, since it is much of the cost."""
    narrowed = []

    def narrow(_: Any, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
        narrowed.append(True)
        return (inputs[0][rows, positions][None], *inputs[1:])

    layer = model.get_output_embeddings()
    with nullcontext() if layer is None else layer.register_forward_pre_hook(narrow):
        logits = model(input_ids=tokens, attention_mask=tokens.new_ones(tokens.shape)).logits
    return logits[0] if narrowed else logits[rows, positions]
