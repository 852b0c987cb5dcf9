"""Copies, guard zones and the quarantine, on the stand-ins for Ascend and CUDA alike."""

import pytest

from fakes.toolkits import with_static_runtime
from harness import Report, accelscope, pick

COMMON = """
    #define SETTING(Type, name) (*(Type*)dlsym(RTLD_DEFAULT, #name))
    #define NEW(p, n) OK(TRY_NEW(p, n))
    char *target, host[1 << 16];
    long first, count;
    void body(void) { memset(target + first, 7, count); }
    /* The kernel `name` is given `given`, and writes `n` bytes at `from` in `to`. */
    #define RUN_WITH(name, given, to, from, n) \\
      (SETTING(void*, fakeKernelBody) = body, target = to, first = from, count = n, \\
       argument = given, OK(LAUNCH(kernel(name))))
    #define RUN(name, to, from, n) RUN_WITH(name, to, to, from, n)
    void* argument;
"""

ASCEND = """
    #include "launch_support.h"
    #define REFUSED 0
    #define START() OK(aclrtSetDevice(0))
    #define TRY_NEW(p, n) aclrtMalloc((void**)&p, n, NORMAL_ONLY)
    #define FREE(p) aclrtFree(p)
    #define IN(p, n) aclrtMemcpy(p, n, host, n, HOST_TO_DEVICE)
    #define OUT(p, n) aclrtMemcpyAsync(host, n, p, n, DEVICE_TO_HOST, 0)
    #define ACROSS(to, from, n) aclrtMemcpy(to, n, from, n, DEVICE_TO_DEVICE)
    #define ROWS(p, pitch, width, rows) aclrtMemcpy2d(p, pitch, host, width, width, rows, 1)
    #define FILL(p, n) aclrtMemset(p, n, 0, n)
    #define USAGE(free, total) aclrtGetMemInfo(1, free, total)
    #define LAUNCH(k) aclrtLaunchKernel(k, 1, &argument, 8, stream)
    #define CAPTURE() (OK(aclrtCreateStream(&stream)), OK(aclmdlRICaptureBegin(stream, 0)))
    #define END_CAPTURE() OK(aclmdlRICaptureEnd(stream, &graph))
    #define REPLAY() (body(), OK(aclmdlRIExecuteAsync(graph, stream)))
    #define SHARE(p) OK(aclrtIpcMemGetExportKey(p, 1, host, 64, 0))
    #define RESET() OK(aclrtResetDevice(0))
    void *stream, *graph;
    void* kernel(const char* name) {
      void* function;
      OK(aclrtBinaryGetFunction(host, name, &function));
      return function;
    }
"""

CUDA = """
    #define REFUSED 1
    #define START() (OK(cudaSetDevice(0)), SETTING(size_t, fakeKernelPointers) = 1)
    #define TRY_NEW(p, n) cudaMalloc((void**)&p, n)
    #define FREE(p) cudaFree(p)
    #define IN(p, n) cudaMemcpy(p, host, n, cudaMemcpyHostToDevice)
    #define OUT(p, n) cudaMemcpyAsync(host, p, n, cudaMemcpyDeviceToHost, 0)
    #define ACROSS(to, from, n) cudaMemcpy(to, from, n, cudaMemcpyDeviceToDevice)
    #define ROWS(p, pitch, width, rows) cudaMemcpy2D(p, pitch, host, width, width, rows, 1)
    #define FILL(p, n) cudaMemset(p, 0, n)
    #define USAGE(free, total) cudaMemGetInfo(free, total)
    #define LAUNCH(k) cuLaunchKernel(k, 1, 1, 1, 1, 1, 1, 0, stream, (void*[]){&argument}, 0)
    #define CAPTURE() (OK(cudaStreamCreate(&stream)), OK(cudaStreamBeginCapture(stream, 0)))
    #define END_CAPTURE() OK(cuStreamEndCapture(stream, &graph))
    #define REPLAY() (body(), OK(cudaGraphLaunch(graph, stream)))
    #define SHARE(p) OK(cuIpcGetMemHandle(host, p))
    #define RESET() OK(cudaDeviceReset())
    void *stream, *graph;
    void* kernel(const char* name) {
      CUfunction function;
      OK(cuModuleGetFunction(&function, 0, name));
      return function;
    }
"""


