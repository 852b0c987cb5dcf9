"""Our verdicts beside compute-sanitizer's, and the interpreter's results beside the device's.

These are skipped on a machine without an NVIDIA GPU. `pytest -s` prints the comparison.
"""

import importlib.metadata
import json
import os
import re
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import triton_examples as examples
from harness import check, run

INTERPRET = ["--triton", "interpret"]

# The tool that sees each fault. It has none for a race in global memory, a view, or an offset that
# wraps into the same allocation. `read_only` is on the CPU, and `descriptor` is only printed.
SANITIZER_SEES = {
    "block_pointer": "memcheck",
    "empty_accumulator": "initcheck",
    "misaligned": "memcheck",
    "missing_mask": "memcheck",
    "one_bad_config": "memcheck",
    "stale_address": "memcheck",
}


@pytest.fixture(scope="module", autouse=True)
def gpu():
    probe = "import ctypes, sys; sys.exit(ctypes.CDLL('libcuda.so.1').cuInit(0))"
    if run(sys.executable, "-c", probe).returncode != 0:
        pytest.skip("needs an NVIDIA GPU")


@pytest.fixture
def names():
    return examples.names_for(importlib.metadata.version("triton"))


def sanitize(tool, names, faulty):
    """Its number of errors, and what it printed."""
    program = shutil.which("compute-sanitizer") or "/usr/local/cuda/bin/compute-sanitizer"
    options = ["--tool", tool, "--show-backtrace", "device"]
    if tool == "memcheck":
        options += ["--report-api-errors", "no"]
    env = {**os.environ, "PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    result = run(program, *options, *examples.command(names, faulty), env=env)
    summary = re.search(r"ERROR SUMMARY: (\d+)", result.stdout)
    assert summary, result.stdout + result.stderr
    assert faulty or result.returncode == 0, result.stdout + result.stderr
    return int(summary[1]), result.stdout


def test_real_device_tensors_are_interpreted(lab, names, faulty):
    report = lab.check(*examples.command(names, faulty), options=INTERPRET, status=int(faulty))
    examples.assert_each_is_found(report, names if faulty else [])
    assert "stood in" not in report.notes


def test_compute_sanitizer_agrees(names):
    names = [name for name in names if name != "read_only"]
    with ThreadPoolExecutor(max(1, (os.cpu_count() or 1) - 2)) as pool:
        twins = pool.submit(sanitize, "memcheck", names, False)
        twin = pool.submit(sanitize, "initcheck", ["empty_accumulator"], False)
        runs = {
            name: pool.submit(sanitize, SANITIZER_SEES.get(name, "memcheck"), [name], True)
            for name in names
        }
    verdicts = {}
    for name, job in runs.items():
        errors, output = job.result()
        kind = examples.EXPECTED[name][0]
        verdicts[name] = f"{name}.py:{examples.source(name).line(kind)}" in output
        print(f"\n{name}: we say {kind}; {errors} errors there, at our line: {verdicts[name]}")
        print(*output.splitlines()[1:4], sep="\n")
    verdicts.pop("descriptor", None)
    assert verdicts == {name: name in SANITIZER_SEES for name in verdicts}
    assert twins.result()[0] == 0, twins.result()[1]
    assert twin.result()[0] == 0, twin.result()[1]


def test_results_are_the_devices(lab):
    text = """
        import json, torch, triton, triton.language as tl
        from triton.language.extra import libdevice

        @triton.jit
        def mixed(x, out, totals, scale, n):
            i = tl.arange(0, 16)
            places = tl.program_id(0) * 256 + i[:, None] * 16 + i[None, :]
            tile = tl.load(x + places)
            total = tl.zeros([16, 16], tl.float32)
            for step in range(n):
                product = tl.dot(tile, -tile * tile, input_precision="ieee")
                total += libdevice.tanh(product / 16) * step.to(tl.float32)
            total = min(total * scale, 0.5) + libdevice.log1p(tl.abs(tile).to(tl.float32))
            tl.store(out + places, total)
            tl.atomic_add(totals + i, tl.sum(tl.softmax(total) * total, 1))

        torch.manual_seed(0)
        results = []
        for dtype in (torch.float32, torch.float16, torch.bfloat16):
            x = torch.randn(48, 16).to("cuda", dtype)
            out, totals = torch.empty_like(x), torch.zeros(16, device="cuda")
            mixed[(3,)](x, out, totals, 0.5, 3)
            results.append(out.flatten().tolist() + totals.tolist())
        print(json.dumps(results))
    """
    script = lab.script(text)
    device = json.loads(check(sys.executable, script).stdout)
    for env in ({}, {"CUDA_VISIBLE_DEVICES": ""}):
        report = lab.check(sys.executable, script, options=INTERPRET, env=env)
        assert report.kinds == []
        ours = json.loads(report.result.stdout)
        for one, other, tolerance in zip(ours, device, (1e-5, 2e-3, 2e-2), strict=True):
            assert one == pytest.approx(other, rel=tolerance, abs=tolerance)


def test_by_default_kernels_run_on_the_device_under_guard_zones(lab):
    report = lab.check(sys.executable, examples.source("missing_mask"), status=1)
    assert "`--triton interpret` checks every access" in report.notes
    assert ("out-of-bounds", "double") in [(f["kind"], f["kernel"]) for f in report["findings"]]
