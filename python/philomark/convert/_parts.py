"""What a reader gives: parts, each a small file in a format that the command reads itself."""

import dataclasses
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, TypeAlias

CHUNK_SIZE = 64 << 10


@dataclass(frozen=True)
class Part:
    """Starts a part. The bytes that follow are its contents, in UTF-8."""

    format: str
    name: str | None = None
    id: str | None = None


@dataclass(frozen=True)
class Problem:
    """Becomes an error result. The cause never quotes the document."""

    cause: str
    name: str | None = None
    id: str | None = None
    lacks_library: bool = False
    ran_out_of_memory: bool = False


@dataclass(frozen=True)
class Note:
    """Tells the user of something that was left out, and is unlikely to be a text."""

    words: str


Piece: TypeAlias = Part | bytes | Problem | Note


class UnreadableError(Exception):
    """Ends the reading of a document or an attachment. The message is the problem's cause."""


@dataclass
class Reading:
    """The user's options, and how much the document or message at hand has unpacked so far."""

    max_record_size: int
    encoding: str | None = None
    unpacked: int = 0

    def afresh(self) -> "Reading":
        return dataclasses.replace(self, unpacked=0)

    def check_size(self, size: int, what: str) -> None:
        if size > self.max_record_size:
            raise UnreadableError(
                f"{what} passes the record limit of {self.max_record_size} bytes; "
                "--max-record-size raises it"
            )

    def count_unpacked(self, size: int) -> None:
        self.unpacked += size
        self.check_size(self.unpacked, "once unpacked, it")

    def read_whole(self, file: IO[bytes]) -> bytes:
        contents = bytearray()
        while chunk := file.read(CHUNK_SIZE):
            contents += chunk
            self.check_size(len(contents), "it")
        return bytes(contents)


def text_part(text: str) -> Iterator[Piece]:
    contents = text.encode(errors="replace")
    yield Part("text")
    yield contents


def in_chunks(rows: Iterable[bytes]) -> Iterator[bytes]:
    """Gathers whole rows. Those before a failure are still given."""
    chunk = bytearray()
    try:
        for row in rows:
            chunk += row
            if len(chunk) >= CHUNK_SIZE:
                yield bytes(chunk)
                chunk.clear()
    except Exception:
        yield bytes(chunk)
        raise
    yield bytes(chunk)


def named(pieces: Iterable[Piece], name: str | None, id: str | None = None) -> Iterator[Piece]:
    """Puts `name` before the parts' own names, and gives `id` to those that have none."""
    for piece in pieces:
        if isinstance(piece, Part | Problem):
            full_name = ": ".join(filter(None, (name, piece.name))) or None
            piece = dataclasses.replace(piece, name=full_name, id=piece.id or id)
        yield piece


def guarded(pieces: Iterable[Piece], kind: str) -> Iterator[Piece]:
    """Turns a reader's failure into a last problem. `kind` is what it reads, such as "PDF"."""
    try:
        yield from pieces
    except UnreadableError as error:
        yield Problem(str(error))
    except ModuleNotFoundError as error:
        advice = "pip install 'philomark[documents]'"
        yield Problem(f"reading {kind} needs {error.name}: {advice}", lacks_library=True)
    except MemoryError:
        cause = "reading it takes more memory than --max-record-size allows"
        yield Problem(cause, ran_out_of_memory=True)
    except RecursionError:
        yield Problem("it is nested too deeply")
    except Exception as error:
        # On a bad file the libraries raise all kinds, in words that may quote it.
        yield Problem(f"it is damaged, or is not {kind} ({type(error).__name__})")
