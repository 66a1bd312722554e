"""One mail message: a text for its body, and then its attachments and forwarded messages."""

import base64
import codecs
import email
import email.errors
import email.policy
import itertools
import mimetypes
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from email.message import Message
from pathlib import PurePath
from typing import IO, cast

from ._charset import decode
from ._kinds import kind_of, read_attached
from ._parts import Note, Part, Piece, Problem, Reading, UnreadableError, guarded, named, text_part

_BODY_TYPES = ("text/plain", "text/html")
_ENCRYPTED_TYPES = ("multipart/encrypted", "application/pkcs7-mime", "application/x-pkcs7-mime")
# Signatures, receipts and styles, which no model wrote.
_MACHINERY_TYPES = {
    "application/pgp-keys",
    "application/pgp-signature",
    "application/pkcs7-signature",
    "application/x-pkcs7-signature",
    "message/delivery-status",
    "message/disposition-notification",
    "text/css",
    "text/rfc822-headers",
}
_TRANSFER_ENCODINGS = {
    *("", "7bit", "8bit", "binary", "base64", "quoted-printable"),
    *("uuencode", "x-uuencode", "uue", "x-uue"),
}
_DAMAGE = (
    email.errors.CloseBoundaryNotFoundDefect,
    email.errors.InvalidBase64CharactersDefect,
    email.errors.InvalidBase64LengthDefect,
    email.errors.InvalidBase64PaddingDefect,
)
_FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".txt": "text",
    ".text": "text",
    ".md": "text",
}
# RFC 2045 has a reader drop the spaces that a relay adds to encoded lines.
_PADDING = re.compile(r"(?<![ \t])[ \t]++(?=\r?$)", re.MULTILINE)
_MIME_HEADER = re.compile(r"^Content-(Type|Transfer-Encoding):", re.IGNORECASE | re.MULTILINE)
_LONGEST_WRAPPED_LINE = 100


def _subparts(part: Message) -> list[Message]:
    return cast(list[Message], part.get_payload())


def _header(part: Message, name: str) -> str:
    return str(part.get(name, "")).strip()


def _has_defect(part: Message, *kinds: type[email.errors.MessageDefect]) -> bool:
    return any(isinstance(defect, kinds) for defect in part.defects)


def _contents(part: Message) -> bytes:
    encoding = _header(part, "Content-Transfer-Encoding").lower()
    if encoding not in _TRANSFER_ENCODINGS:
        raise UnreadableError("its transfer encoding is not known")
    if encoding:
        part.replace_header("Content-Transfer-Encoding", encoding)  # The library minds spaces.
    if encoding in ("base64", "quoted-printable") and (lines := str(part.get_payload())).isascii():
        part.set_payload(_PADDING.sub("", lines))
    contents = cast(bytes, part.get_payload(decode=True))
    if _has_defect(part, email.errors.InvalidBase64LengthDefect):
        raise UnreadableError("it is damaged: its base64 is cut short")
    return contents


def _unflowed(text: str, deletes_space: bool) -> str:
    """Joins the lines of format=flowed (RFC 3676), whose quote marks are markup too."""
    lines: list[list[str]] = []
    open_depth = None  # The quote depth of the line before, if that flows on.
    for line in text.split("\n"):
        unquoted = line.lstrip(">")
        depth, words = len(line) - len(unquoted), unquoted.removeprefix(" ")
        if depth != open_depth:
            lines.append([])
        flows = words.endswith(" ") and words != "-- "
        lines[-1].append(words[:-1] if flows and deletes_space else words)
        open_depth = depth if flows else None
    return "\n".join(map("".join, lines))


def _text_of(part: Message, reading: Reading) -> str:
    charset = part.get_content_charset()
    if charset == "us-ascii":  # MIME's default, which says no more than no label does.
        charset = None
    if part.get_content_type() == "text/html":
        from . import _html

        return _html.text_of(_contents(part), charset, reading)
    text = decode(_contents(part), charset, reading)
    if text.lstrip().startswith("-----BEGIN PGP MESSAGE-----"):
        raise UnreadableError("it is encrypted")
    if str(part.get_param("format")).lower() == "flowed":
        return _unflowed(text, str(part.get_param("delsp")).lower() == "yes")
    return text


def _best_alternative(plain: str, rich: str) -> str:
    """Plain text is the nearer to what was written, unless it was wrapped, quoted or is a stub."""
    if len(plain) > 3 * len(rich):
        return plain
    lines = plain.split("\n")
    is_wrapped = max(map(len, lines)) <= _LONGEST_WRAPPED_LINE
    is_quoted = any(line.startswith(">") for line in lines)
    return rich if is_wrapped or is_quoted or 2 * len(plain) < len(rich) else plain


