"""`check` on real PoCL: the examples, what programs can see, and programs that others wrote."""

import os
import sys

import pytest

from fakes.toolkits import POCL, Toolkit
from harness import ROOT, check, pick, run

EXAMPLES = ROOT / "examples/check"


@pytest.mark.parametrize(
    ("name", "kind", "size"),
    [
        ("overflow", "out-of-bounds", 96),
        ("released_buffer", "use-after-free", None),
        ("read_only", "permission", 64),
        ("never_written", "uninitialized-read", 300),
        ("never_used", "unused-memory", 1200),
    ],
)
def test_an_example_and_its_twin(lab, name, kind, size, faulty):
    source, program = EXAMPLES / f"{name}.c", lab.directory / name
    check(
        "cc",
        "-g",
        "-Wall",
        "-Werror",
        source,
        "-o",
        program,
        "-lOpenCL",
        *["-DFIXED"] * (not faulty),
    )
    report = lab.check(program, env=POCL, options=("--fail-on", "warning"), status=int(faulty))
    lines = source.read_text().splitlines()
    (line,) = (number for number, text in enumerate(lines, 1) if "Found here" in text)
    found = [(*pick(each, "kind", "bytes"), each["where"]["line"]) for each in report["findings"]]
    assert found == faulty * [(kind, size, line)]


START = """
    #define BUFFER(flags, size, host) clCreateBuffer(context, flags, size, host, 0)
    #define PART(parent, flags, from, size, status) \\
      clCreateSubBuffer(parent, flags, CL_BUFFER_CREATE_TYPE_REGION, (size_t[]){from, size}, status)
    #define ASK(memory, what) \\
      ({ size_t value = 0; OK(clGetMemObjectInfo(memory, what, 8, &value, 0)); value; })
    #define AT(n) OK(clSetKernelArg(poke, 1, 4, &(int){n}))
    #define GO(waits, list) \\
      OK(clEnqueueNDRangeKernel(queue, poke, 1, 0, &(size_t){1}, 0, waits, list, 0))
    #define POKE(memory, n) (OK(clSetKernelArg(poke, 0, 8, &memory)), AT(n), GO(0, 0))
    cl_kernel poke;
    char host[8192];
    void start(void) {
      open_device();
      poke = build_kernel("poke", "kernel void poke(global char* p, int at) { p[at] = 7; }");
    }
"""


def checked(lab, text, faulty=False):
    opencl = Toolkit(lab.directory, ["-include", EXAMPLES / "device.h"], ["-lOpenCL"], POCL)
    program = opencl.compile(lab, START + text, f"-DFAULTY={int(faulty)}")
    return program, opencl.trace(lab, program, verb="check", status=int(faulty))


