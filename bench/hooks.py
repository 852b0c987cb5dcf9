"""What the hooks cost a real SGLang server with a model of 135 M parameters."""

import importlib
import json
import struct
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

from measure import WORKLOADS, Bench, Show

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
IDLE_SECONDS = 5
STEPS = 16


def read_meters(folder: Path) -> dict[str, tuple[int, ...]]:
    return {file.name: struct.unpack("qq", file.read_bytes()) for file in folder.iterdir()}


def per_step(server: Any, meters: Path, name: str, batch: int) -> tuple[float, float]:
    """Nanoseconds in the hooks of all processes, and in all of the scheduler, for a decode step."""
    with ThreadPoolExecutor(batch) as pool:
        for number in range(1, batch):
            pool.submit(server.client.stream, f"{name}-{number}", 4, STEPS + 12)
        chunks = server.client.open(name, 4, STEPS + 8)
        next(islice(chunks, 4, None))
        before = read_meters(meters)
        next(islice(chunks, STEPS - 1, None))
        after = read_meters(meters)
        list(chunks)
    hooks = sum(after[pid][0] - before[pid][0] for pid in before)
    scheduler = max(after[pid][1] - before[pid][1] for pid in before)
    return hooks / STEPS, scheduler / STEPS


def show_costs(server: Any, meters: Path, rounds: int, show: Show) -> None:
    for batch in (1, 8):
        costs = [per_step(server, meters, f"cost-{batch}-{n}", batch) for n in range(rounds)]
        show(f"a decode step of {batch}", median(step for _, step in costs) / 1e6, "ms")
        show("  hooks, in all three processes", median(hooks for hooks, _ in costs) / 1e3, "us")
        show("  hooks over the step", median(100 * a / b for a, b in costs), "%", most=1)


def show_recording(bench: Bench, server: Any, meters: Path, rounds: int, show: Show) -> None:
    ratios = []
    for number in range(rounds):
        steps = {}
        for action in ("stop", "start"):
            subprocess.check_output([bench.command, "ctl", server.trace, action])
            steps[action] = per_step(server, meters, f"{action}-{number}", 1)[1]
        ratios.append(steps["start"] / steps["stop"])
    show("a step while recording, tensors too, over one paused", median(ratios), "x")


def report_on(bench: Bench, server: Any) -> Any:
    return json.loads(
        subprocess.check_output([bench.command, "report", server.trace, "--json", "-"])
    )


def show_agreement(bench: Bench, server: Any, show: Show) -> None:
    replies = [server.client.stream(f"timed-{number}", 16, 8) for number in range(7)]
    rows = {row["id"]: row for row in report_on(bench, server)["serving"]["requests"]}
    for key, title in (("ttft_ms", "TTFT"), ("e2e_ms", "end-to-end time")):
        theirs = median(getattr(reply, key) for reply in replies)
        ours = median(rows[reply.id][key] for reply in replies)
        show(f"the client's median {title}", theirs, "ms")
        show("  the report's differs by", abs(theirs - ours), "ms", most=max(5, theirs / 20))


def show_idle(bench: Bench, server: Any, show: Show) -> None:
    counts = []
    for seconds in (1, IDLE_SECONDS):
        time.sleep(seconds)
        counts.append(sum(each["events"] for each in report_on(bench, server)["processes"]))
    show(f"events written in {IDLE_SECONDS} idle seconds", counts[1] - counts[0], "", most=0)


def hooks(bench: Bench, rounds: int, show: Show) -> None:
    from huggingface_hub import snapshot_download

    print("SGLang on the CPU, with SmolLM2-135M")
    sys.path.append(str(Path(__file__).parent.parent / "tests"))
    servers = importlib.import_module("serving.servers")
    model = snapshot_download(MODEL, allow_patterns=["*.json", "model.safetensors"])
    folder = bench.scratch / "hooks"
    meters = folder / "meters"
    meters.mkdir(parents=True)
    setup = servers.SGLANG.but("metered", HOOK_METER=str(meters))
    (folder / "sitecustomize.py").symlink_to(WORKLOADS.resolve() / "hook_meter.py")
    with servers.Server(setup, folder, bench.command, model, more_path=[folder]) as server:
        show_costs(server, meters, rounds, show)
        show_agreement(bench, server, show)
        show_idle(bench, server, show)
        show_recording(bench, server, meters, rounds, show)
