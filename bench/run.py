"""Measures accelscope beside heaptrack and memray. docs/performance.md explains the method."""

import argparse
import math
import shutil
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

import devices
import executor
import exporting
import guards
import hooks
import importing
import page
import ranks
import reports
import spans
import triton_checks
from measure import TRANSFORMER, WORKLOADS, Bench, Cost, Sample, Tool, Workload, cost_of

Rounds = list[dict[str, Sample]]
Measure = Callable[[Sample], float]

PAIRS = 5_000_000
NATIVE = ("--host", "all", "--stacks", "native")
TINY = Workload(["tiny_tensors", "4000"], slices=100)


class Suite:
    def __init__(self, bench: Bench, rounds: int) -> None:
        self.bench = bench
        self.rounds = rounds
        self.missed: list[str] = []
        self.library = bench.scratch / "malloc_pairs.so"
        source = WORKLOADS / "malloc_pairs.c"
        subprocess.run(
            ["cc", "-O2", "-g", "-shared", "-fPIC", "-pthread", source, "-o", self.library],
            check=True,
        )

    def show(
        self, label: str, value: float, unit: str, most: float | None = None, least: float = 0
    ) -> None:
        goal = "" if most is None else f"at most {most:.3g}"
        goal = f"at least {least:.3g}" if least else goal
        met = value >= least and (most is None or value <= most)
        if not met:
            self.missed.append(label)
        verdict = f"{'met' if met else 'MISSED'}: {goal}" if goal else ""
        print(f"  {label:<58}{value:>9.3f} {unit:<6}{verdict}".rstrip(), flush=True)

    def compare(self, tools: Sequence[Tool], workload: Workload) -> Rounds:
        return [self.bench.race(tools, workload) for _ in range(self.rounds)]

    def show_footprint(self, samples: Rounds) -> None:
        events = self.bench.trace_events()
        self.show("bytes per event at rest", self.bench.trace_bytes() / events, "B", most=5)
        added = difference(samples, "accelscope", lambda s: s.resident_bytes)
        self.show("added to the program's resident size", added / 1e6, "MB", most=50)

    def show_report(self, least_speed: float = 0) -> Cost:
        cost, events = self.bench.report(self.rounds), self.bench.trace_events()
        speed = events / cost.cpu_seconds / 1e6
        self.show(f"report reads {events / 1e6:.1f} M events at", speed, "M/s", least=least_speed)
        self.show("  in", cost.resident_bytes / 1e6, "MB")
        return cost

    def pairs(self, count: int, threads: int = 1, vary: bool = False) -> Workload:
        arguments = [self.library, count // 10, threads, int(vary)]
        return Workload(["malloc_pairs", *map(str, arguments)], slices=10)

    def malloc(self) -> None:
        bench = self.bench
        peers = [bench.heaptrack, bench.memray("--native")]
        floor = bench.accelscope("--host", "all", "--stacks", "none", name="accelscope, no stacks")
        tools = [bench.bare, *peers, floor, bench.accelscope(*NATIVE)]
        for threads, vary in ((1, False), (2, False), (1, True)):
            stacks = "1,024 stacks" if vary else "one stack"
            print(f"5 M malloc/free pairs at depth 20, {threads} thread(s), {stacks}")
            samples = self.compare(tools, self.pairs(PAIRS, threads, vary))
            if bench.trace_events() < 2 * PAIRS:
                sys.exit("the trace lacks some of the pairs")
            added = {}
            for tool in tools[1:]:
                added[tool.name] = difference(samples, tool.name, lambda s: s.whole_seconds)
                self.show(f"added per pair, {tool.name}", added[tool.name] / PAIRS * 1e9, "ns")
            ours = added.pop("accelscope")
            peer = min(added[tool.name] for tool in peers)
            in_loop = difference(samples, "accelscope", lambda s: s.loop_seconds)
            self.show("  of which while the program runs", in_loop / PAIRS * 1e9, "ns")
            self.show("the cheaper peer over accelscope", peer / ours, "x", least=8)
            self.show("  over its part while the program runs", peer / in_loop, "x")
            self.show_footprint(samples)

    def pytorch(self) -> None:
        bench = self.bench
        floor = bench.accelscope("--stacks", "none", name="accelscope, no stacks")
        tools = [bench.bare, bench.heaptrack, bench.memray(), floor, bench.accelscope()]
        for title, workload, goal in (("Transformer", TRANSFORMER, 1.05), ("Tiny", TINY, 1.2)):
            print(f"{title} loop, default settings")
            samples = self.compare(tools, workload)
            for tool in tools[1:]:
                ratio = quotient(samples, tool.name, lambda s: s.loop_seconds)
                most = goal if tool.name == "accelscope" else None
                self.show(f"loop over bare, {tool.name}", ratio, "x", most=most)
            for tool in tools[1:]:
                ratio = quotient(samples, tool.name, lambda s: s.whole_seconds)
                self.show(f"whole command over bare, {tool.name}", ratio, "x")
            self.show_footprint(samples)

    def minute(self) -> None:
        print("Transformer loop of a minute, default settings")
        bench = self.bench
        trial = bench.race([bench.bare], Workload(TRANSFORMER.arguments, slices=20))["bare"]
        slices = math.ceil(20 * 66 / trial.loop_seconds)
        samples = [
            bench.race([bench.bare, bench.accelscope()], Workload(TRANSFORMER.arguments, slices))
        ]
        self.show("the bare loop takes", samples[0]["bare"].loop_seconds, "s")
        ratio = quotient(samples, "accelscope", lambda s: s.loop_seconds)
        self.show("loop over bare, with steps, roles and holders", ratio, "x", most=1.05)

    def start(self) -> None:
        print('python -c "import torch", whole command')
        ratios = []
        for _ in range(5 * self.rounds):
            shutil.rmtree(self.bench.trace, ignore_errors=True)
            bare, ours = (
                cost_of(*tool.prefix, "-c", "import torch")
                for tool in (self.bench.bare, self.bench.accelscope())
            )
            ratios.append([mine / theirs for mine, theirs in zip(ours, bare, strict=True)])
        cpu, wall, _ = map(median, zip(*ratios, strict=True))
        self.show("CPU time over bare", cpu, "x", most=1.05)
        self.show("wall time over bare", wall, "x", most=1.05)

    def report(self) -> None:
        reports.training_reports(self.bench, self.rounds, self.show)

    def everything(self) -> None:
        bench = self.bench
        for ours, peer in (
            (("--host", "all"), bench.memray()),
            (NATIVE, bench.heaptrack),
            (("--host", "all", "--stacks", "python,native"), bench.memray("--native")),
        ):
            print(f"Transformer with {' '.join(ours)}")
            samples = [bench.race([bench.bare, peer, bench.accelscope(*ours)], TRANSFORMER)]
            for name in (peer.name, "accelscope"):
                ratio = quotient(samples, name, lambda s: s.whole_seconds)
                self.show(f"whole command over bare, {name}", ratio, "x")
            self.show_footprint(samples)
            self.show_report(least_speed=10)

    def length(self) -> None:
        bench = self.bench
        pairs = [self.pairs(count, threads=2) for count in (PAIRS // 2, PAIRS * 5)]
        training = [Workload(TRANSFORMER.arguments, steps) for steps in (100, 1000)]
        for title, tool, workloads in (
            ("malloc pairs", bench.accelscope(*NATIVE), pairs),
            ("the transformer", bench.accelscope(), training),
        ):
            print(f"Report on {title}, at one and ten times the length")
            reads = []
            for workload in workloads:
                bench.race([tool], workload)
                reads.append(self.show_report())
            short, long = reads
            self.show("time grows by", long.cpu_seconds / short.cpu_seconds, "x", most=10)
            self.show("memory grows by", long.resident_bytes / short.resident_bytes, "x", most=1.1)

    def device(self) -> None:
        devices.devices(self.bench, self.rounds, self.show)

    def guards(self) -> None:
        guards.guards(self.bench, self.rounds, self.show)

    def executor(self) -> None:
        executor.executor(self.bench, self.rounds, self.show)

    def triton(self) -> None:
        triton_checks.triton_checks(self.bench, self.rounds, self.show)

    def hooks(self) -> None:
        hooks.hooks(self.bench, self.rounds, self.show)

    def page(self) -> None:
        page.page(self.bench, self.show)

    def dumps(self) -> None:
        for depth in (0, 20):
            print(f"Report on an msMemScope dump of 1 M rows, with stacks of {depth} frames")
            costs = importing.measure_import(self.bench.command, self.bench.scratch, 10**6, depth)
            for name, cost in costs.items():
                self.show(f"{name} is read at", cost.rows_per_second / 1e6, "M/s", least=1)
                self.show("  in", cost.resident_bytes / 1e6, "MB")

    def ranks(self) -> None:
        ranks.ranks(self.bench, self.show)

    def spans(self) -> None:
        spans.spans(self.bench, self.rounds, self.show)

    def requests(self) -> None:
        spans.requests(self.bench, self.show)

    def exports(self) -> None:
        exporting.exports(self.bench, self.show)

    def api(self) -> None:
        print("One API call without the recorder")
        program = self.bench.scratch / "idle_api"
        include = Path(__file__).parent.parent / "include"
        subprocess.run(
            ["cc", "-O2", "-I", include, WORKLOADS / "idle_api.c", "-o", program], check=True
        )
        self.show("C", float(subprocess.check_output([program])), "ns")
        times = timeit.repeat("mark('idle')", "from accelscope import mark", number=10**6)
        self.show("Python", min(times) * 1e3, "ns")


def difference(samples: Rounds, name: str, measure: Measure) -> float:
    return median(measure(each[name]) - measure(each["bare"]) for each in samples)


def quotient(samples: Rounds, name: str, measure: Measure) -> float:
    return median(measure(each[name]) / measure(each["bare"]) for each in samples)


def main() -> int:
    parts = ["malloc", "pytorch", "minute", "start", "report", "everything", "length"]
    parts += ["api", "device", "dumps", "ranks", "spans", "requests", "hooks"]
    parts += ["triton", "guards", "executor", "exports", "page"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the accelscope executable")
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="accelscope-bench-") as scratch:
        suite = Suite(Bench(arguments.command, Path(scratch)), arguments.rounds)
        for part in arguments.only or parts:
            getattr(suite, part)()
    print(f"Missed: {'; '.join(suite.missed)}" if suite.missed else "Every goal was met.")
    return 1 if suite.missed else 0


if __name__ == "__main__":
    sys.exit(main())
