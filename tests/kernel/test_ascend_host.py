"""How Ascend C programs are written, built and launched, and what is refused."""

import pytest

from harness import COMMAND, accelscope, check
from kernel.ascend_programs import PRELUDE, build

SCALE = """
    #include "kernel_operator.h"
    struct Tiling { uint32_t length; float offset; };

    extern "C" __global__ __aicore__ void scale(GM_ADDR values, uint64_t step, float factor,
                                                Tiling tiling) {
      KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
      auto* all = reinterpret_cast<__gm__ float*>(values);
      for (uint32_t i = AscendC::GetBlockIdx(); i < tiling.length; i += step)
        all[i] = all[i] * factor + tiling.offset;
    }
    #ifndef ASCENDC_CPU_DEBUG
    void scale_do(uint32_t blocks, void* stream, uint8_t* values, Tiling tiling) {
      scale<<<blocks, nullptr, stream>>>(values, blocks, 2, tiling);
    }
    #endif
"""

LAUNCHER = """
    #include <cstdio>
    #include "acl/acl.h"
    struct Tiling { uint32_t length; float offset; };
    #ifdef ASCENDC_CPU_DEBUG
    #include "tikicpulib.h"
    extern "C" __global__ __aicore__ void scale(GM_ADDR, uint64_t, float, Tiling);
    #else
    #include "aclrtlaunch_scale.h"
    void scale_do(uint32_t blocks, void* stream, uint8_t* values, Tiling tiling);
    #endif

    int main() {
      Tiling tiling{3, 0.5};
    #ifdef ASCENDC_CPU_DEBUG
      auto* values = (float*)AscendC::GmAlloc(12);
      for (int i = 0; i < 3; ++i) values[i] = i;
      AscendC::SetKernelMode(KernelMode::AIV_MODE);
      ICPU_RUN_KF(scale, 2, (uint8_t*)values, 2, 2, tiling);
      ICPU_RUN_KF(scale, 3, (uint8_t*)values, 3, 10.0, tiling);
      printf("%g %g %g\\n", values[0], values[1], values[2]);
      AscendC::GmFree(values);
    #else
      float values[] = {0, 1, 2};
      void* memory;
      aclrtSetDevice(0);
      aclrtMalloc(&memory, 12, ACL_MEM_MALLOC_HUGE_FIRST);
      aclrtMemcpy(memory, 12, values, 12, ACL_MEMCPY_HOST_TO_DEVICE);
      scale_do(2, nullptr, (uint8_t*)memory, tiling);
      if (ACLRT_LAUNCH_KERNEL(scale)(3, nullptr, memory, 3, 10, &tiling) != 0) return 1;
      if (aclrtlaunch_scale(3, nullptr, memory, 3) != ACL_ERROR_RT_PARAM_INVALID) return 1;
      aclrtMemcpy(values, 12, memory, 12, ACL_MEMCPY_DEVICE_TO_HOST);
      printf("%g %g %g\\n", values[0], values[1], values[2]);
      aclrtFree(memory);
    #endif
    }
"""


@pytest.mark.parametrize("flags", [[], ["-DASCENDC_CPU_DEBUG"]], ids=["npu", "cpu"])
def test_a_kernel_in_one_file_is_launched_from_another(lab, flags):
    sources = lab.write("scale.cpp", SCALE), lab.write("main.cpp", LAUNCHER)
    check(COMMAND, "cc", *sources, *flags, "-o", lab.directory / "scale")
    report = lab.check(lab.directory / "scale")
    assert (report.result.stdout, report["findings"]) == ("5.5 25.5 45.5\n", [])
    assert ("it takes 4 arguments, not 2" in report.notes) == (not flags)


LANGUAGE = r"""
    struct Tiling { uint32_t rows; uint16_t columns; };
    __aicore__ inline int twice(int value) { return 2 * value; }
    inline[aicore] int thrice(int value) {
      const int aicore = 0, all[] = {3};
      return all[aicore] * value;
    }

    template <int factor> __vector__ __global__ void spellings(GM_ADDR address) {
      REGISTER_TILING_DEFAULT(Tiling);
      GET_TILING_DATA(tiling, address);
      if ASCEND_IS_AIC { return; }
      if (block_idx != block_num - 1) return;
      PRINTF("%d %d %s %g %ld\n", twice(tiling.rows) * factor, thrice(tiling.columns),
             R"x(")__accelscope_aicore__{)x", half(1'000), GetBlockIdx());
      LocalTensor<int32_t> numbers(TPosition::VECCALC, 64, 8);
      CreateVecIndex(numbers, 4, 8);
      DumpTensor(numbers, 9, 3);
    }
    __global__ __mix__(0, 1) void fails(int how) {
      ascendc_assert(how != 1, "how is %d\n", how);
      if (how == 2) Trap();
    }

    #define SHOW(call) printf("%s: %d\n", #call, int(call))
    int main() {
      const auto launch = [](uint32_t blocks, aclrtStream stream, int how = 0) {
        fails<<<blocks, 0, stream>>>(how);
        return aclrtGetLastError(ACL_RT_THREAD_LEVEL);
      };
      void* memory;
      aclrtStream stream, gone;
      SHOW(aclInit(nullptr));
      SHOW(aclInit(""));
      SHOW(aclrtMalloc(&memory, 8, ACL_MEM_MALLOC_HUGE_FIRST));
      SHOW(launch(1, nullptr));
      SHOW(aclrtSetDevice(1));
      aclrtSetDevice(0), aclrtCreateStream(&stream);
      aclrtCreateStream(&gone), aclrtDestroyStream(gone);
      SHOW(launch(0, stream));
      SHOW(launch(65536, stream));
      SHOW(launch(65535, stream));
      SHOW(launch(1, gone));
      SHOW((launch(1, stream, 1), aclrtSynchronizeStream(stream)));
      SHOW((launch(1, stream, 2), aclrtSynchronizeStream(stream)));
      SHOW(aclrtMalloc(&memory, 0, ACL_MEM_MALLOC_HUGE_FIRST));
      SHOW(aclFloat16ToFloat(aclFloatToFloat16(2049)));

      const Tiling tiling{5, 7};
      aclrtMalloc(&memory, 8, ACL_MEM_MALLOC_HUGE_FIRST);
      SHOW(aclrtMemcpy(memory, 4, &tiling, 8, ACL_MEMCPY_HOST_TO_DEVICE));
      aclrtMemcpyAsync(memory, 8, &tiling, 8, ACL_MEMCPY_HOST_TO_DEVICE, stream);
      aclrtEvent start, end;
      float elapsed = -1;
      aclrtCreateEvent(&start), aclrtCreateEvent(&end), aclrtRecordEvent(start, stream);
      SHOW(aclrtEventElapsedTime(&elapsed, start, end));
      fflush(stdout);
      spellings<10><<<3, nullptr, stream>>>((uint8_t*)memory);
      aclrtRecordEvent(end, stream), aclrtEventElapsedTime(&elapsed, start, end);
      assert(elapsed > 0, "it took %f", elapsed);
      return aclrtFree(memory);
    }
"""


