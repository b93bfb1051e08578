"""Iterative solvers, with the conventions of scipy.sparse.linalg."""

import numbers
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._device import Device, as_device
from ._program import whole_number
from ._ranks import Communicator, together
from ._sparse import (
    Matrix,
    as_buffer,
    empty_like,
    host_entries,
    is_on_device,
    native_entries,
    read_matrix,
    read_rows,
    real,
)

Solved = tuple[Any, int]  # x is of b's kind.
_Summary = tuple[int, int, list[float]]  # `info`, the iterations and the residuals.
_NOTHING: _Summary = (0, 0, [])


class Solver:
    """A matrix on a device, for any number of right-hand sides.

    `method` is "cg", "bicgstab" or "gmres". `preconditioner` is "jacobi", "block_jacobi", "amg" or
    "none", or a matrix that approximates the inverse. With `history`, each solve fills `residuals`.
    With `ranks`, A, b and x are this rank's rows, and all ranks make each call.
    """

    def __init__(
        self,
        A: Any,
        method: str = "cg",
        preconditioner: Any = "jacobi",
        *,
        restart: int = 30,
        history: bool = False,
        device: Device | str = "auto",
        ranks: Communicator | None = None,
    ) -> None:
        self._ranks = ranks
        is_named = isinstance(preconditioner, str)
        with together(ranks):
            self._device = (
                ranks.device(device) if ranks and isinstance(device, str) else as_device(device)
            )
            self._inverse = None if is_named else host_entries("M", preconditioner)
            restart = whole_number("restart", restart, 32)
        (self._size, self._dtype, matrix), self._total = self._read(A)
        if self._inverse is not None and self._inverse[0] != self._total:
            raise ValueError(f"M has {self._inverse[0]} rows, and A has {self._total}")
        #: Of the latest solve, or of its longest column.
        self.iterations = 0
        self.residuals: NDArray[np.float64] = np.empty(0)
        self._handle = None
        if self._total != 0:
            self._handle = _native.Solver(
                self._device._handle,
                matrix,
                method,
                preconditioner if is_named else "none",
                None if self._inverse is None else native_entries(*self._inverse),
                restart,
                bool(history),
                ranks._handle if ranks else None,
            )

    def _read(self, A: Any) -> tuple[Matrix, int]:
        """The matrix, and the count of all ranks' rows."""
        if self._ranks is None:
            matrix = read_matrix(A, self._device)
            return matrix, matrix.size
        with together(self._ranks):
            matrix, columns = read_rows(A, Device("cpu"))
        total = sum(self._ranks._handle.gather(max(matrix.size, 0)))
        with together(self._ranks):
            if columns not in (None, total):
                raise ValueError(f"A has {columns} columns, and the ranks {total} rows together")
        return matrix, total

    def update(self, A: Any) -> None:
        """Takes other values in the same pattern, and compiles nothing."""
        (size, dtype, matrix), _ = self._read(A)
        with together(self._ranks):
            if size != self._size:
                raise ValueError(f"A has {size} rows, and the solver's matrix {self._size}")
        if self._handle is not None:
            self._handle.update(matrix)
        self._dtype = dtype

    def _columns(self, name: str, values: Any, on_device: bool) -> Any:
        """An array or a Buffer, of two axes."""
        if on_device and not is_on_device(values):
            values = real(name, values).astype(np.float64)
        array = as_buffer(name, values, self._device) if on_device else real(name, values)
        if array.ndim not in (1, 2) or array.shape[0] != self._size:
            raise ValueError(f"{name} has the shape {array.shape}, and A needs ({self._size},)")
        if not on_device and not np.isfinite(array).all():
            raise ValueError(f"{name} has a value that is not finite")
        return array[:, None] if array.ndim == 1 else array

    def _starts(self, x0: Any, b: Any, on_device: bool) -> Any:
        if isinstance(x0, str) and x0 == "Mb":
            if self._inverse is None:
                return b
            size, rows, columns, values = self._inverse
            sides = np.asarray(b, np.float64).T
            x0 = np.array([np.bincount(rows, values * each[columns], size) for each in sides]).T
        starts = self._columns("x0", x0, on_device)
        if starts.shape != b.shape:
            raise ValueError(f"x0 has the shape {starts.shape}, and b has {b.shape}")
        return starts

    def solve(
        self,
        b: Any,
        x0: Any = None,
        *,
        rtol: float = 1e-5,
        atol: float = 0.0,
        maxiter: int | None = None,
    ) -> Solved:
        """As `cg`."""
        with together(self._ranks):
            if not all(
                isinstance(each, numbers.Real) and float(each) >= 0
                for each in (np.asarray(rtol)[()], np.asarray(atol)[()])
            ):
                raise ValueError(
                    f"rtol and atol must be numbers of 0 or more, not {rtol} and {atol}"
                )
            most = 10 * self._total if maxiter is None else whole_number("maxiter", maxiter, 63)
            if maxiter == 0:
                raise ValueError("maxiter must be 1 or more")
            on_device = is_on_device(b)
            if on_device and self._ranks:
                raise TypeError("with ranks, b must be on the host")
            sides = self._columns("b", b, on_device)
            starts = None if x0 is None else self._starts(x0, sides, on_device)
        if self._ranks and len(set(self._ranks._handle.gather(sides.shape[1]))) != 1:
            raise ValueError("b must have the same number of columns on all ranks")
        single = bool(np.result_type(self._dtype, sides.dtype) == np.float32)
        limits = _native.Limits(min(float(rtol), sys.float_info.max), most, float(atol), single)
        shape = (self._size,) if sides.shape[1] == 1 else sides.shape
        dtype = "float32" if single else "float64"
        x = empty_like(b, shape, dtype, self._device) if on_device else np.empty(shape, dtype)
        found = (as_buffer("x", x, self._device) if on_device else x).reshape(sides.shape)
        summaries = [
            self._solve_one(
                found[:, k], sides[:, k], None if starts is None else starts[:, k], limits
            )
            for k in range(sides.shape[1])
        ]
        _, self.iterations, history = max(summaries, key=lambda each: each[1], default=_NOTHING)
        self.residuals = np.array(history, np.float64)
        return x, next((info for info, _, _ in summaries if info != 0), 0)

    def _solve_one(self, x: Any, b: Any, start: Any, limits: _native.Limits) -> _Summary:
        if self._handle is None:
            return _NOTHING
        if not isinstance(x, np.ndarray):
            return self._handle.solve_into(x, b, start, limits)
        found = np.array(b, np.float64)
        begun = np.ascontiguousarray(() if start is None else start, np.float64)
        summary = self._handle.solve(found, begun, limits)
        x[:] = found
        return summary


