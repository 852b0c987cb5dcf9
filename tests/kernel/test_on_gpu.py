"""The executor's test programs on a real GPU, and its verdicts beside compute-sanitizer's.

These are skipped on a machine without an NVIDIA GPU. `pytest -s` prints the comparison.
"""

import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import check, run
from kernel import test_cuda_findings, test_cuda_programs, test_executor

HERE = Path(__file__).parent
TOOLS = ("memcheck", "initcheck", "racecheck", "synccheck")
FAULTS = [*test_cuda_findings.CASES, *test_cuda_findings.RACES]

# The faults that compute-sanitizer finds too. `spin` would hang, and is not run.
SANITIZER_SEES = {
    "global_write",
    "global_read",
    "global_atomic",
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    probe = "import ctypes, sys; sys.exit(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    if run(sys.executable, "-c", probe).returncode != 0 or not shutil.which("nvcc"):
        pytest.skip("needs an NVIDIA GPU, with nvcc")
    directory = tmp_path_factory.mktemp("nvcc")

    def build(source):
        check("nvcc", "--extended-lambda", "-arch=native", source, "-o", directory / source.stem)

    with ThreadPoolExecutor() as pool:
        list(pool.map(build, [*HERE.glob("*.cu"), *HERE.glob("programs/*.cu")]))
    return directory


@pytest.mark.parametrize(
    "command", [*test_cuda_programs.CHECKS, "errors", "errors assert", "errors trap"]
)
def test_a_program_that_checks_itself_passes_on_the_device(built, command):
    name, *arguments = command.split()
    assert check(built / name, *arguments).stdout.endswith(" checks, 0 failed\n")


def test_the_device_computes_what_the_executor_does(built):
    cases = dict(test_executor.RESULTS)
    # A device has a stack of 1 KiB, rounds its heap up, and need not bring lanes together.
    for case in ("recursion", "bottomless", "large_frames", "full_heap", "converging"):
        del cases[case]
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda case: run(built / "executor_cases", case, timeout=30), cases)
    assert {
        case: int(each.stdout.split()[0]) for case, each in zip(cases, results, strict=True)
    } == cases


def test_compute_sanitizer_agrees_where_it_has_a_check(built):
    def tools_that_object(case, is_faulty):
        command = ["--error-exitcode", "9", built / "faults", case, int(is_faulty)]
        return [
            tool
            for tool in TOOLS
            if run("compute-sanitizer", "--tool", tool, *command, timeout=60).returncode == 9
        ]

    cases = [case for case in FAULTS if case != "spin"]
    with ThreadPoolExecutor(12) as pool:
        faulty = dict(
            zip(cases, pool.map(tools_that_object, cases, [True] * len(cases)), strict=True)
        )
        twins = dict(
            zip(cases, pool.map(tools_that_object, cases, [False] * len(cases)), strict=True)
        )
    for case in cases:
        print(f"{case}: {faulty[case]}; its twin: {twins[case]}")
    assert not any(twins.values())
    assert {case for case in cases if faulty[case]} >= SANITIZER_SEES
