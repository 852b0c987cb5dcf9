"""Ascend's launches and reported pools, on the stand-ins. The decoder has unit tests too."""

import struct

import pytest

from harness import COMMAND, Report, check, pick

CODE, OVERFLOW = 0x77_0000_0000, 0x78_0000_0000
INPUT, OUTPUT, TILING, FFTS = 2, 3, 7, 11
DYNAMIC = 2**64 - 1

START = """
    #include "launch_support.h"
    #include "mstx.h"
    #define NEW(p, n) OK(aclrtMalloc(&p, n, NORMAL_ONLY))
    #define SIZES(...) OK(rtSetExceptionExtInfo(&(rtSizeInfo){(uint64_t[]){0, __VA_ARGS__}}))
    #define LAUNCH(...) OK(rtKernelLaunch(&stub, 1, (void*[]){__VA_ARGS__}, \\
                                          sizeof((void*[]){__VA_ARGS__}), 0, 0))
    #define HEAP(at, size) mstxMemHeapRegister(0, &(mstxHeapDesc){0, 0, &(mstxRange){0, at, size}})
    #define REGION(at, size) \\
      mstxMemRegionsRegister(0, &(mstxRegions){0, 0, 1, &(mstxRange){0, at, size}, 0})
    #define FORGET(at) mstxMemRegionsUnregister(0, &(mstxRefs){1, &(mstxRef){0, at}})
    #define PERMIT(at, flags) \\
      mstxMemPermissionsAssign(0, &(mstxPermissions){1, &(mstxPermission){flags, {0, at}}})
    char elf[1 << 16], stub, host[4096];
    rtDevBinary binary = {RT_VECTOR_BINARY, 0, elf};
    void* handle;
    void start(void) {
      OK(aclrtSetDevice(0));
      binary.length = read(open("kernel.o", O_RDONLY), elf, sizeof elf);
      OK(rtRegisterAllKernel(&binary, &handle));
      OK(rtFunctionRegister(handle, &stub, "plain", "plain", 0));
    }
"""


def metadata(*parameters):
    body = b"".join(struct.pack(">HHQQ", 0, 2, 1 << 16 | role, size) for role, size in parameters)
    return struct.pack("<HH", 4, len(body)) + body


def kernel_file(lab, **described):
    """An object file with 64 bytes of code, a function for each name, and its description."""
    text = "".join(
        f".text\n.globl {name}\n.type {name},@function\n{name}:\n"
        f'.section .ascend.meta.{name},""\n.byte {",".join(map(str, data))}\n'
        for name, data in described.items()
    )
    source = lab.write("kernel.s", text + ".text\n.zero 64\n")
    check("as", source, "-o", lab.directory / "kernel.o")
    return lab.directory / "kernel.o"


def run_checked(lab, ascend, text, faulty=False, status=None):
    program = ascend.compile(lab, START + text, f"-DFAULTY={int(faulty)}")
    status = int(faulty) if status is None else status
    return program, ascend.trace(lab, program, verb="check", status=status)


def rows(ranges, *keys):
    return [pick(each, "address", "bytes", "permission", *keys) for each in ranges]


def test_a_bad_argument_is_reported_before_the_kernel_runs(lab, any_ascend, faulty):
    kernel_file(lab, Add_1=metadata((INPUT, 64), (OUTPUT, 64)))
    text = """
        void die(void) { raise(SIGKILL); }
        int main() {
          void *a, *b, *gone, *constant;
          start();
          NEW(a, 100); NEW(b, 64); NEW(gone, 64); NEW(constant, 64);
          REGION(constant, 64);
          PERMIT(constant, FAULTY ? MSTX_READ : MSTX_READ | MSTX_WRITE);
          SIZES(2, 100 + 28 * FAULTY, 64);
          LAUNCH(a, b); // @long
          SIZES(1, 64);
          LAUNCH(FAULTY ? (void*)0xdead0000 : a, (void*)12345); // @wild
          if (FAULTY) OK(aclrtFree(gone));
          LAUNCH(a, (void*)12345, gone); // @unsized
          rtArgsEx args = {(void*[]){constant, constant}, 0, 16};
          ((void**)args.args)[0] = a;
          OK(rtKernelLaunchWithHandleV2(handle, 1, 1, &args, 0, 0, 0)); // @constant
          SIZES(2, 8, 8);
          *(void**)dlsym(RTLD_DEFAULT, "fakeKernelBody") = die;
          LAUNCH(a, gone); // @freed
        }
    """
    program, report = run_checked(lab, any_ascend, text, faulty, status=137)
    assert report.accused(program, "kernel", "bytes") == faulty * [
        ("constant", "permission", "Add_1", 64),
        ("freed", "use-after-free", "plain", 8),
        ("long", "out-of-bounds", "plain", 28),
        ("unsized", "use-after-free", "plain", None),
        ("wild", "out-of-bounds", "plain", 64),
    ]
    assert "1 not checked (the trace ends in it)" in report.result.stderr


