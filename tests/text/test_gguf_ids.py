"""Holds tokenizers that are read from GGUF files to the ids of llama.cpp's llama-tokenize.

PHILOMARK_GGUFS may name a folder of more GGUF files. PHILOMARK_TEXTS and PHILOMARK_ROUNDS are as
in test_tokenizer_ids.py.
"""

import functools
import gzip
import json
import random
import re
import subprocess
import unicodedata

import pytest
from gguf import TokenType
from tests.support import gguf_files
from tests.text.test_tokenizer_ids import PROSE, ROOT, Native, files_in, random_texts
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

pytestmark = pytest.mark.slow

TABLES = (ROOT / "src/text/formats/gguf_families.c").read_text()
BYTE_NAMES = [f"<0x{byte:02X}>" for byte in range(256)]
END = "<|endoftext|>"


def words_in(c_strings):
    return "".join(re.findall(r'"(.*?)"', c_strings)).split()


# From the library's own tables, so that nothing can be added there without a test.
FAMILIES = [
    words_in(names)
    for names in re.findall(r'\{("[^{}]*?"),\s+\.patterns', TABLES.split("models[]")[0])
]
ROLES = [words_in(row) for row in re.findall(r"\{(?:NULL|KEY\(.*\)),\s+([^{}]*)\}", TABLES)]

CODE = (ROOT / "src/text/steps/rewrite.h").read_text()
ODDITIES = [
    *["'ſx", "I'M", "they'Re", "~", "~a", "`", "$", "^", "|", "(", ")", "…", "。", "，", "！", "“"],
    *["1234567", "\r\n", "\n\n\n", "    ", "\t\t", "HTTPServer", "ÉCOLE", "Жук", "कि", "/\n/"],
]


def texts(count=600, extras=()):
    plain = ["", " ", PROSE, unicodedata.normalize("NFD", PROSE[:2000]), CODE]
    spaces = [f"a{space * size}{end}" for space in " \n" for size in range(40) for end in ["", "b"]]
    more = [path.read_text() for path in files_in("PHILOMARK_TEXTS", "*.txt")]
    return [*plain, *spaces, *more, *random_texts(1, count, [*ODDITIES, *extras])]


@pytest.fixture(scope="module")
def llama_tokenize(llama_bin):
    def run(path, text):
        program = [llama_bin / "llama-tokenize", "--model", path, "--stdin", "--ids"]
        options = ["--no-bos", "--no-escape"]
        done = subprocess.run([*program, *options], input=text.encode(), capture_output=True)
        assert done.returncode == 0, done.stderr.decode(errors="replace")[-2000:]
        return json.loads(done.stdout)

    return run


@pytest.fixture
def check(llama_tokenize, tmp_path):
    """Compares the ids of the texts. A special token between them lets one run take them all."""

    def compare(source, cases, divider=END):
        is_metadata = isinstance(source, dict)
        path = gguf_files.write(tmp_path / "vocabulary.gguf", source) if is_metadata else source
        ours, text = Native(path.read_bytes()), divider.join(cases)
        found, expected = ours.encode(text), llama_tokenize(path, text)
        if found != expected:
            pairs = enumerate(zip([*found, None], [*expected, None], strict=False))
            at = next(index for index, (a, b) in pairs if a != b)
            start = ours.encode(text, with_offsets=True)[1][min(at, len(found) - 1)][0]
            near = text.encode()[max(start - 12, 0) : start + 24].decode(errors="replace")
            pytest.fail(f"{found[at : at + 4]} for {expected[at : at + 4]}, near {near!a}")
        assert ours.encode(text, with_offsets=True)[0] == expected
        return ours

    return compare


@functools.cache
def trained(is_byte_level):
    """Tokens and merges from the very texts, unsplit, so that any wrong cut changes the ids."""
    tokenizer = Tokenizer(models.BPE())
    if is_byte_level:
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
        options = {"initial_alphabet": gguf_files.byte_tokens()}
    else:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(split=False)
        options = {"special_tokens": ["<unk>", "<s>", "</s>", *BYTE_NAMES], "limit_alphabet": 400}
    trainer = trainers.BpeTrainer(vocab_size=9000, show_progress=False, **options)
    lines = [text if is_byte_level else text.replace("\0", "") for text in texts()]
    tokenizer.train_from_iterator(lines, trainer)
    model = json.loads(tokenizer.to_str())["model"]
    return sorted(model["vocab"], key=model["vocab"].get), [" ".join(m) for m in model["merges"]]


def vocabulary(tokens, special=None, **members):
    special = {END: TokenType.CONTROL} | (special or {})
    tokens = [*tokens, *(token for token in special if token not in tokens)]
    kinds = dict.fromkeys(BYTE_NAMES, TokenType.BYTE) | special
    types = [kinds.get(token, TokenType.NORMAL) for token in tokens]
    return gguf_files.vocabulary(tokens=tokens, token_type=types, **members)


