"""A kernel writes to a tensor that shares the memory of an immutable `bytes`.

With `--fixed`, it is correct.
"""

import sys

import torch
import triton
import triton.language as tl

FIXED = "--fixed" in sys.argv


@triton.jit
def to_upper(text):
    letters = text + tl.arange(0, 4)
    tl.store(letters, tl.load(letters) - 32)  # @permission


word = b"word"
text = torch.frombuffer(word, dtype=torch.uint8)  # @allocated
if FIXED:
    text = text.cuda()
to_upper[(1,)](text)
assert word.islower()
assert bytes(text.tolist()) == (b"WORD" if FIXED else word)
