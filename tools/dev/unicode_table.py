"""Writes the tables of src/text/unicode, by asking the `tokenizers` package about every character.

That package mixes versions of Unicode: one in its patterns, another for digits and case, a third
in the normal forms, a fourth for punctuation. Equal ids need the same mixture, whatever the
system's libraries know.

    python tools/dev/unicode_table.py src/text/unicode
"""

import struct
import sys
import textwrap
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path

import tokenizers
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers

# In the order of src/text/unicode/properties.h, where the flags are explained too.
CATEGORIES = (
    "Cn Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf Co"
)
SPACE_CONTROL = len(CATEGORIES.split())
NUMERIC, WORD, NFC_BASE, NFC_UNSTABLE = 32, 64, 128, 256
COMPOSITE, COMPATIBILITY, CAPITAL, PUNCTUATION = 512, 1024, 2048, 4096
GRAPHEME_CLASSES = (
    "other control prepend spacing_mark plain_extend extend linker consonant pictograph "
    "leading_jamo vowel_jamo trailing_jamo syllable"
)

CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]


def matching(pattern: str) -> str:
    """The characters that match `pattern`."""
    keep: Callable[[str], str] = normalizers.Replace(Regex(f"[^{pattern}]+"), "").normalize_str
    return keep("".join(CHARACTERS))


def is_numeric(character: str) -> bool:
    return len(pre_tokenizers.Digits().pre_tokenize_str("a" + character)) == 2


