"""NumPy's dtypes and Python's records, as a program's structs."""

import ctypes
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from . import _native


class _Field(NamedTuple):
    """As reside::Field."""

    name: str
    number: str
    offset: int
    bytes: int
    items: int = 0
    fields: Sequence["_Field"] = ()


def _describe(dtype: np.dtype[Any], name: str = "", offset: int = 0) -> _Field:
    whole = _Field(name, "", offset, dtype.itemsize)
    if dtype.subdtype is not None:
        item, shape = dtype.subdtype
        return whole._replace(items=math.prod(shape), fields=[_describe(item)])
    if dtype.names is not None and dtype.fields is not None:
        members = [_describe(dtype[each], each, dtype.fields[each][1]) for each in dtype.names]
        members = sorted((each for each in members if each.bytes), key=lambda each: each.offset)
        is_union = any(a.offset + a.bytes > b.offset for a, b in pairwise(members))
        return whole if is_union else whole._replace(fields=members)
    if dtype.kind == "c":
        return whole._replace(items=2, fields=[_describe(np.finfo(dtype).dtype)])
    return whole._replace(number="int64" if dtype.kind in "mM" else dtype.name)


@lru_cache(256)
def element_type(dtype: np.dtype[Any]) -> _native.Type:
    if not dtype.isnative or dtype.hasobject or dtype.itemsize == 0:
        raise TypeError(f"no task takes an array of {dtype}")
    if dtype.names is None:
        return _native.Type.of_number(dtype.name)
    return _native.Type.of_struct(_describe(dtype))


def sole_number(dtype: np.dtype[Any]) -> np.dtype[Any] | None:
    """The type of number that fills a struct, if there is one."""
    if dtype.base.names is None:
        return dtype.base if _native.is_number(dtype.base.name) else None
    members = [dtype.base[name] for name in dtype.base.names]
    numbers = {sole_number(member) for member in members}
    filled = sum(member.itemsize for member in members) == dtype.base.itemsize
    return numbers.pop() if filled and len(numbers) == 1 else None


class Record(NamedTuple):
    """A struct that has a layout of its own."""

    element: _native.Type
    data: bytes


def unpack(value: Any, names: list[str]) -> Record | dict[str, Any] | list[Any] | bytes | None:
    """What stands for a struct or an array in a call, in a form that native/structs.cpp takes."""
    if isinstance(value, ctypes.Structure):
        return Record(element_type(np.dtype(type(value))), bytes(value))
    if isinstance(value, np.void | np.ndarray) and value.ndim == 0:
        return Record(element_type(value.dtype), value.tobytes()) if value.dtype.names else None
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, complex | np.complexfloating):
        return [value.real, value.imag]
    is_sequence = isinstance(value, Sequence | np.ndarray) and not isinstance(value, str)
    if is_sequence and not set(getattr(value, "_fields", ())) & set(names):
        return list(value)
    if isinstance(value, int | float | np.generic) or not any(hasattr(value, n) for n in names):
        return None
    return {name: getattr(value, name) for name in names if hasattr(value, name)}
