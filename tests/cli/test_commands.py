"""Usage, and the small commands: init, keygen, info and export-vllm."""

import json
import os
import re
from pathlib import Path

import pytest

MAN_PAGE = Path(__file__).resolve().parents[2] / "docs" / "philomark.1"
KEY = 0xC0FFEE1234ABCD99
INITS = [
    pytest.param([], "philox", id="default"),
    pytest.param(["--prf", "philox"], "philox", id="version 1"),
    pytest.param(["--prf", "blake2s-philox-v2"], "blake2s-philox-v2", id="version 2"),
]


@pytest.mark.parametrize(("options", "prf"), INITS)
def test_init_makes_a_working_config_and_a_private_secret(
    philomark, tmp_path, marked_ids, options, prf
):
    run = philomark("init", "new/project", *options)
    secret = tmp_path / "new/project/philomark.secret"
    assert secret.stat().st_mode & 0o777 == 0o600
    assert secret.read_text().strip() not in run.stdout + run.stderr
    record = json.dumps({"token_ids": marked_ids})
    run = philomark("detect", "-c", "new/project/philomark.yaml", stdin=record)
    assert run.results[0]["num_scored_tokens"] == 20 and "warning" not in run.stderr
    assert f" prf: {prf}\n" in philomark("info", "-c", "new/project/philomark.yaml").stdout


def test_init_writes_nothing_for_an_unknown_prf(philomark, tmp_path):
    assert "blake2s-philox-v2" in philomark("init", "new", "--prf", "v2", status=2).stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("options", "prf"), INITS)
def test_the_ring_in_the_first_config_works_once_uncommented(philomark, tmp_path, options, prf):
    philomark("init", *options)
    philomark("keygen", "second.secret")
    config = tmp_path / "philomark.yaml"
    config.write_text(re.sub(r"(?m)^# (?=profiles|  - |active)", "", config.read_text()))
    settings = philomark("info").stdout
    assert "active: second" in settings and settings.count(f" prf: {prf}\n") == 2
    assert (tmp_path / "second.secret").read_text() != (tmp_path / "philomark.secret").read_text()


@pytest.mark.parametrize(
    ("command", "name"),
    [(["init"], "philomark.yaml"), (["init"], "philomark.secret"), (["keygen", "k"], "k")],
)
def test_nothing_is_overwritten_or_left_half_done(philomark, tmp_path, command, name):
    (tmp_path / name).write_text("mine")
    assert name in philomark(*command, status=2).stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "mine"}


def test_info_works_without_a_config_and_fails_without_a_key(philomark, tmp_path):
    assert re.match(r"philomark \d+\.\d+\.\d+\nback ends: scalar", philomark("info").stdout)
    assert "philomark init" in philomark("detect", status=2).stderr
    (tmp_path / "philomark.yaml").write_text("secret_file: gone.secret\n")
    assert "secret_file" in philomark("info", status=2).stderr
    assert "other.yaml" in philomark("info", "-c", "other.yaml", status=2).stderr


def test_export_vllm_gives_an_equal_config(philomark, tmp_path):
    (tmp_path / "philomark.yaml").write_text("secret_file: s\ncontext_width: 3\n")
    (tmp_path / "s").write_text("000102030405060708090a0b0c0d0e0f\n")
    exported = philomark("export-vllm")
    assert exported.results[0]["key"] == 0xBB4792F53D284178
    (tmp_path / "vllm.json").write_text(exported.stdout)
    ids = '{"token_ids": [1, 2, 3, 4, 5]}'
    ours = philomark("detect", stdin=ids).stdout
    assert philomark("detect", "-c", "vllm.json", stdin=ids).stdout == ours


@pytest.mark.parametrize(
    "arguments",
    [
        ["info"],
        ["detect", "-o", "out", "--html", "out.html"],
        ["detect", "copy.txt", "--format", "jsonl"],
        ["detect", "copy.txt", "--format", "csv"],
        ["detect", "--tokenizer", "key.txt"],
        ["detect", "-c", "key.txt"],
        ["detect", f"--key={KEY}"],
        ["detect", f"-k{KEY}"],
        ["detect", f"-q{KEY}"],
        ["detect", f"--spans={KEY}"],
        ["detect", f"--t={KEY}"],
        ["detect", f"--{KEY}"],
        ["detect", "--threads", KEY],
        ["detect", "--format", KEY],
        ["detect", "--encoding", KEY],
        ["detect", KEY],
        ["calibrate", "-o", "out", hex(KEY)],
        ["info", KEY],
        ["init", "--prf", KEY],
        [KEY],
    ],
    ids=str,
)
def test_the_key_is_never_shown(philomark, tmp_path, arguments):
    for name in ("key.txt", "copy.txt"):
        (tmp_path / name).write_text(f"{KEY}\n")
    (tmp_path / "philomark.yaml").write_text("key_file: key.txt\n")
    run = philomark(*arguments, stdin='{"token_ids": [1]}', status=None)
    shown = run.stdout + run.stderr + "".join(p.read_text() for p in tmp_path.glob("out*"))
    assert shown and str(KEY) not in shown and f"{KEY:x}" not in shown.lower()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Usage"),
        (["scan"], "unknown command scan"),
        (["keygen"], "too few"),
        (["keygen", "-"], "never printed"),
        (["init", "a", "b"], "too many"),
        (["tokenize"], "--tokenizer"),
        (["detect", "--span"], "no option --span"),
        (["detect", "--t", "1"], "no option --t"),
        (["detect", "--hel"], "no option --hel"),
        (["detect", "-qx"], "no option -x"),
        (["detect", "--spans=yes"], "takes no value"),
        (["detect", "-o"], "needs a value"),
        (["detect", "--threads", "-1"], "from 0 to 1024"),
        (["detect", "--threads", "2x"], "from 0 to 1024"),
        (["detect", "--max-record-size", "0"], "takes a size"),
        (["detect", "--format", "xml"], "jsonl, json, csv"),
    ],
)
def test_wrong_usage(philomark, arguments, cause):
    run = philomark(*arguments, status=2)
    assert cause in run.stderr and run.stdout == ""


def test_every_spelling_of_an_option(philomark, config, tmp_path):
    config.rename(tmp_path / "c")
    (tmp_path / "--a").write_text("words")
    for arguments in (["-cc"], ["-c", "c"], ["--config=c"], ["--config", "c"]):
        assert philomark("detect", *arguments, "--", "--a").results[0]["source"] == "--a"


@pytest.mark.usefixtures("config")
def test_options_may_follow_operands_in_any_environment(philomark, tmp_path):
    (tmp_path / "a.txt").write_text("words")
    environment = {**os.environ, "POSIXLY_CORRECT": "1"}
    run = philomark("detect", "a.txt", "--spans", "-", "-q", stdin="more", env=environment)
    assert [(r["source"], r["spans"]) for r in run.results] == [("a.txt", []), ("-", [])]


@pytest.mark.usefixtures("config")
@pytest.mark.parametrize("arguments", [["--version"], ["info"], ["export-vllm"], ["init", "-h"]])
def test_a_full_disk_is_a_failure(philomark, arguments):
    with Path("/dev/full").open("w") as full:
        assert "No space" in philomark(*arguments, stdout=full, status=2).stderr


def test_the_man_page_has_every_command_and_option(philomark):
    manual = MAN_PAGE.read_text().replace("\\-", "-")
    commands = re.findall(r"(?m)^  (\S+)", philomark("--help").stdout)
    assert "detect" in commands
    for command in commands:
        assert f".SS {command}" in manual
        for option in re.findall(r"--[a-z-]+", philomark("help", command).stdout):
            assert option in manual
