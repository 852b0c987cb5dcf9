"""Each fault of an Ascend C kernel, beside a twin that is correct."""

from dataclasses import dataclass, field

import pytest

from harness import COMMAND, ROOT, Source, check
from kernel.ascend_programs import build


@dataclass
class Case:
    """In `body`, `bad` tells the twins apart. `x` has 1024 floats, and `z` has room for as many."""

    kind: str
    words: str
    body: str
    related: dict = field(default_factory=dict)
    cores: int = 1
    severity: str = "error"
    hazard: str = ""
    error: int = 0


EXCEPTION = 507035
TIMEOUT = 507034

QUEUE = """
    TPipe pipe;
    TQue<TPosition::VECIN, 1> in;
    pipe.InitBuffer(in, 1, 64 * sizeof(float));  // @in
"""
TENSORS = """
    LocalMemAllocator<> ub;
    LocalTensor<float> a = ub.Alloc<float, 128>();  // @a
    LocalTensor<float> b = ub.Alloc<float, 128>();  // @b
"""
FILLED = TENSORS + "Duplicate(a, 1.0f, 128); Duplicate(b, 2.0f, 128); PipeBarrier<PIPE_ALL>();\n"

CASES = {
    "gm_read": Case(
        "out-of-bounds",
        "core 0, pipe MTE2 read 512 bytes at offset 3616 of `xs` (4096 bytes)",
        TENSORS + "DataCopy(a, x[bad ? 904 : 896], 128);  // @fault",
        {"allocated": "x"},
    ),
    "gm_write_by_stride": Case(
        "out-of-bounds",
        "core 1, pipe MTE3 wrote 32 bytes at offset 4096",
        FILLED
        + "DataCopy(z[GetBlockIdx() * 8], a, {2, 1, 0, uint16_t(bad ? 126 : 125)}); // @fault",
        {"allocated": "z"},
        cores=2,
    ),
    "preset_mask": Case(
        "out-of-bounds",
        "a mask of more elements than a repeat has",
        "SetVectorMask<float>(64 + bad);  // @fault",
        error=EXCEPTION,
    ),
    "scalar_barrier": Case(
        "out-of-bounds",
        "a barrier of `PIPE_S`",
        "pipe_barrier(bad ? PIPE_S : PIPE_V);  // @fault",
        error=EXCEPTION,
    ),
    "work_space_reused": Case(
        "out-of-bounds",
        "pipe S wrote 4 bytes",
        FILLED
        + """ReduceSum(b, a, b, 128);
        float sum = b.GetValue(0);
        ReduceMax(a, a, b, 128);
        z.SetValue(1023 + bad, sum);  // @fault""",
    ),
    "gm_scalar": Case(
        "out-of-bounds", "pipe S wrote 4 bytes", "z.SetValue(1023 + bad, 1);  // @fault"
    ),
    "ub_into_neighbour": Case(
        "out-of-bounds",
        "of a queue's buffer in UB (256 bytes), and went up to 32 bytes past its end",
        QUEUE
        + """TBuf<> next;
        pipe.InitBuffer(next, 1024);
        DataCopy(in.AllocTensor<float>(), x, bad ? 72 : 64);  // @fault""",
        {"allocated": "in"},
    ),
    "ub_by_repeat_stride": Case(
        "out-of-bounds",
        "pipe V read 256 bytes at offset 288 of a tensor in UB (512 bytes)",
        FILLED + "Abs(b, a, 64, 2, {1, 1, 8, uint8_t(8 + bad)});  // @fault",
        {"allocated": "a"},
    ),
    "ub_before_start": Case(
        "out-of-bounds",
        "32 bytes before its start",
        TENSORS + "Duplicate(b[bad ? -8 : 0], 0.0f, 16);  // @fault",
        {"allocated": "b"},
    ),
    "ub_scalar": Case(
        "out-of-bounds",
        "pipe S wrote 4 bytes at offset 512",
        TENSORS + "a.SetValue(127 + bad, 1);  // @fault",
    ),
    "ub_gather": Case(
        "out-of-bounds",
        "read 4 bytes at offset 512",
        FILLED
        + """auto offsets = ub.Alloc<uint32_t, 8>();
        Duplicate(offsets, bad ? 512 : 508, 8);
        Gather(b, a, offsets, 0, 8);  // @fault""",
    ),
    "ub_work_space": Case(
        "out-of-bounds",
        "pipe V wrote 16 bytes at offset 512",
        FILLED + "ReduceMax(b, a, b[bad ? 128 : 64], 128);  // @fault",
    ),
    "l1": Case(
        "out-of-bounds",
        "of a tensor in L1 (256 bytes)",
        """LocalMemAllocator<Hardware::L1> l1;
        DataCopy(l1.Alloc<float, 64>(), x, bad ? 128 : 64);  // @fault""",
    ),
    "capacity": Case(
        "out-of-bounds",
        "asks for 98208 bytes at offset 98464 of UB, whose capacity is 196608 bytes",
        QUEUE + "TQue<TPosition::VECOUT, 2> out;\npipe.InitBuffer(out, 2, 98176 + bad);  // @fault",
        error=EXCEPTION,
    ),
    "pool_capacity": Case(
        "out-of-bounds",
        "of a pool in UB, whose capacity is 1024 bytes",
        """TPipe pipe; TBufPool<TPosition::VECCALC> pool; TBuf<> buffer;
        pipe.InitBufPool(pool, 1024);  // @pool
        pool.InitBuffer(buffer, 1024 + bad);  // @fault""",
        {"allocated": "pool"},
        error=EXCEPTION,
    ),
    "repeats": Case(
        "out-of-bounds",
        "256 repeats",
        FILLED + "Abs(b, a, 64, 255 + bad, {1, 1, 0, 0});  // @fault",
        error=EXCEPTION,
    ),
    "mask": Case(
        "out-of-bounds",
        "a mask of 65",
        FILLED + "Abs(b, a, 64 + bad, 1, {});  // @fault",
        error=EXCEPTION,
    ),
    "bursts": Case(
        "out-of-bounds",
        "`blockCount` of 4096",
        TENSORS + "DataCopy(a, x, {uint16_t(bad ? 4096 : 4), 1, 0, 0});  // @fault",
        error=EXCEPTION,
    ),
    "no_buffer": Case(
        "out-of-bounds",
        "has no buffer",
        """TPipe pipe; TBuf<> buffer;
        if (!bad) pipe.InitBuffer(buffer, 32);
        Duplicate(buffer.Get<float>(), 0.0f, 8);  // @fault""",
        error=EXCEPTION,
    ),
    "queue_depth": Case(
        "out-of-bounds",
        "full queue of depth 1",
        """TPipe pipe; TQue<TPosition::VECIN, 1> in;
        pipe.InitBuffer(in, 2, 32);
        in.EnQue(in.AllocTensor<float>());
        if (!bad) in.DeQue<float>();
        in.EnQue(in.AllocTensor<float>());  // @fault
        while (in.HasTensorInQue()) in.DeQue<float>();""",
    ),
    "misaligned_copy": Case(
        "misaligned",
        "at offset 4 of a tensor in UB (512 bytes), at an address that is not a multiple of 32",
        TENSORS + "DataCopy(a[bad ? 1 : 8], x[1], 64);  // @fault",
        {"allocated": "a"},
    ),
    "misaligned_vector": Case(
        "misaligned", "pipe V read", FILLED + "Add(b, b, a[bad ? 4 : 8], 64);  // @fault"
    ),
    "count_loses_its_end": Case(
        "misaligned",
        "the last 16 are left out",
        TENSORS + "DataCopy(a, x, bad ? 100 : 104);  // @fault",
        severity="warning",
    ),
    "unwritten_gm": Case(
        "uninitialized-read",
        "pipe MTE2 read 512 bytes at offset 0 of `zs` (4096 bytes), which nothing has written",
        TENSORS + "DataCopy(a, bad ? z : x, 128);  // @fault",
        {"allocated": "z"},
    ),
    "unwritten_end_of_gm": Case(
        "uninitialized-read",
        "4 of which nothing has written",
        TENSORS
        + """for (int i = 0; i < 7; ++i) z.SetValue(i, i);
        PipeBarrier<PIPE_ALL>();
        DataCopy(a, z, 8);  // @fault
        hand_over<HardEvent::MTE2_V>();
        ReduceSum(b, a, b, 7 + bad);
        z.SetValue(8, b.GetValue(0));  // @use""",
        {"used": "use"},
    ),
    "unwritten_ub": Case(
        "uninitialized-read",
        "pipe V read 512 bytes at offset 0 of a tensor in UB (512 bytes), 256 of which nothing",
        TENSORS
        + """Duplicate(a, 1.0f, 64);
        Exp(b, a, 128);  // @fault
        Adds(b, b, 1.0f, 128);
        hand_over<HardEvent::V_MTE3>();
        DataCopy(z, b, bad ? 72 : 64);  // @out""",
        {"allocated": "a", "copied out": "out"},
    ),
    "unwritten_last_element": Case(
        "uninitialized-read",
        "4 of which nothing has written",
        TENSORS
        + """Duplicate(a, 1.0f, bad ? 99 : 100);
        hand_over<HardEvent::V_MTE3>();
        DataCopyPad(z, a, DataCopyExtParams(1, 400, 0, 0, 0));  // @fault""",
    ),
    "unwritten_scalar": Case(
        "uninitialized-read",
        "pipe S read 4 bytes",
        TENSORS + "a.SetValue(0, 1);\nz.SetValue(0, a.GetValue(bad));  // @fault",
    ),
    "unwritten_selected": Case(
        "uninitialized-read",
        "pipe V read",
        TENSORS
        + """auto bits = ub.Alloc<uint16_t, 16>();
        Duplicate(bits, bad ? 0 : 0xffff, 16);
        Duplicate(a, 1.0f, 64);
        Select(a, bits, a, b, SELMODE::VSEL_TENSOR_TENSOR_MODE, 64);  // @fault
        hand_over<HardEvent::V_MTE3>();
        DataCopy(z, a, 64);""",
    ),
    "atomic_add_to_unwritten": Case(
        "uninitialized-read",
        "atomically updated",
        FILLED + "SetAtomicAdd<float>();\nDataCopy(bad ? z : x, a, 128);  // @fault",
    ),
    "raw": Case(
        "race",
        "core 0, pipe V read 512 bytes at offset 0 of a tensor in UB (512 bytes), which core 0, "
        "pipe MTE2 wrote",
        TENSORS
        + """DataCopy(a, x, 128);  // @other
        if (bad) hand_over<HardEvent::V_MTE2>(); else hand_over<HardEvent::MTE2_V>();
        Abs(b, a, 128);  // @fault""",
        {"written": "other", "allocated": "a"},
        hazard="RAW",
    ),
    "war": Case(
        "race",
        "pipe V wrote",
        FILLED
        + """DataCopy(z, a, 128);  // @other
        if (!bad) hand_over<HardEvent::MTE3_V>();
        Duplicate(a, 0.0f, 128);  // @fault""",
        {"read": "other"},
        hazard="WAR",
    ),
    "waw": Case(
        "race",
        "pipe MTE2 wrote",
        TENSORS
        + """Duplicate(a, 0.0f, 128);  // @other
        if (!bad) PipeBarrier<PIPE_ALL>(); else PipeBarrier<PIPE_V>();
        DataCopy(a, x, 64);  // @fault""",
        {"written": "other"},
        hazard="WAW",
    ),
    "waw_in_one_pipe": Case(
        "race",
        "which core 0, pipe MTE3 wrote",
        FILLED
        + """DataCopy(z, a, 16);  // @other
        if (!bad) PipeBarrier<PIPE_MTE3>();
        DataCopy(z[8], b, 16);  // @fault""",
        {"written": "other"},
        hazard="WAW",
    ),
    "flag_set_too_early": Case(
        "race",
        "pipe V read",
        TENSORS
        + """if (bad) SetFlag<HardEvent::MTE2_V>(1);
        DataCopy(a, x, 128);
        if (!bad) SetFlag<HardEvent::MTE2_V>(1);
        WaitFlag<HardEvent::MTE2_V>(1);
        Abs(b, a, 128);  // @fault""",
        hazard="RAW",
    ),
    "dequeue_too_late": Case(
        "race",
        "of a queue's buffer in UB",
        QUEUE
        + """auto a = in.AllocTensor<float>();
        DataCopy(a, x, 64);
        in.EnQue(a);
        if (!bad) in.DeQue<float>();
        Abs(a, a, 64);  // @fault
        if (bad) in.DeQue<float>();""",
        {"allocated": "in"},
    ),
    "queue_of_the_wrong_kind": Case(
        "race",
        "pipe MTE3 read",
        QUEUE
        + """TQueBind<TPosition::VECIN, TPosition::VECOUT, 1> through;
        pipe.InitBuffer(through, 1, 256);
        auto a = bad ? in.AllocTensor<float>() : through.AllocTensor<float>();
        DataCopy(a, x, 64);
        if (bad) in.EnQue(a), in.DeQue<float>(); else through.EnQue(a), through.DeQue<float>();
        DataCopy(z, a, 64);  // @fault""",
        hazard="RAW",
    ),
    "scalar_store_to_gm": Case(
        "race",
        "which core 0, pipe S wrote",
        TENSORS
        + """x.SetValue(0, 5);
        if (!bad) hand_over<HardEvent::S_MTE2>();
        DataCopy(a, x, 128);  // @fault""",
        hazard="RAW",
    ),
    "raw_pointer_into_ub": Case(
        "race",
        "pipe S read 4 bytes at offset 0 of a tensor in UB",
        TENSORS
        + """DataCopy(a, x, 128);
        z.SetValue(0, bad ? *(__ubuf__ float*)a.GetPhyAddr() : a.GetValue(0));  // @fault""",
        hazard="RAW",
    ),
    "cores_write": Case(
        "race",
        "core 1, pipe MTE3 wrote",
        TENSORS
        + """Duplicate(a, float(GetBlockIdx()), 128);
        hand_over<HardEvent::V_MTE3>();
        if (!bad) SetAtomicAdd<float>();
        DataCopy(x, a, 128);  // @fault""",
        cores=2,
        hazard="WAW",
    ),
    "cores_read": Case(
        "race",
        "which core 0, pipe MTE3 wrote",
        FILLED
        + """if (GetBlockIdx() == 0) DataCopy(x, a, 128);
        if (!bad) SyncAll();
        if (GetBlockIdx() == 2) DataCopy(b, x, 128);  // @fault""",
        cores=3,
        hazard="RAW",
    ),
    "cores_overwrite": Case(
        "race",
        "which core 0, pipe MTE2 read",
        FILLED
        + """auto words = ub.Alloc<int32_t, 8>();
        if (GetBlockIdx() == 0) {
          if (!bad) IBWait(x.ReinterpretCast<int32_t>()[512], words, 1, 0);
          DataCopy(b, x, 128);
        } else {
          DataCopy(x, a, 128);  // @fault
          if (!bad) IBSet(x.ReinterpretCast<int32_t>()[512], words, 1, 0);
        }""",
        cores=2,
        hazard="WAR",
    ),
    "set_without_wait": Case(
        "unpaired-flag",
        "sets flag 3 of V_MTE2, and ends without a `WaitFlag`",
        """SetFlag<HardEvent::V_MTE2>(EVENT_ID3);  // @fault
        if (!bad) WaitFlag<HardEvent::V_MTE2>(3);""",
    ),
    "set_twice": Case(
        "unpaired-flag",
        "again before any `WaitFlag`",
        """SetFlag<HardEvent::V_MTE2>(0);  // @other
        SetFlag<HardEvent::V_MTE2>(!bad);  // @fault
        WaitFlag<HardEvent::V_MTE2>(0);
        WaitFlag<HardEvent::V_MTE2>(!bad);""",
        {"set before": "other"},
    ),
    "redundant_pair": Case(
        "unpaired-flag",
        "redundant",
        FILLED
        + """SetFlag<HardEvent::V_MTE3>(0);
        WaitFlag<HardEvent::V_MTE3>(0);
        if (!bad) Abs(a, a, 8);
        SetFlag<HardEvent::V_MTE3>(0);  // @fault
        WaitFlag<HardEvent::V_MTE3>(0);""",
        severity="warning",
    ),
    "enqueue_without_dequeue": Case(
        "unpaired-flag",
        "without a `DeQue`",
        QUEUE + "in.EnQue(in.AllocTensor<float>());  // @fault\nif (!bad) in.DeQue<float>();",
    ),
    "wait_without_set": Case(
        "deadlock",
        "has pipe V wait for ever for a flag that pipe MTE2 does not set",
        "WaitFlag<HardEvent::MTE2_V>(0);  // @fault\nif (!bad) SetFlag<HardEvent::MTE2_V>(0);",
        error=TIMEOUT,
    ),
    "scalar_waits_first": Case(
        "deadlock",
        "has pipe S wait for ever",
        """if (!bad) SetFlag<HardEvent::V_S>(0);
        WaitFlag<HardEvent::V_S>(0);  // @fault
        if (bad) SetFlag<HardEvent::V_S>(0);""",
        error=TIMEOUT,
    ),
    "pipes_in_a_ring": Case(
        "deadlock",
        "sets only after a wait of its own",
        """WaitFlag<HardEvent::MTE2_V>(0);  // @other
        SetFlag<HardEvent::V_MTE2>(0);
        if (!bad) SetFlag<HardEvent::MTE2_V>(0);
        WaitFlag<HardEvent::V_MTE2>(0);  // @fault
        if (bad) SetFlag<HardEvent::MTE2_V>(0);""",
        {"pipe V waits": "other"},
        error=TIMEOUT,
    ),
    "no_free_buffer": Case(
        "deadlock",
        "the queue has 1 buffer, and none is free",
        QUEUE
        + """auto a = in.AllocTensor<float>();  // @other
        if (!bad) in.FreeTensor(a);
        in.AllocTensor<float>();  // @fault""",
        {"allocated": "in", "taken": "other"},
        error=TIMEOUT,
    ),
    "empty_queue": Case(
        "deadlock",
        "in `DeQue`",
        QUEUE + "if (!bad) in.EnQue(in.AllocTensor<float>());\nin.DeQue<float>();  // @fault",
        error=TIMEOUT,
    ),
    "core_misses_barrier": Case(
        "deadlock",
        "for ever",
        "if (!bad || GetBlockIdx() != 1) SyncAll();  // @fault",
        cores=4,
        error=TIMEOUT,
    ),
    "more_blocks_than_cores": Case(
        "deadlock",
        "of which 48 run at once",
        "if (bad) SyncAll();  // @fault",
        cores=49,
        error=TIMEOUT,
    ),
    "tensor_after_free": Case(
        "use-after-free",
        "has given back to its queue",
        QUEUE
        + """auto a = in.AllocTensor<float>();
        if (bad) in.FreeTensor(a);  // @other
        Duplicate(a, 0.0f, 8);  // @fault""",
        {"allocated": "in", "freed": "other"},
        severity="warning",
    ),
    "tensor_freed_twice": Case(
        "double-free",
        "free already",
        QUEUE
        + """auto a = in.AllocTensor<float>();
        in.FreeTensor(a);  // @other
        if (bad) in.FreeTensor(a);  // @fault""",
        {"freed": "other"},
    ),
    "tensor_of_no_queue": Case(
        "invalid-free",
        "no queue has given it",
        QUEUE
        + """TBuf<> buffer;
        pipe.InitBuffer(buffer, 32);
        in.FreeTensor(bad ? buffer.Get<float>() : in.AllocTensor<float>());  // @fault""",
    ),
}

