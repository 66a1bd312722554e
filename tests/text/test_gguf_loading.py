"""What the reader of GGUF files refuses, and what it makes a fingerprint of."""

import math

import pytest
from tests.support import gguf_files
from tests.text.test_tokenizer_ids import Native

pytestmark = pytest.mark.slow

BYTES = [f"<0x{byte:02X}>" for byte in range(256)]
BPE = {"model": "gpt2", "pre": "qwen2", "tokens": ["a", "b", "ab", "ba"], "merges": ["a b", "b a"]}
PIECES = {"model": "llama", "tokens": ["a", "b", "ab", "ba", *BYTES], "scores": [0.0] * 260}


@pytest.fixture
def load(tmp_path):
    """Takes members of tokenizer.ggml, where None leaves one out, and other keys in full."""

    def run(members, others=None, edit=lambda data: data):
        members = {name: value for name, value in members.items() if value is not None}
        metadata = gguf_files.vocabulary(**members) | (others or {})
        return Native(edit(gguf_files.write(tmp_path / "model", metadata).read_bytes()))

    return run


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({}, "has no tokenizer"),
        (BPE | {"model": "t5", "surprise": 1}, 'tokenizer model "t5" is not supported'),
        (BPE | {"pre": "superbpe"}, '"superbpe" is not supported; try .* tokenizer.json'),
        (BPE | {"pre": "qwen"}, 'pre-tokenizer "qwen" is not supported'),
        (BPE | {"pre": "qwen2 deepseek-r1-qwen"}, "is not supported"),
        (BPE | {"pre": "x\x1b"}, r'"x\\u001B"'),
        (BPE | {"lowercase": True}, 'key "tokenizer.ggml.lowercase" is not supported'),
        (BPE | {"metaspace.prepend_scheme": "first"}, 'prepend_scheme "first" is not supported'),
        (BPE | {"pre": 2}, "tokenizer.ggml.pre must be a string"),
        (BPE | {"tokens": "a"}, "tokens must be an array of strings"),
        (BPE | {"tokens": None}, "tokens is missing"),
        (BPE | {"tokens": ["a", "b", "a"]}, 'token "a" is listed twice'),
        (BPE | {"tokens": [b"a", b"\xff"]}, "id 1 is not UTF-8"),
        (BPE | {"token_type": [1, 1, 1]}, "token_type has 3 values for 4 tokens"),
        (BPE | {"tokens": ["x" * 1025], "token_type": [3]}, "limit of 1,024 bytes"),
        (BPE | {"merges": None}, "merges is missing"),
        (BPE | {"merges": ["ab"]}, 'merge "ab" must name two tokens'),
        (BPE | {"merges": ["a a"]}, 'merge "a a" is not in the vocabulary'),
        (BPE | {"merges": [b"a \xff"]}, r'merge "a \.\.\." is not in the vocabulary'),
        (PIECES | {"scores": [0.0]}, "scores has 1 values for 260 tokens"),
        (PIECES | {"scores": [0.0, math.nan] * 130}, "score of the id 1 is NaN"),
        (PIECES | {"tokens": BYTES[1:]}, "without a token for each byte"),
        (PIECES | {"tokens": ["a", "aé", *BYTES]}, '"aé", which is made from a character'),
        (PIECES | {"tokens": ["a", "<0x41>a", *BYTES]}, "made from a byte's token"),
        (PIECES | {"tokens": ["x" * 1025, *BYTES]}, "limit of 1,024 bytes"),
    ],
)
def test_refusals(load, members, words):
    with pytest.raises(ValueError, match=words):
        load(members)


def test_a_key_that_comes_twice_is_refused(load):
    with pytest.raises(ValueError, match="pre is listed twice"):
        load(BPE | {"xyz": "gpt-2"}, edit=lambda data: data.replace(b".xyz", b".pre"))


def test_whole_numbers_serve_as_scores(load):
    assert load(PIECES | {"scores": [0, 0, -2, -1] * 65}).encode("aba")[-2:] == [0, 3]
    assert load(PIECES | {"scores": [0, 0, -1, -2] * 65}).encode("aba")[-2:] == [2, 0]


def test_the_fingerprint_covers_all_that_changes_ids(load):
    special = PIECES | {"token_type": [1, 1, 3, 1] + [6] * 256}
    different = [
        load(BPE),
        load(BPE | {"pre": "dbrx"}),
        load(BPE | {"pre": "llama3"}),
        load(BPE | {"merges": ["b a", "a b"]}),
        load(BPE | {"tokens": [*BPE["tokens"], "c"]}),
        load(BPE | {"token_type": [1, 1, 1, 3]}),
        load(PIECES),
        load(PIECES | {"add_space_prefix": False}),
        load(PIECES | {"scores": [0.0, 0.0, -1.0, 0.0] * 65}),
        load(special),
        load(special, {"general.name": "Phi-3"}),
    ]
    assert len(set(map(Native.fingerprint, different))) == len(different)


def test_keys_that_change_no_id_change_no_fingerprint(load):
    harmless = {"add_bos_token": True, "eos_token_id": 1, "eos_token_ids": [1], "scores": [0.0] * 4}
    harmless |= {"normalizer.nfc": True, "metaspace.prepend_scheme": "never"}
    other = load(BPE | harmless, {"general.name": "Other", "tokenizer.chat_template": "{}"})
    assert other.fingerprint() == load(BPE).fingerprint()


FINGERPRINTS = {
    "gpt-2": "032e24cf",
    "smollm": "6b7a8bcf",
    "llama-bpe": "84864217",
    "dbrx": "851b4863",
    "qwen2": "743514ea",
    "qwen35": "ef39d7c8",
    "seed-coder": "d5ba855a",
    "tekken": "b800fd91",
    "gpt-4o": "807afe0f",
    "kimi-k2": "a7220fcb",
    "deepseek-v3": "6c66d61a",
    "deepseek-coder": "f761842e",
    "deepseek-llm": "e64bb673",
    "falcon": "5ba4812f",
    "bloom": "3450e37c",
    "viking": "1a3ef10d",
    "default": "16602ebe",
}


@pytest.mark.parametrize("pre", FINGERPRINTS)
def test_no_pattern_of_a_family_is_respelled(load, pre):
    """That would change the tokenizer's fingerprint, which callers may have stored."""
    ours = load(BPE | {"pre": pre, "tokens": [*gguf_files.byte_tokens(), "xy"], "merges": ["x y"]})
    assert ours.fingerprint()[:4].hex() == FINGERPRINTS[pre]
