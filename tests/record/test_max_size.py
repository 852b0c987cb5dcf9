"""--max-size drops the oldest events, and the ledger stays exact."""

import os
import random
import resource
import shutil
import signal
import sqlite3
import stat
import struct
import time

import pytest

from browsing import open_tab, visit, write_page
from check.test_guards import Device
from harness import COMMAND, ROOT, Lab, Report, accelscope, check, pick, wait_until
from record.trimming import MIB, SEEDED, measuring, size_of, timeless

BOUND = ("--max-size", "1M")
STEPS = 300


def trace_within(lab, bound, *command, options=(), **keywords):
    """Fails if the directory is ever seen to be larger."""
    with measuring(lab.directory / f"trace{lab.traces + 1}") as sizes:
        report = lab.trace(*command, options=("--max-size", bound, *options), **keywords)
    assert 0 < max(sizes) <= bound
    assert "too small" not in report.notes
    return report


@pytest.fixture(scope="module")
def seeded(tmp_path_factory):
    """The program, its whole trace and its trimmed one."""
    lab = Lab(tmp_path_factory.mktemp("seeded").resolve())
    program = lab.compile(SEEDED)
    whole = lab.trace_all(program, STEPS)
    assert size_of(whole.trace) > 2 * MIB
    return program, whole, trace_within(lab, MIB, program, STEPS, options=("--host", "all"))


def test_a_trimmed_trace_has_the_pools_and_findings_of_the_whole(seeded):
    program, whole, trimmed = seeded
    assert trimmed.accused(program) == [
        ("grows", "growth"),
        ("lost", "leak"),
        ("twice", "double-free"),
    ]
    assert trimmed.bytes_at("made", program, "old") == 5000
    assert trimmed.bytes_at("made", program, "spike", "peak") == 1 << 30
    assert (whole.process["trimmed"], whole["notes"]) == (None, [])
    assert trimmed.process["trimmed"]["events"] > 5 * trimmed.process["events"] > 0
    assert (trimmed["complete"], len(trimmed["notes"])) == (True, 1)
    assert "for --max-size 1.0 MiB, the events up to" in trimmed.notes
    for report in (trimmed, Report.of(trimmed.trace)):
        for key in ("pools", "findings"):
            assert timeless(report[key]) == timeless(whole[key])
        for key in ("steps", "marks", "ranges", "peak_bytes"):
            assert timeless(report.process[key]) == timeless(whole.process[key])


def test_a_trace_that_fits_loses_nothing(lab, seeded):
    program, whole, _ = seeded
    report = trace_within(lab, 40 * MIB, program, STEPS, options=("--host", "all"))
    assert (report.process["trimmed"], report["notes"]) == (None, [])
    assert timeless(report["pools"]) == timeless(whole["pools"])


def blocks_of(trace, folder):
    """Those of the pool, in order of allocation, and the numbers of the steps."""
    file = folder / f"{trace.name}.db"
    check(COMMAND, "export", trace, "--to", "sqlite", "-o", file)
    with sqlite3.connect(file) as tables:
        query = """select address, bytes, freed_ns is null from blocks join pools on pool = pools.id
            where name = 'made' order by allocated_ns, address"""
        steps = tables.execute("select step from steps order by step").fetchall()
        return tables.execute(query).fetchall(), [step for (step,) in steps]


def test_the_last_events_before_a_crash_are_all_there(lab, seeded):
    program, whole, _ = seeded
    crashed = trace_within(lab, MIB, program, STEPS, "crash", status=128 + signal.SIGSEGV)
    assert crashed.process["marks"][-1]["name"] == "last"
    blocks, steps = blocks_of(crashed.trace, lab.directory)
    (lab.directory / "whole").mkdir()
    all_blocks, _ = blocks_of(whole.trace, lab.directory / "whole")
    assert blocks[-8000:] == all_blocks[-8000:]
    assert sorted(b for b in blocks if b[2]) == sorted(b for b in all_blocks if b[2])
    assert steps == list(range(steps[0], STEPS + 1))
    assert steps[0] > 1


def export(trace, folder, name, *options):
    output = folder / f"{trace.name}.{name}"
    result = check(COMMAND, "export", trace, "--to", name, "-o", output, *options)
    return output, result.stderr


