"""check, probe, the commands, the search for NVRTC, and the manual's code."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest

import reside
from support import PROGRAMS, REPOSITORY, TASKS, run_python

RACE = (PROGRAMS / "bugs" / "missing_grid_barrier.cpp").read_text()


def run_race(trial: reside.Trial) -> None:
    with contextlib.suppress(Exception):  # It must not swallow a finding.
        trial.run("run", trial.device.upload(np.arange(256), np.float32))


def test_check_finds_a_race_and_passes_its_mend(device: reside.Device) -> None:
    def check(param: int) -> reside.CheckReport:
        program = reside.Program(RACE, nodes=4, warps=1, scratch_bytes=1024, param=param)
        return reside.check(program, run_race, device=device)

    broken, mended = check(0), check(1)
    assert not broken
    assert broken.finding is not None
    assert (broken.finding.kind, broken.finding.ticket) == ("race", 1)
    assert "No grid.sync()" in broken.finding.race.missing
    assert len({access.node for access in broken.finding.race.accesses}) == 2
    assert mended.passed
    assert (mended.nodes, set(mended.devices)) == (4, {"cpu", device.id})


def test_check_tells_order_from_a_race_between_tasks() -> None:
    source = """RESIDE_TASK(claim)(reside::Node& node, reside::Span<unsigned> x) {
      reside::AtomicRef(x[0]).store(node.thread());
    }
    RESIDE_TASK(bump)(reside::Node& node) { if (node.leader()) ++node.scratch<int>(1)[0]; }"""

    def kind(tasks, **options):
        program = reside.Program(source, nodes=2, warps=1, scratch_bytes=4)
        finding = reside.check(program, tasks, device="cpu", **options).finding
        return finding and finding.kind

    def claim(trial):
        trial.run("claim", trial.device.allocate(1, np.uint32))

    assert (kind(claim), kind(claim, any_order="x")) == ("order", None)
    assert kind(lambda trial: [trial.submit("bump"), trial.submit("bump")]) == "race"
    assert kind(lambda trial: [trial.submit("bump"), trial.drain(), trial.submit("bump")]) is None


def test_check_reports_faults_and_passes_on_exceptions() -> None:
    trials = []

    def stray(trial: reside.Trial) -> None:
        trials.append(trial)
        assert trial.run("add", 1, 2) == 3
        trial.run("at", trial.device.allocate(1, np.float32), 1)

    finding = reside.check(TASKS, stray, device="cpu").finding
    assert finding is not None
    assert finding.fault is not None
    assert (finding.fault.kind, finding.ticket) == ("access", 2)
    with pytest.raises(reside.Error, match="has ended"):
        trials[0].run("add", 1, 2)
    with pytest.raises(ZeroDivisionError):
        reside.check(TASKS, lambda trial: 1 / trial.number, device="cpu")
    with pytest.raises(TypeError, match=r"trial\.device\.upload"):
        reside.check(TASKS, lambda trial: trial.run("total", np.ones(1, np.float32)), device="cpu")


def test_probe(device: reside.Device) -> None:
    report = reside.probe("tasks", device=device, quick=True)
    assert report["device"]["id"] == device.id
    assert {row["status"] for row in report["sections"]["tasks"]} - {"skipped"} == {"ok"}
    with pytest.raises(reside.Error, match="nonsense"):
        reside.probe("nonsense")


def test_commands_are_installed(tmp_path: Path) -> None:
    def run(name: str, *arguments: str) -> subprocess.CompletedProcess[bytes]:
        command = Path(sysconfig.get_path("scripts"), name)
        return subprocess.run([command, *arguments], cwd=tmp_path, capture_output=True, check=False)

    assert reside.__version__.encode() in run("reside", "--version").stdout
    assert run("reside", "new", "hello").returncode == 0
    ran = json.loads(run("reside", "run", "hello", "--task", "add:3,4", "--json").stdout)
    assert ran["tasks"][0]["result"] == 7
    assert json.loads(run("reside-cg", "--poisson", "12", "--json").stdout)["converged"]
    assert run("reside-cg", "absent.mtx").returncode == 2


BUILD = ["-c", "import reside; reside.Program('examples/hello').build('sm_90')"]
BUILD_BY_COMMAND = ["-m", "reside", "build", "examples/hello", "--target", "sm_90"]


@pytest.mark.parametrize("arguments", [BUILD, BUILD_BY_COMMAND], ids=["module", "command"])
@pytest.mark.parametrize("place", ["cu13/lib/libnvrtc.so.13", "cuda_nvrtc/lib/libnvrtc.so.12"])
def test_nvrtc_is_taken_from_a_wheel(tmp_path: Path, arguments: list[str], place: str) -> None:
    """The library is empty, so the error says which one was opened."""
    library, other = tmp_path / "nvidia" / place, tmp_path / "other.so"
    library.parent.mkdir(parents=True)
    subprocess.run(["c++", "-shared", "-x", "c++", os.devnull, "-o", library], check=True)
    shutil.copy(library, other)
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    for chosen, expected in (("", library), (str(other), other)):
        environment = {**os.environ, "PYTHONPATH": path, "RESIDE_NVRTC": chosen}
        error = run_python(*arguments, environment=environment).stderr
        assert f"{expected} has no function nvrtcVersion" in error


@pytest.mark.parametrize(
    ("example", "output"),
    [
        ("normalize/main.py", "5.0 [0.6 0.8]\n"),
        ("normalize/check.py", "passed\n"),
        ("pipeline/main.py", "206 606\n"),
        ("cells/main.py", "[2. 0. 2. 0.]\n"),
        ("calling/solve.py", "0 50 100\n"),
    ],
)
def test_examples(example: str, output: str) -> None:
    finished = run_python(Path("examples", example))
    assert (finished.stdout, finished.stderr) == (output, "")


def test_manual_shows_only_python_that_examples_have() -> None:
    examples = [path.read_text() for path in (REPOSITORY / "examples").rglob("*.py")]
    pages = [REPOSITORY / "README.md", *(REPOSITORY / "docs").rglob("*.md")]
    manual = "".join(page.read_text() for page in pages)
    blocks = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert blocks
    assert [block for block in blocks if not any(block in text for text in examples)] == []