class Device:
    def __init__(self, lab, name, toolkit):
        self.lab, self.name, self.toolkit = lab, name, toolkit

    def build(self, text, faulty=True):
        start = ASCEND if self.name == "ascend" else CUDA
        source = COMMON + start + text
        self.program = self.toolkit.compile(self.lab, source, f"-DFAULTY={int(faulty)}")
        return self.program

    def check(self, *options, status=1, **keywords):
        return self.toolkit.trace(
            self.lab, self.program, verb="check", options=options, status=status, **keywords
        )


@pytest.fixture(params=["ascend", "cuda"])
def device(request, lab):
    return Device(lab, request.param, request.getfixturevalue(request.param))


@pytest.fixture
def on_cuda(lab, cuda):
    return Device(lab, "cuda", cuda)


def test_a_guard_zone_names_the_kernel_the_buffer_the_side_and_the_extent(device, faulty):
    program = device.build(
        """
        int main() {
          char *a, *b;
          START();
          NEW(a, 100); // @a
          NEW(b, 4096); // @b
          assert((size_t)a % 512 == 0 && (size_t)b % 512 == 0);
          RUN("_Z5scalePfi", a, 0, FAULTY ? 151 : 100); // @scale
          RUN("sound", a, 0, 100);
          RUN("stencil", b, FAULTY ? -4 : 0, 64); // @stencil
          OK(FREE(a));
          OK(FREE(b));
        }
        """,
        faulty,
    )
    report = device.check(status=int(faulty))
    assert report.accused(program, "kernel", "bytes", "pool") == faulty * [
        ("scale", "out-of-bounds", "scale(float*, int)", 51, device.name),
        ("stencil", "out-of-bounds", "stencil", 4, device.name),
    ]
    assert pick(report.pool(device.name), "unmatched_frees") == (0,)
    assert report.bytes_at(device.name, program, "a", "peak") == 100
    assert report.result.stderr.splitlines()[-1].startswith("checked 3 of 3 launches: 3 by guard")
    if faulty:
        after, before = report["findings"]
        assert after["message"] == "`scale` wrote 51 bytes past the end of a buffer of 100 bytes"
        assert pick(after["evidence"], "side", "offset", "launch") == ("after", 100, 1)
        assert pick(before["evidence"], "side", "offset", "launch") == ("before", -4, 3)
        assert program.mark_at(before["related"][0]["where"]) == "b"
        assert Report.of(report.trace)["findings"] == report["findings"]


@pytest.mark.parametrize("others", [0, 100])
def test_a_long_overflow_does_not_accuse_the_neighbours_that_it_runs_over(device, others):
    program = device.build(
        """
        int main() {
          char *a, *b, *c, *others[100];
          START();
          for (int n = 0; n < OTHERS; ++n) NEW(others[n], 8);
          NEW(a, 512); NEW(b, 512); NEW(c, 512);
          RUN("long", a, 0, c - a - 100); // @long
          OK(FREE(a)); OK(FREE(b)); OK(FREE(c));
          for (int n = 0; n < OTHERS; ++n) OK(FREE(others[n]));
        }
        """.replace("OTHERS", str(others))
    )
    report = device.check()
    assert report.accused(program, "bytes") == [("long", "out-of-bounds", 4096)]
    assert "--guard-bytes" in report["findings"][0]["details"][-1]


def test_a_late_write_shows_in_the_quarantine(device, faulty):
    program = device.build(
        """
        int main() {
          char *stale, *fresh;
          START();
          NEW(stale, 1000); // @allocated
          RUN("early", stale, 0, 1000);
          OK(FREE(stale)); // @freed
          NEW(fresh, 1000);
          assert(fresh != stale);
          RUN_WITH("late", fresh, FAULTY ? stale : fresh, 16, 8); // @late
          OK(FREE(fresh));
        }
        """,
        faulty,
    )
    report = device.check(status=int(faulty))
    assert report.accused(program, "kernel", "bytes") == faulty * [
        ("late", "use-after-free", "late", 8)
    ]
    if faulty:
        related = report.related(program, "use-after-free")
        assert related == {"allocated": "allocated", "freed": "freed"}


