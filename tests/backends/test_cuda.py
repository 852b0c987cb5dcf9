"""What is particular to CUDA, on the stand-ins. test_devices.py has what it shares with Ascend."""

import pytest

from fakes.toolkits import PER_THREAD_STREAM, with_static_runtime
from harness import pick

MIB = 1 << 20

DRIVER_START = """
    void use(int device) {
      CUcontext context;
      OK(cuInit(0));
      OK(cuDevicePrimaryCtxRetain(&context, device));
      OK(cuCtxSetCurrent(context));
    }
"""


@pytest.fixture(params=["shared", "static"])
def runtime(request, cuda):
    return with_static_runtime(cuda) if request.param == "static" else cuda


@pytest.fixture(params=[[], [PER_THREAD_STREAM]], ids=["legacy", "per-thread"])
def streams(request):
    return request.param


def leaks_with_spaces(report, program):
    return {
        program.mark_at(each["where"]): (*pick(each, "kind", "pool", "device", "bytes"), space)
        for each in report["findings"]
        for space in [each["label"]["space"] if each["pool"] == "cuda" else None]
    }


def test_every_way_to_allocate_in_the_runtime(lab, runtime, streams, faulty):
    text = """
        int main() {
          void* p[7];
          static char registered[4096];
          size_t pitch;
          cudaStream_t other;
          cudaMemPool_t pool;
          cudaArray_t flat, deep;
          struct cudaPitchedPtr box;
          struct cudaChannelFormatDesc two_floats = {32, 32, 0, 0, cudaChannelFormatKindFloat};
          OK(cudaMalloc(&p[0], 101)); // @implicit
          OK(cudaSetDevice(2));
          OK(cudaStreamCreate(&other));
          OK(cudaSetDevice(1));
          OK(cudaDeviceGetDefaultMemPool(&pool, 1));
          OK(cudaMallocManaged(&p[1], 102, cudaMemAttachGlobal)); // @managed
          OK(cudaMallocPitch(&p[2], &pitch, 100, 3)); // @pitched
          OK(cudaMalloc3D(&box, (struct cudaExtent){600, 2, 5})); // @box
          OK(cudaMallocAsync(&p[3], 103, other)); // @ordered
          OK(cudaMallocFromPoolAsync(&p[4], 104, pool, 0)); // @pooled
          OK(cudaMallocArray(&flat, &two_floats, 10, 0, 0)); // @flat
          OK(cudaMalloc3DArray(&deep, &two_floats, (struct cudaExtent){2, 3, 4}, 0)); // @deep
          OK(cudaMallocHost(&p[5], 105)); // @pinned
          OK(cudaHostAlloc(&p[6], 106, cudaHostAllocPortable)); // @portable
          OK(cudaHostRegister(registered, sizeof registered, 0)); // @registered
          GIVES(cudaErrorHostMemoryAlreadyRegistered, cudaHostRegister(registered, 1, 0));
          if (FAULTY) return 0;
          for (int n = 1; n < 4; ++n) OK(cudaFree(p[n]));
          OK(cudaFreeAsync(p[0], 0));
          OK(cudaFreeAsync(p[4], other));
          OK(cudaFree(box.ptr));
          OK(cudaFreeArray(flat));
          OK(cudaFreeArray(deep));
          OK(cudaFreeArray(0));
          OK(cudaFreeHost(p[5]));
          OK(cudaFreeHost(p[6]));
          OK(cudaHostUnregister(registered));
        }
    """
    program = runtime.compile(lab, text, f"-DFAULTY={int(faulty)}", *streams)
    report = runtime.trace(lab, program)
    leaks = {
        "implicit": ("leak", "cuda", 0, 101, "device"),
        "managed": ("leak", "cuda", 1, 102, "managed"),
        "pitched": ("leak", "cuda", 1, 512 * 3, "device"),
        "box": ("leak", "cuda", 1, 1024 * 10, "device"),
        "ordered": ("leak", "cuda", 2, 103, "stream-ordered"),
        "pooled": ("leak", "cuda", 1, 104, "stream-ordered"),
        "flat": ("leak", "cuda", 1, 80, "array"),
        "deep": ("leak", "cuda", 1, 192, "array"),
        "pinned": ("leak", "cuda.pinned", 0, 105, None),
        "portable": ("leak", "cuda.pinned", 0, 106, None),
        "registered": ("leak", "cuda.pinned", 0, 4096, None),
    }
    assert leaks_with_spaces(report, program) == (leaks if faulty else {})
    pools = report.pools("cuda") + report.pools("cuda.pinned")
    assert sum(pool["allocations"] for pool in pools) == len(leaks)


