"""A language model's time for a token, beside transformers on a GPU and llama.cpp on the CPU.

Each function gives every side's milliseconds a token, and the sides whose tokens are wrong.
"""

import inspect
import json
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import reside

CONTEXT = 128
TOKENS = 64
ROUNDS = 5
OURS = "reside"
LLAMA_1B = {
    "vocab_size": 128256,
    "hidden_size": 2048,
    "intermediate_size": 8192,
    "num_hidden_layers": 16,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "max_position_embeddings": 131072,
    "rms_norm_eps": 1e-5,
    "tie_word_embeddings": True,
    "rope_theta": 500000.0,
    "rope_scaling": {
        "rope_type": "llama3",
        "factor": 32.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 8192,
    },
}

#: Decodes TOKENS after a prompt that it doesn't time, and gives the seconds and the tokens.
Side = Callable[[], tuple[float, list[int]]]
Times = tuple[dict[str, float], list[str]]


class UnavailableError(Exception):
    """The machine lacks what the row needs."""


def _race(sides: dict[str, Side]) -> tuple[dict[str, float], dict[str, list[int]]]:
    """Medians after a warm-up. The sides take turns, so that all meet the same load."""
    rounds = [{name: run() for name, run in sides.items()} for _ in range(ROUNDS + 1)][1:]
    times = {name: statistics.median(each[name][0] for each in rounds) for name in sides}
    tokens = {name: rounds[-1][name][1] for name in sides}
    return {name: 1e3 * seconds / TOKENS for name, seconds in times.items()}, tokens


def _ours(model: reside.LanguageModel, prompt: list[int]) -> tuple[float, list[int]]:
    model.generate(prompt, 1)  # So that the prompt is in the cache.
    start = time.perf_counter()
    tokens = model.generate(prompt, TOKENS, stop=[])
    return time.perf_counter() - start, tokens


def _compiled(model: Any, prompt: list[int], mode: str) -> Side:
    """A loop of our own, which is faster than `generate`: it never waits for a token."""
    import torch
    import transformers

    device = torch.get_device_module(model.device)
    cache = transformers.StaticCache(config=model.config, max_cache_len=CONTEXT + TOKENS)
    ids = torch.tensor([prompt], device=model.device)
    positions = torch.arange(CONTEXT + TOKENS, device=model.device)
    known = inspect.signature(model.forward).parameters  # They differ from version to version.

    def step(tokens: Any, places: Any) -> Any:
        named = {"cache" if "cache" in known else "past_key_values": cache}
        named |= {"cache_position": places} if "cache_position" in known else {}
        return model(tokens, position_ids=places[None], **named).logits[:, -1:].argmax(-1)

    fast = torch.compile(step, mode=mode, fullgraph=True)

    def run() -> tuple[float, list[int]]:
        with torch.no_grad():
            cache.reset()
            step(ids[:, :-1], positions[: CONTEXT - 1])
            tokens = [ids[:, -1:].clone(memory_format=torch.contiguous_format)]
            places = [each.clone() for each in positions[CONTEXT - 1 : -1].split(1)]
            device.synchronize()
            start = time.perf_counter()
            for place in places:
                tokens.append(fast(tokens[-1], place).clone())
            reply = torch.cat(tokens[1:], 1)[0].tolist()
            return time.perf_counter() - start, reply

    return run


def beside_transformers() -> Times:
    """Random weights of Llama-3.2-1B's shape in bf16, which both sides load from one folder."""
    import torch
    import transformers

    if reside.Device().id == "cpu" or not torch.cuda.is_available():
        raise UnavailableError("it needs a GPU, and PyTorch for it")
    torch.manual_seed(0)
    with torch.device("cuda"):
        made = transformers.LlamaForCausalLM(transformers.LlamaConfig(**LLAMA_1B))
    prompt = np.random.default_rng(0).integers(made.config.vocab_size, size=CONTEXT).tolist()
    with tempfile.TemporaryDirectory() as folder:
        made.to(torch.bfloat16).save_pretrained(folder)
        ours = reside.LanguageModel(folder)
        peer, exact = (
            transformers.LlamaForCausalLM.from_pretrained(folder, dtype=dtype).to("cuda")
            for dtype in (torch.bfloat16, torch.float32)
        )
    times, replies = _race(
        {
            OURS: partial(_ours, ours, prompt),
            "transformers, reduce-overhead": _compiled(peer, prompt, "reduce-overhead"),
        }
    )

    def is_right(reply: list[int]) -> bool:
        """Each token is the likeliest in float32, but for what rounding to bf16 can change."""
        with torch.no_grad():
            logits = exact(torch.tensor([prompt + reply[:-1]], device="cuda")).logits[0, -TOKENS:]
        shortfall = logits.amax(1) - logits[range(TOKENS), reply]
        return bool(shortfall.max() < 0.25 * logits.std())

    return times, [name for name, reply in replies.items() if not is_right(reply)]


def beside_llama_cpp(cores: int) -> Times:
    """SmolLM2-135M-Instruct. llama-bench gives the peer's time, which leaves out sampling."""
    from gguf_file import write_gguf

    def llama(command: str, *words: object) -> str:
        if shutil.which(command) is None:
            raise UnavailableError(f"it needs llama.cpp's {command} on the PATH")
        run = subprocess.run([command, *map(str, words)], capture_output=True, check=True)
        return run.stdout.decode(errors="replace")

    def peer(file: Path, flash: int) -> tuple[float, list[int]]:
        shape = ("-p", 0, "-n", TOKENS, "-d", CONTEXT, "-r", 1, "-t", cores, "-fa", flash)
        return json.loads(llama("llama-bench", "-m", file, *shape, "-o", "json"))[0][
            "avg_ns"
        ] / 1e9, []

    llama("llama-bench", "--help")
    name, start = "HuggingFaceTB/SmolLM2-135M-Instruct", "The three primary colours are"
    try:
        model = reside.LanguageModel(name, "cpu")
        expected = "".join(model.stream_text(start, 8))
    except reside.Error as error:
        raise UnavailableError(str(error)) from error
    prompt = np.random.default_rng(0).integers(model.vocabulary, size=CONTEXT).tolist()
    sides: dict[str, Side] = {OURS: partial(_ours, model, prompt)}
    wrong = []
    with tempfile.TemporaryDirectory() as folder:
        for dtype in ("F16", "BF16"):
            file = write_gguf(model.folder, Path(folder) / f"{dtype}.gguf", dtype)
            if start + expected not in llama("llama-simple", "-m", file, "-n", 8, start):
                wrong.append(f"llama.cpp in {dtype}, or {OURS}")
            for flash in (0, 1):
                sides[f"llama.cpp, {dtype}, flash attention {flash}"] = partial(peer, file, flash)
        return _race(sides)[0], wrong
