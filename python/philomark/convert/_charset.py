"""The text of HTML and mail, which name their own encodings."""

import webencodings

from ._parts import Reading, UnreadableError


def decode(contents: bytes, declared: str | None, reading: Reading) -> str:
    """Decodes as a browser does, but strictly. Without a label, --encoding or UTF-8 holds."""
    label = declared or reading.encoding or "utf-8"
    advice = ", though it says so" if declared else "; --encoding names another encoding"
    try:
        text: str = webencodings.decode(contents, label, errors="strict")[0]
    except LookupError:
        raise UnreadableError("its character set is not one that browsers know") from None
    except UnicodeError:
        raise UnreadableError(f"it is not valid {label}{advice}") from None
    if "\0" in text:
        raise UnreadableError(f"it holds NUL bytes, so it is no text in {label}{advice}")
    return text.replace("\r\n", "\n")
