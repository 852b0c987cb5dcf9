"""OpenCL on real PoCL: our own programs, PyOpenCL, and CLBlast's tests."""

import os

import pytest

from fakes.toolkits import Toolkit
from harness import CACHE, pick, run

MIB = 1 << 20

POCL = {
    "OCL_ICD_VENDORS": "/etc/OpenCL/vendors/pocl.icd",
    "POCL_CACHE_DIR": str(CACHE / "pocl"),
    "PYOPENCL_NO_CACHE": "1",
}

START = """
    #include <sys/resource.h>
    #ifndef CALL
    #define CALL(name) name
    #endif
    cl_device_id devices[2];
    cl_context context;
    cl_command_queue queue;
    cl_int error;
    void use(int device) {
      cl_platform_id platform;
      OK(CALL(clGetPlatformIDs)(1, &platform, 0));
      OK(CALL(clGetDeviceIDs)(platform, CL_DEVICE_TYPE_ALL, 2, devices, 0));
      context = CALL(clCreateContext)(0, 1, &devices[device], 0, 0, 0);
      queue = CALL(clCreateCommandQueueWithProperties)(context, devices[device], 0, &error);
      OK(error);
    }
    #define BUFFER(size) CALL(clCreateBuffer)(context, CL_MEM_READ_WRITE, size, 0, 0)
    #define PART(parent, from, size) clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, \\
                                                       &(cl_buffer_region){from, size}, 0)
    #define RELEASE(memory) OK(CALL(clReleaseMemObject)(memory))
    const cl_image_format rgba = {CL_RGBA, CL_UNSIGNED_INT8}, floats = {CL_R, CL_FLOAT};
"""
OPENED = '-DCALL(name)=((typeof(name)*)dlsym(dlopen("libOpenCL.so.1", RTLD_NOW), #name))'


def trace(lab, text, faulty=False, linked=True, **keywords):
    opencl = Toolkit(lab.directory, ["-include", "CL/cl.h"], ["-lOpenCL"], POCL)
    flags = [f"-DFAULTY={int(faulty)}", *[OPENED] * (not linked)]
    program = opencl.compile(lab, START + text, *flags, linked=linked)
    return program, opencl.trace(lab, program, **keywords)


@pytest.mark.parametrize("linked", [True, False], ids=["linked", "dlsym"])
def test_a_buffer_lives_until_its_last_release(lab, linked, faulty):
    text = """
        int main() {
          use(0);
          cl_mem looped[3];
          for (int n = 0; n < 3; ++n) looped[n] = BUFFER(1000); // @loop
          cl_mem retained = BUFFER(77); // @retained
          OK(CALL(clRetainMemObject)(retained));
          RELEASE(retained);
          for (int round = 0; round < 100; ++round) RELEASE(BUFFER(5));  // Handles come again.
          if (FAULTY) return 0;
          for (int n = 0; n < 3; ++n) RELEASE(looped[n]);
          RELEASE(retained);
        }
    """
    program, report = trace(lab, text, faulty, linked)
    assert report.accused(program, "pool", "device", "count", "bytes") == faulty * [
        ("loop", "leak", "opencl", 0, 3, 3000),
        ("retained", "leak", "opencl", 0, 1, 77),
    ]
    assert pick(report.pool("opencl"), "allocations", "peak_bytes") == (104, 3082)


def test_images_and_shared_virtual_memory(lab, faulty):
    text = """
        int main() {
          use(0);
          static char host[640];
          cl_image_desc plane = {CL_MEM_OBJECT_IMAGE2D, 16, 8};
          cl_image_desc layers = {CL_MEM_OBJECT_IMAGE2D_ARRAY, 16, 8, .image_array_size = 3};
          cl_mem made[] = {
              clCreateImage(context, 0, &rgba, &plane, 0, 0), // @a
              clCreateImage(context, 0, &floats, &layers, 0, 0), // @b
              clCreateImage2D(context, 0, &rgba, 4, 4, 0, 0, 0), // @c
              clCreateImage3D(context, 0, &rgba, 4, 4, 2, 0, 0, 0, 0), // @d
              clCreateBufferWithProperties(context, 0, 0, 300, 0, 0), // @e
              clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof host, host, 0), // @f
          };
          void* shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 700, 0); // @g
          void* queued = clSVMAlloc(context, CL_MEM_READ_WRITE, 800, 0); // @h
          if (FAULTY) return 0;
          for (int n = 0; n < 6; ++n) RELEASE(made[n]);
          clSVMFree(context, shared);
          clSVMFree(context, 0);
          OK(clEnqueueSVMFree(queue, 1, &queued, 0, 0, 0, 0, 0));
          OK(clFinish(queue));
        }
    """
    program, report = trace(lab, text, faulty)
    sizes = [512, 1536, 64, 128, 300, 640, 700, 800]
    leaks = [(mark, "leak", size) for mark, size in zip("abcdefgh", sizes, strict=True)]
    assert report.accused(program, "bytes") == faulty * leaks
    assert pick(report.pool("opencl"), "allocations", "peak_bytes") == (8, sum(sizes))


