"""Triton kernels under all the checkers, beside Triton's interpreter alone."""

import json
import os
import subprocess
import sys
from statistics import median

from measure import WORKLOADS, Bench, Show

GOAL = 1.5


def one_round(process: "subprocess.Popen[str]") -> dict[str, float]:
    assert process.stdin
    assert process.stdout
    print(file=process.stdin, flush=True)
    seconds: dict[str, float] = json.loads(process.stdout.readline())
    return seconds


def triton_checks(bench: Bench, rounds: int, show: Show) -> None:
    """`show` takes a label, a value, its unit and the most that it may be."""
    print("Triton with memcheck, initcheck and racecheck, over TRITON_INTERPRET=1")
    program = [sys.executable, str(WORKLOADS / "triton_kernels.py")]
    checked = [bench.command, "check", "-o", str(bench.scratch / "triton"), "--", *program]
    log = bench.scratch / "triton.log"
    with log.open("w") as errors:
        ours, bare = (
            subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
                env={**os.environ, "TRITON_INTERPRET": "1"},
            )
            for command in (checked, program)
        )
    # The first round loads and warms.
    samples = [(one_round(ours), one_round(bare)) for _ in range(rounds + 1)][1:]
    whole = []
    for process in (ours, bare):
        assert process.stdin
        process.stdin.close()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        whole.append(usage.ru_utime + usage.ru_stime)
    if ours.returncode != 0 or bare.returncode != 0 or "every access" not in log.read_text():
        sys.exit(f"the kernels failed or were not checked:\n{log.read_text()}")
    for name in samples[0][0]:
        show(name, median(one[name] / other[name] for one, other in samples), "x", GOAL)
    show("the whole command", whole[0] / whole[1], "x", GOAL)
