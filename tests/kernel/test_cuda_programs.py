"""What CUDA programs compute. Those in `programs` check themselves, and are meant for nvcc too."""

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


MISTAKES = r"""
    #include <cooperative_groups.h>
    #include <cuda_device_runtime_api.h>
    #include <cuda_fp16.h>
    __constant__ float few[4];
    __device__ int launches = 5;
    __global__ void count(volatile half* out) {
      auto at = threadIdx;
      const half one = 1.0F;
      half two;
      two = 2;
      out[at.x] = one + two;
      ++launches;
    }
    __global__ void meet() { cooperative_groups::this_grid().sync(); }  // @meet
    int main() {
      static float many[1 << 18];
      half* out;
      int seen;
      for (int round = 0; round < 2; ++round) {
        cudaMallocManaged(&out, 2);
        printf("%d ", cudaHostRegister(many, 64, 0));
        count<<<1, 1>>>(out);
        cudaMemcpyFromSymbol(&seen, launches, 4);
        printf("%g %d ", __half2float(*out), seen);
        cudaFree(out);
        cudaDeviceReset();
      }
      cudaMalloc(&out, 2);  // @unused
      cudaFree(out);
      printf("%d ", cudaLaunchKernel((void*)count, 1, 1, nullptr, 0, nullptr));
      printf("%d ", cudaMemcpyToSymbol(few, many, sizeof many, 0, cudaMemcpyDefault));  // @long
      meet<<<2, 32>>>();
      printf("%s", cudaGetErrorName(cudaDeviceSynchronize()));
    }
"""


def test_mistakes_of_the_host_do_no_damage_and_a_reset_starts_afresh(lab):
    source = lab.write("mistakes.cu", MISTAKES)
    report = lab.check(build(lab, source.path), status=1)
    assert report.result.stdout == "0 3 6 0 3 6 1 1 cudaErrorLaunchFailure"
    assert report.accused(source) == [
        ("long", "out-of-bounds"),
        ("meet", "barrier-divergence"),
        ("unused", "unused-memory"),
    ]
