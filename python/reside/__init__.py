"""GPU programs that stay resident: launch once, then feed them tasks.

mesh = reside.load("normalize", epsilon=1e-5)
mesh.normalize(tensor).wait()
"""

from . import _native, _nvrtc
from ._buffer import Buffer
from ._check import CheckReport, Finding, Trial, check
from ._device import Device, devices
from ._errors import Cancelled, CompileError, Error, Fault, RankError
from ._frames import frames
from ._language_model import LanguageModel
from ._mesh import JobResult, Mesh, load, load_connected
from ._native import Service, Ticket
from ._pipe import Pipe
from ._probe import probe
from ._program import Program
from ._ranks import Communicator
from ._solver import Solver, bicgstab, cg, gmres
from ._sparse import Csr
from ._step import Step, compile

__version__: str = _native.version
__all__ = [
    "Buffer",
    "Cancelled",
    "CheckReport",
    "Communicator",
    "CompileError",
    "Csr",
    "Device",
    "Error",
    "Fault",
    "Finding",
    "JobResult",
    "LanguageModel",
    "Mesh",
    "Pipe",
    "Program",
    "RankError",
    "Service",
    "Solver",
    "Step",
    "Ticket",
    "Trial",
    "bicgstab",
    "cg",
    "check",
    "compile",
    "devices",
    "frames",
    "gmres",
    "load",
    "load_connected",
    "probe",
]

_native.load_array_routes()
if _library := _nvrtc.find_in_wheels():
    _native.prefer_nvrtc(_library)