def test_exports_are_right_or_say_what_they_lack(seeded, tmp_path):
    _, whole, trimmed = seeded
    for instant in ("peak", "end"):
        stacks = [
            [line.split(";", 1)[1] for line in file.read_text().splitlines()]
            for report in (whole, trimmed)
            for file, _ in [export(report.trace, tmp_path, "folded", "--at", instant)]
        ]
        assert stacks[0] == stacks[1]
    for name in ("perfetto", "chrome", "parquet", "memscope-db", "memscope-csv"):
        file, notes = export(trimmed.trace, tmp_path, name)
        assert "were trimmed off" in notes
    assert "earlier events dropped" in (tmp_path / f"{trimmed.trace.name}.chrome").read_text()
    imported = Report.of(file)
    live = ("live_bytes", "live_blocks")
    assert pick(imported.pool("made"), *live) == pick(whole.pool("made"), *live)
    assert "invalid-free" not in imported.kinds


def test_it_does_not_differ_from_the_whole(seeded):
    _, whole, trimmed = seeded
    for step in ("", f"@{STEPS - 1}"):
        pair = (f"{whole.trace}{step}", f"{trimmed.trace}{step}")
        result = check(COMMAND, "diff", *pair, "--fail-on", "regression,improvement")
        assert "operators were aligned only from" in " ".join(result.stdout.split())
    result = accelscope("diff", f"{trimmed.trace}@3", f"{trimmed.trace}@{STEPS}")
    assert (result.returncode, "has no step 3 any more" in result.stderr) == (2, True)


def test_steps_and_marks_that_are_gone_are_named(seeded):
    _, whole, trimmed = seeded
    last = f"{STEPS - 2}-{STEPS - 1}"
    pools = [Report.of(each.trace, "--steps", last).pool("made") for each in (whole, trimmed)]
    assert timeless(pools[0]) == timeless(pools[1])
    later = Report.of(trimmed.trace, "--steps", "3-")
    assert "the selected steps count only from within step" in later.notes
    assert later.pool("made")["live_bytes"] <= later.pool("made")["peak_bytes"] < 1 << 30
    gone = Report.of(trimmed.trace, "--steps", "3-5")
    assert "the selected steps were trimmed off the trace" in gone.notes
    assert timeless(gone.pool("made")) == timeless(whole.pool("made"))
    marks = Report.of(trimmed.trace, "--freed-by", "begun,begun,last")
    assert "only the marks since the trace was trimmed were checked" in marks.notes


def test_the_page_starts_at_the_cut_and_passes_nothing_off_as_the_peak(seeded, browser, tmp_path):
    _, whole, trimmed = seeded
    file = write_page(tmp_path, "report", trimmed.trace)
    with visit(browser, file) as page:
        memory = open_tab(page, "Memory")
        status = memory.get_by_role("status").first.text_content()
        assert "the end" in status
        assert f"{whole.pool('made')['live_bytes']:,} bytes" in status
        assert memory.get_by_role("button", name="Peak", exact=True).count() == 0


def test_a_live_set_beyond_the_bound_is_named_and_stays_exact(lab):
    program = lab.compile("""
        int main() {
          accelscope_pool pool = accelscope_pool_open("many", 0);
          for (uint64_t i = 1; i <= 400000; ++i)
            accelscope_pool_allocate(pool, i << 32 | rand(), 1 + (rand() & 0xffff));
        }
    """)
    whole, report = lab.trace(program), lab.trace(program, options=BOUND)
    assert report.result.stderr.count("so that the ledger stays exact") == 1
    assert "--max-size 1.0 MiB was too small" in report.notes
    assert timeless(report["pools"]) == timeless(whole["pools"])


@pytest.mark.parametrize("size", ["0", "1023K", "lots", "-5M", "1e9", "2000000000T"])
def test_a_wrong_size_is_refused(lab, size):
    result = accelscope("run", f"--max-size={size}", "--", "true", cwd=lab.directory)
    assert (result.returncode, list(lab.directory.iterdir())) == (2, [])
    assert f"'{size}' is no size of 1M or more" in result.stderr


