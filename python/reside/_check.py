"""Finding a program's races, deadlocks and stray accesses."""

from collections.abc import Callable, Iterable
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
        return self._handle.run(task, True, False, *arguments, **named)

    def submit(self, task: str, /, *arguments: Any, concurrent: bool = False, **named: Any) -> Any:
        """The same for a task that the real caller wouldn't wait for, so it may race."""
        return self._handle.run(task, False, bool(concurrent), *arguments, **named)

    def drain(self) -> None:
        """Where the real caller would wait for all that it has submitted."""
        self._handle.drain()


@dataclass(frozen=True)
class Access:
    ticket: int
    node: int
    thread: int
    writes: bool
    atomic: bool
    file: str
    line: int


@dataclass(frozen=True)
class Race:
    place: str
    array: str
    index: str
    missing: str
    accesses: tuple[Access, ...]


def _race(place: str, array: str, index: str, missing: str, accesses: list[Any]) -> Race:
    return Race(place, array, index, missing, tuple(Access(*each) for each in accesses))


@dataclass(frozen=True)
class Finding:
    kind: str  # "race", "order", "unwritten_shared", "devices" or "fault".
    message: str
    schedule: str
    seed: int  # As check's seed, it replays the finding.
    ticket: int
    fault: Fault | None
    race: Race | None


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
    any_order: Iterable[str | int] | str | int = (),
    **constants: Number,
) -> CheckReport:
    """Calls `tasks` under several schedules of the CPU, and then on `device` if that is a GPU.

    `tasks` must make the same calls in every trial. `any_order` names what may depend on the
    threads' order: a parameter, an argument's number from 1, "result", "view" or "counters".
    """
    exempt = [any_order] if isinstance(any_order, str | int) else any_order
    found, devices, nodes = _native.check(
        native_program(program),
        lambda trial: tasks(Trial(trial)),
        as_device(device).id,
        whole_number("schedules", schedules, 32),
        whole_number("seed", seed, 64),
        deadline,
        constants,
        [str(each) for each in exempt],
    )
    if found is None:
        return CheckReport(None, devices, nodes)
    return CheckReport(Finding(*found[:6], found[6] and _race(*found[6])), devices, nodes)
