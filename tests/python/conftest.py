"""A test that takes `device` or `mesh` runs on the CPU and on a GPU."""

import os
import signal
from collections.abc import Iterator

import pytest

import reside
from support import ARRAYS, TASKS

# JAX would otherwise take most of the GPU's memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

# A process that a script starts in the background inherits an order to ignore Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def gpu() -> reside.Device:
    best = reside.Device()
    if best.id == "cpu":
        pytest.skip("there is no GPU")
    return best


@pytest.fixture(scope="session", params=["cpu", "gpu"])
def device(request: pytest.FixtureRequest) -> reside.Device:
    if request.param == "cpu":
        return reside.Device("cpu")
    found: reside.Device = request.getfixturevalue("gpu")
    return found


@pytest.fixture
def mesh(device: reside.Device) -> Iterator[reside.Mesh]:
    loaded = reside.load(TASKS, device=device, deadline=100)
    yield loaded
    loaded.close()


@pytest.fixture
def cpu_mesh() -> Iterator[reside.Mesh]:
    loaded = reside.load(TASKS, device="cpu", deadline=100)
    yield loaded
    loaded.close()


@pytest.fixture
def arrays(device: reside.Device) -> Iterator[reside.Mesh]:
    loaded = reside.load(ARRAYS, device=device, deadline=100)
    yield loaded
    loaded.close()


@pytest.fixture
def cpu_arrays() -> Iterator[reside.Mesh]:
    loaded = reside.load(ARRAYS, device="cpu", deadline=100)
    yield loaded
    loaded.close()
