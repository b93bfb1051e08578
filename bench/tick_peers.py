"""A small network's time from a NumPy array to a NumPy array, beside PyTorch's fastest."""

import copy
import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from decode_peers import OURS, UnavailableError
from torch import nn

import reside

CALLS = 3000
CHECKED = 20

Side = Callable[[Any], Any]


class Cells(nn.Module):  # type: ignore[misc]
    """An nn.LSTM for one time step, which PyTorch runs faster in this form."""

    def __init__(self, lstm: Any) -> None:
        super().__init__()
        self.cells = nn.ModuleList(nn.LSTMCell(160, 160) for _ in lstm.all_weights)
        for cell, weights in zip(self.cells, lstm.all_weights, strict=True):
            cell.weight_ih, cell.weight_hh, cell.bias_ih, cell.bias_hh = weights

    def forward(self, x: Any, state: tuple[Any, Any]) -> Any:
        new = []
        for cell, h, c in zip(self.cells, *state, strict=True):
            new.append(cell(x, (h[None], c[None])))
            x = new[-1][0]
        return x, tuple(torch.cat(each) for each in zip(*new, strict=True))


def model_of(name: str) -> tuple[Any, tuple[int, ...], tuple[Any, ...]]:
    """The module, its input's shape and its first state."""
    torch.manual_seed(0)
    if name == "tick_mlp":
        layers = (nn.Linear(64, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 16))
        return nn.Sequential(*layers), (1, 64), ()
    if name == "tick_lstm":
        return nn.LSTM(160, 160, 3), (1, 160), (torch.zeros(3, 160), torch.zeros(3, 160))
    blocks = (nn.TransformerEncoderLayer(128, 4, 512, batch_first=True) for _ in range(4))
    return nn.Sequential(*blocks), (1, 16, 128), ()


def _in_pytorch(
    module: Any, shape: tuple[int, ...], first: tuple[Any, ...], device: str, form: str
) -> Side:
    module = copy.deepcopy(module).to(device)
    state = tuple(each.to(device, copy=True) for each in first)

    def forward(x: Any) -> Any:
        if not state:
            return module(x)
        y, new = module(x, state)
        torch._foreach_copy_(state, new)
        return y

    if form == "eager":
        return lambda x: forward(torch.from_numpy(x).to(device)).cpu().numpy()
    if form == "compiled":
        torch.compiler.reset()
        forward = torch.compile(forward, mode="max-autotune-no-cudagraphs", dynamic=False)
    # The copies to and from pinned memory are in the graph too.
    given, on_device = torch.zeros(shape).pin_memory(), torch.zeros(shape, device=device)
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        result = forward(on_device).cpu().pin_memory()
    with torch.cuda.graph(graph, stream=stream):
        result.copy_(forward(on_device.copy_(given, non_blocking=True)), non_blocking=True)
    for each in state:
        each.zero_()
    inputs, outputs, wait = given.numpy(), result.numpy(), torch.cuda.current_stream().synchronize

    def call(x: Any) -> Any:
        inputs[...] = x
        graph.replay()
        wait()
        return outputs.copy()

    return call


def _from_cpp(step: reside.Step) -> list[str]:
    command = Path(os.environ.get("RESIDE_BUILD_DIR", "build"), "reside-bench-step")
    if not command.exists():
        return []
    with tempfile.TemporaryDirectory() as folder:
        step.save(Path(folder, "step"))
        time.sleep(0.1)  # Until ours has parked.
        return [subprocess.check_output([command, Path(folder, "step")], text=True).strip()]


def tick(name: str) -> tuple[dict[str, float], list[str], list[str]]:
    """The medians in microseconds of the sides on the GPU, those that are wrong, and details."""
    if reside.Device().id == "cpu" or not torch.cuda.is_available():
        raise UnavailableError("it needs a GPU, and PyTorch for it")
    torch.set_num_threads(1)
    torch.backends.cudnn.allow_tf32 = False
    module, shape, first = model_of(name)
    module.eval()
    examples = (torch.zeros(shape), first) if first else torch.zeros(shape)
    state = {1: 1, 2: 2} if first else {}
    step = reside.compile(module, examples, state)
    sides: dict[str, Callable[[], Side]] = {OURS: lambda: step}
    forms = {"": module, " of LSTMCell": Cells(module)} if first else {"": module}
    for label, each in forms.items():
        for form in ("eager", "graph", "compiled"):
            if form != "compiled" or not isinstance(
                each, nn.LSTM
            ):  # torch.compile leaves that to cuDNN.
                sides[f"PyTorch, {form}{label}"] = partial(
                    _in_pytorch, each, shape, first, "cuda", form
                )
    on_cpu: dict[str, Callable[[], Side]] = {
        "one CPU core, PyTorch": partial(
            _in_pytorch, list(forms.values())[-1], shape, first, "cpu", "eager"
        ),
        "one CPU core, reside": partial(reside.compile, module, examples, state, "cpu", nodes=1),
    }

    inputs = list(np.random.default_rng(0).standard_normal((CALLS, *shape), np.float32))
    times, wrong, details = {}, [], []
    with torch.no_grad():
        expected = list(map(_in_pytorch(module, shape, first, "cpu", "eager"), inputs[:CHECKED]))
        for label, make in (sides | on_cpu).items():
            call = make()
            if not np.allclose([call(x) for x in inputs[:CHECKED]], expected, rtol=0, atol=2e-4):
                wrong.append(label)
            spans, end = [], time.perf_counter() + 0.5
            for x in inputs:
                start = time.perf_counter()
                call(x)
                spans.append(1e6 * (time.perf_counter() - start))
                if start > end and len(spans) >= 200:
                    break
            median, tail = np.percentile(spans, [50, 99])
            details.append(f"{label}: {median:.2f} us, 99th percentile {tail:.2f}")
            if label in sides:
                times[label] = float(median)
    return times, wrong, [*details, *_from_cpp(step), step.explain().splitlines()[-1]]
