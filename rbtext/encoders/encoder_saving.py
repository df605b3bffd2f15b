"""Writes a sentence-transformers folder whose last layers include a projection."""

import json
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np

from rbcore.io.atomic import atomic_path
from rbcore.pretrained import quiet_transformers
from rbtext.encoders.encoder_loading import DEBIASING_FILE, DEBIASING_FORMAT, LoadedEncoder
from rbtext.vectors.projection import IN_MODEL_FOLDER, Projection


def save_encoder(output: Path, loaded: LoadedEncoder, projection: Projection, card: str) -> None:
    """The projection is a `Dense` module before any `Normalize`. The loaded model is left as it is."""
    module = with_projection(loaded.module, projection)
    query_prefix, document_prefix = loaded.prefixes
    record = {"format": DEBIASING_FORMAT, "query_prefix": query_prefix, "document_prefix": document_prefix}
    with atomic_path(output) as scratch, quiet_transformers():
        module.save(str(scratch), create_model_card=False)
        (scratch / "README.md").write_text(card, "utf-8")
        projection.save(scratch / IN_MODEL_FOLDER)
        (scratch / DEBIASING_FILE).write_text(json.dumps(record, indent=1) + "\n", "utf-8")


def with_projection(module: Any, projection: Projection) -> Any:
    import torch
    from sentence_transformers.sentence_transformer.modules import Dense

    size, weights = projection.read.shape[1], next(module.parameters())
    matrix = torch.tensor(np.eye(size) - projection.write.T @ projection.read, dtype=weights.dtype)
    layers = list(module)
    dense = Dense(size, size, bias=False, activation_function=torch.nn.Identity(), init_weight=matrix)
    layers.insert(len(layers) - (type(layers[-1]).__name__ == "Normalize"), dense.to(weights.device))
    kept = {name: deepcopy(getattr(module, name)) for name in ("prompts", "default_prompt_name", "similarity_fn_name")}
    return type(module)(modules=layers, device=str(weights.device), **kept)
