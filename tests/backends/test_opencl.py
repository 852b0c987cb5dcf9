"""OpenCL on real PoCL."""

import pytest

from fakes.toolkits import POCL, Toolkit
from harness import pick

MIB = 1 << 20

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


def test_releases_from_callbacks_and_through_a_sub_buffer(lab):
    text = """
        void release(cl_mem gone, void* other) { RELEASE(other); }
        void free_storage(cl_mem gone, void* shared) { clSVMFree(context, shared); }
        void free_all(cl_command_queue queue, cl_uint count, void** blocks, void* unused) {
          while (count--) clSVMFree(context, blocks[count]);
        }
        int main() {
          use(0);
          cl_mem owner = BUFFER(100), whole = BUFFER(4096), part = PART(whole, 0, 256);
          OK(clSetMemObjectDestructorCallback(owner, release, BUFFER(200)));
          OK(clSetMemObjectDestructorCallback(owner, free_storage, clSVMAlloc(context, 1, 300, 0)));
          RELEASE(owner);
          void* queued = clSVMAlloc(context, CL_MEM_READ_WRITE, 400, 0);
          OK(clEnqueueSVMFree(queue, 1, &queued, free_all, 0, 0, 0, 0));
          OK(clFinish(queue));
          RELEASE(whole);
          OK(clGetMemObjectInfo(part, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof whole, &whole, 0));
          OK(clRetainMemObject(whole));
          RELEASE(part);
          RELEASE(whole);
        }
    """
    report = trace(lab, text)[1]
    assert (report["findings"], pick(report.pool("opencl"), "allocations", "frees")) == ([], (5, 5))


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
          use(0);  // PoCL's workers may still hold the queue that was used.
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
    assert pick(work, "synchronizations", "streams_created", "streams_destroyed") == (4, 2, 1)


def test_work_on_images_rectangles_and_shared_memory(lab):
    text = """
        int main() {
          use(0);
          static char host[4096];
          size_t origin[3] = {0}, pitch;
          #define AREA(width, height) (size_t[]){width, height, 1}
          cl_mem buffer = BUFFER(4096), other = BUFFER(4096);
          cl_mem first = clCreateImage2D(context, 0, &rgba, 16, 16, 0, 0, 0);
          cl_mem second = clCreateImage2D(context, 0, &rgba, 16, 16, 0, 0, 0);
          char* shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 4096, 0);
          OK(clEnqueueWriteImage(queue, first, 1, origin, AREA(3, 2), 0, 0, host, 0, 0, 0));
          OK(clEnqueueReadImage(queue, first, 1, origin, AREA(5, 2), 0, 0, host, 0, 0, 0));
          OK(clEnqueueCopyImage(queue, first, second, origin, origin, AREA(7, 2), 0, 0, 0));
          OK(clEnqueueCopyImageToBuffer(queue, first, buffer, origin, AREA(11, 2), 0, 0, 0, 0));
          OK(clEnqueueCopyBufferToImage(queue, buffer, first, 0, origin, AREA(13, 2), 0, 0, 0));
          OK(clEnqueueFillImage(queue, first, host, origin, AREA(4, 4), 0, 0, 0));
          void* mapped = clEnqueueMapImage(queue, first, 1, CL_MAP_READ, origin, AREA(16, 2),
                                           &pitch, 0, 0, 0, 0, 0);
          OK(clEnqueueUnmapMemObject(queue, first, mapped, 0, 0, 0));
          OK(clEnqueueReadBufferRect(queue, buffer, 1, origin, origin, AREA(9, 3), 16, 0, 16, 0,
                                     host, 0, 0, 0));
          OK(clEnqueueCopyBufferRect(queue, buffer, other, origin, origin, AREA(5, 3), 16, 0, 32, 0,
                                     0, 0, 0));
          OK(clEnqueueSVMMemFill(queue, shared, host, 4, 400, 0, 0, 0));
          OK(clEnqueueSVMMemcpy(queue, 1, shared + 2048, shared, 1000, 0, 0, 0));
          OK(clEnqueueSVMMap(queue, 1, CL_MAP_READ, shared, 500, 0, 0, 0));
          OK(clFinish(queue));
        }
    """
    work = trace(lab, text)[1].work("opencl")
    kinds = pick(work, "copies", "copies_to_device", "copies_to_host", "memsets", "maps")
    copied = 4 * 2 * (3 + 5 + 7 + 11 + 13) + 27 + 15 + 1000
    traffic = [pick(each, "count", "bytes") for each in kinds]
    assert traffic == [(8, copied), (1, 24), (2, 40 + 27), (2, 64 + 400), (2, 128 + 500)]
