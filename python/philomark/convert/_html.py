"""HTML: the text that a browser would show, with no script run and nothing fetched."""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from . import _prose as prose
from ._charset import decode
from ._parts import Piece, Reading, UnreadableError, text_part
from ._prose import Paragraph, Run

_UNSHOWN = {"script", "style", "template", "noembed", "noframes", "iframe", "title", "del", "rt"}
_PREFORMATTED = {"pre", "textarea", "xmp", "listing", "plaintext"}
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_MARKS = {
    "b": prose.BOLD,
    "strong": prose.BOLD,
    "i": prose.ITALIC,
    "em": prose.ITALIC,
    "code": prose.CODE,
}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "button", "caption", "center", "dd", "details"),
    *("dialog", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "header"),
    *("hr", "legend", "li", "main", "nav", "option", "p", "section", "summary"),
}

# A declaration that can be read as ASCII is not in UTF-16, whatever it says.
_DECLARED_CHARSET = re.compile(
    rb"""<(?:meta\s[^<>]{0,200}?charset|\?xml\s[^<>]{0,200}?encoding)\s*=\s*["']?"""
    rb"(?!utf-16|unicode)([\w:.-]+)",
    re.I,
)
# HTML would take the rest of an XHTML page for the contents of one of these.
_EMPTY_XML_TAG = re.compile(r"<(?:script|style|title|textarea|iframe)\b[^<>]*/>(?!\s*</)")
_KEEPS_LINES = re.compile(r"white-?space(?:-|\s*:\s*)(?:pre|break-spaces)", re.I)
_BOLD_STYLE = re.compile(r"font-weight\s*:\s*(?:(?P<bold>bold|[6-9]00)|normal|400)", re.I)
_LANGUAGE = re.compile(r"\blanguage-([\w+#-]+)")
_SPACES = re.compile(r"[ \t\n\f\r]+")
# No formatter wraps its source with a blank line, or just before a list's marker.
_MEANT_BREAK = re.compile(r"(?<=\S) ?(\n\n(?=\S)|\n(?= *(?:[-*]|\d{1,2}\.) \S))")


@dataclass(frozen=True)
class _Style:
    """What a node inherits."""

    mark: str = ""
    keeps_lines: bool = False
    indent: str = ""


def _styled_to_keep_lines(page: LexborHTMLParser) -> set[int]:
    """The nodes to which the page's own style sheets give `white-space: pre` or its like."""
    nodes: set[int] = set()
    for sheet in page.css("style"):
        for rule in sheet.text().split("}"):
            head, _, declarations = rule.rpartition("{")
            if _KEEPS_LINES.search(declarations):
                with contextlib.suppress(SelectolaxError):
                    nodes.update(node.mem_id for node in page.css(head.rpartition("{")[2]))
    return nodes


def _whole_number(text: str | None, default: int) -> int:
    return int(text) if text and re.fullmatch(r"-?\d{1,9}", text) else default


