"""`Tokenizer`: the library's own reader of a model's tokenizer."""

import os
from typing import Any

import numpy as np

from . import _native
from ._arrays import TokenIds, integers
from ._config import StrPath
from ._tokenizer_file import TokenizerFile, is_tokenizer, labels_in_errors, tokenizer_json


class Tokenizer:
    """A tokenizer, from a file, a model folder that holds one, or a tokenizer of transformers.

    Its ids are those of the `tokenizers` package with `add_special_tokens=False`, or for a GGUF
    file those of llama.cpp. Calls release the GIL, and threads that share a tokenizer run side by
    side.
    """

    def __init__(self, path: StrPath | Any) -> None:
        files = [TokenizerFile(tokenizer_json(path))] if is_tokenizer(path) else []
        with labels_in_errors(files):
            name = os.fsencode(files[0].path if files else path)
            self._handle, self.vocab_size = _native.tokenizer_load(name)

    def encode(self, text: str | bytes) -> list[int]:
        """The ids of `text`. Bytes must be UTF-8."""
        ids, _ = _native.tokenizer_encode(self._handle, text, False)
        return memoryview(ids).cast("i").tolist()

    def encode_with_offsets(self, text: str | bytes) -> tuple[list[int], list[tuple[int, int]]]:
        """The ids, and for each the start and end of its UTF-8 bytes in `text`."""
        ids, offsets = _native.tokenizer_encode(self._handle, text, True)
        ranges = np.frombuffer(offsets, np.uintp).reshape(-1, 2).tolist()
        return memoryview(ids).cast("i").tolist(), [(start, end) for start, end in ranges]

    def decode(self, token_ids: TokenIds) -> str:
        """The text of the ids, added tokens included. A broken character becomes U+FFFD."""
        data = _native.tokenizer_decode(self._handle, integers(token_ids, "token_ids"))
        return data.decode(errors="replace")
