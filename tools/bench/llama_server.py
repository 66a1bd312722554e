"""Tokens a second from llama-server, with and without `philomark exec`.

    python -m tools.bench.llama_server build-llama/bin/llama-server MODEL.gguf

Both servers stay up, and take the same requests by turns. The ratio is the median over those pairs,
with a 95% interval for it. Each pair of servers is started afresh, as two processes of one program
can differ by more than the mark costs. Answers are short, as a machine's speed drifts in seconds.
"""

import argparse
import contextlib
import http.client
import json
import math
import os
import signal
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
PROMPT = "Write a long story about a lighthouse keeper.\n"
WORKLOADS: dict[str, dict[str, Any]] = {
    "the server's defaults": {},
    "top-k off": {"top_k": 0},
    "every filter off": {"top_k": 0, "top_p": 1, "min_p": 0},
}


class Server:
    """A client of one llama-server on the loopback address."""

    def __init__(self, port: int, log: Path) -> None:
        self.port = port
        self._log = log

    @property
    def log(self) -> str:
        return self._log.read_text(errors="replace")

    def ask(self, path: str, body: dict[str, Any] | None = None) -> tuple[int, str]:
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, 300)) as client:
            if body is None:
                client.request("GET", path)
            else:
                client.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
            response = client.getresponse()
            return response.status, response.read().decode()

    def post(self, path: str, **body: Any) -> Any:
        status, text = self.ask(path, body)
        if status != 200:
            raise RuntimeError(f"{path} gave {status}: {text}")
        return json.loads(text)

    def is_ready(self) -> bool:
        with contextlib.suppress(OSError):
            return self.ask("/health")[0] == 200
        return False


@contextlib.contextmanager
def serve(*command: str | Path, **options: Any) -> Iterator[Server]:
    """Runs a command that ends with llama-server and its arguments. `options` go to Popen."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    command += ("--host", "127.0.0.1", "--port", str(port), "--offline")
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, stdout=log, stderr=log, process_group=0, **options) as process,
    ):
        try:
            server, deadline = Server(port, Path(log.name)), time.monotonic() + 300
            while not server.is_ready():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"the server did not start:\n{server.log}")
                time.sleep(0.05)
            yield server
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def speed(server: Server, settings: dict[str, Any], tokens: int, seed: int) -> float:
    answer = server.post(
        "/completion", prompt=PROMPT, n_predict=tokens, ignore_eos=True, seed=seed, **settings
    )
    return float(answer["timings"]["predicted_per_second"])


def report(name: str, pairs: list[tuple[float, float]]) -> None:
    ratios = sorted(marked / plain for plain, marked in pairs)
    rank = max(0, math.floor(len(ratios) / 2 - 0.98 * math.sqrt(len(ratios))) - 1)
    plain, marked = map(statistics.median, zip(*pairs, strict=True))
    print(
        f"| {name} | {plain:.1f} | {marked:.1f} | {statistics.median(ratios):.3f} "
        f"| {ratios[rank]:.3f} to {ratios[-1 - rank]:.3f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("server", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument("--philomark", type=Path, default=ROOT / "build/bin/philomark")
    parser.add_argument("--starts", type=int, default=4, help="pairs of servers")
    parser.add_argument("--rounds", type=int, default=24, help="pairs of requests to each")
    parser.add_argument("--tokens", type=int, default=32, help="in each answer")
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()

    command = [options.server, "-m", options.model, "-t", str(options.threads), "-c", "1024"]
    pairs: dict[str, list[tuple[float, float]]] = {name: [] for name in WORKLOADS}
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([options.philomark, "init", folder], check=True, capture_output=True)
        marking = [options.philomark, "exec", "-c", f"{folder}/philomark.yaml", "--"]
        for _ in range(options.starts):
            with serve(*command) as plain, serve(*marking, *command) as marked:
                for server in (plain, marked):
                    speed(server, {}, options.tokens, 0)
                for name, settings in WORKLOADS.items():
                    for turn in range(options.rounds):
                        order = (plain, marked) if turn % 2 else (marked, plain)
                        seed = len(pairs[name])
                        found = {
                            each: speed(each, settings, options.tokens, seed) for each in order
                        }
                        pairs[name].append((found[plain], found[marked]))

    print("| Filters | Unmarked | Marked | Ratio | 95% interval |\n|---|---|---|---|---|")
    for name, found_pairs in pairs.items():
        report(name, found_pairs)


if __name__ == "__main__":
    main()
