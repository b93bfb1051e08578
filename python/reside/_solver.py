"""Conjugate gradients, with the conventions of scipy.sparse.linalg.cg."""

import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._device import Device, as_device
from ._program import whole_number


def _real(name: str, values: ArrayLike) -> NDArray[Any]:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return array


def _entries(matrix: Any) -> tuple[int, NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Its size, and the rows, columns and values of its entries."""
    is_sparse = hasattr(matrix, "tocoo")
    if hasattr(matrix, "matvec"):
        raise TypeError("A must be a sparse matrix or an array: a LinearOperator has no entries")
    matrix = matrix.tocoo() if is_sparse else _real("A", matrix)
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"A must be a square matrix, and has the shape {matrix.shape}")
    size = matrix.shape[0]
    if not is_sparse:
        rows, columns = np.nonzero(matrix)
        return size, rows, columns, matrix[rows, columns]
    for indices in (matrix.row, matrix.col):
        if len(indices) != len(matrix.data) or ((indices < 0) | (indices >= size)).any():
            raise ValueError("A's indices don't fit its shape and its values")
    return size, matrix.row, matrix.col, _real("A", matrix.data)


def _epsilon(dtype: np.dtype[Any]) -> float:
    """Of values of this type, once they are float64."""
    return max(float(np.finfo(dtype).eps) if dtype.kind == "f" else 0, sys.float_info.epsilon)


class Solver:
    """A symmetric positive definite matrix on a device, for any number of right-hand sides."""

    def __init__(self, A: Any, *, device: Device | str = "auto") -> None:
        self._size, rows, columns, values = _entries(A)
        self._dtype = values.dtype
        self._handle = _native.Solver(
            as_device(device)._handle,
            self._size,
            np.ascontiguousarray(rows, np.uint32),
            np.ascontiguousarray(columns, np.uint32),
            np.ascontiguousarray(values, np.float64),
            _epsilon(values.dtype),
        )

    def _vector(self, name: str, values: ArrayLike) -> NDArray[np.float64]:
        array = _real(name, values)
        if array.shape not in ((self._size,), (self._size, 1)):
            raise ValueError(f"{name} has the shape {array.shape}, and A needs ({self._size},)")
        if not np.isfinite(array).all():
            raise ValueError(f"{name} has a value that is not finite")
        return array.astype(np.float64).ravel()

    def solve(
        self,
        b: ArrayLike,
        x0: ArrayLike | None = None,
        *,
        rtol: float = 1e-5,
        atol: float = 0.0,
        maxiter: int | None = None,
    ) -> tuple[NDArray[np.floating[Any]], int]:
        """As `cg`."""
        if not (rtol >= 0 and atol >= 0):
            raise ValueError(f"rtol and atol must be 0 or more, not {rtol} and {atol}")
        maxiter = 10 * self._size if maxiter is None else whole_number("maxiter", maxiter, 63)
        if maxiter == 0:
            raise ValueError("maxiter must be 1 or more")
        b = np.asarray(b)
        x = self._vector("b", b)
        start = np.empty(0) if x0 is None else self._vector("x0", x0)
        single = bool(np.result_type(self._dtype, b.dtype) == np.float32)
        rtol = min(float(rtol), sys.float_info.max)
        info = self._handle.solve(x, start, rtol, float(atol), maxiter, single)
        return x.astype(np.float32 if single else np.float64, copy=False), info


def cg(
    A: Any,
    b: ArrayLike,
    x0: ArrayLike | None = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: None = None,
    callback: None = None,
    device: Device | str = "auto",
) -> tuple[NDArray[np.floating[Any]], int]:
    """Solves A x = b until `norm(b - A @ x) <= max(rtol * norm(b), atol)`, and returns (x, info).

    `info` is 0 only if this x, in its dtype, meets that. Otherwise it is the number of iterations,
    or -1 if they broke down or x is beyond the dtype's range.
    """
    if M is not None:
        raise ValueError("M is not supported: the preconditioner is always A's diagonal")
    if callback is not None:
        raise ValueError("callback is not supported: the iterations never return to the host")
    return Solver(A, device=device).solve(b, x0, rtol=rtol, atol=atol, maxiter=maxiter)
