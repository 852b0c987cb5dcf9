"""Reading traces: moved, damaged, or on a terminal."""

import contextlib
import fcntl
import os
import pty
import shutil
import signal
import struct
import subprocess
import termios

import pytest

from harness import COMMAND, Report, accelscope, check, pick, wait_until

PROGRAM = """
    void* kept[2];
    int main(int count, char** words) {
      for (int i = 0; i < atoi(words[1]); ++i) free(malloc(i % 100 + 1));
      kept[0] = malloc(5000); // @kept
      malloc(77);
      if (count > 2) kill(0, SIGKILL);
    }
"""


@pytest.fixture
def program(lab):
    return lab.compile(PROGRAM)


@pytest.fixture
def recorded(lab, program):
    return lab.trace_all(program, 200_000)


def killed_trace(lab, program, pairs=200_000):
    process, trace = lab.start(program, pairs, "die", options=("--host", "all"))
    assert process.wait() == -signal.SIGKILL
    with next(trace.glob("*.raw")).open() as raw:
        fcntl.flock(raw, fcntl.LOCK_SH)  # Until the program is quite gone.
    return trace


def test_the_json_has_the_contracts_keys(recorded):
    assert (recorded["schema"], recorded["serving"]) == (1, None)
    assert {"complete", "notes", "processes", "pools", "findings"} <= recorded.json.keys()
    assert {"pid", "name", "ended"} <= recorded["processes"][0].keys()
    pool = recorded.pool("host")
    counts = ("device", "allocations", "frees", "peak_bytes", "live_blocks", "live_bytes")
    assert [pool[key] for key in counts] == [0, 200_002, 200_000, 5077, 2, 5077]
    (finding,) = recorded["findings"]
    assert {"kind", "severity", "message", "count", "bytes", "pid", "pool"} <= finding.keys()
    rest = [finding[key] for key in ("device", "kernel", "holder", "related")]
    assert rest == [0, None, None, []]
    assert finding["where"]["function"] == finding["stack"][0]["function"] == "main"


def test_a_trace_reads_the_same_elsewhere_without_binaries_or_sources(lab, program, recorded):
    moved = shutil.move(recorded.trace, lab.directory / "moved")
    program.path.unlink()
    program.program.unlink()
    again = Report.of(moved)
    assert {**again.json, "traces": None} == {**recorded.json, "traces": None}
    assert "kept[0] = malloc(5000);" in check(COMMAND, "report", moved).stdout


def test_what_changed_since_the_run_is_not_passed_off_as_what_ran(lab, program):
    trace = killed_trace(lab, program)
    copy = shutil.copytree(trace, lab.directory / "copy")
    program.path.write_text(program.path.read_text().replace("5000", "6000"))
    assert Report.of(trace).at("host", program, "kept")[0]["where"]["source"] is None
    lab.compile(PROGRAM, "-O2")
    report = Report.of(copy)
    assert "has changed or gone since it ran" in report.notes
    assert {site["where"]["line"] for site in report.sites("host")} == {None}


def test_own_names_installed_code_as_the_users(lab):
    package = lab.write("site-packages/mine.py", "def make(): return bytearray(9_000_000) # @here")
    script = lab.script("import mine; kept = mine.make() # @caller")
    report = lab.trace_python(script, env={"PYTHONPATH": str(package.path.parent)})
    assert report.at("host", script, "caller")[0]["library"]["function"] == "make"
    assert Report.of(report.trace, "--own", package).bytes_at("host", package, "here") == 9_000_001


@pytest.mark.parametrize("flags", [(), ("-static-libstdc++",)], ids=["shared", "static"])
def test_without_debug_information_your_function_is_told_from_the_standard_librarys(lab, flags):
    text = """
        #include <vector>
        std::vector<char> kept;
        void grow() { kept.resize(70000); }
        void lose() { new char[90000]; }
        int main() { grow(); lose(); }
    """
    report = lab.trace_all(lab.compile(text, "-g0", *flags, name="program.cpp"))
    sites = [site for site in report.sites("host", "peak") if site["where"]]
    functions = {site["bytes"]: site["where"]["function"] for site in sites}
    assert pick(functions, 70000, 90000) == ("grow()", "lose()")
    assert [finding["where"]["function"] for finding in report["findings"]] == ["lose()"]


def test_what_imports_took_is_one_row(lab):
    script = lab.script("import asyncio, decimal, json")
    report = lab.trace_python(script, options=("--host", "all", "--stacks", "python"))
    site = report.sites("host", "peak")[0]
    files = [part["library"]["file"] for part in site["parts"] if part["library"]]
    assert sum(file.startswith("<frozen importlib") for file in files) > 1
    text = check(COMMAND, "report", report.trace, "--all").stdout
    assert text.split("script.py:1")[1].split("%")[0].count("while importing") == 1


