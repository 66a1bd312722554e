"""`Config`: the keys and settings that marking and detection must agree on."""

import json
import os
import warnings
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self
from weakref import WeakKeyDictionary

from . import _native
from ._key_check import KeyCheck, key_check, require_same_keys
from ._tokenizer_file import TokenizerFile, is_tokenizer, tokenizer_json

StrPath = str | os.PathLike[str]

VERSION_1 = "philox"  # The default `prf`.

HOW_TO_MARK = "call philomark.transformers.mark(model, config), and then model.generate as usual"

# What transformers first asks of a watermarking_config, a generation_config or a logits processor.
_TRANSFORMERS_ASKS = {"validate", "construct_processor", "max_length", "to_diff_dict", "__call__"}


_INLINE_KEYS = ("key", "key_b", "keys")
_FILE_SETTINGS = (
    "key_file",
    "key_b_file",
    "keys_file",
    "secret_file",
    "exclusions",
    "sampling_table",
)


class _MisplacedError(TypeError, AttributeError):
    """A config was given to transformers. As an AttributeError, it lets `hasattr` say no."""


def _keys_in_hex(name: str, value: Any) -> Any:
    """An int has no base, so it may stand for an SGLang key, which the library wants in hex."""
    if name in ("key", "key_b") and isinstance(value, Integral) and not isinstance(value, bool):
        return hex(int(value))
    if name == "profiles" and isinstance(value, list | tuple):
        return [
            {own: _keys_in_hex(own, item[own]) for own in item} if isinstance(item, dict) else item
            for item in value
        ]
    return value


def _override(name: str, value: Any, tokenizers: list[TokenizerFile]) -> bytes | None:
    """A setting as the library reads it. Each tokenizer in it joins `tokenizers`."""

    def plain(part: Any) -> Any:
        if is_tokenizer(part):
            tokenizers.append(TokenizerFile(tokenizer_json(part), len(tokenizers) + 1))
            return tokenizers[-1].path
        if isinstance(part, os.PathLike):
            return os.fspath(part)
        if hasattr(part, "tolist"):
            return part.tolist()
        advice = ": give a path, or a tokenizer of transformers" if name == "tokenizer" else ""
        raise TypeError(f"a setting cannot be a {type(part).__name__}{advice}")

    if value is None:
        return None
    value = plain(value) if is_tokenizer(value) else _keys_in_hex(name, value)
    if not isinstance(value, str | os.PathLike):
        value = json.dumps(value, ensure_ascii=False, default=plain)
    return os.fsencode(value)


def _names(tokenizers: list[TokenizerFile]) -> list[tuple[bytes, bytes]]:
    """Each one's path and label, as JSON."""
    return [(f'"{file.path}"'.encode(), f'"{file.label}"'.encode()) for file in tokenizers]


class Config:
    """A key ring and its settings, under the names of the config file. It never changes.

    `Config(key=42, context_width=4)` builds one from keywords, and `Config.load` reads a file.
    `tokenizer` is a path, or a tokenizer of transformers, which is copied as it is now.
    Keys stay inside the C library: no attribute, repr or pickle holds one.
    """

    __slots__ = ("_description", "_handle", "_key_check", "_path", "_tokenizers", "_watches")
    _path: str | None

    def __init__(self, **settings: Any) -> None:
        self._create(None, settings)

    @classmethod
    def load(cls, path: StrPath, **overrides: Any) -> Self:
        """Read a YAML or JSON file. `overrides` replace settings at its top level."""
        config = cls.__new__(cls)
        config._create(os.fsencode(path), overrides)
        return config

    def _create(self, path: bytes | None, settings: dict[str, Any]) -> None:
        tokenizers: list[TokenizerFile] = []
        overrides = tuple((name, _override(name, settings[name], tokenizers)) for name in settings)
        self._adopt(_native.config_create(path, overrides), tokenizers)
        self._path = None if path is None else os.path.abspath(os.fsdecode(path))
        for message in _native.config_warnings(self._handle):
            warnings.warn(message, stacklevel=3)

    def _adopt(self, handle: "_native.ConfigHandle", tokenizers: list[TokenizerFile]) -> None:
        self._handle = handle
        self._path = None
        self._tokenizers = tokenizers
        self._key_check: KeyCheck | None = None  # Slow to make, and only a pickle needs it.
        self._description = _native.config_describe(handle)
        for path, shown in _names(tokenizers):
            self._description = self._description.replace(path, shown)
        # For each model that marks with this config, what has been seen of the mark's strength.
        self._watches: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()

    def _mark_alone(self) -> "Config":
        """A config that detects the active profile's mark in ids, and reads no file."""
        config = Config.__new__(Config)
        config._adopt(_native.config_mark_alone(self._handle), [])
        return config

    def _files(self) -> list[str]:
        """The config's own file and those that it names, which are no part of a corpus."""
        paths = [self._path]
        for profile in self.settings["profiles"]:
            paths += map(profile.get, _FILE_SETTINGS)
            if tokenizer := profile.get("tokenizer"):
                paths += os.fsdecode(_native.tokenizer_files(os.fsencode(tokenizer))).split("\0")
        return [path for path in paths if path]

    @property
    def settings(self) -> dict[str, Any]:
        """A copy of every resolved setting, each profile's under `profiles`."""
        settings: dict[str, Any] = json.loads(os.fsdecode(self._description))
        return settings

    @property
    def profile(self) -> dict[str, Any]:
        """The settings of the active profile, the one that marks."""
        settings = self.settings
        return dict(next(p for p in settings["profiles"] if p["name"] == settings["active"]))

    def fingerprint(self) -> str:
        """A digest that changes with any key, setting or file that can change a result."""
        return _native.config_fingerprint(self._handle)

    def __repr__(self) -> str:
        return f"<philomark.Config {self._description.decode(errors='replace')}>"

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A pickle names the files and variables that hold the keys; unpickling reads them."""
        if any(name in profile for profile in self.settings["profiles"] for name in _INLINE_KEYS):
            raise TypeError(
                "a config with an inline key cannot be pickled or sent to another process; "
                "use a file or a variable, such as key_file, key_env, keys_file or secret_file"
            )
        self._key_check = self._key_check or key_check(self._handle)
        return {
            "description": self._description,
            "tokenizers": [tokenizer.read() for tokenizer in self._tokenizers],
            "key_check": self._key_check,
        }

    def __setstate__(self, state: dict[str, Any] | bytes | tuple[bytes, ...]) -> None:
        if not isinstance(state, dict):  # An earlier release wrote it.
            description, *contents = (state,) if isinstance(state, bytes) else state
            state = {"description": description, "tokenizers": contents, "key_check": None}
        description, contents = state["description"], state["tokenizers"]
        tokenizers = [TokenizerFile(content, number) for number, content in enumerate(contents, 1)]
        for path, shown in _names(tokenizers):
            description = description.replace(shown, path)
        self._adopt(_native.config_parse(description), tokenizers)
        if state["key_check"]:
            self._key_check = key_check(self._handle)
            require_same_keys(state["key_check"], self._key_check)

    if not TYPE_CHECKING:  # Else a type checker would accept every name.

        def __getattr__(self, name):
            if name in _TRANSFORMERS_ASKS:
                raise _MisplacedError(f"transformers takes no philomark.Config: {HOW_TO_MARK}")
            return object.__getattribute__(self, name)


def require_config(config: object) -> None:
    if not isinstance(config, Config):
        is_path = isinstance(config, str | os.PathLike)
        advice = ": read a file with philomark.Config.load(path)" if is_path else ""
        raise TypeError(f"config must be a philomark.Config, not {type(config).__name__}{advice}")
