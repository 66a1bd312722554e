"""Version 2.0 of tokenizer.json, and members that no version has.

`tokenizers` 1 cannot share a process with 0.23, so it runs in another, from the folder that
PHILOMARK_TOKENIZERS_1 names.
"""

import copy
import gzip
import json
import os
import random
import re
import subprocess
import sys
import unicodedata

import pytest
from test_tokenizer_ids import (
    FALLBACK,
    FAMILIES,
    NFC,
    PROSE,
    PUBLISHED,
    ROOT,
    ROUNDS,
    Native,
    Pair,
    added_token,
    build,
    byte_level,
    metaspace,
    random_texts,
    split,
)
from test_tokenizer_parts import ODDITIES, random_tokenizer, sequence

SHARED = ROOT.parent / "shared"
TEXTS = [*PROSE.splitlines(), "", "<s>a<|end|> b<|end|>c", " <s>  a\n\n"]
PEER = """
import json, sys, tokenizers
def answer(source, texts):
    saved = None
    try:
        tokenizer = tokenizers.Tokenizer.from_str(source)
        tokenizer.truncation = tokenizer.padding = None
        saved = tokenizer.to_str()
        compiled = tokenizer.compile()
    except Exception:
        return saved, None
    return saved, [compiled.encode(text, add_special_tokens=False).ids for text in texts]
json.dump([answer(*request) for request in json.load(sys.stdin)], sys.stdout)
"""


def ask_version_1(requests):
    """For each file and its texts: the file as `tokenizers` 1 saves it, and the ids. Each is None
    if refused: it saves some files that it cannot compile."""
    if "PHILOMARK_TOKENIZERS_1" not in os.environ:
        pytest.skip("needs PHILOMARK_TOKENIZERS_1 to name a folder with tokenizers 1")
    environment = os.environ | {"PYTHONPATH": os.environ["PHILOMARK_TOKENIZERS_1"]}
    command, data = [sys.executable, "-c", PEER], json.dumps(requests).encode()
    return json.loads(subprocess.check_output(command, input=data, env=environment))


def through_version_1(source, texts):
    [(saved, ids)] = ask_version_1([(source, texts)])
    assert ids is not None and json.loads(saved)["version"] == "2.0"
    return saved, ids


def shared_text(name):
    if not (SHARED / name).exists():
        pytest.skip(f"needs ../shared/{name}")
    data = (SHARED / name).read_bytes()
    return (gzip.decompress(data) if name.endswith(".gz") else data).decode()


def check_both_versions(source):
    saved, expected = through_version_1(source, TEXTS)
    old, new = Native(source), Native(saved)
    assert [new.encode(text) for text in TEXTS] == expected
    assert new.decode(expected[0]) == old.decode(expected[0])
    for text in [*TEXTS, *random_texts(1, 200, ["<s>", "<|end|>"])]:
        assert new.encode(text) == old.encode(text), ascii(text)


SAVED_ANEW = FAMILIES | {
    "prefix-space": (None, byte_level(regex=True, prefix=True), {}),  # 1.0 allows no Digits first.
    "marks-as-bytes": (None, byte_level(metaspace("always", False)), {}),
}


@pytest.mark.parametrize("family", SAVED_ANEW)
def test_a_family_saved_anew_keeps_its_ids(family):
    check_both_versions(json.dumps(build(*SAVED_ANEW[family])))


@pytest.mark.parametrize("name", PUBLISHED)
def test_a_published_file_saved_anew_keeps_its_ids(name):
    check_both_versions(shared_text(f"tokenizers/{name}.json.gz"))


@pytest.mark.parametrize("name", ["llama2", "mistral"])
def test_a_new_file_gives_the_ids_of_the_old(name):
    old = Pair(shared_text(f"cases/tokenizers-2.0/{name}.old.json"))
    new = Native(shared_text(f"cases/tokenizers-2.0/{name}.new.json"))
    for text in [*TEXTS, *random_texts(2, 300, old.added)]:
        assert new.encode(text) == old.theirs.encode(text).ids, ascii(text)


def test_random_tokenizers_saved_anew():
    """The texts keep to Unicode 3.2, as the two releases differ over some later characters."""
    requests, n_checked = [], 0
    for seed in range(120 * ROUNDS):
        texts = [
            "".join(c for c in text if unicodedata.ucd_3_2_0.category(c) != "Cn")
            for text in random_texts(seed, 30 / ROUNDS, [*ODDITIES, "<|end|>"])
        ]
        file = json.loads(random_tokenizer(random.Random(seed))) | {"version": "1.0"}
        requests.append((json.dumps(file), [text.replace("\u166d", "") for text in texts]))
    for (source, texts), (saved, ids) in zip(requests, ask_version_1(requests), strict=True):
        if not saved:
            continue
        try:
            ours = Native(saved)
        except ValueError as error:
            if re.search("could enlarge|normalizes to nothing", str(error)):
                continue
            if ids is None and '"Metaspace" is not supported in version 2.0' in str(error):
                continue
            raise
        if ids is None:  # Version 1 cannot compile it, so the file that it came from decides.
            if '"Strip"' in source and '"first"' in source:
                continue  # The two files differ in meaning, as the next test shows.
            earlier = Pair(source).theirs
            ids = [earlier.encode(text, add_special_tokens=False).ids for text in texts]
        for text, expected in zip(texts, ids, strict=True):
            assert ours.encode(text) == expected, (saved[:1000], ascii(text))
        n_checked += 1
    assert n_checked > len(requests) / 2


