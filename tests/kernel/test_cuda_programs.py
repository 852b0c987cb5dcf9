"""What CUDA programs compute. Those in `programs` check themselves, and build with nvcc too."""

import re
from pathlib import Path

import pytest

from harness import COMMAND, check

PROGRAMS = Path(__file__).with_name("programs")


def build(lab, source):
    program = lab.directory / source.stem
    check(COMMAND, "cc", "--extended-lambda", "-arch=sm_80", source, "-o", program)
    return program


def checks_passed(report):
    tally = re.fullmatch(r"(\d+) checks, 0 failed\n", report.result.stdout)
    assert tally, report.result.stdout
    return int(tally[1])


# The counts show that no kernel was skipped.
CHECKS = {
    "math": 656,
    "intrinsics": 83,
    "narrow_floats": 386602,
    "collectives": 3593,
    "groups": 2710,
    "language": 26,
    "runtime": 94,
}


@pytest.mark.parametrize("name", CHECKS)
def test_a_correct_program_gets_its_results_and_no_finding(lab, name):
    report = lab.check(build(lab, PROGRAMS / f"{name}.cu"))
    assert report["findings"] == []
    assert checks_passed(report) == CHECKS[name]


def test_wrong_calls_get_the_runtimes_errors(lab):
    program = build(lab, PROGRAMS / "errors.cu")
    report = lab.check(program, status=1)
    assert checks_passed(report) == 67
    assert "blockDim.x is 1025, and must be from 1 to 1024" in report.notes
    assert "`__launch_bounds__` allows 64" in report.notes

    asserted = lab.check(program, "assert")
    assert checks_passed(asserted) == 8
    assert "block: [0,0,0], thread: [0,0,0] Assertion `value == 0` failed" in asserted.result.stderr
    assert checks_passed(lab.check(program, "trap")) == 8


def test_printf_formats_each_kind_of_argument(lab):
    source = lab.write(
        "print.cu",
        r"""
        __global__ void greet(float half) {
          printf("%s %d|%5.2f|%llx|%c|%-3u|%%\n", "thread", threadIdx.x, half, 1ULL << 40, 'z', 7U);
        }
        int main() { greet<<<1, 2>>>(0.5F); return cudaDeviceSynchronize(); }
        """,
    )
    lines = lab.check(build(lab, source.path)).result.stdout.splitlines()
    assert lines == [f"thread {index}| 0.50|10000000000|z|7  |%" for index in range(2)]
