"""Loading programs, calling tasks, and a mesh's life."""

import json
import pickle
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import reside
from support import REPOSITORY, SOURCE, TASKS, await_start, open_gate

HELLO = REPOSITORY / "examples" / "hello"


def test_loads_a_folder_with_constants(device: reside.Device) -> None:
    with reside.load(HELLO, device=device.id, scale=2) as mesh:
        assert mesh.sum_of_squares(4).wait() == 28
        assert mesh.view.view(np.float64)[0] == 28
        assert mesh.device == device
        assert mesh.nodes == device.multiprocessors
        assert mesh.tasks["add"] == "add(Node&, i64, i64) -> i64"


def test_loads_c_source() -> None:
    source = """#include <mesh/rt.h>
        static void init(const mesh_ctx *c) {}
        static uint32_t task(const mesh_ctx *c, uint32_t op, uint32_t arg) {
          int class = 1;
          return class + arg + mesh_ctx_param(c);
        }
        MESH_PROGRAM(init, task);"""
    with reside.load(reside.Program(source, param=40), device="cpu") as mesh:
        assert mesh.task(0, 1).wait() == 42


def test_numbers_keep_their_types(mesh: reside.Mesh) -> None:
    results = [
        mesh.add(-(2**62), np.int16(-1)).wait(),
        mesh.widen(255, 2**64 - 256).wait(),
        mesh.scaled(np.float32(0.5)).wait(),
        mesh.scaled(3).wait(),
        mesh.negate(np.False_).wait(),
        mesh.submit("double_view").wait(),
    ]
    expected = [-(2**62) - 1, 2**64 - 1, 0.5, 3.0, True, None]
    assert [(type(each), each) for each in results] == [(type(each), each) for each in expected]
    assert mesh.counters == {"additions": 1}


@pytest.mark.parametrize(
    ("task", "arguments", "error", "message"),
    [
        ("add", (1,), TypeError, "takes 2 arguments, and got 1"),
        ("add", (1, 2.5), TypeError, "argument 2 of the task add.* is 2.5, which doesn't fit i64"),
        ("add", ("1", 2), TypeError, "type str, and must be a number"),
        ("add", (None, 2), TypeError, "NoneType"),
        ("add", (np.ones(1), 2), TypeError, "ndarray"),
        ("negate", (1,), TypeError, "doesn't fit bool"),
        ("widen", (256, 0), ValueError, "256, which doesn't fit u8"),
        ("widen", (0, -1), ValueError, "doesn't fit u64"),
        ("widen", (0, 2**64), ValueError, "doesn't fit u64"),
        ("scaled", (1e300,), ValueError, "doesn't fit f32"),
        ("total", ([1.0],), TypeError, "type list, which is no array"),
        ("subtract", (), reside.Error, "subtract"),
    ],
)
def test_refuses_arguments(
    cpu_mesh: reside.Mesh,
    task: str,
    arguments: tuple[Any, ...],
    error: type[Exception],
    message: str,
) -> None:
    with pytest.raises(error, match=message):
        cpu_mesh.submit(task, *arguments)
    assert cpu_mesh.add(1, 2).number == 1


def test_refuses_bad_loads(tmp_path: Path) -> None:
    with pytest.raises(reside.Error, match=r"has no program\.toml"):
        reside.load(tmp_path)
    with pytest.raises(reside.Error, match="unknown device"):
        reside.load(TASKS, device="tpu")
    with pytest.raises(TypeError, match="the constant scale must be"):
        reside.load(TASKS, scale="2")  # type: ignore[arg-type]
    with pytest.raises(reside.Error, match=r"(?s)no constant.*Program\(..., nodes=...\)"):
        reside.load(TASKS, device="cpu", nodes=2)
    with pytest.raises(ValueError, match="warps can't be -1"):
        reside.Program(SOURCE, warps=-1)
    with pytest.raises(reside.Error, match="warps"):
        reside.load(reside.Program(SOURCE, warps=33), device="cpu")


def test_compile_error_has_the_log(device: reside.Device) -> None:
    with pytest.raises(reside.CompileError, match=r"program\.cpp.2.*nonsense"):
        reside.load("#include <reside/program.hpp>\nint x = nonsense;", device=device)


