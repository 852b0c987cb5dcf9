"""A block pointer's boundary check covers only one of its two axes. Triton 3.8 removed them.

With `--fixed`, it is correct.
"""

import sys

import torch
import triton
import triton.language as tl

FIXED = "--fixed" in sys.argv


@triton.jit
def row_sums(x, out, rows, columns, CHECKED: tl.constexpr):
    block = tl.make_block_ptr(x, (rows, columns), (columns, 1), (0, 0), (16, 16), (1, 0))
    tile = tl.load(block, boundary_check=CHECKED, padding_option="zero")  # @out-of-bounds
    tl.store(out + tl.arange(0, 16), tl.sum(tile, 1), mask=tl.arange(0, 16) < rows)


x = torch.arange(120.0, device="cuda").view(10, 12)
out = torch.empty(10, device="cuda")
row_sums[(1,)](x, out, 10, 12, CHECKED=(0, 1) if FIXED else (1,))
torch.testing.assert_close(out, x.sum(1))
