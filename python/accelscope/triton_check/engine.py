"""The access checkers of src/check/access, through exports.cpp."""

from __future__ import annotations

import ctypes
import enum
import os
from collections.abc import Mapping, Sequence
from ctypes import c_bool, c_char_p, c_int64, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .stacks import Stack

TARGET_SHIFT = 50
WRAPPED_BIT = 1 << 63

_LIBRARY = "libaccelscope-check.so"
_FAILED = -1
NEEDS_TARGETS = -2

Layout = Sequence[int]
"""An offset, the bytes of an element, and each dimension's count and stride in bytes."""


class How(enum.IntEnum):
    READ = 0
    WRITE = 1
    ATOMIC_READ = 2
    ATOMIC_WRITE = 3
    ATOMIC_EXCHANGE = 4
    ATOMIC_UPDATE = 5
    # Added to those:
    ACQUIRES = 8
    RELEASES = 16
    IS_RESOLVED = 32


class Tools(enum.IntFlag):
    MEMCHECK = 1
    INITCHECK = 2
    RACECHECK = 4


_FUNCTIONS: dict[str, Sequence[Any]] = {
    "text": [c_char_p],
    "note": [None, c_char_p],
    "buffer": [c_void_p, c_uint64, c_uint64],
    "clone": [c_void_p, c_void_p],
    "delete": [None, c_void_p],
    "forget": [None, c_void_p, c_int64],
    "mark": [c_int64, c_void_p, c_void_p, c_uint64],
    "tools": [c_int64, c_char_p],
    "begin": [c_void_p, c_char_p, c_uint32, c_uint32, c_uint32],
    "end": [None, c_void_p, c_char_p],
    "target": [c_int64, *[c_void_p] * 3, c_bool, c_bool, c_char_p, c_void_p, c_uint64],
    "program": [c_int64, c_void_p, c_uint32],
    "check": [c_int64, c_void_p, *[c_uint32] * 4, *[c_char_p] * 3, c_void_p],
    "violation": [c_int64, c_void_p, c_uint64, c_void_p],
    "unwritten": [None, c_void_p, c_void_p],
    "report": [c_int64, c_void_p, c_uint64, c_bool, c_void_p, c_uint64, c_char_p, c_char_p],
}


class _Line(ctypes.Structure):
    _fields_ = (("role", c_char_p), ("file", c_char_p), ("function", c_char_p), ("line", c_uint64))


@dataclass(frozen=True)
class Finding:
    severity: str
    kind: str
    help: str
    message: str
    kernel: str
    detail: str
    places: Mapping[str, Stack]
    """By role. The access's own is ""."""


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _words(layout: Layout) -> tuple[Any, int]:
    return (c_uint64 * len(layout))(*layout), len(layout)


def _find_library() -> Path:
    package = Path(__file__).absolute().parent.parent
    # From the start-up hook's copy, a build tree, and an environment's site-packages.
    for way in ("../..", "../../lib/accelscope", "../../../../lib/accelscope"):
        library = Path(os.path.normpath(package / way), _LIBRARY)
        if library.exists():
            return library
    raise ImportError(f"{_LIBRARY} is not installed with {package}")


class Engine:
    def __init__(self) -> None:
        # A PyDLL keeps the GIL, which is the checkers' lock.
        library = ctypes.PyDLL(str(_find_library()))
        self.call: dict[str, Any] = {}
        for name, (result, *arguments) in _FUNCTIONS.items():
            function = self.call[name] = library["accelscope_access_" + name]
            function.restype, function.argtypes = result, arguments

    def text(self) -> str:
        return str(self.call["text"]().decode(errors="replace"))

    def must(self, name: str, *arguments: Any) -> int:
        result: int | None = self.call[name](*arguments)
        if result is None or result == _FAILED:
            raise RuntimeError(f"accelscope could not check the kernel: {self.text()}")
        return result

    def note(self, text: str) -> None:
        self.call["note"](_encode(text))


class Buffer:
    """A storage's bounds, and which of its bytes have been written."""

    def __init__(self, engine: Engine, base: int, size: int, like: Buffer | None = None) -> None:
        self.base, self.size, self.handle = base, size, 0
        self._engine = engine
        self.handle = (
            engine.must("clone", like.handle) if like else engine.must("buffer", base, size)
        )

    def __del__(self) -> None:
        self._engine.call["delete"](self.handle)

    def forget(self, fill: int | None) -> None:
        self._engine.call["forget"](self.handle, -1 if fill is None else fill)

    def mark(self, layout: Layout | None = None) -> None:
        self._engine.must("mark", self.handle, *_words(layout or (0, self.size)))


class Checker:
    """Of one launch."""

    def __init__(self, engine: Engine, kernel: str, grid: Sequence[int]) -> None:
        self._engine = engine
        self._kernel = kernel
        self.tools = Tools(engine.must("tools", _encode(kernel)))
        """Those that judge this launch. None if a filter leaves it out."""
        self._handle = engine.must("begin", _encode(kernel), *grid)

    def end(self, why_not: str) -> None:
        self._engine.call["end"](self._handle, _encode(why_not))

    def add_target(
        self, buffer: Buffer, contents: int, name: str, view: Layout, *, writable: bool, freed: bool
    ) -> int:
        """Returns what to add to an address in it to make a pointer."""
        arguments = buffer.handle, contents, writable, freed, _encode(name), *_words(view)
        return self._engine.must("target", self._handle, *arguments)

    def start_program(self, number: int) -> None:
        self._engine.must("program", self._handle, number)

    def check(self, *batch: int | bytes | None) -> int:
        """Takes and returns what `accelscope_access_check` does."""
        return self._engine.must("check", self._handle, *batch)

    def spare_place(self) -> int:
        """Where the lanes go that are masked or dropped. A program must be running."""
        place = c_uint64()
        self.check(0, How.READ, 1, 1, bytes(8), bytes(1), None, ctypes.addressof(place))
        return place.value

    def copy_unwritten(self, address: int) -> None:
        self._engine.call["unwritten"](self._handle, address)

    def violation(self, index: int) -> Sequence[int]:
        """Its target, its site, and the other site of a race or 0."""
        fields = (c_uint64 * 3)()
        self._engine.must("violation", self._handle, index, fields)
        return list(fields)

    def report(
        self, index: int, is_unused: bool, places: Mapping[str, Stack], pool: str, detail: str
    ) -> Finding | None:
        lines = [
            _Line(_encode(role), _encode(code.co_filename), _encode(code.co_name), line)
            for role, stack in places.items()
            for code, line in stack
        ]
        arguments = (_Line * len(lines))(*lines), len(lines), _encode(pool), _encode(detail)
        if not self._engine.must("report", self._handle, index, is_unused, *arguments):
            return None
        severity, kind, advice, message = self._engine.text().split("\n", 3)
        return Finding(severity, kind, advice, message, self._kernel, detail, places)