@dataclass
class _Sorter:
    """Walks the tree of a message's parts for its body, and sets the rest aside."""

    reading: Reading
    attachments: list[Message] = field(default_factory=list)
    has_pictures: bool = False

    def body_of(self, part: Message, is_embedded: bool = False) -> str:
        media_type = part.get_content_type()
        is_attached = part.get_content_disposition() == "attachment"
        if media_type in _ENCRYPTED_TYPES:
            raise UnreadableError("it is encrypted, or sealed by its signature")
        if part.get_content_maintype() == "multipart":
            return self._body_of_multipart(part)
        if media_type in _BODY_TYPES and not is_attached and not part.get_filename():
            return _text_of(part, self.reading)
        if part.get_content_maintype() in ("image", "font") and is_embedded and not is_attached:
            self.has_pictures = True
        elif media_type not in _MACHINERY_TYPES:
            self.attachments.append(part)
        return ""

    def _body_of_multipart(self, part: Message) -> str:
        if not part.is_multipart():
            raise UnreadableError("it is damaged: the boundary of its parts is missing")
        subparts = _subparts(part)
        if part.get_content_subtype() == "alternative":
            plain = next((p for p in subparts if p.get_content_type() == "text/plain"), None)
            rich = next(filter(_holds_html, reversed(subparts)), None)
            if plain is not None and rich is not None:
                return _best_alternative(self.body_of(plain), self.body_of(rich))
        is_related = part.get_content_subtype() == "related"
        texts = (self.body_of(p, is_related or "Content-ID" in p) for p in subparts)
        return "\n\n".join(text for text in texts if text.strip())


def _holds_html(part: Message) -> bool:
    return any(each.get_content_type() == "text/html" for each in part.walk())


def _file_name(part: Message, number: int) -> str:
    """An attachment's name, with the suffix of its media type if its own says nothing."""
    given = part.get_filename() or ""
    name = str(email.policy.default.header_factory("Subject", given)) or f"attachment {number}"
    if part.is_multipart() or kind_of(name) or PurePath(name).suffix.lower() in _FORMATS:
        return name
    suffix = mimetypes.guess_extension(part.get_content_type()) or ""
    return name + suffix if kind_of(suffix) else name


def _forwarded(part: Message) -> Message:
    message = _subparts(part)[0]
    if _header(part, "Content-Transfer-Encoding").lower() == "base64":  # The library misses this.
        return email.message_from_bytes(base64.b64decode(str(message.get_payload())))
    return message


def _read_attachment(part: Message, name: str, reading: Reading) -> Iterator[Piece]:
    format = _FORMATS.get(PurePath(name).suffix.lower())
    is_text = part.get_content_maintype() == "text"
    if part.is_multipart():
        yield from _read_parsed(_forwarded(part), reading)
    elif part.get_content_type() == "text/html" or format or (is_text and not kind_of(name)):
        contents = _text_of(part, reading).encode(errors="replace")
        yield Part(format or "text")
        yield contents
    else:
        yield from read_attached(name, _contents(part), reading)


def _read_body(message: Message, sorter: _Sorter) -> Iterator[Piece]:
    body = sorter.body_of(message).strip("\n")
    headers_end_early = _has_defect(message, email.errors.MissingHeaderBodySeparatorDefect)
    if headers_end_early and _MIME_HEADER.search(body):
        raise UnreadableError("it is damaged: a line among its headers is no header")
    if body.strip() or not (sorter.attachments or sorter.has_pictures):
        yield from text_part(body)
    elif not sorter.attachments:
        yield Problem("it has pictures and no text")
    if sorter.has_pictures:
        yield Note("the pictures within mail and saved pages are not read")
    if any(_has_defect(part, *_DAMAGE) for part in message.walk()):
        yield Problem("it is cut short or damaged, so some of its text may be lost")


def _read_parsed(message: Message, reading: Reading) -> Iterator[Piece]:
    sorter = _Sorter(reading)

    def attachments() -> Iterator[Piece]:
        for number, part in enumerate(sorter.attachments, 1):
            name = _file_name(part, number)
            yield from named(guarded(_read_attachment(part, name, reading), "mail"), name)

    pieces = itertools.chain(guarded(_read_body(message, sorter), "mail"), attachments())
    yield from named(pieces, None, _header(message, "Message-ID"))


def read_message(contents: bytes, reading: Reading) -> Iterator[Piece]:
    if b"\n" not in contents:
        contents = contents.replace(b"\r", b"\n")
    message = email.message_from_bytes(contents.removeprefix(codecs.BOM_UTF8).lstrip(b"\r\n"))
    yield from _read_parsed(message, reading)


def read(file: IO[bytes], reading: Reading) -> Iterator[Piece]:
    return read_message(reading.read_whole(file), reading)