THREADS = """
    /* Blocks pass between threads, so a lost, doubled or misplaced event is a finding. */
    long* counts;
    void* slots[8];
    void* work(void* count) {
      for (void** list = 0; !counts[4];) {
        void** block = malloc(48); // @kept
        ++*(volatile long*)count;
        *block = list; list = block;
        for (int i = 0; i < 500; ++i)
          free(__atomic_exchange_n(&slots[i % 8], malloc(60 + i), __ATOMIC_ACQ_REL));
      }
      pause();
    }
    int main(int count, char** words) {
      counts = mmap(0, 40, 3, MAP_SHARED, open(words[1], O_RDWR), 0);
      pthread_t thread;
      for (int i = 0; i < 4; ++i) pthread_create(&thread, 0, work, counts + i);
      getchar();
      counts[4] = 1;
      puts("finished");
      fflush(stdout);
      _exit(0);
    }
"""


def start_threads(lab, program):
    counters = lab.directory / "counters"
    counters.write_bytes(bytes(40))
    process, trace = lab.start(program, counters, options=("--host", "all", *BOUND))
    wait_until(lambda: list(trace.glob("*.pieces/checkpoint")))
    return process, trace, lambda: sum(struct.unpack("4q", counters.read_bytes()[:32]))


def kept_blocks(report, program):
    return sum(site["blocks"] for site in report.at("host", program, "kept"))


def test_it_can_be_read_while_it_is_trimmed(lab):
    program = lab.compile(THREADS)
    _, trace, count = start_threads(lab, program)
    for _ in range(30):
        before = count()
        report = Report.of(trace)
        assert before <= kept_blocks(report, program) <= count() + 4
        assert (report["complete"], report["findings"]) == (True, [])
        assert report.pool("host")["unmatched_frees"] == 0
        assert "were trimmed off" in report.notes


@pytest.mark.parametrize("kills", [8, pytest.param(200, marks=pytest.mark.full)])
def test_sigkill_in_the_midst_of_trimming_loses_nothing(lab, kills):
    program = lab.compile(THREADS)
    moments = random.Random(2)
    for _ in range(kills):
        process, trace, count = start_threads(lab, program)
        time.sleep(moments.uniform(0, 0.1))
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        wait_until(lambda t=trace: "still being written" not in Report.of(t).notes)
        report = Report.of(trace)
        assert count() <= kept_blocks(report, program) <= count() + 4
        assert (report["complete"], report["findings"]) == (True, [])
        assert sorted(file.suffix for file in trace.iterdir()) == ["", "", ".trace"]
        shutil.rmtree(trace)


def test_without_run_the_program_goes_on_and_the_bound_holds(lab):
    program = lab.compile(THREADS)
    process, trace, count = start_threads(lab, program)
    process.kill()
    try:
        wait_until(lambda: "nothing was trimming it" in Report.of(trace).notes)
        stopped = count()
        wait_until(lambda: count() > stopped + 1000)
        assert size_of(trace) <= MIB
    finally:
        assert process.communicate("\n")[0] == "finished\n"
    report = Report.of(trace)
    assert (report["complete"], report["findings"]) == (False, [])


@pytest.mark.parametrize("piece", ["checkpoint", "packed-*", "3-*"])
def test_a_damaged_piece_is_named_and_accuses_no_one(lab, piece):
    process, trace, _ = start_threads(lab, lab.compile(THREADS))
    os.killpg(process.pid, signal.SIGKILL)
    process.communicate()
    wait_until(lambda: "has ended" in accelscope("ctl", trace, "start").stderr)
    for file in trace.glob(f"*.pieces/{piece}"):
        file.write_bytes(b"x" * file.stat().st_size)
    report = Report.of(trace)
    assert (report["complete"], report["findings"]) == (False, [])
    assert "is damaged" in report.notes


@pytest.mark.parametrize("children", [500, pytest.param(5000, marks=pytest.mark.full)])
def test_old_short_processes_go_unless_they_show_something(lab, children):
    program = lab.compile(f"""
        int main(int count, char** words) {{
          if (count > 1) {{
            accelscope_pool pool = accelscope_pool_open("made", 0);
            accelscope_pool_allocate(pool, 4096, 10);
            accelscope_pool_free(pool, 4096);
            if (*words[1] == '!') accelscope_pool_free(pool, 4096); // @twice
            return 0;
          }}
          for (int i = 0; i < {children}; ++i) {{
            char* given[] = {{words[0], i == 3 ? "!" : "-", 0}};
            posix_spawn(0, words[0], 0, 0, given, environ);
            wait(0);
          }}
        }}
    """)
    report = trace_within(lab, MIB, program)
    assert (report["complete"], report.accused(program)) == (True, [("twice", "double-free")])
    kept = len(report["processes"]) - 1
    assert 20 < kept < 256
    # On a slow machine the parent has samples enough to be trimmed.
    trimmed = {each["pid"] for each in report["processes"] if each["trimmed"]}
    assert trimmed <= {each["parent_pid"] for each in report["processes"]}
    *earlier, note = report["notes"]
    assert ["were trimmed off" in each for each in earlier] == [True] * len(trimmed)
    assert f"leaves out {children - kept:,} processes" in note


