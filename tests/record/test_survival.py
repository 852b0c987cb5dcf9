"""The trace outlives the program, and the program outlives the trace."""

import json
import os
import random
import signal
import struct
import time

import pytest

from harness import COMMAND, Report, accelscope, run, wait_until

COUNTING = """
    /* Two processes of eight threads each count the allocations that have returned. */
    long* counts;
    void* work(void* count) {
      for (void** list = 0;; usleep(rand() % 8 == 0)) {
        void** block = malloc(48); // @kept
        ++*(volatile long*)count;
        *block = list; list = block;
        free(malloc(20));
      }
    }
    int main(int count, char** words) {
      counts = mmap(0, 128, 3, MAP_SHARED, open(words[1], O_RDWR), 0);
      long* mine = counts + (fork() ? 0 : 8);
      pthread_t thread;
      for (int i = 0; i < 8; ++i) pthread_create(&thread, 0, work, mine + i);
      pause();
    }
"""


def start_counting(lab, program):
    counters = lab.directory / "counters"
    counters.write_bytes(bytes(128))
    process, trace = lab.start(program, counters, options=("--host", "all"))

    def counts():
        return struct.unpack("16q", counters.read_bytes())

    wait_until(lambda: min(counts()) > 0)
    return process, trace, counts


def expect_whole(report, program):
    """The kept blocks do pile up, which shows once the program has run for long enough."""
    assert report["complete"]
    assert set(report.accused(program)) <= {("kept", "growth")}


@pytest.mark.parametrize("kills", [8, pytest.param(200, marks=pytest.mark.full)])
def test_sigkill_of_the_whole_group_loses_no_returned_allocation(lab, kills):
    program = lab.compile(COUNTING)
    moments = random.Random(1)
    for _ in range(kills):
        process, trace, counts = start_counting(lab, program)
        time.sleep(moments.uniform(0, 0.15))
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        wait_until(lambda t=trace: "its program has ended" in accelscope("ctl", t, "start").stderr)
        wait_until(lambda t=trace: "still being written" not in Report.of(t).notes)

        report = Report.of(trace)
        returned = [sum(counts()[:8]), sum(counts()[8:])]
        recorded = [site["blocks"] for site in report.at("host", program, "kept")]
        for least, blocks in zip(returned, recorded, strict=True):
            assert least <= blocks <= least + 8  # A thread may die between the two.
        assert [each["ended"] for each in report["processes"]] == ["killed"] * 2
        expect_whole(report, program)
        assert not list(trace.glob("*.raw"))


BRIEF = """
    /* Each image counts its allocations, from the first program to the last of the children. */
    int main(int count, char** words) {
      volatile long* counts = mmap(0, 8, 3, MAP_SHARED, open(words[1], O_RDWR), 0);
      for (int i = 0; i < 3000; ++i) {
        free(malloc(1));
        ++*counts;
      }
      if (count == 2) execl(words[0], words[0], words[1], "again", NULL);
      for (int i = 0; count == 3 && i < 4; ++i, wait(0)) if (!fork()) exit(main(1, words));
    }
"""


@pytest.mark.parametrize("kills", [25, pytest.param(200, marks=pytest.mark.full)])
def test_sigkill_at_any_time_from_the_launch_to_the_last_packed_file(lab, kills):
    program = lab.compile(BRIEF)
    counter = lab.directory / "counter"

    def start():
        counter.write_bytes(bytes(8))
        return lab.start(program, counter, options=("--host", "all"))

    began = time.monotonic()
    start()[0].communicate()
    whole_run = time.monotonic() - began
    moments, opened = random.Random(2), 0
    for _ in range(kills):
        process, trace = start()
        time.sleep(moments.uniform(0, whole_run))
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()  # Each process has the pipes, so all have ended.
        (returned,) = struct.unpack("q", counter.read_bytes())
        if returned == 0 and not list(trace.glob("*.raw")):
            continue  # Nothing was recorded yet.
        report = Report.of(trace)
        assert report["complete"], report.notes
        assert sum(pool["allocations"] for pool in report.pools("host")) >= returned
        assert report.kinds == []
        assert Report.of(trace)["pools"] == report["pools"]
        opened += 1
    assert opened > 0


def test_a_trace_is_readable_while_it_grows(lab):
    program = lab.compile(COUNTING)
    _, trace, counts = start_counting(lab, program)
    for _ in range(10):
        before = sum(counts())
        report = Report.of(trace)
        blocks = sum(site["blocks"] for site in report.at("host", program, "kept"))
        assert before <= blocks <= sum(counts()) + 16
        assert [each["ended"] for each in report["processes"]] == ["running"] * 2
        expect_whole(report, program)
        assert "still being written" in report.notes


