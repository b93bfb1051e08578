"""PyTorch, CuPy and JAX. Each test skips where its framework is not installed."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pytest

import reside
from support import SOURCE, TASKS, await_start, open_gate, run_python

MODULUS = 1_000_003
SLOW = 2000  # Grid barriers, which take a GPU milliseconds.
on_gpu = pytest.mark.parametrize("device", ["gpu"], indirect=True)


@pytest.fixture
def torch(device: reside.Device) -> Any:
    module = pytest.importorskip("torch")
    if device.id != "cpu" and not module.cuda.is_available():
        pytest.skip("this PyTorch has no GPU")
    return module


@pytest.fixture
def cupy(device: reside.Device) -> Any:
    return pytest.importorskip("cupy")


@pytest.fixture(params=["C functions", "__dlpack__"])
def wrap(request: pytest.FixtureRequest, torch: Any) -> Any:
    """A subclass takes the way of an older PyTorch."""
    if request.param == "C functions":
        return lambda tensor: tensor
    subclass = type("Subclass", (torch.Tensor,), {})
    return lambda tensor: tensor.as_subclass(subclass)


@pytest.fixture
def full_mesh(device: reside.Device) -> Iterator[reside.Mesh]:
    """It takes the shared memory of every multiprocessor."""
    program = reside.Program(SOURCE, view_bytes=16, shared_bytes=device.shared_bytes)
    with reside.load(program, device=device) as mesh:
        yield mesh


def test_torch_shares_its_memory(mesh: reside.Mesh, torch: Any, wrap: Any) -> None:
    x = torch.arange(6.0, device=mesh.device.id)
    y = torch.ones(3, 3, device=mesh.device.id)
    mesh.axpy(2, wrap(x), wrap(y[1:]))
    assert y.ravel().tolist() == [1, 1, 1, 1, 3, 5, 7, 9, 11]
    assert mesh.brain_floats(wrap(x.bfloat16())).wait() == 15
    assert mesh.total(wrap(x[:0])).wait() == 0
    assert mesh.device.borrow(wrap(x * 2)).download().tolist() == [0, 2, 4, 6, 8, 10]


def test_torch_refusals(mesh: reside.Mesh, torch: Any, wrap: Any) -> None:
    x = torch.ones(2, 2, device=mesh.device.id)
    with pytest.raises(TypeError, match="array of float64"):
        mesh.total(wrap(x.double()))
    with pytest.raises(ValueError, match="not contiguous"):
        mesh.total(wrap(x.T))
    with pytest.raises(ValueError, match="not contiguous"):
        mesh.total(wrap(x[:1].expand(2, 2)))
    with pytest.raises(ValueError, match="detach"):
        mesh.total(wrap(x.clone().requires_grad_()))
    with pytest.raises(ValueError, match="layout"):
        mesh.total(x.to_sparse())
    with pytest.raises(TypeError, match="must be a number"):
        mesh.scaled(x.sum())


def test_torch_goes_on_after_the_task(mesh: reside.Mesh, torch: Any, wrap: Any) -> None:
    x = torch.ones(1000, dtype=torch.int64, device=mesh.device.id)
    for _ in range(3):
        x += 1
        mesh.step(wrap(x), SLOW)
    for _ in range(2):
        assert x.max().item() == x.min().item()
        mesh.step(wrap(x), SLOW)
    assert x.unique().tolist() == [715]


def test_torch_borrowed_buffer_owns_the_storage(mesh: reside.Mesh, torch: Any) -> None:
    layer = torch.nn.Linear(64, 64, device=mesh.device.id).requires_grad_(False)
    layer.weight.fill_(5)
    buffer = mesh.device.borrow(layer.weight)
    layer.double()
    others = [torch.zeros(64, 64, device=mesh.device.id) for _ in range(20)]
    mesh.increment(buffer)
    assert set(buffer.download().flat) == {6}
    assert not any(other.any() for other in others)


def test_torch_borrowed_buffer_notices_a_resize(mesh: reside.Mesh, torch: Any, wrap: Any) -> None:
    x = wrap(torch.ones(4, device=mesh.device.id))
    buffer = mesh.device.borrow(x)
    x.resize_(1 << 20)
    for use in (buffer.download, lambda: buffer.upload(0), lambda: mesh.increment(buffer)):
        with pytest.raises(ValueError, match="resized"):
            use()


@on_gpu
def test_torch_side_stream(mesh: reside.Mesh, torch: Any, wrap: Any) -> None:
    with torch.cuda.stream(torch.cuda.Stream()):
        x = torch.zeros(1000, dtype=torch.int64, device=mesh.device.id)
        for _ in range(3):  # A kernel's first use waits for all others, which would hide a race.
            x.zero_()
            torch.cuda._sleep(50_000_000)
            x += 5
            mesh.step(wrap(x), SLOW)
            assert (x * 2).unique().tolist() == [32]


@on_gpu
def test_torch_host_memory(mesh: reside.Mesh, cpu_mesh: reside.Mesh, torch: Any, wrap: Any) -> None:
    pinned = torch.ones(4, dtype=torch.int64).pin_memory()
    mesh.step(wrap(pinned), SLOW)
    assert pinned.tolist() == [4] * 4
    cpu_mesh.step(wrap(pinned), 0)
    assert pinned.tolist() == [13] * 4
    with pytest.raises(ValueError, match="is on cpu, and must be on cuda"):
        mesh.total(wrap(torch.ones(4)))
    with pytest.raises(ValueError, match="is on cuda:0, and must be on cpu"):
        cpu_mesh.total(wrap(torch.ones(4, device="cuda:0")))


@on_gpu
def test_torch_memory_lasts_as_long_as_the_task(mesh: reside.Mesh, torch: Any) -> None:
    before = torch.cuda.memory_allocated()
    ticket = mesh.gated_increment(torch.ones(1 << 20, device=mesh.device.id))
    await_start(mesh)
    during = torch.cuda.memory_allocated()
    open_gate(mesh)
    ticket.wait()
    assert (during - before, torch.cuda.memory_allocated() - before) == (4 << 20, 0)


@on_gpu
def test_torch_graph(mesh: reside.Mesh, torch: Any) -> None:
    x = torch.zeros(100, dtype=torch.int64, device=mesh.device.id)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        x += 1
        with pytest.raises(reside.Error, match="capturing"):
            mesh.step(x, 1)
        mesh.launch("step", x, 1)
    graph.replay()
    graph.replay()
    assert x.unique().tolist() == [16]


@on_gpu
def test_torch_graph_keeps_its_mesh_and_arrays(device: reside.Device, torch: Any) -> None:
    x, y = torch.ones(1 << 16, device=device.id), torch.zeros(1 << 16, device=device.id)
    graph = torch.cuda.CUDAGraph()
    with reside.load(TASKS, device=device) as mesh, torch.cuda.graph(graph):
        mesh.launch("axpy", 2, x, y)
    del mesh, x
    others = [torch.full((1 << 16,), 7.0, device=device.id) for _ in range(20)]
    reside.load(TASKS, device=device).close()
    graph.replay()
    graph.replay()
    assert y.unique().tolist() == [4]
    assert all(other.unique().tolist() == [7] for other in others)


@on_gpu
def test_torch_launch_keeps_its_mesh_and_arrays(device: reside.Device, torch: Any) -> None:
    y = torch.zeros(1 << 16, device=device.id)
    side = torch.cuda.Stream()
    mesh = reside.load(TASKS, device=device)
    x = torch.ones_like(y)
    torch.cuda.synchronize()
    with torch.cuda.stream(side):
        torch.cuda._sleep(500_000_000)
        mesh.launch("axpy", 2, x, y)
    del mesh, x
    others = [torch.ones_like(y).fill_(7) for _ in range(20)]
    torch.cuda.synchronize()
    assert y.unique().tolist() == [2]
    assert all(other.unique().tolist() == [7] for other in others)


@on_gpu
def test_ten_thousand_rounds_among_torch_kernels(full_mesh: reside.Mesh, torch: Any) -> None:
    x = torch.arange(50_000, device=full_mesh.device.id)
    matrix = torch.ones(256, 256, dtype=torch.bfloat16, device=x.device)
    factor, offset = 1, 0  # x is (factor * i + offset) % MODULUS.
    for round in range(10_000):
        x = x + (matrix @ matrix)[0, 0].long()
        if round % 2:
            torch.cuda.synchronize()
        ticket = full_mesh.step(x, round % 4 * 20)
        factor, offset = 3 * factor % MODULUS, (3 * (offset + 256) + 1) % MODULUS
        if round % 3 == 0:
            ticket.wait()
        if round % 5 < 3:
            torch.cuda.synchronize()
        if round % 7 == 0:
            assert x[round].item() == (factor * round + offset) % MODULUS
        torch.cuda.empty_cache()
    assert np.array_equal(x.cpu().numpy(), (factor * np.arange(50_000) + offset) % MODULUS)


def test_torch_example(torch: Any, device: reside.Device) -> None:
    if device != reside.Device():
        pytest.skip("the example takes the best device")
    assert run_python("examples/calling/tensors.py").stdout == "1.4\n"


def keep_busy(cupy: Any) -> None:
    source = """extern "C" __global__ void spin() {
      for (const long long end = clock64() + 50000000; clock64() < end;) {}
    }"""
    cupy.RawKernel(source, "spin")((1,), (1,), ())


@on_gpu
def test_cupy_side_stream(mesh: reside.Mesh, cupy: Any) -> None:
    with cupy.cuda.Stream(non_blocking=True):
        for _ in range(3):
            x = cupy.zeros(1000, np.int64)
            keep_busy(cupy)
            x += 5
            mesh.step(x, SLOW)
            assert set((x * 2).tolist()) == {32}
        with pytest.raises(ValueError, match="not contiguous"):
            mesh.step(x[::2], 0)


@on_gpu
def test_two_frameworks_on_two_streams(mesh: reside.Mesh, torch: Any, cupy: Any) -> None:
    with torch.cuda.stream(torch.cuda.Stream()), cupy.cuda.Stream(non_blocking=True):
        for _ in range(3):
            x = torch.ones(1000, device=mesh.device.id)
            y = cupy.zeros(1000, np.float32)
            keep_busy(cupy)
            y.fill(5)
            mesh.axpy(2, x, y)
            assert set(y.tolist()) == {7}


def test_jax_is_read_once_ready_and_never_written(mesh: reside.Mesh) -> None:
    jax = pytest.importorskip("jax")
    if mesh.device.id != "cpu" and jax.default_backend() != "gpu":
        pytest.skip("this JAX has no GPU")
    with jax.default_device(jax.devices("cpu" if mesh.device.id == "cpu" else "gpu")[0]):
        slow = jax.jit(lambda x: jax.lax.fori_loop(0, 500, lambda _, y: y[::-1] + 1, x))
        for start in range(3):
            x = slow(jax.numpy.full(1024, float(start)))
            assert mesh.total(x).wait() == 1024 * (500 + start)
    with pytest.raises(ValueError, match="read-only"):
        mesh.axpy(1, x, x)
