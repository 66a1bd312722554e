"""Holds Split patterns to the `tokenizers` package, and tests their limits."""

import json
import random

import pytest
from tests.text.test_tokenizer_ids import (
    BEHAVIORS,
    CONTRACTIONS,
    DEEPSEEK,
    LOWER,
    PREFIX,
    PROSE,
    QWEN35,
    ROUNDS,
    SPACES,
    UPPER,
    Native,
    Pair,
    build,
    byte_level,
    random_texts,
    split,
)
from tokenizers import Tokenizer


def without_han(letters):
    return letters[:-1] + r"&&[^\p{Han}]]"


KIMI = (
    rf"[\p{{Han}}]+|{PREFIX}{without_han(UPPER)}*{without_han(LOWER)}+{CONTRACTIONS}?|"
    rf"{PREFIX}{without_han(UPPER)}+{without_han(LOWER)}*{CONTRACTIONS}?|"
    r"\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|" + SPACES
)
BLOOM = r" ?[^(\s|[.,!?…。，、।۔،])]+"


def without_scanner(pattern):
    return f"(?:{pattern})"


def showing_cuts(step):
    """A space goes before each word, and merges cross any other place, so every cut shows."""
    return Pair(json.dumps(build(None, byte_level(step, prefix=True), {})))


def one_token_a_word(step):
    model = {"type": "BPE", "vocab": {"?": 0}, "merges": [], "unk_token": "?", "fuse_unk": True}
    return json.dumps({"pre_tokenizer": step, "model": model})


@pytest.mark.parametrize(
    "pattern",
    [
        KIMI,
        without_scanner(KIMI),
        BLOOM,
        r"\w+|[^\w\s]+",
        r"\d{1,3}(?=(?:\d{3})*\b)|\B\W",
        r"\A.|^\s|.$|.\Z|\G\d",
        r"(?i)ss|st|[k-m]+|é|ж|ǆ",
        r"(\p{P})\1*",
        r"(?<letter>\p{Greek})\k<letter>?",
        r"(?i:(\p{L})\1)",
        r"\p{N}{2}+|a{,2}e|\h{2}?\.",
        r"[[:punct:]]+|[[:upper:]][[:lower:]]|\p{ Uppercase-Letter }|\p{^Alnum}{2}",
        r"(?<=\s|'s+)\p{Latin}|\R|(?m:\..)",
        r"(?x) a | \d+  # and a comment",
        r"\\X|{|a]",
        r"[(?=]|\(?=|a(?=e|)|[](?=]",
        r"(?#(?=)a(?=s)",
        r"\xC3\xA9|\141|\e|\cI",
        r"\A\p{Nd}{1,2}(?=\p{Nd}{3}+\z)|\G\p{Nd}{3}",
        r"[«(](?=[ \w])|(?<!\n)^ |(?<=[\u0980-\u09ff]):",
        r"(?i: ?qu['’]|['’][stmd])| (?!\h?\p{N})\h?(?:\p{L}\p{M}*)+",
    ],
)
def test_the_syntax(pattern):
    pair = showing_cuts(split(pattern))
    for text in [
        PROSE,
        "\\X { a] 1234567",
        *random_texts(1, 300, ["1234", "ss", "ßß", "..", "Σσ"]),
    ]:
        pair.check(text)


@pytest.mark.parametrize("pattern", [DEEPSEEK[-1], KIMI])
@pytest.mark.parametrize(("behavior", "invert"), [("Isolated", False), ("Removed", True)])
def test_the_gaps_that_a_scanner_leaves(pattern, behavior, invert):
    pair = showing_cuts(split(pattern, behavior, invert))
    for text in [PROSE, *random_texts(4, 100, ["12345"])]:
        pair.check(text)


@pytest.mark.parametrize("behavior", BEHAVIORS)
@pytest.mark.parametrize("invert", [False, True])
def test_empty_matches(behavior, invert):
    patterns = ["", r"\s*", r"\b", "^", "$", r"(?=\p{Lu})|\d", r"\G", "|a", r"a??"]
    steps = [split(pattern, behavior, invert) for pattern in patterns]
    for step in [*steps, split("", behavior, invert, "String")]:
        pair = showing_cuts(step)
        for text in random_texts(2, 40):
            pair.check(text)


ATOMS = [*"aes .ß中^$", r"\n", r"\s", r"\S", r"\w", r"\d", r"\b", r"\p{L}", r"[^\p{Ll}\s]", "[a-t]"]
GROUPS = ["(", "(?:", "(?i:", "(?>", "(?=", "(?!"]
REPEATS = ["", "", "", "?", "*", "+", "*?", "++", "{2}", "{1,3}"]


def random_pattern(rng, depth=2):
    def part():
        if depth and rng.random() < 0.25:
            start = rng.choice(GROUPS)
            repeat = "" if start[-1] in "=!" else rng.choice(["", "?", "{2}"])
            return f"{start}{random_pattern(rng, depth - 1)}){repeat}"
        atom = rng.choice(ATOMS)
        return atom if atom in ("^", "$", r"\b") else atom + rng.choice(REPEATS)

    choices = ("".join(part() for _ in range(rng.randint(1, 3))) for _ in range(rng.randint(1, 3)))
    return "|".join(choices)


def check_words(source, texts):
    """Compares the words' places, and so needs no vocabulary."""
    pair = Pair(source)
    for text in texts:
        words = pair.theirs.pre_tokenizer.pre_tokenize_str(text)
        data, places = text.encode(), pair.ours.encode(text, with_offsets=True)[1]
        ours = [data[start:end].decode() for start, end in places]
        assert ours == [word for word, _ in words], (source, ascii(text[:200]))


