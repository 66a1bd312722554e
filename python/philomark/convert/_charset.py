"""The text of HTML and mail, which name their own encodings."""

import codecs

import webencodings

from ._parts import Reading, UnreadableError

# Mailers write these when they do not know.
_VAGUE_LABELS = {"", "us-ascii", "ascii", "unknown-8bit", "x-unknown"}


def _encoding(label: str) -> webencodings.Encoding:
    """Labels mean what browsers take them for: Latin-1 is windows-1252, and GB2312 is GBK."""
    encoding = webencodings.lookup(label)
    if encoding and encoding.name != "replacement":
        return encoding
    try:
        return webencodings.Encoding(label, codecs.lookup(label))
    except LookupError:
        raise UnreadableError("its character set is not known") from None


def decode(contents: bytes, declared: str | None, reading: Reading) -> str:
    """Goes by a byte-order mark, or else the declared label, or else --encoding, or else UTF-8."""
    is_declared = declared and declared.lower() not in _VAGUE_LABELS
    encoding = _encoding(declared if is_declared and declared else reading.encoding or "utf-8")
    try:
        text: str = webencodings.decode(contents, encoding, errors="strict")[0]
    except UnicodeError:
        advice = ", as it claims" if is_declared else "; --encoding names another encoding"
        raise UnreadableError(f"it is not valid {encoding.name}{advice}") from None
    if "\0" in text:
        raise UnreadableError("it holds NUL bytes: it is no text, or needs --encoding UTF-16LE")
    return text.replace("\r\n", "\n")
