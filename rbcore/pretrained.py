"""Finds, loads and saves pretrained transformers models, by their name on the Hugging Face Hub or their folder."""

import json
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rbcore.cache import digest
from rbcore.errors import InputError, first_line

_REMEDY = "Check the name and the connection, or give a folder that the model was saved to with save_pretrained."


@dataclass(frozen=True)
class Checkpoint:
    """Identifies a pretrained model.

    Attributes:
        name: Its name on the Hub, or its folder.
        version: A commit or a digest, which changes whenever its files do.
        path: The absolute path of a local model, so that a process in another working folder finds it too.
    """

    name: str
    version: str
    path: Path | None = None

    def load(self, auto_class: str, **options: Any) -> Any:
        """Call `transformers.<auto_class>.from_pretrained`, without running any code from the checkpoint."""
        import transformers

        return self.load_with(getattr(transformers, auto_class).from_pretrained, **options)

    def load_with(self, loader: Callable[..., Any], **options: Any) -> Any:
        """Call a loader that takes a name or a folder, `trust_remote_code` and `revision`."""
        # Otherwise transformers asks a web service to convert checkpoints that have no safetensors file.
        os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
        revision = {} if self.path else {"revision": self.version}
        with quiet_transformers(), _as_input_error(self.name):
            try:
                return loader(str(self.path or self.name), trust_remote_code=False, **revision, **options)
            except OSError:
                if not self.path:
                    _require_access(self.name)
                raise

    def download(self, file: str) -> Path:
        """The path of one of the files of a model on the Hub, which is downloaded if need be."""
        from huggingface_hub import hf_hub_download

        with _as_input_error(self.name):
            return Path(hf_hub_download(self.name, file, revision=self.version))

    def read_json(self, file: str) -> Any:
        """The content of one of the model's JSON files, or None if it has no such file."""
        from huggingface_hub import hf_hub_download
        from huggingface_hub.errors import EntryNotFoundError

        with _as_input_error(self.name):
            try:
                path = self.path / file if self.path else Path(hf_hub_download(self.name, file, revision=self.version))
                return json.loads(path.read_bytes())
            except (EntryNotFoundError, FileNotFoundError):
                return None

    def load_trained(self, auto_class: str, **options: Any) -> Any:
        """Load a model in evaluation mode. Refuse it if any weight would be initialised at random."""
        model, loading = self.load(auto_class, output_loading_info=True, **options)
        missing = sorted(loading["missing_keys"])
        if missing and all(key.startswith("pooler.") for key in missing):
            model.pooler = None  # a classifier's checkpoint has none, and the body runs without it
        elif missing:
            raise InputError(
                f"The model {self.name!r} has no weights for {missing[0]}.",
                f"Give a checkpoint that was trained as a {type(model).__name__}.",
            )
        return model.eval()

    def tokenizer(self) -> Any:
        """Load the tokenizer. Refuse the empty one that transformers makes when its files are absent."""
        tokenizer = self.load("AutoTokenizer")
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise InputError(f"The model {self.name!r} has no tokenizer.", "Save the tokenizer into the same folder.")
        return tokenizer


def find_checkpoint(name: str | os.PathLike[str], other_config: str = "config.json") -> Checkpoint:
    """Identify a model without loading it. One that was downloaded before needs no network, and stays as it was.

    Args:
        other_config: Another file that marks a model's folder.
    """
    name = os.fspath(name)
    folder = Path(name).expanduser()
    if (folder / "config.json").is_file() or (folder / other_config).is_file():
        files = sorted((file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in folder.iterdir())
        return Checkpoint(str(folder), digest(str(folder.resolve()), files), folder.absolute())
    if folder.exists() or folder.is_absolute() or name.startswith((".", "~")):
        raise InputError(f"{name} is not a model's folder: it has no config.json.", _REMEDY)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    with _as_input_error(name):
        config = try_to_load_from_cache(name, "config.json")
        if not isinstance(config, str):
            config = hf_hub_download(name, "config.json")
    return Checkpoint(name, Path(config).parent.name)


def save_model(folder: Path, model: Any, tokenizer: Any) -> None:
    """Save a model and its tokenizer with `save_pretrained`. A failed write is an OSError."""
    from safetensors import SafetensorError

    try:
        with quiet_transformers():
            model.save_pretrained(folder)
            tokenizer.save_pretrained(folder)
    except SafetensorError as error:
        raise OSError(first_line(error)) from error


@contextmanager
def _as_input_error(name: str) -> Iterator[None]:
    """Turn any failure to fetch or load the model `name` into an InputError."""
    hub_log = logging.getLogger("huggingface_hub")
    level = hub_log.level
    hub_log.setLevel(logging.ERROR)  # it logs every retry
    try:
        yield
    except Exception as error:  # the hub, its HTTP client and each weight format raise types of their own
        if _is_gated(error):
            raise InputError(
                f"The model {name!r} is gated, and you have no access to it.",
                "Accept its terms on its page of the Hugging Face Hub. Then run `hf auth login`, or set HF_TOKEN, with "
                "a token that may read gated repositories.",
            ) from error
        raise InputError(f"Cannot load the model {name!r}: {first_line(error)}.", _REMEDY) from error
    finally:
        hub_log.setLevel(level)


def _require_access(name: str) -> None:
    """Raise the Hub's error for a gated model. With a readable config, transformers says files are missing."""
    from huggingface_hub import auth_check

    try:
        auth_check(name)
    except Exception as error:
        if _is_gated(error):
            raise


def _is_gated(error: BaseException | None) -> bool:
    """Whether an error or its cause is about a gated model. A fine-grained token without access gets a plain 403."""
    from huggingface_hub.errors import GatedRepoError

    if error is None:
        return False
    return isinstance(error, GatedRepoError) or "public gated repositories" in str(error) or _is_gated(error.__cause__)


@contextmanager
def quiet_transformers() -> Iterator[None]:
    from transformers.utils import logging as log

    verbosity, bars = log.get_verbosity(), log.is_progress_bar_enabled()
    log.set_verbosity_error()
    log.disable_progress_bar()
    try:
        yield
    finally:
        log.set_verbosity(verbosity)
        if bars:
            log.enable_progress_bar()
