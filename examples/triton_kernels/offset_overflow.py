"""A row's offset is computed in 32 bits. In the last row it wraps around to the first.

With `--fixed`, it is correct.
"""

import sys

import torch
import triton
import triton.language as tl

FIXED = "--fixed" in sys.argv


@triton.jit
def number_rows(x, stride, FIXED: tl.constexpr):
    row = tl.program_id(0) * 4
    if FIXED:
        row = row.to(tl.int64)
    tl.store(x + row * stride, row + 1)  # @out-of-bounds


x = torch.empty(4 * 2**30 + 1, dtype=torch.int8, device="cuda")
number_rows[(2,)](x, 2**30, FIXED=FIXED)
if FIXED:
    assert (x[0], x[-1]) == (1, 5)
