"""How ATen's operations become a network's: those that move elements, and element-wise ones.

A rule takes the builder, the type of the operation's result, and its arguments in the order of its
schema, with their defaults.
"""

import math
from collections.abc import Callable
from typing import Any

import torch

from .network import FLOATS, Builder, UnsupportedError

Rule = Callable[..., Any]
RULES: dict[str, Rule] = {}

#: PyTorch's own function on a tensor with no data gives their strides.
VIEWS = """alias diagonal expand permute select slice split split_with_sizes squeeze t
    transpose unbind unfold unsqueeze view _unsafe_view""".split()  # noqa: SIM905

_SAME_NAME = """abs acos asin atan atan2 atanh ceil cos cosh eq erf exp expm1 floor ge gt le log
    log10 log1p log2 lt maximum minimum mul ne neg relu rsqrt sigmoid silu sin sinh sqrt tan tanh
    trunc where""".split()  # noqa: SIM905
_ROUNDINGS = ("ceil", "floor", "round", "trunc")


def rule(*names: str) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


def _function(op: str) -> Rule:
    def apply(b: Builder, type: str, *operands: Any) -> Any:
        return (
            operands[0]
            if op in _ROUNDINGS and type not in FLOATS
            else b.apply(op, *operands, type=type)
        )

    return apply


def _logical(op: str) -> Rule:
    return lambda b, type, x, y: b.apply(op, b.cast(x, "bool"), b.cast(y, "bool"), type=type)


RULES |= {name: _function(name) for name in _SAME_NAME}
RULES |= {f"bitwise_{name}": _function(name) for name in ("and", "or", "xor")}
RULES |= {f"logical_{name}": _logical(name) for name in ("and", "or", "xor")}
RULES |= {
    "clone": lambda b, type, x, *_: x,
    "detach": lambda b, type, x: x,
    "copy": lambda b, type, x, source, *_: b.expand(_converted(b, type, source), x.shape),
    "cat": lambda b, type, parts, axis: b.concat(parts, axis, type),
    "embedding": lambda b, type, table, rows, *_: b.take(table, rows),
    "index_select": lambda b, type, x, axis, rows: b.move(
        b.take(b.move(x, axis, 0), b.reshape(rows, -1)), 0, axis
    ),
    "logical_not": lambda b, type, x: b.apply("eq", x, 0, type=type),
    "bitwise_not": lambda b, type, x: b.apply("xor", x, 1 if type == "bool" else -1, type=type),
    "isnan": lambda b, type, x: b.apply("ne", x, x, type=type),
    "isinf": lambda b, type, x: b.apply("eq", b.apply("abs", x), math.inf, type=type),
    "reciprocal": lambda b, type, x: b.apply("div", 1.0, x, type=type),
    "gelu": lambda b, type, x, form: b.apply(
        "gelu" if form == "none" else "gelu_tanh", x, type=type
    ),
    "hardtanh": lambda b, type, x, low, high: _clamp(b, type, x, low, high),
    "leaky_relu": lambda b, type, x, slope: b.apply(
        "where", b.apply("gt", x, 0), x, b.apply("mul", x, slope), type=type
    ),
    "sign": lambda b, type, x: b.apply("sub", b.apply("gt", x, 0), b.apply("lt", x, 0), type=type),
    "remainder": lambda b, type, x, y: b.apply(
        "remainder" if type in FLOATS else "modulo", x, y, type=type
    ),
}


@rule("_to_copy")
def _converted(b: Builder, type: str, x: Any, *_: Any) -> Any:
    x = b.value(x)
    narrowing = {"bfloat16": "round_to_bf16", "float16": "round_to_f16"}.get(type)
    return b.apply(narrowing, x, type=type) if narrowing and x.type != type else b.cast(x, type)


def _sum_or_difference(op: str) -> Rule:
    return lambda b, type, x, y, alpha: b.apply(
        op, x, y if alpha == 1 else b.apply("mul", y, alpha, type=type), type=type
    )


RULES |= {name: _sum_or_difference(name) for name in ("add", "sub")}


@rule("round")
def _round(b: Builder, type: str, x: Any, decimals: int = 0) -> Any:
    if decimals != 0:
        raise UnsupportedError("rounds to decimals")
    return _function("round")(b, type, x)


@rule("div")
def _divide(b: Builder, type: str, x: Any, y: Any, rounding: str | None = None) -> Any:
    if rounding is None:
        return b.apply("div", x, y, type=type)
    if type in FLOATS:
        if rounding == "trunc":
            return b.apply("trunc", b.apply("div", x, y), type=type)
        return b.apply(
            "round", b.apply("div", b.apply("sub", x, b.apply("remainder", x, y)), y), type=type
        )
    if rounding == "floor":
        x = b.apply("sub", x, b.apply("modulo", x, y, type="int64"), type="int64")
    return b.apply("quotient", x, y, type=type)


@rule("fmod")
def _fmod(b: Builder, type: str, x: Any, y: Any) -> Any:
    if type in FLOATS:
        return b.apply("fmod", x, y, type=type)
    return b.apply(
        "sub", x, b.apply("mul", b.apply("quotient", x, y, type=type), y, type=type), type=type
    )


