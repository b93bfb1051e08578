"""Which files clang-tidy takes together, and with which flags."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build" / "lint"
FOLDERS = ("bench", "examples", "include", "python", "src", "tests")
SOURCES = (".c", ".cpp", ".cu")
HEADERS = (".h", ".hpp", ".cuh")

# Programs are compiled at run time, so the build doesn't list them.
PROGRAM = re.compile(r"/programs?/|^(bench|examples)/.*/program\.cpp$")
# Only NVRTC takes unmarked functions as the device's. The tests compile these.
FOR_NVRTC = re.compile(r"/program/.*\.cu$")
NEEDS_TOOLKIT = re.compile(r"\.cu$|^examples/calling/streams\.cpp$|/neighbour_test\.cpp$")
# Their files share heavy headers, and no user compiles them apart, so each target is one unit.
MERGED_TARGETS = (
    "reside-tests",
    "reside-rank-tests",
    "reside-hip-tests",
    "_native",
    "reside-bench",
)


@dataclass(frozen=True)
class Unit:
    source: Path
    flags: tuple[str, ...]
    target: str = ""


def all_files() -> list[Path]:
    paths = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*"))
    return sorted(path for path in paths if path.suffix in SOURCES + HEADERS)


def built_units() -> dict[Path, Unit]:
    python = BUILD / "venv" / "bin" / "python"
    if not any(BUILD.glob("venv/lib/*/site-packages/nanobind")):
        subprocess.run([sys.executable, "-m", "venv", BUILD / "venv"], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "nanobind"], check=True)
    subprocess.run(["cmake", "--preset", "lint"], stdout=subprocess.DEVNULL, check=True)
    found: dict[Path, Unit] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words, source = shlex.split(entry["command"]), Path(entry["file"]).resolve()
        end = words.index("-o")
        target = re.findall(r"CMakeFiles/(.*?)\.dir/", words[end + 1])[0]
        found.setdefault(source, Unit(source, tuple(words[1:end]), target))
    return found


def own_flags(name: str, nvcc: str) -> str:
    """For a file that the build's C++ compiler doesn't take."""
    if name.endswith(".cu"):
        toolkit = shlex.quote(str(Path(nvcc).resolve().parents[1]))
        return (
            f"-x cuda --cuda-host-only --cuda-path={toolkit} -std=c++20 -Wno-unknown-cuda-version "
            f"-isystem {toolkit}/include/cccl -Itests"
        )
    if name.endswith(".c"):
        return "-x c -std=c99 -D_GNU_SOURCE"
    if PROGRAM.search(name):
        return (
            "-std=c++20 -nostdinc -DRESIDE_WARPS=8 -Isrc/graph/program "
            "-Wno-unused-function -Wno-unneeded-internal-declaration"
        )
    return "-std=c++20 -Isrc -Iexamples"


def apart(files: list[Path]) -> list[Unit]:
    """A unit for each source."""
    built, nvcc = built_units(), shutil.which("nvcc") or ""
    found = []
    for path in files:
        name = str(path.relative_to(ROOT))
        if path.suffix not in SOURCES or FOR_NVRTC.search(name):
            continue
        if NEEDS_TOOLKIT.search(name) and not nvcc:
            print(f"skipped {name}: there is no CUDA toolkit")
        elif name == "bench/mpi_cg.cpp" and path not in built:
            print(f"skipped {name}: there is no PETSc")
        elif path.suffix == ".cpp" and path in built:
            found.append(built[path])
        else:
            flags = shlex.split(f"-Wall -Wextra -Iinclude {own_flags(name, nvcc)}")
            found.append(Unit(path, tuple(flags)))
    return found


def merged(files: list[Path]) -> list[Unit]:
    """Units that cover all sources, the longest first."""
    groups: dict[str, list[Unit]] = defaultdict(list)
    for unit in apart(files):
        together = unit.target in MERGED_TARGETS and not NEEDS_TOOLKIT.search(str(unit.source))
        groups[unit.target if together else str(unit.source)].append(unit)
    found = []
    for *others, last in sorted(groups.values(), key=len, reverse=True):
        includes = (word for unit in others for word in ("-include", str(unit.source)))
        found.append(Unit(last.source, (*last.flags, *includes)))
    return found
