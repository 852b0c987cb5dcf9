"""`export --to otlp`, to a file and to a receiver on loopback."""

import os
import socket
import ssl
import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from consumers import export, otlp_spans, sql
from dumps import refusal
from harness import Lab, check

# Neither a proxy nor the user's own collector may hear of a test.
CLEAN = {
    name: value
    for name, value in os.environ.items()
    if not name.lower().endswith("_proxy") and not name.startswith("OTEL_")
}


@contextmanager
def receiver(*answers, certificate=None):
    """Gives `answers`, each a status and a body, and then accepts everything."""
    answers, posts = list(answers), []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.body = self.rfile.read(int(self.headers["Content-Length"]))
            posts.append(self)
            status, body = answers.pop(0) if answers else (200, b"")
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}", posts
        finally:
            server.shutdown()
            thread.join()


def refused(trace, url, **variables):
    return refusal("export", trace, "--to", "otlp", "-o", url, env=CLEAN | variables)


def by_root(spans):
    """Each trace's other spans, by its root's request or name."""
    traces = defaultdict(list)
    for span in spans:
        assert (len(span.trace), len(span.id)) == (16, 8)
        traces[span.trace].append(span)
    assert len({span.id for span in spans}) == len(spans)
    found = {}
    for members in traces.values():
        (root,) = (span for span in members if not span.parent)
        members.remove(root)
        assert {span.parent for span in members} == {root.id}
        assert root.start == min(span.start for span in members)
        assert root.end == max(span.end for span in members)
        members.sort(key=lambda span: span.start)
        found[root.attributes.get("accelscope.request", root.name)] = members
    return found


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("large").resolve())
    text = 'int main(void) { for (int i = 0; i < 12000; ++i) accelscope_mark("m"); }'
    return lab.trace(lab.compile(text)).trace


def test_a_trace_for_each_request(served):
    traces = by_root(otlp_spans(export("otlp", served.trace).read_bytes()))
    front, worker = (process["pid"] for process in served["processes"])
    for request, tokens in (("a", 5), ("bb", 7)):
        spans = traces.pop(request)
        assert [(span.name, span.resource["process.pid"]) for span in spans] == [
            ("arrive", front),
            ("tokenize", front),
            *[("batch", worker)] * 3,
            ("reply", front),
        ]
        assert spans[2].attributes == {
            "accelscope.request": {"a": "a", "bb": "bb-0"}[request],
            "accelscope.batch_size": 2,
            "accelscope.domain": "Model",
            "thread.id": worker,
            "tokens": tokens,
            "share": 0.5,
        }
    batches = "SELECT start_ns, end_ns FROM spans WHERE name = 'batch'"
    assert [(span.start, span.end) for span in spans[2:5]] == sql(
        export("sqlite", served.trace), batches
    )
    ((label, rest),) = traces.items()
    assert f"pid {worker}" in label
    assert [span.name for span in rest] == ["step", "layer"] * 3 + ["served", "cut off"]


def test_links_in_a_chain_and_in_a_cycle(lab):
    script = lab.script("""
        from accelscope import instant, link
        for pair in ("cd", "ab", "bc", "xy", "yx", "ss"):
            link(*pair)
        for request in "abcdxys":
            instant(request, request=request)
    """)
    traces = by_root(otlp_spans(export("otlp", lab.trace_python(script).trace).read_bytes()))
    assert [span.name for span in traces["a"]] == list("abcd")
    assert sorted(span.name for spans in traces.values() for span in spans) == list("abcdsxy")


def test_names_stay_text(hostile):
    name = hostile.name
    spans = by_root(otlp_spans(export("otlp", hostile.trace).read_bytes()))[name]
    assert [(span.name, span.attributes[name]) for span in spans] == [(name, name)] * 2


def test_an_endpoint_gets_what_a_file_would(large):
    headers = {"OTEL_EXPORTER_OTLP_HEADERS": "Authorization=Bearer%20a=b, X-Team = ml"}
    with receiver((503, b"")) as (url, posts):
        export("otlp", large, output=url, env=CLEAN | headers)
    busy, *taken = posts
    assert busy.body == taken[0].body
    assert len(taken) > 1
    assert b"".join(post.body for post in taken) == export("otlp", large).read_bytes()
    assert len(otlp_spans(*(post.body for post in taken))) == 12001
    for post in posts:
        assert post.path == "/v1/traces"
        assert post.headers["Content-Type"] == "application/x-protobuf"
        assert (post.headers["Authorization"], post.headers["X-Team"]) == ("Bearer a=b", "ml")


def test_https_checks_the_certificate(served, tmp_path):
    certificate = tmp_path / "loopback.pem"
    make = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    names = ("-addext", "subjectAltName=IP:127.0.0.1")
    check(*make.split(), *names, "-keyout", certificate, "-out", certificate)
    with receiver(certificate=certificate) as (url, posts):
        assert "certificate" in refused(served.trace, url)
        assert posts == []
        trusting = CLEAN | {"OTEL_EXPORTER_OTLP_CERTIFICATE": str(certificate)}
        export("otlp", served.trace, output=url + "/own/path", env=trusting)
    assert [post.path for post in posts] == ["/own/path"]


PARTLY = ExportTraceServiceResponse(
    partial_success={"rejected_spans": 3, "error_message": "too old"}
).SerializeToString()


@pytest.mark.parametrize(
    ("answers", "reason"),
    [
        ([(200, PARTLY)], "it rejected 3 spans: too old"),
        ([(400, b"\x08\x03\x12\x03bad")], "HTTP status 400: bad"),
        ([(404, b"404 page \x1b[not found")], r"HTTP status 404: 404 page \x1b[not found"),
        ([(307, b"")], "HTTP status 307"),
        ([(200, b"<!doctype html>")], "a web page"),
        ([(200, b""), (401, b"")], "HTTP status 401; it had taken"),
    ],
)
def test_a_refusal_is_an_error(large, answers, reason):
    with receiver(*answers) as (url, posts):
        message = refused(large, url.replace("//", "//user:secret@") + "?key=secret")
    assert f"cannot send to {url}/v1/traces: " in message
    assert reason in message
    assert "secret" not in message
    assert len(posts) == len(answers)


def test_nothing_is_sent_unless_asked_and_whole(served, tmp_path):
    with receiver() as (url, posts):
        variables = CLEAN | {"OTEL_EXPORTER_OTLP_ENDPOINT": url}
        assert "--output is required" in refusal(
            "export", served.trace, "--to", "otlp", env=variables
        )
        export("otlp", served.trace, env=variables)
        refusal("export", served.trace, tmp_path / "absent", "--to", "otlp", "-o", url, env=CLEAN)
        assert "cannot be sent" in refusal("export", served.trace, "--to", "chrome", "-o", url)
        assert "HTTP port" in refused(served.trace, url.replace("http", "grpc"))
        assert "NAME=VALUE" in refused(served.trace, url, OTEL_EXPORTER_OTLP_HEADERS="a=b%0d%0ac")
    assert posts == []


def test_nobody_listens(served):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        assert "connect" in refused(served.trace, f"http://127.0.0.1:{deaf.getsockname()[1]}")
