"""Unpacks a part of a wheel, and imports a part of a package."""

import os
import re
import subprocess
import sys
import tempfile
import types
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import NoReturn

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "philomark")


class ReleaseError(Exception):
    """A release cannot be had, or lacks what we run."""


def unpack(requirements: Sequence[str], wanted: str, folder: Path) -> Path:
    """Makes `folder` of the wheels' files that match the pattern `wanted`, unless it exists.

    pip downloads the wheels, without their dependencies.
    """
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", scratch]
        if subprocess.call([*pip, "--no-deps", "--only-binary=:all:", *requirements]):
            raise ReleaseError(f"pip could not download {', '.join(requirements)}")
        unpacked = Path(scratch, "unpacked")
        for path in Path(scratch).glob("*.whl"):
            with zipfile.ZipFile(path) as wheel:
                wheel.extractall(unpacked, [n for n in wheel.namelist() if re.fullmatch(wanted, n)])
        unpacked.rename(folder)
    return folder


class _Absent(type):
    """A name from a module that was left out. It can be imported, is false, and cannot be run."""

    def __bool__(cls) -> bool:
        return False

    def __call__(cls, *args: object, **kwargs: object) -> NoReturn:
        raise ReleaseError(f"this release needs {cls.__name__}, which is not loaded")


class _Omitted(types.ModuleType):
    def __getattr__(self, name: str) -> _Absent:
        if name.startswith("__"):
            raise AttributeError(name)
        return _Absent(f"{self.__name__}.{name}", (), {})


@dataclass(frozen=True)
class PartialPackage(MetaPathFinder, Loader):
    """In `sys.meta_path`, this imports a package from `folder`.

    The `genuine` modules, and all below them, run as released. Any other module is left out, and
    holds only the `stand_ins`.
    """

    package: str
    folder: Path
    genuine: Sequence[str]
    stand_ins: Mapping[str, object]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> ModuleSpec | None:
        *parents, _ = parts = name.split(".")
        if parts[0] != self.package:
            return None
        if any(f"{name}.".startswith(f"{genuine}.") for genuine in self.genuine):
            return PathFinder.find_spec(name, [str(self.folder.joinpath(*parents))])
        return ModuleSpec(name, self, is_package=True)

    def create_module(self, spec: ModuleSpec) -> types.ModuleType:
        return _Omitted(spec.name)

    def exec_module(self, module: types.ModuleType) -> None:
        vars(module).update(self.stand_ins)
