"""Watched memory: under real PyTorch, in plain C and C++, and on the devices' stand-ins."""

import sys

import pytest

from fakes.toolkits import with_static_runtime
from harness import Lab, check, pick

SCRIPT = """
    import threading, weakref
    import numpy, torch
    import accelscope

    base = torch.zeros(100, dtype=torch.uint8)
    with accelscope.watch(base[10:50], "slice", dump=True):  # @watch
        base[:10].add_(1)
        base[50:].add_(1)
        base.mul_(1).sum()
        for _ in range(3):
            base[17:20].add_(1)  # @operator
    base.add_(1)

    shared = torch.zeros(8, dtype=torch.uint8)
    array = shared.numpy()
    with accelscope.watch(shared, "outside"):
        shared.sum()  # @before
        array[5] = 1
        torch.ones(1)  # @after

    weight = torch.ones(4, requires_grad=True)
    weight.grad = torch.zeros(4)
    with accelscope.watch(weight.grad, "gradient"), accelscope.watch(weight, "weight"):
        (weight * 2).sum().backward()  # @backward

    for size in (64, 1 << 22):
        tensor = torch.zeros(size)
        reference = weakref.ref(tensor)
        accelscope.watch(tensor[8:], "freed")
        del tensor
        assert reference() is None
        [torch.ones(size).add_(1) for _ in range(9)]
        small = numpy.zeros(size)
        accelscope.watch(small[8:], "freed")
        del small
        [torch.from_numpy(numpy.ones(size)).add_(1) for _ in range(9)]

    def other_thread():
        shared.add_(1)  # @thread

    with accelscope.watch(shared, "threaded"):
        (thread := threading.Thread(target=other_thread)).start()
        thread.join()

    def churn():
        for _ in range(200):
            tensor = torch.zeros(99)
            accelscope.watch(tensor[1:], "churned")
            tensor.sum()

    threads = [threading.Thread(target=churn) for _ in range(3)]
    [thread.start() for thread in threads]
    [thread.join() for thread in threads]

    accelscope.watch(torch.ones(0), "empty")
    accelscope.watch(torch.ones(3, device="meta"), "meta")
    for bad in (torch.ones(4, 4)[:, 0], numpy.ones((4, 4))[:, 0], 4096, "text"):
        try:
            accelscope.watch(bad)
        except (TypeError, ValueError) as error:
            print(type(error).__name__)

    accelscope.watch(array, "at exit")  # @exit
    array[2] = 9
"""


@pytest.fixture(scope="module")
def traced(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("watch").resolve())
    script = lab.script(SCRIPT)
    return script, lab.trace_python(script)


def changes(report, name):
    return [each for each in report["findings"] if f"`{name}`" in each["message"]]


def blamed(traced, name):
    script, report = traced
    return [(script.mark_at(each["where"]), each["kernel"]) for each in changes(report, name)]


def related(script, finding):
    return {each["role"]: script.mark_at(each["where"]) for each in finding["related"]}


def test_the_operator_that_changed_it_and_no_other(traced):
    script, report = traced
    assert blamed(traced, "slice") == [("operator", "aten::add_")]
    (finding,) = changes(report, "slice")
    assert finding["message"] == "aten::add_ changed 3 bytes of `slice`, first at offset 7"
    assert pick(finding, "kind", "count", "pool") == ("watched-change", 3, "torch.cpu")
    assert related(script, finding) == {"watched": "watch"}


def test_dumps(traced):
    dumps = [path.read_bytes() for path in sorted(traced[1].trace.glob("watch-*.bin"))]
    assert dumps == [bytes(7) + bytes([value] * 3) + bytes(30) for value in range(4)]


def test_a_change_outside_any_operator(traced):
    script, report = traced
    assert blamed(traced, "outside") == [("after", None)]
    (finding,) = changes(report, "outside")
    assert "outside any operator or kernel, first at offset 5" in finding["message"]
    assert related(script, finding)["last compared"] == "before"
    assert blamed(traced, "at exit") == [("exit", None)]


def test_the_backward_pass_and_other_threads(traced):
    assert blamed(traced, "gradient") == [("backward", "aten::add_")]
    assert blamed(traced, "weight") == []
    assert blamed(traced, "threaded") == [("thread", "aten::add_")]


def test_nothing_is_reported_after_a_free(traced):
    assert blamed(traced, "freed") == blamed(traced, "churned") == []
    assert "watch" not in traced[1].notes


def test_what_cannot_be_watched_is_refused(traced):
    assert traced[1].result.stdout.split() == ["ValueError"] * 2 + ["TypeError"] * 2


def test_outside_run_it_does_nothing():
    text = "import accelscope\nwith accelscope.watch(8, size=8) as watch: watch.stop(); print('ok')"
    assert check(sys.executable, "-c", text).stdout == "ok\n"