def test_random_patterns():
    rng = random.Random(3)
    for seed in range(300 * ROUNDS):
        step = split(random_pattern(rng), rng.choice(BEHAVIORS), rng.random() < 0.5)
        source = one_token_a_word(step)
        try:
            Tokenizer.from_str(source)
        except Exception:  # It repeats an anchor.
            with pytest.raises(ValueError, match="is not valid"):
                Native(source)
        else:
            texts = random_texts(seed, 10, ["a", "ss", "e"])
            check_words(source, (text.replace("?", "") for text in texts))


CLASSES = [" ", "中", ".", r"\n", r"\s", r"\w", r"\S", r"\p{N}", "[0-9]", r"[^\]\s[a-e]]", "[]a]"]
CLASSES += [r"[\p{L}&&[^a]]", "[[:upper:]]", r"[\c]a]", r"\p{^L}", r"[\xC3\xA9]", "]", "(?i:ß)"]
COUNTS = ["", "+", "+$", "{3}", "{2,}", "{1,3}", "{3,1}", "{0,2}", "{12}", "{2", "*", "+?", "{2}+"]


@pytest.mark.parametrize("member", CLASSES)
def test_runs_of_one_class(member):
    """These run without the engine, apart from the forms that only look like them."""
    texts = [PROSE[:1500], " \n  \n a  \n \n  ", *random_texts(5, 30, ["1234", " \n", "]", "{2"])]
    for prefix in ["", " ?", r"\s?", "[a1]?", "a??"]:
        for count in [*COUNTS, member * 2, f"{member}+"]:
            source = one_token_a_word(split(prefix + member + count))
            check_words(source, (text.replace("?", "") for text in texts))


# The other planes are unassigned or private, in every version of Unicode so far.
CODES = [*range(0xD800), *range(0xE000, 0x32400), *range(0xE0000, 0xE0200), 0xF0000, 0x10FFFF]
CHARACTERS = "".join(map(chr, CODES)).replace("?", "")


@pytest.mark.parametrize(
    "pattern",
    [
        r"\p{Lu}+|\p{Ll}+|\p{Lt}+|\p{Lm}+|\p{Lo}+|\p{Mn}+|\p{Mc}+|\p{Me}+|\p{Nd}+|\p{Nl}+|\p{No}+",
        r"\p{L}+|\p{M}+|\p{N}+|\p{P}+|\p{S}+|\p{Z}+|\p{Cn}+",
        r"\p{Han}+|\p{Latin}+|\p{Arab}+|\p{Cyrillic}+|\p{Garay}+|\p{Common}+",
        KIMI,
        r"\w+",
        r"\b",
        r"\d+|[\w]+|\s+",
        r"[[:upper:]]+|[[:lower:]]+|[[:alpha:]]+|[[:punct:]]+|[[:graph:]]+",
        r"\p{Emoji}+|\p{Punct}+|\p{Alnum}+",
        r"(?i)[\p{Lu}]+",
        r"(?i)[\p{Ll}]+",
        "(?i)\u0264|\u019b|\u1c89|\ua7cd|\U00010d50|\U00010d85|\U00010597|\u1fd3|\ufb05",
    ],
)
def test_the_class_of_each_character(pattern):
    """Most of these have members that the system's Oniguruma may be too old to know."""
    check_words(one_token_a_word(split(pattern)), [CHARACTERS])


def test_a_back_reference_knows_the_newest_capitals():
    source = one_token_a_word(split(r"(?i)(.)\1"))
    check_words(source, ["-\u1c89\u1c8a-\U00010d71\U00010d51-\ua7cb\u0264-\u1c89\ua7cd-"])


@pytest.mark.parametrize(
    ("pattern", "text", "limit"),
    [
        (r"(a|aa)+[bc]", "a" * 100, "steps"),
        (r"(?:" + "(a?)" * 50 + ".)+", "b" * 100_000, "memory"),
        (without_scanner(r"\s+$"), " " * 200_000 + "a", "time"),
        (r"a++b|a", "a" * 200_000, "time"),
        (r"(?:(?>.*+x)|.)+", "a" * 200_000, "time"),
        (r"(?:(?=a*b)[a])+", "a" * 200_000 + "b", "time"),
    ],
    ids=["exponential", "deep", "quadratic", "with-matches", "in-one-match", "in-a-lookahead"],
)
def test_a_pattern_that_runs_away_is_stopped(pattern, text, limit):
    ours = Native(one_token_a_word(split(pattern)))
    with pytest.raises(ValueError, match=f"passes its limit of {limit}"):
        ours.encode(text)
    assert ours.encode("") == []


@pytest.mark.parametrize("pattern", [KIMI, BLOOM, QWEN35, DEEPSEEK[-1]])
def test_a_long_run_is_no_runaway(pattern):
    ours = Native(one_token_a_word(split(without_scanner(pattern))))
    for character in "aA 中":
        assert len(ours.encode(character * 1_000_000)) == 1


def test_spaces_that_end_no_line_are_no_runaway():
    assert len(Native(one_token_a_word(split(r"\s+$"))).encode(" " * 1_000_000 + "a")) == 1


def test_the_size_of_a_pattern():
    assert len(Native(one_token_a_word(split("a" * 8192))).encode("a" * 8193)) == 2
    with pytest.raises(ValueError, match="limit of 8192 bytes"):
        Native(one_token_a_word(split("a" * 8193)))
