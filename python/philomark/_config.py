"""`Config`: the keys and settings that marking and detection must agree on."""

import json
import os
import warnings
from typing import Any, Self
from weakref import WeakKeyDictionary

from . import _native

StrPath = str | os.PathLike[str]


def _plain(value: Any) -> Any:
    """Lets `json` write paths and NumPy's numbers and arrays."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise TypeError(f"a setting cannot be a {type(value).__name__}")


def _override(value: Any) -> bytes | None:
    if value is None:
        return None
    if not isinstance(value, str | os.PathLike):
        value = json.dumps(value, ensure_ascii=False, default=_plain)
    return os.fsencode(value)


class Config:
    """A key ring and its settings, under the names of the config file. It never changes.

    `Config(key=42, context_width=4)` builds one from keywords, and `Config.load` reads a file.
    Keys stay inside the C library: no attribute, repr or pickle holds one.
    """

    __slots__ = ("_description", "_handle", "_watches")

    def __init__(self, **settings: Any) -> None:
        self._create(None, settings)

    @classmethod
    def load(cls, path: StrPath, **overrides: Any) -> Self:
        """Read a YAML or JSON file. `overrides` replace settings at its top level."""
        config = cls.__new__(cls)
        config._create(os.fsencode(path), overrides)
        return config

    def _create(self, path: bytes | None, settings: dict[str, Any]) -> None:
        overrides = tuple((name, _override(value)) for name, value in settings.items())
        self._adopt(_native.config_create(path, overrides))
        for message in _native.config_warnings(self._handle):
            warnings.warn(message, stacklevel=3)

    def _adopt(self, handle: "_native.ConfigHandle") -> None:
        self._handle = handle
        self._description = _native.config_describe(handle)
        # For each model that marks with this config, what has been seen of the mark's strength.
        self._watches: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()

    def _mark_alone(self) -> "Config":
        """A config that detects the active profile's mark in ids, and reads no file."""
        config = Config.__new__(Config)
        config._adopt(_native.config_mark_alone(self._handle))
        return config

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

    def __getstate__(self) -> bytes:
        """A pickle names the files and variables that hold the keys; unpickling reads them."""
        if any(profile.get("key") is not None for profile in self.settings["profiles"]):
            raise TypeError(
                "a config with an inline key cannot be sent to another process; "
                "use key_file, key_env, secret_file or secret_env"
            )
        return self._description

    def __setstate__(self, description: bytes) -> None:
        self._adopt(_native.config_parse(description))