class _Flow:
    """Gathers the paragraphs of a page or of a table's cell."""

    def __init__(self, keep_lines: set[int]) -> None:
        self._keep_lines = keep_lines
        self._paragraphs: list[Paragraph] = []
        self._runs: list[Run] = []
        self._space_is_due = False
        self._marker = ""  # Of the list item whose first paragraph is still to come.
        self._follows_blank: bool | None = None

    def paragraphs_of(self, node: LexborNode, style: _Style) -> list[Paragraph]:
        self._add_children(node, style)
        self._end_paragraph()
        return self._paragraphs

    def _add_paragraph(self, text: str) -> None:
        if text.strip():
            self._paragraphs.append(Paragraph(self._marker + text, self._follows_blank))
            self._marker, self._follows_blank = "", None
        else:
            self._paragraphs.append(Paragraph(""))

    def _end_paragraph(self, heading_level: int = 0) -> None:
        runs, self._runs, self._space_is_due = self._runs, [], False
        if runs:
            text = prose.heading(heading_level, runs) if heading_level else prose.marked_up(runs)
            self._add_paragraph(text.strip("\n"))
            if text.endswith("\n\n"):
                self._add_paragraph("")

    def _add_words(self, words: str, mark: str) -> None:
        if self._space_is_due and self._runs and not self._runs[-1].text.endswith("\n"):
            self._runs.append(Run(" ", mark if mark == self._runs[-1].mark else ""))
        self._runs.append(Run(words, mark))
        self._space_is_due = False

    def _add_text(self, text: str, style: _Style) -> None:
        if style.keeps_lines:
            self._add_words(text, style.mark)
            return
        for index, piece in enumerate(_MEANT_BREAK.split(text)):
            if index % 2:
                self._runs.append(Run(piece))
                continue
            collapsed = _SPACES.sub(" ", piece)
            self._space_is_due |= collapsed.startswith(" ")
            if words := collapsed.strip(" "):
                self._add_words(words, style.mark)
                self._space_is_due = collapsed.endswith(" ")

    def _add_children(self, node: LexborNode, style: _Style) -> None:
        for child in node.iter(include_text=True):
            self._add_node(child, style)

    def _style_of(self, node: LexborNode, tag: str, inherited: _Style) -> _Style:
        attributes = node.attributes
        css = f"{attributes.get('style')} {attributes.get('class')}" if attributes else ""
        mark = _MARKS.get(tag, inherited.mark)
        if weight := _BOLD_STYLE.search(css):
            mark = prose.BOLD if weight["bold"] else mark.replace(prose.BOLD, "")
        keeps_lines = node.mem_id in self._keep_lines or _KEEPS_LINES.search(css) is not None
        return _Style(mark, inherited.keeps_lines or keeps_lines, inherited.indent)

    def _add_node(self, node: LexborNode, inherited: _Style) -> None:
        tag = node.tag or ""
        if node.is_text_node:
            self._add_text(node.text_content or "", inherited)
        elif tag == "br":
            self._runs.append(Run("\n"))
        elif node.is_element_node and tag not in _UNSHOWN:
            self._add_element(node, tag, self._style_of(node, tag, inherited))

    def _add_element(self, node: LexborNode, tag: str, style: _Style) -> None:
        if tag in _BLOCKS or tag in _HEADINGS:
            self._end_paragraph()
            self._add_children(node, style)
            self._end_paragraph(_HEADINGS.get(tag, 0))
        elif tag in _PREFORMATTED:
            self._add_preformatted(node)
        elif tag in ("ul", "ol"):
            self._add_list(node, style)
        elif tag == "table":
            self._add_table(node, style)
        else:
            self._add_children(node, style)

    def _add_preformatted(self, node: LexborNode) -> None:
        self._end_paragraph()
        for line_break in node.css("br"):
            line_break.replace_with("\n")
        node.strip_tags(["script", "style"])
        if code := node.css_first("code"):
            language = _LANGUAGE.search(code.attributes.get("class") or "")
            lines = code.text().strip("\n")
            self._add_paragraph(f"```{language[1] if language else ''}\n{lines}\n```")
        else:
            self._add_paragraph(node.text().strip("\n"))

    def _add_list(self, node: LexborNode, style: _Style) -> None:
        self._end_paragraph()
        number = _whole_number(node.attributes.get("start"), 1)
        is_first = True
        for child in node.iter(include_text=True):
            if child.tag != "li":
                self._add_node(child, style)
                continue
            self._end_paragraph()
            number = _whole_number(child.attributes.get("value"), number)
            marker = f"{number}. " if node.tag == "ol" else f"{prose.BULLET} "
            self._marker = style.indent + marker
            if not is_first and node.tag == "ol":
                # Markdown wraps the items in paragraphs if blank lines lie between them.
                self._follows_blank = any(part.tag == "p" for part in child.iter()) or None
            self._add_node(child, replace(style, indent=style.indent + " " * len(marker)))
            self._marker, number, is_first = "", number + 1, False
        self._end_paragraph()

    def _add_table(self, node: LexborNode, style: _Style) -> None:
        self._end_paragraph()
        rows = []
        for section in node.iter():
            if section.tag == "caption":
                self._add_node(section, style)
                continue
            for row in section.iter():
                cells = (cell for cell in row.iter() if cell.tag in ("td", "th"))
                rows.append([self._cell_paragraphs(cell, style) for cell in cells])
        self._paragraphs += prose.table(rows)

    def _cell_paragraphs(self, cell: LexborNode, style: _Style) -> list[Paragraph]:
        return _Flow(self._keep_lines).paragraphs_of(cell, self._style_of(cell, "td", style))

    def page_paragraphs(self, body: LexborNode) -> list[Paragraph]:
        return self.paragraphs_of(body, self._style_of(body, "body", _Style()))


def text_of(contents: bytes, charset: str | None, reading: Reading) -> str:
    """`charset` is what a mail's header declares, which outranks the page's own word."""
    if not charset and (declaration := _DECLARED_CHARSET.search(contents)):
        charset = declaration[1].decode()
    try:
        page = LexborHTMLParser(_EMPTY_XML_TAG.sub("", decode(contents, charset, reading)))
    except SelectolaxError:  # Any text is HTML, so nothing else can fail.
        raise MemoryError from None
    if page.body is None:
        return ""
    return prose.join(_Flow(_styled_to_keep_lines(page)).page_paragraphs(page.body))


def read(file: IO[bytes], reading: Reading) -> Iterator[Piece]:
    text = text_of(reading.read_whole(file), None, reading)
    if not text:
        raise UnreadableError("the page has no text; if a script writes it, print it to PDF")
    yield from text_part(text)
