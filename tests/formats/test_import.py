"""What a report makes of each version's rows."""

import os
import random
import sqlite3
from contextlib import closing

import pytest

from dumps import VERSIONS, Dump, figures, leaks, refusal
from harness import Report, accelscope

A, B, C = 0x12C040000000, 0x12C080000000, 0x12C0C0000000
SHADOW = {"shadow": "true"}
every_version = pytest.mark.parametrize("version", VERSIONS)
both_files = pytest.mark.parametrize("name", ["dump.csv", "dump.db"])


@every_version
@both_files
def test_pools_are_named_and_counted(lab, version, name):
    dump = Dump(version)
    pinned = {"april": ("HAL", "host"), "december": ("HAL", "cpu")}.get(
        version, ("HOST_PINNED", "cpu")
    )
    dump.malloc("HAL", A, 4096, device=1)
    for offset, kind in enumerate(["PTA", "PTA_WORKSPACE", "ATB", "MINDSPORE"]):
        dump.malloc(kind, A + 1024 * offset, 512, device=1, attributes={"total": 1024})
    dump.malloc("PTA", A + 512, 256, device=1, attributes={"total": 2048})
    dump.free("PTA", A, device=1, attributes={"total": 1536})
    dump.malloc(pinned[0], B, 64, device=pinned[1])
    dump.free(pinned[0], B, device=pinned[1])
    dump.malloc("HOST", C, 32, device="cpu")
    report = dump.exit().report(lab, name)
    assert figures(report) == {
        (71, "ascend", 1): (1, 4096, 4096),
        (71, "torch.npu", 1): (1, 256, 768),
        (71, "ptaWorkspace", 1): (1, 512, 512),
        (71, "atb", 1): (1, 512, 512),
        (71, "mindsporeMemPool", 1): (1, 512, 512),
        (71, "ascend.pinned", 0): (0, 0, 64),
        (71, "host", 0): (1, 32, 32),
    }
    torch = report.pool("torch.npu")
    assert (torch["parent"], torch["peak_time_ms"]) == ("ascend", 5)
    assert (torch["reserved_bytes"], torch["peak_reserved_bytes"]) == (1536, 2048)
    assert report["findings"] == []


@every_version
@pytest.mark.parametrize("freed", [False, True])
def test_a_block_that_is_never_freed_is_a_leak(lab, version, freed):
    dump = Dump(version)
    dump.malloc("HAL", A, 4096, python="/srv/train.py(31): step\n")
    if freed:
        dump.free("HAL", A)
    report = dump.exit().report(lab)
    assert leaks(report) == ([] if freed else [(71, "ascend", 0, 4096)])
    assert [each["where"]["line"] for each in report["findings"]] == ([] if freed else [31])
    assert ("names no owners" in report.notes) == (version == "december" and not freed)
    assert accelscope("report", report.trace, "--fail-on", "leak").returncode == int(not freed)


@pytest.mark.parametrize("version", ["april", "current"])
def test_the_runtimes_blocks_and_a_pools_segments_are_not_accused(lab, version):
    dump = Dump(version)
    dump.malloc("HAL", A, 100, module="HCCL")
    dump.malloc("HAL", B, 2000)
    dump.malloc("HAL", C, 30000)
    dump.malloc("PTA", B + 512, 512)
    dump.free("PTA", B + 512)
    dump.malloc("PTA", C, 512, device=1)
    report = dump.exit().report(lab)
    assert leaks(report) == [(71, "ascend", 0, 30000)]
    owners = {label["owner"]: label["live_bytes"] for label in report.pool("ascend")["labels"]}
    assert owners == {"HCCL": 100, "torch.npu": 2000, "APP": 30000}


def test_the_handles_of_an_expandable_segment_are_not_accused(lab):
    dump = Dump()
    for handle in (0x100, 0x140, 0x180):
        dump.malloc("HAL", handle, 2 << 20, attributes={"alloc_type": "create"})
    dump.malloc("PTA", A, 3 << 20, attributes={"total": 4 << 20})
    report = dump.exit().report(lab)
    assert report.pool("ascend")["live_bytes"] == 6 << 20
    assert leaks(report) == [(71, "ascend", 0, 2 << 20)]


def test_an_owner_tells_the_workspace_from_the_cache(lab):
    dump = Dump()
    dump.malloc("PTA", A, 512, attributes={"owner": "PTA@model@weight"})
    dump.malloc("PTA", B, 1024, attributes={"owner": "PTA_WORKSPACE"})
    dump.free("PTA", B)
    report = dump.exit().report(lab)
    assert figures(report) == {
        (71, "torch.npu", 0): (1, 512, 512),
        (71, "ptaWorkspace", 0): (0, 0, 1024),
    }
    assert report.sites("torch.npu")[0]["label"]["owner"] == "PTA@model@weight"


