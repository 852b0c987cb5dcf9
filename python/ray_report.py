"""Runs the analysis of `accelscope report --ray` on the nodes that hold the traces.

The command starts this script, and the script starts the command on each node. It only decides
where a trace is read, and passes on summaries that it cannot read itself. See src/cli/ray.h.
"""

from __future__ import annotations

import importlib
import logging
import os
import shutil
import socket
import subprocess
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

Row = tuple[bytes, bytes, bytes, bytes, bytes]


class RefusalError(Exception):
    """Its text is for the user."""


def join_fields(fields: Iterable[bytes]) -> bytes:
    return b"".join(b"%d\n%b" % (len(each), each) for each in fields)


def split_fields(message: bytes) -> list[bytes]:
    fields, at = [], 0
    while at < len(message):
        start = message.index(b"\n", at) + 1
        at = start + int(message[at:start])
        fields.append(message[start:at])
    return fields


def remark(kind: bytes, text: str) -> Row:
    return kind, b"", b"", b"", os.fsencode(text)


def run_on_node(command: str, request: bytes) -> bytes | str:
    """The command's answer, or why there is none."""
    places = (command, os.path.join(os.path.dirname(sys.executable), "accelscope"), "accelscope")
    program = next(filter(None, map(shutil.which, places)), None)
    if program is None:
        return "accelscope is not installed there"
    result = subprocess.run([program, "ray-task"], input=request, capture_output=True)
    if result.returncode < 0:
        return f"its analysis was killed by signal {-result.returncode}"
    if result.returncode != 0:
        return os.fsdecode(result.stderr).strip().removeprefix("accelscope: ")
    return result.stdout


@dataclass(frozen=True, order=True)
class Node:
    host: str
    address: str
    id: str

    def __str__(self) -> str:
        return f"Ray node {self.host} ({self.address})"


@dataclass
class Trace:
    input: int
    name: bytes
    path: bytes
    host: bytes
    holders: dict[Node, bool] = field(default_factory=dict)
    """The nodes that see it, and whether each recorded it, and so has the program's files."""


class Cluster:
    def __init__(self, address: str, command: str, options: bytes) -> None:
        self.ray = connect(address)
        self.task = self.ray.remote(run_on_node)
        self.command = command
        self.options = options

    def nodes(self, alive: bool) -> list[Node]:
        return sorted(
            Node(each["NodeManagerHostname"], each["NodeManagerAddress"], each["NodeID"])
            for each in self.ray.nodes()
            if each["Alive"] == alive
        )

    def ask(
        self, verb: bytes, paths: dict[Node, list[bytes]]
    ) -> Iterator[tuple[Node, list[bytes] | str]]:
        """Each node's fields, or why there are none. The nodes work at the same time."""
        strategies = importlib.import_module("ray.util.scheduling_strategies")
        pending = {
            # It asks for no CPU, so that a job that holds them all cannot keep it waiting.
            node: self.task.options(
                num_cpus=0,
                max_retries=0,
                scheduling_strategy=strategies.NodeAffinitySchedulingStrategy(node.id, soft=False),
            ).remote(self.command, join_fields([verb, self.options, *each]))
            for node, each in paths.items()
        }
        for node, reference in pending.items():
            try:
                answer = self.ray.get(reference)
            except self.ray.exceptions.RayError as error:
                lost = node in self.nodes(alive=False)
                answer = "it was lost" if lost else f"its task failed ({type(error).__name__})"
            yield node, answer if isinstance(answer, str) else split_fields(answer)


def connect(address: str) -> Any:
    if address in ("", "local"):
        raise RefusalError("--ray needs a running cluster: give its HOST:PORT, or auto")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        ray = importlib.import_module("ray")
    except ImportError:
        raise RefusalError(
            f"--ray needs Ray, which {sys.executable} lacks: pip install 'accelscope[ray]', "
            "or name another Python in ACCELSCOPE_PYTHON"
        ) from None
    try:
        # Ray itself would try a wrong address for minutes.
        host, _, port = address.rpartition("://")[2].rpartition(":")
        if host and port.isdigit():
            socket.create_connection((host.strip("[]"), int(port)), timeout=20).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except Exception as error:  # Ray raises many kinds here, plain Exception among them.
        reason = " ".join(str(error).split())
        raise RefusalError(f"cannot reach the Ray cluster at {address}: {reason}") from None
    return ray


