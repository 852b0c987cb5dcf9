"""Several hosts on one machine, on a network that has nothing but loopback.

Each has its own name, its own pids and its own disk, which all of them mount at the same path.
"""

import os
import secrets
import subprocess
import sys
from pathlib import Path

from harness import COMMAND, wait_until

ENVIRONMENT = {
    **os.environ,
    "PATH": f"{Path(sys.executable).parent}:{Path(COMMAND).parent}:{os.environ['PATH']}",
    "GLOO_SOCKET_IFNAME": "lo",
    "OMP_NUM_THREADS": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(),
    # With this, Ray goes by the loopback address and looks for no other.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
BOOT = """
    hostname "$1" && mount --bind "$2" "$3" && mount --bind "$4" /etc/hosts && echo up &&
    while read -r line; do :; done
"""


def hold(*command):
    """Starts what keeps some namespaces alive, until its standard input closes."""
    process = subprocess.Popen(
        [str(word) for word in command], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    assert process.stdout.readline() == "up\n", "namespaces cannot be made here"
    return process


def enter(pid, *namespaces):
    return ["nsenter", "-t", str(pid), "--preserve-credentials", "-U", "-n", *namespaces]


class Host:
    def __init__(self, network, name):
        self.name = name
        self.directory = network.directory
        self.disk = network.directory / f"disk-of-{name}"
        self.disk.mkdir()
        self.started = []
        private = ["unshare", "-mup", "--kill-child", "--mount-proc"]
        boot = ["bash", "-c", BOOT, "bash", name, self.disk, network.local, network.names]
        self.keeper = hold(*enter(network.keeper.pid), *private, *boot)
        children = Path(f"/proc/{self.keeper.pid}/task/{self.keeper.pid}/children")
        self.init = int(wait_until(children.read_text))

    def start(self, *command, env=None, **options):
        words = [*enter(self.init, "-m", "-u", "-p"), "env", "-C", self.directory, *command]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        self.started.append(
            subprocess.Popen(
                [str(word) for word in words],
                env={**ENVIRONMENT, **(env or {})},
                text=True,
                errors="replace",
                **options,
            )
        )
        return self.started[-1]

    def run(self, *command, status=0, **options):
        return finish(self.start(*command, **options), status)

    def power_off(self):
        """The kernel ends every process of a pid namespace with its first."""
        self.keeper.stdin.close()
        for process in (self.keeper, *self.started):
            process.wait()


def finish(process, status=0):
    stdout, stderr = process.communicate(timeout=300)
    assert process.returncode == status, f"{stdout}{stderr}"
    return subprocess.CompletedProcess(process.args, status, stdout, stderr)


class Network:
    def __init__(self, directory, *names):
        self.directory = directory
        self.local = directory / "local"
        self.local.mkdir()
        self.names = directory / "hosts"
        self.names.write_text(f"127.0.0.1 localhost {' '.join(names)}\n")
        self.keeper = hold(
            "unshare", "-rn", "sh", "-c", "ip link set lo up && echo up && read -r _"
        )
        self.hosts = [Host(self, name) for name in names]

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for host in self.hosts:
            host.power_off()
        self.keeper.stdin.close()
        self.keeper.wait()
