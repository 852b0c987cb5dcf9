"""One server of each kind is started once, and then put through everything that can go wrong.

The tests of one server share its trace, so each looks only at its own requests. They do not depend
on their order, except that the healthy traffic comes first, and where a comment says so.
"""

import re
import time
from statistics import median

import pytest

from harness import COMMAND, accelscope, check, pick, wait_until
from serving import random_model, traffic
from serving.page import assert_page_agrees
from serving.servers import (
    NEWEST_SGLANG,
    SGLANG,
    VLLM,
    Server,
    row_of,
    rows_of,
    trace_bytes,
)

full = pytest.mark.full
SETUPS = [SGLANG, pytest.param(NEWEST_SGLANG, marks=full), pytest.param(VLLM, marks=full)]


@pytest.fixture(scope="module", params=SETUPS, ids=str)
def setup(request):
    return request.param


@pytest.fixture(scope="module")
def started(setup, tmp_path_factory):
    with Server(setup, tmp_path_factory.mktemp("server")) as server:
        yield server, traffic.healthy(server)


@pytest.fixture
def healthy(started):
    return started[1]


@pytest.fixture
def server(started):
    assert started[0].process.poll() is None, started[0].log.read_text()[-6000:]
    return started[0]


def finding_about(report, kind, name):
    """Of the findings of that kind, the one that names these requests."""
    findings = [each for each in report["findings"] if each["kind"] == kind]
    (finding,) = (each for each in findings if any(name in id for id in each["requests"]))
    return finding


def retraction_reasons(*rows):
    return {wait["reason"] for row in rows for wait in row["waits"] if wait["phase"] == "retracted"}


def test_all_twenty_points_occur(server, healthy):
    traffic.assert_all_points(server, healthy.report)


def test_every_hook_attaches_in_every_process(setup, healthy):
    assert "the hook" not in healthy.report.notes
    parts = [part for each in healthy.report["processes"] for part in each["attached"]]
    ours = [pick(part, "version", "lacks") for part in parts if part["name"] == setup.name]
    assert len(ours) >= 3
    assert ours == [(setup.version, [])] * len(ours)


def test_token_counts_equal_the_responses(healthy):
    traffic.assert_token_counts(healthy)


def test_a_healthy_run_gives_no_finding(healthy):
    assert healthy.report["findings"] == []


def test_phases_add_up(healthy):
    for reply in healthy.replies:
        row = row_of(healthy.report, reply.id)
        phases = [value for value in row["phases_ms"].values() if value is not None]
        assert sum(phases) == pytest.approx(row["e2e_ms"], abs=0.05)
        assert min(phases) >= 0


def test_a_repeated_prompt_hits_the_cache(server):
    first, second = (server.client.stream(id, 100, seed="shared") for id in ("miss", "hit"))
    report = server.report()
    assert first.text == second.text
    assert row_of(report, "miss")["cache_hit_rate"] < 0.05
    assert row_of(report, "hit")["cache_hit_rate"] > 0.9


def test_times_agree_with_the_client(server):
    replies = [server.client.stream(f"slow-model-{n}", outputs=3, chat=n % 2) for n in range(7)]
    report = server.report()
    for key in ("ttft_ms", "e2e_ms"):
        ours = median(row_of(report, reply.id)[key] for reply in replies)
        theirs = median(getattr(reply, key) for reply in replies)
        assert ours == pytest.approx(theirs, rel=0.05, abs=5)


def test_an_idle_server_writes_nothing(server):
    def events():
        return sum(process["events"] for process in server.report()["processes"])

    def stays_still():
        before = events()
        time.sleep(3)
        return events() == before

    wait_until(stays_still)


def test_queueing_is_named(server):
    server.client.burst("crowd", 64, inputs=8, outputs=24)
    report = server.report()
    finding = finding_about(report, "queueing", "crowd")
    assert {"sglang": "--max-running-requests", "vllm": "--max-num-seqs"}[
        server.setup.name
    ] in finding["help"]
    shortages = [each for each in report["findings"] if each["kind"] == "kv-shortage"]
    assert not any("crowd" in id for each in shortages for id in each["requests"])


