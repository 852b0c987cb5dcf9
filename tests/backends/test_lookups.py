"""How programs find vendors' functions, and what happens when one is absent or not a vendor's."""

import os

import pytest

from harness import accelscope, pick

PROBE = """
    int main(int count, char** words) {
      void* library = dlopen("libascendcl.so", RTLD_GLOBAL | RTLD_NOW);
      if (library) ((int (*)(int))dlsym(library, "aclrtSetDevice"))(0);
      while (*++words) printf("%d%d ", !!dlsym(library, *words), !!dlsym(RTLD_DEFAULT, *words));
    }
"""
PROBED = ["aclrtMalloc", "aclrtMallocAlign32", "aclrtMallocImpl", "halMemCreateInner"]


def test_what_an_old_release_lacks_stays_absent_and_is_named(lab, ascend_releases):
    old = ascend_releases["old"]
    report = old.trace(lab, lab.compile(PROBE), *PROBED)
    assert report.result.stdout == "11 00 00 00 "
    lacks = {name for each in report.process["attached"] for name in each["lacks"]}
    assert lacks & {"aclrtMalloc", "aclrtMallocAlign32"} == {"aclrtMallocAlign32"}


def test_no_vendor_function_appears_in_a_program_without_the_library(lab):
    names = [*PROBED, "cudaMalloc", "cuMemAlloc_v2", "cuGetProcAddress_v2", "clCreateBuffer"]
    report = lab.trace(lab.compile(PROBE), *names, env={"LD_LIBRARY_PATH": ""})
    assert report.result.stdout == "00 " * len(names)


@pytest.mark.parametrize("release", ["open", "old"])
def test_doctor_names_what_a_release_lacks(ascend_releases, release):
    result = accelscope("doctor", env={**os.environ, **ascend_releases[release].env})
    assert (result.returncode, "libascendcl.so" in result.stdout) == (0, True)
    words = set(result.stdout.replace(",", " ").split())
    assert ("aclrtMallocAlign32" in words, "aclrtMalloc" in words) == (release == "old", False)


def test_the_libraries_are_named_with_what_they_lack(lab, cuda):
    report = cuda.trace(lab, cuda.compile(lab, "int main() { void* p; cudaMalloc(&p, 1); }"))
    attached = {os.path.basename(each["path"] or ""): each for each in report.process["attached"]}
    assert {"libcudart.so.13", "libcuda.so.1"} <= attached.keys()
    lacks = attached["libcuda.so.1"]["lacks"]
    assert ("cuMemsetD32_v2" in lacks, "cuMemAlloc_v2" in lacks) == (True, False)
    result = accelscope("doctor", env={**os.environ, **cuda.env})
    assert (result.returncode, "libcuda.so.1" in result.stdout) == (0, True)


@pytest.mark.parametrize("getter", ["cuGetProcAddress", "cuGetProcAddress_v2"])
def test_one_name_means_different_functions_by_version_and_stream(lab, cuda, getter):
    text = """
        CUresult (*get)(const char*, void**, int, cuuint64_t, CUdriverProcAddressQueryResult*);
        void* ask(const char* name, int version, int flags) {
          void* function = &function;
          get(name, &function, version, flags, 0);
          return function;
        }
        #define CALL(name, version, flags) ((CUresult(*)())ask(#name, version, flags))
        int main() {
          void* driver = dlopen("libcuda.so.1", RTLD_NOW);
          int* per_thread_calls = dlsym(driver, "fakeCudaPerThreadCalls");
          get = dlsym(driver, GETTER);
          CUcontext context;
          CUdeviceptr block;
          OK(CALL(cuDevicePrimaryCtxRetain, 12000, 0)(&context, 1));
          OK(CALL(cuCtxSetCurrent, 12000, 0)(context));
          assert(!ask("cuNothing", 13000, 0) && !ask("cuMemAllocAsync", 11000, 0));
          GIVES(CUDA_ERROR_INVALID_CONTEXT, CALL(cuMemAlloc, 2000, 0)(&block, 1));
          OK(CALL(cuMemAlloc, 3020, 0)(&block, 100L)); // @second-version
          CUresult (*legacy)() = ask("cuMemAllocAsync", 12000, CU_GET_PROC_ADDRESS_LEGACY_STREAM);
          CUresult (*own)() =
              ask("cuMemAllocAsync", 12000, CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM);
          OK(legacy(&block, 200L, NULL)); // @legacy
          GIVES(0, *per_thread_calls);
          OK(own(&block, 300L, NULL)); // @per-thread
          GIVES(1, *per_thread_calls);
          OK(CALL(cuCtxSynchronize, 12000, 0)(-1L));  // Before 13 it has no parameter.
          OK(CALL(cuCtxSynchronize, 13000, 0)(context));
          get = ask("cuGetProcAddress", 11030, 0);
          OK(CALL(cuMemAlloc, 13000, 0)(&block, 400L)); // @through-itself
        }
    """
    program = cuda.compile(lab, text, f'-DGETTER="{getter}"', linked=False)
    report = cuda.trace(lab, program)
    assert report.accused(program, "device", "bytes") == [
        ("legacy", "leak", 1, 200),
        ("per-thread", "leak", 1, 300),
        ("second-version", "leak", 1, 100),
        ("through-itself", "leak", 1, 400),
    ]
    assert report.work("cuda", 1)["synchronizations"] == 2


