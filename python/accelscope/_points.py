"""Spans, instants and counters.

`request` is an id, or a list of ids. An attribute is a number, a string or a list of those, and is
left out if it is None.
"""

from __future__ import annotations

from . import _native
from ._decorator import Function, timed


class Span(_native.Span):
    """span(name, /, *, domain="", request=None, **attributes)

    Times a stage of some requests: a `with` block, or each call of a decorated function.
    """

    __slots__ = ()

    def __call__(self, function: Function) -> Function:
        return timed(function, self.__copy__)


def instant(
    name: str, /, *, domain: str = "", request: object = None, **attributes: object
) -> None:
    """Records that something happened to some requests."""
    _native.instant(domain, name, request, attributes)


def counter(name: str, value: float, /, *, domain: str = "") -> None:
    """Records the value that a quantity has from now on."""
    _native.counter(domain, name, value)
