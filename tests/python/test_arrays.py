"""NumPy's arrays, other producers of DLPack, and buffers."""

import weakref
from typing import Any

import numpy as np
import pytest
from numpy.typing import NDArray

import reside
from support import await_condition, await_start, open_gate

INTEGERS = ["bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


class OldProducer:
    """From before DLPack 1, which can't say whether an array is writable."""

    def __init__(self, array: NDArray[Any]) -> None:
        self.array = array

    def __dlpack__(self, stream: None = None) -> object:
        return self.array.__dlpack__()

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0


def test_writes_in_place_whatever_the_shape(cpu_mesh: reside.Mesh) -> None:
    x = read_only(np.arange(6, dtype=np.float32))
    y = np.ones((4, 3), np.float32)
    cpu_mesh.axpy(2, x, y[1:3]).wait()
    assert y.ravel().tolist() == [1, 1, 1, 1, 3, 5, 7, 9, 11, 1, 1, 1]
    assert cpu_mesh.total(np.array(5, np.float32)).wait() == 5
    assert cpu_mesh.total(y[:0, ::2]).wait() == 0
    assert cpu_mesh.total(y[1:2:5, None]).wait() == 9


def test_every_element_type(mesh: reside.Mesh) -> None:
    arrays = [np.array([0, 1, 2 + i]).astype(dtype) for i, dtype in enumerate(INTEGERS)]
    floats = [np.array([0.5, 2], np.float16), np.array([0.25])]
    lend: Any = np.asarray if mesh.device.id == "cpu" else mesh.device.upload
    assert mesh.integers(*map(lend, arrays)).wait() == sum(int(each.sum()) for each in arrays)
    assert mesh.floats(*map(lend, floats)).wait() == 2.75


@pytest.mark.parametrize(
    ("array", "error", "message"),
    [
        (np.ones(4), TypeError, "array of float64, and must be one of float32"),
        (np.ones(4, np.int32), TypeError, "array of int32"),
        (np.ones(4, np.complex64), TypeError, "complex64, which no task takes"),
        (np.ones(4, ">f4"), ValueError, "can't be shared"),
        (np.ones(4, np.float32)[::2], ValueError, r"not contiguous.*strides \(2\)"),
        (np.ones(4, np.float32)[::-1], ValueError, "not contiguous"),
        (np.ones((2, 2), np.float32).T, ValueError, "not contiguous"),
        (np.ones(17, np.uint8)[1:].view(np.float32), ValueError, "misaligned"),
        (read_only(np.ones(4, np.float32)), ValueError, "is read-only"),
        (OldProducer(np.ones(4, np.float32)), ValueError, "is read-only"),
    ],
)
def test_refuses(cpu_mesh: reside.Mesh, array: Any, error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=f"argument 3 of the task axpy.*{message}"):
        cpu_mesh.axpy(1, np.ones(4, np.float32), array)


def test_reads_an_old_producer(cpu_mesh: reside.Mesh) -> None:
    assert cpu_mesh.total(OldProducer(np.ones(4, np.float32))).wait() == 4


@pytest.mark.parametrize("device", ["gpu"], indirect=True)
def test_refuses_another_device(mesh: reside.Mesh, cpu_mesh: reside.Mesh) -> None:
    with pytest.raises(ValueError, match=f"is on cpu, and must be on {mesh.device.id}"):
        mesh.total(np.ones(4, np.float32))
    with pytest.raises(ValueError, match=f"is on {mesh.device.id}, and must be on cpu"):
        cpu_mesh.total(mesh.device.allocate(4, np.float32))


def test_array_lives_until_its_task_ends(cpu_mesh: reside.Mesh) -> None:
    x = np.ones(1 << 16, np.float32)
    alive = weakref.ref(x)
    ticket = cpu_mesh.gated_increment(cpu_mesh.device.borrow(x))
    del x
    await_start(cpu_mesh)
    assert not ticket.done()
    assert alive() is not None
    open_gate(cpu_mesh)
    ticket.wait()
    assert alive() is None


@pytest.mark.parametrize("ending", ["close", "reset"])
def test_array_is_freed_with_its_cancelled_task(cpu_mesh: reside.Mesh, ending: str) -> None:
    x = np.ones(4, np.float32)
    alive = weakref.ref(x)
    ticket = cpu_mesh.gated_increment(cpu_mesh.device.borrow(x))
    del x
    getattr(cpu_mesh, ending)()
    assert alive() is None
    assert ticket.done()


def test_array_is_freed_by_later_calls_with_no_wait(cpu_mesh: reside.Mesh) -> None:
    x = np.ones(4, np.float32)
    alive = weakref.ref(x)
    cpu_mesh.at(cpu_mesh.device.borrow(x), 0)
    del x
    await_condition(lambda: cpu_mesh.where() and alive() is None)


def test_structs(mesh: reside.Mesh, cpu_mesh: reside.Mesh) -> None:
    point = np.dtype([("x", "f4"), ("y", "f4"), ("z", "f4")])
    points = mesh.device.upload([(1, 2, 3), (4, 5, 6)], point)
    mesh.flip(points).wait()
    assert points.download().tolist() == [(3, 2, 1), (6, 5, 4)]
    rows = np.array([[1, 2, 3]], np.float32)
    cpu_mesh.flip(rows).wait()
    assert rows.tolist() == [[3, 2, 1]]
    with pytest.raises(ValueError, match="rows of 16 bytes, and each must be one struct of 12"):
        cpu_mesh.flip(np.ones((3, 4), np.float32))


def test_buffers(mesh: reside.Mesh) -> None:
    x = mesh.device.upload(np.arange(6, dtype=np.float32).reshape(2, 3).T)
    y = mesh.device.allocate((3, 2), np.float32)
    mesh.axpy(2, x, y).wait()
    assert y.download().tolist() == [[0, 6], [2, 8], [4, 10]]
    y.upload(1)
    assert mesh.total(y).wait() == 6
    with pytest.raises(ValueError, match="broadcast"):
        y.upload([1, 2, 3])
    with pytest.raises(TypeError, match="complex128"):
        mesh.device.upload([1j])


def test_borrowed_buffer(cpu_mesh: reside.Mesh) -> None:
    x = read_only(np.ones(4, np.float32))
    alive = weakref.ref(x)
    buffer = cpu_mesh.device.borrow(x)
    del x
    assert cpu_mesh.total(buffer).wait() == buffer.download().sum() == 4
    with pytest.raises(ValueError, match="read-only"):
        cpu_mesh.axpy(1, buffer, buffer)
    with pytest.raises(ValueError, match="read-only"):
        buffer.upload(0)
    del buffer
    assert alive() is None


def test_launch(cpu_mesh: reside.Mesh) -> None:
    x = np.array([1, 2], np.int64)
    cpu_mesh.launch("step", x, 1)
    assert x.tolist() == [4, 7]
