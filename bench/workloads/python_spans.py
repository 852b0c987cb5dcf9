"""Prints the nanoseconds of CPU time that one span takes, in accelscope and in OpenTelemetry."""

import json
import time
from collections.abc import Callable, Sequence
from statistics import median

from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExporter, SpanExportResult

import accelscope

REQUEST = "0123456789abcdef" * 2


class Discard(SpanExporter):
    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        return SpanExportResult.SUCCESS


provider = TracerProvider()
provider.add_span_processor(SimpleSpanProcessor(Discard()))
tracer = provider.get_tracer("Request")


def ours(count: int) -> None:
    for _ in range(count):
        with accelscope.span("tokenize"):
            pass


def ours_detailed(count: int) -> None:
    for number in range(count):
        with accelscope.span("tokenize", request=REQUEST, tokens=number, type="decode"):
            pass


def theirs(count: int) -> None:
    for _ in range(count):
        with tracer.start_as_current_span("tokenize"):
            pass


def theirs_detailed(count: int) -> None:
    for number in range(count):
        attributes: dict[str, str | int] = {"request": REQUEST, "tokens": number, "type": "decode"}
        with tracer.start_as_current_span("tokenize", attributes=attributes):
            pass


def cost(loop: Callable[[int], None], count: int) -> float:
    start = time.thread_time()
    loop(count)
    return (time.thread_time() - start) / count * 1e9


loops = {ours: 50_000, ours_detailed: 50_000, theirs: 2000, theirs_detailed: 2000}
turns = [{loop.__name__: cost(loop, count) for loop, count in loops.items()} for _ in range(15)]
print(json.dumps({name: median(turn[name] for turn in turns) for name in turns[0]}))
