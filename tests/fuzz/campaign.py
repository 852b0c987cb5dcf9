"""Runs each fuzzer for some minutes of processor time. Its corpus stays in build/fuzz."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from fuzz.seeds import MAKERS, write_seeds
from harness import ROOT

FUZZER = ROOT / "build/checked/tests/accelscope_fuzz"
LONGEST = {"trace": 32768, "imports": 16384, "launch": 1024, "elf": 16384, "text": 1024}


def command(target, scratch, findings):
    return [
        str(FUZZER),
        f"--target={target}",
        f"--scratch={scratch}",
        f"-artifact_prefix={findings}/{target}-",
        f"-max_len={LONGEST[target]}",
        "-malloc_limit_mb=256",
        "-detect_leaks=0",  # After each input, that is. They are still looked for at the end.
        "-print_funcs=0",
        "-report_slow_units=1000",
        "-print_final_stats=1",
    ]


def processor_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def fuzz(target, seconds):
    """Whether it found nothing."""
    home = ROOT / "build/fuzz"
    corpus = write_seeds(target, home / target)
    # Exports wait for the disk, which /dev/shm spares them.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        words = [*command(target, scratch, home), "-entropic_scale_per_exec_time=1", str(corpus)]
        with subprocess.Popen(words) as fuzzer:
            used = 0
            while used < seconds and fuzzer.poll() is None:
                used = processor_seconds(fuzzer.pid)
                time.sleep(0.5)
            fuzzer.send_signal(signal.SIGUSR1)
    outcome = "found a fault" if fuzzer.returncode else "found nothing"
    print(f"{target}: {outcome} in {used:.0f} s of processor time", flush=True)
    return fuzzer.returncode == 0


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--target", action="append", choices=MAKERS)
    options = parser.parse_args()
    clean = [fuzz(target, 60 * options.minutes) for target in options.target or MAKERS]
    sys.exit(0 if all(clean) else 1)
