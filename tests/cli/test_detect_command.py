"""`philomark detect`: results, exit status, failed writes and what a terminal shows."""

import gzip
import json
import os
import random
import resource
import select
import subprocess

import pytest

pytestmark = pytest.mark.usefixtures("config")


def jsonl(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def random_records(count):
    rng = random.Random(3)
    return jsonl(*({"id": i, "text": rng.randbytes(rng.randrange(99)).hex()} for i in range(count)))


def test_a_result_has_the_documented_fields(philomark, marked_ids):
    (result,) = philomark("detect", stdin=jsonl({"id": "g", "token_ids": marked_ids})).results
    assert result == {
        "source": "-",
        "record": 1,
        "id": "g",
        "verdict": "watermarked",
        "is_watermarked": True,
        "p_value": pytest.approx(5.39455e-16, rel=1e-5, abs=0),
        "log10_p": pytest.approx(-15.268045),
        "score": pytest.approx(79.1383695),
        "num_scored_tokens": 20,
        "num_tokens": 20,
        "profile": "default",
    }


def test_verdicts_and_the_summary(philomark, marked_ids):
    records = [marked_ids, list(range(100)), [7], [], [1, -1]]
    run = philomark("detect", stdin=jsonl(*({"token_ids": ids} for ids in records)), status=1)
    verdicts = ["watermarked", "not_detected", "too_short", "too_short", "error"]
    assert [result["verdict"] for result in run.results] == verdicts
    assert repr(run.results[3]["p_value"]) == "1.0" and repr(run.results[3]["log10_p"]) == "0.0"
    assert set(run.results[4]) == {"source", "record", "verdict", "error"}
    assert "Flagged 1; 0.04 expected by chance" in run.stderr
    assert "1 could not be scored" in run.stderr
    assert philomark("detect", "-q", stdin="words").stderr == ""


def test_ids_come_in_every_form_and_outrank_text(philomark, tmp_path, marked_ids):
    spaced = " ".join(map(str, marked_ids))
    (tmp_path / "a.csv").write_text(f'Token IDs,text\n"{marked_ids}",x\n{spaced},x\n')
    (tmp_path / "b.json").write_text(json.dumps(marked_ids, indent=1))
    (tmp_path / "c.jsonl").write_text(
        jsonl(
            {"text": "x", "token_ids": marked_ids},
            {"token_ids": [float(token) for token in marked_ids]},
            {"token_ids": None, "text": bytes(marked_ids).decode()},
            {"choices": [{"text": "x", "token_ids": marked_ids}]},
            marked_ids,
        )
    )
    results = philomark("detect", "a.csv", "b.json", "c.jsonl").results
    assert [result["score"] for result in results] == [pytest.approx(79.1383695)] * 8


@pytest.mark.parametrize("bad", ["-1", "1.5", "2147483648", "1" * 30, '"2"', "[2]", "null", "1e3"])
def test_a_bad_id_is_named_by_its_position(philomark, bad):
    (result,) = philomark("detect", stdin=f'{{"token_ids": [1, {bad}]}}\n', status=1).results
    assert 'line 1: item 2 of "token_ids"' in result["error"]


def test_text_needs_a_tokenizer_and_the_flag_gives_one(philomark, config, byte_tokenizer):
    config.write_text("key: 42\n")
    assert "--tokenizer" in philomark("detect", stdin="words", status=1).results[0]["error"]
    run = philomark("detect", "--tokenizer", byte_tokenizer.parent, stdin="words")
    assert run.results[0]["num_tokens"] == 5


def test_a_ring_names_the_profile(philomark, config, marked_ids):
    config.write_text("profiles: [{name: old, key: 44}, {name: new, key: 42}]\n")
    (result,) = philomark("detect", stdin=jsonl({"token_ids": marked_ids})).results
    assert result["profile"] == "new"
    assert result["p_value"] == pytest.approx(1.0789e-15, rel=1e-4, abs=0)


def test_spans_give_offsets_in_tokens_and_in_bytes(philomark, marked_ids):
    padding = "é" + random.Random(4).randbytes(150).hex()
    text = padding + bytes(marked_ids).decode() + padding[::-1]
    records = jsonl({"text": text}, {"token_ids": list(text.encode())}, {"text": padding})
    in_text, in_ids, clean = philomark("detect", "--spans", stdin=records).results
    (span,) = in_text["spans"]
    assert abs(span["byte_start"] - 306) < 16 and abs(span["byte_end"] - 322) < 16
    assert in_ids["spans"] == [
        {
            "token_start": span["byte_start"],
            "token_end": span["byte_end"],
            "log10_p": span["log10_p"],
        }
    ]
    assert clean["spans"] == []


def test_any_number_of_threads_gives_the_same_bytes(philomark):
    records = random_records(20_000)
    one = philomark("detect", "--threads", 1, stdin=records)
    assert [result["id"] for result in one.results] == list(range(20_000))
    for threads in (2, 7):
        assert philomark("detect", "--threads", threads, stdin=records).stdout == one.stdout


LIVE = {
    "objects": ([], b"", b'{"text": "words"}\n'),
    "id arrays": ([], b"", b"[1, 2, 3]\n"),
    "chats": ([], b"", b'[{"role": "assistant", "content": "words"}]\n'),
    "long lines": ([], b"", b'{"text": "a", "n": "%s"}\n' % (b"x" * 500_000)),
    "named pipe": (["/dev/stdin"], b"", b'{"text": "words"}\n'),
    "gzip": ([], b"", gzip.compress(b'{"text": "words"}\n')),
    "lines": (["--format", "lines"], b"", b"a\n"),
    "strings": (["--format", "jsonl"], b"", b'"words"\n'),
    "indented": (["--format", "json"], b"[\n", b'{\n"text": "words"\n},\n'),
    "csv": (["--format", "csv"], b"id,text\n", b'1,"two\nlines"\n'),
}


@pytest.mark.parametrize("form", LIVE)
def test_a_live_pipe_gets_each_result_at_once(bin_dir, tmp_path, form):
    options, head, record = LIVE[form]
    command = [bin_dir / "philomark", "detect", "-q", *options]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as scan:
        scan.stdin.write(head)
        for number in (1, 2, 3):
            scan.stdin.write(record)
            scan.stdin.flush()
            assert select.select([scan.stdout], [], [], 60)[0]
            result = json.loads(scan.stdout.readline())
            assert result["record"] == number and result["num_tokens"] > 0


def test_a_failed_write_is_never_success(philomark):
    records = random_records(2000)
    assert "No space" in philomark("detect", "-o", "/dev/full", stdin=records, status=2).stderr
    quota = {resource.RLIMIT_FSIZE: 10_000}
    run = philomark("detect", "-o", "out", stdin=records, limits=quota, status=2)
    assert "cannot write to out" in run.stderr

    reader, writer = os.pipe()
    os.close(reader)
    assert "Broken pipe" in philomark("detect", stdin=records, stdout=writer, status=2).stderr
    os.close(writer)


def test_no_mistake_overwrites_a_file(philomark, tmp_path):
    (tmp_path / "a.jsonl").write_text(random_records(3))
    (tmp_path / "link.jsonl").symlink_to("a.jsonl")
    (tmp_path / "out").write_text(philomark("detect", stdin="earlier").stdout)
    (tmp_path / "x.secret").write_text("00" * 16)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for arguments, cause in [
        (["-o", "link.jsonl"], "both an input and an output"),
        (["--html", "a.jsonl"], "both an input and an output"),
        (["-o", "./philomark.yaml"], "is the config"),
        (["-o", "x.secret"], "secret"),
        (["-o", "out", "--html", "./out"], "a file of its own"),
        (["-o", "new", "--html", "./new"], "a file of its own"),
        (["-o", "out", "--html", "-"], "a file of its own"),
        (["-o", "out", "missing.jsonl"], "cannot read missing.jsonl"),
        (["-o", "out", "--tokenizer", "a.jsonl"], "a.jsonl"),
        (["-o", "out", "--encoding", "klingon"], "unknown encoding"),
    ]:
        assert cause in philomark("detect", "a.jsonl", *arguments, status=2).stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_outputs_inside_a_scanned_folder_are_not_read(philomark, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.txt").write_text("words")
    for _ in range(2):
        philomark("detect", "in", "-o", "in/out.jsonl", "--html", "in/report.html")
        assert len((tmp_path / "in/out.jsonl").read_text().splitlines()) == 1


def test_a_log_inside_a_scanned_folder_is_not_read(bin_dir, tmp_path):
    (tmp_path / "a.txt").write_text("words")
    command = [bin_dir / "philomark", "detect", ".", "-o", "out.jsonl", "--resume"]
    for _ in range(2):
        with (tmp_path / "out.log").open("a") as out, (tmp_path / "err.log").open("a") as err:
            subprocess.run(command, cwd=tmp_path, stdout=out, stderr=err, check=True)
    assert json.loads((tmp_path / "out.jsonl").read_text())["source"] == "./a.txt"


def test_the_tokenizer_of_a_model_folder_is_kept(philomark, config, byte_tokenizer, tmp_path):
    (tmp_path / "tokenizer.json").write_text(byte_tokenizer.read_text())
    config.write_text("key: 42\ntokenizer: .\n")
    assert philomark("detect", ".").results == []
    assert "belongs to the config" in philomark("detect", "-o", "tokenizer.json", status=2).stderr
    assert (tmp_path / "tokenizer.json").read_text() == byte_tokenizer.read_text()


def test_the_files_of_the_config_are_neither_read_nor_written(philomark, config, tmp_path):
    config.write_text("key_file: key.txt\n")
    (tmp_path / "key.txt").write_text("42\n")
    (tmp_path / "a.json").write_text("[1, 2]")
    assert [result["source"] for result in philomark("detect", ".").results] == ["./a.json"]
    for arguments in (["key.txt"], ["philomark.yaml"], ["a.json", "-o", "key.txt"]):
        assert "belongs to the config" in philomark("detect", *arguments, status=2).stderr
    assert (tmp_path / "key.txt").read_text() == "42\n"


def test_a_terminal_gets_a_table_a_bar_and_a_summary(on_terminal, tmp_path, marked_ids):
    (tmp_path / "a.jsonl").write_text(jsonl({"id": "g", "token_ids": marked_ids}, {"x": 1}))
    shown = on_terminal("detect", "a.jsonl", NO_COLOR="1")
    assert shown.split("\n")[:3] == [
        "VERDICT         P-VALUE   SCORED  RECORD",
        "watermarked     5.4e-16       20  a.jsonl #1 id g",
        "error                 -        -  a.jsonl #2",
    ]
    assert "100%" in shown and "MB/s" in shown and "left" in shown and "by chance" in shown
    assert "\033[1" not in shown and "\033[1" in on_terminal("detect", "a.jsonl")
    assert json.loads(on_terminal("detect", "a.jsonl", "-q", "--json").split("\n")[0])["id"] == "g"


def test_control_characters_never_reach_the_terminal(on_terminal, philomark, tmp_path):
    nasty = "\033]0;x\a\r\b\x7f\x9b\u202e"
    (tmp_path / nasty).write_text(jsonl({"id": nasty, "text": "a"}) + '{"\033\x9b": 1}\n')
    for arguments in [(nasty,), (nasty, "--json"), (nasty + "missing",)]:
        shown = on_terminal("detect", "-q", *arguments, NO_COLOR="1")
        assert "\\u001b" in shown and shown.replace("\n", "").isprintable()
    assert philomark("detect", nasty, status=1).results[0]["id"] == nasty
