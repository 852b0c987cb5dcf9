"""Runs a launch's programs one after another, in place of the interpreter's own executor."""

from __future__ import annotations

import contextlib
import functools
import inspect
import itertools
import math
import operator
import sys
import threading
from collections.abc import Iterator
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
import triton
import triton.language as tl
from triton.runtime import interpreter

from . import language, offsets
from .accesses import Accesses, Sites
from .builder import Handle, overriding
from .engine import Checker
from .spins import Spinning
from .storages import Storages
from .targets import Targets

if TYPE_CHECKING:
    from .session import Session

_MOST_PROGRAMS = 1 << 32


class _Compiled:
    """What a launch returns. Programs ask it for its use of the device, and launch it again."""

    n_regs = 32
    n_spills = 0

    def __init__(self, function: Any, kwargs: dict[str, Any]) -> None:
        self._function = function
        self._kwargs = kwargs
        self.name = function.fn.__name__
        self.metadata = SimpleNamespace(
            name=self.name, shared=1024, num_warps=kwargs.get("num_warps", 4)
        )

    def _init_handles(self) -> None:
        pass

    def __getitem__(self, grid: Any) -> Any:
        function, kwargs = self._function, self._kwargs
        return lambda *args: function[grid](
            **{**kwargs, **dict(zip(function.arg_names, args, strict=False))}
        )


def _scalar(value: Any, annotation: Any) -> Any:
    """With the type that the compiler would give it."""
    kind = getattr(tl, str(annotation).removeprefix("tl.").replace("fp", "float"), None)
    if not isinstance(kind, tl.dtype) or kind.is_bf16():
        if isinstance(value, bool):
            kind = tl.int1
        elif isinstance(value, float):
            kind = tl.float32
        elif -(1 << 31) <= value < 1 << 31:
            kind = tl.int32
        else:
            kind = tl.int64 if value < 1 << 63 else tl.uint64
    return tl.tensor(Handle(np.array([value], interpreter._get_np_dtype(kind)), kind), kind)


def _convert(name: str, value: Any, targets: Targets, annotation: Any = None) -> Any:
    if "constexpr" in str(annotation):
        return value
    if isinstance(value, int | float):
        return _scalar(value, annotation)
    if isinstance(value, tuple):
        items = [_convert(f"{name}[{index}]", item, targets) for index, item in enumerate(value)]
        return type(value)(*items) if hasattr(value, "_fields") else tuple(items)
    converted = interpreter._implicit_cvt(value)
    if hasattr(value, "data_ptr"):
        tensor, handle = value, converted.handle
    elif hasattr(value, "block_shape") and converted is not value:
        tensor, handle = value.base, converted.handle.base
    else:
        return converted
    if isinstance(tensor, triton.TensorWrapper):
        tensor = tensor.base
    if not hasattr(tensor, "untyped_storage"):
        raise TypeError(f"`{name}` is a {type(tensor).__name__}, and only tensors can be checked")
    handle.data = np.array([targets.add_argument(name, tensor)], np.uint64)
    return converted


def _grid_of(grid: Any, arguments: dict[str, Any]) -> list[int]:
    sizes = [operator.index(size) for size in (grid(arguments) if callable(grid) else grid)]
    if (
        not 1 <= len(sizes) <= 3
        or min(sizes) < 0
        or math.prod(filter(None, sizes)) >= _MOST_PROGRAMS
    ):
        raise ValueError(f"cannot launch a grid of {tuple(sizes)} programs")
    return sizes + [1] * (3 - len(sizes))


def _first_cause(error: BaseException) -> BaseException:
    while isinstance(error, triton.InterpreterError) and error.__cause__ is not None:
        error = error.__cause__
    return error