def test_the_page_agrees_with_the_report(server, browser, tmp_path):
    assert_page_agrees(browser, server.trace, tmp_path)


def test_kv_shortage_is_named(server):
    # With ignore_eos, a server knows how long each will get, and need never retract one.
    replies = server.client.burst("large", 8, inputs=96, outputs=160, ignore_eos=False)
    report = server.report()
    assert finding_about(report, "kv-shortage", "large")["window"]
    assert report["serving"]["points"]["Retract"] > 0
    rows = [row_of(report, reply.id) for reply in replies]
    assert {row["output_tokens"] for row in rows} == {160}
    assert retraction_reasons(*rows) == {"kv"}
    leaks = [each for each in report["findings"] if each["kind"] == "kv-leak"]
    assert not any("large" in id for each in leaks for id in each["requests"])


# vLLM refuses this once a block has leaked.
def test_a_retraction_on_command_is_no_shortage(server):
    chunks = server.client.open("slow-model-retracted", outputs=12)
    next(chunks)
    for path, body in server.setup.retract_all:
        assert server.client.call(path, body)[0] == 200
    list(chunks)
    report = server.report()
    row = row_of(report, "slow-model-retracted")
    assert pick(row, "retractions", "output_tokens") == (1, 12)
    assert retraction_reasons(row) == {"admission"}
    accused = [each for each in report["findings"] if each["kind"] in ("kv-shortage", "kv-leak")]
    assert not any(row["id"] in each["requests"] for each in accused)


def test_a_gc_pause_is_named(server):
    server.client.stream("gc-pause", outputs=35)
    assert finding_about(server.report(), "gc-pause", "gc-pause")["window"]


def test_a_slow_sampler_is_named(server):
    server.client.stream("slow-sampler", outputs=24)
    report = server.report()
    (finding,) = (each for each in report["findings"] if each["kind"] == "slow-sampler")
    assert finding["evidence"]["median_sampling_ms"] >= 150
    window, row = finding["window"], row_of(report, "slow-sampler")
    assert window["begin_ms"] < row["end_ms"]
    assert row["begin_ms"] < window["end_ms"]


def test_a_kv_leak_names_its_request(server):
    for id in ("innocent", "kv-leak", "kv-connector", "blameless"):
        server.client.stream(id, inputs=64, outputs=32)
    report = server.report()
    (leak,) = (each for each in report["findings"] if each["kind"] == "kv-leak")
    assert leak["requests"] == [row_of(report, "kv-leak")["id"]]
    # The last token needs no slot, unless the next step was scheduled before it was known.
    assert leak["bytes"] / random_model.KV_BYTES_PER_TOKEN in (94, 95, 96)


def test_a_client_that_disconnects_gets_a_partial_row(server):
    chunks = server.client.open("slow-model-gone", outputs=12)
    next(chunks)
    chunks.close()
    wait_until(lambda: row_of(server.report(), "slow-model-gone")["status"] == "aborted")
    server.client.stream("after-gone", outputs=12)
    row = row_of(server.report(), "slow-model-gone")
    assert pick(row, "status", "input_tokens") == ("aborted", 12)
    assert row["ttft_ms"] >= 400


def test_a_duplicate_id_does_not_spoil_the_first_request(server):
    chunks = server.client.open("slow-model-twin", inputs=10, outputs=6)
    next(chunks)
    twin = server.client.ask("slow-model-twin", inputs=20, outputs=2)
    list(chunks)
    server.client.stream("slow-model-twin", inputs=30, outputs=2)
    report = server.report()
    rows = rows_of(report, "slow-model-twin")
    served = [(10, 6), (20, 2), (30, 2)] if twin.status == 200 else [(10, 6), (30, 2)]
    assert sorted(pick(row, "input_tokens", "output_tokens") for row in rows) == served
    if twin.status != 200:
        refused = row_of(report, "slow-model-twin (duplicate)")
        assert pick(refused, "status", "ttft_ms") == ("aborted", None)


