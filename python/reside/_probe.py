"""Measuring a device."""

import json
from typing import Any

from . import _native
from ._device import Device
from ._program import whole_number


def probe(
    *sections: str,
    device: Device | str = "auto",
    quick: bool = False,
    memory_bytes: int | None = None,
) -> dict[str, Any]:
    """Runs the named sections, or all, and returns what `reside probe --json` prints.

    `memory_bytes` is the most to take for buffers.
    """
    if memory_bytes is not None:
        memory_bytes = whole_number("memory_bytes", memory_bytes, 64)
    report: dict[str, Any] = json.loads(
        _native.probe(str(device), sections, bool(quick), memory_bytes)
    )
    return report
