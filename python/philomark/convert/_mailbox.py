"""An mbox file, a message at a time. The standard reader cannot stream, or bound a message."""

import codecs
import itertools
import re
from collections.abc import Iterator
from typing import IO

from ._mail import read_message
from ._parts import CHUNK_SIZE, Piece, Reading, guarded, named

_HEADER = re.compile(rb"[\w-]+:")
_ESCAPED_FROM = re.compile(rb"^>(>*From )", re.MULTILINE)


def _messages(file: IO[bytes], max_size: int) -> Iterator[bytearray]:
    """Each message without its From line. One that passes `max_size` is cut just past it."""
    message = bytearray()
    starts_line = True
    lines = iter(lambda: file.readline(CHUNK_SIZE), b"")
    first = next(lines, b"").removeprefix(codecs.BOM_UTF8)
    for line, following in itertools.pairwise(itertools.chain([first], lines, [b""])):
        # Not every writer escapes a body's "From ", but only a message goes on with a header.
        if starts_line and line.startswith(b"From ") and _HEADER.match(following):
            if message.strip():
                yield message
            message = bytearray()
        elif len(message) <= max_size:
            message += line
        starts_line = line.endswith(b"\n")
    if message.strip():
        yield message


def _read_entry(entry: bytearray, reading: Reading) -> Iterator[Piece]:
    reading.check_size(len(entry), "it")
    if entry.endswith((b"\n\n", b"\n\r\n")):  # The blank line before the next message.
        entry = entry[:-1].removesuffix(b"\r")
    yield from read_message(_ESCAPED_FROM.sub(rb"\1", entry), reading)


def read(file: IO[bytes], reading: Reading) -> Iterator[Piece]:
    for number, entry in enumerate(_messages(file, reading.max_record_size), 1):
        pieces = guarded(_read_entry(entry, reading.afresh()), "mail")
        yield from named(pieces, f"message {number}")
