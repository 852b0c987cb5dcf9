"""What is particular to Ascend, on the stand-ins. test_devices.py has what it shares with CUDA."""

import pytest

from harness import pick

MIB = 1 << 20
PER_DEVICE, PER_STREAM, FOR_LAUNCHES = 2 * MIB, 4096, 8192


def test_three_layers_make_one_block(lab, any_ascend):
    program = any_ascend.compile(
        lab,
        """
        int main() {
          void* block;
          OK(aclrtSetDevice(1));
          OK(aclrtMalloc(&block, 1001, NORMAL_ONLY)); // @block
          OK(aclrtFree(block));
          OK(aclrtResetDevice(1));
        }
        """,
    )
    report = any_ascend.trace(lab, program)
    totals = pick(
        report.pool("ascend"), "device", "allocations", "frees", "peak_bytes", "live_bytes"
    )
    assert totals == (1, 2, 2, PER_DEVICE + 1001, 0)
    (site,) = report.at("ascend", program, "block", "peak")
    assert site["label"] == {"owner": "APP", "space": "device", "pages": "normal"}
    assert (report["findings"], report["notes"], report["complete"]) == ([], [], True)


@pytest.mark.parametrize("release", ["open", "symbolic"])
def test_every_way_to_allocate(lab, ascend_releases, release, faulty):
    ascend = ascend_releases[release]
    text = """
        int main() {
          void* p[10];
          static char registered[4096];
          OK(aclrtSetDevice(2));
          OK(aclrtMalloc(&p[0], 3000001, HUGE_FIRST)); // @a
          OK(aclrtMalloc(&p[1], 102, GIANT_ONLY)); // @b
          OK(aclrtMallocAlign32(&p[2], 103, HUGE_ONLY)); // @c
          OK(aclrtMallocCached(&p[3], 104, NORMAL_ONLY)); // @d
          OK(aclrtMallocWithCfg(&p[4], 105, NORMAL_ONLY, 0)); // @e
          OK(aclrtMallocForTaskScheduler(&p[5], 106, NORMAL_ONLY, 0)); // @f
          OK(aclrtMallocImpl(&p[6], 107, NORMAL_ONLY)); // @g
          OK(halMemAllocInner(&p[7], 108, HAL_FLAG(2, SPACE_DEVICE, MODULE_APP))); // @h
          OK(aclrtMallocHost(&p[8], 109)); // @i
          OK(aclrtMallocHostWithCfg(&p[9], 110, 0)); // @j
          OK(aclrtHostRegisterV2(registered, sizeof registered, 0x10000000)); // @k
          if (FAULTY) return 0;
          for (int n = 0; n < 8; ++n) OK(n % 2 ? aclrtFree(p[n]) : aclrtFreeWithDevSync(p[n]));
          OK(aclrtFreeHost(p[8]));
          OK(aclrtFreeHost(p[9]));
          OK(aclrtHostUnregister(registered));
        }
    """
    program = ascend.compile(lab, text, f"-DFAULTY={int(faulty)}")
    report = ascend.trace(lab, program)
    sizes = [3000001, *range(102, 111), 4096]
    pools = 8 * [("ascend", 2)] + 3 * [("ascend.pinned", 0)]
    assert report.accused(program, "pool", "device", "bytes") == faulty * [
        (mark, "leak", *pool, size)
        for mark, pool, size in zip("abcdefghijk", pools, sizes, strict=True)
    ]
    pages = [report.at("ascend", program, mark, "peak")[0]["label"]["pages"] for mark in "abcd"]
    assert pages == ["huge", "giant", "huge", "normal"]


