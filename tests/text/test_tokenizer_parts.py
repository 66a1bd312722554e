"""Holds each normalizer, pre-tokenizer and model to `tokenizers`, alone and in random company."""

import base64
import collections
import functools
import json
import math
import random
import re
import struct
import unicodedata

import pytest
from test_tokenizer_ids import (
    BEHAVIORS,
    FALLBACK,
    FRAGMENTS,
    LLAMA3,
    PREPEND,
    PROSE,
    ROUNDS,
    Native,
    Pair,
    added_token,
    build,
    byte_level,
    digits,
    metaspace,
    normalizers,
    random_texts,
    replace,
    split,
    trained_model,
)
from tokenizers import Tokenizer, pre_tokenizers

CHARACTERS = "".join(chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000)
ASSIGNED_PLANES = "".join(
    c for c in CHARACTERS if c < "\U00020000" or "\U000e0000" <= c < "\U000e1000"
)
FORMS = ["NFC", "NFD", "NFKC", "NFKD"]
BYTES = [f"<0x{byte:02X}>" for byte in range(256)]


def plain(name):
    return {"type": name}


def strip(left, right):
    return {"type": "Strip", "strip_left": left, "strip_right": right}


def replace_matches(pattern, content):
    return {"type": "Replace", "pattern": {"Regex": pattern}, "content": content}


def punctuation(behavior):
    return {"type": "Punctuation", "behavior": behavior}


def sequence(*parts):
    return {"type": "Sequence", "pretokenizers": parts}


def charsmap(replacements):
    """SentencePiece's layout, with a block of 256 units for each node."""
    units, strings, bases = [256 << 10] + [0] * 511, b"", {b"": 256}
    for key, content in replacements.items():
        key = key.encode()
        for size in range(1, len(key) + 1):
            at = bases[key[: size - 1]] ^ key[size - 1]
            if key[:size] not in bases:
                bases[key[:size]] = len(units)
                units[at] = (at ^ len(units)) << 10 | key[size - 1]
                units += [0] * 256
        units[at] |= 1 << 8
        units[bases[key]] = 1 << 31 | len(strings)
        strings += content.encode() + b"\0"
    return struct.pack(f"<I{len(units)}I", 4 * len(units), *units) + strings


def precompiled(data):
    return {"type": "Precompiled", "precompiled_charsmap": base64.b64encode(data).decode()}


def unigram(vocab, unknown=0, fallback=False):
    return {"type": "Unigram", "unk_id": unknown, "vocab": vocab, "byte_fallback": fallback}


def file_of(model, normalizer=None, pre_tokenizer=None, added=()):
    sections = {"normalizer": normalizer, "pre_tokenizer": pre_tokenizer, "model": model}
    return json.dumps({"added_tokens": added, **sections})


def check_normalizer(normalizer, texts):
    """With a token for each byte and nothing else, decoding shows the normalized text."""
    vocab = {token: index for index, token in enumerate(pre_tokenizers.ByteLevel.alphabet())}
    source = file_of({"type": "BPE", "vocab": vocab, "merges": []}, normalizer, byte_level())
    ours, theirs = Native(source), Tokenizer.from_str(source).normalizer
    for text in texts:
        lines = zip(
            ours.round_trip(text).split("\n"), theirs.normalize_str(text).split("\n"), strict=True
        )
        assert next((ascii(pair) for pair in lines if pair[0] != pair[1]), None) is None


def in_lines(text):
    return "\n".join(text[start : start + 50] for start in range(0, len(text), 50))


# Every character, through each part that knows Unicode.


@pytest.mark.parametrize("name", [*FORMS, "Lowercase"])
def test_a_normalizer_on_every_character(name):
    special = [c for c in CHARACTERS if unicodedata.combining(c) or unicodedata.decomposition(c)]
    among_marks = "\n".join(f"a\u0345{c}\u0334\u0301{c}\u0323 ｶ{c} ᄀ{c}ᆨ" for c in special)
    decomposed = unicodedata.normalize("NFD", ASSIGNED_PLANES)
    check_normalizer(plain(name), [in_lines(CHARACTERS), in_lines(decomposed), among_marks])


@pytest.mark.parametrize(
    "pre_tokenizer",
    [plain("Whitespace"), plain("WhitespaceSplit"), punctuation("Isolated")],
    ids=lambda step: step["type"],
)
def test_a_pre_tokenizer_on_every_character(pre_tokenizer):
    """Each word of unknown characters is one token, so the ids show the cuts."""
    pair = Pair(file_of(unigram([["<unk>", 0], ["x", 0]]), None, pre_tokenizer))
    for start in range(0, len(ASSIGNED_PLANES), 1000):
        pair.check("x".join(f"\U0003134a{c}" for c in ASSIGNED_PLANES[start : start + 1000]))


