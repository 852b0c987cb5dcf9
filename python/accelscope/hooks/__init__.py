"""Times the stages of a server, and the functions of `run --symbols`, from inside its processes."""

from __future__ import annotations

import functools
import os

from . import sglang, symbols_file, vllm
from .attaching import Attacher


@functools.cache
def install() -> None:
    """From now on, each declared function is hooked as its module is imported."""
    servers = [sglang.declare(), vllm.declare()]
    built_in = [hook for server in servers for hook in server.hooks]
    custom = symbols_file.declare(os.environ.get(symbols_file.VARIABLE, "[]"), built_in)
    Attacher(servers, custom).start()
