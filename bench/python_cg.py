"""Times reside.cg and reside.Solver beside CuPy's cg, with b = A times ones.

Usage: python bench/python_cg.py MATRIX.mtx...
"""

import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy
import cupyx.scipy.sparse
import cupyx.scipy.sparse.linalg
import numpy as np
import scipy.io

import reside

RTOL = 1e-8
RUNS = 3


def milliseconds(solve: Callable[[], tuple[Any, int]], matrix: Any, b: Any, limit: float) -> float:
    """The median after a warm-up. Each solution's true residual must be within the limit."""
    times = []
    for _ in range(RUNS + 1):
        start = time.perf_counter()
        x, info = solve()
        times.append(time.perf_counter() - start)
        if info != 0 or not np.linalg.norm(b - matrix @ cupy.asnumpy(x)) <= limit:
            raise SystemExit("a solution is wrong")
    return 1e3 * statistics.median(times[1:])


def compare(path: Path, device: reside.Device) -> list[float]:
    matrix = scipy.io.mmread(path, spmatrix=False).tocsr().astype(np.float64)
    b = matrix @ np.ones(matrix.shape[0])
    limit = 1.001 * RTOL * float(np.linalg.norm(b))

    def upload(preconditioned: bool) -> dict[str, Any]:
        problem = {"A": cupyx.scipy.sparse.csr_matrix(matrix), "b": cupy.asarray(b), "rtol": RTOL}
        if preconditioned:
            inverse = cupy.asarray(1 / matrix.diagonal())
            problem["M"] = cupyx.scipy.sparse.linalg.LinearOperator(
                matrix.shape, lambda r: inverse * r, dtype=np.float64
            )
        return problem

    def peer_from_scipy() -> tuple[Any, int]:
        x, info = peer(**upload(preconditioned))
        return x.get(), info

    # CuPy gets our preconditioner, unless it needs hardly more iterations without the cost of one.
    peer = cupyx.scipy.sparse.linalg.cg
    iterations: list[None] = []
    peer(**upload(True), callback=lambda _: iterations.append(None))
    preconditioned = peer(**upload(False), maxiter=int(1.1 * len(iterations)) + 1)[1] != 0
    problem = upload(preconditioned)
    solver = reside.Solver(matrix, device=device)
    # CuPy stops on its updated residual, which drifts from the true one.
    return [
        milliseconds(lambda: solver.solve(b, rtol=RTOL), matrix, b, limit),
        milliseconds(lambda: peer(**problem), matrix, b, 10 * limit),
        milliseconds(lambda: reside.cg(matrix, b, rtol=RTOL, device=device), matrix, b, limit),
        milliseconds(peer_from_scipy, matrix, b, 10 * limit),
    ]


def show(name: str, times: list[float]) -> None:
    pairs = (times[:2], times[2:])
    print(f"{name:16}", *(f"{ours:10.3f}{peer:10.2f}{peer / ours:8.1f}" for ours, peer in pairs))


def main() -> None:
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    device = reside.Device("cuda")
    print(device.name, "with CuPy", cupy.__version__)
    print(f"{'ms':16}", *(f"{ours:>10}{'CuPy':>10}{'ratio':>8}" for ours in ("solve", "cg")))
    rows = []
    for path in map(Path, sys.argv[1:]):
        rows.append(compare(path, device))
        show(path.stem, rows[-1])
    show("geometric mean", [statistics.geometric_mean(each) for each in zip(*rows, strict=True)])


if __name__ == "__main__":
    main()
