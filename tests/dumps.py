"""Writes msMemScope's dumps as its versions do, and reads exports as MindStudio Insight does."""

import csv
import json
import os
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from harness import COMMAND, ROOT, Report, accelscope, check

HEADER = (
    "ID,Event,Event Type,Name,Timestamp(ns),Process Id,Thread Id,Device Id,Ptr,Attr,"
    "Call Stack(Python),Call Stack(C)"
)
COLUMNS = HEADER.split(",")
INTEGERS = {"ID", "Timestamp(ns)", "Process Id", "Thread Id"}
VERSIONS = ["april", "december", "current"]
FORMATS = {"memscope-csv": "export.csv", "memscope-db": "memscope_dump_1.db"}
START = 1_764_753_365_727_896_000
SAMPLES = Path(os.environ.get("ACCELSCOPE_SAMPLES", ROOT.parent / "shared/data/memscope"))
MODULES = {"HCCL": 3, "RUNTIME": 7, "APP": 33}


def sample(name):
    if not (SAMPLES / name).exists():
        pytest.skip(f"msMemScope's {name} is not in {SAMPLES}; set ACCELSCOPE_SAMPLES")
    return SAMPLES / name


class Dump:
    """One process. Each call is an event, a millisecond after the last."""

    def __init__(self, version="current", pid=71):
        self.version = version
        self.pid = pid
        self.rows = []
        self.live = {}
        self.count = 0

    def make(self, event, kind, name="N/A", device=0, pointer="N/A", attributes=None, **more):
        self.count += 1
        time = START + self.count * 1_000_000
        stacks = [more.get(key, "") for key in ("python", "native")]
        return [
            self.count,
            event,
            kind,
            f'"{name}"' if event == "MSTX" else name,
            time // 1000 if self.version == "april" else time,
            self.pid,
            more.get("thread", self.pid),
            str(device),
            pointer,
            attributes or {},
            *(f'"{stack}"' if stack else "" for stack in stacks),
        ]

    def add(self, *arguments, **keywords):
        self.rows.append(self.make(*arguments, **keywords))

    def system(self, kind):
        self.add("SYSTEM", kind, device="N/A")

    def pointer(self, address):
        return str(address) if self.version == "april" else f"{address:#018x}"

    def malloc(self, kind, address, size, device=0, module="APP", attributes=None, **more):
        identity = self.count + 1
        pointer = self.pointer(address)
        if self.version == "april":
            known = {"addr": pointer, "size": size, "owner": ""}
            known |= {"MID": MODULES[module]} if kind == "HAL" else {}
        else:
            known = {"allocation_id": identity, "addr": pointer, "size": size}
        if self.version == "current" and kind in ("HAL", "HOST_PINNED") and module:
            known |= {"owner": f"CANN@{module}", "page_type": "normal", "alloc_type": "alloc"}
        row = self.make("MALLOC", kind, "N/A", device, pointer, known | (attributes or {}), **more)
        self.live[kind, device, address] = row
        if self.version == "april":
            self.rows.append(row)

    def free(self, kind, address, device=0, attributes=None, **more):
        block = self.live.pop((kind, device, address), None)
        known = {"addr": self.pointer(address), "size": block[9]["size"] if block else 0}
        if self.version == "april":
            known["size"] *= 1 if kind == "HAL" else -1
            device = "N/A" if kind == "HAL" else device
        elif block:
            self.rows.append(block)
            known = {"allocation_id": block[9]["allocation_id"], **known}
        self.add("FREE", kind, "N/A", device, known["addr"], known | (attributes or {}), **more)

    def exit(self):
        for kind, device, address in list(self.live):
            if self.version == "current":
                self.free(kind, address, device, {"shadow": "true"})
            elif self.version == "december":
                self.rows.append(self.live.pop((kind, device, address)))
        return self

    def text(self):
        lines = [HEADER]
        for row in self.rows:
            pairs = ",".join(f"{key}:{value}" for key, value in row[9].items())
            attributes = f'"{{{pairs}}}"' if pairs else ""
            lines.append(",".join(map(str, [*row[:9], attributes, *row[10:]])))
        return "\n".join(lines) + "\n"

    def write(self, path, table="memscope_dump", width=12):
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix != ".db":
            path.write_text(self.text())
            return path
        columns = [f'"{name}" {"INTEGER" if name in INTEGERS else "TEXT"}' for name in COLUMNS]
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("PRAGMA journal_mode = WAL")
            database.execute(f"CREATE TABLE {table} ({', '.join(columns[:width])})")
            for row in self.rows:
                attributes = json.dumps({key: str(value) for key, value in row[9].items()})
                cells = [*row[:9], attributes, *row[10:]][:width]
                database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * width)})", cells)
        return path

    def report(self, lab, name="dump.csv"):
        return Report.of(self.write(lab.directory / name))


def figures(report):
    """Live blocks, live bytes and peak bytes, by pid, pool and device."""
    return {
        (pool["pid"], pool["pool"], pool["device"]): (
            pool["live_blocks"],
            pool["live_bytes"],
            pool["peak_bytes"],
        )
        for pool in report["pools"]
    }


def leaks(report):
    found = [each for each in report["findings"] if each["kind"] == "leak"]
    return sorted((each["pid"], each["pool"], each["device"], each["bytes"]) for each in found)


def refusal(*arguments, **options):
    result = accelscope(*arguments, **options)
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    return result.stderr


def export(lab, to, *inputs):
    output = lab.directory / FORMATS[to]
    check(COMMAND, "export", *inputs, "--to", to, "-o", output)
    return output


def csv_rows(path, **dialect):
    with path.open(newline="") as file:
        return list(csv.reader(file, **dialect))


def insight_live_bytes(path):
    """By device and pool type. Insight knows nothing of processes, and sorts by time alone."""
    with closing(sqlite3.connect(path)) as database:
        rows = database.execute("SELECT * FROM memscope_dump").fetchall()
    live = {}
    for _, event, kind, _, _, _, _, device, pointer, attributes, *_ in sorted(
        rows, key=lambda row: row[4]
    ):
        values = json.loads(attributes)
        assert all(isinstance(value, str) for value in values.values())
        if device in ("N/A", "", "host") or event not in ("MALLOC", "FREE"):
            continue
        assert kind in ("PTA", "PTA_WORKSPACE", "ATB", "MINDSPORE", "HAL", "HOST_PINNED")
        assert int(values["size"]) > 0 < int(values["allocation_id"])
        if event == "MALLOC":
            live.setdefault((device, kind, pointer), int(values["size"]))
        else:
            del live[device, kind, pointer]
    totals = Counter()
    for (device, kind, _), size in live.items():
        totals[device, kind] += size
    return totals
