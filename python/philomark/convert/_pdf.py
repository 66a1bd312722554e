"""A PDF file: its lines and where they lie, through PDFium, for _pdf_layout to make prose of."""

import contextlib
import ctypes
import itertools
import math
import re
from collections.abc import Iterator
from typing import IO

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from . import _prose as prose
from ._kinds import read_attached
from ._parts import Piece, Problem, Reading, UnreadableError, named, text_part
from ._pdf_check import is_whole
from ._pdf_layout import Line, text_of_pages
from ._prose import Run

# PDFium puts either of these two in place of a hyphen and the line end after it.
_LINE_END_HYPHENS = {0x0002: "-", 0xFFFE: "-"}
_LINE = re.compile(r"[^\s\x00][^\r\n\x02\ufffe]*[\x02\ufffe]?")
_WORD = re.compile(r"\w+\s*|\S\s*")
_BOLD_FONT = re.compile(rb"bold|black|heavy|demi|-medi$|BX\d", re.IGNORECASE)
_MONOSPACED_FONT = re.compile(rb"mono(?!type)|courier|consol|menlo|TT\d", re.IGNORECASE)

_STAMP_LENGTH = 100  # A scan may have this many characters of real text, such as a page number.
_SCAN_AREA = 1 / 3  # Of the page.
_OUTLINE_SEGMENTS = 2000  # About a hundred letters, drawn as shapes.
_LISTED_RANGES = 12


def _open(contents: bytes) -> pdfium.PdfDocument:
    try:
        document = pdfium.PdfDocument(contents)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise UnreadableError("it is encrypted; save a copy without the password") from None
        raise
    document.init_forms()
    return document


