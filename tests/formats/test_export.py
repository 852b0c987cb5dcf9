"""`export`, from our own traces and from dumps."""

import json
import resource
import sqlite3
from contextlib import closing

import pytest

from dumps import (
    COLUMNS,
    FORMATS,
    INTEGERS,
    Dump,
    csv_rows,
    export,
    figures,
    insight_live_bytes,
    leaks,
    refusal,
)
from harness import COMMAND, Report, check

A, B = 0x12C040000000, 0x12C080000000
both_formats = pytest.mark.parametrize("to", FORMATS)

POOLS = """
    int main(void) {
      accelscope_pool outer = accelscope_pool_open("outer, size:1", 2);
      accelscope_pool inner = accelscope_pool_open("inner", 2);
      accelscope_range range = accelscope_range_begin("load");
      void* kept = malloc(1 << 20); // @kept
      free(malloc(2 << 20));
      accelscope_pool_allocate(outer, 4096, 1000);
      accelscope_pool_allocate(inner, 4096, 10);
      accelscope_pool_free(inner, 4096);
      accelscope_pool_allocate(inner, 4096, 30);
      accelscope_range_end(range);
      accelscope_step();
      if (fork() == 0) {
        accelscope_pool_allocate(outer, 4096, 7);
        exit(0);
      }
      wait(0);
      return kept == 0;
    }
"""


@pytest.fixture
def dump(lab):
    dump = Dump()
    dump.malloc("HAL", A, 4096, python="/srv/a.py(3): load\n/srv/a.py(9): <module>\n")
    dump.malloc("HAL", B, 8192)
    dump.malloc("HAL", 0x40, 1024, 1, "HCCL", {"alloc_type": "create", "page_type": "huge"})
    dump.add("OP_LAUNCH", "ATEN_START", "aten.mm")
    dump.malloc("PTA", B, 512, attributes={"total": 8192, "owner": "PTA@model@weight"})
    dump.add("KERNEL_LAUNCH", "KERNEL_LAUNCH", "mm<half,8>", attributes={"streamId": 2})
    dump.add("OP_LAUNCH", "ATEN_END", "aten.mm")
    dump.add("MSTX", "Range_start", "step start")
    dump.add("SNAPSHOT", "SNAPSHOT", "full", attributes={"total": 90000, "free": 100})
    dump.add("OOM_DETAIL", "OOM_TRIGGER", attributes={"req_size": 500})
    dump.add("MSTX", "Range_end", "Range end from id 1")
    return dump.exit().write(lab.directory / "dump.csv")


def without_times(value):
    if isinstance(value, dict):
        return {key: without_times(each) for key, each in value.items() if key[-3:] != "_ms"}
    return [without_times(each) for each in value] if isinstance(value, list) else value


@both_formats
def test_a_dump_comes_back_the_same(lab, dump, to):
    original, again = Report.of(dump), Report.of(export(lab, to, dump))
    assert original.kinds == ["leak", "out-of-memory"]
    for key in ("pools", "findings", "processes", "notes"):
        assert without_times(again[key]) == without_times(original[key])


@both_formats
def test_a_trace_comes_back_with_its_pools_and_lines(lab, to):
    program = lab.compile(POOLS)
    original = lab.trace(program)
    again = Report.of(export(lab, to, original.trace))
    assert figures(again) == figures(original)
    assert again.bytes_at("host", program, "kept") == 1 << 20
    assert again["findings"] == []
    timelines = [(each["steps"], len(each["ranges"])) for each in again["processes"]]
    assert sorted(timelines) == [(0, 0), (1, 1)]


@both_formats
@pytest.mark.parametrize("killed", [False, True])
def test_a_device_trace_comes_back_with_the_same_leaks(lab, ascend, to, killed):
    library = ascend.compile(
        lab,
        "void warm_up(void) { void* p; OK(aclrtMalloc(&p, 70000, NORMAL_ONLY)); }",
        *("-shared", "-fPIC", "-g0"),
        name="libhccl.c",
    )
    text = """
        int main() {
          void *block, *pinned;
          for (int device = 0; device < 2; ++device) {
            OK(aclrtSetDevice(device));
            OK(aclrtMalloc(&block, 10 + device, NORMAL_ONLY));
          }
          warm_up();
          OK(aclrtFree(block));
          OK(aclrtMallocHost(&pinned, 300));
          if (KILLED) raise(SIGKILL);
        }
    """
    program = ascend.compile(lab, text, library, f"-DKILLED={int(killed)}")
    original = ascend.trace(lab, program, status=137 if killed else 0)
    again = Report.of(export(lab, to, original.trace))
    assert figures(again) == figures(original)
    assert leaks(again) == leaks(original)
    assert [leak[-1] for leak in leaks(again)] == ([] if killed else [10, 300])


@both_formats
def test_cuda_keeps_its_pools_and_its_leaks(lab, cuda, to):
    text = """
        int main() {
          void *block, *pinned;
          OK(cudaMalloc(&block, 10));
          OK(cudaMallocHost(&pinned, 300));
        }
    """
    original = cuda.trace(lab, cuda.compile(lab, text))
    again = Report.of(export(lab, to, original.trace))
    assert figures(again) == figures(original)
    assert [leak[1:] for leak in leaks(again)] == [("cuda", 0, 10), ("cuda.pinned", 0, 300)]


