"""`check` on NVIDIA's real driver. These are skipped on a machine without an NVIDIA GPU."""

import shutil
import sys

import pytest

from harness import Source, check, run

KERNELS = r"""
    #include <cassert>
    #include <cstdio>
    #include <cstring>
    #include <cuda.h>
    #include <sys/wait.h>
    #include <unistd.h>
    #define OK(call) \
      do { if (int e = (call)) { printf("%s gave %d\n", #call, e); exit(70); } } while (0)
    __global__ void ramp(float* out, int n, int shift) {
      int i = blockIdx.x * blockDim.x + threadIdx.x;
      if (i < n) out[i + shift] = i + 1;
    }
    __global__ void total(const float* in, float* out) { *out = in[0] + in[1]; }
    __global__ void indirect(float** where, int at) { (*where)[at] = 1; }
    float host[2000];
    int main(int count, char** words) {
      auto is = [&](const char* name) { return strcmp(words[1], name) == 0; };
      float *a, *b, *managed, *ordered, **table;
      cudaIpcMemHandle_t handle;
      if (is("import")) {
        assert(read(0, &handle, sizeof handle) == sizeof handle);
        OK(cudaIpcOpenMemHandle((void**)&a, handle, cudaIpcMemLazyEnablePeerAccess));
        OK(cudaMemcpy(host, a, 8, cudaMemcpyDeviceToHost));
        OK(cudaIpcCloseMemHandle(a));
        return host[0] != 1 || host[1] != 2;
      }
      OK(cudaMalloc(&a, 4000)); // @a
      OK(cudaMalloc(&b, 4000));
      assert((size_t)a % 256 == 0);
      if (is("unwritten")) cudaMemcpy(host, a, 40, cudaMemcpyDeviceToHost); // @unwritten
      ramp<<<4, 256>>>(a, is("overflow") ? 1024 : 1000, 0); // @overflow
      ramp<<<4, 256>>>(b, 1000, is("underflow") ? -1 : 0); // @underflow
      cudaMemcpy(a, host, is("copy") ? 4004 : 4000, cudaMemcpyHostToDevice); // @copy
      cudaGetLastError();
      OK(cudaMallocManaged(&managed, 400));
      ramp<<<1, 128>>>(managed, is("managed") ? 101 : 100, 0); // @managed
      OK(cudaMallocAsync(&ordered, 400, 0));
      ramp<<<1, 128>>>(ordered, is("ordered") ? 102 : 100, 0); // @ordered
      OK(cudaFreeAsync(ordered, 0));
      OK(cudaMalloc(&table, 8));
      OK(cudaMemcpy(table, &b, 8, cudaMemcpyHostToDevice));
      indirect<<<1, 1>>>(table, is("indirect") ? 1000 : 999); // @indirect
      if (is("late") || is("dangling")) OK(cudaFree(b));
      if (!is("dangling")) ramp<<<1, 2>>>(b, 2, 0); // @late
      if (!is("late")) total<<<1, 1>>>(b, a); // @dangling
      if (is("far")) ramp<<<1, 1>>>((float*)4096, 1, 0); // @far
      if (is("odd")) ramp<<<1, 1>>>((float*)((char*)a + 1), 1, 0); // @odd
      if (cudaDeviceSynchronize() != cudaSuccess) _exit(0);

      cudaStream_t stream;
      cudaGraph_t graph;
      cudaGraphExec_t replay;
      OK(cudaStreamCreate(&stream));
      OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
      ramp<<<4, 256, 0, stream>>>(a, is("graph") ? 1003 : 1000, 0);
      OK(cudaStreamEndCapture(stream, &graph));
      OK(cudaGraphInstantiate(&replay, graph, 0));
      OK(cudaGraphLaunch(replay, stream)); // @graph
      OK(cudaStreamSynchronize(stream));

      void* get_range;
      CUdeviceptr start;
      size_t size;
      OK(cudaGetDriverEntryPointByVersion("cuMemGetAddressRange", &get_range, 12000, 0));
      OK(((decltype(&cuMemGetAddressRange))get_range)(&start, &size, (CUdeviceptr)(a + 9)));
      assert(start == (CUdeviceptr)a && size == 4000);
      if (is("share")) {
        OK(cudaIpcGetMemHandle(&handle, a));
        FILE* importer = popen(words[2], "w");
        fwrite(&handle, sizeof handle, 1, importer);
        OK(pclose(importer));
      }
      if (!is("late") && !is("dangling")) OK(cudaFree(b));
      OK(cudaFree(a)); OK(cudaFree(managed)); OK(cudaFree(table));
      OK(cudaDeviceReset());
    }
"""

