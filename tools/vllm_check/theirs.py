"""vLLM's watermark, driven as its CPU sampler drives it."""

from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch

from .release import Release


@dataclass(frozen=True)
class Step:
    """What vLLM makes of one row of logits for each request."""

    repeated: torch.Tensor
    under_a: torch.Tensor
    under_b: torch.Tensor
    sampled: torch.Tensor  # after routing and the fallback for repeats


def plain_draw(logits: torch.Tensor) -> torch.Tensor:
    """Stands in for the engine's seeded sampler, which routes and draws unmarked steps."""
    return torch.multinomial(logits.softmax(dim=1), 1)[:, 0]


class Vllm:
    def __init__(self, release: Release, settings: dict[str, Any]) -> None:
        self._release = release
        self.config = config = release.config.WatermarkConfig(**settings)
        self._marker = release.watermarking.create_watermarker(config)

        # The constructor wants an engine; contexts and repeats need only these fields.
        self._sampler = object.__new__(release.sampler.CPUWatermarkSampler)
        self._sampler.watermarker = self._marker
        self._sampler.deduplicate_contexts = config.deduplicate_contexts
        self._sampler.deduplicate_contexts_max_history = config.deduplicate_contexts_max_history

        if config.algorithm == "gumbel":
            self._markers = [self._marker]
            self.detector = release.watermarking.GumbelWatermarkDetector(
                config.key, config.context_width
            )
        else:
            self._markers = [self._marker.draft_watermarker, self._marker.target_watermarker]
            self.detector = release.watermarking.DualKeyGumbelWatermarkDetector(
                config.key, config.context_width, alpha=config.alpha
            )

    def filter(
        self, logits: torch.Tensor, temperature: float, top_k: int, top_p: float
    ) -> torch.Tensor:
        rows = (len(logits),)
        return self._release.filters.apply_top_k_top_p_pytorch(
            logits / temperature,
            torch.full(rows, top_k) if top_k else None,
            torch.full(rows, top_p) if top_p < 1 else None,
        )

    def step(self, logits: torch.Tensor, history: torch.Tensor, prompt_length: int) -> Step:
        """`history` holds each request's prompt, then its answer so far."""
        rows, length = history.shape
        requests = torch.arange(rows)
        self._sampler.req_states = SimpleNamespace(
            all_token_ids=history,
            prompt_len=torch.full((rows,), prompt_length),
            total_len=torch.full((rows,), length),
        )
        contexts = self._sampler._get_contexts(requests)
        repeated = torch.zeros(rows, dtype=torch.bool)
        if self.config.deduplicate_contexts != "none":
            repeated = self._sampler._get_repeated_contexts(requests, contexts)
        keyed = [marker.sample(logits, contexts).token_ids for marker in self._markers]
        sampled = self._marker.sample(logits, contexts, plain_draw, repeated).token_ids
        return Step(repeated, keyed[0], keyed[-1], sampled)