@pytest.mark.parametrize(
    "view",
    [
        "PART(whole, 1024, 256)",
        "clCreateImage(context, 0, &rgba, "
        "&(cl_image_desc){CL_MEM_OBJECT_IMAGE1D_BUFFER, 64, .buffer = whole}, 0, 0)",
    ],
    ids=["sub-buffer", "image"],
)
def test_a_view_keeps_its_buffer_and_adds_no_bytes(lab, view, faulty):
    text = """
        int main() {
          use(0);
          cl_mem whole = BUFFER(4096); // @whole
          cl_mem view = VIEW; // @view
          assert(view);
          RELEASE(whole);
          RELEASE(BUFFER(100));
          if (!FAULTY) RELEASE(view);
        }
    """
    program, report = trace(lab, text.replace("VIEW", view), faulty)
    assert report.accused(program, "pool", "bytes") == faulty * [("whole", "leak", "opencl", 4096)]
    assert not faulty or report.related(program, "leak") == {"kept": "view"}
    assert pick(report.pool("opencl"), "peak_bytes", "live_bytes") == (4196, 4096 * faulty)
    views = pick(report.pool("opencl.views"), "parent", "peak_bytes", "live_bytes")
    assert views == ("opencl", 256, 256 * faulty)


def test_one_release_too_many(lab, faulty):
    # PoCL cannot tell, since the sub-buffer holds a reference. The crash would come later.
    text = """
        int main() {
          use(0);
          cl_mem whole = BUFFER(4096); // @allocated
          cl_mem part = PART(whole, 0, 256);
          RELEASE(whole); // @freed
          RELEASE(FAULTY ? whole : part); // @again
        }
    """
    program, report = trace(lab, text, faulty)
    errors = [row for row in report.accused(program, "bytes") if not faulty or row[1] != "leak"]
    assert errors == faulty * [("again", "double-free", 4096)]
    if faulty:
        related = report.related(program, "double-free")
        assert related == {"allocated": "allocated", "freed": "freed"}


def test_bad_frees_of_shared_virtual_memory(lab, faulty):
    text = """
        int main() {
          use(0);
          char* whole = clSVMAlloc(context, CL_MEM_READ_WRITE, 700, 0);
          char* twice = clSVMAlloc(context, CL_MEM_READ_WRITE, 800, 0);
          clSVMFree(context, twice);
          if (FAULTY) clSVMFree(context, twice); // @again
          if (FAULTY) clSVMFree(context, whole + 16); // @inside
          clSVMFree(context, whole);
        }
    """
    program, report = trace(lab, text, faulty)
    assert report.accused(program, "bytes") == faulty * [
        ("again", "double-free", 800),
        ("inside", "invalid-free", 700),
    ]


def test_failed_calls_make_no_block(lab):
    text = """
        int main() {
          use(0);
          cl_mem real = BUFFER(100);
          assert(!clCreateBuffer(context, 0, 0, 0, &error) && error == CL_INVALID_BUFFER_SIZE);
          assert(!clCreateBuffer(0, 0, 8, 0, &error) && error == CL_INVALID_CONTEXT);
          assert(!clCreateImage(context, 0, 0, 0, 0, &error) && error != CL_SUCCESS);
          assert(!PART(real, 0, 101) && !clSVMAlloc(context, 0, 0, 0));
          GIVES(CL_INVALID_MEM_OBJECT, clReleaseMemObject(0));
          GIVES(CL_INVALID_MEM_OBJECT, clRetainMemObject(0));
          GIVES(CL_INVALID_VALUE, clEnqueueWriteBuffer(queue, real, 1, 0, 101, &real, 0, 0, 0));
          RELEASE(real);

          // PoCL's device is the host, so this fills it.
          long pages;
          fscanf(fopen("/proc/self/statm", "r"), "%ld", &pages);
          setrlimit(RLIMIT_AS, &(struct rlimit){pages * getpagesize() + (96 << 20), RLIM_INFINITY});
          assert(!clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, 128 << 20, 0, 0)); // @full
        }
    """
    program, report = trace(lab, text)
    assert report.accused(program, "bytes") == [("full", "out-of-memory", 128 * MIB)]
    assert pick(report.pool("opencl"), "allocations", "frees") == (1, 1)
    assert report.work("opencl")["copies"]["count"] == 0


def test_two_devices(lab):
    text = """
        int main() {
          use(0);
          BUFFER(100); // @first
          use(1);
          BUFFER(200); // @second
          clSVMAlloc(context, CL_MEM_READ_WRITE, 300, 0); // @shared
          OK(clFinish(queue));
        }
    """
    program, report = trace(lab, text, env={"POCL_DEVICES": "pthread pthread"})
    assert report.accused(program, "device", "bytes") == [
        ("first", "leak", 0, 100),
        ("second", "leak", 1, 200),
        ("shared", "leak", 1, 300),
    ]
    assert [report.work("opencl", n)["synchronizations"] for n in (0, 1)] == [0, 1]


