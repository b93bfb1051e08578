"""Threads, Ctrl-C, forks and the interpreter's exit."""

import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import reside
from support import REPOSITORY, await_start, open_gate, run_python

Blocker = Callable[[reside.Mesh, reside.Ticket], object]
BLOCKERS: dict[str, Blocker] = {
    "wait": lambda mesh, ticket: ticket.wait(),
    "drain": lambda mesh, ticket: mesh.drain(),
    "upgrade": lambda mesh, ticket: mesh.upgrade(),
    "full queue": lambda mesh, ticket: [mesh.where() for _ in range(1100)],
    "download": lambda mesh, ticket: download_after(mesh, ticket),
}


def download_after(mesh: reside.Mesh, ticket: reside.Ticket) -> object:
    x = mesh.device.allocate(1, np.float32)
    mesh.increment(x, after=ticket)
    return x.download()


@pytest.mark.parametrize("block", BLOCKERS.values(), ids=BLOCKERS)
def test_other_threads_run_meanwhile(mesh: reside.Mesh, block: Blocker) -> None:
    ticket = mesh.hold(deadline=20)
    threading.Timer(0.1, open_gate, [mesh]).start()
    block(mesh, ticket)
    assert ticket.wait(timeout=0) is None


@pytest.mark.parametrize("block", BLOCKERS.values(), ids=BLOCKERS)
def test_ctrl_c_leaves_the_task_running(mesh: reside.Mesh, block: Blocker) -> None:
    ticket = mesh.hold(deadline=20)
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        block(mesh, ticket)
    assert not ticket.done()
    open_gate(mesh)
    assert ticket.wait() is None


def test_threads_share_a_mesh(cpu_mesh: reside.Mesh) -> None:
    def work(i: int) -> float:
        tickets = [cpu_mesh.at(np.full(9, i + j, np.float32), 8) for j in range(50)]
        return float(sum(ticket.wait() for ticket in tickets))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(40))) == [50 * i + 1225 for i in range(40)]


def test_close_ends_another_threads_wait(mesh: reside.Mesh) -> None:
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(mesh.hold().wait)
        await_start(mesh)
        mesh.close()
        assert isinstance(waiting.exception(), reside.Cancelled)


PRELUDE = f"""
import os, sys, threading, time
sys.path.append({str(REPOSITORY / "tests" / "python")!r})
import reside, support
mesh = reside.load(support.TASKS, device=sys.argv[1], deadline=1000)
"""


def test_exit_with_a_task_running_and_threads_waiting(device: reside.Device) -> None:
    script = """
ticket = mesh.hold()
threading.Thread(target=ticket.wait, daemon=True).start()
threading.Thread(target=lambda: list(iter(ticket.done, None)), daemon=True).start()
support.await_start(mesh)
class SlowExit:
    def __del__(self, sleep=time.sleep): sleep(0.2)
sys.modules["slow"] = SlowExit()
"""
    finished = run_python("-c", PRELUDE + script, device.id)
    assert (finished.returncode, finished.stderr) == (0, "")


def test_threads_pass_their_first_arrays_at_once() -> None:
    script = """
import numpy as np
sys.setswitchinterval(1e-6)
together = threading.Barrier(4)
def work():
    x = np.zeros(1, np.float32)
    together.wait()
    mesh.increment(x)
    os.write(1, b"%d" % x[0])
for _ in range(4): threading.Thread(target=work).start()
"""
    for _ in range(6):
        assert run_python("-c", PRELUDE + script, "cpu").stdout == "1111"


def test_ctrl_c_ends_the_wait_of_a_garbage_mesh() -> None:
    script = """
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)
mesh.hold()
threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
del mesh
print("on")
"""
    finished = run_python("-c", PRELUDE + script, "cpu")
    assert finished.stdout == "on\n"
    assert "KeyboardInterrupt" in finished.stderr


def test_exit_waits_for_no_task() -> None:
    finished = run_python("-c", PRELUDE + "mesh.hold()", "cpu")
    assert (finished.returncode, finished.stderr) == (0, "")


def test_forked_child_loads_while_the_parent_does() -> None:
    script = """
import signal
def load_for_ever():
    while True: reside.load(support.TASKS, device="cpu").close()
threading.Thread(target=load_for_ever, daemon=True).start()
for _ in range(20):
    if os.fork() == 0:
        signal.alarm(30)
        os._exit(reside.load(support.TASKS, device="cpu").add(1, 2).wait())
    assert os.waitstatus_to_exitcode(os.wait()[1]) == 3
"""
    assert run_python("-c", PRELUDE + script, "cpu").returncode == 0


def test_forked_child_gets_an_error_and_can_exit() -> None:
    script = """
if os.fork() == 0:
    try:
        mesh.add(1, 2).wait()
    except reside.Error as error:
        print(error)
    sys.exit(0)
print(os.wait()[1], mesh.add(1, 2).wait())
"""
    child, parent = run_python("-c", PRELUDE + script, "cpu").stdout.splitlines()
    assert "after a fork" in child
    assert parent == "0 3"
