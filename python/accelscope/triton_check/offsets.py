"""Follows 32-bit arithmetic that overflows, into the pointers that are made from it.

Overflow alone is no fault: hashes and random numbers rely on it. A value that overflowed keeps its
true value beside it, through sums, products and changes of shape, until it is added to a pointer.
"""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
from triton.runtime import interpreter

from .builder import Handle, original
from .engine import WRAPPED_BIT

# In a smaller storage no offset needs 32 bits, and one that wraps is out of bounds or meant to.
LARGE_BYTES = 1 << 31

_ARITHMETIC = ("create_add", "create_sub", "create_mul")
_RESHAPING = ("broadcast", "expand_dims", "reshape", "select", "splat", "trans")


def _has_overflowed(value: Any) -> bool:
    return isinstance(value, Handle) and "exact" in value.attr


def _widen(value: Any) -> Any:
    if not isinstance(value, Handle) or value.data.dtype.kind != "i":
        return value
    return Handle(value.attr.get("exact", value.data).astype(np.int64), interpreter.tl.int64)


def _follow(name: str, *args: Any) -> Any:
    create = original(name)
    result = create(*args)
    may_overflow = name in _ARITHMETIC and result.data.dtype == np.int32
    if may_overflow or (result.data.dtype.kind == "i" and any(map(_has_overflowed, args))):
        exact = create(*map(_widen, args)).data
        if (exact != result.data).any():
            result.attr["exact"] = exact
    return result


def _cast(value: Any, *args: Any) -> Any:
    result = original("create_int_cast")(value, *args)
    if _has_overflowed(value) and result.data.dtype in (np.int32, np.int64):
        result.attr["exact"] = value.attr["exact"]
    return result


def _add_to_pointer(pointers: Any, offsets: Any) -> Any:
    result = original("create_addptr")(pointers, offsets)
    if _has_overflowed(offsets):
        is_right = offsets.data == offsets.attr["exact"]
        result.data = np.where(is_right, result.data, result.data | np.uint64(WRAPPED_BIT))
    return result


def methods() -> dict[str, Any]:
    names = (*_ARITHMETIC, *("create_" + name for name in _RESHAPING))
    followed = {name: functools.partial(_follow, name) for name in names}
    return {**followed, "create_int_cast": _cast, "create_addptr": _add_to_pointer}
