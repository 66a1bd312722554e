"""Writes src/text/steps/classes.inc, by asking the `tokenizers` package what each class matches.

The `regex` package, which transformers installs, only supplies the names to ask about.

    python tools/dev/pattern_classes.py > src/text/steps/classes.inc
"""

import importlib
import sys
import textwrap

import tokenizers
from tokenizers import Regex, normalizers

# In the order of Oniguruma's OnigEncCtype.
POSIX = (
    "newline alpha blank cntrl digit graph lower print posixpunct space upper xdigit word alnum "
    "ascii"
)
BINARY = (
    "any alphabetic lowercase uppercase whitespace ideographic unifiedideograph emoji "
    "emojicomponent emojimodifier emojimodifierbase emojipresentation extendedpictographic "
    "regionalindicator"
)

CHARACTERS = "".join(chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000)


def is_known(name: str) -> bool:
    try:
        Regex(rf"\p{{{name}}}")
    except Exception:  # `tokenizers` raises nothing narrower.
        return False
    return True


def names() -> list[str]:
    properties = importlib.import_module("regex._regex").get_properties()
    others = {name.lower() for kind in ("GC", "SCRIPT") for name in properties[kind][1]}
    others = others.union(BINARY.split()).difference(POSIX.split())
    return POSIX.split() + sorted(filter(is_known, others))


def bounds(name: str) -> tuple[int, ...]:
    """The first and the last character of each range in the class."""
    members = normalizers.Replace(Regex(rf"[^\p{{{name}}}]+"), "").normalize_str(CHARACTERS)
    found: list[int] = []
    for code in map(ord, members):
        if found and found[-1] == code - 1:
            found[-1] = code
        else:
            found += code, code
    return tuple(found)


def array(declaration: str, items: list[str]) -> str:
    return f"static const {declaration}[] = {{\n{textwrap.fill(' '.join(items), 100)}\n}};\n"


def main() -> None:
    ranges: list[str] = []
    classes: list[str] = []
    places: dict[tuple[int, ...], int] = {}
    known = names()
    for name in known:
        members = bounds(name)
        if members not in places:
            places[members] = len(ranges)
            ranges.append(f"{len(members) // 2},")
            ranges += (f"{code:#x}," for code in members)
        classes.append(f'{{"{name}",{places[members]}}},')
    sys.stdout.write(
        f"/* Written by tools/dev/pattern_classes.py from tokenizers {tokenizers.__version__}. */\n"
        f"{array('OnigCodePoint ranges', ranges)}{array('named_class classes', classes)}"
        f"enum {{ HAN_CLASS = {known.index('han')} }};\n"
    )


if __name__ == "__main__":
    main()
