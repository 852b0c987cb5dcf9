"""Copies, launches and graphs on the CUDA stand-ins, and ranges from the real NVTX."""

import pytest

from fakes.toolkits import NVIDIA, PER_THREAD_STREAM, with_static_runtime
from harness import pick

STREAMS = pytest.mark.parametrize("flags", [[], [PER_THREAD_STREAM]], ids=["legacy", "per-thread"])


def traffic(work):
    kinds = pick(work, "copies", "copies_to_device", "copies_to_host", "memsets")
    return [pick(each, "count", "bytes") for each in kinds]


def kernels(work):
    return {kernel["name"]: kernel["launches"] for kernel in work["kernels"]}


@STREAMS
@pytest.mark.parametrize("static", [False, True])
def test_work_through_the_runtime(lab, cuda, flags, static):
    text = """
        void scale(void) {}
        void reduce(void) {}
        __attribute__((constructor)) void as_nvcc_does(void) {
          void** __cudaRegisterFatBinary(void*);
          void** binary = __cudaRegisterFatBinary("binary");
          char *mangled = "_Z5scalePfi", *plain = "reduce";
          __cudaRegisterFunction(binary, scale, mangled, mangled, -1, 0L, 0L, 0L, 0L, 0L);
          __cudaRegisterFunction(binary, reduce, plain, plain, -1, 0L, 0L, 0L, 0L, 0L);
        }
        cudaError_t __cudaGetKernel(cudaKernel_t*, const void*);
        cudaError_t __cudaLaunchKernel(cudaKernel_t, dim3, dim3, void**, size_t, cudaStream_t);
        int main() {
          char *block, host[1000] = "carried", back[1000];
          cudaStream_t streams[3];
          cudaKernel_t kernel;
          size_t free, total;
          dim3 one = {1, 1, 1}, none = {0, 1, 1};
          OK(cudaSetDevice(1));
          OK(cudaMalloc(&block, 1000));
          OK(cudaStreamCreate(&streams[0]));
          OK(cudaStreamCreateWithFlags(&streams[1], cudaStreamNonBlocking));
          OK(cudaStreamCreateWithPriority(&streams[2], 0, -1));
          OK(cudaMemset(block, 1, 900));
          OK(cudaMemsetAsync(block, 2, 80, streams[0]));
          OK(cudaMemcpy(block, host, 100, cudaMemcpyHostToDevice));
          OK(cudaMemcpy2D(block + 200, 50, host, 40, 10, 3, cudaMemcpyHostToDevice));
          OK(cudaMemcpyAsync(block + 500, block, 8, cudaMemcpyDeviceToDevice, streams[0]));
          OK(cudaMemcpyAsync(back, block + 500, 200, cudaMemcpyDeviceToHost, streams[0]));
          GIVES(cudaErrorInvalidValue, cudaMemcpy(0, host, 11, cudaMemcpyHostToDevice));
          OK(cudaLaunchKernel(scale, one, one, 0, 0, streams[1]));
          OK(cudaLaunchKernelExC(&(cudaLaunchConfig_t){one, one}, scale, 0));
          OK(__cudaGetKernel(&kernel, reduce));
          OK(__cudaLaunchKernel(kernel, one, one, 0, 0, 0));
          GIVES(cudaErrorInvalidValue, cudaLaunchKernel(scale, none, one, 0, 0, 0));
          OK(cudaStreamSynchronize(streams[0]));
          OK(cudaDeviceSynchronize());
          OK(cudaStreamDestroy(streams[0]));
          OK(cudaMemGetInfo(&free, &total));
          OK(cudaFree(block));
          printf("%s %d", back, *(int*)dlsym(dlopen("libcuda.so.1", 2), "fakeCudaPerThreadCalls"));
        }
    """
    toolkit = with_static_runtime(cuda) if static else cuda
    report = toolkit.trace(lab, toolkit.compile(lab, text, *flags))
    assert report.result.stdout == f"carried {11 if flags else 0}"
    work = report.work("cuda", 1)
    assert traffic(work) == [(4, 338), (2, 130), (1, 200), (2, 980)]
    assert (work["launches"], kernels(work)) == (3, {"scale(float*, int)": 2, "reduce": 1})
    assert pick(work, "synchronizations", "streams_created", "streams_destroyed") == (2, 3, 1)
    figures = pick(work["fullest"], "total_bytes", "recorded_bytes", "unexplained_bytes")
    assert figures == (1 << 30, 1000, 300_000)
    assert (report["findings"], report["notes"]) == ([], [])


