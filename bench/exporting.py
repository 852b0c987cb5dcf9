"""Measures each export beside a report on the same trace, and at ten times its length."""

import shutil
import subprocess
from pathlib import Path

from measure import WORKLOADS, Bench, Show, cost_of

FORMATS = ["perfetto", "chrome", "sqlite", "parquet", "folded", "otlp"]
STEPS = 5_000


def exports(bench: Bench, show: Show) -> None:
    program = bench.scratch / "batches"
    include = Path(__file__).parent.parent / "include"
    subprocess.run(
        ["cc", "-O2", "-g", "-I", include, WORKLOADS / "batches.c", "-o", program], check=True
    )
    short, long = (bench.scratch / name for name in ("short", "long"))
    for trace, steps in ((short, STEPS), (long, 10 * STEPS)):
        cost_of(bench.command, "run", "-o", trace, "--", program, str(steps))

    print(f"Export of {10 * STEPS:,} steps, each with a span of 8 requests and 50 blocks")
    report_seconds, _, report_bytes = cost_of(bench.command, "report", long)
    show("report takes", report_seconds, "s")
    show("  in", report_bytes / 1e6, "MB")
    for name in FORMATS:
        output = bench.scratch / "exported" / name
        output.parent.mkdir()
        *_, short_bytes = cost_of(bench.command, "export", short, "--to", name, "-o", output)
        seconds, _, long_bytes = cost_of(bench.command, "export", long, "--to", name, "-o", output)
        written = sum(file.stat().st_size for file in output.parent.rglob("*") if file.is_file())
        shutil.rmtree(output.parent)
        show(f"{name} takes", seconds, "s")
        show("  to write", written / 1e6, "MB")
        show("  in", long_bytes / 1e6, "MB")
        more = max(0, long_bytes - short_bytes) / 1e6
        show("  more than at a tenth of the length", more, "MB", most=20)
