"""Loads word vectors from a file, from gensim's downloader or from a transformers model."""

import contextlib
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
from gensim.models import KeyedVectors

from rbcore.errors import InputError, first_line
from rbcore.input_streams import accepts_streams
from rbcore.io.vector_files import BINARY, TEXT, VectorFile, is_pickle, read_vectors
from rbcore.io.vector_zip import file_on_disk
from rbcore.pretrained import find_checkpoint
from rbcore.wording import listed

VectorSource: TypeAlias = str | os.PathLike[str] | KeyedVectors

_GENSIM_NAME = re.compile(r"glove-(twitter|wiki-gigaword)-\d+|(word2vec|fasttext|conceptnet)-[a-z\d-]+-300")
_HUB_NAME = re.compile(r"\w[\w-]*(/\w[\w.-]*)?")
_FILE_SUFFIXES = {".bin", ".txt", ".vec", ".gz", ".bz2", ".xz", ".kv", ".model", ".glove", ".zip", ".w2v", ".emb"}


@accepts_streams
def load_vectors(
    path: str | os.PathLike[str], *, allow_pickle: bool = False, encoding: str | None = None, workers: int | None = None
) -> KeyedVectors:
    """Load word vectors, in their original order and with their original lengths.

    Args:
        path: A word2vec (Mikolov et al. 2013), GloVe or fastText file, perhaps compressed or zipped
            (`glove.6B.zip/glove.6B.50d.txt` names one of several); a name for `gensim.downloader`; or a transformers
            model, by hub name or folder, whose input embeddings are taken. Of a fastText `.bin`, the words' vectors
            are loaded without the n-grams.
        allow_pickle: Whether to open a file that gensim's own `save` wrote. A pickle can run any code.
        encoding: The encoding of the words; UTF-8 by default.
        workers: The number of cores that parse the file; all by default.

    Returns:
        gensim `KeyedVectors`, whose `vectors` are float32 [words, dimensions].

    Example:
        >>> vectors = rbtext.load_vectors("vectors.bin")
        >>> nurse = vectors["nurse"]
    """
    file = read_vector_source(path, allow_pickle, encoding, workers)
    return keyed_vectors(file.words, file.matrix)


def read_vector_source(
    source: VectorSource, allow_pickle: bool, encoding: str | None, workers: int | None
) -> VectorFile:
    """Read vectors from a file, a gensim name or a model. `KeyedVectors` are wrapped without being copied."""
    if not isinstance(source, str | os.PathLike):
        return _in_memory(require_vectors(source), TEXT)
    name, path = os.fspath(source), Path(source)
    if path.is_dir() or (not path.exists() and not _GENSIM_NAME.fullmatch(name) and _is_hub_name(name)):
        return _model_embeddings(name)
    if not path.exists() and _GENSIM_NAME.fullmatch(name):
        path = _downloaded(name)
    if not is_pickle(path):
        return read_vectors(path, encoding, workers)
    if not allow_pickle:
        raise InputError(f"{path} is a pickle, which can run any code.", "If you trust it, give --allow-pickle.")
    try:
        loaded = KeyedVectors.load(str(path))
    except Exception as error:  # unpickling raises whatever the pickle's classes do
        raise InputError(f"gensim cannot open {path}: {first_line(error)}.", "Save it as word2vec.") from error
    file = _in_memory(require_vectors(loaded), BINARY)
    return replace(file, words=[str(word) for word in file.words], matrix=file.matrix.astype(np.float32, copy=False))


def source_files(*sources: object) -> list[Path]:
    """The files that no output may replace. For a member of a zip archive, that is the archive."""
    return [file_on_disk(Path(source)) for source in sources if isinstance(source, str | os.PathLike)]


def require_finite(words: Sequence[object], matrix: np.ndarray) -> None:
    if len(broken := np.flatnonzero(~np.isfinite(matrix.sum(axis=-1, dtype=float)))):
        names = listed(repr(words[row]) for row in broken.tolist())
        raise InputError(f"The vectors of {names} hold numbers that are not finite.", "Remove them, or set them to 0.")


def require_vectors(vectors: object) -> KeyedVectors:
    word_vectors = getattr(vectors, "wv", vectors)
    if not isinstance(word_vectors, KeyedVectors):
        raise InputError(f"A {type(vectors).__name__} is not word vectors.", "Give KeyedVectors, as load_vectors does.")
    return word_vectors


def keyed_vectors(words: list[str], matrix: np.ndarray) -> KeyedVectors:
    """`KeyedVectors` that share the memory of `matrix`."""
    vectors = KeyedVectors(matrix.shape[1], dtype=matrix.dtype)
    vectors.index_to_key, vectors.key_to_index = words, dict(zip(words, range(len(words)), strict=True))
    vectors.vectors, vectors.next_index = matrix, len(words)
    vectors.expandos["count"] = np.arange(len(words), 0, -1)  # gensim saves in the order of these
    return vectors


def _in_memory(vectors: KeyedVectors, format: str) -> VectorFile:
    size = len(vectors.key_to_index)  # gensim may have allotted more rows than it has filled
    require_finite(vectors.index_to_key, vectors.vectors[:size])
    has_subwords = bool(getattr(vectors, "bucket", 0))
    return VectorFile(vectors.index_to_key[:size], vectors.vectors[:size], format, has_subwords=has_subwords)


def _is_hub_name(name: str) -> bool:
    """A mistyped path must not become a request."""
    path = Path(name)
    is_local = len(path.parts) > 1 and Path(path.parts[0]).exists()
    return bool(_HUB_NAME.fullmatch(name)) and path.suffix.lower() not in _FILE_SUFFIXES and not is_local


def _downloaded(name: str) -> Path:
    from gensim import downloader

    try:
        with contextlib.redirect_stdout(sys.stderr):
            # By path, so that gensim does not run the loader script that it downloads beside the vectors.
            return Path(downloader.load(name, return_path=True))
    except (OSError, ValueError) as error:
        remedy = "Check the name and the connection, or give a file."
        raise InputError(f"gensim cannot download {name!r}: {first_line(error)}.", remedy) from error


def _model_embeddings(name: str) -> VectorFile:
    checkpoint = find_checkpoint(name)
    tokens, model = checkpoint.load("AutoTokenizer").get_vocab(), checkpoint.load_trained("AutoModel")
    layer = model.get_input_embeddings()
    if type(layer).__name__.find("Embedding") < 0 or not hasattr(layer, "weight"):
        raise InputError(f"The model {name!r} has no table of word embeddings.", "Give a text model.")
    by_row = {row: token for token, row in tokens.items()}
    matrix = layer.weight.detach().float().numpy().copy()
    return VectorFile([by_row.get(row, f"<unused row {row}>") for row in range(len(matrix))], matrix, model=name)