def test_copies_and_memsets(device, faulty):
    program = device.build(
        """
        int main() {
          char *a, *gone;
          START();
          NEW(a, 100);
          NEW(gone, 100);
          RUN("sound", a, 0, 100);
          if (FAULTY) OK(FREE(gone));
          GIVES(FAULTY * REFUSED, IN(a, 100 + 28 * FAULTY)); // @in
          GIVES(FAULTY * REFUSED, OUT(a + 90, 10 + FAULTY)); // @out
          GIVES(FAULTY * REFUSED, FILL(a - 8 * FAULTY, 16)); // @fill
          GIVES(FAULTY * REFUSED, ROWS(a, 30, 10 + 2 * FAULTY, 4)); // @rows
          GIVES(FAULTY * REFUSED, ACROSS(a, gone, 50)); // @stale
          OK(IN(FAULTY ? host + 64 : a, 8)); // @wild
          RUN("blameless", a, 0, 100);
          OK(FREE(a));
          GIVES(!FAULTY, FREE(gone) == 0); // @again
        }
        """,
        faulty,
    )
    assert device.check(status=int(faulty)).accused(program, "bytes") == faulty * [
        ("again", "double-free", 100),
        ("fill", "out-of-bounds", 8),
        ("in", "out-of-bounds", 28),
        ("out", "out-of-bounds", 1),
        ("rows", "out-of-bounds", 2),
        ("stale", "use-after-free", 50),
        ("wild", "out-of-bounds", 8),
    ]


def test_unwritten_and_unused_bytes_count_only_where_no_launch_could_reach(device, faulty):
    program = device.build(
        """
        int main() {
          char *half, *carried, *spare, *other;
          START();
          NEW(half, 100);
          NEW(carried, 40);
          NEW(spare, 300); // @spare
          NEW(other, 8);
          OK(IN(half, 60));
          OK(FILL(other, 8));
          if (!FAULTY) RUN("any", other, 0, 8);
          OK(OUT(half, 100)); // @half
          OK(ACROSS(carried, half + 60, 40));
          OK(OUT(carried, 40)); // @carried
          OK(FREE(half)); OK(FREE(carried)); OK(FREE(spare)); OK(FREE(other));
        }
        """,
        faulty,
    )
    assert device.check(status=int(faulty)).accused(program, "severity", "bytes") == faulty * [
        ("carried", "uninitialized-read", "error", 40),
        ("half", "uninitialized-read", "error", 40),
        ("spare", "unused-memory", "warning", 300),
    ]
    if faulty:
        assert device.check("--tool", "memcheck", status=0).kinds == ["unused-memory"]
        assert device.check("--tool", "initcheck").kinds == 2 * ["uninitialized-read"]


def test_with_many_blocks_no_kernel_is_blamed_for_anothers_write(device):
    program = device.build(
        """
        int main() {
          char *blocks[200], *hidden;
          START();
          for (int n = 0; n < 200; ++n) NEW(blocks[n], 64);
          NEW(hidden, 32); // @hidden
          RUN("direct", blocks[150], 64, 3); // @direct
          RUN_WITH("indirect", blocks[0], hidden, 32, 5);
          RUN("innocent", hidden, 0, 32);
          for (int n = 0; n < 200; ++n) OK(FREE(blocks[n]));
          OK(FREE(hidden));
        }
        """
    )
    assert device.check().accused(program, "kernel", "bytes") == [
        ("direct", "out-of-bounds", "direct", 3),
        ("hidden", "out-of-bounds", None, 5),
    ]


def test_zones_and_the_quarantine_never_cost_the_program_its_memory(device):
    device.build(
        """
        int main() {
          char* block;
          size_t before, during, after, total;
          START();
          RUN("first", host, 0, 0);
          OK(USAGE(&before, &total));
          for (int n = 0; n < 5; ++n) {
            NEW(block, 4 << 20);
            OK(USAGE(&during, &total));
            RUN("use", block, 0, 8);
            OK(FREE(block));
          }
          OK(USAGE(&after, &total));
          // ACL adds 32 bytes of its own to each block.
          assert(before - after <= 64 && before - during - (4 << 20) <= 64);
          NEW(block, before - 64);
          RUN("use", block, 0, 8);
          OK(FREE(block));
          RESET();
        }
        """
    )
    bytes_on_device = 10 << 20 if device.name == "ascend" else 8 << 20
    report = device.check(status=0, env={"FAKE_DEVICE_BYTES": str(bytes_on_device)})
    assert report["findings"] == []
    assert report.pool(device.name)["unmatched_frees"] == 0


