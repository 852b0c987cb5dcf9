"""The CPU executor beside Oclgrind, and beside PoCL, which checks nothing."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from guards import POCL
from measure import WORKLOADS, Bench, Show

KERNELS = {"add": "Vector add of 4 M", "sgemm": "Tiled SGEMM of 256", "sum": "Reduction of 1 M"}
ONE_THREAD = {**POCL, "POCL_MAX_PTHREAD_COUNT": "1", "OCLGRIND_NUM_THREADS": "1"}


class Cost(NamedTuple):
    seconds: float
    touched_bytes: float
    resident_bytes: float


def measure(command: Sequence[str | Path], kernel: str, launches: int) -> Cost:
    done = subprocess.run(
        [*command, kernel, str(launches)],
        capture_output=True,
        text=True,
        env={**os.environ, **ONE_THREAD},
    )
    if done.returncode != 0:
        sys.exit(f"{command[0]} failed on {kernel}, or its results were wrong:\n{done.stderr}")
    return Cost(*map(float, done.stdout.split()))


def measure_check(bench: Bench, tools: str, program: Path, kernel: str, launches: int) -> Cost:
    shutil.rmtree(bench.trace, ignore_errors=True)
    report = bench.scratch / "kernels.json"
    options: list[str | Path] = ["-o", bench.trace, "--tool", tools, "--json", report]
    cost = measure([bench.command, "check", *options, "--", program], kernel, launches)
    found = json.loads(report.read_text())
    if found["findings"] or found["checks"]["launches_checked"] != launches:
        sys.exit("check had a finding, or left a launch unchecked")
    return cost


def executor(bench: Bench, rounds: int, show: Show) -> None:
    cuda, opencl = bench.scratch / "kernels", bench.scratch / "kernels_opencl"
    subprocess.run([bench.command, "cc", "-O2", WORKLOADS / "kernels.cu", "-o", cuda], check=True)
    source = WORKLOADS / "kernels_opencl.c"
    subprocess.run(["cc", "-O2", source, "-o", opencl, "-lOpenCL"], check=True)
    for kernel, title in KERNELS.items():
        print(title)
        native = measure([opencl], kernel, 10 * rounds).seconds
        show("a launch on PoCL", native * 1e3, "ms")
        bounds = measure_check(bench, "memcheck", cuda, kernel, 10 * rounds)
        races = measure_check(bench, "memcheck,racecheck", cuda, kernel, rounds)
        everything = measure_check(
            bench, "memcheck,initcheck,racecheck,synccheck", cuda, kernel, rounds
        )
        show("memcheck over PoCL", bounds.seconds / native, "x", most=3)
        show("racecheck over PoCL", races.seconds / native, "x")
        show("all four tools over PoCL", everything.seconds / native, "x")
        peer = measure(["oclgrind", opencl], kernel, 1).seconds
        show("Oclgrind over memcheck", peer / bounds.seconds, "x", least=300)
        peer = measure(["oclgrind", "--data-races", opencl], kernel, 1).seconds
        show("Oclgrind --data-races over racecheck", peer / races.seconds, "x", least=50)
        added = everything.resident_bytes - bounds.resident_bytes
        show(
            "the checkers' memory over the memory touched",
            added / bounds.touched_bytes,
            "x",
            most=8,
        )
