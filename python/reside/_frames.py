"""Frames that a running task hands out."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ._native import Ticket


def frames(
    ticket: Ticket, shape: int | tuple[int, ...], dtype: DTypeLike, offset: int = 0
) -> Iterator[NDArray[Any]]:
    """Each array that the ticket's task gives to `reside::send_frame`, until the task ends."""
    while True:
        frame = np.empty(shape, dtype)
        if not ticket._take_frame(frame.reshape(-1).view(np.uint8), offset):
            return
        yield frame
