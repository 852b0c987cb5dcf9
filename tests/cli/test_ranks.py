"""Jobs of many ranks and hosts: their traces, their labels, and the one report on them all."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from harness import COMMAND, Lab, Report, accelscope, check, pick, wait_until
from hosts import Network, finish

MIB = 1 << 20

# Every rank leaks at one line. Each argument gives the rank in ODD one more fault.
RANK = """
    void *volatile kept;
    int main(int argc, char **argv) {
      int odd = getenv("ODD") != NULL;
      const char *fault = odd && argc > 1 ? argv[1] : "";
      kept = malloc(strcmp(fault, "leak") ? 1000 : 50000); // @leak
      kept = NULL;
      void *work = malloc(8 << 20); // @work
      void *extra = strcmp(fault, "peak") ? NULL : malloc(6 << 20); // @extra
      if (!strcmp(fault, "lone")) kept = malloc(300); // @lone
      kept = NULL;
      for (int step = strcmp(fault, "early") ? 0 : 2; step < 5; ++step) accelscope_step();
      free(extra);
      free(work);
      return strcmp(fault, "early") ? 0 : 3;
    }
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("rank").resolve()).compile(RANK)


def slurm_task(rank, size):
    """What srun sets. Slurm's own daemons run only as root."""
    return {
        **os.environ,
        "SLURM_JOB_ID": "71",
        "SLURM_STEP_ID": "0",
        "SLURM_PROCID": str(rank),
        "SLURM_LOCALID": str(rank % 8),
        "SLURM_STEP_NUM_TASKS": str(size),
    }


def record_job(lab, program, size, fault="", odd=(2,), options=("-o", "job")):
    runs = [
        subprocess.Popen(
            [COMMAND, "run", "--host", "all", *options, "--", program, fault],
            cwd=lab.directory,
            env=slurm_task(rank, size) | ({"ODD": "1"} if rank in odd else {}),
            stderr=subprocess.PIPE,
            text=True,
        )
        for rank in range(size)
    ]
    return lab.directory / "job", [run.communicate()[1] for run in runs]


def trace_of(job, rank):
    (trace,) = job.glob(f"*.rank{rank}")
    return trace


def differences(report):
    return [pick(each, "kind", "ranks") for each in report["job"]["differences"]]


def test_a_finding_of_64_ranks_appears_once_and_the_heavy_rank_stands_out(lab, program):
    job, printed = record_job(lab, program, 64, "peak", odd=(37,))
    name = trace_of(job, 9).name
    assert printed[9] == (
        f"accelscope: 1 finding in job/{name}; for the whole job: accelscope report job\n"
    )
    report = Report.of(job)
    assert report["complete"]
    assert report.accused(program, "ranks", "bytes") == [("leak", "leak", list(range(64)), 1000)]
    labels = [pick(each, "launcher", "rank", "local_rank") for each in report["processes"]]
    assert labels == [("slurm", rank, rank % 8) for rank in range(64)]
    (difference,) = report["job"]["differences"]
    assert pick(difference, "kind", "ranks", "where_bytes") == ("peak", [37], 6 * MIB)
    assert program.mark_at(difference["where"]) == "extra"
    assert difference["bytes"] - difference["median_bytes"] == 6 * MIB

    text = check(COMMAND, "report", job).stdout
    assert text.count("[leak]") == 1
    assert "on ranks 0-63 (rank 0 is shown)" in text
    assert "rank 37 differs: host peaked at 14.0 MiB, 6.0 MiB above the median" in text
    assert f"6.0 MiB more at program.c:{program.line('extra')}" in text.replace(
        f"{program.path.parent}/", ""
    )

    one_core = ["taskset", "-c", min(os.sched_getaffinity(0))]
    assert check(*one_core, COMMAND, "report", job, "--json", "-").stdout == report.result.stdout


def test_ranks_that_are_alike_do_not_differ(lab, program):
    report = Report.of(record_job(lab, program, 4)[0])
    assert differences(report) == []
    assert pick(report["job"], "world_size", "missing_ranks", "max_clock_offset_ms") == (4, [], 0)


def test_the_rank_with_far_more_of_a_finding_is_shown(lab, program):
    report = Report.of(record_job(lab, program, 4, "leak")[0])
    (finding,) = report["findings"]
    assert pick(finding, "ranks", "bytes") == ([0, 1, 2, 3], 50000)
    assert report["processes"][finding["process"]]["rank"] == 2
    assert differences(report) == [("finding", [2])]


def test_a_finding_of_one_rank_says_so(lab, program):
    job, _ = record_job(lab, program, 4, "lone")
    assert Report.of(job).accused(program, "ranks") == [
        ("leak", "leak", [0, 1, 2, 3]),
        ("lone", "leak", [2]),
    ]
    assert "on rank 2 alone" in check(COMMAND, "report", job).stdout


