"""Records the pauses of Python's garbage collector."""

from __future__ import annotations

import functools
import gc
import time

from .. import _native

_SHORTEST_NS = 1_000_000


class _PauseTimer:
    def __init__(self) -> None:
        # Collections go on while the interpreter clears its modules, so no global is used later.
        self._now, self._span_since = _native.now, _native.span_since
        self._clock, self._shortest_ns = time.monotonic_ns, _SHORTEST_NS
        self._start = 0
        self._long_after_ns = 0

    def __call__(self, phase: str, info: dict[str, int]) -> None:
        if phase == "start":
            self._start, self._long_after_ns = self._now(), self._clock() + self._shortest_ns
        elif self._clock() >= self._long_after_ns:
            details = {"generation": info["generation"], "collected": info["collected"]}
            self._span_since(self._start, "Runtime", "gc", None, details)


@functools.cache
def record_gc_pauses() -> None:
    gc.callbacks.append(_PauseTimer())
