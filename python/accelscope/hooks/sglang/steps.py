"""Observers for running a batch and applying its results."""

from __future__ import annotations

from typing import Any

from ... import _native
from .. import points
from ..declaration import Watch
from . import batches
from .replica import Replica


class Steps:
    def __init__(self, replica: Replica) -> None:
        self._replica = replica

    def run(self, batch: Any) -> Watch:
        details = batches.describe(batch) | self._replica.place
        span = _native.span_begin("ModelExecute", "modelExec", batches.ids_in(batch), details)
        try:
            yield
        finally:
            _native.span_end(span, None, None)
            _native.step()

    def apply(self, batch: Any) -> Watch:
        if not self._replica.leads or not batch.reqs:
            return
        start = _native.now()
        kind = batches.type_of(batch)
        details = batches.describe(batch) if kind == "mixed" else {"batch_type": kind}
        span = _native.span_begin("ModelExecute", "postprocess", batches.ids_in(batch), details)
        try:
            # With overlap, a request that ended in the step before is in this one too.
            unfinished = [request for request in batch.reqs if not request.finished()]
            yield
        finally:
            _native.span_end(span, None, None)
        for request in unfinished:
            if request.finished():
                points.end_last_step(start, request.rid, batches.token_counts(request))

    def finish(self, reqs: Any) -> Watch:
        if not self._replica.leads:
            return
        ending = [each for each in reqs if each.finished() and not each.finished_output]
        if not ending:
            return
        yield
        for request in ending:
            # Output can be put off to a later call. An embedding has none to mark.
            if request.finished_output or not request.output_ids:
                reason = request.finished_reason.to_json()["type"]
                points.finish(request.rid, reason, batches.token_counts(request))
