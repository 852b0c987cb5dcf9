"""What a span costs, and how quickly a million requests are analysed."""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from statistics import median

from measure import WORKLOADS, Bench, Show

INCLUDE = Path(__file__).parent.parent / "include"
REQUESTS = 1_000_000


def build(bench: Bench, compiler: str, source: str) -> Path:
    program = bench.scratch / Path(source).stem
    subprocess.run([compiler, "-O2", "-I", INCLUDE, WORKLOADS / source, "-o", program], check=True)
    return program


def record(bench: Bench, *command: str | Path) -> subprocess.CompletedProcess[str]:
    shutil.rmtree(bench.trace, ignore_errors=True)
    run: list[str | Path] = [bench.command, "run", "-o", bench.trace, "--", *command]
    return subprocess.run(run, capture_output=True, text=True, check=True)


def spans(bench: Bench, rounds: int, show: Show) -> None:
    print("One span, recorded")
    program = build(bench, "c++", "spans.cpp")
    for label, arguments, goal in [
        ("C++", [], 50),
        ("  with a request and 2 attributes", ["-"], None),
    ]:
        costs = [float(record(bench, program, *arguments).stdout) for _ in range(rounds)]
        show(label, median(costs), "ns", goal)
    python = json.loads(record(bench, sys.executable, WORKLOADS / "python_spans.py").stdout)
    for label, kind in [("Python", ""), ("Python, with a request and 2 attributes", "_detailed")]:
        ours, theirs = python["ours" + kind], python["theirs" + kind]
        show(label, ours, "ns", 500)
        show("  OpenTelemetry SDK", theirs, "ns")
        show("  OpenTelemetry over accelscope", theirs / ours, "x", least=40)


def requests(bench: Bench, show: Show) -> None:
    print("1 M streamed requests of 16 tokens, in three processes")
    program = build(bench, "cc", "requests.c")
    if f"{REQUESTS:,} requests" not in record(bench, program, str(REQUESTS)).stderr:
        sys.exit("the report lacks some of the requests")
    _, seconds, resident_bytes = bench.report()
    show("report", seconds, "s", 30)
    show("  its memory", resident_bytes / 1e6, "MB", 1000)
    show("trace, for each request", bench.trace_bytes() / REQUESTS, "B")
