"""Observers for a request's way through the engine's scheduler."""

from __future__ import annotations

from typing import Any

from ... import _native
from .. import points
from ..declaration import Watch
from . import batches


def receive(request: Any) -> Watch:
    _native.instant("Schedule", "recvReq", request.request_id, None)
    span = _native.span_begin("Schedule", "processReq", request.request_id, None)
    try:
        yield
    finally:
        _native.span_end(span, None, None)


def _waiting(scheduler: Any) -> int:
    return int(scheduler.get_request_counts()[1])


class Scheduling:
    def __init__(self) -> None:
        self._gauge = points.QueueGauge()
        self._queued: dict[str, bool] = {}
        """Whether each waits for the first time."""
        self._is_short_of_kv = False
        self._finished: list[tuple[str, dict[str, Any]]] | None = None
        """In the step whose results are being applied."""

    def enqueue(self, this: Any, request: Any) -> Watch:
        is_new = request.request_id not in this.requests
        yield
        if is_new:
            self._write_enqueue(this, request.request_id, is_first=True)

    def preempt(self, this: Any, request: Any) -> Watch:
        yield
        reason = "kv" if self._is_short_of_kv else "other"
        _native.instant("Schedule", "Retract", request.request_id, {"reason": reason})
        self._write_enqueue(this, request.request_id, is_first=False)

    def admit(self) -> Watch:
        if (yield) is None:
            self._is_short_of_kv = True

    def form_batch(self, this: Any) -> Watch:
        start = _native.now()
        output = yield
        scheduled, waiting = output.num_scheduled_tokens, _waiting(this)
        if scheduled:
            details = {
                **batches.describe(output),
                "maxBatchSize": this.max_num_running_reqs,
                "QueueSize": waiting,
                "blockedBy": self._find_obstacle(this, output) if waiting else None,
                "dp_rank": this.parallel_config.data_parallel_index,
            }
            ids = list(scheduled)
            _native.span_since(start, "Schedule", "batchFrameworkProcessing", ids, details)
            if self._queued:
                self._dequeue(this, scheduled)
        self._is_short_of_kv = False
        self._gauge.set(waiting)

    def apply(self, this: Any, scheduler_output: Any) -> Watch:
        ids = list(scheduler_output.num_scheduled_tokens)
        if not ids:
            return
        start = _native.now()
        details = batches.describe(scheduler_output)
        span = _native.span_begin("ModelExecute", "postprocess", ids, details)
        finished = self._finished = []
        try:
            yield
        finally:
            self._finished = None
            _native.span_end(span, None, None)
        for id, counts in finished:
            points.end_last_step(start, id, counts)
        # A worker in this process ends the step itself.
        if this.parallel_config.distributed_executor_backend not in ("uni", "external_launcher"):
            _native.step()

    def finish(self, this: Any, request: Any) -> Watch:
        yield
        id, reason = request.request_id, request.get_finished_reason()
        counts = points.token_counts(request.num_prompt_tokens, request.num_output_tokens)
        points.finish(id, None if reason is None else str(reason), counts)
        if self._finished is not None:
            self._finished.append((id, counts))
        if self._queued.pop(id, None) is not None:
            self._gauge.set(_waiting(this))

    def _write_enqueue(self, scheduler: Any, id: str, is_first: bool) -> None:
        self._queued[id] = is_first
        _native.instant("Schedule", "Enqueue", id, {"QueueName": points.WAITING})
        self._gauge.set(_waiting(scheduler))

    def _dequeue(self, scheduler: Any, scheduled: dict[str, int]) -> None:
        for id, tokens in scheduled.items():
            is_first = self._queued.pop(id, None)
            if is_first is not None:
                _native.instant("Schedule", "Dequeue", id, {"QueueName": points.WAITING})
            if is_first:
                request = scheduler.requests[id]
                points.hit_cache(
                    id, request.num_computed_tokens - tokens, request.num_prompt_tokens
                )

    def _find_obstacle(self, scheduler: Any, output: Any) -> str | None:
        if self._is_short_of_kv:
            return "kv"
        if len(scheduler.running) >= scheduler.max_num_running_reqs:
            return "batch-size"
        if output.total_num_scheduled_tokens >= scheduler.max_num_scheduled_tokens:
            return "token-budget"
        return None