def test_each_of_several_samples_gets_a_row(server):
    before = {row["id"] for row in server.report()["serving"]["requests"]}
    server.client.ask("samples", inputs=13, outputs=5, n=3, temperature=1)
    rows = [row for row in server.report()["serving"]["requests"] if row["id"] not in before]
    samples = [row for row in rows if row["output_tokens"] == 5]
    assert [row["input_tokens"] for row in samples] == [13] * 3
    assert all(row["e2e_ms"] for row in rows)
    # SGLang makes one more, to put the prompt in the cache.
    assert len(rows) == {"sglang": 4, "vllm": 3}[server.setup.name]
    assert {pick(row, "status", "parent_id") for row in rows} == {
        ("finished", rows[0]["parent_id"])
    }
    assert "samples" in rows[0]["parent_id"]


def test_a_health_check_that_a_busy_server_drops_gets_no_row(server):
    before = {row["id"] for row in server.report()["serving"]["requests"]}
    chunks = server.client.open("slow-model-busy", outputs=8)
    next(chunks)
    assert server.client.call("/health")[0] == 200
    list(chunks)
    report = server.report()
    rows = [row for row in report["serving"]["requests"] if row["id"] not in before]
    assert rows == [row_of(report, "slow-model-busy")]
    assert not any("HEALTH" in str(each) for each in report["findings"])


def test_requests_cut_by_stop_and_start_get_partial_rows(server):
    cut_at_end = server.client.open("slow-model-tail", outputs=8)
    next(cut_at_end)
    check(COMMAND, "ctl", server.trace, "stop")
    try:
        list(cut_at_end)
        server.client.stream("unseen")
        cut_at_start = server.client.open("slow-model-head", outputs=12)
        next(cut_at_start)
    finally:
        check(COMMAND, "ctl", server.trace, "start")
    list(cut_at_start)
    report = server.report()
    tail, head = row_of(report, "slow-model-tail"), row_of(report, "slow-model-head")
    assert rows_of(report, "unseen") == []
    assert tail["ttft_ms"] >= 400
    assert tail["e2e_ms"] is None
    assert pick(head, "ttft_ms", "e2e_ms", "output_tokens") == (None, None, 12)
    leaks = [each for each in report["findings"] if each["kind"] == "kv-leak"]
    assert not any("slow-model" in id for each in leaks for id in each["requests"])


def test_a_live_report_shows_a_running_request(server):
    chunks = server.client.open("slow-model-live", outputs=40)
    next(chunks)
    row = row_of(server.report(), "slow-model-live")
    shown = accelscope("report", server.trace, "--request", row["id"])
    list(chunks)
    assert row["ttft_ms"] >= 400
    assert row["e2e_ms"] is None
    assert shown.returncode == 0
    assert row["id"] in shown.stdout


def test_prompts_and_replies_are_never_recorded(server):
    # With its number, since a stack may name a file such as openai's `client_secret.py`.
    word = re.compile(rb"secret\d|1 secret")
    assert word.search(server.client.stream("private").text.encode())
    assert server.client.ask("too-long", inputs=600).status == 400
    recorded = trace_bytes(server.trace)
    assert b"private" in recorded
    assert not word.search(recorded)


def test_greedy_output_is_the_same_without_the_profiler(setup, healthy, tmp_path):
    with Server(setup, tmp_path, profiler=None) as bare:
        texts = [reply.text for reply in traffic.one_by_one(bare.client)]
    assert len(set(texts)) == len(texts)
    assert texts == [reply.text for reply in healthy.replies[: len(texts)]]


# This one must stay last.
def test_a_killed_server_leaves_partial_rows(server, healthy):
    chunks = server.client.open("slow-model-killed", outputs=400)
    next(chunks)
    server.kill()
    chunks.close()
    report = server.report()
    row = row_of(report, "slow-model-killed")
    assert pick(row, "input_tokens", "e2e_ms") == (12, None)
    assert row["ttft_ms"] >= 400
    now, before = (row_of(each, "alone-0") for each in (report, healthy.report))
    assert pick(now, "status", "output_tokens") == ("finished", 24)
    assert now["e2e_ms"] == pytest.approx(before["e2e_ms"], rel=1e-3)
    leaks = [each for each in report["findings"] if each["kind"] == "kv-leak"]
    assert not any("killed" in id for each in leaks for id in each["requests"])
