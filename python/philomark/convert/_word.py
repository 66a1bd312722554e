"""A .docx file as it reads with all tracked changes accepted: the body, and then the notes."""

import posixpath
import re
from collections.abc import Iterator
from typing import IO

from . import _prose as prose
from ._kinds import read_attached
from ._office import Element, Package, attribute, find, name_of
from ._parts import Note, Piece, Reading, UnreadableError, named, text_part
from ._prose import Paragraph, Run
from ._word_styles import Lists, Styles, value

_SIDE_TEXTS = ("diagramData", "footnotes", "endnotes", "comments", "header", "footer")
_ATTACHMENTS = ("aFChunk", "package")
# A fallback repeats what stands beside it, for older programs.
_UNSHOWN = {"del", "moveFrom", "Fallback", "pPr", "rPr", "rt"}
_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_CODE_STYLE = re.compile(r"\bcode\b|verbatim|preformatted|source text")
_HEADING_STYLE = re.compile(r"heading ([1-6])")


def _shown(parent: Element, *names: str) -> Iterator[Element]:
    """The outermost elements of these names, through any wrappers such as links and insertions."""
    for child in parent:
        name = name_of(child)
        if name in names:
            yield child
        elif name not in _UNSHOWN:
            yield from _shown(child, *names)


def _is_on(setting: Element | None) -> bool:
    return setting is not None and attribute(setting, "val") not in ("0", "false", "off")


class _Story:
    """Reads the paragraphs of one document, in order, as its lists count on through them."""

    def __init__(self, styles: Styles, lists: Lists) -> None:
        self._styles = styles
        self._lists = lists
        self._marker_widths: list[int] = []  # Of the items that the next one may lie within.

    def _mark_of(self, run: Element) -> str:
        if find(run, "rPr") is None:
            return ""
        style = value(run, "rPr", "rStyle")
        if _CODE_STYLE.search(self._styles.name(style)):
            return prose.CODE
        if _is_on(self._styles.setting(run, style, "rPr", "b")):
            return prose.BOLD
        return prose.ITALIC if _is_on(self._styles.setting(run, style, "rPr", "i")) else ""

    def _runs_of(self, paragraph: Element, boxes: list[Element]) -> Iterator[Run]:
        for run in _shown(paragraph, "r"):
            mark = self._mark_of(run)
            for part in _shown(run, "t", "txbxContent", *_CHARACTERS):
                if name_of(part) == "txbxContent":
                    boxes.append(part)
                else:
                    yield Run(_CHARACTERS.get(name_of(part), part.text or ""), mark)

    def _marker_of(self, paragraph: Element, style: str | None) -> str:
        list_id, level = (
            attribute(self._styles.setting(paragraph, style, "pPr", "numPr", name), "val")
            for name in ("numId", "ilvl")
        )
        depth = int(level or 0)
        marker = self._lists.next_marker(list_id, depth)
        if not marker:
            return ""
        self._marker_widths[depth:] = [len(marker) + 1]
        return f"{' ' * sum(self._marker_widths[:-1])}{marker} "

    def _text_of(self, paragraph: Element, runs: list[Run]) -> str:
        style = value(paragraph, "pPr", "pStyle")
        marker = self._marker_of(paragraph, style)
        if heading := _HEADING_STYLE.fullmatch(self._styles.name(style)):
            return prose.heading(int(heading[1]), [Run(marker), *runs])
        if _CODE_STYLE.search(self._styles.name(style)):
            return "".join(run.text for run in runs)
        return marker + prose.marked_up(runs)

    def _table_of(self, table: Element) -> list[Paragraph]:
        rows = (row for row in _shown(table, "tr") if find(row, "trPr", "del") is None)
        return prose.table([[self.paragraphs_of(c) for c in _shown(row, "tc")] for row in rows])

    def paragraphs_of(self, container: Element) -> list[Paragraph]:
        """Text boxes follow the paragraph that they are anchored in."""
        paragraphs: list[Paragraph] = []
        runs: list[Run] = []
        boxes: list[Element] = []
        for block in _shown(container, "p", "tbl"):
            if name_of(block) == "tbl":
                paragraphs += self._table_of(block)
                continue
            runs += self._runs_of(block, boxes)
            if any(find(block, "pPr", "rPr", gone) is not None for gone in ("del", "moveFrom")):
                continue  # Its end was deleted, so it runs on into the next.
            paragraphs.append(Paragraph(self._text_of(block, runs)))
            paragraphs += (Paragraph(prose.join(self.paragraphs_of(box)), True) for box in boxes)
            runs, boxes = [], []
        return [*paragraphs, Paragraph(prose.marked_up(runs))]


def read(file: IO[bytes], reading: Reading) -> Iterator[Piece]:
    package = Package(file, reading)
    document = package.parse(package.main)
    if name_of(document) != "document":
        raise UnreadableError("it is an Office file, but not one of Word")
    links = package.links(package.main).values()

    def members(*kinds: str) -> list[str]:
        return [link.member for kind in kinds for link in links if link.kind == kind]

    def root_of(kind: str) -> Element | None:
        return next(map(package.parse, members(kind)), None)

    story = _Story(Styles(root_of("styles")), Lists(root_of("numbering")))
    roots = [document, *map(package.parse, members(*_SIDE_TEXTS))]
    texts = dict.fromkeys(prose.join(story.paragraphs_of(root)) for root in roots)
    if text := "\n\n".join(filter(None, texts)):
        yield from text_part(text)
    elif not members(*_ATTACHMENTS):
        raise UnreadableError("it has no text; if it holds scans, run OCR on them")
    if members("image", "oleObject"):
        yield Note("the pictures and objects within Word files are not read")
    for member in members(*_ATTACHMENTS):
        name = posixpath.basename(member)
        yield from named(read_attached(name, package.contents(member), reading), name)
