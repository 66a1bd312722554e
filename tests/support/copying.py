"""What copying does to a text, as functions of it."""

import random
import re
import textwrap

CYRILLIC = dict(zip("aceiopxyABCEHIKMOPTX", "асеіорхуАВСЕНІКМОРТХ", strict=True))
GREEK = dict(zip("aovABEHIKMNOPTX", "αονΑΒΕΗΙΚΜΝΟΡΤΧ", strict=True))


def swap(text, table, share=1):
    dice = random.Random(text)
    return "".join(table[c] if c in table and dice.random() < share else c for c in text)


def curl_quotes(text):
    return re.sub(r'(^|\s)"', r"\1“", text).replace('"', "”").replace("'", "’")


def wrap(text, width, **options):
    return "\n".join(textwrap.fill(line, width, **options) for line in text.split("\n"))


def cut(text, width):
    """As a terminal shows it."""
    return re.sub(f"(.{{{width}}})(?=.)", "\\1\n", text)


def reply(text, mark="> "):
    return "\n".join(mark + line for line in text.split("\n"))


def everything(text):
    text = swap(curl_quotes(text), CYRILLIC, 0.2).replace(". ", ".  ")
    return reply(wrap(swap(text, {" ": " \u200b"}, 0.05), 40)).replace("\n", "\r\n")


CHANGES = {
    "typographic quotes": curl_quotes,
    "two spaces after a stop": lambda text: text.replace(". ", ".  "),
    "no-break spaces in 5% of gaps": lambda text: swap(text, {" ": "\xa0"}, 0.05),
    "no-break spaces in all": lambda text: swap(text, {" ": "\xa0"}),
    "zero-width spaces in 5% of gaps": lambda text: swap(text, {" ": " \u200b"}, 0.05),
    "zero-width spaces in all": lambda text: swap(text, {" ": "\u200b "}),
    "zero-width spaces for 5% of spaces": lambda text: swap(text, {" ": "\u200b"}, 0.05),
    "zero-width spaces for all": lambda text: swap(text, {" ": "\u200b"}),
    "zero-width spaces within words": lambda text: re.sub(r"\b(\w\w)\B", "\\1\u200b", text),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "wrapped at 72": lambda text: wrap(text, 72),
    "wrapped at 40": lambda text: wrap(text, 40),
    "wrapped with a hanging indent": lambda text: wrap(text, 60, subsequent_indent="   "),
    "filled as one paragraph at 72": lambda text: textwrap.fill(text, 72),
    "filled as one paragraph at 40": lambda text: textwrap.fill(text, 40),
    "cut at 80": lambda text: cut(text, 80),
    "a reply": reply,
    "a third reply": lambda text: reply(wrap(text, 72), ">>> "),
    "a reply with a space before its marks": lambda text: reply(wrap(text, 72), " > "),
    "a wrapped reply": lambda text: reply(wrap(text, 72)),
    "a reply wrapped twice": lambda text: wrap(reply(wrap(text, 72)), 66, subsequent_indent="> "),
    "Cyrillic look-alikes for 5%": lambda text: swap(text, CYRILLIC, 0.05),
    "Cyrillic look-alikes for all": lambda text: swap(text, CYRILLIC),
    "Greek look-alikes for all": lambda text: swap(text, GREEK),
    "all together": everything,
}