def test_the_flag_says_whose_block_it_is(lab, ascend):
    program = ascend.compile(
        lab,
        """
        int main() {
          void* block;
          OK(halMemAlloc(&block, 1, HAL_FLAG(3, SPACE_SVM, MODULE_GE)));
          OK(halMemAlloc(&block, 2, HAL_FLAG(3, SPACE_DEVICE, MODULE_HCCL) | HAL_HUGE | HAL_HBM));
          OK(halMemAlloc(&block, 3, HAL_FLAG(3, SPACE_DEVICE, 74) | HAL_HUGE | HAL_GIANT));
          OK(halMemAlloc(&block, 4, HAL_FLAG(3, SPACE_DVPP, MODULE_DVPP) | 1 << 19 | 31 << 20));
          OK(halMemAlloc(&block, 5, HAL_FLAG(3, SPACE_HOST, MODULE_RUNTIME)));
          OK(halMemAlloc(&block, 6, HAL_FLAG(2, 15, 255)));
          GIVES(HAL_BAD_DEVICE, halMemAlloc(&block, 7, HAL_FLAG(1023, SPACE_DEVICE, MODULE_APP)));
        }
        """,
    )
    report = ascend.trace(lab, program)
    found = {
        label["live_bytes"]: (
            *pick(pool, "pool", "device"),
            *pick(label, "owner", "space", "pages"),
        )
        for pool in report["pools"]
        for label in pool["labels"]
    }
    assert found.pop(6)[:2] == ("ascend", 2)  # Ids that a later driver may bring.
    assert found == {
        1: ("ascend", 3, "GE", "svm", "normal"),
        2: ("ascend", 3, "HCCL", "device", "huge"),
        3: ("ascend", 3, "AML", "device", "giant"),
        4: ("ascend", 3, "DVPP", "dvpp", "normal"),
        5: ("ascend.pinned", 0, "RUNTIME", "host", "normal"),
    }


def test_what_the_vendors_libraries_keep_is_no_leak(lab, any_ascend):
    hccl = any_ascend.compile(
        lab,
        "void connect_ranks(void) { void* p; OK(rtMalloc(&p, 70000, RT_HBM, MODULE_HCCL)); }",
        *("-shared", "-fPIC", "-g0"),
        name="libhccl.c",
    )
    program = any_ascend.compile(
        lab,
        """
        int main() {
          void *stream, *binary, *kernel, *block;
          OK(aclrtSetDevice(0));
          connect_ranks();
          OK(aclrtCreateStream(&stream));
          OK(aclrtBinaryLoadFromData("", 1, 0, &binary));
          OK(aclrtBinaryGetFunction(binary, "add", &kernel));
          OK(aclrtLaunchKernel(kernel, 8, 0, 0, stream));
          OK(aclrtMalloc(&block, 10, NORMAL_ONLY)); // @mine
        }
        """,
        hccl,
    )
    report = any_ascend.trace(lab, program)
    assert report.accused(program, "bytes") == [("mine", "leak", 10)]
    runtimes = PER_DEVICE + PER_STREAM + FOR_LAUNCHES
    pool = report.pool("ascend")
    assert pool["left_by_libraries"] == {"bytes": runtimes + 70000, "blocks": 4}
    assert sorted(pick(label, "owner", "pages", "live_bytes") for label in pool["labels"]) == [
        ("APP", "normal", 10),
        ("HCCL", "normal", 70000),
        ("RUNTIME", "huge", PER_DEVICE),
        ("RUNTIME", "normal", PER_STREAM + FOR_LAUNCHES),
    ]


VIRTUAL_MEMORY = {
    "acl": """
        #define RESERVE aclrtReserveMemAddress
        #define CREATE(out, size) aclrtMallocPhysical(out, size, \\
            &(aclrtPhysicalMemProp){.attribute = HBM_HUGE, .location = {1, ON_DEVICE}}, 0)
        #define MAP aclrtMapMem
        #define UNMAP aclrtUnmapMem
        #define RELEASE aclrtFreePhysical
        enum { REFUSED = RT_BAD_PARAMETER, FULL = RT_OUT_OF_MEMORY };
    """,
    "hal": """
        #define RESERVE halMemAddressReserve
        #define CREATE(out, size) \\
            halMemCreate(out, size, &(halMemProp){1, 1, MODULE_APP, PAGES_HUGE}, 0)
        #define MAP halMemMap
        #define UNMAP halMemUnmap
        #define RELEASE halMemRelease
        enum { REFUSED = HAL_BAD_VALUE, FULL = HAL_OUT_OF_MEMORY };
    """,
}


