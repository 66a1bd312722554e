"""The documented limits, and long inputs, each under a cap on the address space."""

import gzip
import json
import os
import re
import resource
import subprocess
from pathlib import Path

import pytest

MIB = 1 << 20

pytestmark = pytest.mark.usefixtures("config")


@pytest.fixture
def capped(philomark, bin_dir):
    if b"san_init" in (bin_dir / "philomark").read_bytes():
        pytest.skip("a sanitizer cannot start under a cap on the address space")

    def run(mebibytes, *arguments, **options):
        return philomark(*arguments, limits={resource.RLIMIT_AS: mebibytes * MIB}, **options)

    return run


def packed(head, filler, mebibytes, tail):
    """A small gzip file that unpacks to a huge one."""
    block = gzip.compress(filler * (MIB // len(filler)))
    return gzip.compress(head) + block * mebibytes + gzip.compress(tail)


AROUND = {
    "a.jsonl": (b'{"text": "a"}\n{"text": "', b'} {\\"', b'"}\n{"text": "bc"}\n'),
    "a.json": (b'[{"text": "a"}, {"text": "', b'}, {\\"', b'"}, {"text": "bc"}]'),
    "a.csv": (b'id,text\n1,a\n2,"', b'3,""x\n', b'"\n3,bc\n'),
}


def sizes(run):
    return [result.get("num_tokens", result.get("error")) for result in run.results]


def test_a_record_past_256_mib_is_refused_by_name(capped, tmp_path):
    head, _, tail = AROUND["a.jsonl"]
    (tmp_path / "a.jsonl").write_bytes(packed(head, b"x", 257, tail))
    first, error, last = sizes(capped(600, "detect", "a.jsonl", "--threads", 1, status=1))
    assert (first, last) == (1, 2) and "line 2" in error and "limit of 256 MiB" in error


def test_the_flag_raises_the_limit(capped, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(packed(b'{"text": "a", "n": "', b"x", 257, b'"}\n'))
    assert sizes(capped(600, "detect", "a.jsonl", "--max-record-size", "1G")) == [1]


@pytest.mark.parametrize("name", AROUND)
@pytest.mark.parametrize(("limit", "cause"), [("1M", "limit of 1 MiB"), ("1G", "out of memory")])
def test_a_record_that_cannot_be_held_is_passed_over(capped, tmp_path, name, limit, cause):
    head, filler, tail = AROUND[name]
    (tmp_path / name).write_bytes(packed(head, filler, 48, tail))
    run = capped(48, "detect", name, "--max-record-size", limit, "--threads", 1, status=1)
    first, error, last = sizes(run)
    assert (first, last) == (1, 2) and cause in error


def test_the_limit_is_exact(philomark):
    records = '{"text": "a"}\n{"text": "ab"}\n'
    run = philomark("detect", "--max-record-size", 13, stdin=records, status=1)
    assert sizes(run)[0] == 1 and "limit of 13 bytes" in sizes(run)[1]


@pytest.mark.parametrize(
    ("name", "head", "record", "tail"),
    [
        ("a.jsonl", b"", b'{"text": "a", "n": "%s"}\n', b""),
        ("a.json", b"[", b'{"text": "a", "n": "%s"},', b"]"),
        ("a.csv", b"text,n\n", b'a,"%s"\n', b""),
    ],
)
def test_a_corpus_larger_than_memory_is_streamed(capped, tmp_path, name, head, record, tail):
    record %= b"x" * (4096 - len(record) + 2)
    (tmp_path / name).write_bytes(packed(head, record, 128, tail))
    assert sizes(capped(64, "detect", name, "--threads", 2)) == [1] * (128 * 256)


def test_many_tiny_values_take_no_more_memory_than_their_bytes(capped, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(packed(b'{"n": [', b"{},", 16, b'0], "text": "a"}'))
    assert sizes(capped(64, "detect", "a.jsonl", "--threads", 1)) == [1]


def ring(count):
    return json.dumps({"profiles": [{"name": f"p{i}", "key": i} for i in range(count)]})


@pytest.mark.parametrize(
    ("contents", "named"),
    [
        pytest.param("key: 42\n" + "#" * MIB, "1 MiB", id="size"),
        pytest.param("key: 42\nsampling: " + "[" * 17 + "]" * 17, "16", id="depth"),
        pytest.param(ring(1025), "1,?024", id="profiles"),
    ],
)
def test_the_limits_of_a_config(capped, config, contents, named):
    config.write_text(contents)
    assert re.search(named, capped(64, "detect", stdin="a", status=2).stderr)


def test_the_largest_ring_is_taken(capped, config):
    config.write_text(ring(1024))
    assert sizes(capped(64, "detect", stdin='{"token_ids": [1, 2]}\n')) == [2]


def test_the_limit_of_a_tokenizer_file(capped, tmp_path):
    (tmp_path / "huge.json").touch()
    os.truncate(tmp_path / "huge.json", 256 * MIB + 1)
    assert "256 MiB" in capped(64, "detect", "--tokenizer", "huge.json", status=2).stderr


def test_huge_records_take_turns_however_many_threads_there_are(bin_dir, tmp_path):
    if b"san_init" in (bin_dir / "philomark").read_bytes():
        pytest.skip("a sanitizer holds on to freed memory")

    def peak_kibibytes(count):
        """Read while the scan waits for more, as the peak that wait() gives includes our own."""
        (tmp_path / "a.jsonl").write_bytes(packed(b'{"text": "', b"and ", 6, b'"}\n') * count)
        command = [bin_dir / "philomark", "detect", "-q", "a.jsonl", "-", "--threads", str(count)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        with subprocess.Popen(command, cwd=tmp_path, **pipes) as scan:
            for _ in range(count):
                assert json.loads(scan.stdout.readline())["num_tokens"] == 6 * MIB
            status = Path(f"/proc/{scan.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1])

    assert peak_kibibytes(12) < 7 * peak_kibibytes(1)
