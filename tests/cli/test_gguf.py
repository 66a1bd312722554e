"""A GGUF file serves wherever a tokenizer is taken."""

import json
import os
import re
import resource
import subprocess
import urllib.request

import pytest
from tests.support import gguf_files

import philomark as library

pytestmark = pytest.mark.slow


@pytest.fixture
def blob(tmp_path):
    """A model of 40 GiB whose ids are bytes, named as Ollama does. Its tensors are a hole."""
    path = gguf_files.write_tiny_model(tmp_path / "sha256-0123abcd")
    os.truncate(path, 40 << 30)
    yield path
    path.unlink()


@pytest.fixture
def marked_text(marked_ids):
    return bytes(marked_ids).decode()


def test_detect_needs_little_memory_for_a_large_model(philomark, blob, tmp_path, marked_text):
    (tmp_path / "philomark.yaml").write_text("key: 42\n")
    arguments = "detect", "--threads", 1, "--tokenizer", blob
    stdin = json.dumps({"text": marked_text})
    [result] = philomark(*arguments, stdin=stdin, limits={resource.RLIMIT_AS: 1 << 30}).results
    assert result["p_value"] == pytest.approx(5.39455e-16, rel=1e-5, abs=0)


def test_serve(bin_dir, blob, tmp_path, marked_text):
    (tmp_path / "philomark.yaml").write_text(f"key: 42\ntokenizer: {blob.name}\n")
    command = [bin_dir / "philomark", "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
            body = json.dumps({"text": marked_text}).encode()
            without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with without_proxy.open(f"{address}/detect", body, timeout=60) as reply:
                assert json.load(reply)["p_value"] < 1e-15
        finally:
            server.terminate()


def test_python(blob, marked_text):
    assert library.Tokenizer(blob).encode("a00") == [97, 257]
    detector = library.Detector(library.Config(key=42, tokenizer=blob))
    assert detector.detect(marked_text).p_value < 1e-15


def test_tokenize_reads_a_pipe(philomark, tmp_path):
    model = gguf_files.write_tiny_model(tmp_path / "tiny.gguf").read_bytes()
    (tmp_path / "a.txt").write_text("a00")
    [result] = philomark("tokenize", "--tokenizer", "/dev/stdin", "a.txt", stdin=model).results
    assert result["token_ids"] == [97, 257]


def test_the_fingerprint_of_a_config_covers_the_vocabulary_and_no_more(tmp_path):
    def fingerprint(metadata):
        path = gguf_files.write(tmp_path / "model.gguf", metadata)
        return library.Config(key=42, tokenizer=path).fingerprint()

    metadata = gguf_files.vocabulary(model="gpt2", tokens=["a", "aa"], merges=["a a"])
    first = fingerprint(metadata)
    assert fingerprint(metadata | {"general.file_type": 7}) == first
    assert fingerprint(metadata | gguf_files.vocabulary(pre="qwen2")) != first
    assert fingerprint(metadata | {"general.name": "Phi-3"}) != first


def test_a_later_part_of_a_split_model_names_the_first(philomark, llama_bin, tmp_path):
    gguf_files.write_tiny_model(tmp_path / "tiny.gguf")
    split = [llama_bin / "llama-gguf-split", "--split-max-tensors", "4", "tiny.gguf", "tiny"]
    subprocess.run(split, cwd=tmp_path, check=True, capture_output=True)
    arguments, stdin = ["tokenize", "--tokenizer"], '{"text": "a00"}'
    refusal = philomark(*arguments, "tiny-00003-of-00003.gguf", stdin=stdin, status=2).stderr
    assert "part 3 of a split model" in refusal
    first = "tiny" + re.search(r"ends in (\S+)", refusal)[1]
    assert philomark(*arguments, first, stdin=stdin).results[0]["token_ids"] == [97, 257]
