"""A tensor descriptor is given the padded shape, and not the real one. Needs Triton 3.4.

With `--fixed`, it is correct.
"""

import sys

import torch
import triton
import triton.language as tl

FIXED = "--fixed" in sys.argv


@triton.jit
def clear(x, rows):
    tiles = tl.make_tensor_descriptor(x, [rows, 16], [16, 1], [16, 16])
    tiles.store([tl.program_id(0) * 16, 0], tl.zeros([16, 16], tl.float32))  # @out-of-bounds


triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device="cuda"))
x = torch.ones(24, 16, device="cuda")
clear[(2,)](x, 24 if FIXED else 32)
assert not x.any()