MAIN = """
int main(int, char** words) {
  const char* name = words[1];
  const bool bad = !strcmp(words[2], "True");
  const auto is = [&](const char* other) { return !strcmp(name, other); };
  aclInit(nullptr);
  aclrtSetDevice(0);
  uint8_t *x, *z;
  aclrtMalloc((void**)&x, 4096, ACL_MEM_MALLOC_HUGE_FIRST);  // @x
  aclrtMalloc((void**)&z, 4096, ACL_MEM_MALLOC_HUGE_FIRST);  // @z
  aclrtMemset(x, 4096, 0, 4096);
  LAUNCHES
  if (is("use-after-free")) {
    if (bad) aclrtFree(x);  // @freed
    gm_read<<<1, nullptr, nullptr>>>(x, z, false);
    if (bad) x = nullptr;
  }
  if (is("double-free") || is("invalid-free") || is("leak"))
    gm_read<<<1, nullptr, nullptr>>>(x, z, false);
  if (is("double-free") && bad) aclrtFree(z);
  if (is("invalid-free") && bad) aclrtFree(z + 32);  // @inside
  printf("%d\\n", aclrtSynchronizeDevice());
  if (x && !(is("leak") && bad)) aclrtFree(x);
  aclrtFree(z);  // @last
  aclrtResetDevice(0);
  return aclFinalize();
}
"""