# What each case must give, and compute-sanitizer's tool that finds it too.
CASES = {
    "correct": (None, "memcheck"),
    "overflow": (("out-of-bounds", "error", 96), "memcheck"),
    "underflow": (("out-of-bounds", "error", 4), "memcheck"),
    "copy": (("out-of-bounds", "error", 4), "memcheck"),
    "managed": (("out-of-bounds", "error", 4), None),
    "ordered": (("out-of-bounds", "error", 8), None),
    "indirect": (("out-of-bounds", "error", 4), None),
    "graph": (("out-of-bounds", "error", 12), None),
    "late": (("use-after-free", "error", 8), "memcheck"),
    "dangling": (("use-after-free", "warning", None), None),
    "far": (("out-of-bounds", "error", None), None),
    "odd": (("misaligned", "error", None), "memcheck"),
    "unwritten": (("uninitialized-read", "error", 40), "initcheck"),
}


@pytest.fixture(scope="module", autouse=True)
def gpu():
    probe = "import ctypes, sys; sys.exit(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    if run(sys.executable, "-c", probe).returncode != 0:
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture(scope="module", params=["static", "shared"])
def program(request, tmp_path_factory):
    nvcc = shutil.which("nvcc") or shutil.which("nvcc", path="/usr/local/cuda/bin")
    if not nvcc:
        pytest.skip("needs an NVIDIA GPU's toolkit, with nvcc")
    source = tmp_path_factory.mktemp(request.param).resolve() / "kernels.cu"
    source.write_text(KERNELS)
    options = ["-g", "-arch=native", f"-cudart={request.param}"]
    check(nvcc, *options, source, "-o", source.with_name(request.param))
    return Source(source, source.with_name(request.param))


def line_in(program, finding):
    """A launch passes through a function at the kernel's own line, which `where` then is."""
    marks = (program.mark_at(each) for each in finding["stack"] if each["line"])
    return next(mark for mark in marks if mark in CASES)


@pytest.mark.parametrize("case", CASES)
def test_real_kernels(lab, program, case):
    expected, peers_tool = CASES[case]
    report = lab.check(program, case, status=int(bool(expected) and expected[1] == "error"))
    found = [each for each in report["findings"] if each["kind"] != "leak"]
    rows = [(line_in(program, f), f["kind"], f["severity"], f["bytes"]) for f in found]
    assert rows == ([(case, *expected)] if expected else []), report.result.stderr
    assert report["checks"]["launches_checked"] >= 6
    sanitizer = shutil.which("compute-sanitizer")
    if sanitizer and peers_tool and program.program.name == "static":
        verdict = run(sanitizer, "--tool", peers_tool, "--error-exitcode", "9", program, case)
        assert verdict.returncode == (9 if expected else 0), verdict.stdout


def test_another_process_finds_a_shared_block_where_it_is(lab, program):
    report = lab.check(program, "share", f"{program} import")
    assert (report["findings"], "stand aside" in report.notes) == ([], True)


def test_training_with_cublas_cudnn_and_a_graph_has_no_finding(lab):
    script = lab.script(
        """
        import torch
        from torch import nn
        torch.manual_seed(0)
        model = nn.Sequential(
            nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Flatten(), nn.Linear(1568, 10)
        ).cuda()
        optimizer = torch.optim.Adam(model.parameters())
        images, labels = torch.randn(16, 3, 16, 16).cuda(), torch.randint(10, (16,)).cuda()
        losses = []
        for step in range(5):
            optimizer.zero_grad()
            loss = nn.functional.cross_entropy(model(images), labels)
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
        assert losses[-1] < losses[0]
        model.eval()
        graph = torch.cuda.CUDAGraph()
        with torch.no_grad():
            expected = model(images * 2)
            with torch.cuda.graph(graph):
                scores = model(images)
        images *= 2
        filler = [torch.ones(1 << 20, device="cuda") for _ in range(4)]
        graph.replay()
        assert torch.allclose(scores, expected, atol=1e-2)
        """
    )
    report = lab.check(sys.executable, script)
    assert report["findings"] == [], report.result.stderr
    assert "PyTorch's caching was turned off" in report.notes
    reasons = {each["reason"] for each in report["checks"]["coverage"]}
    assert reasons == {None, "during graph capture"}
    assert report["checks"]["launches_checked"] > 100


def test_a_triton_kernel_on_the_device(lab, faulty):
    script = lab.script(
        f"""
        import torch, triton, triton.language as tl

        @triton.jit
        def double(source, target, count, BLOCK: tl.constexpr):
            at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
            tl.store(target + at, 2 * tl.load(source + at, at < count), at < count + {24 * faulty})

        source = torch.ones(1000, device="cuda")
        target = torch.empty(1000, device="cuda")  # @target
        double[(4,)](source, target, 1000, BLOCK=256)  # @launch
        assert target.sum().item() == 2000
        """
    )
    report = lab.check(sys.executable, script, status=int(faulty))
    assert report.accused(script, "kernel", "bytes") == faulty * [
        ("launch", "out-of-bounds", "double", 96)
    ]
    if faulty:
        assert report.related(script, "out-of-bounds") == {"allocated": "target"}