def test_a_rank_that_ended_early_stands_out(lab, program):
    report = Report.of(record_job(lab, program, 4, "early")[0])
    assert differences(report) == [("ending", [2]), ("steps", [2])]
    assert report["job"]["differences"][0]["message"] == "exited with status 3; ranks 0-1, 3 exited"


def test_ranks_that_differ_alike_are_named_together(lab, program):
    job, _ = record_job(lab, program, 6, "peak", odd=(4, 5))
    assert differences(Report.of(job)) == [("peak", [4, 5])]


def test_missing_and_damaged_ranks_are_named_and_the_rest_reported(lab, program):
    job, _ = record_job(lab, program, 6)
    shutil.rmtree(trace_of(job, 1))
    for file in trace_of(job, 2).iterdir():
        file.unlink()
    (cut,) = trace_of(job, 4).glob("*.trace")
    os.truncate(cut, cut.stat().st_size - 100)

    report = Report.of(job)
    assert not report["complete"]
    assert report["job"]["missing_ranks"] == [1, 2]
    assert "ranks 1-2 of 6 are missing" in report["notes"]
    assert f"{trace_of(job, 2)} is not a trace: it is empty" in report.notes
    assert any("(rank 4, pid" in note and "truncated" in note for note in report["notes"])
    assert report.accused(program, "ranks") == [("leak", "leak", [0, 3, 5])]
    assert differences(report) == []


def test_a_job_with_nothing_readable_is_an_error(lab):
    (lab.directory / "job/node.rank0").mkdir(parents=True)
    result = accelscope("report", lab.directory / "job")
    assert (result.returncode, result.stdout) == (2, "")
    assert "node.rank0 is not a trace: it is empty" in result.stderr


def test_a_second_job_in_the_same_directory_overwrites_nothing_and_is_noticed(lab, program):
    record_job(lab, program, 2)
    report = Report.of(record_job(lab, program, 2)[0])
    assert len(report["traces"]) == 4
    assert "ranks 0-1 ran more than once" in report.notes


def test_after_a_restart_the_last_attempt_counts(lab, program):
    attempts = f"""
        export WORLD_SIZE=2
        RANK=0 {program}; RANK=1 ODD=1 {program} early
        RANK=0 {program}; RANK=1 {program}; true
    """
    report = lab.trace("bash", "-c", attempts)
    assert differences(report) == []
    assert "ranks 0-1 ran more than once" in report.notes


def test_each_run_has_its_own_output_file_and_all_share_a_default_directory(lab, program):
    record_job(lab, program, 3, options=("--json", "out.json"))
    job = lab.directory / "accelscope-job-71-0"
    for rank in range(3):
        own = json.loads((lab.directory / f"out.{trace_of(job, rank).name}.json").read_text())
        assert (own["complete"], own["processes"][0]["rank"]) == (True, rank)


def test_diff_compares_two_jobs_rank_by_rank(lab, program):
    record_job(lab, program, 3, options=("-o", "before"))
    job, _ = record_job(lab, program, 3, "leak", odd=(1,))
    result = check(COMMAND, "diff", lab.directory / "before", job, "--json", "-")
    report = json.loads(result.stdout)
    ranks = [process["rank"] for process in report["processes"]]
    changes = [pool["process"] for pool in report["diff"]["pools"]]
    pairs = sorted((ranks[each["a"]], ranks[each["b"]]) for each in changes)
    assert pairs == [(0, 0), (1, 1), (2, 2)]
    (finding,) = report["findings"]
    assert (finding["kind"], finding["bytes"], ranks[finding["process"]]) == (
        "regression",
        49000,
        1,
    )


def test_diff_is_not_misled_by_a_shell_that_forks(lab, program):
    shell = ("bash", "-c", f"/bin/true; /bin/true; {program} peak; true")
    before, after = (lab.trace(*shell, env=env).trace for env in ({}, {"ODD": "1"}))
    (pool,) = json.loads(check(COMMAND, "diff", before, after, "--json", "-").stdout)["diff"][
        "pools"
    ]
    assert pool["peak_bytes"] == {"a": 8 * MIB, "b": 14 * MIB}


def test_a_trace_is_not_taken_for_a_job_directory(lab, program):
    trace = lab.trace(program).trace
    result = accelscope("run", "--shared", "-o", trace, "--", program)
    assert result.returncode == 2
    assert "it is a trace itself" in result.stderr


@pytest.mark.parametrize(
    ("variables", "label"),
    [
        ("RANK=3 WORLD_SIZE=4 LOCAL_RANK=1", ("environment", 3, 1)),
        (
            "PMI_RANK=1 PMI_SIZE=2 MPI_LOCALRANKID=1 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1",
            ("mpi", 1, 1),
        ),
        ("PMI_RANK=1 PMI_SIZE=2 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2", ("slurm", 1, None)),
        ("RAY_RAYLET_PID=9 SLURM_PROCID=1 SLURM_STEP_NUM_TASKS=2", ("ray", None, None)),
        ("SLURM_PROCID=0 SLURM_NTASKS=8", (None, None, None)),
        ("RANK=3", (None, None, None)),
        ("RANK=4 WORLD_SIZE=4", (None, None, None)),
        ("RANK=-1 WORLD_SIZE=4", (None, None, None)),
        ("RANK=first WORLD_SIZE=4", (None, None, None)),
        ("RANK=1 WORLD_SIZE=999999999", (None, None, None)),
    ],
)
def test_the_innermost_launcher_gives_the_rank(lab, program, variables, label):
    report = lab.trace("env", *variables.split(), program)
    assert pick(report["processes"][-1], "launcher", "rank", "local_rank") == label