@STREAMS
def test_work_through_the_driver(lab, cuda, flags):
    text = """
        int main() {
          char host[1000] = "carried", back[1000];
          CUdeviceptr block;
          CUcontext context;
          CUstream stream;
          CUmodule module;
          CUfunction add, from_kernel;
          CUkernel kernel;
          OK(cuCtxCreate(&context, 0, 0, 2));
          OK(cuMemAlloc(&block, 1000));
          OK(cuStreamCreate(&stream, 0));
          OK(cuMemsetD8(block, 1, 100));
          OK(cuMemsetD16(block, 1, 10));
          OK(cuMemsetD32Async(block, 1, 1, stream));
          OK(cuMemcpyHtoD(block, host, 100));
          OK(cuMemcpyHtoDAsync(block, host, 20, stream));
          OK(cuMemcpyDtoD(block + 500, block, 8));
          OK(cuMemcpy(block + 600, block, 1));
          OK(cuMemcpyDtoH(back, block + 500, 200));
          OK(cuModuleLoadData(&module, "image"));
          OK(cuModuleGetFunction(&add, module, "_Z3addIfEvPT_"));
          OK(cuLibraryGetKernel(&kernel, 0, "triton_gelu"));
          OK(cuKernelGetFunction(&from_kernel, kernel));
          OK(cuLaunchKernel(add, 1, 1, 1, 32, 1, 1, 0, stream, 0, 0));
          OK(cuLaunchCooperativeKernel(add, 1, 1, 1, 32, 1, 1, 0, stream, 0));
          OK(cuLaunchKernelEx(&(CUlaunchConfig){1, 1, 1, 32, 1, 1}, add, 0, 0));
          OK(cuLaunchKernel((CUfunction)kernel, 1, 1, 1, 32, 1, 1, 0, 0, 0, 0));
          OK(cuLaunchKernel(from_kernel, 1, 1, 1, 32, 1, 1, 0, 0, 0, 0));
          GIVES(CUDA_ERROR_NOT_SUPPORTED, cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, 0, 0, host));
          GIVES(CUDA_ERROR_INVALID_VALUE, cuLaunchKernelEx(0, add, 0, 0));
          GIVES(CUDA_ERROR_INVALID_VALUE, cuMemcpy2D(0));
          OK(cuStreamSynchronize(stream));
          OK(cuCtxSynchronize());
          OK(cuStreamDestroy(stream));
          OK(cuMemFree(block));
          OK(cuCtxDestroy(context));
          puts(back);
        }
    """
    report = cuda.trace(lab, cuda.compile(lab, text, *flags))
    assert (report.result.stdout, report["findings"]) == ("carried\n", [])
    work = report.work("cuda", 2)
    assert traffic(work) == [(5, 329), (2, 120), (1, 200), (3, 124)]
    assert kernels(work) == {"void add<float>(float*)": 3, "triton_gelu": 2}
    assert pick(work, "synchronizations", "streams_created", "streams_destroyed") == (2, 1, 1)


@STREAMS
@pytest.mark.parametrize("launch", ["cudaGraphLaunch", "cuGraphLaunch"])
def test_a_graph_is_said_to_hide_its_work(lab, cuda, launch, flags):
    text = f"int main() {{ cudaSetDevice(0); for (int n = 3; n--;) OK({launch}((void*)main, 0)); }}"
    report = cuda.trace(lab, cuda.compile(lab, text, *flags))
    assert sum("graph" in note for note in report["notes"]) == 1


