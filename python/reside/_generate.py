"""The command reside-generate."""

import argparse
import json
import os
import signal
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import closing, suppress

from . import _text
from ._errors import Error, Fault
from ._language_model import LanguageModel

_DEFAULT_TOKENS = 512
_INTERRUPTED = 128 + signal.SIGINT


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="reside-generate",
        description="Streams a language model's reply to a prompt, or with none, holds a chat: "
        "each line of standard input is a turn.",
    )
    add = parser.add_argument
    add("model", metavar="MODEL", help="a folder, or a name on the Hugging Face hub")
    add("--prompt", metavar="TEXT", help="what to reply to")
    add("--system", metavar="TEXT", help="the system's message, for a chat template")
    add("--raw", action="store_true", help="continue the text, without the chat template")
    add("--max-new-tokens", metavar="N", type=int, help=f"default: {_DEFAULT_TOKENS}, if they fit")
    add("--temperature", metavar="T", type=float, default=0, help="default: 0, the likeliest token")
    add("--top-k", metavar="K", type=int, default=0, help="draw from the K likeliest tokens")
    add("--top-p", metavar="P", type=float, default=1, help="from the fewest with this probability")
    add("--seed", metavar="N", type=int, default=0, help="default: 0")
    add("--int8", action="store_true", help="round the weights to 8 bits")
    add("--device", metavar="D", default="auto", help="auto (the default), cpu, cuda:N or hip:N")
    add("--revision", metavar="R", help="a branch, tag or commit on the hub")
    add("--json", action="store_true", help='print {"text": ..., "tokens": [...]} for each reply')
    return parser


def _note(*words: object, end: str = "\n") -> None:
    print(*words, end=end, file=sys.stderr, flush=True)


def _load(options: argparse.Namespace) -> LanguageModel:
    """A terminal gets one line that changes, and a log a line for each quarter."""
    steps, start = (100, "\r") if sys.stderr.isatty() else (4, "")
    shown = -1

    def show(done: int, total: int) -> None:
        nonlocal shown
        if (step := steps * done // max(total, 1)) > shown:
            shown = step
            line = f"{start}loading: {100 * step // steps}% of {total / 1e6:,.0f} MB"
            _note(line, end="" if start and step < steps else "\n")

    return LanguageModel(
        options.model,
        options.device,
        int8=options.int8,
        revision=options.revision,
        on_progress=show,
    )


class _Conversation:
    def __init__(self, model: LanguageModel, options: argparse.Namespace) -> None:
        self._model, self._options = model, options
        self._templated = bool(model.tokenizer.chat_template) and not options.raw
        self._messages: list[dict[str, str]] = []
        if options.system is not None:
            if not self._templated:
                raise Error("--system needs a chat template, and none is in use")
            self._messages.append({"role": "system", "content": options.system})

    def reply(self, text: str) -> None:
        model, options = self._model, self._options
        try:
            text.encode()
        except UnicodeError:
            raise Error("the prompt is not text in UTF-8") from None
        messages = [*self._messages, {"role": "user", "content": text}]
        plain = "\n".join(each["content"] for each in messages)
        prompt = model.encode(messages if self._templated else plain)
        most = options.max_new_tokens
        if most is None and len(prompt) + _DEFAULT_TOKENS <= model.context:
            most = _DEFAULT_TOKENS
        tokens: list[int] = []
        times = [time.perf_counter()]

        def recorded() -> Iterator[int]:
            sampling = (options.temperature, options.top_k, options.top_p, options.seed)
            with closing(model.stream(prompt, most, *sampling)) as stream:
                for token in stream:
                    tokens.append(token)
                    times.append(time.perf_counter())
                    yield token

        is_whole = False
        try:
            for piece in _text.pieces(model.tokenizer, recorded()):
                if not options.json:
                    print(piece, end="", flush=True)
            is_whole = True
        finally:
            if tokens or is_whole:
                said = model.decode(tokens)
                print(json.dumps({"text": said, "tokens": tokens}) if options.json else "")
                sys.stdout.flush()
                self._messages = (
                    [*messages, {"role": "assistant", "content": said}]
                    if self._templated
                    else [{"role": "user", "content": plain + said}]
                )
                self._report(len(prompt), times)

    def _report(self, prompt: int, times: list[float]) -> None:
        """The rate is that after the first token, whose time is the prompt's."""
        if (count := len(times) - 1) == 0:
            return
        rate = (count - 1) / (times[-1] - times[1]) if count > 1 else 1 / (times[1] - times[0])
        _note(
            f"{self._model.device}: a prompt of {prompt} tokens in {times[1] - times[0]:.2f} s,",
            f"then {count} at {rate:,.1f} tokens a second",
        )


def _chat(conversation: _Conversation) -> None:
    """At a terminal, Ctrl-C or an error ends only the turn."""
    if not sys.stdin.isatty():
        for line in filter(str.strip, sys.stdin):
            conversation.reply(line.rstrip("\r\n"))
        return
    with suppress(ImportError):
        import readline  # noqa: F401  (It gives `input` editing and a history.)
    _note("Ctrl-C stops a reply, and Ctrl-D ends the chat.")
    with suppress(EOFError):
        while True:
            if not (line := input("> " if sys.stdout.isatty() else "")).strip():
                continue
            try:
                conversation.reply(line)
            except KeyboardInterrupt:
                continue
            except Fault:
                raise
            except Error as error:
                _note("error:", error)
    _note()


def main() -> int:
    parser = _parser()
    options = parser.parse_args()
    for name in ("max_new_tokens", "temperature", "top_k", "seed"):
        if not (getattr(options, name) or 0) >= 0:
            parser.error(f"--{name.replace('_', '-')} must be 0 or more")
    if not 0 < options.top_p <= 1:
        parser.error("--top-p must be above 0 and at most 1")
    # transformers would say that it lacks PyTorch, which its tokenizers don't need.
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        conversation = _Conversation(_load(options), options)
        if options.prompt is None:
            _chat(conversation)
        else:
            conversation.reply(options.prompt)
    except (Error, ValueError) as error:
        _note("error:", error)
        return 1 if isinstance(error, Fault) else 2
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # For the last flush.
        return 128 + signal.SIGPIPE
    return 0


if __name__ == "__main__":
    sys.exit(main())
