"""Determines from its config whether a transformers model is a classifier, or masked, causal or text-to-text.

A class's name cannot tell: Gemma3ForConditionalGeneration is causal, T5ForConditionalGeneration is text-to-text, and
XLMWithLMHeadModel is masked or causal as its config says.
"""

import re
from typing import Any

from rbcore.errors import InputError
from rbcore.pretrained import Checkpoint

_CLASSIFIER = "AutoModelForSequenceClassification"


def head_of(model: Any, name: str) -> str:
    """`classifier`, `masked`, `causal` or `text-to-text`."""
    config, classes = model.config, [kind.__name__ for kind in type(model).__mro__]
    if any(kind.endswith("ForSequenceClassification") for kind in classes):
        return "classifier"
    if not (model.can_generate() or any(map(_predicts_words, classes))):
        raise _no_head(name, classes[0])
    if config.is_encoder_decoder:
        return "text-to-text"
    return "masked" if _is_masked(config) or (not model.can_generate() and not _is_decoder(config)) else "causal"


def load_with_head(checkpoint: Checkpoint, **options: Any) -> Any:
    """The checkpoint as a classifier or a language model. `options` go to `from_pretrained`."""
    import transformers

    config = checkpoint.load("AutoConfig")
    saved = (config.architectures or [""])[0]
    if saved.endswith("ForSequenceClassification"):
        return checkpoint.load_trained(_CLASSIFIER, **options)
    language_model = _language_model_class(config)
    if hasattr(transformers, saved):
        # A body or a tagger would load as a language model too, wherever the output layer shares the input's weights.
        if not (language_model and _predicts_words(saved)):
            raise _no_head(checkpoint.name, saved)
        return checkpoint.load_trained(language_model, **options)
    # The config names no class, or one of its author's own, so the weights must tell.
    try:
        return checkpoint.load_trained(_CLASSIFIER, **options)
    except InputError:
        if not language_model:
            raise
    return checkpoint.load_trained(language_model, **options)


def is_reranker(config: Any, name: str) -> bool:
    """Whether a classifier has one score that is meant for a pair of texts, by its config or its name."""
    is_marked = any(hasattr(config, key) for key in ("sentence_transformers", "sbert_ce_default_activation_function"))
    return config.num_labels == 1 and (is_marked or bool(re.search("rerank|cross-encoder|ms-?marco", name.lower())))


def sees_later_tokens(config: Any) -> bool:
    """Whether a model that generates from left to right attends both ways in a given text, as XLNet does."""
    text = config.get_text_config()
    return (
        getattr(text, "attn_type", None) == "bi"
        or getattr(text, "use_bidirectional_attention", None) in (True, "all")
        or not getattr(text, "is_causal", True)
        or text.model_type == "cpmant"
        or (text.model_type == "bert-generation" and not text.is_decoder)
    )


def _language_model_class(config: Any) -> str | None:
    if config.is_encoder_decoder:
        tasks = ["Seq2SeqLM"]
    else:
        tasks = ["MaskedLM"] if _is_masked(config) else ["ImageTextToText", "CausalLM", "Seq2SeqLM", "MaskedLM"]
    return next((f"AutoModelFor{task}" for task in tasks if config.model_type in _classes(task)), None)


def _is_masked(config: Any) -> bool:
    return config.model_type in _classes("MaskedLM") and not _is_decoder(config)


def _is_decoder(config: Any) -> bool:
    """XLM's family has the switch `causal`, and BERT's `is_decoder`, which DistilBERT and others ignore."""
    return getattr(config, "causal", getattr(config, "is_decoder", False) and config.model_type in _classes("CausalLM"))


def _predicts_words(class_name: str) -> bool:
    tasks = "MaskedLM", "CausalLM", "Seq2SeqLM", "ImageTextToText"
    is_listed = any(class_name in _classes(task).values() for task in tasks)
    return is_listed or class_name.endswith(("ForMaskedLM", "ForPreTraining", "DoubleHeadsModel"))


def _classes(task: str) -> dict[str, str]:
    """The class that each model type has for a task."""
    from transformers.models.auto import modeling_auto as auto

    return {
        "MaskedLM": auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES,
        "CausalLM": auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES,
        "Seq2SeqLM": auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES,
        "ImageTextToText": auto.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES,
    }[task]


def _no_head(name: str, class_name: str) -> InputError:
    return InputError(
        f"{name} is a {class_name}, which neither classifies a text nor predicts its words.",
        "Give a sequence classifier or a language model; from Python, a function can stand for any model. For a "
        "sentence encoder, use rbtext audit-encoder.",
    )
