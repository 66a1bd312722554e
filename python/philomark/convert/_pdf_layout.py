"""Finds the paragraphs in a PDF's lines. The file says only where each line was put.

Lengths are in points. Baselines grow upwards, and `right` is where a line ends, in any script.
"""

import itertools
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from . import _prose as prose
from ._prose import Paragraph, Run

_PAGE_NUMBER = re.compile(r"(page )?[-–] ?# ?[-–]|(page )?#( ?(/|of) ?#)?", re.IGNORECASE)
_UNSPACED_SCRIPT = re.compile(r"[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uff00-\uffef]")
_WORDS = re.compile(r"\w+(?:-\w+)*")
_CODE_SIGN = re.compile(r"[=_{}<;]|\w\(")
_LIGATURES = dict(enumerate(("ff", "fi", "fl", "ffi", "ffl", "st", "st"), 0xFB00))
_SOFT_HYPHEN, _TYPESET_HYPHEN = "\xad", "\u2010"

_EDGE_LINES = 3  # How many at the top and at the bottom of a page may be its header and footer.
_FOOT_MARGIN = 45
_COLUMN_OFFSET = 6  # In font sizes. Lines that start further apart are in different columns.
_NEIGHBOURS = 12  # The lines on each side that show where a line's column ends.
_USUAL_PITCH = 1.2  # From baseline to baseline, in font sizes.
_GAP = 1.2  # Times the pitch within paragraphs.
_NARROWEST_COLUMN = 14  # In font sizes.
_LONGEST_CODE = 50  # In characters.
_CODE_SHARE = 0.2  # Of the lines of a program, at least so many have a sign of code.
_RAGGED_SHARE = 0.2  # Of its column, what a line that was wrapped by count may leave empty.


@dataclass(slots=True)
class Line:
    runs: list[Run]
    left: float
    right: float
    baseline: float
    size: float
    first_word_width: float
    is_monospaced: bool
    column_right: float = 0.0
    drop: float | None = None  # From the line above, in font sizes. None at a column's top.

    @property
    def text(self) -> str:
        return "".join(run.text for run in self.runs)

    def add_bullet(self, left: float) -> None:
        self.runs.insert(0, Run(f"{prose.BULLET} "))
        self.left = left

    def is_code(self) -> bool:
        """Where prose and code share a typewriter's font, prose has the long lines."""
        return self.is_monospaced and len(self.text) < _LONGEST_CODE

    def shares_column(self, other: "Line") -> bool:
        return abs(other.left - self.left) < _COLUMN_OFFSET * self.size

    def starts_item(self) -> bool:
        return prose.LIST_ITEM.match(prose.with_plain_marker(self.text)) is not None

    def spare_room(self, following: "Line") -> float:
        """What the next line's first word would have left of this line's column."""
        is_unspaced = _UNSPACED_SCRIPT.match(following.text)
        needed = 2 * self.size if is_unspaced else following.first_word_width + self.size / 2
        return self.column_right - self.right - needed


def _merged(fragments: list[Line]) -> list[Line]:
    """Joins what stands side by side, such as a marker and its item, or a raised number."""
    lines = fragments[:1]
    for fragment in fragments[1:]:
        line = lines[-1]
        size, space = max(line.size, fragment.size), fragment.left - line.right
        if abs(line.baseline - fragment.baseline) < size / 2 and -size / 2 < space < 3 * size:
            line.runs += [Run(" "), *fragment.runs] if space > size / 8 else fragment.runs
            line.right = fragment.right
            if fragment.size > line.size:
                line.size, line.baseline = fragment.size, fragment.baseline
        else:
            lines.append(fragment)
    return lines


def _edge_lines(page: list[Line]) -> Iterator[Line]:
    """The outermost lines of a page, where white space sets them off from the rest."""
    downwards = sorted(page, key=lambda line: -line.baseline)
    for inwards in downwards, downwards[::-1]:
        for count, (line, inner) in enumerate(itertools.pairwise(inwards[: _EDGE_LINES + 1]), 1):
            if abs(line.baseline - inner.baseline) > 1.5 * line.size:
                yield from inwards[:count]
                break


