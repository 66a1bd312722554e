"""What Word leaves to its styles and lists: a paragraph's inherited settings, and its marker."""

import re
from collections import defaultdict
from collections.abc import Iterator

from . import _prose as prose
from ._office import Element, attribute, find

_LEVEL_NUMBER = re.compile(r"%([1-9])")
_ROMAN_DIGITS = (("c", 100), ("xc", 90), ("l", 50), ("xl", 40), ("x", 10), ("ix", 9), ("v", 5))


def value(element: Element | None, *names: str) -> str | None:
    return attribute(find(element, *names), "val")


def _by_id(root: Element | None, name: str, id_name: str) -> dict[str | None, Element]:
    children = () if root is None else root.iterchildren(f"{{*}}{name}")
    return {attribute(child, id_name): child for child in children}


class Styles:
    def __init__(self, root: Element | None) -> None:
        self._styles = _by_id(root, "style", "styleId")

    def name(self, id: str | None) -> str:
        """In lower case. The names of Word's own styles are English in every language."""
        return (value(self._styles.get(id), "name") or "").lower()

    def lineage(self, id: str | None) -> Iterator[Element]:
        seen = set()
        while id is not None and id in self._styles and id not in seen:
            seen.add(id)
            yield self._styles[id]
            id = value(self._styles[id], "basedOn")

    def setting(self, owner: Element, style: str | None, *names: str) -> Element | None:
        """The setting of a paragraph or a run: its own, or else the nearest of its style's."""
        found = (find(holder, *names) for holder in (owner, *self.lineage(style)))
        return next((setting for setting in found if setting is not None), None)


def _roman(number: int) -> str:
    numeral = ""
    for letters, worth in (*_ROMAN_DIGITS, ("iv", 4), ("i", 1)):
        count, number = divmod(number, worth)
        numeral += letters * count
    return numeral


def _spelled(number: int, format: str) -> str:
    if format.endswith("Letter") and 0 < number <= 26:
        letters = chr(ord("a") + number - 1)
    elif format.endswith("Roman") and 0 < number < 400:
        letters = _roman(number)
    else:
        return str(number)
    return letters.upper() if format.startswith("upper") else letters


class Lists:
    """Counts list items as Word does. Lists that share a definition share their counters."""

    def __init__(self, root: Element | None) -> None:
        self._definitions = _by_id(root, "abstractNum", "abstractNumId")
        self._lists = _by_id(root, "num", "numId")
        self._counters: dict[str | None, dict[int, int]] = defaultdict(dict)
        self._begun: set[tuple[str, int]] = set()

    def _override(self, list_id: str, depth: int) -> Element | None:
        return _by_id(self._lists[list_id], "lvlOverride", "ilvl").get(str(depth))

    def _level(self, list_id: str, depth: int) -> Element | None:
        if (own := find(self._override(list_id, depth), "lvl")) is not None:
            return own
        definition = self._definitions.get(value(self._lists[list_id], "abstractNumId"))
        return _by_id(definition, "lvl", "ilvl").get(str(depth))

    def _count(self, list_id: str, depth: int) -> dict[int, int]:
        counters = self._counters[value(self._lists[list_id], "abstractNumId")]
        restart = value(self._override(list_id, depth), "startOverride")
        if restart and (list_id, depth) not in self._begun:
            counters[depth] = int(restart)
        elif depth in counters:
            counters[depth] += 1
        else:
            counters[depth] = int(value(self._level(list_id, depth), "start") or 1)
        self._begun.add((list_id, depth))
        for deeper in [each for each in counters if each > depth]:
            del counters[deeper]
        return counters

    def next_marker(self, list_id: str | None, depth: int) -> str:
        """Counts an item, and gives its marker. It is empty if the paragraph shows none."""
        if list_id is None or list_id not in self._lists:
            return ""
        counters = self._count(list_id, depth)
        level = self._level(list_id, depth)
        pattern = (value(level, "lvlText") or "").strip()
        if pattern and value(level, "numFmt") == "bullet":
            return prose.BULLET

        def number(match: re.Match[str]) -> str:
            shown = int(match[1]) - 1
            format = value(self._level(list_id, shown), "numFmt") or "decimal"
            return _spelled(counters.get(shown, 1), format)

        return _LEVEL_NUMBER.sub(number, pattern)
