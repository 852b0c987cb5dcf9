"""A table of addresses outlives one of its tensors.

With `--fixed`, it is correct.
"""

import sys

import torch
import triton
import triton.language as tl

FIXED = "--fixed" in sys.argv


@triton.jit
def sum_each(table, out):
    source = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    values = tl.load(source + tl.arange(0, 64))  # @use-after-free
    tl.store(out + tl.program_id(0), tl.sum(values))


out = torch.empty(2, device="cuda")
first = torch.ones(64, device="cuda")
second = torch.full([64], 2.0, device="cuda")  # @allocated
table = torch.tensor([first.data_ptr(), second.data_ptr()], device="cuda")
if not FIXED:
    del second  # @freed
sum_each[(2,)](table, out)
if FIXED:
    assert out.tolist() == [64, 128]
