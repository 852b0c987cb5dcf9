"""`export --to serving-csv`."""

import ast
import csv
import os
import resource

from dumps import refusal
from harness import COMMAND, check, pick
from service_databases import Process, sglang, vllm, write

KV = "total_blocks,used_blocks,free_blocks,blocks_allocated,blocks_freed,kvcache_usage_rate"
HEADERS = {
    "request": "http_rid,start_datetime,recv_token_size,reply_token_size,execution_time(ms),"
    "queue_wait_time(ms),first_token_latency(ms),cache_hit_rate,start_time(ms)",
    "batch": "name,res_list,start_datetime,end_datetime,during_time(ms),batch_type,prof_id,"
    f"batch_size,{KV},prefill_batch_size,decode_batch_size,prefill_scheduled_tokens,"
    "decode_scheduled_tokens,total_scheduled_tokens,dp_rank,start_time(ms),end_time(ms)",
    "kvcache": f"name,start_time,{KV}",
    "forward": "name,relative_start_time(ms),start_datetime,end_datetime,during_time(ms),"
    "bubble_time(ms),batch_size,batch_type,forward_iter,dp_rank,prof_id,hostname,start_time(ms),"
    "end_time(ms)",
}


class Export:
    def __init__(self, input):
        self.directory = input.with_name("csv")
        command = (COMMAND, "export", input, "--to", "serving-csv", "-o", self.directory)
        self.notes = check(*command, env=os.environ | {"TZ": "CST-8"}).stderr

    def lines(self, name):
        header, *lines = (self.directory / f"{name}.csv").read_text().splitlines()
        assert header == HEADERS[name]
        return lines

    def rows(self, name, *columns):
        with (self.directory / f"{name}.csv").open(newline="") as file:
            return [pick(row, *columns) for row in csv.DictReader(file)]


def test_sglangs_four_files(tmp_path):
    export = Export(write(tmp_path / "in", sglang()))
    day, unix = "2023-11-15 06:13:20", "17000000000"
    assert export.lines("request") == [
        f"r0,{day}:000000,8,3,47.000,4.000,23.000,0.250000,{unix}00.000"
    ]
    assert export.lines("batch")[2:4] == [
        f"batchFrameworkProcessing,['r0'],{day}:021000,{day}:022000,1.000,decode,"
        f"ms_service_node-20,1,,,91,1,0,,0,1,,,,,{unix}21.000,{unix}22.000",
        f"modelExec,['r0'],{day}:022000,{day}:032000,10.000,decode,"
        f"ms_service_node-20,1,,,,,,,0,1,,,,,{unix}22.000,{unix}32.000",
    ]
    levels = export.lines("kvcache")
    assert (levels[0], levels[-1]) == (
        f"allocate,{day}:009000,,,92,,,",
        f"free,{day}:044500,,,100,0,10,",
    )
    assert export.lines("forward")[1:] == [
        f"forward,12.000,{day}:023000,{day}:031000,8.000,4.000,1,decode,2,,"
        f"ms_service_node-20,node,{unix}23.000,{unix}31.000",
        f"forward,24.000,{day}:035000,{day}:043000,8.000,,1,decode,3,,"
        f"ms_service_node-20,node,{unix}35.000,{unix}43.000",
    ]


def test_vllms_mixed_batch_and_preemption(tmp_path):
    export = Export(write(tmp_path / "in", vllm(preempt=True)))
    ((members, *cells),) = export.rows("batch", *HEADERS["batch"].split(",")[1:-2])[2:3]
    assert ast.literal_eval(members) == [
        {"rid": "a-0123abcd", "iter": 1, "type": 1, "num_scheduled_tokens": 1},
        {"rid": "b-4567cdef", "iter": 0, "type": 0, "num_scheduled_tokens": 8},
    ]
    assert cells[3:6] == ["Prefill,Decode", "ms_service_node-20", "2"]
    assert ",".join(cells[6:]) == "10,4,6,2,0,0.400000,1,1,8,1,9,0"
    assert export.rows("kvcache", "name", "free_blocks")[1:3] == [
        ("KVCacheStatus", "6"),
        ("Free", "8"),
    ]
    # It is the two waits, without the step between them.
    assert export.rows("request", "queue_wait_time(ms)") == [("8.500",), ("33.800",)]
    assert export.lines("forward") == []
    assert "forward.csv has only its header" in export.notes


