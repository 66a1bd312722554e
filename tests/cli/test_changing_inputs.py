"""Inputs that change while they are scanned."""

import gzip
import hashlib
import json
import os
import random
import subprocess

import pytest

pytestmark = pytest.mark.usefixtures("config")

COUNT = 20_000


def records(seed, count=COUNT):
    rng = random.Random(seed)
    return b"".join(b'{"text": "%s"}\n' % rng.randbytes(26).hex().encode() for _ in range(count))


def truncate(path, _):
    os.truncate(path, path.stat().st_size // 2)


def empty(path, _):
    os.truncate(path, 0)


def write_longer(path, pack):
    path.write_bytes(pack(records(2, 2 * COUNT)))


def write_as_long(path, _):
    path.write_bytes(path.read_bytes()[::-1])
    os.utime(path, (1, 1))  # The clock of a file system may be too coarse to tell.


def replace(path, pack):
    path.with_name("new").write_bytes(pack(records(2, 2 * COUNT)))
    path.with_name("new").replace(path)


def append(path, pack):
    with path.open("ab") as file:
        file.write(pack(records(2, 5)))


@pytest.fixture
def scan(bin_dir, tmp_path):
    """Scans files a and b, and changes one while the full pipe of results holds the scan in a."""

    def run(change, name, pack=bytes, inputs=("a", "b")):
        for path in (tmp_path / "a", tmp_path / "b"):
            path.write_bytes(pack(records(1)))
        command = [bin_dir / "philomark", "detect", "-q", "--threads", "1", *inputs]
        with (
            (tmp_path / "a").open() as stdin,
            subprocess.Popen(command, cwd=tmp_path, stdin=stdin, stdout=subprocess.PIPE) as process,
        ):
            first = process.stdout.readline()
            change(tmp_path / name, pack)
            results = [json.loads(line) for line in [first, *process.stdout]]
        errors = [(result["source"], result["error"]) for result in results if "error" in result]
        assert process.returncode == bool(errors)
        return len(results), errors

    return run


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("change", "name", "cause"),
    [
        (truncate, "a", "truncated"),
        (empty, "a", "truncated"),
        (write_longer, "a", "written anew"),
        (write_as_long, "a", "written anew"),
        (truncate, "b", "truncated"),
        (empty, "b", "truncated"),
        (replace, "b", "replaced"),
    ],
)
def test_a_file_that_loses_records_gets_an_error(scan, pack, change, name, cause):
    count, ((source, error),) = scan(change, name, pack)
    assert source == name and f"{cause} during the scan" in error and count > COUNT


def test_a_file_on_standard_input_is_watched_too(scan):
    _, ((source, error),) = scan(truncate, "a", inputs=["-"])
    assert source == "-" and "truncated" in error


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("change", "name", "more"), [(append, "a", 5), (append, "b", 5), (replace, "a", 0)]
)
def test_a_log_may_grow_or_be_renamed_once_it_is_open(scan, pack, change, name, more):
    assert scan(change, name, pack) == (2 * COUNT + more, [])


@pytest.mark.parametrize("change", [write_as_long, append, replace])
def test_a_report_has_the_digest_of_what_was_read_or_none(scan, tmp_path, change):
    scan(change, "a", inputs=["a", "--html", "report.html"])
    page = (tmp_path / "report.html").read_text()
    if change is write_as_long:
        assert "None, as it changed during the scan" in page and "<code>" not in page
    else:
        read = records(1) + (records(2, 5) if change is append else b"")
        assert hashlib.sha256(read).hexdigest() in page
