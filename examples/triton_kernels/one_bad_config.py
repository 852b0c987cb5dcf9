"""The grid is right for only one of the configurations that autotuning may choose.

With `--fixed`, it is correct.
"""

import sys

import torch
import triton
import triton.language as tl

FIXED = "--fixed" in sys.argv


@triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128})], key=["n"])
@triton.jit
def negate(x, out, n, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + offsets, mask=offsets < n)
    tl.store(out + offsets, -values)  # @out-of-bounds


x = torch.arange(256.0, device="cuda")
out = torch.empty_like(x)
negate[lambda meta: (256 // (meta["BLOCK"] if FIXED else 64),)](x, out, 256)
torch.testing.assert_close(out, -x)
