import numpy as np

import reside

with reside.load("examples/normalize", epsilon=0.0) as mesh:
    x = mesh.device.upload([3, 4], np.float32)  # or a PyTorch or CuPy array
    print(mesh.normalize(x).wait(), x.download())
