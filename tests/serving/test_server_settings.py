"""Settings that change how a server's processes and loops are laid out. Each needs a start."""

import os

import pytest

from harness import BUILD, ROOT, Report, check
from serving import random_model, traffic
from serving.network import ON_LOOPBACK
from serving.servers import NEWEST_SGLANG, QUIET, SGLANG, START_SECONDS, VLLM, Server, row_of

pytestmark = pytest.mark.full

# The CPU backend wants cores named for each rank, and must not find PyTorch's NCCL.
TWO_RANKS = {"SGLANG_CPU_OMP_THREADS_BIND": "0|1", "SGLANG_NCCL_SO_PATH": "/nonexistent"}

SETUPS = [
    *(
        setup
        for sglang in (SGLANG, NEWEST_SGLANG)
        for setup in (
            sglang.but("tp2", "--tp-size", "2", **TWO_RANKS),
            sglang.but("no-overlap", "--disable-overlap-schedule"),
            sglang.but("paged", "--page-size", "16", "--enable-mixed-chunk", TRITON_INTERPRET="1"),
        )
    ),
    VLLM.but("tp2", "--tensor-parallel-size", "2"),
]


@pytest.mark.parametrize("setup", SETUPS, ids=str)
def test_the_report_is_whole(setup, tmp_path):
    with Server(setup, tmp_path) as server:
        served = traffic.healthy(server)
        traffic.assert_all_points(server, served.report)
    traffic.assert_token_counts(served)
    assert "the hook" not in served.report.notes
    assert served.report["findings"] == []
    points = served.report["serving"]["points"]
    ranks = 2 if setup.label == "tp2" else 1
    assert points["modelExec"] == ranks * points["batchFrameworkProcessing"]
    assert points["recvReq"] == points["httpReq"]


def test_the_example_runs_and_the_server_ends_cleanly(tmp_path):
    programs, trace = SGLANG.install(), tmp_path / "trace"
    _, _, _, *options = SGLANG.command(programs, random_model.write(tmp_path / "model"))
    paths = {
        "PATH": f"{BUILD / 'bin'}:{programs}:{os.environ['PATH']}",
        "PYTHONPATH": str(ROOT / "tests/fakes/servers"),
    }
    result = check(
        *(ON_LOOPBACK, ROOT / "examples/serve_sglang.sh", trace, *options),
        env=os.environ | QUIET | SGLANG.environment() | paths,
        timeout=START_SECONDS,
    )
    assert "story-4" in result.stdout
    report = Report.of(trace)
    assert "running" not in [process["ended"] for process in report["processes"]]
    assert row_of(report, "story-4")["output_tokens"] == 32
    assert report["findings"] == []
