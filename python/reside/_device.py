"""Devices, and arrays on them that need no framework."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native


def _bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    return array.reshape(-1).view(np.uint8)


class Buffer(_native.Buffer):
    """An array on a device, from Device.allocate, upload or borrow.

    A copy waits for the tasks that were given the buffer, and raises their Fault.
    """

    def __init__(self, array: _native.Array, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        super().__init__(array)
        self._shape = shape
        self._dtype = dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self._dtype)

    def download(self) -> NDArray[Any]:
        """A copy on the host."""
        values = np.empty(self.shape, self.dtype)
        self._read(_bytes_of(values))
        return values

    def upload(self, values: ArrayLike) -> None:
        """Overwrites it, as `array[...] = values` would."""
        whole = np.broadcast_to(np.asarray(values, self.dtype), self.shape)
        self._write(_bytes_of(np.ascontiguousarray(whole)))

    def __repr__(self) -> str:
        return f"<reside.Buffer of {self._dtype}, shape {self.shape}>"


class Device:
    """A GPU or the CPU, by its id, or "auto" for a GPU if there is one."""

    def __init__(self, id: str = "auto") -> None:
        if not isinstance(id, str):
            raise TypeError(f'a device is a Device or an id such as "cuda:0", not {id!r}')
        self._handle = _native.Device.open(id)
        info = self._handle.info()
        self.id, self.name, self.target = info[:3]
        self.multiprocessors, self.memory_bytes, self.shared_bytes = info[3:]

    def allocate(self, shape: int | tuple[int, ...], dtype: DTypeLike) -> Buffer:
        """Zeros. A structured dtype makes a buffer of structs."""
        element = np.dtype(dtype)
        if not element.isnative or element.hasobject:
            raise TypeError(f"no task takes an array of {element}")
        shape = np.broadcast_shapes(shape)
        name = "struct" if element.names else element.name
        return Buffer(
            self._handle.allocate(name, element.itemsize, math.prod(shape)), shape, element
        )

    def upload(self, values: ArrayLike, dtype: DTypeLike | None = None) -> Buffer:
        """A copy of `numpy.asarray(values, dtype)`."""
        array = np.asarray(values, dtype)
        buffer = self.allocate(array.shape, array.dtype)
        buffer.upload(array)
        return buffer

    def borrow(self, array: Any) -> Buffer:
        """A buffer over a framework's array, once its current stream is idle.

        A task that takes it has no order with that stream, and its call does not wait for it.
        """
        borrowed = self._handle.borrow(array)
        return Buffer(borrowed, tuple(array.shape), borrowed._dtype_name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and other.id == self.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __str__(self) -> str:
        return self.id

    def __repr__(self) -> str:
        return f"<reside.Device {self.id}: {self.name}>"


def as_device(device: Device | str) -> Device:
    return device if isinstance(device, Device) else Device(device)


def devices() -> list[Device]:
    """All that are present, GPUs first."""
    return [Device(id) for id in _native.device_ids()]
