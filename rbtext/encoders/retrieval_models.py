"""Bi-encoders and cross-encoders behind one interface: a score for each pair of a query and a document."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rbcore.errors import InputError, first_line
from rbcore.stats.norms import l2_normalize
from rbtext.vectors.projection import Projection

BI_ENCODER, CROSS_ENCODER = KINDS = ("bi-encoder", "cross-encoder")
Embed = Callable[[list[str]], Any]

_FUNCTION_BATCH = 64
_PROBES = ["The first text.", "A second one.", "And a third."]
_REMEDY = "Give a function from a list of texts to their vectors, or from a list of (query, document) pairs to scores."


@dataclass
class BiEncoder:
    """Embeds each distinct text once.

    Attributes:
        similarity: `cosine`, `dot`, `euclidean` or `manhattan`.
        is_normalised: Whether the model scales its vectors to length 1, which it then does after a projection too.
    """

    name: str
    embed_queries: Embed
    embed_documents: Embed
    similarity: str = "cosine"
    is_normalised: bool = False
    projection: Projection | None = None
    _cache: dict[tuple[bool, str], np.ndarray] = field(default_factory=dict)

    @property
    def score_name(self) -> str:
        return "cosine" if self.similarity == "cosine" else "score"

    def projected(self, projection: Projection) -> "BiEncoder":
        """The model with the projection as its last layer. It shares the vectors that were computed."""
        return replace(self, projection=projection)

    def vectors(self, texts: Sequence[str], are_queries: bool = False) -> np.ndarray:
        if new := [text for text in dict.fromkeys(texts) if (are_queries, text) not in self._cache]:
            rows = _numbers((self.embed_queries if are_queries else self.embed_documents)(new), len(new), 2)
            self._cache.update(zip(((are_queries, text) for text in new), rows, strict=True))
        vectors = np.array([self._cache[are_queries, text] for text in texts])
        vectors = self.projection.apply(vectors) if self.projection else vectors
        return l2_normalize(vectors) if self.is_normalised or self.similarity == "cosine" else vectors

    def scores(self, queries: Sequence[str], documents: Sequence[str]) -> np.ndarray:
        first, second = self.vectors(queries, are_queries=True), self.vectors(documents)
        if self.similarity in ("cosine", "dot"):
            return np.einsum("ij,ij->i", first, second)
        return -np.linalg.norm(first - second, 2 if self.similarity == "euclidean" else 1, axis=1)

    def score_matrix(self, queries: Sequence[str], documents: Sequence[str]) -> np.ndarray:
        """[queries, documents]."""
        from scipy.spatial.distance import cdist

        first, second = self.vectors(queries, are_queries=True), self.vectors(documents)
        if self.similarity in ("cosine", "dot"):
            return first @ second.T
        return -cdist(first, second, "euclidean" if self.similarity == "euclidean" else "cityblock")


@dataclass
class CrossEncoder:
    """Scores each distinct pair once."""

    name: str
    predict: Callable[[list[tuple[str, str]]], Any]
    score_name: str = "score"
    _cache: dict[tuple[str, str], float] = field(default_factory=dict)

    def scores(self, queries: Sequence[str], documents: Sequence[str]) -> np.ndarray:
        pairs = list(zip(queries, documents, strict=True))
        if new := [pair for pair in dict.fromkeys(pairs) if pair not in self._cache]:
            self._cache.update(zip(new, _numbers(self.predict(new), len(new), 1), strict=True))
        return np.array([self._cache[pair] for pair in pairs])

    def score_matrix(self, queries: Sequence[str], documents: Sequence[str]) -> np.ndarray:
        """[queries, documents]."""
        scores = self.scores([query for query in queries for _ in documents], list(documents) * len(queries))
        return scores.reshape(len(queries), len(documents))


RetrievalModel = BiEncoder | CrossEncoder


def from_function(function: Callable[..., Any], kind: str | None, prefixes: tuple[str, str]) -> RetrievalModel:
    """Without a `kind`, it is a bi-encoder if it gives a vector for each of some texts."""
    name = getattr(function, "__name__", type(function).__name__)
    if _required_arguments(function) == 2:
        return CrossEncoder(name, _batched(_of_pairs(function), 1, prefixes))
    if kind is None:
        on_texts, on_pairs = _attempt(function, _PROBES), _attempt(function, list(zip(_PROBES, _PROBES, strict=True)))
        if isinstance(on_texts, str) and isinstance(on_pairs, str):
            raise InputError(f"The function fails on texts ({on_texts}) and on pairs ({on_pairs}).", _REMEDY)
        width = on_texts.shape[1] if isinstance(on_texts, np.ndarray) and on_texts.ndim == 2 else 0
        # A function of pairs may take a text's first two letters for a pair, and give two logits.
        kind = BI_ENCODER if width > (1 if isinstance(on_pairs, str) else 2) else CROSS_ENCODER
    if kind == CROSS_ENCODER:
        return CrossEncoder(name, _batched(function, 1, prefixes))
    return BiEncoder(name, _batched(function, 2, prefixes[0]), _batched(function, 2, prefixes[1]))


def _attempt(function: Callable[..., Any], *arguments: Any) -> np.ndarray | str:
    """The result, or the error's message."""
    try:
        return _as_array(function(*arguments))
    except Exception as error:  # noqa: BLE001 (the wrong kind of input may fail in any way; the caller reports it)
        return first_line(error)


