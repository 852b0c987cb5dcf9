"""Observers for the HTTP process, which also detokenizes."""

from __future__ import annotations

import time
from typing import Any

from ... import _native
from .. import points
from ..declaration import CallFailed, Watch

# Not all that is rendered becomes a request, so the oldest are dropped.
_MOST_RENDERED = 4096


def refuse(request_id: str) -> Watch:
    start = time.monotonic()
    try:
        yield
    except CallFailed as failure:
        if not failure.cancelled:
            points.arrive([request_id], time.monotonic() - start)
            points.abort(request_id, "rejected")


def abort() -> Watch:
    if ids := (yield):
        points.abort(ids, "client")


class FrontEnd:
    def __init__(self) -> None:
        self._chunks: list[tuple[str, dict[str, Any]]] | None = None
        """They reach their tasks only when the whole batch is detokenized."""
        self._rendered: dict[float, points.EarlyWork] = {}
        """By the arrival time that the renderer stamps on its prompts."""

    def render(self) -> Watch:
        work = points.EarlyWork()
        result = yield
        prompts = result[1] if isinstance(result, tuple) else result
        if prompts:
            self._rendered[prompts[0]["arrival_time"]] = work.end()
        if len(self._rendered) > _MOST_RENDERED:
            del self._rendered[next(iter(self._rendered))]

    def arrive(self, request: Any, request_index: int) -> Watch:
        """The engine knows a request, and each of its n samples, by an id of its own making."""
        given, arrival = request.external_req_id or request.request_id, request.arrival_time
        if request_index == 0:
            points.arrive([given], time.time() - arrival, self._rendered.get(arrival))
        if given != request.request_id:
            _native.link(given, request.request_id)
        yield

    def detokenize(self, engine_core_outputs: Any) -> Watch:
        if not engine_core_outputs:
            return
        ids = [output.request_id for output in engine_core_outputs]
        span = _native.span_begin("Request", "detokenize", ids, None)
        chunks = self._chunks = []
        try:
            yield
        finally:
            self._chunks = None
            _native.span_end(span, None, None)
        for id, details in chunks:
            _native.instant("Request", "httpRes", id, details)

    def respond(self, this: Any, finish_reason: Any) -> Watch:
        chunk = yield
        if chunk is None and finish_reason is None:
            return
        reply = this.detokenizer.num_output_tokens() if this.detokenizer else None
        details = points.token_counts(this.prompt_len, reply)
        details.update(
            stream=int(this.output_kind.name != "FINAL_ONLY"),
            cachedTokens=None if this.is_prefilling else this.num_cached_tokens,
            finishReason=None if finish_reason is None else str(finish_reason),
        )
        if self._chunks is None:
            _native.instant("Request", "httpRes", this.request_id, details)
        else:
            self._chunks.append((this.request_id, details))