def test_what_each_launch_was_allowed_to_touch(lab, any_ascend):
    described = metadata((FFTS, 0), (INPUT, DYNAMIC), (OUTPUT, DYNAMIC), (TILING, 40))
    kernel_file(lab, Mul_3_mix_aic=described, Other_4=metadata((INPUT, 8)))
    text = """
        int main() {
          char* a;
          void *loaded, *function, *on_device;
          uint64_t key;
          start();
          NEW(a, 1024);
          printf("%lu", a);
          REGION(a + 512, 256);
          PERMIT(a + 512, MSTX_READ);
          uint64_t* sizes = AdumpGetDFXInfoAddrForDynamic(2, &key);
          sizes[0] = 256, sizes[1] = 512;
          uint64_t values[] = {0xff75, a + 512, a, 0x9000, 5, key};
          rtArgsEx args = {values, 0, sizeof values, 24, 32, 0, 1};
          OK(rtKernelLaunchWithHandleV2(handle, 3, 1, &args, 0, 0, 0)); // @runtime
          OK(aclrtBinaryLoadFromData(elf, binary.length, 0, &loaded));
          OK(aclrtBinaryGetFunction(loaded, "Mul_3", &function));
          OK(aclrtLaunchKernelWithHostArgs(function, 1, 0, 0, values, sizeof values,
                                           &(rtPlaceholder){24, 32}, 1));
          OK(aclrtBinaryLoadFromFile("kernel.o", 0, &loaded));
          OK(aclrtBinaryGetFunction(loaded, "Other_4", &function));
          NEW(on_device, 8);
          OK(aclrtMemcpy(on_device, 8, &a, 8, HOST_TO_DEVICE));
          OK(aclrtLaunchKernel(function, 1, on_device, 8, 0));
          OK(aclrtFree(on_device));
          LAUNCH((void*)7, a + 1000);
          OK(aclrtFree(a));
        }
    """
    program, report = run_checked(lab, any_ascend, text)
    a = int(report.result.stdout)
    assert (report["findings"], report["checks"]["launches"]) == ([], None)
    runtime, acl, packed, unsized = Report.of(report.trace, "--launches")["checks"]["launches"]
    assert pick(runtime, "number", "kernel", "depth") == (1, "Mul_3", ["arguments", "guards"])
    assert program.mark_at(runtime["where"]) == "runtime"
    assert rows(runtime["ranges"], "role", "argument") == [
        (a + 512, 256, 1, "input", 0),
        (a, 512, 3, "output", 1),
        (0x9000, 64, 3, "tiling", None),
        (CODE, 64, 1, "section", None),
        (OVERFLOW, 512, 3, "overflow", None),
    ]
    assert rows(runtime["allowed"]) == [
        (0x9000, 64, 3),
        (CODE, 64, 1),
        (OVERFLOW, 512, 3),
        (a, 512, 3),
        (a + 512, 256, 1),
    ]
    assert pick(acl, "ranges", "allowed") == pick(runtime, "ranges", "allowed")
    assert rows(packed["ranges"], "role")[0] == (a, 8, 3, "input")
    assert pick(unsized, "depth", "reason") == (["guards"], "no sizes were given")
    assert rows(unsized["ranges"], "role", "argument")[0] == (a + 1000, 24, 3, "pointer", 1)
    assert {(a, 512, 3), (a + 768, 256, 3)} < set(rows(unsized["allowed"]))
    text = check(COMMAND, "report", report.trace, "--launches").stdout
    assert f"launch 1: Mul_3 at program.c:{program.line('runtime')}" in text
    assert f"{a + 512:#016x}             256 B r-  input, argument 0" in text