def test_only_version_2_marks_the_first_word_of_a_stripped_text():
    strip = {"type": "Strip", "strip_left": True, "strip_right": True}
    source = json.dumps(build(strip, metaspace("first", False), FALLBACK))
    saved, [marked] = through_version_1(source, [" a"])
    unmarked = Pair(source).theirs.encode(" a").ids
    assert Native(saved).encode(" a") == marked != unmarked == Native(source).encode(" a")


def test_what_version_2_leaves_in_doubt_is_refused():
    twice = sequence(metaspace("always", True) | {"replacement": "_"}, metaspace("never", True))
    unsplit = sequence({"type": "Punctuation"}, metaspace("always", False))
    for pre_tokenizer in [twice, unsplit]:
        with pytest.raises(ValueError, match=r'"Metaspace" is not supported in version 2\.0'):
            Native(json.dumps(as_version_2(build(None, pre_tokenizer, FALLBACK))))
    file = as_version_2(build(*FAMILIES["gpt2"]))
    with pytest.raises(ValueError, match="before a model that has byte_level"):
        Native(json.dumps(file | {"pre_tokenizer": byte_level()}))
    file["model"]["type"] = {"WordLevel": {}}
    with pytest.raises(ValueError, match="type must be a string, not an object"):
        Native(json.dumps(file))


def check_with_version_1(file, texts):
    saved, expected = through_version_1(json.dumps(file), texts)
    ours = Native(saved)
    for text, ids in zip(texts, expected, strict=True):
        assert ours.encode(text) == ids, ascii(text)


def as_version_2(file):
    [(saved, _)] = ask_version_1([(json.dumps(file), [])])
    return json.loads(saved)


@pytest.mark.parametrize("prepend", ["always", "first", "never"])
@pytest.mark.parametrize("spaces", ["only_space", "any_unicode"])
def test_a_piece_normalizer_after_normalizers_and_added_tokens(prepend, spaces):
    added = [added_token("\u0915", normalized=True), added_token("<s>", rstrip=True)]
    file = as_version_2(build(NFC, metaspace(prepend, False), FALLBACK, added))
    file["piece_normalizer"]["whitespace_match"] = spaces
    texts = ["\u0958a", "a\u0915b<s> c", " a \t b\u2003▁c\n", "\ta", " ", "▁ a", *TEXTS]
    check_with_version_1(file, texts)


FANCY = [
    r"\p{N}{1,3}+|(?:ab){1,2}+a|[a-c]{2,}+",
    r"\s++$|\xE9+|\u00C9",
    r"'(?i:[sdmt]|ll|ve|re)|\p{L}++",
]


@pytest.mark.parametrize("pattern", FANCY)
def test_patterns_written_for_fancy_regex(pattern):
    regex = {"pattern": pattern, "syntax": "fancy_regex"}
    file = as_version_2(build(None, byte_level(), {}))
    file["pre_tokenizer"] = split(regex, "Removed")
    texts = ["1234567 ababa abab", "a  \nb  \n", "ééÉ I'LL", "ab\u200dc² d\nef", "x\ny"]
    check_with_version_1(file, [*texts, *TEXTS])


def objects_in(value):
    """All but the vocabulary, whose keys are tokens."""
    if isinstance(value, dict):
        yield value
        value = [inner for key, inner in value.items() if key not in ("vocab", "merges")]
    if isinstance(value, list | tuple):
        for inner in value:
            yield from objects_in(inner)


@pytest.mark.parametrize("family", ["qwen2", "smollm2", "llama2", "mistral"])
@pytest.mark.parametrize("version", [1, 2])
def test_an_unknown_member_is_refused_wherever_it_is(family, version):
    file = copy.deepcopy(build(*FAMILIES[family]))
    file = as_version_2(file) if version == 2 else file
    for section in objects_in(file):
        section["novelty"] = None
        Native(json.dumps(file))
        section["novelty"] = False
        with pytest.raises(ValueError, match=r'column \d+: the member "novelty" is not known'):
            Native(json.dumps(file))
        del section["novelty"]


def test_what_cannot_change_the_ids_may_hold_anything():
    file = build(None, metaspace("always", True) | {"str_rep": "▁"}, FALLBACK)
    expected = Native(json.dumps(file)).encode(PROSE)
    for section in ["truncation", "padding", "post_processor", "decoder"]:
        file[section] = {"type": "Novelty", "novelty": 1}
    assert Native(json.dumps(file)).encode(PROSE) == expected
