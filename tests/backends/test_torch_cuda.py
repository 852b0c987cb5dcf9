"""PyTorch's own CUDA build, caching allocator and all, on the stand-in runtime and driver."""

import textwrap

import pytest

from harness import pick

MIB = 1 << 20

# PyTorch's libraries name the wheel's runtime by path. One that is already loaded wins.
START = """\
import ctypes, sys
ctypes.CDLL("libcudart.so.13", ctypes.RTLD_GLOBAL)
import torch

def tensor(size, device=0):
    return torch.empty(size, dtype=torch.uint8, device=f"cuda:{device}")
"""
EXPANDABLE = {
    "PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True",
    "TORCH_CUDA_EXPANDABLE_SEGMENTS_IPC": "0",  # Sharing them needs NVML.
}


def trace(lab, cuda, text, *arguments, env=None, **keywords):
    script = lab.script(START + textwrap.dedent(text))
    return script, lab.trace_python(script, *arguments, env={**cuda.env, **(env or {})}, **keywords)


@pytest.mark.parametrize("env", [{}, EXPANDABLE], ids=["segments", "expandable"])
def test_the_pool_agrees_with_pytorchs_own_figures(lab, cuda, env):
    text = """
        weights = torch.empty(3 << 20, dtype=torch.uint8, device="cuda:1")  # @weights
        small = torch.empty(1000, dtype=torch.uint8, device="cuda:2")  # @small
        for size in (30 << 20, 1, 50 << 20, 513):
            tensor(size, 1)
        torch.cuda.empty_cache()
        last = tensor(1, 1)
        for device in (1, 2):
            stats = torch.cuda.memory_stats(device)
            print(*(stats[key] for key in sys.argv[1:]))
    """
    keys = {
        "allocations": "allocation.all.allocated",
        "frees": "allocation.all.freed",
        "live_bytes": "allocated_bytes.all.current",
        "peak_bytes": "allocated_bytes.all.peak",
        "reserved_bytes": "reserved_bytes.all.current",
        "peak_reserved_bytes": "reserved_bytes.all.peak",
    }
    script, report = trace(lab, cuda, text, *keys.values(), env=env)
    for device, line in zip((1, 2), report.result.stdout.splitlines(), strict=True):
        pool, parent = (report.pool(name, device=device) for name in ("torch.cuda", "cuda"))
        assert pick(pool, "parent", *keys) == ("cuda", *map(int, line.split()))
        held = pick(pool, "reserved_bytes", "peak_reserved_bytes")
        assert pick(parent, "live_bytes", "peak_bytes") == held
    assert report.bytes_at("torch.cuda", script, "weights") == 3 * MIB
    assert report.bytes_at("torch.cuda", script, "small") == 1024
    assert report["findings"] == []


def test_out_of_memory(lab, cuda):
    text = """
        kept = tensor(20 << 20)
        tensor(30 << 20)  # Stays cached, until the next one needs the room.
        fits = torch.empty(40 << 20, dtype=torch.uint8, device="cuda")  # @recovers
        try:
            torch.empty(50 << 20, dtype=torch.uint8, device="cuda")  # @fails
        except torch.OutOfMemoryError as error:
            print(error)
    """
    script, report = trace(lab, cuda, text, env={"FAKE_DEVICE_BYTES": str(64 * MIB)})
    assert "Tried to allocate 50.00 MiB" in report.result.stdout
    assert report.accused(script, "severity", "pool", "count", "bytes") == [
        ("fails", "out-of-memory", "error", "torch.cuda", 1, 50 * MIB),
        ("recovers", "out-of-memory", "note", "cuda", 1, 40 * MIB),
    ]
    assert pick(report.pool("torch.cuda"), "live_bytes", "reserved_bytes") == (60 * MIB, 60 * MIB)


def test_a_step_with_copies_a_kernel_and_ranges_on_two_devices(lab, cuda):
    text = """
        pinned = torch.empty(4096, dtype=torch.uint8, pin_memory=True)
        with torch.cuda.nvtx.range("forward"):
            first = torch.arange(256.0).to("cuda:1")  # @first
            first.relu_()
        second = torch.arange(512.0).to("cuda:2")
        del second
        print(first.cpu().sum().item())
    """
    script, report = trace(lab, cuda, text)
    assert (report.result.stdout, report["findings"]) == ("32640.0\n", [])
    pools = [
        pick(pool, "device", "peak_bytes", "live_bytes") for pool in report.pools("torch.cuda")
    ]
    assert pools == [(1, 1024, 1024), (2, 2048, 0)]
    (site,) = report.at("torch.cuda", script, "first")
    assert site["operator"].startswith("aten::")
    assert report.pool("cuda.pinned")["left_by_libraries"] == {"bytes": 4096, "blocks": 1}
    work = report.work("cuda", 1)
    assert work["copies_to_device"] == work["copies_to_host"] == {"count": 1, "bytes": 1024}
    assert ["at::native::" in kernel["name"] for kernel in work["kernels"]] == [True]
    assert [pick(each, "name", "count") for each in report.process["ranges"]] == [("forward", 1)]