def test_heaps_regions_and_manual_blocks(lab, ascend, faulty):
    kernel_file(lab, Unused_1=metadata())
    text = """
        void __sanitizer_report_malloc(void*, uint64_t) __attribute__((weak));
        #define IN(p, n) OK(aclrtMemcpy(p, n, host, n, HOST_TO_DEVICE))
        int main() {
          char* pool;
          start();
          OK(rtMalloc(&pool, 4096, RT_HBM, MODULE_APP));
          HEAP(pool, 2048);
          HEAP(pool + 3072, 1024 + 8 * FAULTY); // @heap
          OK(aclrtMemset(pool, 2048, 0, 2048));
          REGION(pool, 256); REGION(pool + 256, 256); REGION(pool + 512, 256);
          if (FAULTY) FORGET(pool + 512);
          PERMIT(pool + 256, FAULTY ? MSTX_READ : MSTX_WRITE);
          __sanitizer_report_malloc(pool + 2048, 16);
          IN(pool + 128, 128 + FAULTY); // @region
          IN(pool + 256, 32); // @permission
          IN(pool + 512, 8); // @forgotten
          IN(pool + (FAULTY ? 1024 : 2560), 24); // @gap
          IN(pool + 2048, 16 + 4 * FAULTY); // @manual
          OK(aclrtFree(pool));
        }
    """
    program, report = run_checked(lab, ascend, text, faulty)
    found = [row for row in report.accused(program, "pool", "bytes") if row[1] != "leak"]
    assert found == faulty * [
        ("forgotten", "use-after-free", "mstx", 8),
        ("gap", "out-of-bounds", "mstx", 24),
        ("heap", "out-of-bounds", "ascend", 8),
        ("manual", "out-of-bounds", "ascend.manual", 4),
        ("permission", "permission", "mstx", 32),
        ("region", "out-of-bounds", "mstx", 1),
    ]


def test_nonsense_gives_notes_and_no_crash(lab, ascend):
    kernel_file(lab, Cut_1=metadata((INPUT, 8))[:-3])
    text = """
        int main() {
          void *a, *other;
          start();
          NEW(a, 8);
          char* page = mmap(0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
          munmap(page + 4096, 4096);
          OK(rtKernelLaunch(&stub, 1, page + 4088, 16, 0, 0));
          OK(rtKernelLaunch(&stub, 1, page, 0xffffffff, 0, 0));
          OK(rtKernelLaunchWithFlagV2(&stub, 1, (void*)8, 0, 0, 0, 0));
          OK(rtKernelLaunchWithFlagV2(&stub, 1, &(rtArgsEx){&a, 0, 8, 8, 8, 0, 1}, 0, 0, 0, 0));
          OK(rtKernelLaunchWithHandleV2(handle, 1, 1, &(rtArgsEx){&a, 0, 8}, 0, 0, 0));
          SIZES(0xffffffff);
          LAUNCH(a);
          SIZES(2, 8, 8);
          LAUNCH(a);
          OK(rtSetExceptionExtInfo(0));
          LAUNCH(a);
          // Every cut of the file, and every byte of it spoilt.
          for (size_t size = binary.length, at = 0; at < size; ++at) {
            rtDevBinary cut = {0, 0, memcpy(page + 4096 - at, elf, at), at};
            OK(rtDevBinaryRegister(&cut, &other));
            elf[at] ^= 0xff;
            OK(rtDevBinaryRegister(&binary, &other));
            elf[at] ^= 0xff;
          }
          OK(rtDevBinaryRegister(&(rtDevBinary){0, 0, elf, -1}, &other));
          OK(rtFunctionRegister(other, host, "huge", (void*)8, 0));
          OK(rtKernelLaunch(host, 1, &a, 8, 0, 0));
          OK(aclrtFree(a));
        }
    """
    report = run_checked(lab, ascend, text)[1]
    assert (report["findings"], report["checks"]["launches_checked"]) == ([], 9)
    for words in (
        "`plain` was not wholly decoded: its arguments cannot be read",
        "its tiling data lies outside its arguments",
        "the description of Cut_1 is cut short",
        "its size table is cut short",
        "it has sizes for 2 arguments, and room for 1",
        "`huge` was not wholly decoded: its file is damaged: it cannot be read",
    ):
        assert words in report.notes


@pytest.mark.parametrize("option", [[], ["--keep-caching"]], ids=["off", "kept"])
def test_it_says_what_it_did_about_torch_npus_pool(lab, ascend, option):
    text = """
        #include "torch_npu.h"
        int main() {
          OK(aclrtSetDevice(0));
          printf("%s", getenv("PYTORCH_NO_NPU_MEMORY_CACHING") ?: "");
          char* tensor = npu_allocate("ptaCaching", 512);
          OK(aclrtMemset(tensor, 513, 0, 513)); // @beyond
          npu_free(tensor);
        }
    """
    program = ascend.compile(lab, text)
    report = ascend.trace(lab, program, verb="check", options=option, status=1)
    assert report.accused(program, "pool", "bytes") == [("beyond", "out-of-bounds", "torch.npu", 1)]
    assert report.result.stdout == ("" if option else "1")
    assert f"PyTorch's caching was {'left on' if option else 'turned off'}" in report.notes
