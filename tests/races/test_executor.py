"""The executor's runtime under ThreadSanitizer. Kernels themselves are not instrumented."""

import os
from pathlib import Path

import pytest

from harness import COMMAND, check, run
from races.sanitized import FIXED_ADDRESSES, build, races_in, runtime

pytestmark = pytest.mark.full

MANY_CORES = {"ACCELSCOPE_CHECK_KERNEL_CORES": "4"}
# 3 threads make 3 rounds of 2 launches, in which each of 48 blocks adds 64.
TOTAL = 3 * 3 * 2 * 48 * 64


@pytest.fixture(scope="module")
def sanitized():
    """Runs a program with the instrumented executor in place of its own."""
    preload = f"LD_PRELOAD={runtime()}:{build('races_executor') / 'libaccelscope-kernel.so'}"
    return lambda *command, settings: run(
        *FIXED_ADDRESSES, "env", preload, *command, env={**os.environ, **settings}
    )


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    program = tmp_path_factory.mktemp("races") / "threads"
    check(COMMAND, "cc", Path(__file__).parent / "threads.cu", "-o", program)
    return program


@pytest.mark.parametrize("settings", [MANY_CORES, {}], ids=["many-cores", "one-core"])
@pytest.mark.parametrize("work", ["correct", "faults", "trap"])
def test_host_threads_and_the_cores_of_a_launch(sanitized, program, work, settings):
    result = sanitized(program, work, settings=settings)
    assert not races_in(result.stderr), result.stderr
    total, error = result.stdout.split()[-2:]
    if work == "trap":
        assert error == "cudaErrorLaunchFailure"
    else:
        assert (int(total), error) == (TOTAL, "cudaSuccess")
    found = [kind in result.stderr for kind in ("[out-of-bounds]", "[double-free]")]
    assert found == [work == "faults"] * 2


def test_a_race_in_the_runtimes_code_would_be_seen(sanitized, program):
    """The runtime stores its answers where the threads say, which is one variable."""
    (race, *_) = races_in(sanitized(program, "one-answer", settings={}).stderr)
    assert "src/kernel/cuda/" in race


def test_ascend_c_from_several_host_threads(lab, sanitized):
    source = lab.write(
        "threads.asc",
        """
        #include <thread>
        #include "acl/acl.h"
        #include "kernel_operator.h"
        using namespace AscendC;
        __global__ __aicore__ void fill(GM_ADDR to) {
          GlobalTensor<int> all;
          all.SetGlobalBuffer((__gm__ int*)to);
          TPipe pipe;
          TQue<TPosition::VECOUT, 1> queue;
          pipe.InitBuffer(queue, 1, 256);
          LocalTensor<int> part = queue.AllocTensor<int>();
          Duplicate(part, 7, 64);
          queue.EnQue(part);
          part = queue.DeQue<int>();
          DataCopy(all[GetBlockIdx() * 64], part, 64);
          queue.FreeTensor(part);
        }
        void work() {
          for (int round = 0; round < 20; ++round) {
            aclrtStream stream;
            uint8_t* device;
            int last = 0;
            aclrtSetDevice(0);
            aclrtCreateStream(&stream);
            aclrtMalloc((void**)&device, 1024, ACL_MEM_MALLOC_HUGE_FIRST);
            fill<<<4, nullptr, stream>>>(device);
            aclrtSynchronizeStream(stream);
            aclrtMemcpy(&last, 4, device + 1020, 4, ACL_MEMCPY_DEVICE_TO_HOST);
            printf("%d", last);
            aclrtFree(device);
            aclrtDestroyStream(stream);
          }
        }
        int main() {
          aclInit(nullptr);
          std::thread all[] = {std::thread(work), std::thread(work), std::thread(work)};
          for (std::thread& each : all) each.join();
        }
        """,
    )
    check(COMMAND, "cc", source, "-o", lab.directory / "threads")
    result = sanitized(lab.directory / "threads", settings={})
    assert (result.stdout, result.stderr) == ("7" * 60, "")
