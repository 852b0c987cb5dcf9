"""Runs one workload under one tool, and says what it cost."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

WORKLOADS = Path(__file__).parent / "workloads"


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    wall_seconds: float
    resident_bytes: int


@dataclass(frozen=True)
class Sample:
    whole: Cost
    """Of the whole command, with the tool's own processes and whatever they do at exit."""
    loop_seconds: float
    program_resident_bytes: int


@dataclass(frozen=True)
class Tool:
    name: str
    prefix: Sequence[str]
    """What goes in front of the script's path."""


def run(command: Sequence[str], log: Path) -> Cost:
    start = time.perf_counter()
    with log.open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{log.read_text()}")
    return Cost(
        usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss * 1024
    )


class Bench:
    def __init__(self, command: Path, scratch: Path) -> None:
        self.command = str(command)
        self.scratch = scratch
        self.outputs = scratch / "outputs"
        self.trace = self.outputs / "trace"
        self.bare = Tool("bare", [sys.executable])
        self.heaptrack = Tool(
            "heaptrack", ["heaptrack", "-o", str(self.outputs / "heaptrack"), sys.executable]
        )

    def accelscope(self, *options: str) -> Tool:
        return Tool(
            "accelscope",
            [self.command, "run", "-o", str(self.trace), *options, "--", sys.executable],
        )

    def memray(self, *options: str) -> Tool:
        output = str(self.outputs / "memray")
        return Tool(
            " ".join(["memray", *options]),
            [sys.executable, "-m", "memray", "run", "-q", "-o", output, *options],
        )

    def sample(self, tool: Tool, workload: Sequence[str]) -> Sample:
        """The tool's output stays in `outputs` until the next call."""
        shutil.rmtree(self.outputs, ignore_errors=True)
        self.outputs.mkdir()
        result_file = self.scratch / "result.json"
        result_file.unlink(missing_ok=True)
        script = str(WORKLOADS / "workload.py")
        whole = run([*tool.prefix, script, str(result_file), *workload], self.scratch / "log")
        result = json.loads(result_file.read_text())
        return Sample(whole, result["loop_seconds"], result["resident_bytes"])

    def trace_events(self) -> int:
        report = json.loads(
            subprocess.check_output([self.command, "report", str(self.trace), "--json", "-"])
        )
        if not report["complete"]:
            sys.exit(f"the trace is incomplete: {report['notes']}")
        return sum(process["events"] for process in report["processes"])

    def trace_bytes(self) -> int:
        return sum(file.stat().st_size for file in self.trace.iterdir())

    def report(self) -> Cost:
        # A child of this process would inherit its resident size as a floor; `time` is small.
        usage = self.scratch / "usage"
        timed = ["/usr/bin/time", "-f", "%M", "-o", str(usage)]
        cost = run([*timed, self.command, "report", str(self.trace)], self.scratch / "log")
        return Cost(cost.cpu_seconds, cost.wall_seconds, int(usage.read_text()) * 1024)
