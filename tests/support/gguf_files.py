"""Writes GGUF files for tests and benchmarks: vocabularies, a tiny random model and SmolLM2.

`python -m tests.support.gguf_files` prints the path of SmolLM2, which it first writes if need be.
"""

import hashlib
import json
import os
import string
from pathlib import Path

import gguf
import numpy as np

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
CACHE = Path(__file__).resolve().parents[2] / "build-models"


def write(path, metadata, tensors=None, quantized=False):
    """Writes a file of the llama architecture. `quantized` stores the matrices as Q8_0."""
    writer = gguf.GGUFWriter(path, "llama")
    for key, value in metadata.items():
        is_count = type(value) is int  # llama.cpp wants these unsigned, but signed in arrays
        kind = gguf.GGUFValueType.UINT32 if is_count else gguf.GGUFValueType.get_type(value)
        writer.add_key_value(key, value, kind)
    for name, tensor in (tensors or {}).items():
        is_matrix = tensor.ndim == 2
        kind = gguf.GGMLQuantizationType["Q8_0" if quantized and is_matrix else "F32"]
        writer.add_tensor(f"{name}.weight", gguf.quantize(tensor, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path


def vocabulary(**members):
    """Metadata under tokenizer.ggml."""
    return {f"tokenizer.ggml.{name}": value for name, value in members.items()}


def byte_tokens():
    """How byte-level vocabularies spell each byte."""
    visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
    hidden = iter(range(256, 512))
    return [chr(byte if byte in visible else next(hidden)) for byte in range(256)]


def byte_level_vocabulary(document, pre):
    """The metadata for a parsed tokenizer.json, under the pre-tokenizer that `pre` names."""
    entries = {id: (text, gguf.TokenType.NORMAL) for text, id in document["model"]["vocab"].items()}
    for token in document["added_tokens"]:
        kind = gguf.TokenType.CONTROL if token["special"] else gguf.TokenType.USER_DEFINED
        entries[token["id"]] = token["content"], kind
    tokens, kinds = zip(*(entries[id] for id in range(len(entries))), strict=True)
    merges = [m if isinstance(m, str) else " ".join(m) for m in document["model"]["merges"]]
    return vocabulary(
        model="gpt2", pre=pre, tokens=list(tokens), token_type=list(kinds), merges=merges
    )


def write_tiny_model(path):
    """One layer over byte tokens. Only letters are likely, so that the text re-encodes exactly."""
    width, hidden, end = 32, 64, 256
    tokens = [*byte_tokens(), "<|endoftext|>", "00"]
    metadata = {
        "llama.context_length": 2048,
        "llama.embedding_length": width,
        "llama.block_count": 1,
        "llama.feed_forward_length": hidden,
        "llama.attention.head_count": 1,
        "llama.attention.layer_norm_rms_epsilon": 1e-5,
    }
    metadata |= vocabulary(
        model="gpt2", pre="gpt-2", tokens=tokens, merges=["0 0"], bos_token_id=end, eos_token_id=end
    )
    random = np.random.default_rng(0)

    def weights(*shape, scale=0.02):
        return random.normal(0, scale, shape).astype(np.float32)

    embedding = weights(len(tokens), width, scale=1)
    embedding[:, 0] = 4  # a constant feature, which the output layer uses as a bias
    output = weights(len(tokens), width, scale=0.1)
    output[:, 0] = -10
    output[list(string.ascii_letters.encode()), 0] = 0
    tensors = {"token_embd": embedding, "output": output}
    for name in ["output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"]:
        tensors[name] = np.ones(width, np.float32)
    for name in ["q", "k", "v", "output"]:
        tensors[f"blk.0.attn_{name}"] = weights(width, width)
    tensors["blk.0.ffn_gate"] = weights(hidden, width)
    tensors["blk.0.ffn_up"] = weights(hidden, width)
    tensors["blk.0.ffn_down"] = weights(width, hidden)
    return write(path, metadata, tensors)


def download(name):
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(SMOLLM2, name))


def smollm2_metadata(config):
    settings = json.loads(download("tokenizer_config.json").read_bytes())
    return {
        "general.name": SMOLLM2.split("/")[1],
        "llama.context_length": config["max_position_embeddings"],
        "llama.embedding_length": config["hidden_size"],
        "llama.block_count": config["num_hidden_layers"],
        "llama.feed_forward_length": config["intermediate_size"],
        "llama.attention.head_count": config["num_attention_heads"],
        "llama.attention.head_count_kv": config["num_key_value_heads"],
        "llama.attention.layer_norm_rms_epsilon": config["rms_norm_eps"],
        "llama.rope.freq_base": float(config["rope_theta"]),
        "tokenizer.chat_template": settings["chat_template"],
        **byte_level_vocabulary(json.loads(download("tokenizer.json").read_bytes()), "smollm"),
        **vocabulary(
            bos_token_id=config["bos_token_id"],
            eos_token_id=config["eos_token_id"],
            add_bos_token=False,
        ),
    }


def smollm2_tensors(config):
    import safetensors

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    tensors = {}
    for theirs, stored in safetensors.deserialize(download("model.safetensors").read_bytes()):
        assert stored["dtype"] == "BF16"
        name = names.get_name(theirs.removesuffix(".weight"))
        data = np.frombuffer(stored["data"], np.uint8)
        tensor = gguf.dequantize(data, gguf.GGMLQuantizationType.BF16)
        if name.endswith(("attn_q", "attn_k")):
            # transformers rotates a head's two halves together, and llama.cpp its adjacent rows.
            tensor = tensor.reshape(-1, 2, head_size // 2, config["hidden_size"]).swapaxes(1, 2)
        tensors[name] = tensor.reshape(stored["shape"])
    return dict(sorted(tensors.items()))


def smollm2():
    """The path of SmolLM2-135M-Instruct in Q8_0. Raises OSError if it cannot be downloaded.

    The file is kept until this module changes. Processes may ask for it at the same time.
    """
    version = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:12]
    path = CACHE / version / "smollm2-135m-instruct.gguf"
    if not path.exists():
        config = json.loads(download("config.json").read_bytes())
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(f".{os.getpid()}")
        write(partial, smollm2_metadata(config), smollm2_tensors(config), quantized=True)
        partial.replace(path)
    return path


if __name__ == "__main__":
    print(smollm2())
