"""Under `run`, the program behaves as it does alone."""

import os
import signal
import stat
import sys

import pytest

from harness import COMMAND, Report, accelscope, check, run, wait_until


def test_arguments_streams_and_status_pass_through(lab):
    code = "import sys; print(sys.argv[1:], input()); sys.exit(7)"
    words = ["--", "-o", "[a,b]", "", "--help"]
    report = lab.trace_python("-c", code, *words, input="typed\n", status=7)
    assert report.result.stdout == f"{words} typed\n"
    assert report["processes"][0]["exit_status"] == 7


def test_the_separator_and_the_directory_are_optional(lab):
    result = accelscope("run", "--all", "--host", "off", "echo", "-o", "x", cwd=lab.directory)
    assert (result.returncode, result.stdout) == (0, "-o x\n")
    (trace,) = lab.directory.glob("accelscope-*")
    assert Report.of(trace)["processes"][0]["name"] == "echo"


def test_signal_dispositions_and_descriptors_are_inherited(lab):
    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    for command in (["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        traced = lab.trace(*command, preexec_fn=prepare)
        assert traced.result.stdout == run(*command, preexec_fn=prepare).stdout != ""


COUNTS_SIGNALS = """
    void tell(int number) { write(1, "got\\n", 4); }
    int main(int count, char** words) {
      signal(atoi(words[1]), tell);
      write(1, "ready\\n", 6);
      return getchar() != EOF;
    }
"""


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGRTMIN])
def test_each_signal_is_delivered_once(lab, send, number):
    process, _ = lab.start(lab.compile(COUNTS_SIGNALS), int(number))
    assert process.stdout.readline() == "ready\n"
    send(process.pid, number)
    assert process.stdout.readline() == "got\n"
    # A higher signal is relayed after any second copy of the first would have been.
    os.kill(process.pid, signal.SIGRTMIN + 1)
    assert process.wait() == 128 + signal.SIGRTMIN + 1
    assert process.stdout.read() == ""
    assert "was killed by signal" in process.stderr.read()


def test_a_second_interrupt_skips_the_report_and_keeps_the_trace(lab):
    process, trace = lab.start(lab.compile(COUNTS_SIGNALS), int(signal.SIGINT))
    assert process.stdout.readline() == "ready\n"
    for _ in range(2):
        os.kill(process.pid, signal.SIGINT)
        assert process.stdout.readline() == "got\n"
    _, errors = process.communicate()
    assert (process.returncode, "report skipped" in errors, "events" in errors) == (
        130,
        True,
        False,
    )
    assert Report.of(trace)["processes"][0]["ended"] == "exit"


def test_it_waits_briefly_for_descendants_but_not_for_a_daemon(lab):
    program = lab.compile("""
        void* kept;
        int main(int count, char** words) {
          close(1); close(2);
          if (fork()) return 0;
          usleep(200000);
          for (int i = 0; i < 6000 && access(words[1], F_OK); ++i) usleep(10000);
          kept = malloc(70000); // @late
        }
    """)
    assert lab.trace(program, "/").bytes_at("host", program, "late") == 70_000

    release = lab.directory / "release"
    report = lab.trace(program, release)
    release.touch()
    assert [process["ended"] for process in report["processes"]] == ["exit", "running"]
    wait_until(lambda: Report.of(report.trace)["processes"][1]["ended"] == "exit")
    assert Report.of(report.trace).bytes_at("host", program, "late") == 70_000


def test_the_programs_own_failure_wins_over_fail_on(lab):
    program = lab.compile("int main() { malloc(9); return 9; }")
    report = lab.trace(program, options=("--host", "all", "--fail-on", "leak"), status=9)
    assert accelscope("report", report.trace, "--fail-on", "error,leak").returncode == 1
    assert accelscope("report", "--fail-on", "error", report.trace).returncode == 0


def test_a_trace_is_private_and_holds_no_environment_or_arguments(lab):
    secrets = {"TOKEN": "secret-in-environment"}
    code = "import os, subprocess; subprocess.run(['true', 'secret-argument']); os.killpg(0, 9)"
    trace = lab.next_trace()
    options = {"env": {**os.environ, **secrets}, "start_new_session": True, "umask": 0}
    accelscope("run", "-o", trace, "--host", "all", "--", sys.executable, "-c", code, **options)
    for stage in ("raw", "trace"):
        assert list(trace.glob(f"*.{stage}"))
        assert stat.S_IMODE(trace.stat().st_mode) == 0o700
        for file in trace.iterdir():
            assert stat.S_IMODE(file.stat().st_mode) == 0o600
            assert b"secret" not in file.read_bytes().replace(bytes(lab.directory), b"")
        wait_until(lambda: "still being written" not in Report.of(trace).notes)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--"], "no command to run"),
        (["--", "no-such-program"], "command not found"),
        (["--", "./absent"], "no such file"),
        (["--", "./plain"], "not an executable file"),
        (["--", "./orphan"], "interpreter or loader is missing"),
        (["--host", "some", "--", "true"], "--host: some not in"),
        (["--fail-on", "leek", "--", "true"], "leek not in"),
        (["--frobnicate", "--", "true"], "--frobnicate"),
        (["--json", "absent/out.json", "--", "echo", "ran"], "No such file or directory"),
        (["-o", "plain", "--", "true"], "it is not a directory"),
        (["-o", "plain/below", "--", "true"], "Not a directory"),
        (["-o", ".", "--", "true"], "it is not empty"),
        (["-o", "locked", "--", "true"], "Permission denied"),
        (["-o", "locked/below", "--", "true"], "Permission denied"),
    ],
)
def test_a_wrong_call_names_its_cause_and_leaves_nothing(lab, arguments, cause):
    lab.write("plain", "text")
    lab.write("orphan", "#!/no/such/shell").path.chmod(0o755)
    (lab.directory / "locked").mkdir(mode=0o500)
    before = sorted(lab.directory.rglob("*"))
    # Root may write anywhere, unless it gives that up.
    prefix = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    result = run(*prefix, COMMAND, "run", *arguments, cwd=lab.directory)
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr
    assert sorted(lab.directory.rglob("*")) == before


def test_a_trace_is_never_overwritten(lab):
    trace = lab.trace("true").trace
    before = {file: file.read_bytes() for file in trace.iterdir()}
    assert "never overwritten" in accelscope("run", "-o", trace, "--", "true").stderr
    assert "never overwritten" in accelscope("report", trace, "--json", trace / "session").stderr
    assert {file: file.read_bytes() for file in trace.iterdir()} == before


@pytest.mark.parametrize(
    "command", ["", "run", "check", "report", "diff", "export", "ctl", "doctor"]
)
def test_help_has_examples(command):
    text = check(COMMAND, *command.split(), "--help").stdout
    assert f"  accelscope {command}" in text.split("Examples:")[1]
    assert text.count("Examples:") == 1
    assert max(map(len, text.splitlines())) <= 100
