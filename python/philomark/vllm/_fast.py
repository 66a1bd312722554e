"""The fast route: vLLM's sampler, with our draw in place of its filters and its draw.

Everything that rests on vLLM's private names is in this file.
"""

from typing import Any

import torch
from torch import Tensor
from vllm.v1.worker.gpu import model_runner
from vllm.v1.worker.gpu.sample.sampler import Sampler
from vllm.v1.worker.gpu.sample.states import SamplingStates

from ._processor import Processor, leave_only


def replace_next_sampler(processor: Processor) -> None:
    """The runner builds its sampler just after its processors. Make that one ours, and no other."""
    stock = model_runner.Sampler

    def build(*, custom_logits_processors: list[Any], **settings: Any) -> Any:
        model_runner.Sampler = stock
        others = [other for other in custom_logits_processors if other is not processor]
        if len(others) == len(custom_logits_processors):  # The processor's engine failed to start.
            return stock(custom_logits_processors=others, **settings)
        return FastSampler(processor, custom_logits_processors=others, **settings)

    model_runner.Sampler = build


class _Unfiltered(SamplingStates):  # type: ignore[misc]
    """Keeps each request's settings, which drafters read, but never applies them."""

    def add_request(self, req_idx: int, sampling_params: Any) -> bool:
        super().add_request(req_idx, sampling_params)
        return False

    def masks_logits(self, req_idx: int) -> bool:
        return False

    def apply_temperature(self, *arguments: Any) -> None:
        pass

    def apply_min_p(self, *arguments: Any) -> None:
        pass


class FastSampler(Sampler):  # type: ignore[misc]
    """Bias, penalties and other processors stay vLLM's. Without them, the logits are not copied."""

    def __init__(self, processor: Processor, **settings: Any) -> None:
        super().__init__(**settings)
        self.sampling_states.__class__ = _Unfiltered
        self.marker = processor.marker
        processor.announce("the fast route")

    def add_request(self, req_idx: int, sampling_params: Any) -> None:
        super().add_request(req_idx, sampling_params)
        self.may_mask_logits[req_idx] = True  # Lets a verification skip the empty part of a row.
        self.marker.admit(req_idx, sampling_params)

    def apply_staged_writes(self) -> None:
        super().apply_staged_writes()
        self.marker.flush()

    def sample(
        self, logits: Tensor, *batch: Any, return_logprobs: bool = False
    ) -> tuple[Tensor, Tensor]:
        """A step without drafts. The second result is for processed logprobs, which we refuse."""
        return self._draw(self._process(logits, *batch), *batch), logits

    def apply_sampling_params(self, logits: Tensor, *batch: Any) -> Tensor:
        """A step with drafts: vLLM's rejection sampler accepts those that equal our tokens."""
        rows = self._process(logits, *batch)
        tokens = self._draw(rows, *batch)
        if rows is logits:  # Logprobs need these. vLLM leaves room for one copy, of up to 1 GiB.
            rows = torch.empty(logits.shape, dtype=torch.float32, device=logits.device)
        return leave_only(tokens, rows)

    def _process(self, logits: Tensor, *batch: Any) -> Tensor:
        return super().apply_sampling_params(logits, *batch, skip_top_k_top_p=True)

    def _draw(self, logits: Tensor, *batch: Any) -> Tensor:
        slots, _, host_slots, _, input_ids, offsets, _ = batch
        return self.marker.draw(logits, slots, host_slots, input_ids, offsets)
