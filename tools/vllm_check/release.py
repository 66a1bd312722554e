"""Fetches a vLLM release and imports its CPU watermark code, without the rest of the engine.

Needs torch, pydantic and regex. For example:

    watermarking = load(fetch(VERSION)).watermarking
    watermarking.GumbelWatermarkDetector(key=42).detect([1, 2, 3])
"""

import importlib
import logging
import sys
import types
from dataclasses import dataclass
from pathlib import Path

from ..peers.wheels import CACHE, PartialPackage, unpack
from ..peers.wheels import ReleaseError as ReleaseError

VERSION = "0.35.0"

# These modules, and all below them, run as released. The others need a built engine.
GENUINE = (
    "vllm.config.utils",
    "vllm.config.watermarking",
    "vllm.v1.sample.ops.topk_topp_sampler",
    "vllm.v1.watermarking",
    "vllm.v1.worker.cpu.sampler",
)


class _Logger(logging.Logger):
    def warning_once(self, message: str, *args: object, scope: str = "") -> None:
        self.debug(message, *args)


# The two things that the genuine modules use while they are imported.
STAND_INS = {
    "init_logger": _Logger,
    "current_platform": types.SimpleNamespace(simple_compile_backend="eager"),
}


@dataclass(frozen=True)
class Release:
    """vLLM's own modules."""

    config: types.ModuleType
    filters: types.ModuleType
    watermarking: types.ModuleType
    sampler: types.ModuleType


def fetch(version: str, cache: Path = CACHE) -> Path:
    """A folder with the Python files of the release's wheel, downloaded by pip the first time."""
    return unpack([f"vllm=={version}"], r".*\.py", cache / f"vllm-{version}")


def load(folder: Path) -> Release:
    """Imports the release in `folder`. A process can hold only one."""
    if not (folder / "vllm/v1/watermarking").is_dir():
        raise ReleaseError(f"{folder} has no vllm/v1/watermarking")
    sys.meta_path.insert(0, PartialPackage("vllm", folder, GENUINE, STAND_INS))
    return Release(
        config=importlib.import_module("vllm.config.watermarking"),
        filters=importlib.import_module("vllm.v1.sample.ops.topk_topp_sampler"),
        watermarking=importlib.import_module("vllm.v1.watermarking"),
        sampler=importlib.import_module("vllm.v1.worker.cpu.sampler"),
    )
