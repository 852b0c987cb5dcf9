"""Points that every server's hooks write in the same way."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from .. import _native

WAITING = "WAITING"

# Some clients can set the time that a server takes for a request's arrival.
_LONGEST_AGE_SECONDS = 600


class EarlyWork:
    """Times what a server does before a request has an id. `arrive` writes it afterwards."""

    def __init__(self) -> None:
        self._start = _native.now()
        self.ticks = 0
        self.end_ns = 0

    def end(self) -> EarlyWork:
        self.ticks = _native.now() - self._start if self._start else 0
        self.end_ns = time.monotonic_ns()
        return self


def arrive(
    ids: Sequence[str],
    age_seconds: float | None,
    tokenizing: EarlyWork | None = None,
    **attributes: Any,
) -> None:
    """The server first saw these requests `age_seconds` ago."""
    age_ns = None
    if age_seconds is not None and 0 < age_seconds < _LONGEST_AGE_SECONDS:
        age_ns = int(age_seconds * 1e9)
    for id in ids:
        _native.instant("Request", "httpReq", id, {"earlierNs": age_ns, **attributes})
    now = _native.now()
    if tokenizing is not None and 0 < tokenizing.ticks < now:
        details = {"earlierNs": time.monotonic_ns() - tokenizing.end_ns}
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
