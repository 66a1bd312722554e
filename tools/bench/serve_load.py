"""Load a `philomark serve` of its own with wrk, while broken and slow clients pester it.

Prints wrk's report and the server's memory. Fails if any valid request does.
"""

import argparse
import contextlib
import json
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TEXT_BYTES = 1200
SLOW_CLIENTS = 64
HEAD = b"POST /detect HTTP/1.1\r\nContent-Length: %d\r\n\r\n"
BROKEN_REQUESTS = [b"junk\r\n\r\n", HEAD % 4 + b'{"te', HEAD % (1 << 40), HEAD % 99 + b"{", b"POS"]

WRK_SCRIPT = """
local requests, turn = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do
    requests[#requests + 1] = wrk.format("POST", "/detect", nil, body)
  end
end
function request()
  turn = turn + 1
  return requests[turn % #requests + 1]
end
"""


def pester(port: int, stop: threading.Event) -> None:
    """Send broken requests, and keep slow clients trickling, renewing those that are dropped."""
    slow: list[socket.socket] = []
    while not stop.wait(0.02):
        for request in BROKEN_REQUESTS:
            with socket.create_connection(("127.0.0.1", port)) as client:
                client.sendall(request)
        while len(slow) < SLOW_CLIENTS:
            slow.append(socket.create_connection(("127.0.0.1", port)))
            slow[-1].sendall(HEAD % 1_000_000)
        for client in list(slow):
            try:
                client.sendall(b" ")
            except OSError:
                slow.remove(client)
                client.close()
    for client in slow:
        client.close()


def resident_kib(pid: int) -> int:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0])


def write_inputs(folder: Path) -> None:
    corpus = subprocess.check_output([ROOT / "examples/ngram/corpus.sh"], text=True)
    texts = (corpus[start : start + TEXT_BYTES] for start in range(0, len(corpus), TEXT_BYTES))
    (folder / "bodies").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    (folder / "script.lua").write_text(WRK_SCRIPT)
    (folder / "philomark.yaml").write_text("key: 42\n")


def load(server: subprocess.Popen[str], folder: Path, seconds: int) -> bool:
    assert server.stderr
    port = int(server.stderr.readline().rsplit(":", 1)[1])
    stop = threading.Event()
    pest = threading.Thread(target=pester, args=(port, stop), daemon=True)
    pest.start()
    options = ["-t1", "-c32", f"-d{seconds}", "--timeout=10", "--latency", "-sscript.lua"]
    command = ["wrk", *options, f"http://127.0.0.1:{port}", "--", "bodies"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as wrk:
        memory = []
        for _ in range(5):
            time.sleep(seconds / 5)
            memory.append(resident_kib(server.pid))
        report = wrk.communicate()[0]
    pestered = pest.is_alive()
    stop.set()
    pest.join()
    print(report + "Resident KiB, at each fifth of the run:", *memory)
    return pestered and wrk.returncode == 0 and not re.search("Socket errors|Non-2xx", report)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--command", type=Path, default=ROOT / "build/bin/philomark")
    parser.add_argument("--tokenizer", type=Path, default=ROOT / "examples/ngram/tokenizer.json")
    parser.add_argument("--seconds", type=int, default=20)
    arguments = parser.parse_args()

    options = ["--port=0", "--timeout=5", f"--tokenizer={arguments.tokenizer.resolve()}"]
    command = [arguments.command.resolve(), "serve", *options]
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        write_inputs(folder)
        server = stack.enter_context(
            subprocess.Popen(command, cwd=folder, stderr=subprocess.PIPE, text=True)
        )
        stack.callback(server.terminate)
        passed = load(server, folder, arguments.seconds)
    return 0 if passed and server.returncode == 0 else 1


if __name__ == "__main__":
    sys.exit(main())