def test_strip_on_every_kind_of_space():
    blanks = [
        c for c in ASSIGNED_PLANES if unicodedata.category(c) in ("Zs", "Zl", "Zp", "Cc", "Cf")
    ]
    for sides in [(True, True), (True, False), (False, True)]:
        check_normalizer(strip(*sides), [*blanks, *(f"{c} {c}a{c}b {c}" for c in blanks)])


# A key takes the marks after it along only where it starts a grapheme.
GRAPHEME_KEYS = dict(
    zip("ab\r\u0301\u0915\u2122\u1100\u1161\u11a8\uac00", "0123456789", strict=True)
)
GRAPHEME_PROBES = [
    "a{}",
    "{}b\u0302",
    "{}\u0301\u0302",
    "\u2122{}\u200d\u2122\u0302",
    "\u0915{}\u0915\u0302",
    "\u0915\u094d{}\u0915\u0302",
    "{0}\u1100\u0302{0}\u1161\u0302{0}\u11a8\u0302",
]


def test_precompiled_finds_graphemes_beside_every_character():
    texts = ("\n".join(map(probe.format, ASSIGNED_PLANES)) for probe in GRAPHEME_PROBES)
    check_normalizer(precompiled(charsmap(GRAPHEME_KEYS)), texts)


def test_precompiled_in_random_graphemes():
    rng = random.Random(1)
    alphabet = [*GRAPHEME_KEYS, *"\n\0\u0302\u0600\u0903\u094d\u200c\u200d\uac01\xa9😀🇩🇪"]
    texts = ["".join(rng.choices(alphabet, k=rng.randrange(9))) for _ in range(20000 * ROUNDS)]
    keys = GRAPHEME_KEYS | {
        "\u0600a": "",
        "\xa9\u0302": "xyz",
        "😀": "é",
        "\u0302\u0302\u0302": "!",
    }
    check_normalizer(precompiled(charsmap(keys)), [*texts[:500], "\0".join(texts)])


def test_a_damaged_charsmap_is_refused_or_gives_text():
    rng = random.Random(2)
    whole, outcomes = charsmap({"a": "é", "e\u0301": "", "中": "x"}), collections.Counter()
    places = [at for at in range(len(whole)) if any(whole[at & ~3 : (at | 3) + 1])]
    for _ in range(600 * ROUNDS):
        data = bytearray(whole[: rng.choice([len(whole)] * 4 + [rng.choice(places)])])
        for at in rng.sample(places, 2):
            data[at : at + 1] = rng.randbytes(at < len(data))
        model = unigram([[token, 0] for token in ["<unk>", *BYTES]], fallback=True)
        try:
            Native(file_of(model, precompiled(data))).round_trip("".join(FRAGMENTS) + "e\u0301")
            outcomes["read"] += 1
        except ValueError as error:
            outcomes[str(error).partition("precompiled_charsmap is damaged: ")[2]] += 1
    assert set(outcomes) == {
        "read",
        "it is cut short",
        "a key leads out of it",
        "a key has no replacement",
        "a replacement is not UTF-8",
    }


def test_a_text_cannot_grow_without_bound():
    sixteen_times = precompiled(charsmap({"a": "a" * 16}))
    model = unigram([["<unk>", 0], ["a", 0]])
    assert len(Native(file_of(model, normalizers(*[sixteen_times] * 2))).encode("a" * 50)) == 12800
    for steps in [[sixteen_times] * 8, [plain("NFKD"), replace_matches(".", "\ufdfa")] * 3]:
        with pytest.raises(ValueError, match="past the limit of 256 times"):
            Native(file_of(model, normalizers(*steps))).encode("a" * 50)


@pytest.mark.parametrize(
    "normalizer",
    [plain("NFD"), plain("NFKC"), precompiled(charsmap(GRAPHEME_KEYS))],
    ids=lambda normalizer: normalizer["type"],
)
def test_a_grapheme_of_megabytes(normalizer):
    """In quadratic time, these would never end."""
    runs = ["\u0301\u0323", "\u094d", "\u094d\u0915", "\u200d\u2122", "\u1100"]
    check_normalizer(normalizer, [f"\u0915{run * 200_000}\u0915" for run in runs])


def test_an_added_token_goes_through_each_pattern():
    rewrites = normalizers(replace_matches(r"\s+", "_"), replace_matches(r"\d+", "0"))
    added = [added_token("a 12", normalized=True), added_token("3\t4", normalized=True)]
    Pair(json.dumps(build(rewrites, byte_level(), {}, added))).check("a 12, a_5, 3\t4, a00")


