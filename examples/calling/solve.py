import numpy as np
import scipy.sparse

import reside

A = scipy.sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(100, 100))
x, info = reside.cg(A, np.ones(100), rtol=1e-10)

solver = reside.Solver(A)
y, info = solver.solve(2 * np.ones(100), rtol=1e-10)
print(info, round(x[0]), round(y[0]))
