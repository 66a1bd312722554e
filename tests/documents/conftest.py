import warnings

import pytest

from philomark._corpus import read_records
from philomark.convert._kinds import read_attached
from philomark.convert._parts import Part, Problem, Reading


@pytest.fixture
def scan(tmp_path):
    """Reads files, given by name and contents, through the converter's process.

    Each record becomes its part and its text or ids, or "error: " and the cause.
    """

    def shown(record):
        if record.problem:
            return f"error: {record.problem}"
        return record.answer.decode() if isinstance(record.answer, bytes) else list(record.answer)

    def read(files, **options):
        for name, contents in files.items():
            (tmp_path / name).write_bytes(bytes(contents))
        with warnings.catch_warnings(action="ignore"):
            records = read_records([tmp_path / name for name in files], **options)
            return [(record.origin.part, shown(record)) for record in records]

    return read


@pytest.fixture
def parts_of():
    """As `scan` for one file, but in this process, which is quicker, and with tables unparsed."""

    def read(name, contents, encoding=None):
        parts = []
        for piece in read_attached(name, bytes(contents), Reading(1 << 24, encoding)):
            if isinstance(piece, Part):
                parts.append((piece.name, ""))
            elif isinstance(piece, Problem):
                parts.append((piece.name, f"error: {piece.cause}"))
            elif isinstance(piece, bytes):
                parts[-1] = parts[-1][0], parts[-1][1] + piece.decode()
        return parts

    return read


@pytest.fixture
def text_of(parts_of):
    """The text, or the error, of a document that has one part."""

    def read(*arguments, **options):
        ((_, text),) = parts_of(*arguments, **options)
        return text

    return read
