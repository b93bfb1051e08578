"""The rules for products, norms, reductions, convolutions and attention."""

import math
from typing import Any

import torch

from .network import FLOATS, Builder, UnsupportedError
from .rules import RULES, Rule, pad, rule

TRAINING = "acts differently in training mode: call the module's eval() first"


def _scaled(b: Builder, x: Any, factor: float) -> Any:
    return x if factor == 1 else b.apply("mul", x, factor)


def _affine(b: Builder, x: Any, gain: Any, bias: Any) -> Any:
    x = x if gain is None else b.apply("mul", x, gain)
    return x if bias is None else b.apply("add", x, bias)


@rule("mm", "bmm")
def _multiply(b: Builder, type: str, x: Any, y: Any) -> Any:
    return b.product(x, b.move(y, -1, -2))


@rule("addmm")
def _add_product(
    b: Builder, type: str, bias: Any, x: Any, y: Any, beta: float, alpha: float
) -> Any:
    return _affine(
        b,
        _scaled(b, _multiply(b, type, x, y), alpha),
        None,
        None if beta == 0 else _scaled(b, bias, beta),
    )


@rule("linear")
def _linear(b: Builder, type: str, x: Any, weight: Any, bias: Any) -> Any:
    rows = b.product(b.reshape(x, -1, x.shape[-1]), b.reshape(weight, -1, x.shape[-1]))
    return _affine(b, b.reshape(rows, *x.shape[:-1], *weight.shape[:-1]), None, bias)


@rule("native_layer_norm")
def _layer_norm(
    b: Builder, type: str, x: Any, shape: list[int], gain: Any, bias: Any, epsilon: float
) -> Any:
    return [_affine(b, b.normalise("standardise", x, len(shape), epsilon), gain, bias)]


@rule("rms_norm")
def _rms_norm(
    b: Builder, type: str, x: Any, shape: list[int], gain: Any, epsilon: float | None
) -> Any:
    epsilon = torch.finfo(torch.float32).eps if epsilon is None else epsilon
    return _affine(b, b.normalise("rms", x, len(shape), epsilon), gain, None)


def _by_channel(b: Builder, x: Any, *vectors: Any) -> list[Any]:
    return [
        None if each is None else b.reshape(each, -1, *[1] * (len(x.shape) - 2)) for each in vectors
    ]


@rule("native_group_norm")
def _group_norm(b: Builder, type: str, x: Any, gain: Any, bias: Any, *rest: Any) -> Any:
    groups = b.normalise("standardise", b.reshape(x, x.shape[0], rest[3], -1), 1, rest[4])
    return [_affine(b, b.reshape(groups, *x.shape), *_by_channel(b, x, gain, bias))]


@rule("_native_batch_norm_legit_no_training")
def _batch_norm(b: Builder, type: str, x: Any, *rest: Any) -> Any:
    gain, bias, mean, variance = _by_channel(b, x, *rest[:4])
    factor = b.apply("rsqrt", b.apply("add", variance, float(rest[5])))
    return [_affine(b, b.apply("mul", b.apply("sub", x, mean), factor), gain, bias)]


@rule("native_dropout")
def _dropout(b: Builder, type: str, x: Any, probability: float, training: bool | None) -> Any:
    if training is not False and probability != 0:
        raise UnsupportedError(TRAINING)
    return [x]


def _softmax(op: str) -> Rule:
    return lambda b, type, x, axis, _: b.move(b.normalise(op, b.move(x, axis, -1)), -1, axis)


def _reduction(op: str) -> Rule:
    return lambda b, type, x, axes=None, keep=False, *_: b.reduce(op, x, axes, keep, type)


def _extreme(op: str) -> Rule:
    def with_place(b: Builder, type: str, x: Any, axis: Any = None, keep: bool = False) -> Any:
        if hasattr(axis, "shape"):
            return b.apply(f"{op}imum", x, axis, type=type)
        value = b.reduce(op, x, axis, keep, type)
        return value if axis is None else [value, b.reduce(f"arg{op}", x, axis, keep, "int64")]

    return with_place