def word_characters(assigned: list[str]) -> list[str]:
    """Those beside which an added token with `single_word` does not match."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.add_tokens([AddedToken("<>", single_word=True)])
    return [character for character in assigned if not tokenizer.encode("<>" + character).ids]


def nfc_flags(assigned: list[str]) -> dict[str, int]:
    nfc, nfd = normalizers.NFC().normalize_str, normalizers.NFD().normalize_str
    lowest_class, highest_class = "\u0334", "\u0345"
    flags: dict[str, int] = {}
    for character in assigned:
        parts = nfd(character)
        first = parts[0]
        probe = highest_class + first + lowest_class
        if nfd(probe) != probe or nfc(character) != character:
            assert unicodedata.category(character) != "Cn", "this Python's Unicode is too old"
            flags[character] = NFC_UNSTABLE
        elif parts != character:
            flags.setdefault(character, NFC_BASE)
            flags.setdefault(first, NFC_BASE)
            flags.update(dict.fromkeys(parts[1:], NFC_UNSTABLE))
    return flags


def flags_of_normalizers(character: str) -> int:
    decomposed = normalizers.NFD().normalize_str(character)
    flags = {
        COMPOSITE: decomposed != character,
        COMPATIBILITY: normalizers.NFKD().normalize_str(character) != decomposed,
        CAPITAL: normalizers.Lowercase().normalize_str(character) != character,
    }
    return sum(flag for flag, is_set in flags.items() if is_set)


def properties_of_characters() -> dict[str, int]:
    properties = dict.fromkeys(CHARACTERS, 0)
    for index, name in enumerate(CATEGORIES.split()):
        properties.update(dict.fromkeys(matching(rf"\p{{{name}}}"), index))
    spaces = set(matching(r"\s"))
    assert spaces >= set(matching(r"\p{Z}"))
    properties.update(dict.fromkeys(spaces - set(matching(r"\p{Z}")), SPACE_CONTROL))

    assigned = list(matching(r"\p{L}\p{M}\p{N}\p{P}\p{S}\p{Z}\p{Cc}\p{Cf}"))
    for character in filter(is_numeric, CHARACTERS):
        properties[character] |= NUMERIC
    for character in word_characters(assigned):
        properties[character] |= WORD
    for character, flag in nfc_flags(assigned).items():
        properties[character] |= flag
    for character in CHARACTERS:
        is_dropped = not pre_tokenizers.Punctuation("removed").pre_tokenize_str(character)
        properties[character] |= flags_of_normalizers(character) | PUNCTUATION * is_dropped
    return properties


def lower_cases(capitals: Iterable[str]) -> list[str]:
    """Where each run of capitals with one distance to lower case starts, and that distance."""
    ranges: list[list[int]] = []
    for capital in capitals:
        small = normalizers.Lowercase().normalize_str(capital)
        assert len(small) == 1 or (capital, small) == ("\u0130", "i\u0307")
        code, distance = ord(capital), ord(small[0]) - ord(capital)
        if not ranges or ranges[-1][1] != distance:
            ranges.append([code, distance])
    return [f"{{{first:#x},{distance}}}," for first, distance in ranges]


def deleting(key: str) -> normalizers.Precompiled:
    """A map of one key. It deletes a whole grapheme that starts with it, if under six bytes."""
    units = [0] * 256 * (len(key.encode()) + 2)
    units[0] = 256 << 10
    for depth, byte in enumerate(key.encode(), start=1):
        at, is_last = 256 * depth ^ byte, depth == len(key.encode())
        units[at] = (at ^ 256 * (depth + 1)) << 10 | is_last << 8 | byte
    units[-256] = 1 << 31
    return normalizers.Precompiled(struct.pack(f"<I{len(units)}Ix", 4 * len(units), *units))


def swallowed(characters: Iterable[str], template: str, key: str) -> set[str]:
    """Those in whose `template` the last character is deleted with the `key` before it."""
    probes = {c: "-" + template.format(c) for c in characters}
    normalize = deleting(key).normalize_str
    results = normalize("\n".join(probes.values())).split("\n")
    return {c for c, result in zip(probes, results, strict=True) if result[-1] != probes[c][-1]}


def grapheme_classes() -> dict[str, int]:
    """Each class is told by the neighbours that its characters join."""

    def joining(characters: set[str], before: str, after: str) -> set[str]:
        return characters - swallowed(characters, before + after + "\u0302", after)

    rest = set(CHARACTERS) - {"\n"}
    found = {"control": swallowed(rest, "{}\u0301\u0302", "\u0301") | {"\n"}}
    rest -= found["control"]
    found["spacing_mark"] = marks = swallowed(rest - {"a"}, "a{}", "a")
    rest -= marks
    found["plain_extend"] = joining(marks, "\u2122{}\u200d", "\u2122")
    found["extend"] = joining(marks, "\u0915\u094d{}", "\u0915")
    found["linker"] = joining(marks, "\u0915{}", "\u0915")
    assert found["extend"] - found["plain_extend"] == {"\u200d"}
    for name, before, after in [
        ("prepend", "{}", "b"),
        ("consonant", "{}\u094d", "\u0915"),
        ("pictograph", "{}\u200d", "\u2122"),
        ("leading_jamo", "{}", "\u1100"),
        ("vowel_jamo", "{}", "\u1161"),
        ("trailing_jamo", "{}", "\u11a8"),
    ]:
        found[name] = joining(rest, before, after)
        rest -= found[name]
    found["syllable"] = {chr(code) for code in range(0xAC00, 0xD7A4)}
    classes = dict.fromkeys(CHARACTERS, 0)
    for name, members in found.items():
        classes.update(dict.fromkeys(members, GRAPHEME_CLASSES.split().index(name)))
    return classes


def runs_of(values: dict[str, int]) -> list[str]:
    """Where each run of equal values starts, above the value."""
    runs, previous = [], None
    for character, value in values.items():
        if value != previous:
            runs.append(f"{ord(character) << 16 | value:#x},")
        previous = value
    return runs


def main() -> None:
    properties = properties_of_characters()
    tables = {
        "table.inc": runs_of(properties),
        "graphemes.inc": runs_of(grapheme_classes()),
        "lower_case.inc": lower_cases(c for c, value in properties.items() if value & CAPITAL),
    }
    heading = f"Written by tools/dev/unicode_table.py from tokenizers {tokenizers.__version__}."
    for name, items in tables.items():
        rows = textwrap.fill(" ".join(items), 100)
        Path(sys.argv[1], name).write_text(f"/* {heading} */\n{rows}\n")


if __name__ == "__main__":
    main()
