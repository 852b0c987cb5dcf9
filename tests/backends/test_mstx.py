"""What Ascend programs and frameworks report themselves: through MSTX, and the manual symbols."""

import pytest

from harness import pick

MIB = 1 << 20

HELPERS = """
    #include "mstx.h"
    #include "torch_npu.h"
    #define HEAP(domain, device, at, size) \\
      mstxMemHeapRegister(domain, &(mstxHeapDesc){0, 0, &(mstxRange){device, at, size}})
    #define REGION(domain, heap, device, at, size, out) \\
      mstxMemRegionsRegister(domain, \\
        &(mstxRegions){heap, 0, 1, &(mstxRange){device, at, size}, out})
    #define FORGET(domain, kind, value) \\
      mstxMemRegionsUnregister(domain, &(mstxRefs){1, &(mstxRef){kind, value}})
"""


def trace(lab, ascend, text, *flags, **keywords):
    program = ascend.compile(lab, HELPERS + text, *flags)
    return program, ascend.trace(lab, program, **keywords)


def counts(entries):
    return {entry["name"]: entry["count"] for entry in entries}


def test_marks_ranges_and_steps(lab, ascend):
    text = """
        void* end_elsewhere(void* id) { mstxRangeEnd(*(uint64_t*)id); return 0; }
        int main() {
          void *domain = mstxDomainCreateA("comm"), *block;
          uint64_t tool = 0;
          mstxGetToolId(&tool);
          assert(tool >= 0x1000 && tool <= 0x1003);
          OK(aclrtSetDevice(0));
          for (int step = 0; step < 3; ++step) {
            uint64_t whole = mstxRangeStartA("step start", 0);
            char name[] = "forward";
            uint64_t forward = mstxRangeStartA(name, 0);
            strcpy(name, "loaded");
            OK(aclrtMalloc(&block, 100, NORMAL_ONLY));
            uint64_t reduce = mstxDomainRangeStartA(domain, "reduce", 0);
            mstxRangeEnd(forward);
            mstxMarkA(name, 0);
            OK(aclrtFree(block));
            mstxDomainRangeEnd(domain, reduce);
            mstxRangeEnd(whole);
          }
          mstxDomainMarkA(domain, "done", 0);
          mstxDomainDestroy(domain);
          pthread_t thread;
          uint64_t passed = mstxRangeStartA("passed", 0);
          pthread_create(&thread, 0, end_elsewhere, &passed);
          pthread_join(thread, 0);
          mstxRangeStartA("open", 0);
        }
    """
    process = trace(lab, ascend, text)[1].process
    assert (process["steps"], counts(process["marks"])) == (3, {"loaded": 3, "comm: done": 1})
    ranges = {each["name"]: each for each in process["ranges"]}
    assert pick(ranges["forward"], "count", "unfinished", "net_device_bytes") == (3, 0, 300)
    assert pick(ranges["comm: reduce"], "count", "unfinished", "net_device_bytes") == (3, 0, -300)
    assert (ranges["passed"]["unfinished"], ranges["open"]["unfinished"]) == (0, 1)


def test_every_library_has_its_own_client(lab, ascend):
    text = HELPERS + 'void inner(void) { mstxDomainMarkA(mstxDomainCreateA("d"), "both", 0); }'
    library = ascend.compile(lab, text, "-shared", "-fPIC", name="library.c")
    text = 'int main() { mstxDomainMarkA(mstxDomainCreateA("d"), "both", 0); inner(); }'
    assert counts(trace(lab, ascend, text, library)[1].process["marks"]) == {"d: both": 2}


def test_an_older_client_with_shorter_tables(lab, ascend):
    text = 'int main() { mstxMarkA("old", 0); mstxRangeEnd(mstxRangeStartA("range", 0)); }'
    process = trace(lab, ascend, text, "-DMSTX_TABLE_SIZES=0,4,0,0")[1].process
    assert (counts(process["marks"]), counts(process["ranges"])) == ({"old": 1}, {"range": 1})


def test_null_and_stale_arguments_do_no_harm(lab, ascend):
    text = """
        int main() {
          mstxMarkA(0, 0);
          mstxRangeEnd(mstxRangeStartA(0, 0));
          mstxRangeEnd(12345);
          mstxGetToolId(0);
          mstxDomainDestroy(mstxDomainCreateA(0));
          mstxMemHeapUnregister(0, mstxMemHeapRegister(0, 0));
          mstxMemHeapRegister(0, &(mstxHeapDesc){0});
          mstxMemRegionsRegister(0, 0);
          mstxMemRegionsRegister(0, &(mstxRegions){.count = 1});
          mstxMemRegionsUnregister(0, 0);
          mstxMemRegionsUnregister(0, &(mstxRefs){1});
          mstxMemPermissionsAssign(0, 0);
          mstxMarkA("alive", 0);
        }
    """
    report = trace(lab, ascend, text)[1]
    assert (report["findings"], counts(report.process["marks"])["alive"]) == ([], 1)