def test_ranks_that_a_program_sets_itself_are_seen_and_their_parent_is_no_rank(lab):
    script = lab.script("""
        import os
        os.environ["WORLD_SIZE"] = "3"
        for rank in range(3):
            os.environ["RANK"] = str(rank)
            if os.fork() == 0:
                block = bytearray(1 << 20)
                os._exit(0)
            os.wait()
    """)
    report = lab.trace_python(script)
    assert [process["rank"] for process in report["processes"]] == [None, 0, 1, 2]
    assert report["complete"]


def test_ctl_and_export_take_a_job_directory(lab):
    script = lab.script("print(flush=True); input(); block = bytearray(3 << 20)")
    job = lab.directory / "job"
    command = [COMMAND, "run", "--shared", "--paused", "-o", job, "--", sys.executable, script]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
    lab.background += [subprocess.Popen(command, **pipes) for _ in range(2)]
    for run in lab.background:
        run.stdout.readline()
    check(COMMAND, "ctl", job, "start")
    for run in lab.background:
        run.communicate(b"\n")
    assert [pool["peak_bytes"] // MIB for pool in Report.of(job).pools("host")] == [3, 3]
    check(COMMAND, "export", job, "--to", "memscope-csv", "-o", lab.directory / "all.csv")
    assert len(list(job.iterdir())) == 2


@pytest.mark.parametrize("inside", [False, True], ids=["around-mpirun", "under-mpirun"])
def test_mpirun(lab, program, inside):
    mpirun = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", "3"]
    mpirun += ["--mca", "oob_tcp_if_include", "lo"]
    run = [COMMAND, "run", "--host", "all", "-o", "job", "--"]
    with Network(lab.directory, "node1") as network:
        network.hosts[0].run(*(mpirun + run if inside else run + mpirun), program)
    report = Report.of(lab.directory / "job")
    assert len(report["traces"]) == (3 if inside else 1)
    assert pick(report["job"], "launcher", "world_size", "missing_ranks") == ("mpi", 3, [])
    assert ("leak", "leak", [0, 1, 2]) in report.accused(program, "ranks")


def test_torchrun_on_two_hosts_with_one_shared_directory(lab):
    script = lab.script("""
        import accelscope, torch, torch.distributed as dist
        dist.init_process_group("gloo")
        model = torch.nn.Linear(256, 256)
        history = []
        for step in range(30):
            model(torch.ones(8, 256)).sum().backward()
            dist.all_reduce(model.weight.grad)
            accelscope.step()
            history.append(torch.ones(1 << 15))  # @kept
        if dist.get_rank() == 3:
            torch.ones(1 << 22)  # @extra
        dist.destroy_process_group()
    """)
    torchrun = ["torchrun", "--nnodes", "2", "--nproc-per-node", "2", "--master-addr", "127.0.0.1"]
    with Network(lab.directory, "node1", "node2") as network:
        runs = [
            host.start(COMMAND, "run", "-o", "job", "--", *torchrun, "--node-rank", node, script)
            for node, host in enumerate(network.hosts)
        ]
        for run in runs:
            finish(run)
    report = Report.of(lab.directory / "job")
    assert report["complete"]
    job = report["job"]
    assert pick(job, "launcher", "hosts") == ("torchrun", ["node1", "node2"])
    mains = [report["processes"][rank["process"]] for rank in job["ranks"]]
    assert [pick(each, "rank", "local_rank", "host_name") for each in mains] == [
        (0, 0, "node1"),
        (1, 1, "node1"),
        (2, 0, "node2"),
        (3, 1, "node2"),
    ]
    assert report.accused(script, "ranks") == [("kept", "growth", [0, 1, 2, 3])]
    (difference,) = job["differences"]
    assert pick(difference, "ranks", "pool", "where_bytes") == ([3], "torch.cpu", 16 * MIB)
    assert "times are by the clocks of 2 hosts and are not aligned" in report.notes
    assert "rank 3 on node2 differs" in check(COMMAND, "report", lab.directory / "job").stdout


def test_files_that_another_host_may_be_writing_are_left_alone(lab):
    with Network(lab.directory, "node1") as network:
        network.hosts[0].start(COMMAND, "run", "-o", "trace", "--", "sleep", "300")
        wait_until(lambda: list(lab.directory.glob("trace/*.raw")))
    assert Report.of(lab.directory / "trace").process["host_name"] == "node1"
    assert list(lab.directory.glob("trace/*.raw"))
