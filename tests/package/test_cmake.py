"""Other CMake projects use Reside. RESIDE_BUILD_DIR names the build to install."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
REPOSITORY = HERE.parents[1]
BUILD = Path(os.environ.get("RESIDE_BUILD_DIR", REPOSITORY / "build")).resolve()
DEPENDENCIES = ["Boost", "CLI11", "fmt", "nlohmann_json"]


def run(*command: str | Path, folder: Path | None = None) -> str:
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True, check=True).stdout


def build(source: Path, folder: Path, *options: str) -> None:
    subprocess.run(["cmake", "-S", source, "-B", folder, *options], check=True)
    subprocess.run(["cmake", "--build", folder], check=True)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Installed into an empty folder, and then moved."""
    first = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", first)
    return first.rename(first.with_name("moved prefix"))


def against(prefix: Path) -> list[str]:
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in DEPENDENCIES]
    return [f"-DCMAKE_PREFIX_PATH={prefix}", "--no-warn-unused-cli", *hidden]


def test_package_names_no_path_and_no_dependency(prefix: Path) -> None:
    files = [*prefix.rglob("*.cmake"), *(prefix / "include").rglob("*.*")]
    assert len(files) > 50
    forbidden = re.compile(
        rf"{re.escape(str(REPOSITORY))}/|{re.escape(str(BUILD))}/|/usr/|Boost::|fmt::|nlohmann"
        r"|include <(boost|CLI|fmt|stb|toml|xxhash)"
    )
    assert [path for path in files if forbidden.search(path.read_text())] == []


def test_commands(prefix: Path, tmp_path: Path) -> None:
    run(prefix / "bin" / "reside", "new", "hello", folder=tmp_path)
    output = run(prefix / "bin" / "reside", "run", tmp_path / "hello", "--task", "add:1200,34")
    assert "1234" in output
    assert "converged" in run(prefix / "bin" / "reside-cg", "--poisson", "12", folder=tmp_path)


def test_find_package(prefix: Path, tmp_path: Path) -> None:
    sources = tmp_path / "sources"
    for name in ("embedded", "normalize"):
        shutil.copytree(REPOSITORY / "examples" / name, sources / name)
    build(sources / "embedded", tmp_path / "build", *against(prefix))
    shutil.rmtree(sources)
    assert run(tmp_path / "build" / "app", folder=tmp_path) == "norm 5\n"


def test_the_mpi_component(prefix: Path, tmp_path: Path) -> None:
    build(REPOSITORY / "examples" / "ranks", tmp_path, *against(prefix))
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n"]
    one, three = (run(*mpirun, n, tmp_path / "app", folder=REPOSITORY) for n in ("1", "3"))
    assert one == three
    assert 20 < float.fromhex(one.split()[1]) < 30
    assert "libmpi" not in run("ldd", prefix / "bin" / "reside-cg")


def test_every_target_and_embedded_headers(prefix: Path, tmp_path: Path) -> None:
    program = tmp_path / "a program"
    files = {
        "program.toml": 'source = "code/main.cpp"\nwarps = 1\n',
        "unused.cpp": "#error It is not the source.\n",
        "code/main.cpp": """#include <reside/program.hpp>
            #define UNEVEN ]; "${PATH} \\\\"
            #include "tens.inc"
            RESIDE_TASK(answer)(reside::Node&) { return kTens + kOnes; }""",
        "code/tens.inc": '#include "../../ones.h"\nconstexpr int kTens = 40;\n',
        "../ones.h": "constexpr int kOnes = 2;\n",
    }
    (program / "code").mkdir(parents=True)
    for name, text in files.items():
        (program / name).write_text(text)
    kernel = REPOSITORY / "examples" / "own_kernel" / "main.cu"
    folder = tmp_path / "build"
    options = [f"-DPROGRAM={program}", f"-DOWN_KERNEL={kernel}", *against(prefix)]
    build(HERE / "installed", folder, *options)
    assert run(folder / "app") == "42\n"
    (tmp_path / "ones.h").write_text("constexpr int kOnes = 3;\n")
    run("cmake", "--build", folder)
    assert run(folder / "app") == "43\n"


def test_fetch_content_and_add_subdirectory(tmp_path: Path) -> None:
    checkout, folder = tmp_path / "checkout", tmp_path / "build"
    for name in ("cmake", "examples", "include", "src"):
        shutil.copytree(REPOSITORY / name, checkout / name)
    shutil.copy(REPOSITORY / "CMakeLists.txt", checkout)
    options = ["-DCMAKE_UNITY_BUILD=ON", "-DCMAKE_UNITY_BUILD_BATCH_SIZE=0", "-GNinja"]
    for fetch in ("ON", "OFF"):
        build(HERE / "subproject", folder, f"-DSOURCE={checkout}", f"-DFETCH={fetch}", *options)
        (folder / "app").rename(tmp_path / fetch)
    shutil.rmtree(checkout)
    shutil.rmtree(folder)
    assert [run(tmp_path / fetch) for fetch in ("ON", "OFF")] == ["norm 5\n"] * 2
