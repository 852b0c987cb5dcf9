"""`report --ray`, and tracing a Ray job, on a real cluster of two nodes."""

import json
import os
import shutil
import subprocess
import sys
import tempfile

import pytest

from harness import COMMAND, Lab, Report, accelscope, check, pick
from hosts import Network

# Given 127.0.0.1, a node that joins a cluster would look for an outside address.
IPS = {"node1": "127.0.0.2", "node2": "127.0.0.3"}
ADDRESS = "127.0.0.2:6379"

JOB = """
    import os, sys
    import ray

    traced = {"py_executable": f"accelscope run --shared -o {sys.argv[1]} -- python"}
    ray.init("auto", runtime_env=traced)

    @ray.remote(num_cpus=1)
    class Worker:
        def train(self, rank):
            # As Ray Train does it.
            os.environ.update(RANK=str(rank), WORLD_SIZE="2", LOCAL_RANK="0")
            import accelscope
            self.history = []
            for step in range(40):
                self.history.append(bytearray(1 << 18))  # @kept
                accelscope.step()
            if rank == 1:
                bytearray(1 << 25)  # @extra

    workers = [Worker.options(resources={f"node{rank + 1}": 1}).remote() for rank in range(2)]
    ray.get([worker.train.remote(rank) for rank, worker in enumerate(workers)])
"""


def start_node(host, *options):
    host.start(
        *(
            "ray",
            "start",
            "--block",
            f"--node-ip-address={IPS[host.name]}",
            "--disable-usage-stats",
        ),
        *("--num-cpus=1", "--num-gpus=0", "--object-store-memory=80000000"),
        *(f'--resources={{"{host.name}": 1}}', *options),
        env={
            "PYTHONUNBUFFERED": "1",
            "RAY_enable_worker_prestart": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "1",
        },
        stderr=subprocess.STDOUT,
    )
    printed = ""
    for line in host.started[-1].stdout:
        printed += line
        if "Ray runtime started" in line:
            return
    pytest.fail(printed)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    directory = tmp_path_factory.mktemp("cluster").resolve()
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as sockets, Network(directory, "node1", "node2") as network:
        head, other = network.hosts
        start_node(
            head, "--head", "--port=6379", "--include-dashboard=false", "--temp-dir", sockets
        )
        ports = ["--min-worker-port=20000", "--max-worker-port=20999"]
        start_node(other, f"--address={ADDRESS}", *ports)
        yield network


@pytest.fixture(scope="module")
def job(cluster):
    """The traces of a Ray job, each on the disk of its own node."""
    script = Lab(cluster.directory).script(JOB)
    head = cluster.hosts[0]
    head.run(sys.executable, script, cluster.local / "job", env={"RAY_ADDRESS": ADDRESS})
    for host in cluster.hosts:
        for trace in host.disk.glob("job/*"):
            check("flock", trace, "true")  # Its `run` has ended.
    return script


@pytest.fixture(scope="module")
def shared(cluster):
    """One trace from each node, in a directory that both see."""
    for rank, host in enumerate(cluster.hosts):
        place = {"RANK": str(rank), "WORLD_SIZE": "2"}
        host.run(COMMAND, "run", "-o", "shared", "--", "python", "-c", "bytes(1 << 20)", env=place)
    return cluster.directory / "shared"


def ray_report(cluster, *arguments, status=0):
    command = [COMMAND, "report", "--ray", ADDRESS, *arguments, "--json", "-"]
    result = cluster.hosts[0].run(*command, status=status)
    return Report(json.loads(result.stdout), result, None)


def test_the_ray_report_equals_the_local_one(cluster, job):
    options = ("--steps", "5-", "--peak-budget", "1G")
    remote = ray_report(cluster, cluster.local / "job", *options)
    assert remote["complete"]
    assert pick(remote["job"], "launcher", "hosts") == ("ray", ["node1", "node2"])
    assert remote.accused(job, "ranks") == [("kept", "growth", [0, 1])]
    (difference,) = remote["job"]["differences"]
    assert (difference["ranks"], job.mark_at(difference["where"])) == ([1], "extra")

    # Outside the nodes nothing is mounted at that path, so copies can take the traces' place.
    for host in cluster.hosts:
        assert len(list(host.disk.glob("job/*"))) == 1
        shutil.copytree(host.disk / "job", cluster.local / "job", dirs_exist_ok=True)
    assert remote.result.stdout == Report.of(cluster.local / "job", *options).result.stdout


