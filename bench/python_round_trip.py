"""Times adding 1 to a small tensor and waiting for it, as a task and as a PyTorch operation.

Usage: python bench/python_round_trip.py
"""

import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

import reside

SOURCE = """
#include <reside/program.hpp>

RESIDE_TASK(on_node)(reside::Node& node, reside::Span<int> x) {
  for (auto i : node.range(x.size())) x[i] += 1;
}

RESIDE_TASK(on_grid)(reside::Grid& grid, reside::Span<int> x) {
  for (auto i : grid.range(x.size())) x[i] += 1;
}
"""
RUNS = 5
CALLS = 2000


def measure(name: str, call: Callable[[], object], x: Any, additions: int = 1) -> float:
    """Prints the median and the 99th percentile, each the median of the runs."""
    expected = x + additions * RUNS * CALLS
    times = np.empty((RUNS, CALLS))
    for run in times:
        for i in range(CALLS):
            start = time.perf_counter_ns()
            call()
            run[i] = time.perf_counter_ns() - start
    if not torch.equal(x, expected):
        raise SystemExit(f"{name} gave a wrong result")
    median, tail = np.median(np.percentile(times / 1e3, [50, 99], axis=1), axis=1)
    print(f"{name:52}{median:8.2f} us ({tail:.1f})")
    return float(median)


def main() -> None:
    with reside.load(SOURCE, device="cuda") as mesh:
        print(mesh.device.name, "with PyTorch", torch.__version__)
        x = torch.randint(1000, (256,), dtype=torch.int32, device=mesh.device.id)
        stream = torch.cuda.current_stream()
        buffer = mesh.device.borrow(x)
        sync = torch.cuda.synchronize
        peer = min(
            measure("add_, torch.cuda.synchronize", lambda: (x.add_(1), sync()), x),
            measure("add_, stream.synchronize", lambda: (x.add_(1), stream.synchronize()), x),
        )
        ours = measure("node task on the tensor, wait", lambda: mesh.on_node(x).wait(), x)
        measure("grid task on the tensor, wait", lambda: mesh.on_grid(x).wait(), x)
        measure("node task on a borrowed buffer, wait", lambda: mesh.on_node(buffer).wait(), x)
        measure("add_, node task, wait", lambda: mesh.on_node(x.add_(1)).wait(), x, 2)
        measure("node task, torch.cuda.synchronize", lambda: (mesh.on_node(x), sync()), x)
        measure(
            "add_, node task, torch.cuda.synchronize",
            lambda: (mesh.on_node(x.add_(1)), sync()),
            x,
            2,
        )
        print(f"ratio of the faster PyTorch row to the node task: {peer / ours:.2f}")


if __name__ == "__main__":
    main()
