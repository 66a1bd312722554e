"""An .xlsx file: each sheet as CSV, a row at a time."""

import csv
import io
import itertools
import math
import os
import re
import tempfile
from array import array
from collections.abc import Iterator
from typing import IO

from ._office import Element, Package, attribute, name_of
from ._parts import Part, Piece, Reading, UnreadableError, guarded, in_chunks, named

_ESCAPED_CHARACTER = re.compile(r"_x([0-9A-Fa-f]{4})_")
_FILLED_WIDTH = 64
_COLUMN_LETTERS = re.compile(r"[A-Z]{1,3}")


def _unescaped(text: str) -> str:
    return _ESCAPED_CHARACTER.sub(lambda escape: chr(int(escape[1], 16)), text)


def _string_of(element: Element) -> str:
    """A string may be in several formats, and may have a phonetic guide that is no part of it."""
    texts: list[str] = []
    for child in element:
        if name_of(child) != "rPh":
            texts += (text.text or "" for text in child.iter("{*}t"))
    return _unescaped("".join(texts))


class _SharedStrings:
    """Excel keeps all texts in one list, apart from the cells. It is spooled as far as needed."""

    def __init__(self, unread: Iterator[Element], spool: IO[bytes]) -> None:
        self._unread = unread
        self._spool = spool
        self._offsets = array("Q", [0])

    def __getitem__(self, index: int) -> str:
        for element in itertools.islice(self._unread, max(0, index + 2 - len(self._offsets))):
            size = self._spool.write(_string_of(element).encode(errors="replace"))
            self._offsets.append(self._offsets[-1] + size)
        self._spool.flush()
        start, end = self._offsets[index], self._offsets[index + 1]
        return os.pread(self._spool.fileno(), end - start, start).decode()


def _value_of(cell: Element, strings: _SharedStrings) -> str:
    """What the cell holds; of a formula, the result that was saved with it."""
    children = {name_of(child): child for child in cell}
    if "is" in children:
        return _string_of(children["is"])
    value = children["v"].text if "v" in children else None
    if not value:
        formula = children["f"].text if "f" in children and cell.get("t") != "str" else None
        return f"={formula}" if formula else ""  # As a script leaves a text that starts with "=".
    match cell.get("t"):
        case "s":
            return strings[int(value)]
        case "b":
            return "TRUE" if value == "1" else "FALSE"
    return _unescaped(value)


def _column_of(cell: Element) -> int:
    """From 1; or 0 if the cell does not say, and so follows the last."""
    letters = _COLUMN_LETTERS.match(cell.get("r", ""))
    column = 0
    for letter in letters[0] if letters else "":
        column = 26 * column + ord(letter) - ord("A") + 1
    return column


def _csv_rows(rows: Iterator[Element], strings: _SharedStrings) -> Iterator[bytes]:
    """Rows are filled out with empty cells, so that a remark beside the table fits its header."""
    width = _FILLED_WIDTH
    for row in rows:
        values: list[str] = []
        for cell in row.iterchildren("{*}c"):
            values += [""] * (_column_of(cell) - 1 - len(values))
            values.append(_value_of(cell, strings))
        while values and not values[-1]:
            values.pop()
        if values:
            width = max(width, _FILLED_WIDTH * math.ceil(len(values) / _FILLED_WIDTH))
            line = io.StringIO()
            csv.writer(line).writerow(values + [""] * (width - len(values)))
            yield line.getvalue().encode(errors="replace")


def _read_sheet(package: Package, member: str, strings: _SharedStrings) -> Iterator[Piece]:
    rows = _csv_rows(package.stream(member, "row"), strings)
    if first := next(rows, None):
        yield Part("csv")
        yield from in_chunks(itertools.chain([first], rows))


def read(file: IO[bytes], reading: Reading) -> Iterator[Piece]:
    package = Package(file, reading)
    workbook = package.parse(package.main)
    if name_of(workbook) != "workbook":
        raise UnreadableError("it is an Office file, but no workbook")
    links = package.links(package.main)
    string_lists = [link.member for link in links.values() if link.kind == "sharedStrings"]
    unread = (string for member in string_lists for string in package.stream(member, "si"))
    with tempfile.TemporaryFile() as spool:
        strings = _SharedStrings(unread, spool)
        for sheet in workbook.iter("{*}sheet"):
            link = links[attribute(sheet, "id") or ""]
            if link.kind == "worksheet":
                pieces = guarded(_read_sheet(package, link.member, strings), "a sheet")
                yield from named(pieces, sheet.get("name"))
