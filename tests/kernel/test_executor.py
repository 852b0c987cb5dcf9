"""The pass, the scheduler and the steps of a build, which the dialects share."""

import os
from pathlib import Path

import pytest

from harness import COMMAND, Source, accelscope, check, run

CASES = Path(__file__).parent / "executor_cases.cu"
QUICK = ("--kernel-time-limit", "0.3")


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    program = tmp_path_factory.mktemp("executor") / "cases"
    check(COMMAND, "cc", CASES, "-o", program)
    return Source(CASES, program)


def kernel_findings(report):
    """After a launch that has failed, the runtime refuses to free."""
    return [each for each in report["findings"] if each["kind"] != "leak"]


RESULTS = {
    "neighbour": 7,
    "chosen": 0,
    "strided": 1366,
    "wrapped": 1000,
    "recursion": 20,
    "bottomless": 100,
    "constant_index": 4,
    "null_store": 0,
    "padding": 3,
    "long_copy": 0x01010101,
    "indirect": 64,
    "arithmetic": 1,
    "rotation": 123,
    "skipped_barrier": 1,
    "lockstep": 32,
    "lock": 256,
    "handover": 42,
    "endless": 1,
    "heap": 256 * 40,
    "every_block": 256,
    "out_of_line": 4 * 2 * sum(range(64)),
    "two_buffers": 9,
    "converging": 5 * 256,
    "return_in_loop": 400,
    "after_macro": 3 * 256,
    "variables": 17,
    "large_frames": 3,
    "half_warps": 256,
    "full_heap": 8,
}


@pytest.mark.parametrize(("case", "result"), RESULTS.items())
def test_a_correct_kernel_computes_its_result_and_has_no_finding(lab, cases, case, result):
    report = lab.check(cases, case)
    assert report.kinds == []
    assert report.result.stdout.split()[::2] == [str(result), "cudaSuccess"]
    assert report["checks"]["coverage"][0]["depth"] == ["accesses"]
    assert check(cases, case).stdout == report.result.stdout


@pytest.mark.parametrize(
    ("case", "kind", "words"),
    [
        ("neighbour", "out-of-bounds", "of `out` (16384 bytes)"),
        ("chosen", "out-of-bounds", "wrote 4 bytes at offset 16384 of `o"),
        ("strided", "out-of-bounds", "at offset -12 of `other`"),
        ("wrapped", "out-of-bounds", "at offset -17179869148 of `other`"),
        ("recursion", "out-of-bounds", "at offset 8 of local `own` (8 bytes)"),
        ("bottomless", "out-of-bounds", "overflowed its stack"),
        ("constant_index", "out-of-bounds", "at offset 16 of local `few` (16 bytes)"),
        ("null_store", "out-of-bounds", "at 0x0, which is in no known buffer"),
        ("padding", "uninitialized-read", "of shared `items` (1024 bytes)"),
        ("long_copy", "out-of-bounds", "16385 bytes at offset 0"),
        ("indirect", "out-of-bounds", "which is no device function"),
        ("skipped_barrier", "barrier-divergence", "only 40 of the 64 threads"),
        ("lock", "deadlock", "4 blocks wait for ever"),
        ("handover", "race", "which block 3, thread 0 wrote"),
        ("two_buffers", "out-of-bounds", "at offset 256 of shared `front`"),
        ("after_macro", "barrier-divergence", "only 16 of the 64 threads"),
        ("variables", "out-of-bounds", "at offset 256 of device `middle`"),
        ("large_frames", "out-of-bounds", "overflowed its stack"),
        ("heap", "use-after-free", "which has been freed"),
    ],
)
def test_a_faulty_kernel_is_found_at_its_line(lab, cases, case, kind, words):
    # Bounds alone take another way through the code.
    for options in [(), ("--tool", "memcheck")][: 2 if kind == "out-of-bounds" else 1]:
        found = kernel_findings(lab.check(cases, case, "bad", options=options, status=1))
        assert {(cases.mark_at(each["where"]), each["kind"]) for each in found} == {(case, kind)}
        assert words in found[0]["message"]


