"""Arrays on a device that need no framework."""

import operator
import sys
from types import EllipsisType
from typing import Any, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _native
from ._structs import element_type, sole_number

_Index: TypeAlias = SupportsIndex | slice | EllipsisType | None
_Key: TypeAlias = _Index | tuple[_Index, ...] | str
_Axes: TypeAlias = list[tuple[int, int]]  # Each one's extent, and its stride in bytes.
_HOST = (1, 0)  # In DLPack.
_DEFAULT_STREAMS = (None, 0, 1)


def _bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    return array.reshape(-1).view(np.uint8)


def _contiguous(shape: tuple[int, ...], itemsize: int) -> _Axes:
    axes: _Axes = []
    for extent in reversed(shape):
        axes.insert(0, (extent, itemsize))
        itemsize *= max(extent, 1)
    return axes


def _select(axes: _Axes, indices: tuple[_Index, ...]) -> tuple[int, _Axes]:
    """NumPy's basic indexing. It returns the first element's offset, and the axes."""
    spare = len(axes) - sum(index is not None and index is not ... for index in indices)
    if spare < 0 or sum(index is ... for index in indices) > 1:
        raise IndexError(f"too many indices for a buffer of {len(axes)} axes")
    offset, chosen, rest = 0, [], iter(axes)
    for index in indices:
        if index is None:
            chosen.append((1, 0))
        elif index is ...:
            chosen += [next(rest) for _ in range(spare)]
        elif isinstance(index, slice):
            extent, stride = next(rest)
            part = range(extent)[index]
            offset += part.start * stride if part else 0
            chosen.append((len(part), part.step * stride if len(part) > 1 else stride))
        elif isinstance(index, int | np.integer) and not isinstance(index, bool):
            extent, stride = next(rest)
            if not -extent <= index < extent:
                raise IndexError(f"index {index} is outside an axis whose extent is {extent}")
            offset += operator.index(index) % extent * stride
        else:
            raise IndexError(
                f"a buffer takes integers, slices, None, ... or a field's name, not {index!r}"
            )
    return offset, [*chosen, *rest]


class Buffer(_native.Buffer):
    """An array on a device, from Device.allocate, upload or borrow.

    An index, `T` and `reshape` give a view of the same memory. A copy waits for the tasks that were
    given that memory, and raises their Fault.
    """

    def __init__(self, array: _native.Array, dtype: DTypeLike) -> None:
        super().__init__(array)
        self._dtype = dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(extent for extent, _ in self._axes)

    @property
    def strides(self) -> tuple[int, ...]:
        """In bytes."""
        return tuple(stride for _, stride in self._axes)

    @property
    def ndim(self) -> int:
        return len(self._axes)

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self._dtype)

    @property
    def T(self) -> "Buffer":
        """With its axes in reverse."""
        return Buffer(self._view(0, self._axes[::-1]), self._dtype)

    def reshape(self, *shape: int | tuple[int, ...]) -> "Buffer":
        """A contiguous buffer in another shape. One extent may be -1."""
        if not self._contiguous:
            raise ValueError("only a contiguous buffer can be reshaped")
        extents = np.broadcast_to(False, self.shape).reshape(*shape).shape  # type: ignore[arg-type]
        return Buffer(self._view(0, _contiguous(extents, self._itemsize)), self._dtype)

    def __len__(self) -> int:
        if self.ndim == 0:
            raise TypeError("a buffer with no axes has no length")
        return self.shape[0]

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, key: _Key) -> "Buffer":
        if not isinstance(key, str):
            indices = key if isinstance(key, tuple) else (key,)
            return Buffer(self._view(*_select(self._axes, indices)), self._dtype)
        fields = self.dtype.fields
        if fields is None or key not in fields:
            raise IndexError(f"a buffer of {self.dtype} has no field {key!r}")
        field, offset = fields[key][:2]
        axes = self._axes + _contiguous(field.shape, field.base.itemsize)
        return Buffer(self._view(offset, axes, element_type(field.base)), field.base)

    def __setitem__(self, key: _Key, values: ArrayLike) -> None:
        self[key].upload(values)

    def download(self) -> NDArray[Any]:
        """A copy on the host."""
        values = np.empty(self.shape, self.dtype)
        self._read(_bytes_of(values))
        return values

    def upload(self, values: ArrayLike) -> None:
        """Overwrites it, as `array[...] = values` would."""
        whole = np.broadcast_to(np.asarray(values, self.dtype), self.shape)
        self._write(_bytes_of(np.ascontiguousarray(whole)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("this would be a copy. numpy.from_dlpack shares a buffer on the CPU")
        return np.asarray(self.download(), dtype)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Lends the memory, once the tasks that were given it have ended."""
        # PyTorch would abort the process, and DLPack doesn't say who is asking.
        asker = sys._getframe(1).f_globals.get("__name__", "").partition(".")[0]
        if asker == "torch" and not copy and any(n > 1 and step < 0 for n, step in self._axes):
            raise BufferError("PyTorch takes no negative stride. Lend the buffer, and then flip it")
        if self._dtype_name == "structs":
            return self._as_numbers().__dlpack__(
                stream=stream, max_version=max_version, dl_device=dl_device, copy=copy
            )
        here = self.__dlpack_device__()
        there = here if dl_device is None else tuple(dl_device)
        if there not in (here, _HOST) or (there != here and copy is False):
            raise BufferError(f"the buffer is on {self._device_id}, and can't be shared elsewhere")
        lent = self
        if copy or there != here:
            device = _native.Device.open("cpu" if there == _HOST else self._device_id)
            lent = Buffer(device.allocate(element_type(self.dtype), self.shape), self.dtype)
            lent.upload(self.download())
        elif self._read_only and (max_version is None or max_version[0] < 1):
            raise BufferError("the buffer is read-only, which only DLPack 1 can say")
        return lent._lend(stream in _DEFAULT_STREAMS).__dlpack__(max_version=max_version)

    def _as_numbers(self) -> "Buffer":
        """DLPack has no structs, so those of one type of number become another axis."""
        number = sole_number(self.dtype)
        if number is None:
            raise BufferError(f"DLPack has no structs such as {self.dtype}. Lend buffer[field]")
        axes = [*self._axes, (self._itemsize // number.itemsize, number.itemsize)]
        return Buffer(self._view(0, axes, element_type(number)), number)

    def __repr__(self) -> str:
        return f"<reside.Buffer of {self._dtype}, shape {self.shape}>"
