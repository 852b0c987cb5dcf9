"""Why memory ran out. No test exhausts the machine: devices are stand-ins, and the host fails by a
limit on the address space or by an absurd size."""

import textwrap

import pytest

from harness import Report, accelscope, pick

MIB = 1 << 20

CUDA = """\
import ctypes, sys
ctypes.CDLL("libcudart.so.13", ctypes.RTLD_GLOBAL)
import torch
MIB = 1 << 20
ON = {"dtype": torch.uint8, "device": "cuda"}
"""

LIMITED = """\
import resource
def limit(room):
    pages = int(open("/proc/self/statm").read().split()[0])
    resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + room, -1))
"""


def on_cuda(lab, cuda, text, capacity, *arguments, status=1):
    script = lab.script(CUDA + textwrap.dedent(text))
    env = {**cuda.env, "FAKE_DEVICE_BYTES": str(capacity * MIB)}
    return script, lab.trace_python(script, *arguments, env=env, status=status)


def only(report, kind="out-of-memory"):
    (finding,) = (each for each in report["findings"] if each["kind"] == kind)
    return finding


def rows(source, entries, *keys):
    return [(source.mark_at(each["where"]), *pick(each, *keys)) for each in entries]


def screen(report):
    return accelscope("report", report.trace).stdout


