"""Detector.detect_files, held to the command. tests/documents has the documents."""

import dataclasses
import gzip
import json
import os
import shutil
import subprocess

import pytest

import philomark
from philomark import Config, Detector


@pytest.fixture
def detector(tmp_path, letters, monkeypatch):
    """Its config and its key lie in the current folder, among the files to score."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "key").write_text("42")
    (tmp_path / "philomark.yaml").write_text(f"key_file: key\ntokenizer: {letters}\n")
    return Detector(Config.load("philomark.yaml"))


def as_the_command_writes(found):
    members = dataclasses.asdict(found) | {"verdict": found.verdict}
    members |= members.pop("result") or {}
    unasked = ("spans", "repaired")
    return {name: v for name, v in members.items() if v is not None and name not in unasked}


def test_a_folder_gives_the_results_of_the_command(detector, command, golden, tmp_path):
    chat = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    records = [{"id": 7, "token_ids": golden}, {"id": "é", "messages": chat}, {"text": ""}]
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(r) + "\n" for r in records) + "{\n")
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(b'Title\r\nID;Text\r\n1;"two\r\nlines"\r\n'))
    (tmp_path / "c.txt").write_text("a whole file", "utf-16")

    done = subprocess.run([command, "detect", "."], capture_output=True, text=True)
    with pytest.warns(UserWarning, match='a.jsonl: read the field "messages"'):
        found = list(detector.detect_files("."))
    assert [as_the_command_writes(each) for each in found] == list(
        map(json.loads, done.stdout.splitlines())
    )
    assert [each.verdict for each in found[:4]] == ["watermarked", *["too_short"] * 2, "error"]
    assert len(found) == 6


def test_the_options_of_the_command_apply(detector, tmp_path):
    path = tmp_path / "answers"
    path.write_bytes('name\treply\nx\t"café\r\nbar"\ny\t'.encode("cp1252") + b"long" * 20)
    options = {"format": "tsv", "encoding": "cp1252", "text_field": "reply", "id_field": "name"}
    first, second = detector.detect_files([path], keep_crlf=True, max_record_size=50, **options)
    assert (first.id, first.result) == ("x", detector.detect("café\r\nbar"))
    assert (second.result, second.verdict) == (None, "error") and "50" in second.error


def test_a_record_that_the_detector_refuses_is_a_result(tmp_path, config):
    (tmp_path / "a.txt").write_text("This config has no tokenizer.")
    (found,) = Detector(config).detect_files(tmp_path / "a.txt")
    assert "tokenizer" in found.error


def test_the_tokenizer_in_a_models_folder_is_no_part_of_the_corpus(tmp_path, letters):
    shutil.copy(letters, tmp_path / "tokenizer.json")
    (tmp_path / "a.txt").write_text("An answer.")
    (found,) = Detector(Config(key=42, tokenizer=tmp_path)).detect_files(tmp_path)
    assert found.source == str(tmp_path / "a.txt")


def test_a_wrong_call_raises_at_once(detector):
    with pytest.raises(philomark.FileError, match="absent"):
        detector.detect_files("absent.jsonl")
    for options in {"format": "xml"}, {"encoding": "none"}, {"max_record_size": -1}:
        with pytest.raises(ValueError):
            detector.detect_files(".", **options)
    with pytest.raises(TypeError, match="text_column"):
        detector.detect_files(".", text_column="text")


def test_no_paths_are_no_results_and_not_standard_input(detector, tmp_path):
    assert list(detector.detect_files(tmp_path.glob("*.pdf"))) == []


def test_a_result_comes_before_the_input_ends(detector):
    reader, writer = os.pipe()
    with open(reader), open(writer, "w") as pipe:
        print('{"id": 1, "text": "a"}', file=pipe, flush=True)
        assert next(detector.detect_files(f"/dev/fd/{reader}", format="jsonl")).id == 1
