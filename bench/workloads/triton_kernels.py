"""Runs one round of each kernel for every line of input, and prints the CPU seconds of each."""

import json
import sys
import time

import torch
import triton
import triton.language as tl


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    mask = offsets < n
    tl.store(out + offsets, tl.load(x + offsets, mask) + tl.load(y + offsets, mask), mask)


@triton.jit
def softmax(x, out, columns, BLOCK: tl.constexpr):
    column = tl.arange(0, BLOCK)
    offsets = tl.program_id(0) * columns + column
    row = tl.load(x + offsets, column < columns, float("-inf"))
    row = tl.exp(row - tl.max(row, 0))
    tl.store(out + offsets, row / tl.sum(row, 0), column < columns)


@triton.jit
def matmul(a, b, out, n, BLOCK: tl.constexpr):
    """With `b` transposed, so that no two of its lanes are adjacent."""
    inner = tl.arange(0, BLOCK)
    rows = (tl.program_id(0) * BLOCK + inner)[:, None] * n
    columns = (tl.program_id(1) * BLOCK + inner)[None, :]
    left, right = a + rows + inner[None, :], b + columns * n + inner[:, None]
    total = tl.zeros([BLOCK, BLOCK], tl.float32)
    for _ in range(0, n, BLOCK):
        total += tl.dot(tl.load(left), tl.load(right))
        left += BLOCK
        right += BLOCK
    tl.store(out + rows + columns, total)


@triton.jit
def histogram(values, counts, BLOCK: tl.constexpr):
    tl.atomic_add(counts + tl.load(values + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)), 1)


def run_add(n, block):
    x, out = torch.ones(n), torch.empty(n)
    add[(triton.cdiv(n, block),)](x, x * 2, out, n, block)
    assert out.sum() == 3 * n


def run_softmax():
    x = torch.randn(64, 1000)
    out = torch.empty_like(x)
    softmax[(64,)](x, out, 1000, 1024)
    assert torch.allclose(out, x.softmax(1))


def run_matmul():
    a, out = torch.randn(384, 384), torch.empty(384, 384)
    matmul[(6, 6)](a, a, out, 384, 64)
    assert torch.allclose(out, a @ a.T, atol=1e-3)


def run_histogram():
    values, counts = torch.randint(4096, [1 << 18]), torch.zeros(4096, dtype=torch.int32)
    histogram[(256,)](values, counts, 1024)
    assert counts.sum() == len(values)


WORKLOADS = {
    "vector add": lambda: run_add(250_000, 1024),
    "vector add in blocks of 32,768": lambda: run_add(4_000_000, 32768),
    "softmax": run_softmax,
    "matrix product": run_matmul,
    "histogram by atomics": run_histogram,
    "launches of one program": lambda: [run_add(100, 128) for _ in range(40)],
}

torch.set_num_threads(1)
for _ in sys.stdin:
    seconds = {}
    for name, workload in WORKLOADS.items():
        start = time.process_time()
        workload()
        seconds[name] = time.process_time() - start
    print(json.dumps(seconds), flush=True)
