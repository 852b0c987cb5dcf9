"""What guard zones add to CLBlast's SGEMM on PoCL, and how quickly the address map frees."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median

from measure import WORKLOADS, Bench, Show

CALLS_PER_ROUND = 5
POCL = {"OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd"}


def multiply(process: "subprocess.Popen[bytes]") -> list[float]:
    """Its CPU and wall seconds."""
    assert process.stdin
    assert process.stdout
    process.stdin.write(b"\n")
    return [float(word) for word in process.stdout.readline().split()] or sys.exit("SGEMM failed")


def sgemm(bench: Bench, rounds: int, show: Show) -> None:
    print("CLBlast's SGEMM of 1024 on PoCL, under check")
    program, report = bench.scratch / "sgemm", bench.scratch / "sgemm.json"
    libraries = ["-lOpenCL", "-l:libclblast.so.1"]
    subprocess.run(["cc", "-O2", WORKLOADS / "sgemm.c", "-o", program, *libraries], check=True)
    shutil.rmtree(bench.trace, ignore_errors=True)
    under_check = [bench.command, "check", "-o", str(bench.trace), "--json", str(report), "--"]
    processes = [
        subprocess.Popen(
            [*prefix, program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            env={**os.environ, **POCL},
        )
        for prefix in ([], under_check)
    ]
    # They take turns, and the first call of each compiles the kernels.
    turns = [[multiply(each) for each in processes] for _ in range(1 + rounds * CALLS_PER_ROUND)]
    for each in processes:
        each.communicate()
    found = json.loads(report.read_text())
    if found["findings"] or any("guards" not in c["depth"] for c in found["checks"]["coverage"]):
        sys.exit("check had a finding, or left a launch without guard zones")
    show("one bare call takes", median(bare[1] for bare, _ in turns[1:]), "s")
    for index, clock in enumerate(("CPU", "wall")):
        ratio = median(ours[index] / bare[index] for bare, ours in turns[1:])
        show(f"with guard zones over bare, {clock} time", ratio, "x", 1.1)


def million_blocks(bench: Bench, rounds: int, show: Show) -> None:
    print("The address map frees a million blocks")
    program = bench.scratch / "million_blocks"
    sources = [
        WORKLOADS / "million_blocks.cpp",
        Path(bench.command).parents[1] / "libaccelscope_checkers.a",
    ]
    include = Path(__file__).parent.parent / "src"
    subprocess.run(["c++", "-std=c++20", "-O2", "-I", include, *sources, "-o", program], check=True)
    seconds: dict[str, list[float]] = {}
    for _ in range(rounds):
        for line in subprocess.check_output([program], text=True).splitlines():
            taken, order = line.split(maxsplit=1)
            seconds.setdefault(order, []).append(float(taken))
    for order, samples in seconds.items():
        show(order, median(samples), "s", 1)


def guards(bench: Bench, rounds: int, show: Show) -> None:
    """`show` takes a label, a value, its unit and the most that it may be."""
    sgemm(bench, rounds, show)
    million_blocks(bench, rounds, show)
