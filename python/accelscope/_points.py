"""Spans, instants and counters.

`request` is an id, or a list of ids. An attribute is a number, a string or a list of those, and is
left out if it is None.
"""

from __future__ import annotations

from . import _native
from ._decorator import Function, timed


def _decorate(span: _native.Span, function: Function) -> Function:
    return timed(function, span.__copy__)


_native.Span.__call__ = _decorate  # type: ignore[method-assign, assignment]


def instant(
    name: str, /, *, domain: str = "", request: object = None, **attributes: object
) -> None:
    """Records that something happened to some requests."""
    _native.instant(domain, name, request, attributes)


def counter(name: str, value: float, /, *, domain: str = "") -> None:
    """Records the value that a quantity has from now on."""
    _native.counter(domain, name, value)
