"""`cc` in place of nvcc: its flags, and what it refuses."""

import os

import pytest

from harness import COMMAND, accelscope, check


def cc(lab, *arguments, **options):
    return accelscope("cc", *arguments, cwd=lab.directory, **options)


@pytest.fixture
def toolkit(lab):
    """Headers that must never be read, laid out as NVIDIA's are."""
    for name in ("cuda_runtime.h", "cuda_runtime_api.h", "cublas_v2.h", "mma.h"):
        lab.write(f"toolkit/{name}", "#error the toolkit's header\n")
    lab.write("cccl/thrust/unheard_of.h", "#include <thrust/detail/config.h>\n")
    lab.write("cccl/thrust/detail/config.h", "#error the toolkit's header\n")
    return lab.directory / "toolkit"


def test_it_stands_in_for_nvcc_in_a_makefile(lab, toolkit):
    lab.write("include/scale.cuh", "__device__ int scale(int);\nextern __constant__ int factor;\n")
    lab.write(
        "scale.cu",
        """
        #include "scale.cuh"
        __constant__ int factor = FACTOR;
        #ifdef __CUDA_ARCH__
        __device__ int scale(int value) { return value * factor + __CUDA_ARCH__ * OFFSET; }
        #endif
        """,
    )
    lab.write(
        "launch.cpp",
        """
        #include "scale.cuh"
        __global__ void kernel(int* value) { *value = scale(*value); }
        extern "C" void launch(int* value) { kernel<<<1, 1>>>(value); }
        """,
    )
    lab.write(
        "main.c",
        r"""
        #include <cuda_runtime.h>
        #include <stdio.h>
        void launch(int* value);
        int main(void) {
          int* value;
          cudaMallocManaged((void**)&value, sizeof *value, cudaMemAttachGlobal);
          *value = 2;
          launch(value);
          cudaDeviceSynchronize();
          printf("%d\n", *value);
          return cudaFree(value);
        }
        """,
    )
    lab.write("flags.txt", '--include-path "include"\n-DFACTOR=3 -D OFFSET=10')
    lab.write(
        "Makefile",
        f"""
        FLAGS = -ccbin g++ -m64 -O3 -g -G -lineinfo --std=c++14 -Xptxas -v -t0 -optf flags.txt \\
          -I{toolkit} -Xcompiler -Wall,-fPIC --compiler-options "-Wextra -pthread" -MMD -MP \\
          -gencode arch=compute_60,code=sm_60 \\
          -gencode=arch=compute_75,code=\\"sm_75,compute_75\\" \\
          --generate-code arch=compute_120,code=sm_120 --expt-relaxed-constexpr -maxrregcount=32
        program: main.o link.o libkernels.a
        \t$(NVCC) main.o link.o -L. -lkernels -lcudart -lm -Xlinker -z,now -o $@
        link.o: scale.o launch.o
        \t$(NVCC) -dlink $^ -o $@
        libkernels.a: scale.o launch.o
        \t$(NVCC) -lib $^ -o $@
        scale.o: scale.cu
        \t$(NVCC) $(FLAGS) -dc $<
        launch.o: launch.cpp
        \t$(NVCC) $(FLAGS) -x cu -rdc true -c $< -o $@
        main.o: main.c
        \t$(NVCC) $(FLAGS) -c $<
        """,
    )
    check("make", f"NVCC={COMMAND} cc", cwd=lab.directory)
    report = lab.check(lab.directory / "program")
    assert (report.result.stdout, report["findings"]) == ("7506\n", [])
    rule = (lab.directory / "scale.d").read_text()
    assert rule.startswith("scale.o: scale.cu")
    assert "include/scale.cuh:" in rule


def test_it_preprocesses_and_lists_dependencies(lab):
    lab.write("a.h", "")
    lab.write("a.cu", '#include "a.h"\nint x = A + B + C(1, 2) + D;\n')
    expanded = cc(lab, "-E", "a.cu", "-DA,B=7", "-DC(x,y)=y", "-DD", "-UD").stdout
    assert expanded.endswith("int x = 1 + 7 + 2 + D;\n")
    rule = cc(lab, "-MM", "-c", "-odir", "objects", "a.cu").stdout.split()
    assert (rule[:2], rule[-1]) == (["objects/a.o:", "a.cu"], "a.h")


def test_a_flag_that_would_change_results_gets_a_warning(lab):
    lab.write("a.c", "int x;\n")
    assert "--use_fast_math has no effect" in cc(lab, "-c", "a.c", "-use_fast_math").stderr
    assert cc(lab, "-c", "a.c", "-ftz=false", "--prec-div=true").stderr == ""


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--frobnicate", "--frobnicate is not an option of cc"),
        ("-opt-info", "-opt-info is not an option of cc"),
        ("-ptx", "cc does not support --ptx"),
        ("-m32", "only 64-bit programs"),
        ("-arch=ampere", "ampere is not an architecture"),
        ("-gencode code=sm_80", "-gencode takes arch="),
        ("-rdc=maybe", "-rdc must be true or false"),
        ("-std=c++03", "-std takes c++11 or later"),
        ("-x fortran", "-x takes cu"),
        ("--npu-arch=dav-3101", "only --npu-arch=dav-2201"),
        ("--cce-auto-sync=no", "must be on or off"),
        ("-I", "-I needs a value"),
        ("-optf missing.txt", "missing.txt"),
        ("-optf loop.txt", "loop.txt includes itself"),
        ("loop.txt", "loop.txt is not a .cu"),
    ],
)
def test_a_bad_flag_is_named(lab, flags, message):
    lab.write("a.cu", "")
    lab.write("loop.txt", "-optf loop.txt")
    result = cc(lab, "a.cu", *flags.split())
    assert result.returncode == 2
    assert message in result.stderr


@pytest.mark.parametrize(
    ("line", "feature"),
    [
        ("#include <mma.h>", "tensor cores"),
        ("#include <cublas_v2.h>", "cuBLAS"),
        ("#include <cub/cub.cuh>", "CUB"),
        ("#include <thrust/unheard_of.h>", "Thrust"),
        ("#include <cuda/atomic>", "libcu++"),
        ("__global__ void k(float* p) { *p = tex2D<float>(0, 1, 2); }", "textures"),
        ("texture<float, 1> image;", "textures"),
        ("cudaSurfaceObject_t surface;", "surfaces"),
        ("void f() { cudaGraph_t graph; }", "CUDA graphs"),
        ("void f() { cuInit(0); }", "the CUDA driver API"),
        ('__global__ void k(int* p) { asm("mov.u32 %0, %%smid;" : "=r"(*p)); }', "inline PTX"),
        ("__global__ void a() {} __global__ void b() { a<<<1, 1>>>(); }", "dynamic parallelism"),
    ],
)
def test_what_is_unsupported_is_named_with_its_line(lab, toolkit, line, feature):
    lab.write("a.cu", f"#include <cuda.h>\n{line}\n")
    environment = {**os.environ, "CPATH": str(toolkit)}
    result = cc(lab, "-c", "a.cu", "-I", toolkit, "-Icccl", env=environment)
    assert result.returncode == 1
    assert f"accelscope cc does not support {feature}" in result.stderr
    assert "a.cu:2:" in result.stderr
    assert "the toolkit's header" not in result.stderr
    assert not (lab.directory / "a.o").exists()
