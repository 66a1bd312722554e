"""Which module reads which file. A module and its libraries are imported on first use."""

import gzip
import importlib
import io
from collections.abc import Iterator
from pathlib import PurePath
from typing import IO, NamedTuple

from ._parts import Piece, Problem, Reading, guarded


class Kind(NamedTuple):
    name: str
    module: str
    suffixes: tuple[str, ...]
    seeks: bool = False


_KINDS = (
    Kind("a PDF file", "_pdf", (".pdf",)),
    Kind("a Word file", "_word", (".docx", ".docm"), seeks=True),
    Kind("HTML", "_html", (".html", ".htm", ".xhtml")),
    Kind("mail", "_mail", (".eml", ".mht", ".mhtml")),
    Kind("a mailbox", "_mailbox", (".mbox",)),
    Kind("a workbook", "_workbook", (".xlsx", ".xlsm"), seeks=True),
    Kind("a Parquet file", "_parquet", (".parquet",), seeks=True),
)
_COMPRESSED_SUFFIXES = (".gz", ".gzip", ".zst", ".zstd")
_GZIP_MAGIC = b"\x1f\x8b"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def kind_of(name: str) -> Kind | None:
    path = PurePath(name.lower())
    plain_name = path.stem if path.suffix in _COMPRESSED_SUFFIXES else path.name
    return next((kind for kind in _KINDS if f".{plain_name}".endswith(kind.suffixes)), None)


def _decompressed(file: IO[bytes]) -> IO[bytes]:
    magic = file.read(len(_ZSTD_MAGIC))
    file.seek(0)
    if magic.startswith(_GZIP_MAGIC):
        return io.BufferedReader(gzip.GzipFile(fileobj=file))
    if magic == _ZSTD_MAGIC:
        import pyarrow

        return io.BufferedReader(pyarrow.CompressedInputStream(file, "zstd"))
    return file


def _read(kind: Kind, file: IO[bytes], reading: Reading) -> Iterator[Piece]:
    reader = importlib.import_module(f".{kind.module}", __package__)
    contents = _decompressed(file)
    if kind.seeks and contents is not file:
        contents = io.BytesIO(reading.read_whole(contents))
    yield from reader.read(contents, reading)


def read_file(path: str, reading: Reading) -> Iterator[Piece]:
    kind = kind_of(path)
    if kind is None:
        yield Problem("its name is not that of a document")
        return
    try:
        with open(path, "rb") as file:
            yield from guarded(_read(kind, file, reading), kind.name)
    except OSError as error:
        yield Problem(f"cannot read it: {error.strerror}")


def read_attached(name: str, contents: bytes, reading: Reading) -> Iterator[Piece]:
    """Reads a file that lies within a document. The caller names its parts."""
    kind = kind_of(name)
    if kind is None:
        yield Problem("attachments of this kind cannot be read")
    else:
        reading.count_unpacked(len(contents))
        yield from guarded(_read(kind, io.BytesIO(contents), reading), kind.name)
