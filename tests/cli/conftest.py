"""Fixtures for black-box tests of the commands, which are looked for in $PHILOMARK_BUILD/bin."""

import contextlib
import json
import os
import pty
import resource
import subprocess
import tty
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str

    @property
    def results(self):
        """Standard output, read as JSON Lines."""
        return [json.loads(line) for line in self.stdout.split("\n")[:-1]]


@pytest.fixture(scope="session")
def bin_dir():
    return (ROOT / os.environ.get("PHILOMARK_BUILD", "build") / "bin").resolve()


@pytest.fixture
def philomark(bin_dir, tmp_path):
    """Runs the command in tmp_path. `status` is the exit status to insist on, or None for any.

    `limits` maps resource limits, such as resource.RLIMIT_AS, to their values.
    """

    def run(*arguments, stdin=b"", status=0, limits=None, **options):
        def set_limits():
            for kind, value in limits.items():
                resource.setrlimit(kind, (value, value))

        done = subprocess.run(
            [bin_dir / "philomark", *map(str, arguments)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            stderr=subprocess.PIPE,
            preexec_fn=set_limits if limits else None,
            check=False,
            **{"cwd": tmp_path, "stdout": subprocess.PIPE, "timeout": 300, **options},
        )
        result = Run(done.returncode, (done.stdout or b"").decode(), done.stderr.decode())
        assert status is None or result.status == status, result
        return result

    return run


@pytest.fixture
def on_terminal(bin_dir, tmp_path):
    def run(*arguments, **variables):
        ours, theirs = pty.openpty()
        tty.setraw(theirs)
        environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **variables}
        command = [bin_dir / "philomark", *arguments]
        shown = b""
        with subprocess.Popen(command, cwd=tmp_path, stdout=theirs, stderr=theirs, env=environment):
            os.close(theirs)
            with contextlib.suppress(OSError):  # The end of a terminal reads as an error.
                while block := os.read(ours, 65536):
                    shown += block
        os.close(ours)
        return shown.decode()

    return run


@pytest.fixture(scope="session")
def byte_tokenizer(tmp_path_factory):
    """A tokenizer.json with no merges, whose ids are the bytes of the text."""
    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = [byte for byte in range(256) if byte not in visible]
    vocab = {chr(byte): byte for byte in visible}
    vocab |= {chr(256 + index): byte for index, byte in enumerate(hidden)}
    level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False}
    model = {"type": "BPE", "vocab": vocab, "merges": []}
    path = tmp_path_factory.mktemp("tokenizer") / "tokenizer.json"
    path.write_text(json.dumps({"pre_tokenizer": level, "decoder": level, "model": model}))
    return path


@pytest.fixture
def config(tmp_path, byte_tokenizer):
    """philomark.yaml in tmp_path, where the command finds it: key 42 and the byte tokenizer."""
    path = tmp_path / "philomark.yaml"
    path.write_text(f"key: 42\ntokenizer: {byte_tokenizer}\n")
    return path


@pytest.fixture(scope="session")
def marked_ids():
    """The first 20 tokens that key 42 draws from 16 equal logits: p is 5.39455e-16."""
    return [0, 4, 0, 3, 12, 6, 2, 13, 12, 15, 1, 15, 3, 10, 6, 5, 5, 4, 0, 0]