@every_version
@pytest.mark.parametrize("reused", [False, True])
def test_a_second_free_is_a_double_free(lab, version, reused):
    dump = Dump(version)
    dump.malloc("HAL", A, 64, device=1)
    dump.free("HAL", A, device=1)
    if reused:
        dump.malloc("HAL", A, 64, device=1)
    dump.free("HAL", A, device=1)
    dump.free("HAL", B, device=1)
    report = dump.exit().report(lab)
    assert report.kinds == ([] if reused else ["double-free"])
    assert report.pool("ascend")["unmatched_frees"] == 1


def test_a_shadow_free_is_real_if_collection_starts_again(lab):
    dump = Dump()
    dump.system("START_TRACE")
    dump.malloc("HAL", A, 1)
    dump.malloc("HAL", B, 20)
    dump.system("STOP_TRACE")
    dump.free("HAL", A, attributes=SHADOW)
    dump.malloc("HAL", C, 300, module=None, attributes=SHADOW)
    dump.system("START_TRACE")
    dump.system("STOP_TRACE")
    report = dump.exit().report(lab)
    assert figures(report) == {(71, "ascend", 0): (2, 320, 320)}
    assert leaks(report) == [(71, "ascend", 0, 20)]
    assert "collection stopped before the exit" in report.notes


def test_the_free_made_up_for_a_reused_address_spares_the_new_block(lab):
    dump = Dump()
    dump.malloc("HAL", A, 1)
    old = dump.live["HAL", 0, A]
    dump.malloc("HAL", A, 20)
    dump.rows.append(old)
    dump.add("FREE", "HAL", "N/A", 0, old[8], old[9] | SHADOW)
    dump.system("START_TRACE")
    report = dump.exit().report(lab)
    assert (leaks(report), report.kinds) == ([(71, "ascend", 0, 20)], ["leak"])
    assert "lacks the free of 1 block" in report.notes


@pytest.mark.parametrize(
    ("last_rows", "note"),
    [
        ([("SYSTEM", "STOP_TRACE")], "collection stopped"),
        ([("SYSTEM", "STOP_TRACE"), ("SYSTEM", "START_TRACE")], "frees may be missing"),
        ([("MSTX", "Range_start")], "breaks off inside a range"),
        ([("MSTX", "Range_start"), ("SYSTEM", "ACL_FINI")], None),
    ],
)
def test_no_leak_is_claimed_without_seeing_the_end(lab, last_rows, note):
    dump = Dump("april")
    dump.malloc("HAL", A, 64)
    for row in last_rows:
        dump.add(*row)
    report = dump.report(lab)
    assert report.pool("ascend")["live_bytes"] == 64
    assert report.kinds == ([] if note else ["leak"])
    assert note in report.notes if note else not report.notes


@every_version
@both_files
def test_devices_and_processes_with_one_address_stay_apart(lab, version, name):
    first, second = Dump(version, 71), Dump(version, 72)
    for dump in (first, second):
        dump.malloc("HAL", A, 100, device=0)
        dump.malloc("HAL", A, 2000, device=1)
    first.free("HAL", A, device=1)
    second.free("HAL", A, device=0)
    first.exit().rows.extend(second.exit().rows)
    random.Random(0).shuffle(first.rows)
    report = first.report(lab, name)
    assert leaks(report) == [(71, "ascend", 0, 100), (72, "ascend", 1, 2000)]
    assert report.kinds == ["leak", "leak"]


def test_a_free_that_fits_two_devices_is_noted(lab):
    dump = Dump("april")
    for device in (0, 1):
        dump.malloc("HAL", A, 100, device=device)
    dump.free("HAL", A)
    assert "1 free named no device" in dump.report(lab).notes


@both_files
def test_stacks_and_operators(lab, name):
    dump = Dump()
    library = "/usr/lib/python3/site-packages/torch/nn/linear.py"
    dump.add("OP_LAUNCH", "ATEN_START", "aten.mm")
    dump.malloc("PTA", A, 512, python=f"{library}(9): forward\n/srv/a (1).py(31): step\n")
    dump.malloc("ATB", A, 512, thread=99, python="NA")
    dump.add("OP_LAUNCH", "ATEN_END", "aten.mm")
    native = "/usr/lib64/libascendcl.so(+0x4d0) [0x7f004d0]\n./app(_Z4loadi+0x1c) [0x401c]\n"
    dump.malloc("HAL", B, 64, native=native)
    report = dump.exit().report(lab, name)
    (tensor,), (other,), (block,) = (report.sites(pool) for pool in ("torch.npu", "atb", "ascend"))
    assert (tensor["where"]["file"], tensor["where"]["line"]) == ("/srv/a (1).py", 31)
    assert (tensor["library"]["file"], tensor["operator"]) == (library, "aten.mm")
    assert (other["stack"], other["operator"]) == ([], None)
    assert (block["where"]["function"], block["where"]["module"]) == ("load(int)", "./app")
    assert (block["library"]["offset"], block["operator"]) == (0x4D0, None)


