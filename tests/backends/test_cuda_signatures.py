"""The recorder declares CUDA's parameters and structures itself. These calls are compiled against
NVIDIA's headers and go to a library that accepts anything, to show that the two agree."""

import pytest

from fakes.toolkits import NVIDIA, PER_THREAD_STREAM, Toolkit
from harness import check, pick

VALUES = """
    #define ON_HOST ((void*)0x10000)
    #define ON_DEVICE ((void*)0x20000)
    #define ADDRESS 0x30000
    #define OBJECT ((void*)0x40000)
    #define STREAM ((void*)0x50000)
    #define IN cudaMemcpyHostToDevice
    #define OUT cudaMemcpyDeviceToHost
    #define SIDES(from, to) .srcMemoryType = CU_MEMORYTYPE_##from, .srcPitch = 64, \\
                            .dstMemoryType = CU_MEMORYTYPE_##to, .dstPitch = 128
    #define FLAT(from, to) &(CUDA_MEMCPY2D){SIDES(from, to), .WidthInBytes = 7, .Height = 3}
    #define DEEP(from, to) &(CUDA_MEMCPY3D){SIDES(from, to), .WidthInBytes = 7, .Height = 3, \\
                                            .Depth = 5, .srcHeight = 8, .dstHeight = 9}
"""

TRAFFIC = ("copies", "copies_to_device", "copies_to_host", "memsets")

# Each call, and its bytes of each kind of traffic.
CALLS = {
    "cuMemcpyAsync(ADDRESS, ADDRESS, 11, STREAM)": (11, 0, 0, 0),
    "cuMemcpyDtoHAsync(ON_HOST, ADDRESS, 11, STREAM)": (11, 0, 11, 0),
    "cuMemcpyDtoDAsync(ADDRESS, ADDRESS, 11, STREAM)": (11, 0, 0, 0),
    "cuMemcpyPeer(ADDRESS, OBJECT, ADDRESS, OBJECT, 11)": (11, 0, 0, 0),
    "cuMemcpyPeerAsync(ADDRESS, OBJECT, ADDRESS, OBJECT, 11, STREAM)": (11, 0, 0, 0),
    "cuMemcpyHtoA(OBJECT, 4, ON_HOST, 11)": (11, 11, 0, 0),
    "cuMemcpyHtoAAsync(OBJECT, 4, ON_HOST, 11, STREAM)": (11, 11, 0, 0),
    "cuMemcpyAtoH(ON_HOST, OBJECT, 4, 11)": (11, 0, 11, 0),
    "cuMemcpyAtoHAsync(ON_HOST, OBJECT, 4, 11, STREAM)": (11, 0, 11, 0),
    "cuMemcpy2D(FLAT(HOST, ARRAY))": (21, 21, 0, 0),
    "cuMemcpy2DAsync(FLAT(DEVICE, HOST), STREAM)": (21, 0, 21, 0),
    "cuMemcpy2DUnaligned(FLAT(DEVICE, DEVICE))": (21, 0, 0, 0),
    "cuMemcpy3D(DEEP(HOST, DEVICE))": (105, 105, 0, 0),
    "cuMemcpy3DAsync(DEEP(ARRAY, HOST), STREAM)": (105, 0, 105, 0),
    "cuMemcpyBatchAsync((CUdeviceptr[]){1, 2}, (CUdeviceptr[]){3, 4}, (size_t[]){5, 6}, 2,"
    " 0, 0, 0, STREAM)": (11, 0, 0, 0),
    "cuMemsetD8Async(ADDRESS, 1, 11, STREAM)": (0, 0, 0, 11),
    "cuMemsetD16Async(ADDRESS, 1, 11, STREAM)": (0, 0, 0, 22),
    "cuMemsetD32(ADDRESS, 1, 11)": (0, 0, 0, 44),
    "cuMemsetD2D8(ADDRESS, 64, 1, 7, 3)": (0, 0, 0, 21),
    "cuMemsetD2D16(ADDRESS, 64, 1, 7, 3)": (0, 0, 0, 42),
    "cuMemsetD2D32(ADDRESS, 64, 1, 7, 3)": (0, 0, 0, 84),
    "cuMemsetD2D8Async(ADDRESS, 64, 1, 7, 3, STREAM)": (0, 0, 0, 21),
    "cuMemsetD2D16Async(ADDRESS, 64, 1, 7, 3, STREAM)": (0, 0, 0, 42),
    "cuMemsetD2D32Async(ADDRESS, 64, 1, 7, 3, STREAM)": (0, 0, 0, 84),
    "cudaMemcpy2DAsync(ON_HOST, 64, ON_DEVICE, 128, 7, 3, OUT, STREAM)": (21, 0, 21, 0),
    "cudaMemcpyToSymbol(OBJECT, ON_HOST, 11, 4, IN)": (11, 11, 0, 0),
    "cudaMemcpyToSymbolAsync(OBJECT, ON_HOST, 11, 4, IN, STREAM)": (11, 11, 0, 0),
    "cudaMemcpyFromSymbol(ON_HOST, OBJECT, 11, 4, OUT)": (11, 0, 11, 0),
    "cudaMemcpyFromSymbolAsync(ON_HOST, OBJECT, 11, 4, OUT, STREAM)": (11, 0, 11, 0),
    "cudaMemcpyPeer(ON_DEVICE, 1, ON_DEVICE, 2, 11)": (11, 0, 0, 0),
    "cudaMemcpyPeerAsync(ON_DEVICE, 1, ON_DEVICE, 2, 11, STREAM)": (11, 0, 0, 0),
    "cudaMemset2D(ON_DEVICE, 64, 1, 7, 3)": (0, 0, 0, 21),
    "cudaMemset2DAsync(ON_DEVICE, 64, 1, 7, 3, STREAM)": (0, 0, 0, 21),
}


