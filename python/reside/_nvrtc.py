"""Finds NVRTC among NVIDIA's wheels."""

import sys
from pathlib import Path

_PLACES = ("nvidia/cu13/lib/libnvrtc.so.13", "nvidia/cuda_nvrtc/lib/libnvrtc.so.12")


def find_in_wheels() -> str | None:
    """All on the module search path, with colons between them. The library takes one that fits."""
    found = []
    for folder in sys.path:
        for place in _PLACES:
            library = Path(folder, place)
            try:
                # The working folder is on the path too, and is no place to take a library from.
                if library.is_absolute() and library.is_file():
                    found.append(str(library))
            except PermissionError:
                break
    return ":".join(found) or None
