"""Puts an observer around a function of any kind, so that its callers see no difference."""

from __future__ import annotations

import contextlib
import functools
import inspect
import sys
from collections.abc import AsyncGenerator, Awaitable, Callable, Generator
from typing import Any

from .. import _native
from .declaration import CallFailed, Hook, Switch, Watch

Function = Callable[..., Any]
Arguments = tuple[Any, ...]
Keywords = dict[str, Any]
Getter = Callable[[Arguments, Keywords], Any]


class Unfit(Exception):
    """The function is not what the hook was written for. The text goes into the report."""


def _getter(parameters: list[inspect.Parameter], name: str) -> Getter:
    names = [parameter.name for parameter in parameters]
    if name == "args" and name not in names:
        return lambda args, kwargs: args
    if name == "kwargs" and name not in names:
        return lambda args, kwargs: kwargs
    if name in ("this", "self") and name not in names and names:
        return lambda args, kwargs: args[0]
    if name not in names:
        raise Unfit(f"it has no parameter '{name}'")
    index = names.index(name)
    parameter = parameters[index]
    default = None if parameter.default is parameter.empty else parameter.default
    if parameter.kind is parameter.VAR_POSITIONAL:
        return lambda args, kwargs: args[index:]
    if parameter.kind is parameter.VAR_KEYWORD:
        return lambda args, kwargs: {key: kwargs[key] for key in kwargs if key not in names}
    if parameter.kind is parameter.KEYWORD_ONLY:
        return lambda args, kwargs: kwargs.get(name, default)
    return lambda args, kwargs: args[index] if index < len(args) else kwargs.get(name, default)


def _describe(error: Exception) -> str:
    # Other messages may quote a value, and so a prompt.
    if type(error) is AttributeError and error.name is not None:
        return f"AttributeError: {type(error.obj).__name__} has no attribute '{error.name}'"
    return type(error).__name__


class _Guard:
    """Runs a hook's observer, and keeps its exceptions from the program."""

    def __init__(self, hook: Hook, function: Function) -> None:
        self.hook = hook
        self.switch = hook.switch or Switch()
        wanted = getattr(hook.observer, "parameters", None)
        if wanted is None:
            wanted = inspect.signature(hook.observer).parameters
        parameters = list(inspect.signature(function).parameters.values())
        self.getters = [_getter(parameters, name) for name in wanted]

    def begin(self, args: Arguments, kwargs: Keywords) -> Watch | None:
        """None if the observer wants no more of this call."""
        if not self.switch.on:
            return None
        try:
            watch = self.hook.observer(*[get(args, kwargs) for get in self.getters])
            return None if next(watch, self) is self else watch
        except Exception as error:
            self._disable(error)
            return None

    def send(self, watch: Watch, value: object) -> None:
        try:
            watch.send(value)
        except StopIteration:
            pass
        except Exception as error:
            self._disable(error)

    def fail(self, watch: Watch, cause: BaseException) -> None:
        try:
            watch.throw(CallFailed(cancelled=not isinstance(cause, Exception)))
        except (StopIteration, CallFailed):
            pass
        except Exception as error:
            self._disable(error)

    def send_item(self, watch: Watch, item: object) -> None:
        if self.hook.each_item:
            self.send(watch, item)

    def end_items(self, watch: Watch, result: object) -> None:
        if not self.hook.each_item:
            return self.send(watch, result)
        try:
            watch.close()
        except Exception as error:
            self._disable(error)

    def _disable(self, error: Exception) -> None:
        if self.switch.on:
            _native.note(f"{self.hook} was disabled after it raised {_describe(error)}")
            with contextlib.suppress(Exception):
                self.switch.turn_off()


def _never() -> bool:
    return False


def _wrap_function(function: Function, guard: _Guard) -> Function:
    # A hook inside a compiled region would break its graph, so torch.compile must see none.
    compiler = sys.modules.get("torch.compiler") if guard.hook.origin else None
    is_compiling = getattr(compiler, "is_compiling", _never)

    def hooked(*args: Any, **kwargs: Any) -> Any:
        watch = None if is_compiling() else guard.begin(args, kwargs)
        if watch is None:
            return function(*args, **kwargs)
        try:
            result = function(*args, **kwargs)
        except BaseException as error:
            guard.fail(watch, error)
            raise
        guard.send(watch, result)
        return result

    return hooked


def _wrap_coroutine(function: Function, guard: _Guard) -> Function:
    async def hooked(*args: Any, **kwargs: Any) -> Any:
        watch = guard.begin(args, kwargs)
        if watch is None:
            return await function(*args, **kwargs)
        try:
            result = await function(*args, **kwargs)
        except BaseException as error:
            guard.fail(watch, error)
            raise
        guard.send(watch, result)
        return result

    return hooked


def _wrap_generator(function: Function, guard: _Guard) -> Function:
    def hooked(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        watch = guard.begin(args, kwargs)
        if watch is None:
            return (yield from function(*args, **kwargs))
        try:
            result = yield from function(*args, **kwargs)
        except BaseException as error:
            guard.fail(watch, error)
            raise
        guard.send(watch, result)
        return result

    return hooked


def _first_step(items: AsyncGenerator[Any, Any]) -> Awaitable[Any]:
    """Hides `items` from the event loop, which would close it at the same time as its wrapper."""
    hooks = sys.get_asyncgen_hooks()
    sys.set_asyncgen_hooks(None, lambda _: None)
    try:
        return items.asend(None)
    finally:
        sys.set_asyncgen_hooks(*hooks)


def _wrap_async_generator(function: Function, guard: _Guard) -> Function:
    async def hooked(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        items = function(*args, **kwargs)
        watch = guard.begin(args, kwargs)
        step = _first_step(items)
        try:
            while True:
                try:
                    item = await step
                except StopAsyncIteration:
                    break
                if watch is not None:
                    guard.send_item(watch, item)
                try:
                    step = items.asend((yield item))
                except GeneratorExit:
                    await items.aclose()
                    raise
                except BaseException as error:
                    step = items.athrow(error)
        except BaseException as error:
            if watch is not None:
                guard.fail(watch, error)
            raise
        finally:
            del step  # It may hold an error, whose traceback holds this frame.
        if watch is not None:
            guard.end_items(watch, None)

    return hooked


def wrap(target: Any, hook: Hook) -> Any:
    """What to put in the place of `target`, a member of a module or a class."""
    if type(target) in (staticmethod, classmethod):
        return type(target)(wrap(target.__func__, hook))
    if type(target) is property and target.fget is not None:
        return target.getter(wrap(target.fget, hook))
    if not inspect.isfunction(target):
        raise Unfit(f"it is of type {type(target).__name__}, not a Python function")
    if inspect.isasyncgenfunction(target):
        wrapper = _wrap_async_generator
    elif hook.each_item:
        raise Unfit("it is not an asynchronous generator")
    elif inspect.iscoroutinefunction(target):
        wrapper = _wrap_coroutine
    else:
        wrapper = _wrap_generator if inspect.isgeneratorfunction(target) else _wrap_function
    return functools.wraps(target)(wrapper(target, _Guard(hook, target)))
