"""The report on a job of 1,024 ranks. One is recorded, and the others are renumbered copies."""

import ctypes
import json
import struct
import sys
from pathlib import Path

from measure import Bench, Show, Tool, Workload, cost_of

RANKS = 1024
EVENTS = 100_000
WORKLOAD = Workload(["leaking_transformer"], slices=60)


def checksum(data: bytes) -> int:
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.restype = ctypes.c_uint64
    return int(xxh3(data, ctypes.c_size_t(len(data)))) | 1


def renumbered(packed: bytes, rank: int) -> bytes:
    """The process chunk comes first, and has the last rank as a CBOR number of two bytes."""
    magic, kind, _, size = struct.unpack_from("<IIQI", packed, 16)
    before, after = (b"\x64rank\x19" + number.to_bytes(2, "big") for number in (RANKS - 1, rank))
    payload = packed[40 : 40 + size].replace(before, after)
    head = struct.pack("<IIQI", magic, kind, checksum(payload), size)
    head += struct.pack("<I", checksum(head) & 0xFFFFFFFF)
    return packed[:16] + head + payload + packed[40 + size :]


def make_job(bench: Bench) -> Path:
    place = ["env", f"RANK={RANKS - 1}", f"WORLD_SIZE={RANKS}"]
    bench.race([Tool("rank", [*place, *bench.accelscope().prefix])], WORKLOAD)
    (recorded,) = bench.trace.iterdir()
    files = {file.name: file.read_bytes() for file in recorded.iterdir()}
    job = bench.outputs / "job"
    for rank in range(RANKS):
        trace = job / f"node.rank{rank}"
        trace.mkdir(parents=True)
        for name, data in files.items():
            (trace / name).write_bytes(renumbered(data, rank) if name.endswith(".trace") else data)
    return job


def check_report(file: Path) -> None:
    def without_sites(pairs: list[tuple[str, object]]) -> dict[str, object]:
        return {key: value for key, value in pairs if key not in ("peak_sites", "live_sites")}

    report = json.loads(file.read_bytes(), object_pairs_hook=without_sites)
    events = [report["processes"][rank["process"]]["events"] for rank in report["job"]["ranks"]]
    growth = [each["ranks"] for each in report["findings"] if each["kind"] == "growth"]
    if not report["complete"] or min(events) < EVENTS or growth != [list(range(RANKS))]:
        sys.exit(f"the job's report is wrong: {min(events)} events, {report['notes']}")
    print(f"Report on {len(events):,} ranks of {min(events):,} events each")


def ranks(bench: Bench, show: Show) -> None:
    job, output = make_job(bench), bench.outputs / "job.json"
    costs = {
        "as text": cost_of(bench.command, "report", job),
        "also as JSON": cost_of(bench.command, "report", job, "--json", output),
    }
    check_report(output)
    for label, (_, seconds, resident_bytes) in costs.items():
        show(label, seconds, "s", most=30)
        show("  in", resident_bytes / 1e6, "MB", most=1000)