def kernel_of(name, case):
    body = case.body.replace("// @", f"// @{name}.")
    return f"""
        __global__ __aicore__ void {name}(GM_ADDR xs, GM_ADDR zs, bool bad) {{
          auto x = global<float>(xs), z = global<float>(zs);
          {body}
        }}"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    kernels = "".join(kernel_of(name, case) for name, case in CASES.items())
    launches = "".join(
        f'if (is("{name}")) {name}<<<{case.cores}, nullptr, nullptr>>>(x, z, bad);\n'
        for name, case in CASES.items()
    )
    return build(tmp_path_factory.mktemp("ascend"), kernels + MAIN.replace("LAUNCHES", launches))


@pytest.mark.parametrize("name", CASES)
def test_a_faulty_kernel_is_accused_at_its_line(lab, program, name):
    case = CASES[name]
    report = lab.check(program, name, True, status=int(case.severity == "error"))
    assert set(report.accused(program, "severity")) == {(f"{name}.fault", case.kind, case.severity)}
    assert report.result.stdout == f"{case.error}\n"
    finding = next(each for each in report["findings"] if case.words in each["message"])
    assert finding["kernel"].startswith(name)
    related = {
        each["role"]: program.mark_at(each["where"]).removeprefix(f"{name}.")
        for each in finding["related"]
    }
    assert case.related.items() <= related.items()
    if case.hazard:
        assert finding["evidence"]["hazard"] == case.hazard


@pytest.mark.parametrize("name", [*CASES, "use-after-free", "double-free", "invalid-free", "leak"])
def test_its_twin_is_not(lab, program, name):
    report = lab.check(program, name, False)
    assert (report["findings"], report.result.stdout) == ([], "0\n")


@pytest.mark.parametrize(
    ("kind", "mark"),
    [
        ("use-after-free", "gm_read.fault"),
        ("double-free", "last"),
        ("invalid-free", "inside"),
        ("leak", "x"),
    ],
)
def test_the_hosts_mistakes_with_global_memory(lab, program, kind, mark):
    report = lab.check(program, kind, True, status=int(kind != "leak"))
    assert report.accused(program, "pool") == [(mark, kind, "ascend")]


@pytest.mark.parametrize(
    ("name", "tool"),
    [
        ("ub_into_neighbour", "memcheck"),
        ("unwritten_ub", "initcheck"),
        ("raw", "racecheck"),
        ("set_twice", "synccheck"),
    ],
)
def test_each_tool_keeps_to_its_own_findings(lab, program, name, tool):
    others = ",".join({"memcheck", "initcheck", "racecheck", "synccheck"} - {tool})
    assert lab.check(program, name, True, options=["--tool", others])["findings"] == []
    report = lab.check(program, name, True, options=["--tool", tool], status=1)
    assert report.kinds == [CASES[name].kind]


SYNCHRONISED_BY_THE_COMPILER = """
    __global__ __aicore__ void kernel() {
      LocalMemAllocator<> ub;
      auto a = ub.Alloc<float, 64>(), b = ub.Alloc<float, 64>();
      Duplicate(a, 1.0f, 64);
      Adds(b, a, 1.0f, 64);  // @vector
      printf("%g\\n", b.GetValue(0));  // @scalar
    }
    int main() {
      aclrtSetDevice(0);
      kernel<<<1, nullptr, nullptr>>>();
      return aclrtSynchronizeDevice();
    }
