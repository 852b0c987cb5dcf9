"""Observers for a request's way through the scheduler's queue."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

from ... import _native
from .. import points
from ..declaration import Watch
from . import batches
from .replica import Replica

_QUEUES = {"PREFILL": "PrefillBootstrap", "DECODE": "DecodePrealloc"}
_REFUSALS = {"NO_TOKEN": "kv", "OTHER": "token-budget"}
# Any other message may quote the request.
_ABORT_REASONS = {
    "The request queue is full.": "queue-full",
    "The request is aborted by a higher priority request.": "queue-full",
    "Request waiting timeout reached.": "timeout",
}


class Scheduling:
    def __init__(self, replica: Replica) -> None:
        self._replica = replica
        self._gauge = points.QueueGauge()
        self._queued: WeakKeyDictionary[Any, bool] = WeakKeyDictionary()
        """Whether each waits for the first time."""
        self._refusal: str | None = None
        """What has stopped admission since the last batch was formed."""
        self._blocked_by: str | None = None

    def receive(self) -> Watch:
        messages = yield
        if not messages or not self._replica.leads:
            return
        for message in messages:
            kind = type(message).__name__
            if "Tokenized" in kind:
                for request in message.batch if kind.startswith("Batch") else [message]:
                    _native.instant("Schedule", "recvReq", request.rid, None)

    def process(self, recv_req: Any) -> Watch:
        if not self._replica.leads:
            return
        span = _native.span_begin("Schedule", "processReq", recv_req.rid, None)
        try:
            yield
        finally:
            _native.span_end(span, None, None)

    def enqueue(self, this: Any, req: Any, is_retracted: bool) -> Watch:
        if not self._replica.leads:
            return
        if req.is_retracted:
            reason = "kv" if is_retracted else "other"
            _native.instant("Schedule", "Retract", req.rid, {"reason": reason})
        if is_retracted:
            self._refusal = "kv"
        self._queued[req] = not req.is_retracted
        yield
        if req in self._queued:
            name = _QUEUES.get(this.disaggregation_mode.name, points.WAITING)
            _native.instant("Schedule", "Enqueue", req.rid, {"QueueName": name})
        self._gauge.set(len(this.waiting_queue))

    def admit(self) -> Watch:
        verdict = yield
        self._refusal = _REFUSALS.get(verdict.name)

    def form_batch(self, this: Any) -> Watch:
        if not self._replica.leads:
            return
        start = _native.now()
        plan = yield
        batch, waiting = plan.batch_to_run, len(this.waiting_queue)
        if batch is not None and batch.reqs:
            kind = batches.type_of(batch)
            details = {
                **(batches.describe(batch) if kind == "mixed" else {"batch_type": kind}),
                "maxBatchSize": this.max_running_requests,
                "QueueSize": waiting,
                "blockedBy": self._find_obstacle(this, plan, waiting),
                "dp_rank": self._replica.place.get("dp_rank"),
            }
            ids = batches.ids_in(batch)
            _native.span_since(start, "Schedule", "batchFrameworkProcessing", ids, details)
            if self._queued:
                self._dequeue(batch, is_prefill=kind in ("prefill", "mixed"))
        self._gauge.set(waiting)

    def drop(self, output: Any, recv_obj: Any) -> Watch:
        """The scheduler tells the front end of a request that it ends outside any batch."""
        is_abort = type(output).__name__ == "AbortReq"
        if not is_abort or not self._replica.leads:
            return
        ending = output.finished_reason
        reason = _ABORT_REASONS.get(ending.get("message"), "rejected") if ending else "client"
        points.abort(output.rid, reason)
        is_request = hasattr(recv_obj, "output_ids")
        if is_request:
            self._queued.pop(recv_obj, None)
        points.finish(output.rid, "abort", batches.token_counts(recv_obj) if is_request else {})
        yield

    def _dequeue(self, batch: Any, is_prefill: bool) -> None:
        for index, request in enumerate(batch.reqs):
            is_first = self._queued.pop(request, None)
            if is_first is not None:
                _native.instant("Schedule", "Dequeue", request.rid, {"QueueName": points.WAITING})
            if is_first and is_prefill:
                prompt = len(request.origin_input_ids)
                points.hit_cache(request.rid, batch.prefix_lens[index], prompt)

    def _find_obstacle(self, scheduler: Any, plan: Any, waiting: int) -> str | None:
        """Once a batch is full, SGLang tries no more until a request ends: the reason stands."""
        refusal, self._refusal = self._refusal, None
        batch, running = plan.batch_to_run, plan.running_batch
        admitted = len(batch.reqs) + (0 if running is batch else len(running.reqs))
        if not waiting:
            self._blocked_by = None
        elif admitted >= scheduler.max_running_requests:
            self._blocked_by = "batch-size"
        elif refusal is not None:
            self._blocked_by = refusal
        elif batch.chunked_req is not None and running is not batch:
            self._blocked_by = "token-budget"
        return self._blocked_by