def find_traces(cluster: Cluster, inputs: list[bytes]) -> tuple[list[Trace], list[str]]:
    """Also says which nodes could not be searched."""
    alive = cluster.nodes(alive=True)
    back = {(node.host, node.address) for node in alive}
    dead = (node for node in cluster.nodes(alive=False) if (node.host, node.address) not in back)
    failures = {str(node): "it was lost" for node in dead}
    traces: dict[tuple[bytes, bytes, bytes], Trace] = {}
    for node, answer in cluster.ask(b"find", dict.fromkeys(alive, inputs)):
        if isinstance(answer, str):
            failures[str(node)] = answer
            continue
        for at in range(0, len(answer), 5):
            index, name, identity, host, is_home = answer[at : at + 5]
            path = os.path.join(inputs[int(index)], name) if name else inputs[int(index)]
            trace = traces.setdefault((path, identity, host), Trace(int(index), name, path, host))
            trace.holders[node] = bool(is_home)
    losses = [f"{node} was not searched for traces: {why}" for node, why in failures.items()]
    return list(traces.values()), losses


def share_out(traces: list[Trace]) -> dict[Node, list[Trace]]:
    """Each goes to the host that recorded it, or else to the holder with the least to do."""
    load: Counter[Node] = Counter()
    shares: dict[Node, list[Trace]] = {}
    for trace in sorted(traces, key=lambda each: not any(each.holders.values())):
        _, _, node = min((not home, load[node], node) for node, home in trace.holders.items())
        load[node] += 1
        shares.setdefault(node, []).append(trace)
    return shares


def read_traces(cluster: Cluster, traces: list[Trace]) -> Iterator[Row]:
    """What one node fails to read, another that sees it tries next."""
    while traces:
        shares = share_out(traces)
        traces = []
        paths = {node: [trace.path for trace in share] for node, share in shares.items()}
        for node, answer in cluster.ask(b"read", paths):
            for place, trace in enumerate(shares[node]):
                about = b"%d" % trace.input, trace.name, trace.host or os.fsencode(node.host)
                del trace.holders[node]
                if not isinstance(answer, str):
                    yield answer[2 * place], *about, answer[2 * place + 1]
                elif trace.holders:
                    traces.append(trace)
                else:
                    yield b"unreadable", *about, os.fsencode(f"{node} did not read it: {answer}")


def gather(address: bytes, command: bytes, options: bytes, *inputs: bytes) -> Iterator[Row]:
    cluster = Cluster(os.fsdecode(address), os.fsdecode(command), options)
    traces, losses = find_traces(cluster, list(inputs))
    for loss in losses:
        yield remark(b"loss", loss)
    for index, path in enumerate(inputs):
        if not any(trace.input == index or is_within(trace.path, path) for trace in traces):
            reason = b"no Ray node that was searched has %b" % path
            yield b"unreadable", b"%d" % index, b"", b"", reason
    yield from read_traces(cluster, traces)


def is_within(path: bytes, directory: bytes) -> bool:
    """An input that repeats an earlier one has no traces of its own."""
    return os.path.commonpath([path, directory]) == os.path.normpath(directory)


def main() -> None:
    # Whatever Ray prints must not mix with the answer.
    with os.fdopen(os.dup(1), "wb") as answer:
        os.dup2(2, 1)
        try:
            for row in gather(*split_fields(sys.stdin.buffer.read())):
                answer.write(join_fields(row))
        except RefusalError as refusal:
            answer.write(join_fields(remark(b"error", str(refusal))))
        except KeyboardInterrupt:
            return
        answer.write(join_fields([b"end"]))


if __name__ == "__main__":
    main()
