"""Runs `philomark serve` on the loopback address, and talks to it."""

import contextlib
import http.client
import json
import re
import socket
import subprocess

TOKEN = "a-token-of-some-length"
PATIENCE = 60


def read_reply(stream):
    status = int(stream.readline().split()[1])
    headers = http.client.parse_headers(stream)
    if status == 100:
        return status, None
    assert headers["Content-Type"] == "application/json"
    return status, json.loads(stream.read(int(headers["Content-Length"])))


class Server:
    def __init__(self, process):
        self.process = process
        banner = next(line for line in process.stderr if "listening on" in line)
        self.port = int(re.search(r"http://127\.0\.0\.1:(\d+)", banner)[1])

    def request(self, method, path, body=None, headers=()):
        """The reply's status, headers and bytes."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        with contextlib.closing(connection):
            connection.request(method, path, body, dict(headers))
            reply = connection.getresponse()
            return reply.status, reply.headers, reply.read()

    def ask(self, body=None, method="POST", path="/detect", headers=()):
        if not isinstance(body, bytes | None):
            body = json.dumps(body).encode()
        status, reply_headers, reply = self.request(method, path, body, headers)
        assert reply_headers["Content-Type"] == "application/json"
        return status, json.loads(reply)

    @contextlib.contextmanager
    def connect(self):
        with (
            socket.create_connection(("127.0.0.1", self.port), timeout=PATIENCE) as client,
            client.makefile("rb") as stream,
        ):
            yield client, stream

    def send(self, request):
        with self.connect() as (client, stream):
            client.sendall(request)
            return read_reply(stream)


@contextlib.contextmanager
def servers(bin_dir, folder):
    """Starts servers. Each must exit with 0 on SIGTERM, so a crash or a leak fails the test."""
    processes = []

    def start(*options):
        command = [bin_dir / "philomark", "serve", "--port", "0", "--threads", "2", *options]
        processes.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True))
        return Server(processes[-1])

    try:
        yield start
    finally:
        for process in processes:
            process.terminate()
    for process in processes:
        messages = process.communicate(timeout=PATIENCE)[1]
        assert process.returncode == 0, messages
        assert TOKEN not in messages