@pytest.fixture
def obliging(lab):
    """Any function that the program needs succeeds, and does nothing."""

    def trace(text, *flags):
        headers = ["-isystem", NVIDIA / "include", "-includecuda.h", "-includecuda_runtime_api.h"]
        toolkit = Toolkit(lab.directory, headers, [], {})
        compiled = toolkit.compile(lab, VALUES + text, "-c", *flags)
        needed = check("nm", "-uj", compiled).stdout.split()
        names = {"cudaMalloc", "cuMemAlloc_v2", *(name for name in needed if name[:2] == "cu")}
        stubs = "".join(f"int {name}() {{ return 0; }}\n" for name in sorted(names))
        library = lab.compile(stubs, "-shared", "-fPIC", name="libcuda.c")
        program = toolkit.compile(lab, VALUES + text, *flags, library)
        return program, lab.trace(program)

    return trace


@pytest.mark.parametrize("flags", [[], [PER_THREAD_STREAM]], ids=["legacy", "per-thread"])
def test_copies_and_fills(obliging, flags):
    # A process for each call, so that the report keeps them apart.
    calls = "".join(f"if (fork() == 0) exit({call}); wait(0);\n" for call in CALLS)
    report = obliging(f"int main() {{ {calls} }}", *flags)[1]
    seen = [
        tuple(each["bytes"] for each in pick(work, *TRAFFIC))
        for process in report["processes"]
        for work in process["devices"]
    ]
    assert dict(zip(CALLS, seen, strict=True)) == CALLS


def test_mipmaps_and_imported_memory(obliging, faulty):
    text = """
        int main() {
          // The library writes no results, so these stay as they are.
          void *first = (void*)0x100, *second = (void*)0x200, *layered = (void*)0x300;
          CUmemGenericAllocationHandle imported = 0x400, on_host = 0x500;
          CUDA_ARRAY3D_DESCRIPTOR plane = {8, 4, 0, CU_AD_FORMAT_FLOAT, 2};
          CUDA_ARRAY3D_DESCRIPTOR layers = {4, 4, 3, CU_AD_FORMAT_HALF, 1, CUDA_ARRAY3D_LAYERED};
          struct cudaChannelFormatDesc byte = {8, 0, 0, 0, cudaChannelFormatKindUnsigned};
          struct cudaExtent cube = {4, 4, 4};
          CUmemAllocationProp prop = {CU_MEM_ALLOCATION_TYPE_PINNED};
          prop.location = (CUmemLocation){CU_MEM_LOCATION_TYPE_HOST_NUMA, 1};
          cuMipmappedArrayCreate(&first, &plane, 3); // @a
          cuMipmappedArrayCreate(&layered, &layers, 2); // @b
          cudaMallocMipmappedArray(&second, &byte, cube, 2, 0); // @c
          cuMemCreate(&on_host, 4096, &prop, 0); // @d
          cuMemImportFromShareableHandle(&imported, 0, CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR);
          if (FAULTY) return 0;
          cuMipmappedArrayDestroy(first);
          cuMipmappedArrayDestroy(layered);
          cudaFreeMipmappedArray(second);
          cuMemRelease(on_host);
          cuMemRelease(imported);
        }
    """
    program, report = obliging(text, f"-DFAULTY={int(faulty)}")
    assert report.accused(program, "pool", "bytes") == faulty * [
        ("a", "leak", "cuda", 8 * (32 + 8 + 2)),
        ("b", "leak", "cuda", 2 * 3 * (16 + 4)),
        ("c", "leak", "cuda", 64 + 8),
        ("d", "leak", "cuda.pinned", 4096),
    ]
    assert report.pool("cuda")["unmatched_frees"] == 0