def test_a_plugin_that_brings_the_runtime_with_it(lab, cuda):
    text = "void work(void) { void* block; OK(cudaMalloc(&block, 100)); } // @block"
    plugin = cuda.compile(lab, text, "-shared", "-fPIC", name="plugin.c")
    program = lab.compile(
        """
        int main(int count, char** words) {
          for (int round = 0; round < 2; ++round) {
            void* plugin = dlopen(words[1], RTLD_NOW | RTLD_LOCAL);
            ((void (*)(void))dlsym(plugin, "work"))();
            if (round == 0) dlclose(plugin);
          }
        }
        """
    )
    report = cuda.trace(lab, program, plugin)
    assert [pick(pool, "allocations", "live_bytes") for pool in report.pools("cuda")] == [(2, 200)]
    assert {row[:2] for row in report.accused(plugin)} == {("block", "leak")}


def test_two_runtimes_in_one_process_each_get_their_own_calls(lab, cuda):
    text = "int cudaMalloc(void** out, size_t size) { return 12; }"
    older = lab.compile(text, "-shared", "-fPIC", "-Wl,-soname,libcudart.so.12", name="older.c")
    (lab.directory / "libcudart.so.12").symlink_to(older.program)
    text = "int work(void) { void* block; return cudaMalloc(&block, 100); }"
    shared = ["-shared", "-fPIC"]
    first = lab.compile(text, *shared, older, f"-Wl,-rpath,{lab.directory}", name="first.c")
    second = cuda.compile(lab, text, *shared, name="second.c")
    program = lab.compile(
        """
        int main(int count, char** words) {
          int (*first)(void) = dlsym(dlopen(words[1], RTLD_NOW), "work");
          int (*second)(void) = dlsym(dlopen(words[2], RTLD_NOW), "work");
          for (int round = 0; round < 2; ++round) printf("%d ", first()), printf("%d ", second());
        }
        """
    )
    report = cuda.trace(lab, program, first, second)
    assert (report.result.stdout, report.pool("cuda")["live_bytes"]) == ("12 0 12 0 ", 200)


def test_the_users_own_interposer_still_runs(lab, cuda):
    text = """
        cudaError_t cudaMalloc(void** out, size_t size) {
          printf("seen %zu;", size);
          return ((typeof(cudaMalloc)*)dlsym(RTLD_NEXT, "cudaMalloc"))(out, size);
        }
    """
    interposer = cuda.compile(lab, text, "-shared", "-fPIC", linked=False, name="interposer.c")
    text = """
        int main() {
          void *block, *freed;
          OK(cudaSetDevice(1));
          OK(cudaMalloc(&block, 100));
          OK(cudaMalloc(&freed, 200));
          OK(cudaFree(freed));
        }
    """
    report = cuda.trace(lab, cuda.compile(lab, text), env={"LD_PRELOAD": str(interposer)})
    assert (report.result.stdout, report.kinds) == ("seen 100;seen 200;", ["leak"])
    assert pick(report.pool("cuda"), "device", "allocations", "live_bytes") == (1, 2, 100)


@pytest.mark.parametrize("call", ["(name)", "((typeof(name)*)dlsym(dlopen(words[1], 2), #name))"])
def test_a_function_that_only_shares_a_vendors_name_is_left_alone(lab, call):
    text = """
        void* rtMalloc(size_t size) { return malloc(size); }
        void* rtMemset(void* to, int value, size_t size) { return memset(to, value, size); }
        void rtFree(void* block) { free(block); }
    """
    library = lab.compile(text, "-shared", "-fPIC", name="librealtime.c")
    text = """
        void *rtMalloc(size_t), *rtMemset(void*, int, size_t), rtFree(void*);
        int main(int count, char** words) {
          char* block = CALL(rtMalloc)(8);
          printf("%.3s", CALL(rtMemset)(block, 'x', 8));
          CALL(rtFree)(block);
        }
    """
    report = lab.trace(lab.compile(text, f"-DCALL(name)={call}", library), library)
    assert (report.result.stdout, report["findings"], report.pools("ascend")) == ("xxx", [], [])