def test_cpp_on_the_host(lab, faulty):
    program = lab.compile(
        """
        #include "accelscope/accelscope.hpp"
        int main() {
          char* block = (char*)calloc(1, 100);
          {
            accelscope::Watch watch(block + 10, 20, "guard");
            block[FAULTY ? 29 : 30] = 1;
          }
          accelscope::Watch freed(block + 1, 50, "freed");
          free(block);
          memset(malloc(100), 7, 100);
          char* pages = (char*)mmap(0, 4096, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
          accelscope::Watch unmapped(pages, 4096, "unmapped");
          munmap(pages, 4096);
          memset(mmap(pages, 4096, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 7, 4096);
          static char arena[64];
          accelscope::Pool pool("arena");
          pool.allocate(arena, 64);
          accelscope::Watch pooled(arena + 8, 8, "pooled");
          pool.free(arena);
          pool.allocate(arena, 64);
          arena[8] = 1;
          accelscope::Watch wild((void*)8, 8, "wild"), huge(arena, ~0ULL, "huge");
        }
        """,
        f"-DFAULTY={int(faulty)}",
        name="program.cpp",
    )
    report = lab.trace(program)
    expected = "1 byte of `guard` changed outside any operator or kernel, first at offset 19"
    assert [each["message"] for each in report["findings"]] == [expected] * faulty
    assert "`wild` is on memory that cannot be read" in report.notes
    assert "`huge` was ignored" in report.notes


KERNELS = """
    char* block;
    void overrun(void) { memset(block, 1, FAULTY ? 104 : 100); }
    void idle(void) {}
    void behave(const char* library, void (*body)(void)) {
      *(void**)dlsym(dlopen(library, RTLD_NOW), "fakeKernelBody") = body;
    }
    accelscope_watch watch(void) {
      return accelscope_watch_begin((uintptr_t)block + 98, 50, "next", ACCELSCOPE_WATCH_DEVICE);
    }
"""


def assert_kernel_and_memset_are_blamed(report, program, pool, faulty):
    expected = [("fill", "watched-change", "memset", 1, pool)]
    expected += [("launch", "watched-change", "overrun", 4, pool)] * faulty
    assert report.accused(program, "kernel", "bytes", "pool") == expected
    assert report["notes"] == []


@pytest.mark.parametrize("static", [False, True])
def test_cuda(lab, cuda, faulty, static):
    text = """
        int main() {
          void** __cudaRegisterFatBinary(void*);
          void** binary = __cudaRegisterFatBinary("binary");
          __cudaRegisterFunction(binary, overrun, "overrun", "overrun", -1, 0L, 0L, 0L, 0L, 0L);
          __cudaRegisterFunction(binary, idle, "idle", "idle", -1, 0L, 0L, 0L, 0L, 0L);
          dim3 one = {1, 1, 1};
          OK(cudaMalloc(&block, 1000));
          OK(cudaMemset(block, 1, 100));
          watch();
          OK(cudaLaunchKernel(idle, one, one, 0, 0, 0));
          behave("libcuda.so.1", overrun);
          OK(cudaLaunchKernel(overrun, one, one, 0, 0, 0)); // @launch
          behave("libcuda.so.1", idle);
          OK(cudaLaunchKernel(idle, one, one, 0, 0, 0));
          OK(cudaMemset(block + 147, 2, 9)); // @fill
          OK(cudaFree(block));
          OK(cudaMalloc(&block, 1000));
          OK(cudaMemset(block, 3, 1000));
          OK(cudaFree(block));
        }
    """
    toolkit = with_static_runtime(cuda) if static else cuda
    program = toolkit.compile(lab, KERNELS + text, f"-DFAULTY={int(faulty)}")
    report = toolkit.trace(lab, program)
    assert_kernel_and_memset_are_blamed(report, program, "cuda", faulty)
    assert report.work("cuda")["copies"]["count"] == 0


def test_a_cuda_capture_is_left_alone(lab, cuda):
    text = """
        int main() {
          cudaStream_t stream;
          OK(cudaMalloc(&block, 1000));
          OK(cudaStreamCreate(&stream));
          watch();
          OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
          OK(cudaMemsetAsync(block, 1, 1000, stream));
          OK(cudaFree(block));
        }
    """
    report = cuda.trace(lab, cuda.compile(lab, KERNELS + text, "-DFAULTY=0"))
    assert report["findings"] == []
    assert "not compared around the work of a graph" in report.notes


def test_ascend(lab, any_ascend, faulty):
    text = """
        int main() {
          static char stubs[2];
          void* handle;
          rtDevBinary binary = {RT_VECTOR_BINARY, 0, stubs, 2};
          OK(aclrtSetDevice(0));
          OK(rtDevBinaryRegister(&binary, &handle));
          OK(rtFunctionRegister(handle, stubs, "overrun", "overrun", 0));
          OK(rtFunctionRegister(handle, stubs + 1, "idle", "idle", 0));
          OK(aclrtMalloc(&block, 1000, NORMAL_ONLY));
          OK(aclrtMemset(block, 1000, 1, 100));
          accelscope_watch number = watch();
          OK(rtKernelLaunch(stubs + 1, 1, 0, 0, 0, 0));
          behave("libruntime.so", overrun);
          OK(rtKernelLaunch(stubs, 1, 0, 0, 0, 0)); // @launch
          behave("libruntime.so", idle);
          OK(rtKernelLaunch(stubs + 1, 1, 0, 0, 0, 0));
          OK(aclrtMemset(block + 147, 9, 2, 9)); // @fill
          accelscope_watch_end(number);
          OK(aclrtMemset(block, 1000, 3, 1000));
          OK(aclrtFree(block));
        }
    """
    program = any_ascend.compile(lab, KERNELS + text, f"-DFAULTY={int(faulty)}")
    report = any_ascend.trace(lab, program)
    assert_kernel_and_memset_are_blamed(report, program, "ascend", faulty)
    assert report.work("ascend")["copies"]["count"] == 0
