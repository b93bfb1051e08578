"""Several processes, through mpi4py."""

import subprocess
import sys
from pathlib import Path

import pytest

from support import REPOSITORY, run_python

MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "3"]


def on_three_ranks(*command):
    return subprocess.run(
        [*MPIRUN, *command], capture_output=True, cwd=REPOSITORY, text=True, timeout=250
    )


@pytest.mark.parametrize("part", ["solve", "run"])
def test_ranks_have_one_ranks_bits_and_share_errors(device, part):
    script = Path(__file__).with_name("on_ranks.py")
    finished = on_three_ranks(sys.executable, "-m", "mpi4py", script, device.id, part)
    assert (finished.returncode, finished.stdout.count("passed")) == (0, 3), finished.stderr


def test_the_example():
    finished = on_three_ranks(sys.executable, "-m", "mpi4py", "examples/ranks/main.py")
    assert finished.stdout == run_python("examples/ranks/main.py").stdout != "", finished.stderr


def test_the_command_finds_its_sibling():
    finished = on_three_ranks(Path(sys.executable).with_name("reside-cg"), "--poisson", "9")
    assert "first of 3 ranks" in finished.stdout, finished.stderr