def _solver(A: Any, method: str, M: Any, callback: object, **options: Any) -> Solver:
    if callback is not None:
        raise ValueError(
            "callback is not supported, as the iterations never return to the host. A Solver "
            "counts them, and can go on from x0 after `maxiter`"
        )
    return Solver(A, method, "jacobi" if M is None else M, **options)


def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: None = None,
    device: Device | str = "auto",
) -> Solved:
    """Solves A x = b until `norm(b - A @ x) <= max(rtol * norm(b), atol)`, and returns (x, info).

    `info` is 0 only if this x, in its dtype, meets that. Otherwise it is the number of iterations,
    or -1 if they broke down or x is beyond the dtype's range. `M` is a Solver's preconditioner.
    `b` may have a column for each right-hand side, and `info` is then the first that is not 0.
    """
    return _solver(A, "cg", M, callback, device=device).solve(
        b, x0, rtol=rtol, atol=atol, maxiter=maxiter
    )


def bicgstab(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    M: Any = None,
    callback: None = None,
    device: Device | str = "auto",
    **limits: Any,
) -> Solved:
    """As `cg`, for any square matrix."""
    return _solver(A, "bicgstab", M, callback, device=device).solve(b, x0, **limits)


def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: None = None,
    callback_type: str | None = None,
    device: Device | str = "auto",
    **tolerances: Any,
) -> Solved:
    """As `cg`, for any square matrix. `maxiter` counts cycles of `restart`, by default 20."""
    restart = 20 if restart is None else whole_number("restart", restart, 32)
    size = max(np.shape(b)[0] if np.shape(b) else 0, 1)
    restart = min(restart, size)
    cycles = 10 * size if maxiter is None else whole_number("maxiter", maxiter, 53)
    solver = _solver(A, "gmres", M, callback, restart=restart, device=device)
    x, info = solver.solve(b, x0, maxiter=cycles * max(restart, 1), **tolerances)
    return x, -(-info // restart) if info > 0 else info