def test_guards_stand_aside_for_capture_and_for_shared_memory(device):
    program = device.build(
        """
        int main() {
          char *shared, *inside, *kept;
          START();
          NEW(shared, 64);
          NEW(kept, 64);
          SHARE(shared);
          RUN("peer", shared, 64, 8);
          CAPTURE();
          NEW(inside, 64);
          RUN("captured", inside, 0, 8);
          END_CAPTURE();
          REPLAY();
          OK(FREE(inside)); OK(FREE(shared));
          RUN("after", kept, 64, 1); // @after
          OK(FREE(kept));
        }
        """
    )
    report = device.check()
    assert report.accused(program) == [("after", "out-of-bounds")]
    assert "guard zones stand aside for memory that is shared" in report.notes
    assert "allocated during graph capture have no guard zones" in report.notes
    assert "1 not checked (during graph capture) of `captured`" in report.result.stderr
    assert pick(report["checks"], "launches_seen", "launches_checked") == (4, 3)


TWO_FAULTS = """
    int main() {
      char *below, *a;
      START();
      NEW(below, 64);
      NEW(a, 64);
      RUN("softmax", a, 64, 1); // @softmax
      RUN("sound", a, 0, 64);
      for (int n = 0; n < 1000; ++n) RUN("gather", a, -2, 2); // @gather
      OK(FREE(a));
      OK(FREE(below));
    }
"""


def test_filters_and_suppressions(on_cuda, lab):
    program = on_cuda.build(TWO_FAULTS)

    def found(*options, status=1):
        report = on_cuda.check(*options, status=status)
        return [(mark, count) for mark, _, count in report.accused(program, "count")], report

    assert found()[0] == [("gather", 1000), ("softmax", 1)]
    assert found("--kernel-name", "soft")[0] == [("softmax", 1)]
    assert found("--kernel-name", "sound", status=0)[0] == []
    assert found("--fail-on", "leak", status=0)[0] == found()[0]
    assert found("--guard-bytes", "0", status=0)[0] == []
    rows, report = found("--launch-range", "2-4")
    assert rows == [("gather", 2)]
    assert "checked 3 of 1,002 launches" in report.result.stderr
    assert "999 not checked (left out by a filter)" in report.result.stderr

    rules = lab.write("known.txt", "# Fixed upstream.\nout-of-bounds gat*\n")
    rows, report = found("--suppressions", rules)
    assert (rows, report["checks"]["suppressed"]) == ([("softmax", 1)], 1000)
    rules = lab.write("line.txt", f"* * program.c:{program.line('softmax')}\n")
    rows, report = found("--suppressions", rules)
    assert (rows, report["checks"]["suppressed"]) == ([("gather", 1000)], 1)


@pytest.mark.parametrize(
    ("option", "value", "words"),
    [
        ("--tool", "speedcheck", "speedcheck"),
        ("--launch-range", "7-3", "ends before it begins"),
        ("--launch-range", "0", "numbered from 1"),
        ("--guard-bytes", "-1", "--guard-bytes"),
        ("--suppressions", "absent.txt", "absent.txt"),
        ("--suppressions", "bad.txt", "bad.txt:2: 'overflow' is no kind"),
    ],
)
def test_a_wrong_call_runs_nothing(lab, option, value, words):
    lab.write("bad.txt", "race *\noverflow *\n")
    result = accelscope("check", option, value, "--", "touch", "ran", cwd=lab.directory)
    assert (result.returncode, words in result.stderr) == (2, True), result.stderr
    assert [path.name for path in lab.directory.iterdir()] == ["bad.txt"]


def test_a_million_identical_errors_are_one_finding_that_outlives_a_kill(on_cuda):
    program = on_cuda.build(
        """
        int main() {
          char* a;
          START();
          NEW(a, 64);
          for (int n = 0; n < 1000000; ++n) FILL(a, 65); // @fill
          raise(SIGKILL);
        }
        """
    )
    report = on_cuda.check(status=137)
    assert report.accused(program, "count") == [("fill", "out-of-bounds", 1_000_000)]


def test_run_has_no_guards_and_no_checks(on_cuda, lab):
    program = on_cuda.build(TWO_FAULTS)
    report = on_cuda.toolkit.trace(lab, program)
    assert (report["findings"], report["checks"]) == ([], None)


