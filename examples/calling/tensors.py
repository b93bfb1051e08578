import torch

import reside

with reside.load("examples/normalize", epsilon=0.0) as mesh:
    x = torch.tensor([1.0, 2.0], device=mesh.device.id) + 2
    mesh.normalize(x)  # after the addition, and before the sum
    print(f"{x.sum().item():.1f}")
