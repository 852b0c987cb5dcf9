"""Reads SGLang's batches and requests. Only members that live on the host are touched."""

from __future__ import annotations

from typing import Any

from .. import points


def ids_in(batch: Any) -> list[str]:
    return [request.rid for request in batch.reqs]


def type_of(batch: Any) -> str:
    mode = batch.forward_mode
    if mode.is_decode():
        return "decode"
    if mode.is_mixed():
        return "mixed"
    return "prefill" if mode.is_extend() else "unknown"


def describe(batch: Any) -> dict[str, Any]:
    kind = type_of(batch)
    if kind == "decode":
        is_plain = batch.spec_algorithm.is_none()
        return {"batch_type": kind, "tokens": [1] * len(batch.reqs) if is_plain else None}
    if kind == "unknown":
        return {"batch_type": kind}
    decoding = set(batch.decoding_reqs or ())
    prefilling = [int(request not in decoding) for request in batch.reqs]
    return points.describe_batch(list(batch.extend_lens), prefilling)


def token_counts(request: Any) -> dict[str, Any]:
    # With speculation, the last step may have gone past the end.
    reply = len(request.output_ids) if request.finished_len is None else request.finished_len
    return points.token_counts(len(request.origin_input_ids), reply)