def test_the_pool_that_holds_the_programs_work_comes_first(lab):
    def first_pool(host_bytes):
        script = lab.script(f"""
            import accelscope, decimal, json
            accelscope.Pool("small").allocate(0, 5_000_000)
            kept = bytearray({host_bytes})
        """)
        return lab.trace_python(script).result.stderr.splitlines()[1].split()[0]

    assert (first_pool(100), first_pool(9_000_000)) == ("small", "host")


def test_several_traces_make_one_report(lab, recorded):
    both = Report.of(recorded.trace, lab.trace("true").trace, f"{recorded.trace}/")
    assert [process["name"] for process in both["processes"]] == ["program", "true"]
    partly = accelscope("report", recorded.trace, "absent")
    assert (partly.returncode, "incomplete trace: 1 finding" in partly.stdout) == (2, True)


def truncate(path):
    os.truncate(path, path.stat().st_size // 2)


def damage(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0xFF
    path.write_bytes(data)


@pytest.mark.parametrize("packed", [True, False])
@pytest.mark.parametrize(("spoil", "cause"), [(truncate, "is truncated"), (damage, "is damaged")])
def test_what_can_be_read_is_reported_as_incomplete(lab, program, packed, spoil, cause):
    trace = lab.trace_all(program, 200_000).trace if packed else killed_trace(lab, program)
    (file,) = trace.glob("*.trace" if packed else "*.raw")
    spoil(file)
    before = file.read_bytes()
    report = Report.of(trace)
    assert (report["complete"], f"{file.name} {cause}" in report.notes) == (False, True)
    assert 10_000 < report.pool("host")["allocations"] < 200_000
    assert {finding["severity"] for finding in report["findings"]} <= {"warning"}
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [(os.remove, "is missing"), (lambda path: path.write_bytes(b""), "is empty")],
)
def test_a_lost_process_is_named_and_the_rest_reported(lab, program, spoil, cause):
    trace = lab.trace_all("sh", "-c", f"{program} 1; {program} 2; true").trace
    file = max(trace.glob("*.trace"), key=lambda path: int(path.stem.split("-")[1]))
    spoil(file)
    report = Report.of(trace)
    assert (report["complete"], report["notes"]) == (False, [f"{file.name} {cause}"])
    assert report.bytes_at("host", program, "kept") == 5000


@pytest.mark.parametrize("spoil", [os.remove, truncate, damage])
def test_a_trace_is_read_without_its_session_file(recorded, spoil):
    spoil(recorded.trace / "session")
    report = Report.of(recorded.trace)
    assert (report["complete"], "session" in report.notes) == (False, True)
    assert report["pools"] == recorded["pools"]


def test_unreadable_input_names_its_cause(lab, recorded):
    def refusal(path):
        result = accelscope("report", path)
        assert (result.returncode, result.stdout) == (2, "")
        return result.stderr

    (lab.directory / "empty").mkdir()
    assert "it is empty" in refusal(lab.directory / "empty")
    assert "No such file" in refusal(lab.directory / "absent")
    assert "is not a trace" in refusal(lab.write("notes/todo", "").path.parent)
    assert "a trace is the directory" in refusal(recorded.trace / "session")
    next(recorded.trace.glob("*.trace")).write_bytes(b"")
    assert ".trace is empty" in refusal(recorded.trace)
    with (recorded.trace / "session").open("r+b") as session:
        session.seek(8)
        session.write(struct.pack("<I", 2))
    assert "has trace format 2, but this accelscope reads up to format 1" in refusal(recorded.trace)


def test_a_report_that_cannot_be_written_is_an_error(recorded):
    result = accelscope("report", recorded.trace, "--json", "/dev/full")
    assert (result.returncode, "No space left on device" in result.stderr) == (2, True)


@contextlib.contextmanager
def terminal(*arguments, **variables):
    """Yields the process, and a function that returns all it writes to a terminal of 24 by 80."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
    command = [COMMAND, *map(str, arguments)]
    with subprocess.Popen(command, stdout=theirs, stderr=theirs, env=environment) as process:
        os.close(theirs)

        def screen():
            text = b""
            with contextlib.suppress(OSError):
                while data := os.read(ours, 4096):
                    text += data
            return text.decode()

        yield process, screen
    os.close(ours)


@pytest.mark.parametrize("no_color", ["", "1"])
def test_colour_is_for_terminals_that_want_it(recorded, no_color):
    with terminal("report", recorded.trace, NO_COLOR=no_color) as (_, screen):
        assert ("\x1b[1;33mwarning" in (text := screen())) == (not no_color)
    assert "\x1b[0m" not in (text if no_color else recorded.result.stderr)


def test_long_work_shows_progress_on_a_terminal(lab, program):
    trace = killed_trace(lab, program, 5_000_000)
    with terminal("report", trace) as (process, screen):
        # Holding it up makes the work long on any machine.
        wait_until(lambda: list(trace.glob(".*.part")) or process.poll() is not None)
        process.send_signal(signal.SIGSTOP)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.5)
        process.send_signal(signal.SIGCONT)
        assert "accelscope: compressing the trace, " in screen()
