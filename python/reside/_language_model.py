"""Language models from Hugging Face checkpoints."""

import os
import warnings
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native, _stream, _text
from ._device import Device, as_device
from ._hub import ModelFiles
from ._program import whole_number


def _ids(name: str, values: Any) -> list[int]:
    if isinstance(values, str | bytes):
        raise TypeError(f"{name} must be token ids, not text: `encode` makes them")
    listed = values.tolist() if hasattr(values, "tolist") else values
    if not isinstance(listed, Iterable):
        raise TypeError(f"{name} must be a list of token ids, not {values!r}")
    return [whole_number(f"a token of {name}", value, 32) for value in listed]


def _is_batch(ids: Any) -> bool:
    if hasattr(ids, "ndim"):
        return bool(ids.ndim > 1)
    return isinstance(ids, Sequence) and not isinstance(ids, str) and any(map(np.ndim, ids[:1]))


def _count(name: str, value: int | None, bits: int) -> int | None:
    return None if value is None else whole_number(name, value, bits)


class LanguageModel:
    """Llama, Qwen2, Qwen3 or GPT-2, from a folder or a name on the Hugging Face hub.

    Results have the same bits on every device. `context` is by default the checkpoint's.
    `on_progress(bytes, of)` is called while the weights load. Threads may share it, and take turns.
    """

    def __init__(
        self,
        model: str | os.PathLike[str],
        device: Device | str = "auto",
        *,
        int8: bool = False,
        context: int | None = None,
        nodes: int | None = None,
        revision: str | None = None,
        on_progress: Callable[[int, int], object] | None = None,
    ) -> None:
        self.device = as_device(device)
        context, nodes = _count("context", context, 63), _count("nodes", nodes, 32)
        self._files = ModelFiles(model, revision)
        self._files.fetch_weights()
        self.folder = self._files.folder
        self._handle = _native.LanguageModel(
            self.device._handle, self.folder, context, nodes, bool(int8), on_progress
        )
        self.family, self.vocabulary, self.context, self.stop, unapplied = self._handle.info()
        #: Of the last prompt or batch, how many tokens were in a cache already.
        self.reused_tokens = 0
        if unapplied:
            message = f"{model} suggests {', '.join(unapplied)}, which Reside doesn't apply"
            warnings.warn(message, stacklevel=2)

    def logits(self, ids: ArrayLike) -> NDArray[np.float32]:
        """A row for each position."""
        return self._handle.logits(_ids("ids", ids))

    def generate(
        self,
        ids: ArrayLike,
        max_new_tokens: int | None = 32,
        temperature: float = 0,
        top_k: int = 0,
        top_p: float = 1,
        seed: int = 0,
        *,
        stop: Iterable[int] | None = None,
        on_token: Callable[[int, int], object] | None = None,
        _on_wait: Callable[[], object] | None = None,
    ) -> list[Any]:
        """The new ids, or for a list of prompts, a list of them for each.

        A reply ends after a token of `stop`, by default the checkpoint's, or at `max_new_tokens`,
        where None is as many as the context holds. `on_token(prompt's index, id)` is called as they
        come. A prompt that starts as an earlier sequence did reuses its cache.
        """
        batch: Any = ids if _is_batch(ids) else [ids]
        replies, self.reused_tokens = self._handle.generate(
            [_ids("ids", prompt) for prompt in batch],
            _count("max_new_tokens", max_new_tokens, 63),
            float(temperature),
            whole_number("top_k", top_k, 32),
            float(top_p),
            whole_number("seed", seed, 64),
            None if stop is None else _ids("stop", stop),
            on_token,
            _on_wait,
        )
        return replies if batch is ids else replies[0]

    def stream(self, ids: ArrayLike, *options: Any, **named: Any) -> Generator[int, None, None]:
        """As `generate` for one prompt, but yields ids as they come. Closing it ends the work."""
        prompt = _ids("ids", ids)
        return _stream.iterate(
            lambda put, check: self.generate(
                prompt, *options, **named, on_token=lambda _, token: put(token), _on_wait=check
            )
        )

    @cached_property
    def tokenizer(self) -> Any:
        """The checkpoint's, from transformers."""
        return self._files.tokenizer()

    def encode(self, prompt: str | _text.Messages) -> list[int]:
        """Plain text, or messages such as {"role": "user", "content": "Hi"} for a chat."""
        return _text.encode(self.tokenizer, prompt)

    def decode(self, ids: ArrayLike) -> str:
        """Without special tokens."""
        return _text.decode(self.tokenizer, _ids("ids", ids))

    def stream_text(
        self, prompt: str | _text.Messages, *options: Any, **named: Any
    ) -> Generator[str, None, None]:
        """As `stream`, from what `encode` takes to pieces of text with whole characters."""
        with closing(self.stream(self.encode(prompt), *options, **named)) as tokens:
            yield from _text.pieces(self.tokenizer, tokens)

    def forget(self) -> None:
        """Empties the caches."""
        self._handle.forget()

    def close(self) -> None:
        """Frees the device's memory."""
        self._handle.close()

    def __enter__(self) -> "LanguageModel":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<reside.LanguageModel {self.family} on {self.device}>"