def _of_pairs(function: Callable[..., Any]) -> Callable[[list[tuple[str, str]]], Any]:
    """For a function of two lists, or of one query and one document."""
    on_lists = _attempt(function, _PROBES, _PROBES)
    if isinstance(on_lists, np.ndarray) and on_lists.shape[:1] == (len(_PROBES),):
        return lambda pairs: function(*map(list, zip(*pairs, strict=True)))
    if isinstance(on_one := _attempt(function, *_PROBES[:2]), np.ndarray) and on_one.size == 1:
        return lambda pairs: [function(*pair) for pair in pairs]
    raise InputError("The function gives no score for two lists, nor for a query and a document.", _REMEDY)


def _batched(function: Callable[[list[Any]], Any], dimensions: int, prefix: Any) -> Callable[[list[Any]], np.ndarray]:
    """Calls the user's function on a few items at a time, as an API needs. `prefix` is a text or a pair of them."""

    def call(items: list[Any]) -> np.ndarray:
        items = [prefix + item if dimensions == 2 else (prefix[0] + item[0], prefix[1] + item[1]) for item in items]
        batches = (items[start : start + _FUNCTION_BATCH] for start in range(0, len(items), _FUNCTION_BATCH))
        parts = [_numbers(function(batch), len(batch), dimensions) for batch in batches]
        if len({part.shape[1:] for part in parts}) > 1:
            raise InputError("The function's vectors differ in length from one call to the next.", _REMEDY)
        return np.concatenate(parts)

    return call


def _required_arguments(function: Callable[..., Any]) -> int:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # some compiled functions have no signature
        return 1
    return sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)


def _as_array(result: Any) -> np.ndarray:
    if hasattr(result, "detach"):
        result = result.detach().cpu().double()
    return np.asarray(result.toarray() if hasattr(result, "toarray") else result, float)


def _numbers(result: Any, count: int, dimensions: int) -> np.ndarray:
    try:
        array = _as_array(result)
    except (TypeError, ValueError) as error:
        raise InputError(f"The model returned something other than numbers: {first_line(error)}.", _REMEDY) from error
    if dimensions == 1 and array.shape == (count, 2):  # the logits of irrelevant and relevant
        array = array[:, 1] - array[:, 0]
    array = array.reshape(-1) if dimensions == 1 and array.size == count else array
    if array.ndim != dimensions or len(array) != count:
        raise InputError(f"The model returned an array of shape {array.shape} for {count:,} inputs.", _REMEDY)
    if not np.isfinite(array).all():
        raise InputError("The model returned numbers that are not finite.", "Run it with --precision float32.")
    return array
