"""The records of files and folders, through the command's own reader."""

import json
import os
import sys
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._config import StrPath
from ._errors import InputError

MAX_RECORD_SIZE = 256 << 20


class ReadOptions(TypedDict, total=False):
    """The command's options of the same names."""

    format: str | None
    encoding: str | None
    text_field: str
    tokens_field: str
    id_field: str
    keep_crlf: bool
    max_record_size: int
    document_timeout: int


@dataclass(frozen=True, slots=True)
class Origin:
    """Where a text lies. `record` counts from 1 in each source.

    `part` names a document's sheet, mail or attachment, and `message` a reply in a chat log.
    """

    source: str
    record: int
    id: str | int | float | None
    part: str | None
    message: str | None


class Record(NamedTuple):
    origin: Origin
    answer: bytes | NDArray[np.int32]
    problem: str | None  # If so, the answer is empty.


def _text(value: bytes | None) -> str | None:
    return None if value is None else value.decode(errors="replace")


def _record(members: tuple[Any, ...]) -> Record:
    source, number, id, id_is_number, part, message, problem, text, tokens = members
    name = json.loads(id) if id_is_number and id else _text(id)
    origin = Origin(os.fsdecode(source), number, name, _text(part), _text(message))
    answer = np.frombuffer(tokens or b"", np.int32) if text is None else text
    return Record(origin, answer, _text(problem))


def _records(corpus: "_native.CorpusHandle", notes: list[str]) -> Iterator[Record]:
    while True:
        members = _native.corpus_next(corpus)
        while notes:
            warnings.warn(notes.pop(0), stacklevel=3)
        if members is None:
            return
        yield _record(members)


def _python_path() -> bytes:
    """Lets the converter find the packages that this process does, wherever they were added."""
    folders = (os.path.abspath(folder) for folder in sys.path if folder)
    return os.fsencode(f"PYTHONPATH={os.pathsep.join(folders)}")


def read_records(
    paths: StrPath | Iterable[StrPath],
    left_out: Iterable[str] = (),
    *,
    format: str | None = None,
    encoding: str | None = None,
    text_field: str = "text",
    tokens_field: str = "token_ids",
    id_field: str = "id",
    keep_crlf: bool = False,
    max_record_size: int = MAX_RECORD_SIZE,
    document_timeout: int = 60,
) -> Iterator[Record]:
    """Lists the files at once, and reads them as their records are asked for."""
    if min(max_record_size, document_timeout) < 1:
        raise InputError("max_record_size and document_timeout must be at least 1")
    names = tuple(map(os.fsencode, [paths] if isinstance(paths, str | os.PathLike) else paths))
    if not names:  # The command would read standard input.
        return iter(())
    notes: list[str] = []
    corpus = _native.corpus_open(
        names,
        b"".join(os.fsencode(path) + b"\0" for path in left_out),
        os.fsencode(sys.executable),
        _python_path(),
        format,
        encoding,
        text_field,
        tokens_field,
        id_field,
        keep_crlf,
        max_record_size,
        document_timeout,
        notes,
    )
    return _records(corpus, notes)
