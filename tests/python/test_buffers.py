"""Views of a buffer, and lending one through DLPack."""

import weakref
from typing import Any

import numpy as np
import pytest

import reside
from support import CELL, await_start, open_gate

VALUES = np.arange(60, dtype=np.int32).reshape(3, 4, 5)
KEYS = [
    1,
    (-1, 2, -3),
    np.s_[1:, ::-2],
    np.s_[..., 3],
    np.s_[::2, ..., None, 4:0:-3],
    np.s_[2:1],
    np.s_[:, 9:, -9:99],
    np.s_[np.int64(2), :: 1 << 70],
    (),
]


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_indexes_as_numpy_does(device: reside.Device, key: Any) -> None:
    buffer, expected = device.upload(VALUES), VALUES.copy()
    assert buffer[key].shape == expected[key].shape
    assert np.array_equal(buffer[key].T.download(), expected[key].T)
    buffer[key] = expected[key] = -VALUES[key]
    assert np.array_equal(buffer, expected)


@pytest.mark.parametrize("key", [3, -4, (0, 0, 0, 0), (..., ...), [0, 1], True, 1.0, "u"], ids=str)
def test_refuses_an_index(key: Any) -> None:
    with pytest.raises(IndexError):
        reside.Device("cpu").upload(VALUES)[key]


def test_reshape(device: reside.Device) -> None:
    buffer = device.upload(VALUES)
    rows = buffer[1:].reshape(-1, 10)
    assert (len(rows), rows.ndim, rows.strides) == (4, 2, (40, 4))
    assert rows[3, 9].download() == 59
    with pytest.raises(ValueError, match="only a contiguous"):
        buffer.T.reshape(60)
    with pytest.raises(ValueError, match="cannot reshape"):
        buffer.reshape(7, 9)


def test_tasks_on_slices_keep_their_order(mesh: reside.Mesh) -> None:
    x = mesh.device.allocate(8, np.float32)
    held = mesh.gated_increment(x[:4])
    await_start(mesh)
    mesh.increment(x[4:]).wait()
    assert x[4:].download().tolist() == [1] * 4
    behind = mesh.at(x[3:5], 0)
    with pytest.raises(TimeoutError):
        behind.wait(0.05)
    assert not held.done()
    open_gate(mesh)
    assert behind.wait() == 1


def test_lends_to_numpy(cpu_mesh: reside.Mesh) -> None:
    owner = np.zeros((2, 3), np.float32)
    alive = weakref.ref(owner)
    buffer = cpu_mesh.device.borrow(owner)
    cpu_mesh.increment(buffer)
    view = np.from_dlpack(buffer[::-1, 1:])
    assert view.tolist() == [[1, 1], [1, 1]]
    view[0] = 5
    np.from_dlpack(buffer, copy=True)[...] = 7
    assert owner.tolist() == [[1, 1, 1], [1, 5, 5]]
    del owner, buffer
    assert alive() is not None
    del view
    assert alive() is None


def test_lends_only_what_dlpack_can_say() -> None:
    cpu = reside.Device("cpu")
    assert np.from_dlpack(cpu.upload([(1, 2)], CELL)).tolist() == [[1, 2]]
    mixed = cpu.upload([(1, 2), (3, 4)], "i4,i2")
    assert np.from_dlpack(mixed["f1"]).tolist() == [2, 4]
    with pytest.raises(BufferError, match="no structs"):
        np.from_dlpack(mixed)
    with pytest.raises(BufferError, match="not whole elements"):
        np.from_dlpack(mixed["f0"])
    fixed = cpu.borrow(np.broadcast_to(1.0, 3))
    assert not np.from_dlpack(fixed).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        fixed.__dlpack__()


def test_lending_raises_a_fault(mesh: reside.Mesh) -> None:
    x = mesh.device.allocate(2, np.float32)
    mesh.at(x, 2)
    with pytest.raises(reside.Fault):
        np.from_dlpack(x, device="cpu")
    mesh.reset()
    assert np.from_dlpack(x, device="cpu").tolist() == [0, 0]


@pytest.mark.parametrize("name", ["torch", "cupy"])
def test_lends_to_a_framework(arrays: reside.Mesh, name: str) -> None:
    if name == "cupy" and arrays.device.id == "cpu":
        pytest.skip("CuPy has no arrays on the CPU")
    framework = pytest.importorskip(name)
    buffer = arrays.device.upload(VALUES[0], np.float32)
    arrays.scale(buffer, 2)
    columns = framework.from_dlpack(buffer[:, 1::2].T)
    assert columns.tolist() == (2 * VALUES[0, :, 1::2].T).tolist()
    columns += 1
    arrays.scale(columns, -1)
    assert buffer[0].download().tolist() == [0, -3, 4, -7, 8]


def test_spares_torch_a_negative_stride() -> None:
    torch = pytest.importorskip("torch")
    with pytest.raises(BufferError, match="negative stride"):
        torch.from_dlpack(reside.Device("cpu").upload(VALUES)[::-1])
