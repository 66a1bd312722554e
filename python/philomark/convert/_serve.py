"""The converter's side of its conversation with the command.

A request is a path and a NUL. The reply is lines of JSON, with a part's raw bytes after each line
that gives a size, and ends with an empty object. tools/philomark/input has the other side.
"""

import json
import os
import resource
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

from ._kinds import read_file
from ._parts import Note, Part, Piece, Problem, Reading

_PROTOCOL_VERSION = 1
_LONGEST_STRING = 400  # Characters. Escaped, three such strings still fit the command's line.
_RECURSION_LIMIT = 10_000  # Tags that a page never closes lie one within another.
_MEMORY_FOR_LIBRARIES = 512 << 20
_MEMORY_PER_RECORD_BYTE = 4


def _limit_resources(max_record_size: int) -> None:
    """Caps the heap, from what it holds now: NumPy reserves more on a machine with more cores."""
    os.environ["ARROW_DEFAULT_MEMORY_POOL"] = "system"  # The others reserve far more than they use.
    _, _, _, _, _, data_pages, _ = map(int, Path("/proc/self/statm").read_text().split())
    cap = data_pages * resource.getpagesize() + _MEMORY_FOR_LIBRARIES
    cap += _MEMORY_PER_RECORD_BYTE * max_record_size
    inherited, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
    if cap < (sys.maxsize if inherited == resource.RLIM_INFINITY else inherited):
        resource.setrlimit(resource.RLIMIT_DATA, (cap, hard_limit))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # PDFium aborts when it meets the cap.


def _requests() -> Iterator[str]:
    pending = b""
    while received := os.read(sys.stdin.fileno(), 4096):
        *paths, pending = (pending + received).split(b"\0")
        yield from map(os.fsdecode, paths)


def _send_line(replies: IO[bytes], **members: Any) -> None:
    given = {
        name: value[:_LONGEST_STRING] if isinstance(value, str) else value
        for name, value in members.items()
        if value
    }
    replies.write(json.dumps(given, ensure_ascii=False).encode(errors="replace") + b"\n")


def _send(replies: IO[bytes], piece: Piece) -> None:
    match piece:
        case Part(format, name, id):
            _send_line(replies, format=format, part=name, id=id)
            return  # Its contents follow at once.
        case Problem(cause, name, id, lacks_library):
            _send_line(replies, error=cause, part=name, id=id, missing=lacks_library)
        case Note(words):
            _send_line(replies, note=words)
        case bytes() if piece:
            _send_line(replies, size=len(piece))
            replies.write(piece)
    replies.flush()


def serve(options: Reading) -> None:
    """Answers requests on standard input until it ends, or until memory has run out once."""
    with open(os.dup(sys.stdout.fileno()), "wb") as replies:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A library may print.
        _limit_resources(options.max_record_size)
        sys.setrecursionlimit(_RECURSION_LIMIT)
        _send_line(replies, converter=_PROTOCOL_VERSION)
        replies.flush()
        for path in _requests():
            is_spent = False
            for piece in read_file(path, options.afresh()):
                _send(replies, piece)
                is_spent |= isinstance(piece, Problem) and piece.ran_out_of_memory
            _send_line(replies, fresh=is_spent)
            replies.flush()
            if is_spent:
                return