@pytest.mark.parametrize(
    "start",
    [
        # Its parent has ended before the exec, so `run` has become its parent.
        """if (fork() == 0) {
             int parent = getpid();
             if (fork() != 0) _exit(0);
             while (getppid() == parent) usleep(100);
             execl(words[0], words[0], "500", NULL);
           }
           close(ends[1]), read(ends[0], &i, 1), close(ends[0]), wait(0);""",
        """close(ends[0]), close(ends[1]), sprintf(next, "%d", i + 1);
           execl(words[0], words[0], next, NULL);""",
    ],
    ids=["orphans", "execs"],
)
def test_of_the_children_of_run_only_the_command_stays(lab, start):
    program = lab.compile(f"""
        int main(int count, char** words) {{
          char next[20];
          for (int ends[2], i = count > 1 ? atoi(words[1]) : 0; i < 500; ++i) {{
            pipe(ends);
            {start}
          }}
          return 3;
        }}
    """)
    report = trace_within(lab, MIB, program, status=3)
    assert (report["complete"], len(report["notes"])) == (True, 1)
    assert 20 < len(report["processes"]) < 256
    command = report["processes"][0]["pid"]
    assert [each for each in report["processes"] if each["pid"] == command][-1]["exit_status"] == 3


FLAKY_OPEN = """
    /* `run` finds no descriptor at some of its attempts to open a path that matches $FAIL. */
    #include <fnmatch.h>
    #include <sys/stat.h>
    static int fails(const char* path) {
      static int attempts;
      if (strcmp(program_invocation_short_name, "accelscope") || gettid() == getpid()) return 0;
      if (fnmatch(getenv("FAIL"), path, 0)) return 0;
      if (++attempts != atoi(getenv("AT"))) return 0;
      mkdir("failed", 0700);
      return errno = EMFILE;
    }
    int flaky_openat(int folder, const char* path, int flags, int mode) {
      return fails(path) ? -1 : syscall(SYS_openat, folder, path, flags, mode);
    }
    int flaky_open(const char* path, int flags, int mode) {
      return flaky_openat(AT_FDCWD, path, flags, mode);
    }
"""


@pytest.mark.parametrize(
    ("path", "attempt"),
    [("*.raw", 1), ("*.raw", 5), ("*.pieces/3-*", 20), ("*.pieces", 13)],
)
def test_a_passing_error_of_run_loses_nothing(lab, seeded, path, attempt):
    program, whole, _ = seeded
    aliases = [f"-Wl,--defsym={name}=flaky_{name}" for name in ("open", "openat")]
    flaky = lab.compile(FLAKY_OPEN, "-shared", "-fPIC", *aliases, name="flaky.c")
    report = trace_within(
        lab,
        MIB,
        *(program, STEPS),
        env={"LD_PRELOAD": str(flaky), "FAIL": path, "AT": str(attempt)},
    )
    assert ((lab.directory / "failed").exists(), report["complete"]) == (True, True)
    assert timeless(report.pool("made")) == timeless(whole.pool("made"))


def test_a_chunk_that_cannot_be_opened_is_not_taken_for_an_empty_one(lab):
    trace = shutil.copytree(ROOT / "tests/compatibility/traces/checkpointed", lab.directory / "t")
    (chunk,) = trace.glob("*.pieces/3-*")
    chunk.unlink()
    os.mknod(chunk, stat.S_IFSOCK)  # Not even root can open it.
    report = Report.of(trace)
    assert (report["complete"], "cannot open" in report.notes) == (False, True)
    assert len(list(trace.glob("*.raw"))) == 1


