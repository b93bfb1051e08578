"""Several processes that work on one problem, over mpi4py."""

import contextlib
from collections.abc import Iterator
from typing import Any

from . import _native
from ._device import Device
from ._errors import Error
from ._mesh import Mesh
from ._program import whole_number

_DATA, _NOTICE = 0, 1


class _Transport:
    """As <reside/transport.hpp> has it."""

    def __init__(self, comm: Any) -> None:
        from mpi4py import MPI

        self._mpi: Any = MPI
        if not isinstance(comm, MPI.Intracomm):
            raise TypeError(f"comm must be a communicator such as MPI.COMM_WORLD, not {comm!r}")
        self._comm: Any = comm.Dup()
        self._comm.Set_errhandler(MPI.ERRORS_RETURN)
        self.rank, self.size = comm.rank, comm.size
        self._requests: list[Any] = []
        self._expected: dict[int, int] = {}  # The bytes of each request that receives.
        self._notices: list[Any] = []

    def __del__(self) -> None:
        if hasattr(self, "_comm"):
            self._comm.free()

    def start_sum(self, words: memoryview) -> None:
        self._requests.append(self._comm.Iallreduce(self._mpi.IN_PLACE, [words, self._mpi.INT64_T]))

    def start_gather(self, own: memoryview, every: memoryview) -> None:
        self._requests.append(self._comm.Iallgather(own, every))

    def start_send(self, to: int, data: memoryview) -> None:
        self._requests.append(self._comm.Isend(data, to, _DATA))

    def start_receive(self, source: int, data: memoryview) -> None:
        self._expected[len(self._requests)] = len(data)
        self._requests.append(self._comm.Irecv(data, source, _DATA))

    def has_ended(self) -> bool:
        statuses: list[Any] = []
        if not self._mpi.Request.Testall(self._requests, statuses):
            return False
        for index, size in self._expected.items():
            if statuses[index].Get_count() != size:
                raise RuntimeError(f"rank {statuses[index].source} sent less than was expected")
        self._requests, self._expected = [], {}
        return True

    def notify(self, to: int, text: bytes) -> None:
        with contextlib.suppress(self._mpi.Exception):
            self._notices.append(self._comm.Isend(text, to, _NOTICE))

    def next_notice(self) -> tuple[int, bytes] | None:
        status = self._mpi.Status()
        if not self._comm.Iprobe(tag=_NOTICE, status=status):
            return None
        text = bytearray(status.Get_count())
        self._comm.Recv(text, status.source, _NOTICE)
        return status.source, bytes(text)


class Communicator:
    """The ranks of an mpi4py communicator. All construct it, and call `run` in the same order.

    No wait for another rank lasts longer than `patience` seconds.
    """

    def __init__(self, comm: Any, *, patience: float = 600.0) -> None:
        transport = _Transport(comm)
        self.rank: int = transport.rank
        self.size: int = transport.size
        self._handle = _native.Ranks(transport, patience)

    def device(self, id: str = "auto") -> Device:
        """Each rank gets another of its machine's GPUs. With "auto", the rest get the CPU."""
        return Device(self._handle.device(id))

    def even_share(self, total: int) -> slice:
        """This rank's part of `total` things."""
        first, count = self._handle.even_share(whole_number("total", total, 63))
        return slice(first, first + count)

    def run(self, mesh: Mesh, task: str, /, *arguments: Any, **named: Any) -> Any:
        """Runs a grid task whose first argument is a Ranks, and returns its result.

        It raises this rank's own Fault, or a RankError that names another.
        """
        return self._handle.run(mesh._handle, task, arguments, named)


@contextlib.contextmanager
def together(ranks: Communicator | None) -> Iterator[None]:
    """If the block raises on one rank, it raises on all. It makes no collective itself."""
    try:
        yield
    except Exception as error:
        if ranks is not None:
            ranks._handle.first_text(ascii(error))
        raise
    if ranks is not None and (first := ranks._handle.first_text("")):
        raise Error("rank {}: {}".format(*first))
