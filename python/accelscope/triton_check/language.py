"""What compiled Triton does and its interpreter does not, as far as real kernels rely on it."""

from __future__ import annotations

import builtins
import contextlib
import dataclasses
import functools
import importlib
import types
from collections.abc import Iterator
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime import interpreter

from . import bfloat16
from .builder import Handle

_patch_language = interpreter._patch_lang
_HOMES = {
    id(member): (module, name, member)
    for module in (tl.core, tl.math, tl)
    for name, member in vars(module).items()
    if tl.core.is_builtin(member) or name in ("range", "static_range")
}


class StaticAssertionError(AssertionError):
    pass


def _static_assert(condition: Any, msg: str = "") -> None:
    if not condition:
        raise StaticAssertionError(msg)


def _range(arg1: Any, arg2: Any = None, step: Any = None, *hints: Any, **named: Any) -> Any:
    """A compiled loop's variable is a scalar, as wide as the widest bound."""
    bounds = [0, arg1] if arg2 is None else [arg1, arg2]
    bounds.append(1 if step is None else step)
    values = range(*bounds)
    is_wide = max(abs(values.start), abs(values.stop)) > 1 << 31 or any(
        isinstance(bound, tl.tensor) and bound.dtype.primitive_bitwidth == 64 for bound in bounds
    )
    kind, numpy_kind = (tl.int64, np.int64) if is_wide else (tl.int32, np.int32)
    return (tl.tensor(Handle(np.array([value], numpy_kind), kind), kind) for value in values)


def _elementwise(plain: Any, name: str) -> Any:
    def choose(*args: Any, **kwargs: Any) -> Any:
        if not any(isinstance(each, tl.tensor) for each in args):
            return plain(*args, **kwargs)
        return functools.reduce(functools.partial(getattr(tl, name), **kwargs), args)

    return choose


_BUILTINS = {
    **vars(builtins),
    "range": _range,
    "min": _elementwise(min, "minimum"),
    "max": _elementwise(max, "maximum"),
}


def _patched(value: Any) -> Any:
    """The language is patched in its modules, which a name such as `exp = tl.exp` goes around."""
    return getattr(*_HOMES[id(value)][:2]) if id(value) in _HOMES else value


def program_of(function: Any) -> Any:
    """The Python function to call for a `triton.jit` one."""
    source = function.rewrite() if hasattr(function, "rewrite") else function.fn
    names = source.__globals__
    if str(names.get("__name__")).startswith("triton.language"):
        return source
    if function.fn.__closure__ and source is not function.fn:
        # The interpreter compiles the text again, which makes globals of its outer variables.
        cells = zip(function.fn.__code__.co_freevars, function.fn.__closure__, strict=True)
        names = {**names, **{name: cell.cell_contents for name, cell in cells}}
    if aliases := [name for name in source.__code__.co_names if id(names.get(name)) in _HOMES]:
        names = {**names, **{name: _patched(names[name]) for name in aliases}}
    closure = source.__closure__ and tuple(
        types.CellType(_patched(cell.cell_contents)) for cell in source.__closure__
    )

    # A function takes its built-ins from its globals when it is made, and only then.
    before, names["__builtins__"] = names.get("__builtins__", builtins), _BUILTINS
    try:
        program = types.FunctionType(
            source.__code__, names, source.__name__, source.__defaults__, closure
        )
    finally:
        names["__builtins__"] = before
    program.__kwdefaults__ = source.__kwdefaults__
    return program


def _call(function: Any, *args: Any, **kwargs: Any) -> Any:
    """Unlike the interpreter's, this does not patch the whole language again for each call."""
    return program_of(function)(*args, **kwargs)


@functools.cache
def _patches() -> list[tuple[Any, str, Any]]:
    """Finding what to patch takes longer than a small launch, so it is done once."""
    scopes = [_patch_language(types.SimpleNamespace(__globals__={"": m})) for m in (tl.core, tl)]
    patches: list[tuple[Any, str, Any]] = [
        # NumPy 2.4 no longer takes an array of one element for a number.
        (tl.tensor, "__index__", lambda scalar: int(scalar.handle.data.item())),
        (tl, "range", _range),
        (tl, "static_assert", _static_assert),
    ]
    # Before Triton 3.6 there is no scope, and the language stays patched.
    undone = [scope for scope in scopes if scope is not None]
    changes = dict.fromkeys((owner, name) for scope in undone for owner, name, _ in scope._changes)
    patches[:0] = [(owner, name, vars(owner)[name]) for owner, name in changes]
    for scope in reversed(undone):
        scope.restore()
    return patches


