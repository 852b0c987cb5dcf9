"""Programs add to one total with a load and a store. In the interpreter the sum is right.

With `--fixed`, it is correct.
"""

import sys

import torch
import triton
import triton.language as tl

FIXED = "--fixed" in sys.argv


@triton.jit
def accumulate(x, total, FIXED: tl.constexpr):
    part = tl.sum(tl.load(x + tl.program_id(0) * 64 + tl.arange(0, 64)))
    if FIXED:
        tl.atomic_add(total, part)
    else:
        tl.store(total, tl.load(total) + part)  # @race


total = torch.zeros(1, device="cuda")
accumulate[(4,)](torch.ones(256, device="cuda"), total, FIXED=FIXED)
if FIXED:
    assert total.item() == 256