@pytest.mark.parametrize("drops", [plain("WhitespaceSplit"), split(r"\s", "Removed")])
def test_a_word_that_a_later_step_drops(drops):
    pair = Pair(json.dumps(build(None, sequence(split(LLAMA3), drops), {})))
    for text in ["\n", "a\n\n b"]:
        pair.check(text)


# Unigram.


def test_unigram_breaks_ties_alike():
    """Spellings with the same tokens in another order differ only in how their sums round."""
    rng = random.Random(3)
    formats = ["{!r}", "{:.25f}", "{:.0f}", "{:.1f}", "{:.17e}", "{:.3E}", "{:.0f}0000e-27"]
    for _ in range(60 * ROUNDS):
        tokens = ["".join(rng.choices("aaab", k=rng.randrange(6))) for _ in range(20)]
        written = rng.choice(formats)
        scores = [written.format(-rng.uniform(1, 15)) for _ in tokens]
        entries = ",".join(
            f'["{token}",{score}]' for token, score in zip(tokens, scores, strict=True)
        )
        pair = Pair(file_of(unigram("VOCAB", rng.randrange(20))).replace('"VOCAB"', f"[{entries}]"))
        for size in [*range(1, 30), 3000]:
            pair.check("".join(rng.choices("aaaaaaaaaabé", k=size)))


def test_unigram_without_an_unknown_token_names_what_it_lacks():
    ours = Native(file_of(unigram([["a", -1]], unknown=None)))
    assert ours.encode("aa") == [0, 0]
    with pytest.raises(ValueError, match='no token for "é", and no unk_id'):
        ours.encode("aéa")


def test_unigram_on_a_word_of_megabytes():
    ours = Native(file_of(unigram([["<unk>", 0], ["a", -1], ["aaaa", -2]])))
    assert ours.encode("a" * 2_000_000 + "é" * 1_000_000) == [2] * 500_000 + [0]


def test_unigram_with_a_token_as_long_as_may_be():
    pair = Pair(file_of(unigram([["<unk>", 0], ["a", -1], ["a" * 1024, -2]])))
    pair.check("a" * 3000 + "b")
    with pytest.raises(ValueError, match="a token passes the limit of 1024 bytes"):
        Native(file_of(unigram([["a" * 1025, -2]])))


def test_each_setting_counts_in_the_fingerprint():
    vocab = [["<unk>", 0], ["a", -1]]
    models = [unigram(vocab, 1), unigram(vocab, None), unigram(vocab, 0, True)]
    models += [unigram([["<unk>", 0], ["a", -1.5]]), unigram([["<unk>", 0], ["b", -1]])]
    rewrites = [
        *map(plain, [*FORMS, "Lowercase", "ByteLevel"]),
        strip(True, False),
        strip(False, True),
    ]
    rewrites += [precompiled(charsmap({"a": content})) for content in "bc"]
    rewrites += [replace(".", ""), replace_matches(".", ""), replace_matches(".", "a")]
    splits = [plain("Whitespace"), plain("WhitespaceSplit"), *map(punctuation, BEHAVIORS)]
    splits += [byte_level(digits(True)), sequence(byte_level(), digits(True))]
    files = [file_of(unigram(vocab)), *map(file_of, models)]
    files += [file_of(unigram(vocab), normalizer=rewrite) for rewrite in rewrites]
    files += [file_of(unigram(vocab), pre_tokenizer=step) for step in splits]
    assert len({Native(file).fingerprint() for file in files}) == len(files)


# Random tokenizers.

ODDITIES = [*"ﬁ¨½İΣ\ufdfaｶﾞ™²\u0600\u094d\u0915—¿", "  ", "\r\n", "e\u0301", "<unk>", "123456"]


def random_normalizer(rng):
    def content():
        return "".join(rng.choices([" ", "▁", "a", "é", "."], k=rng.randrange(3)))

    keys = [key for key in rng.sample(FRAGMENTS + ODDITIES, 25) if "\0" not in key]
    return rng.choice(
        [
            *map(plain, [*FORMS, "Lowercase"]),
            strip(rng.random() < 0.7, rng.random() < 0.7),
            PREPEND,
            replace(rng.choice([" ", "a", "'s", "  ", "fi", "\u0301"]), content()),
            replace_matches(rng.choice([" {2,}", r"\s+", r"\p{M}", r"\d\D?"]), content()),
            *[precompiled(charsmap({key: content() for key in keys}))] * 2,
        ]
    )


