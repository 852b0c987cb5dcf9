"""Runs a workload under several tools, and says what each cost."""

import json
import os
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple, Protocol

WORKLOADS = Path(__file__).parent / "workloads"


class Show(Protocol):
    """Prints a figure, and whether it meets its goal."""

    def __call__(
        self, label: str, value: float, unit: str, most: float | None = None, least: float = 0
    ) -> None: ...


class Cost(NamedTuple):
    cpu_seconds: float
    wall_seconds: float
    resident_bytes: float


def cost_of(*command: str | Path) -> Cost:
    # A child of this process would inherit its resident size as a floor; `time` is small.
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    result = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *command], capture_output=True, check=True
    )
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return Cost(cpu, wall, int(result.stderr.split()[-1]) * 1024)


def typical_cost(rounds: int, *command: str | Path) -> Cost:
    costs = [cost_of(*command) for _ in range(rounds)]
    return Cost(*map(median, zip(*costs, strict=True)))


@dataclass(frozen=True)
class Workload:
    arguments: Sequence[str]
    slices: int = 1


TRANSFORMER = Workload(["transformer"], slices=100)


@dataclass(frozen=True)
class Tool:
    name: str
    prefix: Sequence[str]
    """What goes in front of the script's path."""


@dataclass
class Sample:
    whole_seconds: float = 0
    """CPU time of the whole command, with the tool's own processes and their work at exit."""
    loop_seconds: float = 0
    resident_bytes: int = 0


class Running:
    def __init__(self, tool: Tool, workload: Workload, log: Path) -> None:
        self.log = log
        self.sample = Sample()
        command = [*tool.prefix, str(WORKLOADS / "workload.py"), *workload.arguments]
        with log.open("w") as errors:
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, bufsize=0
            )
        self.read_slice()

    def read_slice(self) -> None:
        assert self.process.stdout
        for line in self.process.stdout:
            if line.startswith(b"slice "):
                _, seconds, resident_bytes = line.split()
                self.sample.loop_seconds += float(seconds)
                self.sample.resident_bytes = int(resident_bytes)
                return
        sys.exit(f"{self.process.args!r} ended early:\n{self.log.read_text()}")

    def run_slice(self) -> None:
        assert self.process.stdin
        self.process.stdin.write(b"\n")
        self.read_slice()

    def finish(self) -> Sample:
        assert self.process.stdin
        self.process.stdin.close()
        _, status, usage = os.wait4(self.process.pid, 0)
        self.process.returncode = os.waitstatus_to_exitcode(status)
        if self.process.returncode != 0:
            sys.exit(f"{self.process.args!r} failed:\n{self.log.read_text()}")
        self.sample.whole_seconds = usage.ru_utime + usage.ru_stime
        return self.sample


class Bench:
    def __init__(self, command: Path, scratch: Path) -> None:
        self.command = str(command)
        self.scratch = scratch
        self.outputs = scratch / "outputs"
        self.outputs.mkdir()
        self.trace = self.outputs / "trace"
        self.bare = Tool("bare", [sys.executable])
        self.heaptrack = Tool(
            "heaptrack", ["heaptrack", "-o", str(self.outputs / "heaptrack"), sys.executable]
        )

    def accelscope(self, *options: str, name: str = "accelscope") -> Tool:
        """Only the one that has the default name writes `trace`."""
        trace = self.trace if name == "accelscope" else self.outputs / name
        return Tool(name, [self.command, "run", "-o", str(trace), *options, "--", sys.executable])

    def memray(self, *options: str) -> Tool:
        output = str(self.outputs / "memray")
        return Tool(
            " ".join(["memray", *options]),
            [sys.executable, "-m", "memray", "run", "-q", "-o", output, *options],
        )

    def race(self, tools: Sequence[Tool], workload: Workload) -> dict[str, Sample]:
        """The tools take turns slice by slice, so that a slow second of the machine falls on all.

        Their output stays until the next call.
        """
        shutil.rmtree(self.outputs, ignore_errors=True)
        self.outputs.mkdir()
        running = {tool.name: Running(tool, workload, self.scratch / tool.name) for tool in tools}
        for _ in range(workload.slices):
            for each in running.values():
                each.run_slice()
        return {name: each.finish() for name, each in running.items()}

    def trace_events(self) -> int:
        report = json.loads(
            subprocess.check_output([self.command, "report", str(self.trace), "--json", "-"])
        )
        if not report["complete"]:
            sys.exit(f"the trace is incomplete: {report['notes']}")
        return sum(process["events"] for process in report["processes"])

    def trace_bytes(self) -> int:
        return sum(file.stat().st_size for file in self.trace.iterdir())

    def report(self, rounds: int = 1) -> Cost:
        return typical_cost(rounds, self.command, "report", self.trace)