RULES |= {
    "_softmax": _softmax("softmax"),
    "_safe_softmax": _softmax("masked_softmax"),
    "_log_softmax": _softmax("log_softmax"),
}
RULES |= {name: _reduction(name) for name in ("argmax", "argmin")}
RULES |= {
    "amax": _reduction("max"),
    "amin": _reduction("min"),
    "max": _extreme("max"),
    "min": _extreme("min"),
}
RULES["any"] = lambda b, type, x, axes=None, keep=False: b.reduce(
    "max", b.cast(x, "bool"), axes, keep, type
)


@rule("sum")
def _sum(b: Builder, type: str, x: Any, axes: Any = None, keep: bool = False, *_: Any) -> Any:
    x = x if type in FLOATS and x.type in FLOATS else b.cast(x, type)
    return b.reduce("sum", x, axes if isinstance(axes, list) else None, keep, type)


@rule("mean")
def _mean(b: Builder, type: str, x: Any, *rest: Any) -> Any:
    total = _sum(b, type, x, *rest)
    return b.apply("div", total, x.size // total.size)


@rule("var")
def _variance(
    b: Builder, type: str, x: Any, axes: Any, correction: float | None, keep: bool
) -> Any:
    deviation = b.apply("sub", x, _mean(b, type, x, axes, True))
    total = _sum(b, type, b.apply("mul", deviation, deviation), axes, keep)
    return b.apply(
        "div", total, max(x.size // total.size - (1 if correction is None else correction), 0)
    )


@rule("linalg_vector_norm")
def _length(b: Builder, type: str, x: Any, order: float, axes: Any, keep: bool, *_: Any) -> Any:
    sizes = b.apply("abs", x)
    if math.isinf(order):
        return b.reduce("max" if order > 0 else "min", sizes, axes, keep, type)
    if order == 0:
        return _sum(b, type, b.apply("ne", x, 0), axes, keep)
    return RULES["pow"](
        b, type, _sum(b, type, RULES["pow"](b, type, sizes, order), axes, keep), 1 / order
    )


@rule("cumsum")
def _running_sum(b: Builder, type: str, x: Any, axis: int, *_: Any) -> Any:
    earlier = torch.ones(x.shape[axis], x.shape[axis], dtype=torch.bool).tril()
    rows = b.view(b.cast(x, type), lambda each: each.movedim(axis, -1).unsqueeze(-2))
    return b.move(
        b.reduce("sum", b.apply("where", earlier, rows, 0, type=type), -1, False, type), -1, axis
    )


def _windows(b: Builder, x: Any, fill: float, *geometry: list[int]) -> Any:
    """Adds an axis for each of the kernel's, from its extents, strides, paddings and dilations."""
    count = len(geometry[0])
    extents, strides, paddings, dilations = (list(each) * (count // len(each)) for each in geometry)
    x = pad(b, x.type, x, [n for n in reversed(paddings) for _ in range(2)], fill)

    def unfold(each: Any) -> Any:
        for extent, stride, dilation in zip(extents, strides, dilations, strict=True):
            each = each.unfold(-count, dilation * (extent - 1) + 1, stride)[..., ::dilation]
        return each

    return b.view(x, unfold)


@rule("convolution")
def _convolution(b: Builder, type: str, x: Any, weight: Any, bias: Any, *rest: Any) -> Any:
    strides, paddings, dilations, transposed, _, groups = rest
    if transposed:
        raise UnsupportedError("is transposed")
    count = len(weight.shape) - 2
    windows = _windows(b, b.value(x), 0, weight.shape[2:], strides, paddings, dilations)
    places = windows.shape[2 : 2 + count]
    # By group, then item and place, then channel and tap.
    rows = b.view(
        windows, lambda each: each.unflatten(1, (groups, -1)).movedim((1, 2), (0, 2 + count))
    )
    depth = math.prod(weight.shape[1:])
    y = b.product(b.reshape(rows, groups, -1, depth), b.reshape(weight, groups, -1, depth))
    y = _affine(b, y, None, None if bias is None else b.reshape(bias, groups, 1, -1))
    y = b.move(b.reshape(y, groups, x.shape[0], math.prod(places), -1), (0, 2), (1, 3))
    return b.reshape(y, x.shape[0], -1, *places)


def _pooled(b: Builder, op: str, x: Any, extents: list[int], strides: list[int], *rest: Any) -> Any:
    paddings, dilations, rounds_up = rest
    if rounds_up:
        raise UnsupportedError("has ceil_mode")
    windows = _windows(
        b,
        b.value(x),
        0 if op == "sum" else -math.inf,
        extents * (2 // len(extents)),
        strides or extents,
        paddings,
        dilations,
    )
    return b.reduce(op, windows, [-2, -1], False, "float32")


RULES["max_pool2d_with_indices"] = lambda b, type, *rest: [_pooled(b, "max", *rest)]


@rule("avg_pool2d")
def _average_pool(b: Builder, type: str, x: Any, *rest: Any) -> Any:
    total = _pooled(b, "sum", x, *rest[:3], [1], rest[3])
    ones = torch.ones(1, *x.shape[-2:])
    shares = torch.ops.aten.avg_pool2d(ones, *rest[:5], 1) / torch.ops.aten.avg_pool2d(ones, *rest)
    return b.apply("div", total, shares[0].round())


@rule("scaled_dot_product_attention")
def _attention(b: Builder, type: str, query: Any, key: Any, value: Any, *rest: Any) -> Any:
    mask, dropout, is_causal, scale, shares_heads = rest
    if dropout != 0:
        raise UnsupportedError(TRAINING)
    if shares_heads:
        times = query.shape[-3] // key.shape[-3]
        key, value = (
            b.reshape(
                b.view(x, lambda each: each.unsqueeze(-3).expand(*each.shape[:-2], times, -1, -1)),
                *x.shape[:-3],
                -1,
                *x.shape[-2:],
            )
            for x in (key, value)
        )
    batch = torch.broadcast_shapes(*(x.shape[:-2] for x in (query, key, value)))
    query, key, value = (b.expand(x, (*batch, *x.shape[-2:])) for x in (query, key, value))
    scores = _scaled(b, b.product(query, key), query.shape[-1] ** -0.5 if scale is None else scale)
    if is_causal:
        scores = b.apply(
            "where", torch.ones(scores.shape[-2:], dtype=torch.bool).tril(), scores, -math.inf
        )
    if mask is not None:
        is_flags = b.value(mask).type == "bool"
        scores = (
            b.apply("where", mask, scores, -math.inf) if is_flags else b.apply("add", scores, mask)
        )
    return b.product(b.normalise("masked_softmax", scores), b.move(value, -1, -2))


def _lstm_direction(b: Builder, x: Any, h: Any, c: Any, weights: list[Any], order: range) -> Any:
    """Every time step's output, and the last h and c."""
    biases = weights[2:4] if len(weights) >= 4 else [None, None]
    from_input = b.view(_linear(b, "", x, weights[0], biases[0]), torch.unbind)
    outputs = {}
    for time in order:
        gates = b.apply("add", from_input[time], _linear(b, "", h, weights[1], biases[1]))
        enter, stay, new, leave = b.view(gates, lambda each: each.chunk(4, -1))
        kept = b.apply("mul", b.apply("sigmoid", stay), c)
        c = b.apply("add", kept, b.apply("mul", b.apply("sigmoid", enter), b.apply("tanh", new)))
        h = b.apply("mul", b.apply("sigmoid", leave), b.apply("tanh", c))
        h = outputs[time] = _linear(b, "", h, weights[-1], None) if len(weights) % 2 else h
    return _stacked(b, [outputs[time] for time in sorted(order)]), h, c


def _stacked(b: Builder, parts: Any) -> Any:
    return b.concat([b.reshape(each, 1, *each.shape) for each in parts], 0, "float32")


@rule("lstm")
def _lstm(b: Builder, type: str, x: Any, state: list[Any], weights: list[Any], *rest: Any) -> Any:
    """PyTorch's own decomposition gives h and c an axis too many in some versions."""
    _, layers, dropout, training, both_ways, batch_first = rest
    if training and dropout != 0 and layers > 1:
        raise UnsupportedError(TRAINING)
    x = b.move(x, 0, 1) if batch_first else x
    h, c = (b.view(each, torch.unbind) for each in state)
    each, steps = len(weights) // len(h), range(x.shape[0])
    for layer in range(layers):
        outputs = []
        for way, order in enumerate((steps, steps[::-1]) if both_ways else (steps,)):
            i = layer * (1 + both_ways) + way
            y, h[i], c[i] = _lstm_direction(
                b, x, h[i], c[i], weights[i * each : (i + 1) * each], order
            )
            outputs.append(y)
        x = b.concat(outputs, 2, "float32")
    return [b.move(x, 0, 1) if batch_first else x, _stacked(b, h), _stacked(b, c)]
