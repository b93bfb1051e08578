"""How each framework lends an array, for native/arrays.cpp.

DLPack lets a consumer wait for the producer's stream, but not the other way round. So where we can
find a framework's current stream, we ask for no wait, and order the task with it ourselves.
"""

import sys
from collections.abc import Callable
from typing import Any

from . import _native
from ._structs import element_type

_CPU = 1
_GPUS = {2: 1, 10: 0, 13: 1}  # DLPack's device types, and its number for their default stream.
_NO_WAIT = -1

# The capsule, the stream to keep order with, and whether it is writable, if not as DLPack says.
# Last comes the type of a structured array, whose capsule then has an axis more, for its bytes.
Loan = tuple[object, int | None, bool | None, _native.Type | None]

# From the array, and the DLPack type and number of the mesh's device.
Exporter = Callable[[Any, int, int], Loan]


def _capsule(array: Any, stream: int | None) -> object:
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0), copy=False)
    except TypeError:  # From before DLPack 1.
        return array.__dlpack__(stream=stream)


def _as_bytes(array: Any) -> tuple[Any, _native.Type]:
    structs = element_type(array.dtype)
    return array[..., None].view("u1"), structs


def _from_numpy(array: Any, kind: int, number: int) -> Loan:
    structs = None
    if array.dtype.names is not None:
        array, structs = _as_bytes(array)
    return array.__dlpack__(max_version=(1, 0), copy=False), None, None, structs


def _from_torch(array: Any, kind: int, number: int) -> Loan:
    cuda = sys.modules["torch"].cuda
    on_gpu = kind != _CPU and cuda.is_initialized()
    stream = cuda.current_stream(number).cuda_stream if on_gpu else 0
    if not array.is_cuda:
        return _capsule(array, None), stream, True, None
    with cuda.device(array.device):  # PyTorch exports only from the current device.
        return _capsule(array, _NO_WAIT), stream, True, None


def _from_cupy(array: Any, kind: int, number: int) -> Loan:
    stream = sys.modules["cupy"].cuda.get_current_stream(array.device.id).ptr
    structs = None
    with array.device:
        if array.dtype.names is not None:
            array, structs = _as_bytes(array)
        return _capsule(array, _NO_WAIT), stream, True, structs


def _from_any(array: Any, kind: int, number: int) -> Loan:
    default_stream = _GPUS.get(array.__dlpack_device__()[0])
    return _capsule(array, default_stream), None if default_stream is None else 0, None, None


def _from_jax(array: Any, kind: int, number: int) -> Loan:
    capsule, stream, _, _ = _from_any(array, kind, number)
    return capsule, stream, False, None


def storage_holder(array: Any) -> object:
    """For a PyTorch tensor, one that keeps its present storage, whatever becomes of the tensor."""
    torch = sys.modules.get("torch")
    return array.detach() if torch is not None and isinstance(array, torch.Tensor) else None


class _Routes(dict[type, tuple[object, Exporter] | None]):
    """For a type of array: DLPack's table of C functions, if we can use it, and its exporter."""

    def __missing__(self, kind: type) -> tuple[object, Exporter] | None:
        if not hasattr(kind, "__dlpack__"):
            return None
        packages = {base.__module__.partition(".")[0] for base in kind.__mro__}
        table = None
        exporter = _from_any
        if "torch" in packages:
            exporter = _from_torch
            torch = sys.modules["torch"]
            if kind in (torch.Tensor, torch.nn.Parameter):  # Other subclasses may wrap their data.
                table = getattr(kind, "__dlpack_c_exchange_api__", None)
        elif "cupy" in packages:
            exporter = _from_cupy
        elif "numpy" in packages:
            exporter = _from_numpy
        elif packages & {"jax", "jaxlib"}:
            exporter = _from_jax
        self[kind] = table, exporter
        return table, exporter


ROUTES = _Routes()