@pytest.mark.parametrize(
    ("domain", "name"),
    [('mstxDomainCreateA("kv")', "kv"), ("0", "mstx")],
)
def test_heaps_and_regions_make_a_child_pool(lab, ascend, domain, name, faulty):
    text = """
        int main() {
          char *first, *second;
          void *domain = DOMAIN, *handles[2] = {0};
          OK(aclrtSetDevice(1));
          OK(aclrtMalloc(&first, 10000, NORMAL_ONLY));
          OK(aclrtMalloc(&second, 5000, NORMAL_ONLY));
          void* heap = HEAP(domain, 1, first, 10000);
          void* brief = HEAP(domain, 1, second, 5000);
          mstxRange ranges[] = {{1, first, 100}, {1, first + 512, 200}};
          mstxMemRegionsRegister(domain, &(mstxRegions){heap, 0, 2, ranges, handles}); // @batch
          assert(heap && brief && handles[0] && handles[1] && handles[0] != handles[1]);
          REGION(domain, heap, 1, first + 1024, 300, 0); // @kept
          REGION(domain, brief, 1, second, 400, 0);
          mstxPermission permissions[] = {{MSTX_READ, {MSTX_BY_HANDLE, handles[0]}},
                                          {MSTX_WRITE, {MSTX_BY_POINTER, first + 1024}}};
          mstxMemPermissionsAssign(domain, &(mstxPermissions){2, permissions});
          FORGET(domain, MSTX_BY_HANDLE, handles[0]);
          FORGET(domain, MSTX_BY_POINTER, first + 512);
          if (FAULTY) {
            FORGET(domain, MSTX_BY_POINTER, first + 512); // @again
            FORGET(domain, MSTX_BY_POINTER, first + 1030); // @inside
          }
          mstxMemHeapUnregister(domain, brief);
          OK(aclrtFree(first));
          OK(aclrtFree(second));
        }
    """
    program, report = trace(lab, ascend, text, f"-DDOMAIN={domain}", f"-DFAULTY={int(faulty)}")
    assert report.accused(program, "pool", "device", "bytes") == faulty * [
        ("again", "double-free", name, 1, 200),
        ("inside", "invalid-free", name, 1, 300),
    ]
    pool = report.pool(name)
    assert pick(pool, "parent", "device", "allocations", "peak_bytes") == ("ascend", 1, 4, 1000)
    assert pick(pool, "reserved_bytes", "peak_reserved_bytes") == (10000, 15000)
    assert pick(pool, "live_bytes", "permission_changes") == (300, 2)
    assert report.bytes_at(name, program, "batch", "peak") == 300
    assert report.bytes_at(name, program, "kept") == 300


@pytest.mark.parametrize(
    ("domain", "name"),
    [
        ("ptaCaching", "torch.npu"),
        ("msleaks", "torch.npu"),
        ("ptaWorkspace", "ptaWorkspace"),
        ("mindsporeMemPool", "mindsporeMemPool"),
    ],
)
def test_a_frameworks_pool_with_gauges_and_garbage(lab, ascend, domain, name):
    text = """
        int main() {
          OK(aclrtSetDevice(1));
          void* weights = npu_allocate(DOMAIN, 3 << 20); // @weights
          for (int step = 0; step < 5; ++step) npu_free(npu_allocate(DOMAIN, 1000)); // @scratch
          npu_empty_cache();
          npu_free(npu_allocate(DOMAIN, 1));
          npu_empty_cache();
          npu_free(weights);
          assert(npu_allocate(DOMAIN, 600) == weights); // @kept
        }
    """
    program, report = trace(lab, ascend, text, f'-DDOMAIN="{domain}"')
    pool = report.pool(name)
    assert pick(pool, "parent", "device", "allocations", "frees") == ("ascend", 1, 8, 7)
    assert pick(pool, "reserved_bytes", "peak_reserved_bytes") == (4 * MIB, 6 * MIB)
    assert report.bytes_at(name, program, "weights", "peak") == 3 * MIB
    assert report.bytes_at(name, program, "scratch", "peak") == 1024
    assert report.bytes_at(name, program, "kept") == pool["live_bytes"] == 1024
    # The cached segment and the runtime's own block.
    assert report.pool("ascend")["left_by_libraries"] == {"bytes": 6 * MIB, "blocks": 2}
    assert report["findings"] == []


