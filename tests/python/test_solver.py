"""reside.cg, against SciPy's."""

import math
import os
import signal
import threading
from fractions import Fraction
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


def exact_residual(matrix: Any, b: Any, x: Any) -> float:
    """norm(b - matrix @ x) / norm(b), in fractions."""
    entries = scipy.sparse.coo_array(matrix)
    left = [Fraction(float(value)) for value in b]
    size = sum(value**2 for value in left)
    for row, column, value in zip(entries.row, entries.col, entries.data, strict=True):
        left[row] -= Fraction(float(value)) * Fraction(float(x[column]))
    return math.sqrt(sum(value**2 for value in left) / size)


@pytest.mark.parametrize("start", [1e-20, 1e-12, 1e-5, 1, 1e308])
def test_converges_from_a_start_that_is_far_off(start: float) -> None:
    x, info = reside.cg(2 * np.eye(2), np.full(2, 1e-20), x0=np.full(2, start), device="cpu")
    assert info == 0
    np.testing.assert_allclose(x, 5e-21, rtol=1e-5)
    x, info = reside.cg(A, B * 1e-20, x0=np.full(SIZE, start), rtol=1e-9, device="cpu")
    assert info == 0
    assert exact_residual(A, B * 1e-20, x) <= 1e-9


@pytest.mark.parametrize(
    ("dtype", "size", "reachable"), [("f4", 1000, 1e-2), ("f4", 30, 1e-5), ("f8", 30, 1e-13)]
)
def test_info_is_0_only_if_the_returned_x_meets_the_tolerance(
    dtype: str, size: int, reachable: float
) -> None:
    matrix = laplacian(size).astype(dtype)
    b = np.full(size, 0.1, dtype)
    solver = reside.Solver(matrix, device="cpu")
    for rtol in (reachable * 10, reachable, reachable / 10, reachable / 1000, 0):
        x, info = solver.solve(b, rtol=rtol)
        assert x.dtype == dtype
        assert info >= 0
        assert (info == 0) == (exact_residual(matrix, b, x) <= rtol)
        assert info == 0 or rtol < reachable


@pytest.mark.parametrize(
    ("dtype", "a", "b"),
    [("f4", 1e-30, 1e30), ("f4", 1e30, 1e-30), ("f8", 1e300, 1e-300), ("f8", 1e-300, 1e300)],
)
def test_an_x_beyond_its_type_has_not_converged(dtype: str, a: float, b: float) -> None:
    assert reside.cg(np.array([[a]], dtype), np.array([b], dtype), device="cpu")[1] == -1


def test_tolerances_hold_at_the_ends_of_the_range() -> None:
    solver = reside.Solver(np.eye(2), device="cpu")
    b = np.array([1e308, 1e-300])
    for atol in (1e-305, 0):
        x, info = solver.solve(b, rtol=0, atol=atol)
        assert info == 0
        assert np.abs(x - b).max() <= atol
    x, info = solver.solve(np.full(2, 1.7e308), x0=np.full(2, -1.7e308), atol=1)
    assert (info, set(x)) == (0, {1.7e308})


def nearly_symmetric() -> list[Any]:
    factor = np.random.default_rng(2).normal(size=(40, 40))
    return [
        np.array([[2, 1], [1.0000001, 2]], np.float32),
        np.linalg.inv(factor.T @ factor),
        np.array([[4, 1e-17], [-2e-17, 4]]),
        np.array([[1e20, 1e-7], [0, 1]]),
    ]


@pytest.mark.parametrize("matrix", nearly_symmetric())
def test_takes_triangles_that_differ_by_rounding(matrix: Any) -> None:
    b = np.ones(len(matrix), matrix.dtype)
    x, info = reside.cg(matrix, b, device="cpu")
    assert info == 0
    assert exact_residual(matrix, b, x) <= 1e-5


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
        (np.array([[2, 1], [1.0000001, 2]]), B[:2], {}, reside.Error, "not symmetric"),
        (np.array([[2, 1], [1.01, 2]], "f4"), B[:2], {}, reside.Error, "not symmetric"),
        (np.array([[2, 1], [0, 2]]) * 1e-200, B[:2], {}, reside.Error, "not symmetric"),
        (-A, B, {}, reside.Error, "not positive definite"),
        (A, B, {"rtol": -1}, ValueError, "rtol"),
        (A, B, {"maxiter": 0}, ValueError, "maxiter"),
        (A, B, {"M": np.eye(3)}, ValueError, "M has 3 rows"),
        (A, B, {"M": "ilu"}, ValueError, "block_jacobi"),
        (A, B, {"atol": "legacy"}, ValueError, "atol"),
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