def test_copies_maps_and_launches(lab):
    text = """
        const char* source = "kernel void twice(global int* v) { v[get_global_id(0)] *= 2; }"
                             "kernel void idle() {}";
        int main() {
          use(0);
          int host[64] = {21}, zero = 0;
          size_t count = 64, origin[3] = {0}, rows[3] = {8, 3, 1};
          cl_mem first = BUFFER(256), second = BUFFER(256);
          cl_program program = clCreateProgramWithSource(context, 1, &source, 0, 0);
          OK(clBuildProgram(program, 0, 0, 0, 0, 0));
          OK(clEnqueueFillBuffer(queue, first, &zero, 4, 0, 256, 0, 0, 0));
          OK(clEnqueueWriteBuffer(queue, first, 1, 0, 100, host, 0, 0, 0));
          OK(clEnqueueWriteBufferRect(queue, second, 1, origin, origin, rows, 16, 0, 16, 0, host,
                                      0, 0, 0));
          for (int round = 0; round < 3; ++round) {  // A kernel's handle may come again.
            cl_kernel kernel = clCreateKernel(program, round == 1 ? "idle" : "twice", 0);
            if (round != 1) OK(clSetKernelArg(kernel, 0, sizeof first, &first));
            OK(clEnqueueNDRangeKernel(queue, kernel, 1, 0, &count, 0, 0, 0, 0));
            OK(clFinish(queue));
            OK(clReleaseKernel(kernel));
          }
          OK(clEnqueueCopyBuffer(queue, first, second, 0, 0, 40, 0, 0, 0));
          OK(clEnqueueReadBuffer(queue, second, 1, 0, 8, host, 0, 0, 0));
          int* mapped = clEnqueueMapBuffer(queue, first, 1, CL_MAP_READ, 0, 128, 0, 0, 0, 0);
          printf("%d %d", host[0], mapped[0]);
          OK(clEnqueueUnmapMemObject(queue, first, mapped, 0, 0, 0));
          OK(clFinish(queue));
          RELEASE(first);
          RELEASE(second);
          OK(clReleaseCommandQueue(queue));
        }
    """
    report = trace(lab, text)[1]
    assert (report.result.stdout, report["findings"]) == ("84 84", [])
    work = report.work("opencl")
    kinds = pick(work, "copies", "copies_to_device", "copies_to_host", "memsets", "maps")
    traffic = [pick(each, "count", "bytes") for each in kinds]
    assert traffic == [(4, 172), (2, 124), (1, 8), (1, 256), (1, 128)]
    assert [pick(each, "name", "launches") for each in work["kernels"]] == [
        ("twice", 2),
        ("idle", 1),
    ]
    assert pick(work, "synchronizations", "streams_created", "streams_destroyed") == (4, 1, 1)


def test_pyopencl(lab):
    """Its wheel brings a loader of its own, under another name."""
    script = lab.script(
        """
        import numpy, pyopencl as cl, pyopencl.array, pyopencl.tools
        context = cl.create_some_context(interactive=False)
        queue = cl.CommandQueue(context)
        kept = cl.array.to_device(queue, numpy.arange(1000, dtype="f4"))  # @kept
        history = []
        for step in range(3):
            history.append(kept * 2)  # @history
        whole = cl.Buffer(context, cl.mem_flags.READ_WRITE, 8192)  # @whole
        part = whole[1024:2048]
        del whole
        cl.Buffer(context, cl.mem_flags.READ_WRITE, 100).release()
        pool = cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue))
        pool.allocate(512).release()
        cl.SVMAllocation(context, 300, 0, cl.svm_mem_flags.READ_WRITE).release()
        print(history[-1].get().sum())
        """
    )
    report = lab.trace_python(script, env=POCL)
    assert (report.result.stdout, report["findings"]) == ("999000.0\n", [])
    live = [report.bytes_at("opencl", script, mark) for mark in ("kept", "history", "whole")]
    assert live == [4000, 12000, 8192]
    assert report.work("opencl")["launches"] == 3


QUICK_ROUTINES = ["axpy", "dot"]
SLOW_ROUTINES = "amax asum axpybatched col2im copy gemv ger had im2col nrm2 omatcopy scal swap trsv"


@pytest.mark.parametrize(
    "routine",
    [*QUICK_ROUTINES, *(pytest.param(r, marks=pytest.mark.full) for r in SLOW_ROUTINES.split())],
)
def test_clblast_gives_the_same_results_and_no_finding(lab, routine):
    # These programs count as system code, whose blocks are never accused: `--own` lifts that.
    command = [f"/usr/bin/clblast_test_x{routine}", "-q"]
    bare = run(*command, env={**os.environ, **POCL})
    options = ("--own", "/usr/bin")
    report = lab.trace(*command, env=POCL, options=options, status=bare.returncode)
    assert "test(s) passed" in bare.stdout
    assert report.result.stdout == bare.stdout
    assert (report["findings"], report["complete"]) == ([], True)
    pool = report.pool("opencl")
    assert pool["allocations"] == pool["frees"] > 0
    assert report.work("opencl")["launches"] > 0