@pytest.mark.parametrize("layer", VIRTUAL_MEMORY)
def test_a_handle_lives_until_it_is_released_and_unmapped(lab, ascend, layer, faulty):
    text = """
        enum { PAGE = 2 << 20 };
        int main() {
          char* range;
          void *held, *mapped, *twice, *none;
          OK(aclrtSetDevice(0));
          OK(RESERVE(&range, 64 * PAGE, 0, 0, 0));
          OK(CREATE(&held, PAGE)); // @held
          OK(CREATE(&mapped, 2 * PAGE)); // @mapped
          OK(CREATE(&twice, 3 * PAGE));
          OK(MAP(range, PAGE, 0, held, 0));
          OK(MAP(range + PAGE, 2 * PAGE, 0, mapped, 0));
          OK(UNMAP(range));
          OK(RELEASE(mapped));
          OK(RELEASE(twice));
          if (FAULTY) {
            GIVES(REFUSED, RELEASE(twice)); // @again
            GIVES(FULL, CREATE(&none, 1000L * PAGE)); // @full
          } else {
            OK(RELEASE(held));
            OK(UNMAP(range + PAGE));
          }
        }
    """
    program = ascend.compile(lab, VIRTUAL_MEMORY[layer] + text, f"-DFAULTY={int(faulty)}")
    report = ascend.trace(lab, program)
    assert report.accused(program, "device", "bytes") == faulty * [
        ("again", "double-free", 1, 6 * MIB),
        ("full", "out-of-memory", 1, 2000 * MIB),
        ("held", "leak", 1, 2 * MIB),
        ("mapped", "leak", 1, 4 * MIB),
    ]
    assert pick(report.pool("ascend", device=1), "allocations", "peak_bytes") == (3, 12 * MIB)
    assert report.pool("ascend", device=0)["peak_bytes"] == PER_DEVICE
    assert report.at("ascend", program, "held", "peak")[0]["label"]["pages"] == "huge"


def test_the_devices_own_figure_shows_what_no_block_explains(lab, ascend):
    program = ascend.compile(
        lab,
        """
        int main() {
          void* block;
          size_t free, total;
          OK(aclrtSetDevice(1));
          OK(aclrtMalloc(&block, 1001, NORMAL_ONLY));
          OK(aclrtGetMemInfo(1, &free, &total));
          OK(aclrtFree(block));
        }
        """,
    )
    fullest = ascend.trace(lab, program).work("ascend", 1)["fullest"]
    figures = pick(fullest, "total_bytes", "used_bytes", "recorded_bytes", "unexplained_bytes")
    assert figures == (1024 * MIB, PER_DEVICE + 1056, PER_DEVICE + 1001, 55)


def test_calls_without_a_device_fail_as_they_would(lab, any_ascend):
    program = any_ascend.compile(
        lab,
        """
        int main() {
          void* block = &block;
          GIVES(RT_NO_CONTEXT, aclrtMalloc(&block, 100, NORMAL_ONLY));
          GIVES(RT_NO_CONTEXT, aclrtCreateStream(&block));
          GIVES(RT_BAD_DEVICE, aclrtSetDevice(99));
          GIVES(ACL_BAD_PARAMETER, aclrtFree(0));
          assert(block == &block);
          OK(aclrtSetDevice(1));
          GIVES(RT_BAD_DEVICE, aclrtSetDevice(-1));
          OK(aclrtMalloc(&block, 100, NORMAL_ONLY)); // @block
        }
        """,
    )
    report = any_ascend.trace(lab, program)
    assert report.accused(program, "device", "bytes") == [("block", "leak", 1, 100)]
    assert [pick(pool, "device", "allocations") for pool in report.pools("ascend")] == [(1, 2)]


def test_python_through_ctypes(lab, any_ascend, faulty):
    script = lab.script(
        """
        import ctypes, sys
        acl = ctypes.CDLL("libascendcl.so")
        block, twice = ctypes.c_void_p(), ctypes.c_void_p()
        assert acl.aclrtSetDevice(1) == 0
        assert acl.aclrtMalloc(ctypes.byref(block), ctypes.c_size_t(1001), 2) == 0  # @block
        assert acl.aclrtMalloc(ctypes.byref(twice), ctypes.c_size_t(33), 2) == 0
        assert acl.aclrtFree(twice) == 0
        if sys.argv[1] == "True":
            assert acl.aclrtFree(twice) == 107000  # @again
        else:
            assert acl.aclrtFree(block) == 0
        """
    )
    report = lab.trace_python(script, faulty, env=any_ascend.env)
    assert report.accused(script, "device", "bytes") == faulty * [
        ("again", "double-free", 1, 33),
        ("block", "leak", 1, 1001),
    ]
    assert report.pool("ascend")["left_by_libraries"] == {"bytes": PER_DEVICE, "blocks": 1}