@both_files
@pytest.mark.parametrize("missed", [0, 40])
def test_steps_marks_ranges_and_launches(lab, name, missed):
    dump = Dump()
    for step in range(2):
        dump.add("MSTX", "Range_start", "step start")
        dump.add("MSTX", "Range_start", "inner")
        dump.add("KERNEL_LAUNCH", "KERNEL_LAUNCH", "add<half,8>", 3, attributes={"streamId": 2})
        dump.add("KERNEL_LAUNCH", "KERNEL_EXECUTE_START", "add<half,8>", 3)
        dump.add("SYSTEM", "STEP", str(step + 1))
        dump.add("MSTX", "Range_end", f"Range end from id {missed + 2 * step + 2}")
        dump.add("MSTX", "Range_end", f"Range end from id {missed + 2 * step + 1}")
    names = ['say "hi", then go', '5"', '"quoted"', "a,b", "N/A"]
    for mark in names:
        dump.add("MSTX", "Mark", mark)
    dump.malloc("PTA", A, 512)
    (process,) = dump.exit().report(lab, name)["processes"]
    assert process["steps"] == 2
    assert [mark["name"] for mark in process["marks"]] == names
    ranges = [(each["name"], each["count"], each["total_ms"]) for each in process["ranges"]]
    assert ranges == [("step start", 2, 12), ("inner", 2, 8)]
    (device,) = process["devices"]
    assert (device["device"], device["kernels"]) == (3, [{"name": "add<half,8>", "launches": 2}])


def test_snapshots_and_running_out_of_memory(lab):
    dump = Dump()
    dump.malloc("HAL", A, 600, module="RUNTIME")
    dump.add("SNAPSHOT", "SNAPSHOT", "full", attributes={"total": 1000, "free": 100})
    trigger = {"func": "halMemAlloc", "req_size": 500, "flag": 0}
    dump.add("OOM_DETAIL", "OOM_TRIGGER", attributes=trigger, python="/srv/a.py(7): grow\n")
    dump.add("OOM_DETAIL", "OOM_TOP_ALLOC", attributes={"pool": "HAL", "ptr": A, "size": 600})
    report = dump.exit().report(lab)
    (finding,) = report["findings"]
    assert (finding["kind"], finding["bytes"]) == ("out-of-memory", 500)
    assert finding["where"]["line"] == 7
    assert report["processes"][0]["devices"][0]["fullest"]["unexplained_bytes"] == 300


def test_a_result_directory_joins_devices_and_keeps_runs_apart(lab):
    results = lab.directory / "results"
    for run, size in (("msmemscope_71_1_ascend", 100), ("msmemscope_71_2_ascend", 2000)):
        dump = Dump()
        dump.add("MSTX", "Mark", "shared", device="N/A")
        for device in (0, 1):
            dump.malloc("HAL", A, size, device=device)
        rows = dump.exit().rows
        for device, name in (("0", "any.name"), ("1", "dump.db")):
            dump.rows = [row for row in rows if row[7] in (device, "N/A")]
            dump.write(results / run / f"device_{device}/dump" / name)
        (results / run / "python_trace.csv").write_text("FuncInfo,StartTime(ns),EndTime(ns)\n")
    before = sorted(results.rglob("*"))
    report = Report.of(results)
    assert [process["marks"][0]["count"] for process in report["processes"]] == [1, 1]
    pools = [(pool["process"], pool["device"], pool["live_bytes"]) for pool in report["pools"]]
    assert sorted(pools) == [(0, 0, 100), (0, 1, 100), (1, 0, 2000), (1, 1, 2000)]
    assert sorted(results.rglob("*")) == before


def test_the_older_table_without_stacks_and_rows_still_in_the_log(lab):
    dump = Dump("december")
    dump.malloc("PTA", A, 512)
    path = dump.exit().write(lab.directory / "odd ?#% name.db", table="leaks_dump", width=10)
    assert Report.of(path).pool("torch.npu")["live_bytes"] == 512
    with closing(sqlite3.connect(path)) as writer:
        with writer:
            writer.execute("UPDATE leaks_dump SET Attr = replace(Attr, '512', '768')")
        assert Report.of(path).pool("torch.npu")["live_bytes"] == 768


@both_files
def test_a_long_dump_is_sorted_on_disk(lab, name):
    dump = Dump()
    dump.malloc("PTA", A, 1 << 30)
    for index in range(140_000):
        dump.malloc("PTA", B + index % 7 * 512, 512)
        dump.free("PTA", B + index % 7 * 512)
    path = dump.exit().write(lab.directory / name)
    report = Report.of(path)
    assert figures(report) == {(71, "torch.npu", 0): (1, 1 << 30, (1 << 30) + 512)}
    assert (report.pool("torch.npu")["frees"], report["notes"]) == (140_000, [])
    nowhere = {**os.environ, "TMPDIR": str(lab.directory / "absent")}
    assert "sorted in $TMPDIR" in refusal("report", path, env=nowhere)
