"""A kernel takes the left half of a matrix for a contiguous tensor.

With `--fixed`, it is correct.
"""

import sys

import torch
import triton
import triton.language as tl

FIXED = "--fixed" in sys.argv


@triton.jit
def sum_rows(x, stride, out):
    row = tl.load(x + tl.program_id(0) * stride + tl.arange(0, 8))  # @undeclared-access
    tl.store(out + tl.program_id(0), tl.sum(row))


left = torch.arange(64.0, device="cuda").view(4, 16)[:, :8]
out = torch.empty(4, device="cuda")
sum_rows[(4,)](left, left.stride(0) if FIXED else left.size(1), out)
if FIXED:
    torch.testing.assert_close(out, left.sum(1))