@pytest.fixture(scope="module")
def language(tmp_path_factory):
    return check(build(tmp_path_factory.mktemp("ascend"), LANGUAGE, "--npu-arch=dav-2201"))


def test_the_spellings_of_the_language(language):
    assert '100 21 ")__accelscope_aicore__{ 1000 2\n' in language.stdout
    assert "DumpTensor: desc=9, position=UB, dump_size=3\n[4, 5, 6]\n" in language.stdout


@pytest.mark.parametrize(
    ("call", "result"),
    [
        ("aclInit(nullptr)", 0),
        ('aclInit("")', 100002),
        ("aclrtMalloc(&memory, 8, ACL_MEM_MALLOC_HUGE_FIRST)", 107002),
        ("aclrtMalloc(&memory, 0, ACL_MEM_MALLOC_HUGE_FIRST)", 100000),
        ("aclrtSetDevice(1)", 107001),
        ("launch(1, nullptr)", 107002),
        ("launch(0, stream)", 107000),
        ("launch(65536, stream)", 107000),
        ("launch(65535, stream)", 0),
        ("launch(1, gone)", 107003),
        ("(launch(1, stream, 1), aclrtSynchronizeStream(stream))", 507035),
        ("(launch(1, stream, 2), aclrtSynchronizeStream(stream))", 507035),
        ("aclrtMemcpy(memory, 4, &tiling, 8, ACL_MEMCPY_HOST_TO_DEVICE)", 100000),
        ("aclrtEventElapsedTime(&elapsed, start, end)", 107000),
        ("aclFloat16ToFloat(aclFloatToFloat16(2049))", 2048),
    ],
)
def test_a_call_returns_the_runtimes_code(language, call, result):
    assert f"{call}: {result}" in language.stdout.splitlines()


def test_what_is_refused_or_fails_says_why(language):
    assert "it has 65536 blocks, where a launch can have 1 to 65535" in language.stderr
    assert "how is 1" in language.stdout
    assert "how != 1" in language.stderr


UNSUPPORTED = {
    "Mmad(t, t, t);": "matrix instructions",
    "MmadParams parameters;": "matrix instructions",
    "TQue<TPosition::CO1, 1> queue;": "the matrix unit's buffers",
    "Tanh(t, t, 8);": "the high-level libraries",
    "SoftMax<float, true>(t, t);": "the high-level libraries",
    "Matmul<float, float> product;": "the Matmul library",
    "Sort32(t, t, t, 1);": "sorting",
    "DataCopy(t, t, Nd2NzParams());": "copies that change the layout",
    "CrossCoreWaitFlag(1);": "this way to synchronise cores",
    "KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_2);": "kernels that mix cube and vector cores",
    "if (TILING_KEY_IS(1)) return;": "tiling keys",
    "GET_TILING_DATA(tiling, address);": "GET_TILING_DATA without REGISTER_TILING_DEFAULT",
    "if ASCEND_IS_AIV { return; }": "asking for the kind of core beside a __cube__ kernel",
    "threads();": "SIMT functions",
    "Reg::MaskReg();": "register-based vector functions",
}


def test_what_we_lack_is_named_with_its_line(lab):
    start = PRELUDE + "__simt_vf__ void threads() {}\n__global__ __cube__ void cube() {}\n"
    kernel = "__aicore__ void uses{}(LocalTensor<float> t, GM_ADDR address) {{ {} }}\n"
    source = lab.write(
        "lacking.asc", start + "".join(kernel.format(*each) for each in enumerate(UNSUPPORTED))
    )
    result = accelscope("cc", source, "-o", lab.directory / "lacking")
    assert result.returncode != 0
    for line, feature in enumerate(UNSUPPORTED.values(), start.count("\n") + 1):
        errors = [each for each in result.stderr.splitlines() if f"lacking.asc:{line}:" in each]
        assert f"accelscope cc does not support {feature}" in errors[0]


def test_a_library_that_we_lack_is_named(lab):
    source = lab.write("matmul.asc", '#include "kernel_operator.h"\n#include "lib/matmul_intf.h"\n')
    result = accelscope("cc", source, "-o", lab.directory / "matmul")
    assert result.returncode != 0
    assert "matmul.asc:2" in result.stderr
    assert "does not support the Matmul library" in result.stderr