def test_forwards_of_all_ranks_are_merged_and_counted_for_each(tmp_path):
    export = Export(write(tmp_path / "in", sglang(ranks=2)))
    rows = export.rows("forward", "relative_start_time(ms)", "forward_iter", "prof_id")
    assert rows == [
        (f"{12 * step}.000", str(step + 1), f"ms_service_node-{pid}")
        for step in range(3)
        for pid in (20, 21)
    ]


def test_what_was_not_seen_is_empty(tmp_path):
    front, scheduler = Process(1), Process(2)
    front.mark("Request/httpReq", 0, "unsent")
    front.mark("Request/httpReq", 1, "waiting")
    scheduler.mark("Schedule/Enqueue", 2, "waiting")
    scheduler.mark("ModelExecute/modelExec", (3, 9), ["running"], {"batch_type": "decode"})
    export = Export(write(tmp_path / "in", [front, scheduler]))
    assert export.lines("request") == [
        "unsent,2023-11-15 06:13:20:000000,,,,,,,1700000000000.000",
        "waiting,2023-11-15 06:13:20:001000,,,,,,,1700000000001.000",
        "running,,,,,,,,",
    ]


def test_ids_stay_text(tmp_path):
    ids = ["=cmd|' /C calc'!A0", 'a,"b"\nc', "x;=1+1", "请求\\", "-1"]
    export = Export(write(tmp_path / "in", sglang(len(ids), name=ids.__getitem__)))
    shown = ["'" + ids[0], ids[1], "x;'=1+1", ids[3], "'-1"]
    assert export.rows("request", "http_rid") == [(id,) for id in shown]
    lists = [ast.literal_eval(cell) for (cell,) in export.rows("batch", "res_list")]
    assert lists[::6] == [[id] for id in ids]


RECORDED = """
from accelscope import _native as api
api.component("vllm", "1", "", "")
for free in (96, 64):
    batch = {"batch_type": "prefill", "tokens": [20]}
    api.span_since(api.now(), "Schedule", "batchFrameworkProcessing", ["r"], batch)
    level = {"totalBlocks": 128, "FreeBlocks": free, "pageSize": 16}
    api.instant("KVCache", "allocate", None, level)
    span = api.span_begin("ModelExecute", "modelExec", ["r"], batch)
    if free == 96:
        api.span_end(span, None, None)
"""


def test_a_trace_of_ours_gives_blocks_and_a_step_that_never_ended(lab):
    export = Export(lab.trace_python("-c", RECORDED).trace)
    columns = ("name", "total_blocks", "used_blocks", "blocks_allocated", "total_scheduled_tokens")
    assert export.rows("batch", *columns) == [
        ("batchFrameworkProcessing", "8", "2", "", "20"),
        ("modelExec", "", "", "", "20"),
        ("batchFrameworkProcessing", "8", "4", "2", "20"),
        ("modelExec", "", "", "", "20"),
    ]
    assert export.rows("batch", "during_time(ms)", "end_time(ms)")[-1] == ("", "")


def test_a_failed_export_leaves_the_last_one_whole(tmp_path):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))

    def contents():
        return {path.name: path.read_bytes() for path in output.iterdir()}

    output = Export(write(tmp_path / "small", sglang())).directory
    before = contents()
    options = ("--to", "serving-csv", "-o", output)
    large = write(tmp_path / "large", sglang(20))
    assert "batch.csv" in refusal("export", large, *options, preexec_fn=limit)
    other = Process(1)
    other.mark("App/load", (0, 1))
    assert "no request or batch" in refusal("export", other.write(tmp_path / "other"), *options)
    assert contents() == before
