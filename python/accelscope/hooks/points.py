"""Points that every server's hooks write in the same way."""

from __future__ import annotations

import time
from collections.abc import Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

from .. import _native
from .declaration import Watch

WAITING = "WAITING"

# Some clients can set the time that a server takes for a request's arrival.
_LONGEST_AGE_SECONDS = 600


class _Tokenizing(NamedTuple):
    ticks: int
    end_ns: int


_tokenizing: ContextVar[_Tokenizing | None] = ContextVar("accelscope_tokenizing", default=None)


def tokenize_without_id() -> Watch:
    """For work that is done before the request has an id. `arrive` writes the span."""
    start = _native.now()
    yield
    ticks = _native.now() - start
    _tokenizing.set(_Tokenizing(ticks, time.monotonic_ns()) if start and ticks > 0 else None)


def arrive(ids: Sequence[str], age_seconds: float | None, **attributes: Any) -> None:
    """The server first saw these requests `age_seconds` ago."""
    age_ns = 0
    if age_seconds is not None and 0 < age_seconds < _LONGEST_AGE_SECONDS:
        age_ns = int(age_seconds * 1e9)
    for id in ids:
        _native.instant("Request", "httpReq", id, {"earlierNs": age_ns or None, **attributes})
    tokenizing, now = _tokenizing.get(), _native.now()
    if tokenizing is None or now == 0:
        return
    earlier_ns = time.monotonic_ns() - tokenizing.end_ns
    # A task may inherit its context from an earlier request on the same connection.
    if earlier_ns < age_ns:
        details = {"earlierNs": earlier_ns}
        _native.span_since(now - tokenizing.ticks, "Request", "tokenize", ids, details)


def abort(ids: str | Sequence[str], reason: str) -> None:
    _native.instant("Request", "Abort", ids, {"reason": reason})


def token_counts(prompt: int | None, reply: int | None) -> dict[str, Any]:
    return {"recvTokenSize": prompt, "replyTokenSize": reply}


def finish(id: str, reason: str | None, counts: dict[str, Any]) -> None:
    _native.instant("Request", "Finish", id, {"finishReason": reason, **counts})


def end_last_step(start: int, id: str, counts: dict[str, Any]) -> None:
    """`start` is when the results of the request's last step began to be applied."""
    if counts["replyTokenSize"] > 1:
        _native.span_since(start, "Request", "DecodeEnd", id, counts)
    else:
        _native.instant("Request", "PrefillEnd", id, counts)


def hit_cache(id: str, cached: int, prompt: int) -> None:
    rate = cached / prompt if prompt else None
    details = {"hitRate": rate, "cachedTokens": cached, "promptTokens": prompt}
    _native.instant("HitCache", "HitCache", id, details)


def describe_batch(tokens: list[int] | None, prefilling: list[int]) -> dict[str, Any]:
    if all(prefilling):
        return {"batch_type": "prefill", "tokens": tokens}
    if not any(prefilling):
        return {"batch_type": "decode", "tokens": tokens}
    return {"batch_type": "mixed", "tokens": tokens, "prefilling": prefilling}


def release_kv(id: str, freed: int, cached: int, last: bool) -> None:
    details = {"freedTokens": freed, "cachedTokens": cached, "last": 1 if last else None}
    _native.instant("KVCache", "kvRelease", id, details)


class QueueGauge:
    """Writes the length of the waiting queue when it has changed."""

    def __init__(self) -> None:
        self._size = 0

    def set(self, size: int) -> None:
        if size != self._size:
            self._size = size
            _native.instant("Schedule", "Queue", None, {"QueueSize": size, "QueueName": WAITING})
