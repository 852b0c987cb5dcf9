"""Python stacks, without the frames of the interpreter and of this package."""

from __future__ import annotations

import sys
from types import CodeType, FrameType

Stack = tuple[tuple[CodeType, int], ...]
"""Code and line, innermost first."""

_MACHINERY = ("triton.runtime.", "triton.language.", "importlib.", "_frozen_importlib", __package__)


def module_of(frame: FrameType) -> str:
    return str(frame.f_globals.get("__name__"))


def is_pytorchs(module: str | None) -> bool:
    return str(module).partition(".")[0] in ("torch", "triton")


def is_internal(frame: FrameType) -> bool:
    """Whether that code must see tensors where they really are."""
    module = module_of(frame)
    return is_pytorchs(module) or module.startswith(__package__)


def is_library(frame: FrameType) -> bool:
    return is_internal(frame) or "-packages/" in frame.f_code.co_filename


def outside_caller() -> str:
    """The nearest module on the stack that is neither machinery nor ours."""
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and (module_of(frame) + ".").startswith(_MACHINERY):
        frame = frame.f_back
    return module_of(frame) if frame is not None else ""


def capture(until: FrameType | None = None) -> Stack:
    lines = []
    frame: FrameType | None = sys._getframe(1)
    while frame is not None and frame is not until:
        if not module_of(frame).startswith(_MACHINERY):
            lines.append((frame.f_code, frame.f_lineno or 0))
        frame = frame.f_back
    return tuple(lines)
