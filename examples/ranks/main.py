"""Prints the same under `mpirun -n N python -m mpi4py examples/ranks/main.py`, for any N."""

import numpy as np
import scipy.sparse
from mpi4py import MPI

import reside

n = 100
A = scipy.sparse.diags_array([-1.0, 2.5, -1.0], offsets=[-1, 0, 1], shape=(n, n)).tocsr()
b = np.ones(n)

ranks = reside.Communicator(MPI.COMM_WORLD)
own = ranks.even_share(n)  # a slice
x, info = reside.Solver(A[own], ranks=ranks).solve(b[own])

mesh = reside.load("examples/ranks", device=ranks.device())
heat = ranks.run(mesh, "warm", mesh.device.upload(x, np.float32), 500)

if ranks.rank == 0:
    print(info, heat)
