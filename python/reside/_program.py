"""A program, before it is loaded."""

import operator
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from . import _native

Number: TypeAlias = "bool | int | float | np.bool_ | np.integer[Any] | np.floating[Any]"
_COUNTERS = 4


def whole_number(name: str, value: int, bits: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} must be an integer, not {value!r}") from None
    if not 0 <= number < 1 << bits:
        raise ValueError(f"{name} can't be {number}")
    return number


def _read(source: str | os.PathLike[str]) -> _native.Program:
    if isinstance(source, str) and "\n" in source:
        is_c = "mesh/rt.h" in source and "reside/program.hpp" not in source
        return _native.Program.from_source("program.c" if is_c else "program.cpp", source)
    return _native.Program.open(os.fsencode(source))


class Program:
    """A folder, or source text, which is any string with a line break.

    `debug` and `trace` are for debugging. The other keywords override those of program.toml.
    """

    def __init__(
        self,
        source: str | os.PathLike[str],
        /,
        *,
        nodes: int | Literal["fit"] | None = None,
        warps: int | None = None,
        view_bytes: int | None = None,
        shared_bytes: int | None = None,
        kept_bytes: int | None = None,
        scratch_bytes: int | None = None,
        param: int | None = None,
        float: Literal["ieee", "ftz"] | None = None,
        counters: Sequence[str] | None = None,
        constants: Mapping[str, Number] | None = None,
        debug: bool = False,
        trace: bool = False,
    ) -> None:
        self._handle = _read(source)
        self._handle.set_debugging(bool(debug), bool(trace))
        manifest = self._handle.manifest
        if nodes is not None:
            manifest.nodes = None if nodes == "fit" else whole_number("nodes", nodes, 32)
        for key, value, bits in (
            ("warps", warps, 32),
            ("view_bytes", view_bytes, 64),
            ("shared_bytes", shared_bytes, 64),
            ("kept_bytes", kept_bytes, 64),
            ("scratch_bytes", scratch_bytes, 64),
            ("param", param, 32),
        ):
            if value is not None:
                setattr(manifest, key, whole_number(key, value, bits))
        if float is not None:
            if float not in ("ieee", "ftz"):
                raise ValueError(f'float must be "ieee" or "ftz", not {float!r}')
            manifest.set_ftz(float == "ftz")
        if counters is not None:
            if isinstance(counters, str) or len(counters) > _COUNTERS:
                raise ValueError(f"counters must be a list of up to {_COUNTERS} names")
            manifest.counters = [*counters, *[""] * (_COUNTERS - len(counters))]
        manifest.add_constants(dict(constants or {}))

    def build(self, target: str, /, **constants: Number) -> dict[str, str]:
        """Compiles into the cache, for "cpu" or such as "sm_90", with no need of a GPU.

        Returns each task's signature, by name.
        """
        return self._handle.build(target, constants)

    def __repr__(self) -> str:
        return f"<reside.Program {self._handle.manifest.name}>"


ProgramLike: TypeAlias = Program | str | os.PathLike[str]


def native_program(program: ProgramLike) -> _native.Program:
    return program._handle if isinstance(program, Program) else _read(program)
