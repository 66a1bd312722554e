"""Writes src/text/unicode/table.inc, by asking the `tokenizers` package about every character.

That package mixes versions of Unicode: one in its patterns, another for digits, a third in NFC.
Equal ids need the same mixture, whatever the system's libraries know.

    python tools/dev/unicode_table.py > src/text/unicode/table.inc
"""

import sys
import textwrap
import unicodedata
from collections.abc import Callable

import tokenizers
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers

# In the order of src/text/unicode/properties.h, where the flags are explained too.
CATEGORIES = (
    "Cn Lu Ll Lt Lm Lo Mn Mc Me Nd Nl No Pc Pd Ps Pe Pi Pf Po Sm Sc Sk So Zs Zl Zp Cc Cf Co"
)
SPACE_CONTROL = len(CATEGORIES.split())
NUMERIC, WORD, NFC_BASE, NFC_UNSTABLE = 32, 64, 128, 256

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


def main() -> None:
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

    runs, previous = [], None
    for character, value in properties.items():
        if value != previous:
            runs.append(f"{ord(character) << 9 | value:#010x},")
        previous = value
    sys.stdout.write(
        f"/* Written by tools/dev/unicode_table.py from tokenizers {tokenizers.__version__}. */\n"
        f"{textwrap.fill(' '.join(runs), 100)}\n"
    )


if __name__ == "__main__":
    main()
