"""Writes formatted text back as the Markdown that a model wrote, for PDF, Word and HTML alike.

A token's score depends on the few before it, so each lost marker or blank line costs several.
"""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

BOLD, ITALIC, CODE = "**", "*", "`"
BULLET = "*"  # No format records whether the model wrote this or "-".
LIST_ITEM = re.compile(r" *(?:[-*+]|(?P<number>\d{1,3}[.)])|[a-z][.)]) ")

_SHOWN_BULLET = re.compile(r"^( *)[•◦‣⁃∙·●○▪■\uf0a7\uf0b7]\s*(?=\S)")
_SHOWN_NUMBER = re.compile(r"^( *\d{1,3}[.)])[\t\xa0]\s*")
_SENTENCE_END = re.compile(r"[.!?:…。！？：؟][\"'”’»)\]*]*\s*$")
_LONG = 100  # Characters: more than a heading, a line of code or a greeting.
_TYPED_BLANKS_SHARE = 1 / 6


class Run(NamedTuple):
    text: str
    mark: str = ""


@dataclass
class Paragraph:
    """An empty one is a blank line that the author typed."""

    text: str
    follows_blank: bool | None = None  # None where the file does not tell.


def ends_sentence(text: str) -> bool:
    return _SENTENCE_END.search(text[-8:]) is not None


def with_plain_marker(text: str) -> str:
    """Respells a list's marker that was typed or printed as it is shown."""
    return _SHOWN_NUMBER.sub(r"\1 ", _SHOWN_BULLET.sub(rf"\1{BULLET} ", text))


def marked_up(runs: Iterable[Run]) -> str:
    """Puts each mark around its words. A whole passage in bold or italics is only a style."""
    pieces = []
    for mark, alike in itertools.groupby(runs, lambda run: run.mark):
        text = "".join(run.text for run in alike)
        words = text.strip()
        is_phrase = 0 < len(words) < _LONG and "\n" not in words
        pieces.append(text.replace(words, mark + words + mark, 1) if is_phrase else text)
    return "".join(pieces)


def heading(level: int, runs: Iterable[Run]) -> str:
    text = "".join(run.text for run in runs)
    return f"{'#' * level} {text}" if text.strip() else ""


def table(rows: Sequence[Sequence[list[Paragraph]]]) -> list[Paragraph]:
    """A table of short cells is written with bars. Any other is layout, read cell by cell."""
    texts = [[join(cell) for cell in row] for row in rows if row]
    is_grid = len(texts) > 1 and len(texts[0]) > 1
    if is_grid and all(len(text) < 2 * _LONG and "\n" not in text for row in texts for text in row):
        texts.insert(1, ["---"] * len(texts[0]))
        return [Paragraph("\n".join(f"| {' | '.join(row)} |" for row in texts), True)]
    return [Paragraph(text, True) for row in texts for text in row if text]


def _guess_blank(before: str, text: str, blanks_are_typed: bool) -> bool:
    """Whether a model would have left a blank line between two paragraphs."""
    last_line = before.rpartition("\n")[2]
    item = LIST_ITEM.match(text)
    if item and (LIST_ITEM.match(last_line) or text.startswith(" ")):
        starts_point = bool(item["number"]) and not text.startswith(" ")
        return starts_point and not blanks_are_typed and len(last_line) >= _LONG
    if blanks_are_typed:
        return not item and len(last_line) >= _LONG and ends_sentence(last_line)
    return True


def join(paragraphs: Iterable[Paragraph]) -> str:
    """Authors part paragraphs by spacing, or by empty ones. With those, a paragraph is a line."""
    filled: list[Paragraph] = []
    typed_blanks = 0
    after_empty = False
    for paragraph in paragraphs:
        if is_filled := bool(paragraph.text.strip()):
            typed_blanks += after_empty and bool(filled)
            text = with_plain_marker(paragraph.text)
            filled.append(Paragraph(text, after_empty or paragraph.follows_blank))
        after_empty = not is_filled
    unlisted = sum(not LIST_ITEM.match(paragraph.text) for paragraph in filled[1:])
    blanks_are_typed = typed_blanks > 0 and typed_blanks >= _TYPED_BLANKS_SHARE * unlisted

    pieces = [paragraph.text for paragraph in filled[:1]]
    for before, paragraph in itertools.pairwise(filled):
        follows_blank = paragraph.follows_blank
        if follows_blank is None:
            follows_blank = _guess_blank(before.text, paragraph.text, blanks_are_typed)
        pieces += "\n\n" if follows_blank else "\n", paragraph.text
    return "".join(pieces)
