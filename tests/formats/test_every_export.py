"""What holds for each format that viewers and databases read."""

import resource
import shutil
import signal
import subprocess

import pytest

from consumers import Timeline, export, flame_graph, otlp_spans, sql
from dumps import refusal
from harness import COMMAND, Lab, accelscope, check, wait_until
from hosts import Network

every_format = pytest.mark.parametrize(
    "to", ["perfetto", "chrome", "sqlite", "parquet", "folded", "otlp"]
)

BUSY = """
    int main(int argc, char **argv) {
      accelscope_pool pool = accelscope_pool_open("pool", 0);
      accelscope_detail request = accelscope_request("r");
      accelscope_pool_allocate(pool, 1 << 20, getenv("RANK") ? 10 + atoi(getenv("RANK")) : 10);
      for (int i = atoi(argv[1]); i > 0; --i) {
        accelscope_span span = accelscope_span_begin("", "work", &request, 1);
        accelscope_pool_allocate(pool, 4096, 100);
        accelscope_pool_free(pool, 4096);
        accelscope_span_end(span, NULL, 0);
      }
    }
"""


@pytest.fixture(scope="module")
def workshop(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("busy").resolve())
    lab.program = lab.compile(BUSY)
    return lab


@pytest.fixture(scope="module")
def long_trace(workshop):
    return workshop.trace(workshop.program, 300_000).trace


@pytest.fixture(scope="module")
def job(workshop):
    """Two ranks that have the same pid, on two hosts."""
    with Network(workshop.directory, "node1", "node2") as network:
        for rank, host in enumerate(network.hosts):
            place = {"RANK": str(rank), "LOCAL_RANK": "0", "WORLD_SIZE": "2"}
            host.run(COMMAND, "run", "--shared", "-o", "job", "--", workshop.program, 1, env=place)
    return workshop.directory / "job"


def everything_in(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


@every_format
@pytest.mark.parametrize("replaces", [False, True])
def test_a_failure_leaves_things_as_they_were(served, hostile, tmp_path, to, replaces):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    output = tmp_path / "out"
    if replaces:
        export(to, hostile.trace, output=output)
    before = everything_in(tmp_path)
    arguments = ("export", served.trace, "--to", to, "-o", output)
    assert f"cannot write {output}" in refusal(*arguments, preexec_fn=limit_file_size)
    assert "absent" in refusal(*arguments, tmp_path / "absent")
    assert "No such file" in refusal(*arguments[:-1], tmp_path / "absent/out")
    assert everything_in(tmp_path) == before
    check(COMMAND, *arguments)
    assert everything_in(tmp_path) != before
    assert not list(tmp_path.rglob(".*"))


@pytest.mark.parametrize("to", ["sqlite", "parquet"])
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_leaves_no_draft(long_trace, tmp_path, to, number):
    process = subprocess.Popen(
        [COMMAND, "export", long_trace, "--to", to, "-o", tmp_path / "out"],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: list(tmp_path.iterdir()))
    process.send_signal(number)
    status = process.wait()
    # A test that is kept waiting for the CPU may come too late.
    assert (status, [path.name for path in tmp_path.iterdir()]) in [(-number, []), (0, ["out"])]


def test_parquet_leaves_other_files_alone(served, tmp_path):
    (tmp_path / "mine").write_text("mine")
    export("parquet", served.trace, output=f"{tmp_path}/")
    assert (tmp_path / "mine").read_text() == "mine"
    assert (tmp_path / "blocks.parquet").exists()
    arguments = ("--to", "parquet", "-o", tmp_path / "mine")
    assert "needs a directory" in refusal("export", served.trace, *arguments)


@pytest.mark.parametrize("to", ["folded", "otlp"])
def test_an_empty_picture_is_refused(lab, to):
    program = lab.compile("int main(void) {}")
    trace = lab.trace(program).trace
    result = accelscope("export", trace, "--to", to, "-o", lab.directory / "out")
    assert (result.returncode, "nothing to export" in result.stderr) == (2, True)


def test_hosts_with_equal_pids_stay_apart(job):
    database = export("sqlite", job)
    rows = sql(
        database,
        """SELECT pid, host_name, rank, live_bytes FROM processes
           JOIN pools ON process = processes.id WHERE pools.name = 'pool'""",
    )
    pid = rows[0][0]
    assert rows == [(pid, "node1", 0, 10), (pid, "node2", 1, 11)]
    labels = [
        f"program (pid {pid}, environment rank {rank}, on {host})" for _, host, rank, _ in rows
    ]

    boxes = flame_graph(export("folded", job))
    assert [boxes[label] for label in labels] == [110, 111]
    for to in ("perfetto", "chrome"):
        timeline = Timeline(export(to, job))
        ((one, other),) = timeline.flows
        assert [one.process, other.process] == labels
        live = {each.process: each.value for each in timeline.samples if "live" in each.name}
        assert live == dict(zip(labels, [10, 11], strict=True))
    spans = [span for span in otlp_spans(export("otlp", job).read_bytes()) if span.parent]
    assert len({span.trace for span in spans}) == 2
    assert [(span.resource["host.name"], span.resource["accelscope.rank"]) for span in spans] == [
        ("node1", 0),
        ("node2", 1),
    ]


def test_a_damaged_rank_is_named_and_the_rest_exported(job, tmp_path):
    copy = shutil.copytree(job, tmp_path / "job")
    (image,) = copy.glob("node2*/*.trace")
    image.write_bytes(b"\0" * 100)
    result = check(COMMAND, "export", copy, "--to", "sqlite", "-o", tmp_path / "out")
    assert "rank 1 of 2 is missing" in result.stderr
    assert sql(tmp_path / "out", "SELECT complete, rank FROM about, processes") == [(0, 0)]
    assert ("rank 1 of 2 is missing",) in sql(tmp_path / "out", "SELECT note FROM notes")
