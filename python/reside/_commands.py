"""Starts the compiled commands, with the NVRTC that the module would use."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

from . import _native, _nvrtc


def _become(name: str) -> NoReturn:
    if not os.environ.get("RESIDE_NVRTC") and (library := _nvrtc.find_in_wheels()):
        os.environ["RESIDE_NVRTC"] = library
    # Python ignores these, and a program would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(Path(_native.__file__).with_name("bin") / name, [name, *sys.argv[1:]])


def reside() -> NoReturn:
    _become("reside")


def reside_cg() -> NoReturn:
    _become("reside-cg")