class _Page:
    def __init__(self, page: pdfium.PdfPage) -> None:
        self._page = page
        self._text_page = page.get_textpage()
        self._handle = self._text_page.raw
        self._font_name = ctypes.create_string_buffer(256)
        self._characters = self._text_page.get_text_range()
        count = self._text_page.count_chars()
        if len(self._characters) != count:  # That call drops some, but positions must agree.
            codes = (raw.FPDFText_GetUnicode(self._handle, index) for index in range(count))
            self._characters = "".join(map(chr, codes))

    def _font_at(self, index: int) -> bytes:
        self._font_name.value = b""
        raw.FPDFText_GetFontInfo(self._handle, index, self._font_name, len(self._font_name), None)
        return self._font_name.value

    def _runs(self, start: int, end: int) -> list[Run]:
        words = _WORD.finditer(self._characters, start, end)
        runs = []
        for font, alike in itertools.groupby(words, lambda word: self._font_at(word.start())):
            text = "".join(word[0] for word in alike).translate(_LINE_END_HYPHENS)
            # In code, bold is only the highlighting of keywords.
            is_bold = _BOLD_FONT.search(font) and not _MONOSPACED_FONT.search(font)
            runs.append(Run(text, prose.BOLD if is_bold else ""))
        return runs

    def _line(self, start: int, text: str) -> Line:
        """Measures along the line's own direction, so that a turned page reads like any other."""
        matrix = raw.FS_MATRIX()
        middle = start + len(text[: len(text) // 2 + 1].rstrip()) - 1
        raw.FPDFText_GetMatrix(self._handle, middle, matrix)
        angle = math.atan2(matrix.b, matrix.a)
        cos, sin = math.cos(angle), math.sin(angle)
        x, y = ctypes.c_double(), ctypes.c_double()
        raw.FPDFText_GetCharOrigin(self._handle, middle, x, y)

        def extent(offset: int) -> list[float]:
            left, bottom, right, top = self._text_page.get_charbox(start + offset, loose=True)
            return sorted((left * cos + bottom * sin, right * cos + top * sin))

        first, first_word, last = map(extent, (0, len(text.split()[0]) - 1, len(text) - 1))
        if last < first:  # It reads from right to left.
            first, first_word, last = ([-b, -a] for a, b in (first, first_word, last))
        size = raw.FPDFText_GetFontSize(self._handle, middle) * math.hypot(matrix.c, matrix.d)
        return Line(
            self._runs(start, start + len(text)),
            left=first[0],
            right=last[1],
            baseline=y.value * cos - x.value * sin,
            size=abs(size) or 1.0,
            first_word_width=first_word[1] - first[0],
            is_monospaced=_MONOSPACED_FONT.search(self._font_at(middle)) is not None,
        )

    def _objects(self, kind: int) -> Iterator[pdfium.PdfObject]:
        yield from self._page.get_objects([kind])

    def _add_drawn_bullets(self, lines: list[Line]) -> None:
        """Browsers draw a list's bullets as shapes."""
        for shape in self._objects(raw.FPDF_PAGEOBJ_PATH):
            left, bottom, right, top = shape.get_bounds()
            width, height = right - left, top - bottom
            for line in lines if 1 < width < 10 and abs(width - height) < width / 4 else ():
                is_level = line.baseline <= bottom + height / 2 <= line.baseline + line.size * 0.6
                if is_level and 0 < line.left - right < 2 * line.size and width < line.size * 0.6:
                    line.add_bullet(left)

    def lines(self) -> list[Line]:
        found = _LINE.finditer(self._characters)
        lines = [self._line(line.start(), line[0].rstrip()) for line in found]
        self._add_drawn_bullets(lines)
        return lines

    def annotations(self) -> Iterator[str]:
        """What was typed into the page's form fields and comments."""
        for index in range(raw.FPDFPage_GetAnnotCount(self._page)):
            note = raw.FPDFPage_GetAnnot(self._page, index)
            subtype, form = raw.FPDFAnnot_GetSubtype(note), self._page.formenv
            if form and raw.FPDFAnnot_GetFormFieldType(form, note) == raw.FPDF_FORMFIELD_TEXTFIELD:
                yield _wide_string(raw.FPDFAnnot_GetFormFieldValue, form, note)
            elif subtype not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP, raw.FPDF_ANNOT_WIDGET):
                yield _wide_string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
            raw.FPDFPage_CloseAnnot(note)

    def _picture_area(self) -> float:
        area = 0.0
        for picture in self._objects(raw.FPDF_PAGEOBJ_IMAGE):
            scale = 1.0
            while picture is not None:  # A picture fills a unit square, and may lie in forms.
                matrix = picture.get_matrix()
                scale *= abs(matrix.a * matrix.d - matrix.b * matrix.c)
                picture = picture.container
            area += scale
        return area

    def is_unreadable(self) -> bool:
        """Whether it shows a scan, letters drawn as shapes, or a font that names no characters."""
        if len(self._characters) > _STAMP_LENGTH:
            sample = range(0, len(self._characters), len(self._characters) // 32)
            unknown = sum(raw.FPDFText_HasUnicodeMapError(self._handle, i) == 1 for i in sample)
            return 2 * unknown > len(sample)
        area = self._picture_area()
        if area > _SCAN_AREA * math.prod(self._page.get_size()):
            return True
        shapes = self._objects(raw.FPDF_PAGEOBJ_PATH)
        segments = sum(raw.FPDFPath_CountSegments(shape) for shape in shapes)
        return segments > _OUTLINE_SEGMENTS or (area > 0 and not self._characters.strip())


def _wide_string(function: "ctypes._FuncPointer", *arguments: object) -> str:
    buffer = ctypes.create_string_buffer(function(*arguments, None, 0))
    function(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), len(buffer))
    return re.sub(r"\r\n?", "\n", buffer.raw[:-2].decode("utf-16-le", "replace"))


def _page_list(numbers: list[int]) -> str:
    """Such as "pages 2, 5-9"."""
    ranges = []
    for _, run in itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in run)
        ranges.append(f"{first}-{rest[-1]}" if rest else str(first))
    listed = ranges if len(ranges) <= _LISTED_RANGES else [*ranges[:_LISTED_RANGES], "..."]
    return f"{'pages' if len(numbers) > 1 else 'page'} {', '.join(listed)}"


def _read_pages(document: pdfium.PdfDocument) -> Iterator[Piece]:
    pages: list[list[Line]] = []
    annotations: list[str] = []
    unreadable = []
    for number, handle in enumerate(document, 1):
        with contextlib.closing(handle):
            page = _Page(handle)
            pages.append(page.lines())
            annotations += page.annotations()
            if page.is_unreadable():
                unreadable.append(number)
    text = "\n\n".join(filter(str.strip, [text_of_pages(pages), *annotations]))
    only_stamps = len(unreadable) == len(pages) and len(text) <= _STAMP_LENGTH * len(pages)
    if not text or only_stamps:
        yield Problem("it has no text; if it is a scan, run OCR on it")
        return
    # PDFium gives a character beyond 16 bits as two halves.
    yield from text_part(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    if unreadable:
        cause = "no text can be read here, as in a scan; run OCR on the file"
        yield Problem(cause, _page_list(unreadable))


def read(file: IO[bytes], reading: Reading) -> Iterator[Piece]:
    contents = reading.read_whole(file)
    is_damaged = not is_whole(contents, reading)
    with contextlib.closing(_open(contents)) as document:
        yield from _read_pages(document)
        if is_damaged:
            yield Problem("it is cut short or damaged, so some of its text may be lost")
        for attachment in map(document.get_attachment, range(document.count_attachments())):
            name = attachment.get_name()
            yield from named(read_attached(name, bytes(attachment.get_data()), reading), name)
