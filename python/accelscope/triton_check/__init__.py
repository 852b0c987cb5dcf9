"""Runs Triton kernels in Triton's interpreter, and has every access checked.

Importing this loads neither Triton nor PyTorch.
"""

from __future__ import annotations

import os
import sys

from .session import Session

# The start-up hook and the pytest option may each have a copy of this package.
_RUNNING = "_accelscope_triton_check"

session: Session | None = None


def running() -> Session | None:
    found: Session | None = getattr(sys.modules.get(_RUNNING), "session", None)
    return found


def install(mode: str | None = None) -> Session:
    """Must come before Triton is imported. `mode` is that of `check --triton`."""
    global session
    session = running() or Session(mode or os.environ.get("ACCELSCOPE_CHECK_TRITON") or "auto")
    sys.modules[_RUNNING] = sys.modules[__name__]
    return session
