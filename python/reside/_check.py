"""Finding a program's races, deadlocks and stray accesses."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from . import _native
from ._device import Device, as_device
from ._errors import Fault
from ._program import Number, ProgramLike, native_program, whole_number


class Trial:
    """One run of the tasks, on a fresh mesh. Make its buffers with `device`."""

    def __init__(self, handle: _native.Trial) -> None:
        self._handle = handle
        self.device = Device(handle.device_id())
        self.number = handle.number()

    def run(self, task: str, /, *arguments: Any, **named: Any) -> Any:
        """Runs a task, compares what it did with the first trial, and returns its result."""
        return self._handle.run(task, *arguments, **named)


@dataclass(frozen=True)
class Finding:
    kind: str  # "race", "unwritten_shared", "devices" or "fault".
    message: str
    schedule: str
    seed: int  # As check's seed, it replays the finding.
    ticket: int
    fault: Fault | None


@dataclass(frozen=True)
class CheckReport:
    """True if the check passed."""

    finding: Finding | None
    devices: list[str]
    nodes: int

    @property
    def passed(self) -> bool:
        return self.finding is None

    def __bool__(self) -> bool:
        return self.passed


def check(
    program: ProgramLike,
    tasks: Callable[[Trial], object],
    /,
    *,
    device: Device | str = "auto",
    schedules: int = 8,
    seed: int = 1,
    deadline: float = 10.0,
    **constants: Number,
) -> CheckReport:
    """Calls `tasks` under several schedules of the CPU, and then on `device` if that is a GPU.

    `tasks` must make the same calls in every trial.
    """
    found, devices, nodes = _native.check(
        native_program(program),
        lambda trial: tasks(Trial(trial)),
        as_device(device).id,
        whole_number("schedules", schedules, 32),
        whole_number("seed", seed, 64),
        deadline,
        constants,
    )
    return CheckReport(None if found is None else Finding(*found), devices, nodes)
