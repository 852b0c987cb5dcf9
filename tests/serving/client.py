"""Sends real HTTP requests to an OpenAI-style server, and times them as a benchmark client does."""

import http.client
import json
import random
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from harness import TIMEOUT
from serving import random_model

# SGLang 1.0 takes commands such as /pause_generation only from one who has the key it was given.
ADMIN_KEY = "for-tests"


def prompt_for(seed, length):
    ids = random.Random(seed).choices(range(1, random_model.VOCABULARY - 1), k=length)
    return " ".join(map(random_model.word, ids))


@dataclass
class Reply:
    id: str
    status: int = 0
    text: str = ""
    usage: dict = field(default_factory=dict)
    ttft_ms: float | None = None
    e2e_ms: float | None = None


class Client:
    def __init__(self, network, port, id_field):
        self.network = network
        self.port = port
        self.id_field = id_field

    def connect(self):
        connection = http.client.HTTPConnection("127.0.0.1", self.port)
        connection.sock = self.network.socket()
        try:
            connection.sock.settimeout(TIMEOUT)
            connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.sock.connect(("127.0.0.1", self.port))
        except OSError:
            connection.close()
            raise
        return connection

    def call(self, path, body=None):
        """The status and the body of the answer."""
        connection = self.connect()
        try:
            self.write(connection, path, body)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def write(self, connection, path, body):
        if body is None:
            return connection.request("GET", path)
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {ADMIN_KEY}"}
        connection.request("POST", path, json.dumps(body), headers)

    def body(self, id, inputs, outputs, chat=False, seed=None, **more):
        prompt = prompt_for(seed or id, inputs)
        body = {"model": "model", "max_tokens": outputs, "temperature": 0, "ignore_eos": True}
        body |= {"messages": [{"role": "user", "content": prompt}]} if chat else {"prompt": prompt}
        path = "/v1/chat/completions" if chat else "/v1/completions"
        return path, body | {self.id_field: id} | more

    def ask(self, id, inputs=12, outputs=8, **more):
        """Without streaming."""
        status, body = self.call(*self.body(id, inputs, outputs, **more))
        return Reply(id, status, usage=json.loads(body).get("usage"))

    def open(self, id, inputs=12, outputs=8, **more):
        """Yields the reply after each chunk. Closing the generator disconnects."""
        more |= {"stream": True, "stream_options": {"include_usage": True}}
        path, body = self.body(id, inputs, outputs, **more)
        connection = self.connect()
        start = time.perf_counter()
        self.write(connection, path, body)
        try:
            with connection.getresponse() as response:
                reply = Reply(id, response.status)
                for line in response:
                    elapsed_ms = (time.perf_counter() - start) * 1e3
                    if line.startswith(b"data: {"):
                        add_chunk(reply, json.loads(line[6:]), elapsed_ms)
                        yield reply
        finally:
            connection.close()

    def stream(self, *arguments, **more):
        *_, reply = self.open(*arguments, **more)
        return reply

    def burst(self, name, count, **more):
        with ThreadPoolExecutor(count) as pool:
            return list(pool.map(lambda n: self.stream(f"{name}-{n:02}", **more), range(count)))


def add_chunk(reply, chunk, elapsed_ms):
    reply.usage = chunk.get("usage") or reply.usage
    for choice in chunk.get("choices", ()):
        text = choice.get("text") or choice.get("delta", {}).get("content") or ""
        if text:
            reply.text += text
            reply.ttft_ms = reply.ttft_ms or elapsed_ms
            reply.e2e_ms = elapsed_ms
