"""Generates with the real llama.cpp from a tiny random GGUF model, and detects the text."""

import string
import subprocess

import numpy as np
import pytest

pytestmark = pytest.mark.slow

WIDTH, HIDDEN, END = 32, 64, 256


def write_model(path):
    """One layer over byte tokens. Only letters are likely, so that the text re-encodes exactly."""
    gguf = pytest.importorskip("gguf")
    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = iter(range(256, 512))
    tokens = [chr(byte if byte in visible else next(hidden)) for byte in range(256)]
    tokens += ["<|endoftext|>", "00"]

    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(2048)
    writer.add_embedding_length(WIDTH)
    writer.add_block_count(1)
    writer.add_feed_forward_length(HIDDEN)
    writer.add_head_count(1)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_merges(["0 0"])
    writer.add_bos_token_id(END)
    writer.add_eos_token_id(END)

    random = np.random.default_rng(0)

    def weights(*shape, scale=0.02):
        return random.normal(0, scale, shape).astype(np.float32)

    embedding = weights(len(tokens), WIDTH, scale=1)
    embedding[:, 0] = 4  # a constant feature, which the output layer uses as a bias
    output = weights(len(tokens), WIDTH, scale=0.1)
    output[:, 0] = -10
    output[list(string.ascii_letters.encode()), 0] = 0
    tensors = {"token_embd": embedding, "output": output}
    for name in ["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"]:
        tensors[name] = np.ones(WIDTH, np.float32)
    for name in ["q", "k", "v", "output"]:
        tensors[f"blk.0.attn_{name}"] = weights(WIDTH, WIDTH)
    tensors["blk.0.ffn_gate"] = weights(HIDDEN, WIDTH)
    tensors["blk.0.ffn_up"] = weights(HIDDEN, WIDTH)
    tensors["blk.0.ffn_down"] = weights(WIDTH, HIDDEN)
    for name, tensor in tensors.items():
        writer.add_tensor(f"{name}.weight", tensor)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def test_text_from_llama_cpp_is_detected_under_its_key_only(bin_dir, config, philomark, tmp_path):
    program = bin_dir / "llama-generate"
    if not program.exists():
        pytest.skip("this build has no llama.cpp (PHILOMARK_LLAMA)")
    write_model(tmp_path / "tiny.gguf")
    done = subprocess.run([program, config, tmp_path / "tiny.gguf", "Once"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()[-2000:]
    (tmp_path / "answer.txt").write_bytes(done.stdout)

    [result] = philomark("detect", "answer.txt").results
    assert result["num_tokens"] == 200
    assert result["log10_p"] < -50

    config.write_text(config.read_text().replace("key: 42", "key: 43"))
    assert philomark("detect", "answer.txt").results[0]["log10_p"] > -4
