"""Healthy traffic, and what every server's report must say of it."""

from dataclasses import dataclass

from harness import COMMAND, Report, check, pick
from serving.servers import row_of

POINTS = [
    *("httpReq", "tokenize", "send_to_scheduler.dispatch", "recvReq", "processReq", "Enqueue"),
    *("Queue", "Dequeue", "HitCache", "batchFrameworkProcessing", "allocate", "modelExec"),
    *("preprocess", "forward", "sample", "postprocess", "DecodeEnd", "free", "detokenize"),
    "httpRes",
]


@dataclass
class Served:
    replies: list
    report: Report


def one_by_one(client):
    """Alone in their batches, so that rounding is the same in every run."""
    return [client.stream(f"alone-{n}", inputs=16 + n, outputs=24 + n) for n in range(3)]


def healthy(server):
    client = server.client
    replies = [
        *one_by_one(client),
        *client.burst("together", 4, inputs=32, outputs=32),
        client.stream("chat", chat=True),
        client.stream("chunked", inputs=300),
        client.ask("unstreamed", outputs=60),
        client.ask("one-token", outputs=1),
        client.ask("stop-string", outputs=60, stop=["1 secret"]),
    ]
    assert [reply.status for reply in replies] == [200] * len(replies)
    assert client.call("/health")[0] == 200
    return Served(replies, server.report())


def assert_all_points(server, report):
    assert len(POINTS) == 20
    assert {*POINTS, "PrefillEnd"} <= set(report["serving"]["points"])
    points = report["serving"]["points"]
    assert points["tokenize"] >= points["httpReq"]
    check(COMMAND, "report", server.trace, "--require-points", server.setup.name)


def assert_token_counts(served):
    ours = {
        reply.id: pick(row_of(served.report, reply.id), "input_tokens", "output_tokens")
        for reply in served.replies
    }
    theirs = {
        reply.id: pick(reply.usage, "prompt_tokens", "completion_tokens")
        for reply in served.replies
    }
    assert ours == theirs
