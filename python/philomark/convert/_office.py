"""The zip of XML files that Word and Excel save. Names go without their namespaces, which differ
between the strict and the usual form."""

import posixpath
import zipfile
from collections.abc import Iterator
from typing import IO, Any, NamedTuple, TypeAlias
from urllib.parse import unquote

from lxml import etree

from ._parts import CHUNK_SIZE, Reading, UnreadableError

Element: TypeAlias = etree._Element

_COMPOUND_FILE_MAGIC = b"\xd0\xcf\x11\xe0"
_PARSER_OPTIONS: dict[str, Any] = {
    "resolve_entities": False,
    "no_network": True,
    "remove_comments": True,
    "remove_pis": True,
    "huge_tree": True,  # The record limit bounds a text.
}


class Link(NamedTuple):
    kind: str
    member: str


def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element | None, name: str) -> str | None:
    items = () if element is None else element.items()
    return next((str(value) for key, value in items if str(key).rpartition("}")[2] == name), None)


def find(element: Element | None, *names: str) -> Element | None:
    """Follows a path of children."""
    for name in names:
        if element is not None:
            element = next(element.iterchildren(f"{{*}}{name}"), None)
    return element


def _refuse_entities(element: Element) -> None:
    if element.getroottree().docinfo.doctype:
        raise UnreadableError("its XML declares a document type, which Office files may not")


def _unless_out_of_memory(error: etree.XMLSyntaxError) -> Exception:
    return MemoryError() if error.code == etree.ErrorTypes.ERR_NO_MEMORY else error


class Package:
    def __init__(self, file: IO[bytes], reading: Reading) -> None:
        if file.read(len(_COMPOUND_FILE_MAGIC)) == _COMPOUND_FILE_MAGIC:
            raise UnreadableError(
                "it is encrypted, or in the format of Office 2003; save a plain copy"
            )
        self._zip = zipfile.ZipFile(file)
        self._members = {m.filename.lower().replace("\\", "/"): m for m in self._zip.infolist()}
        self._reading = reading
        if any(member.flag_bits & 1 for member in self._members.values()):
            raise UnreadableError("it is encrypted; save a plain copy")
        self.main = {link.kind: link.member for link in self.links("").values()}["officeDocument"]

    def links(self, source: str) -> dict[str, Link]:
        """The members that `source` refers to, by their ids. Outside targets are left out."""
        folder, name = posixpath.split(source)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        links = {}
        for link in self.parse(listing) if listing.lower() in self._members else ():
            if link.get("TargetMode") != "External":
                path = posixpath.join("/", folder, unquote(link.get("Target", "")))
                kind = posixpath.basename(link.get("Type", ""))
                links[link.get("Id", "")] = Link(kind, posixpath.normpath(path).lstrip("/"))
        return links

    def contents(self, member: str) -> bytes:
        info = self._members[member.lower()]
        self._reading.count_unpacked(info.file_size)
        with self._zip.open(info) as file:
            return file.read(info.file_size)  # A size that lies fails the checksum.

    def parse(self, member: str) -> Element:
        try:
            root = etree.fromstring(self.contents(member), etree.XMLParser(**_PARSER_OPTIONS))
        except etree.XMLSyntaxError as error:
            raise _unless_out_of_memory(error) from None
        _refuse_entities(root)
        return root

    def stream(self, member: str, name: str) -> Iterator[Element]:
        """Each element of that name in turn. The record limit holds for each, not for all."""
        parser = etree.XMLPullParser(["end"], tag=f"{{*}}{name}", **_PARSER_OPTIONS)
        pending = 0
        with self._zip.open(self._members[member.lower()]) as file:
            try:
                while chunk := file.read(CHUNK_SIZE):
                    parser.feed(chunk)
                    for _, element in parser.read_events():
                        _refuse_entities(element)
                        yield element
                        element.clear()
                        if (previous := element.getprevious()) is not None:
                            element.getparent().remove(previous)
                        pending = -len(chunk)
                    pending += len(chunk)
                    self._reading.check_size(pending, "once unpacked, a row")
                parser.close()
            except etree.XMLSyntaxError as error:
                raise _unless_out_of_memory(error) from None
