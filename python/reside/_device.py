"""Devices, and making buffers on them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._buffer import Buffer
from ._structs import element_type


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
        array = self._handle.allocate(element_type(element), np.broadcast_shapes(shape))
        return Buffer(array, element)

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
        name = borrowed._dtype_name
        return Buffer(borrowed, array.dtype if name == "structs" else name)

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
