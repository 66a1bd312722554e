"""FlashInfer's unmarked samplers. It compiles them with nvcc and ninja when first called."""

import importlib
import os
import shutil
import sys
import types
from pathlib import Path

from .batch import Batch, Step
from .wheels import ReleaseError, unpack

VERSION = "0.7.8"
FOLDER = f"flashinfer-{VERSION}"

# With those of its dependencies that sampling imports, less what torch brings.
_WHEELS = (
    f"flashinfer-python=={VERSION}",
    "apache-tvm-ffi>=0.1.11,<0.2",
    "nvidia-ml-py",
    "packaging",
    *("requests", "certifi", "charset-normalizer", "idna", "urllib3"),
)
# Most of its 760 MB are other kernels.
_WANTED = r"""(?x)
    (?!flashinfer/|b12x/).*
  | flashinfer/[^/]+
  | flashinfer/(jit|trace)/.*
  | flashinfer/data/(csrc/[^/]+|(include|cccl|spdlog|cutlass/include|cutlass/tools/util)/.*)
"""


def fetch(peers: Path) -> None:
    unpack(_WHEELS, _WANTED, peers / FOLDER)


def can_run(batch: Batch) -> bool:
    """It has no penalty, and nothing for a CPU."""
    return bool(batch.past.is_cuda and batch.settings.repetition_penalty == 1)


class FlashInfer:
    def __init__(self, peers: Path) -> None:
        folder = peers.resolve() / FOLDER
        if not folder.is_dir():
            raise ReleaseError(f"{peers} has no {FOLDER}")
        os.environ.setdefault("FLASHINFER_WORKSPACE_BASE", str(peers.resolve()))
        sys.path.append(str(folder))  # Last, so that a dependency that is installed is used.
        # The package's own __init__.py would import every kernel.
        package = sys.modules["flashinfer"] = types.ModuleType("flashinfer")
        package.__path__ = [str(folder / "flashinfer")]
        self.sampling = importlib.import_module("flashinfer.sampling")

    def compile(self) -> None:
        """Builds the kernels for FLASHINFER_CUDA_ARCH_LIST, and keeps them with its files."""
        top_k = importlib.import_module("flashinfer.topk")
        for module in self.sampling.gen_sampling_module(), top_k.gen_topk_module():
            module.build()
            module.aot_path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(module.jit_library_path, module.aot_path)

    def step(self, batch: Batch) -> Step:
        sampling, top_k, top_p = self.sampling, batch.settings.top_k, batch.settings.top_p
        if top_k:
            return lambda logits: sampling.top_k_top_p_sampling_from_logits(logits, top_k, top_p)
        if top_p < 1:
            return lambda logits: sampling.top_p_sampling_from_probs(
                sampling.softmax(logits), top_p
            )
        return lambda logits: sampling.sampling_from_logits(logits)
