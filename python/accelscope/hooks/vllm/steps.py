"""Observers for a worker, which runs each step in two calls."""

from __future__ import annotations

import sys
from typing import Any

from ... import _native
from ..declaration import Watch
from . import batches

_WARM_UP = "vllm.v1.worker.gpu.warmup"


def _is_warming_up() -> bool:
    """At start-up, a worker runs batches of made-up requests through the same calls."""
    frame: Any = sys._getframe()
    while frame is not None and frame.f_globals.get("__name__") != _WARM_UP:
        frame = frame.f_back
    return frame is not None


class Steps:
    def __init__(self) -> None:
        self._place: dict[str, Any] = {}
        self._step: int | None = None
        self._forward_start = 0

    def execute(self, this: Any, scheduler_output: Any) -> Watch:
        self._end_step()
        ids = list(scheduler_output.num_scheduled_tokens)
        if not ids or (not self._place and _is_warming_up()):
            return
        if not self._place:
            self._place = {
                "rank": this.rank,
                "dp_rank": this.parallel_config.data_parallel_index,
                "device": this.device_config.device_type,
            }
        details = batches.describe(scheduler_output) | self._place
        self._step = _native.span_begin("ModelExecute", "modelExec", ids, details)
        is_sampled_later = False
        try:
            is_sampled_later = (yield) is None
        finally:
            if not is_sampled_later:
                self._end_step()

    def conclude(self) -> Watch:
        try:
            yield
        finally:
            self._end_step()

    def begin_forward(self) -> Watch:
        """The second model runner calls the model inline, as the last part of `execute_model`."""
        yield
        self._forward_start = _native.now()

    def end_forward(self) -> Watch:
        self._forward_start = 0
        yield
        _native.span_since(self._forward_start, "ModelExecute", "forward", None, None)

    def _end_step(self) -> None:
        if self._step is not None:
            _native.span_end(self._step, None, None)
            _native.step()
            self._step = None