def test_every_way_to_allocate_in_the_driver(lab, cuda, streams, faulty):
    text = """
        int main() {
          CUdeviceptr p[5];
          void* pinned;
          static char registered[4096];
          size_t pitch;
          CUmemoryPool pool;
          CUarray flat, deep;
          CUcontext context;
          CUDA_ARRAY_DESCRIPTOR plane = {5, 3, CU_AD_FORMAT_HALF, 4};
          CUDA_ARRAY3D_DESCRIPTOR volume = {5, 3, 2, CU_AD_FORMAT_UNSIGNED_INT8, 1};
          GIVES(CUDA_ERROR_INVALID_CONTEXT, cuMemAlloc(&p[0], 1));
          use(1);
          OK(cuCtxCreate(&context, 0, 0, 3));
          OK(cuMemAlloc(&p[0], 101)); // @created
          OK(cuCtxPopCurrent(0));
          OK(cuMemAllocManaged(&p[1], 102, CU_MEM_ATTACH_GLOBAL)); // @managed
          OK(cuMemAllocPitch(&p[2], &pitch, 100, 3, 4)); // @pitched
          OK(cuDeviceGetDefaultMemPool(&pool, 1));
          OK(cuMemAllocFromPoolAsync(&p[3], 104, pool, 0)); // @pooled
          OK(cuArrayCreate(&flat, &plane)); // @flat
          OK(cuArray3DCreate(&deep, &volume)); // @deep
          OK(cuCtxPushCurrent(context));
          OK(cuMemAllocAsync(&p[4], 103, CU_STREAM_PER_THREAD)); // @ordered
          OK(cuMemHostAlloc(&pinned, 105, 0)); // @pinned
          OK(cuMemHostRegister(registered, sizeof registered, 0)); // @registered
          if (FAULTY) return 0;
          for (int n = 0; n < 5; ++n) OK(n < 3 ? cuMemFree(p[n]) : cuMemFreeAsync(p[n], 0));
          OK(cuArrayDestroy(flat));
          OK(cuArrayDestroy(deep));
          OK(cuMemFreeHost(pinned));
          OK(cuMemHostUnregister(registered));
        }
    """
    program = cuda.compile(lab, DRIVER_START + text, f"-DFAULTY={int(faulty)}", *streams)
    leaks = {
        "created": ("leak", "cuda", 3, 101, "device"),
        "managed": ("leak", "cuda", 1, 102, "managed"),
        "pitched": ("leak", "cuda", 1, 512 * 3, "device"),
        "pooled": ("leak", "cuda", 1, 104, "stream-ordered"),
        "flat": ("leak", "cuda", 1, 120, "array"),
        "deep": ("leak", "cuda", 1, 30, "array"),
        "ordered": ("leak", "cuda", 3, 103, "stream-ordered"),
        "pinned": ("leak", "cuda.pinned", 0, 105, None),
        "registered": ("leak", "cuda.pinned", 0, 4096, None),
    }
    assert leaks_with_spaces(cuda.trace(lab, program), program) == (leaks if faulty else {})


def test_a_handle_lives_until_it_is_released_and_unmapped(lab, cuda, faulty):
    text = """
        enum { PAGE = 2 << 20 };
        int main() {
          CUdeviceptr range, block;
          CUmemGenericAllocationHandle first, second, retained, again, twice;
          CUmemAllocationProp prop = {CU_MEM_ALLOCATION_TYPE_PINNED};
          prop.location = (CUmemLocation){CU_MEM_LOCATION_TYPE_DEVICE, 2};
          use(0);
          OK(cuMemAlloc(&block, 100));
          OK(cuMemAddressReserve(&range, 64 * PAGE, 0, 0, 0));
          OK(cuMemCreate(&first, PAGE, &prop, 0));
          assert(first == block);
          OK(cuMemCreate(&second, 2 * PAGE, &prop, 0)); // @second
          OK(cuMemCreate(&retained, 3 * PAGE, &prop, 0)); // @retained
          OK(cuMemCreate(&twice, 4 * PAGE, &prop, 0));
          GIVES(CUDA_ERROR_INVALID_VALUE, cuMemCreate(&twice, 1, &prop, 0));
          OK(cuMemMap(range, PAGE, 0, first, 0));
          OK(cuMemMap(range + PAGE, 2 * PAGE, 0, second, 0));
          OK(cuMemMap(range + 3 * PAGE, 3 * PAGE, 0, retained, 0));
          OK(cuMemRetainAllocationHandle(&again, (void*)(range + 3 * PAGE)));
          OK(cuMemUnmap(range + 3 * PAGE, 3 * PAGE));
          OK(cuMemRelease(first));
          OK(cuMemRelease(second));
          OK(cuMemRelease(retained));
          OK(cuMemRelease(twice));
          OK(cuMemUnmap(range, FAULTY ? PAGE : 3 * PAGE));  // One call may end several mappings.
          if (FAULTY) GIVES(CUDA_ERROR_INVALID_VALUE, cuMemRelease(twice)); // @again
          if (!FAULTY) OK(cuMemRelease(again));
          OK(cuMemFree(block));
        }
    """
    program = cuda.compile(lab, DRIVER_START + text, f"-DFAULTY={int(faulty)}")
    report = cuda.trace(lab, program)
    assert report.accused(program, "device", "bytes") == faulty * [
        ("again", "double-free", 2, 8 * MIB),
        ("retained", "leak", 2, 6 * MIB),
        ("second", "leak", 2, 4 * MIB),
    ]
    labels = report.pool("cuda", device=2)["labels"]
    assert [pick(label, "space", "peak_bytes") for label in labels] == [("virtual", 20 * MIB)]
    assert report.pool("cuda", device=0)["peak_bytes"] == 100


