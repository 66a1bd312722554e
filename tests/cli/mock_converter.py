"""Stands in for philomark.convert. Each document is a Python script that gives the reply."""

import json
import os
import sys
from pathlib import Path


def raw(data):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def say(**members):
    raw(json.dumps(members).encode() + b"\n")


def more(text, step=1 << 16):
    data = text.encode()
    for start in range(0, len(data), step):
        say(size=len(data[start : start + step]))
        raw(data[start : start + step])


def text(words, **labels):
    say(format="text", **labels)
    more(str(words))


def requests():
    waiting = b""
    while block := os.read(0, 4096):
        *paths, waiting = (waiting + block).split(b"\0")
        yield from map(os.fsdecode, paths)


say(converter=1)
for path in requests():
    exec(Path(path).read_text())
    say()