def counts(entries):
    return {entry["name"]: entry["count"] for entry in entries}


def test_nvtx_from_c(lab, cuda):
    text = """
        #include <nvtx3/nvToolsExt.h>
        #define EVENT(kind, field, value) &(nvtxEventAttributes_t){NVTX_VERSION, \\
            NVTX_EVENT_ATTRIB_STRUCT_SIZE, .messageType = kind, .message.field = value}
        #define ASCII(text) EVENT(NVTX_MESSAGE_TYPE_ASCII, ascii, text)
        void* elsewhere(void* id) {
          nvtxRangePop();  // This thread has pushed nothing.
          nvtxRangeEnd(*(nvtxRangeId_t*)id);
          return 0;
        }
        int main() {
          void* block;
          nvtxDomainHandle_t domain = nvtxDomainCreateA("comm");
          nvtxStringHandle_t reduce = nvtxDomainRegisterStringA(domain, "reduce");
          for (int round = 0; round < 2; ++round) {
            nvtxRangePushA("outer");
            nvtxRangePushEx(ASCII("inner"));
            OK(cudaMalloc(&block, 100));
            nvtxDomainRangePushEx(domain, EVENT(NVTX_MESSAGE_TYPE_REGISTERED, registered, reduce));
            nvtxRangePop();  // Each domain has a stack of its own.
            OK(cudaFree(block));
            nvtxDomainRangePop(domain);
            GIVES(NVTX_NO_PUSH_POP_TRACKING, nvtxRangePop());  // As with no tool.
          }
          nvtxMarkA("plain");
          nvtxMarkW(L"wide \\u00e9");
          nvtxMarkEx(ASCII("plain"));
          nvtxDomainMarkEx(domain, ASCII("done"));
          nvtxDomainRangeEnd(domain, nvtxDomainRangeStartEx(domain, ASCII("gather")));
          nvtxRangeId_t passed = nvtxRangeStartA("passed");
          nvtxRangePushA("open");
          pthread_t thread;
          pthread_create(&thread, 0, elsewhere, &passed);
          pthread_join(thread, 0);
          nvtxNameOsThreadA(1, "main");
          nvtxDomainDestroy(domain);
        }
    """
    process = cuda.trace(lab, cuda.compile(lab, text)).process
    assert counts(process["marks"]) == {"plain": 2, "wide é": 1, "comm: done": 1}
    assert {r["name"]: pick(r, "unfinished", "net_device_bytes") for r in process["ranges"]} == {
        "outer": (0, 0),
        "inner": (0, 200),
        "comm: reduce": (0, -200),
        "comm: gather": (0, 0),
        "passed": (0, 0),
        "open": (1, 0),
    }


def test_nvtx_events_without_a_message_do_no_harm(lab):
    text = """
        #include <nvtx3/nvToolsExt.h>
        int main() {
          nvtxEventAttributes_t bare = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
          nvtxRangePushA("outer");
          nvtxRangePushEx(&bare);
          nvtxMarkEx(&bare);
          nvtxMarkA(0);
          nvtxRangePop();
          nvtxRangeEnd(0);
        }
    """
    ranges = lab.trace(lab.compile(text, "-isystem", NVIDIA / "include")).process["ranges"]
    assert [each["name"] for each in ranges if each["unfinished"]] == ["outer"]


def test_the_nvtx_package(lab):
    script = lab.script(
        """
        import nvtx

        @nvtx.annotate("decorated", color="blue")
        def work():
            with nvtx.annotate("批次", domain="data", category="io", payload=3):
                nvtx.mark("loaded")

        for _ in range(3):
            work()
        nvtx.end_range(nvtx.start_range("started"))
        nvtx.push_range("pushed")
        nvtx.pop_range()
        """
    )
    process = lab.trace_python(script).process
    assert counts(process["ranges"]) == {"decorated": 3, "data: 批次": 3, "started": 1, "pushed": 1}
    assert counts(process["marks"]) == {"loaded": 3}
