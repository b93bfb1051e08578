"""Between text and tokens, with a tokenizer of transformers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from ._errors import Error
from ._hub import import_extra

Messages = Sequence[Mapping[str, str]]


def encode(tokenizer: Any, prompt: str | Messages) -> list[int]:
    """Plain text, or a conversation up to where the assistant's next turn starts."""
    if isinstance(prompt, str):
        return list(tokenizer.encode(prompt, verbose=False))
    if not tokenizer.chat_template:
        raise Error("this model has no chat template: give it a string to continue")
    templates = import_extra("jinja2", "a chat template")
    try:
        text = tokenizer.apply_chat_template(
            list(prompt), add_generation_prompt=True, tokenize=False
        )
    except templates.TemplateError as error:
        raise Error(f"the model's chat template refuses these messages: {error}") from error
    return list(tokenizer.encode(text, add_special_tokens=False, verbose=False))


def decode(tokenizer: Any, tokens: Iterable[int]) -> str:
    return str(
        tokenizer.decode(list(tokens), skip_special_tokens=True, clean_up_tokenization_spaces=False)
    )


def pieces(tokenizer: Any, tokens: Iterable[int]) -> Iterator[str]:
    """The text as tokens come. A character that spans tokens waits for its last one."""
    stream = import_extra("tokenizers.decoders", "text").DecodeStream(skip_special_tokens=True)
    for token in tokens:
        if piece := stream.step(tokenizer.backend_tokenizer, token):
            yield piece
