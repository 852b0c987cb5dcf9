"""What the vendors' real libraries do, each replayed by a small library of the test's own."""

import pytest

SHARED = ["-shared", "-fPIC"]


def library(lab, name, text, *flags):
    built = lab.compile(
        text, *SHARED, f"-Wl,-soname,{name}", *flags, name=f"{name[3:9]}_{len(text)}.c"
    )
    return built.program.rename(lab.directory / name)


def link_to(lab, *libraries):
    return ["-Wl,--no-as-needed", *libraries, f"-Wl,-rpath,{lab.directory}"]


def test_a_tail_call_reaches_the_runtime_that_it_was_linked_to(lab):
    users = []
    for major in (12, 13):
        name = f"libcudart.so.{major}"
        script = lab.write(f"{major}.map", f"{name} {{ global: *; }};").path
        text = f"int cudaDeviceSynchronize(void) {{ return {major}; }}"
        runtime = library(lab, name, text, f"-Wl,--version-script={script}")
        text = "int work(void) { return cudaDeviceSynchronize(); }"
        users.append(library(lab, f"libuser{major}.so", text, "-O2", *link_to(lab, runtime)))
    program = lab.compile("""
        int main(int count, char** words) {
          for (int n = 1; n < count; ++n)
            printf("%d ", ((int (*)(void))dlsym(dlopen(words[n], RTLD_NOW), "work"))());
        }
    """)
    assert lab.trace(program, *users, *users).result.stdout == "12 13 12 13 "


def test_a_privately_loaded_driver_stays_out_of_the_global_scope(lab, cuda):
    program = lab.compile("""
        int main() {
          for (int flags = RTLD_LOCAL; flags <= RTLD_GLOBAL; flags += RTLD_GLOBAL) {
            assert(dlopen("libcuda.so.1", RTLD_NOW | flags));
            printf("%d", !!dlsym(RTLD_DEFAULT, "cuMemAlloc_v2"));
            printf("%d ", !!dlsym(RTLD_DEFAULT, "cuInit"));
          }
        }
    """)
    assert cuda.trace(lab, program).result.stdout == "00 11 "


@pytest.mark.parametrize("frees", [False, True])
def test_deep_binding_excuses_a_leak_only_if_the_library_calls_the_driver(lab, ascend, frees):
    text = f"void drop(void* block) {{ {'aclrtFree(block);' * frees} }}"
    plugin = ascend.compile(lab, text, *SHARED, linked=frees, name="plugin.c")
    text = """
        int main(int count, char** words) {
          void* block;
          OK(aclrtSetDevice(0));
          OK(aclrtMalloc(&block, 100, NORMAL_ONLY));
          ((void (*)(void*))dlsym(dlopen(words[1], RTLD_NOW | RTLD_DEEPBIND), "drop"))(block);
        }
    """
    report = ascend.trace(lab, ascend.compile(lab, text), plugin)
    assert (report.kinds, "ascend was not checked" in report.notes) == (
        ["leak"] * (not frees),
        frees,
    )


ALLOCATORS = {
    "dvpp": (
        "acldvppMalloc(void** out, size_t size)",
        "acldvppMalloc(&block, size)",
        "acldvppFree",
    ),
    "mpi": (
        "hi_mpi_dvpp_malloc(int unit, void** out, size_t size)",
        "hi_mpi_dvpp_malloc(0, &block, size)",
        "hi_mpi_dvpp_free",
    ),
    "pool": (
        "aclrtMemPoolMallocAsync(void** out, size_t size)",
        "aclrtMemPoolMallocAsync(&block, size)",
        "aclrtMemPoolFreeAsync",
    ),
}


@pytest.mark.parametrize("kind", ALLOCATORS)
def test_ascends_other_allocators(lab, kind, faulty):
    definition, call, free = ALLOCATORS[kind]
    text = f"""
        int {definition} {{ if (size) *out = (void*)0x10000; return 0; }}
        int {free}(void* block) {{ return 0; }}
    """
    vendor = library(lab, "libacl_more.so", text)
    text = f"""
        int main() {{
          void* block;
          for (long size = 300; size >= 0; size -= 300) {call}; // @here
          if (!{int(faulty)}) {free}(block);
        }}
    """
    program = lab.compile(text, *link_to(lab, vendor))
    expected = [("here", "leak", "ascend", 300)] * faulty
    assert lab.trace(program).accused(program, "pool", "bytes") == expected


