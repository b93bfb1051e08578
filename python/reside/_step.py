"""Small networks that stay on a device, and are called once a tick."""

import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._buffer import Buffer
from ._device import Device, as_device
from ._program import whole_number


class Port(NamedTuple):
    dtype: str  # As NumPy arrays have it. Floats of any width are float32.
    declared: str  # As the module has it.
    shape: tuple[int, ...]


def _flat(inputs: Any) -> Iterator[Any]:
    for each in inputs:
        yield from _flat(each) if isinstance(each, tuple) else (each,)


def _is_tensor(array: Any) -> bool:
    return "torch" in sys.modules and isinstance(array, sys.modules["torch"].Tensor)


def _is_cupy(array: Any) -> bool:
    return "cupy" in sys.modules and isinstance(array, sys.modules["cupy"].ndarray)


def _require_fit(what: str, array: Any, port: Port, leading: tuple[int, ...]) -> None:
    if tuple(array.shape) != leading + port.shape:
        raise ValueError(
            f"{what} has the shape {tuple(array.shape)}, and must have {leading + port.shape}"
        )
    name = str(array.dtype).removeprefix("torch.")
    if not (port.dtype == "float32" if "float" in name else np.can_cast(name, port.dtype, "safe")):
        raise TypeError(f"{what} is of {name}, and must be of {port.declared}")


def _on_host(what: str, array: Any, port: Port, leading: tuple[int, ...] = ()) -> NDArray[Any]:
    if _is_tensor(array):
        _require_fit(what, array, port, leading)
        array = (array.float() if array.is_floating_point() else array).numpy(force=True)
    elif _is_cupy(array) or isinstance(array, Buffer):
        array = array.download() if isinstance(array, Buffer) else array.get()
    elif port.dtype == "float32" and not hasattr(array, "dtype"):
        array = np.asarray(array, np.float32)
    array = np.asarray(array)
    _require_fit(what, array, port, leading)
    return np.asarray(array, port.dtype, order="C")


class Step(_native.Step):
    """What `compile` makes, or a file that its `save` wrote. Loading that needs no PyTorch.

    A call takes arrays or tensors, on the host or the device, and returns new ones like its first
    input. Results have the same bits on every device. Threads may share it, and take turns.
    """

    def __init__(
        self,
        file: str | os.PathLike[str] | tuple[object, object],
        device: Device | str = "auto",
        *,
        nodes: int | None = None,
        linger: float = 1e-3,
        resident: bool | None = None,
    ) -> None:
        self.device = as_device(device)
        source = file if isinstance(file, tuple) else os.fspath(file)
        nodes = None if nodes is None else whole_number("nodes", nodes, 32)
        super().__init__(self.device._handle, source, nodes, float(linger), resident)
        inputs, outputs, weights, self.nodes = self._describe()
        self.inputs = [Port(*each) for each in inputs]
        self.outputs = [Port(*each) for each in outputs]
        self.weights = {name: Port(*each) for name, each in weights.items()}

    def run(self, *inputs: Any) -> Any:
        """A call for each index of the inputs' extra first axis, all in one task."""
        first = next(_flat(inputs), None)
        if first is None or len(np.shape(first)) == 0:
            raise ValueError("run needs inputs, each with a first axis for the calls")
        return self._convert_and_run(len(first), inputs)

    def set_weights(self, weights: Mapping[str, Any]) -> None:
        """Takes a `state_dict()`, or a part of one, and compiles nothing."""
        if unknown := set(weights) - set(self.weights):
            raise ValueError(f"the step has no weight {min(unknown)!r}")
        self._set_weights(
            {name: _on_host(name, each, self.weights[name]) for name, each in weights.items()}
        )

    def _is_here(self, array: Any) -> bool:
        if _is_tensor(array):
            return array.is_cuda and self.device.id.endswith(f":{array.device.index}")
        return _is_cupy(array) and self.device.id.endswith(f":{array.device.id}")

    def _lend(self, what: str, array: Any, port: Port, leading: tuple[int, ...]) -> Any:
        if not self._is_here(array):
            return _on_host(what, array, port, leading)
        _require_fit(what, array, port, leading)
        if _is_tensor(array):
            return self.device._handle.borrow(
                array.detach().to(getattr(sys.modules["torch"], port.dtype)).contiguous()
            )
        return self.device._handle.borrow(array.astype(port.dtype, order="C", copy=False))

    def _new_result(self, like: Any, port: Port, leading: tuple[int, ...]) -> Any:
        if not self._is_here(like):
            return np.empty(leading + port.shape, port.dtype)
        if _is_tensor(like):
            return like.new_empty(
                leading + port.shape, dtype=getattr(sys.modules["torch"], port.dtype)
            )
        with like.device:
            return sys.modules["cupy"].empty(leading + port.shape, port.dtype)

    def _convert_and_run(self, count: int | None, nested: tuple[Any, ...]) -> Any:
        given = list(_flat(nested))
        if len(given) != len(self.inputs):
            raise TypeError(f"the step has {len(self.inputs)} inputs, and was given {len(given)}")
        leading = () if count is None else (count,)
        like = given[0] if given else None
        arrays = [
            self._lend(f"input {i}", given[i], port, leading) for i, port in enumerate(self.inputs)
        ]
        results = [self._new_result(like, port, leading) for port in self.outputs]
        arrays += [
            self.device._handle.borrow(each) if self._is_here(each) else each for each in results
        ]
        self._run(1 if count is None else count, arrays)
        if like is not None and _is_tensor(like):
            torch = sys.modules["torch"]
            results = [
                torch.as_tensor(each).to(like.device, getattr(torch, port.declared))
                for each, port in zip(results, self.outputs, strict=True)
            ]
        elif _is_cupy(like):
            results = [sys.modules["cupy"].asarray(each) for each in results]
        return results[0] if len(results) == 1 else tuple(results)

    def __enter__(self) -> "Step":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<reside.Step on {self.nodes} nodes of {self.device}>"


def compile(
    module: Any,
    example_inputs: Any,
    state: Mapping[int, int] | None = None,
    device: Device | str = "auto",
    **options: Any,
) -> Step:
    """Makes a Step of a torch.nn.Module, for inputs with the shapes and types of the examples.

    With `state={i: j}`, output j is the next call's input i, so both leave the signature. It starts
    as the example. Tensors in tuples are counted one by one. The options are those of Step.
    """
    from ._torch.export import export_network

    return Step(export_network(module, example_inputs, dict(state or {})), device, **options)
