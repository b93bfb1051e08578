"""What each of test_ranks.py's processes runs. Rank 0 has the device that the command names."""

import sys

import numpy as np
import pytest
import scipy.sparse
from mpi4py import MPI

import reside
from support import PROGRAMS

ranks = reside.Communicator(MPI.COMM_WORLD, patience=120)
device = ranks.device(sys.argv[1] if ranks.rank == 0 else "cpu")


def solve():
    size = 101
    diagonals = [-1, np.linspace(2.1, 3, size), -1]
    A = scipy.sparse.diags_array(diagonals, offsets=[-1, 0, 1], shape=(size, size)).tocsr()
    b = np.sin(np.arange(2 * size)).reshape(size, 2)
    x, _ = reside.cg(A, b, rtol=1e-9, device="cpu")
    for own in (ranks.even_share(size), [slice(0, 7), slice(7, 7), slice(7, size)][ranks.rank]):
        solver = reside.Solver(A[own], ranks=ranks, device=device)
        with pytest.raises((ValueError, reside.Error), match="b has the shape"):
            solver.solve(b if ranks.rank == 1 else b[own])
        found, info = solver.solve(b[own], rtol=1e-9)
        assert (found.tobytes(), info) == (x[own].tobytes(), 0)
        solver.update(2 * A[own])
        assert solver.solve(b[own], rtol=1e-9)[0].tobytes() == (x[own] / 2).tobytes()
    with pytest.raises((ValueError, reside.Error), match="101 columns, and the ranks 6 rows"):
        reside.Solver(A[:2], ranks=ranks, device=device)


def run():
    program = reside.Program((PROGRAMS / "ranks.cpp").read_text(), nodes=1, warps=2)
    mesh = reside.load(program, device=device, deadline=100)
    x = np.tan(np.arange(999.0))
    own = device.upload(x[ranks.even_share(len(x))])
    assert (
        ranks.run(mesh, "sum", own, single=False) == mesh.sum_alone(device.upload(x), False).wait()
    )
    got = device.allocate(5, "int32")
    ranks.run(mesh, "pass_on", device.upload([ranks.rank] * 5, "int32"), got)
    assert list(got.download()) == [(ranks.rank - 1) % 3] * 5

    with pytest.raises(reside.Fault if ranks.rank == 1 else reside.RankError) as caught:
        ranks.run(mesh, "rounds", 10, int(ranks.rank == 1))
    assert ranks.rank == 1 or caught.value.rank == 1
    mesh.reset()
    with pytest.raises(TypeError if ranks.rank == 2 else reside.RankError, match="takes 2 arg"):
        reside.Communicator(MPI.COMM_WORLD).run(
            mesh, "rounds", *[10, 0][: 1 if ranks.rank == 2 else 2]
        )
    mesh.reset()
    with pytest.raises(reside.RankError):
        reside.Communicator(MPI.COMM_WORLD).run(mesh, "pass_on", got[: 5 - ranks.rank], got)


{"solve": solve, "run": run}[sys.argv[2]]()
print("passed")
