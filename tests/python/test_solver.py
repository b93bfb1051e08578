"""reside.cg, against SciPy's."""

import os
import signal
import threading
from typing import Any

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg

import reside

SIZE = 144


def laplacian(size: int) -> Any:
    return scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(size, size))


A = scipy.sparse.kronsum(laplacian(12), laplacian(12)).tocsr()
B = np.random.default_rng(1).normal(size=SIZE)
norm = np.linalg.norm


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"rtol": 1e-11},
        {"rtol": 0, "atol": 1e-3},
        {"rtol": 1e-2, "atol": 1e-9},
        {"x0": np.linspace(-90, 90, SIZE), "rtol": 1e-7},
        {"maxiter": 5},
        {"x0": np.ones(SIZE), "maxiter": 3},
        {"rtol": 2},
    ],
    ids=lambda options: "-".join(options),
)
def test_stops_where_scipy_does(device: reside.Device, options: dict[str, Any]) -> None:
    """The diagonal is constant, so preconditioning changes no iterate."""
    expected, expected_info = scipy.sparse.linalg.cg(A, B, **options)
    x, info = reside.cg(A, B, **options, device=device)
    assert info == expected_info
    np.testing.assert_allclose(x, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    "matrix",
    [A.tocsc(), A.tolil(), scipy.sparse.coo_matrix(A), A.toarray(), A.astype(np.int32)],
    ids=["csc", "lil", "coo_matrix", "dense", "integers"],
)
def test_takes_any_format(matrix: Any) -> None:
    b = B.copy()
    x, info = reside.cg(matrix, b[:, None], device="cpu")
    assert (info, x.shape, x.dtype.name) == (0, (SIZE,), "float64")
    assert norm(B - A @ x) <= 1e-5 * norm(B)
    assert np.array_equal(b, B)


def test_corner_cases() -> None:
    solver = reside.Solver(A.astype(np.float32), device="cpu")
    assert solver.solve(B.astype(np.float32))[0].dtype == np.float32
    x, info = solver.solve(np.zeros(SIZE), x0=B)
    assert (info, set(x)) == (0, {0})
    x, info = solver.solve(A @ np.ones(SIZE), x0=np.ones(SIZE))
    assert (info, set(x)) == (0, {1})
    x, info = solver.solve(B * 1e-200, x0=B * 1e-200, rtol=1e-9)
    assert info == 0
    assert norm(B - A @ (x * 1e200)) <= 1e-9 * norm(B)
    assert solver.solve(B, rtol=0)[1] > 0


def test_reports_a_breakdown() -> None:
    indefinite = A - 1.5 * scipy.sparse.eye_array(SIZE)
    assert reside.cg(indefinite, B, device="cpu")[1] == -1


@pytest.mark.parametrize(
    ("matrix", "b", "options", "error", "message"),
    [
        (A[:5], B, {}, ValueError, "square"),
        (A, B[1:], {}, ValueError, r"b has the shape \(143,\)"),
        (A, B, {"x0": B[1:]}, ValueError, "x0 has the shape"),
        (A, B * np.nan, {}, ValueError, "not finite"),
        (A * 1j, B, {}, TypeError, "real numbers"),
        (scipy.sparse.linalg.aslinearoperator(A), B, {}, TypeError, "LinearOperator"),
        (scipy.sparse.triu(A), B, {}, reside.Error, "not symmetric"),
        (-A, B, {}, reside.Error, "not positive definite"),
        (A, B, {"rtol": -1}, ValueError, "rtol"),
        (A, B, {"maxiter": 0}, ValueError, "maxiter"),
        (A, B, {"M": A}, ValueError, "M is not supported"),
        (A, B, {"callback": print}, ValueError, "callback is not supported"),
    ],
)
def test_refuses(
    matrix: Any, b: Any, options: dict[str, Any], error: type[Exception], message: str
) -> None:
    with pytest.raises(error, match=message):
        reside.cg(matrix, b, **options, device="cpu")


def test_ctrl_c_ends_a_solve_and_the_solver_goes_on() -> None:
    size = 100_000
    solver = reside.Solver(laplacian(size), device="cpu")
    easy = np.resize([1.0, -1.0], size)
    before, _ = solver.solve(easy, rtol=1e-2)
    threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        solver.solve(np.ones(size), rtol=1e-2)
    assert np.array_equal(solver.solve(easy, rtol=1e-2)[0], before)
