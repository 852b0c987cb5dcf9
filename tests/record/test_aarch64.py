"""The recorder for AArch64, under qemu-user. The native command reads its traces."""

import os
import re
import shutil
import struct
from pathlib import Path

import pytest

from harness import COMMAND, Lab, check, side_build
from record.anywhere import *  # noqa: F403
from record.test_guest import test_ending_needs_no_lock_that_another_thread_holds  # noqa: F401

pytestmark = pytest.mark.full

LIBRARIES = Path("/usr/aarch64-linux-gnu/lib")
# The same code runs on both: the first takes the instructions that sign for no-ops.
MACHINES = {
    "plain": ("-cpu", "cortex-a72"),
    "signing-64k-pages": ("-cpu", "max,pauth-impdef=on", "-p", "65536"),
}
SIGNING = "-mbranch-protection=standard"

# `run` would choose x86's counter for the trace's clock, if the kernel told it of one.
CLOCK_SOURCE = "/sys/devices/system/clocksource/clocksource0/current_clocksource"
HIDE_COUNTER = f'mount --bind /dev/null {CLOCK_SOURCE} && exec "$@"'


@pytest.fixture(scope="module")
def build():
    return side_build(
        "aarch64",
        *("-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"),
        "-DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc",
        "-DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++",
        f"-DCMAKE_CXX_FLAGS={SIGNING}",
        *("-DACCELSCOPE_RECORDER_ONLY=ON", "-DACCELSCOPE_TESTS=ON"),
        targets=["all"],
    )


@pytest.fixture(scope="module")
def command(build, tmp_path_factory):
    """It preloads the recorder beside it, which qemu's loader refuses and the program's takes."""
    prefix = tmp_path_factory.mktemp("aarch64")
    (prefix / "bin").mkdir()
    (prefix / "lib").symlink_to(build / "lib")
    return shutil.copy(COMMAND, prefix / "bin")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """The loader allocates from the rest of its last page, of which qemu maps only 4 KiB. So this
    has a loader whose data is said to reach to the end of a page of 64 KiB."""
    folder = tmp_path_factory.mktemp("root") / "lib"
    shutil.copytree(LIBRARIES, folder, copy_function=os.symlink)
    loader = folder / "ld-linux-aarch64.so.1"
    image = bytearray(loader.read_bytes())
    (table,), (count,) = struct.unpack_from("Q", image, 32), struct.unpack_from("H", image, 56)
    last = max(
        at for at in range(table, table + 56 * count, 56) if image[at : at + 4] == b"\1\0\0\0"
    )
    address, _, _, size = struct.unpack_from("4Q", image, last + 16)
    struct.pack_into("Q", image, last + 40, size + -(address + size) % 65536)
    loader.unlink()
    loader.write_bytes(image)
    return folder.parent


@pytest.fixture(params=MACHINES)
def qemu(request, root):
    return ("qemu-aarch64", "-L", root, *MACHINES[request.param])


@pytest.fixture
def lab(lab: Lab, command, qemu):
    lab.command = ("unshare", "-rm", "sh", "-c", HIDE_COUNTER, "sh", command)
    lab.launcher = qemu
    lab.compiler_prefix = "aarch64-linux-gnu-"
    lab.compiler_flags = (SIGNING,)
    return lab


def test_the_unit_tests(build, qemu):
    output = check(*qemu, build / "tests/record/accelscope_tests").stdout
    assert re.search(r"OK \] NativeStack\.", output)


def test_the_machines_differ_as_their_names_say(lab, qemu):
    program = lab.compile("""
        int main() {
          uintptr_t any = 0;
          for (uintptr_t salt = 0; salt < 16; ++salt) {
            register uintptr_t address asm("x17") = 4096, modifier asm("x16") = salt;
            asm volatile("pacia1716" : "+r"(address) : "r"(modifier));
            any |= address >> 48;
          }
          printf("%d %d", any != 0, getpagesize());
        }
    """)
    assert lab.trace(program).result.stdout == ("1 65536" if "-p" in qemu else "0 4096")


def test_the_search_for_leaks_says_that_it_cannot_run(lab):
    """qemu has a thread of its own, and no ptrace to pause it with."""
    report = lab.trace_all(lab.compile("int main() { malloc(9); }"))
    assert (report.kinds, "ptrace could not pause them" in report.notes) == ([], True)
