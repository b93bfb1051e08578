"""Copies, arrays and tasks that share memory follow the order of the calls."""

import contextlib
import sys
import threading
import types

import numpy as np
import pytest

import reside
from reside._arrays import ROUTES
from support import TASKS, await_start, open_gate


def open_gate_soon(mesh):
    threading.Timer(0.05, open_gate, [mesh]).start()


def test_download_waits(mesh):
    x = mesh.device.allocate(3, np.float32)
    mesh.gated_increment(x)
    open_gate_soon(mesh)
    assert x.download().tolist() == [1, 1, 1]


def test_upload_waits(mesh):
    x = mesh.device.upload([1, 2], np.float32)
    mesh.hold()
    ticket = mesh.total(x)
    open_gate_soon(mesh)
    x.upload(10)
    assert (ticket.wait(), mesh.total(x).wait()) == (3, 20)


def test_copies_raise_the_fault_and_with_does_not_repeat_it(device):
    y = device.allocate(4, np.float32)
    with reside.load(TASKS, device=device) as mesh:
        mesh.axpy(1, device.allocate(2, np.float32), y)
        with pytest.raises(reside.Fault, match="axpy"):
            y.download()
        with pytest.raises(reside.Fault, match="axpy"):
            y.upload(0)
    y.upload(5)
    assert y.download().tolist() == [5] * 4


def test_call_on_a_numpy_array_has_ended(cpu_mesh):
    x = np.zeros(3, np.float32)
    open_gate_soon(cpu_mesh)
    assert cpu_mesh.gated_increment(x).done()
    assert x.sum() == 3


def test_call_raises_a_fault_that_may_have_damaged_its_array(cpu_mesh):
    ticket = cpu_mesh.at(np.ones(2, np.float32), 2)
    with pytest.raises(reside.Fault):
        ticket.wait()
    cpu_mesh.reset()
    with pytest.raises(reside.Fault):
        cpu_mesh.axpy(1, np.ones(2, np.float32), np.ones(4, np.float32))


def test_updates_are_not_lost(mesh):
    x = mesh.device.allocate(10_000, np.float32)
    for _ in range(20):
        mesh.increment(x)
    assert set(x.download()) == {20}


def test_slices_of_one_array_are_ordered_where_they_overlap(cpu_mesh):
    x = np.zeros(4, np.float32)
    held = cpu_mesh.gated_increment(cpu_mesh.device.borrow(x[:2]))
    cpu_mesh.increment(x[2:])
    assert not held.done()
    open_gate_soon(cpu_mesh)
    assert cpu_mesh.at(x[1:], 0).wait() == 1


def test_concurrent_tasks_pass_each_other(mesh):
    x = mesh.device.allocate(1, np.float32)
    mesh.gated_increment(x, concurrent=True)
    await_start(mesh)
    mesh.submit("increment", x, concurrent=True).wait(timeout=30)
    open_gate(mesh)
    assert x.download().tolist() == [2]


def test_another_mesh_waits_too(mesh):
    x = mesh.device.allocate(1, np.float32)
    with reside.load(TASKS, device=mesh.device) as other:
        mesh.gated_increment(x)
        threading.Timer(0.15, open_gate, [mesh]).start()
        assert other.at(x, 0).wait() == 1


def test_garbage_mesh_runs_its_tasks(device):
    def submit_ten(x):
        mesh = reside.load(TASKS, device=device)
        mesh.step(device.allocate(1, np.int64), 2000)
        for _ in range(10):
            mesh.increment(x)

    x = device.allocate(1, np.float32)
    submit_ten(x)
    assert x.download().tolist() == [10]


def test_tensor_is_exported_with_its_own_gpu_current(monkeypatch):
    """Against a stand-in for PyTorch with two GPUs."""
    current = [0]

    @contextlib.contextmanager
    def on_device(index):
        current.append(index)
        yield
        current.pop()

    class Tensor:
        __module__ = "torch"
        is_cuda, device = True, 1

        def __dlpack__(self, **options):
            return f"exported on {current[-1]}"

    cuda = types.SimpleNamespace(device=on_device, is_initialized=lambda: False)
    nn = types.SimpleNamespace(Parameter=None)
    monkeypatch.setitem(sys.modules, "torch", types.SimpleNamespace(cuda=cuda, nn=nn, Tensor=None))
    _, export = ROUTES[Tensor]
    assert export(Tensor(), 2, 1)[0] == "exported on 1"
    assert current == [0]