def test_a_program_cannot_tell_that_its_buffers_are_guarded(lab):
    text = """
        int ended;
        void on_end(cl_mem memory, void* other) { ended = clReleaseMemObject(other) == 0; }
        int main() {
          cl_int status;
          start();
          strcpy(host + 256, "carried");
          cl_mem whole = BUFFER(CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, 1000, host); // @whole
          cl_mem part = PART(whole, 0, 256, 100, 0), plain = BUFFER(CL_MEM_READ_WRITE, 64, 0);
          for (cl_mem* each = (cl_mem[]){whole, part, plain, 0}; *each; ++each) {
            printf("%zu %zu %zx %d\\n", ASK(*each, CL_MEM_SIZE), ASK(*each, CL_MEM_OFFSET),
                   ASK(*each, CL_MEM_FLAGS), ASK(*each, CL_MEM_ASSOCIATED_MEMOBJECT) == whole);
          }
          assert(ASK(whole, CL_MEM_ASSOCIATED_MEMOBJECT) == 0);
          PART(whole, 0, 896, 105, &status);
          printf("%d\\n", status);
          PART(whole, CL_MEM_WRITE_ONLY, 0, 8, &status);
          printf("%d\\n", status);
          clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 8, 0, &status);
          printf("%d\\n", status);
          OK(clReleaseMemObject(whole));
          OK(clEnqueueFillBuffer(queue, plain, "x", 1, 0, 64, 0, 0, 0));
          OK(clEnqueueCopyBuffer(queue, part, plain, 0, 2, 8, 0, 0, 0));
          size_t zero[3] = {0}, one[] = {1, 1, 1};
          OK(clEnqueueCopyBufferRect(queue, plain, plain, (size_t[]){3, 0, 0}, zero, one,
                                     0, 0, 0, 0, 0, 0, 0));
          cl_mem image = clCreateImage(context, 0, &(cl_image_format){CL_R, CL_UNSIGNED_INT8},
                                       &(cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 1, 1}, 0, 0);
          OK(clEnqueueCopyBufferToImage(queue, plain, image, 4, zero, one, 0, 0, 0));
          OK(clEnqueueCopyImageToBuffer(queue, image, plain, zero, one, 1, 0, 0, 0));
          OK(clReleaseMemObject(image));
          char* mapped = clEnqueueMapBuffer(queue, plain, 1, CL_MAP_READ, 0, 64, 0, 0, 0, 0);
          printf("%s %d\\n", mapped, (size_t)mapped % 128);
          OK(clEnqueueUnmapMemObject(queue, plain, mapped, 0, 0, 0));
          OK(clFinish(queue));
          OK(clReleaseMemObject(part));
          cl_mem other = BUFFER(CL_MEM_COPY_HOST_PTR, 8, host);
          OK(clSetMemObjectDestructorCallback(plain, on_end, other));
          OK(clReleaseMemObject(plain));
          for (int tries = 0; tries < 5000 && !*(volatile int*)&ended; ++tries) usleep(1000);
          assert(ended);
        }
    """
    program, report = checked(lab, text)
    assert report.result.stdout == check(program, env={**os.environ, **POCL}).stdout
    assert "arcarried" in report.result.stdout
    assert report["findings"] == []
    assert report.bytes_at("opencl", program, "whole", "peak") == 1000


def test_faults_of_buffers_parts_and_shared_memory(lab, faulty):
    text = """
        int main() {
          start();
          cl_mem a = BUFFER(0, 1000, 0), part = PART(a, 0, 896, 104, 0), gone = BUFFER(0, 8, 0);
          char* shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 100, 0);
          POKE(a, -3 * FAULTY); // @before
          POKE(part, 103 + 2 * FAULTY); // @part
          POKE(gone, 0);
          OK(clSetKernelArgSVMPointer(poke, 0, shared));
          AT(99 + 6 * FAULTY);
          GO(0, 0); // @shared
          clEnqueueReadBuffer(queue, part, 1, 100, 4 + 5 * FAULTY, host, 0, 0, 0); // @read
          size_t at[3] = {0}, box[] = {100 + FAULTY, 2, 1};
          clEnqueueWriteBufferRect(queue, a, 1, at, at, box, 900, 0, 0, 0, host, 0, 0, 0); // @box
          OK(clEnqueueSVMMemcpy(queue, 1, shared, host, 100 + 7 * FAULTY, 0, 0, 0)); // @svm
          if (FAULTY) OK(clReleaseMemObject(gone));
          GIVES(FAULTY * -38, clEnqueueFillBuffer(queue, gone, "x", 1, 0, 8, 0, 0, 0)); // @fill
          GIVES(FAULTY * -38, clReleaseMemObject(gone)); // @again
          POKE(a, 0);
          OK(clReleaseMemObject(part));
          OK(clReleaseMemObject(a));
          clSVMFree(context, shared);
        }
    """
    program, report = checked(lab, text, faulty)
    assert report.accused(program, "bytes") == faulty * [
        ("again", "double-free", 8),
        ("before", "out-of-bounds", 3),
        ("box", "out-of-bounds", 1),
        ("fill", "use-after-free", 8),
        ("part", "out-of-bounds", 2),
        ("read", "out-of-bounds", 5),
        ("shared", "out-of-bounds", 6),
        ("svm", "out-of-bounds", 7),
    ]


