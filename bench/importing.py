"""Measures how fast `report` reads msMemScope's dumps."""

import itertools
import json
import random
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from measure import typical_cost

COLUMNS = {
    "ID": "INTEGER",
    "Event": "TEXT",
    "Event Type": "TEXT",
    "Name": "TEXT",
    "Timestamp(ns)": "INTEGER",
    "Process Id": "INTEGER",
    "Thread Id": "INTEGER",
    "Device Id": "TEXT",
    "Ptr": "TEXT",
    "Attr": "TEXT",
    "Call Stack(Python)": "TEXT",
    "Call Stack(C)": "TEXT",
}
OPERATORS = ["addmm", "mm", "add", "mul", "native_layer_norm", "gelu", "_softmax", "bmm", "sum"]
SEGMENT = 0x12C040000000
SLOTS = 4096
SLOT_BYTES = 1 << 22


@dataclass(frozen=True)
class Row:
    number: int
    event: str
    kind: str
    name: str = "N/A"
    pointer: str = "N/A"
    attributes: dict[str, object] | None = None
    stack: str = ""

    def cells(self, attributes: str) -> tuple[object, ...]:
        time = 1_764_753_365_727_896_900 + self.number * 7_310
        head = (self.number, self.event, self.kind, self.name, time, 3290097, 3290097, "0")
        return (*head, self.pointer, attributes, self.stack, "")


@dataclass(frozen=True)
class ImportCost:
    rows_per_second: float
    resident_bytes: float


def python_stack(site: int, depth: int) -> str:
    package = "/usr/local/lib/python3.11/site-packages/torch/nn/modules"
    frames = [f"{package}/module.py({1700 + level}): _call_impl" for level in range(depth - 1)]
    return '"' + "\n".join([f"/home/user/model.py({site + 1}): forward", *frames]) + '\n"'


def training_rows(count: int, depth: int) -> Iterator[Row]:
    """Operators that each launch a kernel, allocate a tensor and free an older one.

    As in a real dump, a block's rows come together when it is freed.
    """
    chance = random.Random(0)
    numbers = itertools.count(1)
    stacks = [python_stack(site, depth) if depth else "" for site in range(500)]

    def block(event: str, kind: str, address: int, stack: str = "", **more: object) -> Row:
        pointer = f"{address:#018x}"
        attributes = {"allocation_id": more.pop("identity"), "addr": pointer, **more}
        return Row(next(numbers), event, kind, "N/A", pointer, attributes, stack)

    segment = block("MALLOC", "HAL", SEGMENT, identity=1, size=SLOTS * SLOT_BYTES)
    live: dict[int, Row] = {}
    for identity in range(2, count // 5 + 2):
        name = chance.choice(OPERATORS)
        slot, stack = chance.randrange(SLOTS), chance.choice(stacks)
        address = SEGMENT + slot * SLOT_BYTES
        totals = {"total": SLOTS * SLOT_BYTES, "used": len(live) * SLOT_BYTES // 2}
        operator = f"torch._ops.aten.{name}.default"
        yield Row(next(numbers), "OP_LAUNCH", "ATEN_START", operator)
        if old := live.get(slot):
            assert old.attributes
            yield old
            yield Row(
                next(numbers), "FREE", "PTA", "N/A", old.pointer, old.attributes | totals, stack
            )
        size = 512 * chance.randrange(1, SLOT_BYTES // 512)
        live[slot] = block("MALLOC", "PTA", address, stack, identity=identity, size=size, **totals)
        task: dict[str, object] = {"streamId": 2, "taskId": identity % 65536}
        yield Row(next(numbers), "KERNEL_LAUNCH", "KERNEL_LAUNCH", f"aclnn_{name}", "N/A", task)
        yield Row(next(numbers), "OP_LAUNCH", "ATEN_END", operator)
    yield from (*live.values(), segment)


def write_csv(path: Path, rows: Iterator[Row]) -> None:
    with path.open("w") as file:
        file.write(",".join(COLUMNS) + "\n")
        for row in rows:
            pairs = ",".join(f"{key}:{value}" for key, value in (row.attributes or {}).items())
            file.write(",".join(map(str, row.cells(f'"{{{pairs}}}"' if pairs else ""))) + "\n")


def write_database(path: Path, rows: Iterator[Row]) -> None:
    def cells(row: Row) -> tuple[object, ...]:
        pairs = ",".join(f'"{key}":"{value}"' for key, value in (row.attributes or {}).items())
        return row.cells(f"{{{pairs}}}")

    columns = ", ".join(f'"{name}" {kind}' for name, kind in COLUMNS.items())
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"CREATE TABLE memscope_dump ({columns})")
        places = ", ".join("?" * len(COLUMNS))
        database.executemany(f"INSERT INTO memscope_dump VALUES ({places})", map(cells, rows))


def measure_import(
    command: Path | str, scratch: Path, rows: int = 1_000_000, stack_depth: int = 0
) -> dict[str, ImportCost]:
    """What a report on a dump of about `rows` rows costs, as "CSV" and as "SQLite"."""
    written = sum(1 for _ in training_rows(rows, 0))
    costs = {}
    for name, write in (("CSV", write_csv), ("SQLite", write_database)):
        dump = scratch / f"dump.{name}"
        write(dump, training_rows(rows, stack_depth))
        report = scratch / "dump.json"
        cost = typical_cost(3, command, "report", dump, "--json", report)
        dump.unlink()
        pools = {pool["pool"]: pool for pool in json.loads(report.read_text())["pools"]}
        if pools["torch.npu"]["allocations"] != rows // 5:
            raise SystemExit(f"the report on the {name} dump lacks some of its blocks")
        costs[name] = ImportCost(written / cost.wall_seconds, cost.resident_bytes)
    return costs
