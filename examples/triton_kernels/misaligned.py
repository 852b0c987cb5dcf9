"""Bytes are read as 32-bit words from an odd place.

With `--fixed`, it is correct.
"""

import sys

import torch
import triton
import triton.language as tl

FIXED = "--fixed" in sys.argv


@triton.jit
def read_words(packet, header_bytes, out):
    words = (packet + header_bytes).to(tl.pointer_type(tl.int32))
    tl.store(out + tl.arange(0, 4), tl.load(words + tl.arange(0, 4)))  # @misaligned


packet = torch.arange(32, dtype=torch.uint8, device="cuda")
out = torch.empty(4, dtype=torch.int32, device="cuda")
read_words[(1,)](packet, 4 if FIXED else 3, out)
if FIXED:
    assert torch.equal(out, packet[4:20].view(torch.int32))
