"""Arithmetic on bfloat16, whose bits the interpreter would take for an integer's."""

from __future__ import annotations

from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime import interpreter

from .builder import Handle


def _is_bfloat(value: Any) -> bool:
    return isinstance(value, Handle) and value.dtype.scalar.is_bf16()


def widen(value: Any) -> Any:
    if not _is_bfloat(value):
        return value
    return Handle(
        np.asarray(value.data.astype(np.uint32) << np.uint32(16)).view(np.float32), tl.float32
    )


def narrow(numbers: Any) -> Any:
    """To the nearest, and to the even one of two."""
    numbers = np.asarray(numbers, np.float32)
    bits, shift = numbers.view(np.uint32), np.uint32(16)
    rounded = (bits + np.uint32(0x7FFF) + ((bits >> shift) & np.uint32(1))) >> shift
    return Handle(np.where(np.isnan(numbers), 0x7FFF, rounded).astype(np.uint16), tl.bfloat16)


def _through_float(compute: Any) -> Any:
    def computed(builder: Any, *args: Any) -> Any:
        # A selection's first operand is its condition, so it goes on moving bits.
        if not _is_bfloat(args[0]):
            return compute(builder, *args)
        result = compute(builder, *map(widen, args))
        return narrow(result.data) if result.data.dtype == np.float32 else result

    return computed


def _casting(cast: Any) -> Any:
    def converted(builder: Any, value: Any, kind: Any, *rounding: Any) -> Any:
        value = widen(value)
        if not kind.scalar.is_bf16() or any(
            getattr(each, "name", "") == "RTZ" for each in rounding
        ):
            is_done = value.data.dtype == np.float32 and kind.scalar.is_fp32()
            return value if is_done else cast(builder, value, kind, *rounding)
        if value.dtype.scalar.is_fp8():
            value = builder.create_fp_to_fp(value, tl.float32, None)
        return narrow(value.data)

    return converted


def _reducing(apply: Any) -> Any:
    def applied(operation: Any, inputs: Any) -> Any:
        if not isinstance(inputs, tl.tensor) or not _is_bfloat(inputs.handle):
            return apply(operation, inputs)
        result = apply(operation, inputs.to(tl.float32))
        return result.to(tl.bfloat16)

    return applied


def install() -> None:
    builder = interpreter.InterpreterBuilder
    for name in ("binary_op", "unary_op", "ternary_op", "create_fma"):
        setattr(builder, name, _through_float(getattr(builder, name)))
    for name in ("cast_impl", "create_fp_to_fp"):
        setattr(builder, name, _casting(getattr(builder, name)))
    dot = builder.create_dot
    builder.create_dot = lambda *args: dot(*map(widen, args))
    builder.get_bf16 = lambda self, value: narrow([value])
    reduction = interpreter.ReduceOps.__base__
    reduction.apply = _reducing(reduction.apply)
