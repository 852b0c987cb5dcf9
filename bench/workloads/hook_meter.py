"""As `sitecustomize`, adds up the CPU time inside the hooks in each process of a traced server.

A file in $HOOK_METER has two numbers for each: that sum, and the thread's CPU time in all.
"""

import importlib.util
import mmap
import os
import sys
import time
from collections.abc import Callable
from typing import Any


def meter(method: Callable[..., Any], totals: memoryview) -> Callable[..., Any]:
    def metered(*arguments: Any) -> Any:
        start = time.thread_time_ns()
        result = method(*arguments)
        totals[1] = end = time.thread_time_ns()
        totals[0] += end - start
        return result

    return metered


def main() -> None:
    importlib.util.find_spec("sglang")  # This loads the hooks.
    guard = sys.modules["_accelscope.hooks.wrapping"]._Guard
    with open(os.path.join(os.environ["HOOK_METER"], str(os.getpid())), "w+b") as file:
        file.truncate(16)
        totals = memoryview(mmap.mmap(file.fileno(), 16)).cast("q")
    guard.begin, guard.send = meter(guard.begin, totals), meter(guard.send, totals)


if "ACCELSCOPE_TRACE" in os.environ:
    main()
