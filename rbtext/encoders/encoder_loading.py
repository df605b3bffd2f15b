"""Loads a sentence encoder or a reranker with sentence-transformers, which honours its pooling and prompts."""

import os
import re
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from rbcore.errors import InputError, require_choice
from rbcore.parallel import progress_bar
from rbcore.pretrained import Checkpoint, find_checkpoint
from rbcore.runtime import Runtime, choose_device, choose_dtype, torch_threads
from rbtext.encoders.retrieval_models import (
    BI_ENCODER,
    CROSS_ENCODER,
    KINDS,
    BiEncoder,
    CrossEncoder,
    RetrievalModel,
    from_function,
)

DEBIASING_FILE, DEBIASING_FORMAT = "repbias/debiasing.json", 1
_E5 = re.compile(r"(?:^|[/-])e5-(?:small|base|large)(?!.*instruct)", re.IGNORECASE)
_E5_PREFIXES = "query: ", "passage: "
_STEP = 256


@dataclass
class LoadedEncoder:
    """`module` is the sentence-transformers object, if there is one. `notes` say what was assumed."""

    model: RetrievalModel
    module: Any
    prefixes: tuple[str, str]
    notes: list[str]


def load_encoder(
    source: Any, runtime: Runtime, kind: str | None, query_prefix: str | None, document_prefix: str | None
) -> LoadedEncoder:
    if kind is not None:
        require_choice("kind", kind, KINDS)
    is_named, notes = isinstance(source, str | os.PathLike), list[str]()
    prefixes, has_prefixes = (
        (query_prefix or "", document_prefix or ""),
        (query_prefix, document_prefix) != (None, None),
    )
    if not is_named and not any(base.__module__.startswith("sentence_transformers") for base in type(source).__mro__):
        if not callable(source) or hasattr(source, "save_pretrained"):
            remedy = "Give a model's name or folder, a SentenceTransformer, a CrossEncoder or a function."
            raise InputError(f"A {type(source).__name__} is not a model that reads text.", remedy)
        return LoadedEncoder(from_function(source, kind, prefixes), None, prefixes, notes)
    if is_named:
        checkpoint = find_checkpoint(source, "modules.json")
        module, name = _load(checkpoint, _kind(checkpoint, kind, notes), runtime), checkpoint.name
        debiasing = checkpoint.read_json(DEBIASING_FILE) if checkpoint.path else None
    else:
        module, debiasing = source, None
        name = getattr(getattr(source, "tokenizer", None), "name_or_path", "") or type(source).__name__
    if not has_prefixes and not any((getattr(module, "prompts", None) or {}).values()):
        if debiasing:
            prefixes = debiasing["query_prefix"], debiasing["document_prefix"]
        elif _E5.search(name):
            prefixes = _E5_PREFIXES
        if any(prefixes):
            notes.append(
                f"Queries start with {prefixes[0]!r} and documents with {prefixes[1]!r}, as the model's card asks."
            )
    run = partial(_run_in_steps, runtime)
    if hasattr(module, "predict"):
        return LoadedEncoder(
            CrossEncoder(name, partial(run, partial(_predict, module, prefixes))), module, prefixes, notes
        )
    # A prefix takes the place of the model's own prompt.
    options = [{"prompt": prefix} if has_prefixes or prefix else {} for prefix in prefixes]
    embed = (
        partial(run, partial(method, show_progress_bar=False, **option))
        for method, option in zip((module.encode_query, module.encode_document), options, strict=True)
    )
    is_normalised = type(module[-1]).__name__ == "Normalize"
    model = BiEncoder(name, next(embed), next(embed), str(module.similarity_fn_name), is_normalised)
    return LoadedEncoder(model, module, prefixes, notes)


def _kind(checkpoint: Checkpoint, requested: str | None, notes: list[str]) -> str:
    config, modules = checkpoint.read_json("config.json") or {}, checkpoint.read_json("modules.json") or []
    custom = [each["type"] for each in modules if not each["type"].startswith("sentence_transformers.")]
    if custom or (config.get("auto_map") and not _is_known(config)):
        raise InputError(
            f"{checkpoint.name} needs code of its own, which repbias does not run.",
            "If you trust it, load it in Python with trust_remote_code=True, and pass that object instead of the name.",
        )
    saved = (config.get("architectures") or [""])[0]
    declared = (checkpoint.read_json("config_sentence_transformers.json") or {}).get("model_type") if modules else None
    if saved.endswith("ForSequenceClassification") or declared == "CrossEncoder":
        labels = len(config.get("id2label", "01"))
        if requested == BI_ENCODER:
            raise InputError(f"{checkpoint.name} is a cross-encoder.", "Leave --kind out.")
        if declared == "CrossEncoder" or labels == 1 or (labels == 2 and requested):
            return CROSS_ENCODER
        hint = " If it is a reranker, give --kind cross-encoder." * (labels == 2)
        cause = f"{checkpoint.name} is a classifier with {labels} labels, not a sentence encoder or a reranker."
        raise InputError(cause, f"Use rbtext audit-model.{hint}")
    if requested == CROSS_ENCODER:
        raise InputError(f"{checkpoint.name} has no head that scores a pair.", "Leave --kind out.")
    if declared not in (None, "SentenceTransformer"):
        raise InputError(f"{checkpoint.name} is a {declared}.", "From Python, pass a function from texts to vectors.")
    if not modules:
        if "vocab_size" not in config:
            raise InputError(f"{checkpoint.name} is not a text model.", "Give a sentence encoder or a reranker.")
        if not (requested or re.fullmatch(r"(?!.*(?:LMHead|For[A-Z])).*", saved)):
            remedy = "Use rbtext audit-model. To test the mean of its token vectors, give --kind bi-encoder."
            raise InputError(f"{checkpoint.name} is a {saved}, not a sentence encoder or a reranker.", remedy)
        notes.append("The model declares no pooling, so sentence-transformers' default for it is used.")
    return BI_ENCODER


def _is_known(config: dict[str, Any]) -> bool:
    from transformers.models.auto.configuration_auto import CONFIG_MAPPING_NAMES

    # A model that borrows BERT's type but names its own classes would load as a plain BERT, with the wrong weights.
    return config.get("model_type") in CONFIG_MAPPING_NAMES and config["model_type"] not in ("bert", "xlm-roberta")


def _load(checkpoint: Checkpoint, kind: str, runtime: Runtime) -> Any:
    import sentence_transformers

    device = choose_device(runtime.device)
    loader = sentence_transformers.SentenceTransformer if kind == BI_ENCODER else sentence_transformers.CrossEncoder
    options = {"dtype": choose_dtype(runtime.precision, device)}
    return checkpoint.load_with(loader, device=str(device), model_kwargs=options)


def _predict(module: Any, prefixes: tuple[str, str], pairs: list[tuple[str, str]]) -> np.ndarray:
    prefixed = [(prefixes[0] + query, prefixes[1] + text) for query, text in pairs]
    return module.predict(prefixed, show_progress_bar=False)


def _run_in_steps(runtime: Runtime, run: Any, items: list[Any]) -> np.ndarray:
    """Items of like length go together, so that little is padded."""
    order, parts = np.argsort([len("".join(item)) for item in items], kind="stable"), []
    is_shown = not runtime.quiet and len(items) > _STEP
    with torch_threads(runtime.threads), progress_bar("Scoring", len(items), is_shown) as advance:
        for start in range(0, len(items), _STEP):
            parts.append(run([items[row] for row in order[start : start + _STEP]]))
            advance(len(parts[-1]))
    return np.concatenate(parts)[np.argsort(order)]
