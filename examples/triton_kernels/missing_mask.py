"""The last program stores a whole block, though the tensor ends before that.

With `--fixed`, it is correct.
"""

import sys

import torch
import triton
import triton.language as tl

FIXED = "--fixed" in sys.argv


@triton.jit
def double(x, out, n, BLOCK: tl.constexpr, FIXED: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(x + offsets, mask=offsets < n)
    if FIXED:
        tl.store(out + offsets, 2 * values, mask=offsets < n)
    else:
        tl.store(out + offsets, 2 * values)  # @out-of-bounds


x = torch.arange(1000.0, device="cuda")
out = torch.empty_like(x)  # @allocated
double[(triton.cdiv(1000, 256),)](x, out, 1000, BLOCK=256, FIXED=FIXED)
torch.testing.assert_close(out, 2 * x)
