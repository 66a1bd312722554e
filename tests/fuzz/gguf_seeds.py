"""Writes seeds/gguf/, which other tests read too: python -m tests.fuzz.gguf_seeds"""

from pathlib import Path

from gguf import TokenType
from tests.support.gguf_files import vocabulary, write

TEXT = "the <end> the<end>!\n\n\n 1234 thé 日 'S"
SPECIAL = ["<end>", "<end>!"]


def seed(tokens, **members):
    types = [TokenType.NORMAL] * len(tokens) + [TokenType.CONTROL] * len(SPECIAL)
    return vocabulary(tokens=tokens + SPECIAL, token_type=types, **members)


def byte_level(pre):
    tokens = [*"theĠĊ1!", "th", "the", "Ġthe"]
    return seed(tokens, model="gpt2", pre=pre, merges=["t h", "th e", "Ġ the"])


PIECES = [*"the▁\n", "th", "he", "the", "▁the", "\n\n", *(f"<0x{i:02X}>" for i in range(0xF5))]
SCORES = [-float(id // 2) for id in range(len(PIECES) + len(SPECIAL))]
SEEDS = {
    "falcon": byte_level("falcon"),
    "llama-bpe": byte_level("llama-bpe") | vocabulary(add_bos_token=True, fim_pre_token_id=1),
    "phi-3": seed(PIECES, model="llama", scores=SCORES, add_space_prefix=True)
    | {"general.name": "Phi-3"},
    "gemma4": seed(PIECES, model="gemma4", merges=["t h", "th e", "▁ the"]),
}

if __name__ == "__main__":
    for name, metadata in SEEDS.items():
        path = write(Path(__file__).parent / "seeds/gguf" / name, metadata)
        path.write_bytes(path.read_bytes() + b"\n%\n" + TEXT.encode())
