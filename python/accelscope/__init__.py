"""Optional annotations for a program that runs under `accelscope run`, and `open` to read traces.

Outside `run` every annotation does nothing, so they can stay in the code.
"""

from __future__ import annotations

import functools
import inspect
import weakref
from importlib import import_module
from typing import TYPE_CHECKING, Any, SupportsIndex, cast

from . import _native
from ._decorator import Function, timed
from ._native import Span, is_recording, link, mark, span, start, step, stop
from ._points import counter, instant

if TYPE_CHECKING:
    from .reading import Error as Error
    from .reading import Report as Report
    from .reading import open as open
else:

    def __getattr__(name: str) -> Any:
        # A program that only annotates should not pay for importing what reads traces.
        if name not in ("Error", "Report", "open"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(".reading", __name__), name)


# `range` and `open` are left out, so that a star import does not hide the built-ins.
__all__ = [
    "Owner",
    "Pool",
    "Range",
    "Span",
    "Watch",
    "counter",
    "instant",
    "is_recording",
    "link",
    "mark",
    "owner",
    "set_owner",
    "span",
    "start",
    "step",
    "stop",
    "watch",
]


class Range:
    """Names a stretch of time: a `with` block, or each call of a decorated function."""

    __slots__ = ("_name", "_open")

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError('the name must be a str, as in @accelscope.range("load")')
        self._name = name
        self._open: list[int] = []

    def __enter__(self) -> Range:
        self._open.append(_native.range_begin(self._name))
        return self

    def __exit__(self, *exception: object) -> None:
        _native.range_end(self._open.pop())

    def __call__(self, function: Function) -> Function:
        return timed(function, lambda: Range(self._name))


range = Range


class Owner:
    """Labels what this thread allocates in a `with` block, or in each call of a decorated function.

    Labels nest, as "outer/inner".
    """

    __slots__ = ("_name", "_open")

    def __init__(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError('the name must be a str, as in @accelscope.owner("cache")')
        self._name = name
        self._open: list[int] = []

    def __enter__(self) -> Owner:
        self._open.append(_native.owner_begin(self._name))
        return self

    def __exit__(self, *exception: object) -> None:
        _native.owner_end(self._open.pop())

    def __call__(self, function: Function) -> Function:
        suspends = (
            inspect.isgeneratorfunction,
            inspect.isasyncgenfunction,
            inspect.iscoroutinefunction,
        )
        if any(test(function) for test in suspends):
            raise TypeError("a label would stay on while it is suspended: use `with` inside it")

        @functools.wraps(function)
        def labelled(*args: Any, **kwargs: Any) -> Any:
            with Owner(self._name):
                return function(*args, **kwargs)

        return cast(Function, labelled)


owner = Owner


def _address_of(data: Any) -> SupportsIndex:
    if hasattr(data, "data_ptr"):
        return cast(int, data.data_ptr())
    if hasattr(data, "__array_interface__"):
        return cast(int, data.__array_interface__["data"][0])
    if isinstance(data, SupportsIndex):
        return data
    raise TypeError(f"expected a tensor, an array or an address, not {type(data).__name__}")


def set_owner(data: object, name: str) -> None:
    """Labels the block behind a tensor, a NumPy array or an address, with all its views."""
    _native.set_owner(_address_of(data), name)


def _span_of_tensor(tensor: Any) -> tuple[int, int]:
    count = tensor.numel()
    last = sum(
        (size - 1) * stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True)
    )
    if count != 0 and last >= count:
        raise ValueError("this view has gaps: watch a contiguous part of it, or its base")
    return tensor.data_ptr(), (last + 1) * tensor.element_size() if count != 0 else 0


def _owner_of_array(array: Any) -> object | None:
    while hasattr(array.base, "flags"):
        array = array.base
    return cast(object, array) if array.flags.owndata else None


class Watch:
    """Reports each operator, kernel or copy that changes a tensor, a NumPy array, or the `size`
    bytes at an address. `device` says that such an address is in Ascend or CUDA memory.

    It lasts until `stop`, the end of a `with` block, or the memory's release, and keeps nothing
    alive. With `dump`, each version of the bytes is saved in the trace directory.
    """

    __slots__ = ("_end",)

    def __init__(
        self,
        data: Any,
        name: str = "",
        *,
        size: SupportsIndex | None = None,
        device: bool = False,
        dump: bool = False,
    ) -> None:
        is_tensor, is_array = hasattr(data, "data_ptr"), hasattr(data, "ctypes")
        owner = None
        if size is not None:
            if is_tensor or is_array:
                raise TypeError("size goes with an address: slice a tensor or an array instead")
            address = data
        elif is_tensor:
            address, size = _span_of_tensor(data)
            device = data.device.type != "cpu"
        elif is_array:
            if not data.flags.forc:
                raise ValueError("this view has gaps: watch a contiguous part of it, or its base")
            address, size, owner = _address_of(data), data.nbytes, _owner_of_array(data)
        else:
            raise TypeError("expected a tensor, a NumPy array, or an address with its size")
        handle = _native.watch_begin(address, size, name, device, dump)
        # NumPy reuses small buffers without freeing them. Any finalizer also runs at exit.
        self._end = (
            weakref.finalize(Watch if owner is None else owner, _native.watch_end, handle)
            if handle != 0
            else None
        )

    def stop(self) -> None:
        if self._end is not None:
            self._end()

    def __enter__(self) -> Watch:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


watch = Watch


class Pool:
    """Reports the blocks of an allocator of the program's own.

    The same name and device are always the same pool.
    """

    __slots__ = ("_device", "_handle", "_name")

    def __init__(self, name: str, device: int = 0) -> None:
        self._name = name
        self._device = device
        self._handle = _native.pool_open(name, device)

    def __reduce__(self) -> tuple[type[Pool], tuple[str, int]]:
        # A handle means nothing in a spawned process.
        return Pool, (self._name, self._device)

    def allocate(self, address: SupportsIndex, size: SupportsIndex) -> None:
        """Call this after the pool has handed the block out. `address` may be an offset."""
        _native.pool_allocate(self._handle, address, size)

    def free(self, address: SupportsIndex) -> None:
        """Call this before the pool can hand the block out again."""
        _native.pool_free(self._handle, address)
