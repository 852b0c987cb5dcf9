"""Each side of the limits in docs/limits.md. Those of a trace are in trace/limits_test.cpp."""

import pickle
import sqlite3
from contextlib import closing

import pytest

import service_databases
from dumps import COLUMNS, Dump, refusal
from harness import Report

MOST_FRAMES = 65536
MOST_BYTES = 16 << 20


def dump_with(**more):
    dump = Dump("april")
    dump.malloc("HAL", 4096, 512, **more)
    return dump


def test_the_depth_of_a_dumps_stack(lab):
    python = "a.py(1): f\r\n" * (MOST_FRAMES - 1)
    deepest = dump_with(python=python, native="a.so(g+0x1) [0x2]\n").report(lab)
    assert deepest.pool("ascend")["live_bytes"] == 512
    path = dump_with(python=python, native="a.so(g+0x1) [0x2]\n" * 2).write(lab.directory / "a.csv")
    assert "row 2: its stack has more than 65,536 frames" in refusal("report", path)


def test_the_depth_of_a_snapshots_stack(lab):
    def write(depth):
        frames = [{"filename": "a.py", "line": 1, "name": "f"}] * depth
        block = {"size": 512, "state": "active_allocated", "frames": frames}
        content = {"segments": [{"address": 4096, "total_size": 512, "blocks": [block]}]}
        (lab.directory / "snapshot").write_bytes(pickle.dumps(content))
        return lab.directory / "snapshot"

    assert Report.of(write(MOST_FRAMES)).pool("torch.cuda")["live_bytes"] == 512
    assert "blocks[0].frames has more than 65,536" in refusal("report", write(MOST_FRAMES + 1))


@pytest.mark.parametrize(
    ("name", "cause"), [("a.csv", "row 2: it is longer than 16.0 MiB"), ("a.db", "too big")]
)
def test_the_length_of_a_row(lab, name, cause):
    longest = dump_with(attributes={"note": "x" * (MOST_BYTES - 1000)})
    assert longest.report(lab, name).pool("ascend")["live_bytes"] == 512
    path = dump_with(attributes={"note": "x" * MOST_BYTES}).write(lab.directory / "long" / name)
    assert cause in refusal("report", path)


def test_a_quote_that_is_never_closed_is_no_end_of_the_file(lab):
    path = dump_with().write(lab.directory / "a.csv")
    path.write_text(path.read_text() + '2,MSTX,Mark,"' + "more\n" * (MOST_BYTES // 2))
    assert "row 3: it is longer than 16.0 MiB; is a quote never closed?" in refusal("report", path)


def test_a_virtual_table_is_not_read(lab):
    """Its content could be a view that computes rows without end."""
    path = dump_with().write(lab.directory / "a.db", table="one")
    columns = ", ".join(map(repr, COLUMNS))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"CREATE VIRTUAL TABLE memscope_dump USING fts5({columns}, content=one)")
        assert len(database.execute("SELECT * FROM memscope_dump").fetchall()) == 1
    assert "no such module: fts5" in refusal("report", path)


def test_a_long_key_is_not_copied_for_each_element_of_its_list(lab):
    process = service_databases.Process(10)
    process.mark("Request/httpReq", 1, "a", {"k" * 100_000: [1] * 100_000})
    assert Report.of(process.write(lab.directory))["serving"]["points"] == {"httpReq": 1}


@pytest.mark.parametrize("words", [("run", "--symbols"), ("check", "--suppressions")])
def test_a_file_without_an_end(lab, words):
    assert "/dev/zero: it has no end" in refusal(*words, "/dev/zero", "true", cwd=lab.directory)


@pytest.mark.parametrize("words", [("run", "--search-time"), ("check", "--kernel-time-limit")])
def test_a_time_that_is_no_number(lab, words):
    assert "it must be a number" in refusal(*words, "nan", "true", cwd=lab.directory)
