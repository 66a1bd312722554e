"""What the commands may replace, and what they leave when they are stopped."""

import gzip
import json
import os
import resource
import signal
import subprocess

import pytest

pytestmark = pytest.mark.usefixtures("config")

RECORD = b'{"id": 1, "text": "words"}\n'
USERS_FILES = {
    "records": RECORD,
    "with a source": b'{"source":"web","record":1,"text":"words"}',
    "with verdicts": b'{"source":"web","record":1,"verdict":"fine","body":"words"}\n',
    "joined with results": b'{"source":"a","record":1,"verdict":"error","error":"","text":"a"}\n',
    "long": b'{"source":"web","body":"%s"}\n' % (b"x" * 100_000),
    "table": b"id,text\n1,words\n",
    "page": b'<!DOCTYPE html>\n<html lang="en">\n<head>\n<title>Mine</title>\n',
    "archive": gzip.compress(RECORD),
}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def logs(tmp_path):
    (tmp_path / "logs").mkdir()
    for name in ("a.jsonl", "b.jsonl"):
        (tmp_path / "logs" / name).write_bytes(RECORD)
    return tmp_path / "logs"


@pytest.mark.parametrize("kind", USERS_FILES)
def test_a_users_file_is_never_replaced(philomark, tmp_path, logs, kind):
    (logs / "a.jsonl").write_bytes(USERS_FILES[kind])
    (tmp_path / "soft").symlink_to("logs/a.jsonl")
    (tmp_path / "hard").hardlink_to(logs / "a.jsonl")
    before = contents(tmp_path)
    for output in ("logs/a.jsonl", "soft", "hard"):
        for inputs in ("logs/b.jsonl", "logs"):  # The first is how `-o logs/*.jsonl` arrives.
            for command in ("detect -o", "detect --html", "detect --resume -o", "calibrate -o"):
                run = philomark(*command.split(), output, inputs, status=2)
                assert f"{output} exists" in run.stderr and "kept" in run.stderr
    assert contents(tmp_path) == before


def test_a_file_named_as_the_checkpoint_is_kept(philomark, logs):
    (logs / "ada.resume").write_text("Ada, engineer")
    assert "kept" in philomark("detect", "logs", "-o", "logs/ada", status=2).stderr
    assert (logs / "ada.resume").read_text() == "Ada, engineer" and not (logs / "ada").exists()


def test_results_and_reports_do_not_replace_each_other(philomark, tmp_path, logs):
    philomark("detect", logs, "-o", "out", "--html", "page")
    before = contents(tmp_path)
    philomark("detect", logs, "-o", "page", status=2)
    philomark("detect", logs, "--html", "out", status=2)
    assert contents(tmp_path) == before
    (tmp_path / "link").symlink_to("new")
    philomark("detect", logs, "-o", "link", "--html", "new", status=2)
    assert (tmp_path / "new").read_bytes() == before[tmp_path / "out"]


@pytest.mark.parametrize("size", [0, 5, 40, 75, 100_000])
def test_earlier_outputs_are_replaced_however_they_were_cut(philomark, tmp_path, logs, size):
    command = ("detect", "logs", "-o", "logs/out.jsonl", "--html", "logs/page.html")
    philomark(*command)
    before = contents(logs)
    for path in (logs / "out.jsonl", logs / "page.html"):
        path.write_bytes(before[path][:size])
    philomark(*command)
    assert contents(logs) == before


def test_results_are_replaced_whatever_field_was_scored(philomark, tmp_path):
    for name in ["earlier", "later"]:
        record = f'{{"id": "{name}", "source": "int a;"}}\n'
        philomark("detect", "--text-field", "source", "-o", "out", stdin=record)
        [result] = (tmp_path / "out").read_text().splitlines()
        assert name in result


def test_a_report_keeps_its_link_and_its_mode(philomark, tmp_path, logs):
    philomark("detect", logs, "--html", "page", umask=0o027)
    assert (tmp_path / "page").stat().st_mode & 0o777 == 0o640
    (tmp_path / "page").write_text("")
    (tmp_path / "page").chmod(0o604)
    (tmp_path / "link").symlink_to("page")
    philomark("detect", logs, "--html", "link")
    assert (tmp_path / "link").is_symlink() and "</html>" in (tmp_path / "page").read_text()
    assert (tmp_path / "page").stat().st_mode & 0o777 == 0o604


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("has_earlier", [False, True])
def test_a_stopped_scan_leaves_the_earlier_report_or_none(
    philomark, bin_dir, tmp_path, stop, has_earlier
):
    if has_earlier:
        philomark("detect", "--html", "page", stdin=RECORD)
    before = contents(tmp_path)
    with subprocess.Popen(
        [bin_dir / "philomark", "detect", "--html", "page"],
        cwd=tmp_path,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as scan:
        os.write(scan.stdin.fileno(), RECORD)
        assert json.loads(scan.stdout.readline())["id"] == 1
        scan.send_signal(stop)
        assert scan.wait() == -stop
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_the_earlier_report(philomark, tmp_path):
    philomark("detect", "--html", "page", stdin=RECORD)
    before = contents(tmp_path)
    philomark("detect", "--html", "page", limits={resource.RLIMIT_FSIZE: 1000}, status=2)
    assert contents(tmp_path) == before