def test_an_overflow_into_a_neighbour_leaves_it_as_it_was(lab, cases):
    report = lab.check(cases, "neighbour", "bad", status=1)
    assert report.result.stdout.split() == ["0", "0", "cudaSuccess"]
    assert report.related(cases, "out-of-bounds") == {"allocated": "out", "launched": "launch"}


def test_a_race_around_a_loop_is_found_from_both_sides(lab, cases):
    report = lab.check(cases, "rotation", "bad", status=1)
    sides = {
        each["evidence"]["hazard"]: (
            cases.mark_at(each["where"]),
            cases.mark_at(each["related"][0]["where"]),
        )
        for each in report["findings"]
    }
    assert sides == {"WAR": ("rotation", "next"), "RAW": ("next", "rotation")}


def test_a_barrier_of_half_a_warp_orders_only_that_half(lab, cases):
    report = lab.check(cases, "half_warps", "bad", options=("--tool", "racecheck"), status=1)
    assert ("half_warps", "race") in report.accused(cases)


def test_threads_that_count_on_lockstep_get_it_and_a_warning(lab, cases):
    report = lab.check(cases, "lockstep", "bad")
    assert {(each["kind"], each["severity"]) for each in report["findings"]} == {
        ("race", "warning")
    }
    assert report.result.stdout.split()[0] == "32"


def test_a_kernel_over_its_time_limit_says_where_each_thread_stands(lab, cases):
    report = lab.check(cases, "endless", "bad", options=(*QUICK, "--all"), status=1)
    (finding,) = kernel_findings(report)
    line = cases.line("endless")
    assert (finding["kind"], finding["where"]["line"]) == ("deadlock", line)
    assert f"block 0, thread 5: running at executor_cases.cu:{line}" in report.result.stderr
    assert (
        f"threads 0-4: waiting for the block at executor_cases.cu:{line + 1}"
        in report.result.stderr
    )
    assert "cudaErrorLaunchTimeout" in report.result.stdout


@pytest.mark.parametrize("case", ["rotation", "handover", "lock"])
def test_findings_are_the_same_on_every_run(lab, cases, case):
    def words():
        found = kernel_findings(lab.check(cases, case, "bad", status=1))
        return [(each["message"], each["count"]) for each in found]

    assert words() == words()


def test_optimised_host_code_still_names_the_line_of_a_launch(lab):
    source = lab.write(
        "optimised.cu",
        """
        __global__ void store(int* to) { *to = 1; }
        int main() {
          store<<<1, 1>>>(nullptr); // @launch
          return cudaDeviceSynchronize();
        }
        """,
    )
    check(COMMAND, "cc", "-O2", source, "-o", lab.directory / "optimised")
    report = lab.check(lab.directory / "optimised", status=1)
    assert report.related(source, "out-of-bounds") == {"launched": "launch"}


def test_blocks_can_be_spread_over_cores(lab, cases):
    options = ("--tool", "memcheck", "--kernel-cores", "3")
    assert lab.check(cases, "every_block", options=options).result.stdout.split()[0] == "256"
    report = lab.check(cases, "every_block", "bad", options=options, status=1)
    assert report.accused(cases, "count") == [("every_block", "out-of-bounds", 256)]
    refused = accelscope("check", "--kernel-cores", "2", "--", cases)
    assert (refused.returncode, "need one core" in refused.stderr) == (2, True)


def test_each_tool_and_filter_keeps_to_its_own_findings(lab, cases):
    assert lab.check(cases, "rotation", "bad", options=("--tool", "memcheck")).kinds == []
    report = lab.check(cases, "neighbour", "bad", options=("--kernel-name", "other"))
    assert (report.kinds, report["checks"]["launches_checked"]) == ([], 0)
    assert report.result.stdout.split()[:2] == ["0", "0"]


def test_without_check_a_fault_is_printed_and_dropped(lab, cases):
    result = check(cases, "neighbour", "bad")
    assert (
        f"executor_cases.cu:{cases.line('neighbour')}: error: block 0, thread 0 wrote"
        in result.stderr
    )
    assert result.stdout.split()[:2] == ["0", "0"]
    assert lab.trace(cases, "neighbour").pool("cuda")["peak_bytes"] == 2 * 16384