BUSY = """
    int main() {
      for (int i = 0; i < 1000000; ++i) free(malloc(i % 999));
      usleep(200000);
      puts("finished");
      return 5;
    }
"""


# Shell commands that leave $DISK with 1 MiB of room, and what running out of it is called.
SIZE_LIMIT = ([], "ulimit -f 2048", "File too large")
SMALL_DISK = (["unshare", "-rm"], "mount -t tmpfs -o size=1m none $DISK", "the disk is nearly full")


def with_little_room(lab, limit, script):
    (lab.directory / "disk").mkdir(exist_ok=True)
    environment = {**os.environ, "DISK": "disk", "ACCELSCOPE": COMMAND}
    prefix, setup, _ = limit
    return run(
        *prefix, "sh", "-c", f"{setup} || exit; {script}", env=environment, cwd=lab.directory
    )


@pytest.fixture(params=[SIZE_LIMIT, SMALL_DISK], ids=["size-limit", "small-disk"])
def limit(request):
    return request.param


def test_running_out_of_room_stops_the_recording_only_and_loses_nothing_written(lab, limit):
    result = with_little_room(
        lab,
        limit,
        f"""$ACCELSCOPE run -o $DISK/trace --host all -- {lab.compile(BUSY)}; status=$?
        cp -r $DISK/trace moved; exit $status""",
    )
    assert (result.returncode, result.stdout) == (5, "finished\n")
    assert result.stderr.count("the program goes on") == 1
    assert f"recording stopped early: {limit[2]}" in " ".join(result.stderr.split())
    assert "incomplete trace: no findings" in result.stderr
    assert "not yet compressed" not in result.stderr
    moved = Report.of(lab.directory / "moved")
    assert moved.pool("host")["allocations"] > 30_000
    assert (moved["complete"], list(moved.trace.glob("*.raw"))) == (False, [])


def test_having_no_room_at_the_start_is_named(lab, limit):
    fill = "cat /dev/zero >$DISK/filler 2>/dev/null" if limit is SMALL_DISK else "ulimit -f 0"
    result = with_little_room(lab, limit, f"{fill}; $ACCELSCOPE run -o $DISK/trace -- echo ran")
    assert (result.returncode, result.stdout) == (2, "")
    assert ("No space left on device" if limit is SMALL_DISK else limit[2]) in result.stderr


def on_small_disk(lab, script, options="size=8m"):
    mount = f"mount -t tmpfs -o {options} none $DISK"
    return with_little_room(lab, (SMALL_DISK[0], mount, ""), script)


def test_the_program_keeps_room_on_the_disk(lab):
    script = f"{lab.compile(BUSY)}; head -c 2000000 /dev/zero >$DISK/result && echo saved"
    result = on_small_disk(lab, f"$ACCELSCOPE run -o $DISK/trace --host all -- sh -c '{script}'")
    assert (result.returncode, result.stdout) == (0, "finished\nsaved\n")
    assert result.stderr.count("the disk is nearly full; the program goes on") == 1


def test_a_running_program_is_known_as_such_on_overlayfs(lab):
    """A container's own files are on it, and there a lock does not last as long as a mapping."""
    for name in ("lower", "upper", "work"):
        (lab.directory / name).mkdir()
    mount = "mount -t overlay -o lowerdir=lower,upperdir=upper,workdir=work,userxattr none $DISK"
    overlay = (SMALL_DISK[0], mount, "")
    # Where nothing may be mounted, the tests are most likely in a container, and so on one already.
    if with_little_room(lab, overlay, "true").returncode != 0:
        overlay = ([], "true", "")
    program = lab.compile("""
        int main(int count, char** words) {
          if (count == 1) execl(words[0], words[0], "again", NULL);
          for (int i = 0; i < 1000000; ++i) free(malloc(50));
          return system("$ACCELSCOPE report $DISK/trace --json live.json") != 0;
        }
    """)
    command = (
        f"$ACCELSCOPE run -o $DISK/trace --host all --max-size 4M --json end.json -- {program}"
    )
    result = with_little_room(lab, overlay, command)
    assert result.returncode == 0, result.stderr
    for name, ended in (("live", "running"), ("end", "exit")):
        report = Report(json.loads((lab.directory / f"{name}.json").read_text()), result, None)
        assert {each["ended"] for each in report["processes"] if each["name"] == "program"} >= {
            ended
        }
        assert "killed" not in {each["ended"] for each in report["processes"]}
        assert max(each["frees"] for each in report.pools("host")) >= 1_000_000