def test_more_processes_than_run_has_descriptors(lab, seeded):
    program, whole, _ = seeded
    script = f"for i in $(seq 80); do sleep 1 & done; sleep 0.3; {program} {STEPS}; wait"
    report = trace_within(
        lab,
        8 * MIB,
        *("sh", "-c", script),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)),
    )
    assert report["complete"]
    assert timeless(report.pool("made")) == timeless(whole.pool("made"))


def test_a_process_that_has_ended_gives_up_its_events_but_not_its_ledger(lab, seeded):
    program, whole, _ = seeded
    script = f"{program} {STEPS}; {program} {STEPS}; true"
    report = trace_within(lab, MIB, "sh", "-c", script, options=("--host", "all"))
    first, second = (each for each in report["processes"] if each["name"] == "program")
    assert first["events"] == 0 < second["events"]
    assert timeless(report.pools("made")) == timeless(whole.pools("made")) * 2
    assert report.kinds == sorted(whole.kinds * 2)
    write_page(lab.directory, "report", report.trace)


def test_a_servers_old_requests_go_with_their_ids(lab):
    program = lab.directory / "requests"
    check("gcc", "-O1", "-I", ROOT / "include", ROOT / "bench/workloads/requests.c", "-o", program)
    # The ids alone take more than the bound.
    report = trace_within(lab, 3 * MIB, program, 32_000)
    assert (report["complete"], "kv-leak" in report.kinds) == (True, False)
    assert not {"invalid-free", "double-free", "growth"} & {*report.kinds}
    assert "requests, spans and the KV cache count only from" in report.notes
    requests = report["serving"]["requests"]
    assert 200 < len(requests) < 16_000
    whole = [each for each in requests if each["e2e_ms"] is not None]
    assert len(whole) >= len(requests) - 32
    assert {pick(each, "input_tokens", "output_tokens") for each in whole} == {(96, 16)}
    numbers = range(32_000 - len(requests) + 1, 32_001)
    assert {each["id"][:16] for each in requests} == {
        f"{number * 0x9E3779B97F4A7C15 % 2**64:016x}" for number in numbers
    }


def test_checks_keep_their_findings_and_their_counts(lab, cuda):
    device = Device(lab, "cuda", cuda)
    program = device.build("""
        int main() {
          char *small, *kept;
          START();
          NEW(small, 256);
          NEW(kept, 512); // @kept
          RUN("overruns", small, 250, 10); // @overruns
          for (int i = 0; i < 500000; ++i) {
            accelscope_counter("", "noise", rand());
            if (i % 500 == 0) RUN("fine", small, 0, 256);
          }
          OK(FREE(small));
        }
    """)
    whole, trimmed = device.check(), device.check(*BOUND)
    assert {("overruns", "out-of-bounds"), ("kept", "leak")} <= {*trimmed.accused(program)}
    assert trimmed.process["trimmed"]["events"] > 400_000
    for key in ("findings", "checks", "pools"):
        assert timeless(trimmed[key]) == timeless(whole[key])
    assert timeless(trimmed.process["devices"]) == timeless(whole.process["devices"])
    assert "launches are listed only from" in Report.of(trimmed.trace, "--launches").notes


def test_a_training_loop_keeps_its_holders_roles_and_failures(lab):
    script = lab.script("""
        import torch
        torch.set_num_threads(1)
        model = torch.nn.Linear(64, 64)
        optimizer = torch.optim.Adam(model.parameters())
        history = []
        try:
            torch.empty(1 << 50) # @fails
        except RuntimeError:
            pass
        for step in range(1200):
            model(torch.ones(8, 64)).sum().backward()
            optimizer.step()
            optimizer.zero_grad()
            history.append(torch.ones(4096)) # @grows
    """)
    whole = lab.trace_python(script, options=("--waste",))
    trimmed = lab.trace_python(script, options=("--waste", *BOUND))
    assert trimmed.process["trimmed"]["events"] > trimmed.process["events"]
    assert "waste was judged only for" in trimmed.notes
    keys = ("holder", "count", "bytes")
    serious = [
        [row for row in report.accused(script, "severity", *keys) if row[2] != "note"]
        for report in (whole, trimmed)
    ]
    assert serious[0] == serious[1]
    assert ("grows", "growth", "__main__.history[*]") in trimmed.accused(script, "holder")
    assert ("fails", "out-of-memory") in trimmed.accused(script)
    assert timeless(trimmed.pool("torch.cpu")) == timeless(whole.pool("torch.cpu"))
