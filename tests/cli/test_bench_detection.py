"""The detection benchmark runs, agrees with its peer and tidies up. Its times are not judged."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

TEXTS = ["dictd/gcide.dict.dz", "games/fortunes/de", "games/fortunes/ru", "games/fortunes/chinese"]


def bench(bin_dir, scratch, only, python=sys.executable):
    command = [bin_dir / "philomark-bench", "--quick", "--json", "--only", only, "detection"]
    environment = {**os.environ, "PYTHON": python, "TMPDIR": str(scratch)}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("only", "works"),
    [
        ("English", ["command, English, gpt2", "encode English, gpt2"]),
        ("one text", ["command, one text, gpt2"]),
        ("version 2", ["score ids, version 2"]),
        ("replies", ["repair, wrapped replies"]),
    ],
)
def test_the_chosen_work_is_timed(bin_dir, tmp_path, only, works):
    if not all(Path("/usr/share", name).exists() for name in TEXTS):
        pytest.skip("needs Debian's dict-gcide, fortunes-de, fortunes-ru and fortunes-zh")
    done = bench(bin_dir, tmp_path, only)
    assert done.returncode == 0, done.stderr
    rows = [json.loads(line) for line in done.stdout.splitlines()]
    assert [row["work"] for row in rows] == works
    assert all(row["ours"] > 0 and row["peer_time"] > 0 for row in rows)
    assert not list(tmp_path.glob("philomark-bench-*"))


def test_a_missing_peer_is_an_error(bin_dir, tmp_path):
    done = bench(bin_dir, tmp_path, "English", python="no-such-python")
    assert done.returncode == 1
    assert "no-such-python: No such file" in done.stderr
    assert not list(tmp_path.iterdir())
