import numpy as np

import reside

with reside.load("examples/cells") as mesh:
    field = mesh.device.allocate((3, 4), np.dtype([("u", "f4"), ("v", "f4")]))
    mesh.feed(field, (1, 0))
    mesh.feed(field[:, ::2], rates={"u": 0, "v": 2})  # every other column
    print(field["v"][0].download())  # [2. 0. 2. 0.]
