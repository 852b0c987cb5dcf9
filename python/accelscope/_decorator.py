from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])


def timed(function: Function, fresh: Callable[[], AbstractContextManager[object]]) -> Function:
    """`function`, with each call inside a context of its own: calls on several threads or tasks end
    in any order."""
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise TypeError("a generator's call returns at once: use `with` inside it instead")

    def call(*args: Any, **kwargs: Any) -> Any:
        with fresh():
            return function(*args, **kwargs)

    async def call_coroutine(*args: Any, **kwargs: Any) -> Any:
        with fresh():
            return await function(*args, **kwargs)

    wrapper = call_coroutine if inspect.iscoroutinefunction(function) else call
    return cast(Function, functools.wraps(function)(wrapper))