def _take_running_lines(pages: list[list[Line]]) -> list[str]:
    """Removes headers, footers and page numbers, which cut paragraphs. Returns each text once."""
    places: dict[tuple[str, int], list[Line]] = defaultdict(list)
    for page in pages:
        for line in {id(line): line for line in _edge_lines(page)}.values():
            places[re.sub(r"\d+", "#", line.text), round(line.baseline)].append(line)
    body_size = statistics.median([line.size for page in pages for line in page] or [0])
    running: set[int] = set()
    texts = []
    for (pattern, _), lines in places.items():
        is_number = _PAGE_NUMBER.fullmatch(pattern)
        recurs = len(lines) >= (3 if len(pages) > 6 else 2)
        is_small_print = lines[0].size < 0.8 * body_size
        if is_number or recurs or is_small_print or 0 < lines[0].baseline < _FOOT_MARGIN:
            running.update(map(id, lines))
            texts += [] if is_number else [line.text for line in lines]
    for page in pages:
        page[:] = (line for line in page if id(line) not in running)
    return list({re.sub(r"\d+", "#", text): text for text in texts}.values())


def _measure_columns(pages: list[list[Line]]) -> list[Line]:
    """Sets each line's drop and its column's edge, and returns all lines in reading order."""
    for page in pages:
        for above, line in itertools.pairwise(page):
            if line.baseline < above.baseline and line.left < above.right + 3 * line.size:
                line.drop = (above.baseline - line.baseline) / line.size
    lines = [line for page in pages for line in page]
    for index, line in enumerate(lines):
        near = lines[max(0, index - _NEIGHBOURS) : index + _NEIGHBOURS + 1]
        line.column_right = max(other.right for other in near if line.shares_column(other))
    return lines


def _mark_typewritten_prose(lines: list[Line]) -> None:
    """A typewriter's font stands for code only in a document where it shows some."""
    typed = [line for line in lines if line.is_monospaced]
    if sum(bool(_CODE_SIGN.search(line.text)) for line in typed) < _CODE_SHARE * len(typed):
        for line in typed:
            line.is_monospaced = False


def _breaks_sentence(line: Line, following: Line) -> bool:
    """Whether a sentence plainly runs on from one line to the next."""
    is_long = line.right - line.left > _NARROWEST_COLUMN * line.size
    ends_in_word = line.text[-1].isalpha() or line.text[-1] in f",-{_SOFT_HYPHEN}{_TYPESET_HYPHEN}"
    is_full = line.spare_room(following) < 0
    return ends_in_word and following.text[0].islower() and (is_long or is_full)


