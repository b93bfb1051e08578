"""Turns a call that reports through a callback into an iterator."""

import queue
import threading
from collections.abc import Callable, Generator

from ._errors import Cancelled

#: Takes a callback for each item, and one to call now and then. Either may raise, to end it.
Producer = Callable[[Callable[[int], None], Callable[[], None]], object]


def iterate(produce: Producer) -> Generator[int, None, None]:
    """The producer runs ahead on a thread of its own, and ends when the iterator is closed."""
    items: queue.SimpleQueue[int | BaseException | None] = queue.SimpleQueue()
    closed = threading.Event()
    readers = (threading.current_thread(), threading.main_thread())

    def check() -> None:
        # An iterator that is left open must not hold up the interpreter's exit.
        if closed.is_set() or not any(thread.is_alive() for thread in readers):
            raise Cancelled("the stream was closed, or its thread has ended")

    def put(item: int) -> None:
        check()
        items.put(item)

    def run() -> None:
        try:
            produce(put, check)
            items.put(None)
        except BaseException as error:
            items.put(error)

    worker = threading.Thread(target=run, name="reside stream")
    try:
        worker.start()
        while (item := items.get()) is not None:
            if isinstance(item, BaseException):
                raise item
            yield item
    finally:
        closed.set()
