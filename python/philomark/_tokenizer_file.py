"""Gives the library, which reads tokenizers by path, one that exists only as a Python object."""

import json
import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ._errors import Error


def is_tokenizer(value: Any) -> bool:
    """Whether it is one of transformers or of `tokenizers`, or a processor that holds one."""
    return hasattr(value, "get_vocab") or hasattr(getattr(value, "tokenizer", None), "get_vocab")


def tokenizer_json(tokenizer: Any) -> bytes:
    """The tokenizer.json in effect, which may differ from the file that it was loaded from."""
    inner = getattr(tokenizer, "tokenizer", tokenizer)
    backend = getattr(inner, "backend_tokenizer", inner)
    if not hasattr(backend, "to_str"):
        raise TypeError(
            f"a {type(tokenizer).__name__} does not run on the tokenizers package, so its rules "
            "cannot be read: give the path of the model's tokenizer.json"
        )
    # transformers leaves these two as its last call set them.
    document = json.loads(backend.to_str()) | {"padding": None, "truncation": None}
    return json.dumps(document, ensure_ascii=False, separators=(",", ":")).encode()


class TokenizerFile:
    """A file that lasts as long as this object. It is in no folder, so no crash leaves it behind.

    Its `path` means nothing to a user or to another process, who are shown its `label`.
    """

    def __init__(self, content: bytes, number: int = 1) -> None:
        with tempfile.TemporaryFile() as file:
            file.write(content)
            descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, descriptor).atexit = False
        self.path = f"/proc/self/fd/{descriptor}"
        self.label = f"<tokenizer object {number}>"

    def read(self) -> bytes:
        return Path(self.path).read_bytes()


@contextmanager
def labels_in_errors(files: list[TokenizerFile]) -> Iterator[None]:
    """Puts each file's label in the place of its path, in what the library reports."""
    try:
        yield
    except Error as error:
        for file in files:
            error.args = (str(error).replace(f"{file.path}:", f"{file.label}:"),)
        raise
