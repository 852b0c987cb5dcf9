"""Runs the real command on real programs, and reads its JSON report."""

import fcntl
import json
import os
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parent.parent
BUILD = Path(os.environ.get("ACCELSCOPE_BUILD", ROOT / "build/release"))
COMMAND = str(BUILD / "bin/accelscope")
RECORDER = BUILD / "lib/accelscope/libaccelscope-recorder.so"
CACHE = Path(os.environ.get("ACCELSCOPE_CACHE", Path.home() / ".cache/accelscope"))
TIMEOUT = 300

C_HEADERS = """\
#define _GNU_SOURCE 1
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>
#include "accelscope/accelscope.h"
"""


def run(*command, **options):
    options = {
        "capture_output": True,
        "text": True,
        "errors": "replace",
        "timeout": TIMEOUT,
        **options,
    }
    return subprocess.run([str(word) for word in command], **options)


def check(*command, **options):
    result = run(*command, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def accelscope(*arguments, **options):
    return run(COMMAND, *arguments, **options)


def pick(mapping, *keys):
    return tuple(mapping[key] for key in keys)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return value


def conda_python(spec):
    """An interpreter of another version, from conda-forge."""
    prefix = CACHE / ("conda-" + spec.replace("=", "-"))
    with (CACHE / "conda.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / "bin/python").exists():
            check("micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", spec)
    return prefix / "bin/python"


OTHER_TORCHES = {"2.1.2": "3.10.22", "2.6.0": "3.12.15", "2.10.0": "3.14.8"}


def python_with_torch(torch):
    """An interpreter with one of OTHER_TORCHES."""
    python = OTHER_TORCHES[torch]
    environment = CACHE / f"torch-{torch}"
    numpy = "numpy==1.26.4" if python < "3.13" else "numpy==2.4.6"
    install = [ROOT / "scripts/python-env", environment, conda_python(f"python={python}")]
    check(*install, f"torch=={torch}", numpy, timeout=3600)
    return environment / "bin/python"


@dataclass
class Source:
    """A file in which a comment such as `@here` names its line."""

    path: Path
    program: Path

    def __fspath__(self):
        return str(self.program)

    __str__ = __fspath__

    def line(self, mark):
        lines = self.path.read_text(errors="replace").splitlines()
        (number,) = (n for n, text in enumerate(lines, 1) if f"@{mark}" in text.split())
        return number

    def mark_at(self, where):
        """The name of the line that a report's `where` gives, or else that `where` in short."""
        if not where or where["file"] != str(self.path):
            return where and f"{where['file']}:{where['line']}"
        words = self.path.read_text(errors="replace").splitlines()[where["line"] - 1].split()
        return next((word[1:] for word in words if word[0] == "@"), f"line {where['line']}")


@dataclass
class Report:
    json: dict
    result: subprocess.CompletedProcess
    trace: Path

    @classmethod
    def of(cls, trace, *options):
        result = check(COMMAND, "report", trace, "--json", "-", *options)
        return cls(json.loads(result.stdout), result, trace)

    def __getitem__(self, key):
        return self.json[key]

    @property
    def notes(self):
        return "\n".join(self["notes"])

    @property
    def kinds(self):
        return sorted(finding["kind"] for finding in self["findings"])

    def pools(self, name):
        return [pool for pool in self["pools"] if pool["pool"] == name]

    def pool(self, name, **keys):
        (pool,) = (pool for pool in self.pools(name) if keys.items() <= pool.items())
        return pool

    @property
    def process(self):
        (process,) = self["processes"]
        return process

    def work(self, pool, device=0):
        # PoCL starts a linker for each kernel that is not in its cache.
        devices = [each for process in self["processes"] for each in process["devices"]]
        (work,) = (each for each in devices if (each["pool"], each["device"]) == (pool, device))
        return work

    def accused(self, source, *keys):
        """Each finding as its marked line, its kind and the given keys, in order of those."""
        rows = [
            (source.mark_at(finding["where"]), finding["kind"], *pick(finding, *keys))
            for finding in self["findings"]
        ]
        return sorted(rows, key=str)

    def related(self, source, kind):
        (finding,) = (each for each in self["findings"] if each["kind"] == kind)
        return {each["role"]: source.mark_at(each["where"]) for each in finding["related"]}

    def sites(self, name, when="live"):
        return [site for pool in self.pools(name) for site in pool[f"{when}_sites"]]

    def at(self, name, source, mark, when="live"):
        """The sites of one marked line, one for each process that has it."""
        place = (str(source.path), source.line(mark))
        return [
            site
            for site in self.sites(name, when)
            if site["where"] and (site["where"]["file"], site["where"]["line"]) == place
        ]

    def bytes_at(self, name, source, mark, when="live"):
        return sum(site["bytes"] for site in self.at(name, source, mark, when))


def side_build(name, *options, targets):
    """Brings another configuration up to date, in a folder that is kept beside the usual one."""
    directory = BUILD.parent / name
    directory.mkdir(exist_ok=True)
    options += ("-DACCELSCOPE_WERROR=ON", "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache")
    with (directory / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        check("cmake", "-S", ROOT, "-B", directory, "-G", "Ninja", *options)
        check("cmake", "--build", directory, "--target", *targets, timeout=3600)
    return directory


class Lab:
    """A subclass may build and run its programs for another platform."""

    command = (COMMAND,)
    launcher = ()
    compiler_prefix = ""
    compiler_flags = ()

    def __init__(self, directory):
        self.directory = directory
        self.traces = 0
        self.background = []

    def write(self, name, text):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return Source(path, path)

    def script(self, text, name="script.py"):
        return self.write(name, text)

    def compile(self, text, *flags, name="program.c", compiler=None):
        path = self.write(name, C_HEADERS + textwrap.dedent(text)).path
        program = path.with_suffix(".so" if "-shared" in flags else "")
        compiler = compiler or self.compiler_prefix + ("g++" if name.endswith(".cpp") else "gcc")
        options = ["-g", "-w", "-fno-builtin", "-pthread", "-I", ROOT / "include"]
        check(compiler, *options, *self.compiler_flags, path, "-o", program, *flags)
        return Source(path, program)

    def next_trace(self):
        self.traces += 1
        return self.directory / f"trace{self.traces}"

    def trace(self, *command, options=(), status=0, env=None, verb="run", **keywords):
        trace = self.next_trace()
        output = trace.with_suffix(".json")
        arguments = [verb, "-o", trace, "--json", output, *options, "--", *self.launcher, *command]
        environment = {**os.environ, **(env or {})}
        result = run(*self.command, *arguments, cwd=self.directory, env=environment, **keywords)
        assert result.returncode == status, result.stdout + result.stderr
        return Report(json.loads(output.read_text()), result, trace)

    def check(self, *command, **keywords):
        return self.trace(*command, verb="check", **keywords)

    def trace_all(self, *command, **keywords):
        return self.trace(*command, options=("--host", "all"), **keywords)

    def trace_python(self, *arguments, **keywords):
        return self.trace(sys.executable, *arguments, **keywords)

    def start(self, *command, options=()):
        """Starts `run` in a process group of its own, with pipes to talk to the program."""
        trace = self.next_trace()
        words = [*self.command, "run", "-o", trace, *options, "--", *self.launcher, *command]
        process = subprocess.Popen(
            [str(word) for word in words],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            bufsize=1,
            start_new_session=True,
        )
        self.background.append(process)
        return process, trace

    def close(self):
        for process in self.background:
            if process.poll() is None:
                os.killpg(process.pid, 9)
            process.wait()
