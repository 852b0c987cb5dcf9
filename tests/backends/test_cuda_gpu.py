"""NVIDIA's real driver and runtime. These are skipped on a machine without an NVIDIA GPU."""

import sys

import pytest

from fakes.toolkits import NVIDIA, Toolkit
from harness import pick, run

MIB = 1 << 20

RUNTIMES = {
    "shared": ["-l:libcudart.so.13", f"-Wl,-rpath,{NVIDIA / 'lib'}"],
    "static": ["-lcudart_static", "-lstdc++"],
}


@pytest.fixture(scope="module", autouse=True)
def gpu():
    probe = "import ctypes, sys; sys.exit(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    if run(sys.executable, "-c", probe).returncode != 0:
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(params=RUNTIMES)
def runtime(request):
    flags = ["-isystem", NVIDIA / "include", "-include", "cuda.h", "-include", "cuda_runtime_api.h"]
    return Toolkit(NVIDIA / "lib", flags, RUNTIMES[request.param], env={})


def test_leaks_bad_frees_and_a_full_device(lab, runtime, faulty):
    text = """
        int main() {
          void *plain, *managed, *ordered, *pinned, *twice, *none;
          OK(cudaMalloc(&plain, 1001)); // @plain
          OK(cudaMallocManaged(&managed, 1002, cudaMemAttachGlobal)); // @managed
          OK(cudaMallocAsync(&ordered, 1003, 0)); // @ordered
          OK(cudaMallocHost(&pinned, 1004)); // @pinned
          OK(cudaMalloc(&twice, 1005));
          OK(cudaFree(twice));
          if (FAULTY) {
            GIVES(cudaErrorInvalidValue, cudaFree(twice)); // @again
            GIVES(cudaErrorInvalidValue, cudaFree((char*)plain + 16)); // @inside
            GIVES(cudaErrorMemoryAllocation, cudaMalloc(&none, 1L << 42)); // @full
            return 0;
          }
          OK(cudaFree(plain));
          OK(cudaFree(managed));
          OK(cudaFreeAsync(ordered, 0));
          OK(cudaFreeHost(pinned));
          OK(cudaDeviceSynchronize());
        }
    """
    program = runtime.compile(lab, text, f"-DFAULTY={int(faulty)}")
    report = runtime.trace(lab, program)
    assert report.accused(program, "pool", "bytes") == faulty * [
        ("again", "double-free", "cuda", 1005),
        ("full", "out-of-memory", "cuda", 1 << 42),
        ("inside", "invalid-free", "cuda", 1001),
        ("managed", "leak", "cuda", 1002),
        ("ordered", "leak", "cuda", 1003),
        ("pinned", "leak", "cuda.pinned", 1004),
        ("plain", "leak", "cuda", 1001),
    ]
    assert report.bytes_at("cuda", program, "plain", "peak") == 1001


def test_a_kernel_and_virtual_memory_through_the_driver(lab, runtime):
    text = r"""
        void* ask(const char* name) {
          void* function;
          OK(cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault, 0));
          return function;
        }
        #define CALL(name) ((typeof(name)*)ask(#name))
        const char* ptx = ".version 7.0\n.target sm_75\n.address_size 64\n"
                          ".visible .entry idle() { ret; }\n";
        int main() {
          CUmodule module;
          CUfunction idle;
          CUdeviceptr range;
          CUmemGenericAllocationHandle handle;
          CUmemAllocationProp prop = {CU_MEM_ALLOCATION_TYPE_PINNED};
          prop.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
          OK(cudaSetDevice(0));
          OK(CALL(cuModuleLoadData)(&module, ptx));
          OK(CALL(cuModuleGetFunction)(&idle, module, "idle"));
          OK(CALL(cuLaunchKernel)(idle, 1, 1, 1, 32, 1, 1, 0, 0, 0, 0));
          OK(cudaDeviceSynchronize());
          OK(CALL(cuMemAddressReserve)(&range, 64 << 20, 0, 0, 0));
          OK(CALL(cuMemCreate)(&handle, 2 << 20, &prop, 0)); // @mapped
          OK(CALL(cuMemMap)(range, 2 << 20, 0, handle, 0));
          OK(CALL(cuMemRelease)(handle));
        }
    """
    program = runtime.compile(lab, text)
    report = runtime.trace(lab, program)
    assert report.accused(program, "bytes") == [("mapped", "leak", 2 * MIB)]
    assert report.work("cuda")["kernels"] == [{"name": "idle", "launches": 1}]


def test_training_with_a_graph_and_pytorchs_profiler(lab):
    script = lab.script(
        """
        import torch
        torch.manual_seed(0)
        model = torch.nn.Linear(256, 256).cuda()
        batch = torch.ones(256, 256, device="cuda")  # @batch
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            model(batch).sum().backward()
            torch.cuda.synchronize()
        assert any(event.device_type.name == "CUDA" for event in profile.events())
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            doubled = batch * 2
        graph.replay()
        assert doubled.sum().item() == 2 * 256 * 256
        print(torch.cuda.max_memory_allocated(), torch.cuda.memory_allocated())
        """
    )
    report = lab.trace_python(script)
    figures = tuple(map(int, report.result.stdout.split()))
    assert pick(report.pool("torch.cuda"), "peak_bytes", "live_bytes") == figures
    assert report.bytes_at("torch.cuda", script, "batch") == 256 * 256 * 4
    assert (report["findings"], "graph" in report.notes) == ([], True)
    assert report.work("cuda")["launches"] > 0


def test_starting_the_driver_is_no_growth(lab):
    script = lab.script("import torch; print((torch.ones(9, device='cuda') * 2).sum().item())")
    assert lab.trace_python(script)["findings"] == []


def test_the_wait_for_the_model_is_not_blamed_on_the_sampler(lab, faulty):
    script = lab.script(
        f"""
        import time, torch
        from accelscope import span
        weights = torch.ones(8192, 8192, device="cuda")
        batch = dict(request="a", batch_type="decode", device="cuda")
        for _ in range(30):
            with span("batchFrameworkProcessing", **batch):
                pass
            with span("modelExec", **batch):
                with span("forward"):
                    logits = weights @ weights
                with span("sample"):
                    logits[0].argmax().item()
                    time.sleep(0.1 * {faulty})
        """
    )
    report = lab.trace_python(script)
    stages = report["serving"]["servers"][0]["stages"]
    median = {stage["name"]: stage["duration_ms"]["p50"] for stage in stages}
    assert median["sample"] > 5 * median["forward"]
    assert (report.kinds, "may be the wait" in report.notes) == (["slow-sampler"] * faulty, False)
