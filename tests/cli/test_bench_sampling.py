"""The benchmark runs and reports. Its times are not judged here."""

import json
import struct
import subprocess

import pytest

pytestmark = pytest.mark.slow


def bench(bin_dir, *arguments):
    command = [bin_dir / "philomark-bench", "--quick", "--json", "sampling", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_each_line_has_our_time_a_peer_and_their_ratio(bin_dir):
    done = bench(bin_dir)
    assert done.returncode == 0, done.stderr
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    steps = {line["work"] for line in lines if "floor" in line}
    version_2 = {work for work in steps if work.endswith(", v2")}
    assert len(version_2) >= 40
    assert version_2 == {f"{work}, v2" for work in steps - version_2}
    assert sum(line["peer"] == "no opening" for line in lines) == 32
    for line in lines:
        assert line["ratio"] == pytest.approx(line["peer_time"] / line["ours"], rel=1e-2)


def test_it_fails_when_its_output_is_not_detected(bin_dir, tmp_path):
    no_choice = tmp_path / "rows"
    no_choice.write_bytes(struct.pack("=ii2f", 1, 2, 0, -100))
    done = bench(bin_dir, "--logits", no_choice, "--only", "real model")
    assert (done.returncode, done.stdout) == (1, "")
    assert "not detected" in done.stderr