class Launcher:
    def __init__(self, session: Session, storages: Storages) -> None:
        self._session = session
        self._storages = storages
        self._sites = Sites()
        # The interpreter has one builder for all threads.
        self._lock = threading.RLock()
        self._trial: str | None = None

        function_type = interpreter.InterpretedFunction
        function_type.run = lambda *args, **kwargs: self._run(args, kwargs)
        function_type.warmup = lambda *args, **kwargs: self._run(args, {**kwargs, "warmup": True})
        function_type.__getitem__ = lambda function, grid: functools.partial(
            function.run, grid=grid, warmup=False
        )

    @contextlib.contextmanager
    def trial(self, config: str) -> Iterator[None]:
        """Launches in it work on copies, and leave no trace but their findings."""
        with self._lock:
            self._trial = config
            try:
                yield
            finally:
                self._trial = None

    def _run(self, positional: tuple[Any, ...], kwargs: dict[str, Any]) -> _Compiled:
        function, *args = positional
        grid, is_warmup = kwargs.pop("grid"), kwargs.pop("warmup", False)
        if not is_warmup:
            for hook in getattr(function, "pre_run_hooks", ()):
                hook(*args, **kwargs)
            given = {name: value for name, value in kwargs.items() if name in function.arg_names}
            bound = inspect.signature(function.fn).bind(*args, **given)
            bound.apply_defaults()
            grid = _grid_of(grid, {**kwargs, **bound.arguments})
            with self._lock:
                self._check(function, bound.arguments, grid)
        # It must not keep tensors alive.
        return _Compiled(function, {k: v for k, v in kwargs.items() if not hasattr(v, "data_ptr")})

    def _check(self, function: Any, arguments: dict[str, Any], grid: list[int]) -> None:
        session, kernel = self._session, function.fn.__name__
        self._storages.launches += 1
        checker = Checker(session.engine, kernel, grid)
        targets = Targets(session.engine, self._storages, checker, self._trial is not None)
        why_not = "it was interrupted"
        try:
            with language.interpreted():
                annotations = function.fn.__annotations__
                arguments = {
                    name: _convert(name, value, targets, annotations.get(name))
                    for name, value in arguments.items()
                }
                program = language.program_of(function)
                why_not = self._run_programs(program, arguments, grid, checker, targets)
        except Exception as error:
            cause = _first_cause(error)
            why_not = f"the interpreter stopped with {type(cause).__name__}"
            if isinstance(cause, language.StaticAssertionError):
                why_not = "a static assertion rules it out"
            else:
                session.note(f"`{kernel}` was checked only until it raised {cause!r:.200}")
            raise triton.InterpreterError(repr(cause)) from error
        finally:
            is_whole = not why_not
            why_not = why_not if checker.tools else "no tool that checks accesses is on"
            checker.end(why_not)
            targets.finish(is_whole)
            session.on_launch(why_not)

    def _run_programs(
        self,
        program: Any,
        arguments: dict[str, Any],
        grid: list[int],
        checker: Checker,
        targets: Targets,
    ) -> str:
        """Returns why not all of it was checked, if so."""
        detail = f"autotuning tried it with {self._trial}" if self._trial else ""
        accesses = Accesses(
            checker, targets, self._sites, sys._getframe(), detail, self._session.on_finding
        )
        methods = accesses.methods()
        if targets.largest >= offsets.LARGE_BYTES:
            methods.update(offsets.methods())
        builder = interpreter.interpreter_builder
        builder.set_grid_dim(*grid)
        why_not = ""
        # Masked lanes compute with anything, and a device does not warn of that.
        with overriding(methods), contextlib.closing(accesses), np.errstate(all="ignore"):
            try:
                for number, (z, y, x) in enumerate(itertools.product(*map(range, reversed(grid)))):
                    builder.set_grid_idx(x, y, z)
                    accesses.start_program(number)
                    program(**arguments)
            except Spinning as spin:
                code, line = spin.stack[0]
                why_not = "a program waits for a later one"
                self._session.note(
                    f"`{program.__name__}` was not checked in full, and its results are wrong: "
                    f"at {code.co_filename}:{line} {why_not}, and they run one at a time"
                )
            finally:
                for code, line in accesses.first_drop[:1]:
                    self._session.note(
                        f"a bad access of `{program.__name__}` at {code.co_filename}:{line} was "
                        "dropped; run memcheck on that kernel to see why"
                    )
        return why_not
