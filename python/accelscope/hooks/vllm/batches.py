"""Reads vLLM's SchedulerOutput, which is all that a worker knows of a batch."""

from __future__ import annotations

from typing import Any

from .. import points


def describe(output: Any) -> dict[str, Any]:
    scheduled, drafts = output.num_scheduled_tokens, output.scheduled_spec_decode_tokens
    running = output.scheduled_cached_reqs
    replies = dict(zip(running.req_ids, running.num_output_tokens, strict=True))
    # A preempted request computes its prompt and its reply again.
    prefilling = [
        int(
            not replies.get(id)
            or id in running.resumed_req_ids
            or tokens > 1 + len(drafts.get(id, ()))
        )
        for id, tokens in scheduled.items()
    ]
    return points.describe_batch(list(scheduled.values()), prefilling)
