"""Looks over a PDF before PDFium does, which unpacks without limit and hides what it loses."""

import re
import zlib

from ._parts import Reading

_STREAM_START = re.compile(rb">>\s*stream\r?\n(?!\s*endstream)")
_DEFLATED = re.compile(rb"/Filter\s*\[?\s*/FlateDecode")
_PICTURE = re.compile(rb"/Subtype\s*/Image")
_STEP = 8 << 10  # So many bytes unpack to at most a thousand times as many.


def _inflates(packed: memoryview, reading: Reading) -> bool:
    inflater = zlib.decompressobj()
    try:
        for offset in range(0, len(packed), _STEP):
            reading.count_unpacked(len(inflater.decompress(packed[offset : offset + _STEP])))
            if inflater.eof:
                return True
    except zlib.error:
        pass
    return False


def is_whole(contents: bytes, reading: Reading) -> bool:
    """Holds the streams to the record limit, but for pictures, which are never unpacked.

    What is encrypted or packed otherwise is left to the cap on memory.
    """
    is_sound = contents.rfind(b"%%EOF") > contents.rfind(b"endobj")
    is_encrypted = re.search(rb"/Encrypt\s*[\d<]", contents) is not None
    for stream in _STREAM_START.finditer(contents):
        dictionary = contents.rfind(b"obj", 0, stream.start()), stream.start()
        if _DEFLATED.search(contents, *dictionary) and not _PICTURE.search(contents, *dictionary):
            is_sound &= _inflates(memoryview(contents)[stream.end() :], reading) or is_encrypted
    return is_sound
