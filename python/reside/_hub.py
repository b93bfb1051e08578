"""Finding a model's files: in a folder, or through the Hugging Face hub's own packages."""

import importlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from . import _native
from ._errors import Error

_SETTINGS = [
    "adapter_config.json",
    "config.json",
    "generation_config.json",
    "model.safetensors.index.json",
]
_VOCABULARIES = ["tokenizer.json", "tokenizer.model", "vocab.json"]
_TOKENIZER = [
    *_VOCABULARIES,
    "added_tokens.json",
    "chat_template.jinja",
    "merges.txt",
    "special_tokens_map.json",
    "tokenizer_config.json",
]


def import_extra(package: str, purpose: str) -> Any:
    try:
        return importlib.import_module(package)
    except ModuleNotFoundError as error:
        raise Error(f"{purpose} needs {error.name}: install Reside with its extra [hub]") from error


class ModelFiles:
    """A path that exists, or that can't be a name on the hub, is a folder."""

    def __init__(self, model: str | os.PathLike[str], revision: str | None) -> None:
        self.folder = Path(model).expanduser()
        self._name = None
        if isinstance(model, str) and not self.folder.exists():
            is_path = model.startswith((".", "/", "~")) or model.count("/") > 1
            self._name = None if is_path else model
        if self._name is None:
            if revision is not None:
                raise ValueError(f"a revision is for a name on the hub, and {model} is a folder")
            return
        self.folder = self._download(_SETTINGS, revision)
        # Before gigabytes are fetched for a model that can't run.
        try:
            _native.check_model_config((self.folder / "config.json").read_bytes())
        except (Error, FileNotFoundError) as error:
            raise Error(f"{model}: {error}") from None

    def _download(self, files: list[str], revision: str | None) -> Path:
        hub = import_extra("huggingface_hub", f"{self._name} is not a folder, and downloading it")

        class Bar(importlib.import_module("huggingface_hub.utils").tqdm):  # type: ignore[misc]
            def __init__(self, *given: Any, **named: Any) -> None:
                is_small = files in (_SETTINGS, _TOKENIZER)
                super().__init__(*given, **named | ({"disable": True} if is_small else {}))

        try:
            return Path(
                hub.snapshot_download(
                    self._name, revision=revision, allow_patterns=files, tqdm_class=Bar
                )
            )
        except Exception as error:  # Its own and its HTTP client's have no common base.
            raise Error(
                f"{self._name} is not a folder, and the hub doesn't give it: {error}"
            ) from error

    def fetch_weights(self) -> None:
        if self._name is None:
            return
        files = ["model.safetensors"]
        # The library says what is wrong with an index that can't be read.
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError):
            index = json.loads((self.folder / "model.safetensors.index.json").read_bytes())
            files = sorted(set(index["weight_map"].values()))
        self._download(files, revision=self.folder.name)  # The folder is named for its commit.

    def tokenizer(self) -> Any:
        transformers = import_extra("transformers", "text")
        if self._name is not None:
            self._download(_TOKENIZER, revision=self.folder.name)
        # Without any, transformers would make a tokenizer that knows no words.
        if not any((self.folder / name).exists() for name in _VOCABULARIES):
            raise Error(f"{self.folder} has no tokenizer.json, so it takes only token ids")
        try:
            return transformers.AutoTokenizer.from_pretrained(self.folder, trust_remote_code=False)
        except Exception as error:  # tokenizers raises plain ones.
            raise Error(f"cannot load the tokenizer of {self.folder}: {error}") from error
