"""Tells a program that waits for another. Programs run one by one, so it would wait for ever."""

from __future__ import annotations

import ast
import functools
import linecache
from typing import Any

from .stacks import Stack

_MOST_REPEATS = 200
_MOST_FLAGS = 1024
_MOST_REMEMBERED = 10_000


class Spinning(BaseException):
    """Not an `Exception`, which the interpreter would wrap."""

    def __init__(self, stack: Stack) -> None:
        self.stack = stack


@functools.cache
def _while_loops(file: str) -> list[range] | None:
    try:
        tree = ast.parse("".join(linecache.getlines(file)))
    except SyntaxError:
        return None
    loops = (node for node in ast.walk(tree) if isinstance(node, ast.While))
    return [range(loop.lineno, (loop.end_lineno or 0) + 1) for loop in loops] if tree.body else None


def _may_loop_for_ever(stack: Stack) -> bool:
    for code, line in stack:
        loops = _while_loops(code.co_filename)
        if loops is None or any(line in loop for loop in loops):
            return True
    return False


class SpinWatch:
    """Counts the accesses in a row that repeat an earlier one, with the same values."""

    def __init__(self) -> None:
        self._values: dict[int, int] = {}
        self._repeats = 0

    def see(self, stack: Stack, pointers: bytes, values: Any, may_poll: bool) -> None:
        if values.size > _MOST_FLAGS or len(self._values) > _MOST_REMEMBERED:
            self._values.clear()
            self._repeats = 0
            return
        access, seen = hash((stack, pointers)), hash(values.tobytes())
        if self._values.get(access) != seen:
            self._values[access] = seen
            self._repeats = 0
            return
        self._repeats += 1
        # A loop that computes may read a constant each time round, so it gets much longer.
        most = _MOST_REPEATS if may_poll else 100 * _MOST_REPEATS
        if self._repeats >= most and _may_loop_for_ever(stack):
            raise Spinning(stack)