@rule("pow")
def _power(b: Builder, type: str, x: Any, y: Any) -> Any:
    if isinstance(y, int | float) and y in (1, 2, 3, 4):
        result = b.cast(x, type)
        for _ in range(int(y) - 1):
            result = b.apply("mul", result, x, type=type)
        return result
    if type not in FLOATS:
        raise UnsupportedError("raises integers to a power other than 1 to 4")
    return (
        b.apply("sqrt", x, type=type)
        if isinstance(y, float) and y == 0.5
        else b.apply("pow", x, y, type=type)
    )


@rule("clamp")
def _clamp(b: Builder, type: str, x: Any, low: Any, high: Any) -> Any:
    x = x if low is None else b.apply("maximum", x, low, type=type)
    return x if high is None else b.apply("minimum", x, high, type=type)


@rule("elu")
def _elu(b: Builder, type: str, x: Any, alpha: float, scale: float, inner: float) -> Any:
    below = b.apply("mul", b.apply("expm1", b.apply("mul", x, inner)), alpha * scale)
    return b.apply("where", b.apply("gt", x, 0), b.apply("mul", x, scale), below, type=type)


@rule("flip")
def _flip(b: Builder, type: str, x: Any, axes: list[int]) -> Any:
    strides, offset = list(torch.empty(x.shape, device="meta").stride()), 0
    for axis in axes if strides else ():
        offset += strides[axis] * (x.shape[axis] - 1)
        strides[axis] *= -1
    return b.strided(x, x.shape, offset, strides)


@rule("repeat")
def _repeat(b: Builder, type: str, x: Any, times: list[int]) -> Any:
    shape = (1,) * (len(times) - len(x.shape)) + x.shape
    pairs = list(zip(times, shape, strict=True))
    spread = b.expand(
        b.reshape(x, *(n for extent in shape for n in (1, extent))),
        [n for pair in pairs for n in pair],
    )
    return b.reshape(spread, *map(math.prod, pairs))


@rule("constant_pad_nd")
def pad(b: Builder, type: str, x: Any, amounts: list[int], fill: Any) -> Any:
    for i in range(len(amounts) // 2):
        axis, (before, after) = len(x.shape) - 1 - i, amounts[2 * i : 2 * i + 2]
        kept = (axis, max(-before, 0), x.shape[axis] + min(before, 0) + min(after, 0))
        sides = [
            torch.full(
                (*x.shape[:axis], max(n, 0), *x.shape[axis + 1 :]), fill, dtype=getattr(torch, type)
            )
            for n in (before, after)
        ]
        x = b.concat(
            [sides[0], b.view(x, lambda each, kept=kept: each.narrow(*kept)), sides[1]], axis, type
        )
    return x


@rule("slice_scatter")
def _slice_scatter(b: Builder, type: str, x: Any, part: Any, axis: int, *bounds: Any) -> Any:
    places = torch.arange(x.shape[axis])
    places[slice(*bounds)] = x.shape[axis] + torch.arange(part.shape[axis])
    return RULES["index_select"](b, type, b.concat([x, part], axis, type), axis, places)


@rule("select_scatter")
def _select_scatter(b: Builder, type: str, x: Any, part: Any, axis: int, index: int) -> Any:
    first = index % x.shape[axis]
    return _slice_scatter(
        b, type, x, b.view(part, lambda each: each.unsqueeze(axis)), axis, first, first + 1
    )


def _within(b: Builder, index: Any, extent: int, wraps: bool) -> Any:
    """Looking it up checks its range."""
    if wraps:
        index = b.apply(
            "where",
            b.apply("lt", index, 0),
            b.apply("add", index, extent, type="int64"),
            index,
            type="int64",
        )
    return b.take(torch.arange(extent), index)


@rule("gather")
def _gather(b: Builder, type: str, x: Any, axis: int, index: Any, *_: Any) -> Any:
    strides = list(torch.empty(x.shape, device="meta").stride())
    step, strides[axis] = strides[axis], 0
    others = torch.arange(math.prod(x.shape)).as_strided(index.shape, strides)
    along = b.apply("mul", _within(b, index, x.shape[axis], False), step, type="int64")
    return b.take(b.reshape(x, -1), b.apply("add", along, others, type="int64"))


@rule("index")
def _index(b: Builder, type: str, x: Any, indices: list[Any]) -> Any:
    axes = [axis for axis, each in enumerate(indices) if each is not None]
    rows: Any = 0
    for axis in axes:
        if b.value(indices[axis]).type in ("bool", "uint8"):
            raise UnsupportedError("takes a mask, so its shape isn't static")
        own = _within(b, indices[axis], x.shape[axis], True)
        rows = b.apply("add", b.apply("mul", rows, x.shape[axis], type="int64"), own, type="int64")
    moved = b.move(x, axes, list(range(len(axes))))
    taken = b.take(b.reshape(moved, -1, *moved.shape[len(axes) :]), rows)
    # Neighbouring indices leave their axes in their place, and others at the front.
    first = axes[0] if axes[-1] - axes[0] < len(axes) else 0
    return b.move(taken, list(range(len(rows.shape))), list(range(first, first + len(rows.shape))))