"""


def test_without_the_compilers_flags_more_is_a_race(lab, faulty):
    flag = "--cce-auto-sync=" + ("off" if faulty else "on")
    program = build(lab.directory, SYNCHRONISED_BY_THE_COMPILER, flag)
    report = lab.check(program, status=int(faulty))
    assert report.accused(program) == ([("scalar", "race"), ("vector", "race")] if faulty else [])
    assert report.result.stdout == "2\n"


@pytest.mark.parametrize(
    ("name", "accused"),
    [("add", [("fault", "out-of-bounds")]), ("pipes", [("fault", "race"), ("follows", "race")])],
)
def test_examples(lab, name, accused, faulty):
    example = Source(ROOT / f"examples/cc/{name}.asc", lab.directory / name)
    check(COMMAND, "cc", example.path, "-o", example, *([] if faulty else ["-DFIXED"]))
    report = lab.check(example, status=int(faulty))
    assert report.accused(example) == (accused if faulty else [])
    assert report.result.stdout.endswith("are right\n")
    for finding in report["findings"]:
        assert finding["kernel"].startswith(("add(", "twice(half*)"))
        assert "allocated" in [example.mark_at(each["where"]) for each in finding["related"]]


POLLING = """
    __global__ __aicore__ void kernel(GM_ADDR words) {
      GlobalTensor<int32_t> flag;
      flag.SetGlobalBuffer((__gm__ int32_t*)words);
      if (GetBlockIdx() == 1) return flag.SetValue(0, 7);
      do {
        DataCacheCleanAndInvalid<int32_t, CacheLine::SINGLE_CACHE_LINE>(flag);
      } while (flag.GetValue(0) == 0);
      printf("%d\\n", flag.GetValue(0));
    }
    int main() {
      void* words;
      aclrtSetDevice(0);
      aclrtMalloc(&words, 32, ACL_MEM_MALLOC_HUGE_FIRST);
      aclrtMemset(words, 32, 0, 32);
      kernel<<<2, nullptr, nullptr>>>((uint8_t*)words);
      return aclrtSynchronizeDevice() + aclrtFree(words);
    }