def test_one_domain_on_two_devices_with_one_address(lab, ascend):
    text = """
        int main() {
          OK(aclrtSetDevice(1));
          void* first = npu_allocate("ptaCaching", 512);
          OK(aclrtSetDevice(2));
          assert(npu_allocate("ptaCaching", 3 << 20) == first);
          OK(aclrtSetDevice(1));
          npu_free(first);
        }
    """
    report = trace(lab, ascend, text, env={"FAKE_SAME_ADDRESSES": "1"})[1]
    pools = [pick(p, "device", "live_bytes", "reserved_bytes") for p in report.pools("torch.npu")]
    assert (pools, report["findings"]) == ([(1, 0, 2 * MIB), (2, 3 * MIB, 4 * MIB)], [])


def test_a_pool_that_recovers_from_a_full_device(lab, ascend, faulty):
    text = """
        int main() {
          OK(aclrtSetDevice(0));
          void* first = npu_allocate("ptaCaching", 8 << 20);
          if (!FAULTY) npu_free(first);
          GIVES(FAULTY, !npu_allocate("ptaCaching", 10 << 20)); // @second
        }
    """
    env = {"FAKE_DEVICE_BYTES": str(16 * MIB)}
    program, report = trace(lab, ascend, text, f"-DFAULTY={int(faulty)}", env=env)
    assert report.accused(program, "severity", "bytes") == [
        ("second", "out-of-memory", "error" if faulty else "note", 10 * MIB)
    ]


def test_torch_npu_from_python_beside_the_users_own_preload(lab, ascend):
    script = lab.script(
        """
        import ctypes
        assert ctypes.CDLL("libascendcl.so").aclrtSetDevice(0) == 0
        npu = ctypes.CDLL("libtorch_npu.so")
        npu.npu_allocate(b"ptaCaching", ctypes.c_size_t(4096))  # @tensor
        """
    )
    report = lab.trace_python(script, env={**ascend.env, "LD_PRELOAD": "libm.so.6"})
    assert (report.bytes_at("torch.npu", script, "tensor"), report["findings"]) == (4096, [])


def test_it_is_said_when_torch_npu_cannot_report(lab, ascend):
    text = 'int main() { OK(aclrtSetDevice(0)); npu_allocate("ptaCaching", 512); }'
    assert "libms_tools_ext.so" not in trace(lab, ascend, text)[1].notes
    report = trace(lab, ascend, text, env={"ASCEND_HOME_PATH": str(lab.directory)})[1]
    assert (report.pools("torch.npu"), report.pool("ascend")["live_bytes"]) == ([], 4 * MIB)
    assert "libms_tools_ext.so" in report.notes


def test_manual_reports(lab, ascend, faulty):
    text = """
        __attribute__((weak)) void __sanitizer_report_malloc(void*, uint64_t);
        __attribute__((weak)) void __sanitizer_report_free(void*);
        int main() {
          char* arena;
          OK(aclrtSetDevice(2));
          OK(aclrtMalloc(&arena, 4096, NORMAL_ONLY));
          __sanitizer_report_malloc(arena, 100); // @first
          __sanitizer_report_malloc(arena + 128, 200);
          __sanitizer_report_free(arena);
          if (FAULTY) __sanitizer_report_free(arena); // @again
          __sanitizer_report_free(arena + 128);
          OK(aclrtFree(arena));
        }
    """
    program, report = trace(lab, ascend, text, f"-DFAULTY={int(faulty)}")
    assert report.accused(program, "pool", "bytes") == faulty * [
        ("again", "double-free", "ascend.manual", 100)
    ]
    totals = pick(report.pool("ascend.manual"), "parent", "device", "peak_bytes", "live_bytes")
    assert totals == ("ascend", 2, 300, 0)
    assert report.bytes_at("ascend.manual", program, "first", "peak") == 100


def test_atb_pairs_its_reports_loosely(lab, ascend):
    text = """
        int main() {
          char* memory;
          void *domain = mstxDomainCreateA("atb"), *handle;
          OK(aclrtSetDevice(0));
          OK(aclrtMalloc(&memory, 4096, NORMAL_ONLY));
          void* heap = HEAP(domain, 0, memory, 4096);
          for (int run = 0; run < 3; ++run) {
            REGION(domain, heap, 0, memory, 1024, &handle);
            REGION(domain, heap, 0, memory, 512, &handle);
            FORGET(domain, MSTX_BY_HANDLE, handle);
            FORGET(domain, MSTX_BY_HANDLE, handle);
          }
          OK(aclrtFree(memory));
        }
    """
    _, report = trace(lab, ascend, text)
    assert (report.kinds, pick(report.pool("atb"), "peak_bytes", "live_bytes")) == ([], (1024, 0))
