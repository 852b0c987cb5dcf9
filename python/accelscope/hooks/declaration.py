"""What a table of hooks is made of.

A hook watches each call through an observer: a generator function that runs up to its `yield`
before the call, and is sent the result after it. It has no way to change the arguments or the
result, or to skip the call. Its parameters are named after those of the hooked function that it
wants, with `this` for the first.
"""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any

from .versions import Versions

Watch = Generator[None, Any, None]
Observer = Callable[..., Watch]


class CallFailed(Exception):
    """Raised at an observer's `yield` when the call raised. The server's own error goes on."""

    def __init__(self, cancelled: bool) -> None:
        self.cancelled = cancelled


@dataclass(eq=False)
class Switch:
    """Hooks that would mislead without each other share one, and so go off together."""

    on: bool = True
    before_off: Callable[[], None] = lambda: None

    def turn_off(self) -> None:
        if self.on:
            self.on = False
            self.before_off()


@dataclass(frozen=True)
class Hook:
    symbol: str
    """`package.module:Class.function`. Each side may have `*` in it."""
    name: str
    """The points that it writes, with spaces between."""
    observer: Observer
    versions: Versions = Versions()  # noqa: RUF009
    each_item: bool = False
    """For a generator: the observer is sent each item, and closed after the last."""
    switch: Switch | None = None
    origin: str = ""
    """The file and line of a hook of the user's."""
    remark: str = ""
    """Goes into the report if the hook attaches."""

    @property
    def module(self) -> str:
        return self.symbol.partition(":")[0]

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]

    @property
    def path(self) -> list[str]:
        return self.symbol.partition(":")[2].split(".")

    def __str__(self) -> str:
        if self.origin:
            return f"the hook at {self.origin} ({self.symbol})"
        return f"the hook for {', '.join(self.name.split())} ({self.symbol})"


@dataclass(frozen=True)
class Server:
    package: str
    title: str
    tested: Sequence[str]
    hooks: Sequence[Hook]
