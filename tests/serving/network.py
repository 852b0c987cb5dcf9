"""A network with only loopback in it, since the servers listen everywhere and probe outside."""

import contextlib
import os
import socket
import subprocess
import sys
import threading

from harness import ROOT

ON_LOOPBACK = ROOT / "scripts/on-loopback"

# A socket belongs to the network it was made in, whichever process then uses it.
SOCKET_MAKER = """
import socket
channel = socket.socket(fileno=0)
while channel.recv(1):
    with socket.socket() as made:
        socket.send_fds(channel, [b"."], [made.fileno()])
"""


class Network:
    """Falls back to this machine's own loopback where no namespace can be made."""

    def __init__(self):
        self.lock = threading.Lock()
        self.channel, other_end = socket.socketpair()
        with other_end:
            command = [ON_LOOPBACK, sys.executable, "-c", SOCKET_MAKER]
            self.maker = subprocess.Popen(command, stdin=other_end)
        self.socket().close()
        self.is_private = not os.path.samefile(
            f"/proc/{self.maker.pid}/ns/net", "/proc/self/ns/net"
        )

    def inside(self, *command):
        enter = ["nsenter", "-t", self.maker.pid, "-U", "-n", "--preserve-credentials"]
        return [str(word) for word in (*(enter if self.is_private else []), *command)]

    def socket(self):
        with self.lock:
            self.channel.send(b".")
            _, (descriptor,), _, _ = socket.recv_fds(self.channel, 1, 1)
        return socket.socket(fileno=descriptor)

    def free_port(self):
        """A low one, since SGLang derives others from it by adding."""
        for port in range(21000, 22000, 10):
            with self.socket() as probe, contextlib.suppress(OSError):
                probe.bind(("127.0.0.1", port))
                return port
        raise OSError("no port is free")

    def close(self):
        self.channel.close()
        self.maker.wait()
