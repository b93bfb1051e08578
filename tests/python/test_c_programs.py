"""C programs' pipes, requests and jobs."""

from pathlib import Path

import numpy as np
import pytest

import reside
from support import PROGRAMS


def folder_of(parent: Path, source: str, manifest: str) -> Path:
    (parent / "program.c").write_text((PROGRAMS / source).read_text())
    (parent / "program.toml").write_text(f"abi = 6\nnodes = 1\nview_bytes = 4096\n{manifest}")
    return parent


def test_a_filter_stands_between_two_pipes(device: reside.Device, tmp_path: Path) -> None:
    program = folder_of(
        tmp_path,
        "c_pipes.c",
        "name = 'filter'\nparam = 1\npolicy = 'continuous'\nfeeds = ['sink:numbered']\n"
        "inbox = '256:4:8'\ninbox_type = 'numbered'",
    )
    numbers = reside.Pipe(device, np.uint64, 64, "from_host")
    passed = reside.Pipe(device, np.uint64, 4, "to_host")
    with pytest.raises(reside.Error, match="records of 8 bytes"):
        reside.load_connected(
            program, pipes={"filter": reside.Pipe(device, np.uint32, 4)}, device=device
        )
    (mesh,) = reside.load_connected(
        program, pipes={"filter": numbers, "sink": passed}, device=device
    )
    with mesh:
        mesh.repeat()
        numbers.send(range(50))
        assert [passed.receive()[0] for _ in range(50)] == list(range(50))


def test_requests_and_jobs_pass_bytes(device: reside.Device, tmp_path: Path) -> None:
    manifest = "policy = 'job'\nrequest = '256:16,512:16'\njob_out = '1024:8'"
    with reside.load(folder_of(tmp_path, "c_served.c", manifest), device=device) as mesh:
        assert mesh.request(b"a\0\xff") == b"\xff\0a"
        assert mesh.run_jobs(2, 2) == [
            reside.JobResult(2, 2, 3, False, (2).to_bytes(8, "little"), b""),
            reside.JobResult(3, 0xFFFFFFFF, 3, True, b"", b""),
        ]