@pytest.mark.parametrize("name", ["cg", "bicgstab", "gmres"])
def test_takes_scipys_arguments(name: str, device: reside.Device) -> None:
    solve = getattr(reside, name)
    matrix = A if name == "cg" else A + 0.3 * scipy.sparse.eye_array(SIZE, k=1)
    exact = np.linalg.inv(matrix.toarray())
    x, info = solve(matrix, B, rtol=1e-10, M=exact, maxiter=1, device=device)
    assert info == 0
    np.testing.assert_allclose(x, exact @ B, rtol=1e-9)
    assert (
        solve(matrix, B, "Mb", rtol=1e-10, M=scipy.sparse.csr_array(exact), device=device)[1] == 0
    )
    assert solve(matrix, B, rtol=1e-14, M="block_jacobi", maxiter=1, device=device)[1] == 1
    x, info = solve(np.empty((0, 0)), np.empty(0), device=device)
    assert (x.shape, info) == ((0,), 0)


@pytest.mark.parametrize("options", [{}, {"method": "gmres", "preconditioner": "amg"}])
def test_updates_its_values(options: dict[str, str], device: reside.Device) -> None:
    solver = reside.Solver(A, device=device, **options)
    solver.solve(B)
    other = (A + scipy.sparse.diags_array(np.arange(SIZE) / 7)).tocsr()
    solver.update(other)
    with pytest.raises(reside.Error, match="another pattern"):
        solver.update(np.eye(SIZE))
    fresh = reside.Solver(other, device=device, **options)
    assert solver.solve(B)[0].tobytes() == fresh.solve(B)[0].tobytes()
    assert solver.iterations == fresh.iterations > 0


def test_solves_a_column_at_a_time_with_the_history() -> None:
    sides = np.stack([B, np.zeros(SIZE), np.ones(SIZE)], axis=1)
    solver = reside.Solver(A, history=True, device="cpu")
    x, info = solver.solve(sides, x0=sides / 4)
    assert (x.shape, info) == (sides.shape, 0)
    assert len(solver.residuals) == solver.iterations > 0
    assert 1e-5 >= solver.residuals[-1] > 0
    for k in range(3):
        assert np.array_equal(x[:, k], solver.solve(sides[:, k], x0=sides[:, k] / 4)[0])
    assert solver.solve(sides[:, 1:], maxiter=3)[1] == 3


def test_keeps_buffers_on_the_device(device: reside.Device) -> None:
    def uploaded(matrix):
        return reside.Csr(*map(device.upload, (matrix.data, matrix.indices, matrix.indptr)))

    sides = np.stack([B, B[::-1]], axis=1)
    other = (A + scipy.sparse.diags_array(np.arange(SIZE) / 7)).tocsr()
    solver = reside.Solver(uploaded(A), device=device)
    solver.update(uploaded(other))
    with pytest.raises(reside.Error, match="not positive definite"):
        solver.update(uploaded(-A))
    x, info = solver.solve(device.upload(sides), x0=device.upload(sides)[::-1])
    assert (type(x), info) == (reside.Buffer, 0)
    assert solver.solve(device.upload(B), x0=[0] * SIZE)[1] == 0
    assert x.download().tobytes() == reside.cg(other, sides, sides[::-1], device="cpu")[0].tobytes()


@pytest.mark.filterwarnings("ignore:Sparse")
def test_takes_pytorchs_sparse_tensors(device: reside.Device) -> None:
    torch = pytest.importorskip("torch")
    matrix = torch.tensor(A.toarray(), dtype=torch.float32, device=device.id)
    b = torch.tensor(B, dtype=torch.float32, device=device.id)
    solver = reside.Solver(matrix.to_sparse_coo(), "bicgstab", device=device)
    solver.update((2 * matrix).to_sparse_csr())
    x, info = solver.solve(b)
    expected, _ = reside.bicgstab(2 * A.astype("f4"), B.astype("f4"), device="cpu")
    assert (info, x.tolist()) == (0, expected.tolist())


def test_takes_cupys_matrices(gpu: reside.Device) -> None:
    cupy = pytest.importorskip("cupy")
    matrix = pytest.importorskip("cupyx.scipy.sparse").csr_matrix(A)
    solver = reside.Solver(matrix, device=gpu)
    solver.update(2 * matrix)
    x, info = solver.solve(cupy.asarray(B))
    assert (info, x.get().tobytes()) == (0, reside.cg(2 * A, B, device="cpu")[0].tobytes())