def byte_level(pre, special=None, **members):
    tokens, merges = trained(True)
    merges = [merge for i, merge in enumerate(merges) if i % 17]  # Some only a whole word reaches.
    return vocabulary(tokens, special, **{"model": "gpt2", "pre": pre, "merges": merges} | members)


def sentencepiece(special=None, score=lambda id: -float(id), **members):
    marks = {"<unk>": TokenType.UNKNOWN, "<s>": TokenType.CONTROL, "</s>": TokenType.CONTROL}
    metadata = vocabulary(trained(False)[0], marks | (special or {}), model="llama", **members)
    count = len(metadata["tokenizer.ggml.tokens"])
    return metadata | gguf_files.vocabulary(scores=[score(id) for id in range(count)])


@pytest.mark.parametrize("pre", [name for names in FAMILIES for name in names])
def test_each_pre_tokenizer(check, pre):
    check(byte_level(pre), texts())


@pytest.mark.parametrize("pre", [names[0] for names in FAMILIES])
def test_no_pattern_runs_away_on_a_long_run(tmp_path, pre):
    tokens = [*gguf_files.byte_tokens(), "xy"]
    metadata = vocabulary(tokens, model="gpt2", pre=pre, merges=["x y"])
    ours = Native(gguf_files.write(tmp_path / "vocabulary.gguf", metadata).read_bytes())
    text = "z".join(character * 50_000 for character in "aA 1!~\n中\u0301\u3000")
    assert bytes(ours.encode(text)) == text.encode()


def test_the_manual_lists_each_pre_tokenizer():
    listed = re.findall(r"`(.+?)`", (ROOT / "docs/tokenizers.md").read_text())
    assert len(FAMILIES) == TABLES.split("models[]")[0].count(".patterns")
    assert {name for names in FAMILIES for name in names} <= set(listed)


def test_a_file_that_names_no_pre_tokenizer(check):
    metadata = byte_level("default")
    del metadata["tokenizer.ggml.pre"]
    check(metadata, texts())


@pytest.mark.parametrize("pre", ["gpt-2", "deepseek-v3", "deepseek-llm", "kimi-k2"])
def test_the_class_of_each_character(check, pre):
    """Whether it joins a letter, a digit, a sign and an ideograph. Long runs are left out."""
    heads = ["a", "1", "!", "Ń"]  # The last is how the last byte of 中 is spelled.
    merges = [f"{head} {byte}" for head in heads for byte in gguf_files.byte_tokens()[0xC2:0xF5]]
    tokens = gguf_files.byte_tokens() + [merge.replace(" ", "") for merge in merges]
    dull = [(0x3500, 0x4D00), (0x4F00, 0x9F00), (0xAD00, 0xD700), (0xD800, 0xF800)]
    dull += [(0x14700, 0x16000), (0x17100, 0x18700), (0x19000, 0x1AF00), (0x20100, 0x2A600)]
    codes = [code for code in range(0x80, 0x30100) if not any(a <= code < b for a, b in dull)]
    lines = [f"a{c}\n1{c}\n!{c}\n中{c}\n" for c in map(chr, codes)]
    check(vocabulary(tokens, model="gpt2", pre=pre, merges=merges), ["".join(lines)])


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"add_space_prefix": False},
        {"score": lambda id: -float(id // 500)},
        {"score": lambda id: float(id * 7919 % 101)},
    ],
    ids=["llama", "no-prefix", "ties", "shuffled"],
)
def test_sentencepiece(check, options):
    check(sentencepiece(**options), texts(extras=["<s>", "</s>", "<unk>", "<0x41>"]))


def test_sentencepiece_with_white_space_as_special_tokens(check):
    """As Gemma 2 and 3 have it."""
    runs = [space * size for space in "\n\t " for size in range(2, 32)]
    special = dict.fromkeys(["\n", *runs, "<b>", "</b>"], TokenType.USER_DEFINED)
    check(sentencepiece(special, add_space_prefix=False), texts(extras=list(special)))


def test_special_tokens_that_only_merging_reaches_or_never_does(check):
    special = dict.fromkeys(["▁a", "a\U0001f9a9"], TokenType.USER_DEFINED)
    check(sentencepiece(special), ["b a", "b▁a", "a\U0001f9a9", "b\U0001f9a9"])


@pytest.mark.parametrize("name", ["Phi-3.5 Mini", "my PHI3", "Phi 4"])
def test_special_tokens_swallow_white_space_in_phi_3_only(check, name):
    special = {"<|user|>": TokenType.CONTROL, "\n!": TokenType.USER_DEFINED}
    extras = ["<|user|> ", "<|user|>\n!", "<|user|>\u2003", "<s> ", "</s> ", "<unk> ", END + " "]
    check(sentencepiece(special) | {"general.name": name}, [*extras, *texts(extras=extras)])