def test_a_driver_that_retains_a_handle_while_it_unmaps(lab, faulty):
    text = """
        int halMemCreate(void** out) { *out = (void*)64; return 0; }
        int halMemRelease(void* handle) { return 0; }
        int halMemMap(void* at) { return 0; }
        int halMemUnmap(void* at) { return halMemRelease((void*)64); }
    """
    driver = library(lab, "libascend_hal.so", text)
    text = f"""
        int main() {{
          void* handle;
          int on_numa_node[8] = {{2, 3}};
          halMemCreate(&handle, 4096L, on_numa_node, 0L); // @here
          halMemMap(8192L, 4096L, 0L, handle, 0L);
          halMemUnmap(8192L);
          if (!{int(faulty)}) halMemRelease(handle);
        }}
    """
    program = lab.compile(text, *link_to(lab, driver))
    expected = [("here", "leak", "ascend.pinned", 0)] * faulty
    assert lab.trace(program).accused(program, "pool", "device") == expected


def test_what_a_capture_of_the_threads_own_stream_allocates_is_the_graphs(lab):
    text = """
        int cuMemAllocAsync_ptsz(long* out) { *out = 0x10000; return 0; }
        int cuMemFreeAsync_ptsz(long block) { return 0; }
        int cuStreamIsCapturing(long stream, int* state) { *state = stream == 2; return 0; }
    """
    driver = library(lab, "libcuda.so.1", text)
    text = """
        int main() {
          long block;
          cuMemAllocAsync_ptsz(&block, 4096L, 0L);
          for (int replay = 0; replay < 3; ++replay) cuMemFreeAsync_ptsz(block, 0L);
          printf("%lx", block);
        }
    """
    report = lab.trace(lab.compile(text, *link_to(lab, driver)))
    assert (report.result.stdout, report.kinds, report.pools("cuda")) == ("10000", [], [])


def test_a_vendors_cache_is_no_leak_wherever_it_is_installed(lab, cuda):
    text = "void plan(void) { void* block; OK(cudaMalloc(&block, 100)); }"
    built = cuda.compile(lab, text, *SHARED, "-s", "-Wl,-soname,libcufft.so.12", name="fft.c")
    vendor = built.program.rename(lab.directory / "libcufft.so.12")
    program = cuda.compile(lab, "int main() { plan(); }", *link_to(lab, vendor))
    report = cuda.trace(lab, program)
    assert (report.kinds, report.pool("cuda")["left_by_libraries"]["bytes"]) == ([], 100)


def test_each_device_is_sampled_and_physical_memory_counts(lab, ascend):
    text = """
        int main() {
          void* handle;
          for (int device = 0; device < 3; ++device) {
            aclrtPhysicalMemProp where = {0, 0, HBM_HUGE, {device, ON_DEVICE}, 0};
            OK(aclrtSetDevice(device));
            OK(aclrtMallocPhysical(&handle, (device + 1) << 21, &where, 0));
          }
        }
    """
    (process,) = ascend.trace(lab, ascend.compile(lab, text))["processes"]
    used = [device["fullest"]["used_bytes"] >> 21 for device in process["devices"]]
    assert used == [2, 3, 4]  # With the runtime's own.


def test_opencl_runs_out_when_a_command_first_needs_a_buffer(lab, faulty):
    text = f"""
        void* clCreateSubBuffer(long a, long b, long c, long d, int* status) {{
          *status = -61;
          return 0;
        }}
        int clEnqueueTask(void) {{ return {-4 if faulty else -48}; }}
    """
    driver = library(lab, "libOpenCL.so.1", text)
    text = """
        int main() {
          clCreateSubBuffer(64L, 0L, 0L, 0L, 0L);
          clEnqueueTask(64L, 64L, 0, 0L, 0L); // @here
        }
    """
    program = lab.compile(text, *link_to(lab, driver))
    expected = [("here", "out-of-memory", None)] * faulty
    assert lab.trace(program).accused(program, "bytes") == expected
