"""Grows a pattern, and saves four of its stages: main.py PICTURE.png. It needs Pillow."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

import reside

if len(sys.argv) != 2:
    sys.exit(__doc__)

cells = np.zeros((224, 224), [("u", "f4"), ("v", "f4")])
cells["u"] = 1
for row, column in np.random.default_rng(1).integers(0, 216, (9, 2)):
    cells[row : row + 8, column : column + 8] = (0.5, 0.25)

with reside.load(Path(__file__).parent, deadline=600) as mesh:
    ticket = mesh.react(mesh.device.upload(cells), steps=3200, every=800, feed=0.04, kill=0.06)
    stages = [frame["v"] for frame in reside.frames(ticket, cells.shape, cells.dtype)]

shades = Image.fromarray(np.clip(np.hstack(stages) * 640, 0, 255).astype(np.uint8))
ImageOps.colorize(shades, "#0b1d3a", "#ffe9a8", "#1f9e89").quantize(48).save(sys.argv[1])
