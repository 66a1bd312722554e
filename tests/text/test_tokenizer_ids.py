"""Holds libphilomark_text to the `tokenizers` package: ids, offsets and decoded text.

PHILOMARK_TOKENIZERS and PHILOMARK_TEXTS may name folders of more tokenizers and more text, and
PHILOMARK_ROUNDS multiplies the number of random cases.
"""

import ctypes
import functools
import gzip
import itertools
import json
import os
import random
import unicodedata
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PHILOMARK_BUILD", ROOT / "build"))
ROUNDS = int(os.environ.get("PHILOMARK_ROUNDS", "1"))
PROSE = (Path(__file__).parent / "scripts.txt").read_text()


class Native:
    """One of our tokenizers, with an encoder."""

    def __init__(self, source):
        self.library = ctypes.CDLL(str(BUILD / "src/text/libphilomark_text.so"))
        self.tokenizer, self.encoder = ctypes.c_void_p(), ctypes.c_void_p()
        data = source.encode() if isinstance(source, str) else source
        self.call(
            "pm_tokenizer_parse", data, ctypes.c_size_t(len(data)), ctypes.byref(self.tokenizer)
        )
        self.call("pm_encoder_create", self.tokenizer, ctypes.byref(self.encoder))

    def __del__(self):
        self.library.pm_encoder_destroy(self.encoder)
        self.library.pm_tokenizer_destroy(self.tokenizer)

    def call(self, name, *arguments):
        error = ctypes.create_string_buffer(512)
        if getattr(self.library, name)(*arguments, error):
            raise ValueError(error.value.decode())

    def encode(self, text, with_offsets=False):
        data, count = text.encode(), ctypes.c_size_t()
        ids, ends = ctypes.POINTER(ctypes.c_int32)(), ctypes.POINTER(ctypes.c_size_t)()
        outputs = (
            ctypes.byref(ids),
            ctypes.byref(count),
            ctypes.byref(ends) if with_offsets else None,
        )
        self.call("pm_encoder_encode", self.encoder, data, ctypes.c_size_t(len(data)), *outputs)
        if not with_offsets:
            return ids[: count.value]
        flat = ends[: 2 * count.value]
        return ids[: count.value], list(zip(flat[::2], flat[1::2], strict=True))

    def decode(self, ids):
        return self.decode_array((ctypes.c_int32 * len(ids))(*ids), ctypes.c_size_t(len(ids)))

    def round_trip(self, text):
        data, ids, count = text.encode(), ctypes.c_void_p(), ctypes.c_size_t()
        outputs = ctypes.byref(ids), ctypes.byref(count), None
        self.call("pm_encoder_encode", self.encoder, data, ctypes.c_size_t(len(data)), *outputs)
        return self.decode_array(ids, count)

    def fingerprint(self):
        self.library.pm_tokenizer_fingerprint.restype = ctypes.c_void_p
        return ctypes.string_at(self.library.pm_tokenizer_fingerprint(self.tokenizer), 32)

    def decode_array(self, ids, count):
        inputs, size = (self.tokenizer, ids, count), ctypes.c_size_t()
        self.call("pm_tokenizer_decode", *inputs, None, ctypes.c_size_t(0), ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        self.call("pm_tokenizer_decode", *inputs, text, size, ctypes.byref(size))
        return text.raw.decode()


class Pair:
    """The same file, loaded by both."""

    def __init__(self, source):
        self.ours, self.theirs = Native(source), Tokenizer.from_str(source)
        self.theirs.no_truncation()
        self.theirs.no_padding()
        self.added = [token.content for token in self.theirs.get_added_tokens_decoder().values()]

    def check(self, text, case=""):
        expected = self.theirs.encode_batch_fast([text], add_special_tokens=False)[0].ids
        assert self.ours.encode(text) == expected, (case, ascii(text[:400]))
        assert self.ours.encode(text, with_offsets=True)[0] == expected, (case, ascii(text[:400]))

    def their_offsets(self, text):
        """In bytes, as ours are."""
        places = list(itertools.accumulate((len(c.encode()) for c in text), initial=0))
        offsets = self.theirs.encode(text, add_special_tokens=False).offsets
        return [(places[start], places[end]) for start, end in offsets]

    def check_offsets_are_sound(self, text):
        data, offsets = text.encode(), self.ours.encode(text, with_offsets=True)[1]
        for side in zip(*offsets, strict=True):
            assert list(side) == sorted(side), ascii(text)
        for start, end in offsets:
            assert start <= end <= len(data)
            data[start:end].decode()


# The families, each as a small tokenizer.

CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
PREFIX = r"[^\r\n\p{L}\p{N}]?"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
LLAMA3 = CONTRACTIONS + "|" + PREFIX + r"\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + SPACES
O200K = (
    f"{PREFIX}{UPPER}*{LOWER}+{CONTRACTIONS}?|{PREFIX}{UPPER}+{LOWER}*{CONTRACTIONS}?|"
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|" + SPACES
)
DEEPSEEK = [
    r"\p{N}{1,3}",
    "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+|"""
    r" ?[\p{P}\p{S}]+[\r\n]*|" + SPACES,
]
DEEPSEEK[-1] = DEEPSEEK[-1].replace(r"\r\n", "\r\n")  # Its file has these two unescaped.
QWEN35 = (
    CONTRACTIONS + "|" + PREFIX + r"[\p{L}\p{M}]+|\p{N}| ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*|" + SPACES
)
BEHAVIORS = ["Isolated", "Removed", "MergedWithPrevious", "MergedWithNext", "Contiguous"]
NFC = {"type": "NFC"}
SPACE_TO_MARK = {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}
PREPEND = {"type": "Prepend", "prepend": "▁"}
FALLBACK = {"unk_token": "<unk>", "byte_fallback": True, "fuse_unk": True}
WHOLE_WORDS = {"ignore_merges": True}


def split(pattern, behavior="Isolated", invert=False, kind="Regex"):
    return {"type": "Split", "pattern": {kind: pattern}, "behavior": behavior, "invert": invert}


def byte_level(*before, regex=False, prefix=False):
    last = {"add_prefix_space": prefix, "trim_offsets": False, "use_regex": regex}
    return {"type": "Sequence", "pretokenizers": [*before, {"type": "ByteLevel", **last}]}


def digits(individual):
    return {"type": "Digits", "individual_digits": individual}


def metaspace(scheme, splits):
    return {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": splits}


def normalizers(*parts):
    return {"type": "Sequence", "normalizers": parts}


FAMILIES = {
    "gpt2": (None, byte_level(regex=True), {}),
    "gpt-neox": (NFC, byte_level(regex=True), {}),
    "prefix-space": (None, byte_level(digits(False), regex=True, prefix=True), {}),
    "smollm2": (None, byte_level(digits(True), regex=True), {}),
    "qwen2": (NFC, byte_level(split(LLAMA3.replace("{1,3}", ""))), {}),
    "qwen3.5": (NFC, byte_level(split(QWEN35)), {}),
    "llama3": (None, byte_level(split(LLAMA3)), WHOLE_WORDS),
    "inverted": (None, byte_level(split(LLAMA3, "Removed", invert=True)), {}),
    "gpt-oss": (None, byte_level(split(O200K)), WHOLE_WORDS),
    "tekken": (
        None,
        byte_level(split(O200K.replace(CONTRACTIONS + "?", "").replace("{1,3}", ""))),
        WHOLE_WORDS,
    ),
    "bloom": (None, byte_level(split(r" ?[^(\s|[.,!?…。，、।۔،])]+")), {}),
    "deepseek-v3": (normalizers(), byte_level(*map(split, DEEPSEEK)), {}),
    "llama2": (normalizers(PREPEND, SPACE_TO_MARK), None, FALLBACK),
    "mistral": (None, metaspace("first", False), FALLBACK),
    "gemma": (SPACE_TO_MARK, split(" ", "MergedWithPrevious", kind="String"), FALLBACK),
    "no-fallback": (NFC, metaspace("always", True), {"unk_token": "<unk>"}),
    "fused-unknown": (None, metaspace("never", False), {"unk_token": "<unk>", "fuse_unk": True}),
}


@functools.cache
def trained_model(is_byte_level):
    """Trained on whole lines, so that many tokens cross words and a wrong split changes ids."""
    tokenizer = Tokenizer(models.BPE())
    if is_byte_level:
        tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
        alphabet, specials = pre_tokenizers.ByteLevel.alphabet(), []
    else:
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(split=False)
        alphabet, specials = [], ["<unk>", *(f"<0x{byte:02X}>" for byte in range(256))]
    rng = random.Random(0)
    lines = PROSE.splitlines() + ["".join(rng.choices(FRAGMENTS, k=9)) for _ in range(500)]
    trainer = trainers.BpeTrainer(
        vocab_size=4000, initial_alphabet=alphabet, special_tokens=specials, show_progress=False
    )
    tokenizer.train_from_iterator(lines, trainer)
    return json.dumps(json.loads(tokenizer.to_str())["model"])


def added_token(content, **flags):
    names = "single_word", "lstrip", "rstrip", "normalized", "special"
    return {"id": 0, "content": content, **dict.fromkeys(names, False), **flags}


def build(normalizer, pre_tokenizer, options, added=None):
    model = json.loads(trained_model("ByteLevel" in json.dumps(pre_tokenizer))) | options
    if options.get("ignore_merges"):
        del model["merges"][::7]  # Leaves tokens that only a whole word can reach.
    added = (
        [added_token("<|end|>"), added_token("<s>", normalized=True)] if added is None else added
    )
    sections = {"normalizer": normalizer, "pre_tokenizer": pre_tokenizer, "model": model}
    return {"version": "1.0", "added_tokens": added, **sections}


def files_in(variable, pattern):
    if variable not in os.environ:
        return []
    files = sorted(Path(os.environ[variable]).glob(pattern))
    assert files, f"{variable} must name a folder with {pattern} files"
    return files


PUBLISHED = ["falcon", "flan-t5", "gpt2", "gpt-neox", "mistral-v0.3", "qwen2-rebuilt", "smollm2"]
FILES = [ROOT.parent / f"shared/tokenizers/{name}.json.gz" for name in PUBLISHED]
FILES += files_in("PHILOMARK_TOKENIZERS", "*.json")
HUB = ["google-t5/t5-small", "FacebookAI/xlm-roberta-base"]


@pytest.fixture(
    scope="module",
    params=[*FAMILIES, *FILES, *(pytest.param(name, marks=pytest.mark.slow) for name in HUB)],
    ids=lambda p: getattr(p, "name", p),
)
def pair(request):
    if request.param in HUB:
        try:
            path = hf_hub_download(request.param, "tokenizer.json")
        except OSError as error:
            pytest.skip(f"{request.param} could not be downloaded: {error}")
        return Pair(Path(path).read_text())
    if request.param in FAMILIES:
        return Pair(json.dumps(build(*FAMILIES[request.param])))
    if not request.param.exists():
        pytest.skip(f"needs ../shared/tokenizers/{request.param.name}, which is third-party data")
    data = request.param.read_bytes()
    return Pair((gzip.decompress(data) if request.param.suffix == ".gz" else data).decode())


# Random text, rich in what the patterns and the normalizers tell apart.

FRAGMENTS = [
    *"    \n\n\r\t\v\f\x00\x1c\x7f\x85\xa0\xad\u180e\u2003\u2028\u3000\u200d\ufeff",
    *"aAeEsStTkKzZ0179/.,!-_<>[]@`{'▁ſßﬅKǅʰéÉжЖ中あア٣Ⅳ½😀",
    *"\u0301\u0323\u0334\u0345\u093c\u0958\u0344\u0f73\u1100\u1161\u11a7\u11a8\uac00\u212b",
    *"\u1df6\u1c89\U00011938\U0001171e\U00010d40\U0002ebf0\U00011de0",  # New, or changed.
    *["'s", "'S", "'t", "'re", "'VE", "'m", "'ll", "'Ll", "'d", "'ſ", " the", "The", "ing", "2024"],
]


def random_character(rng):
    code = rng.randrange(rng.choice([0x80, 0x800, 0x3400, 0x10000, 0x20000, 0x110000]))
    return "?" if 0xD800 <= code < 0xE000 else chr(code)


def random_texts(seed, count, extras=()):
    rng = random.Random(seed)
    for _ in range(round(count * ROUNDS)):
        common = rng.sample(FRAGMENTS, 6) + rng.sample(extras, min(len(extras), 2)) + [" "]
        pools = [common, common, FRAGMENTS, None]
        picks = rng.choices(pools, k=rng.randrange(40))
        yield "".join(rng.choice(pool) if pool else random_character(rng) for pool in picks)


def test_prose_in_many_scripts(pair):
    for text in ["", PROSE, unicodedata.normalize("NFD", PROSE), *PROSE.splitlines()]:
        pair.check(text)
    for path in files_in("PHILOMARK_TEXTS", "*.txt"):
        text = path.read_text()
        for start in range(0, len(text), 5000):
            pair.check(text[start : start + 5000])


def test_random_unicode(pair):
    for text in random_texts(1, 500, pair.added):
        pair.check(text)


def test_long_words(pair):
    rng = random.Random(2)
    for alphabet in ["a", " ", "=", "ab", "etaoin", "的一是不了", "a\u0301\u0323"]:
        for size in [15, 16, 64, 65, 255, 256, 1025, 4000]:
            pair.check("".join(rng.choices(alphabet, k=size)))


def test_decoding_gives_the_text_back(pair):
    text = unicodedata.normalize("NFC", PROSE).replace("\n", " ")
    ids = pair.ours.encode(text)
    if isinstance(pair.theirs.model, models.Unigram):  # It lacks characters, and changes others.
        text = pair.theirs.decode(ids, skip_special_tokens=False)
    elif "▁" not in pair.theirs.get_vocab():  # A space that ByteLevel adds stays.
        text = decoders.ByteLevel().decode([pair.theirs.id_to_token(token) for token in ids])
    assert pair.ours.decode(ids) == text


@pytest.mark.parametrize("family", ["gpt2", "deepseek-v3", "gemma"])
def test_offsets_equal_theirs(family):
    pair = Pair(json.dumps(build(*FAMILIES[family])))
    for text in [*PROSE.splitlines(), *random_texts(3, 300, pair.added)]:
        expected = pair.their_offsets(text)
        assert pair.ours.encode(text, with_offsets=True)[1] == expected, ascii(text)


def test_offsets_are_ordered_whole_characters(pair):
    for text in random_texts(4, 100, pair.added):
        pair.check_offsets_are_sound(text)


@pytest.mark.parametrize("family", ["gpt-neox", "prefix-space", "llama2", "mistral"])
def test_added_tokens_with_every_flag(family):
    rng = random.Random(5)
    contents = ["<a>", "<a>b", "<", "ab", "the", "e\u0301", "中", "x y", "a.", "ſ"]
    for seed in range(15):
        flags = ["single_word", "lstrip", "rstrip", "normalized", "special"]
        added = [
            added_token(content, **{flag: rng.random() < 0.4 for flag in flags})
            for content in rng.choices(contents, k=8)
        ]
        added.append(added_token("  ", normalized=seed % 2 == 0))
        pair = Pair(json.dumps(build(*FAMILIES[family], added)))
        for text in random_texts(seed, 50, contents):
            pair.check(text)


def replace(target, content):
    return {"type": "Replace", "pattern": {"String": target}, "content": content}


@pytest.mark.parametrize(
    "normalizer",
    [
        NFC,
        {"type": "NFKD"},
        {"type": "Strip", "strip_left": True, "strip_right": True},
        normalizers(PREPEND, SPACE_TO_MARK),
        replace("a", "\u0915"),
        replace("a", ""),
        replace("ab", "x"),
        replace("a", "\u0915x"),
    ],
)
@pytest.mark.parametrize("normalized", [False, True])
def test_a_prefix_for_the_first_piece_after_a_normalizer(normalizer, normalized):
    """`tokenizers` tells the first piece by its offsets, which a normalizer can move."""
    added = [added_token("\u0915", normalized=normalized)]
    pair = Pair(json.dumps(build(normalizer, metaspace("first", False), FALLBACK, added)))
    for text in ["ab", "\u0958a", " \u0915a", " b", *random_texts(9, 100, pair.added)]:
        pair.check(text)


@pytest.mark.parametrize("initials", ["<", "<[\0é", "abcdefghijklmnopqrstuvwxyz"])
def test_added_tokens_at_every_place_of_a_long_text(initials):
    contents = [initial + "|" * (index % 2) for index, initial in enumerate(initials)]
    pair = Pair(json.dumps(build(*FAMILIES["gpt2"], [*map(added_token, contents)])))
    for gap in range(140):
        pair.check(f"{'.' * gap}{contents[gap % len(contents)]}" * 2 + "." * (gap % 3))


def test_thousands_of_added_tokens():
    added = [added_token(f"<{number}" + ">" * (number % 2)) for number in range(5000)]
    pair = Pair(json.dumps(build(*FAMILIES["gpt2"], added)))
    pair.check("".join(f"<{number}> " for number in range(0, 60000, 13)))


@pytest.mark.parametrize("family", ["smollm2", "llama2", "mistral"])
def test_bytes_missing_from_the_vocabulary(family):
    file = build(*FAMILIES[family])
    model, missing = file["model"], {"Ā", "ð", "z", "<0xE2>", "<0x80>"}
    kept = [token for token in model["vocab"] if not any(part in token for part in missing)]
    model["vocab"] = {token: index for index, token in enumerate(kept)}
    model["merges"] = [merge for merge in model["merges"] if "".join(merge) in model["vocab"]]
    pair = Pair(json.dumps(file))
    for text in random_texts(6, 300):
        pair.check(text)


def test_merges_in_any_order():
    """Merges may come before their parts exist, repeat, and give one token in several ways."""
    rng = random.Random(7)
    for _ in range(30 * ROUNDS):
        tokens, merges = list("ab▁"), []
        for _ in range(40):
            merges.append(rng.choices(tokens, k=2))
            tokens.append("".join(merges[-1]))
        rng.shuffle(merges)
        tokens += [f"<0x{byte:02X}>" for byte in range(256)]
        vocab = {token: index for index, token in enumerate(dict.fromkeys(tokens))}
        fallback = rng.random() < 0.5  # With it, words are cut where no merge can cross.
        model = {"type": "BPE", "vocab": vocab, "merges": merges, "byte_fallback": fallback}
        marks = rng.choice([None, metaspace("first", False), metaspace("never", False)])
        pair = Pair(json.dumps({"pre_tokenizer": marks, "model": model}))
        for size in [5, 5, 30, 99, 100, 5000]:
            pair.check("".join(rng.choices("aaab▁  é" if size < 100 else "aaab", k=size)))


PATTERNS = [
    r"\s",
    r"\d+|\P{L}\D",
    r"(?i:[sk]t?|'ve)",
    r"[^\S\r\n]+$",
    r"(?<=a)\p{Ll}|(?<!\s)\p{So}++|.(?=\n)",
    r"(a|e){2,}?[\x41-\x{5A}\u00e9-\u0436-]|(?>\p{M}+)\.?|\p{C}",
]


@pytest.mark.parametrize("behavior", BEHAVIORS)
@pytest.mark.parametrize("invert", [False, True])
def test_other_patterns_and_behaviors(behavior, invert):
    splits = [split(pattern, behavior, invert) for pattern in PATTERNS]
    for step in [*splits, split("'s", behavior, invert, "String")]:
        pair = Pair(json.dumps(build(None, byte_level(step), {})))
        for text in random_texts(8, 60):
            pair.check(text)