def test_a_reset_takes_blocks_without_excusing_them(lab, runtime):
    text = """
        int main() {
          void *before, *after;
          OK(cudaMalloc(&before, 100)); // @before
          OK(cudaDeviceReset());
          OK(cudaMalloc(&after, 200));
          assert(after == before);
          OK(cudaFree(after));
        }
    """
    program = runtime.compile(lab, text)
    report = runtime.trace(lab, program)
    assert report.accused(program, "bytes") == [("before", "leak", 100)]
    assert pick(report.pool("cuda"), "peak_bytes", "live_bytes") == (200, 0)


def test_destroying_a_context_that_is_not_the_current_one(lab, cuda):
    text = """
        int main() {
          CUcontext doomed, other;
          CUdeviceptr before, after;
          OK(cuCtxCreate(&doomed, 0, 0, 2));
          OK(cuMemAlloc(&before, 100)); // @before
          OK(cuCtxCreate(&other, 0, 0, 1));
          OK(cuCtxDestroy(doomed));
          OK(cuCtxCreate(&doomed, 0, 0, 2));
          OK(cuMemAlloc(&after, 200));
          assert(after == before);
          OK(cuMemFree(after));
        }
    """
    program = cuda.compile(lab, text)
    accused = cuda.trace(lab, program).accused(program, "device", "bytes")
    assert accused == [("before", "leak", 2, 100)]


def test_allocations_in_a_captured_graph_are_not_accused(lab, runtime, streams):
    text = """
        int main() {
          cudaStream_t stream;
          void* block;
          OK(cudaStreamCreate(&stream));
          OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
          for (int round = 0; round < 2; ++round) {
            OK(cudaMallocAsync(&block, 100, stream));
            OK(cudaFreeAsync(block, stream));
          }
          OK(cudaMallocAsync(&block, 100, stream));
          OK(cudaGetLastError());
        }
    """
    report = runtime.trace(lab, runtime.compile(lab, text, *streams))
    assert (report["findings"], report.work("cuda")["streams_created"]) == ([], 1)


def test_the_last_error_is_the_programs_own(lab, runtime):
    text = """
        int main() {
          void* block;
          char host[8];
          GIVES(cudaErrorInvalidDevice, cudaSetDevice(99));
          OK(cudaMalloc(&block, 100));
          OK(cudaMemcpy(block, host, 8, cudaMemcpyDefault));
          GIVES(cudaErrorInvalidDevice, cudaGetLastError());
          OK(cudaMemcpy(host, block, 8, cudaMemcpyDefault));
          OK(cudaFree(block));
          OK(cudaGetLastError());
        }
    """
    report = runtime.trace(lab, runtime.compile(lab, text))
    assert (report["findings"], pick(report.pool("cuda"), "device", "frees")) == ([], (0, 1))


def test_python_through_ctypes_and_nvidias_bindings(lab, cuda, faulty):
    script = lab.script(
        """
        import ctypes, sys
        runtime = ctypes.CDLL("libcudart.so.13")
        block = ctypes.c_void_p()
        assert runtime.cudaSetDevice(1) == 0
        assert runtime.cudaMalloc(ctypes.byref(block), ctypes.c_size_t(1001)) == 0  # @ctypes
        from cuda.bindings import driver
        result, address = driver.cuMemAlloc(2002)  # @bindings
        assert result == 0
        if sys.argv[1] == "False":
            assert runtime.cudaFree(block) == 0
            assert driver.cuMemFree(address) == (0,)
        """
    )
    report = lab.trace_python(script, faulty, env=cuda.env)
    assert report.accused(script, "device", "bytes") == faulty * [
        ("bindings", "leak", 1, 2002),
        ("ctypes", "leak", 1, 1001),
    ]
    assert report.pool("cuda")["peak_bytes"] == 3003


@pytest.mark.parametrize(
    ("keep", "with_driver", "kinds"),
    [("malloc", True, []), ("malloc", False, ["growth"]), ("bytearray", True, ["growth"])],
)
def test_a_burst_of_native_host_memory_is_the_drivers(lab, cuda, keep, with_driver, kinds):
    script = lab.script(
        f"""
        import ctypes
        malloc = ctypes.CDLL(None).malloc
        if {with_driver}:
            runtime, block = ctypes.CDLL("libcudart.so.13"), ctypes.c_void_p()
            assert runtime.cudaMalloc(ctypes.byref(block), 8) == runtime.cudaFree(block) == 0
        kept = []
        for _ in range(100):
            kept.append({keep}(2_000_000))
        """
    )
    assert lab.trace_python(script, env=cuda.env).kinds == kinds