@contextlib.contextmanager
def interpreted() -> Iterator[None]:
    """Makes `triton.language` compute with NumPy."""
    patches = _patches()
    before = {(owner, name): vars(owner).get(name) for owner, name, _ in patches}
    for owner, name, value in patches:
        setattr(owner, name, value)
    try:
        yield
    finally:
        for (owner, name), value in before.items():
            if value is None:
                delattr(owner, name)
            else:
                setattr(owner, name, value)


def _descriptor_reduce(builder: Any, kind: Any, descriptor: Any, value: Any, offsets: Any) -> None:
    pointers, mask = descriptor.materialize_pointers(offsets)
    name, numbers = kind.name, value.data.dtype.kind
    if name == "ADD" and numbers == "f":
        name = "FADD"
    elif value.dtype.is_floating():
        raise NotImplementedError(f"a descriptor's atomic {name} of {value.dtype}")
    elif name in ("MIN", "MAX") and numbers == "u":
        name = "U" + name
    if isinstance(mask, np.ndarray):
        mask = Handle(mask, tl.int1)
    operation, order = (
        getattr(interpreter._ir.ATOMIC_OP, name),
        interpreter._ir.MEM_SEMANTIC.RELAXED,
    )
    builder.create_atomic_rmw(operation, pointers, value, mask, order, None)


def _check_both_ends(materialize: Any) -> Any:
    """Older interpreters' `boundary_check` forgets negative offsets."""

    def checked(block: Any, boundary_check: Any) -> Any:
        pointers, mask = materialize(block, boundary_check)
        for axis in boundary_check:
            before = max(0, -int(block.offsets[axis].data.item()))
            mask[(slice(None),) * axis + (slice(before),)] = False
        return pointers, mask

    return checked


def _typing_comparisons(compute: Any) -> Any:
    """The interpreter gives their result the operands' type, and then refuses it as a mask."""

    def computed(*args: Any) -> Any:
        result = compute(*args)
        if result.data.dtype.kind == "b":
            result.dtype = tl.int1
        return result

    return computed


def require_working_interpreter() -> None:
    """With NumPy 2, that of Triton 3.1 takes every element to have no bytes."""
    word = np.array([7], np.int32)
    address = np.array([word.ctypes.data], np.uint64)
    if interpreter._interpreter.load(address, np.ones(1, bool), word * 0, word.dtype)[0] != 7:
        raise RuntimeError(f"its interpreter does not work with NumPy {np.__version__}")


def complete() -> None:
    builder = interpreter.interpreter_builder
    interpreter.InterpretedFunction.__call__ = _call
    type(builder).binary_op = _typing_comparisons(type(builder).binary_op)
    # Without debugging on, these checks are computed and thrown away.
    if hasattr(builder.options, "sanitize_overflow"):
        builder.options = dataclasses.replace(builder.options, sanitize_overflow=False)
    if not hasattr(builder, "create_descriptor_reduce"):
        type(builder).create_descriptor_reduce = _descriptor_reduce
    if block := getattr(interpreter, "BlockPointerHandle", None):
        block.materialize_pointers = _check_both_ends(block.materialize_pointers)
    # The precision of a product is a matter of speed, and every product here is exact.
    precisions = (*builder.options.allowed_dot_input_precisions, "bf16x3", "bf16x6")
    builder.options = dataclasses.replace(builder.options, allowed_dot_input_precisions=precisions)

    # Launches do not overlap here, so there is nothing to wait for or to start early.
    with contextlib.suppress(ImportError):
        cuda = importlib.import_module("triton.language.extra.cuda")
        for module in (importlib.import_module(cuda.__name__ + ".gdc"), cuda):
            vars(module).update(gdc_wait=lambda: None, gdc_launch_dependents=lambda: None)
    bfloat16.install()
