"""Structs by value, and structured arrays."""

import ctypes
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pytest

import reside
from support import CELL

MIXED = np.dtype([("weight", "f4"), ("count", "i4")])
FIELDS = [
    ("mode", "u1"),
    ("gain", "f8"),
    ("corners", CELL, 2),
    ("on", "?"),
    ("steps", "i2", (2, 3)),
]
SETTINGS = np.dtype(FIELDS, align=True)
VALUES = (2, 1.5, [(1, 2), (3, 4)], True, [[5, 6, 7], [8, 9, 10]])


class Backwards(NamedTuple):
    v: float
    u: float


@dataclass
class Feed:
    v: float
    u: float


class CCell(ctypes.Structure):
    _fields_ = (("u", ctypes.c_float), ("v", ctypes.c_float))


@pytest.mark.parametrize(
    "feed",
    [
        (10, 2),
        [10.0, np.float64(2)],
        {"v": 2, "u": 10},
        Backwards(u=10, v=2),
        Feed(u=10, v=2),
        CCell(10, 2),
        10 + 2j,
        np.array([10, 2]),
        np.array((10, 2), CELL),
        np.array([(10, 2)], CELL)[0],
        np.array([10, 2], np.float32).tobytes(),
    ],
    ids=lambda feed: type(feed).__name__,
)
def test_by_value(cpu_arrays: reside.Mesh, feed: Any) -> None:
    field = np.array([[(1, 2)]], CELL)
    cpu_arrays.react(field, feed)
    assert field.tolist() == [[(12, 2)]]


def test_nested(arrays: reside.Mesh) -> None:
    out = arrays.device.allocate(3, SETTINGS)
    by_name = dict(zip(SETTINGS.names or (), VALUES, strict=True))
    by_name["corners"] = [{"u": 1, "v": 2}, np.array((3, 4), CELL)]
    for i, settings in enumerate([VALUES, by_name, np.array(VALUES, SETTINGS)]):
        arrays.store(settings, out[i:], mode=1)
    assert (out.download() == np.array((1, 3.0, *VALUES[2:]), SETTINGS)).all()
    assert arrays.look_up(119, range(-60, 60)).wait() == 59
    assert arrays.high_bits((77 << 4).to_bytes(4, "little")).wait() == 77


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        (VALUES[:4], TypeError, "has 4 items, and must be {u8 mode, f64 gain, {f32 u, f32 v}"),
        ((256, *VALUES[1:]), ValueError, "field mode that is 256, which doesn't fit u8"),
        ((*VALUES[:4], [[1, 2, 3], [4, 5, 0.5]]), TypeError, r"field steps\[1\]\[2\] that is 0.5"),
        ((2, 1, [(1, 2), {"u": 3}], True, 0), TypeError, r"corners\[1\] that lacks the field v"),
        ({"made": 1}, TypeError, "has the key 'made'"),
        (np.array(VALUES, FIELDS), TypeError, "it has 38 bytes, and must have 48"),
        (b"short", ValueError, "has 5 bytes"),
        (3, TypeError, "of the type int.*Pass a tuple"),
        ("hello", TypeError, "of the type str"),
    ],
)
def test_refuses_a_value(
    cpu_arrays: reside.Mesh, settings: Any, error: type[Exception], message: str
) -> None:
    with pytest.raises(error, match=f"argument 1 of the task store.*{message}"):
        cpu_arrays.store(settings, np.zeros(1, SETTINGS), 1)


def test_structured_arrays(arrays: reside.Mesh) -> None:
    lend: Any = np.array if arrays.device.id == "cpu" else arrays.device.upload
    assert arrays.weigh(lend([(0.5, 4), (1, -1)], MIXED)).wait() == 1
    assert arrays.weigh(lend([(2, 3)], "f4,i4")).wait() == 6
    outer = lend([[(9, (1, 2)), (8, (3, 4))]], [("tag", "i4"), ("cell", CELL)])
    arrays.react(outer["cell"].T[::-1], (10, 2))
    arrays.scale(outer["cell"]["v"], -1)
    assert np.asarray(outer).tolist() == [[(9, (12, -2)), (8, (14, -6))]]


def test_other_arrays_of_structs(cpu_arrays: reside.Mesh) -> None:
    items = np.array([(0.5, 4), (1, -1)], MIXED)
    assert cpu_arrays.weigh(items.view(np.uint8).reshape(2, 8)).wait() == 1
    assert cpu_arrays.weigh(items.view(np.recarray)).wait() == 1
    assert cpu_arrays.weigh(items[:0]).wait() == 0
    borrowed = cpu_arrays.device.borrow(items[::-1])
    assert (borrowed.dtype, borrowed.download().tolist()) == (MIXED, [(1, -1), (0.5, 4)])
    assert cpu_arrays.count_modes(np.ones(3, np.uint8)).wait() == 3
    waves = np.array([[1 + 2j]], np.complex64)
    cpu_arrays.react(waves, (10, 2))
    assert waves[0, 0] == 12 + 2j


@pytest.mark.parametrize(
    ("items", "error", "message"),
    [
        (np.ones((3, 1)), TypeError, "array of f64, and its elements must be {f32 weight, i32"),
        (np.ones((3, 2), np.float32), TypeError, "array of f32"),
        (np.ones(3, np.complex64), TypeError, "byte 4 it has f32, where the field count is i32"),
        (np.ones(3, "i4,f4"), TypeError, "byte 0 it has i32, where the field weight is f32"),
        (np.ones(3, "f4,i4,i4"), TypeError, "it has 12 bytes, and must have 8"),
        (np.ones(3, [("count", "f4"), ("weight", "i4")]), TypeError, "weight is at byte 4"),
        (np.ones(4, MIXED)[::2], ValueError, "not contiguous"),
        (np.ones(17, np.uint8)[1:].view(MIXED), ValueError, "misaligned"),
    ],
)
def test_refuses_an_array(
    cpu_arrays: reside.Mesh, items: Any, error: type[Exception], message: str
) -> None:
    with pytest.raises(error, match=f"argument 1 of the task weigh.*{message}"):
        cpu_arrays.weigh(items)


@pytest.mark.parametrize("dtype", [">f4,>i4", "O"])
def test_refuses_a_dtype(cpu_arrays: reside.Mesh, dtype: str) -> None:
    with pytest.raises(TypeError, match="no task takes"):
        cpu_arrays.weigh(np.zeros(1, [("only", dtype)]))
