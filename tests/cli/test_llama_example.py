"""Generates with the real llama.cpp from a tiny random GGUF model, and detects the text."""

import subprocess

import pytest
from tests.support.gguf_files import write_tiny_model

pytestmark = pytest.mark.slow


def test_text_from_llama_cpp_is_detected_under_its_key_only(bin_dir, config, philomark, tmp_path):
    program = bin_dir / "llama-generate"
    if not program.exists():
        pytest.skip("this build has no llama.cpp (PHILOMARK_LLAMA)")
    write_tiny_model(tmp_path / "tiny.gguf")
    done = subprocess.run([program, config, tmp_path / "tiny.gguf", "Once"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()[-2000:]
    (tmp_path / "answer.txt").write_bytes(done.stdout)

    [result] = philomark("detect", "answer.txt").results
    assert result["num_tokens"] == 200
    assert result["log10_p"] < -50

    config.write_text(config.read_text().replace("key: 42", "key: 43"))
    assert philomark("detect", "answer.txt").results[0]["log10_p"] > -4
