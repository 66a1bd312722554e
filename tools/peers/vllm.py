"""vLLM's marked sampler for GPUs, without its engine.

On the CPU, Triton's interpreter runs its draws, and its filters and mask are those in torch.
"""

import functools
import importlib
import logging
import sys
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from .batch import CONTEXT_WIDTH, KEY, Batch, Step
from .wheels import PartialPackage, ReleaseError, unpack

VERSION = "0.36.0"
FOLDER = f"vllm-{VERSION}"

_MAX_HISTORY = 8192  # The default, theirs and ours.
_NEUTRAL = {
    "temperature": 1.0,
    "min_p": 0.0,
    "frequency_penalty": 0.0,
    "presence_penalty": 0.0,
    "seed": None,
    "logprobs": None,
}
_SAMPLE = "vllm.v1.worker.gpu.sample"
_GENUINE = (
    "vllm.v1.sample.ops",
    "vllm.v1.watermarking",
    *(f"{_SAMPLE}.{name}" for name in ("gumbel", "penalties", "sampler", "states", "watermark")),
    f"{_SAMPLE}.logits_processor.interface",
    "vllm.v1.worker.gpu.spec_decode.draft_logits",
)


def fetch(peers: Path) -> None:
    wanted = "|".join(_GENUINE).replace(".", "/")
    unpack([f"vllm=={VERSION}"], rf"({wanted})(/.*)?\.py", peers / FOLDER)


class _Column:
    """A setting of every request. vLLM's GPU reads these from host memory, which is slower."""

    def __init__(self, size: int, dtype: torch.dtype, device: torch.device) -> None:
        self.np = np.zeros(size, str(dtype).removeprefix("torch."))
        self.gpu = torch.zeros(size, dtype=dtype, device=device)

    def copy_to_uva(self) -> None:
        self.gpu.copy_(torch.from_numpy(self.np))


def _stand_ins(device: torch.device) -> dict[str, object]:
    import triton

    def capability() -> SimpleNamespace:
        return SimpleNamespace(major=torch.cuda.get_device_capability(device)[0])

    return {
        "HAS_TRITON": True,
        "triton": triton,
        "tl": triton.language,
        "triton_kernel_dispatcher_with_warmup": lambda **_: lambda function: function,
        "cdiv": triton.cdiv,
        "async_tensor_h2d": torch.tensor,
        "init_logger": logging.getLogger,
        "UvaBackedTensor": functools.partial(_Column, device=device),
        "current_platform": SimpleNamespace(
            is_cuda=lambda: device.type == "cuda",
            is_cpu=lambda: False,  # Its filter for CPUs is compiled code.
            is_rocm=lambda: False,
            get_device_capability=capability,
            simple_compile_backend="eager",
        ),
    }


class Vllm:
    """A process can hold only one."""

    def __init__(self, peers: Path, device: torch.device) -> None:
        if not (peers / FOLDER).is_dir():
            raise ReleaseError(f"{peers} has no {FOLDER}")
        sys.meta_path.insert(
            0, PartialPackage("vllm", peers / FOLDER, _GENUINE, _stand_ins(device))
        )
        self._device = device
        self._watermarking = importlib.import_module("vllm.v1.watermarking")
        self._marked = importlib.import_module("vllm.v1.watermarking.gpu_sampler")
        self._states = importlib.import_module(f"{_SAMPLE}.states")
        self._penalties = importlib.import_module(f"{_SAMPLE}.penalties")
        self._kernels = importlib.import_module(f"{_SAMPLE}.watermark")

    def _column(self, rows: int, value: int, dtype: torch.dtype = torch.int32) -> _Column:
        column = _Column(rows, dtype, self._device)
        column.np.fill(value)
        column.copy_to_uva()
        return column

    def _sampler(self, batch: Batch) -> Any:
        """Its constructor wants an engine, for the bad words and the like that no request has."""
        rows, length = batch.past.shape
        sampler = object.__new__(self._marked.GPUWatermarkSampler)
        sampler.watermarker = self._watermarking.GumbelWatermarker(KEY, CONTEXT_WIDTH)
        sampler.watermarking = self._column(rows, True, torch.bool)
        sampler.deduplicate_contexts = "single_turn"
        sampler.deduplicate_contexts_max_history = _MAX_HISTORY
        sampler.use_fp64_gumbel = sampler.use_flashinfer = sampler.use_xpu_sampler = False
        sampler.thinking_budget_state = SimpleNamespace(apply=lambda logits, context: None)
        sampler.req_states = SimpleNamespace(
            device=self._device,
            max_num_reqs=rows,
            vocab_size=batch.vocab_size,
            all_token_ids=SimpleNamespace(gpu=batch.past),
            prompt_len=self._column(rows, 0),
            prefill_len=self._column(rows, length),
            total_len=self._column(rows, length),
        )
        sampler.sampling_states = self._states.SamplingStates(rows, batch.vocab_size)
        sampler.logits_processors = [self._penalties.PenaltiesState(None, sampler.req_states)]

        request = SimpleNamespace(**asdict(batch.settings), **_NEUTRAL)
        sampler.needs_logits_processing = np.zeros(rows, bool)
        for part in sampler.sampling_states, *sampler.logits_processors:
            for slot in range(rows):
                sampler.needs_logits_processing[slot] |= part.add_request(slot, request)
            part.apply_staged_writes()
        return sampler

    def _layout(self, batch: Batch) -> dict[str, Any]:
        """The arguments that say which request each row is for, and where in it."""
        rows, length = batch.past.shape
        slots = torch.arange(rows, dtype=torch.int32, device=self._device)
        return {
            "expanded_idx_mapping": slots,
            "idx_mapping": slots,
            "idx_mapping_np": np.arange(rows),
            "pos": self._column(rows, length - 1, torch.int64).gpu,
            "input_ids": batch.past[:, -1].contiguous(),
            "expanded_local_pos": torch.zeros_like(slots),
            "seq_lens_upper_bound_np": np.full(rows, length),
        }

    def whole_step(self, batch: Batch) -> Step:
        """`GPUWatermarkSampler.sample`, which also gathers the settings and the contexts."""
        sampler, layout = self._sampler(batch), self._layout(batch)
        return lambda logits: sampler.sample(logits, **layout)[0]

    def kernels(self, batch: Batch) -> Step:
        """The penalty and the filters, on the copy that they need, the repeat mask and the draw."""
        sampler, layout = self._sampler(batch), self._layout(batch)
        slots, states = layout["idx_mapping"], sampler.sampling_states
        contexts = sampler._get_contexts(slots)
        top_k, top_p = states.get_top_k_top_p(slots, layout["idx_mapping_np"])
        for_repeats = {
            "expanded_idx_mapping": slots,
            "temperatures": states.temperature.gpu,
            "seeds": states.seeds.gpu,
            "positions": layout["pos"],
        }

        def step(logits: torch.Tensor) -> torch.Tensor:
            logits = sampler.apply_sampling_params(logits, **layout, skip_top_k_top_p=True)
            logits = self._marked.apply_top_k_top_p(logits, top_k, top_p)
            skip = sampler._get_repeated_contexts(slots, contexts)
            draw = self._kernels.philox_gumbel_sample
            return draw(logits, contexts, KEY, skip_mask=skip, **for_repeats)

        return step
