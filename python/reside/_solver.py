"""Iterative solvers, with the conventions of scipy.sparse.linalg."""

import numbers
import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._device import Device, as_device
from ._program import whole_number

Solved = tuple[NDArray[np.floating[Any]], int]


def _real(name: str, values: ArrayLike) -> NDArray[Any]:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def _entries(name: str, matrix: Any) -> tuple[int, NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Its size, and the rows, columns and values of its entries."""
    is_sparse = hasattr(matrix, "tocoo")
    if hasattr(matrix, "matvec"):
        raise TypeError(
            f"{name} must be a sparse matrix or an array, since a device can't call a "
            "LinearOperator. A program of your own can give reside::krylov::solve a lambda"
        )
    matrix = matrix.tocoo() if is_sparse else _real(name, matrix)
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"{name} must be a square matrix, and has the shape {matrix.shape}")
    size = matrix.shape[0]
    if not is_sparse:
        rows, columns = np.nonzero(matrix)
        return size, rows, columns, matrix[rows, columns]
    for indices in (matrix.row, matrix.col):
        if len(indices) != len(matrix.data) or ((indices < 0) | (indices >= size)).any():
            raise ValueError(f"{name}'s indices don't fit its shape and its values")
    return size, matrix.row, matrix.col, _real(name, matrix.data)


def _native_matrix(size: int, rows: Any, columns: Any, values: NDArray[Any]) -> tuple[Any, ...]:
    own_epsilon = float(np.finfo(values.dtype).eps) if values.dtype.kind == "f" else 0
    return (
        size,
        np.ascontiguousarray(rows, np.uint32),
        np.ascontiguousarray(columns, np.uint32),
        np.ascontiguousarray(values, np.float64),
        max(own_epsilon, sys.float_info.epsilon),
    )


class Solver:
    """A matrix on a device, for any number of right-hand sides.

    `method` is "cg", "bicgstab" or "gmres". `preconditioner` is "jacobi", "block_jacobi", "amg" or
    "none", or a matrix that approximates the inverse.
    """

    def __init__(
        self,
        A: Any,
        method: str = "cg",
        preconditioner: Any = "jacobi",
        *,
        restart: int = 30,
        device: Device | str = "auto",
    ) -> None:
        entries = _entries("A", A)
        self._size, self._dtype = entries[0], entries[3].dtype
        is_named = isinstance(preconditioner, str)
        self._inverse = None if is_named else _entries("M", preconditioner)
        if self._inverse is not None and self._inverse[0] != self._size:
            raise ValueError(f"M has {self._inverse[0]} rows, and A has {self._size}")
        #: Of the latest solve.
        self.iterations = 0
        self._handle = None
        if self._size != 0:
            self._handle = _native.Solver(
                as_device(device)._handle,
                _native_matrix(*entries),
                method,
                preconditioner if is_named else "none",
                None if self._inverse is None else _native_matrix(*self._inverse),
                whole_number("restart", restart, 32),
            )

    def update(self, A: Any) -> None:
        """Takes other values in the same pattern, and compiles nothing."""
        entries = _entries("A", A)
        if entries[0] != self._size:
            raise ValueError(f"A has {entries[0]} rows, and the solver's matrix {self._size}")
        if self._handle is not None:
            self._handle.update(_native_matrix(*entries))
        self._dtype = entries[3].dtype

    def _vector(self, name: str, values: ArrayLike) -> NDArray[np.float64]:
        array = _real(name, values)
        if array.shape not in ((self._size,), (self._size, 1)):
            raise ValueError(f"{name} has the shape {array.shape}, and A needs ({self._size},)")
        if not np.isfinite(array).all():
            raise ValueError(f"{name} has a value that is not finite")
        return array.astype(np.float64).ravel()

    def _start(self, x0: ArrayLike | None, b: NDArray[np.float64]) -> NDArray[np.float64]:
        if not (isinstance(x0, str) and x0 == "Mb"):
            return np.empty(0) if x0 is None else self._vector("x0", x0)
        if self._inverse is None:
            return b.copy()
        size, rows, columns, values = self._inverse
        return np.bincount(rows, values * b[columns], size).astype(np.float64)

    def solve(
        self,
        b: ArrayLike,
        x0: ArrayLike | None = None,
        *,
        rtol: float = 1e-5,
        atol: float = 0.0,
        maxiter: int | None = None,
    ) -> Solved:
        """As `cg`."""
        if not all(
            isinstance(each, numbers.Real) and float(each) >= 0
            for each in (np.asarray(rtol)[()], np.asarray(atol)[()])
        ):
            raise ValueError(f"rtol and atol must be numbers of 0 or more, not {rtol} and {atol}")
        most = 10 * self._size if maxiter is None else whole_number("maxiter", maxiter, 63)
        if maxiter == 0:
            raise ValueError("maxiter must be 1 or more")
        b = np.asarray(b)
        x = self._vector("b", b)
        start = self._start(x0, x)
        single = bool(np.result_type(self._dtype, b.dtype) == np.float32)
        info = 0
        if self._handle is not None:
            rtol = min(float(rtol), sys.float_info.max)
            info, self.iterations = self._handle.solve(x, start, rtol, float(atol), most, single)
        return x.astype(np.float32 if single else np.float64, copy=False), info


def _solver(A: Any, method: str, M: Any, callback: object, **options: Any) -> Solver:
    if callback is not None:
        raise ValueError(
            "callback is not supported, as the iterations never return to the host. A Solver "
            "counts them, and can go on from x0 after `maxiter`"
        )
    return Solver(A, method, "jacobi" if M is None else M, **options)


def cg(
    A: Any,
    b: ArrayLike,
    x0: ArrayLike | None = None,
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
    """
    return _solver(A, "cg", M, callback, device=device).solve(
        b, x0, rtol=rtol, atol=atol, maxiter=maxiter
    )


def bicgstab(
    A: Any,
    b: ArrayLike,
    x0: ArrayLike | None = None,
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
    b: ArrayLike,
    x0: ArrayLike | None = None,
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
    restart = min(restart, max(np.size(b), 1))
    cycles = 10 * max(np.size(b), 1) if maxiter is None else whole_number("maxiter", maxiter, 53)
    solver = _solver(A, "gmres", M, callback, restart=restart, device=device)
    x, info = solver.solve(b, x0, maxiter=cycles * max(restart, 1), **tolerances)
    return x, -(-info // restart) if info > 0 else info