def test_requests_checks_and_the_page_come_through_ray_whole(cluster):
    script = Lab(cluster.directory).script(
        """
        from accelscope import _native
        for request in ("a", "b<'>"):
            _native.instant("Request", "httpReq", request, None)
            details = {"batch_type": "prefill", "tokens": [5]}
            step = _native.span_begin("ModelExecute", "modelExec", [request], details)
            block = bytearray(1 << 20)
            _native.span_end(step, None, None)
            _native.instant("Request", "httpRes", request, {"finishReason": "stop"})
        """,
        "server.py",
    )
    trace = cluster.directory / "checked"
    cluster.hosts[1].run(COMMAND, "check", "-o", trace, "--", "python", script)
    pages = [cluster.directory / name for name in ("remote.html", "local.html")]
    remote = ray_report(cluster, trace, "--html", pages[0])
    assert sorted(request["id"] for request in remote["serving"]["requests"]) == ["a", "b<'>"]
    assert "memcheck" in remote["checks"]["tools"]
    assert remote.result.stdout == Report.of(trace, "--html", pages[1]).result.stdout
    assert pages[0].read_bytes() == pages[1].read_bytes()


def test_a_shared_trace_is_read_once_and_an_absent_input_is_named(cluster, shared):
    remote = ray_report(cluster, shared, shared, "nowhere", status=2)
    assert "no Ray node that was searched has" in remote.result.stderr
    assert not remote["complete"]
    local = Report.of(shared)
    assert [remote[key] for key in ("pools", "job")] == [local["pools"], local["job"]]


def test_the_same_path_on_two_disks_is_two_traces(cluster):
    for host in cluster.hosts:
        host.run(COMMAND, "run", "-o", "local/own", "--", "true")
        (host.disk / "broken").mkdir()
        (host.disk / "broken" / host.name).touch()
        os.utime(host.disk / "broken", (0, int(host.name[-1])))
    report = ray_report(cluster, "local/own", "local/broken", status=2)
    assert [trace["path"] for trace in report["traces"]] == [
        f"{host}:local/{name}" for name in ("own", "broken") for host in ("node1", "node2")
    ]


def test_what_a_node_dies_reading_is_read_by_another_or_named(cluster, job, shared):
    host = cluster.hosts[1]
    real = shutil.copy(COMMAND, cluster.directory / "real-command")
    dying = Lab(cluster.directory).write(
        "dying-command",
        f"""\
        #!/bin/sh
        cat > {cluster.directory}/request
        head -c 6 {cluster.directory}/request | grep -q read && kill -9 $$
        exec {real} "$@" < {cluster.directory}/request
        """,
    )
    dying.path.chmod(0o755)
    host.run("mount", "--bind", dying, COMMAND)
    report = ray_report(cluster, shared, cluster.local / "job")
    host.run("umount", COMMAND)
    hosts = [trace["host_name"] for trace in report["traces"]]
    assert hosts == ["node1", "node2", "node1", None]
    assert "node2 (127.0.0.3) did not read it: its analysis was killed by signal 9" in report.notes
    assert not report["complete"]


def test_a_lost_node_is_named_and_the_rest_is_reported(cluster, job, shared):
    """The last to use the cluster. Ray learns of the loss only while the report waits for it."""
    cluster.hosts[1].power_off()
    report = ray_report(cluster, cluster.local / "job")
    assert not report["complete"]
    assert "Ray node node2 (127.0.0.3) was not searched for traces" in report.notes
    assert "rank 1 of 2 is missing" in report["notes"]
    assert report.accused(job, "ranks") == [("kept", "growth", [0])]

    report = ray_report(cluster, shared)
    assert "node2 (127.0.0.3) was not searched for traces: it was lost" in report.notes
    assert report["job"]["missing_ranks"] == []


@pytest.mark.parametrize(
    ("address", "python", "cause"),
    [
        ("127.0.0.1:1", sys.executable, "cannot reach the Ray cluster at 127.0.0.1:1"),
        ("local", sys.executable, "--ray needs a running cluster"),
        (ADDRESS, "/no/python", "--ray cannot run /no/python"),
        (ADDRESS, "/bin/false", "/bin/false ended before Ray had answered"),
        (ADDRESS, "bare", "pip install 'accelscope[ray]'"),
    ],
)
def test_what_keeps_ray_from_working_is_named(lab, address, python, cause):
    if python == "bare":
        python = lab.write("python", f'#!/bin/sh\nexec {sys.executable} -S "$@"').path
        python.chmod(0o755)
    with Network(lab.directory, "node1") as network:
        command = [COMMAND, "report", "--ray", address, "job"]
        result = network.hosts[0].run(*command, env={"ACCELSCOPE_PYTHON": str(python)}, status=2)
    assert cause in result.stderr


def test_a_node_refuses_another_build():
    options = "\x0b0.0.1 (abc)"
    result = accelscope("ray-task", input=f"4\nfind{len(options)}\n{options}", env=os.environ)
    assert result.returncode == 2
    assert "cannot work with accelscope 0.0.1 (abc)" in result.stderr