"""


def test_a_core_that_polls_lets_the_others_run(lab):
    report = lab.check(build(lab.directory, POLLING))
    assert (report.result.stdout, report.kinds) == ("7\n", [])


HANDING_OVER = """
    enum Fault { none, early_flag, no_wait, other_flag, two_writers, one_look, never_set };
    __global__ __aicore__ void kernel(GM_ADDR data, GM_ADDR words, int reader, bool bypass,
                                      int fault) {
      GlobalTensor<int32_t> cells = global<int32_t>(data), flags = global<int32_t>(words);
      LocalMemAllocator<Hardware::UB> memory;
      LocalTensor<int32_t> tile = memory.Alloc<int32_t, 8>();
      if (GetBlockIdx() == 1) {
        if (fault == two_writers) flags.SetValue(0, 2);  // @two_writers
        return flags.SetValue(16, 1);
      }
      if (GetBlockIdx() != reader) {
        Duplicate(tile, 7, 8);
        hand_over<HardEvent::V_MTE3>();
        if (fault == early_flag) flags.SetValue(0, 1);
        DataCopy(cells, tile, 8);  // @write
        if (fault != no_wait) hand_over<HardEvent::MTE3_S>();
        if (fault != early_flag && fault != never_set) flags.SetValue(0, 1);  // @flag
        return DataCacheCleanAndInvalid<int32_t, CacheLine::SINGLE_CACHE_LINE>(flags);
      }
      const int word = fault == other_flag ? 16 : 0;
      if (fault == one_look) {
        DataCacheCleanAndInvalid<int32_t, CacheLine::SINGLE_CACHE_LINE>(flags);
        return (void)printf("%d", flags.GetValue(0));  // @one_look
      }
      while (bypass && ReadGmByPassDCache((int32_t*)words + word) == 0) {}  // @never_set
      while (!bypass) {
        DataCacheCleanAndInvalid<int32_t, CacheLine::SINGLE_CACHE_LINE>(flags[word]);
        if (flags.GetValue(word) != 0) break;
      }
      DataCopy(tile, cells, 8);  // @read
      hand_over<HardEvent::MTE2_S>();
      printf("%d", tile.GetValue(0));
    }
    int main(int, char** given) {
      void *data, *words;
      aclrtSetDevice(0);
      aclrtMalloc(&data, 32, ACL_MEM_MALLOC_HUGE_FIRST), aclrtMemset(data, 32, 0, 32);
      aclrtMalloc(&words, 128, ACL_MEM_MALLOC_HUGE_FIRST), aclrtMemset(words, 128, 0, 128);
      kernel<<<3, nullptr, nullptr>>>((uint8_t*)data, (uint8_t*)words, *given[1] - '0',
                                      *given[2] - '0', *given[3] - '0');
      aclrtSynchronizeDevice(), aclrtFree(data), aclrtFree(words);
    }
