"""SGLang's watermark code, which runs on a CPU without the rest of the engine."""

import importlib
import sys
from types import ModuleType

from .wheels import CACHE, unpack

VERSION = "1.0.1"

_KERNELS = "kernels/ops/sampling/(murmur_hash|synthid|textseal_selector)"
_WANTED = rf"sglang/(srt/sampling/watermarking/.*|{_KERNELS})\.py|msgspec/.*"


def watermarking(module: str) -> ModuleType:
    """A module of that code, such as `gumbel.detector`. pip downloads the wheel the first time."""
    folder = CACHE / f"sglang-{VERSION}-{sys.implementation.cache_tag}"
    if str(unpack([f"sglang=={VERSION}", "msgspec"], _WANTED, folder)) not in sys.path:
        sys.path.append(str(folder))
    return importlib.import_module(f"sglang.srt.sampling.watermarking.{module}")
