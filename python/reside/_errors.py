"""The exceptions, which carry the C++ library's messages."""

from typing import Any


class Error(Exception):
    """Bad input, or something that the machine lacks."""

    __module__ = "reside"


class CompileError(Error):
    """A program did not compile. The message has the compiler's log."""

    __module__ = "reside"


class Cancelled(Error):
    """A task was cancelled, or its mesh reset or closed, before it ended."""

    __module__ = "reside"


class Fault(Error):
    """A failure on the device. A mesh keeps its first one, and runs no task until it is reset."""

    __module__ = "reside"

    def __init__(
        self, message: str, kind: str, node: int, ticket: int, file: str, line: int
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.node = node
        self.ticket = ticket
        self.file = file
        self.line = line

    def __reduce__(self) -> tuple[Any, ...]:
        return Fault, (str(self), self.kind, self.node, self.ticket, self.file, self.line)


class RankError(Error):
    """Another rank has failed, stalled or died."""

    __module__ = "reside"

    def __init__(self, message: str, rank: int) -> None:
        super().__init__(message)
        self.rank = rank

    def __reduce__(self) -> tuple[Any, ...]:
        return RankError, (str(self), self.rank)


class TrialEnded(BaseException):
    """Unwinds a trial that has a finding. `except Exception` lets it pass."""
