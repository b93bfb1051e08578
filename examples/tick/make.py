"""Compiles an LSTM, calls it, and saves it for main.cpp."""

import numpy as np
import torch

import reside

torch.manual_seed(0)
lstm = torch.nn.LSTM(160, 160, num_layers=3).eval()
x, h, c = torch.zeros(1, 160), torch.zeros(3, 160), torch.zeros(3, 160)
step = reside.compile(lstm, (x, (h, c)), state={1: 1, 2: 2})

y = step(np.ones((1, 160), np.float32))  # h and c stay on the device
step.save("lstm.reside")
print(f"{y[0, 0]:.6f}")
