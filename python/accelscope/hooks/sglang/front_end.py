"""Observers for the HTTP process and the detokenizer."""

from __future__ import annotations

import time
from contextvars import ContextVar
from typing import Any

from ... import _native
from .. import points
from ..declaration import CallFailed, Switch, Watch

_PROBE_PREFIX = "HEALTH_CHECK"


def _ids_of(obj: Any) -> list[str]:
    if isinstance(obj.rid, list):
        # With n > 1 the list is n times as long, and the rest of it is never used.
        return obj.rid[: getattr(obj, "batch_size", None)]
    return [] if obj.rid is None else [obj.rid]


class FrontEnd:
    def __init__(self) -> None:
        self._unanswered: dict[str, object] = {}
        """By id, the input whose failure would be that request's. An id may be used again."""
        self.sees_answers = Switch(before_off=self._unanswered.clear)
        self._sample: str | None = None
        self._template: ContextVar[points.EarlyWork | None] = ContextVar("template", default=None)

    def apply_template(self) -> Watch:
        work = points.EarlyWork()
        yield
        self._template.set(work.end())

    def arrive(self, obj: Any) -> Watch:
        ids = _ids_of(obj)
        if ids == [self._sample]:
            return
        try:
            yield
        except CallFailed:
            # Under its own id, the refusal would end the row of the request that has it.
            ids = [f"{id} (duplicate)" for id in ids]
            points.arrive(ids, None)
            points.abort(ids, "duplicate-id")
            return
        received = obj.received_time
        age = time.perf_counter() - received if isinstance(received, float) else None
        is_probe = all(str(id).startswith(_PROBE_PREFIX) for id in ids)
        # A task may inherit its context from an earlier request on the same connection.
        template = self._template.get()
        if template and (age is None or time.monotonic_ns() - template.end_ns > age * 1e9):
            template = None
        points.arrive(ids, age, template, probe=1 if is_probe else None)
        if self.sees_answers.on:
            self._unanswered.update(dict.fromkeys(ids, obj))

    def sample(self, this: Any) -> Watch:
        """With n > 1, each sample gets a new id, as does one more request that fills the cache."""
        parent = this.rid
        child = yield
        if isinstance(parent, str):
            self._sample = child
            self._unanswered.pop(parent, None)
            _native.link(parent, child)

    def serve(self, obj: Any) -> Watch:
        try:
            yield
        except CallFailed as failure:
            self._give_up(obj, failure)

    def cancel(self, rid: str) -> Watch:
        if self._unanswered.pop(rid, None) is not None:
            points.abort(rid, "client")
        yield

    def respond(self, obj: Any) -> Watch:
        id, stream = obj.rid, int(bool(getattr(obj, "stream", False)))
        self._unanswered[id] = obj
        reason = None
        while reason is None:
            try:
                chunk = (yield)["meta_info"]
            except CallFailed as failure:
                return self._give_up(obj, failure)
            ending = chunk.get("finish_reason")
            reason = ending["type"] if ending else None
            details = points.token_counts(
                chunk.get("prompt_tokens"), chunk.get("completion_tokens")
            )
            details.update(
                stream=stream, cachedTokens=chunk.get("cached_tokens"), finishReason=reason
            )
            _native.instant("Request", "httpRes", id, details)
        self._unanswered.pop(id, None)

    def _give_up(self, obj: Any, failure: CallFailed) -> None:
        for id in _ids_of(obj):
            if isinstance(id, str) and self._unanswered.get(id) is obj:
                del self._unanswered[id]
                points.abort(id, "client" if failure.cancelled else "rejected")


def tokenize_batch(obj: Any) -> Watch:
    span = _native.span_begin("Request", "tokenize", _ids_of(obj), None)
    try:
        yield
    finally:
        _native.span_end(span, None, None)


def detokenize(recv_obj: Any) -> Watch:
    if not recv_obj.rids:
        return
    span = _native.span_begin("Request", "detokenize", recv_obj.rids, None)
    try:
        yield
    finally:
        _native.span_end(span, None, None)
