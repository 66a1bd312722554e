"""`detect --resume` ends with the very bytes of an unbroken run, or refuses and changes nothing."""

import fcntl
import json
import os
import random
import resource
import shutil
import subprocess
import time
from pathlib import Path

import pytest

SAMPLE = Path(__file__).parents[1] / "released/0.1.0/stored/resume-ids"
SCAN = ("detect", "in", "-o", "out.jsonl")


@pytest.fixture
def whole(philomark, config, tmp_path):
    """Makes a corpus with chats and bad records in it, and gives the output of an unbroken run."""
    rng = random.Random(5)
    (tmp_path / "in").mkdir()
    turns = [{"role": "assistant", "content": rng.randbytes(40).hex()} for _ in range(6000)]
    chats = [json.dumps({"messages": turns[i : i + 3]}) for i in range(0, 6000, 3)]
    chats[::500] = ["broken"] * 4
    (tmp_path / "in/a.jsonl").write_text("\n".join(chats))
    (tmp_path / "in/b.csv").write_text("text\n" + "\n".join(turn["content"] for turn in turns))
    return philomark("detect", "in", status=1)


def stop_after(philomark, size, *arguments, **options):
    """Runs a scan that dies when its output reaches `size` bytes, in the middle of a line."""
    philomark(*arguments, limits={resource.RLIMIT_FSIZE: size}, status=2, **options)


def counts(run):
    return run.stderr.split(" s: ")[1]


@pytest.mark.parametrize("size", [1000, 700_000, 2_000_000])
def test_a_stopped_scan_is_finished(philomark, whole, tmp_path, size):
    stop_after(philomark, size, *SCAN)
    run = philomark(*SCAN, "--resume", "--threads", 3, status=1)
    assert (tmp_path / "out.jsonl").read_text() == whole.stdout
    assert counts(run) == counts(whole)
    assert ("resuming" in run.stderr) == (size > 1000)


def test_kills_at_any_moment(philomark, whole, bin_dir, tmp_path):
    started = time.monotonic()
    philomark(*SCAN, status=1)
    duration = time.monotonic() - started
    rng = random.Random(6)
    for _ in range(5):
        for path in tmp_path.glob("out.jsonl*"):
            path.unlink()
        for _ in range(3):
            command = [bin_dir / "philomark", *SCAN, "--resume", "-q"]
            with subprocess.Popen(command, cwd=tmp_path) as scan:
                time.sleep(rng.uniform(0, duration))
                scan.kill()
        philomark(*SCAN, "--resume", status=1)
        assert (tmp_path / "out.jsonl").read_text() == whole.stdout


@pytest.mark.parametrize("size", [0, 12_345, None])
def test_a_finished_or_shortened_output(philomark, whole, tmp_path, size):
    philomark(*SCAN, status=1)
    if size is not None:
        os.truncate(tmp_path / "out.jsonl", size)
    assert counts(philomark(*SCAN, "--resume", status=1)) == counts(whole)
    assert (tmp_path / "out.jsonl").read_text() == whole.stdout


@pytest.mark.usefixtures("whole")
def test_a_checkpoint_without_its_results_is_ignored(philomark, tmp_path):
    philomark(*SCAN, "--resume", status=1)
    (tmp_path / "out.jsonl").unlink()
    (tmp_path / "in/a.jsonl").unlink()
    philomark(*SCAN, "--resume")
    assert (tmp_path / "out.jsonl").read_text() == philomark("detect", "in").stdout


def test_a_pipe_is_resumed_if_it_brings_the_same_records(philomark, whole, tmp_path):
    data = (tmp_path / "in/b.csv").read_text()
    scan = ("detect", "--format", "csv", "-o", "out.jsonl")
    stop_after(philomark, 700_000, *scan, stdin=data)
    other = data.replace("\n", "\nx", 1)
    assert "inputs changed" in philomark(*scan, "--resume", stdin=other, status=2).stderr
    philomark(*scan, "--resume", stdin=data)
    assert (tmp_path / "out.jsonl").read_text() == philomark(*scan[:3], stdin=data).stdout


def replace(path, old, new):
    """Edits a file and hides that from its time."""
    status = path.stat()
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


CHANGES = {
    "key": (lambda at: replace(at / "philomark.yaml", "42", "43"), "settings changed"),
    "new file": (lambda at: (at / "in/c.txt").write_text("more"), "inputs changed"),
    "longer file": (lambda at: replace(at / "in/b.csv", "\n", "\nx"), "inputs changed"),
    "newer file": (lambda at: os.utime(at / "in/b.csv", (1, 1)), "inputs changed"),
    "hidden edit": (lambda at: replace(at / "in/a.jsonl", "broken", "BROKEN"), "inputs changed"),
    "edited output": (lambda at: replace(at / "out.jsonl", "error", "ERROR"), "file was changed"),
    "no state": (lambda at: (at / "out.jsonl.resume").unlink(), "No such file"),
    "cut state": (lambda at: os.truncate(at / "out.jsonl.resume", 99), "damaged"),
    "later state": (lambda at: replace(at / "out.jsonl.resume", ": 1,", ": 2,"), "version"),
}


@pytest.mark.usefixtures("whole")
@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_refused_and_nothing_is_lost(philomark, tmp_path, change):
    stop_after(philomark, 700_000, *SCAN)
    apply, cause = CHANGES[change]
    apply(tmp_path)
    before = (tmp_path / "out.jsonl").read_bytes()
    assert cause in philomark(*SCAN, "--resume", status=2).stderr
    assert (tmp_path / "out.jsonl").read_bytes() == before


@pytest.mark.usefixtures("whole")
def test_other_refusals(philomark, byte_tokenizer, tmp_path):
    stop_after(philomark, 700_000, *SCAN)
    (tmp_path / "other.json").write_text(byte_tokenizer.read_text().replace(": 33,", ": 300,"))
    for options in [
        ["--spans"],
        ["--id-field", "x"],
        ["--keep-crlf"],
        ["--tokenizer", "other.json"],
    ]:
        assert "settings changed" in philomark(*SCAN, "--resume", *options, status=2).stderr
    assert "--html" in philomark(*SCAN, "--resume", "--html", "r.html", status=2).stderr
    assert "needs -o" in philomark("detect", "in", "--resume", status=2).stderr
    with (tmp_path / "out.jsonl").open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        assert "another scan" in philomark(*SCAN, status=2).stderr


def test_a_state_of_version_1_still_opens(philomark, tmp_path):
    shutil.copytree(SAMPLE, tmp_path, dirs_exist_ok=True)
    kept = (SAMPLE / "out.jsonl").read_text().splitlines()[:2]
    records = (SAMPLE / "in.jsonl").read_text()
    run = philomark("detect", "-o", "out.jsonl", "--resume", stdin=records)
    assert "after 2 records" in run.stderr and "1 watermarked" in run.stderr
    rest = philomark("detect", stdin=records).stdout.splitlines()[2:]
    assert (tmp_path / "out.jsonl").read_text().splitlines() == kept + rest
