"""Bounded queues of records between meshes, or to or from the host."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native
from ._device import Device, as_device
from ._program import whole_number
from ._structs import element_type


def _bytes_of(records: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(records).reshape(-1).view(np.uint8)


class Pipe(_native.Pipe):
    """What a task receives as a Sender or a Receiver. A structured dtype makes records of structs.

    A status is "done", "full", "empty" or "closed". A wait that passes its deadline raises Error.
    """

    def __init__(
        self,
        device: Device | str,
        dtype: DTypeLike,
        capacity: int,
        ends: Literal["between_meshes", "from_host", "to_host"] = "between_meshes",
    ) -> None:
        known = _native.PipeEnds.__members__
        if ends not in known:
            raise ValueError(f"ends must be one of {', '.join(known)}, not {ends!r}")
        self.dtype = np.dtype(dtype)
        count = whole_number("capacity", capacity, 64)
        super().__init__(as_device(device)._handle, element_type(self.dtype), count, known[ends])

    @property
    def size(self) -> int:
        """The records that wait, as of a moment ago."""
        return self._size()

    def send(self, records: ArrayLike, deadline: float = 10.0) -> None:
        """One record or many, each converted to the dtype. It waits for room."""
        self._send(_bytes_of(np.asarray(records, self.dtype)), deadline)

    def try_send(self, records: ArrayLike) -> tuple[int, str]:
        """Returns at once: how many it sent, and a status."""
        return self._try_send(_bytes_of(np.asarray(records, self.dtype)))

    def receive(self, most: int = 1, deadline: float = 10.0) -> NDArray[Any]:
        """Waits for a record, and returns up to `most`. They are empty if the pipe has ended."""
        if most < 1:
            raise ValueError(f"most must be 1 or more, not {most}")
        records = np.empty(min(most, self.capacity), self.dtype)
        return records[: self._receive(_bytes_of(records), deadline)]

    def try_receive(self, most: int = 1) -> tuple[NDArray[Any], str]:
        """Returns at once: the records that are there, and a status."""
        records = np.empty(most, self.dtype)
        count, status = self._try_receive(_bytes_of(records))
        return records[:count], status

    def __iter__(self) -> Iterator[Any]:
        """Each record, until the pipe is closed. One that is not asked for stays in the pipe."""
        while len(records := self.receive()) != 0:
            yield records[0]

    def __repr__(self) -> str:
        return f"<reside.Pipe of {self.capacity} x {self.dtype}>"
