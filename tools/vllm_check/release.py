"""Fetches a vLLM release and imports its CPU watermark code, without the rest of the engine.

Needs torch, pydantic and regex. For example:

    watermarking = load(fetch(VERSION)).watermarking
    watermarking.GumbelWatermarkDetector(key=42).detect([1, 2, 3])
"""

import importlib
import logging
import os
import subprocess
import sys
import tempfile
import types
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import NoReturn

VERSION = "0.35.0"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "philomark")

# These modules, and all below them, run as released. The others need a built engine.
GENUINE = (
    "vllm.config.utils",
    "vllm.config.watermarking",
    "vllm.v1.sample.ops.topk_topp_sampler",
    "vllm.v1.watermarking",
    "vllm.v1.worker.cpu.sampler",
)


class ReleaseError(Exception):
    """The release cannot be had, or has no watermark."""


@dataclass(frozen=True)
class Release:
    """vLLM's own modules."""

    config: types.ModuleType
    filters: types.ModuleType
    watermarking: types.ModuleType
    sampler: types.ModuleType


def fetch(version: str, cache: Path = CACHE) -> Path:
    """A folder with the Python files of the release's wheel, downloaded by pip the first time."""
    folder = cache / f"vllm-{version}"
    if folder.exists():
        return folder
    cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--dest", scratch]
        if subprocess.call([*pip, "--no-deps", "--only-binary=:all:", f"vllm=={version}"]):
            raise ReleaseError(f"pip could not download vLLM {version}")
        unpacked = Path(scratch, "unpacked")
        with zipfile.ZipFile(next(Path(scratch).glob("*.whl"))) as wheel:
            wheel.extractall(unpacked, [name for name in wheel.namelist() if name.endswith(".py")])
        unpacked.rename(folder)
    return folder


def load(folder: Path) -> Release:
    """Imports the release in `folder`. A process can hold only one."""
    if not (folder / "vllm/v1/watermarking").is_dir():
        raise ReleaseError(f"{folder} has no vllm/v1/watermarking")
    sys.meta_path.insert(0, _Importer(folder))
    return Release(
        config=importlib.import_module("vllm.config.watermarking"),
        filters=importlib.import_module("vllm.v1.sample.ops.topk_topp_sampler"),
        watermarking=importlib.import_module("vllm.v1.watermarking"),
        sampler=importlib.import_module("vllm.v1.worker.cpu.sampler"),
    )


class _Absent(type):
    """A name from a module that was left out. It can be imported, is false, and cannot be run."""

    def __bool__(cls) -> bool:
        return False

    def __call__(cls, *args: object, **kwargs: object) -> NoReturn:
        raise ReleaseError(f"this release's watermark needs {cls.__name__}, which is not loaded")


class _Logger(logging.Logger):
    def warning_once(self, message: str, *args: object, scope: str = "") -> None:
        self.debug(message, *args)


class _Omitted(types.ModuleType):
    # The two things that the genuine modules use while they are imported.
    init_logger = _Logger
    current_platform = types.SimpleNamespace(simple_compile_backend="eager")

    def __getattr__(self, name: str) -> _Absent:
        if name.startswith("__"):
            raise AttributeError(name)
        return _Absent(f"{self.__name__}.{name}", (), {})


class _Importer(MetaPathFinder, Loader):
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: types.ModuleType | None = None
    ) -> ModuleSpec | None:
        *parents, _ = parts = name.split(".")
        if parts[0] != "vllm":
            return None
        if any(f"{name}.".startswith(f"{genuine}.") for genuine in GENUINE):
            return PathFinder.find_spec(name, [str(self._folder.joinpath(*parents))])
        return ModuleSpec(name, self, is_package=True)

    def create_module(self, spec: ModuleSpec) -> types.ModuleType:
        return _Omitted(spec.name)

    def exec_module(self, module: types.ModuleType) -> None:
        pass
