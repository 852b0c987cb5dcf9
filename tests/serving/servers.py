"""Installs the real SGLang and vLLM, and runs them on the CPU, with or without accelscope."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness import CACHE, COMMAND, ROOT, Report, check
from serving import random_model
from serving.client import ADMIN_KEY, Client
from serving.network import Network

KV_TOKENS = 1024
MAX_BATCH = 8
START_SECONDS = 1500

QUIET = {
    "DO_NOT_TRACK": "1",
    "GLOO_SOCKET_IFNAME": "lo",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "NO_PROXY": "127.0.0.1",
    "no_proxy": "127.0.0.1",
    "OMP_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
}


@dataclass(frozen=True)
class Setup:
    version: str
    label: str = ""
    options: tuple = ()
    variables: dict = field(default_factory=dict)

    def __str__(self):
        return "-".join(filter(None, (self.name, self.version, self.label)))

    def but(self, label, *options, **variables):
        return replace(self, label=label, options=options, variables=variables)

    def install(self):
        environment = CACHE / f"{self.name}-{self.version}"
        check(ROOT / "scripts/server-env", environment, sys.executable, timeout=3600)
        return environment / "bin"


class Sglang(Setup):
    name = "sglang"
    id_field = "rid"
    ready = "The server is fired up"
    retract_all = (("/pause_generation", {"mode": "retract"}), ("/continue_generation", {}))

    def command(self, programs, model):
        return [
            *(programs / "python", "-m", "sglang.launch_server", "--model-path", model),
            *("--device", "cpu", "--attention-backend", "torch_native"),
            *("--grammar-backend", "none", "--schedule-conservativeness", "0.1"),
            *("--max-total-tokens", KV_TOKENS, "--max-running-requests", MAX_BATCH),
            *("--chunked-prefill-size", "256"),
            *(() if self.version.startswith("0.") else ("--admin-api-key", ADMIN_KEY)),
        ]

    def environment(self):
        return {
            "SGLANG_USE_CPU_ENGINE": "1",
            "SGLANG_HOST_IP": "127.0.0.1",
            # Else it ends itself once it is idle after a leak.
            "SGLANG_ENABLE_STRICT_MEM_CHECK_DURING_IDLE": "0",
        }


class Vllm(Setup):
    name = "vllm"
    id_field = "request_id"
    ready = "Application startup complete"
    retract_all = (("/reset_prefix_cache?reset_running_requests=true", {}),)

    def command(self, programs, model):
        return [
            *(programs / "vllm", "serve", model, "--enforce-eager", "--block-size", "32"),
            *("--kv-cache-memory-bytes", 64 << 20, "--max-model-len", "512"),
            *("--num-gpu-blocks-override", KV_TOKENS // 32 + 1, "--max-num-seqs", MAX_BATCH),
        ]

    def environment(self):
        return {
            "VLLM_HOST_IP": "127.0.0.1",
            "VLLM_SERVER_DEV_MODE": "1",  # For `retract_all`.
            "VLLM_NO_USAGE_STATS": "1",
            "VLLM_CPU_OMP_THREADS_BIND": "nobind",
            "VLLM_USE_V2_MODEL_RUNNER": "0",  # The other one needs Triton for the CPU.
        }


SGLANG = Sglang("0.5.18")
NEWEST_SGLANG = Sglang("1.0.1")
VLLM = Vllm("0.32.0")


class Server:
    def __init__(self, setup, directory, profiler=COMMAND, model=None, more_path=()):
        self.setup = setup
        self.trace = directory / "trace"
        self.log = directory / "server.log"
        model = model or random_model.write(directory / "model")
        command = setup.command(setup.install(), model)
        self.network = Network()
        self.client = Client(self.network, self.network.free_port(), setup.id_field)
        command += ["--host", "127.0.0.1", "--port", self.client.port, "--dtype", "float32"]
        command += ["--served-model-name", "model", *setup.options]
        if profiler:
            command = [Path(profiler).resolve(), "run", "-o", self.trace, "--", *command]
        path = os.pathsep.join(map(str, [ROOT / "tests/fakes/servers", *more_path]))
        variables = QUIET | setup.environment() | setup.variables | {"PYTHONPATH": path}
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                self.network.inside(*command),
                cwd=directory,
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def __enter__(self):
        try:
            self.wait_until_ready()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *exception):
        self.close()

    def wait_until_ready(self):
        """A health check passes through each process, so it outlasts their last start-up work."""
        deadline = time.monotonic() + START_SECONDS
        while True:
            log = self.log.read_text(errors="replace")
            with contextlib.suppress(ConnectionError):
                if self.setup.ready in log and self.client.call("/health")[0] == 200:
                    return
            assert self.process.poll() is None, log[-6000:]
            assert time.monotonic() < deadline, log[-6000:]
            time.sleep(0.2)

    def report(self, *options):
        return Report.of(self.trace, *options)

    def kill(self):
        """Everything at once, accelscope included."""
        if self.process.returncode is None:
            os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def close(self):
        self.kill()
        self.network.close()


def rows_of(report, id):
    """vLLM puts a prefix and a random suffix on a client's id."""
    rows = report["serving"]["requests"]
    return [row for row in rows if row["id"] == id or f"-{id}-" in row["id"]]


def row_of(report, id):
    (row,) = rows_of(report, id)
    return row


def trace_bytes(trace):
    return b"".join(file.read_bytes() for file in sorted(trace.rglob("*")) if file.is_file())
