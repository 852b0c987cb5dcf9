"""Measures accelscope beside heaptrack and memray. docs/performance.md explains the method."""

import argparse
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

from measure import WORKLOADS, Bench, Sample, Tool

PAIRS = 5_000_000
NATIVE = ("--host", "all", "--stacks", "native")
TRANSFORMER = ["transformer", "100"]
TINY = ["tiny_tensors", "400000"]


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

    def compare(self, tools: Sequence[Tool], workload: Sequence[str]) -> dict[str, list[Sample]]:
        """The tools take turns, so that a slow minute falls on all. The last leaves its output."""
        samples: dict[str, list[Sample]] = {tool.name: [] for tool in tools}
        for _ in range(self.rounds):
            for tool in tools:
                samples[tool.name].append(self.bench.sample(tool, workload))
        return samples

    def show_footprint(self, samples: dict[str, list[Sample]]) -> None:
        events = self.bench.trace_events()
        self.show("bytes per event at rest", self.bench.trace_bytes() / events, "B", most=5)
        bare, traced = (
            median(sample.program_resident_bytes for sample in samples[name])
            for name in ("bare", "accelscope")
        )
        self.show("added to the program's resident size", (traced - bare) / 1e6, "MB", most=50)

    def show_report(self) -> int:
        costs = [self.bench.report() for _ in range(3)]
        events = self.bench.trace_events()
        speed = events / median(cost.wall_seconds for cost in costs) / 1e6
        self.show(f"report reads {events / 1e6:.1f} M events at", speed, "M/s", least=10)
        return max(cost.resident_bytes for cost in costs)

    def pairs(self, count: int, threads: int = 1, vary: bool = False) -> list[str]:
        return ["malloc_pairs", str(self.library), str(count), str(threads), str(int(vary))]

    def malloc(self) -> None:
        bench = self.bench
        tools = [bench.bare, bench.heaptrack, bench.memray("--native"), bench.accelscope(*NATIVE)]
        for threads, vary in ((1, False), (2, False), (1, True)):
            stacks = "1,024 stacks" if vary else "one stack"
            print(f"5 M malloc/free pairs at depth 20, {threads} thread(s), {stacks}")
            samples = self.compare(tools, self.pairs(PAIRS, threads, vary))
            if bench.trace_events() < 2 * PAIRS:
                sys.exit("the trace lacks some of the pairs")
            added = {}
            for tool in tools[1:]:
                added[tool.name] = difference(samples, tool.name, lambda s: s.whole.cpu_seconds)
                self.show(f"added per pair, {tool.name}", added[tool.name] / PAIRS * 1e9, "ns")
            in_loop = difference(samples, "accelscope", lambda s: s.loop_seconds)
            self.show("  of which while the program runs", in_loop / PAIRS * 1e9, "ns")
            ours = added.pop("accelscope")
            ratio = ours / min(added.values())
            self.show("accelscope over the cheaper peer", ratio, "x", most=None if vary else 1 / 3)
            self.show_footprint(samples)

    def pytorch(self) -> None:
        bench = self.bench
        tools = [bench.bare, bench.heaptrack, bench.memray(), bench.accelscope()]
        for title, workload, goal in (("Transformer", TRANSFORMER, 1.05), ("Tiny", TINY, 1.3)):
            print(f"{title} loop, default settings")
            samples = self.compare(tools, workload)
            for tool in tools[1:]:
                ratio = quotient(samples, tool.name, lambda s: s.loop_seconds)
                most = goal if tool.name == "accelscope" else None
                self.show(f"loop over bare, {tool.name}", ratio, "x", most=most)
            for tool in tools[1:]:
                ratio = quotient(samples, tool.name, lambda s: s.whole.cpu_seconds)
                self.show(f"whole command over bare, {tool.name}", ratio, "x")
            self.show_footprint(samples)

    def report(self) -> None:
        bench = self.bench
        print("Report on malloc pairs, at one and ten times the length")
        sizes = []
        for count in (PAIRS // 2, PAIRS * 5):
            bench.sample(bench.accelscope(*NATIVE), self.pairs(count, threads=2))
            sizes.append(self.show_report())
            self.show("  in", sizes[-1] / 1e6, "MB")
        self.show("memory at ten times the length", sizes[1] / sizes[0], "x", most=1.1)
        for title, options in (
            ("every malloc", ("--host", "all")),
            ("every malloc and both stacks", ("--host", "all", "--stacks", "python,native")),
        ):
            print(f"Transformer with {title}")
            tools = (bench.bare, bench.accelscope(*options))
            self.show_footprint({tool.name: [bench.sample(tool, TRANSFORMER)] for tool in tools})
            self.show("  in", self.show_report() / 1e6, "MB")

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


Measure = Callable[[Sample], float]


def difference(samples: dict[str, list[Sample]], name: str, measure: Measure) -> float:
    rounds = zip(samples[name], samples["bare"], strict=True)
    return median(measure(traced) - measure(bare) for traced, bare in rounds)


def quotient(samples: dict[str, list[Sample]], name: str, measure: Measure) -> float:
    rounds = zip(samples[name], samples["bare"], strict=True)
    return median(measure(traced) / measure(bare) for traced, bare in rounds)


def main() -> int:
    parts = ["malloc", "pytorch", "report", "api"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", type=Path, help="the accelscope executable")
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="accelscope-bench-") as scratch:
        suite = Suite(Bench(arguments.command, Path(scratch)), arguments.rounds)
        for part in arguments.only or parts:
            getattr(suite, part)()
    print(f"Missed: {'; '.join(suite.missed)}" if suite.missed else "Every goal was met.")
    return 1 if suite.missed else 0


if __name__ == "__main__":
    sys.exit(main())
