"""Programs that others wrote, on real PoCL: PyOpenCL, and CLBlast's tests."""

import os

import pytest

from fakes.toolkits import POCL
from harness import run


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
SLOW_ROUTINES = (
    "amax asum axpybatched col2im copy gemm gemv ger had im2col nrm2 omatcopy scal swap trsv"
)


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
