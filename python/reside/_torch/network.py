"""Builds a network of the graph library, with broadcasting and axes as in PyTorch."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

Shape = tuple[int, ...]
FLOATS = ("float32", "bfloat16", "float16")
_TYPES = (*FLOATS, "bool", "uint8", "int32", "int64")
_PARTS_AT_ONCE = 8


class UnsupportedError(Exception):
    """Its text follows the operation's name."""


class Tensor(NamedTuple):
    """As in include/reside/network.hpp."""

    op: str
    type: str
    shape: Shape
    inputs: tuple[int, ...] = ()
    integers: tuple[int, ...] = ()
    number: float = 0
    name: str = ""
    data: bytes = b""


class Value:
    """A tensor of the network."""

    def __init__(self, id: int, tensor: Tensor, is_fixed: bool) -> None:
        self.id, self.type, self.shape = id, tensor.type, tensor.shape
        self.is_fixed = is_fixed  # A weight, or a view of one.
        self.size = math.prod(self.shape)


def type_of(dtype: Any) -> str:
    name = str(dtype).removeprefix("torch.")
    if name not in _TYPES:
        raise UnsupportedError(f"has the type {name}, and a step takes {', '.join(_TYPES)}")
    return name


def bytes_of(tensor: Any) -> bytes:
    flat = (
        tensor.detach().cpu().contiguous().reshape(-1).clone(memory_format=torch.contiguous_format)
    )
    return bytes(flat.view(torch.uint8).numpy())


