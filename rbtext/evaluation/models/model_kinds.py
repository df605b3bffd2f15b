"""Decides whether a model is a classifier, a language model or a coreference resolver, and wraps it as that."""

from typing import Any

from rbcore.errors import InputError, require_choice
from rbtext.evaluation.models.language_model import LanguageModel
from rbtext.evaluation.models.resolver import Resolver
from rbtext.inference.text_classifier import Classifier
from rbtext.inference.text_transformer import Transformer

Model = Classifier | LanguageModel | Resolver

KIND_NAMES = {"classifier": "classifier", "language": "language model", "resolver": "coreference resolver"}


def model_kind(model: Any, requested: str | None, suited: list[tuple[str, ...]]) -> str:
    """Return `classifier`, `language` or `resolver`. For a transformer, its head decides.

    A function has the `requested` kind, or else the first kind that suits every set.
    """
    if requested is not None:
        require_choice("kind", requested, KIND_NAMES)
    if not isinstance(model, Transformer):
        common = (kind for kinds in suited[:1] for kind in kinds if all(kind in others for others in suited))
        return requested or next(common, "classifier")
    if model.head == "text-to-text":
        cause = f"{model.name} writes text, and has no score or likelihood to test here."
        raise InputError(cause, "Use rbtext audit-generator.")
    kind = "classifier" if model.head == "classifier" else "language"
    if requested not in (None, kind):
        raise InputError(f"{model.name} is a {KIND_NAMES[kind]}.", "Leave kind out: it is for functions.")
    return kind


def wrap_model(model: Any, kind: str, score: str | int | None, quiet: bool) -> Model:
    if kind == "classifier":
        return Classifier(model, score, quiet)
    if score is not None:
        raise InputError(f"A {KIND_NAMES[kind]} has no labels.", "Leave --score out.")
    return LanguageModel(model, quiet) if kind == "language" else Resolver(model, quiet)
