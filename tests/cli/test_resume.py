"""`detect --resume` ends with the very bytes of an unbroken run, or refuses and changes nothing."""

import fcntl
import json
import os
import random
import resource
import shutil
import subprocess
import time
import zlib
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
    return philomark(*arguments, limits={resource.RLIMIT_FSIZE: size}, status=2, **options)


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
    "later state": (lambda at: replace(at / "out.jsonl.resume", ": 2,", ": 3,"), "version"),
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


@pytest.mark.usefixtures("config")
def test_a_checkpoint_does_not_depend_on_the_wording_of_errors(philomark, tmp_path):
    records = ['{"text": "a"}', '{"text": oops}', '{"text": "%s"}' % ("x" * 99), '{"text": "b"}']
    (tmp_path / "a.json").write_text("[" + ",".join(records))
    philomark("detect", "a.json", "--max-record-size", 50, "-o", "out.jsonl", status=1)
    state = json.loads((tmp_path / "out.jsonl.resume").read_text())
    assert (state["version"], state["records"], state["error"]) == (2, 5, 3)
    assert state["input_crc"] == zlib.crc32((records[0] + records[3]).encode())


def as_version_1(folder, crc_change):
    """Rewrites the checkpoint as version 1, whose CRC could cover other bytes."""
    path = folder / "out.jsonl.resume"
    state = json.loads(path.read_text())
    del state["rescan"]
    state |= {"version": 1, "input_crc": state["input_crc"] ^ crc_change}
    path.write_text(json.dumps(state))


def test_version_1_goes_on_if_its_checks_hold(philomark, whole, tmp_path):
    stop_after(philomark, 700_000, *SCAN)
    as_version_1(tmp_path, 0)
    assert "resuming" in philomark(*SCAN, "--resume", status=1).stderr
    assert (tmp_path / "out.jsonl").read_text() == whole.stdout
    assert json.loads((tmp_path / "out.jsonl.resume").read_text())["version"] == 2


@pytest.mark.usefixtures("config")
def test_version_1_keeps_its_results_if_a_pipe_fails_the_check(philomark, tmp_path):
    scan, data = ("detect", "-o", "out.jsonl"), '{"text": "words"}\n'
    philomark(*scan, stdin=data)
    as_version_1(tmp_path, 1)
    old = (tmp_path / "out.jsonl").read_text()
    assert "earlier release" in philomark(*scan, "--resume", stdin=data, status=2).stderr
    assert (tmp_path / "out.jsonl").read_text() == old


@pytest.mark.parametrize("stops", [[], [1000], [700_000, 2_000_000]], ids=str)
@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.usefixtures("config")
def test_a_rescan_keeps_the_old_results_until_it_is_whole(philomark, tmp_path, stops, piped):
    data = "broken\n" + '{"text": "words"}\n' * 20_000
    (tmp_path / "a.jsonl").write_text(data)
    scan = ("detect", "-" if piped else ".")
    whole = philomark(*scan, stdin=data, status=1)
    output = tmp_path / "out.jsonl"
    stop_after(philomark, 900_000, *scan, "-o", output, stdin=data)
    as_version_1(tmp_path, 1)
    output.chmod(0o640)
    old = output.read_bytes()

    said = ""
    for size in stops:
        said += stop_after(philomark, size, *scan, "-o", output, "--resume", stdin=data).stderr
        assert output.read_bytes() == old
    (tmp_path / "out.jsonl.resume.a1B2c3").write_text("left by a kill")
    run = philomark(*scan, "-o", output, "--resume", stdin=data, status=1)
    assert (said + run.stderr).count("earlier release") == 1
    assert output.read_text() == whole.stdout and counts(run) == counts(whole)
    assert output.stat().st_mode & 0o777 == 0o640
    assert not (tmp_path / "out.jsonl.resume.new").exists()
    assert not (tmp_path / "out.jsonl.resume.old").exists()
    assert "resuming" in philomark(*scan, "-o", output, "--resume", stdin=data, status=1).stderr


@pytest.mark.usefixtures("config")
def test_a_rescan_of_a_shorter_pipe_sets_the_old_results_aside(philomark, tmp_path):
    scan, line = ("detect", "-o", "out.jsonl"), '{"text": "words"}\n'
    philomark(*scan, stdin=line * 3 + "broken\n", status=1)
    as_version_1(tmp_path, 0)
    old = (tmp_path / "out.jsonl").read_text()
    assert "out.jsonl.resume.old" in philomark(*scan, "--resume", stdin=line).stderr
    assert (tmp_path / "out.jsonl.resume.old").read_text() == old
    assert (tmp_path / "out.jsonl").read_text().splitlines() == old.splitlines()[:1]
    assert "resume" not in philomark("detect", ".", status=1).stdout


def test_a_rescan_outlives_the_loss_of_its_draft(philomark, whole, tmp_path):
    (tmp_path / "out.jsonl").symlink_to("real.jsonl")
    stop_after(philomark, 700_000, *SCAN)
    as_version_1(tmp_path, 1)
    stop_after(philomark, 900_000, *SCAN, "--resume")
    (tmp_path / "real.jsonl.resume.new").unlink()
    philomark(*SCAN, "--resume", status=1)
    assert (tmp_path / "out.jsonl").is_symlink()
    assert (tmp_path / "real.jsonl").read_text() == whole.stdout