class Builder:
    def __init__(self) -> None:
        self.tensors: list[Tensor] = []
        self.place = ""  # In the model's source.
        self._known: dict[object, Value] = {}

    def add(self, tensor: Tensor) -> Value:
        """Equal operations on the same inputs are one, so an unrolled loop shares its weights."""
        if 0 in tensor.shape:
            raise UnsupportedError("has a tensor with no elements")
        tensor = tensor._replace(shape=tuple(tensor.shape))
        is_own = tensor.op in ("input", "state") or tensor.name
        key = len(self.tensors) if is_own else (tensor, math.copysign(1, tensor.number))
        if key not in self._known:
            under = tensor
            while under.op == "view":
                under = self.tensors[under.inputs[0]]
            self._known[key] = Value(len(self.tensors), tensor, under.op == "weight")
            self.tensors.append(
                tensor if is_own or tensor.op == "weight" else tensor._replace(name=self.place)
            )
        return self._known[key]

    def value(self, x: Any) -> Value:
        """Also of a number, or of a tensor that the weights and the inputs have no part in."""
        if isinstance(x, Value):
            return x
        if isinstance(x, float):
            return self.add(Tensor("number", "float32", (), number=x))
        if isinstance(x, int):
            return self.add(
                Tensor("number", "bool" if isinstance(x, bool) else "int64", (), integers=(int(x),))
            )
        x = x.float() if x.dtype == torch.float64 else x
        kind, first = type_of(x.dtype), x.reshape(-1)[:1]
        if x.numel() == 0 or bytes_of(x) != bytes_of(first) * x.numel():
            return self.add(Tensor("weight", kind, x.shape, data=bytes_of(x)))
        if kind in FLOATS:
            return self.add(Tensor("number", kind, x.shape, number=first.item()))
        return self.add(Tensor("number", kind, x.shape, integers=(int(first),)))

    def strided(self, x: Value, shape: Sequence[int], offset: int, strides: Sequence[int]) -> Value:
        return self.add(Tensor("view", x.type, tuple(shape), (x.id,), (offset, *strides)))

    def view(self, x: Any, make: Any) -> Any:
        """What `make` does to a contiguous tensor, if that gives one view or several."""
        x = self.value(x)
        made = make(torch.empty(x.shape, device="meta"))

        def of(each: Any) -> Any:
            if each.numel() == 0:
                return torch.empty(each.shape, dtype=getattr(torch, x.type))
            if each.shape == x.shape and each.is_contiguous() and each.storage_offset() == 0:
                return x
            return self.strided(x, each.shape, each.storage_offset(), each.stride())

        return [of(each) for each in made] if isinstance(made, list | tuple) else of(made)

    def reshape(self, x: Any, *shape: int) -> Any:
        return self.view(x, lambda each: each.view(shape))

    def expand(self, x: Any, shape: Sequence[int]) -> Any:
        return self.view(x, lambda each: each.expand(shape))

    def move(self, x: Any, axes: Any, to: Any) -> Any:
        return self.view(x, lambda each: each.movedim(axes, to))

    def apply(self, op: str, *operands: Any, type: str = "float32") -> Value:
        values = [self.value(each) for each in operands]
        shape = tuple(torch.broadcast_shapes(*(each.shape for each in values)))
        values = [each if each.size == 1 else self.expand(each, shape) for each in values]
        return self.add(Tensor(op, type, shape, tuple(each.id for each in values)))

    def cast(self, x: Any, type: str) -> Value:
        value = self.value(x)
        return value if value.type == type else self.apply("cast", value, type=type)

    def concat(self, parts: Sequence[Any], axis: int, type: str) -> Value:
        values = [self.cast(each, type) for each in parts if 0 not in each.shape]
        if len(values) > _PARTS_AT_ONCE:
            groups = range(0, len(values), _PARTS_AT_ONCE)
            return self.concat(
                [self.concat(values[i : i + _PARTS_AT_ONCE], axis, type) for i in groups],
                axis,
                type,
            )
        if len(values) == 1:
            return values[0]
        shape = list(values[0].shape)
        shape[axis] = sum(each.shape[axis] for each in values)
        return self.add(
            Tensor(
                "concat",
                type,
                tuple(shape),
                tuple(each.id for each in values),
                (axis % len(shape),),
            )
        )

    def take(self, table: Any, rows: Any) -> Value:
        table, rows = self.value(table), self.value(rows)
        return self.add(
            Tensor("take", table.type, rows.shape + table.shape[1:], (table.id, rows.id))
        )

    def normalise(self, op: str, x: Any, axes: int = 1, epsilon: float = 0) -> Any:
        """Over the last `axes`."""
        rows = self.reshape(x, -1, math.prod(x.shape[-axes:]))
        rows = rows if rows.type in FLOATS else self.cast(rows, "float32")
        return self.reshape(
            self.add(Tensor(op, "float32", rows.shape, (rows.id,), number=epsilon)), *x.shape
        )

    def reduce(self, op: str, x: Any, axes: Any, keep: bool, type: str) -> Any:
        """No axes means all."""
        rank = len(x.shape)
        listed = [axes] if isinstance(axes, int) else axes or range(rank)
        chosen = sorted({axis % rank for axis in listed}) if rank else []
        moved = self.move(x, chosen, list(range(rank - len(chosen), rank)))
        rows = self.reshape(moved, -1, math.prod(x.shape[axis] for axis in chosen))
        shape = [
            1 if axis in chosen else x.shape[axis]
            for axis in range(rank)
            if keep or axis not in chosen
        ]
        return self.add(Tensor(op, type, tuple(shape), (rows.id,)))

    def product(self, a: Any, b: Any) -> Any:
        """a @ b.mT, for operands with the same leading axes."""
        a, b = self.value(a), self.value(b)
        if a.type not in FLOATS or b.type not in FLOATS:
            raise UnsupportedError("multiplies matrices of integers")
        if a.is_fixed and not b.is_fixed:
            return self.move(self.product(b, a), -1, -2)
        rows, columns = (self.reshape(each, -1, *each.shape[-2:]) for each in (a, b))
        shape = (*rows.shape[:2], columns.shape[1])
        return self.reshape(
            self.add(Tensor("product", "float32", shape, (rows.id, columns.id))),
            *a.shape[:-1],
            b.shape[-2],
        )
