"""Pipes and services."""

import math
import os
import signal
import threading
import time

import numpy as np
import pytest

import reside
from support import PROGRAMS

PIPES = reside.Program(
    (PROGRAMS / "pipes.cpp").read_text(), nodes=2, warps=2, view_bytes=16, counters=["threads"]
)
RECORD = np.dtype([("number", "u8"), ("sender", "u4"), ("hops", "u4")])


def test_serves_through_a_fault_an_upgrade_and_a_rollback(device: reside.Device) -> None:
    numbers = reside.Pipe(device, np.uint64, 4, "from_host")
    halves = reside.Pipe(device, RECORD, 16, "to_host")
    assert numbers.try_send(range(6)) == (4, "full")
    assert halves.try_receive()[1] == "empty"
    with reside.load(PIPES, device=device) as mesh:
        mesh.view[0] = 3
        service = mesh.serve("split", numbers, out=halves)
        with pytest.raises(reside.Fault, match="assertion"):
            service.wait()
        assert (service.runs, numbers.size, halves.size) == (2, 2, 5)
        mesh.view[0] = 0
        mesh.upgrade(version=7)
        mesh.rollback()
        numbers.send(4)
        with pytest.raises(TimeoutError):
            service.wait(0)
        numbers.close()
        service.wait()
    records = np.array(list(halves))
    assert records["number"].tolist() == list(range(10))
    assert records["hops"][-1] == 1
    assert halves.try_receive(3)[1] == "closed"


def test_repeats_until_it_is_stopped(device: reside.Device) -> None:
    with reside.load(PIPES, device=device) as mesh:
        service = mesh.repeat(math.inf, "tick")
        while service.runs < 10:
            time.sleep(0.01)
        service.stop()
        assert (mesh.counters["threads"], service.missed) == (128 * service.runs, 0)


def test_refuses() -> None:
    with reside.load(PIPES, device="cpu") as mesh:
        with pytest.raises(TypeError, match=r"must be a reside\.Pipe"):
            mesh.consume(np.zeros(3, RECORD), 1)
        with pytest.raises(TypeError, match="got a pipe of f32"):
            mesh.consume(reside.Pipe("cpu", "f4", 3), 1)
        with pytest.raises(reside.Error, match="must be the pipe"):
            mesh.serve("stall", 1)
        with pytest.raises(reside.Error, match="runs on demand"):
            mesh.repeat()
    with pytest.raises(ValueError, match="from_host"):
        reside.Pipe("cpu", "f4", 3, "host")


def test_ctrl_c_ends_a_wait() -> None:
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        reside.Pipe("cpu", "f4", 3, "to_host").receive(deadline=100)