def test_gemma_4(check):
    tokens, merges = trained(False)
    whole = ["\n" * size for size in range(1, 32) if "\n" * size not in tokens]
    special = {"<|tool_response>": TokenType.USER_DEFINED, "</s>": TokenType.CONTROL}
    metadata = vocabulary([*tokens, *whole], special, model="gemma4", merges=merges)
    check(metadata, texts(extras=list(special)))


def test_the_longest_of_overlapping_special_tokens_wins(check):
    special = ["§", "§¶", "¶¶§", "§¶§¶", "¶§§§§", "¶ ¶ ¶", "  "]
    rng = random.Random(0)
    cases = ["".join(rng.choices("§§¶¶ x", k=30)) for _ in range(500)]
    check(byte_level("gpt-2", dict.fromkeys(special, TokenType.USER_DEFINED)), cases)


def test_which_types_of_token_are_special(check):
    special = {f"<{kind.name}>": kind for kind in TokenType if kind != TokenType.BYTE}
    check(byte_level("gpt-2", special), list(special))


@pytest.mark.parametrize("place", range(max(map(len, ROLES[1:]))))
def test_tokens_that_are_special_by_their_spelling(check, place):
    assert len(ROLES) == 1 + TABLES.count("{KEY(")
    spellings = [*ROLES[0], *(role[place] for role in ROLES[1:] if place < len(role)), "<other>"]
    if place % 2:
        spellings.remove("<|tool_response>")
    check(byte_level("gpt-2", dict.fromkeys(spellings, TokenType.NORMAL)), spellings)


@pytest.mark.parametrize(
    "ids",
    [
        {"fim_pre_token_id": 0},
        {"prefix_token_id": 0, "suffix_token_id": 1, "middle_token_id": 2},
        {"fim_pre_token_id": 2**32 - 1, "fim_suf_token_id": 2**32 - 1, "suffix_token_id": 0},
    ],
    ids=["one", "former-keys", "no-such-id"],
)
def test_a_role_that_the_file_fills_makes_no_token_special(check, ids):
    special = dict.fromkeys(["<PRE>", "<SUF>", "<MID>"], TokenType.NORMAL)
    check(byte_level("gpt-2", special, **ids), list(special))


@pytest.mark.parametrize("is_byte_level", [True, False])
def test_keys_that_are_passed_over_change_no_id(check, is_byte_level):
    flags = ["add_sep_token", "clean_spaces", "remove_extra_whitespaces"]
    flags += [f"normalizer.{name}" for name in ["nfc", "lowercase", "strip_accents"]]
    keys = dict.fromkeys(flags, True) | {"added_tokens": ["a b"], "suppress_tokens": [300]}
    if is_byte_level:
        metadata = byte_level("qwen2", add_space_prefix=True, **keys)
    else:
        metadata = sentencepiece(pre="qwen2", **keys, **{"metaspace.prepend_scheme": "first"})
    check(metadata, texts())


def test_odd_vocabularies(check):
    """A byte without a token, an empty token, a repeated merge and no token types."""
    tokens = [token for token in gguf_files.byte_tokens() if token != "x"] + ["ab", "bc", "", END]
    merges = ["a b", "b c", "a b"]
    metadata = gguf_files.vocabulary(model="gpt2", pre="gpt-2", tokens=tokens, merges=merges)
    check(metadata, ["abc", "axb", "x", "xabx"])


@pytest.mark.parametrize("is_byte_level", [True, False])
def test_decoding_gives_the_text_back(check, is_byte_level):
    special = {"<é>": TokenType.USER_DEFINED}
    ours = check(byte_level("qwen2", special) if is_byte_level else sentencepiece(special), ["a"])
    assert ours.decode(ours.encode(PROSE + "<é>")) == PROSE + "<é>"


def test_whole_models(check, smollm2_gguf):
    check(smollm2_gguf, texts(extras=["<|im_start|>", "\x04", "\U00050000"]))
    for path in files_in("PHILOMARK_GGUFS", "*.gguf"):
        check(path, texts(), divider="\n")


@pytest.mark.parametrize(
    ("name", "pre"), [("gpt-neox", "olmo"), ("falcon", "falcon"), ("qwen2-rebuilt", "qwen2")]
)
def test_published_vocabularies(check, name, pre):
    path = ROOT.parent / f"shared/tokenizers/{name}.json.gz"
    if not path.exists():
        pytest.skip(f"needs ../shared/tokenizers/{path.name}, which is third-party data")
    document = json.loads(gzip.decompress(path.read_bytes()))
    check(gguf_files.byte_level_vocabulary(document, pre), texts())
