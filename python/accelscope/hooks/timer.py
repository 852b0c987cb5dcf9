"""The observer of a hook that is all data: one span for each call."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .. import _native
from .declaration import Hook, Watch
from .expressions import RESULT, Expression
from .versions import Versions


class Timer:
    """Attributes are read after the call. Requests are read before it, if they can be."""

    def __init__(
        self,
        domain: str,
        name: str,
        requests: Expression | None = None,
        attributes: Mapping[str, Expression] | None = None,
    ) -> None:
        self._domain = domain
        self._name = name
        self._attributes = dict(attributes or {})
        is_late = requests is not None and requests.root == RESULT
        self._early_requests = None if is_late else requests
        self._late_requests = requests if is_late else None
        roots = [each.root for each in (requests, *self._attributes.values()) if each is not None]
        self.parameters = [root for root in dict.fromkeys(roots) if root != RESULT]

    def __call__(self, *arguments: Any) -> Watch:
        values = dict(zip(self.parameters, arguments, strict=True))
        early, late = self._early_requests, self._late_requests
        requests = early.read(values[early.root]) if early else None
        span = _native.span_begin(self._domain, self._name, _ids(requests), None)
        requests = attributes = None
        try:
            values[RESULT] = yield
            requests = late.read(values[RESULT]) if late else None
            attributes = {
                name: each.read(values[each.root]) for name, each in self._attributes.items()
            }
        finally:
            _native.span_end(span, _ids(requests), attributes)


def _ids(requests: Any) -> Any:
    """Anything but an id would be recorded as its text, which may hold a prompt."""
    if requests is None or type(requests) is str:
        return requests
    is_many = isinstance(requests, list | tuple | set | frozenset | dict)
    ids = list(requests) if is_many else [requests]
    if not all(isinstance(id, str | int) or type(id).__name__ == "UUID" for id in ids):
        raise TypeError
    return ids


def timed(
    symbol: str,
    name: str,
    domain: str,
    requests: Expression | None = None,
    versions: Versions = Versions(),  # noqa: B008
    **attributes: Expression,
) -> Hook:
    return Hook(symbol, name, Timer(domain, name, requests, attributes), versions)