def test_a_python_trace_ends_before_the_teardown(lab):
    script = lab.script("kept = bytearray(5 << 20)  # @kept")
    original = lab.trace_python(script)
    again = Report.of(export(lab, "memscope-csv", original.trace))
    assert again.bytes_at("host", script, "kept") >= 5 << 20
    assert again.pool("host")["live_bytes"] == original.pool("host")["live_bytes"]


def test_insight_sees_every_pool_and_process(lab):
    report = lab.trace(lab.compile(POOLS))
    path = export(lab, "memscope-db", report.trace)
    host = sum(pool["live_bytes"] for pool in report.pools("host"))
    live = insight_live_bytes(path)
    assert (live.pop(("cpu", "HOST_PINNED")), sorted(live.values())) == (host, [30, 1007])
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("SELECT name FROM sqlite_master").fetchall() == [("memscope_dump",)]
        columns = [row[1:3] for row in database.execute("PRAGMA table_info(memscope_dump)")]
        names = database.execute("SELECT Name FROM memscope_dump WHERE Event = 'MSTX'").fetchall()
    assert columns == [(name, "INTEGER" if name in INTEGERS else "TEXT") for name in COLUMNS]
    assert names == [('"load"',), ('"Range end from id 1"',)]


def test_two_inputs_with_one_pid_stay_apart(lab, dump):
    twin = lab.directory / "twin.csv"
    twin.write_text(dump.read_text())
    again = Report.of(export(lab, "memscope-csv", dump, twin, dump))
    assert leaks(again) == [(71, "ascend", 0, 4096), (10_000_071, "ascend", 0, 4096)]


@both_formats
def test_text_cannot_run_as_a_formula_and_comes_back_unchanged(lab, to):
    names = ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "\r=1", " =1", "'=1", "''-1", "'plain"]
    names += ['"=1"', "a;=1", "a\n=1", "a\t@1", 'a",1764753365727896000,b', "N/A", "模型 "]
    script = lab.script(f"""
        import accelscope
        for name in {json.dumps(names)}:
            accelscope.mark(name)
        exec(compile("accelscope.Pool('=x;=y').allocate(16, 16)", "a;=cmd", "exec"))
    """)
    path = export(lab, to, lab.trace_python(script).trace)
    again = Report.of(path)
    assert [mark["name"] for mark in again["processes"][0]["marks"]] == names
    assert again.sites("=x;=y")[0]["stack"][1]["file"].endswith("/a;=cmd")
    if to == "memscope-csv":
        assert csv_rows(path)[0] == COLUMNS
        for delimiter in ",;\t":
            cells = [cell for row in csv_rows(path, delimiter=delimiter) for cell in row]
            assert [cell for cell in cells if cell.lstrip(' "').startswith(tuple("=+-@\t\r"))] == []


@both_formats
def test_an_input_is_never_overwritten(lab, dump, to):
    trace = lab.trace(lab.compile(POOLS)).trace
    (lab.directory / "link").symlink_to(dump)
    before = dump.read_bytes()
    for source, output in ((dump, dump), (lab.directory, dump), (dump, lab.directory / "link")):
        assert "is an input" in refusal("export", source, "--to", to, "-o", output)
    assert dump.read_bytes() == before
    assert "is an input" in refusal("report", lab.directory, "--json", dump)
    assert len(Report.of(lab.directory)["traces"]) == 2
    assert "part of a trace" in refusal("export", trace, "--to", to, "-o", trace / "session")


@both_formats
def test_a_failure_leaves_the_old_output(lab, dump, to):
    output = lab.write("out/old", "old").path
    broken = lab.write("broken.csv", dump.read_text().replace("0x0000", "1E+")).path

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))

    arguments = ("--to", to, "-o", output)
    assert "scientific" in refusal("export", dump, broken, *arguments)
    assert "cannot write" in refusal("export", dump, *arguments, preexec_fn=limit_file_size)
    nothing = lab.trace(lab.compile("int main(void) {}")).trace
    assert "nothing to export" in refusal("export", nothing, *arguments)
    assert (list(output.parent.iterdir()), output.read_text()) == ([output], "old")
    check(COMMAND, "export", dump, *arguments)
    assert Report.of(output).kinds == ["leak", "out-of-memory"]


def test_wrong_calls(lab, dump):
    def to_csv(output):
        return refusal("export", dump, "--to", "memscope-csv", "-o", output)

    assert "memscope-csv" in refusal("export", dump, "--to", "xml", "-o", lab.directory / "out")
    assert "is a directory" in to_csv(lab.directory)
    assert "No such file" in to_csv(lab.directory / "absent/out.csv")
    assert "regular file" in to_csv("/dev/stdout")


@pytest.mark.parametrize(("name", "noted"), [("out.db", True), ("memscope_dump_20.db", False)])
def test_a_name_that_insight_refuses_is_noted(lab, dump, name, noted):
    result = check(COMMAND, "export", dump, "--to", "memscope-db", "-o", lab.directory / name)
    assert ("only under a name like" in result.stderr) == noted
