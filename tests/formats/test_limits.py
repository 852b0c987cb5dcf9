"""Each side of the limits in docs/limits.md. Those of a trace are in trace/limits_test.cpp."""

import pickle
import sqlite3
from contextlib import closing

import pytest

import service_databases
from consumers import export
from dumps import COLUMNS, Dump, refusal
from harness import Report, accelscope
from service_databases import change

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


def test_a_view_is_not_read(lab):
    path = dump_with().write(lab.directory / "a.db", table="one")
    change(path, "CREATE VIEW memscope_dump AS SELECT * FROM one")
    assert "Nor is it" in refusal("report", path)


@pytest.mark.parametrize(
    "source",
    [f"DEFAULT '{'x' * 10**6}'", "AS (hex(zeroblob(500000)))"],
    ids=["default", "generated"],
)
def test_a_column_that_takes_no_room_in_the_file(lab, source):
    def databases(rows):
        dump, process = Dump("april"), service_databases.Process(10)
        for number in range(rows):
            dump.malloc("HAL", 4096 * (number + 1), 512)
            process.mark("Request/httpReq", number, number)
        folder = lab.directory / str(rows)
        paths = dump.write(folder / "a.db", width=11), process.write(folder / "service")
        change(paths[0], f'ALTER TABLE memscope_dump ADD "{COLUMNS[11]}" {source}')
        change(paths[1], "ALTER TABLE slice DROP cat", f"ALTER TABLE slice ADD cat {source}")
        return paths

    cause = "its rows have far more text than the file holds"
    assert [Report.of(path).notes.count(cause) for path in databases(10)] == [0, 0]
    dump, service = databases(100)
    assert cause in refusal("report", dump)
    assert cause in Report.of(service).notes


def test_the_pools_of_a_dump(lab):
    dump = Dump("april")
    for device in range(4096):
        dump.malloc("HAL", 4096, 512, device=device)
    assert len(dump.report(lab)["pools"]) == 4096
    dump.malloc("HAL", 4096, 512, device=4096)
    assert "too many pools" in refusal("report", dump.write(lab.directory / "a.csv"))


def test_the_devices_of_a_snapshot(lab):
    def write(device):
        block = {"size": 512, "state": "active_allocated"}
        segment = {"address": 4096, "total_size": 512, "device": device, "blocks": [block]}
        (lab.directory / "snapshot").write_bytes(pickle.dumps({"segments": [segment]}))
        return lab.directory / "snapshot"

    assert Report.of(write(1023)).pool("torch.cuda")["device"] == 1023
    assert "is on device 1024" in refusal("report", write(1024))


def test_the_lines_above_a_header(lab):
    def write(titles):
        return lab.write("a.csv", titles + dump_with().text()).path

    for titles in ("title\n" * 99, "t" * (127 << 10) + "\n"):
        assert Report.of(write(titles)).pool("ascend")["live_bytes"] == 512
    for titles in ("title\n" * 100, "t" * (128 << 10) + "\n"):
        assert "Nor is it" in refusal("report", write(titles))


def test_a_long_key_is_cut_and_so_not_copied_whole_for_each_element_of_its_list(lab):
    process = service_databases.Process(10)
    process.mark("Request/httpReq", 1, "a", {"k" * 100_000: [1] * 100_000})
    path = process.write(lab.directory)
    assert Report.of(path)["serving"]["points"] == {"httpReq": 1}
    text = export("chrome", path, output=lab.directory / "out.json").read_text()
    assert f'"{"k" * 256}"' in text


def test_the_length_of_suppressions(lab):
    def rules(count):
        return "".join(f"race kernel{number:08}\n" for number in range(count))

    words = ("check", "--suppressions", "/dev/stdin", "true")
    assert accelscope(*words, input=rules(4000), cwd=lab.directory).returncode == 0
    assert "the suppressions or kernel names exceed" in refusal(
        *words, input=rules(7000), cwd=lab.directory
    )


@pytest.mark.parametrize("words", [("run", "--symbols"), ("check", "--suppressions")])
def test_a_file_without_an_end(lab, words):
    assert "/dev/zero: it has no end" in refusal(*words, "/dev/zero", "true", cwd=lab.directory)


@pytest.mark.parametrize("words", [("run", "--search-time"), ("check", "--kernel-time-limit")])
def test_a_time_that_is_no_number(lab, words):
    assert "it must be a number" in refusal(*words, "nan", "true", cwd=lab.directory)


@pytest.mark.parametrize(
    ("words", "text", "cause"),
    [
        (("run", "--symbols"), "- {name: a}", "symbol"),
        (("check", "--suppressions"), "racy *", "racy"),
    ],
)
def test_a_pipe_is_read_and_a_directory_is_no_empty_file(lab, words, text, cause):
    error = refusal(*words, "/dev/stdin", "true", input=text, cwd=lab.directory)
    assert "/dev/stdin:1" in error
    assert cause in error
    assert "Is a directory" in refusal(*words, ".", "true", cwd=lab.directory)
