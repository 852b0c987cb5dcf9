"""msServiceProfiler's raw databases as inputs."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from dumps import refusal
from harness import COMMAND, Report, check, pick
from service_databases import Process, change, sglang, vllm, write

FIGURES = ("status", "input_tokens", "output_tokens", "ttft_ms", "e2e_ms", "cache_hit_rate")


def requests_of(path):
    return {row["id"]: row for row in Report.of(path)["serving"]["requests"]}


def server_of(report):
    (server,) = report["serving"]["servers"]
    return server


def contents(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("layout", ["slice", "mstx", "carets", "wrapped"])
def test_a_request_is_followed_through_sglangs_processes(tmp_path, layout):
    before = contents(write(tmp_path, sglang(2), layout))
    report = Report.of(tmp_path, "--require-points", "sglang")
    assert (report["complete"], report.kinds) == (True, [])
    assert server_of(report)["framework"] == "sglang"
    first, second = report["serving"]["requests"]
    assert pick(first, *FIGURES) == pick(second, *FIGURES) == ("finished", 8, 3, 23, 47, 0.25)
    assert pick(first["phases_ms"], "tokenize", "queue", "prefill") == (2, 4, 11)
    assert second["begin_ms"] == 1000
    assert contents(tmp_path) == before


def test_rows_in_any_order_and_files_of_any_name(tmp_path):
    processes = sglang()
    for number, process in enumerate(processes):
        process.marks.reverse()
        process.write(tmp_path).rename(tmp_path / f"renamed? #{number}")
    assert pick(requests_of(tmp_path)["r0"], *FIGURES) == ("finished", 8, 3, 23, 47, 0.25)


def test_one_file_gives_what_its_process_saw(tmp_path):
    report = Report.of(sglang()[1].write(tmp_path))
    (row,) = report["serving"]["requests"]
    assert pick(row, "output_tokens", "ttft_ms", "e2e_ms") == (3, None, None)
    assert "no front end was recorded" in report.notes


def test_an_answer_without_a_stream_ends_the_request(tmp_path):
    front, scheduler, _ = sglang(stream=False)
    scheduler.marks = [mark for mark in scheduler.marks if mark[1] != "DecodeEnd"]
    row = requests_of(write(tmp_path, [front, scheduler]))["r0"]
    assert pick(row, *FIGURES, "finish_reason") == ("finished", None, None, 21, 47, 0.25, None)


def test_each_prompt_of_a_batched_call_arrives_once(tmp_path):
    front, *others = sglang(2)
    front.marks = [mark for mark in front.marks if mark[1] != "httpReq"]
    for _ in range(2):
        front.mark("Request/httpReq", 0, "['r0', 'r1']")
    rows = requests_of(write(tmp_path, [front, *others]))
    assert {id: row["e2e_ms"] for id, row in rows.items()} == {"r0": 47, "r1": 1047}


def test_ranks_are_one_scheduler_and_replicas_are_two(tmp_path):
    report = Report.of(write(tmp_path, sglang(3, ranks=2)))
    assert [each["pid"] for each in server_of(report)["schedulers"]] == [20]
    assert pick(report["serving"]["points"], "Enqueue", "modelExec") == (3, 18)
    others = sglang(3, name="s{}".format)
    for process in others:
        process.meta["hostname"] = "other"
    report = Report.of(write(tmp_path, others))
    assert [each["requests"] for each in server_of(report)["schedulers"]] == [3, 3]
    assert "2 hosts" in report.notes


def test_vllms_names_and_ids_are_mapped(tmp_path):
    report = Report.of(write(tmp_path, vllm()))
    assert (server_of(report)["framework"], report.kinds) == ("vllm", [])
    a, b = report["serving"]["requests"]
    assert pick(a, "id", *FIGURES) == ("a-0123abcd", "finished", 16, 3, 31, 71, 0.5)
    assert pick(b, "id", *FIGURES) == ("b-4567cdef", "finished", 16, 3, 36, 76, 0.5)
    assert pick(b["phases_ms"], "queue", "prefill", "decode") == (13.5, 18, 36)
    assert server_of(report)["itl_ms"]["count"] == 4
    assert "tokens are blocks" in report.notes


def test_a_preempted_request_has_not_finished(tmp_path):
    report = Report.of(write(tmp_path, vllm(preempt=True)))
    a, b = report["serving"]["requests"]
    assert (a["retractions"], b["retractions"], report.kinds) == (0, 1, ["kv-shortage"])
    assert (b["e2e_ms"], b["phases_ms"]["retracted"]) == (96, pytest.approx(20.3))


def test_a_queue_of_unknown_cause_is_not_blamed_on_admission(tmp_path):
    front, scheduler, detokenizer = sglang(6)
    arrival = ("httpReq", "tokenize", "send_to_scheduler.dispatch", "recvReq", "processReq")
    for process in (front, scheduler):
        process.marks = [m for m in process.marks if m[1] not in (*arrival, "Enqueue", "Queue")]
    for number in range(6):
        front.mark("Request/httpReq", 0, f"r{number}")
        scheduler.mark("Schedule/Enqueue", 1, f"r{number}")
        scheduler.mark("Schedule/Queue", 1, None, {"QueueSize=": number})
    (finding,) = Report.of(write(tmp_path, [front, scheduler, detokenizer]))["findings"]
    assert finding["kind"] == "queueing"
    assert "was not recorded" in json.dumps(finding)
    assert "had room" not in finding["help"]


def test_another_servers_links_numbers_and_readings(tmp_path):
    server = Process(5)
    server.mark("Request/httpReq", 0, "client")
    server.mark("Request/Link", 1, None, {"type": 3, "from": "client", "to": 7})
    server.mark("Request/encode", (1, 3), 7)
    server.mark("Schedule/BatchSchedule", (4, 5), [{"rid": 7, "iter": 0}])
    server.mark("cpu/usage", 6, None, {"type": 3, "percent=": 12.5})
    report = Report.of(server.write(tmp_path, "carets"))
    assert [row["id"] for row in report["serving"]["requests"]] == ["7"]
    names = {"httpReq", "encode", "batchFrameworkProcessing", "usage.percent"}
    assert set(report["serving"]["points"]) == names
    assert "not those of msServiceProfiler's hooks" in report.notes


def test_diff_finds_a_slower_model(tmp_path):
    def kinds(step):
        after = write(tmp_path / str(step), sglang(60, step=step))
        result = check(COMMAND, "diff", before, after, "--json", "-")
        return {finding["kind"] for finding in json.loads(result.stdout)["findings"]}

    before = write(tmp_path / "before", sglang(60))
    assert (kinds(10), kinds(30)) == (set(), {"regression"})


@pytest.mark.parametrize("left", [["-wal"], ["-wal", "-shm"], None], ids=str)
def test_rows_in_the_log_are_read_and_no_file_changes(tmp_path, left):
    """The writer still runs if `left` is None."""
    front, scheduler, _ = sglang()
    live = scheduler.path_in(tmp_path / "live")
    with closing(sqlite3.connect(live)) as database:
        database.execute("PRAGMA journal_mode = WAL")
        scheduler.create(database)
        directory = tmp_path / ("killed" if left else "live")
        for suffix in ["", *left] if left else []:
            shutil.copy(f"{live}{suffix}", f"{scheduler.path_in(directory)}{suffix}")
        front.write(directory)
        # Closing any descriptor of a file would give up this process's locks on it.
        digests = ["find", directory, "-type", "f", "-exec", "sha1sum", "{}", "+"]
        before = check(*digests).stdout
        assert requests_of(directory)["r0"]["output_tokens"] == 3
        assert check(*digests).stdout == before


def test_a_write_that_was_under_way_is_named(tmp_path):
    path = sglang()[1].write(tmp_path)
    path.with_name(path.name + "-journal").write_bytes(bytes(512))
    report = Report.of(path)
    assert not report["complete"]
    assert "in the middle of a write" in report.notes


@pytest.mark.parametrize("damage", ["cut", "overwritten"])
def test_a_damaged_file_is_read_up_to_the_damage(tmp_path, damage):
    path = sglang(40)[1].write(tmp_path)
    whole = path.read_bytes()
    half = len(whole) // 8192 * 4096
    path.write_bytes(whole[:half] + (b"\xff" * (len(whole) - half)) * (damage != "cut"))
    report = Report.of(path)
    assert not report["complete"]
    assert f"{path}: its table slice is lost after" in report.notes
    rows = report["serving"]["requests"]
    assert 10 < len(rows) < 30
    assert {row["output_tokens"] for row in rows[:-1]} == {3}


ODD_ROWS = {
    'args = \'{"rid": ["r0\'': "3 rows had details that are not a JSON object",
    "end_time = 'soon'": "3 rows had no time or no name",
    "timestamp = 0": "3 rows had no start",
    "timestamp = end_time + 1": "3 rows had no start",
}


@pytest.mark.parametrize("assignment", ODD_ROWS)
def test_odd_rows_are_counted_and_spoil_no_others(tmp_path, assignment):
    processes = sglang()
    write(tmp_path, processes)
    change(processes[1].path_in(tmp_path), f"UPDATE slice SET {assignment} WHERE name = 'sample'")
    report = Report.of(tmp_path)
    assert ODD_ROWS[assignment] in report.notes
    assert not report["complete"]
    assert pick(report["serving"]["requests"][0], "begin_ms", "e2e_ms") == (0, 47)


UNUSABLE = {
    "is empty": lambda path: path.write_bytes(b""),
    "is not a database with": lambda path: path.write_text("version https://git-lfs"),
    "table slice or Mstx": lambda path: change(path, "ALTER TABLE slice DROP COLUMN args"),
    "msServiceProfiler's table": lambda path: change(path, "ALTER TABLE slice RENAME TO thread"),
    "cannot read": lambda path: path.write_bytes(path.read_bytes()[:100] + b"\xff" * 9000),
    "none of its rows has a time": lambda path: change(
        path, "UPDATE slice SET end_time = NULL, duration = NULL"
    ),
}


@pytest.mark.parametrize("cause", UNUSABLE)
def test_an_unusable_file_is_an_error_alone_and_a_loss_among_others(tmp_path, cause):
    processes = sglang()
    path = processes[-1].path_in(write(tmp_path, processes))
    UNUSABLE[cause](path)
    report = Report.of(tmp_path)
    assert not report["complete"]
    assert report["serving"]["requests"][0]["e2e_ms"] == 47
    for words in (refusal("report", path), report.notes):
        assert cause in words
        assert str(path) in words


def test_idle_processes_copies_and_other_databases(tmp_path):
    idle = Process(99).write(tmp_path)
    assert "has no events" in refusal("report", idle)
    processes = sglang()
    shutil.copy(processes[0].path_in(write(tmp_path, processes)), tmp_path / "backup.db")
    change(tmp_path / "profiler.db", "CREATE TABLE slice (id, timestamp, name, cat, args)")
    report = Report.of(tmp_path)
    assert (report["complete"], len(report["serving"]["requests"])) == (True, 1)
    assert "1 database had no events" in report.notes
    assert "which is a copy of" in report.notes
    assert "raw database of msServiceProfiler" in refusal("report", tmp_path / "profiler.db")


def test_an_input_is_never_overwritten(tmp_path):
    path = sglang()[1].write(tmp_path)
    assert "never overwritten" in refusal("export", tmp_path, "--to", "sqlite", "-o", path)
    assert "never overwritten" in refusal("report", tmp_path, "--json", path)
