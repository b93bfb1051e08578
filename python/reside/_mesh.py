"""A program that is loaded on a device."""

from collections.abc import Iterable, Mapping
from functools import partial
from types import TracebackType
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._device import Device, as_device
from ._errors import Error
from ._native import Service, Ticket
from ._pipe import Pipe
from ._program import Number, Program, ProgramLike, native_program, whole_number

# Frameworks synchronise the whole device often, and each time they wait for the mesh to park.
_PARK_DELAY = 100e-6


class _Task(Protocol):
    def __call__(
        self,
        *arguments: Any,
        node: int | None = None,
        after: Ticket | Iterable[Ticket] | None = None,
        deadline: float | None = None,
        concurrent: bool = False,
        **named: Any,
    ) -> Ticket: ...


class JobResult(NamedTuple):
    """One item of a C program's job. One that has `failed` has no record and no payload."""

    item: int
    result: int
    attempts: int
    failed: bool
    record: bytes
    payload: bytes


class Mesh:
    """What `load` returns. Each task is a method, which submits it and returns its Ticket.

    A task hides a method of the same name, which stays as `Mesh.reset(mesh)`. Any number of threads
    may use a mesh at once.
    """

    def __init__(self, handle: _native.Mesh, device: Device) -> None:
        self._handle = handle
        self._device = device
        self._tasks: dict[str, str] = {}
        handle.set_park_delay(_PARK_DELAY)
        self._bind_tasks()

    def _bind_tasks(self) -> None:
        old, self._tasks = self._tasks, self._handle.signatures()
        for name, signature in self._tasks.items():
            if not name.startswith("_"):
                task = vars(self)[name] = partial(self._handle.submit, name)
                task.__doc__ = signature
        for name in old.keys() - self._tasks.keys():
            if not name.startswith("_"):
                del vars(self)[name]

    def __getattr__(self, name: str) -> _Task:
        tasks = ", ".join(vars(self).get("_tasks", ())) or "none"
        raise AttributeError(f"the mesh has no task or member {name!r}. Its tasks are: {tasks}")

    def submit(self, task: str, /, *arguments: Any, **keywords: Any) -> Ticket:
        """Queues a task by name. A keyword is one of its parameters, or else an option.

        It runs on `node`, once the tickets of `after` have ended, within `deadline` seconds. Tasks
        that share memory run in the order of the calls, unless both are `concurrent`.
        """
        return self._handle.submit(task, *arguments, **keywords)

    def launch(self, task: str, /, *arguments: Any, **keywords: Any) -> None:
        """Runs a grid task as one kernel on the arrays' current stream, or on the handle `stream`.

        A graph can capture it. It has no ticket, and keeps the mesh and the arrays alive.
        """
        self._handle.launch(task, *arguments, **keywords)

    def serve(self, task: str, /, *arguments: Any, **named: Any) -> Service:
        """Runs a node task for each record of a Pipe, which stands for its first parameter."""
        return self._handle.start(None, task, arguments, named)

    def repeat(
        self, hz: float | None = None, task: str = "", /, *arguments: Any, **named: Any
    ) -> Service:
        """Runs a task `hz` times a second by the device's clock, or continuously for `math.inf`.

        With no arguments, it does as the manifest's policy says.
        """
        if hz is not None:
            return self._handle.start(hz, task, arguments, named)
        if task or named:
            raise TypeError("repeat takes a rate and then a task, or no arguments")
        return self._handle.follow_policy()

    def request(self, data: bytes) -> bytes:
        """Gives these bytes to a C program's MESH_OP_REQ, and returns its response."""
        return self._handle.request(memoryview(data).tobytes())

    def run_jobs(self, first: int, count: int) -> list[JobResult]:
        """Runs `count` items of a C program's job, with three attempts each."""
        items = whole_number("first", first, 64), whole_number("count", count, 64)
        return [JobResult(*each) for each in self._handle.run_jobs(*items)]

    @property
    def device(self) -> Device:
        return self._device

    @property
    def nodes(self) -> int:
        return self._handle.nodes()

    @property
    def tasks(self) -> dict[str, str]:
        """Each task's signature, by name."""
        return dict(self._tasks)

    @property
    def view(self) -> NDArray[np.uint8]:
        """The bytes that the host and the nodes share, with no copy."""
        return self._handle.view()

    @property
    def counters(self) -> dict[str, int]:
        return self._handle.counters()

    def drain(self) -> None:
        """Waits for every task so far, and raises the mesh's Fault if it has one."""
        self._handle.drain()

    def cancel(self) -> None:
        """Skips the tasks that have not started."""
        self._handle.cancel()

    def reset(self) -> None:
        """Cancels what has not ended, forgets any fault, and starts the program afresh."""
        self._handle.reset()

    def upgrade(self, program: ProgramLike | None = None, /, **constants: Number) -> None:
        """Lets the tasks so far end, and starts afresh with another program or other constants."""
        self._handle.upgrade(None if program is None else native_program(program), constants)
        self._bind_tasks()

    def rollback(self) -> None:
        """An upgrade to the version from before the latest upgrade or rollback."""
        self._handle.rollback()
        self._bind_tasks()

    def park(self) -> None:
        """Lets the kernel exit once the tasks so far have ended. The next task launches it."""
        self._handle.park()

    def set_park_delay(self, seconds: float) -> None:
        """How long the mesh idles before it parks by itself."""
        self._handle.set_park_delay(seconds)

    def set_deadline(self, seconds: float) -> None:
        """How long each later task may run."""
        self._handle.set_deadline(seconds)

    def trace(self) -> str:
        """The timeline of a Program(..., trace=True), as JSON in the Chrome trace format."""
        return self._handle.trace()

    def close(self) -> None:
        """Cancels the tasks that have not ended, and frees the mesh."""
        self._handle.close()

    def __enter__(self) -> "Mesh":
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        """Closes the mesh. Unless the block raised, it first waits for every task."""
        try:
            if kind is None and not self._handle.closed():
                self._handle.finish()
        finally:
            self._handle.close()

    def __repr__(self) -> str:
        state = "closed" if self._handle.closed() else f"on {self._device.id}"
        return f"<reside.Mesh {state}: {', '.join(self._tasks)}>"


def load(
    program: ProgramLike,
    /,
    *,
    device: Device | str = "auto",
    deadline: float = 10.0,
    **constants: Number,
) -> Mesh:
    """Compiles a folder, source text or Program, starts it and waits for its init task.

    `deadline` is the seconds that each task may run.
    """
    chosen = as_device(device)
    try:
        handle = _native.Mesh(chosen._handle, native_program(program), constants, deadline)
    except Error as error:
        for key in constants.keys() & Program.__init__.__annotations__.keys():
            if f'no constant "{key}"' in str(error):
                raise Error(f"{error}\n  To set that key, load Program(..., {key}=...)") from None
        raise
    return Mesh(handle, chosen)


def load_connected(
    *programs: ProgramLike,
    pipes: Mapping[str, Pipe] | None = None,
    device: Device | str = "auto",
    deadline: float = 10.0,
) -> list[Mesh]:
    """Loads C programs so that they find each other, and push to the inboxes that they feed.

    A pipe with a program's name is that one's inbox. One with another name stands for a consumer.
    """
    chosen = as_device(device)
    each = [native_program(program) for program in programs]
    handles = _native.Mesh.load_connected(chosen._handle, each, dict(pipes or {}), deadline)
    return [Mesh(handle, chosen) for handle in handles]
