"""`accelscope.open`, from a script and from a notebook's kernel."""

import sys
from pathlib import Path

import pandas
import pytest
from jupyter_client import BlockingKernelClient, write_connection_file
from playwright.sync_api import expect

import accelscope
from browsing import visit
from harness import TIMEOUT, Report, check

FAULTY = """
    int main(void) {
      void* kept = malloc(3 << 20);  // @kept
      accelscope_step();
      free(malloc(5 << 20));
      accelscope_step();
      void* twice = malloc(1 << 20);  // @allocated
      accelscope_pool pool = accelscope_pool_open("it's <b>\\xff", 0);
      accelscope_pool_allocate(pool, 4096, 64);
      accelscope_pool_free(pool, 4096);  // @freed
      accelscope_pool_free(pool, 4096);  // @again
    }
"""


@pytest.fixture
def traced(lab):
    program = lab.compile(FAULTY)
    return program, lab.trace(program)


def test_findings_are_typed_and_those_of_the_command(traced):
    program, expected = traced
    report = accelscope.open(expected.trace)
    assert report.json == Report.of(expected.trace).json
    assert (report.complete, report.notes) == (True, expected["notes"])
    (finding,) = report.findings
    assert (finding.kind, finding.severity, finding.pool) == (
        "double-free",
        "error",
        "it's <b>\\xff",
    )
    assert (finding.where.line, finding.where.function) == (program.line("again"), "main")
    assert finding.where in finding.stack
    assert (finding.related[0].role, finding.related[0].where.line) == (
        "freed",
        program.line("freed"),
    )
    assert "[double-free]" in str(report)
    assert list(pandas.DataFrame(report.findings)["kind"]) == ["double-free"]


def test_tables_are_ready_for_pandas(traced):
    report = accelscope.open(traced[1].trace)
    assert {row["name"]: row["peak_bytes"] for row in report.tables["pools"]} == {
        "host": 8 << 20,
        "it's <b>\\xff": 64,
    }
    blocks = report.tables["blocks"]
    frame = blocks.to_pandas()
    assert (len(blocks), tuple(frame.columns)) == (4, blocks.columns)
    assert frame[frame.freed_ns.isna()].bytes.sum() == 4 << 20
    # A column with nulls keeps every nanosecond.
    assert list(frame.freed_ns.dropna()) == [row["freed_ns"] for row in blocks if row["freed_ns"]]
    assert str(frame.freed_ns.dtype) == "Int64"
    assert str(report.tables["spans"].to_pandas().start_ns.dtype) == "Int64"

    large = report.query("SELECT bytes, bytes FROM blocks WHERE bytes > ? ORDER BY 1;", 2 << 20)
    assert (len(large), large.to_pandas().values.tolist()) == (2, [[3 << 20] * 2, [5 << 20] * 2])
    assert list(report.query("SELECT 1 AS id, 2 AS id")) == [{"id": 1, "id:1": 2}]


def test_options_and_relative_paths(traced, monkeypatch):
    trace = traced[1].trace
    monkeypatch.chdir(trace.parent)
    trace.rename("-odd name")
    report = accelscope.open("-odd name", steps=1)
    monkeypatch.chdir("/")
    assert report.json["pools"][0]["peak_bytes"] == 3 << 20
    assert report.html().startswith("<!doctype html>")


def test_bad_input_is_named(traced, tmp_path, monkeypatch):
    with pytest.raises(accelscope.Error, match="nowhere"):
        accelscope.open(tmp_path / "nowhere")
    with pytest.raises(accelscope.Error, match="--steps"):
        accelscope.open(traced[1].trace, steps="x")
    monkeypatch.delenv("ACCELSCOPE_TRACE", raising=False)
    with pytest.raises(accelscope.Error, match="not being recorded"):
        accelscope.open()
    partial = accelscope.open(traced[1].trace, tmp_path / "nowhere")
    assert (partial.complete, len(partial.findings)) == (False, 1)
    assert "nowhere" in partial.notes[0]


def test_temporary_files_go_with_the_report(traced, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    with accelscope.open(traced[1].trace) as report:
        pools = report.tables["pools"]
        assert list(scratch.iterdir())
    assert not list(scratch.iterdir())
    with pytest.raises(ValueError, match="closed"):
        len(pools)


def test_annotating_does_not_import_the_reader():
    code = "from accelscope import *; import sys; print(open.__module__, 'sqlite3' in sys.modules)"
    assert check(sys.executable, "-c", code).stdout.split() in (["io", "False"], ["_io", "False"])


def test_a_notebook_shows_the_report_on_itself_and_goes_on(lab, browser, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(lab.directory / "ipython"))
    connection, _ = write_connection_file(
        str(lab.directory / "kernel.json"), transport="ipc", ip=str(lab.directory / "k"), key=b"k"
    )
    kernel, _ = lab.start(sys.executable, "-m", "ipykernel_launcher", "-f", connection)
    client = BlockingKernelClient(connection_file=connection)
    client.load_connection_file()
    client.start_channels()

    def cell(code):
        outputs = []
        reply = client.execute_interactive(code, timeout=TIMEOUT, output_hook=outputs.append)
        assert reply["content"]["status"] == "ok", reply["content"]
        results = [each for each in outputs if each["msg_type"] == "execute_result"]
        return results and results[0]["content"]["data"]

    try:
        cell("import accelscope\nimages = bytearray(200 << 20)")
        shown = cell("report = accelscope.open()\nreport")
        assert "200.0 MiB" in shown["text/plain"]
        cell("labels = bytearray(100 << 20)")
        later = cell(
            "report = accelscope.open()\n"
            "[site['holder'] for site in report.json['pools'][0]['live_sites'][:2]]"
        )
        assert later["text/plain"] == "['__main__.images', '__main__.labels']"
        # The command that made the first report is neither a process of the second nor a note.
        names = cell("[each['name'] for each in report.json['processes']] + report.notes")
        assert "accelscope" not in names["text/plain"]
        assert (
            cell("len(report.query('SELECT 1 FROM blocks WHERE bytes > 1e8'))")["text/plain"] == "2"
        )
        assert kernel.poll() is None
    finally:
        client.stop_channels()

    notebook = Path(lab.directory, "notebook.html")
    notebook.write_text(
        f'<meta charset="utf-8"><link rel="icon" href="data:,">{shown["text/html"]}'
    )
    with visit(browser, notebook) as page:
        frame = page.frame_locator("iframe")
        frame.get_by_role("tab", name="Memory").click()
        frame.get_by_role("button", name="End").click()
        lines = frame.get_by_role("table", name="Lines")
        expect(lines).to_contain_text("Held by __main__.images")
        expect(lines).to_contain_text("images = bytearray(200 << 20)")
