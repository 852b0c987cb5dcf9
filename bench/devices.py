"""What recording adds to each allocation and free on the stand-in Ascend driver."""

import resource
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median

from measure import WORKLOADS, Bench, Sample, Show

FAKES = Path(__file__).parent.parent / "tests/fakes"
PAIRS = 1_000_000
EVENTS = 2 * PAIRS
GOALS = {"none": 150, "native": 500}


def build(scratch: Path) -> Path:
    driver, program = scratch / "libascend_hal.so", scratch / "device_pairs"
    sources = [FAKES / "ascend/hal.cpp", FAKES / "device_memory.cpp"]
    subprocess.run(
        ["c++", "-std=c++20", "-O2", "-shared", "-fPIC", *sources, "-o", driver], check=True
    )
    subprocess.run(
        ["cc", "-O2", "-g", WORKLOADS / "device_pairs.c", driver, "-o", program], check=True
    )
    return program


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def sample(*command: str | Path) -> Sample:
    start = children_seconds()
    result = subprocess.run([*command, str(PAIRS)], capture_output=True, check=True)
    return Sample(whole_seconds=children_seconds() - start, loop_seconds=float(result.stdout))


def devices(bench: Bench, rounds: int, show: Show) -> None:
    program = build(bench.scratch)
    for stacks, goal in GOALS.items():
        print(f"1 M halMemAlloc/halMemFree pairs at depth 20, --stacks {stacks}")
        recorded = (bench.command, "run", "-o", bench.trace, "--stacks", stacks, "--", program)
        samples = []
        for _ in range(rounds):
            shutil.rmtree(bench.trace, ignore_errors=True)
            samples.append((sample(*recorded), sample(program)))
        if bench.trace_events() < EVENTS:
            sys.exit("the trace lacks some of the pairs")
        in_loop = median(ours.loop_seconds - bare.loop_seconds for ours, bare in samples)
        in_all = median(ours.whole_seconds - bare.whole_seconds for ours, bare in samples)
        show("added per event while the program runs", in_loop / EVENTS * 1e9, "ns", goal)
        show("  with packing and the report", in_all / EVENTS * 1e9, "ns")