@pytest.mark.parametrize("scattered", [True, False], ids=["scattered", "full"])
def test_fragmentation_in_pytorchs_allocator(lab, cuda, scattered):
    text = """
        def main():
            kept, scratch = [], []
            for _ in range(3):  # Each round fills one segment of 20 MiB.
                scratch.append(torch.empty(9 * MIB, **ON))  # @scratch
                kept.append(torch.empty(2 * MIB, **ON))  # @kept
                scratch.append(torch.empty(9 * MIB, **ON))  # @last
            if sys.argv[1] == "True":
                scratch.clear()
            torch.empty(30 * MIB, **ON)  # @fails
        main()
    """
    script, report = on_cuda(lab, cuda, text, 64, scattered)
    failure = only(report)
    account = failure["account"]
    assert rows(script, [failure], "severity", "bytes") == [("fails", "error", 30 * MIB)]
    assert pick(account, "pool", "reserved_bytes") == ("torch.cuda", 60 * MIB)
    assert sum(role["bytes"] for role in account["make_up"]["roles"]) == 60 * MIB
    if not scattered:
        assert (report.kinds, account["verdict"], account["pins"]) == (
            ["out-of-memory"],
            "peak",
            [],
        )
        assert rows(script, account["newest"][:2], "bytes") == [
            ("last", 9 * MIB),
            ("kept", 2 * MIB),
        ]
        assert [each["bytes"] // MIB for each in account["largest"]] == [9] * 6 + [2] * 3
        holders = dict(rows(script, account["sites"], "holder"))
        assert "kept[*]" in holders["kept"]
        assert "scratch[*]" in holders["last"]
        return
    assert "54.00 MiB is reserved by PyTorch but unallocated" in report.result.stderr
    assert pick(account, "verdict", "largest_gap_bytes") == ("fragmentation", 9 * MIB)
    assert rows(script, account["pins"], "blocks", "pinned_bytes") == [("kept", 3, 54 * MIB)]
    finding = only(report, "fragmentation")
    assert rows(script, [finding], "bytes") == [("kept", 54 * MIB)]
    assert "kept[*]" in finding["holder"]
    assert report.related(script, "fragmentation") == {"failed": "fails"}
    assert "the largest gap is 9.0 MiB" in screen(report)


def test_growth_is_named(lab, cuda):
    text = """
        history = []
        while True:
            history.append(torch.empty(2 * MIB, **ON))  # @grows
    """
    script, report = on_cuda(lab, cuda, text, 128)
    assert [each["kind"] for each in report["findings"]] == ["out-of-memory", "growth"]
    account = only(report)["account"]
    assert account["verdict"] == "growth"
    assert only(report, "growth")["growth"]["steps_left"] is None
    assert f"script.py:{script.line('grows')}, held by __main__.history[*]" in account["reason"]
    assert rows(script, account["sites"], "bytes") == [("grows", 120 * MIB)]


def test_a_little_growth_is_not_the_cause(lab, cuda):
    text = """
        model = torch.empty(100 * MIB, **ON)
        history = []
        for _ in range(60):
            history.append(torch.empty(MIB // 16, **ON))
        torch.empty(50 * MIB, **ON)
    """
    report = on_cuda(lab, cuda, text, 128)[1]
    assert report.kinds == ["growth", "out-of-memory"]
    assert only(report)["account"]["verdict"] == "peak"


def test_a_search_for_the_largest_batch_is_no_error(lab, cuda):
    text = """
        model = torch.nn.Linear(1024, 1024, bias=False).cuda()
        def step(size):
            inputs = torch.empty(size, **ON)  # @inputs
            return torch.empty(size, **ON)  # @fails
        for size in (50 * MIB, 40 * MIB, 20 * MIB):
            try:
                step(size)
            except torch.OutOfMemoryError:
                pass
        sys.exit(3)
    """
    script, report = on_cuda(lab, cuda, text, 80, status=3)
    (failure,) = (each for each in report["findings"] if each["severity"] != "note")
    assert rows(script, [failure], "severity", "count") == [("fails", "warning", 2)]
    account = failure["account"]
    assert rows(script, account["sites"][:1], "bytes") == [("inputs", 40 * MIB)]
    assert {"name": "weights", "bytes": 4 * MIB} in account["make_up"]["roles"]


@pytest.mark.parametrize("recorded", [False, True], ids=["others", "ours"])
def test_a_device_that_others_fill(lab, cuda, recorded):
    text = """
        int main(int count, char** words) {
          void* runtime = dlopen("libcudart.so.13", RTLD_NOW);
          int (*allocate)(void**, size_t) = dlsym(runtime, "cudaMalloc");
          void* block;
          if (!RECORDED) accelscope_stop();
          assert(allocate(&block, 50 << 20) == 0);
          if (!RECORDED) accelscope_start();
          assert(allocate(&block, 4 << 20) == 0);
          return allocate(&block, 20 << 20);
        }
    """
    program = lab.compile(text, f"-DRECORDED={int(recorded)}")
    env = {**cuda.env, "FAKE_DEVICE_BYTES": str(64 * MIB)}
    account = only(lab.trace(program, env=env, status=2))["account"]
    assert account["verdict"] == ("peak" if recorded else "unexplained")
    assert account["total_bytes"] == 64 * MIB
    assert account["unexplained_bytes"] // MIB == (0 if recorded else 50)


@pytest.mark.parametrize("caught", [True, False], ids=["caught", "uncaught"])
def test_pytorchs_cpu_allocator(lab, caught):
    script = lab.script(
        f"""
        import torch
        def forward():
            hidden = torch.empty(8 << 20, dtype=torch.uint8)  # @hidden
            return torch.empty(1 << 50, dtype=torch.uint8)  # @fails
        try:
            forward()
        except {"RuntimeError" if caught else "KeyError"}:
            print("caught")
        """
    )
    report = lab.trace_python(script, status=0 if caught else 1)
    assert report.accused(script, "pool", "bytes") == [
        ("fails", "out-of-memory", "torch.cpu", 1 << 50)
    ]
    account = only(report)["account"]
    assert "the request alone exceeds" in account["reason"]
    ((mark, size, holder),) = rows(script, account["sites"], "bytes", "holder")
    assert (mark, size) == ("hidden", 8 * MIB)
    assert "forward" in holder
    assert holder.endswith("hidden")


def test_a_python_program_that_grows_into_its_limit(lab):
    text = """
        cache = {}
        limit(200 << 20)
        for key in range(100):
            cache[key] = bytes(6 << 20)  # @grows
    """
    script = lab.script(LIMITED + textwrap.dedent(text))
    report = lab.trace_python(script, status=1)
    failure = only(report)
    assert rows(script, [failure], "severity", "pool") == [("grows", "error", "host")]
    assert failure["account"]["verdict"] == "growth"
    assert rows(script, failure["account"]["sites"][:1], "holder") == [
        ("grows", "__main__.cache[*]")
    ]


CALLS = {
    "malloc": "!malloc(size)",
    "calloc": "!calloc(size, 1)",
    "realloc": "!realloc(kept, size)",
    "posix_memalign": "posix_memalign(&kept, 64, size)",
    "mmap": "mmap(0, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED",
    "new": "!(new char[size])",
}


@pytest.mark.parametrize("call", CALLS)
def test_a_native_program_that_dies_of_it(lab, allocator, call):
    text = f"""
        int main() try {{
          size_t size = 1UL << 50;
          void* kept = malloc(1 << 20); // @kept
          return !!({CALLS[call]}); // @fails
        }} catch (...) {{ return 1; }}
    """
    program = lab.compile(text, name="program.cpp")
    report = lab.trace(program, env=allocator, status=1)
    assert report.accused(program, "severity", "pool", "bytes") == [
        ("fails", "out-of-memory", "error", "host", 1 << 50)
    ]
    assert rows(program, only(report)["account"]["largest"][:1], "bytes") == [("kept", MIB)]


@pytest.mark.parametrize(
    ("body", "status", "noted"),
    [
        ("assert(!malloc(size) && errno == ENOMEM);", 0, True),
        ("while (size >>= 10, !malloc(size > 1 << 20 ? 1UL << 50 : size));", 1, True),
        ("malloc(size); free(malloc(100 << 20));", 1, True),
        ("mmap(0, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);", 1, False),
        ("mmap(0, size, 3, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);", 1, False),
        ("void* block; assert(posix_memalign(&block, 3, 1 << 20) == EINVAL);", 1, False),
    ],
    ids=["exits well", "halves", "works on", "reserves", "overcommits", "misaligns"],
)
def test_probing_is_no_finding(lab, body, status, noted):
    program = lab.compile(f"int main() {{ size_t size = 1UL << 50; {body} return {status}; }}")
    report = lab.trace(program, status=status)
    assert report["findings"] == []
    assert ("failed and the program went on" in report.notes) == noted


def test_many_failures_beside_many_blocks(lab):
    text = """
        void* kept[100000];
        int main() {
          for (int i = 0; i < 100000; ++i) kept[i] = malloc(16);
          for (int i = 0; i < 100000; ++i) assert(!malloc(1UL << 50)); // @often
          kept[0] = realloc(kept[0], 1UL << 51) ?: kept[0]; // @last
          return 1;
        }
    """
    program = lab.compile(text)
    report = lab.trace_all(program, status=1, timeout=60)
    assert report.accused(program, "count") == [
        ("last", "out-of-memory", 1),
        ("often", "out-of-memory", 100000),
    ]
    assert all(each["account"]["live_blocks"] >= 100000 for each in report["findings"])


# Shows `run` a cgroup that is a folder of the test's own, where the program can play the kernel.
MOCK_CGROUP = """
    int mock(const char* path, int flags, int mode) asm("open");
    int mock(const char* path, int flags, int mode) {
      if (!strcmp(path, "/proc/self/cgroup")) path = "cgroup";
      if (!strcmp(path, "/proc/vmstat")) path = "vmstat";
      if (!strncmp(path, "/sys/fs/cgroup/", 15)) path += 15;
      return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
    }
"""

VICTIM = """
    int main(int count, char** words) {
      for (int i = 0; i < 30; ++i) memset(malloc(1 << 20), 1, 1 << 20); // @grows
      malloc(100000); // @newest
      usleep(500000);
      if (count > 2) dprintf(creat(words[2], 0600), "oom_kill_disable 0\\noom_kill 8\\n");
      raise(atoi(words[1]));
    }
"""


def kill(lab, files, signal, *counter):
    for name, text in files.items():
        lab.write(name, text)
    mock = lab.compile(MOCK_CGROUP, "-shared", "-fPIC", name="mock.c")
    program = lab.compile(VICTIM)
    env = {"LD_PRELOAD": str(mock)}
    return program, lab.trace(program, signal, *counter, env=env, status=128 + signal)


@pytest.mark.parametrize(
    ("cgroup", "counter"),
    [
        ("0::/job", "job/memory.events"),
        ("4:memory:/job", "memory/job/memory.oom_control"),
        ("", "vmstat"),
    ],
)
@pytest.mark.parametrize("by_kernel", [True, False], ids=["kernel", "kill -9"])
def test_a_kill_needs_the_kernels_word(lab, cgroup, counter, by_kernel):
    files = {"cgroup": cgroup, counter: "oom_kill 7\n", "job/memory.max": str(32 * MIB)}
    program, report = kill(lab, files, 9, *[counter] * by_kernel)
    assert ("out-of-memory" in report.kinds) == by_kernel
    account = report.process["account"]
    assert rows(program, account["newest"][:1], "bytes") == [("newest", 100000)]
    assert rows(program, account["sites"][:1], "bytes") == [("grows", 30 * MIB)]
    assert "newest: 97.7 KiB at program.c" in report.result.stderr
    assert Report.of(report.trace)["findings"] == report["findings"]
    if by_kernel:
        assert only(report)["account"]["verdict"] == "growth"


def test_another_signal_is_not_the_kernels(lab):
    report = kill(lab, {"vmstat": "oom_kill 7\n"}, 15, "vmstat")[1]
    assert "out-of-memory" not in report.kinds
    assert report.process["account"] is None


@pytest.mark.parametrize("limit", [32, 64])
def test_without_a_counter_the_resident_size_decides(lab, limit):
    report = kill(lab, {"cgroup": "0::/job", "job/memory.max": str(limit * MIB)}, 9)[1]
    assert ("out-of-memory" in report.kinds) == (limit == 32)