class _Typesetting:
    """What a document's lines, taken together, show of how it was set."""

    def __init__(self, lines: list[Line]) -> None:
        pairs = [(a, b) for a, b in itertools.pairwise(lines) if not a.is_code()]
        full = [(a, b) for a, b in pairs if a.spare_room(b) < 0 and not prose.ends_sentence(a.text)]
        full = [(a, b) for a, b in full if not b.starts_item()]
        drops: dict[int, list[float]] = defaultdict(list)
        for _, line in full:
            drops[round(line.size)] += [line.drop] if line.drop else []
        self._pitches = {size: statistics.median_low(each) for size, each in drops.items() if each}
        self._has_gaps = any(map(self.follows_gap, lines))
        self._words = Counter(word for line in lines for word in _WORDS.findall(line.text.lower()))

        flush = sum(a.column_right - a.right < a.size / 4 for a, _ in full)
        hyphens = sum(a.text.endswith("-") for a, _ in full)
        is_justified = len(full) > 2 and flush > 0.75 * len(full)
        self._hyphenates = is_justified or hyphens > max(2, len(full) / 12)

    def follows_gap(self, line: Line) -> bool:
        pitch = self._pitches.get(round(line.size), _USUAL_PITCH)
        return line.drop is not None and line.drop > _GAP * pitch

    def follows_blank(self, line: Line) -> bool:
        """For a paragraph's first line. At a column's top no gap shows, so go by the others."""
        return self._has_gaps if line.drop is None else self.follows_gap(line)

    def wraps(self, first: Line, last: Line, line: Line) -> bool:
        """Whether `line` goes on with the paragraph that has the lines from `first` to `last`."""
        room, width = last.spare_room(line), last.column_right - last.left
        ends_sentence = prose.ends_sentence(last.text)
        if line.starts_item() and (ends_sentence or room > 0 or first.starts_item()):
            return False
        if last.is_code() or not 0.8 < line.size / last.size < 1.25:
            return False
        if _breaks_sentence(last, line):
            return True
        if self.follows_gap(line) or width < _NARROWEST_COLUMN * last.size:
            return False
        if not ends_sentence:
            return room < _RAGGED_SHARE * width
        is_indented = line.drop is not None and line.left > last.left + line.size / 2
        if is_indented and not last.starts_item():
            return False
        gap_would_show = self._has_gaps and line.drop is not None
        return room < (_RAGGED_SHARE * width if gap_would_show else last.size / 4)

    def _added_hyphen(self, before: str, after: str) -> bool:
        """Whether the hyphen that ends a line came from the typesetter, and not from the text."""
        head, tail = _WORDS.findall(before)[-1].lower(), _WORDS.findall(after)[0].lower()
        whole, hyphenated = self._words[head + tail], self._words[f"{head}-{tail}"]
        if whole != hyphenated:
            return whole > hyphenated
        return self._hyphenates and "-" not in head + tail

    def join(self, runs: list[Run], line: Line) -> None:
        """Appends a wrapped line to the runs of its paragraph."""
        (before, mark), after = runs[-1], line.text
        splits_word = before[-2:-1].isalpha() and after[0].islower()
        if before.endswith((_SOFT_HYPHEN, _TYPESET_HYPHEN)) or (
            before.endswith("-") and splits_word and self._added_hyphen(before, after)
        ):
            runs[-1] = Run(before[:-1], mark)
        elif not (
            re.search(r"\S[-—/]$", before[-2:])
            or _UNSPACED_SCRIPT.match(before[-1])
            or _UNSPACED_SCRIPT.match(after)
        ):
            runs.append(Run(" ", mark))
        runs += line.runs


def _indent(line: Line, block: list[Line]) -> str:
    """The spaces before a line of code, or before an item within another."""
    offsets = (line.left - other.left for other in block)
    offset = max(each for each in offsets if each < _NARROWEST_COLUMN * line.size)
    if line.is_monospaced:
        character_width = (line.right - line.left) / len(line.text)
        return " " * round(offset / max(character_width, line.size / 4))
    return "  " if offset > line.size / 2 else ""


def _paragraphs(lines: list[Line]) -> Iterator[Paragraph]:
    typesetting = _Typesetting(lines)
    groups = [[line] for line in lines[:1]]
    for line in lines[1:]:
        if typesetting.wraps(groups[-1][0], groups[-1][-1], line):
            groups[-1].append(line)
        else:
            groups.append([line])

    def kind_of(group: list[Line]) -> tuple[bool, bool]:
        return group[0].is_monospaced, group[0].starts_item() and not group[0].is_monospaced

    for (is_code, is_list), alike in itertools.groupby(groups, kind_of):
        block = list(alike)
        for index, (first, *rest) in enumerate(block):
            runs = list(first.runs)
            for line in rest:
                typesetting.join(runs, line)
            text = prose.with_plain_marker(prose.marked_up(runs))
            # Models seldom part bullets with blank lines, but most programs space them out.
            is_next_bullet = is_list and index > 0 and text.startswith(f"{prose.BULLET} ")
            if typesetting.follows_blank(first) and not is_next_bullet:
                yield Paragraph("")
            if is_code or is_list:
                near = block[max(0, index - _NEIGHBOURS * 4) : index + 1]
                text = _indent(first, [group[0] for group in near]) + text
            yield Paragraph(text)


def text_of_pages(pages: list[list[Line]]) -> str:
    pages = [_merged(page) for page in pages]
    running_texts = _take_running_lines(pages)
    lines = _measure_columns(pages)
    _mark_typewritten_prose(lines)
    body = prose.join(_paragraphs(lines))
    text = "\n\n".join(filter(None, [body, *running_texts]))
    return text.translate(_LIGATURES).replace(_SOFT_HYPHEN, "")
