"""Watermark the text that a language model generates, and detect the mark.

The adapters `philomark.transformers`, `.llama_cpp` and `.ray` are imported on first use.
"""

import importlib
from typing import TYPE_CHECKING

from . import _native, stateless
from ._config import Config
from ._detector import Detector, FileResult, PooledResult, Result, Span, repair
from ._errors import Error, FileError, InputError, RowError, RowStatus, StateError
from ._sampler import Counts, Sampler, backends
from ._tokenizer import Tokenizer

__version__: str = _native.VERSION

__all__ = [
    "Config",
    "Counts",
    "Detector",
    "Error",
    "FileError",
    "FileResult",
    "InputError",
    "PooledResult",
    "Result",
    "RowError",
    "RowStatus",
    "Sampler",
    "Span",
    "StateError",
    "Tokenizer",
    "backends",
    "repair",
    "stateless",
]

if TYPE_CHECKING:
    from . import llama_cpp as llama_cpp
    from . import ray as ray
    from . import transformers as transformers
else:

    def __getattr__(name):
        if name not in ("llama_cpp", "ray", "transformers"):
            raise AttributeError(f"module 'philomark' has no attribute {name!r}")
        try:
            return importlib.import_module(f".{name}", __name__)
        except ModuleNotFoundError as error:
            error.add_note(f"philomark.{name} needs the extra philomark[{name}]")
            raise