"""
RACING_LINES = {
    "early_flag": {"write", "read"},
    "no_wait": {"write", "read"},
    "other_flag": {"write", "read"},
    "two_writers": {"two_writers", "flag"},
    "one_look": {"one_look", "flag"},
}


@pytest.fixture(scope="module")
def handing_over(tmp_path_factory):
    return build(tmp_path_factory.mktemp("polls"), HANDING_OVER)


@pytest.mark.parametrize("bypass", [0, 1], ids=["invalidating", "bypassing"])
@pytest.mark.parametrize("reader", [0, 2], ids=["reader-first", "reader-last"])
def test_a_polled_flag_orders_what_was_done_before_it_and_no_more(
    lab, handing_over, reader, bypass
):
    report = lab.check(handing_over, reader, bypass, 0)
    assert (report.result.stdout, report.kinds) == ("7", [])
    for fault, (name, lines) in enumerate(RACING_LINES.items(), 1):
        report = lab.check(handing_over, reader, bypass, fault, status=1)
        pairs = [
            {handing_over.mark_at(side["where"]) for side in (race, race["related"][0])}
            for race in report["findings"]
        ]
        assert (set(report.kinds), lines in pairs) == ({"race"}, True), name


def test_polling_a_flag_that_nothing_sets_is_a_deadlock(lab, handing_over):
    report = lab.check(handing_over, 0, 1, 6, status=1)
    assert ("never_set", "deadlock") in report.accused(handing_over)
    assert "time limit" not in report.result.stderr
