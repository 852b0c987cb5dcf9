"""The report on a training run, beside each peer's on the same run."""

import shutil
import sys
from collections.abc import Sequence

from measure import TRANSFORMER, Bench, Cost, Running, Show, Tool, typical_cost

ALL = ("--host", "all")


def ours(bench: Bench, options: Sequence[str]) -> list[str]:
    """A copy from before `run` has symbolised or packed anything leaves all that to `report`."""
    copy = bench.scratch / "unfinished"
    for old in (bench.trace, copy):
        shutil.rmtree(old, ignore_errors=True)
    running = Running(bench.accelscope(*options), TRANSFORMER, bench.scratch / "log")
    for _ in range(TRANSFORMER.slices):
        running.run_slice()
    shutil.copytree(bench.trace, copy)
    running.finish()
    return [bench.command, "report", str(copy)]


def theirs(bench: Bench, tool: Tool) -> list[str]:
    """heaptrack finds its symbols while it records, so that is not counted here."""
    bench.race([tool], TRANSFORMER)
    (trace,) = map(str, bench.outputs.iterdir())
    if tool is bench.heaptrack:
        return ["heaptrack_print", trace]
    # `stats` is the quickest of memray's reports, but it leaves native frames alone.
    return [
        sys.executable,
        "-m",
        "memray",
        "summary" if "--native" in tool.name else "stats",
        trace,
    ]


def training_reports(bench: Bench, rounds: int, show: Show) -> None:
    def measure(name: str, command: Sequence[str]) -> Cost:
        cost = typical_cost(rounds, *command)
        show(f"{name} takes", cost.cpu_seconds, "s")
        show("  in", cost.resident_bytes / 1e6, "MB")
        return cost

    def compare(options: Sequence[str], peers: Sequence[Cost]) -> None:
        cost = measure(" ".join(["accelscope", *options]), ours(bench, options))
        fastest = min(peer.cpu_seconds for peer in peers)
        smallest = min(peer.resident_bytes for peer in peers)
        show("  times as fast as the peer", fastest / cost.cpu_seconds, "x", least=5)
        show("  memory over the peer's", cost.resident_bytes / smallest, "x", most=0.5)

    print("Report on the transformer, symbols included")
    heaptrack, memray, memray_native = (
        measure(tool.name, theirs(bench, tool))
        for tool in (bench.heaptrack, bench.memray(), bench.memray("--native"))
    )
    compare((), [heaptrack, memray, memray_native])
    compare(ALL, [memray])
    compare((*ALL, "--stacks", "native"), [heaptrack])
    compare((*ALL, "--stacks", "python,native"), [memray_native])
