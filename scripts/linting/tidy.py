"""Runs clang-tidy on a unit, unless it has passed with the very same inputs."""

import enum
import functools
import hashlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from .units import ROOT, SOURCES, Unit

TOOL = "clang-tidy-22"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "reside-checks" / "lint"


class Result(enum.Enum):
    FAILED = "failed"
    PASSED = "passed"
    CACHED = "unchanged since they passed"


@functools.cache
def tool_identity() -> bytes:
    version = subprocess.run([TOOL, "--version"], capture_output=True, check=True).stdout
    program = Path(shutil.which(TOOL) or TOOL).resolve().read_bytes()
    return version + hashlib.sha256(program).digest() + (ROOT / ".clang-tidy").read_bytes()


def whole_text(unit: Unit) -> bytes | None:
    """With every header in its place, and comments and macros as they stand."""
    options = ["-E", "-frewrite-includes", "-D__clang_analyzer__", "-w"]
    command = ["clang++-22", *options, *unit.flags, str(unit.source)]
    finished = subprocess.run(command, capture_output=True, check=False)
    return finished.stdout if finished.returncode == 0 else None


def mark_of(unit: Unit, command: list[str]) -> Path | None:
    text = whole_text(unit)
    if text is None:
        return None
    # Another checkout of the same code has the same key.
    inputs = ("\0".join(command).encode() + b"\0" + text).replace(bytes(ROOT) + b"/", b"ROOT/")
    return CACHE / hashlib.sha256(tool_identity() + inputs).hexdigest()


def check(unit: Unit) -> Result:
    command = [TOOL, "--quiet", "--config-file=.clang-tidy", str(unit.source)]
    if "-include" in unit.flags:
        command.append("--checks=-bugprone-suspicious-include")
    command += ["--", *unit.flags]
    mark = mark_of(unit, command)
    if mark and mark.exists():
        mark.touch()
        return Result.CACHED
    finished = subprocess.run(command, capture_output=True, text=True, check=False)
    if finished.returncode != 0:
        print(finished.stdout + finished.stderr, end="", file=sys.stderr)
        return Result.FAILED
    # What passed may not be what the key was made of, if a file was saved meanwhile.
    if mark and mark == mark_of(unit, command):
        CACHE.mkdir(parents=True, exist_ok=True)
        mark.touch()
    return Result.PASSED


@functools.cache
def headers_of(unit: Unit) -> set[Path]:
    entered = re.findall(rb'^# 1 "(.*)" 1$', whole_text(unit) or b"", re.MULTILINE)
    return {Path(os.fsdecode(path)).resolve() for path in entered}


def covering(files: list[Path], units: list[Unit]) -> list[Unit]:
    """Each source's unit, and for each header one that includes it."""
    chosen = [unit for unit in units if unit.source in files]
    for header in (path for path in files if path.suffix not in SOURCES):
        for_device = header.is_relative_to(ROOT / "include/reside/device")
        likeliest = sorted(
            units,
            key=lambda unit: (
                unit not in chosen,
                for_device != ("-nostdinc" in unit.flags),
                unit.source.stem != header.stem,
                unit.source.parent != header.parent,
            ),
        )
        found = next((unit for unit in likeliest if header in headers_of(unit)), None)
        if found is None:
            print(f"skipped {header.relative_to(ROOT)}: no unit that clang-tidy takes includes it")
        elif found not in chosen:
            chosen.append(found)
    return chosen