def test_a_bound_lets_a_long_run_fit_a_small_disk(lab):
    command = f"$ACCELSCOPE run -o $DISK/trace --host all --max-size 1M -- {lab.compile(BUSY)}"
    result = on_small_disk(lab, f"{command}; cp -r $DISK/trace moved", "size=1100k")
    moved = Report.of(lab.directory / "moved")
    assert (result.stdout, moved["complete"]) == ("finished\n", True)
    assert moved.pool("host")["frees"] == 1_000_000


@pytest.mark.parametrize("bound", ["", "--max-size 4M"])
def test_a_disk_that_the_program_fills_raises_no_sigbus(lab, bound):
    program = lab.compile("""
        volatile int done;
        void* churn(void* unused) { while (!done) free(malloc(50)); }
        int main() {
          static char block[1 << 16];
          pthread_t all[3];
          for (int i = 0; i < 3; ++i) pthread_create(&all[i], 0, churn, 0);
          int file = creat("disk/filler", 0600);
          while (write(file, block, sizeof block) > 0) usleep(50);
          int status = 1;
          if (fork() == 0) _exit(!malloc(1));
          wait(&status);
          for (int i = 0; i < 100000; ++i) free(malloc(9));
          done = 1;
          for (int i = 0; i < 3; ++i) pthread_join(all[i], 0);
          printf("%d\\n", status);
        }
    """)
    command = f"$ACCELSCOPE run -o $DISK/trace --host all {bound} -- {program}"
    result = on_small_disk(lab, f"{command} && cp -r $DISK/trace moved")
    assert (result.returncode, result.stdout) == (0, "0\n"), result.stderr
    moved = Report.of(lab.directory / "moved")
    assert (moved["complete"], moved["findings"]) == (False, [])
    assert "1 process could not start recording" in moved.notes


@pytest.mark.parametrize("bound", [(), ("--max-size", "4M")], ids=["free", "bounded"])
def test_a_used_up_quota_stops_the_recording_only(lab, bound):
    # Setting a quota takes root. This filter makes the kernel refuse room in the same way.
    program = lab.compile("""
        #include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <sys/prctl.h>
        struct sock_filter rules[] = {
          BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
          BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_pwrite64, 1, 0),
          BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_fallocate, 0, 1),
          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EDQUOT),
          BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
        int main() {
          for (int i = 0; i < 50000; ++i) free(malloc(9));
          prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
          assert(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){5, rules}) == 0);
          for (int i = 0; i < 500000; ++i) free(malloc(9));
          if (fork() == 0) _exit(!malloc(1));
          wait(0);
          usleep(200000);
          puts("finished");
        }
    """)
    report = lab.trace(program, options=("--host", "all", *bound))
    assert (report.result.stdout, report["complete"], report.kinds) == ("finished\n", False, [])
    assert report.result.stderr.count("Disk quota exceeded; the program goes on") == 1
    assert "1 process could not start recording: Disk quota exceeded" in report.notes
    assert 50_000 <= report.pool("host")["frees"] < 550_000


def test_a_program_may_close_every_descriptor_and_change_directory(lab):
    program = lab.compile("""
        void* kept;
        int main() {
          assert(open("/dev/null", O_RDONLY) == 3);
          for (int fd = 0; fd < 1024; ++fd) close(fd);
          chdir("/");
          errno = 1234;
          for (int i = 0; i < 100000; ++i) free(malloc(9));
          kept = malloc(55); // @kept
          return errno != 1234;
        }
    """)
    report = lab.trace_all(program)
    assert (report["complete"], report.bytes_at("host", program, "kept")) == (True, 55)


def test_calls_lost_to_a_signal_handler_are_counted_and_accuse_no_one(lab):
    program = lab.compile("""
        #include <sys/time.h>
        accelscope_pool pool;
        volatile int ticks;
        void tick(int number) { accelscope_pool_allocate(pool, 100 + ticks++, 1); }
        int main() {
          pool = accelscope_pool_open("signals", 0);
          signal(SIGALRM, tick);
          setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, 0);
          while (ticks < 300) accelscope_mark("busy");
          signal(SIGALRM, SIG_IGN);
          for (int i = 0; i < ticks; ++i) accelscope_pool_free(pool, 100 + i);
        }
    """)
    report = lab.trace(program)
    assert (report["complete"], report["findings"]) == (False, [])
    assert "from signal handlers" in report.notes