LIBRARY = """
    __device__ int offset = 7;
    __device__ int over_block(int value) { return __syncthreads_count(value); }
    static __global__ void same_name(int* out) { out[1] = 1; }
    void launch_other(int* out) { same_name<<<1, 1>>>(out); }
"""
MAIN = """
    #include <cstdio>
    extern __device__ int offset;
    __device__ int over_block(int value);
    void launch_other(int* out);
    static __global__ void same_name(int* out) {
      int count = over_block(threadIdx.x < 2);  // @call
      if (threadIdx.x == 0) out[0] = count + offset;
    }
    int main() {
      int* out;
      cudaMallocManaged(&out, 8);
      const int forty = 40;
      cudaMemcpyToSymbol(offset, &forty, 4);
      same_name<<<1, 8>>>(out);
      launch_other(out);
      cudaDeviceSynchronize();
      printf("%d %d", out[0], out[1]);
      cudaFree(out);
    }
"""


def test_relocatable_device_code_is_linked_from_objects_and_archives(lab):
    library, main = lab.write("library.cu", LIBRARY), lab.write("main.cu", MAIN)
    here = {"cwd": lab.directory}
    alone = accelscope("cc", "-c", main.path, **here)
    assert alone.returncode == 1
    assert f"main.cu:{main.line('call')}:" in alone.stderr
    assert "`over_block(int)` has no definition" in alone.stderr

    check(COMMAND, "cc", "-dc", library.path, main.path, **here)
    check("ar", "rc", "libown.a", "library.o", **here)
    check(COMMAND, "cc", "main.o", "-L.", "-lown", "-o", "program", **here)
    report = lab.check(lab.directory / "program")
    assert (report.result.stdout, report.kinds) == ("42 1", [])


def test_a_shared_library_checks_its_kernels_in_any_program(lab):
    source = lab.write(
        "library.cu",
        """
        __global__ void past(int* out) { out[1] = 1; }  // @past
        extern "C" void go() { int* out; cudaMalloc(&out, 4); past<<<1, 1>>>(out); cudaFree(out); }
        """,
    )
    check(COMMAND, "cc", "-shared", source.path, "-o", lab.directory / "own.so")
    program = lab.compile(
        'int main() { ((void (*)())dlsym(dlopen("./own.so", RTLD_NOW), "go"))(); }'
    )
    assert lab.check(program, status=1).accused(source) == [("past", "out-of-bounds")]


def test_what_cannot_run_here_is_refused_at_its_line(lab):
    source = lab.write(
        "refused.cu",
        """
        __device__ void down(int left) { __syncthreads(); if (left) down(left - 1); }  // @down
        __global__ void k(int* out) {
          asm volatile("mov.u32 %0, %%smid;" : "=r"(out[0]));  // @ptx
          down(*out);
        }
        """,
    )
    result = accelscope("cc", "-c", source.path, cwd=lab.directory)
    errors = {int(line.split(":")[1]): line for line in result.stderr.splitlines()}
    assert "inline PTX: `mov.u32" in errors[source.line("ptx")]
    assert "in a recursive function" in errors[source.line("down")]
    assert result.returncode == 1
    assert not (lab.directory / "refused.o").exists()


def test_without_clang_cc_says_what_to_install(lab):
    source = lab.write("empty.cu", "int main() {}")
    environment = {**os.environ, "PATH": str(lab.directory)}
    result = run(COMMAND, "cc", source.path, env=environment, cwd=lab.directory)
    assert (result.returncode, "apt-get install clang-19" in result.stderr) == (2, True)


def test_a_source_is_never_overwritten(lab):
    source = lab.write("empty.cu", "int main() {}")
    result = accelscope("cc", source.path, "-o", source.path)
    assert (result.returncode, "is an input" in result.stderr) == (2, True)
    assert source.path.read_text() == "int main() {}"