def test_a_static_runtime_is_checked_through_the_driver(lab, cuda):
    device = Device(lab, "cuda", with_static_runtime(cuda))
    text = """
        int main() {
          char *managed, *ordered, *pitched, *pinned;
          size_t pitch;
          OK(cudaMallocManaged(&managed, 100, 1));
          OK(cudaMallocAsync(&ordered, 100, 0));
          OK(cudaMallocPitch(&pitched, &pitch, 100, 3));
          OK(cudaMallocHost(&pinned, 50));
          GIVES(1, cudaMemset(managed, 0, 101)); // @managed
          GIVES(1, cudaMemset(ordered, 0, 102)); // @ordered
          GIVES(1, cudaMemset(pitched, 0, 3 * pitch + 3)); // @pitched
          OK(cudaMemset(pitched, 0, 3 * pitch));
          cudaMemcpy(pinned, pitched, 54, cudaMemcpyDeviceToHost); // @pinned
          OK(cudaMemset(ordered, 0, 100));
          OK(cudaFree(managed)); OK(cudaFreeAsync(ordered, 0)); OK(cudaFree(pitched));
          OK(cudaFreeHost(pinned));
        }
    """
    device.program = device.toolkit.compile(lab, text)
    assert device.check().accused(device.program, "pool", "bytes") == [
        ("managed", "out-of-bounds", "cuda", 1),
        ("ordered", "out-of-bounds", "cuda", 2),
        ("pinned", "out-of-bounds", "cuda.pinned", 4),
        ("pitched", "out-of-bounds", "cuda", 3),
    ]


def test_cuda_queries_and_importers_see_only_the_block(on_cuda):
    on_cuda.build(
        """
        int main() {
          char* a;
          CUdeviceptr start, opened;
          CUipcMemHandle handle;
          size_t size;
          int status;
          START();
          NEW(a, 100);
          OK(cuMemGetAddressRange(&start, &size, a + 50));
          assert(start == a && size == 100);
          OK(cuIpcGetMemHandle(&handle, a));
          if (fork() == 0) {
            OK(cuIpcOpenMemHandle(&opened, handle, 1));
            OK(cuMemGetAddressRange(&start, &size, opened + 1));
            assert(opened == a && start == a && size == 100);
            _exit(cuIpcCloseMemHandle(opened));
          }
          wait(&status);
          OK(FREE(a));
          return status != 0;
        }
        """
    )
    assert on_cuda.check(status=0)["findings"] == []


def test_what_cuda_alone_can_tell(on_cuda, faulty):
    program = on_cuda.build(
        """
        int main() {
          char* a;
          CUdeviceptr range;
          CUmemGenericAllocationHandle handle;
          CUmemAllocationProp prop = {CU_MEM_ALLOCATION_TYPE_PINNED, 0, {1, 0}};
          START();
          OK(cuMemAddressReserve(&range, 4 << 20, 0, 0, 0));
          for (int n = 0; n < 2; ++n) {
            OK(cuMemCreate(&handle, 2 << 20, &prop, 0));
            OK(cuMemMap(range + (n << 21), 2 << 20, 0, handle, 0));
            OK(cuMemRelease(handle));
          }
          CUmemAccessDesc access = {{1, 0}, FAULTY ? 1 : 3};
          OK(cuMemSetAccess(range + (2 << 20), 2 << 20, &access, 1));
          FILL(range + (2 << 20) - 8, 24); // @mapped
          OK(cuMemUnmap(range, 4 << 20));
          NEW(a, 64);
          RUN("first", a, 0, 1);
          if (FAULTY) OK(FREE(a));
          RUN("reader", a, 0, 0); // @reader
          if (!FAULTY) OK(FREE(a));
          SETTING(int, fakeKernelStatus) = FAULTY * CUDA_ERROR_ILLEGAL_ADDRESS;
          RUN("far", host, 0, 0); // @far
          SETTING(int, fakeKernelStatus) = FAULTY * CUDA_ERROR_MISALIGNED_ADDRESS;
          RUN("odd", host, 0, 0); // @odd
        }
        """,
        faulty,
    )
    assert on_cuda.check(status=int(faulty)).accused(program, "severity", "bytes") == faulty * [
        ("far", "out-of-bounds", "error", None),
        ("mapped", "permission", "error", 16),
        ("odd", "misaligned", "error", None),
        ("reader", "use-after-free", "warning", None),
    ]
