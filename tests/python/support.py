"""What the tests share."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

import reside

REPOSITORY = Path(__file__).parents[2]
PROGRAMS = REPOSITORY / "tests" / "programs"
SOURCE = (PROGRAMS / "python.cpp").read_text()
TASKS = reside.Program(SOURCE, nodes=2, warps=1, view_bytes=16, counters=["additions"])
ARRAYS = reside.Program(
    (PROGRAMS / "arrays.cpp")
    .read_text()
    .replace('#include "structs.hpp"', (PROGRAMS / "structs.hpp").read_text()),
    nodes=3,
    warps=1,
    shared_bytes=96,
)
CELL = np.dtype([("u", "f4"), ("v", "f4")])


def await_condition(condition: Callable[[], object]) -> None:
    give_up = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.001)


def await_start(mesh: reside.Mesh) -> None:
    """Until a task waits at the gate."""
    await_condition(lambda: mesh.view.view(np.uint32)[1])


def open_gate(mesh: reside.Mesh) -> None:
    mesh.view.view(np.uint32)[0] = 1


def run_python(
    *arguments: str | Path, environment: Mapping[str, str] = os.environ
) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [sys.executable, *arguments],
        capture_output=True,
        text=True,
        cwd=REPOSITORY,
        env=environment,
        timeout=200,
        check=False,
    )