def test_fault_has_its_place_and_stays_until_a_reset(mesh: reside.Mesh) -> None:
    x = mesh.device.upload([1, 2], np.float32)
    ticket = mesh.at(x, 2, node=1)
    with pytest.raises(reside.Fault, match=r'task "at" \(ticket 1\)') as caught:
        ticket.wait()
    fault = pickle.loads(pickle.dumps(caught.value))
    assert (fault.kind, fault.node, fault.ticket, fault.file) == ("access", 1, 1, "program.cpp")
    assert "RESIDE_TASK(at)" in SOURCE.splitlines()[fault.line - 1]
    assert str(fault) == str(caught.value)
    assert ticket.done()
    with pytest.raises(reside.Fault):
        mesh.add(1, 2)
    mesh.reset()
    assert mesh.at(x, 1).wait() == 2


def test_deadline(mesh: reside.Mesh) -> None:
    with pytest.raises(reside.Fault) as caught:
        mesh.hold(deadline=0.01).wait()
    assert caught.value.kind == "deadline"


def test_timeout_order_and_cancel(mesh: reside.Mesh) -> None:
    first = mesh.hold(node=0)
    second = mesh.where(node=1, after=first)
    third = mesh.where(after=[first, second])
    with pytest.raises(TimeoutError, match="ticket 2"):
        second.wait(timeout=0.06)
    assert not first.done()
    with pytest.raises(TypeError, match="only tickets"):
        mesh.where(after=[1])  # type: ignore[list-item]
    third.cancel()
    open_gate(mesh)
    assert second.wait() == 1
    with pytest.raises(reside.Cancelled):
        third.wait()


def test_view_is_shared_and_outlives_the_mesh(mesh: reside.Mesh) -> None:
    numbers = mesh.view.view(np.float64)
    numbers[1] = 21
    mesh.double_view().wait()
    mesh.close()
    assert numbers.tolist() == [0, 42]
    with pytest.raises(reside.Error, match="closed"):
        mesh.add(1, 2)


def test_with_waits_for_every_task(device: reside.Device) -> None:
    with reside.load(TASKS, device=device) as mesh:
        tickets = [mesh.add(i, 1) for i in range(3000)]
    assert [ticket.wait() for ticket in tickets] == list(range(1, 3001))


def test_with_raises_only_a_fault_that_went_unseen(device: reside.Device) -> None:
    empty = device.allocate(0, np.float32)
    with pytest.raises(reside.Fault), reside.load(TASKS, device=device) as mesh:
        mesh.at(empty, 0)
    with reside.load(TASKS, device=device) as mesh, pytest.raises(reside.Fault):
        mesh.at(empty, 0).wait()


def test_with_cancels_after_an_exception(mesh: reside.Mesh) -> None:
    ticket = mesh.hold()
    await_start(mesh)
    with pytest.raises(KeyError), mesh:
        raise KeyError
    with pytest.raises(reside.Cancelled):
        ticket.wait()


def test_ticket_keeps_its_mesh(device: reside.Device) -> None:
    mesh = reside.load(TASKS, device=device)
    view, ticket = mesh.view, mesh.hold()
    del mesh
    view[0] = 1
    assert ticket.wait() is None


def test_upgrade_changes_constants_and_methods(mesh: reside.Mesh) -> None:
    mesh.upgrade(scale=2)
    assert mesh.scaled(4).wait() == 8
    source = "#include <reside/program.hpp>\nRESIDE_TASK(reset)(reside::Node&) { return 7; }"
    mesh.upgrade(reside.Program(source, trace=True))
    assert mesh.submit("reset").wait() == 7
    assert isinstance(mesh.reset(), reside.Ticket)  # type: ignore[func-returns-value]
    mesh.drain()
    assert "reset" in {event["name"] for event in json.loads(mesh.trace())["traceEvents"]}
    with pytest.raises(AttributeError, match="Its tasks are: reset"):
        mesh.scaled(4)


def test_devices_end_with_the_cpu() -> None:
    assert reside.devices()[-1] == reside.Device("cpu")
    assert reside.Device() in reside.devices()