def test_a_launch_behind_a_user_event_is_not_waited_for(lab):
    text = """
        int main() {
          start();
          cl_mem a = BUFFER(0, 64, 0), own = BUFFER(CL_MEM_USE_HOST_PTR, 4096, host);
          POKE(a, 0);
          cl_event gate = clCreateUserEvent(context, 0);
          AT(64);
          GO(1, &gate);
          OK(clSetUserEventStatus(gate, CL_COMPLETE));
          POKE(a, 63);
          POKE(own, 0);
          OK(clReleaseMemObject(a));
          OK(clReleaseMemObject(own));
        }
    """
    report = checked(lab, text)[1]
    assert report["findings"] == []
    assert [pick(each, "launches", "depth", "reason") for each in report["checks"]["coverage"]] == [
        (2, ["arguments", "guards"], None),
        (1, ["arguments"], "a user event was open"),
        (1, ["arguments"], "no buffer had guard zones"),
    ]
    assert "buffers that use the program's own memory have no guard zones" in report.notes


def test_a_callback_may_launch_a_kernel(lab):
    text = """
        volatile int launched;
        void on_done(cl_event event, cl_int state, void* mark) { GO(0, 0); launched = *(int*)mark; }
        int main() {
          cl_event done;
          start();
          cl_mem a = BUFFER(0, 64, 0);
          POKE(a, 0);
          OK(clEnqueueMarkerWithWaitList(queue, 0, 0, &done));
          OK(clSetEventCallback(done, CL_COMPLETE, on_done, &(int){1}));
          while (!launched) usleep(1000);
          OK(clFinish(queue));
          OK(clReleaseMemObject(a));
        }
    """
    report = checked(lab, text)[1]
    reasons = [each["reason"] for each in report["checks"]["coverage"]]
    assert (report["findings"], reasons) == ([], [None, "an event's callback was pending"])


def test_pyopencl(lab, faulty):
    script = lab.script(
        f"""
        import numpy, pyopencl as cl, pyopencl.array
        queue = cl.CommandQueue(cl.create_some_context(interactive=False))
        data = cl.array.to_device(queue, numpy.arange(1000, dtype="f4"))
        out = cl.array.empty_like(data)
        source = "kernel void copy(global float* to, global float* from) "
        source += "{{ to[get_global_id(0)] = from[get_global_id(0)]; }}"
        copy = cl.Program(queue.context, source).build().copy
        copy(queue, ({1000 + 8 * faulty},), None, out.data, data.data)  # @copy
        print(out.get().sum())
        """
    )
    report = lab.check(sys.executable, script, env=POCL, status=int(faulty))
    assert report.result.stdout == "499500.0\n"
    assert report.accused(script, "kernel", "bytes") == faulty * [
        ("copy", "out-of-bounds", "copy", 32)
    ]


SLOW_ROUTINES = (
    "amax asum axpybatched col2im copy gemm gemv ger had im2col nrm2 omatcopy scal swap trsv"
)


@pytest.mark.parametrize(
    "routine",
    [
        "axpy",
        "dot",
        *(pytest.param(each, marks=pytest.mark.full) for each in SLOW_ROUTINES.split()),
    ],
)
def test_clblasts_tests_pass_with_no_finding(lab, routine):
    command = [f"/usr/bin/clblast_test_x{routine}", "-q"]
    bare = run(*command, env={**os.environ, **POCL})
    report = lab.check(*command, env=POCL, options=("--own", "/usr/bin"), status=bare.returncode)
    assert "test(s) passed" in bare.stdout
    assert (report.result.stdout, report["findings"]) == (bare.stdout, [])
    assert report["checks"]["coverage"][0]["depth"] == ["arguments", "guards"]
    assert report["checks"]["launches_checked"] == report.work("opencl")["launches"] > 0
