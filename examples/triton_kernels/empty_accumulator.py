"""Programs add to a total that nothing has set.

With `--fixed`, it is correct.
"""

import sys

import torch
import triton
import triton.language as tl

FIXED = "--fixed" in sys.argv


@triton.jit
def add_up(x, total):
    part = tl.sum(tl.load(x + tl.program_id(0) * 64 + tl.arange(0, 64)))
    tl.atomic_add(total, part)  # @uninitialized-read


x = torch.ones(256, device="cuda")
total = torch.empty(1, device="cuda")  # @allocated
if FIXED:
    total.zero_()
add_up[(4,)](x, total)
if FIXED:
    assert total.item() == 256