def random_pre_tokenizer(rng):
    scheme, splits = rng.choice(["always", "first", "first", "never"]), rng.random() < 0.6
    pattern = rng.choice([LLAMA3, r"\p{M}", r"[0-9][0-9][0-9]", r"\s?\p{L}", "Ġ"])
    return rng.choice(
        [
            plain("Whitespace"),
            plain("WhitespaceSplit"),
            punctuation(rng.choice(BEHAVIORS)),
            digits(rng.random() < 0.5),
            split(pattern, rng.choice(BEHAVIORS), rng.random() < 0.2),
            *[byte_level(regex=rng.random() < 0.6, prefix=rng.random() < 0.4)] * 2,
            *[metaspace(scheme, splits)] * 2,
            metaspace(scheme, splits) | {"replacement": rng.choice("a Ġ")},
        ]
    )


@functools.cache
def trained_tokens(is_byte_level):
    return list(json.loads(trained_model(is_byte_level))["vocab"])


def random_model(rng, is_byte_level):
    if rng.random() < 0.4:
        model = json.loads(trained_model(is_byte_level)) | {"ignore_merges": rng.random() < 0.3}
        unknowns = {"byte_fallback": rng.random() < 0.5, "fuse_unk": rng.random() < 0.5}
        return model if is_byte_level else model | FALLBACK | unknowns
    share = rng.choice([1, 1, 0.9])
    tokens = [token for token in trained_tokens(is_byte_level) if rng.random() < share]
    rounded = rng.choice([float, math.floor])
    vocab = [[token, rounded(-rng.uniform(2, 14))] for token in ["<unk>", *tokens]]
    return unigram(vocab, fallback=rng.random() < 0.5)


def random_tokenizer(rng):
    rewrites = [random_normalizer(rng) for _ in range(rng.randrange(5))]
    splits = [random_pre_tokenizer(rng) for _ in range(rng.randrange(4))]
    added = [added_token("<|end|>", lstrip=rng.random() < 0.5, rstrip=rng.random() < 0.5)]
    contents = rng.sample(["f", "1", "\u0915", "a 1"], rng.randrange(2))
    added += [added_token(content, normalized=True) for content in contents]
    model = random_model(rng, "ByteLevel" in json.dumps(splits))
    return file_of(model, normalizers(*rewrites), sequence(*splits), added)


def their_offsets_drift(source):
    """They fall out of step after Precompiled deletes, and where ByteLevel's text is rewritten."""
    return re.search(r"Precompiled|ByteLevel.*(ByteLevel|Metaspace)", source)


def check_offsets_meet_theirs(pair, text, seed):
    """They need not be equal: for `tokenizers`, a prefix covers a character, a replacement covers
    only the last that it replaced, and a fallback token a whole run of unknowns."""
    ours = pair.ours.encode(text, with_offsets=True)[1]
    for (start, end), theirs in zip(ours, pair.their_offsets(text), strict=True):
        assert start == end or (start <= theirs[1] and theirs[0] <= end), (seed, ascii(text))


@pytest.mark.parametrize("batch", range(4))
def test_random_tokenizers(batch):
    seeds, n_checked = range(batch * 40 * ROUNDS, (batch + 1) * 40 * ROUNDS), 0
    for seed in seeds:
        rng = random.Random(seed)
        source = random_tokenizer(rng)
        try:
            pair = Pair(source)
        except ValueError as error:
            if "could enlarge" in str(error) or "normalizes to nothing" in str(error):
                continue
            raise
        compares_offsets = not their_offsets_drift(source)
        texts = ["".join(rng.choices(ODDITIES + FRAGMENTS[:6], k=5)) for _ in range(30)]
        texts += random_texts(seed, 30 / ROUNDS, ODDITIES + pair.added)
        for text in [*rng.sample(PROSE.splitlines(), 3), *texts]:
            pair.check(text, f"seed {seed}")
            pair.check_offsets_are_sound(text)
            if compares_offsets:
                check_offsets_meet_theirs(pair, text, seed)
        n_checked += 1
    assert n_checked > 0.8 * len(seeds)


@pytest.mark.parametrize(
    "normalizer",
    [
        *map(plain, [*FORMS, "Lowercase"]),
        strip(True, True),
        precompiled(charsmap({"ﬁ": "fi", "\1": ""})),
    ],
    ids=lambda normalizer: normalizer["type"],
)
def test_offsets_lead_back_to_each_word(normalizer):
    """Wherever a word's tokens start and end, together they cover that word and no other."""
    text = " Éﬁn\1e İ½ e\u0301\u0323 한글 ｶﾞ \ufdfa. end "
    ours = Native(json.dumps(build(normalizer, byte_level(plain("WhitespaceSplit")), {})))
    ids, offsets = ours.encode(text, with_offsets=True)
    for word in text.split():
        count = len(ours.encode(word))
        assert text.encode()[offsets[0][0] : offsets[count - 1][1]].decode() == word
        ids, offsets = ids[count:], offsets[count:]
    assert not ids
