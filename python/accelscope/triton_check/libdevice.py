"""The vendors' math library, which the interpreter lacks, from NumPy."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime import interpreter

from .bfloat16 import narrow, widen
from .builder import Handle

_SAME = (
    "abs cbrt ceil copysign cos cosh exp exp2 expm1 floor fmod hypot isinf isnan ldexp log log10 "
    "log1p log2 nextafter rint signbit sin sinh sqrt tan tanh trunc"
)


def _round(x: Any) -> Any:
    return np.trunc(x + np.copysign(0.5, x.astype(np.float64)))


def _bits(count: Callable[[int, int], int]) -> Any:
    def counted(x: Any) -> Any:
        width = x.itemsize * 8
        return np.vectorize(lambda each: count(int(each) % (1 << width), width), [np.int32])(x)

    return counted


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(np, name) for name in _SAME.split()},
    **{"a" + name: getattr(np, "arc" + name) for name in ("cos", "sin", "tan", "tan2")},
    **{"a" + name: getattr(np, "arc" + name) for name in ("cosh", "sinh", "tanh")},
    **{name: np.vectorize(getattr(math, name), [np.float64]) for name in ("erf", "erfc")},
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "divide": np.divide,
    "pow": np.power,
    "nearbyint": np.rint,
    "finitef": np.isfinite,
    "isfinited": np.isfinite,
    "round": _round,
    "rcp": lambda x: 1 / x,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "exp10": lambda x: 10.0**x,
    "sinpi": lambda x: np.sin(np.pi * x.astype(np.float64)),
    "cospi": lambda x: np.cos(np.pi * x.astype(np.float64)),
    "saturatef": lambda x: np.clip(np.nan_to_num(x), 0, 1),
    "fma": lambda x, y, z: x.astype(np.float64) * y + z,
    "llrint": lambda x: np.rint(x).astype(np.int64),
    "llround": lambda x: _round(x).astype(np.int64),
    "float2int": lambda x: np.rint(x).astype(np.int32),
    "popc": _bits(lambda value, width: value.bit_count()),
    "clz": _bits(lambda value, width: width - value.bit_length()),
    "ffs": _bits(lambda value, width: (value & -value).bit_length()),
}
_INTEGERS = {"bool": tl.int1, "int32": tl.int32, "int64": tl.int64}


def _to_array(value: Any) -> Any:
    if isinstance(value, tl.tensor):
        return widen(value.handle).data
    value = getattr(value, "value", value)
    return np.array([value], np.float32 if isinstance(value, float) else np.int32)


def _interpreted(name: str) -> Any:
    compute = _FUNCTIONS.get(re.sub(r"^fast_(.*)f$|^(.*)_rn$", r"\1\2", name))

    def call(*args: Any) -> Any:
        if compute is None:
            raise NotImplementedError(f"libdevice.{name} cannot be interpreted")
        data = np.asarray(compute(*map(_to_array, args)))
        tensors = [each for each in args if isinstance(each, tl.tensor)]
        floats = (each.dtype for each in tensors if each.dtype.is_floating())
        kind = _INTEGERS.get(data.dtype.name) or next(floats, tl.float32)
        if kind.is_bf16():
            handle = narrow(data)
        else:
            handle = Handle(data.astype(interpreter._get_np_dtype(kind)), kind)
        is_block = any(each.type.is_block() for each in tensors)
        return tl.tensor(handle, tl.block_type(kind, list(data.shape)) if is_block else kind)

    return call


def install() -> None:
    for vendor in ("", "cuda.", "hip."):
        with contextlib.suppress(ImportError):
            module = importlib.import_module(f"triton.language.extra.{vendor}libdevice")
            for name, member in inspect.getmembers(module, inspect.isfunction):
                if member.__module__ == module.__name__:
                    setattr(module, name, _interpreted(name))
