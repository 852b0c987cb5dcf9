"""`make wheel` gives a wheel that works on glibc 2.28, and on this system's.

The old glibc is the one in the wheel's toolchain. Programs name its loader as their own.
"""

import fcntl
import platform
import re
import shutil
import sys
from pathlib import Path

import pytest

from backends.test_leaks import (  # noqa: F401
    test_a_pointer_that_is_hard_to_find_is_no_leak,
    test_leaks,
    test_what_is_held_in_unusual_places_is_no_leak,
)
from harness import BUILD, CACHE, ROOT, Lab, Source, check, conda_python, run
from record.anywhere import *  # noqa: F403

pytestmark = pytest.mark.full

TAG = f"manylinux_2_28_{platform.machine()}"
TRIPLET = f"{platform.machine()}-conda-linux-gnu"
TOOLS = Path(sys.executable).parent


@pytest.fixture(scope="module")
def wheel():
    with (BUILD.parent / "wheel.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        check("make", "wheel", cwd=ROOT, timeout=7200)
    return max((ROOT / "dist").glob("*.whl"), key=lambda each: each.stat().st_mtime)


@pytest.fixture(scope="module")
def toolchain():
    return Path(check(ROOT / "scripts/portable-toolchain", CACHE).stdout.strip())


class Platform:
    """The wheel in a new environment, for a glibc in `libraries` or else the system's."""

    def __init__(self, prefix, wheel, libraries):
        self.prefix, self.libraries = prefix, libraries
        check(conda_python("python=3.12.15"), "-m", "venv", "--copies", prefix)
        self.command, self.python = prefix / "bin/accelscope", prefix / "bin/python"
        check(self.python, "-I", "-m", "pip", "install", wheel)
        self.adopt(self.command)
        self.adopt(self.python, conda_python("python=3.12.15").parent.parent / "lib")

    def adopt(self, program, *more_libraries):
        if not self.libraries:
            return
        (loader,) = self.libraries.glob("ld-linux*")
        own = check(TOOLS / "patchelf", "--print-rpath", program).stdout.split()
        # Unlike a RUNPATH, an RPATH also serves the libraries' own needs.
        search = ":".join(map(str, [self.libraries, *more_libraries, *own]))
        check(TOOLS / "patchelf", "--force-rpath", "--set-rpath", search, program)
        check(TOOLS / "patchelf", "--set-interpreter", loader, program)


@pytest.fixture(scope="module", params=["glibc-2.28", "system"])
def installed(request, wheel, toolchain, tmp_path_factory):
    old = toolchain / TRIPLET / "sysroot/lib64" if request.param != "system" else None
    return Platform(tmp_path_factory.mktemp("installed"), wheel, old)


@pytest.fixture
def lab(lab: Lab, installed, toolchain, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    lab.command = (installed.command,)
    if installed.libraries:
        (loader,) = installed.libraries.glob("ld-linux*")
        lab.compiler_prefix = f"{toolchain}/bin/{TRIPLET}-"
        lab.compiler_flags = (
            f"-Wl,--dynamic-linker={loader},-rpath,{installed.libraries}:{toolchain}/lib",
            "-Wl,--disable-new-dtags,--no-as-needed,-ldl,--as-needed",
        )
    return lab


def test_auditwheel_agrees_with_the_tag(wheel, tmp_path):
    assert wheel.name.endswith(f"-cp310-abi3-{TAG}.whl")
    verdict = " ".join(check(TOOLS / "auditwheel", "show", wheel).stdout.split())
    allowed = re.search(r'consistent with the following platform tag: "manylinux_2_(\d+)_', verdict)
    assert int(allowed[1]) <= 28

    shutil.unpack_archive(wheel, tmp_path, "zip")
    assert not list(tmp_path.glob("*.libs")), "auditwheel had to add a library"
    binaries = [*tmp_path.rglob("*.so"), *tmp_path.glob("*/scripts/*")]
    assert "PATH)" not in check("readelf", "-d", *binaries).stdout


def test_it_is_the_glibc_that_it_is_said_to_be(lab, installed):
    expected = "2.28" if installed.libraries else platform.libc_ver()[1]
    program = lab.compile("""
        const char* gnu_get_libc_version(void);
        int main() {
          char path[64], line[999];
          printf("%s\\n", gnu_get_libc_version());
          sprintf(path, "/proc/%d/maps", getppid());
          for (FILE* maps = fopen(path, "r"); fgets(line, sizeof line, maps);) fputs(line, stdout);
        }
    """)
    version, maps_of_command = lab.trace(program).result.stdout.split("\n", 1)
    assert version == expected
    assert ("libc-2.28.so" in maps_of_command) == bool(installed.libraries)


def test_python_with_its_api_and_a_holder(lab, installed):
    script = lab.script("""
        import accelscope, multiprocessing, os
        print(os.confstr("CS_GNU_LIBC_VERSION"))
        history = []
        for step in range(40):
            history.append(bytearray(1 << 20)) # @here
            accelscope.step()
        child = multiprocessing.get_context("fork").Process(target=history.clear)
        child.start()
        child.join()
    """)
    report = lab.trace(installed.python, script)
    assert ("2.28" in report.result.stdout) == bool(installed.libraries)
    assert report.accused(script, "holder") == [("here", "growth", "__main__.history[*]")]
    assert [each["ended"] for each in report["processes"]] == ["exit", "exit"]


@pytest.mark.parametrize("form", ["sqlite", "perfetto"])
def test_the_libraries_that_are_linked_in(lab, installed, form):
    program = lab.compile("void* kept; int main() { kept = malloc(70000); } // @here", "-gz")
    report = lab.trace(program, options=("--html", "page.html"))
    assert report.bytes_at("host", program, "here") == 70_000
    check(installed.command, "export", report.trace, "--to", form, "-o", lab.directory / "ours")
    check(BUILD / "bin/accelscope", "export", report.trace, "--to", form, "-o", lab.directory / "a")
    assert (lab.directory / "ours").stat().st_size == (lab.directory / "a").stat().st_size


def test_cc_and_the_checkers(lab, installed, toolchain, monkeypatch):
    """Clang is the system's, so only the program that it builds runs on the old glibc."""
    cases = Source(ROOT / "tests/kernel/executor_cases.cu", lab.directory / "cases")
    if installed.libraries:
        (gcc,) = toolchain.glob(f"lib/gcc/{TRIPLET}/*")
        flags = f"--sysroot={installed.libraries.parent} --gcc-install-dir={gcc} -L{toolchain}/lib"
        clang = lab.write("clang", f'#!/bin/sh\nexec clang++-19 "$@" {flags}\n').path
        clang.chmod(0o755)
        monkeypatch.setenv("ACCELSCOPE_CLANG", str(clang))
    check(installed.command, "cc", cases.path, "-o", cases)
    installed.adopt(cases, toolchain / "lib")
    options = ("--tool", "memcheck", "--kernel-cores", "3")
    assert lab.check(cases, "neighbour", options=options).kinds == []
    report = lab.check(cases, "neighbour", "bad", options=options, status=1)
    assert report.accused(cases) == [("neighbour", "out-of-bounds")]
    # This one ends its launch with an exception, which passes through the program's code.
    assert "overflowed its stack" in run(cases, "bottomless", "bad").stderr
